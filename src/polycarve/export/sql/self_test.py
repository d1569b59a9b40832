"""One query that tries an export on rows of its own, and counts the wrong answers."""

import datetime
from collections.abc import Sequence
from typing import Any

import numpy as np

from polycarve.export.cells import as_stored, table_cells
from polycarve.export.comparison import PROBABILITY_TOLERANCE, model_answers
from polycarve.export.edge_rows import edge_table
from polycarve.export.identifiers import free_prefix
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.query import Query
from polycarve.export.sql.steps import BREAK, Aliases, in_groups, indented, with_tables
from polycarve.model.net import PolytopeNet
from polycarve.tables.encode import encode

_MOST_ROWS = 240  # SQLite joins at most 500 SELECTs


def write_self_test(net: PolytopeNet, query: Query, in_steps: bool) -> str:
    """Write a query whose one cell, `differences`, counts the rows that the engine gets wrong."""
    dialect, X = query.dialect, edge_table(net, _MOST_ROWS)
    cells = table_cells(net, X, as_stored)
    stem = free_prefix("wanted_", cells)
    wanted = {f"{stem}{k}": own for k, own in enumerate(_wanted(net, query, X), 1)}
    tables, result = query.over("polycarve_cases", list(wanted), in_steps)
    aliases, tests = Aliases(dialect, wanted), []
    fields = [output.field for output in query.columns]
    for name, field, right in zip(query.names, fields, map(dialect.name, wanted), strict=True):
        found = aliases.new(name)
        if field == "probabilities":
            tests.append(f"abs({found} - {right}) <= {PROBABILITY_TOLERANCE}")
        elif field == "reasons":
            tests.append(f"COALESCE({found}, '') = {right}")
        else:
            tests.append(f"{found} = {right}")
    same = indented(in_groups(tests, lambda group: f"({f'{BREAK}AND '.join(group)})"))
    cases = _literal_table(dialect, {**cells, **wanted})
    return with_tables(
        {"polycarve_cases": cases, **tables, "polycarve_results": result},
        f"SELECT sum(CASE WHEN {same} THEN 0 ELSE 1 END) AS differences"
        f"{BREAK}FROM polycarve_results",
    )


def _wanted(net: PolytopeNet, query: Query, X: Any) -> list[list[Any]]:
    """Return the model's answers, a list for each column of the query's result."""
    answers, columns = model_answers(net, encode(net.columns, X)), []
    for field, position in query.outputs:
        values = getattr(answers, field)
        if field == "label":
            values = net.classes_[values]
        elif field == "rule" and not net.is_ordered:
            values = np.array([" ".join(map(str, np.flatnonzero(row) + 1)) for row in values])
        columns.append((values if position is None else values[:, position]).tolist())
    if query.plan:
        columns += [[text or "" for text in own] for own in query.plan.choose(X, query.reasons).T]
    return columns


def _literal_table(dialect: Dialect, cells: dict[str, Sequence[Any]]) -> str:
    def literal(cell: Any) -> str:
        if isinstance(cell, datetime.datetime):
            return dialect.timestamp.format(cell.isoformat(" "))
        if isinstance(cell, datetime.timedelta):
            return dialect.duration.format(round(cell.total_seconds()))
        return "NULL" if cell is None else dialect.literal(cell)

    names = list(map(dialect.name, cells))
    rows = [list(map(literal, row)) for row in zip(*cells.values(), strict=True)]
    if dialect.has_values:
        listed = ",".join(f"{BREAK}  ({', '.join(row)})" for row in rows)
        return f"SELECT * FROM (VALUES{listed}{BREAK}) AS t({', '.join(names)})"
    rows[0] = [f"{cell} AS {name}" for cell, name in zip(rows[0], names, strict=True)]
    return f"{BREAK}UNION ALL ".join(f"SELECT {', '.join(row)}" for row in rows)
