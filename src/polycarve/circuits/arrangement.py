"""The cells into which parallel neurons cut space, in exact arithmetic.

A new plane splits one cell for each cell that the earlier planes cut out of the plane itself
(deletion and restriction; Zaslavsky 1975).
"""

from collections import Counter
from fractions import Fraction
from math import comb
from typing import Any, NamedTuple

import numpy as np

from polycarve.circuits.exact import (
    Vector,
    distinct_planes,
    independent_axes,
    least_rank,
    lowest,
    pivot_of,
    read_planes,
    restrict,
)
from polycarve.circuits.interior import inner_points
from polycarve.errors import PolycarveError
from polycarve.model.arguments import whole_number

MAX_COUNTED = 3_000_000  # cells that the planes could make
MAX_LISTED = 10_000_000  # the same, times the planes
_BITS = bytes.maketrans(b"01", b"\0\1")


class Cell(NamedTuple):
    """One open cell of an arrangement.

    Attributes
    ----------
    code : tuple of int
        For each plane, 1 if it fires in the cell, else 0.
    point : ndarray of shape (dimensions,)
        `exact_point`, rounded. It is inside unless the cell is thinner than float64 resolves.
    exact_point : tuple of Fraction
        A point strictly inside.
    """

    code: tuple[int, ...]
    point: np.ndarray
    exact_point: tuple[Fraction, ...]


def general_position_bound(planes: int, dimensions: int, central: bool = False) -> int:
    """Return the most cells that planes can make; with `central`, planes through one point.

    Examples
    --------
    >>> general_position_bound(3, 2)
    7
    """
    n, d = whole_number("planes", planes, 0), whole_number("dimensions", dimensions, 0)
    if central and n and d:
        return 2 * general_position_bound(n - 1, d - 1)
    return sum(comb(n, k) for k in range(min(n, d) + 1))


def count_cells(weights: Any, biases: Any) -> int:
    """Count the open cells that the planes `weights @ x + biases = 0` make.

    The count is exact, also for parallel, repeated and concurrent planes. Integers and fractions
    are taken as they are. A float of up to 12 digits is taken as the decimal that it prints as,
    so that x = 0.1, y = 0.2 and x + y = 0.3 meet in a point; any other float as its binary value.

    Parameters
    ----------
    weights : array-like of shape (planes, dimensions)
    biases : array-like of shape (planes,)

    Examples
    --------
    >>> count_cells([[1, 0], [0, 1], [-1, -1]], [0.5, 0.5, 1.5])
    7
    """
    planes = distinct_planes(read_planes(weights, biases))
    if least_rank(planes) == len(planes):  # independent planes
        return 2 ** len(planes)
    return _count(distinct_planes(_reduce(planes, MAX_COUNTED, "count")[0]))


def list_cells(weights: Any, biases: Any) -> list[Cell]:
    """List the cells that `count_cells` counts, in order of code, each with a point inside.

    Examples
    --------
    >>> [cell.code for cell in list_cells([[1], [1]], [0, -1])]
    [(0, 0), (1, 0), (1, 1)]
    """
    planes, width = read_planes(weights, biases), np.shape(weights)[1]
    planes, axes = _reduce(planes, MAX_LISTED // max(len(planes), width, 20), "list")
    cells = []
    for code, point in inner_points(planes, len(axes)).items():
        exact = [Fraction()] * width
        for axis, numerator in zip(axes, point, strict=False):
            exact[axis] = Fraction(numerator, point[-1])
        bits = tuple(f"{code | 1 << len(planes):b}"[:0:-1].encode().translate(_BITS))
        cells.append(Cell(bits, np.array([_rounded(x) for x in exact]), tuple(exact)))
    return sorted(cells, key=lambda cell: cell.code)


def _rounded(number: Fraction) -> float:
    try:
        return float(number)
    except OverflowError:
        return np.inf if number > 0 else -np.inf


def _most_cells(planes: list[Vector], rank: int, central: bool) -> int:
    flats = [1] + [0] * rank  # the ways to choose k planes of which no two are parallel
    normals = (distinct_planes([(*lowest(plane[:-1]), 0)])[0] for plane in planes)
    for parallel in Counter(normals).values():
        for k in range(rank, 0, -1):
            flats[k] += parallel * flats[k - 1]
    return min(sum(flats), general_position_bound(len(planes), rank, central))


def _reduce(planes: list[Vector], limit: int, verb: str) -> tuple[list[Vector], list[int]]:
    """Keep a set of axes that meets every cell, or refuse planes that could make too many."""
    distinct = distinct_planes(planes)
    # Exact elimination is slow on large input, so a low estimate gets to refuse first.
    most = _most_cells(distinct, least_rank(distinct), central=True)
    if most <= limit:
        axes = independent_axes([plane[:-1] for plane in distinct])
        most = _most_cells(distinct, len(axes), len(independent_axes(distinct)) == len(axes))
    if most > limit:
        raise PolycarveError(
            f"These {len(planes)} planes could make over {limit:,} cells, too many to {verb}. "
            "Use fewer planes or dimensions, or general_position_bound."
        )
    return [lowest([plane[j] for j in (*axes, -1)]) for plane in planes], axes


def _count(planes: list[Vector]) -> int:
    if len(planes) < 2 or len(planes[0]) == 2:
        return len(planes) + 1
    return 1 + sum(
        _count(distinct_planes(restrict(planes[:p], plane, pivot_of(plane))))
        for p, plane in enumerate(planes)
    )
