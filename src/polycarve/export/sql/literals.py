"""Quoted text and exact constants, in the ways that databases read them."""

import math
from collections.abc import Callable, Mapping
from fractions import Fraction

from polycarve.model.text import format_number

Quote = Callable[[str], str]
BACKSLASHES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r"}


def quoting(marks: str, escapes: Mapping[str, str] | None = None) -> Quote:
    """Return a function that puts text between the first and the last of `marks`.

    A closing mark in the text is doubled, unless `escapes` spells it another way.
    """
    table = str.maketrans({marks[-1]: marks[-1] * 2, **(escapes or {})})
    return lambda text: marks[0] + text.translate(table) + marks[-1]


plain_text = quoting("'")


def postgres_text(text: str) -> str:
    """Quote text. Only the E form reads a backslash alike under every setting of the server."""
    return "E" + plain_text(text).replace("\\", "\\\\") if "\\" in text else plain_text(text)


def mysql_text(text: str) -> str:
    """Quote text. Only hexadecimal reads a backslash alike in every `sql_mode`."""
    return f"_utf8mb4 X'{text.encode().hex()}'" if "\\" in text else plain_text(text)


def sqlserver_text(text: str) -> str:
    """Quote text. A backslash at the end of a line would join it to the next."""
    quoted = plain_text(text)
    return "N" + quoted.replace("\\\n", "\\' + N'\n").replace("\\\r", "\\' + N'\r")


def with_exponent(number: float) -> str:
    """Write a double for an engine that takes 0.1 for a DECIMAL, and 0.1e0 for a double."""
    text = format_number(number)
    return text if "e" in text else f"{text}e0"


def sqlite_number(number: float) -> str:
    """Write a double that SQLite's inexact reader of decimals gets right."""
    if number and not 1e-100 < abs(number) < 1e100:  # it slips on such exponents
        return _as_exact_product(number)
    text = format_number(number)
    # SQLite rounds twice, so a decimal nearly halfway between two doubles can go astray.
    # A short one takes a single step to read, and so needs less room.
    room = 0.48 if len(text) < 15 and "e" not in text else 0.375
    gap = math.ulp(math.nextafter(number, 0))
    if abs(Fraction(text) - Fraction(number)) / Fraction(gap) > room:
        text = f"{number:.18g}"
    return f"{text}.0" if text.lstrip("-").isdigit() else text


def _as_exact_product(number: float) -> str:
    """Write a double as a whole number times or over powers of two."""
    fraction, exponent = math.frexp(number)
    sign = " * " if exponent > 53 else " / "
    whole, rest = divmod(abs(exponent - 53), 62)
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *["(1 << 62)"] * whole, f"(1 << {rest})"]
    return f"({sign.join(factors)})"
