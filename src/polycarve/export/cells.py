"""The cells that an export meets outside Python, and which level each of them is.

The answers come from asking `Column.code`, so an export matches levels as `predict` does.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np

from polycarve.model.parts import Structure
from polycarve.tables.cells.words import GAP_WORDS, GAPS
from polycarve.tables.encode import encode_column, locate
from polycarve.tables.frames import as_frame
from polycarve.tables.schema import SECONDS_IN, UNSEEN, Column, as_level

MISSING = -2  # in place of a level's position: the cell is one of the words for "missing"
# How many of each kind of number make a day. Serial numbers count from 1899-12-30.
DATE_UNITS = {"seconds": 86_400.0, "milliseconds": 86_400_000.0}
SERIAL_OF_1970 = 25_569
NUMBER_GAPS = tuple(sorted(GAPS | GAP_WORDS))  # the texts that are missing among numbers
_TRUTH_WORDS = ("true", "false", "t", "f", "yes", "no", "y", "n", "1", "0")

Typer = Callable[[Column, np.ndarray], np.ndarray]


def _code(column: Column, cell: object) -> int:
    return MISSING if column.means_missing(cell) else column.code(cell)


def level_texts(column: Column) -> dict[str, int]:
    """Return the texts that a category knows, each with its level's position or `MISSING`.

    They include what a cell of any type turns into when it is cast to text: `1.0`, `true`, `t`.
    """
    texts = [*map(str, column.levels), *column.known_texts]
    for level in column.levels:
        if not isinstance(level, str) and float(level).is_integer():
            texts += [str(int(level)), f"{int(level)}.0"]
    texts += [case(word) for word in _TRUTH_WORDS for case in (str, str.capitalize, str.upper)]
    return {text: code for text in texts if (code := _code(column, text)) != UNSEEN}


def padded_texts(column: Column) -> dict[str, int]:
    """Return `level_texts` for an engine that cannot trim: also with a space before or after."""
    texts = (own for text in level_texts(column) for own in (text, f" {text}", f"{text} "))
    return {text: code for text in texts if (code := _code(column, text)) != UNSEEN}


def level_numbers(column: Column) -> dict[float, int]:
    """Return the doubles that a category knows, each with its level's position or `MISSING`."""
    numbers = [0.0, 1.0]
    for level in (*column.levels, *column.spelling.missing):
        with suppress(ValueError):
            # A longer whole number shares its double with its neighbours.
            if isinstance(level, float) or abs(float(level)) < 2**53:
                numbers.append(float(level))
    return {number: code for number in numbers if (code := _code(column, number)) != UNSEEN}


def padded_twins(column: Column) -> list[int]:
    """Return the levels, such as "a " beside "a", that only spaces tell from another."""
    levels = enumerate(column.levels)
    return [k for k, v in levels if isinstance(v, str) and column.code(v.strip(" ")) != k]


def is_formatted(column: Column) -> bool:
    """Say whether the training table wrote a number as text such as `$1,200` or `3,5`."""
    spelling = column.spelling
    is_time = column.date or spelling.time_unit
    return not is_time and bool(spelling.decimal or spelling.unit or spelling.percent)


def unit_spelling(column: Column) -> tuple[str, str]:
    """Return a formatted number's unit, and the text to put in its place."""
    percent = column.spelling.percent
    return "%" if percent else column.spelling.unit, "e-2" if percent == "fraction" else ""


def table_cells(net: Structure, X: Any, typed: Typer | None = None) -> dict[str, list[Any]]:
    """Return the columns that a net reads as lists of Python's own values; None is missing.

    `typed` converts a column of encoded numbers, and is `as_dates` by default.
    """
    frame, cells = as_frame(X), {}
    position = locate(net.columns, frame)
    for j in net.used_columns:
        column = net.columns[j]
        if column.kind == "category":
            codes, values = frame.factors(position[j])
            found = np.array([*map(as_level, values), None], object)[codes]
        else:
            numbers = encode_column(column, frame, position[j])
            is_known, found = ~np.isnan(numbers), np.full(len(numbers), None)
            found[is_known] = (typed or as_dates)(column, numbers[is_known]).astype(object)
        cells[column.name] = found.tolist()
    return cells


def as_dates(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Return encoded numbers as they are, or as `datetime64` if they are dates."""
    return np.round(numbers * 86400e6).astype("datetime64[us]") if column.date else numbers


def as_stored(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Return encoded numbers as a database has them: in the training table's form of a date."""
    form, unit = column.spelling.date_form, column.spelling.time_unit
    if unit:
        return np.round(numbers * SECONDS_IN[unit] * 1e6).astype("timedelta64[us]")
    if form == "yyyymmdd":
        return np.array([int(f"{day:%Y%m%d}") for day in as_dates(column, numbers).tolist()])
    if form == "serial":
        return numbers + SERIAL_OF_1970
    return np.round(numbers * DATE_UNITS[form], 3) if form else as_dates(column, numbers)
