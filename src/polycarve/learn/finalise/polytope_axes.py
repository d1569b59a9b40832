"""Finds the sums of columns along which the training rows keep to a narrow range."""

from collections.abc import Sequence

import numpy as np

from polycarve.tables.schema import Column

MOST_COLUMNS, _MOST_AXES = 24, 12  # these bound the time, the file and a solver's rows
_MOST_DIAGONALS, _DIAGONAL_ROWS = 8, 1000
_LEAST_EMPTY = 0.2  # of the way from the mean to a corner; a smaller cut is not worth a slab
_ROWS_A_COLUMN = 5  # with fewer, an axis is narrow by chance
_LEAST_COMPLETE = 0.5  # the share of rows that must have a number in every column of the axes
_WILD = 6.0  # standard deviations; a row beyond them would turn the axes
_IDLE_WEIGHT = 0.1  # a column that moves a sum by less than this share of its spread is left out
_STEADY = 0.25  # a total is steady below this share of the variance of independent parts
_STEADIER = 0.9  # a column leaves a total only if that share falls by this factor
_MOST_LEVERAGE = 0.5  # a lone row in a column has 1, and would move without end
LEAST_WIDTH = 2e-3  # in standard deviations; a solver needs room even where a relation is exact


def related_columns(columns: Sequence[Column], values: np.ndarray) -> list[int]:
    """Choose the rows of `values` that the axes read: amounts that are mostly there together."""
    chosen: list[int] = []
    complete, rows = np.ones(values.shape[1], bool), values.shape[1]
    absent = np.isnan(values)
    for k in np.argsort(absent.sum(axis=1), kind="stable").tolist():
        left = complete & ~absent[k]
        enough = max(_LEAST_COMPLETE * rows, _ROWS_A_COLUMN * (len(chosen) + 1))
        has_room = len(chosen) < MOST_COLUMNS and left.sum() >= enough
        if has_room and not columns[k].is_flag and 0 < values[k, left].std() < np.inf:
            chosen.append(k)
            complete = left
    return sorted(chosen)


def narrow_axes(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Find the narrowest principal axes of standardised `values`, of shape (columns, rows).

    A steady total comes first, and diagonals last. Returns the weights in the columns' own units,
    shape (axes, columns); how far a standard deviation moves each sum, shape (axes,); and each
    row's sums as if it had been left out, shape (axes, rows), with NaN where it lacks a cell.
    """
    count, rows = values.shape
    if count < 2:
        return np.zeros((0, count)), np.zeros(0), np.zeros((0, rows))
    known = values.compress(~np.isnan(values).any(axis=0), axis=1)
    centre, scale = known.mean(axis=1, keepdims=True), known.std(axis=1, keepdims=True)
    scale[scale == 0] = 1.0
    standard = (known - centre) / scale
    tame = standard.compress((np.abs(standard) < _WILD).all(axis=0), axis=1)
    tame = tame if tame.shape[1] >= _ROWS_A_COLUMN * count else standard
    covariance = np.cov(tame)
    variances, vectors = np.linalg.eigh(covariance)
    variances = np.maximum(variances, LEAST_WIDTH**2)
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
    leverage = np.outer(~is_total(weights), np.minimum(leverage, _MOST_LEVERAGE))
    sums = weights @ np.where(absent, centre, values)  # a total is then exact
    sums += (sums - weights @ centre) * (leverage / (1 - leverage))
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


def is_total(weights: np.ndarray) -> np.ndarray:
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
