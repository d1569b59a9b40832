"""A term is a weight times an input, and an input is a number that is read from one column."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from math import isnan, nan
from typing import ClassVar, NamedTuple, Self

import numpy as np

from polycarve.tables.schema import Column, Level


class Input(ABC):
    """One way to read a column. `column` is its position in the net."""

    __slots__ = ()
    column: int
    is_indicator: ClassVar[bool] = True  # it is 0 or 1
    is_number: ClassVar[bool] = False  # it is a number's own value, which can move by any amount
    is_rank: ClassVar[bool] = False  # it is the position of an ordered level

    @property
    def cell(self) -> float:
        """The encoded cell at which an indicator is 1: a level's position, a code, or NaN."""
        return nan

    @abstractmethod
    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        """Return the input for encoded cells. Both are float64, of shape (rows,)."""

    @abstractmethod
    def read_one(self, column: Column, cell: float) -> float:
        """Return the same for one cell, without the cost of an array."""

    @abstractmethod
    def suits(self, column: Column) -> bool:
        """Say whether the column can be read in this way."""

    def level_in(self, column: Column) -> Level | None:
        """Return the level that it tests for, or None if it is no test of a level."""
        return column.levels[self.level] if isinstance(self, IsLevel) else None

    def on_column(self, column: int) -> Self:
        """Return the same input for a column that has moved to another position."""
        return replace(self, column=column)  # type: ignore[type-var]


@dataclass(frozen=True, slots=True)
class Value(Input):
    """A number, held within the column's limits. Missing cells and codes count as the fill."""

    column: int
    is_indicator: ClassVar[bool] = False
    is_number: ClassVar[bool] = True

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        absent = np.isnan(cells)
        for code in column.special:
            absent |= cells == code
        numbers = cells if column.limits is None else np.clip(cells, *column.limits)
        return np.where(absent, column.fill, numbers)

    def read_one(self, column: Column, cell: float) -> float:
        if isnan(cell) or cell in column.special:
            return column.fill
        return cell if column.limits is None else min(max(cell, column.limits[0]), column.limits[1])

    def suits(self, column: Column) -> bool:
        return column.kind == "number"


@dataclass(frozen=True, slots=True)
class Rank(Input):
    """An ordered level's position, from 0. Missing and unseen levels count as the fill."""

    column: int
    is_indicator: ClassVar[bool] = False
    is_rank: ClassVar[bool] = True

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return np.where(cells >= 0, cells, column.fill)

    def read_one(self, column: Column, cell: float) -> float:
        return cell if cell >= 0 else column.fill

    def suits(self, column: Column) -> bool:
        return column.kind == "category" and column.ordered


@dataclass(frozen=True, slots=True)
class IsMissing(Input):
    """1 if the cell is missing, otherwise 0."""

    column: int

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return np.isnan(cells).astype(float)

    def read_one(self, column: Column, cell: float) -> float:
        return float(isnan(cell))

    def suits(self, column: Column) -> bool:
        return True


@dataclass(frozen=True, slots=True)
class IsLevel(Input):
    """1 if a category's cell is the level at this position, otherwise 0."""

    column: int
    level: int

    @property
    def cell(self) -> float:
        return self.level

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return (cells == self.level).astype(float)

    def read_one(self, column: Column, cell: float) -> float:
        return float(cell == self.level)

    def suits(self, column: Column) -> bool:
        return column.kind == "category" and self.level in range(len(column.levels))


@dataclass(frozen=True, slots=True)
class IsCode(Input):
    """1 if a number's cell is this special code, otherwise 0."""

    column: int
    code: float

    @property
    def cell(self) -> float:
        return self.code

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return (cells == self.code).astype(float)

    def read_one(self, column: Column, cell: float) -> float:
        return float(cell == self.code)

    def suits(self, column: Column) -> bool:
        return column.kind == "number" and self.code in column.special


class Term(NamedTuple):
    """A weight times an input."""

    input: Input
    weight: float


class Plane(NamedTuple):
    """Fires when the sum of its terms is greater than its threshold.

    The sum is in float64, from left to right, and each product is rounded before it is added.
    """

    terms: tuple[Term, ...]
    threshold: float


class Condition(NamedTuple):
    """One side of a plane: `sum > threshold` if `fires`, else `sum <= threshold`."""

    plane: int
    fires: bool = True
