"""Fits the polytope round the training rows: each number's range, and slabs across several.

Its ends are placed so that about one new row in a hundred falls outside. That share is estimated
by leaving each row out in turn, which needs no refit: a row would fall outside where it is the
most extreme one, and its place on an axis fitted without it follows from its leverage.
"""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal

import numpy as np

from polycarve.learn.data.sampling import ByClass
from polycarve.learn.data.table import Table
from polycarve.learn.finalise.polytope_axes import (
    LEAST_WIDTH,
    MOST_COLUMNS,
    is_total,
    narrow_axes,
    related_columns,
)
from polycarve.model.data_polytope import amounts
from polycarve.model.parts import DataPolytope, Slab, Structure
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.schema import Column

_OUTSIDE = 0.01  # the share of new rows that may fall outside
_OUTSIDE_OF_CLASS = 0.1  # a rare class often lies in the tails, and must not be cut off
_MOST_ROWS, _MOST_CELLS = 5000, 2**20
_END_DIGIT = 1e-3  # of a slab's width; rounding moves an end by less than a tenth of this
_TAIL = 0.1  # the outer rows of this share give the length by which an end is moved out
_MOST_WIDENING = 3.0  # in such lengths


def fit_data_polytope(net: Structure, sample: Table) -> DataPolytope:
    """Return the polytope round a sample of the rows that the net was fitted on."""
    used = net.used_columns
    unused = (j for j, c in enumerate(net.columns) if j not in used and _has_range(c))
    numbers = [j for j in used if _has_range(net.columns[j])]
    numbers += [j for _, j in zip(range(MOST_COLUMNS - len(numbers)), unused, strict=False)]
    complete = tuple(j for j in used if not np.isnan(sample.read(j)).any())
    if not numbers:
        return DataPolytope((), complete)
    rows = _some_rows(sample, numbers[:MOST_COLUMNS], min(_MOST_ROWS, _MOST_CELLS // len(numbers)))
    values = np.array([amounts(net.columns[j], sample.read(j)[rows]) for j in numbers])
    with np.errstate(all="ignore"):
        return DataPolytope(_slabs(net.columns, numbers, values, sample.labels[rows]), complete)


def _some_rows(sample: Table, columns: list[int], room: int) -> np.ndarray:
    """Choose about `room` rows, favouring small classes. The table's order must not show."""
    order = row_hashes(map(sample.read, columns), sample.labels).argsort()
    chances = ByClass.keeping(room, np.bincount(sample.labels))(sample)[order]
    return order[np.diff(np.floor(chances.cumsum()), prepend=0) > 0]


def _has_range(column: Column) -> bool:
    """A date has none: tomorrow's rows all lie beyond today's."""
    known = column.low is not None and column.high is not None
    return column.kind == "number" and known and not column.date


def _slabs(
    columns: Sequence[Column], numbers: list[int], values: np.ndarray, labels: np.ndarray
) -> tuple[Slab, ...]:
    """Return a slab for each number and each axis. `values` has shape (numbers, rows)."""
    related = related_columns([columns[j] for j in numbers], values)
    weights, spreads, sums = narrow_axes(values[related])
    ends, further = _ends(np.vstack([values, sums]), len(numbers), labels)

    slabs = []
    for j, (below, above) in zip(numbers, further.T.tolist(), strict=False):
        low, high = columns[j].low, columns[j].high
        assert low is not None and high is not None
        least = 0.0 if low >= 0 else -math.inf  # an amount that was never negative stays so
        low = max(_rounded(low - below, below, ROUND_FLOOR), least)
        slabs.append(Slab((j,), (1.0,), low, _rounded(high + above, above, ROUND_CEILING)))
    ends = ends[:, len(numbers) :] + further[:, len(numbers) :] * ~is_total(weights)
    ends += np.maximum(LEAST_WIDTH * spreads - ends.sum(axis=0), 0.0) / 2
    for row, (below, above) in zip(weights, ends.T.tolist(), strict=True):
        read, width = np.flatnonzero(row), below + above
        slabs.append(
            Slab(
                tuple(numbers[related[k]] for k in read),
                tuple(row[read].tolist()),
                _rounded(-below, _END_DIGIT * width, ROUND_FLOOR),
                _rounded(above, _END_DIGIT * width, ROUND_CEILING),
            )
        )
    return tuple(slab for slab in slabs if math.isfinite(slab.high - slab.low))


def _ends(places: np.ndarray, numbers: int, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each slab's ends among the rows, and how much further out they must move.

    `places` has shape (slabs, rows), and the first `numbers` slabs are single columns. The results
    have shape (2, slabs): the lower end negated, so that outwards is up, and then the upper.
    """
    sides = np.multiply.outer([-1.0, 1.0], places)
    sides[np.isnan(sides)] = -np.inf
    ordered = np.sort(sides)[..., ::-1]
    present = np.isfinite(ordered).sum(axis=-1, keepdims=True)
    inner = np.take_along_axis(ordered, (_TAIL * present).astype(int), -1)
    widening, ends = _widening(sides, ordered, inner), ordered[..., 0].copy()
    if not widening:  # there are rows enough for the axes to cut some off
        depth = _depth(sides[:, numbers:], ordered[:, numbers:], labels)
        ends[:, numbers:] = ordered[:, numbers:, depth]
    return ends, np.nan_to_num(widening * (ends - inner[..., 0]), posinf=0.0)


def _widening(sides: np.ndarray, ordered: np.ndarray, inner: np.ndarray) -> float:
    """Return by how many tail lengths the ends must move out from the most extreme rows."""
    rows = sides.shape[-1]
    if rows < 2:
        return 0.0
    first, second = ordered[..., 0], ordered[..., 1]
    needed = np.zeros(rows)
    excess = np.nan_to_num((first - second) / np.maximum(second - inner[..., 0], 0.0))
    np.maximum.at(needed, sides.argmax(axis=-1), excess)
    return min(float(np.sort(needed)[-1 - int(_OUTSIDE * rows)]), _MOST_WIDENING)


def _depth(sides: np.ndarray, ordered: np.ndarray, labels: np.ndarray) -> int:
    """Return how many rows each end of an axis may cut off."""
    rows = np.bincount(labels)
    for depth in range(int(_OUTSIDE * len(labels))):
        # Left out, a row falls outside if it lies beyond the next one in.
        beyond = (sides > ordered[..., depth + 2, None]).any(axis=(0, 1))
        lost = np.bincount(labels[beyond], minlength=len(rows))
        if lost.sum() > _OUTSIDE * len(labels) or (lost > _OUTSIDE_OF_CLASS * rows).any():
            return depth
    return 0


def _rounded(end: float, room: float, way: str) -> float:
    """Round an end outwards, by at most a tenth of some room."""
    if not (0 < room < math.inf and abs(end) < 1e15 * room):
        return end
    step = Decimal(1).scaleb(Decimal(room / 10).adjusted())
    return float(Decimal(repr(end)).quantize(step, way))
