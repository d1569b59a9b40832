"""Views of a standardised table that are worth a look. A view is two orthonormal rows."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
from scipy.linalg import eigh
from scipy.spatial import KDTree

from polycarve.plot.rows import sample

_FIT_ROWS, _SCORE_ROWS = 600, 1_500
_NEIGHBOURS = 7
_RIDGE = 1e-3
_PRICE_OF_FEWER_AXES = 0.015  # in `separation`
_VIEWS, _PAIRED_AXES = 3, 8
_MOST_OVERLAP = 1.6  # the sum of the squared cosines between two views; 2 is the same plane


def completed(directions: np.ndarray, Z: np.ndarray) -> np.ndarray:
    """Return a view along the first two independent directions, or else the most spread."""
    kept: list[np.ndarray] = []
    for direction in directions:
        rest = direction - sum(axis * (axis @ direction) for axis in kept)
        if len(kept) < 2 and np.linalg.norm(rest) > 1e-6 * np.linalg.norm(direction):
            kept.append(rest / np.linalg.norm(rest))
    if len(kept) < 2:
        taken = sum((np.outer(axis, axis) for axis in kept), np.zeros((Z.shape[1],) * 2))
        free = np.eye(len(taken)) - taken
        kept += list(_leading(free @ _covariance(Z) @ free - taken)[: 2 - len(kept)])
    return np.array(kept)


def _covariance(Z: np.ndarray) -> np.ndarray:
    return np.cov(Z, rowvar=False, bias=True)


def _leading(matrix: np.ndarray, metric: np.ndarray | None = None) -> np.ndarray:
    """Return eigenvectors as rows, the largest first, each with its largest entry positive."""
    vectors = eigh(matrix, metric)[1].T[::-1]
    return vectors * np.sign(vectors[range(len(vectors)), np.abs(vectors).argmax(axis=1)])[:, None]


def principal(Z: np.ndarray) -> np.ndarray:
    """Return the view with the most variance."""
    return completed(np.empty((0, Z.shape[1])), Z)


def discriminant(Z: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return Fisher's view. Two classes give one direction; the other has the most variance."""
    groups = [Z[labels == k] for k in np.unique(labels)]
    total = _covariance(Z)
    within = np.sum([len(group) * _covariance(group) for group in groups], axis=0) / len(Z)
    directions = _leading(total - within, within + _RIDGE * np.eye(len(total)))
    return completed(directions[: len(groups) - 1], Z)


def _unequal_spread(Z: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return the view in which the classes' spreads differ most (SAVE; Cook and Weisberg 1991)."""
    total = _covariance(Z) + _RIDGE * np.eye(Z.shape[1])
    inverse = np.linalg.inv(total)
    gaps = [(np.mean(labels == k), total - _covariance(Z[labels == k])) for k in np.unique(labels)]
    return completed(_leading(np.sum([p * gap @ inverse @ gap for p, gap in gaps], 0), total), Z)


def separation(points: np.ndarray, labels: np.ndarray) -> float:
    """Return the share of a row's nearest neighbours that have its class, averaged by class."""
    # Noise far below what shows breaks ties, so that a row is always its own nearest.
    points = points + np.random.default_rng(0).normal(0, 1e-6, points.shape)
    near = KDTree(points).query(points, range(2, min(_NEIGHBOURS + 1, len(points)) + 1))[1]
    alike = (labels[near] == labels[:, None]).mean(axis=1)
    counts = np.bincount(labels)
    return float(np.mean(np.bincount(labels, alike)[counts > 0] / counts[counts > 0]))


def separating(Z: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Return up to three unlike views, the one that parts the classes best first.

    The candidates are Fisher's view, the view of unequal spreads and the best pairs of axes, and
    what neighbourhood components analysis (Goldberger and others 2004) makes of each.
    """
    from sklearn.neighbors import NeighborhoodComponentsAnalysis

    fitted = sample(labels, _FIT_ROWS)
    scored = sample(labels[::-1], _SCORE_ROWS)

    def score(view: np.ndarray) -> float:
        return separation(Z[::-1][scored] @ view.T, labels[::-1][scored])

    axes = sorted(np.eye(Z.shape[1]), key=lambda axis: score(axis[None]), reverse=True)
    pairs = sorted(map(np.array, combinations(axes[:_PAIRED_AXES], 2)), key=score, reverse=True)[:2]
    starts = [discriminant(Z, labels), _unequal_spread(Z, labels), *pairs]
    candidates = list(starts)
    for start in starts[:_VIEWS]:
        search = NeighborhoodComponentsAnalysis(2, init=2 * start, max_iter=20)
        candidates.append(completed(search.fit(Z[fitted], labels[fitted]).components_, Z))
    best: list[np.ndarray] = []
    for view in sorted(candidates, key=score, reverse=True):
        enough, shorter = score(view) - _PRICE_OF_FEWER_AXES, _shortened(view, Z, labels)
        view = next((short for short in shorter if score(short) >= enough), view)
        if all(np.square(view @ other.T).sum() < _MOST_OVERLAP for other in best):
            best.append(view)
        if len(best) == _VIEWS:
            break
    return best


def _shortened(view: np.ndarray, Z: np.ndarray, labels: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the view on its few weightiest axes, then on more, since short rules read better."""
    rank = np.argsort(np.argsort(-np.hypot(*view) * Z.std(axis=0)))
    for count in (2, 3, 4, 6, 8, 12, 16, 24):
        if count < len(rank):
            yield completed(view * (rank < count), Z)
            yield discriminant(Z[:, rank < count], labels) @ np.eye(len(rank))[rank < count]
