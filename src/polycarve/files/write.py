"""Write a table that arrives in pieces."""

import gzip
import io
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from polycarve.atomic import atomic_open
from polycarve.errors import PolycarveError, require
from polycarve.files.formats.parquet import SUFFIXES
from polycarve.files.limits import SHEET_COLUMNS, SHEET_DIGITS, SHEET_ROWS, SHEET_TEXT
from polycarve.tables.cells.parse import as_text

_FORMULA = r"^(\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r])"
_NUMBER = r"^ *[-+]\p{Sc}?[0-9.,' \u00a0]*([0-9.][eE][-+]?[0-9]+)? ?[%\p{Sc}]?$"
_PLAIN_NUMBER = r"^-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]{1,2})?$"
_JSON_LINES = (".jsonl", ".ndjson")
_ONLY_READ = (".xls", ".xlsm", ".xlsb", ".ods", ".arff", ".json", ".dta", ".sav", ".sas7bdat")


def defuse(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay as they are."""
    risky = cells.str.contains(_FORMULA)
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NUMBER), cells).alias(cells.name)


def keeps_types(path: str | None) -> bool:
    """Say whether the file's format tells numbers from text."""
    return _suffix(path or "-") in (*SUFFIXES, *_JSON_LINES, ".xlsx")


def _suffix(path: str) -> str:
    return PurePath(path.lower().removesuffix(".gz")).suffix


def write_table(frames: Iterable[pl.DataFrame], path: str | None) -> None:
    """Write frames of the same columns to `path`, whole or not at all, or to standard output.

    The extension picks Parquet, Excel, JSON Lines or TSV, or else CSV; `.gz` compresses text.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        _write_text(frames, sys.stdout.buffer, ".csv")
        sys.stdout.buffer.flush()
        return
    suffix = _suffix(path)
    if suffix in _ONLY_READ:
        raise PolycarveError(
            f"Cannot write {suffix} files. Use .csv, .tsv, .jsonl, .parquet or .xlsx."
        )
    try:
        with atomic_open(path) as file:
            if suffix in SUFFIXES:
                _write_parquet(frames, file, Path(path).resolve().parent)
            elif suffix == ".xlsx":
                _write_workbook(frames, file)
            elif path.lower().endswith(".gz"):
                with gzip.GzipFile("", "wb", 4, file, mtime=0) as zipped:
                    _write_text(frames, zipped, suffix)
            else:
                _write_text(frames, file, suffix)
    except BrokenPipeError:
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolycarveError(f"Cannot write {path}: {cause}. Nothing there has changed.") from None


def _write_text(frames: Iterable[pl.DataFrame], file: Any, suffix: str) -> None:
    separator = "\t" if suffix in (".tsv", ".tab") else ","
    for count, frame in enumerate(frames):
        if suffix in _JSON_LINES:
            file.write(frame.write_ndjson().encode())
            continue
        if not count:
            names = defuse(pl.Series(frame.columns))
            header = pl.DataFrame([names.to_list()], orient="row")
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        cells = [c if c.dtype.is_numeric() else defuse(as_text(c)) for c in frame]
        file.write(
            pl.DataFrame(cells).write_csv(include_header=False, separator=separator).encode()
        )


def _write_workbook(frames: Iterable[pl.DataFrame], file: IO[bytes]) -> None:
    """Write one sheet. No text becomes a formula or a link, and no code such as 007 a number."""
    xlsxwriter = require("xlsxwriter", "excel")
    settings = {"constant_memory": True, "nan_inf_to_errors": True, "remove_timezone": True}
    zipped = io.BytesIO()  # a failed write would leave the library's archive open on our file
    with _disk_errors(xlsxwriter), xlsxwriter.Workbook(zipped, settings) as book:
        sheet, row = book.add_worksheet("predictions"), 0
        sheet.add_write_handler(str, lambda sheet, *cell: sheet.write_string(*cell))
        formats = {pl.Date: "yyyy-mm-dd", pl.Datetime: "yyyy-mm-dd hh:mm:ss", pl.Time: "hh:mm:ss"}
        for frame in frames:
            frame = pl.DataFrame([_for_sheet(column) for column in frame])
            if row + frame.height >= SHEET_ROWS or frame.width > SHEET_COLUMNS:
                raise PolycarveError(
                    f"A sheet holds at most {SHEET_ROWS - 1:,} rows of {SHEET_COLUMNS:,} "
                    "columns. Write .csv or .parquet instead."
                )
            if not row:
                for j, dtype in enumerate(frame.dtypes):
                    style = book.add_format({"num_format": formats.get(type(dtype), "General")})
                    sheet.set_column(j, j, min(max(len(frame.columns[j]) + 2, 19), 40), style)
                sheet.write_row(0, 0, frame.columns, book.add_format({"bold": True}))
                sheet.freeze_panes(1, 0)
            for cells in frame.iter_rows():
                row += 1
                sheet.write_row(row, 0, cells)
    file.write(zipped.getbuffer())


@contextmanager
def _disk_errors(xlsxwriter: Any) -> Iterator[None]:
    try:
        yield
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None


def _for_sheet(column: pl.Series) -> pl.Series:
    """Return a column in a type that a sheet holds without loss."""
    dtype = column.dtype
    if dtype.is_float():
        return column.fill_nan(None)
    short = dtype.is_integer() and (column.cast(float).abs() < 10**SHEET_DIGITS).all()
    if short or dtype in (pl.Boolean, pl.Date, pl.Datetime, pl.Time):
        return column
    text = as_text(column)
    few_digits = text.str.count_matches("[0-9]") <= SHEET_DIGITS
    if (text.str.contains(_PLAIN_NUMBER) & (few_digits | text.str.contains("[.]"))).all():
        return text.cast(pl.Float64)  # a text file's numbers are carried as text
    if (text.str.len_chars() > SHEET_TEXT).any():
        raise PolycarveError(
            f"Column {column.name!r} has a cell of over {SHEET_TEXT:,} characters, which a sheet "
            "cannot hold. Write .csv or .parquet instead."
        )
    return text


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes], folder: Path) -> None:
    # Polars cannot append to Parquet, so the pieces wait on the output's own disk.
    with tempfile.TemporaryDirectory(prefix=".polycarve-", dir=folder) as waiting:
        pieces = []
        for count, frame in enumerate(frames):
            piece = Path(waiting, f"{count}.parquet")
            frame.write_parquet(piece, compression="lz4")
            pieces.append(pl.scan_parquet(piece, glob=False, hive_partitioning=False))
        pl.concat(pieces, how="vertical_relaxed").sink_parquet(file)
