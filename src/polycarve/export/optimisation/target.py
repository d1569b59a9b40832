"""LP files as an export target, and their check on HiGHS."""

from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.comparison import Check, Difference, rows_to_check
from polycarve.export.optimisation.admission import Admission
from polycarve.export.optimisation.api import to_lp
from polycarve.export.targets import Target
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.text import format_level
from polycarve.tables.schema import Level

MOST_SOLVES = 2000


def check_lp(model: Any, X: Any, label: Level, text: str) -> Check:
    """Fix the inputs of `to_lp`'s text at rows of `X`, and solve with HiGHS.

    A row differs if the constraints admit it although it has another class. Of the rows within
    the bounds, at most 2,000 are tried, evenly spread.
    """
    net = as_net(model)
    rows, k = rows_to_check(net, X), class_index(net, label)
    solver, index = Admission(text, net, rows), net.predict_index(rows, encoded=True)
    within = solver.within_bounds
    if not len(within):
        raise PolycarveError("No row of the table lies within the bounds. Give rows that do.")
    tried = within[np.linspace(0, len(within) - 1, min(len(within), MOST_SOLVES)).astype(int)]
    admitted, own = np.array([solver.admits(row) for row in tried]), index[tried] == k
    wanted = format_level(net.classes[k])
    differences = tuple(
        Difference(row, format_level(net.classes[index[row]]), wanted)
        for row in tried[admitted & ~own].tolist()
    )
    remark = f"It admits {np.sum(admitted & own):,} of the {np.sum(own):,} that are {wanted}"
    remark += "; the margin keeps out rows on a plane." if (own & ~admitted).any() else "."
    if len(tried) < len(rows):
        remark += f" {len(within):,} of the table's {len(rows):,} rows lie within the bounds."
    return Check(solver.engine, len(tried), differences, remark)


def _write(net: PolytopeNet, label: Level | None = None, bounds: Any = None, **options: Any) -> str:
    if label is None:
        raise PolycarveError("Name the class that the constraints ask for with --class.")
    return to_lp(net, label, bounds or {}, **options)


def _check(net: PolytopeNet, X: Any, label: Any = None, **options: Any) -> Check:
    return check_lp(net, X, label, _write(net, label, **options))


TARGET = Target(_write, _check, ("label", "bounds", "minimize", "maximize", "integer", "missing"))
