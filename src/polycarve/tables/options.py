"""What the user may say about a table's columns, in Python and in the shell alike."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from polycarve.errors import PolycarveError, check_choice

CHOICES = {
    "decimal": (".", ","),
    "percent": ("points", "fraction"),
    "date_order": ("dmy", "mdy"),
    "case": ("merge", "keep"),
    "task": ("auto", "classification", "regression"),
}
_WORD_LISTS = ("missing", "not_missing")
_COLUMN_LISTS = ("drop", "columns", "categorical", "numeric")
# The fields that are also parameters of the estimators.
ESTIMATOR_OPTIONS = (
    *_COLUMN_LISTS,
    *("dates", "special", "ordered"),
    *_WORD_LISTS,
    *("decimal", "percent", "date_order", "case"),
)


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """How to treat a table. Each field is a flag of the same name, and None means "work it out".

    A column is given by its name, or by its position from 0.

    Attributes
    ----------
    target, weight, group, time : str or None
        The columns with these roles, which are no features.
    task : {"classification", "regression"} or None
        Whether the target holds classes or a number.
    drop, columns : list of columns
        The columns to leave out, or the only ones to use.
    categorical, numeric : list of columns
        The columns to read as levels, or as numbers.
    dates : bool
        Use dates, as days since 1970-01-01.
    special : dict of column to list of float, or "none"
        Each column's special codes, in place of those that would be found. A plain list serves
        for every column, and a text such as `"months=-7,-9"` for one.
    ordered : dict of column to list of levels, or list of columns
        Categories whose levels have an order, with the levels from the lowest up. A text such as
        `"size=S,M,L"` serves for one.
    missing, not_missing : list of str or float
        More cells that mean "missing", and words that do not.
    decimal : {".", ","} or None
    percent : {"points", "fraction"} or None
        Whether 12% is 12 or 0.12.
    date_order : {"dmy", "mdy"} or None
    case : {"merge", "keep"} or None
        Whether `Yes` and `yes` are one level.
    """

    target: str | None = None
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    task: str | None = None
    drop: Sequence[str | int] = ()
    columns: Sequence[str | int] = ()
    categorical: Sequence[str | int] = ()
    numeric: Sequence[str | int] = ()
    dates: bool = False
    special: Any = None  # becomes a dict of tuples, in which the key None is every column
    ordered: Any = None  # likewise
    missing: Sequence[str] = ()
    not_missing: Sequence[str] = ()
    decimal: str | None = None
    percent: str | None = None
    date_order: str | None = None
    case: str | None = None

    def __post_init__(self) -> None:
        for name, choices in CHOICES.items():
            if (value := getattr(self, name)) is not None:
                check_choice(f"{name} setting", value, choices)
        settled = {
            "task": None if self.task == "auto" else self.task,
            "special": _special_codes(self.special),
            "ordered": _orders(self.ordered),
            **{name: tuple(map(str, _listed(getattr(self, name)))) for name in _WORD_LISTS},
            **{name: _listed(getattr(self, name)) for name in _COLUMN_LISTS},
        }
        for name, value in settled.items():
            object.__setattr__(self, name, value)

    @property
    def missing_numbers(self) -> tuple[float, ...]:
        """The numbers among the cells that mean "missing"."""
        words = [word.replace(",", ".") for word in self.missing]
        return tuple(sorted({n for n in map(_as_float, words) if n is not None}))


def _listed(value: Any) -> tuple[Any, ...]:
    """Return None as no items, and a lone word or number as one."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)


def _as_float(word: Any) -> float | None:
    try:
        return float(word) if math.isfinite(float(word)) else None
    except (TypeError, ValueError):
        return None


def _special_codes(given: Any) -> dict[Any, tuple[float, ...]]:
    pairs: list[tuple[Any, Any]] = list(given.items()) if isinstance(given, Mapping) else []
    for item in () if isinstance(given, Mapping) else _listed("none" if given is False else given):
        column, sign, codes = str(item).rpartition("=")
        pairs.append((column if sign else None, codes))
    found: dict[Any, tuple[float, ...]] = {}
    for column, codes in pairs:
        words = codes.split(",") if isinstance(codes, str) else _listed(codes)
        values = [_as_float(word) for word in words if word not in ("", "none")]
        if None in values:
            raise PolycarveError(
                f"Special codes are numbers, not {codes!r}. Write them as in --special age=-9,999."
            )
        found[column] = tuple(sorted({*found.get(column, ()), *values}))  # type: ignore[arg-type]
    return found


def _orders(given: Any) -> dict[Any, tuple[Any, ...]]:
    found = dict(given) if isinstance(given, Mapping) else {}
    for item in () if isinstance(given, Mapping) else _listed(given):
        if isinstance(item, numbers.Integral) or "=" not in item:
            found[item] = ()
        else:
            column, _, levels = item.partition("=")
            found[column] = [level.strip() for level in levels.split(",")]
    for column, levels in found.items():
        found[column] = levels = _listed(levels)
        if len(set(levels)) < len(levels):
            raise PolycarveError(f"The order of {column!r} lists a level twice. List each once.")
    return found
