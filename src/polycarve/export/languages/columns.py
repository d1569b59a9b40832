"""What a program needs to encode a row, as plain data, so that each language's reader is short."""

import re
from collections.abc import Iterator
from typing import Any

from polycarve.export.cells import (
    DATE_UNITS,
    MISSING,
    SERIAL_OF_1970,
    is_formatted,
    level_numbers,
    level_texts,
    padded_twins,
    unit_spelling,
)
from polycarve.export.lowering import Flag, Number, Program
from polycarve.tables.cells.durations import MINUTES_FIRST
from polycarve.tables.schema import SECONDS_IN, Column


def describe_columns(program: Program) -> Iterator[dict[str, Any]]:
    """Yield an entry for each column that the program reads.

    `codes` pairs a text or a number with its level's position, or `MISSING`. `parses` says whether
    a text may be read as a number. `unit` is how many seconds make one unit of a duration, or how
    many of a date's number make a day. Such a number reaches 1970 after `start` days.
    """
    for j in program.net.used_columns:
        column = program.net.columns[j]
        spelling = column.spelling
        unit = SECONDS_IN.get(spelling.time_unit or "", 0)
        yield {
            "name": column.name,
            "position": j,
            "kind": "date" if column.date else column.kind,
            "required": column.required,
            "parses": column.kind == "number" or any(not isinstance(v, str) for v in column.levels),
            "unit": DATE_UNITS.get(spelling.date_form or "", 1.0) if column.date else float(unit),
            "start": SERIAL_OF_1970 if spelling.date_form == "serial" else 0,
            "rewrites": _rewrites(column),
            "codes": _codes(program, j),
        }


def _codes(program: Program, j: int) -> list[tuple[object, int]]:
    column = program.net.columns[j]
    if column.kind == "number":
        numbers = map(float, column.spelling.missing_numbers)
        return [(cell, MISSING) for cell in (*column.spelling.missing, *numbers)]
    own = [x for x in program.inputs if isinstance(x, Number | Flag) and x.column == j]
    # A level that nothing reads may as well be unseen.
    read = {MISSING, *padded_twins(column), *(x.value for x in own if isinstance(x, Flag))}
    is_ranked = column.required or any(isinstance(x, Number) for x in own)
    codes = [*level_texts(column).items(), *level_numbers(column).items()]
    return [(cell, code) for cell, code in codes if is_ranked or code in read]


def _rewrites(column: Column) -> list[tuple[str, str]]:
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
