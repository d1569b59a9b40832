"""Flags that say something about a model's columns, such as `--bounds debt=0..2000`."""

import argparse
import datetime
import re
from collections.abc import Container
from contextlib import suppress
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index, column_indices
from polycarve.model.net import PolytopeNet
from polycarve.reasons.arguments import number_range
from polycarve.reasons.milp.domains import named_bounds

_RANGE = re.compile(r"(.*?)\.\.(.*)|([^:T ]*):([^:]*)")  # a time of day has colons too


def split(text: str, known: Container[Any]) -> list[str]:
    """Split at commas, unless the whole is a name."""
    return [text] if text in known else [p if p in known else p.strip() for p in text.split(",")]


def assignment(net: PolytopeNet, text: str) -> tuple[int, str | None]:
    """Split `COLUMN=VALUE` or a lone `COLUMN`, where the name may itself hold an equals sign."""
    names = [c.name for c in net.columns if f"{text}=".startswith(f"{c.name}=")]
    name = max(names, key=len, default=text.partition("=")[0])
    j = column_indices(net, [name if names else name.strip()])[0]
    return j, None if text == name else text[len(name) + 1 :]


def number(net: PolytopeNet, j: int, text: str | None) -> Any:
    """Read a number, or a date for a column of dates."""
    column, text = net.columns[j], (text or "").strip()
    with suppress(ValueError):
        return float(text)
    with suppress(ValueError):
        if column.date:
            return datetime.datetime.fromisoformat(text)
    raise PolycarveError(f"Cannot read {text!r} for {column.name!r}. Give a number.")


def _ends(text: str) -> list[str]:
    """Split `LOW..HIGH`, where an end may be empty. A lone value is both ends."""
    span = _RANGE.fullmatch(text)
    return [end.strip() for end in span.groups() if end is not None] if span else [text] * 2


def wanted(net: PolytopeNet, text: str) -> Any:
    """Read a class, or for a regressor a range `LOW..HIGH` as `(low, high)`."""
    if not net.is_regressor:
        return net.classes[class_index(net, text)]
    with suppress(ValueError):
        if _RANGE.fullmatch(text):
            ends = tuple(float(end) if end else None for end in _ends(text))
            number_range(ends)
            return ends
    raise PolycarveError(
        f"This model predicts a number, and {text!r} is no range. Write LOW..HIGH, LOW.. or ..HIGH."
    )


def add_bounds(group: argparse._ArgumentGroup) -> None:
    """Add the flags that `read_bounds` reads."""
    group.add_argument(
        "--bounds",
        action="append",
        default=[],
        metavar="A=LOW..HIGH",
        help="a number's range (an end may be left out), A=VALUE, or A=LEVEL,LEVEL",
    )
    group.add_argument(
        "--training-bounds",
        action="append_const",
        const="training",
        dest="bounds",
        help="keep other numbers within their range in training",
    )


def read_bounds(net: PolytopeNet, texts: list[str]) -> dict[str, Any]:
    """Return ranges and allowed levels by column. The word "training" gives the others' ranges."""
    bounds = named_bounds(net, "training" if "training" in texts else None)
    for text in (text for text in texts if text != "training"):
        j, value = assignment(net, text)
        column = net.columns[j]
        if not value and (value is None or column.kind == "number"):
            raise PolycarveError(
                f"--bounds {text} gives no bound. Write COLUMN=LOW..HIGH or COLUMN=LEVEL,LEVEL."
            )
        if column.kind == "category":
            bounds.setdefault(column.name, []).extend(split(value, column.levels))
        else:
            ends = _ends(value)
            bounds[column.name] = [number(net, j, end) if end else None for end in ends]
    return bounds
