"""One pass of the soft net over the rows: its loss, and its derivatives.

Rows come in blocks of `WIDTH` that share a class, so whatever depends on the class is one number.
The net is a list of items in reading order; see `soft/net.py`.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from polycarve import simd
from polycarve.jit import kernel
from polycarve.learn import tuning
from polycarve.learn.kernels import lanes
from polycarve.learn.kernels.lanes import (
    FOLD,
    WIDTH,
    accumulate,
    aligned,
    any_above,
    collect,
    exceeds,
    exp2,
    load,
    log,
    maximum,
    minimum,
    store,
    total,
)

Array = np.ndarray

# What a pass can put in the buffers. One that is asked for none of these finds the gradient.
GRADIENT = 0
COUNTS = 1  # comes with any of the others too
HESSIANS = 2
ROW_GRADIENTS = 4
REMOVAL_COSTS = 8
LEAVES = 16

_LOG2E = 1.4426950408889634
_LARGEST_EXPONENT = 40.0  # a sigmoid is 0 or 1 in float32 long before this
_TINY = 1e-12  # added to products so that none turns denormal, which is slow
_NEGLIGIBLE = 1e-5
_FAINT_FLOW = tuning.FAINT_FLOW


class Blocks(NamedTuple):
    """Rows in blocks, padded with rows of no weight. Feature 0 is the constant 1."""

    cells: Array  # float32 (blocks * features, WIDTH)
    weights: Array  # float32 (blocks, WIDTH)
    labels: Array  # (blocks,)
    rows: Array  # (blocks * WIDTH,): the training matrix's row in each place


class Packed(NamedTuple):
    """A soft net without its zeros. Item i has the weights from `start[i]` to `start[i + 1]`."""

    skip: Array  # (items,): the item after each one's dependants
    start: Array  # uint64 (items + 1,)
    features: Array  # uint32 (weights,): the feature of each weight
    leaf_values: Array  # float32 (items, classes): what a row of each class is worth in a leaf


class Buffers(NamedTuple):
    """What a pass finds, beside the loss."""

    gradients: Array  # (slots, WIDTH): the loss's first derivative by a plane's sum, for each row
    hessians: Array  # (slots, WIDTH): its second derivative
    slots: Array  # (items, blocks): the row of those two, or -1 if the block misses the plane
    leaves: Array  # (blocks, WIDTH): the leaf that gets most of each row
    counts: Array  # (items, classes): each leaf's weight of each class
    cost_if_skipped: Array  # (items,): the rise in loss if no row entered an item
    cost_if_open: Array  # (items,): the rise in loss if a plane always fired


@register_jitable(forceinline=True, _nrt=False)
def _sigmoid(cells: Array, base: int, features: Array, theta: Array, low: Any, high: Any) -> Any:
    """Return how far each row is on the firing side of a plane, from 0 to 1."""
    z = load(cells, base + features[low]) * theta[low]
    for t in range(low + np.uint64(1), high):
        z = z + load(cells, base + features[t]) * theta[t]
    return 1.0 / (1.0 + exp2(minimum(maximum(z * -_LOG2E, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)))


@register_jitable(forceinline=True, _nrt=False)
def _loss_of_change(weights: Any, change: Any) -> float:
    """Return the rise in loss if each row's likelihood were multiplied by `1 + change`."""
    return -total(weights * log(maximum(1.0 + change, _NEGLIGIBLE)))


@kernel(uses=(simd, lanes, _FAINT_FLOW))
def soft_loss(
    blocks: Blocks, net: Packed, theta: Array, gradient: Array, buffers: Buffers, wanted: int
) -> float:
    """Return the loss at the weights `theta`, and fill either `gradient` or the `wanted` buffers.

    Rows flow down the list: to the next item if a plane fires, else past its dependants. A row's
    likelihood is the sum over the leaves of its flow times what its class is worth there.
    """
    cells, weights, labels, _ = blocks
    skip, start, features, leaf_values = net
    gradients, hessians, slots, leaves, counts, cost_if_skipped, cost_if_open = buffers
    n, width = len(skip), len(cells) // len(labels)
    theta32, sums = np.empty(len(theta), np.float32), aligned(len(theta), FOLD)
    for t in range(len(theta)):
        theta32[t] = theta[t]
    # For each item: its sigmoid, the likelihood of a row that enters it, and the flow into it.
    work, side, value, flow = aligned(3 * n, WIDTH), 0, n, 2 * n
    reached, visits = np.zeros(n, np.bool_), np.zeros(n, np.int64)
    # Most of a block goes one way, so the items that it hardly reaches are passed over.
    faint = -1.0 if wanted & REMOVAL_COSTS else _FAINT_FLOW
    loss, slot = 0.0, 0
    for b in range(len(labels)):
        base, y, w = b * width, labels[b], load(weights, b)
        for i in range(n):
            reached[i] = i == 0
        store(work, flow, exceeds(w, 0.0))
        visited = 0
        for i in range(n):  # forward, the flows
            if not reached[i]:
                continue
            f = load(work, flow + i)
            reached[i] = i == 0 or any_above(f, faint)
            if reached[i]:
                visits[visited], visited = i, visited + 1
            if reached[i] and start[i] != start[i + 1]:
                s = _sigmoid(cells, base, features, theta32, start[i], start[i + 1])
                stopped = f * (1.0 - s)
                if reached[skip[i]]:
                    stopped = stopped + load(work, flow + skip[i])
                store(work, side + i, s)
                store(work, flow + i + 1, f * s + _TINY)
                store(work, flow + skip[i], stopped + _TINY)
                reached[i + 1] = reached[skip[i]] = True

        for v in range(visited - 1, -1, -1):  # backward, the likelihoods
            i = visits[v]
            if start[i] == start[i + 1] or not (reached[i + 1] or reached[skip[i]]):
                store(work, value + i, leaf_values[i, y])
            else:
                inside = load(work, value + (i + 1 if reached[i + 1] else skip[i]))
                outside = load(work, value + (skip[i] if reached[skip[i]] else i + 1))
                store(work, value + i, outside + load(work, side + i) * (inside - outside))
        likelihood = load(work, value)
        loss -= total(w * log(likelihood))

        share = 1.0 / likelihood
        most = leaf = w * 0.0
        for v in range(visited):  # the derivatives
            i = visits[v]
            f = load(work, flow + i)
            if wanted & REMOVAL_COSTS and not any_above(f, _FAINT_FLOW):
                continue
            if start[i] == start[i + 1]:
                if wanted:
                    counts[i, y] += total(w * f)
                if wanted & LEAVES:
                    leaf, most = leaf + exceeds(f, most) * (i - leaf), maximum(f, most)
                if wanted & REMOVAL_COSTS:
                    after = load(work, value + min(i + 1, n - 1))
                    cost_if_skipped[i] += _loss_of_change(
                        w, f * share * (after - leaf_values[i, y])
                    )
            elif reached[i + 1] and reached[skip[i]]:
                s = load(work, side + i)
                gap = f * share * (load(work, value + skip[i]) - load(work, value + i + 1))
                first = s * (1.0 - s) * gap
                weighted = w * first
                if not wanted and any_above(maximum(weighted, 0.0 - weighted), _NEGLIGIBLE):
                    for t in range(start[i], start[i + 1]):
                        accumulate(sums, t, load(cells, base + features[t]), weighted)
                if wanted & ROW_GRADIENTS:
                    store(gradients, slot, weighted)
                if wanted & HESSIANS:
                    store(hessians, slot, w * maximum(first * (first + 1.0 - 2.0 * s), 0))
                    slots[i, b], slot = slot, slot + 1
                if wanted & REMOVAL_COSTS:
                    cost_if_skipped[i] += _loss_of_change(w, s * gap)
                    cost_if_open[i] += _loss_of_change(w, (s - 1.0) * gap)
        if wanted & LEAVES:
            store(leaves, b, leaf)
    for t in range(len(theta)):
        gradient[t] = collect(sums, t)
    return loss
