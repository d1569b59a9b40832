"""What it costs to change a row."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

import numpy as np

from polycarve.reasons.milp.columns import Slope
from polycarve.reasons.milp.domains import Domain, is_amount, same_cell
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import Reader
from polycarve.reasons.milp.program import Linear, Variable, norm_of, total
from polycarve.tables.schema import Column

_LARGEST = 1e150  # a part of an objective is at most this, so that its square is finite


def default_scale(column: Column) -> float:
    """Return the change that costs 1: a number's spread, that of ordered levels, or one switch."""
    if column.ordered:
        evenly_spread = math.sqrt((len(column.levels) ** 2 - 1) / 12) if column.levels else 1.0
        return column.scale or max(evenly_spread, 1.0)
    return (column.kind == "number" and column.scale) or 1.0


def is_on_scale(column: Column, cell: float) -> bool:
    """Say whether a cell is an amount or an ordered level, and so has a position."""
    return cell >= 0 if column.ordered else is_amount(column, cell)


class Square(NamedTuple):
    """The positions of two variables, of which the second is to be the square of the first."""

    root: int
    square: int


class StatedCost(NamedTuple):
    """An expression that equals `(cost / size) ** power`, if `squares` are held to."""

    expression: Linear
    size: float
    power: int
    squares: Sequence[Square] = ()

    def at(self, cost: float) -> float:
        """Return the expression's value at a cost."""
        return np.float64(cost / self.size) ** self.power


@dataclass(frozen=True)
class Cost:
    """The `norm` of the scaled changes from `origin`, an encoded row.

    A column has two parts. Its *move* is the change in position over the scale, where a cell with
    no position is at the fill. Its *switch* is 1 for going to or from such a cell. A category
    with no order has only a switch, of 1 over its scale.
    """

    columns: Sequence[Column]
    origin: np.ndarray
    scales: Mapping[int, float] = field(default_factory=dict)
    norm: float = 1

    def scale(self, j: int) -> float:
        """Return the change in a column that costs 1."""
        return self.scales.get(j) or default_scale(self.columns[j])

    def position(self, j: int, cell: float) -> float:
        """Return where a cell lies on its column's scale."""
        return cell if is_on_scale(self.columns[j], cell) else self.columns[j].fill

    def centre(self, j: int) -> float:
        """Return the origin's position."""
        return self.position(j, float(self.origin[j]))

    def move(self, j: int, cell: float) -> float:
        return abs(self.position(j, cell) - self.centre(j)) / self.scale(j)

    def switch(self, j: int, cell: float) -> float:
        column, start = self.columns[j], float(self.origin[j])
        if same_cell(cell, start) or (is_on_scale(column, cell) and is_on_scale(column, start)):
            return 0.0
        return 1.0 if column.kind == "number" or column.ordered else 1 / self.scale(j)

    def of_cell(self, j: int, cell: float) -> float:
        """Return the cost of changing one cell."""
        return norm_of([self.move(j, cell), self.switch(j, cell)], self.norm)

    def changed(self, row: np.ndarray) -> list[int]:
        """Return the positions at which an encoded row differs from the origin."""
        return np.flatnonzero(
            (row != self.origin) & ~(np.isnan(row) & np.isnan(self.origin))
        ).tolist()

    def of(self, row: np.ndarray) -> float:
        """Return the cost of an encoded row."""
        return norm_of([self.of_cell(j, float(row[j])) for j in self.changed(row)], self.norm)

    def within(self, j: int, domain: Domain, budget: float) -> Domain:
        """Return the part of a column's domain that a budget can reach."""
        reach, centre = budget * self.scale(j), self.centre(j)
        states = tuple(cell for cell in domain.states if self.of_cell(j, cell) <= budget)
        if budget < 1 and not is_amount(self.columns[j], float(self.origin[j])):
            return Domain(states)
        low = max(domain.low, math.nextafter(centre - reach, -math.inf))
        high = min(domain.high, math.nextafter(centre + reach, math.inf))
        return Domain(states, low, high, domain.whole)

    def objective(self, formulation: Formulation, size: float) -> StatedCost:
        """State the cost, in multiples of `size`. Call it after the demands are imposed."""
        program, power = formulation.program, 2 if self.norm == 2 else 1

        def scaled(read: Reader, power: int) -> Reader:
            return lambda cell: min(read(cell) / size, _LARGEST) ** power

        parts, squares = [], []
        for j, variables in formulation.columns.items():
            centre, move = self.centre(j), partial(self.move, j)
            parts.append(variables.least(scaled(partial(self.switch, j), power), centre))
            if not variables.has_moves:
                parts.append(variables.least(scaled(move, power), centre))
                continue
            price = 1 / self.scale(j) / size
            slopes = [Slope(-price, high=centre), Slope(price, low=centre)]
            part = variables.function(scaled(move, 1), slopes)
            if power == 2:
                root, square = (program.add(Variable(0.0, math.inf, "real")) for _ in range(2))
                program.equate(root, part)
                squares.append(Square(*root.terms, *square.terms))
                part = square
            parts.append(part)
        if self.norm != math.inf:
            return StatedCost(total(parts), size, power, squares)
        largest = program.add(Variable(0.0, math.inf, "real"))
        for part in parts:
            if not part.equals(0):
                program.require(largest - part)
        return StatedCost(largest, size, power)
