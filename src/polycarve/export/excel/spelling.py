"""Formulas as a spreadsheet spells them, in functions that Excel 2007 and LibreOffice share.

No formula holds any of the user's text. Names, levels and classes stand in cells.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from polycarve.export.cells import DATE_UNITS, MISSING, SERIAL_OF_1970, own_cell, padded_twins
from polycarve.export.formulas.writing import Apply, Cell, Formula, Named
from polycarve.tables.schema import SECONDS_IN, Column

DAY = SECONDS_IN["days"]
_LARGEST = 9.99999999999999e307  # that Excel takes in a formula
_COMPARISONS = (">", ">=", "<", "<=", "=")
_RANKS = {**dict.fromkeys(_COMPARISONS, 0), "join": 1, "+": 2, "-": 2, "*": 3, "/": 3}


class Lookup(NamedTuple):
    """Two ranges side by side: cells, and each one's level, counted from 1 so that 0 is unseen."""

    cells: str
    levels: str


def number(value: float) -> str:
    """Write a constant. A spreadsheet has no subnormal numbers."""
    held = min(max(value, -_LARGEST), _LARGEST) if abs(value) >= sys.float_info.min else 0
    return repr(float(held)).removesuffix(".0").upper()


def spell(formula: Formula, places: Mapping[Cell | Named, str], columns: Sequence[Column]) -> str:
    """Write a formula without its `=`. `places` has the address of each cell that it reads."""

    def written(part: Formula, rank: int = 0) -> str:
        if isinstance(part, Cell | Named):
            return places[part]
        if not isinstance(part, Apply):
            return f'"{part}"' if isinstance(part, str) else number(part)
        operation, (first, *others) = part
        if operation == "missing":
            assert isinstance(first, Cell)
            return places[first] + (
                '=""' if columns[first.column].kind == "number" else f"={MISSING}"
            )
        if operation not in _RANKS:
            function = "ISERROR" if operation == "error" else operation.upper()
            return f"{function}({','.join(map(written, part.arguments))})"
        own, sign = _RANKS[operation], "&" if operation == "join" else operation
        text = f"{written(first, own)}{sign}{written(others[0], own + 1)}".replace("+-", "-")
        return f"({text})" if own < rank else text

    return written(formula)


def read_cell(column: Column, cell: str, texts: Lookup, numbers: Lookup) -> str:
    """Write the formula that encodes the cell at an address.

    A number gives itself, "" if it is missing, or an error. A category gives its level's position,
    `UNSEEN` or `MISSING`. For a number, `texts` holds the words for "missing".
    """
    is_number = f"OR(ISNUMBER({cell}),ISLOGICAL({cell}))"
    if column.kind == "number":
        is_gap = f"SUMPRODUCT(EXACT(TRIM({cell}),{texts.cells})*1)>0"
        return f'IF({is_number},{_in_own_units(column, cell)},IF({is_gap},"",NA()))'
    # Unlike MATCH, EXACT minds case and takes * and ? as they are.
    text = cell if padded_twins(column) else f'IF(RIGHT({cell})=" ",TRIM({cell}),{cell})'
    by_text = f"SUMPRODUCT(EXACT({text},{texts.cells})*{texts.levels})"
    by_number = f"SUMPRODUCT(({numbers.cells}={cell}*1)*{numbers.levels})"
    return f'IF({is_number},{by_number}-1,IF({cell}="",{MISSING},{by_text}-1))'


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


def as_cell(column: Column, amount: float) -> float:
    """Return an encoded number as a spreadsheet holds it: the inverse of `read_cell`."""
    form, unit = column.spelling.date_form, column.spelling.time_unit
    if form in DATE_UNITS:
        return round(amount * DATE_UNITS[form], 3)
    if form == "yyyymmdd":
        return int(f"{own_cell(column, amount):%Y%m%d}")
    if column.date:
        return amount + SERIAL_OF_1970
    if unit:
        return amount * SECONDS_IN[unit] / DAY
    return amount / 100 if column.spelling.percent == "points" else amount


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
