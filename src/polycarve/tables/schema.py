"""What a model knows about a column, and how a cell finds its level."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from polycarve.tables.cells.words import gist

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
_TRUTH_TEXTS = {True: ("true", "True", "TRUE", "1"), False: ("false", "False", "FALSE", "0")}
_ALWAYS_MISSING = ("", "?")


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
        For a category, `Yes` and `YES` must not be taken for the level `yes`.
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
    required : bool
        Typed rules gave it no stand-in, so a row that would need `fill` is refused.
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
    required: bool = False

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
    def _codes(self) -> dict[Level, int]:
        return {level: code for code, level in enumerate(self.levels)}

    @cached_property
    def _index(self) -> "LevelIndex":
        spelling = self.spelling
        usual = () if spelling.keep_case else usual_spellings(self.levels)
        return LevelIndex(self.levels, (*spelling.aliases, *usual), spelling.missing)

    @cached_property
    def _by_gist(self) -> dict[str, list[Level]]:
        groups: dict[str, list[Level]] = {}
        for level in self.levels:
            groups.setdefault(gist(str(level)), []).append(level)
        return groups

    @cached_property
    def _missing(self) -> "LevelIndex":
        words = (*_ALWAYS_MISSING, *self.spelling.missing)
        return LevelIndex(words, () if self.spelling.keep_case else usual_spellings(words))

    @property
    def known_texts(self) -> list[str]:
        """The texts that are a level or mean "missing", apart from spaces round them.

        Levels that are numbers or Booleans are also found by any text that parses as one.
        """
        return list({**self._index.texts, **self._missing.texts})

    def code(self, value: object) -> int:
        """Return the position of a cell's level, or `UNSEEN`. Every export follows this."""
        if type(value) is str and value in self._codes:  # most tables never need the index
            return self._codes[value]
        return self._index.find(value)

    def lookalikes(self, value: object) -> list[Level]:
        """Return the levels that differ from a cell only in case, spacing or punctuation."""
        return self._by_gist.get(gist(str(value)), []) if self.levels else []

    def means_missing(self, value: object) -> bool:
        """Say whether a category's cell is no level, but one of its words for "missing"."""
        return self.code(value) == UNSEEN and self._missing.find(value) != UNSEEN


def as_level(value: Any) -> Level:
    """Return a cell as a value that a model file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def sorted_levels(levels: Iterable[Level]) -> tuple[Level, ...]:
    """Return levels or classes in their order: numbers, and then text."""
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))


def usual_spellings(levels: Sequence[Level]) -> Iterator[tuple[str, str]]:
    """Yield other ways to type each level that no second level shares, as (spelling, level).

    They are a short list, and not a folding of case, so that every export can match just these:
    databases and runtimes disagree on the case of letters outside ASCII, or have no such function.
    """
    words = [level for level in levels if isinstance(level, str)]
    alike = Counter(word.strip(" ").casefold() for word in words)
    for level in words:
        word = level.strip(" ")
        if alike[word.casefold()] == 1:
            cases = word.lower(), word.upper(), word.capitalize(), word.title()
            typeset = word.replace("'", "\u2019").replace(" - ", " \u2013 ")
            for spelling in (*cases, typeset, unicodedata.normalize("NFD", word)):
                yield spelling, level


class LevelIndex:
    """Finds a value among levels or classes, also after its type has changed in transit.

    A level is first sought as it is, so "1", "1.0" and "01" stay apart. Failing that, spaces round
    it do not count, since databases and files pad text with them; 1, 1.0 and "1" find each other;
    and a Boolean, "true" or 1 finds a level such as "yes" or "t".

    Attributes
    ----------
    texts : dict of str to int
        The position that each known text finds.
    """

    def __init__(
        self,
        levels: Sequence[Level],
        aliases: Iterable[tuple[str, str]] = (),
        gaps: Iterable[str] = (),
    ) -> None:
        """`aliases` are pairs of a spelling and its level. The words in `gaps` spell no level."""
        self.texts = {level: code for code, level in enumerate(levels) if isinstance(level, str)}
        self._numbers = {v: code for code, v in enumerate(levels) if not isinstance(v, str)}
        self._booleans = any(isinstance(level, bool) for level in levels)
        words = self.texts.copy()
        for text, level in (*zip(words, words, strict=True), *aliases):
            if level in words:
                self.texts.setdefault(text.strip(" "), words[level])
        truths = {word: _TRUTH_WORDS.get(word.lower()) for word in words}
        found = set(truths.values())
        if found >= {True, False} or None not in found:  # beside "M", "F" is not false
            for word, truth in truths.items():
                for text in () if truth is None else _TRUTH_TEXTS[truth]:
                    self.texts.setdefault(text, words[word])
        for gap in set(gaps).difference(words):
            self.texts.pop(gap, None)

    def find(self, value: object) -> int:
        """Return the value's position, or `UNSEEN`."""
        if isinstance(value, int | float):
            spellings = (self.texts[text] for text in _as_texts(value) if text in self.texts)
            return self._numbers[value] if value in self._numbers else next(spellings, UNSEEN)
        text = str(value)
        if text in self.texts:
            return self.texts[text]
        word = text.strip(" ")
        if word in self.texts or not self._numbers:
            return self.texts.get(word, UNSEEN)
        is_usual = word in (word.lower(), word.upper(), word.capitalize())
        if is_usual and word.lower() in (_TRUTH_WORDS if self._booleans else ("true", "false")):
            return self._numbers.get(_TRUTH_WORDS[word.lower()], UNSEEN)
        for number in (int, float):
            with suppress(ValueError):
                return self._numbers.get(number(word), UNSEEN)
        return UNSEEN


def _as_texts(value: float) -> tuple[str, ...]:
    if isinstance(value, bool):
        return _TRUTH_TEXTS[value]
    if isinstance(value, int) or value.is_integer():
        return str(int(value)), f"{int(value)}.0"
    return (str(value),)
