"""LP and MPS files as export targets, and their check on HiGHS."""

from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.export.comparison import Check, Difference, rows_to_check
from polycarve.export.optimisation.admission import Admission
from polycarve.export.optimisation.api import to_lp, to_mps
from polycarve.export.optimisation.goal import read_goal
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.text import format_level

MOST_SOLVES = 2000
_TOLERANCE = 1e-3  # of the spread of a regressor's predictions; solvers are not exact
_OPTIONS = (
    *("label", "bounds", "minimize", "maximize", "min_probability", "coverage"),
    *("integer", "missing", "extrapolate", "hull", "margin"),
)


def check_lp(
    model: Any,
    X: Any,
    label: Any,
    text: str,
    *,
    min_probability: float | None = None,
    coverage: float | None = None,
) -> Check:
    """Fix the inputs of `to_lp`'s or `to_mps`'s text at rows of `X`, and solve with HiGHS.

    A row differs if the constraints admit it although the model does not give it what is wanted, or
    if they give it another number than `predict` does. Of the rows within the bounds, at most 2,000
    are tried, evenly spread.
    """
    net = as_net(model)
    rows, goal = rows_to_check(net, X), read_goal(net, label, min_probability, coverage)
    solver, answers = Admission(text, net, rows), net.predict(rows, encoded=True)
    within, is_wanted = solver.within_bounds, goal.holds(rows)
    if not len(within):
        raise PolycarveError("No row of the table lies within the bounds. Give rows that do.")
    tried = within[np.linspace(0, len(within) - 1, min(len(within), MOST_SOLVES)).astype(int)]
    tolerance = _TOLERANCE * (np.ptp(answers) or 1.0) if net.is_regressor else 0.0
    differences, admitted = [], 0
    for row, answer in zip(tried.tolist(), answers[tried].tolist(), strict=True):
        if not solver.admits(row):
            continue
        admitted += is_wanted[row]
        if not is_wanted[row]:
            differences.append(Difference(row, format_level(answer), f"says that {goal}"))
        elif net.is_regressor and abs(solver.prediction() - answer) > tolerance:
            differences.append(Difference(row, repr(answer), repr(solver.prediction())))
    wanted = is_wanted[tried].sum()
    remark = f"It admits {admitted:,} of the {wanted:,} where {goal}"
    remark += "; the others lie on a plane or outside the data." if admitted < wanted else "."
    if len(tried) < len(rows):
        remark += f" {len(within):,} of the table's {len(rows):,} rows lie within the bounds."
    return Check(solver.engine, len(tried), tuple(differences), remark)


def target(name: str) -> Target:
    """Return the target "lp" or "mps"."""
    write = to_lp if name == "lp" else to_mps

    def check(net: PolytopeNet, X: Any, label: Any = None, **options: Any) -> Check:
        goal = {word: options.get(word) for word in ("min_probability", "coverage")}
        return check_lp(net, X, label, write(net, label, **options), **goal)

    return Target(write, check, _OPTIONS)
