"""Second-order steps on the planes: their Hessians, and which terms to add or remove.

`cells`, `gradients`, `hessians` and `slots` are as in `loss.Blocks` and `loss.Buffers`. A rare
level is 0 in most blocks, which its products then skip.
"""

import numpy as np
from numba.extending import register_jitable

from polycarve import simd
from polycarve.jit import kernel
from polycarve.learn.kernels import lanes
from polycarve.learn.kernels.lanes import FOLD, accumulate, aligned, any_above, collect, load

Array = np.ndarray
_FLAT = 1e-3  # a block with less curvature than this adds nothing
_DAMPING = 0.01  # added to a Hessian's diagonal, so that a plane with no rows near it stays put


@kernel(uses=(simd, lanes))
def invert_hessians(
    cells: Array, hessians: Array, slots: Array, start: Array, feature: Array, ridge: Array
) -> Array:
    """Return the inverse of each plane's Hessian, flattened and end to end."""
    items, blocks = slots.shape
    width = len(cells) // blocks
    room = widest = np.int64(0)
    for u in range(items):
        k = np.int64(start[u + 1] - start[u])
        room, widest = room + k * k, k if k > widest else widest
    inverses = np.empty(room)
    sums = aligned(widest * widest, FOLD)
    at = np.int64(0)
    for u in range(items):
        low = np.int64(start[u])
        k = np.int64(start[u + 1]) - low
        if k == 0:
            continue
        for b in range(blocks):
            h = load(hessians, max(slots[u, b], 0))
            if slots[u, b] >= 0 and any_above(h, _FLAT):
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
            H[a * k + a] += ridge[low + a] + 1e-5 * H[a * k + a] + _DAMPING  # above float32 noise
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
def remove_terms(start: Array, theta: Array, inverses: Array, counts: Array) -> tuple[Array, Array]:
    """Remove each plane's cheapest terms in turn, letting the others compensate.

    This is the optimal brain surgeon of Hassibi and Stork (1993). Item u loses `counts[u]` terms.
    Return the weights left, and the rise in loss of each removal in turn, both shaped as `theta`.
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
            for a in range(1, k):  # the bias stays
                if w[a] != 0 and w[a] ** 2 / (2 * H[a * k + a]) < cheapest:
                    p, cheapest = a, w[a] ** 2 / (2 * H[a * k + a])
            if p < 0:
                break
            costs[low + turn] = max(cheapest, costs[low + turn - 1]) if turn else cheapest
            removed, w[p] = w[p], 0.0
            pivot = H[p * k : p * k + k]
            for a in range(k):
                if a == 0 or w[a] != 0:
                    row = H[a * k : a * k + k]
                    factor = row[p] / pivot[p]
                    w[a] -= factor * removed
                    for c in range(k):
                        row[c] -= factor * pivot[c]
    return left, costs


@register_jitable(_nrt=False)
def _cross(cells: Array, hessians: Array, slots: Array, chosen: Array, sums: Array) -> None:
    """Add up hessian * feature * every feature, for each chosen feature."""
    width = len(cells) // len(slots)
    for b in range(len(slots)):
        h = load(hessians, max(slots[b], 0))
        if slots[b] >= 0 and any_above(h, _FLAT):
            for a in range(len(chosen)):
                weighted = h * load(cells, b * width + chosen[a])
                for f in range(width if any_above(weighted * weighted, 0.0) else 0):
                    accumulate(sums, a * width + f, weighted, load(cells, b * width + f))


@kernel(uses=(simd, lanes))
def propose_terms(
    cells: Array,
    gradients: Array,
    hessians: Array,
    slots: Array,
    weights: Array,
    ridge: Array,
    signs: Array,
    counts: Array,
) -> tuple[Array, Array]:
    """Choose up to `counts[u]` more terms for each item u, by forward selection.

    `weights` and `ridge` have shape (items, features). `signs[f]` is the sign that a weight on
    feature f must have, or 0 for any.

    Return each choice's feature and the fall in loss by Newton's method, signed like its weight.
    """
    items, width = weights.shape
    blocks = len(cells) // width
    most = 1
    for u in range(items):
        most = max(most, counts[u])
    picks, gains = np.zeros((items, most), np.int64), np.zeros((items, most))
    chosen = np.empty(width + 1, np.int64)
    g, h, taken = np.empty(width), np.empty(width), np.empty(width)
    for u in range(items):
        if counts[u] <= 0:
            continue
        k = 0
        for f in range(width):
            if f == 0 or weights[u, f] != 0:
                chosen[k] = f
                k += 1
        sums = aligned(max(k, 2) * width, FOLD)
        factor = np.empty((k + counts[u], width))  # rows of the Cholesky factor
        for b in range(blocks):
            if slots[u, b] < 0:
                continue
            first, second = load(gradients, slots[u, b]), load(hessians, slots[u, b])
            if any_above(first * first + second * second, _FLAT**2):
                for f in range(width):
                    x = load(cells, b * width + f)
                    accumulate(sums, f, x, first)
                    accumulate(sums, width + f, x * x, second)
        for f in range(width):
            g[f] = collect(sums, f) + ridge[u, f] * weights[u, f]
            h[f] = collect(sums, width + f) * (1 + 1e-4) + ridge[u, f] + _DAMPING
            taken[f] = 0
        _cross(cells, hessians, slots[u], chosen[:k], sums)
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
                _cross(cells, hessians, slots[u], chosen[a : a + 1], sums)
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
                h[f] = max(h[f] - row[f] ** 2, ridge[u, f] + _DAMPING)
    return picks, gains
