"""One condition applied to one row, in numbers and in words."""

import textwrap
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycarve.model import text
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Condition, Plane, Region
from polycarve.model.planes import is_choice, is_cut, row_sum
from polycarve.model.text import WIDTH
from polycarve.reasons.arguments import Cell
from polycarve.tables.schema import UNSEEN, Column

_FEW_COLUMNS = 3  # a sum of more gets a line for each


@dataclass(frozen=True)
class Push:
    """What one column adds to a sum. A number counts from the value that stands in for it."""

    column: str
    amount: float
    words: str


@dataclass(frozen=True)
class Check:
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
        lines = textwrap.wrap(whole + ":", WIDTH, subsequent_indent=deeper, break_on_hyphens=False)
        amounts = [
            "+" * (p.amount > 0) + text.format_number(float(f"{p.amount:.4g}")) for p in shown
        ]
        width = max(map(len, amounts))
        lines += (f"{deeper}{a:>{width}}  {p.words}" for a, p in zip(amounts, shown, strict=True))
        rest = len(self.pushes) - len(shown)
        return lines + [f"{deeper}and {rest} more"] * bool(rest)


class Checker:
    """Applies a net's conditions to one row, each at most once: rules share them."""

    def __init__(self, net: PolytopeNet, row: np.ndarray, cells: dict[str, Cell]) -> None:
        self.net, self._row, self._cells = net, row.tolist(), cells
        self._fires = net.sides(row[None], encoded=True)[0].tolist()
        self._checks: dict[Condition, Check] = {}

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Checker) and (self._cells, self.net) == (other._cells, other.net)

    def first_failure(self, region: Region) -> Condition | None:
        """Return the first condition that keeps the row out of a region, if one does."""
        return next((c for c in region.conditions if self._fires[c.plane] != c.fires), None)

    def check(self, condition: Condition) -> Check:
        if condition not in self._checks:
            holds = self._fires[condition.plane] == condition.fires
            self._checks[condition] = _check(self.net, condition, holds, self._row, self._cells)
        return self._checks[condition]


def _check(
    net: PolytopeNet, condition: Condition, holds: bool, row: list[float], cells: dict[str, Cell]
) -> Check:
    plane, _ = text.as_printed(net, condition)
    columns = {t.column: net.columns[t.column] for t in plane.terms}
    valued = {t.column for t in plane.terms if t.kind == "value"}
    values = {column.name: cells[column.name] for column in columns.values()}
    said = {j: _fact(c, cells[c.name], j in valued) for j, c in columns.items()}
    facts = ", ".join(said.values())
    printed = text.format_condition(net, condition)
    if is_choice(plane):
        return Check(printed, holds, values, None, None, facts)
    total = row_sum(net.columns, plane.terms, row)
    gap = abs(total - plane.threshold)
    plain = is_cut(plane) and plane.terms[0].weight == 1
    days = " days" * (plain and net.columns[plane.terms[0].column].date)
    way = "to spare" if holds else "too high" if total > plane.threshold else "too low"
    room = f"{_short(gap)}{days} {way}" if gap else "exactly on the threshold"
    shown = _short(total, plane.threshold)
    slack = gap if holds else 0.0 - gap
    if len(columns) > _FEW_COLUMNS:
        pushes = _pushes(net, plane, row, said, rising=total > plane.threshold)
        return Check(printed, holds, values, total, slack, f"the sum is {shown}, {room}", pushes)
    words = f"{facts}, {room}" if plain else f"the sum is {shown}, {room} ({facts})"
    return Check(printed, holds, values, total, slack, words)


def _pushes(
    net: PolytopeNet, plane: Plane, row: list[float], said: dict[int, str], rising: bool
) -> tuple[Push, ...]:
    amounts, bases = dict.fromkeys(said, 0.0), dict.fromkeys(said, "")
    for term in plane.terms:
        j, column = term.column, net.columns[term.column]
        amounts[j] += row_sum(net.columns, [term], row)
        if term.kind == "value" and column.fill:
            amounts[j] -= term.weight * column.fill
            if row[j] == row[j]:
                bases[j] = f", against a usual {text.format_value(column, column.fill)}"
    order = sorted(said, key=amounts.__getitem__, reverse=rising)
    return tuple(Push(net.columns[j].name, amounts[j], said[j] + bases[j]) for j in order)


def _fact(column: Column, cell: Any, valued: bool) -> str:
    name = text.format_name(column.name)
    if cell is None:
        stand_in = f" and counts as {text.format_value(column, column.fill)}" if valued else ""
        return f"{name} is missing{stand_in}"
    if column.kind == "number":
        return f"{name} is {text.format_value(column, cell)}"
    note = " (a level that the model does not list)" * (column.code(cell) == UNSEEN)
    return f"{name} is {text.format_level(cell)}{note}"


def _short(number: float, threshold: float = 0.0) -> str:
    """Write a number to six digits, or to as many as keep it on its side of a threshold."""
    side = number > threshold, number < threshold
    for digits in range(6, 18):
        short = float(f"{number:.{digits}g}")
        if (short > threshold, short < threshold) == side:
            break
    return text.format_number(short)
