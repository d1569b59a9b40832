"""Keeps a solution where the data lay: in the net's data polytope, or in some rows' convex hull."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.data_polytope import amounts
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Slab
from polycarve.model.text import format_value
from polycarve.reasons.milp.domains import AMOUNTS, Domain
from polycarve.reasons.milp.program import ONE, Linear, Variable, total, weighted_sum
from polycarve.reasons.milp.standard_form import InputKey, NetProgram, NoSolution
from polycarve.reasons.milp.tolerances import PRINTING
from polycarve.tables.encode import encode

Ranges = dict[int, tuple[float, float]]  # by a number's position
LIFT = "To go beyond the data, pass extrapolate=True (in the shell, --extrapolate)."
SLAB_ROOM = 1e-4  # of a slab's width; a solver's tolerance must not carry a solution out
_MOST_HULL_CELLS = 5_000_000


def narrowed(net: PolytopeNet, given: Mapping[int, Domain], ranges: Ranges) -> Ranges:
    """Return what the `given` bounds leave of the data's `ranges`.

    Time moves on, so a date's range only stands in for the ends that are left open.
    """
    within = {}
    for j, (least, most) in ranges.items():
        column, (_, low, high, _) = net.columns[j], given.get(j, AMOUNTS)
        if column.date:
            first = low if math.isfinite(low) else min(least, high)
            within[j] = first, high if math.isfinite(high) else max(most, low)
        elif low > most or high < least:
            raise NoSolution(
                f"The bounds of {column.name!r} lie outside its range in the data, which is "
                f"{format_value(column, least)} to {format_value(column, most)}. {LIFT}"
            )
        else:
            within[j] = max(low, least), min(high, most)
    return within


def _value(problem: NetProgram, j: int) -> Linear:
    return problem.inputs[InputKey("value", j)]


def require_slab(problem: NetProgram, slab: Slab) -> None:
    """Keep a solution a little inside a slab."""
    values = (_value(problem, j) for j in slab.columns)
    own, width = weighted_sum(zip(slab.weights, values, strict=True)), slab.high - slab.low
    room = min(SLAB_ROOM * width + PRINTING * abs(slab.high), width / 4)
    problem.formulation.program.require(own - (slab.low + room))
    problem.formulation.program.require(-own + (slab.high - room))


def require_dummies(problem: NetProgram, columns: Iterable[int]) -> None:
    """Keep one of each set of dummy columns on, or at most one if a level has no column."""
    groups, program = defaultdict(list), problem.formulation.program
    for j in columns:
        if (column := problem.net.columns[j]).one_hot is not None:
            groups[column.one_hot, column.has_baseline].append(_value(problem, j))
    for (_, has_baseline), values in groups.items():
        program.require(ONE - total(values))
        if not has_baseline:
            program.require(total(values) - ONE)


class Hull:
    """The convex hull of some rows' numbers, as OptiCL uses it (Maragno and others, 2021).

    Dates and the columns in `without` play no part, and rows that lack a number are left out.
    """

    def __init__(self, net: PolytopeNet, rows: Any, without: set[int]) -> None:
        numbers = (j for j, c in enumerate(net.columns) if c.kind == "number" and not c.date)
        self._columns = [j for j in numbers if j not in without]
        cells = encode(net.columns, rows, self._columns)
        if cells.size > _MOST_HULL_CELLS:
            raise PolycarveError(
                f"The hull has {cells.size:,} cells, and the limit is {_MOST_HULL_CELLS:,}. "
                "Pass a sample of the rows."
            )
        for k, j in enumerate(self._columns):
            cells[:, k] = amounts(net.columns[j], cells[:, k])
        self._corners = np.unique(cells[~np.isnan(cells).any(axis=1)], axis=0)
        if not self._corners.size:
            raise PolycarveError("The hull needs rows that have every number. Give some.")
        ends = zip(self._corners.min(0).tolist(), self._corners.max(0).tolist(), strict=True)
        self.ranges: Ranges = dict(zip(self._columns, ends, strict=True))

    def require(self, problem: NetProgram) -> None:
        """Ask that the numbers be a weighted mean of the rows."""
        program = problem.formulation.program
        shares = [program.add(Variable(kind="real")) for _ in self._corners]
        program.equate(total(shares), ONE)
        for j, cells in zip(self._columns, self._corners.T.tolist(), strict=True):
            program.equate(_value(problem, j), weighted_sum(zip(cells, shares, strict=True)))
