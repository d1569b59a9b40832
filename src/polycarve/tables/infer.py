"""Find a training table's columns and classes."""

import warnings
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.encode import encode_column, label_frame
from polycarve.tables.frames import Frame
from polycarve.tables.schema import (
    MAX_CLASSES,
    MAX_COLUMNS,
    MAX_LEVELS,
    Column,
    Level,
    sorted_levels,
)

_SUMMARY_ROWS = 20_000  # enough for a median


def as_level(value: Any) -> Level:
    """Return a cell as a value that a model file can hold."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float) else str(value)


def weighted_median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the lower median, which is the same for repeated rows as for weighted ones."""
    if weights is None and 2 * np.count_nonzero(values != 0) < len(values):
        return 0.0  # a sparse column, on which partitioning is slow
    if weights is None:
        return float(np.partition(values, (len(values) - 1) // 2)[(len(values) - 1) // 2])
    order = values.argsort()
    below = weights[order].cumsum()
    return float(values[order[below.searchsorted(below[-1] / 2)]])


def summarise(name: str, cells: np.ndarray, weights: np.ndarray | None = None) -> Column:
    """Describe a number column by statistics that a few wild values do not move."""
    known = ~np.isnan(cells)
    if not known.all():
        cells, weights = cells[known], None if weights is None else weights[known]
    if not len(cells):
        return Column(name)
    low, high, integer = (
        float(cells.min()),
        float(cells.max()),
        bool((cells == cells.round()).all()),
    )
    if len(cells) > _SUMMARY_ROWS:
        picks = np.random.default_rng(0).integers(len(cells), size=_SUMMARY_ROWS)
        cells, weights = cells[picks], None if weights is None else weights[picks]
    middle = weighted_median(cells, weights)
    away = np.abs(cells / 2 - middle / 2)  # halves cannot overflow
    moved = away > 0
    scale = high / 2 - low / 2
    if moved.any():
        typical = weighted_median(away[moved], None if weights is None else weights[moved])
        spread = np.average((np.minimum(away / 8, typical) / typical) ** 2, weights=weights)
        scale = typical * (16 * float(np.sqrt(spread)))
    scale = float(f"{min(scale, 1e307):.3g}") or 1.0
    fill = middle if integer else round(middle, 2 - int(np.floor(np.log10(scale))))
    return Column(name, fill=fill + 0.0, scale=scale, low=low, high=high, integer=integer)


def seen_levels(frame: Frame, j: int) -> frozenset[Level]:
    """Return the levels that some row has."""
    codes, values = frame.factors(j)
    seen = np.flatnonzero(np.bincount(codes + 1)[1:]).tolist()
    check_levels(frame.names[j], len(seen))
    return frozenset(as_level(values[code]) for code in seen)


def check_levels(name: str, count: int) -> None:
    """Refuse a category with too many levels."""
    if count > MAX_LEVELS:
        raise PolycarveError(f"Column {name!r} has over {MAX_LEVELS:,} levels. Drop it.")


def infer_columns(frame: Frame, weights: np.ndarray | None = None) -> tuple[Column, ...]:
    """Describe each column of a training table."""
    if not frame.rows or not frame.width:
        what = "sample" if frame.width else "feature"
        raise PolycarveError(
            f"The table is empty: 0 {what}(s) (shape=({frame.rows}, {frame.width})) while a "
            "minimum of 1 is required. Pass a table with rows, and columns besides the target."
        )
    if frame.width > MAX_COLUMNS:
        raise PolycarveError(f"The table has over {MAX_COLUMNS:,} columns. Drop some.")
    columns = []
    for j, name in enumerate(frame.names):
        content = frame.content(j)
        if content == "number":
            columns.append(summarise(name, encode_column(Column(name), frame, j), weights))
        elif content == "date":
            warnings.warn(
                f"Column {name!r} holds dates and is left out. To use it, turn it into numbers.",
                stacklevel=2,
            )
            columns.append(Column(name, "category"))
        else:
            columns.append(Column(name, "category", levels=sorted_levels(seen_levels(frame, j))))
    return tuple(columns)


def infer_classes(y: Any, sparse_classes: bool = False) -> tuple[tuple[Level, ...], np.ndarray]:
    """Return the sorted classes, and each row's position among them.

    Many classes with hardly a row each are refused as a mistaken target, unless `sparse_classes`.
    """
    codes, values = label_frame(y).factors(0)
    if (codes < 0).any():
        raise PolycarveError(
            f"The target y contains NaN or an empty label, first in row {np.argmax(codes < 0)} "
            "(from 0). Drop the rows that have no label."
        )
    seen = np.flatnonzero(np.bincount(codes))
    labels = [as_level(values[code]) for code in seen]
    for label in labels:
        if isinstance(label, float) and not label.is_integer():
            raise PolycarveError(
                f"Unknown label type: the target is continuous, with values such as {label!r}. "
                "polycarve learns classes: cut the target into a few bands, or give it as text."
            )
    if len(labels) > MAX_CLASSES or (len(labels) > max(50, len(codes) / 2) and not sparse_classes):
        raise PolycarveError(
            f"The target has {len(labels):,} different values in {len(codes):,} rows, so it looks "
            f"continuous or like an identifier. Group it into at most {MAX_CLASSES:,} classes, "
            "each with several rows."
        )
    classes = sorted_levels(set(labels))
    position = {label: k for k, label in enumerate(classes)}
    table = np.zeros(len(values), np.intp)
    table[seen] = [position[label] for label in labels]
    return classes, table[codes]
