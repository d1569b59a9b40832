"""The natural order of a category's levels."""

import math
import re
from collections.abc import Collection, Sequence
from itertools import pairwise

from polycarve.errors import PolycarveError
from polycarve.tables.notes import listed
from polycarve.tables.schema import UNSEEN, Level, LevelIndex, sorted_levels

_NUMBER = r"(-?inf|-?\d+(?:,\d{3}(?!\d))*(?:\.\d+)?k?)"
# The shapes of a range, once units are taken out. Each gives its ends as one or two numbers.
_BETWEEN = re.compile(
    rf"[(\[]?{_NUMBER} ?(?:-|to|_|\.\.|, |;|<=? ?\S* ?<=?) ?(?:under |<)?{_NUMBER}[)\]]?"
)
_BELOW = re.compile(
    rf"(?:<=?|≤|under|below|up to|less than) ?{_NUMBER}|{_NUMBER} (?:or|and) (?:less|under|below)"
)
_ABOVE = re.compile(
    rf"(?:>=?|≥|over|above|more than) ?{_NUMBER}"
    rf"|{_NUMBER} ?(?:\+|-?plus|(?:or|and) (?:more|over|above|older|up))"
)
_LONE = re.compile(_NUMBER)
_UNIT = re.compile(r"[$€£¥%]| ?(years?|yrs?|months?|weeks?|days?|hours?|kg|cm|km|eur|usd|dm)\b")
_GRADE = re.compile(r"[A-Z]\d*|\D*\d+")  # B, C4 or "stage 2"
_NO_ANSWER = re.compile(
    r"(?i)unk(nown)?|not (known|stated|given|available)|(don't|do not) know|refused|missing"
    r"|prefer not to (say|answer)|no answer|n/?a"
)
_MOST_RANGES = 1000


def _span(level: Level) -> tuple[float, float] | None:
    """Return the ends of a range such as `735-739`, `<18` or `65+`. A number is both ends."""
    text = _UNIT.sub("", str(level).lower().replace("\u2013", "-")).strip()
    for shape in (_BETWEEN, _BELOW, _ABOVE, _LONE):
        if match := shape.fullmatch(text):
            ends = [float(n.replace(",", "").replace("k", "e3")) for n in match.groups() if n]
            low = -math.inf if shape is _BELOW else ends[0]
            high = math.inf if shape is _ABOVE else ends[-1]
            return (low, high) if low <= high else None
    return None


def range_order(levels: Collection[Level]) -> tuple[Level, ...] | None:
    """Return the levels in rising order, if they are three or more ranges that do not overlap."""
    if not 3 <= len(levels) <= _MOST_RANGES:
        return None
    spans = {}
    units: set[str] = set()
    for level in levels:
        if (span := _span(level)) is None:
            return None
        spans[level] = span
        units.update(unit.rstrip("s") for unit in _UNIT.findall(str(level).lower()) if unit)
    if len(units) > 1 or all(low == high for low, high in spans.values()):  # codes, as 01234 is
        return None
    order = sorted(levels, key=spans.__getitem__)
    apart = all(spans[a][1] <= spans[b][0] and spans[a] != spans[b] for a, b in pairwise(order))
    return tuple(order) if apart else None


def gaps_among_ranges(levels: Collection[Level]) -> list[str]:
    """Return the levels such as `Unknown`, if all the others are ranges."""
    gaps = [level for level in levels if isinstance(level, str) and _NO_ANSWER.fullmatch(level)]
    return gaps if gaps and range_order(set(levels).difference(gaps)) else []


def stated_order(name: str, levels: Collection[Level], given: Sequence[Level]) -> tuple[Level, ...]:
    """Return the levels of a column that is said to be ordered, with any `given` that it lacks.

    With none given, the levels must show their order: numbers, ranges, or grades such as `B2`.
    """
    if given:
        index, order = LevelIndex(given), list(given)
        if others := [level for level in sorted_levels(levels) if index.find(level) == UNSEEN]:
            raise PolycarveError(
                f"The order of column {name!r} lacks {listed(others)}. "
                "List every level in --ordered, or pass those that mean no value to --missing."
            )
        for level in levels:  # keep the table's own type: 1, and not "1"
            order[index.find(level)] = level
        return tuple(order)
    if ranges := range_order(levels):
        return ranges
    if all(map(_span, levels)):
        return tuple(sorted(sorted_levels(levels), key=lambda level: _span(level) or (0, 0)))
    if all(_GRADE.fullmatch(str(level)) for level in levels):
        return tuple(sorted(levels, key=lambda v: re.sub(r"\d+", lambda n: n[0].zfill(20), str(v))))
    raise PolycarveError(
        f"The levels of column {name!r} do not show their order: {listed(sorted_levels(levels))}. "
        f"List them from the lowest up, as in --ordered {name}=low,medium,high."
    )
