"""One view of arrays, sparse matrices, dicts and data frames, a column at a time."""

import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.frames.base import (
    Encoded,
    Factors,
    Frame,
    Origin,
    SparseFrame,
    Typed,
    distinct_names,
    is_missing,
    lottery,
    sample_rows,
)
from polycarve.tables.frames.libraries import PandasFrame, PolarsFrame, from_arrow

__all__ = [
    "Encoded",
    "Factors",
    "Frame",
    "Origin",
    "Typed",
    "as_frame",
    "is_missing",
    "is_sparse",
    "lottery",
    "sample_rows",
]


def is_sparse(X: object) -> bool:
    """Say whether `X` is a SciPy sparse matrix, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def as_frame(X: Any) -> Frame:
    """View any supported table as a `Frame`. A dict of cells is one row."""
    if isinstance(X, Frame):
        return X
    if "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame):
        return PandasFrame(X)
    if "polars" in sys.modules and isinstance(X, sys.modules["polars"].DataFrame):
        return PolarsFrame(X)
    if type(X).__module__.startswith("pyarrow") and hasattr(X, "column_names"):
        return PolarsFrame(from_arrow(X))
    if hasattr(X, "collect_schema"):
        raise PolycarveError("The table is a lazy frame. Pass its collect().")
    if is_sparse(X) and X.ndim == 2:
        return SparseFrame(X.tocsc())
    if isinstance(X, Mapping):
        if any(np.ndim(cells) for cells in X.values()):
            return Frame(_as_array(list(X.values())).T, distinct_names(list(map(str, X))))
        X = [X]
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        names = list({name: None for row in X for name in row})
        cells = [[row.get(name) for name in names] for row in X]
        return Frame(_as_array(cells), distinct_names(list(map(str, names))))
    return Frame(_as_array(X))


def _as_array(X: Any) -> np.ndarray:
    if isinstance(X, np.ma.MaskedArray):
        X = np.where(np.ma.getmaskarray(X), np.array(None), X.data)
    # As objects, the cells of a list keep their types; NumPy would turn numbers into text.
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.ndim != 2:
        raise PolycarveError(
            f"Expected a table of rows of equal length, got an array of shape {array.shape}. "
            "Reshape your data: [row] for one row, or X.reshape(-1, 1) for one column."
        )
    return array
