"""Which rows lie outside the polytope round a net's training rows, and by which columns."""

from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.net import as_net
from polycarve.model.parts import DataPolytope, Slab, Structure
from polycarve.model.planes import add_products
from polycarve.tables.encode import encode
from polycarve.tables.schema import UNSEEN, Column

_BLAMED_SHARE = 0.3  # of the largest push across a slab; a column that pushes less is not named
_MOST_BLAMED = 4


class Outside(NamedTuple):
    """The rows that are unlike those that a model was fitted on.

    Attributes
    ----------
    mask : ndarray of bool, of shape (rows,)
        True for a row outside the data polytope.
    columns : list of tuple of str
        For each row, the names of the columns at fault; none for a row inside.
    """

    mask: np.ndarray
    columns: list[tuple[str, ...]]


def outside(model: Any, X: Any) -> Outside:
    """Mark the rows that are unlike the training rows, whose predictions deserve doubt.

    A row is outside if a number lies beyond its range, if its numbers are each usual but were not
    seen together, or if a column that the model reads has a new level or is empty for the first
    time. About 1% of new rows from the training table's source are. Dates are never at fault.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table

    Returns
    -------
    Outside
        The pair of `mask` and `columns`.
    """
    net = as_net(model)
    read = polytope_columns(net)
    cells = dict(zip(read, (table := encode(net.columns, X, read)).T, strict=True))
    faults = faults_by_column(net, cells, len(table))
    mask = np.asarray(faults.any(axis=0))
    names = np.array([net.columns[j].name for j in read], object)
    columns: list[tuple[str, ...]] = [()] * len(mask)
    for row in np.flatnonzero(mask).tolist():
        columns[row] = tuple(names[faults[:, row]])
    return Outside(mask, columns)


def polytope_of(net: Structure) -> DataPolytope:
    """Return the net's data polytope, or say why it has none."""
    if net.data_polytope is None:
        raise PolycarveError(
            "This model does not know where its training rows lay. A fit records that in the model "
            "file, but rule text and files from 0.2.0 lack it. Fit the model again."
        )
    return net.data_polytope


def polytope_columns(net: Structure) -> tuple[int, ...]:
    """Return the positions of the columns that can put a row outside."""
    read = (j for slab in polytope_of(net).slabs for j in slab.columns)
    return tuple(sorted({*net.used_columns, *read}))


def amounts(column: Column, cells: np.ndarray) -> np.ndarray:
    """Return a number's encoded cells, with NaN for its special codes too."""
    return np.where(np.isin(cells, column.special), np.nan, cells) if column.special else cells


def excess(net: Structure, slab: Slab, cells: Any) -> np.ndarray:
    """Return how far each row's sum lies above a slab, or below it if negative, shape (rows,).

    `cells[j]` is the encoded column `j`. A row inside has 0, and so has one that lacks a number.
    """
    values = [amounts(net.columns[j], cells[j]) for j in slab.columns]
    sums = add_products(np.zeros(len(values[0])), zip(slab.weights, values, strict=True))
    return np.nan_to_num(sums - np.clip(sums, slab.low, slab.high))


def faults_by_column(net: Structure, cells: Any, rows: int) -> np.ndarray:
    """Say which of the `polytope_columns` put each row outside, shape (those columns, rows).

    `cells[j]` is the encoded column `j`. Cells that are strange by themselves take all the blame.
    """
    polytope, place = polytope_of(net), {j: k for k, j in enumerate(polytope_columns(net))}
    faults = np.zeros((len(place), rows), bool)
    for j in polytope.complete:
        if j in place:  # an edit may have left the column unused
            faults[place[j]] = np.isnan(cells[j])
    for j in net.used_columns:
        if net.columns[j].kind == "category":
            faults[place[j]] |= cells[j] == UNSEEN
    for slab in sorted(polytope.slabs, key=lambda slab: len(slab.columns) > 1):
        beyond = excess(net, slab, cells)
        found = np.flatnonzero(beyond)
        if len(slab.columns) == 1:
            faults[place[slab.columns[0]], found] = True
        elif len(found := found[~faults[:, found].any(axis=0)]):
            pairs = zip(slab.columns, slab.weights, strict=True)
            pushes = np.array([w * (cells[j][found] - net.columns[j].fill) for j, w in pairs])
            blamed = _largest(pushes * np.sign(beyond[found]))
            faults[np.ix_(np.array([place[j] for j in slab.columns]), found)] = blamed
    return faults


def _largest(pushes: np.ndarray) -> np.ndarray:
    """Mark the few that matter of each row's pushes, of shape (columns, rows)."""
    ordered = np.sort(pushes, axis=0)[-_MOST_BLAMED:]
    least = np.minimum(np.maximum(ordered[0], _BLAMED_SHARE * ordered[-1]), ordered[-1])
    return pushes >= least
