"""A term is a weight times an input, and an input is a number that is read from one column."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polycarve.tables.schema import Column


@dataclass(frozen=True, slots=True)
class Input(ABC):
    """One way to read a column. `column` is its position in the net."""

    column: int

    @abstractmethod
    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        """Return the input for encoded cells. Both are float64, of shape (rows,)."""


@dataclass(frozen=True, slots=True)
class Value(Input):
    """A number, held within the column's limits. Missing cells and codes count as the fill."""

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        absent = np.isnan(cells)
        for code in column.special:
            absent |= cells == code
        numbers = cells if column.limits is None else np.clip(cells, *column.limits)
        return np.where(absent, column.fill, numbers)


@dataclass(frozen=True, slots=True)
class Rank(Input):
    """An ordered level's position, from 0. Missing and unseen levels count as the fill."""

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return np.where(cells >= 0, cells, column.fill)


@dataclass(frozen=True, slots=True)
class IsMissing(Input):
    """1 if the cell is missing, otherwise 0."""

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return np.isnan(cells).astype(float)


@dataclass(frozen=True, slots=True)
class IsLevel(Input):
    """1 if a category's cell is the level at this position, otherwise 0."""

    level: int

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return (cells == self.level).astype(float)


@dataclass(frozen=True, slots=True)
class IsCode(Input):
    """1 if a number's cell is this special code, otherwise 0."""

    code: float

    def read(self, column: Column, cells: np.ndarray) -> np.ndarray:
        return (cells == self.code).astype(float)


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
