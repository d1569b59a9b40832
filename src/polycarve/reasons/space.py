"""The planes that cut the rows of a search."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from polycarve.model.parts import Plane
from polycarve.model.planes import is_choice, is_cut
from polycarve.reasons.features import Box, Features, Limit
from polycarve.reasons.geometry import plane_unit, units
from polycarve.reasons.sides import as_mask, bits
from polycarve.tables.schema import Column


class Space(Features):
    """Features, and planes over them. Plane `p` has the sides `2 * p` and `2 * p + 1`."""

    def __init__(
        self,
        columns: Sequence[Column],
        planes: Sequence[Plane],
        row: np.ndarray,
        limits: Mapping[int, Limit],
        norm: float = 1,
    ) -> None:
        terms = [term for plane in planes for term in plane.terms]
        codes = [(j, level if kind == "level" else None) for j, _, kind, level in terms]
        read = {code for code, term in zip(codes, terms, strict=True) if term.kind != "value"}
        super().__init__(columns, read, row, limits, norm)
        self.planes = planes
        nothing = len(self.origin) - 1
        lengths = np.array([len(plane.terms) for plane in planes], int)
        used = np.arange(lengths.max(initial=1)) < lengths[:, None]
        self.reads, self.weights = np.full(used.shape, nothing), np.zeros(used.shape)
        self.reads[used] = [
            self.value_at[term.column] if term.kind == "value" else self.code_at.get(code, nothing)
            for code, term in zip(codes, terms, strict=True)
        ]
        self.weights[used] = [term.weight for term in terms]
        self.weights[self.reads == nothing] = 0
        self.thresholds = np.array([plane.threshold for plane in planes], float)
        steps = units(columns, planes)
        self.steps = np.array([steps.get(j, limits[j].scale) for j in self.numbers])
        self.cuts: dict[int, tuple[int, float, float]] = {}  # side: feature, low, high
        self.barred: dict[int, np.ndarray] = {}  # side: the codes that are not on it
        self.slanted: list[int] = []  # the planes that no box can express
        self.implied = [1 << side for side in range(2 * len(planes))]
        self._sort_sides()
        self.oblique = sum(3 << 2 * p for p in self.slanted)  # their sides
        self.units = np.array([plane_unit(planes[p], steps) for p in self.slanted])
        self.slopes = self._dense(self.slanted)
        self.own = self.sides(self.origin)

    def _dense(self, planes: list[int]) -> np.ndarray:
        """Return what each feature adds to the sums of some planes, shape (planes, features)."""
        table = np.zeros((len(planes), len(self.origin)))
        rows = np.arange(len(planes))[:, None]
        np.add.at(table, (rows, self.reads[planes]), self.weights[planes])
        return table

    def _sort_sides(self) -> None:
        ladders: dict[int, list[tuple[float, int]]] = {}
        choices = []
        for p, plane in enumerate(self.planes):
            if is_cut(plane):
                f, t = self.value_at[plane.terms[0].column], plane.threshold
                self.cuts[2 * p] = f, *self.tightened(f, math.nextafter(t, math.inf), math.inf)
                self.cuts[2 * p + 1] = f, *self.tightened(f, -math.inf, t)
                ladders.setdefault(f, []).append((t, 2 * p))
            elif is_choice(plane):
                choices.append(p)
            else:
                self.slanted.append(p)
        for p, sums in zip(choices, self._dense(choices), strict=True):
            span = self.spans[self.planes[p].terms[0].column]
            fires, codes = sums[span] > self.thresholds[p], np.arange(span.start, span.stop)
            self.barred[2 * p], self.barred[2 * p + 1] = codes[~fires], codes[fires]
        for ladder in ladders.values():
            order = [side for _, side in sorted(ladder)]
            for sides in order, [side + 1 for side in reversed(order)]:
                for weaker, stronger in pairwise(sides):
                    self.implied[stronger] |= self.implied[weaker]

    def sums(self, point: np.ndarray) -> np.ndarray:
        """Return each plane's sum bit for bit as the evaluator does: `cumsum` keeps the order."""
        return (self.weights * point[self.reads]).cumsum(axis=1)[:, -1]

    def sides(self, point: np.ndarray) -> int:
        """Return the sides that a point is on."""
        fires = self.sums(point) > self.thresholds
        return as_mask(fires, ~fires)

    def settled(self) -> int:
        """Return the sides that every point is on. Rounding is monotone, so this is exact."""
        low, high = self.box.low[self.reads], self.box.high[self.reads]
        rises, falls = self.weights > 0, self.weights < 0
        least = (self.weights * np.where(rises, low, np.where(falls, high, 0))).cumsum(axis=1)
        most = (self.weights * np.where(rises, high, np.where(falls, low, 0))).cumsum(axis=1)
        return as_mask(least[:, -1] > self.thresholds, most[:, -1] <= self.thresholds)

    def gains(self) -> np.ndarray:
        """Return how far a unit of each feature takes the origin towards each slanted plane."""
        gains = self.slopes.copy()
        for span in self.spans.values():  # a switch also gives up the origin's own code
            gains[:, span] -= gains[:, span.start, None]
        gains[(self.sums(self.origin) > self.thresholds)[self.slanted]] *= -1
        return gains

    def narrowed(self, box: Box, sides: int) -> Box:
        """Return the part of a box that is on these sides, as far as a box can express it."""
        sides &= ~self.oblique
        low, high = box = box.copy() if sides else box
        for side in bits(sides):
            if side in self.cuts:
                f, least, most = self.cuts[side]
                low[f], high[f] = max(low[f], least), min(high[f], most)
            else:
                high[self.barred[side]] = 0
        return box
