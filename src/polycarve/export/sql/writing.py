"""A net as SQL."""

from collections.abc import Sequence
from typing import Any, Literal

from polycarve.errors import PolycarveError
from polycarve.evaluation.reason_codes import MAX_REASONS, ReasonCodes, Wording
from polycarve.export.lowering import lower
from polycarve.export.sql.columns import check_names
from polycarve.export.sql.dialects import find_dialect
from polycarve.export.sql.query import Query, choose_outputs, table_name
from polycarve.export.sql.self_test import write_self_test
from polycarve.export.sql.steps import BREAK, finished, with_tables
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.schema import Level


def to_sql(
    model: Any,
    dialect: str = "sqlite",
    *,
    output: Literal["label", "score", "probability", "rule", "all"] = "label",
    of: Level | None = None,
    source: str | None = None,
    keep: Sequence[str] = (),
    reasons: int = 0,
    wording: Wording | None = None,
    against: Level | None = None,
    self_test: bool = False,
) -> str:
    """Write a model as SQL over a table that has its columns.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    dialect : str
        "sqlite", "duckdb", "postgres", "mysql", "spark", "sqlserver", "bigquery" or "snowflake".
    output : {"label", "score", "probability", "rule", "all"}
        "label" is what `predict` gives, so a regressor's value. "score" is the positive class's
        points less the other's, or the points of one class among many. "rule" is the deciding
        rule's number, 0 for `otherwise`; with `vote`, the rules that hold, as text such as
        `'1 4'`. "all" is a select list of `label`, `rule`, `p_<class>` and any scores.
    of : class, optional
        The class whose probability or score is wanted. Of two, the default is the positive one.
    source : str, optional
        A table's name. With it the text is a whole query, which reads each column once.
    keep : sequence of str
        Columns of `source`, such as a key, to put before the outputs.
    reasons : int
        Add the columns `reason_1` to `reason_<reasons>`.
    wording, against
        As for `reason_codes`.
    self_test : bool
        Instead, write a query that runs the same SQL, for every output, on rows of its own. Its
        one cell counts the rows on which the database differs from Python.

    Returns
    -------
    str
        Without `source`, text to put after `SELECT`.

    Examples
    --------
    >>> import sqlite3, polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> query = f"SELECT {polycarve.to_sql(net)} FROM (SELECT 31 AS t)"
    >>> sqlite3.connect(":memory:").execute(query).fetchall()
    [('hot',)]
    """
    net, keep = as_net(model), [keep] if isinstance(keep, str) else list(dict.fromkeys(keep))
    if keep and source is None:
        raise PolycarveError("Only a whole query keeps columns. Name its table: source= (--from).")
    if self_test:
        query = plan_query(net, dialect, "all", None, reasons, wording, against)
        return finished(write_self_test(net, query, source is not None or query.needs_table))
    query = plan_query(net, dialect, output, of, reasons, wording, against)
    if source is not None:
        return finished(with_tables(*query.over(table_name(query.dialect, source), keep, True)))
    expressions = query.expressions()
    if output == "all" or reasons:
        expressions = query.items(expressions)
    elif query.outputs[0].field in ("score", "probabilities"):
        return finished(f"({expressions[0]})")  # it may follow a user's minus sign
    return finished(f",{BREAK}".join(expressions))


def plan_query(
    net: PolytopeNet,
    dialect: str,
    output: str,
    of: Level | None = None,
    reasons: int = 0,
    wording: Wording | None = None,
    against: Level | None = None,
) -> Query:
    """Check the arguments of `to_sql`, and return what they ask for."""
    program, syntax = lower(net), find_dialect(dialect)
    check_names(net, syntax)
    if whole_number("reasons", reasons, least=0) > MAX_REASONS:
        raise PolycarveError(f"Ask for at most {MAX_REASONS} reasons, not {reasons:,}.")
    if not reasons and (wording or against is not None):
        raise PolycarveError("wording and against are for reason codes. Give reasons= (--reasons).")
    plan = ReasonCodes.of(net, wording, against) if reasons else None
    return Query(program, syntax, choose_outputs(program, output, of), plan, reasons)
