"""A table as columns by position, whatever holds it."""

import datetime
import numbers
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.notes import quoted
from polycarve.tables.schema import SECONDS_IN

# A "category" is declared as one, or is Boolean. "text" may yet spell numbers or dates.
Content = Literal["number", "category", "text", "date", "duration", "clock", "nested"]
Factors = tuple[np.ndarray, list[Any]]  # each row's position in the list; -1 where missing

SAMPLE_ROWS = 30_000  # from which a column's type is judged
_SEED = 0x7AB1E5
_CELL_TYPES: dict[Content, tuple[type, ...]] = {
    "category": (bool, np.bool_),
    "duration": (datetime.timedelta, np.timedelta64),
    "number": (numbers.Real, Decimal),
    "date": (datetime.date, np.datetime64),
    "clock": (datetime.time,),
    "nested": (list, tuple, dict, set, np.ndarray),
}
_PLAIN = str | int | float | Decimal | datetime.date | datetime.time | datetime.timedelta
_ARRAY_KINDS: dict[str, Content] = {"b": "category", "M": "date", "m": "duration"}
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
_MICROSECOND = datetime.timedelta(microseconds=1)


@dataclass(frozen=True)
class Origin:
    """Where a table comes from, as far as that bears on reading its cells.

    Attributes
    ----------
    name : str
        What messages call it.
    typed : bool
        The table tells text from numbers and from missing cells, as a frame or Parquet does.
    untyped : frozenset of str
        The columns of a typed table that do not, because they come from folder names.
    decimal : str or None
        The decimal mark for a column whose own cells leave it open.
    guessed_decimal : bool
        No cell shows that mark: it is only the custom of the format.
    separator : str or None
        What stands between cells. Text in a frame is read as if commas did.
    orders : tuple of (str, tuple of str)
        The columns that the file declares as ordered, with their levels from the lowest up.
    """

    name: str = "The table"
    is_file: bool = False
    typed: bool = True
    untyped: frozenset[str] = frozenset()
    decimal: str | None = "."
    guessed_decimal: bool = True
    separator: str | None = ","
    orders: tuple[tuple[str, tuple[str, ...]], ...] = ()


def is_missing(value: object) -> bool:
    """Say whether a cell is None, NaN, NaT or pandas' NA."""
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return True
    return isinstance(value, float | np.floating | Decimal) and value != value


def lottery() -> np.random.Generator:
    """Return seeded random numbers that are not those with which a user simulated the table."""
    return np.random.default_rng(_SEED)


def sample_rows(rows: int, most: int = SAMPLE_ROWS) -> np.ndarray:
    """Return the positions of at most so many rows, from all over a table, none twice."""
    if rows <= most:
        return np.arange(rows)
    step = rows // most  # a plain stride could fall in step with the rows' own period
    starts = np.linspace(0, rows - step, most).astype(np.int64)
    return starts + lottery().integers(step, size=most)


def _row_number(i: int) -> str:
    return f"row {i} (from 0)"


class Frame:
    """A table's columns, by position. This class serves NumPy arrays."""

    origin = Origin()

    def __init__(self, data: Any, names: list[str] | None = None) -> None:
        self.data = data
        self.rows, self.width = data.shape
        self.named = names is not None
        self.place: Callable[[int], str] = _row_number  # names a row in a message
        self._contents: dict[int, Content] = {}
        self._factors: dict[int, Factors] = {}
        self._counts: dict[int, dict[Any, int]] = {}
        self._samples: dict[int, dict[Any, int]] = {}
        if names is not None:
            self.names = names

    @cached_property
    def names(self) -> list[str]:
        return [f"x{j}" for j in range(self.width)]

    @cached_property
    def head(self) -> "Frame":
        """The first row."""
        return self.take(slice(1))

    def _cells(self, j: int) -> np.ndarray:
        return self.data[:, j]

    def take(self, rows: np.ndarray | slice) -> "Frame":
        """Return some of the rows."""
        return type(self)(self.data[rows], self.names if self.named else None)

    def keep(self, rows: np.ndarray) -> "Frame":
        """Return some of the rows, which messages go on naming as they did."""
        if len(rows) == self.rows:
            return self
        kept = self.with_cells(self.take(rows))
        kept.place = lambda i: self.place(rows[i])
        return kept

    def with_cells(self, other: "Frame") -> "Frame":
        """Return a frame that was made from this one's rows, naming them as this one does."""
        other.origin, other.place = self.origin, self.place
        return other

    def content(self, j: int) -> Content:
        """Say what column `j` holds."""
        if j not in self._contents:
            self._contents[j] = self._content(j)
        return self._contents[j]

    def _content(self, j: int) -> Content:
        cells = self._cells(j)
        if cells.dtype.kind == "c":
            raise PolycarveError("Complex data not supported. Pass real and imaginary columns.")
        if cells.dtype.kind in "iuf":
            return "number"
        if cells.dtype.kind != "O":
            return _ARRAY_KINDS.get(cells.dtype.kind, "text")
        types = {type(cell) for cell in cells if not is_missing(cell)}
        if any(issubclass(kind, _CELL_TYPES["nested"]) for kind in types):
            return "nested"
        for content, allowed in _CELL_TYPES.items():
            if types and all(issubclass(kind, allowed) for kind in types):
                return content
        return "text" if types else "number"

    def order(self, j: int) -> list[Any] | None:
        """Return column `j`'s levels in order, if its type gives them one."""
        return None

    def irregular(self) -> list[int]:
        """Return the positions of the columns that `matrix` cannot read."""
        return [] if self.data.dtype.kind in "biuf" else list(range(self.width))

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        """Return some columns of plain numbers, or all, in one step. NaN is missing."""
        return self.data if chosen is None else self.data[:, chosen]

    def numbers(self, j: int, unit: str = "days") -> np.ndarray:
        """Return column `j`, which is not text, as float64 with NaN where missing.

        Dates count from 1970 and clock times from midnight. They and durations are in `unit`.
        """
        cells = self._cells(j)
        if cells.dtype.kind in "biuf":
            return cells.astype(np.float64, copy=False)
        if cells.dtype.kind in "Mm":
            spans = cells - np.datetime64("1970-01-01") if cells.dtype.kind == "M" else cells
            return spans / np.timedelta64(SECONDS_IN[unit], "s")
        codes, values = self.factors(j)
        try:
            return np.array([*(_as_number(value, unit) for value in values), np.nan])[codes]
        except OverflowError:
            too_large = np.array([abs(value) > sys.float_info.max for value in values])[codes]
            raise self.cell_error(j, too_large, "which is too large", "Correct it.") from None

    def stored_numbers(self, j: int) -> np.ndarray:
        """Return number column `j` in its own type, where that saves the copy `numbers` makes."""
        cells = self._cells(j)
        return cells if cells.dtype.kind in "iuf" else self.numbers(j)

    def factors(self, j: int) -> Factors:
        """Return column `j` as codes into a list of its distinct values."""
        if j not in self._factors:
            self._factors[j] = self._factorise(j)
        return self._factors[j]

    def _factorise(self, j: int) -> Factors:
        cells = self._cells(j)
        if cells.dtype.kind in "biuf":
            values, codes = np.unique(cells, return_inverse=True)
            return np.where(cells != cells, -1, codes), values[values == values].tolist()
        seen: dict[Any, int] = {}
        found = [
            -1 if is_missing(cell) else seen.setdefault(plain_cell(cell), len(seen))
            for cell in cells.tolist()
        ]
        return np.array(found, np.intp), list(seen)

    def count_known(self, j: int) -> int:
        """Count the cells of column `j` that are not missing."""
        if self.content(j) in ("text", "category", "nested"):
            return sum(self.counts(j).values())
        return self.rows - int(np.count_nonzero(np.isnan(self.stored_numbers(j))))

    def distinct(self, j: int) -> list[Any]:
        """Return the values that come in column `j`."""
        return list(self.counts(j))

    def counts(self, j: int) -> dict[Any, int]:
        """Return how often each value comes in column `j`."""
        if j not in self._counts:
            self._counts[j] = _count(*self.factors(j))
        return self._counts[j]

    def sample_counts(self, j: int) -> dict[Any, int]:
        """Return `counts` for at most `SAMPLE_ROWS` of the cells that are not missing."""
        if j not in self._samples:
            self._samples[j] = self._sample(j)
        return self._samples[j]

    def _sample(self, j: int) -> dict[Any, int]:
        if self.rows <= SAMPLE_ROWS:
            return self.counts(j)
        codes, values = self.factors(j)
        known = codes[codes >= 0]
        return _count(known[sample_rows(len(known))], values)

    def series(self, j: int) -> Any:
        """Return column `j` as a Polars series, which is text unless the frame is of Polars."""
        import polars as pl

        codes, values = self.factors(j)
        return pl.Series(self.names[j], [*map(str, values), None], pl.String).gather(codes)

    def cell_error(self, j: int, bad: np.ndarray, problem: str, remedy: str) -> PolycarveError:
        """Return the error for the first cell of column `j` in the rows that are `bad`."""
        row, others = int(bad.argmax()), np.count_nonzero(bad) - 1
        cell = quoted(self.take(slice(row, row + 1)).factors(j)[1][0])
        more = f" ({others:,} more like it follow)" if others else ""
        return PolycarveError(
            f"Column {self.names[j]!r} has {cell} in {self.place(row)}, {problem}{more}. {remedy}"
        )


class Encoded(Frame):
    """A matrix that is already encoded for one model's columns."""


class Typed(Frame):
    """Columns that have been read: for each, an array of numbers of shape (rows,), or `Factors`."""

    def __init__(self, columns: list[Any], names: list[str] | None, rows: int) -> None:
        super().__init__(np.broadcast_to(0, (rows, len(columns))), names)
        self.data = columns

    def take(self, rows: np.ndarray | slice) -> Frame:
        taken = [(c[0][rows], c[1]) if isinstance(c, tuple) else c[rows] for c in self.data]
        count = len(np.broadcast_to(0, self.rows)[rows])
        return Typed(taken, self.names if self.named else None, count)

    def _cells(self, j: int) -> np.ndarray:
        if not isinstance(self.data[j], tuple):
            return self.data[j]
        codes, values = self.data[j]
        return np.array([*values, None], object)[codes]

    def content(self, j: int) -> Content:
        return "category" if isinstance(self.data[j], tuple) else "number"

    def irregular(self) -> list[int]:
        return [j for j, column in enumerate(self.data) if isinstance(column, tuple)]

    def matrix(self, chosen: list[int] | None) -> np.ndarray:
        return np.array(self.data if chosen is None else [self.data[j] for j in chosen]).T

    def _factorise(self, j: int) -> Factors:
        return self.data[j] if isinstance(self.data[j], tuple) else super()._factorise(j)


class SparseFrame(Frame):
    """A SciPy matrix in compressed columns."""

    def _cells(self, j: int) -> np.ndarray:
        span = slice(self.data.indptr[j], self.data.indptr[j + 1])
        return np.bincount(self.data.indices[span], self.data.data[span], self.rows).astype(float)

    def content(self, j: int) -> Content:
        return "number"

    def irregular(self) -> list[int]:
        return list(range(self.width))


def _count(codes: np.ndarray, values: list[Any]) -> dict[Any, int]:
    counts = np.bincount(codes + 1)[1:]
    seen = counts.nonzero()[0]
    return dict(zip([values[code] for code in seen.tolist()], counts[seen].tolist(), strict=True))


def distinct_names(names: list[str]) -> list[str]:
    """Return column names, if none comes twice."""
    if len(set(names)) < len(names):
        name = Counter(names).most_common(1)[0][0]
        raise PolycarveError(f"Two columns are named {name!r}. Rename one of them.")
    return names


def plain_cell(cell: Any) -> Any:
    """Return a cell as a built-in value that can be hashed."""
    cell = cell.item() if isinstance(cell, np.generic) else cell
    return cell if isinstance(cell, _PLAIN) else str(cell)


def _as_number(value: Any, unit: str) -> float:
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(_EPOCH, value.replace(tzinfo=None))
    if isinstance(value, datetime.datetime):
        value = value.replace(tzinfo=value.tzinfo or datetime.UTC) - _EPOCH
    elif isinstance(value, datetime.date):
        value = value - _EPOCH.date()
    if isinstance(value, datetime.timedelta):
        return value // _MICROSECOND / (SECONDS_IN[unit] * 10**6)
    return float(value)
