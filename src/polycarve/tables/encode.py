"""Tables as float64 matrices: NaN for missing, a level's code for a category."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.tables.frames import Encoded, Frame, as_frame
from polycarve.tables.schema import UNSEEN, Column, Level, LevelIndex


def locate(columns: Sequence[Column], frame: Frame) -> Sequence[int]:
    """Return each column's position in the frame: by name if it has names, else in order."""
    if frame.named:
        position = {name: j for j, name in enumerate(frame.names)}
        absent = [column.name for column in columns if column.name not in position]
        if not absent:
            return [position[column.name] for column in columns]
        trained_unnamed = all(column.name == f"x{j}" for j, column in enumerate(columns))
        if not (trained_unnamed and len(absent) == len(columns) == frame.width):
            more = f" and {len(absent) - 1} more" if len(absent) > 1 else ""
            spare = sorted(position.keys() - {column.name for column in columns})
            hint = suggest(absent[0], spare) if spare else ""
            raise PolycarveError(
                f"The table lacks the model's column {absent[0]!r}{more}. Add or rename it. "
                + (hint if hint.startswith("Did") else "")
            )
    if frame.width != len(columns):
        raise PolycarveError(
            f"X has {frame.width} features, but PolytopeNet is expecting {len(columns)} features "
            "as input. Pass every training column, in order."
        )
    return range(len(columns))


def infinity_error(name: str, row: int) -> PolycarveError:
    """Return the error for an infinite cell."""
    return PolycarveError(
        f"Column {name!r} has an infinite value in row {row} (from 0). "
        "Replace infinity with a number, or leave the cell empty."
    )


def refuse_infinity(name: str, cells: np.ndarray) -> np.ndarray:
    """Return a column's cells, if none is infinite."""
    if np.count_nonzero(infinite := np.isinf(cells)):
        raise infinity_error(name, int(infinite.argmax()))
    return cells


def encode_column(column: Column, frame: Frame, j: int) -> np.ndarray:
    """Return the frame's column `j` as the model's `column` sees it."""
    if isinstance(frame, Encoded):
        return frame.data[:, j]
    if column.kind == "category":
        codes, values = frame.factors(j)
        return np.array([*map(column.code, values), np.nan])[codes]
    return refuse_infinity(column.name, frame.numbers(j))


def encode(columns: Sequence[Column], X: Any, only: Sequence[int] | None = None) -> np.ndarray:
    """Return `X` as a float64 matrix with one column for each of `columns`, or of `only` some.

    A missing cell is NaN. A category is its level's position, or -1 for an unseen level.
    """
    frame = as_frame(X)
    position = locate(columns, frame)
    chosen = range(len(columns)) if only is None else only
    matrix = np.empty((frame.rows, len(chosen)), order="F")
    for k, j in enumerate(chosen):
        matrix[:, k] = encode_column(columns[j], frame, position[j])
    return matrix


def decode(columns: Sequence[Column], row: Sequence[float] | np.ndarray) -> dict[str, Level | None]:
    """Return one encoded row by column name. Missing is None."""
    cells: dict[str, Level | None] = {}
    for column, cell in zip(columns, row, strict=True):
        if np.isnan(cell):
            cells[column.name] = None
        elif column.kind == "number":
            cells[column.name] = float(cell)
        else:
            cells[column.name] = column.levels[int(cell)] if cell >= 0 else unseen_level(column)
    return cells


def unseen_level(column: Column) -> str:
    """Return a level that the column does not list."""
    level = "(other)"
    while column.code(level) != UNSEEN:
        level = f"({level})"
    return level


def label_frame(y: Any) -> Frame:
    """View labels as a table of one column."""
    if isinstance(y, Frame):
        return y
    if hasattr(y, "to_frame"):
        return as_frame(y.to_frame())
    return Frame(np.asarray(y, object if isinstance(y, list | tuple) else None).reshape(-1, 1))


def encode_labels(classes: Sequence[Level], y: Any) -> np.ndarray:
    """Return each label's position among `classes`; -1 if it is missing or not a class."""
    codes, values = label_frame(y).factors(0)
    return np.array([*map(LevelIndex(classes).find, values), UNSEEN], np.intp)[codes]
