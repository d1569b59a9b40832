"""Frames of pandas and Polars.

These adapters are written by hand: through narwhals 2.31, the same reads of a pandas frame took
four to six times as long, and those of a Polars frame up to 1.7 times.
"""

from functools import cache
from typing import Any

import numpy as np

from polycarve.tables.frames.base import (
    SAMPLE_ROWS,
    Content,
    Factors,
    Frame,
    distinct_names,
    plain_cell,
    sample_rows,
)

_POLARS_CONTENTS: dict[str, Content] = {
    **dict.fromkeys(("Boolean", "Categorical", "Enum"), "category"),
    **dict.fromkeys(("List", "Array", "Struct", "Binary"), "nested"),
    **{"String": "text", "Date": "date", "Datetime": "date"},
    **{"Duration": "duration", "Time": "clock"},
}
_POLARS_TEXT = ("String", "Categorical", "Enum")
_FEW_ROWS = 100  # a loop over so many cells costs less than the calls to Polars
_SLOTS = 2**16


class PandasFrame(Frame):
    """A pandas frame. A column labelled 3 is named `x3`."""

    def __init__(self, data: Any) -> None:
        names = self._labels = np.asarray(data.columns, object).tolist()
        self._by_label = set(map(type, names)) == {str}  # which is quicker than by position
        if not self._by_label:
            names = [f"x{c}" if isinstance(c, int | np.integer) else str(c) for c in names]
        super().__init__(data, distinct_names(names))
        self._found: dict[int, Any] = {}
        self._arrays: dict[int, np.ndarray] = {}

    def _series(self, j: int) -> Any:
        if j not in self._found:  # making a Series costs more than reading a short one
            self._found[j] = self.data[self._labels[j]] if self._by_label else self.data.iloc[:, j]
        return self._found[j]

    def irregular(self) -> list[int]:
        dtypes = self.data.dtypes.tolist()
        return [j for j, dtype in enumerate(dtypes) if dtype.kind not in "biuf"]

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        part = self.data if chosen is None else self.data.take(chosen, axis=1)
        return part.to_numpy(np.float64, na_value=np.nan)

    def take(self, rows: np.ndarray | slice) -> Frame:
        return PandasFrame(self.data.iloc[rows])

    def _cells(self, j: int) -> np.ndarray:
        if j in self._arrays:
            return self._arrays[j]
        series = self._series(j)
        if isinstance(series.dtype, np.dtype):  # a view, which costs nothing to keep
            return self._arrays.setdefault(j, series.values)
        if series.dtype.kind in "biuf":
            return series.to_numpy(np.float64, na_value=np.nan)
        if series.dtype.name.startswith("period"):
            return series.dt.to_timestamp().to_numpy()
        return series.to_numpy("datetime64[us]" if hasattr(series.dtype, "tz") else None)

    def _content(self, j: int) -> Content:
        dtype = self._series(j).dtype
        if dtype.kind in "iuf":
            return "number"
        if dtype.kind == "b" or dtype.name.startswith(("category", "dictionary")):
            return "category"
        return "text" if dtype.name.startswith(("str", "large_str")) else super()._content(j)

    def order(self, j: int) -> list[Any] | None:
        dtype = self._series(j).dtype
        return list(map(plain_cell, dtype.categories)) if getattr(dtype, "ordered", False) else None

    def _factorise(self, j: int) -> Factors:
        array = self._series(j).array
        if getattr(array.dtype, "storage", None) == "pyarrow" and array.dtype.type is str:
            # On short columns, pandas' wrapper of this call takes longer than the call.
            coded = array.__arrow_array__().dictionary_encode().combine_chunks()
            codes = coded.indices.fill_null(-1) if coded.null_count else coded.indices
            return codes.to_numpy().astype(np.intp), coded.dictionary.to_pylist()
        try:
            codes, values = array.factorize()
        except (TypeError, NotImplementedError):  # cells that cannot be hashed
            return super()._factorise(j)
        return codes, [plain_cell(value) for value in values.tolist()]


class PolarsFrame(Frame):
    """A Polars frame."""

    def __init__(self, data: Any) -> None:
        super().__init__(data, data.columns)
        self._found: dict[int, Any] = {}

    def take(self, rows: np.ndarray | slice) -> Frame:
        return PolarsFrame(self.data[rows])

    def series(self, j: int) -> Any:
        if j not in self._found:
            self._found[j] = self.data.to_series(j)
        return self._found[j]

    def irregular(self) -> list[int]:
        kinds = list(map(type, self.data.dtypes))
        odd = set(kinds) - _plain_polars_types()
        return [j for j, kind in enumerate(kinds) if kind in odd] if odd else []

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        return (self.data if chosen is None else self.data[:, chosen]).to_numpy()

    def _cells(self, j: int) -> np.ndarray:
        import polars as pl

        series = self.series(j)
        if type(series.dtype).__name__ in _POLARS_TEXT:
            return np.array(series.to_list(), object)
        if type(series.dtype) in _plain_polars_types() and not series.has_nulls():
            return series.to_numpy()
        if series.dtype.is_numeric() or series.dtype in (pl.Boolean, pl.Null):
            return series.cast(float).to_numpy()
        if series.dtype.is_nested():
            return np.fromiter(series.to_list(), object)
        return (series.cast(pl.Duration("us")) if series.dtype == pl.Time else series).to_numpy()

    def _content(self, j: int) -> Content:
        dtype = self.series(j).dtype
        if dtype.is_numeric():
            return "number"
        return _POLARS_CONTENTS.get(type(dtype).__name__) or super()._content(j)

    def order(self, j: int) -> list[Any] | None:
        dtype = self.series(j).dtype
        if type(dtype).__name__ == "Enum":
            return dtype.categories.to_list()
        return list(dict(self.origin.orders).get(self.names[j], ())) or None

    def _factorise(self, j: int) -> Factors:
        import polars as pl

        series = self.series(j)
        if series.dtype == pl.Boolean:
            return series.cast(pl.Int64).fill_null(-1).to_numpy(), [False, True]
        if series.dtype.is_integer():
            codes, values = Frame(series.fill_null(0).to_numpy()[:, None]).factors(0)
            return np.where(series.is_null().to_numpy(), -1, codes), values
        if not self._is_long_text(j):
            return super()._factorise(j)
        # Hashing once and then working on integers takes a third of the time of a cast to Enum.
        keys = series.hash()
        first = keys.arg_unique()
        cells = series.gather(first)
        known = cells.is_not_null().to_numpy()
        codes = np.where(known, known.cumsum() - 1, -1)
        found = _look_up(keys.to_numpy(), keys.gather(first).to_numpy(), codes)
        return found, cells.drop_nulls().to_list()

    def _is_long_text(self, j: int) -> bool:
        return self.rows > _FEW_ROWS and type(self.series(j).dtype).__name__ in _POLARS_TEXT

    def distinct(self, j: int) -> list[Any]:
        if j in self._factors or not self._is_long_text(j):
            return super().distinct(j)
        series = self.series(j)
        return series.gather(series.hash().arg_unique()).drop_nulls().to_list()

    def count_known(self, j: int) -> int:
        series = self.series(j)
        return series.count() if self.content(j) == "text" else super().count_known(j)

    def _sample(self, j: int) -> dict[Any, int]:
        if self.rows <= SAMPLE_ROWS:
            return self.counts(j)
        known = self.series(j).drop_nulls()
        sample = known.gather(sample_rows(len(known)))
        if self.content(j) != "text" or sample.dtype.is_object():
            return PolarsFrame(sample.to_frame()).counts(0)
        return dict(
            zip(
                sample.unique(maintain_order=True).to_list(),
                sample.unique_counts().to_list(),
                strict=True,
            )
        )


def _look_up(keys: np.ndarray, known: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the code of each of `keys`: hashes, uint64 of shape (rows,), that are all `known`."""
    slots = known.astype(np.uint16)
    if len(np.unique(slots)) == len(known):  # the last bits tell them apart
        table = np.empty(_SLOTS, np.intp)
        table[slots] = codes
        return table.take(keys.astype(np.uint16))
    order = known.argsort()
    return codes[order][known[order].searchsorted(keys)]


def from_arrow(table: Any) -> Any:
    """Return a pyarrow table as a Polars frame, with its ordered dictionaries as enums."""
    import polars as pl
    import pyarrow as pa

    # Polars panics at the widest decimals.
    fields = [
        f.with_type(pa.float64()) if pa.types.is_decimal256(f.type) else f for f in table.schema
    ]
    frame = pl.DataFrame(table.cast(pa.schema(fields)))
    return frame.with_columns(
        frame[name].cast(pl.String).cast(pl.Enum(levels))
        for name, levels in arrow_orders(table).items()
    )


def arrow_orders(table: Any) -> dict[str, list[str]]:
    """Return the levels of a pyarrow table's ordered text columns. Polars forgets their order."""
    orders = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        if getattr(column.type, "ordered", False) and "string" in str(column.type.value_type):
            chunks = getattr(column, "chunks", [column])
            orders[name] = list({v: None for part in chunks for v in part.dictionary.to_pylist()})
    return orders


@cache
def _plain_polars_types() -> set[type]:
    """Return the types of which any mix becomes one array, rounded as each column would be."""
    import polars as pl

    whole = {pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.UInt8, pl.UInt16, pl.UInt32}
    return {pl.Float32, pl.Float64, *whole}
