"""Columns that have been read, as Polars series."""

from dataclasses import replace

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.tables.cells.parse import days_as_times, known_text, without_missing
from polycarve.tables.frames import Factors, Frame
from polycarve.tables.identifiers import why_not_number
from polycarve.tables.notes import Findings
from polycarve.tables.options import TableOptions
from polycarve.tables.reading import Reading, as_category


def as_series(cells: np.ndarray | Factors, typed: bool = False) -> pl.Series:
    """Return numbers, or levels, with null for missing.

    Levels become text, unless they are `typed` and all of one type.
    """
    if not isinstance(cells, tuple):
        return pl.Series(cells, nan_to_null=True)
    codes, values = cells
    one_type = typed and len(set(map(type, values))) == 1
    levels = pl.Series([*values, None] if one_type else [*map(str, values), None])
    return (levels if values else levels.cast(pl.String)).gather(codes)


def natural_series(
    reading: Reading, frame: Frame, j: int, options: TableOptions, findings: Findings
) -> tuple[pl.Series, Reading]:
    """Return a whole column in the type that suits it, and the reading that gave it.

    A column that `fit` would leave out must not stop the reading, so it may stay text.
    """
    try:
        return _natural(reading, frame, j, findings), reading
    except PolycarveError as error:
        if not (reading.column.date or (not reading.levels and why_not_number(frame, j, False))):
            raise
        reading = replace(as_category(frame, j, options), notes=(f"{error} It is read as text.",))
        return _natural(reading, frame, j, findings), reading


def _natural(reading: Reading, frame: Frame, j: int, findings: Findings) -> pl.Series:
    column, spelling, cells = reading.column, reading.column.spelling, frame.series(j)
    if frame.content(j) in ("nested", "date", "duration", "clock") or cells.dtype == pl.Boolean:
        return cells
    if reading.levels is not None:
        if reading.levels.convert or cells.dtype != pl.String or spelling.aliases:
            return as_series(reading.read(frame, j, findings), typed=True)
        if spelling.missing or not column.levels:
            return known_text(cells, reading.levels.missing)
        return cells
    if spelling.date_form:
        times = days_as_times(reading.numbers(frame, j))
        return times.dt.date() if spelling.date_form == "yyyymmdd" else times
    if reading.missing is not None:
        cells = reading.parse(frame, j)
    if column.date:
        return days if ((days := cells.dt.date()) == cells).all() else cells
    if spelling.time_unit == "hours" and cells.dt.total_hours().is_between(0, 23).all():
        return cells.dt.total_nanoseconds().cast(pl.Time)
    return cells if spelling.time_unit else without_missing(cells, spelling.missing_numbers)
