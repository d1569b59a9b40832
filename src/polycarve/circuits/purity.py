"""Chooses planes one by one, each to leave the cells as pure as it can."""

import numpy as np

from polycarve.circuits.layer import Layer
from polycarve.circuits.training import standardise
from polycarve.jit import kernel

_DIRECTIONS = 24  # of each kind, for each plane
_CUTS = 32  # places tried along a direction


def choose_planes(X: np.ndarray, labels: np.ndarray, most: int, rng: np.random.Generator) -> Layer:
    """Return up to `most` planes, in the units of `X`."""
    scores, centre, factor = standardise(X)
    cell = np.zeros(len(X), np.intp)
    planes = np.empty((0, X.shape[1] + 1))
    while len(planes) < most:
        counts = count_classes(cell, labels, labels.max() + 1)
        mixed = (counts > 0).sum(axis=1) > 1  # pure cells have nothing more to gain
        if not mixed.any():
            break
        kept = mixed[cell]
        scores, labels, cell = scores[kept], labels[kept], (mixed.cumsum() - 1)[cell[kept]]
        counts = counts[mixed]
        directions = _directions(scores, labels, cell, counts, rng)
        sums = (scores @ direction for direction in directions)
        cuts = np.array([_best_cut(s, np.sort(s), labels, cell, counts) for s in sums])
        best = cuts[:, 0].argmax()
        purity, cut = cuts[best]
        if purity < 0:
            break
        planes = np.vstack([planes, [*directions[best], -cut]])
        cell = 2 * cell + (scores @ directions[best] > cut)
    weights = planes[:, :-1] * factor
    return Layer(weights, planes[:, -1] - weights @ centre)


def count_classes(cell: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """Return the rows of each class in each cell, shape (cells, classes)."""
    size = (cell.max() + 1) * classes
    return np.bincount(cell * classes + labels, minlength=size).reshape(-1, classes)


def _directions(
    scores: np.ndarray,
    labels: np.ndarray,
    cell: np.ndarray,
    counts: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return some axes, and lines between two classes of a cell: their means, and two rows."""
    width = scores.shape[1]
    found = [np.arange(width) == j for j in rng.permutation(width)[:_DIRECTIONS]]
    seen = set()  # rows of one class and cell would repeat a direction
    for row in rng.integers(len(scores), size=_DIRECTIONS).tolist():
        near, same = cell == cell[row], labels == labels[row]
        foes = (near & ~same).nonzero()[0]
        if (key := (cell[row], labels[row])) not in seen:
            seen.add(key)
            found.append(((near & same) / counts[key] - (near & ~same) / len(foes)) @ scores)
        found.append(scores[row] - scores[foes[rng.integers(len(foes))]])
    return np.array(found)


@kernel()
def _best_cut(
    sums: np.ndarray, ordered: np.ndarray, labels: np.ndarray, cell: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """Return the greatest Gini purity that a cut gives, and the cut; -1 if none splits a cell."""
    middles, gaps = np.empty(len(sums)), 0
    for i in range(len(sums) - 1):
        if ordered[i + 1] - ordered[i] > 1e-9:  # a narrower gap might not survive rescaling
            middles[gaps], gaps = (ordered[i] + ordered[i + 1]) / 2, gaps + 1
    if not gaps:
        return -1.0, 0.0
    cuts = np.empty(_CUTS)
    for c in range(_CUTS):
        cuts[c] = middles[round(c * (gaps - 1) / (_CUTS - 1))]
    cells, classes = counts.shape
    below = np.zeros((_CUTS + 1, cells, classes), np.int32)
    for i in range(len(sums)):
        place = 0
        for c in range(_CUTS):  # without a branch, this beats a binary search
            place += cuts[c] < sums[i]
        below[place, cell[i], labels[i]] += 1
    best = -1.0, cuts[0]
    for c in range(_CUTS):
        purity, splits = 0.0, False
        for e in range(cells):
            low = high = low_squares = high_squares = 0
            for k in range(classes):
                n = below[c, e, k]
                below[c + 1, e, k] += n
                low, low_squares = low + n, low_squares + n * n
                high, high_squares = high + counts[e, k] - n, high_squares + (counts[e, k] - n) ** 2
            purity += low_squares / max(low, 1) + high_squares / max(high, 1)
            splits |= low > 0 and high > 0
        if splits and purity > best[0]:
            best = purity, cuts[c]
    return best
