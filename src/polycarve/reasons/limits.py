"""What a change to a row must respect, as a list of restrictions that can be named and lifted."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import column_indices
from polycarve.model.parts import Structure
from polycarve.model.text import format_level, format_name, format_value
from polycarve.reasons import arguments
from polycarve.reasons.features import PRESENT, Code, Limit, code_of
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

Kind = Literal["frozen", "bounds", "rising", "falling", "integer", "max_changes", "allow_missing"]


class Restriction(NamedTuple):
    """One restriction: the argument that sets it, its column, and its value."""

    kind: Kind
    column: int = -1
    value: Any = None

    def describe(self, columns: Sequence[Column]) -> str:
        """Say it in words."""
        if self.kind == "max_changes":
            return f"at most {self.value} column{'s' * (self.value != 1)} may change"
        if self.kind == "allow_missing":
            return "no cell may be emptied"
        column = columns[self.column]
        name = format_name(column.name)
        if self.kind != "bounds":
            words = {"frozen": "is frozen", "rising": "may only rise", "falling": "may only fall"}
            return f"{name} {words.get(self.kind, 'is a whole number')}"
        if column.kind == "category":
            cells = [decode([column], [math.nan if c is None else c]) for c in self.value]
            return (
                f"{name} is one of {', '.join(format_cell(column, c[column.name]) for c in cells)}"
            )
        ends = zip(("at least", "at most"), self.value, strict=True)
        texts = [f"{word} {format_value(column, end)}" for word, end in ends if math.isfinite(end)]
        return f"{name} is {' and '.join(texts) or 'a number'}"


def format_cell(column: Column, cell: Any) -> str:
    """Write a decoded cell."""
    if cell is None:
        return "missing"
    return format_value(column, cell) if column.kind == "number" else format_level(cell)


def scales(net: Structure, scale: Any) -> dict[int, float]:
    """Return the scales that the user gives: one number for all, a dict, or one a column."""
    if isinstance(scale, int | float):
        scale = [scale] * len(net.columns)
    given = arguments.by_column(net, scale, "scale")
    for j, value in given.items():
        if not isinstance(value, int | float | np.number) or not 1e-300 < value < 1e300:
            raise PolycarveError(
                f"The scale of {net.columns[j].name!r} is {value!r}. Give a positive number; to "
                "keep a column as it is, freeze it."
            )
    return {j: float(value) for j, value in given.items()}


def scale_of(column: Column, given: float | None) -> float:
    """Return the user's scale, else the spread in training, else 1."""
    return given or (column.kind == "number" and column.scale) or 1.0


def training_bounds(net: Structure) -> dict[int, Any]:
    """Return each used number's range in training."""
    numbers = {j: net.columns[j] for j in net.used_columns if net.columns[j].kind == "number"}
    if any(column.low is None or column.high is None for column in numbers.values()):
        raise PolycarveError("The model holds no training ranges. Give bounds by column.")
    return {j: (column.low, column.high) for j, column in numbers.items()}


def bound_restrictions(net: Structure, bounds: Any) -> list[Restriction]:
    """Read `bounds`: a dict by column, or "training"."""
    if isinstance(bounds, str) and bounds == "training":
        bounds = training_bounds(net)
    found = []
    for j, value in arguments.by_column(net, bounds, "bounds").items():
        number = net.columns[j].kind == "number"
        read = arguments.number_bounds if number else arguments.level_codes
        found.append(Restriction("bounds", j, read(net.columns[j], value)))
    return found


def column_restrictions(net: Structure, kind: Kind, names: Any) -> list[Restriction]:
    """Read an argument that lists columns."""
    found = dict.fromkeys(column_indices(net, names))
    for j in found:
        if kind != "frozen" and net.columns[j].kind != "number":
            raise PolycarveError(
                f"{kind} applies to numbers, and {net.columns[j].name!r} is a category. List the "
                "levels that it may take in bounds."
            )
    return [Restriction(kind, j) for j in found]


def limits_of(
    net: Structure, row: np.ndarray, restrictions: Sequence[Restriction], scale: Mapping[int, float]
) -> dict[int, Limit]:
    """Return what each column that matters may become. An empty cell may always stay empty."""
    by_column: dict[int, dict[Kind, Any]] = {j: {} for j in (-1, *net.used_columns)}
    # An unused column moves only to get within its bounds.
    by_column |= {j: {} for kind, j, _ in restrictions if kind == "bounds"}
    for kind, j, value in restrictions:
        by_column.get(j, {})[kind] = value
    blank: list[Code] = [] if "allow_missing" in by_column.pop(-1) else [None]
    limits = {}
    for j, asked in by_column.items():
        column, own = net.columns[j], code_of(net.columns[j], row[j])
        low, high = -math.inf, math.inf
        if column.kind == "number":
            one_way = "rising" in asked or "falling" in asked
            codes = [PRESENT, *([None] if own is None else [] if one_way else blank)]
            start = column.fill if own is None else float(row[j])
            low, high = asked.get("bounds", (low, high))
            if "rising" in asked or "frozen" in asked:
                low = max(low, start)
            if "falling" in asked or "frozen" in asked:
                high = min(high, start)
        else:
            usual = [own, *arguments.known_codes(net, column), *blank]
            codes = [*asked.get("bounds", usual), *[None] * (own is None)]
        codes = [code for code in dict.fromkeys(codes) if code == own or "frozen" not in asked]
        limits[j] = Limit(codes, scale_of(column, scale.get(j)), low, high, "integer" in asked)
    return limits
