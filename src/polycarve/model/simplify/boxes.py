"""Exact reasoning about which rows conditions can hold together, in float64.

An axis is a column, or a sum over several. The planes on one axis cut it into a few cells, and
a box allows some cells of each axis. A box is one integer with a bit for each cell, so the
intersection of two boxes is `&`. Axes are treated as independent, except that a sum stays within
the bounds of its columns: a box may seem to hold rows that cannot exist, never the reverse.
"""

import math
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from polycarve.model.parts import Condition, Plane, Term
from polycarve.model.planes import cut_point, negated, row_sum
from polycarve.tables.schema import UNSEEN, Column

_LARGEST = sys.float_info.max
_Known = dict[int, tuple[float, float]]


@dataclass
class _Axis:
    cells: list[float]  # a level's code, the top of an interval, or NaN
    shift: int

    @property
    def field(self) -> int:
        """All of its bits."""
        return ((1 << len(self.cells)) - 1) << self.shift

    def allowed(self, box: int) -> int:
        return box >> self.shift & ((1 << len(self.cells)) - 1)

    def span(self, box: int, floor: float) -> tuple[float, float, bool]:
        """Return the least and greatest number that the box allows, and whether it allows NaN."""
        bits = self.allowed(box)
        last = len(self.cells) - 1
        nan = math.isnan(self.cells[last]) and bool(bits >> last)
        bits ^= nan << last
        if not bits:
            return math.inf, -math.inf, nan
        lowest = (bits & -bits).bit_length() - 1
        low = math.nextafter(self.cells[lowest - 1], math.inf) if lowest else floor
        return low, self.cells[bits.bit_length() - 1], nan


def fires_at(plane: Plane, columns: Sequence[Column], cell: float) -> bool:
    """Evaluate a plane that reads one column."""
    return row_sum(columns, plane.terms, {plane.terms[0].column: cell}) > plane.threshold


def only_column(plane: Plane) -> int | None:
    """Return the one column that a plane reads, if the plane cuts it in at most one place."""
    single = len({term.column for term in plane.terms}) == 1
    monotone = sum(term.kind == "value" for term in plane.terms) <= 1
    return plane.terms[0].column if single and monotone else None


def _can_be_nan(terms: Sequence[Term]) -> bool:
    """Say whether opposite overflows can meet in the sum."""
    total = 0.0
    for term in terms:
        product = abs(term.weight) * (_LARGEST if term.kind == "value" else 1)
        if total == product == math.inf:
            return True
        total += product
    return False


class Boxes:
    """The boxes of one set of planes, whose numbers are Python floats."""

    def __init__(self, columns: Sequence[Column], planes: Sequence[Plane]) -> None:
        self._columns = columns
        self._column_axes: dict[int, _Axis] = {}
        sum_axes: dict[tuple[Term, ...], _Axis] = {}
        groups: dict[int | tuple[Term, ...], list[int]] = {}
        for p, plane in enumerate(planes):
            j = only_column(plane)
            upright = negated(plane) if plane.terms and plane.terms[0].weight < 0 else plane
            groups.setdefault(upright.terms if j is None else j, []).append(p)

        self.everything = self._carries = shift = 0
        barred: dict[tuple[int, bool], int] = {}
        self._kin = {p: members for members in groups.values() for p in members}
        for key, members in groups.items():
            cells, answers = self._cells(key, [planes[p] for p in members])
            axis = _Axis(cells, shift)
            if isinstance(key, int):
                self._column_axes[key] = axis
            else:
                sum_axes[key] = axis
            field = axis.field
            for p, fires in zip(members, answers, strict=True):
                bits = sum(1 << k for k, answer in enumerate(fires) if answer) << shift
                barred[p, False], barred[p, True] = bits, field ^ bits
            self.everything |= field
            self._carries |= 1 << (shift + len(cells))
            shift += len(cells) + 1
        # With each sum go its columns' bits, and its bounds as far as they have been asked for.
        self._bounded: list[tuple[tuple[Term, ...], _Axis, int, int, _Known]] = [
            (terms, axis, axis.field, self._fields(terms), {})
            for terms, axis in sum_axes.items()
            if all(term.kind != "value" or term.column in self._column_axes for term in terms)
        ]
        self.sides = {condition: self.everything ^ bits for condition, bits in barred.items()}

    def _fields(self, terms: Sequence[Term]) -> int:
        return sum(
            self._column_axes[j].field for j in {t.column for t in terms} & self._column_axes.keys()
        )

    def _cells(
        self, key: int | tuple[Term, ...], planes: list[Plane]
    ) -> tuple[list[float], list[list[bool]]]:
        """Return an axis's cells, and whether each plane fires on each."""
        if not isinstance(key, int):
            signs = [1.0 if plane.terms == key else -1.0 for plane in planes]
            limits = [(sign, plane.threshold) for sign, plane in zip(signs, planes, strict=True)]
            cells = sorted({math.inf, *(cut_point(*limit) for limit in limits)})
            cells += [math.nan] * _can_be_nan(key)
            return cells, [[sign * cell > limit for cell in cells] for sign, limit in limits]
        column = self._columns[key]
        terms = [(term, plane.threshold) for plane in planes for term in plane.terms]
        if column.kind == "category":
            found: set[float] = {UNSEEN, *(t.level for t, _ in terms if t.kind == "level")}
        else:
            found = {
                _LARGEST,
                *(cut_point(t.weight, limit) for t, limit in terms if t.kind == "value"),
            }
        cells = [*sorted(found - {-math.inf}), math.nan]
        return cells, [[fires_at(plane, self._columns, cell) for cell in cells] for plane in planes]

    def of(self, conditions: Sequence[Condition]) -> int:
        """Return the box in which all the conditions hold."""
        box = self.everything
        for condition in conditions:
            box &= self.sides[condition]
        return box

    def has_cells(self, box: int) -> bool:
        """Say whether every axis keeps a cell. Adding all ones carries just where one does."""
        return (box + self.everything) & self._carries == self._carries

    def rivals(self, condition: tuple[int, bool]) -> list[tuple[int, bool]]:
        """Return the conditions that have no cell in common with this one, on its own axis."""
        box, kin = self.sides[condition], product(self._kin[condition[0]], (True, False))
        return [other for other in kin if not self.has_cells(box & self.sides[other])]

    def is_empty(self, box: int) -> bool:
        """Say whether the box certainly holds no row."""
        if not self.has_cells(box):
            return True
        for terms, axis, field, inputs, known in self._bounded:
            if box & field == field:
                continue
            low, high, nan = axis.span(box, -math.inf)
            if (key := box & inputs) not in known:
                known[key] = self._bounds(terms, key)
            least, most = known[key]
            # A sum with a bound above -inf, or below inf, cannot meet opposite overflows.
            if (most < low or least > high) and (not nan or least > -math.inf or most < math.inf):
                return True
        return False

    def _bounds(self, terms: Sequence[Term], box: int) -> tuple[float, float]:
        """Bound a sum by summing its terms' bounds in order: rounding is monotone."""
        least = most = 0.0
        for term in terms:
            low, high = self._input_bounds(term, box)
            least += min(term.weight * low, term.weight * high)
            most += max(term.weight * low, term.weight * high)
        return least, most

    def _input_bounds(self, term: Term, box: int) -> tuple[float, float]:
        axis = self._column_axes.get(term.column)
        if axis is None:
            return (-_LARGEST, _LARGEST) if term.kind == "value" else (0, 1)
        if term.kind == "value":
            low, high, missing = axis.span(box, -_LARGEST)
            fill = float(self._columns[term.column].fill)
            return (min(low, fill), max(high, fill)) if missing else (low, high)
        bits = axis.allowed(box)
        if term.kind == "level" and term.level not in axis.cells:
            return 0, bits & 1  # it lies in the first cell, with the unseen levels
        own = 1 << (axis.cells.index(term.level) if term.kind == "level" else len(axis.cells) - 1)
        return bits == own, bool(bits & own)
