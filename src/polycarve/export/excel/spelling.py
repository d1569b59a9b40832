"""Formulas as a spreadsheet spells them, in functions that Excel 2007 and LibreOffice share.

No formula holds any of the user's text. Names, levels and classes stand in cells.
"""

import sys
from collections.abc import Container, Mapping
from typing import NamedTuple

import numpy as np

from polycarve.export.cells import DATE_UNITS, MISSING, SERIAL_OF_1970, as_stored, padded_twins
from polycarve.export.formulas.nodes import RANKS, Apply, Formula, Reference
from polycarve.tables.schema import SECONDS_IN, Column

DAY = SECONDS_IN["days"]
_LARGEST = 9.99999999999999e307  # that Excel takes in a formula


class Lookup(NamedTuple):
    """Two ranges side by side: cells, and each one's level, counted from 1 so that 0 is unseen."""

    cells: str
    levels: str


def number(value: float) -> str:
    """Write a constant. A spreadsheet has no subnormal numbers."""
    held = min(max(value, -_LARGEST), _LARGEST) if abs(value) >= sys.float_info.min else 0
    return repr(float(held)).removesuffix(".0").upper()


def spell(formula: Formula, places: Mapping[Reference, str], levels: Container[Reference]) -> str:
    """Write a flat formula without its `=`.

    `places` has the address of each reference, and `levels` are the encoded cells of categories.
    """

    def written(part: Formula, rank: int = 0) -> str:
        match part:
            case Reference():
                return places[part]
            case Apply("missing", (Reference() as cell,)):
                return places[cell] + (f"={MISSING}" if cell in levels else '=""')
            case Apply(operation, (left, right)) if operation in RANKS:
                own, sign = RANKS[operation], "&" if operation == "join" else operation
                text = f"{written(left, own)}{sign}{written(right, own + 1)}".replace("+-", "-")
                return f"({text})" if own < rank else text
            case Apply(function, arguments):
                return f"{function.upper()}({','.join(map(written, arguments))})"
            case float() | int():
                return number(part)
        return f'"{part}"'

    return written(formula)


def read_cell(column: Column, cell: str, texts: Lookup, numbers: Lookup) -> str:
    """Write the formula that encodes the cell at an address.

    A number gives itself, "" if it is missing, or an error. A category gives its level's position,
    `UNSEEN` or `MISSING`. For a number, `texts` holds the words for "missing". A column without
    a stand-in gives an error where it needs one.
    """
    is_number = f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))"
    if column.kind == "number":
        amount, gap = _in_own_units(column, cell), "NA()" if column.required else '""'
        if codes := [f"{cell}={number(code)}" for code in column.spelling.missing_numbers]:
            amount = f"IF(OR({','.join(codes)}),{gap},{amount})"
        is_gap = f"SUMPRODUCT(EXACT(TRIM({cell}),{texts.cells})*1)>0"
        return f"IF({is_number},{amount},IF({is_gap},{gap},NA()))"
    # Unlike MATCH, EXACT minds case and takes * and ? as they are.
    is_padded = f'OR(LEFT({cell})=" ",RIGHT({cell})=" ")'
    text = cell if padded_twins(column) else f"IF({is_padded},TRIM({cell}),{cell})"
    by_text = f"SUMPRODUCT(EXACT({text},{texts.cells})*{texts.levels})"
    by_number = f"SUMPRODUCT(({numbers.cells}={cell}*1)*{numbers.levels})"
    code = f'IF({is_number},{by_number}-1,IF({cell}="",{MISSING},{by_text}-1))'
    return f"IF({code}<0,NA(),{code})" if column.required else code


def _in_own_units(column: Column, cell: str) -> str:
    """Undo what a spreadsheet makes of a date, a time or a percentage, with its rounding error."""
    form, unit = column.spelling.date_form, column.spelling.time_unit
    if form in DATE_UNITS:
        return f"{cell}/{number(DATE_UNITS[form])}"
    if form == "yyyymmdd":
        parts = f"INT({cell}/10000),MOD(INT({cell}/100),100),MOD({cell},100)"
        return f"DATE({parts})-{SERIAL_OF_1970}"
    if column.date:
        return f"ROUND(({cell}-{SERIAL_OF_1970})*{DAY},3)/{DAY}"
    if unit:
        return f"ROUND({cell}*{DAY},6)/{SECONDS_IN[unit]}"
    return f"ROUND({cell}*100,12)" if column.spelling.percent == "points" else f"{cell}*1"


def as_cells(column: Column, numbers: np.ndarray) -> np.ndarray:
    """Return encoded numbers as a spreadsheet holds them: the inverse of `read_cell`."""
    if column.spelling.date_form:
        return as_stored(column, numbers)
    if column.date:
        return numbers + SERIAL_OF_1970
    if unit := column.spelling.time_unit:
        return numbers * SECONDS_IN[unit] / DAY
    return numbers / 100 if column.spelling.percent == "points" else numbers


def number_format(column: Column) -> str:
    """Return the format in which a column's cells look as they did in training."""
    if column.date and column.spelling.date_form in (None, "serial"):
        return "yyyy-mm-dd" if column.fill % 1 == 0 else "yyyy-mm-dd hh:mm"
    if column.spelling.time_unit:
        return "[h]:mm:ss"
    if column.spelling.percent:
        return "0.00%"
    # As text, a level such as 007 or 1-2 can be typed without turning into something else.
    are_texts = column.levels and all(isinstance(level, str) for level in column.levels)
    return "@" if are_texts else "General"
