"""Puts two nets on one set of columns, so that one search can hold both."""

from dataclasses import replace

from polycarve.errors import PolycarveError
from polycarve.model.loading import parse_rules
from polycarve.model.net import PolytopeNet
from polycarve.reasons.arguments import level_cells
from polycarve.reasons.milp.outline import View
from polycarve.tables.schema import UNSEEN, Column, Level


def on_common_columns(first: PolytopeNet, second: PolytopeNet) -> tuple[View, View]:
    """View two nets on the union of their columns, levels and codes, matched by name and value."""
    columns = list(first.columns)
    at = {column.name: j for j, column in enumerate(columns)}
    for k, column in enumerate(second.columns):
        j = at.setdefault(column.name, len(columns))
        if j == len(columns):
            columns.append(column)
        elif columns[j].kind == column.kind:
            new = tuple(level for level in column.levels if _is_new(level, column, columns[j]))
            special = tuple(dict.fromkeys(columns[j].special + column.special))
            levels, required = columns[j].levels + new, columns[j].required or column.required
            columns[j] = replace(columns[j], levels=levels, special=special, required=required)
        elif k in second.used_columns or j in first.used_columns:
            raise PolycarveError(
                f"Column {column.name!r} is a {columns[j].kind} in one model and a {column.kind} "
                "in the other. Compare models that read it alike."
            )
    positions = [at[column.name] for column in second.columns]
    return View(first, columns, range(len(first.columns))), View(second, columns, positions)


def _is_new(level: Level, own: Column, shared: Column) -> bool:
    """Say whether no shared level stands for one of a column's. "a" does not, if it has both."""
    code = shared.code(level)
    return code == UNSEEN or own.code(shared.levels[code]) != own.code(level)


def with_twin(net: PolytopeNet, j: int) -> tuple[View, View]:
    """View a net twice. The second time it reads a new last column in place of column `j`."""
    columns, positions = [*net.columns, net.columns[j]], range(len(net.columns))
    twins = [len(net.columns) if k == j else k for k in positions]
    return View(net, columns, positions), View(net, columns, twins)


def premise(net: PolytopeNet, conditions: str) -> PolytopeNet:
    """Return a net on the same columns that has class 1 where some conditions hold.

    They read each number as it is, beyond the net's limits too.
    """
    columns = tuple(
        replace(c, limits=None, levels=c.levels if c.ordered else ()) for c in net.columns
    )
    header = PolytopeNet(columns, (0, 1)).rules(full=True).rpartition("otherwise")[0]
    try:
        read = parse_rules(f"{header}1 if {conditions}\notherwise 0")
    except PolycarveError as error:
        reason = str(error).partition(": ")[2] or error  # its line number means nothing here
        reason = str(reason).replace("\n  1 if ", "\n       ")
        raise PolycarveError(f"Cannot read the conditions: {reason}") from None
    for own, named in zip(net.columns, read.columns, strict=True):
        if named.levels and net.training:  # it lists every level, so any other is a typo
            level_cells(own, named.levels)
    return read
