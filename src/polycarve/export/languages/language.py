"""A general-purpose language: how its file is put together, and checked in its own runtime."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycarve import __version__
from polycarve.export.cells import MISSING, NUMBER_GAPS, table_cells
from polycarve.export.comparison import Answers, Check, compare, fired_matrix, rows_to_check
from polycarve.export.identifiers import free_prefix
from polycarve.export.imperative import Syntax, write_functions
from polycarve.export.languages.columns import describe_columns
from polycarve.export.lowering import lower
from polycarve.export.running import run_in_folder
from polycarve.export.targets import Target
from polycarve.export.templates import features_of, fill, wrapped
from polycarve.model.net import PolytopeNet


@dataclass(frozen=True, kw_only=True)
class Language:
    """All that differs between languages. Its texts are templates for `templates.fill`.

    Attributes
    ----------
    syntax : Syntax
    literal : callable
        Writes a label, a text, or a column's entry from `describe_columns`.
    frame : str
        The text round the rules, which reads a row and returns the answer.
    file : str
        Where a check saves the model.
    drivers : dict of str to str
        The check's own sources, by file name. They read `rows.json`, whose first line is a list of
        names, and each later line a list of cells, with a tab after each comma. They print the
        engine's name, and then a line of numbers for each row: the class's position and the
        probabilities, if there are classes; the score or value; and the rule or rules. Commas and
        brackets count as spaces.
    commands : sequence
        What builds and runs them.
    """

    syntax: Syntax
    literal: Callable[[Any], str]
    frame: str
    file: str
    drivers: Mapping[str, str]
    commands: Sequence[Sequence[str]]

    @property
    def target(self) -> Target:
        """The entry for a language that takes no options."""
        return Target(self.write, self.check)

    def write(self, net: PolytopeNet, **parts: object) -> str:
        """Return the model's source. `parts` are those that only this language's frame has."""
        program = lower(net)
        parts |= {
            "title": f"A model of size {net.size}, written by polycarve {__version__}",
            "classes": ", ".join(map(self.literal, net.classes)),
            "columns": "\n".join(f"    {self.literal(own)}," for own in describe_columns(program)),
            "gaps": wrapped(list(map(self.literal, NUMBER_GAPS))),
            "functions": "\n\n".join(write_functions(program, self.syntax, scored=True).values()),
            "missing": MISSING,
            "n_columns": len(net.columns),
            "n_inputs": len(program.inputs),
            "n_outputs": net.n_outputs,
            "n_rules": len(net.regions),
            "positive": net.positive,
            "negative": 1 - net.positive,
        }
        return fill(self.frame, features_of(program), **parts) + "\n"

    def check(self, net: PolytopeNet, X: Any, **parts: object) -> Check:
        """Run the source on a table, and compare it with the model."""
        rows, features = rows_to_check(net, X), features_of(lower(net))

        def filled(template: str) -> str:
            return fill(template, features, **parts)

        cells = portable_cells(net, X)
        cells[free_prefix("row", cells)] = [0] * len(rows)  # so that no row is empty
        as_json = json.JSONEncoder(separators=(",\t", ":"), default=_iso).encode
        files = {name: filled(source) for name, source in self.drivers.items()}
        files[filled(self.file)] = self.write(net, **parts)
        files["rows.json"] = "\n".join(map(as_json, [[*cells], *zip(*cells.values(), strict=True)]))
        (printed,) = run_in_folder(files, [list(map(filled, words)) for words in self.commands])
        return compare(net, rows, _read_answers(net, printed.decode()))


def portable_cells(net: PolytopeNet, X: Any) -> dict[str, list[Any]]:
    """Return `table_cells`, with whole numbers as text where a double could not hold them."""
    cells = table_cells(net, X)
    for name in (column.name for column in net.columns if column.levels and column.name in cells):
        if texts := {x: str(x) for x in set(cells[name]) if type(x) is int and abs(x) >= 2**53}:
            cells[name] = [texts.get(cell, cell) for cell in cells[name]]
    return cells


def _iso(moment: Any) -> str:
    return str(moment.isoformat())


def _read_answers(net: PolytopeNet, printed: str) -> Answers:
    engine, *lines = re.sub(r"[\[\],]", " ", printed).splitlines()
    shares = len(net.classes)
    width = 1 if net.is_regressor else 1 + shares + (1 if shares == 2 else shares)
    words = [line.split(None, width) for line in lines]
    numbers = np.array([own[:width] for own in words], float)
    rule = fired_matrix(net, ["".join(own[width:]) for own in words])
    if net.is_regressor:
        return Answers(engine, rule=rule, score=numbers)
    label, probabilities, score = np.split(numbers, [1, 1 + shares], axis=1)
    return Answers(engine, label[:, 0].astype(int), rule, probabilities, score=score)
