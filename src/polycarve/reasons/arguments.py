"""Turns what a user names (columns, classes, rows, bounds) into positions and numbers."""

import math
from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.model.arguments import column_indices
from polycarve.model.parts import Structure
from polycarve.tables.encode import decode, encode, locate, stand_in_remedy, unseen_level
from polycarve.tables.frames import Frame, as_frame, is_missing
from polycarve.tables.schema import UNSEEN, Column, Level

Cell = Level | None


def by_column(net: Structure, values: Any, what: str) -> dict[int, Any]:
    """Return by position a dict by column, or a sequence with an item for every column."""
    if values is None:
        return {}
    if hasattr(values, "keys"):
        return dict(zip(column_indices(net, values.keys()), dict(values).values(), strict=True))
    if isinstance(values, str) or not hasattr(values, "__len__") or len(values) != len(net.columns):
        raise PolycarveError(
            f"{what} must be a dict by column, or have one item for each of the model's "
            f"{len(net.columns)} columns."
        )
    return dict(enumerate(values))


def as_table(rows: Any) -> Frame:
    """View a table, or one row: a dict, a list, a flat array or a pandas Series."""
    if isinstance(rows, list | tuple):
        nested = len(rows) > 0 and isinstance(rows[0], list | tuple | np.ndarray | Mapping)
        rows = rows if nested else [rows]
    elif getattr(rows, "ndim", 2) == 1:
        rows = rows.to_frame().T if hasattr(rows, "to_frame") else rows.reshape(1, -1)
    return as_frame(rows)


def one_row(net: Structure, row: Any) -> tuple[np.ndarray, dict[str, Cell]]:
    """Return one row encoded, and by column name with unseen levels as they were given."""
    frame = as_table(row)
    if frame.rows != 1:
        raise PolycarveError(f"Expected one row, got {frame.rows}. Pass them one at a time.")
    encoded = np.ascontiguousarray(encode(net.columns, frame)[0])
    cells = decode(net.columns, encoded)
    for column, j, cell in zip(net.columns, locate(net.columns, frame), encoded, strict=True):
        if column.kind == "category" and cell == UNSEEN:
            codes, values = frame.factors(j)
            value = values[codes[0]]
            cells[column.name] = value if isinstance(value, str | int | float) else str(value)
    return encoded, cells


def number_bounds(column: Column, bounds: Any) -> tuple[float, float]:
    """Return a `(low, high)` pair as floats; None is no bound. Dates are accepted."""
    if isinstance(bounds, str) or not hasattr(bounds, "__len__") or len(bounds) != 2:
        raise PolycarveError(
            f"The bounds of {column.name!r} are {bounds!r}. Give (low, high), with None for no "
            "bound."
        )
    low, high = (
        end if bound is None else _bound(column, bound)
        for bound, end in zip(bounds, (-math.inf, math.inf), strict=True)
    )
    if not low <= high or low == math.inf or high == -math.inf:
        raise PolycarveError(
            f"The bounds of {column.name!r} contradict each other: no number is at least {low:g} "
            f"and at most {high:g}. Give (low, high)."
        )
    return low, high


def _bound(column: Column, bound: Any) -> float:
    if isinstance(bound, float):
        return float(bound)
    try:
        return float(encode([column], {column.name: bound})[0, 0])
    except PolycarveError:
        raise PolycarveError(f"A bound of {column.name!r} is {bound!r}. Give a number.") from None


def level_cells(column: Column, levels: Any) -> list[float]:
    """Encode one level or several. None is missing."""
    several = isinstance(levels, Iterable) and not isinstance(levels, str)
    cells = []
    for level in levels if several else [levels]:
        level = level.item() if isinstance(level, np.generic) else level
        cells.append(math.nan if is_missing(level) else float(column.code(level)))
        if column.required and not cells[-1] >= 0:
            raise PolycarveError(stand_in_remedy(column))
        if cells[-1] == UNSEEN and level != unseen_level(column):
            raise PolycarveError(
                f"Column {column.name!r} has no level {level!r}. "
                + suggest(level, [*column.levels, unseen_level(column)])
            )
    if not cells:
        raise PolycarveError(f"The bounds of {column.name!r} allow no level. List at least one.")
    return cells


def number_range(ends: Any) -> tuple[float, float]:
    """Return a range of predictions, given as `(low, high)` with None for no end."""
    pair = isinstance(ends, tuple | list | np.ndarray) and len(ends) == 2
    if pair and all(end is None or isinstance(end, Real) for end in ends):
        low = -math.inf if ends[0] is None else float(ends[0])
        high = math.inf if ends[1] is None else float(ends[1])
        if low <= high and (math.isfinite(low) or math.isfinite(high)):
            return low, high
    raise PolycarveError(
        f"This model predicts a number, and {ends!r} is no range. Give (low, high), with None "
        "for an open end."
    )


def allowance(net: Structure, within: Any) -> float:
    """Return the argument `within`: by how much two predicted numbers may differ."""
    if not isinstance(within, Real) or not 0 <= float(within) < math.inf:
        raise PolycarveError(f"within is {within!r}. Give a number from 0 up.")
    if within and not net.is_regressor:
        raise PolycarveError("within applies to a predicted number, not to classes. Leave it out.")
    return float(within)


def scales(net: Structure, scale: Any) -> dict[int, float]:
    """Return the scales that the user gives: one number for all, a dict, or one a column."""
    if isinstance(scale, int | float):
        scale = [scale] * len(net.columns)
    given = by_column(net, scale, "scale")
    for j, value in given.items():
        if not isinstance(value, int | float | np.number) or not 1e-300 < value < 1e300:
            raise PolycarveError(
                f"The scale of {net.columns[j].name!r} is {value!r}. Give a positive number; to "
                "keep a column as it is, freeze it."
            )
    return {j: float(value) for j, value in given.items()}


def seconds(time_limit: float | None) -> float:
    """Return a time limit in seconds; None is no limit."""
    if time_limit is None:
        return math.inf
    if not isinstance(time_limit, int | float) or not time_limit >= 0:
        raise PolycarveError(f"time_limit is {time_limit!r}. Give seconds, or None for no limit.")
    return time_limit
