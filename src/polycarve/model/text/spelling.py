"""How a name, a level and a number are written, so that each reads back unchanged."""

import datetime
import math
import re
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np

from polycarve.tables.schema import Column, Level

KEYWORDS = frozenset(
    {"always", "and", "else", "false", "if", "in", "is", "missing", "not", "or", "otherwise"}
    | {"then", "true"}
)
CARD_WORDS = KEYWORDS | {"base", "for", "formula", "no", "points", "risk"}  # these begin lines
WORD = r"[^\W\d]\w*(?:\.\w+)*"
NUMBERED = re.compile(r"(.*\D)(0|[1-9]\d{0,8})", re.ASCII | re.DOTALL)  # such as x12
ESCAPES = {"\\": "\\", "\n": "n", "\r": "r", "\t": "t"}
EPOCH = datetime.datetime(1970, 1, 1)


def _quote(text: str, mark: str) -> str:
    def spell(char: str) -> str:
        if char == mark or char in ESCAPES:
            return "\\" + ESCAPES.get(char, char)
        if char.isprintable():
            return char
        return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"

    return mark + "".join(map(spell, text)) + mark


def format_name(name: str, reserved: frozenset[str] = KEYWORDS) -> str:
    """Write a column's name: bare if it is one plain word, else between backticks."""
    plain = re.fullmatch(WORD, name) and name.lower() not in reserved
    return name if plain else _quote(name, "`")


def format_level(level: Level) -> str:
    """Write a level or a class so that its type shows: `"10"`, `10`, `10.0`, `true`."""
    if isinstance(level, str):
        return _quote(level, '"')
    if isinstance(level, bool | np.bool_):
        return "true" if level else "false"
    return repr(float(level)) if isinstance(level, float | np.floating) else str(level)


def format_number(number: float) -> str:
    """Write the fewest digits that read back as the same float64."""
    digits, _, exponent = repr(float(number) + 0.0).partition("e")
    if exponent in ("-05", "-06"):
        return f"{Decimal(repr(float(number))):f}"
    return digits.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def format_signed(number: float) -> str:
    """Write a number with its sign: `+52`, `-0.25`."""
    return ("-" if number < 0 else "+") + format_number(abs(number))


def decimal_sum(*numbers: float) -> float:
    """Add numbers as they are written, so that 0.1 and 0.2 give 0.3. An overflow gives infinity."""
    exact = sum((Fraction(repr(float(number))) for number in numbers), Fraction())
    return float(exact) if abs(exact) <= sys.float_info.max else math.inf


def decimal_product(number: float, factor: float, divide: bool = False) -> float:
    """Multiply or divide numbers as they are written. An overflow gives infinity."""
    exact = Fraction(repr(float(number))) * Fraction(repr(float(factor))) ** (-1 if divide else 1)
    return float(exact) if abs(exact) <= sys.float_info.max else math.inf


def format_value(column: Column, number: float) -> str:
    """Write a value of a number column: as a date, if it is one and no digit is lost."""
    if column.date and -719_162 <= number < 2_932_896:  # the years 1 to 9999
        seconds = round(number * 86400)
        if seconds / 86400 == number:
            moment = (EPOCH + datetime.timedelta(seconds=seconds)).isoformat()
            return moment.removesuffix(":00").removesuffix("T00:00")
    return format_number(number)


def format_share(share: float) -> str:
    """Write a share as a percentage, which is 0% or 100% only if it is exactly that."""
    for digits in range(9):
        text = f"{100 * share:.{digits}f}"
        if float(text) not in (0, 100) or share in (0, 1):
            break
    return f"{text}%"
