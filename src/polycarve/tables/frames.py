"""One view of arrays, sparse matrices, pandas and Polars frames, a column at a time."""

import datetime
import numbers
import sys
from collections import Counter
from collections.abc import Mapping
from decimal import Decimal
from functools import cache, cached_property
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError

Content = Literal["number", "category", "date"]
Factors = tuple[np.ndarray, list[Any]]  # each row's position in the list; -1 where missing


def is_missing(value: object) -> bool:
    """Say whether a cell is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating | Decimal) and value != value


class Frame:
    """A table's columns, by position. This class serves NumPy arrays."""

    def __init__(self, data: Any, names: list[str] | None = None) -> None:
        self.data = data
        self.rows, self.width = data.shape
        self.named = names is not None
        if names is not None:
            self.names = names

    @cached_property
    def names(self) -> list[str]:
        return [f"x{j}" for j in range(self.width)]

    def _cells(self, j: int) -> np.ndarray:
        return self.data[:, j]

    def take(self, rows: np.ndarray | slice) -> "Frame":
        """Return some of the rows."""
        return type(self)(self.data[rows], self.names if self.named else None)

    def content(self, j: int) -> Content:
        """Say what column `j` holds."""
        cells = self._cells(j)
        if cells.dtype.kind in "iuf":
            return "number"
        if cells.dtype.kind in "Mm":
            return "date"
        if cells.dtype.kind == "c":
            raise PolycarveError("Complex data not supported. Pass real and imaginary columns.")
        if cells.dtype.kind != "O":
            return "category"
        types = {type(cell) for cell in cells if not is_missing(cell)}
        if types and all(issubclass(kind, datetime.date) for kind in types):
            return "date"
        real = all(issubclass(kind, numbers.Real | Decimal) for kind in types)
        return "number" if real and types != {bool} else "category"

    def irregular(self) -> list[int]:
        """Return the positions of the columns that `matrix` cannot read."""
        return [] if self.data.dtype.kind in "biuf" else list(range(self.width))

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        """Return some columns of plain numbers, or all, in one step. NaN is missing."""
        return self.data if chosen is None else self.data[:, chosen]

    def numbers(self, j: int) -> np.ndarray:
        """Return column `j` as float64, NaN where missing; dates as days since 1970."""
        cells = self._cells(j)
        if cells.dtype.kind in "biuf":
            return cells.astype(np.float64, copy=False)
        if cells.dtype.kind == "M":
            return (cells - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
        codes, values = self.factors(j)
        table = np.full(len(values) + 1, np.nan)
        for code, value in enumerate(values):
            try:
                table[code] = _as_number(value)
            except (TypeError, ValueError, OverflowError):
                if (codes == code).any():
                    raise PolycarveError(
                        f"Column {self.names[j]!r} must hold numbers, but row "
                        f"{np.argmax(codes == code)} (from 0) has {value!r}. Correct or empty it."
                    ) from None
        return table[codes]

    def factors(self, j: int) -> Factors:
        """Return column `j` as codes into a list of its distinct values."""
        cells = self._cells(j)
        if cells.dtype.kind in "biuf":
            values, codes = np.unique(cells, return_inverse=True)
            return np.where(cells != cells, -1, codes), values[values == values].tolist()
        seen: dict[Any, int] = {}
        found = [
            -1 if is_missing(cell) else seen.setdefault(_plain(cell), len(seen))
            for cell in cells.tolist()
        ]
        return np.array(found, np.intp), list(seen)


class Encoded(Frame):
    """A matrix that is already encoded for one model's columns."""


class _Sparse(Frame):
    def _cells(self, j: int) -> np.ndarray:
        span = slice(self.data.indptr[j], self.data.indptr[j + 1])
        return np.bincount(self.data.indices[span], self.data.data[span], self.rows).astype(float)

    def content(self, j: int) -> Content:
        return "number"

    def irregular(self) -> list[int]:
        return list(range(self.width))


class _Pandas(Frame):
    def __init__(self, data: Any) -> None:
        names = np.asarray(data.columns, object).tolist()
        if set(map(type, names)) != {str}:
            names = [f"x{c}" if isinstance(c, int | np.integer) else str(c) for c in names]
        super().__init__(data, _distinct(names))
        self._found: dict[int, Any] = {}

    def _series(self, j: int) -> Any:
        if j not in self._found:  # making a Series costs more than reading a short one
            self._found[j] = (
                self.data[self.data.columns[j]]
                if self.data.columns.nlevels == 1
                else self.data.iloc[:, j]
            )
        return self._found[j]

    def irregular(self) -> list[int]:
        dtypes = self.data.dtypes.tolist()
        return [j for j, dtype in enumerate(dtypes) if dtype.kind not in "biuf"]

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        part = self.data if chosen is None else self.data.take(chosen, axis=1)
        return part.to_numpy(np.float64, na_value=np.nan)

    def take(self, rows: np.ndarray | slice) -> Frame:
        return _Pandas(self.data.iloc[rows])

    def _cells(self, j: int) -> np.ndarray:
        series = self._series(j)
        if series.dtype.kind in "biuf" and not isinstance(series.dtype, np.dtype):
            return series.to_numpy(np.float64, na_value=np.nan)
        return series.to_numpy()

    def content(self, j: int) -> Content:
        dtype = self._series(j).dtype
        if dtype.kind == "b" or dtype.name.startswith(("category", "str", "large_str")):
            return "category"
        return super().content(j)

    def factors(self, j: int) -> Factors:
        try:
            codes, values = self._series(j).factorize()
        except TypeError:  # cells that cannot be hashed
            return super().factors(j)
        return codes, [_plain(value) for value in values.tolist()]


class _Polars(Frame):
    def __init__(self, data: Any) -> None:
        super().__init__(data, data.columns)

    def take(self, rows: np.ndarray | slice) -> Frame:
        return _Polars(self.data[rows])

    def irregular(self) -> list[int]:
        kinds = list(map(type, self.data.dtypes))
        odd = set(kinds) - _plain_polars_types()
        return [j for j, kind in enumerate(kinds) if kind in odd] if odd else []

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        return (self.data if chosen is None else self.data[:, chosen]).to_numpy()

    def _cells(self, j: int) -> np.ndarray:
        series = self.data.to_series(j)
        return (series.cast(float) if series.dtype.is_numeric() else series).to_numpy()

    def content(self, j: int) -> Content:
        dtype = self.data.to_series(j).dtype
        return "number" if dtype.is_numeric() else "date" if dtype.is_temporal() else "category"

    def numbers(self, j: int) -> np.ndarray:
        return self._cells(j) if self.content(j) == "number" else super().numbers(j)

    def factors(self, j: int) -> Factors:
        import polars as pl

        series = self.data.to_series(j)
        if series.dtype not in (pl.String, pl.Categorical, pl.Enum, pl.Boolean):
            return Frame(series.to_numpy().reshape(-1, 1)).factors(0)
        if series.dtype == pl.Boolean:
            return series.cast(pl.Int64).fill_null(-1).to_numpy(), [False, True]
        values = series.drop_nulls().unique().cast(pl.String)
        codes = series.cast(pl.String).cast(pl.Enum(values)).to_physical()
        return codes.cast(pl.Int64).fill_null(-1).to_numpy(), values.to_list()


@cache
def _plain_polars_types() -> set[type]:
    """Return the types of which any mix becomes one array, rounded as each column would be."""
    import polars as pl

    whole = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32}
    return {pl.Float32, pl.Float64, *whole}


def _distinct(names: list[str]) -> list[str]:
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise PolycarveError(f"Two columns are named {name!r}. Rename one of them.")
    return names


def _plain(cell: Any) -> Any:
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, str | int | float | Decimal | datetime.date) else str(cell)


def _as_number(value: Any) -> float:
    if isinstance(value, datetime.datetime):
        return value.replace(tzinfo=value.tzinfo or datetime.UTC).timestamp() / 86400
    if isinstance(value, datetime.date):
        return (value - datetime.date(1970, 1, 1)).days
    return float(value)


def is_sparse(X: object) -> bool:
    """Say whether `X` is a SciPy sparse matrix, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X)


def as_frame(X: Any) -> Frame:
    """View any supported table as a `Frame`. A dict of cells is one row."""
    if isinstance(X, Frame):
        return X
    if "pandas" in sys.modules and isinstance(X, sys.modules["pandas"].DataFrame):
        return _Pandas(X)
    if "polars" in sys.modules and isinstance(X, sys.modules["polars"].DataFrame):
        return _Polars(X)
    if hasattr(X, "column_names") and hasattr(X, "__arrow_c_stream__"):
        import polars as pl

        return _Polars(pl.DataFrame(X))
    if is_sparse(X) and X.ndim == 2:
        return _Sparse(X.tocsc())
    if isinstance(X, Mapping):
        if any(np.ndim(cells) for cells in X.values()):
            return Frame(_as_array(list(X.values())).T, _distinct(list(map(str, X))))
        X = [X]
    if isinstance(X, list | tuple) and X and all(isinstance(row, Mapping) for row in X):
        names = list({name: None for row in X for name in row})
        cells = [[row.get(name) for name in names] for row in X]
        return Frame(_as_array(cells), _distinct(list(map(str, names))))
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
