"""The cells that an export meets outside Python, and which level each of them is.

The answers come from asking `Column.code`, so an export matches levels as `predict` does.
"""

import datetime
import math
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from polycarve.export.lowering import Flag, Number, Program
from polycarve.model.parts import Structure
from polycarve.model.text import EPOCH
from polycarve.tables.cells.durations import MINUTES_FIRST
from polycarve.tables.encode import encode_column, locate
from polycarve.tables.frames import as_frame
from polycarve.tables.schema import SECONDS_IN, Column

MISSING = -2  # in place of a level's position: the cell is one of the words for "missing"
# How many of each kind of number make a day. Serial numbers count from 1899-12-30.
DATE_UNITS = {"seconds": 86_400.0, "milliseconds": 86_400_000.0}
SERIAL_OF_1970 = 25_569
_TRUTH_WORDS = ("true", "false", "t", "f", "yes", "no", "y", "n", "1", "0")
USUAL_GAPS = ("", "?", "NA", "N/A", "NaN", "nan", "NULL", "null", "None")


def _code(column: Column, cell: object) -> int:
    return MISSING if column.means_missing(cell) else column.code(cell)


def level_texts(column: Column, codes: Iterable[int]) -> dict[str, int]:
    """Return the usual texts of some levels, each with its level's position or `MISSING`.

    They are what a cell of any type turns into when it is cast to text: `1.0`, `true`, `t`.
    """
    wanted = set(codes)
    texts = []
    for level in (column.levels[code] for code in sorted(wanted - {MISSING})):
        texts += [str(level), str(level).rstrip(" ")]
        if not isinstance(level, str) and float(level).is_integer():
            texts += [str(int(level)), f"{int(level)}.0"]
    texts += [*(alias for alias, _ in column.spelling.aliases), *column.spelling.missing]
    texts += USUAL_GAPS
    texts += [case(word) for word in _TRUTH_WORDS for case in (str, str.capitalize, str.upper)]
    return {text: code for text in texts if (code := _code(column, text)) in wanted}


def level_numbers(column: Column, codes: Iterable[int]) -> dict[float, int]:
    """Return the doubles that are some levels, each with its level's position or `MISSING`."""
    wanted = set(codes)
    levels = [column.levels[code] for code in sorted(wanted - {MISSING})]
    numbers = [0.0, 1.0]
    for level in (*levels, *column.spelling.missing):
        with suppress(ValueError):
            numbers.append(float(level))
    finite = filter(math.isfinite, numbers)
    return {number: code for number in finite if (code := _code(column, number)) in wanted}


def padded_twins(column: Column) -> list[int]:
    """Return the levels, such as "a " beside "a", that only trailing spaces tell from another."""
    levels = enumerate(column.levels)
    return [k for k, v in levels if isinstance(v, str) and column.code(v.rstrip(" ")) != k]


def _read_levels(program: Program, j: int) -> Iterable[int]:
    """Return the levels of column `j` that a program must tell from an unseen one."""
    own = [x for x in program.inputs if isinstance(x, Number | Flag) and x.column == j]
    column = program.net.columns[j]
    if any(isinstance(x, Number) for x in own):
        return range(len(column.levels))
    tested = (int(x.value) for x in own if isinstance(x, Flag) and x.value is not None)
    return {*tested, *padded_twins(column)}


def text_rewrites(column: Column) -> list[tuple[str, str]]:
    """Return the substitutions that turn the training table's spelling into a plain one.

    The result is a number such as `-1234.5`, an ISO date, or a time that begins with hours. Python,
    JavaScript and Java read these patterns alike; `$1` is the first group.
    """
    spelling = column.spelling
    if spelling.date_form == "yyyymmdd":
        return [(r"^(\d{4})(\d\d)(\d\d)(\.0)?$", "$1-$2-$3")]
    if column.date and spelling.date_order:
        iso = "$3-$2-$1" if spelling.date_order == "dmy" else "$3-$1-$2"
        return [(r"\b(\d)(?=[./:-])", "0$1"), (r"^(\d\d)[./-](\d\d)[./-](\d{4})\b", iso)]
    if spelling.time_unit:
        fraction = r"(\.\d+)?" if spelling.unit == MINUTES_FIRST else r"(\.\d+)"
        return [(rf"^(\d+:\d\d){fraction}$", "0:$1$2")]
    if not is_formatted(column):
        return []
    point, group = (",", "[.']") if spelling.decimal == "," else (".", "[,']")
    thousands = rf"^([-+]?[1-9]\d?\d?){group}(\d\d\d)" + rf"(?:{group}(\d\d\d))?" * 3
    unit, exponent = unit_spelling(column)
    return [
        (r"[ \xa0]", ""),
        *([(re.escape(unit), exponent)] if unit else []),
        (r"^\((.*)\)$", "-$1"),  # as accountants write a debt
        (rf"{thousands}(?=[{point}e]|$)", "$1$2$3$4$5"),
        *([(",", ".")] if point == "," else []),
    ]


def is_formatted(column: Column) -> bool:
    """Say whether the training table wrote a number as text such as `$1,200` or `3,5`."""
    spelling = column.spelling
    is_time = column.date or spelling.time_unit
    return not is_time and bool(spelling.decimal or spelling.unit or spelling.percent)


def unit_spelling(column: Column) -> tuple[str, str]:
    """Return a formatted number's unit, and the text to put in its place."""
    percent = column.spelling.percent
    return "%" if percent else column.spelling.unit, "e-2" if percent == "fraction" else ""


def describe_columns(program: Program) -> list[dict[str, Any]]:
    """Return, as plain data, what a program needs to encode each column that it reads.

    `texts` and `numbers` are pairs of a cell and its level's position, or `MISSING`. A category has
    `truths`, the positions for false and true, and `parses`: whether text may be read as a number.
    Other columns have their `rewrites` and a `unit`: how many seconds make one unit of a duration,
    or how many of a date's number make a day. Such a number reaches 1970 after `start` days.
    """
    described = []
    for j in program.net.used_columns:
        column = program.net.columns[j]
        spelling = column.spelling
        entry: dict[str, Any] = {"name": column.name, "position": j}
        entry["kind"] = "date" if column.date else column.kind
        if column.kind == "category":
            codes = [*_read_levels(program, j), MISSING]
            entry["parses"] = not all(isinstance(level, str) for level in column.levels)
            entry["texts"] = list(level_texts(column, codes).items())
            entry["numbers"] = list(level_numbers(column, codes).items())
            entry["truths"] = [_code(column, False), _code(column, True)]
        else:
            entry["texts"] = [(word, MISSING) for word in spelling.missing]
            entry["numbers"] = [(float(number), MISSING) for number in spelling.missing_numbers]
            entry["rewrites"] = text_rewrites(column)
            entry["unit"] = float(SECONDS_IN.get(spelling.time_unit or "", 0))
            if column.date:
                entry["unit"] = DATE_UNITS.get(spelling.date_form or "", 1.0)
                entry["start"] = SERIAL_OF_1970 if spelling.date_form == "serial" else 0
        described.append(entry)
    return described


def table_cells(net: Structure, X: Any, as_stored: bool = False) -> dict[str, list[Any]]:
    """Return the columns that a net reads as lists of Python's own values; None is missing.

    Dates are datetimes. With `as_stored`, those that the training table kept as numbers are
    numbers, and durations are timedeltas.
    """
    frame, cells = as_frame(X), {}
    position = locate(net.columns, frame)
    for j in net.used_columns:
        column = net.columns[j]
        if column.kind == "category":
            codes, values = frame.factors(position[j])
            plain = [v if isinstance(v, str | int | float) else str(v) for v in values]
            cells[column.name] = np.array([*plain, None], object)[codes].tolist()
        else:
            numbers = encode_column(column, frame, position[j]).tolist()
            typed = _stored if as_stored else own_cell
            cells[column.name] = [None if math.isnan(x) else typed(column, x) for x in numbers]
    return cells


def own_cell(column: Column, number: float) -> Any:
    """Return an encoded number as it is, or as a datetime if it is a date."""
    if column.date:
        return EPOCH + datetime.timedelta(microseconds=round(number * 86400e6))
    return number


def _stored(column: Column, number: float) -> Any:
    form, unit = column.spelling.date_form, column.spelling.time_unit
    if unit:
        return datetime.timedelta(seconds=number * SECONDS_IN[unit])
    if form == "yyyymmdd":
        return int(f"{own_cell(column, number):%Y%m%d}")
    if form == "serial":
        return number + SERIAL_OF_1970
    return round(number * DATE_UNITS[form], 3) if form else own_cell(column, number)
