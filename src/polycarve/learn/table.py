"""Training rows with their schema, labels and weights."""

from dataclasses import dataclass, replace

import numpy as np

from polycarve.tables.encode import encode, encode_column
from polycarve.tables.frames import Encoded, Frame, is_sparse
from polycarve.tables.schema import Column, Level

_ENCODED_CELLS = 2**22


@dataclass(frozen=True)
class Table:
    """Some labelled rows. The frame's columns are `columns`, in order."""

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    frame: Frame
    labels: np.ndarray  # positions in `classes`
    weights: np.ndarray  # all above zero

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.frame.rows

    def read(self, j: int) -> np.ndarray:
        """Return one column, encoded."""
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
        frame = self.frame.take(rows)
        return replace(self, frame=frame, labels=self.labels[rows], weights=self.weights[rows])

    def encoded(self) -> "Table":
        """Return the table with its columns encoded once and for all, unless it is too wide."""
        if isinstance(self.frame, Encoded) or self.rows * len(self.columns) > _ENCODED_CELLS:
            return self
        return replace(self, frame=Encoded(encode(self.columns, self.frame)))
