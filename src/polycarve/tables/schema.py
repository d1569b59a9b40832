"""What a model knows about a column, and how a cell finds its level."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

Level = str | int | float | bool
UNSEEN = -1  # the code of a level that the column does not list

MAX_COLUMNS = 1_000_000
MAX_CLASSES = 1_000
MAX_LEVELS = 1_000_000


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

    @cached_property
    def _index(self) -> "LevelIndex":
        return LevelIndex(self.levels)

    def code(self, value: object) -> int:
        """Return the position of a cell's level, or `UNSEEN`."""
        return self._index.find(value)


def sorted_levels(levels: Iterable[Level]) -> tuple[Level, ...]:
    """Return levels or classes in their order: numbers, and then text."""
    return tuple(sorted(levels, key=lambda level: (isinstance(level, str), level)))


class LevelIndex:
    """Finds a value among levels or classes, also after its type has changed in transit.

    1, 1.0 and "1" find each other, and so do True and "true". Text always finds text exactly,
    so the levels "1", "1.0" and "01" stay apart.
    """

    def __init__(self, levels: Sequence[Level]) -> None:
        self._codes: dict[object, int] = {level: code for code, level in enumerate(levels)}
        self._typed = any(not isinstance(level, str) for level in levels)

    def find(self, value: object) -> int:
        """Return the value's position, or `UNSEEN`."""
        if not isinstance(value, str | int | float):
            value = str(value)
        for spelling in (value, *self._other_spellings(value)):
            if spelling in self._codes:
                return self._codes[spelling]
        return UNSEEN

    def _other_spellings(self, value: Level) -> tuple[object, ...]:
        if isinstance(value, bool):
            return str(value), str(value).lower(), str(value).upper(), str(int(value))
        if not isinstance(value, str):
            whole = isinstance(value, int) or value.is_integer()
            return (str(int(value)), f"{int(value)}.0") if whole else (repr(value),)
        if not self._typed:
            return ()
        if value.lower() in ("true", "false"):
            return (value.lower() == "true",)
        for number in (int, float):
            try:
                return (number(value),)
            except ValueError:
                continue
        return ()
