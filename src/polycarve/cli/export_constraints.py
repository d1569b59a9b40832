"""The flags of `polycarve export` and `polycarve optimise` that describe a problem for a solver."""

import argparse
from collections.abc import Callable, Iterable
from typing import Any

from polycarve.cli.column_values import add_bounds, assignment, number, read_bounds, wanted
from polycarve.errors import PolycarveError
from polycarve.export.optimisation.goal import OUTPUTS, USUAL_COVERAGE
from polycarve.model.net import PolytopeNet


def add_constraint_options(parser: argparse.ArgumentParser, title: str) -> None:
    """Add the flags that `CONSTRAINT_FLAGS` reads."""
    group = parser.add_argument_group(title)
    add = group.add_argument
    add("--range", metavar="LOW..HIGH", help="for the predicted number; an end may be left out")
    add(
        "--interval",
        type=float,
        nargs="?",
        const=USUAL_COVERAGE,
        metavar="SHARE",
        help=f"the whole interval must lie in that range (default share: {USUAL_COVERAGE})",
    )
    add("--min-probability", type=float, metavar="P", help="the least probability of the class")
    add_bounds(group)
    add("--integer", action="append", metavar="COLUMN", help="a column that takes whole values")
    add("--optional", action="append", metavar="COLUMN", help="a column that may be empty")
    for sense in ("minimize", "maximize"):
        add(f"--{sense}", action="append", metavar="COLUMN[=COST]", help="a term of the objective")
    add("--extrapolate", action="store_true", default=None, help="let a row lie beyond the data")
    add("--hull", metavar="FILE", help="keep a row within the convex hull of this table's rows")


def _range(net: PolytopeNet, text: str) -> Any:
    if not net.is_regressor:
        raise PolycarveError("--range needs a model that predicts a number. Give --class.")
    return wanted(net, text)


def _objective(net: PolytopeNet, texts: Iterable[str]) -> dict[str, Any]:
    """Read `COLUMN`, `COLUMN=COST` and, for a category, `COLUMN=LEVEL=COST`."""
    costs: dict[str, Any] = {}
    outputs = set(OUTPUTS if net.is_regressor else ()).difference(c.name for c in net.columns)
    for text in texts:
        name, _, weight = text.partition("=")
        if name in outputs:
            try:
                costs[name] = float(weight or 1)
            except ValueError:
                raise PolycarveError(f"Cannot read {weight!r} for {name}. Give a number.") from None
            continue
        j, value = assignment(net, text)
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
    "range": ("label", _range),
    "interval": ("coverage", None),
    "min_probability": ("min_probability", None),
    "extrapolate": ("extrapolate", None),
    "hull": ("hull", None),  # the command reads the file, with its table options
    "bounds": ("bounds", read_bounds),
    "integer": ("integer", None),
    "optional": ("missing", None),
    "minimize": ("minimize", _objective),
    "maximize": ("maximize", _objective),
}
