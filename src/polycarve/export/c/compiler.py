"""Builds exported C with a small driver, and pipes rows through it."""

import os
import shlex
import shutil
from collections.abc import Sequence

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.c.text import Constants
from polycarve.export.comparison import Answers
from polycarve.export.lowering import lower
from polycarve.export.running import run_in_folder
from polycarve.export.templates import features_of
from polycarve.model.parts import Structure

_DRIVER = """
#define $M_EXTRAS
#include "model.c"
#include <stdio.h>

int main(void)
{
    static $(cell) row[$M_COLUMNS + 1];
    static $(point) points[$M_OUTPUTS];
    static $(share) shares[$M_OUTPUTS];
    static unsigned char fired[$M_RULES + 1];
    FILE *rows = fopen("rows", "rb"), *answers = fopen("answers", "wb");
    if (!rows || !answers) return 1;
    while (fread(row, sizeof row, 1, rows)) {
        int found[2] = {0, 0};
?number         points[0] = $m_predict(row);
?classes         found[0] = $m_predict(row);
?classes         $m_predict_proba(row, shares);
?odds         $m_$(points)(row, points);
?ordered         found[1] = $m_rule(row);
?vote         $m_rules(row, fired);
        fwrite(found, sizeof found, 1, answers);
        fwrite(points, sizeof points, 1, answers);
        fwrite(shares, sizeof shares, 1, answers);
        fwrite(fired, sizeof fired, 1, answers);
    }
    return fclose(answers);
}
"""
_DOUBLES = {"cell": "double", "point": "double", "share": "double", "points": "scores"}
_INTEGERS = {"cell": "int16_t", "point": "int32_t", "share": "uint16_t", "points": "points"}


def default_command() -> list[str]:
    """Return the compiler and flags that `CC` and `CFLAGS` name."""
    return shlex.split(f"{os.environ.get('CC') or 'cc'} {os.environ.get('CFLAGS', '-O2')}")


def run_c(
    source: str, name: str, net: Structure, rows: np.ndarray, command: Sequence[str] = ()
) -> Answers:
    """Run a source on encoded rows of doubles, or integer C on `int16` rows.

    Integer C's points are returned as it gives them, times `2**point_shift`.
    """
    command = list(command) or default_command()
    if not shutil.which(command[0]):
        raise PolycarveError(f"There is no C compiler {command[0]!r}. Install one, or set CC.")
    is_integer = rows.dtype == np.int16
    types = _INTEGERS if is_integer else _DOUBLES
    record = [
        ("index", np.intc),
        ("rule", np.intc),
        ("points", types["point"].removesuffix("_t"), (net.n_outputs,)),
        ("shares", types["share"].removesuffix("_t"), (net.n_outputs,)),
        ("fired", bool, (len(net.regions) + 1,)),
    ]
    driver = Constants(net, name).fill(_DRIVER, features_of(lower(net)), **types) + "\n"
    padded = np.pad(rows, [(0, 0), (0, 1)])  # C has no empty arrays
    files: dict[str, str | bytes] = {"model.c": source, "main.c": driver, "rows": padded.tobytes()}
    (answers,) = run_in_folder(files, [[*command, "main.c", "-o", "main"], ["./main"]], ["answers"])
    found = np.frombuffer(answers, record)
    return Answers(
        shlex.join(command),
        found["index"] if net.classes else None,
        found["rule"] if net.is_ordered else found["fired"][:, :-1],
        found["shares"] / (65535 if is_integer else 1) if net.classes else None,
        found["points"] if net.gives_scores else None,
    )
