"""The flags of `polycarve export` that describe a problem for a solver."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from polycarve.cli.column_values import add_bounds, assignment, number, read_bounds
from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet


def add_constraint_options(parser: argparse.ArgumentParser) -> None:
    """Add the flags that `CONSTRAINT_FLAGS` reads."""
    group = parser.add_argument_group("LP (repeat a flag for each column)")
    add_bounds(group)
    add = group.add_argument
    add("--integer", action="append", metavar="COLUMN", help="a column that takes whole values")
    add("--optional", action="append", metavar="COLUMN", help="a column that may be empty")
    for sense in ("minimize", "maximize"):
        add(f"--{sense}", action="append", metavar="COLUMN[=COST]", help="a term of the objective")


def _objective(net: PolytopeNet, texts: Iterable[str]) -> dict[str, Any]:
    """Read `COLUMN`, `COLUMN=COST` and, for a category, `COLUMN=LEVEL=COST`."""
    costs: dict[str, Any] = {}
    for j, value in (assignment(net, text) for text in texts):
        column = net.columns[j]
        if column.kind == "category" and value and "=" in value:
            level, _, cost = value.rpartition("=")
            costs.setdefault(column.name, {})[level] = number(net, j, cost)
        elif column.kind == "category":
            raise PolycarveError(f"{column.name!r} is a category. Write COLUMN=LEVEL=COST.")
        else:
            costs[column.name] = 1.0 if value is None else number(net, j, value)
    return costs


# Each flag, with the keyword that takes it and what turns its text into that keyword's value.
CONSTRAINT_FLAGS: dict[str, tuple[str, Callable[[PolytopeNet, Any], Any] | None]] = {
    "bounds": ("bounds", read_bounds),
    "integer": ("integer", None),
    "optional": ("missing", None),
    "minimize": ("minimize", _objective),
    "maximize": ("maximize", _objective),
}
