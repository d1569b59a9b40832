"""Second-order views of a layer: each unit's curvature, and which terms to add or shed.

A unit is a plane, or with `vote` a class's points. `slopes` and `curves` hold the first and
second derivative of the loss by each unit's sum, for every row: unit u's for block b are in their
row `where[u, b]`, which is -1 if the block does not reach the unit. A rare level is 0 in most
blocks, which its products then skip.
"""

import numpy as np
from numba.extending import register_jitable

from polycarve.jit import kernel
from polycarve.learn import lanes
from polycarve.learn.lanes import FOLD, accumulate, aligned, any_above, collect, load

Array = np.ndarray
_FLAT = 1e-3  # a block with less curvature than this adds nothing


@kernel(uses=(lanes,))
def invert_curvatures(
    cells: Array, curves: Array, where: Array, start: Array, feature: Array, ridge: Array
) -> Array:
    """Return the inverse of each unit's Hessian, one after another."""
    units, blocks = where.shape
    width = len(cells) // blocks
    room = widest = np.int64(0)
    for u in range(units):
        k = np.int64(start[u + 1] - start[u])
        room, widest = room + k * k, k if k > widest else widest
    inverses = np.empty(room)
    sums = aligned(widest * widest, FOLD)
    at = np.int64(0)
    for u in range(units):
        low = np.int64(start[u])
        k = np.int64(start[u + 1]) - low
        if k == 0:
            continue
        for b in range(blocks):
            h = load(curves, max(where[u, b], 0))
            if where[u, b] >= 0 and any_above(h, _FLAT):
                for a in range(k):
                    weighted = h * load(cells, b * width + feature[low + a])
                    for c in range(a + 1 if any_above(weighted * weighted, 0.0) else 0):
                        accumulate(
                            sums, a * k + c, weighted, load(cells, b * width + feature[low + c])
                        )
        H = inverses[at : at + k * k]
        at += k * k
        for a in range(k):
            for c in range(a + 1):
                H[a * k + c] = H[c * k + a] = collect(sums, a * k + c)
            H[a * k + a] += ridge[low + a] + 1e-5 * H[a * k + a] + 0.01  # above float32 noise
        for p in range(k):  # Gauss-Jordan, in place
            pivot = H[p * k : p * k + k]
            factor, pivot[p] = 1 / pivot[p], 1.0
            for c in range(k):
                pivot[c] *= factor
            for a in range(k):
                if a != p:
                    row = H[a * k : a * k + k]
                    factor, row[p] = row[p], 0.0
                    for c in range(k):
                        row[c] -= factor * pivot[c]
    return inverses


@kernel()
def shed_terms(
    start: Array, theta: Array, inverses: Array, kept: Array, counts: Array, surcharge: Array
) -> tuple[Array, Array]:
    """Remove each unit's cheapest terms in turn, letting the others compensate.

    This is the optimal brain surgeon of Hassibi and Stork (1993). Unit u loses `counts[u]` terms,
    never its first `kept[u]`, and none whose `surcharge` is infinite. Return the weights left, and
    the rise in loss of each removal.
    """
    left, costs = theta.copy(), np.full(len(theta), np.inf)
    spare = inverses.copy()
    at = np.int64(0)
    for u in range(len(start) - 1):
        low = np.int64(start[u])
        k = np.int64(start[u + 1]) - low
        w, H = left[low : low + k], spare[at : at + k * k]
        at += k * k
        for turn in range(counts[u]):
            p, cheapest = -1, np.inf
            for a in range(kept[u], k):
                if w[a] != 0 and w[a] ** 2 / (2 * H[a * k + a]) + surcharge[low + a] < cheapest:
                    p, cheapest = a, w[a] ** 2 / (2 * H[a * k + a]) + surcharge[low + a]
            if p < 0:
                break
            costs[low + turn] = max(cheapest, costs[low + turn - 1]) if turn else cheapest
            removed, w[p] = w[p], 0.0
            pivot = H[p * k : p * k + k]
            for a in range(k):
                if w[a] != 0:
                    row = H[a * k : a * k + k]
                    factor = row[p] / pivot[p]
                    w[a] -= factor * removed
                    for c in range(k):
                        row[c] -= factor * pivot[c]
    return left, costs


@register_jitable(_nrt=False)
def _cross(cells: Array, curves: Array, where: Array, chosen: Array, sums: Array) -> None:
    """Add up curve * feature * every feature, for each chosen feature."""
    width = len(cells) // len(where)
    for b in range(len(where)):
        h = load(curves, max(where[b], 0))
        if where[b] >= 0 and any_above(h, _FLAT):
            for a in range(len(chosen)):
                weighted = h * load(cells, b * width + chosen[a])
                for f in range(width if any_above(weighted * weighted, 0.0) else 0):
                    accumulate(sums, a * width + f, weighted, load(cells, b * width + f))


@kernel(uses=(lanes,))
def propose_terms(
    cells: Array,
    slopes: Array,
    curves: Array,
    where: Array,
    weights: Array,
    ridge: Array,
    signs: Array,
    counts: Array,
) -> tuple[Array, Array]:
    """Choose up to `counts[u]` more terms for each unit, by forward selection.

    `signs[f]` is the sign that a weight on feature f must have, 0 for any and NaN for none.
    Return each choice's feature and the fall in loss by Newton's method, signed like its weight.
    """
    units, width = weights.shape
    blocks = len(cells) // width
    most = 1
    for u in range(units):
        most = max(most, counts[u])
    picks, gains = np.zeros((units, most), np.int64), np.zeros((units, most))
    chosen = np.empty(width + 1, np.int64)
    g, h, taken = np.empty(width), np.empty(width), np.empty(width)
    for u in range(units):
        if counts[u] <= 0:
            continue
        k = 0
        for f in range(width):
            if weights[u, f] != 0:
                chosen[k] = f
                k += 1
        sums = aligned(max(k, 2) * width, FOLD)
        factor = np.empty((k + counts[u], width))  # rows of the Cholesky factor
        for b in range(blocks):
            if where[u, b] < 0:
                continue
            slope, curve = load(slopes, where[u, b]), load(curves, where[u, b])
            if any_above(slope * slope + curve * curve, _FLAT**2):
                for f in range(width):
                    x = load(cells, b * width + f)
                    accumulate(sums, f, x, slope)
                    accumulate(sums, width + f, x * x, curve)
        for f in range(width):
            g[f] = collect(sums, f) + ridge[u, f] * weights[u, f]
            h[f] = collect(sums, width + f) * (1 + 1e-4) + ridge[u, f] + 0.01
            taken[f] = 0
        _cross(cells, curves, where[u], chosen[:k], sums)
        for a in range(k + counts[u]):
            if a >= k:
                best, turn = 0.0, a - k
                for f in range(width):
                    if taken[f] == 0 and g[f] * signs[f] <= 0 and g[f] ** 2 / (2 * h[f]) > best:
                        best, chosen[a] = g[f] ** 2 / (2 * h[f]), f
                if best == 0:
                    break
                picks[u, turn], gains[u, turn] = chosen[a], best if g[chosen[a]] < 0 else -best
                if turn == counts[u] - 1:
                    break
                _cross(cells, curves, where[u], chosen[a : a + 1], sums)
            p, row = chosen[a], factor[a]
            for f in range(width):
                row[f] = collect(sums, (a if a < k else 0) * width + f)
            for c in range(a):
                earlier = factor[c]
                share = earlier[p]
                for f in range(width):
                    row[f] -= share * earlier[f]
            root, taken[p] = np.sqrt(h[p]), 1
            step = g[p] / root
            for f in range(width):
                row[f] /= root
                g[f] -= row[f] * step
                h[f] = max(h[f] - row[f] ** 2, ridge[u, f] + 0.01)
    return picks, gains
