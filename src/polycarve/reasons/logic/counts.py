"""Demands that count tests on single cells: how many columns change, or how many dummies are on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polycarve.reasons.logic.demands import Demand
from polycarve.reasons.milp.domains import is_amount, same_cell
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import Outline, Reader
from polycarve.reasons.milp.program import total
from polycarve.tables.schema import Column


class CellTest(NamedTuple):
    """A test on one column. It gives 1 or 0, and changes only at `cuts` or `levels`."""

    position: int
    passes: Reader
    cuts: tuple[float, ...] = ()
    levels: tuple[float, ...] = ()


@dataclass(frozen=True)
class Count(Demand):
    """From `least` to `most` of some tests pass."""

    tests: Sequence[CellTest]
    least: int
    most: int

    def note(self, outline: Outline) -> None:
        for test in self.tests:
            outline[test.position].cuts.update(test.cuts)
            outline[test.position].levels.update(test.levels)

    def impose(self, formulation: Formulation) -> None:
        count = total(formulation.columns[t.position].function(t.passes) for t in self.tests)
        formulation.program.require(count - self.least)
        formulation.program.require(-count + self.most)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        counts = np.array([sum(t.passes(row[t.position]) for t in self.tests) for row in rows])
        return (self.least <= counts) & (counts <= self.most)


def has_changed(j: int, column: Column, start: float) -> CellTest:
    """Test that a cell is no longer `start`."""
    test = CellTest(j, lambda cell: float(not same_cell(cell, start)))
    if is_amount(column, start):
        return test._replace(cuts=(math.nextafter(start, -math.inf), start))
    return test._replace(levels=(start,))


def moves_alike(j: int, column: Column, start: float, end: float) -> CellTest:
    """Test that a cell moves as from `start` to `end`: the same way, or to the same level."""
    if column.ordered and start >= 0 and end >= 0:
        levels = tuple(map(float, range(len(column.levels))))
        return CellTest(
            j, lambda cell: float(cell >= 0 and (cell - start) * (end - start) > 0), levels=levels
        )
    if not is_amount(column, end):
        return CellTest(j, lambda cell: float(same_cell(cell, end)), levels=(end,))
    if not is_amount(column, start):
        return CellTest(j, lambda cell: float(is_amount(column, cell)))
    if end > start:
        return CellTest(j, lambda cell: float(is_amount(column, cell) and cell > start), (start,))
    below = math.nextafter(start, -math.inf)
    return CellTest(j, lambda cell: float(is_amount(column, cell) and cell < start), (below,))


def is_on(j: int, column: Column) -> CellTest:
    """Test that a dummy column is 1."""
    if column.kind == "number":
        return CellTest(j, lambda cell: float(cell > 0.5), (0.5,))
    on = float(column.code(True))
    return CellTest(j, lambda cell: float(cell == on), levels=(on,))
