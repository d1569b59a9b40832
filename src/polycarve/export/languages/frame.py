"""What the languages share: filling in a file's frame, and checking it in its own runtime."""

import datetime
import json
import shutil
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template
from typing import Any

import numpy as np

from polycarve import __version__
from polycarve.errors import PolycarveError
from polycarve.export.cells import MISSING, USUAL_GAPS, table_cells
from polycarve.export.comparison import Answers, Check, compare, fired_matrix, rows_to_check
from polycarve.export.lowering import Program
from polycarve.model.net import PolytopeNet

Rows = list[dict[str, Any]]


def fill_frame(frame: str, program: Program, **parts: object) -> str:
    """Fill the `$names` of the text that a language puts round the rules.

    A line that starts with a word in brackets is kept only for one kind of program: `[number]`,
    `[classes]`, `[two]` or `[many]` classes, `[labels]` as outcomes, `[ordered]` or `[voting]`.
    """
    net, lines = program.net, []
    own = ["number"] if net.is_regressor else ["classes", "two" if net.n_outputs == 2 else "many"]
    own.append("ordered" if program.is_ordered else "voting")
    if program.answer == "label":
        own.append("labels")
    for line in frame.strip().splitlines():
        word, _, rest = line[1:].partition("]") if line.startswith("[") else ("", "", line)
        if not word or word in own:
            lines.append(rest)
    facts = {
        "title": f"A model of size {net.size}, written by polycarve {__version__}",
        "missing": MISSING,
        "gaps": json.dumps(USUAL_GAPS)[1:-1],
        "n_columns": len(net.columns),
        "n_inputs": len(program.inputs),
        "n_outputs": net.n_outputs,
        "n_rules": len(net.regions),
        "positive": net.positive,
        "negative": 1 - net.positive,
    }
    return Template("\n".join(lines) + "\n").substitute(facts, **parts)


def portable_rows(net: PolytopeNet, X: Any) -> Rows:
    """Return a table as rows that JSON holds exactly: dates and very large integers as text."""

    def portable(cell: Any) -> Any:
        if isinstance(cell, datetime.datetime):
            return cell.isoformat()
        return str(cell) if isinstance(cell, int) and abs(cell) > 2**53 else cell

    cells = table_cells(net, X)
    count = len(rows_to_check(net, X))
    return [{name: portable(own[i]) for name, own in cells.items()} for i in range(count)]


def check_program(
    net: PolytopeNet, X: Any, sources: Mapping[str, str], commands: Sequence[Sequence[str]]
) -> Check:
    """Write files to a temporary folder, run the commands there, and compare with the model.

    The last command prints the name of its engine, and then a line of JSON for each row: a list
    of the class's position, the rule, the probabilities and the score, with null for any that
    the model does not have.
    """
    with tempfile.TemporaryDirectory(prefix="polycarve-") as folder:
        for name, text in sources.items():
            Path(folder, name).write_text(text, "utf-8")
        for command in commands:
            if not shutil.which(command[0]):
                raise PolycarveError(f"The check needs {command[0]}. Put it on the PATH.")
            done = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
            if done.returncode:
                raise PolycarveError(f"{command[0]} failed:\n{done.stderr[:2000]}")
    engine, *lines = done.stdout.splitlines()
    # JavaScript prints a large double without a point, which is not the integer that it spells.
    found = (json.loads(line, parse_int=float) for line in lines)
    label, rule, shares, score = zip(*found, strict=True)
    answers = Answers(
        None if net.is_regressor else np.array(label, np.intp),
        fired_matrix(net, list(rule)),
        None if net.is_regressor else np.array(shares, float),
        engine,
        score=np.array(score, float),
    )
    return compare(net, rows_to_check(net, X), answers)
