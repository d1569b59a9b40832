"""A program as a Pyomo block over the user's own variables."""

import math
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.export.optimisation.program import NamedProgram
from polycarve.model.arguments import column_indices
from polycarve.model.net import PolytopeNet
from polycarve.reasons.arguments import by_column, level_cells, number_bounds
from polycarve.reasons.milp.standard_form import InputKey, PlainVariable, StandardForm, state_key
from polycarve.tables.encode import decode
from polycarve.tables.frames import is_missing
from polycarve.tables.schema import Column, Level


class Inputs:
    """What the user's variables say about each column, and the block that joins them up."""

    def __init__(self, pyo: Any, net: PolytopeNet, bounds: dict[str, Any]) -> None:
        self.pyo, self.net, self.bounds = pyo, net, bounds
        self.integer: list[int] = []
        self.missing: list[int] = []
        self._given: dict[InputKey | None, Any] = {}
        self.empty: set[int] = set()

    def read(self, variables: Any, integer: Iterable[str], missing: Iterable[str]) -> None:
        """Take the bounds and the whole columns from the variables."""
        self.integer = column_indices(self.net, integer)
        self.missing = column_indices(self.net, missing)
        names = [column.name for column in self.net.columns]
        if hasattr(variables, "keys") and set(names) <= set(variables.keys()):
            variables = {name: variables[name] for name in names}  # others are another model's
        for j, given in by_column(self.net, variables, "variables").items():
            column = self.net.columns[j]
            if column.kind == "category":
                self._read_category(j, column, given)
            elif is_missing(given):
                self.bounds[column.name] = (math.floor(column.fill), math.ceil(column.fill))
                self.missing.append(j)
                self.empty.add(j)
            else:
                self._read_number(j, column, given)

    def _read_number(self, j: int, column: Column, given: Any) -> None:
        from pyomo.contrib.fbbt.fbbt import compute_bounds_on_expr

        if hasattr(given, "is_indexed") and given.is_indexed():
            raise PolycarveError(f"{column.name!r} is one number. Give it one variable, not many.")
        if not hasattr(given, "is_potentially_variable"):
            self.bounds[column.name] = (given, given)
            return
        ends = number_bounds(column, compute_bounds_on_expr(given))
        others = number_bounds(column, self.bounds.get(column.name, (None, None)))
        self.bounds[column.name] = (max(ends[0], others[0]), min(ends[1], others[1]))
        if given.is_potentially_variable():
            self._given[InputKey("value", j)] = given
        if given.is_variable_type() and given.is_integer():
            self.integer.append(j)

    def _read_category(self, j: int, column: Column, given: Any) -> None:
        indexed = hasattr(given, "is_indexed") and given.is_indexed()
        if hasattr(given, "is_potentially_variable") and not indexed:
            raise PolycarveError(f"{column.name!r} is a category. Give a binary for each level.")
        if not (indexed or isinstance(given, Mapping)):
            self.bounds[column.name] = [given]
            return
        self.bounds.setdefault(column.name, list(given.keys()))
        for level, binary in given.items():
            (cell,) = level_cells(column, [level])
            self._given[state_key(j, cell)] = binary

    def block(self, named: NamedProgram) -> Any:
        """Return the block."""
        pyo, program = self.pyo, named.form
        block = pyo.Block(concrete=True)
        for name in ("value", "level", "missing", "inner"):
            block.add_component(name, pyo.Var(pyo.Any, dense=False))
        block.rows = pyo.ConstraintList()
        for name in named.outputs:
            block.add_component(name, pyo.Var())
        outputs = {index: block.component(name) for name, index in named.outputs.items()}
        items = [
            outputs[index] if index in outputs else self._variable(block, index, variable)
            for index, variable in enumerate(program.variables)
        ]
        for barred in self._given.values():  # levels that have a binary, but not within bounds
            block.rows.add(barred == 0)
        for terms, low, high in program.constraints:
            total = pyo.quicksum(weight * items[index] for index, weight in terms.items())
            block.rows.add(total == low if low == high else (_end(low), total, _end(high)))
        block.row = partial(_row, program, items)
        return block

    def _variable(self, block: Any, index: int, variable: PlainVariable) -> Any:
        low, high, whole, key = variable
        role, j, level = key or ("inner", -1, -1)
        if role == "missing" and j in self.empty:
            low = 1
        given = self._given.pop(variable.key, None)
        plain = given is not None and given.is_variable_type() and whole == given.is_integer()
        if plain or (given is not None and not whole):
            if math.isfinite(low) or math.isfinite(high):  # the big-M values count on these
                block.rows.add((_end(low), given, _end(high)))
            return given
        if role == "level":
            (name_and_level,) = decode([self.net.columns[j]], [level]).items()
            own = block.level[name_and_level]
        elif role in ("value", "missing"):
            own = block.component(role)[self.net.columns[j].name]
        else:
            own = block.inner[index]
        own.domain = self.pyo.Integers if whole else self.pyo.Reals
        own.bounds = (_end(low), _end(high))
        if given is not None:
            block.rows.add(own == given)
        if role == "value":  # a solver gives no value to a variable that no row mentions
            fill = self.net.columns[j].fill
            own.value = min(max(round(fill) if whole else fill, low), high)
        elif low == high:
            own.value = low
        return own


def _end(bound: float) -> float | None:
    return bound if math.isfinite(bound) else None


def _row(program: StandardForm, items: list[Any]) -> dict[str, Level | None]:
    """Return the solution as a row that `predict` takes."""
    values = []
    for variable, item in zip(program.variables, items, strict=True):
        value = item(exception=False)
        if value is None and variable.key and variable.key.role == "level":
            raise PolycarveError("The variables have no values yet. Solve the model first.")
        values.append(0.0 if value is None else value)
    return program.row(values)
