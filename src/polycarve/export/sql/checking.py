"""Runs exported SQL on a real database, and lists the SQL targets."""

import csv
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.reason_codes import Wording
from polycarve.export.cells import as_stored, table_cells
from polycarve.export.comparison import (
    PROBABILITY_TOLERANCE,
    Check,
    compare,
    gather,
    model_answers,
    rows_to_check,
)
from polycarve.export.identifiers import free_prefix
from polycarve.export.sql.databases import SEPARATORS, TABLE, Database, Typed, connect, file_kind
from polycarve.export.sql.query import Query, choose_outputs, table_name
from polycarve.export.sql.steps import finished, with_tables
from polycarve.export.sql.writing import plan_query, to_sql
from polycarve.export.targets import Target
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.frames import Frame
from polycarve.tables.schema import Level

MOST_TABLE_ROWS = 200_000  # of a user's own table
_LONG_EXPRESSION = 100_000  # characters
_READING_TOLERANCE = 1e-9  # of a score: an engine may read a file's last digit otherwise


def check_sql(
    model: Any,
    X: Any = None,
    dialect: str = "sqlite",
    connection: str | None = None,
    *,
    table: str | None = None,
    file: str | PathLike[str] | None = None,
    output: str = "label",
    of: Level | None = None,
    source: str | None = None,
    reasons: int = 0,
    wording: Wording | None = None,
    against: Level | None = None,
) -> Check:
    """Run every output of `to_sql` on a database, and compare it with the model.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table, optional
        Rows to load into a temporary table.
    dialect : {"sqlite", "duckdb", "postgres", "mysql", "spark"}
    connection : str, optional
        Your own database: a file for SQLite or DuckDB, and a URI for PostgreSQL or MySQL. By
        default a private one is started and then deleted.
    table : str, optional
        In place of `X`, a table of that database, with the types that it has. It is only read.
    file : path, optional
        The CSV, TSV or Parquet file that `X` came from. The engine then also reads it by itself,
        and chooses the columns' types.
    output, of, source, reasons, wording, against
        As for `to_sql`. With any `source`, the whole query is checked and not the expressions.
        Of many classes, each one's expression for a probability repeats the whole model, so only
        the first and those asked for are checked; of a large model, only those asked for.

    Returns
    -------
    Check
        True if no row differs. It prints as a report.
    """
    net = as_net(model)
    if (X is None) == (table is None):
        raise PolycarveError("Give either rows to check or a table of the database, not both.")
    if table is not None and connection is None and dialect != "spark":
        raise PolycarveError("Say which database has the table, with connection= (--connection).")
    query = plan_query(net, dialect, "all", None, reasons, wording, against)
    outputs = query.outputs
    if source is None and query.is_repetitive:
        outputs = [own for own in outputs if own.position is None]
    elif source is None:
        outputs = [own for own in outputs if not (query.repeats_sums(own) and own.position)]
    asked = choose_outputs(query.program, output, of)
    query = replace(query, outputs=list(dict.fromkeys([*outputs, *asked])))
    with connect(dialect, connection) as database:
        trial = Trial(database, net, query, source is not None or query.needs_table)
        if table is not None:
            return trial.on_table(table)
        try:
            report = trial.on_rows(X)
            return trial.on_file(X, Path(file), report) if file and report else report
        finally:
            database.drop()


class Trial:
    """One query, run on one database."""

    def __init__(self, database: Database, net: PolytopeNet, query: Query, in_steps: bool) -> None:
        self.database, self.net, self.query, self.in_steps = database, net, query, in_steps
        self.key = free_prefix("polycarve_row", [column.name for column in net.columns])

    def on_rows(self, X: Any) -> Check:
        """Check on rows that are loaded with the plainest types."""
        rows = rows_to_check(self.net, X)
        cells = {self.key: list(range(len(rows))), **table_cells(self.net, X, as_stored)}
        self.database.load(typed(self.database, cells))
        return self._compare(X, rows, self._numbered())

    def on_file(self, X: Any, path: Path, report: Check) -> Check:
        """Check again on the engine's own reading of a file, if it can read the same rows."""
        database, title = self.database, self.database.dialect.title
        try:
            if file_kind(path) not in (*SEPARATORS, ".parquet") or not path.is_file():
                raise ValueError(path)
            database.read_file(path, self.key, self._used_names())
            counts = (f"count({database.dialect.name(name)})" for name in self._used_names())
            count = database.run(f"SELECT {', '.join(['count(*)', *counts])} FROM {TABLE}")[0][0]
        except (database.error, csv.Error, KeyError, OSError, ValueError):
            count = None
        if count != report.rows:
            remark = f"{title} cannot read this file as it is, so polycarve chose the types."
            return replace(report, remark=f"{remark} Check your own table with --table.")
        try:
            found = self._compare(
                X, rows_to_check(self.net, X), self._numbered(), _READING_TOLERANCE
            )
        except database.error as error:  # which is no wrong answer
            remark = (
                f"On its own reading of the file it stops: {str(error).strip().splitlines()[0]}"
            )
            return replace(report, remark=f"{remark}\nGive such a column its proper type there.")
        word = "The same" if found else "That is"
        return replace(found, remark=f"{word} on {title}'s own reading of the file.")

    def on_table(self, name: str) -> Check:
        """Check on a user's table: Python gets the cells that the driver shows."""
        names = self._used_names()
        whole = table_name(self.query.dialect, name)
        found = self._select(f"(SELECT * FROM {whole} LIMIT {MOST_TABLE_ROWS}) AS own", names)
        cells = np.full((len(found), len(self.net.columns)), None, object)
        cells[:, self.net.used_columns] = found[:, : len(names)]
        X = Frame(cells, [column.name for column in self.net.columns])
        report = self._compare(X, rows_to_check(self.net, X), found[:, len(names) :])
        part = "the first" if len(found) == MOST_TABLE_ROWS else "all the"
        return replace(report, remark=f"Those are {part} rows of the table {name}.")

    def _used_names(self) -> list[str]:
        return [self.net.columns[j].name for j in self.net.used_columns]

    def _select(self, source: str, kept: Sequence[str]) -> np.ndarray:
        """Return the kept columns and the query's own as objects, shape (rows, columns)."""
        text = with_tables(*self.query.over(source, kept, self.in_steps))
        width = len(kept) + len(self.query.columns)
        return np.array(self.database.run(finished(text)), object).reshape(-1, width)

    def _numbered(self) -> np.ndarray:
        found = self._select(TABLE, [self.key])
        return found[found[:, 0].astype(int).argsort(), 1:]

    def _compare(self, X: Any, rows: np.ndarray, found: np.ndarray, slack: float = 0.0) -> Check:
        net, query, wanted = self.net, self.query, model_answers(self.net, rows)
        if query.plan:
            wanted = wanted._replace(reasons=query.plan.choose(X, query.reasons))
        columns = dict(zip(query.columns, found.T.tolist(), strict=True))
        answers = gather(net, wanted, self.database.engine, columns)
        return compare(net, rows, answers, max(slack, PROBABILITY_TOLERANCE), wanted, slack)


def typed(database: Database, cells: dict[str, list[Any]]) -> Typed:
    """Give each column the plainest SQL type that holds all its cells."""
    columns = {}
    for name, own in cells.items():
        kinds = set(map(type, own)) - {type(None)} or {float}
        kind: Any = str
        if len(kinds) == 1:
            (kind,) = kinds
        elif kinds == {int, float}:
            kind = float
        if kind is int and max(map(abs, filter(None, own)), default=0) >= 2**63:
            kind = str
        if kinds != {kind}:
            own = [None if cell is None else kind(cell) for cell in own]
        columns[name] = database.types[kind], own
    return columns


def _with_output(options: dict[str, Any]) -> dict[str, Any]:
    """Take a class that is named alone as a wish for its probability."""
    return options if options.get("of") is None else {"output": "probability", **options}


def _write(dialect: str, net: PolytopeNet, **options: Any) -> str:
    return to_sql(net, dialect, **_with_output(options)) + "\n"


def _advice(dialect: str, net: PolytopeNet, **options: Any) -> str:
    if options.get("source") or options.get("self_test"):
        return ""
    if (length := len(_write(dialect, net, **options))) < _LONG_EXPRESSION:
        return ""
    return (
        f"The expression has {length // 1000:,} KB, which is slow to plan, above all for Spark. "
        "With --from TABLE it is a much shorter query."
    )


def _check(dialect: str, net: PolytopeNet, X: Any, **options: Any) -> Check:
    for option in ("keep", "self_test"):  # they change no answer
        options.pop(option, None)
    return check_sql(net, X, dialect, **_with_output(options))


def target(dialect: str) -> Target:
    """Return the target that writes one dialect."""
    options = ("output", "of", "source", "keep", "reasons", "wording", "against", "self_test")
    checks = ("connection", "table", "file")
    write, check = partial(_write, dialect), partial(_check, dialect)
    return Target(write, check, options, checks, partial(_advice, dialect))
