"""Dates in their common spellings."""

import datetime
import re
from collections.abc import Collection
from functools import lru_cache
from typing import Any

import numpy as np

from polycarve.tables.schema import Spelling

_MONTHS = {
    name: number
    for number, month in enumerate(
        (
            *("january", "february", "march", "april", "may", "june", "july"),
            *("august", "september", "october", "november", "december"),
        ),
        1,
    )
    for name in (month, month[:3], month[:4])
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? ")
_CLOCK = re.compile(
    r"(?:t|,? |:| at )(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?(?:([ap])\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:([-+])(\d\d):?(\d\d)?)?$"
)
_SHAPES = [
    re.compile(shape, re.ASCII)
    for shape in (
        r"(?P<y>\d{4})([-/.])(?P<m>\d\d?|[a-z]+)\2(?P<d>\d\d?)",
        r"(?P<y>\d{4})年(?P<m>\d\d?)月(?P<d>\d\d?)日",
        r"(?P<first>\d\d?)([-/])(?P<second>\d\d?)\2(?P<y>\d{4}|\d\d)",
        r"(?P<first>\d\d?)\. ?(?P<second>\d\d?)\. ?(?P<y>\d{4})",
        r"(?P<first>\d\d)\.(?P<second>\d\d)\.(?P<y>\d\d)",
        r"(?P<d>\d\d?)(st|nd|rd|th|\.)?[-/ ]?(?P<m>[a-z]+)\.?,?[-/ ]?(?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]+)\.?[-/ ](?P<d>\d\d?)(st|nd|rd|th)?,?[-/ ](?P<y>\d{4}|\d\d)",
        r"(?P<m>[a-z]+|\d\d)[-/ ](?P<y>(19|20)\d\d)",
        r"(?P<m>[a-z]{3})-(?P<y>\d\d)",
        r"(?P<y>(19|20)\d\d)[-/](?P<m>\d\d)",
    )
]
# How dates are kept as numbers, and the usual range of each.
_NUMBER_FORMS = {
    "serial": (25_569, 80_000),  # a spreadsheet's days since 1900
    "yyyymmdd": (19_000_101, 21_001_231),
    "seconds": (3e8, 4.2e9),
    "milliseconds": (3e11, 4.2e12),
}
_DAY_MS = 86_400_000
# The number that means 1970-01-01, and the milliseconds in each unit.
_TICKS = {"serial": (25_569, _DAY_MS), "seconds": (0, 1000), "milliseconds": (0, 1)}

DATE_NAME = re.compile(
    r"(?i:(^|[\W_])(date|dob|timestamp|datetime|epoch)([\W_]|$)|_(at|ts)$)|[a-z]Date"
    r"|(?i:^(opened|created|updated|joined|hired|born|birthday|started|ended)$)"
)
_PAST_NAME = re.compile(r"(?i)birth|born|dob|death|died|built|founded")
_FUTURE_NAME = re.compile(r"(?i)expir|matur|renew|deadline|until|(^|[\W_])(due|exp)([\W_]|$)")
_SHORT_RUN = 40  # years; a run of years that crosses the present and is longer began a century ago
_NEAR_FUTURE = 10  # years; so did one that would end later than this


@lru_cache(2**16)
def _parts(text: str) -> dict[str, str] | None:
    text = _WEEKDAY.sub("", text)
    match = next(filter(None, (shape.fullmatch(text) for shape in _SHAPES)), None)
    return match.groupdict() if match else None


@lru_cache(2**16)
def _day(text: str, order: str, last_year: int) -> datetime.datetime | None:
    part = dict(_parts(text) or {})
    if not part:
        return None
    if "first" in part:
        part[order[0]], part[order[1]] = part["first"], part["second"]
    year = int(part["y"])
    if len(part["y"]) == 2:
        year = full_year(year, last_year)
    try:
        return datetime.datetime(
            year, int(_MONTHS.get(part["m"], part["m"])), int(part.get("d", 1))
        )
    except ValueError:
        return None


def parse_date(text: str, order: str, last_year: int = 2050) -> datetime.datetime | None:
    """Return a tidy cell as a time in UTC, or None.

    `order` is "dmy" or "mdy". A year of two digits falls in the century that ends in `last_year`.
    """
    if len(text) > 60:
        return None
    text = text.lower()
    clock = _CLOCK.search(text)
    day = _day(text[: clock.start()] if clock else text, order, last_year)
    if day is None or clock is None:
        return day
    hours, minutes, seconds, half, sign, zone_hours, zone_minutes = clock.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half == "p")
    zone = (60 * int(zone_hours) + int(zone_minutes)) * (-1 if sign == "-" else 1)
    if hour > 24 or int(minutes) > 59 or not 1 < day.year < 9999:
        return None
    second = float(seconds.replace(",", "."))
    return day + datetime.timedelta(hours=hour, minutes=int(minutes) - zone, seconds=second)


def read_date(text: str, name: str, spelling: Spelling) -> datetime.datetime | None:
    """Return a tidy cell of column `name` as a time in UTC, or None if it is not just one."""
    orders = [spelling.date_order] if spelling.date_order else ["dmy", "mdy"]
    now = datetime.datetime.now()
    last_year = spelling.last_year or now.year
    readings = {parse_date(text, order, last_year) for order in orders} - {None}
    time = readings.pop() if len(readings) == 1 else None
    if time and time > now and _PAST_NAME.search(name):  # nobody was born later this year
        return parse_date(text, orders[0], now.year - 1) or time
    return time


def is_date(text: str) -> bool:
    """Say whether a tidy cell is a date in some order of day and month."""
    return bool(parse_date(text, "dmy") or parse_date(text, "mdy"))


def find_order(cells: Collection[str]) -> Any:
    """Return "dmy" or "mdy" as the cells show, or None if they leave it open."""
    pairs = [(parse_date(cell, "dmy"), parse_date(cell, "mdy")) for cell in cells]
    lead = sum(bool(day_first) - bool(month_first) for day_first, month_first in pairs)
    if lead:
        return "dmy" if lead > 0 else "mdy"
    return "dmy" if cells and all("." in cell[:3] for cell in cells) else None


def short_years(cells: Collection[str]) -> list[int]:
    """Return the different years of two digits among tidy cells, in rising order."""
    days = (_parts(_CLOCK.sub("", cell.lower())) for cell in cells if len(cell) <= 60)
    return sorted({int(part["y"]) for part in days if part and len(part["y"]) == 2})


def find_last_year(name: str, years: list[int]) -> int | None:
    """Return the latest year that a column's two digits can mean, or None for the present one.

    Years lie in the past, unless the column's name speaks of the future, or they form a short run
    from the past into the next few years, as contracts' ends do.
    """
    now = datetime.date.today().year
    gaps = np.diff(years, append=years[0] + 100)
    gap, last = int(gaps.max()), years[gaps.argmax()]
    length = 100 - gap
    first = full_year((last - length) % 100, now)
    if _FUTURE_NAME.search(name):
        return now + 50
    if first + length <= now:
        return None
    near = length <= _SHORT_RUN and first + length <= now + _NEAR_FUTURE
    if near and not _PAST_NAME.search(name):
        return first + length + gap // 2
    # The run is one piece, so all of it is a century older: 1925 to 2010.
    across = 100 - np.ptp([full_year(year, now) for year in years])  # the gap at the present
    return first + length - 100 + gap // 2 if gap > max(5, 3 * across) and not near else None


def number_form(numbers: np.ndarray, share: float = 0.5) -> Any:
    """Return the way of keeping dates as numbers whose range holds over this share of them."""
    known = numbers[~np.isnan(numbers)]
    for form, (low, high) in _NUMBER_FORMS.items():
        if np.count_nonzero((low <= known) & (known < high)) > share * len(known):
            return form
    return None


def days_from_numbers(numbers: np.ndarray, form: str) -> np.ndarray:
    """Return dates that are kept as numbers as days since 1970; NaN for one that is no date."""
    if form != "yyyymmdd":
        zero, tick = _TICKS[form]
        return np.round((numbers - zero) * tick) / _DAY_MS
    valid = (numbers >= 10_000_101) & (numbers <= 99_991_231)
    digits = np.where(valid, numbers, 19_700_101).astype(np.int64)
    year, month, day = digits // 10_000, digits // 100 % 100, digits % 100
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    valid &= (month >= 1) & (month <= 12) & (days.astype("datetime64[M]") == months)
    return np.where(valid, days.astype(np.int64), np.nan)


def full_year(digits: int, last_year: int | None) -> int:
    """Return the year that ends in two digits, in the century up to `last_year` or the present."""
    last = last_year or datetime.date.today().year
    return last - (last - digits) % 100
