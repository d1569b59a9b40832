"""Puts two nets on one set of columns and classes, so that one search can hold both."""

from dataclasses import replace

from polycarve.errors import PolycarveError
from polycarve.model.loading import parse_rules
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Plane, Structure, Term
from polycarve.model.planes import is_cut
from polycarve.model.text import format_name
from polycarve.reasons.arguments import level_codes
from polycarve.tables.schema import UNSEEN, Column


def on_common_columns(first: PolytopeNet, second: PolytopeNet) -> tuple[Structure, Structure]:
    """Return both nets over the union of their columns and levels, matched by name and value."""
    columns = list(first.columns)
    at = {column.name: j for j, column in enumerate(columns)}
    for k, column in enumerate(second.columns):
        j = at.setdefault(column.name, len(columns))
        if j == len(columns):
            columns.append(column)
        elif columns[j].kind == column.kind:
            new = tuple(level for level in column.levels if columns[j].code(level) == UNSEEN)
            columns[j] = replace(columns[j], levels=columns[j].levels + new)
        elif k in second.used_columns or j in first.used_columns:
            raise PolycarveError(
                f"Column {column.name!r} is a {columns[j].kind} in one model and a {column.kind} "
                "in the other. Compare models that read it alike."
            )
    planes = tuple(_moved(plane, second, columns, at) for plane in second.planes)
    return _on(first, columns, first.planes), _on(second, columns, planes)


def with_premise(net: PolytopeNet, conditions: str) -> tuple[Structure, Structure]:
    """Return the net, and one on the same columns that has class 1 where the conditions hold."""
    kinds = (f"{format_name(c.name)} ({'date' if c.date else c.kind})" for c in net.columns)
    rules = f"1 if {conditions}\notherwise 0" if conditions else "otherwise 1"
    try:
        premise = parse_rules(f"columns: {', '.join(kinds)}\nclasses: 0, 1\n{rules}")
    except PolycarveError as error:
        reason = str(error).partition(": ")[2] or error  # its line number means nothing here
        raise PolycarveError(f"Cannot read the conditions: {reason}") from None
    pairs = list(zip(net.columns, premise.columns, strict=True))
    for own, named in pairs:
        if named.levels and net.training:  # it lists every level, so any other is a typo
            level_codes(own, named.levels)
    columns = tuple(replace(named, fill=own.fill) for own, named in pairs)
    return on_common_columns(net, replace(premise, columns=columns))


def with_twin(net: PolytopeNet, j: int) -> tuple[Structure, Structure]:
    """Return the net, and a copy that reads a new last column in place of column `j`."""
    columns = [*net.columns, net.columns[j]]
    planes = tuple(
        plane._replace(
            terms=tuple(
                t._replace(column=len(net.columns)) if t.column == j else t for t in plane.terms
            )
        )
        for plane in net.planes
    )
    return _on(net, columns, net.planes), _on(net, columns, planes)


def _on(net: PolytopeNet, columns: list[Column], planes: tuple[Plane, ...]) -> Structure:
    return Structure(tuple(columns), net.classes, planes, net.regions, net.default, net.combine)


def _moved(plane: Plane, net: PolytopeNet, columns: list[Column], at: dict[str, int]) -> Plane:
    terms = []
    for term in plane.terms:
        own = net.columns[term.column]
        j, weight = at[own.name], term.weight
        level = columns[j].code(own.levels[term.level]) if term.kind == "level" else -1
        terms.append(Term(j, weight, term.kind, level))
        fills = own.fill, columns[j].fill
        alike = is_cut(plane) and len({weight * fill > plane.threshold for fill in fills}) == 1
        if term.kind == "value" and fills[0] != fills[1] and not alike:
            terms.append(Term(j, weight * fills[0] - weight * fills[1], "missing"))
    return Plane(tuple(terms), plane.threshold)
