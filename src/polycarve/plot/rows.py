"""The table's rows as a picture needs them: encoded, sampled, and with one row chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import check_labels, column_indices
from polycarve.model.net import PolytopeNet
from polycarve.tables.encode import encode, encode_labels
from polycarve.tables.schema import Column, Level

_ENOUGH_ROWS = 50_000  # for a median


@dataclass(frozen=True)
class Rows:
    """An encoded table, and each row's position in `classes`.

    `classes` starts with the model's. A last entry follows if some label is not among them.
    """

    cells: np.ndarray
    labels: np.ndarray
    classes: tuple[Level, ...]

    def take(self, chosen: np.ndarray) -> "Rows":
        """Return some of the rows."""
        return Rows(self.cells[chosen], self.labels[chosen], self.classes)

    def model_labels(self, net: PolytopeNet) -> np.ndarray:
        """Return the labels with -1 for one that is no class of the net."""
        return np.where(self.labels < len(net.classes), self.labels, -1)


def read_labels(classes: Sequence[Level], y: Any, rows: int) -> tuple[np.ndarray, tuple]:
    """Return the labels' positions, and the classes with one more for any other label."""
    labels = encode_labels(classes, y)
    check_labels(len(labels), rows)
    if (labels >= 0).all():
        return labels, tuple(classes)
    if (labels < 0).all():
        known = ", ".join(map(repr, classes[:5])) + ", ..." * (len(classes) > 5)
        raise PolycarveError(f"No label is one of the model's classes ({known}). Check the target.")
    return np.where(labels < 0, len(classes), labels), (*classes, "(other)")


def read_rows(net: PolytopeNet, X: Any, y: Any) -> Rows:
    """Encode a table. Without `y`, the labels are the model's; without `X`, there are no rows."""
    if isinstance(X, Rows):  # a page encodes once for all its pictures
        return X
    if X is None and y is not None:
        raise PolycarveError("Labels were given without their rows. Pass X as well as y.")
    cells = np.empty((0, len(net.columns))) if X is None else encode(net.columns, X)
    if y is None:
        return Rows(cells, net.predict_index(cells, encoded=True), net.classes)
    return Rows(cells, *read_labels(net.classes, y, len(cells)))


def sample(labels: np.ndarray, most: int) -> np.ndarray:
    """Return the positions of at most `most` rows, shuffled, with some of every rare class."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(labels))
    if len(order) <= most:
        return order
    counts = np.unique(labels, return_counts=True)[1]
    by_class = np.split(np.argsort(labels[order], kind="stable"), counts.cumsum()[:-1])
    floor = min(50, most // len(counts))
    reserved = np.zeros(len(order), bool)
    reserved[np.concatenate([members[:floor] for members in by_class])] = True
    return rng.permutation(order[np.argsort(~reserved, kind="stable")[:most]])


def typical_row(columns: Sequence[Column], cells: np.ndarray) -> np.ndarray:
    """Return the medians and commonest levels; with no rows, the model's stand-in values."""
    row = np.array(
        [c.fill if c.kind == "number" else 0 if c.levels else -1 for c in columns], float
    )
    if len(cells) > _ENOUGH_ROWS:
        cells = cells[np.sort(np.random.default_rng(0).integers(len(cells), size=_ENOUGH_ROWS))]
    for j, column in enumerate(columns):
        known = cells[~np.isnan(cells[:, j]), j]
        if len(known) and column.kind == "number":
            row[j] = np.median(known)
        elif len(known):
            row[j] = np.bincount(known.astype(int) + 1).argmax() - 1
    return row


def choose_row(net: PolytopeNet, row: Any, cells: np.ndarray) -> np.ndarray:
    """Encode a row given as a position in the table, a dict of some columns, or all its cells."""
    if isinstance(row, Integral):
        if not 0 <= int(row) < len(cells):
            raise PolycarveError(
                f"There is no row {row}: the table has {len(cells):,} rows, counted from 0."
            )
        return cells[int(row)].copy()
    if row is None or isinstance(row, Mapping):
        base = typical_row(net.columns, cells)
        for key, cell in (row or {}).items():
            (j,) = column_indices(net, [key])
            base[j] = encode(net.columns[j : j + 1], [[cell]])[0, 0]
        return base
    if hasattr(row, "to_frame") and hasattr(row, "index"):  # a pandas row keeps its names
        row = row.to_frame().T
    if not np.shape(row):
        raise PolycarveError(f"Give the row as a position, a dict or a list of cells, not {row!r}.")
    table = encode(net.columns, row if len(np.shape(row)) == 2 else [list(row)])
    if len(table) != 1:
        raise PolycarveError(f"Expected one row, got {len(table)}. Choose one.")
    return table[0]
