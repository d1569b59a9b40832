"""Tables as float64 matrices: NaN for missing, a level's code for a category."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.tables.cells.dates import days_from_numbers
from polycarve.tables.cells.words import missing_words
from polycarve.tables.frames import Encoded, Frame, Typed, as_frame
from polycarve.tables.notes import CORRECT_IT, note, quoted
from polycarve.tables.options import TableOptions
from polycarve.tables.schema import UNSEEN, Column, Level

_FAR_DAYS = 1e6  # no date lies so many days from another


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


def infinity_error(name: str, row: int | str) -> PolycarveError:
    """Return the error for an infinite cell, given its row's position or description."""
    place = row if isinstance(row, str) else f"row {row} (from 0)"
    return PolycarveError(
        f"Column {name!r} has an infinite value in {place}. "
        "Replace infinity with a number, or leave the cell empty."
    )


def refuse_infinity(name: str, cells: np.ndarray, place: Callable[[int], Any] = int) -> np.ndarray:
    """Return a column's cells, if none is infinite. `place` describes a row."""
    if np.count_nonzero(infinite := np.isinf(cells)):
        raise infinity_error(name, place(int(infinite.argmax())))
    return cells


def stand_in_remedy(column: Column) -> str:
    """Say how to give a required column a stand-in."""
    name = column.name if column.name.isidentifier() else f"`{column.name}`"
    value = "LEVEL" if column.ordered else "NUMBER"
    return f"Add this line to the rules, with the value to use: missing counts as: {name} = {value}"


def refuse_missing(
    column: Column, cells: np.ndarray, place: Callable[[int], Any] = "row {} (from 0)".format
) -> np.ndarray:
    """Return a column's encoded cells, unless one needs a stand-in that the column lacks."""
    if column.required and (absent := ~(cells >= 0) if column.ordered else np.isnan(cells)).any():
        raise PolycarveError(
            f"Column {column.name!r} has no {'known level' if column.ordered else 'value'} in "
            f"{place(int(absent.argmax()))}, and the rules do not say what that counts as. "
            + stand_in_remedy(column)
        )
    return cells


def encode_column(column: Column, frame: Frame, j: int) -> np.ndarray:
    """Return the frame's column `j` as the model's `column` sees it: float64, of shape (rows,)."""
    if isinstance(frame, Encoded):
        return frame.data[:, j]
    if column.kind == "number":
        cells = refuse_infinity(column.name, read_numbers(column, frame, j), frame.place)
        return refuse_missing(column, cells, frame.place)
    codes, values = frame.factors(j)
    table = [*map(column.code, values), np.nan]
    for k, value in enumerate(values if UNSEEN in table else ()):
        if table[k] == UNSEEN:
            table[k] = _unlisted(column, value)
    return refuse_missing(column, np.array(table)[codes], frame.place)


def _unlisted(column: Column, value: object) -> float:
    """Return the code of a cell that is no level."""
    if column.means_missing(value):
        return np.nan
    if len(near := column.lookalikes(value)) == 1 and not column.spelling.keep_case:
        note(
            f"{quoted(value)} in column {column.name!r} counts as unseen, though it differs from "
            f"the level {quoted(near[0])} only in spelling. If it is that level, spell it so."
        )
    return UNSEEN


def holds_words(frame: Frame, j: int) -> bool:
    """Say whether a column must be parsed before it gives numbers."""
    content = frame.content(j)
    if content in ("category", "nested"):
        return any(isinstance(value, str) for value in frame.factors(j)[1])
    return content == "text"


def read_numbers(column: Column, frame: Frame, j: int) -> np.ndarray:
    """Return cells of any type as a number column's values, by the spelling that it has stored."""
    if not holds_words(frame, j):
        return frame.numbers(j) if isinstance(frame, Typed) else convert_numbers(column, frame, j)
    from polycarve.tables.cells.parse import parse_column
    from polycarve.tables.cells.spelling import TextSample

    options = TableOptions(missing=column.spelling.missing)
    column = TextSample(frame, j, options).respell(column)
    cells = parse_column(column, frame, j, missing_words(options))
    return convert_numbers(column, frame.with_cells(as_frame(cells.to_frame())), 0)


def convert_numbers(column: Column, frame: Frame, j: int) -> np.ndarray:
    """Return numbers, dates or durations in the column's own unit, with NaN for missing."""
    spelling = column.spelling
    if column.verbatim and not spelling.time_unit and frame.content(j) != "clock":
        return frame.numbers(j)
    content = frame.content(j)
    unit = spelling.time_unit or ("hours" if content == "clock" and not column.date else "days")
    cells = frame.numbers(j, unit)
    if content != "number":
        return cells
    if spelling.missing_numbers:
        cells = np.where(np.isin(cells, spelling.missing_numbers), np.nan, cells)
    if not spelling.date_form:
        return cells
    days = days_from_numbers(cells, spelling.date_form)
    if column.low is not None:  # a model's own answers, such as counterfactuals, are in days
        apart = np.nan_to_num(np.abs(days - column.fill), nan=_FAR_DAYS)
        days = np.where(np.abs(cells - column.fill) < apart, cells, days)
    if (bad := np.isnan(days) & ~np.isnan(cells)).any():
        raise frame.cell_error(j, bad, "which is not a date", CORRECT_IT)
    return days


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
    if type(y).__module__.startswith("pyarrow"):
        y = y.to_numpy(zero_copy_only=False)
    if hasattr(y, "to_frame"):
        return as_frame(y.to_frame())
    return Frame(np.asarray(y, object if isinstance(y, list | tuple) else None).reshape(-1, 1))


def encode_labels(classes: Sequence[Level], y: Any) -> np.ndarray:
    """Return each label's position among `classes`; -1 if it is missing or not a class.

    No export reads labels, so any spelling of a class counts, such as `>50k.` for `>50K`.
    """
    codes, values = label_frame(y).factors(0)
    column = Column("", "category", levels=tuple(classes))

    def find(label: object) -> int:
        code = column.code(label)
        near = column.lookalikes(label) if code == UNSEEN else []
        return column.code(near[0]) if len(near) == 1 else code

    return np.array([*map(find, values), UNSEEN], np.intp)[codes]
