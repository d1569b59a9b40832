"""What a net does with one column: which of its cells it tells apart, and where it cuts it."""

from collections.abc import Iterable, Sequence

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.terms import Term
from polycarve.tables.encode import unseen_level
from polycarve.tables.schema import UNSEEN, Column


def amounts(column: Column, cells: np.ndarray) -> np.ndarray:
    """Return a number column's cells without the missing ones and the special codes."""
    return cells[~np.isnan(cells) & ~np.isin(cells, column.special)]


def slope(terms: Iterable[Term], j: int) -> float:
    """Return how fast a sum of terms rises with number column `j`, within its limits."""
    return sum(weight for source, weight in terms if source.column == j and source.is_number)


def known_range(net: PolytopeNet, j: int) -> tuple[float, float]:
    """Return a number's training range, or else one around the places where planes cut it."""
    column = net.columns[j]
    if column.low is not None and column.high is not None:
        return column.low, column.high
    if column.limits is not None:
        return column.limits
    slopes = ((plane.threshold, slope(plane.terms, j)) for plane in net.planes)
    cuts = [threshold / rise for threshold, rise in slopes if rise] or [column.fill]
    reach = (max(cuts) - min(cuts)) / 2 or abs(cuts[0]) or 1.0
    return min(cuts) - reach, max(cuts) + reach


def told_apart(net: PolytopeNet, j: int) -> np.ndarray:
    """Return the cells of a column that the net reads in a way of their own.

    They are levels, special codes, and NaN if a missing cell is not read like the stand-in value.
    """
    column = net.columns[j]
    if column.kind == "number":
        cells, plain = np.array([*column.special, np.nan]), column.fill
    else:
        cells, plain = np.r_[np.arange(len(column.levels)), np.nan], UNSEEN
    differs = np.zeros(len(cells), bool)
    for reading in net.inputs:
        if reading.column == j:
            differs |= reading.read(column, cells) != reading.read(column, np.array([plain], float))
    return cells[differs]


def shown_levels(
    net: PolytopeNet, j: int, cells: np.ndarray, most: int, needed: Sequence[float] = ()
) -> tuple[float, ...]:
    """Choose the levels of a category that a picture has room for, in the column's order.

    `cells` is the column in a table, shape (rows,). The `needed` levels are chosen first, then
    those that the net names, and then the others; within each, the commonest first.
    """
    column = net.columns[j]
    seen, counts = np.unique(cells, return_counts=True)
    common, named = seen[np.argsort(-counts, kind="stable")], told_apart(net, j)
    listed = np.arange(min(len(column.levels), most))
    wanted = np.r_[needed, common[np.isin(common, named)], named, common, listed]
    if not len(cells) and len(column.levels) < 2:
        wanted = np.r_[wanted, UNSEEN]
    first = np.sort(np.unique(wanted, return_index=True)[1])[:most]
    return tuple(sorted(wanted[first].tolist(), key=lambda code: (np.isnan(code), code < 0, code)))


def level_name(column: Column, code: float) -> str:
    """Name an encoded cell of a category."""
    if np.isnan(code):
        return "(missing)"
    return unseen_level(column) if code == UNSEEN else str(column.levels[int(code)])
