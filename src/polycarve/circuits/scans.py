"""Passes over many points, for the kernels of `cover`. Points are the columns of an array."""

import numpy as np
from numba.extending import register_jitable

from polycarve.jit import kernel

# For the parts of a kernel. Without reference counts a call is cheaper, but it cannot allocate.
part = register_jitable(fastmath=True, error_model="numpy", _nrt=False)


@part
def measure(points: np.ndarray, plane: np.ndarray, heights: np.ndarray) -> None:
    """Write each point's height over the plane."""
    width, count = points.shape
    for i in range(count):
        heights[i] = plane[0] * points[0, i]
    for f in range(1, width - 1, 2):  # two coordinates a pass halve the stores
        u, v = plane[f], plane[f + 1]
        for i in range(count):
            heights[i] += u * points[f, i] + v * points[f + 1, i]
    if width % 2 == 0:
        u = plane[width - 1]
        for i in range(count):
            heights[i] += u * points[width - 1, i]


@kernel()
def gather(space: np.ndarray, first: np.ndarray, second: np.ndarray, sign: float) -> np.ndarray:
    """Return two sets of points side by side, with the second times `sign`."""
    points = np.empty((len(space), len(first) + len(second)))
    for f in range(len(space)):
        for i in range(len(first)):
            points[f, i] = space[f, np.uint64(first[i])]
        for i in range(len(second)):
            points[f, np.uint64(len(first) + i)] = sign * space[f, np.uint64(second[i])]
    return points


@part
def bring_forward(order: np.ndarray, heights: np.ndarray, floor: float) -> int:
    """Move the points that lie above `floor` to the front of `order`, and count them."""
    count = 0
    for i in range(len(order)):  # every point is swapped, since a branch would be mispredicted
        point = order[i]
        order[i] = order[np.uint64(count)]
        order[np.uint64(count)] = point
        count += heights[np.uint64(point)] > floor
    return count


@part
def highest_first(order: np.ndarray, heights: np.ndarray, wanted: int) -> None:
    """Move the `wanted` highest points to the front of `order`, by quickselect."""
    while 0 < wanted < len(order):
        pivot, samples = heights[order[len(order) // 2]], min(len(order) // (4 * wanted), 32)
        for sample in range(samples):  # where few are wanted, a high pivot saves passes
            pivot = max(pivot, heights[order[sample * len(order) // samples]])
        above = bring_forward(order, heights, pivot)
        if above >= wanted:
            order = order[:above]
        else:
            level = bring_forward(order[above:], heights, np.nextafter(pivot, -np.inf))
            above += max(level, 1)  # even a NaN must not stall it
            order, wanted = order[above:], wanted - above


@part
def dot(a: np.ndarray, b: np.ndarray) -> float:
    """Return the inner product over the length of `a`, which is too short for BLAS."""
    total = 0.0
    for f in range(len(a)):
        total += a[f] * b[f]
    return total
