"""Read cells of any type as the numbers, dates or durations that a column's spelling says."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from polycarve.tables.cells import dates
from polycarve.tables.cells.durations import parse_duration
from polycarve.tables.cells.numbers import parse_numbers
from polycarve.tables.cells.words import BLANKS
from polycarve.tables.frames import Frame
from polycarve.tables.notes import CORRECT_IT
from polycarve.tables.schema import Column, Spelling

_ISO_DAY = r"^\d{4}-\d\d-\d\d$"
_ISO_TIME = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d+)?Z?$"


def tidy_all(cells: pl.Series) -> pl.Series:
    """Apply `words.tidy` to a column."""
    # A long column is often of identifiers, and searching them as one text is five times as fast.
    texts = (part.str.join("").item() for part in cells.get_chunks())
    if all(text.isascii() and not any(map(text.__contains__, BLANKS)) for text in texts):
        return cells
    if not cells.str.contains(r"[^ -~]|^ | $").any():
        return cells
    cells = cells.str.strip_chars(BLANKS).str.normalize("NFC")
    return cells.str.replace_many(["\r\n", "\u00a0"], ["\n", " "])


def as_text(cells: pl.Series) -> pl.Series:
    """Return a column of any type as text."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Duration, pl.Object):
        texts = [None if cell is None else str(cell) for cell in cells.to_list()]
        return pl.Series(cells.name, texts, pl.String)
    return cells.cast(pl.String)


def known_text(cells: pl.Series, missing: frozenset[str]) -> pl.Series:
    """Return a column as tidy text, with null for the `missing` words."""
    cells = tidy_all(as_text(cells))
    gaps = cells.is_in(missing)
    return cells.set(gaps, None) if gaps.any() else cells


def parse_column(
    column: Column, frame: Frame, j: int, missing: frozenset[str], remedy: str = CORRECT_IT
) -> pl.Series:
    """Return text column `j` as Int64, Float64, Datetime or Duration; null where `missing`.

    Dates that are kept as numbers come out as those numbers. `remedy` ends the error for a word.
    """
    text, spelling = known_text(frame.series(j), missing), column.spelling
    if column.date and not spelling.date_form:
        values = _dates(text, column)
    elif spelling.time_unit:
        values = _each(text, partial(parse_duration, unit=spelling.unit), pl.Duration("us"))
    else:
        values = _numbers(text, spelling)
    if values.null_count() > text.null_count():
        bad = values.is_null() & text.is_not_null()
        problem = _explain(column, text.filter(bad)[0], remedy)
        if bad[0] and frame.origin.is_file and problem[1] == remedy:
            problem = problem[0], f"{remedy} If that row is the header, pass --header-row."
        raise frame.cell_error(j, bad.to_numpy(), *problem)
    return values.alias(frame.names[j])


def _each(text: pl.Series, parse: Callable[[str], Any], dtype: pl.DataType) -> pl.Series:
    """Apply a Python function once to each different cell."""
    distinct = text.drop_nulls().unique()
    found = pl.Series([parse(cell) for cell in distinct], dtype=dtype)
    return text.replace_strict(distinct, found, default=None, return_dtype=dtype)


def _dates(text: pl.Series, column: Column) -> pl.Series:
    if text.str.contains(_ISO_DAY).all():
        return text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Datetime("us"))
    if text.str.contains(_ISO_TIME).all():
        plain = text.str.replace(" ", "T", literal=True).str.strip_suffix("Z")
        return plain.str.to_datetime("%Y-%m-%dT%H:%M:%S%.f", time_unit="us", strict=False)
    read = partial(dates.read_date, name=column.name, spelling=column.spelling)
    return _each(text, read, pl.Datetime("us"))


def _numbers(text: pl.Series, spelling: Spelling) -> pl.Series:
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == text.null_count() and spelling.unit != "%":
        return whole
    values = parse_numbers(text, spelling.decimal, spelling.unit)
    if spelling.unit != "%":
        return values
    # A bare number among percentages could be on either scale.
    values = values.set(~text.str.contains("[%\uff05]") & (values != 0), None)
    if spelling.percent != "fraction":
        return values
    # Moving the point gives the very float that 0.123 is read as; dividing may not.
    return (values.cast(pl.String) + "e-2").cast(pl.Float64, strict=False).fill_null(values / 100)


def _explain(column: Column, cell: str, remedy: str) -> tuple[str, str]:
    """Return what is wrong with a cell that could not be read, and what to do about it."""
    spelling = column.spelling
    if column.date:
        if spelling.date_order is None and dates.is_date(cell):
            problem = "where the day or the month may come first"
            return problem, "Pass --date-order dmy or --date-order mdy."
        return "which is not a date", "Correct it, pass it to --missing, or check --date-order."
    if spelling.time_unit:
        return "which is not a time or a duration", remedy
    readings = [parse_numbers(pl.Series([cell]), mark, spelling.unit)[0] for mark in ".,"]
    if readings == [None, None]:
        return "which is not a number", remedy
    if spelling.unit == "%" and "%" not in cell:
        return "but its other cells have a %", "Add the sign."
    if spelling.decimal is None and None not in readings:
        problem = "which may be {:.15g} or {:.15g}".format(*readings)
        return problem, "Pass --decimal . or --decimal , to say which."
    return f"but its decimal mark is {spelling.decimal!r}", "Correct the cell, or pass --decimal."


def without_missing(numbers: pl.Series, missing: tuple[float, ...]) -> pl.Series:
    """Return numbers as Int64 or Float64, with null for NaN and for the `missing` ones."""
    if numbers.dtype != pl.Int64:
        numbers = numbers.cast(pl.Float64)
        numbers = numbers if math.isfinite(numbers.sum()) else numbers.fill_nan(None)
    return numbers.set(numbers.cast(pl.Float64).is_in(missing), None) if missing else numbers


def days_as_times(days: np.ndarray) -> pl.Series:
    """Return days since 1970 as times, to the millisecond."""
    ticks = pl.Series(np.round(days * 86_400_000), nan_to_null=True)
    return ticks.cast(pl.Int64).cast(pl.Datetime("ms"))
