"""Training rows with their schema, target and weights."""

from dataclasses import dataclass, replace

import numpy as np

from polycarve.tables.encode import encode, encode_column
from polycarve.tables.frames import Encoded, Frame, is_sparse
from polycarve.tables.schema import Column, Level

_ENCODED_CELLS = 2**22  # 32 MB


@dataclass(frozen=True)
class Table:
    """Some rows to learn from. The frame's columns are `columns`, in order.

    Attributes
    ----------
    classes : tuple
        Empty if the target is a number.
    target : ndarray of shape (rows,)
        Positions in `classes`, or float64 numbers.
    weights : ndarray of shape (rows,)
        All above zero.
    groups, time : ndarray of shape (rows,), or None
        See `evaluation.splits.assign_folds`.
    """

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    frame: Frame
    target: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None = None
    time: np.ndarray | None = None

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.frame.rows

    @property
    def labels(self) -> np.ndarray:
        """Each row's class. Where the target is a number, all rows are of class 0."""
        return self.target if self.classes else np.zeros(self.rows, np.intp)

    def read(self, j: int) -> np.ndarray:
        """Return one column, encoded, shape (rows,)."""
        return encode_column(self.columns[j], self.frame, j)

    @property
    def stored_rows(self) -> int:
        """The number of cells that a typical column stores."""
        data = self.frame.data
        return data.nnz // len(self.columns) if is_sparse(data) else self.rows

    def stored(self, numbers: list[int]) -> tuple[np.ndarray, ...]:
        """Return the rows, places in the list and values of some columns' cells. The rest are 0."""
        if is_sparse(self.frame.data):
            cells = self.frame.data[:, numbers].astype(float).tocoo()
            cells.sum_duplicates()
            return cells.row, cells.col, cells.data
        places, rows = np.indices((len(numbers), self.rows), sparse=True)
        return tuple(np.broadcast_arrays(rows, places, list(map(self.read, numbers))))

    def take(self, rows: np.ndarray | slice) -> "Table":
        """Return some of the rows."""
        return replace(
            self,
            frame=self.frame.take(rows),
            target=self.target[rows],
            weights=self.weights[rows],
            groups=None if self.groups is None else self.groups[rows],
            time=None if self.time is None else self.time[rows],
        )

    def encoded(self) -> "Table":
        """Return the table with its columns encoded once and for all, unless it is too large."""
        if isinstance(self.frame, Encoded) or self.rows * len(self.columns) > _ENCODED_CELLS:
            return self
        return replace(self, frame=Encoded(encode(self.columns, self.frame)))
