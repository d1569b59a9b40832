"""Where a new plane should start: the best cut on one feature, from histograms."""

import numpy as np
from numba.extending import register_jitable

from polycarve.jit import kernel
from polycarve.learn import tuning
from polycarve.learn.kernels.bins import BINS, Bins
from polycarve.learn.kernels.lanes import WIDTH
from polycarve.learn.kernels.loss import Blocks

Array = np.ndarray
_LEAST_GAIN, _IMPURITY_BONUS = tuning.LEAST_GAIN, tuning.IMPURITY_BONUS


@register_jitable(fastmath=True, _nrt=False)
def _total(sums: Array) -> float:
    total = 0.0
    for c in range(len(sums)):
        total += sums[c]
    return total


@register_jitable
def _best_cut(
    bins: Bins, blocks: Blocks, rows: Array, signs: Array, counts: Array, halves: Array, cut: Array
) -> float:
    """Find the cut of `rows` that lowers their Gini impurity most. Return the fall in log-loss.

    The cut's feature and bin go into `cut`, and its halves' class weights into `halves`.
    `counts` is room for the histograms, and is left as zeros.
    """
    _, weights, label, source = blocks
    weight = weights.reshape(-1)
    classes, width, codes = len(counts), len(bins.used), bins.codes
    whole, present = np.zeros(classes), np.zeros(classes, np.int64)
    below, squares = np.zeros(BINS), np.zeros((2, BINS))
    for row in rows:
        w, y, origin = (
            weight[row],
            np.uint64(label[np.uint64(row) // np.uint64(WIDTH)]),
            np.uint64(source[row]),
        )
        whole[y] += w
        for at in range(bins.start[origin], bins.start[origin + np.uint64(w > 0)]):
            counts[y, codes[at]] += w
    found, total = 0, 0.0
    for k in range(classes):
        if whole[k] > 0:
            present[found] = k
            found, total = found + 1, total + whole[k]
    best = -1e300
    for f in range(1, width if found > 1 else 0):
        used = bins.used[f]
        for c in range(used):
            below[c] = squares[0, c] = squares[1, c] = 0
        for j in range(found):
            k, running = present[j], 0.0
            own = counts[k, f * BINS : f * BINS + used]
            own[bins.usual[f]] = whole[k] - _total(own)
            for c in range(used):
                running += own[c]
                own[c] = running
                below[c] += running
                squares[0, c] += running**2
                squares[1, c] += (whole[k] - running) ** 2
        for c in range(used - 1):
            if 0.5 < below[c] < 0.99999 * total - 0.5:
                purity = squares[0, c] / below[c] + squares[1, c] / (total - below[c])
                if (
                    signs[f]
                    and (whole[1] / total - counts[1, f * BINS + c] / below[c]) * signs[f] <= 0
                ):
                    continue
                if purity > best:
                    best, cut[0], cut[1] = purity, f, c
    low = 0.0
    for j in range(found):
        k = present[j]
        halves[0, k] = max(counts[k, cut[0] * BINS + cut[1]], 0)
        halves[1, k] = max(whole[k] - halves[0, k], 0)
        low += halves[0, k]
        for c in range(width * BINS):
            counts[k, c] = 0
    gain = 0.0
    for j in range(found if best > -1e300 else 0):
        k = present[j]
        for side in range(2):
            share = halves[side, k] / (total - low if side else low)
            gain += halves[side, k] * np.log((share + 1e-12) * total / whole[k])
        # A mixed node is worth a cut even if no single cut helps, as with XOR.
        gain += _IMPURITY_BONUS * whole[k] * np.log(total / whole[k])
    return gain


@kernel(uses=(BINS, WIDTH, _LEAST_GAIN, _IMPURITY_BONUS))
def grow_trees(
    bins: Bins, blocks: Blocks, rows: Array, bounds: Array, count: int, classes: int, signs: Array
) -> tuple[Array, Array, Array]:
    """Split leaves `count` times, best first.

    Leaf j holds the places `rows[bounds[j]:bounds[j + 1]]` of the blocks. `signs` has the way in
    which each binned value may move the second class, or 0 for either.

    The leaves are the first nodes, and each split adds two. Return each node's first child (0 if
    it was not split), its feature and last bin below the cut, and the class weights of its halves.
    """
    nodes = len(bounds) - 1
    most = nodes + 2 * count
    child, cuts = np.zeros(most, np.int64), np.zeros((most, 2), np.int64)
    halves, gains = np.zeros((most, 2, classes)), np.zeros(most)
    spans = np.zeros((most, 2), np.int64)
    counts = np.zeros((classes, len(bins.used) * BINS), np.float32)
    for j in range(nodes):
        spans[j, 0], spans[j, 1] = bounds[j], bounds[j + 1]
    known = 0
    while nodes < most:
        for j in range(known, nodes):
            part = rows[spans[j, 0] : spans[j, 1]]
            gains[j] = _best_cut(bins, blocks, part, signs, counts, halves[j], cuts[j])
        known, best = nodes, 0
        for j in range(nodes):
            best = j if gains[j] > gains[best] else best
        if gains[best] < _LEAST_GAIN:
            break
        middle = spans[best, 0]
        for at in range(spans[best, 0], spans[best, 1]):
            if bins.bins[blocks.rows[rows[at]], cuts[best, 0]] <= cuts[best, 1]:
                rows[middle], rows[at] = rows[at], rows[middle]
                middle += 1
        spans[nodes, 0], spans[nodes, 1] = spans[best, 0], middle
        spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, spans[best, 1]
        child[best], gains[best], nodes = nodes, 0, nodes + 2
    return child, cuts, halves
