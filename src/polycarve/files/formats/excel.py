"""Workbooks, through calamine."""

import logging
import zlib
from collections.abc import Sequence
from dataclasses import replace
from typing import Any
from zipfile import BadZipFile

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError, require, suggest
from polycarve.files.formats.sheet_size import check_workbook
from polycarve.files.formats.stored import Stored
from polycarve.files.layout.first_rows import look_over
from polycarve.files.layout.header import HEAD_ROWS, find_header
from polycarve.files.layout.margins import trim
from polycarve.files.options import FileOptions
from polycarve.files.source import Loaded, TableFile
from polycarve.tables.cells.parse import as_text
from polycarve.tables.cells.words import missing_words
from polycarve.tables.names import name_key
from polycarve.tables.notes import listed, note

_QUIET = logging.NullHandler()


def _load(book: Any, sheet: str, skip: int = 0, **options: Any) -> pl.DataFrame:
    found = book.load_sheet(
        sheet, header_row=None, skip_rows=skip, schema_sample_rows=None, **options
    )
    return found.to_polars()


def _rows(cells: pl.DataFrame, most: int) -> list[tuple[str, ...]]:
    return cells.head(most).fill_null("").rows()


def _choose(book: Any, name: str, wanted: str | int | None, expected: Sequence[str]) -> str:
    """Return the sheet asked for, or else the first that holds the table."""
    sheets = book.sheet_names
    if wanted is not None:
        found = [s for s in sheets if s == wanted]
        found = found or [s for s in sheets if s.casefold() == str(wanted).casefold()]
        found = found or [s for k, s in enumerate(sheets, 1) if str(k) == str(wanted)]
        if not found:
            raise PolycarveError(f"{name} has no sheet {wanted!r}. {suggest(wanted, sheets)}")
        return found[0]
    if len(sheets) == 1:
        return sheets[0]
    keys = set(map(name_key, expected))
    ranks = {}
    for sheet in sheets:
        head = book.load_sheet(sheet, header_row=None, n_rows=50, dtypes="string")
        cells = {name_key(cell) for row in _rows(head.to_polars(), 50) for cell in row}
        named = 2 * len(keys & cells) > len(keys)
        table = head.width > 1 and head.height > 1
        ranks[sheet] = head.visible == "visible" and (named or table), named, table, head.height > 0
    best = [sheet for sheet in sheets if ranks[sheet] == max(ranks.values())]
    if len(best) > 1 and ranks[best[0]][-1]:
        raise PolycarveError(
            f"{name} has several sheets that may hold the table: {listed(best, 12)}. "
            "Choose one with --sheet."
        )
    note(f"Reading the sheet {best[0]!r} of {name}. Pass --sheet for another.")
    return best[0]


def _best_form(text: pl.Series, typed: pl.Series, numbers: pl.Series) -> pl.Series:
    """Return a column's own type if it has one, and else its text, with every digit."""
    if typed.dtype.is_float() and not text.is_in(["true", "false"]).any():
        whole = typed.cast(pl.Int64, strict=False)
        typed = whole if whole.eq_missing(typed).all() else typed
    elif typed.dtype.is_float():
        return text
    if typed.dtype not in (pl.String, pl.Null) and typed.null_count() == text.null_count():
        return typed
    # The library rounds a number to nine places when it writes it as text.
    rounded = (text.cast(pl.Float64, strict=False) != numbers).fill_null(False)
    return as_text(numbers).zip_with(rounded, text)


def read_excel(file: Stored, options: FileOptions, expected: Sequence[str]) -> TableFile:
    """Read one sheet of a workbook."""
    fastexcel = require("fastexcel", "excel")
    logging.getLogger("fastexcel").addHandler(_QUIET)  # it would print a line for an empty column
    try:
        data = file.read()
        check_workbook(data, file.name)
        book = fastexcel.read_excel(data)
        sheet = _choose(book, file.name, options.sheet, expected)
        text = _load(book, sheet, dtypes="string")
        rows = _rows(text, HEAD_ROWS + (options.header_row or 0))
        header = find_header(rows, options, expected, file.name)
        typed = numbers = text = text[header.skip :]
        if text.height:
            typed = _load(book, sheet, header.skip)
            numbers = _load(book, sheet, header.skip, dtypes="float")
    except (
        fastexcel.FastExcelError,
        pl.exceptions.PanicException,
        BadZipFile,
        zlib.error,
    ) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise PolycarveError(
            f"{file.name} is damaged or no workbook: {cause}. Save it again, or pass --format."
        ) from None
    columns = list(map(_best_form, text, typed, numbers) if text.height else text)
    source = Loaded(
        file.name, header.names, columns, np.arange(text.height) + header.skip + 1, typed=False
    )
    source.header = header.written
    written = [j for j, column in enumerate(columns) if column.dtype == pl.String]
    body = [[row[j] for j in written] for row in rows[header.skip :]]
    seen = look_over(body, max(len(written), 1), missing_words(options))
    source.origin = replace(
        source.origin, decimal=seen.mark("."), guessed_decimal=not seen.marks, separator=None
    )
    chunk = source.chunk
    if options.empty_rows is None:  # an empty row of a sheet is what a blank line is in text
        filled = text.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        what, remedy = "Empty rows, skipped", "Pass --empty-rows keep if they are records."
        chunk.findings.add(what, int((~filled).sum()), remedy)
        chunk = chunk.filter(filled)
    source.chunk = trim(chunk, header.names, options, last=True)
    return source
