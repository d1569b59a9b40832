"""Compiled bookkeeping on a soft net's items. It runs thousands of times in a fit.

`depth`, `skip` and `parent` have shape (items,); see `link`. `start` is as `pack` returns it, so
an item with `start[i] == start[i + 1]` is a leaf.
"""

import numpy as np

from polycarve.jit import kernel


@kernel()
def link(depth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the item after each one's dependants, and its parent (the default at the top)."""
    n = len(depth)
    skip, parent = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        above, skip[i] = i - 1, n
        while 0 <= above < i and depth[above] >= depth[i]:
            skip[above], above = i, parent[above]
        parent[i] = above if depth[i] else n - 1
    return skip, parent


@kernel()
def pack(weights: np.ndarray, is_leaf: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List the planes' biases and non-zero weights, given all as (items, features).

    Return where each item's start, shape (items + 1,), and the item and the feature of each.
    """
    start = np.empty(len(weights) + 1, np.int64)
    items, features = np.empty(weights.size, np.int64), np.empty(weights.size, np.int64)
    start[0] = t = 0
    for i in range(len(weights)):
        for f in range(0 if is_leaf[i] else weights.shape[1]):
            if f == 0 or weights[i, f] != 0:
                items[t], features[t] = i, f
                t += 1
        start[i + 1] = t
    return start, items[:t], features[:t]


@kernel()
def leaf_values(
    counts: np.ndarray, sharpness: float, floors: np.ndarray, temperature: float
) -> np.ndarray:
    """Return what a row of each class is worth in each leaf: its probability, reshaped.

    That is `(p + floor) ** temperature`, where `p` goes as `counts ** sharpness`. The counts and
    the result have shape (items, classes).
    """
    values = np.empty(counts.shape, np.float32)
    raised, blank = np.empty(len(floors)), -1
    for i in range(len(counts)):
        whole = weight = 0.0
        for k in range(len(floors)):
            weight += counts[i, k]
        if weight == 0 and blank >= 0:  # powers are slow, and every plane's row is the same
            for k in range(len(floors)):
                values[i, k] = values[blank, k]
            continue
        blank = i if weight == 0 else blank
        for k in range(len(floors)):
            raised[k] = (
                counts[i, k] + 1e-3 if sharpness == 1 else (counts[i, k] + 1e-3) ** sharpness
            )
            whole += raised[k]
        for k in range(len(floors)):
            p = raised[k] / whole + floors[k] + 1e-7
            values[i, k] = p if temperature == 1 else p**temperature
    return values


@kernel()
def _casualties(
    depth: np.ndarray, skip: np.ndarray, parent: np.ndarray, start: np.ndarray, i: int, whole: int
) -> tuple[int, int]:
    """Return the items that go with item i: its dependants if `whole`, else those it hides."""
    if whole:
        return i + 1, skip[i]
    # Without its condition, a block that ends in a leaf hides the items after it.
    last = skip[i] - 1
    closed = parent[last] == i and start[last] == start[last + 1]
    return skip[i], skip[i] if not closed else skip[parent[i]] if depth[i] else len(depth)


@kernel()
def item_costs(
    depth: np.ndarray,
    skip: np.ndarray,
    parent: np.ndarray,
    start: np.ndarray,
    cost_if_skipped: np.ndarray,
    cost_if_open: np.ndarray,
    useful: int,
) -> np.ndarray:
    """Return the loss for each number saved by dropping each item's condition, then its block.

    The result has shape (2 * items,). To save more than `useful` numbers is worth no more.
    """
    n = len(depth)
    costs = np.empty(2 * n)
    for at in range(2 * n):
        whole, i = divmod(at, n)
        only_child = depth[i] > 0 and parent[i] == i - 1 and skip[i - 1] == skip[i]
        costs[at] = np.inf
        if i < n - 1 and not (only_child if whole else start[i] == start[i + 1]):
            low, high = _casualties(depth, skip, parent, start, i, whole)
            saved = max(start[i + 1] - start[i], 1)
            for j in range(low, high):
                saved += max(start[j + 1] - start[j], 1)
            costs[at] = (cost_if_skipped[i] if whole else cost_if_open[i]) / min(saved, useful)
    return costs


@kernel()
def choose_removals(
    depth: np.ndarray,
    skip: np.ndarray,
    parent: np.ndarray,
    start: np.ndarray,
    items: np.ndarray,
    costs: np.ndarray,
    order: np.ndarray,
    size: int,
    regions: int,
    price: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Take the cheapest removals: first come the terms' costs, then those of `item_costs`.

    They go on until `size` numbers and `regions` rules are gone, and after that while they cost
    less than `price`. `items` has the item of each term, and `order` sorts the costs.

    Return which items go and how many terms each loses. Depths are mended in place.
    """
    n = len(depth)
    gone, touched = np.zeros(n, np.bool_), np.zeros(n + 1, np.bool_)
    counts, lifts = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for at in order:
        wanted = size > 0 or costs[at] < price
        if costs[at] == np.inf or not (wanted or regions > 0):
            break
        if at < len(items):
            if wanted and not gone[items[at]]:
                counts[items[at]] += 1
                size -= 1
            continue
        whole, i = divmod(at - len(items), n)
        low, high = _casualties(depth, skip, parent, start, i, whole)
        # Two redundant neighbours each look free, so only one of them goes at a time.
        near = (i, parent[i] if depth[i] else i, skip[i], i + 1 - whole)
        blocked, leaves = False, int(start[i] == start[i + 1])
        for j in near:
            blocked |= touched[j]
        for j in range(low, high):
            blocked |= touched[j]
            leaves += start[j] == start[j + 1]
        if blocked or not (wanted or leaves):
            continue
        for j in near:
            touched[j] = True
        for j in range(i, high):
            if j == i or j >= low:
                gone[j] = touched[j] = True
                size -= max(start[j + 1] - start[j], 1) - counts[j]
            else:
                lifts[j] += 1
        regions -= leaves
    for j in range(n):
        depth[j] -= lifts[j]
    return gone, counts
