"""Where a new plane should start: the best cut on one feature, from histograms."""

import numpy as np
from numba.extending import register_jitable

from polycarve.jit import kernel
from polycarve.learn import binning
from polycarve.learn.binning import BINS, Bins

Array = np.ndarray
Rows = tuple[Bins, Array, Array, Array]  # and the blocks' source, label and weight
_RIDGE = 2.0


@register_jitable(fastmath=True, _nrt=False)
def _total(sums: Array) -> float:
    total = 0.0
    for c in range(len(sums)):
        total += sums[c]
    return total


@register_jitable
def _best_cut(
    data: Rows, rows: Array, signs: Array, counts: Array, halves: Array, cut: Array
) -> float:
    """Find the cut of `rows` that lowers their Gini impurity most. Return the fall in log-loss."""
    bins, source, label, weight = data
    classes, width, codes = len(counts), len(bins.used), bins.codes
    whole, present = np.zeros(classes), np.zeros(classes, np.int64)
    below, squares = np.zeros(BINS), np.zeros((2, BINS))
    for row in rows:
        w, y, origin = weight[row], np.uint64(label[row >> 6]), np.uint64(source[row])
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
        gain += 0.01 * whole[k] * np.log(total / whole[k])
    return gain


@kernel(uses=(binning,))
def grow_trees(
    data: Rows, rows: Array, bounds: Array, count: int, classes: int, signs: Array
) -> tuple[Array, Array, Array]:
    """Split leaves `count` times, best first. Leaf j holds `rows[bounds[j]:bounds[j + 1]]`.

    The leaves are the first nodes, and each split adds two. Return each node's first child (0 if
    it was not split), its feature and last bin below the cut, and the class weights of its halves.
    """
    bins, source, nodes = data[0].bins, data[1], len(bounds) - 1
    most = nodes + 2 * count
    child, cuts = np.zeros(most, np.int64), np.zeros((most, 2), np.int64)
    halves, gains = np.zeros((most, 2, classes)), np.zeros(most)
    spans = np.zeros((most, 2), np.int64)
    counts = np.zeros((classes, bins.shape[1] * BINS), np.float32)
    for j in range(nodes):
        spans[j, 0], spans[j, 1] = bounds[j], bounds[j + 1]
    known = 0
    while nodes < most:
        for j in range(known, nodes):
            part = rows[spans[j, 0] : spans[j, 1]]
            gains[j] = _best_cut(data, part, signs, counts, halves[j], cuts[j])
        known, best = nodes, 0
        for j in range(nodes):
            best = j if gains[j] > gains[best] else best
        if gains[best] < 0.02:
            break
        middle = spans[best, 0]
        for at in range(spans[best, 0], spans[best, 1]):
            if bins[source[rows[at]], cuts[best, 0]] <= cuts[best, 1]:
                rows[middle], rows[at] = rows[at], rows[middle]
                middle += 1
        spans[nodes, 0], spans[nodes, 1] = spans[best, 0], middle
        spans[nodes + 1, 0], spans[nodes + 1, 1] = middle, spans[best, 1]
        child[best], gains[best], nodes = nodes, 0, nodes + 2
    return child, cuts, halves


@kernel(uses=(binning,))
def split_regions(
    data: Rows,
    members: Array,
    slopes: Array,
    curves: Array,
    items: Array,
    targets: Array,
    signs: Array,
    monotonic: bool,
) -> tuple[Array, Array]:
    """For each region and class, find the half of the region that a new vote would help most.

    `members` is shaped (blocks, items, 64). For each feature, return the last bin below the cut and
    the side (1 above, -1 below); and the fall in loss and the vote, both by Newton's method.
    """
    bins, source, width = data[0], data[1], len(data[0].used)
    cuts = np.zeros((len(items), width, 2), np.int64)
    worth = np.zeros((len(items), width, 2))
    sums = np.zeros((width * BINS, 2), np.float32)
    for at in range(len(items)):
        slope, curve = slopes[targets[at]], curves[targets[at]]
        G = H = 0.0
        for b in range(len(members)):
            inside = members[b, items[at]]
            for lane in range(64):
                row = b * 64 + lane
                g, h = inside[lane] * slope[row], inside[lane] * curve[row]
                if abs(g) > 0.01:
                    G, H, origin = G + g, H + h, source[row]
                    for cell in range(bins.start[origin], bins.start[origin + 1]):
                        code = bins.codes[cell]
                        sums[code, 0] += g
                        sums[code, 1] += h
        for f in range(1, width):
            own = sums[f * BINS : f * BINS + bins.used[f]]
            own[bins.usual[f], 0] = G - _total(own[:, 0])
            own[bins.usual[f], 1] = H - _total(own[:, 1])
            g_below = h_below = 0.0
            for c in range(len(own)):
                g_below, h_below = g_below + own[c, 0], h_below + own[c, 1]
                if own[c, 1] > 1e-5 * H and H - h_below > 1e-3 + 1e-5 * H:
                    down, up = -g_below / (h_below + _RIDGE), (g_below - G) / (H - h_below + _RIDGE)
                    gain = (-down * g_below - up * (G - g_below) - G * G / (H + _RIDGE)) / 2
                    if gain > worth[at, f, 0] and (up - down) * signs[f] >= 0:
                        side = 1 if abs(up) > abs(down) else -1
                        if monotonic:  # every vote must be for the class
                            side = 1 if up > down else -1
                        cuts[at, f, 0], cuts[at, f, 1] = c, side
                        vote = abs(up - down) if monotonic else up if side > 0 else down
                        worth[at, f, 0], worth[at, f, 1] = gain, vote
                own[c, 0] = own[c, 1] = 0
    return cuts, worth
