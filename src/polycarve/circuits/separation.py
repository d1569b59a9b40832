"""Kernels that find a plane between two sets of points.

Points are the columns of an array, so that a pass over them is vectorised. They are unit vectors in
homogeneous coordinates, so a plane passes through the origin. The widest margin is a least-distance
problem, solved as non-negative least squares by an active set (Lawson and Hanson 1974). The results
are proposals: the caller checks them in the model's arithmetic, so fast-math is safe here.
"""

import numpy as np

from polycarve.circuits import scans
from polycarve.circuits.scans import bring_forward, dot, gather, highest_first, measure, part
from polycarve.jit import kernel

_TINY = 1e-13  # a squared margin below this is rounding
_FIRST_BATCH = 4
_WATCHED = 96  # points at most

# The active set is a table. A point's row has its coordinates and its part of the Cholesky factor.
# Two more rows have each point's share of the plane, and the share that it is moving to.
_SHARES, _TARGETS = -1, -2


@part
def _leave(active: np.ndarray, width: int, k: int, gone: int) -> None:
    """Take a point out of the active set, and restore the factor by rotations."""
    shares = active[_SHARES]
    for i in range(gone, k - 1):
        shares[i], row, following = shares[i + 1], active[i], active[i + 1]
        for j in range(width + i + 2):
            row[j] = following[j]
    for j in range(gone, k - 1):
        left, right = np.uint64(width + j), np.uint64(width + j + 1)
        length = np.sqrt(active[j, left] ** 2 + active[j, right] ** 2)
        cos, sin = active[j, left] / length, active[j, right] / length
        for i in range(j, k - 1):
            a, b = active[i, left], active[i, right]
            active[i, left], active[i, right] = cos * a + sin * b, cos * b - sin * a


@part
def _join(active: np.ndarray, width: int, k: int) -> int:
    """Let row `k` join the active set. Return the set's new size, or -1 if there is no plane."""
    shares, targets, new = active[_SHARES], active[_TARGETS], active[k, width:]
    for i in range(k):
        factor, overlap = active[i, width:], 1 + dot(active[i, :width], active[k])
        new[i] = (overlap - dot(factor[:i], new)) / factor[i]
    rest = 2 - dot(new[:k], new)
    if rest < _TINY:
        return -1
    new[k], shares[k] = np.sqrt(rest), 0.0
    k += 1
    while True:
        for i in range(k):
            factor = active[i, width:]
            targets[i] = (1 - dot(factor[:i], targets)) / factor[i]
        for i in range(k - 1, -1, -1):
            factor = active[i, width:]
            target = targets[i] = targets[i] / factor[i]
            for j in range(i):
                targets[j] -= factor[j] * target
        step, gone = 1.0, -1
        for i in range(k):
            if targets[i] < 0 and shares[i] < step * (shares[i] - targets[i]):
                step, gone = shares[i] / (shares[i] - targets[i]), i
        for i in range(k):
            shares[i] += step * (targets[i] - shares[i])
        if gone < 0:
            return k
        _leave(active, width, k, gone)
        k -= 1


@part
def _watch(
    points: np.ndarray, needed: np.ndarray, heights: np.ndarray, margin: float, watched: np.ndarray
) -> int:
    """Copy out the lowest point within the margin from each run of `needed`, and count them."""
    count, stride = 0, len(needed) // len(watched) + 1
    for start in range(0, len(needed), stride):
        run, least, lowest = needed[start : start + stride], margin, -1
        for i in range(len(run)):
            if heights[np.uint64(run[i])] < least:
                least, lowest = heights[np.uint64(run[i])], run[i]
        if lowest >= 0:
            for f in range(len(points)):
                watched[count, f] = points[f, lowest]
            count += 1
    return count


@part
def _lowest(watched: np.ndarray, plane: np.ndarray, floor: float) -> int:
    """Return the row that lies farthest under `floor`, or -1."""
    lowest = -1
    for w in range(len(watched)):
        height = dot(watched[w], plane)
        if height < floor:
            floor, lowest = height, w
    return lowest


@part
def _settle(
    points: np.ndarray,
    needed: np.ndarray,
    active: np.ndarray,
    k: int,
    plane: np.ndarray,
    heights: np.ndarray,
    watched: np.ndarray,
    slack: float,
    work: np.ndarray,
) -> int:
    """Move the plane, and the heights over it, until the `needed` points are above it.

    A few watched points are put right before all are measured again. Return as `_join` does.
    """
    width, count = len(points), 0
    for step in range(40 * len(active) + 100):
        margin = 1.0
        for f in range(width):
            plane[f] = 0.0
        for i in range(k):
            share = active[_SHARES, i]
            margin -= share
            for f in range(width):
                plane[f] += share * active[i, f]
        if margin < _TINY:
            return -1
        work[0] += (k + 16) * (k + width + 40) + count * (width + 16) // 2
        worst = _lowest(watched[:count], plane, margin * (1 - slack))
        if worst < 0:
            if step:
                measure(points, plane, heights)
            work[0] += len(heights) * (width + 8) // 4
            count = _watch(points, needed, heights, margin, watched)
            worst = _lowest(watched[:count], plane, margin * (1 - slack))
        if worst < 0:
            return k
        if k == len(active) - 2:
            return -1
        for f in range(width):
            active[k, f] = watched[worst, f]
        k = _join(active, width, k)
        if k < 0:
            return -1
    return -1


@kernel(fastmath=True, uses=[scans])
def separate(
    space: np.ndarray,
    above: np.ndarray,
    below: np.ndarray,
    required: int,
    slack: float,
    work: np.ndarray,
) -> np.ndarray:
    """Return a plane under all of `above`, and over as many of `below` as a greedy search finds.

    It must be over the first `required` of them; if that cannot be, the result is zero. The
    margin is within `slack` of the widest. The arithmetic done is added to `work[0]`.
    """
    points = gather(space, above, below, -1.0)
    width, count = points.shape
    room = min(width + 1, count)
    active = np.empty((room + 2, width + room))
    watched = np.empty((min(4 * width + 8, _WATCHED), width))
    plane, heights, order = np.zeros(width), np.zeros(count), np.arange(count)
    needed = len(above) + required
    work[0] += count * (width + 4)
    k = _settle(points, order[:needed], active, 0, plane, heights, watched, slack, work)
    if k < 0:
        return np.zeros(width)
    # Try all the rest at once, then batches of the nearest, until a single point fails.
    batch, growing = count, True
    while True:
        needed += bring_forward(order[needed:], heights, dot(plane, plane) * (1 - slack))
        size = min(batch, count - needed)
        if not size:
            return plane
        work[0] += 4 * (count - needed)
        highest_first(order[needed:], heights, size)
        trial, tilted, lifted = active.copy(), plane.copy(), heights.copy()
        wanted = order[: needed + size]
        kept = _settle(points, wanted, trial, k, tilted, lifted, watched, slack, work)
        if kept >= 0:
            active, k, plane, heights, needed = trial, kept, tilted, lifted, needed + size
            batch, growing = 2 * size if growing else size, True
        elif batch == count:
            batch = min(_FIRST_BATCH, size // 2)
        else:
            batch, growing = (size + 2) // 4, False
