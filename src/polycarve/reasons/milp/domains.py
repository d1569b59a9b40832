"""What each cell may be, and the bounds that users give for it."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple

from polycarve.errors import PolycarveError
from polycarve.model.parts import Structure
from polycarve.reasons.arguments import by_column, level_cells, number_bounds
from polycarve.tables.schema import UNSEEN, Column

Bounds = Mapping[str, Any] | Literal["training"] | None
MISSING = math.nan


class Domain(NamedTuple):
    """The cells that one column may hold: any of some states, or an amount within a range.

    Attributes
    ----------
    states : tuple of float
        Encoded cells that are no amounts: a level's position, a special code, or `MISSING`.
    low, high : float
        The range of the amounts. By default it is empty, as it is for a category.
    whole : bool
        Amounts are whole numbers.
    """

    states: tuple[float, ...] = ()
    low: float = math.inf
    high: float = -math.inf
    whole: bool = False

    def holds(self, column: Column, cell: float) -> bool:
        """Say whether an encoded cell is in the domain."""
        in_range = self.low <= cell <= self.high and not (self.whole and cell % 1)
        if in_range and is_amount(column, cell):
            return True
        return any(same_cell(cell, state) for state in self.states)

    def only(self, column: Column, cell: float) -> "Domain":
        """Return the part of the domain that is one cell. It may be empty."""
        states = tuple(state for state in self.states if same_cell(state, cell))
        if not is_amount(column, cell):
            return Domain(states)
        return Domain(states, max(self.low, cell), min(self.high, cell), self.whole)


AMOUNTS = Domain((), -math.inf, math.inf)


def same_cell(first: float, second: float) -> bool:
    """Compare encoded cells. Missing equals missing."""
    return first == second or (math.isnan(first) and math.isnan(second))


def distinct(cells: Iterable[float]) -> tuple[float, ...]:
    """Return encoded cells once each, in order."""
    return tuple(dict.fromkeys(MISSING if math.isnan(cell) else float(cell) for cell in cells))


def is_amount(column: Column, cell: float) -> bool:
    """Say whether a cell is a number that is neither missing nor a special code."""
    return column.kind == "number" and not math.isnan(cell) and cell not in column.special


def empty(column: Column) -> tuple[float, ...]:
    """Return the empty cell, unless `predict` refuses a row that has it."""
    return () if column.required else (MISSING,)


def offered_levels(net: Structure, column: Column) -> tuple[float, ...]:
    """Return the levels that an answer may use.

    A fitted net or an order lists them all. Otherwise "some other level" is one.
    """
    listed = range(len(column.levels))
    return distinct(listed if (net.training or column.ordered) and listed else [*listed, UNSEEN])


def training_ranges(net: Structure) -> dict[int, tuple[float, float]]:
    """Return each number's range in training by its position, if it has one."""
    return {
        j: (column.low, column.high)
        for j, column in enumerate(net.columns)
        if column.kind == "number" and column.low is not None and column.high is not None
    }


def named_bounds(net: Structure, bounds: Bounds) -> dict[str, Any]:
    """Return the argument `bounds` as a dict by name, with "training" spelt out."""
    return {net.columns[j].name: ends for j, ends in _by_position(net, bounds).items()}


def _by_position(net: Structure, bounds: Bounds) -> dict[int, Any]:
    if not (isinstance(bounds, str) and bounds == "training"):
        return by_column(net, bounds, "bounds")
    ranges = training_ranges(net)
    if not ranges and any(net.columns[j].kind == "number" for j in net.used_columns):
        raise PolycarveError("The model holds no training ranges. Give bounds by column.")
    return ranges


def read_domains(net: Structure, bounds: Bounds) -> dict[int, Domain]:
    """Return the domain of each column that `bounds` names, by position.

    A range holds amounts only, unless both its ends are one special code.
    """
    domains = {}
    for j, given in _by_position(net, bounds).items():
        column = net.columns[j]
        if column.kind == "category":
            domains[j] = Domain(distinct(level_cells(column, given)))
            continue
        low, high = number_bounds(column, given)
        is_code = low == high and low in column.special
        domains[j] = Domain((low,)) if is_code else Domain((), low, high)
    return domains
