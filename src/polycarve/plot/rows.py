"""The table's rows as a picture needs them: encoded, sampled, and with one row chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import check_labels, column_indices
from polycarve.model.net import PolytopeNet
from polycarve.plot.columns import amounts, known_range, shown_levels
from polycarve.plot.key import Bands, Key
from polycarve.reasons.arguments import one_row
from polycarve.tables.encode import encode, encode_labels, label_frame
from polycarve.tables.schema import Column, Level

ENOUGH_FOR_MEDIANS = 50  # the medians of fewer rows could be one of those rows
_ENOUGH_ROWS = 50_000  # more would not move a median


@dataclass(frozen=True)
class KeyedRows:
    """An encoded table, with each row's position in the key.

    Attributes
    ----------
    cells : float array of shape (rows, columns)
    labels : int array of shape (rows,)
    key : Key
        The model's classes, and a last entry if some label is not among them; or bands of a number.
    actual : float array of shape (rows,), or None
        For a number, its true values, if they were given.
    labelled : bool
        Whether the labels are the true ones, and not the model's.
    """

    cells: np.ndarray
    labels: np.ndarray
    key: Key
    actual: np.ndarray | None = None
    labelled: bool = False

    def take(self, chosen: np.ndarray) -> "KeyedRows":
        """Return some of the rows."""
        actual = None if self.actual is None else self.actual[chosen]
        return replace(self, cells=self.cells[chosen], labels=self.labels[chosen], actual=actual)


def read_labels(classes: Sequence[Level], y: Any, rows: int) -> tuple[np.ndarray, tuple]:
    """Return the labels' positions, and the classes with one more for any other label."""
    labels = encode_labels(classes, y)
    check_labels(len(labels), rows)
    if (labels >= 0).all():
        return labels, tuple(classes)
    if (labels < 0).all():
        known = ", ".join(map(repr, classes[:5])) + (", ..." if len(classes) > 5 else "")
        raise PolycarveError(f"No label is one of the model's classes ({known}). Check the target.")
    return np.where(labels < 0, len(classes), labels), (*classes, "(other)")


def read_rows(net: PolytopeNet, X: Any, y: Any) -> KeyedRows:
    """Encode a table. Without `y`, the labels are the model's; without `X`, there are no rows."""
    if isinstance(X, KeyedRows):  # a page encodes once for all its pictures
        return X
    if X is None and y is not None:
        raise PolycarveError("Labels were given without their rows. Pass X as well as y.")
    cells = np.empty((0, len(net.columns))) if X is None else encode(net.columns, X)
    if net.is_regressor:
        return _number_rows(net, cells, y)
    if y is None:
        return KeyedRows(cells, net.predict_index(cells, encoded=True), Key(net.classes))
    labels, classes = read_labels(net.classes, y, len(cells))
    return KeyedRows(cells, labels, Key(classes), labelled=True)


def _number_rows(net: PolytopeNet, cells: np.ndarray, y: Any) -> KeyedRows:
    """Band a regressor's rows. One whose target is missing takes the band of its prediction."""
    values, actual = net.points(cells, encoded=True)[:, 0], None
    if y is not None:
        actual = label_frame(y).numbers(0)
        check_labels(len(actual), len(cells))
        values = np.where(np.isnan(actual), values, actual)
    typical = values if len(cells) else net.points(trial_rows(net, cells, 500), encoded=True)[:, 0]
    key = Bands.covering(typical)
    return KeyedRows(cells, key.of(values), key, actual, labelled=y is not None)


def trial_rows(net: PolytopeNet, cells: np.ndarray, count: int) -> np.ndarray:
    """Return up to `count` encoded rows: drawn from a table, or made up if it has none."""
    rng = np.random.default_rng(0)
    if len(cells):
        return cells[rng.choice(len(cells), min(count, len(cells)), replace=False)]
    rows = np.tile(typical_row(net.columns, cells), (count, 1))
    for j in net.used_columns:
        if net.columns[j].kind == "number":
            rows[:, j] = rng.uniform(*known_range(net, j), count)
        else:
            rows[:, j] = rng.choice(shown_levels(net, j, cells[:, j], count), count)
    return rows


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
        known = amounts(column, cells[:, j])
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
    if not np.shape(row):
        raise PolycarveError(f"Give the row as a position, a dict or a list of cells, not {row!r}.")
    return one_row(net, row)[0]
