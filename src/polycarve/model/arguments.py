"""Checks of the arguments that many functions take: counts, labels, classes, columns."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.model.parts import Structure
from polycarve.tables.schema import UNSEEN, LevelIndex


def whole_number(name: str, value: Any, least: int = 1) -> int:
    """Return an argument that counts something."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer) or value < least:
        raise PolycarveError(
            f"{name} is {value!r}, but {name} must be a whole number from {least}."
        )
    return int(value)


def check_labels(labels: int, rows: int) -> None:
    """Refuse a count of labels that is not the count of rows."""
    if labels != rows:
        raise PolycarveError(f"X has {rows} rows and y has {labels}. Give one label a row.")


def class_index(net: Structure, label: Any) -> int:
    """Return the position of a class."""
    label = label.item() if isinstance(label, np.generic) else label
    k = LevelIndex(net.classes).find(label)
    if k == UNSEEN:
        raise PolycarveError(f"The model has no class {label!r}. {suggest(label, net.classes)}")
    return k


def column_indices(net: Structure, names: str | int | Iterable[Any] | None) -> list[int]:
    """Return the positions of columns given by name or position; one may stand alone."""
    position: dict[Any, int] = {column.name: j for j, column in enumerate(net.columns)}
    found = []
    for name in [names] if isinstance(names, str | int) else () if names is None else names:
        if isinstance(name, int | np.integer) and 0 <= name < len(net.columns):
            found.append(int(name))
        elif isinstance(name, str) and name in position:
            found.append(position[name])
        else:
            raise PolycarveError(f"The model has no column {name!r}. {suggest(name, position)}")
    return found
