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
from polycarve.model.data_polytope import amounts
from polycarve.model.parts import DataPolytope, Slab, Structure
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.schema import Column

_OUTSIDE = 0.01  # the share of new rows that may fall outside
_OUTSIDE_OF_CLASS = 0.1  # a rare class often lies in the tails, and must not be cut off
_MOST_ROWS, _MOST_CELLS = 5000, 2**20
_MOST_COLUMNS, _MOST_AXES = 24, 12  # these bound the time, the file and a solver's rows
_MOST_DIAGONALS, _DIAGONAL_ROWS = 8, 1000
_LEAST_EMPTY = 0.2  # of the way from the mean to a corner; a smaller cut is not worth a slab
_ROWS_A_COLUMN = 5  # with fewer, an axis is narrow by chance
_LEAST_COMPLETE = 0.5  # the share of rows that must have a number in every column of the axes
_WILD = 6.0  # standard deviations; a row beyond them would turn the axes
_IDLE_WEIGHT = 0.1  # a column that moves a sum by less than this share of its spread is left out
_STEADY = 0.25  # a total is steady below this share of the variance of independent parts
_STEADIER = 0.9  # a column leaves a total only if that share falls by this factor
_MOST_LEVERAGE = 0.5  # a lone row in a column has 1, and would move without end
_END_DIGIT = 1e-3  # of a slab's width; rounding moves an end by less than a tenth of this
_TAIL = 0.1  # the outer rows of this share give the length by which an end is moved out
_MOST_WIDENING = 3.0  # in such lengths
_LEAST_WIDTH = 2e-3  # in standard deviations; a solver needs room even where a relation is exact


def fit_data_polytope(net: Structure, sample: Table) -> DataPolytope:
    """Return the polytope round a sample of the rows that the net was fitted on."""
    used = net.used_columns
    unused = (j for j, c in enumerate(net.columns) if j not in used and _has_range(c))
    numbers = [j for j in used if _has_range(net.columns[j])]
    numbers += [j for _, j in zip(range(_MOST_COLUMNS - len(numbers)), unused, strict=False)]
    complete = tuple(j for j in used if not np.isnan(sample.read(j)).any())
    if not numbers:
        return DataPolytope((), complete)
    rows = _some_rows(sample, numbers[:_MOST_COLUMNS], min(_MOST_ROWS, _MOST_CELLS // len(numbers)))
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
    related = _related([columns[j] for j in numbers], values)
    weights, spreads, sums = _axes(values[related])
    # A side is one end of a slab, signed so that outwards is up: shape (2, slabs, rows).
    sides = np.fmax(np.multiply.outer([-1, 1], np.vstack([values, sums])), -np.inf)
    ordered = np.sort(sides)[..., ::-1]
    present = np.isfinite(ordered).sum(axis=-1, keepdims=True)
    inner = np.take_along_axis(ordered, (_TAIL * present).astype(int), -1)
    widening = _widening(sides, ordered, inner)
    ends = ordered[..., 0].copy()
    own = slice(len(numbers), None)
    if not widening:
        ends[:, own] = ordered[:, own, _depth(sides[:, own], ordered[:, own], labels)]
    further = np.nan_to_num(widening * (ends - inner[..., 0]), posinf=0.0)

    slabs = []
    for j, (below, above) in zip(numbers, further.T.tolist(), strict=False):
        low, high = columns[j].low, columns[j].high
        assert low is not None and high is not None
        least = 0.0 if low >= 0 else -math.inf  # an amount that was never negative stays so
        low = max(_rounded(low - below, below, ROUND_FLOOR), least)
        slabs.append(Slab((j,), (1.0,), low, _rounded(high + above, above, ROUND_CEILING)))
    ends = ends[:, own] + further[:, own] * ~_is_total(weights)
    ends += np.maximum(_LEAST_WIDTH * spreads - ends.sum(axis=0), 0.0) / 2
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


def _related(columns: Sequence[Column], values: np.ndarray) -> list[int]:
    """Choose the rows of `values` that the axes read: amounts that are mostly there together."""
    chosen: list[int] = []
    complete, rows = np.ones(values.shape[1], bool), values.shape[1]
    absent = np.isnan(values)
    for k in np.argsort(absent.sum(axis=1), kind="stable").tolist():
        left = complete & ~absent[k]
        enough = max(_LEAST_COMPLETE * rows, _ROWS_A_COLUMN * (len(chosen) + 1))
        has_room = len(chosen) < _MOST_COLUMNS and left.sum() >= enough
        if has_room and not columns[k].is_flag and 0 < values[k, left].std() < np.inf:
            chosen.append(k)
            complete = left
    return sorted(chosen)


def _axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the narrowest principal axes of standardised `values`, of shape (columns, rows).

    A steady total comes first, and diagonals last. Returns the weights in the columns' own units,
    shape (axes, columns); how far a standard deviation moves each sum, shape (axes,); and each
    row's sums as if it had been left out, shape (axes, rows), with NaN where it lacks a cell.
    """
    count, rows = values.shape
    if count < 2:
        return np.zeros((0, count)), np.zeros(0), np.zeros((0, rows))
    known = values[:, ~np.isnan(values).any(axis=0)]
    centre, scale = known.mean(axis=1, keepdims=True), known.std(axis=1, keepdims=True)
    scale[scale == 0] = 1.0
    standard = (known - centre) / scale
    tame = standard[:, (np.abs(standard) < _WILD).all(axis=0)]
    tame = tame if tame.shape[1] >= _ROWS_A_COLUMN * count else standard
    covariance = np.cov(tame)
    variances, vectors = np.linalg.eigh(covariance)
    variances = np.maximum(variances, _LEAST_WIDTH**2)
    loadings = vectors.T[:_MOST_AXES].copy()
    loadings[np.abs(loadings) < _IDLE_WEIGHT * np.sqrt(variances[:_MOST_AXES, None])] = 0.0
    loadings = np.vstack([loadings, _diagonals(standard, vectors)])
    weights = np.vstack([_steady_total(covariance * scale * scale.T), loadings / scale.T])
    weights = weights[np.count_nonzero(weights, axis=1) > 1]
    weights /= np.take_along_axis(weights, np.abs(weights).argmax(axis=1, keepdims=True), 1)
    weights = np.array([float(f"{w:.4g}") for w in weights.flat]).reshape(weights.shape)

    absent, deviations = np.isnan(values), np.nan_to_num(values - centre)
    whitened = vectors.T @ (deviations / scale) / np.sqrt(variances)[:, None]
    leverage = np.where(absent.any(axis=0), 0.0, np.square(whitened).sum(axis=0) / tame.shape[1])
    leverage = np.outer(~_is_total(weights), np.minimum(leverage, _MOST_LEVERAGE))
    sums = weights @ centre + weights @ deviations / (1 - leverage)
    sums[(weights != 0) @ absent] = np.nan
    return weights, np.linalg.norm(weights * scale.T, axis=1), sums


def _diagonals(standard: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Return the sums or differences of two columns that cut off the most empty room.

    `standard` has shape (columns, rows), the principal `vectors` (columns, columns), and the result
    (diagonals, columns).
    """
    rows, unit = standard[:, :: standard.shape[1] // _DIAGONAL_ROWS + 1], np.eye(len(standard))
    first, second = (unit[k] for k in np.triu_indices(len(unit), 1))
    diagonals = np.vstack([first + second, first - second])
    outwards = np.vstack([diagonals, -diagonals])

    def reach_of_box(axes: np.ndarray) -> np.ndarray:
        places, slopes = axes.T @ rows, outwards @ axes
        return np.maximum(slopes * places.min(axis=1), slopes * places.max(axis=1)).sum(axis=1)

    sums = diagonals @ rows
    reached = np.concatenate([sums.max(axis=1), -sums.min(axis=1)])
    empty = 1 - reached / np.minimum(reach_of_box(unit), reach_of_box(vectors))
    empty = empty.reshape(2, -1).max(axis=0).round(6)
    best = np.argsort(-empty, kind="stable")[:_MOST_DIAGONALS]
    return diagonals[best[empty[best] > _LEAST_EMPTY]]


def _is_total(weights: np.ndarray) -> np.ndarray:
    """Mark the plain totals. Users know a total's range, so its ends are never moved out."""
    return np.asarray(np.isin(weights, (0.0, 1.0)).all(axis=1))


def _steady_total(covariance: np.ndarray) -> np.ndarray:
    """Mark with 1 the columns that trade off within a total, as a recipe's do; shape (columns,).

    No principal axis of standardised columns is that total. All are 0 if there is none.
    """

    def steadiness(choices: np.ndarray) -> np.ndarray:
        return ((choices @ covariance) * choices).sum(axis=-1) / (choices @ covariance.diagonal())

    chosen = np.ones(len(covariance))
    while chosen.sum() > 2:
        fewer = (chosen - np.eye(len(chosen)))[chosen == 1]
        best = fewer[np.argmin(np.nan_to_num(steadiness(fewer), nan=np.inf))]
        if not steadiness(best) < _STEADIER * steadiness(chosen):
            break
        chosen = best
    return chosen * (steadiness(chosen) < _STEADY)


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
