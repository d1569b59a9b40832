"""The rows that a search may visit, as vectors: their cost, and boxes of them."""

import math
from collections.abc import Container, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from polycarve.tables.schema import Column

PRESENT = 0  # the code of a number that is not missing
Code = int | None  # a level's position, -1 for any other level, or None for missing


class Limit(NamedTuple):
    """What one cell may become. The rest applies to a number only while it is not missing."""

    codes: Sequence[Code]
    scale: float = 1.0
    low: float = -math.inf
    high: float = math.inf
    whole: bool = False


class Box(NamedTuple):
    """The least and the greatest value of each feature."""

    low: np.ndarray
    high: np.ndarray

    def copy(self) -> "Box":
        return Box(self.low.copy(), self.high.copy())


def code_of(column: Column, cell: float) -> Code:
    """Return the code of an encoded cell."""
    return None if math.isnan(cell) else PRESENT if column.kind == "number" else int(cell)


class Features:
    """The rows within some limits, around one row, the origin.

    A point holds features: the value that planes see for each number, then a 0 or 1 for each
    code of each column that has a choice, then a constant 0. `read` holds the codes that matter,
    each with its column.

    The cost of a point is the `norm` of its scaled changes; for L2, the square of it.
    """

    def __init__(
        self,
        columns: Sequence[Column],
        read: Container[tuple[int, Code]],
        row: np.ndarray,
        limits: Mapping[int, Limit],
        norm: float,
    ) -> None:
        self.columns, self.row, self.limits, self.norm = columns, row, limits, norm
        self.numbers = [j for j in limits if columns[j].kind == "number"]
        self.value_at = {j: f for f, j in enumerate(self.numbers)}
        self.code_at: dict[tuple[int, Code], int] = {}
        self.spans: dict[int, slice] = {}
        features = []
        for j in self.numbers:
            codes, scale, low, high, _ = self.limits[j]
            fill, cell = self.columns[j].fill, float(self.row[j])
            if None in codes:
                low, high = (min(low, fill), max(high, fill)) if PRESENT in codes else (fill, fill)
            features.append((fill if math.isnan(cell) else cell, low, high, 1 / scale))
        for j, limit in self.limits.items():
            own, number = code_of(self.columns[j], self.row[j]), j in self.value_at
            if number and own is not None and (j, None) not in read:
                fill = self.columns[j].fill
                usable = limit.low <= fill <= limit.high and not (limit.whole and fill % 1)
                if usable or None not in limit.codes:  # the fill does all that a blank could
                    continue
            others = [code for code in limit.codes if code != own]
            # The codes that no plane reads are all alike, so one stands for them.
            unread = [code for code in others if (j, code) not in read][:1]
            start = len(features)
            self.code_at[j, own] = start
            features.append((1.0, 0.0, float(own in limit.codes), 0.0))
            for code in [code for code in others if (j, code) in read] + unread:
                self.code_at[j, code] = len(features)
                features.append((0.0, 0.0, 1.0, 1.0 if number else 1 / limit.scale))
            self.spans[j] = slice(start, len(features))
        self.origin, low, high, self.prices = np.array([*features, (0.0,) * 4]).T.copy()
        self.box = Box(low, high)
        self.is_whole = np.array([self.limits[j].whole for j in self.numbers], bool)
        self.whole = np.flatnonzero(self.is_whole)
        for f in self.whole.tolist():
            low[f], high[f] = self.tightened(f, low[f], high[f])
        for span in self.spans.values():
            low[span] = high[span] * (high[span].sum() == 1)

    def exceptions(self, f: int) -> tuple[float, ...]:
        """Return the values that a whole number may have though they are not whole."""
        j = self.numbers[f]
        return self.origin[f], *[self.columns[j].fill] * ((j, None) in self.code_at)

    def tightened(self, f: int, low: float, high: float) -> tuple[float, float]:
        """Shrink an interval to the values that a number may take."""
        if not self.limits[self.numbers[f]].whole:
            return low, high
        kept = [value for value in self.exceptions(f) if low <= value <= high]
        return min([np.ceil(low), *kept]), max([np.floor(high), *kept])

    def nearest(self, box: Box) -> np.ndarray | None:
        """Return the cheapest point of a box, or None if it is empty."""
        if (box.low > box.high).any():
            return None
        point = np.minimum(np.maximum(self.origin, box.low), box.high)
        for span in self.spans.values():
            if not point[span.start]:  # the origin's own code comes first
                f = span.start + int(box.high[span].argmax())
                if not box.high[f]:
                    return None
                point[f] = 1
        return point

    def cost(self, point: np.ndarray) -> float:
        """Return the cost of a point."""
        changes = self.prices * np.abs(point - self.origin)
        return float(changes.max() if self.norm == math.inf else (changes**self.norm).sum())

    def as_row(self, point: np.ndarray) -> np.ndarray:
        """Return a point as an encoded row."""
        row = self.row.copy()
        row[self.numbers] = point[: len(self.numbers)]
        for (j, code), f in self.code_at.items():
            if point[f] and (code is None or j not in self.value_at):
                row[j] = math.nan if code is None else code
        return row

    def split(self, box: Box, point: np.ndarray) -> list[Box] | None:
        """Return None if a point is a row; else boxes, likeliest first, that hold all but it."""
        codes = point[len(self.numbers) :]
        if (doubt := np.minimum(codes, 1 - codes)).any():
            f = len(self.numbers) + int(doubt.argmax())
            span = next(span for span in self.spans.values() if f < span.stop)
            if f == span.start:
                return [_without(box, [f]), _without(box, range(f + 1, span.stop))]
            rest = [g for g in range(span.start, span.stop) if g != f]
            return [_without(box, rest), _without(box, [f])]
        empty = set()
        for j in self.spans.keys() & self.value_at.keys():
            f, fill, limit = self.value_at[j], self.columns[j].fill, self.limits[j]
            blank, filled = self.code_at.get((j, None)), self.code_at.get((j, PRESENT))
            if blank is not None and point[blank]:
                empty.add(f)
                fits = point[f] == fill
            else:
                fits = limit.low <= point[f] <= limit.high
            if not fits:
                return [
                    self._between(_without(box, [blank]), f, limit.low, limit.high),
                    self._between(_without(box, [filled]), f, fill, fill),
                ]
        values = point[self.whole]
        broken = (values != values.round()) & (values != self.origin[self.whole])
        for f in self.whole[broken][np.argsort(-self.prices[self.whole][broken])]:
            if f not in empty:
                below = self._between(box, f, -math.inf, math.nextafter(point[f], -math.inf))
                above = self._between(box, f, math.nextafter(point[f], math.inf), math.inf)
                boxes = [above, below] if point[f] > self.origin[f] else [below, above]
                if point[f] in self.exceptions(f):
                    filled = self.code_at[self.numbers[f], PRESENT]
                    boxes.append(self._between(_without(box, [filled]), f, point[f], point[f]))
                return boxes
        return None

    def _between(self, box: Box, f: int, low: float, high: float) -> Box:
        box = box.copy()
        box.low[f], box.high[f] = self.tightened(f, max(low, box.low[f]), min(high, box.high[f]))
        return box


def _without(box: Box, features: Iterable[int | None]) -> Box:
    box = box.copy()
    box.high[[f for f in features if f is not None]] = 0
    return box
