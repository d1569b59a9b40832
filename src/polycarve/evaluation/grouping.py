"""A tally for each group or period. Many dates become periods, and many numbers become bands."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.tally import FEWER_SCORES, Tally, WeightedRows
from polycarve.model.net import PolytopeNet
from polycarve.tables.frames import Frame

MAX_GROUPS = 1_000
_ALL_SCORES = 2**19  # that are told apart in all the groups together, in 25 MB
_MOST_NUMBERS = 100  # that stay apart: they may be codes, of which a band would mean nothing
_MOST_BANDS = 20
_FINEST = 1e-6  # of the range: the narrowest band that is tried
_MOST_PERIODS = 36
_MONTHS = (1, 3, 12, 120, 1200, 12_000)  # the lengths of periods; each divides the next
Key = str | float | None  # a level, a number or date inside the band, or missing


@dataclass(frozen=True)
class GroupTallies:
    """Tallies by group, which add up with `+`.

    Each width divides the next, so bands can widen as more rows come. `width` is in the column's
    units, or in months for dates. At 0, every value is a group of its own.
    """

    tallies: Mapping[Key, Tally]
    dates: bool
    width: float

    @classmethod
    def of(cls, net: PolytopeNet, rows: WeightedRows, by: Frame) -> "GroupTallies":
        """Count the rows by the only column of `by`."""
        content, width = by.content(0), 0.0
        keys: list[Any]
        if content not in ("number", "date"):
            codes, levels = by.factors(0)
            keys = [*map(str, levels)]
        else:
            values, dates = by.numbers(0), content == "date"
            values = np.floor(values) if dates else values
            values = np.where(np.isfinite(values), values, np.nan)
            width = _fitting_width(values[~np.isnan(values)], dates, 0.0)
            codes, keys = Frame(_inside_band(values, dates, width)[:, None]).factors(0)
        order = np.argsort(codes, kind="stable")
        found, starts = np.unique(codes[order], return_index=True)
        _check_count(len(found))
        limit = min(FEWER_SCORES, _ALL_SCORES // max(len(found), 1))
        tallies = {
            keys[code] if code >= 0 else None: Tally.of(net, rows.take(members), limit)
            for code, members in zip(found, np.split(order, starts[1:]), strict=False)
        }
        return cls(tallies, content == "date", width)

    def __add__(self, other: "GroupTallies") -> "GroupTallies":
        pairs, dates = [*self.tallies.items(), *other.tallies.items()], self.dates or other.dates
        numbers = np.array([key for key, _ in pairs if isinstance(key, float)])
        width = _fitting_width(numbers, dates, max(self.width, other.width))
        moved = dict(zip(numbers, _inside_band(numbers, dates, width).tolist(), strict=True))
        tallies: dict[Key, Tally] = {}
        for key, tally in pairs:
            key = moved.get(key, key)
            tallies[key] = tallies[key] + tally if key in tallies else tally
        _check_count(len(tallies))
        return GroupTallies(tallies, dates, width)

    def named(self) -> dict[str, Tally]:
        """Return the tallies in order, under the names that tables show."""
        order = sorted(self.tallies, key=lambda key: (key is None, isinstance(key, str), key))
        return {self._name(key): self.tallies[key] for key in order}

    def _name(self, key: Key) -> str:
        if key is None:
            return "(missing cells)" if "(missing)" in self.tallies else "(missing)"
        if isinstance(key, str):
            return key
        if not self.dates and not self.width:
            return repr(key).removesuffix(".0")
        if not self.dates:
            low, high = (round(key / self.width + side) * self.width for side in (-0.5, 0.5))
            return f"{low:.12g} to under {high:.12g}"
        day = str(np.datetime64(int(key), "D"))
        year, month, _ = day.rsplit("-", 2)
        periods = {0: day, 1: f"{year}-{month}", 3: f"{year}-Q{int(month) // 3 + 1}", 12: year}
        return periods.get(int(self.width), f"from {year}")


def _check_count(groups: int) -> None:
    if groups > MAX_GROUPS:
        raise PolycarveError(
            f"The column to split by has more than {MAX_GROUPS:,} different values. "
            "Give a column of fewer groups, or of dates or numbers."
        )


def _inside_band(values: np.ndarray, dates: bool, width: float) -> np.ndarray:
    """Return for each value one that stands for its band. Dates are in days since 1970."""
    if not width:
        return values
    if not dates:
        return (np.floor(np.round(values / width, 9)) + 0.5) * width  # 0.3 / 0.1 is under 3
    months = np.nan_to_num(values).astype(int).astype("M8[D]").astype("M8[M]").astype(int)
    first_days = (months - months % int(width)).astype("M8[M]").astype("M8[D]").astype(int)
    return np.where(np.isnan(values), np.nan, first_days)


def _fitting_width(values: np.ndarray, dates: bool, least: float) -> float:
    """Return the first width from `least` at which the values make few enough groups."""
    distinct = np.unique(values)
    if not least and len(distinct) <= (_MOST_PERIODS if dates else _MOST_NUMBERS):
        return 0.0
    most = _MOST_PERIODS if dates else _MOST_BANDS
    widths = _MONTHS if dates else _round_widths(least or np.ptp(distinct) * _FINEST)
    return next(
        width
        for width in widths
        if width >= least and len(np.unique(_inside_band(distinct, dates, width))) <= most
    )


def _round_widths(start: float) -> Iterator[float]:
    """Yield 1, 5, 10, 50 and so on, times a power of ten, from about `start`."""
    for exponent in count(math.floor(math.log10(start))):
        yield from (float(f"{digit}e{exponent}") for digit in (1, 5))
