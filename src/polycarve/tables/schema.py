"""What a model knows about a column, and how a cell finds its level."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

Level = str | int | float | bool
UNSEEN = -1  # the code of a level that the column does not list

MAX_COLUMNS = 1_000_000
MAX_CLASSES = 1_000
MAX_LEVELS = 1_000_000

SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
_TRUTH_WORDS = {
    **dict.fromkeys(("true", "t", "yes", "y", "1"), True),
    **dict.fromkeys(("false", "f", "no", "n", "0"), False),
}


@dataclass(frozen=True)
class Spelling:
    """How the training table wrote a column, so that later tables are read in the same way.

    Attributes
    ----------
    missing : tuple of str
        Words that mean "missing". Among numbers, the usual ones such as `NA` are not listed.
    missing_numbers : tuple of float
        For a number, the values that mean "missing", whether they come as numbers or as text.
    aliases : tuple of (str, str)
        For a category, another spelling and the level that it stands for.
    keep_case : bool
        For a category, a file's `Yes` must not be taken for the level `yes`.
    decimal : {".", ","} or None
        The decimal mark of a cell such as `1.234`, which could have either.
    unit : str
        The currency, per cent sign or unit that numbers were written with. For durations,
        "mm:ss" says that a cell such as `45:12` begins with minutes.
    percent : {"points", "fraction"} or None
        Whether `12%` is 12 or 0.12.
    time_unit : {"seconds", "minutes", "hours", "days"} or None
        The number is a duration in this unit, or a clock time in hours since midnight.
    date_order : {"dmy", "mdy"} or None
    date_form : {"serial", "yyyymmdd", "seconds", "milliseconds"} or None
        How dates were kept as numbers.
    last_year : int or None
        The latest year that two digits can mean. None is the present year.
    """

    missing: tuple[str, ...] = ()
    missing_numbers: tuple[float, ...] = ()
    aliases: tuple[tuple[str, str], ...] = ()
    keep_case: bool = False
    decimal: Literal[".", ","] | None = None
    unit: str = ""
    percent: Literal["points", "fraction"] | None = None
    time_unit: Literal["seconds", "minutes", "hours", "days"] | None = None
    date_order: Literal["dmy", "mdy"] | None = None
    date_form: Literal["serial", "yyyymmdd", "seconds", "milliseconds"] | None = None
    last_year: int | None = None


@dataclass(frozen=True)
class Column:
    """One input column.

    Attributes
    ----------
    name : str
    kind : {"number", "category"}
    fill : float
        For a number, the value that stands in when it is missing.
    levels : tuple
        For a category, its levels. A level's code is its position here.
    scale, low, high : float or None
        For a number, a typical spread and the range in training, if known.
    integer : bool
        Every training value was whole. Fractions are still accepted.
    date : bool
        The number is a date, in days since 1970-01-01.
    special : tuple of float
        For a number, the codes that are no amounts, such as -99999. Sums count them as `fill`.
    limits : (float, float) or None
        For a number, the range that sums hold it within, so that a wild cell cannot decide alone.
    ordered : bool
        For a category, its levels are in their natural order. `fill` is then a position.
    one_hot : int or None
        Dummy columns of which exactly one is 1 in every training row share this number.
    has_baseline : bool
        One level of that set has no column, so all its columns may be 0.
    spelling : Spelling
        How the training table wrote the column's cells.
    """

    name: str
    kind: Literal["number", "category"] = "number"
    fill: float = 0.0
    levels: tuple[Level, ...] = ()
    scale: float | None = None
    low: float | None = None
    high: float | None = None
    integer: bool = False
    date: bool = False
    special: tuple[float, ...] = ()
    limits: tuple[float, float] | None = None
    ordered: bool = False
    one_hot: int | None = None
    spelling: Spelling = Spelling()
    has_baseline: bool = False

    @property
    def verbatim(self) -> bool:
        """Whether this is a number whose numeric cells need no encoding."""
        spelling = self.spelling
        return self.kind == "number" and not (spelling.missing_numbers or spelling.date_form)

    @property
    def is_flag(self) -> bool:
        """Whether this is a number that was only ever 0 or 1, as a dummy column is."""
        return self.integer and (self.low, self.high) == (0, 1)

    @cached_property
    def _index(self) -> "LevelIndex":
        return LevelIndex(self.levels, self.spelling.aliases)

    @cached_property
    def _missing(self) -> "LevelIndex":
        return LevelIndex(self.spelling.missing)

    def code(self, value: object) -> int:
        """Return the position of a cell's level, or `UNSEEN`."""
        return self._index.find(value)

    def means_missing(self, value: object) -> bool:
        """Say whether a category's cell is no level, but one of its words for "missing"."""
        return self._missing.find(value) != UNSEEN and self.code(value) == UNSEEN


def as_level(value: Any) -> Level:
    """Return a cell as a value that a model file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def sorted_levels(levels: Iterable[Level]) -> tuple[Level, ...]:
    """Return levels or classes in their order: numbers, and then text."""
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))


class LevelIndex:
    """Finds a value among levels or classes, also after its type has changed in transit.

    A level is first sought as it is, so "1", "1.0" and "01" stay apart. Failing that, 1, 1.0 and
    "1" find each other; a Boolean, "true", 1 and the like find a level such as "yes" or "t"; and
    trailing spaces do not count, since databases pad text with them.
    """

    def __init__(self, levels: Sequence[Level], aliases: Iterable[tuple[str, str]] = ()) -> None:
        self._codes: dict[object, int] = {level: code for code, level in enumerate(levels)}
        self._typed = any(not isinstance(level, str) for level in levels)
        self._booleans = any(isinstance(level, bool) for level in levels)
        for alias, level in aliases:
            self._codes.setdefault(alias, self._codes.get(level, UNSEEN))
        self._truths: dict[bool, int] = {}
        for code, word in enumerate(levels):
            if isinstance(word, str):
                self._codes.setdefault(word.rstrip(" "), code)
                if word.lower() in _TRUTH_WORDS:
                    self._truths.setdefault(_TRUTH_WORDS[word.lower()], code)

    def find(self, value: object) -> int:
        """Return the value's position, or `UNSEEN`."""
        if not isinstance(value, str | int | float):
            value = str(value)
        for spelling in (value, *self._other_spellings(value)):
            if spelling in self._codes:
                return self._codes[spelling]
        if value in ("true", "false"):
            return self._truths.get(value == "true", UNSEEN)
        return self._truths.get(bool(value), UNSEEN) if value in (0, 1) else UNSEEN

    def _other_spellings(self, value: Level) -> tuple[object, ...]:
        if isinstance(value, bool):
            return str(value), str(value).lower(), str(value).upper(), str(int(value))
        if not isinstance(value, str):
            whole = isinstance(value, int) or value.is_integer()
            return (str(int(value)), f"{int(value)}.0") if whole else (repr(value),)
        word = value.rstrip(" ")
        if not self._typed:
            return (word,)
        if word.lower() in (_TRUTH_WORDS if self._booleans else ("true", "false")):
            return word, _TRUTH_WORDS[word.lower()]
        for number in (int, float):
            try:
                return word, number(word)
            except ValueError:
                continue
        return (word,)
