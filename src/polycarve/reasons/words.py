"""Cells and numbers as the answers print them."""

import math
from collections.abc import Callable
from typing import Any

from polycarve.model.text import format_level, format_number, format_value
from polycarve.tables.schema import Column


def format_cell(column: Column, cell: Any) -> str:
    """Write a decoded cell."""
    if cell is None:
        return "missing"
    if column.kind == "category":
        return format_level(cell)
    return format_number(cell) if cell in column.special else format_value(column, cell)


def format_range(low: float, high: float, write: Callable[[float], str] = format_number) -> str:
    """Write "at least 1 and at most 2", without an infinite end."""
    ends = [("at least", low), ("at most", high)]
    return " and ".join(f"{words} {write(end)}" for words, end in ends if math.isfinite(end))


def format_short(number: float, *thresholds: float, digits: int = 6) -> str:
    """Write a number to few digits, or to as many as keep it on its side of each threshold."""

    def sides(value: float) -> list[tuple[bool, bool]]:
        return [(value > threshold, value < threshold) for threshold in thresholds]

    shortened = (float(f"{number:.{count}g}") for count in range(digits, 18))
    return format_number(next((s for s in shortened if sides(s) == sides(number)), number))


def format_part(number: float, largest: float = 0.0) -> str:
    """Write a part of a sum with its sign, to the fourth digit of the largest part or to units."""
    size = largest or abs(number)
    places = max(3 - math.floor(math.log10(size)), 0) if 0 < size < math.inf else 0
    short = round(number, places)
    return ("+" if short > 0 else "") + format_number(short + 0.0)
