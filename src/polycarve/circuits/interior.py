"""A point strictly inside each cell of an arrangement, in exact arithmetic.

A point is a tuple of whole numbers with their positive common denominator last.
"""

from collections.abc import Sequence
from fractions import Fraction
from itertools import pairwise
from operator import mul

from polycarve.circuits.exact import Vector, lowest, pivot_of, restrict

_Wall = tuple[Vector, int]  # a plane, and the bits in the sum of its weights' sizes


def inner_points(planes: list[Vector], dimensions: int) -> dict[int, Vector]:
    """Return a point for each cell, by its code as a bit mask."""
    if dimensions == 1:
        return _intervals(planes)
    cells = {0: (0,) * dimensions + (1,)}
    # A cell is bounded by the planes that split its ancestors, which are few of all the planes.
    walls: dict[Vector, tuple[_Wall, ...]] = {cells[0]: ()}
    for p, plane in enumerate(planes):
        split: dict[int, Vector] = {}
        if any(plane[:-1]):
            j = pivot_of(plane)
            traces = restrict(planes[:p], plane, j)
            repeated = any(any(a) and not any(b) for a, b in zip(planes, traces, strict=False))
            split = {} if repeated else inner_points(traces, dimensions - 1)
        bit, wall = 1 << p, (plane, sum(map(abs, plane[:-1])).bit_length())
        before = cells
        cells = {
            code | bit if sum(map(mul, plane, point)) > 0 else code: point
            for code, point in before.items()
            if code not in split
        }
        for code, trace in split.items():
            around = walls.pop(before[code])
            cells[code], cells[code | bit] = _step_off(trace, plane, j, around)
            walls[cells[code]] = walls[cells[code | bit]] = (*around, wall)
    return cells


def _intervals(planes: list[Vector]) -> dict[int, Vector]:
    """Return the cells on a line."""
    code = sum(1 << p for p, (w, b) in enumerate(planes) if (w < 0 if w else b > 0))
    flips: dict[Vector, int] = {}  # the planes are in lowest terms, so equal cuts are equal pairs
    for p, (w, b) in enumerate(planes):
        if w:
            cut = (-b, w) if w > 0 else (b, -w)
            flips[cut] = flips.get(cut, 0) | 1 << p
    if not flips:
        return {code: (0, 1)}
    bits = 2 * max(below for _, below in flips).bit_length()  # enough to keep the cuts apart
    cuts = sorted(flips, key=lambda cut: (cut[0] << bits) // cut[1])
    first, last = Fraction(*cuts[0]), Fraction(*cuts[-1])
    reach = 2 * max(Fraction(1), -first, last)
    ends = [(first - reach).as_integer_ratio(), *cuts, (last + reach).as_integer_ratio()]
    cells: dict[int, Vector] = {}
    for (a, b), (c, d) in pairwise(ends):
        cells[code] = lowest((a * d + c * b, 2 * b * d))
        code ^= flips.get((c, d), 0)
    return cells


def _step_off(trace: Vector, plane: Vector, j: int, walls: Sequence[_Wall]) -> list[Vector]:
    """Return a point on each side of `plane`, half way along axis `j` to the nearest wall.

    Each is rounded to a grid of powers of two that is too fine to carry it over any wall, which
    keeps the numbers short.
    """
    point = [n * abs(plane[j]) for n in trace]
    offset = sum(map(mul, plane[:j] + plane[j + 1 :], trace))
    point.insert(j, -offset if plane[j] > 0 else offset)
    far = 2 * max(map(abs, point))  # in step with the point, so that float64 cannot undo it
    nearest = [(far, 1), (far, 1)]  # down and up the axis, as ratios
    room = far.bit_length()  # the binary logarithm of the distance to any wall, roughly
    for wall, norm in walls:
        height = sum(map(mul, wall, point))
        room = min(room, height.bit_length() - norm)
        if slope := wall[j]:
            up = (height > 0) != (slope > 0)
            if abs(height) * nearest[up][1] < nearest[up][0] * abs(slope):
                nearest[up] = abs(height), abs(slope)
    denominator = point[-1]
    # The step is at least half that distance, and `plane` is steepest along it.
    shift = max(denominator.bit_length() + len(point).bit_length() + 4 - room, 0)
    moved = [(n << shift) // denominator for n in point]
    sides = []
    for sign, (gap, scale) in zip((-1, 1), nearest, strict=True):
        moved[j] = ((2 * scale * point[j] + sign * gap) << shift) // (2 * scale * denominator)
        sides.append(tuple(moved))
    return sides if plane[j] > 0 else sides[::-1]
