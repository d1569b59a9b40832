"""An axis is a column, or a sum over several, that the planes on it cut into a few cells.

A set of an axis's cells is an integer with a bit for each. The ranges of numbers come first, from
low to high. After them come single values: levels, special codes, and NaN.
"""

import math
import sys
from bisect import bisect_left
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from polycarve.model.planes import columns_of, cut_point, row_sum
from polycarve.model.terms import Input, IsLevel, Plane, Rank, Term
from polycarve.tables.schema import UNSEEN, Column

LARGEST = sys.float_info.max
Bounds = tuple[float, float]


def only_column(plane: Plane) -> int | None:
    """Return the one column that a plane reads, if the plane cuts it in at most one place."""
    read = columns_of(plane.terms)
    monotone = sum(not term.input.is_indicator for term in plane.terms) <= 1
    return read[0] if len(read) == 1 and monotone else None


def fires_at(plane: Plane, column: Column, cell: float) -> bool:
    """Evaluate a plane that reads one column."""
    j = plane.terms[0].input.column
    return row_sum({j: column}, plane.terms, {j: cell}) > plane.threshold  # type: ignore[arg-type]


@dataclass
class CellAxis:
    """`tops` are the upper ends of its ranges, and `shift` is the place of its bits in a box."""

    tops: list[float]
    singles: list[float]
    shift: int = 0

    @property
    def size(self) -> int:
        return len(self.tops) + len(self.singles)

    @property
    def field(self) -> int:
        """All of its bits in a box."""
        return ((1 << self.size) - 1) << self.shift

    def allowed(self, box: int, floor: float) -> tuple[Bounds | None, list[float]]:
        """Return the least and greatest number of the box's ranges, and its single values."""
        bits = box >> self.shift & ((1 << self.size) - 1)
        others, ranges = bits >> len(self.tops), bits & ((1 << len(self.tops)) - 1)
        singles = [cell for k, cell in enumerate(self.singles) if others >> k & 1]
        if not ranges:
            return None, singles
        lowest = (ranges & -ranges).bit_length() - 1
        low = math.nextafter(self.tops[lowest - 1], math.inf) if lowest else floor
        return (low, self.tops[ranges.bit_length() - 1]), singles


class ColumnAxis(CellAxis):
    """A column, cut by the planes that read only it. `inputs` are those of all planes."""

    def __init__(self, column: Column, planes: Sequence[Plane], inputs: Collection[Input]) -> None:
        self._column = column
        self._uncoded = replace(column, special=()) if column.special else column
        if column.kind == "number":
            cuts = (
                cut_point(weight, plane.threshold)
                for plane in planes
                for source, weight in plane.terms
                if weight and not source.is_indicator
            )
            super().__init__(sorted({LARGEST, *cuts} - {-math.inf}), [*column.special, math.nan])
        else:  # a level that nothing names is like an unseen one
            named = {source.level for source in inputs if isinstance(source, IsLevel)}
            ranked = any(isinstance(source, Rank) for source in inputs)
            levels = range(len(column.levels)) if ranked else sorted(named)
            super().__init__([], [UNSEEN, *levels, math.nan])

    def firing(self, plane: Plane) -> int:
        """Return the cells on which one of its planes fires."""
        bits = sum(fires_at(plane, self._column, cell) << k for k, cell in enumerate(self.singles))
        if not self.tops:
            return bits
        slope = Plane(tuple(t for t in plane.terms if not t.input.is_indicator), plane.threshold)

        def fires(top: float) -> bool:
            return fires_at(slope, self._uncoded, top) if slope.terms else plane.threshold < 0

        first = fires(self.tops[0])
        change = bisect_left(self.tops, True, key=lambda top: fires(top) != first)
        lower = (1 << change) - 1
        return bits << len(self.tops) | (lower if first else ((1 << len(self.tops)) - 1) ^ lower)

    def bounds(self, source: Input, box: int) -> Bounds:
        """Return the least and the greatest value of an input, in a box that has cells."""
        span, singles = self.allowed(box, -LARGEST)
        values = [source.read_one(self._column, cell) for cell in singles]
        values += (
            0.0 if source.is_indicator else source.read_one(self._uncoded, end)
            for end in span or ()
        )
        return min(values), max(values)


class SumAxis(CellAxis):
    """A sum, cut by the planes that have these terms or their negation."""

    def __init__(self, terms: tuple[Term, ...], planes: Sequence[Plane]) -> None:
        self.terms = terms
        cuts = {math.inf, *(cut_point(self._sign(plane), plane.threshold) for plane in planes)}
        super().__init__(sorted(cuts), [math.nan] * _can_be_nan(terms))

    def _sign(self, plane: Plane) -> float:
        return 1.0 if plane.terms == self.terms else -1.0

    def firing(self, plane: Plane) -> int:
        """Return the cells on which one of its planes fires."""
        lower = (2 << bisect_left(self.tops, cut_point(self._sign(plane), plane.threshold))) - 1
        return lower if self._sign(plane) < 0 else ((1 << len(self.tops)) - 1) ^ lower


def _can_be_nan(terms: Sequence[Term]) -> bool:
    """Say whether opposite overflows can meet in the sum."""
    total = 0.0
    for source, weight in terms:
        product = abs(weight) * (1 if source.is_indicator else LARGEST)
        if total == product == math.inf:
            return True
        total += product
    return False
