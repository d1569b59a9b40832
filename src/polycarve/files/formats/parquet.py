"""One Parquet file, or a folder of them."""

import base64
import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.limits import check_width
from polycarve.files.source import FILE_STEP, Chunk, Part, TableFile, in_order
from polycarve.tables.frames.libraries import arrow_orders
from polycarve.tables.notes import listed, note

SUFFIXES = (".parquet", ".pq", ".parq")
PART_CELLS = 3_000_000  # a few parts are in memory at a time, each with its copies
GROUP_CELLS = 25_000_000
_ZONE_OFFSET = re.compile(rb"\x06\0\0\0[-+]\d\d:\d\d\0")  # as Arrow stores "+05:30"
# Folders whose files include removed rows, by the entry that marks each kind.
_LOGGED_TABLES = {
    "_delta_log": "a Delta",
    ".hoodie": "a Hudi",
    "metadata/*.metadata.json": "an Iceberg",
}
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        if "precision must be" in cause or "Decimal256" in cause:
            raise PolycarveError(
                f"{file} has a decimal column of over 38 digits, which Polars cannot read. "
                "Save that column as floats, or with fewer digits."
            ) from None
        raise PolycarveError(
            f"{file} is damaged or is not Parquet: {cause}. Copy it again, or remove it."
        ) from None


def _scan(path: str) -> pl.LazyFrame:
    arrow_schema = base64.b64decode(pl.read_parquet_metadata(path).get("ARROW:schema", ""))
    if _ZONE_OFFSET.search(arrow_schema):  # Polars has no other switch, and panics without it
        os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
    frame = pl.scan_parquet(path, glob=False, hive_partitioning=False)
    return frame.with_columns(pl.selectors.datetime(time_zone="*").dt.convert_time_zone("UTC"))


def _pandas_columns(path: str) -> list[dict[str, Any]]:
    """Return what pandas says of each column, if it saved the file."""
    return json.loads(pl.read_parquet_metadata(path).get("pandas", "{}")).get("columns", [])


def _period_starts(counts: pl.Series, dtype: str) -> pl.Series:
    """Return pandas' periods, which are stored as counts of months or the like, as times."""
    if find_spec("pandas") is None:
        raise PolycarveError(f"Column {counts.name!r} holds periods. Install pandas to read them.")
    ordinals = counts.to_physical().fill_null(np.iinfo(np.int64).min).to_numpy()  # that is NaT
    starts = import_module("pandas").arrays.PeriodArray(ordinals, dtype).to_timestamp()
    return pl.Series(counts.name, starts.to_numpy("datetime64[us]"))


def _read_orders(path: str) -> dict[str, list[str]]:
    """Return the levels of the ordered categories that pandas saved. Only pyarrow can tell them."""
    names = [c["name"] for c in _pandas_columns(path) if (c.get("metadata") or {}).get("ordered")]
    if not names:
        return {}
    if find_spec("pyarrow") is None:
        note(f"To keep the order of {listed(names)}, install pyarrow or list levels in --ordered.")
        return {}
    first_rows = next(
        import_module("pyarrow.parquet").ParquetFile(path).iter_batches(1, None, names)
    )
    return arrow_orders(first_rows)


def _has_huge_groups(path: str, rows: int, width: int) -> bool:
    """Say whether a row group is too large to load whole, as Polars does for any slice of it.

    Polars does not tell their sizes. The footer spends about 100 bytes on each column of each.
    """
    if rows * width <= GROUP_CELLS:
        return False
    with open(path, "rb") as file:
        file.seek(-8, os.SEEK_END)
        footer = int.from_bytes(file.read(4), "little")
    footer -= sum(map(len, pl.read_parquet_metadata(path).values()))
    return rows * width / max(footer / (100 * width), 1) > GROUP_CELLS


@dataclass(frozen=True)
class _Slice:
    path: str
    name: str
    number: int
    start: int
    rows: int
    columns: list[str]
    names: list[str]
    constants: dict[str, str | None]
    by_column: bool

    def chunks(self) -> Iterator[Chunk]:
        yield self.read()

    def read(self) -> Chunk:
        with _naming(self.name):
            rows = _scan(self.path).slice(self.start, self.rows)
            if self.by_column:
                columns = (rows.select(pl.nth(j)) for j in range(len(rows.collect_schema())))
                cells = pl.DataFrame([column.collect().to_series() for column in columns])
            else:
                cells = rows.collect()
            for column in _pandas_columns(self.path):
                name, dtype = column.get("field_name"), str(column.get("numpy_type"))
                if dtype.startswith("period[") and name in cells.columns:
                    cells = cells.with_columns(_period_starts(cells[name], dtype))
        cells = cells.with_columns(pl.lit(v, pl.String).alias(k) for k, v in self.constants.items())
        cells = pl.DataFrame({n: cells[c] for n, c in zip(self.names, self.columns, strict=True)})
        first = self.number * FILE_STEP + self.start + 1
        return Chunk(cells, np.arange(first, first + cells.height), {self.number: self.name})


def _list_folder(folder: str) -> list[Path]:
    """Return the Parquet files in order of name, with part-2 before part-10."""
    found: list[Path] = []
    others: list[Path] = []
    for above in Path(folder).resolve().parents:
        _refuse_logged_table(above)
    for parent, folders, files in os.walk(folder, followlinks=True, onerror=_raise):
        _refuse_logged_table(Path(parent))
        folders[:] = [name for name in folders if name[0] not in "._" or "=" in name]
        for path in (Path(parent, name) for name in files if name[0] not in "._"):
            (found if {*SUFFIXES} & {*map(str.lower, path.suffixes)} else others).append(path)
    if not found:
        raise PolycarveError(f"The folder {folder} holds no .parquet files. Name a file instead.")
    if others:
        note(f"These files are not named .parquet and are skipped: {listed(sorted(others))}.")
    return sorted(found, key=lambda p: (re.sub(r"\d+", lambda n: n[0].zfill(30), str(p)), p))


def _refuse_logged_table(folder: Path) -> None:
    for mark, kind in _LOGGED_TABLES.items():
        if any(folder.glob(mark)):
            raise PolycarveError(
                f"{folder} is {kind} table, whose files also hold rows that were removed or "
                "replaced. Save its present rows as Parquet, or read it into a frame in Python."
            )


def _raise(error: OSError) -> None:
    raise error


def _family(dtype: pl.DataType) -> str:
    if dtype.is_numeric():
        return "numbers"
    if dtype in (pl.String, pl.Categorical, pl.Enum):
        return "text"
    return "dates" if dtype in (pl.Date, pl.Datetime) else str(dtype.base_type())


class Parquet(TableFile):
    """Parquet files with the same columns. Folders named `key=value` add the column `key`."""

    def __init__(self, path: str, name: str) -> None:
        files = _list_folder(path) if os.path.isdir(path) else [Path(path)]
        self._slices: list[_Slice] = []
        families: dict[str, tuple[str, str]] = {}
        orders: dict[str, list[str]] = {}
        for number, file in enumerate(files):
            shown, where = str(file) if os.path.isdir(path) else name, os.path.abspath(file)
            with _naming(shown):
                schema = _scan(where).collect_schema()
                check_width(len(schema), shown)
                rows = _scan(where).select(pl.len()).collect().item()
                if rows and not orders:
                    orders = _read_orders(where)
                huge = _has_huge_groups(where, rows, len(schema))
            pairs = (unquote(part).partition("=") for part in file.relative_to(path).parts[:-1])
            keys = {k: None if v == _HIVE_NULL else v for k, sign, v in pairs if sign}
            keys = {key: value for key, value in keys.items() if key not in schema}
            if number == 0:
                columns = [*schema, *keys]
                super().__init__(name, columns)
                self.origin = replace(self.origin, untyped=frozenset(keys))
            if differing := sorted({*schema, *keys}.symmetric_difference(columns)):
                raise PolycarveError(
                    f"The columns of {shown} differ from those of {files[0]}: only one of them "
                    f"has {listed(differing)}. Give every file the same columns."
                )
            for column, dtype in schema.items():
                if dtype != pl.Null and rows:
                    family, first = families.setdefault(column, (_family(dtype), shown))
                    if family != _family(dtype):
                        raise PolycarveError(
                            f"Column {column!r} holds {_family(dtype)} in {shown}, but {family} "
                            f"in {first}. Give it one type in every file."
                        )
            step = max(PART_CELLS // max(len(columns), 6), 1000)
            for start in range(0, rows or number == 0, step):
                size = min(step, rows - start)
                self._slices.append(
                    _Slice(where, shown, number, start, size, columns, self.names.all, keys, huge)
                )
        self._slices = [part for part in self._slices if part.rows] or self._slices
        self.origin = replace(self.origin, orders=tuple((k, tuple(v)) for k, v in orders.items()))

    def estimate_rows(self) -> int:
        return sum(part.rows for part in self._slices)

    def parts(self) -> Sequence[Part]:
        return self._slices

    def chunks(self) -> Iterator[Chunk]:
        return in_order(_Slice.read, self._slices, ahead=1)
