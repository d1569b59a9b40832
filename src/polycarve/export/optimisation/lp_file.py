"""A program as text in the LP format, which HiGHS, CBC, GLPK and other solvers read."""

import math
import numbers
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.export.identifiers import level_words, words
from polycarve.model.arguments import class_index
from polycarve.model.parts import Structure
from polycarve.model.text import format_level, format_name, format_number
from polycarve.reasons.arguments import by_column, level_cells
from polycarve.reasons.milp.standard_form import InputKey, StandardForm, state_key
from polycarve.tables.schema import UNSEEN, Level


def input_names(net: Structure) -> dict[InputKey, str]:
    """Return the name of each input that a program can have, by its role, column and level."""
    names = {state_key(j, code): f"is_{word}" for (j, code), word in level_words(net).items()}
    for j, word in enumerate(words([column.name for column in net.columns])):
        names[InputKey("missing", j)] = f"missing_{word}"
        if net.columns[j].kind == "number":
            names[InputKey("value", j)] = f"x_{word}"
        else:
            names[state_key(j, UNSEEN)] = f"other_{word}"
    return names


def _meaning(net: Structure, variable: InputKey) -> str:
    column = net.columns[variable.column]
    name = format_name(column.name)
    if variable.role == "value":
        return name
    if variable.role == "missing":
        return f"1 if {name} is missing"
    if variable.level == UNSEEN:
        return f"1 if {name} has a level that the model does not list"
    return f"1 if {name} = {format_level(column.levels[variable.level])}"


def _costs(program: StandardForm, objective: Mapping[str, Any] | None) -> dict[int, float]:
    net = program.net
    wanted: dict[InputKey, Any] = {}
    for j, cost in by_column(net, objective, "The objective").items():
        column = net.columns[j]
        if column.kind == "number":
            wanted[InputKey("value", j)] = cost
        elif not isinstance(cost, Mapping):
            raise PolycarveError(f"{column.name!r} is a category. Give a cost for each level.")
        else:
            for level, own in cost.items():
                (cell,) = level_cells(column, [level])
                wanted[state_key(j, cell)] = own
    for (_, j, _), cost in wanted.items():
        if not (isinstance(cost, numbers.Real) and math.isfinite(cost)):
            raise PolycarveError(f"The cost of {net.columns[j].name!r} is {cost!r}. Give a number.")
    # Every input stands in the objective, or a reader would drop those that no row mentions.
    return {i: float(wanted.get(v.key, 0)) for i, v in enumerate(program.variables) if v.key}


def _wrapped(pieces: Iterable[str]) -> list[str]:
    """Break between pieces: some readers stop at 255 characters a line."""
    lines = [""]
    for piece in pieces:
        if lines[-1].strip() and len(lines[-1]) + len(piece) > 98:
            lines.append("  ")
        lines[-1] += f" {piece}"
    return lines


def write(
    program: StandardForm, label: Level, objective: Mapping[str, Any] | None, most: bool
) -> str:
    """Return the file's text. With `most` the objective is maximised."""
    net, known = program.net, input_names(program.net)
    names = [known[v.key] if v.key else f"v{index}" for index, v in enumerate(program.variables)]

    def products(terms: Mapping[int, float]) -> list[str]:
        sizes = ("" if abs(w) == 1 else f"{format_number(abs(w))} " for w in terms.values())
        return [
            f"{'-' if weight < 0 else '+'} {size}{names[index]}"
            for (index, weight), size in zip(terms.items(), sizes, strict=True)
        ]

    costs = _costs(program, objective)
    notes = [f"The model predicts {format_level(net.classes[class_index(net, label)])}."]
    notes += [f"{known[v.key]}: {_meaning(net, v.key)}" for v in program.variables if v.key]
    lines = [f"\\ {line}" for note in notes for line in textwrap.wrap(note, 200)]
    lines += ["Maximize" if most else "Minimize", *_wrapped(["objective:", *products(costs)])]
    lines.append("Subject To")
    for number, (terms, low, high) in enumerate(program.constraints, 1):
        sense = "=" if low == high else ">="
        lines += _wrapped([f"c{number}:", *products(terms), f"{sense} {format_number(low)}"])
    if not program.constraints and names:  # some readers refuse a file with no row
        lines.append(f" always: 0 {names[0]} >= 0")
    lines.append("Bounds")
    for name, variable in zip(names, program.variables, strict=True):
        end = "+inf" if variable.high == math.inf else format_number(variable.high)
        lines.append(f" {format_number(variable.low)} <= {name} <= {end}")
    if whole := [name for name, v in zip(names, program.variables, strict=True) if v.integer]:
        lines += ["General", *_wrapped(whole)]
    return "\n".join([*lines, "End", ""])
