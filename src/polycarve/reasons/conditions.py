"""One condition applied to one row, in numbers and in words."""

import math
import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycarve.model import text
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Region
from polycarve.model.planes import columns_of, is_cut, row_sum
from polycarve.model.terms import Condition, Plane, Value
from polycarve.reasons.arguments import Cell
from polycarve.reasons.milp.domains import is_amount
from polycarve.reasons.milp.outline import value_terms
from polycarve.reasons.words import format_cell, format_part, format_short
from polycarve.tables.schema import UNSEEN, Column

_FEW_COLUMNS = 3  # a sum of more gets a line for each


@dataclass(frozen=True)
class Push:
    """What one column adds to a sum. A number counts from the value that stands in for it."""

    column: str
    amount: float
    words: str


@dataclass(frozen=True)
class ConditionCheck:
    """One condition, applied to one row.

    Attributes
    ----------
    text : str
        The condition, as the rules print it.
    holds : bool
    values : dict
        The row's cells that it reads; None is missing.
    total, slack : float or None
        The printed sum, and how far it is inside (+) or outside (-) the threshold, in the
        sum's own units. None for a test of levels or of missingness.
    words : str
        The same, in a sentence.
    pushes : tuple of Push
        For a sum of over three columns, each column's part, which `words` then leaves out. The
        one that pushes most towards the row's side of the threshold comes first.
    """

    text: str
    holds: bool
    values: dict[str, Cell]
    total: float | None
    slack: float | None
    words: str
    pushes: tuple[Push, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        pushes = tuple(dict(vars(push)) for push in self.pushes)
        return vars(self) | {"values": dict(self.values), "pushes": pushes}

    def lines(
        self, indent: str, opening: str = "", joint: str = ": ", most: int | None = None
    ) -> list[str]:
        """Write the text and the words, and under them up to `most` pushes."""
        whole = indent + opening + self.text + joint + self.words
        if not self.pushes:
            return [whole]
        deeper, shown = indent + "    ", self.pushes[:most]
        lines = textwrap.wrap(
            whole + ":", text.WIDTH, subsequent_indent=deeper, break_on_hyphens=False
        )
        amounts = [format_part(push.amount) for push in shown]
        width = max(map(len, amounts))
        lines += (f"{deeper}{a:>{width}}  {p.words}" for a, p in zip(amounts, shown, strict=True))
        rest = len(self.pushes) - len(shown)
        return lines + [f"{deeper}and {rest} more"] * bool(rest)


class Checker:
    """Applies a net's conditions to one row, each at most once: rules share them."""

    def __init__(self, net: PolytopeNet, row: np.ndarray, cells: dict[str, Cell]) -> None:
        self.net, self._row, self._cells = net, row.tolist(), cells
        self._fires = net.sides(row[None], encoded=True)[0].tolist()
        self._checks: dict[Condition, ConditionCheck] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checker) and (self._cells, self.net) == (other._cells, other.net)

    def first_failure(self, region: Region) -> Condition | None:
        """Return the first condition that keeps the row out of a region, if one does."""
        return next((c for c in region.conditions if self._fires[c.plane] != c.fires), None)

    def check(self, condition: Condition) -> ConditionCheck:
        if condition not in self._checks:
            holds = self._fires[condition.plane] == condition.fires
            self._checks[condition] = _check(self.net, condition, holds, self._row, self._cells)
        return self._checks[condition]


def _check(
    net: PolytopeNet, condition: Condition, holds: bool, row: list[float], cells: dict[str, Cell]
) -> ConditionCheck:
    plane, _ = text.as_printed(net, condition)
    columns = {j: net.columns[j] for j in columns_of(plane.terms)}
    valued = columns_of(value_terms(plane.terms))
    values = {column.name: cells[column.name] for column in columns.values()}
    said = {j: fact(column, cells[column.name], j in valued) for j, column in columns.items()}
    facts, printed = ", ".join(said.values()), text.format_condition(net, condition)
    if len(columns) == 1 and not valued:
        return ConditionCheck(printed, holds, values, None, None, facts)
    total = row_sum(net.columns, plane.terms, row)
    gap = abs(total - plane.threshold)
    plain = is_cut(plane) and plane.terms[0].weight == 1
    days = " days" if plain and columns[valued[0]].date else ""
    way = "to spare" if holds else "too high" if total > plane.threshold else "too low"
    room = f"{format_short(gap)}{days} {way}" if gap else "exactly on the threshold"
    shown, slack = format_short(total, plane.threshold), gap if holds else 0.0 - gap
    if len(columns) > _FEW_COLUMNS:
        pushes = _pushes(net, plane, row, said, rising=total > plane.threshold)
        return ConditionCheck(
            printed, holds, values, total, slack, f"the sum is {shown}, {room}", pushes
        )
    words = f"{facts}, {room}" if plain else f"the sum is {shown}, {room} ({facts})"
    return ConditionCheck(printed, holds, values, total, slack, words)


def _pushes(
    net: PolytopeNet, plane: Plane, row: list[float], said: dict[int, str], rising: bool
) -> tuple[Push, ...]:
    amounts, words = dict.fromkeys(said, 0.0), dict(said)
    for term in plane.terms:
        amounts[term.input.column] += row_sum(net.columns, [term], row)
    for source, weight in value_terms(plane.terms):
        j, column = source.column, net.columns[source.column]
        amounts[j] -= weight * column.fill
        words[j] = said[j] + against_usual(column, row[j])
    order = sorted(said, key=amounts.__getitem__, reverse=rising)
    return tuple(Push(net.columns[j].name, amounts[j], words[j]) for j in order)


def against_usual(column: Column, cell: Any) -> str:
    """Return the words that set an amount beside its column's fill, if that says something."""
    if cell is not None and is_amount(column, cell) and column.fill not in (0, cell):
        return f", against a usual {text.format_value(column, column.fill)}"
    return ""


def shortened(net: PolytopeNet, j: int, cell: Any) -> Any:
    """Return a decoded cell without the digits that neither a reader nor a threshold needs."""
    column = net.columns[j]
    if not isinstance(cell, float) or not is_amount(column, cell) or column.date:
        return cell
    cuts = (p for p in net.planes if is_cut(p) and p.terms[0].input.column == j)
    marks = [plane.threshold / plane.terms[0].weight for plane in cuts]
    marks += [*column.special, *(column.limits or ())]
    if float(f"{cell:.10g}") == cell or cell.is_integer():
        return cell
    return float(format_short(cell, *marks))


def fact(column: Column, cell: Any, valued: bool) -> str:
    """Say what a decoded cell is. If a sum reads its amount, also say what it counts as."""
    words = f"{text.format_name(column.name)} is {format_cell(column, cell)}"
    if column.kind == "category":
        unseen = cell is not None and column.code(cell) == UNSEEN
        return words + (" (a level that the model does not list)" if unseen else "")
    seen = Value(0).read_one(column, math.nan if cell is None else cell)
    if valued and seen != cell:
        return f"{words} and counts as {text.format_value(column, seen)}"
    return words
