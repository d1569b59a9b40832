"""Durations and clock times: 14:30, 2:05 pm, 1 days 02:00:00, 1h 30m and PT90M."""

import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from polycarve.tables.schema import SECONDS_IN

_AMOUNT = r"\d{1,9}(?:[.,]\d+)?"
_COLONS = re.compile(
    r"(?:(?P<days>-?\d{1,6}) days?,? \+?|(?P<sign>-))?(?P<hours>\d{1,6}):(?P<minutes>[0-5]\d)"
    r"(?::(?P<seconds>[0-5]\d(?:[.,]\d+)?))?(?: ?(?P<half>[ap])\.?m\.?)?",
    re.ASCII,
)
_UNITS = re.compile(
    rf"(?P<sign>-)?(?=.*\d)(?:p(?=t|\d+d))?(?:(?P<days>{_AMOUNT}) ?d(?:ays?)?)?t?,? ?"
    rf"(?:(?P<hours>{_AMOUNT}) ?h(?:ours?|rs?)?)?,? ?"
    rf"(?:(?P<minutes>{_AMOUNT}) ?m(?:in(?:ute)?s?)?)?,? ?"
    rf"(?:(?P<seconds>{_AMOUNT}) ?s(?:ec(?:ond)?s?)?)?",
    re.ASCII,
)
_MINUTES = re.compile(r"(\d{1,4}):([0-5]\d([.,]\d+)?)", re.ASCII)
MINUTES_FIRST = "mm:ss"  # as a column's stored unit
_LEAST_UNITS = 3  # a typical duration is written in the largest unit that it holds so many times


def parse_duration(text: str, unit: str = "") -> int | None:
    """Return a tidy cell in microseconds, or None. A clock time counts from midnight.

    `45:12` is hours and minutes, unless `unit` is `MINUTES_FIRST` or the seconds have a fraction.
    """
    if (short := _MINUTES.fullmatch(text)) and (unit == MINUTES_FIRST or short[3]):
        return round((60 * int(short[1]) + float(short[2].replace(",", "."))) * 1e6)
    match = _COLONS.fullmatch(text.lower()) or _UNITS.fullmatch(text.lower())
    if match is None:
        return None
    part = match.groupdict("0")
    amounts = {name: float(part[name].replace(",", ".")) for name in SECONDS_IN}
    if part.get("half", "0") != "0":
        amounts["hours"] = amounts["hours"] % 12 + (12 if part["half"] == "p" else 0)
    ticks = sum(round(amount * SECONDS_IN[name] * 1e6) for name, amount in amounts.items())
    return None if abs(ticks) >= 2**63 else -ticks if part["sign"] == "-" else ticks


def is_clock_time(text: str) -> bool:
    """Say whether a tidy cell could be read off a clock."""
    match = _COLONS.fullmatch(text.lower())
    return match is not None and not (match["days"] or match["sign"]) and int(match["hours"]) < 24


def has_minutes_first(cells: Iterable[str]) -> bool:
    """Say whether `45:12` is minutes and seconds here, as it is in race times beside `1:02:03`."""
    short, hours = [], []
    for cell in cells:
        if match := _MINUTES.fullmatch(cell):
            if match[3]:
                return True
            short.append(int(match[1]))
        elif (match := _COLONS.fullmatch(cell)) and match["seconds"]:
            hours.append(int(match["hours"]))
    return bool(short and hours) and max(*hours, 23) < max(short) < 60


def choose_unit(seconds: np.ndarray) -> Any:
    """Return the key of `SECONDS_IN` in which these durations read best."""
    sizes = np.abs(seconds[np.abs(seconds) > 0])
    typical = np.median(sizes) if len(sizes) else 0
    fitting = [unit for unit, size in SECONDS_IN.items() if typical >= _LEAST_UNITS * size]
    return fitting[-1] if fitting else "seconds"
