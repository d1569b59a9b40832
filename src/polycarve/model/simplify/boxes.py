"""Exact reasoning about which rows conditions can hold together, in float64.

A box allows some cells of each axis. It is one integer with a bit for each cell, so the
intersection of two boxes is `&`. Axes are treated as independent, except that a sum stays within
the bounds of its columns: a box may seem to hold rows that cannot exist, never the reverse.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import product

from polycarve.model.planes import columns_of, upright
from polycarve.model.simplify.axes import Bounds, ColumnAxis, SumAxis, only_column
from polycarve.model.terms import Condition, Input, Plane, Term
from polycarve.tables.schema import Column


class Boxes:
    """The boxes of one set of planes, whose numbers are Python floats."""

    def __init__(self, columns: Sequence[Column], planes: Sequence[Plane]) -> None:
        inputs: dict[int, set[Input]] = defaultdict(set)
        groups: dict[int | tuple[Term, ...], list[int]] = defaultdict(list)
        for p, plane in enumerate(planes):
            j = only_column(plane)
            groups[upright(plane).terms if j is None else j].append(p)
            for source, _ in plane.terms:
                inputs[source.column].add(source)
        self._kin = {p: members for members in groups.values() for p in members}
        self._columns = {
            j: ColumnAxis(columns[j], [planes[p] for p in groups[j]], read)
            for j, read in inputs.items()
        }
        self._sums: list[SumAxis] = []
        self.everything = self._carries = self._summed = shift = 0
        barred: dict[Condition, int] = {}
        for key, members in groups.items():
            own = [planes[p] for p in members]
            axis = self._columns[key] if isinstance(key, int) else SumAxis(key, own)
            axis.shift, shift = shift, shift + axis.size + 1  # with a spare bit, for the carry
            field = axis.field
            for p, plane in zip(members, own, strict=True):
                firing = axis.firing(plane) << axis.shift
                barred[Condition(p, False)], barred[Condition(p, True)] = firing, field ^ firing
            self.everything |= field
            self._carries |= 1 << (shift - 1)
            if isinstance(axis, SumAxis):
                self._sums.append(axis)
                self._summed |= field
        self._shifts = [axis.shift for axis in self._sums]
        self._read = [sum(self._columns[j].field for j in columns_of(a.terms)) for a in self._sums]
        self._known: dict[tuple[int, int], Bounds] = {}
        self.sides = {condition: self.everything ^ bits for condition, bits in barred.items()}

    def of(self, conditions: Sequence[Condition]) -> int:
        """Return the box in which all the conditions hold."""
        box = self.everything
        for condition in conditions:
            box &= self.sides[condition]
        return box

    def has_cells(self, box: int) -> bool:
        """Say whether every axis keeps a cell. Adding all ones carries just where one does."""
        return (box + self.everything) & self._carries == self._carries

    def rivals(self, condition: Condition) -> list[Condition]:
        """Return the conditions that have no cell in common with this one, on its own axis."""
        box = self.sides[condition]
        kin = map(Condition._make, product(self._kin[condition.plane], (True, False)))
        return [other for other in kin if not self.has_cells(box & self.sides[other])]

    def is_empty(self, box: int) -> bool:
        """Say whether the box certainly holds no row."""
        if not self.has_cells(box):
            return True
        for k in self._narrowed_sums(box):
            span, nan = self._sums[k].allowed(box, -math.inf)
            low, high = span or (math.inf, -math.inf)
            if (key := (k, box & self._read[k])) not in self._known:
                self._known[key] = self._bounds(self._sums[k].terms, box)
            least, most = self._known[key]
            # A sum with a bound above -inf, or below inf, cannot meet opposite overflows.
            if (most < low or least > high) and (not nan or least > -math.inf or most < math.inf):
                return True
        return False

    def _narrowed_sums(self, box: int) -> Iterator[int]:
        """Yield the position of each sum of which the box bars a cell."""
        barred = self._summed & ~box
        while barred:
            yield (k := bisect_right(self._shifts, barred.bit_length() - 1) - 1)
            barred &= (1 << self._shifts[k]) - 1

    def _bounds(self, terms: Sequence[Term], box: int) -> Bounds:
        """Bound a sum by summing its terms' bounds in order: rounding is monotone."""
        least = most = 0.0
        for source, weight in terms:
            low, high = self._columns[source.column].bounds(source, box)
            least += min(weight * low, weight * high)
            most += max(weight * low, weight * high)
        return least, most
