"""The report: gathers its tables and pictures, and fills its page."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import Costs
from polycarve.evaluation.reason_codes import Wording
from polycarve.evaluation.results import ResultTable
from polycarve.evaluation.rows import evaluate_rows
from polycarve.model.net import as_net
from polycarve.plot.marks import SMALLEST_GROUP
from polycarve.plot.rows import read_rows
from polycarve.report import card, form, pictures, tables
from polycarve.report.page import Page, render
from polycarve.report.rule_table import rule_table
from polycarve.tables.encode import label_frame
from polycarve.tables.sides import row_weights


def report(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    *,
    by: Any = None,
    costs: Costs | None = None,
    steadiness: Any = None,
    wording: Wording | None = None,
    against: Any = None,
    show_rows: bool = False,
    title: str = "Model report",
) -> Page:
    """Make one page on which a reviewer can read, try, check and print a model.

    It shows the model and each column's shape, and then the tables of `polycarve.evaluate`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table of shape (rows, columns)
    y : array-like of shape (rows,)
        The true labels or numbers. Rows without one count only towards drift and reason codes.
    sample_weight : array-like of shape (rows,), optional
        Weights every table and curve. Pictures of rows count each row once.
    by : column name or array-like of shape (rows,), optional
        Adds the measures of each group or period.
    costs : dict or pair, optional
        What each kind of mistake costs; see `polycarve.evaluate`.
    steadiness : result of `polycarve.steadiness`, optional
        Adds its tables.
    wording, against : optional
        For the reason codes; see `polycarve.reason_codes`. More than two classes need `against`.
    show_rows : bool
        Draw a marker for each row. By default the pictures pool rows in groups of 5 or more.
    title : str

    Returns
    -------
    Page
        Write it with `.save(path)`.
    """
    net = as_net(model)
    if X is None or y is None:
        raise PolycarveError("A report measures a model on labelled rows. Pass both X and y.")
    y = label_frame(y)  # which sorts the labels out once, for all that follows
    result = evaluate_rows(net, X, y, sample_weight, by=by, costs=costs)
    if not result.labelled:
        raise PolycarveError("The table has no row with a label and a weight. Pass at least one.")
    whole = read_rows(net, X, y)
    weights = row_weights(sample_weight, len(whole.cells))
    drawn = (weights > 0) & (y.factors(0)[0] >= 0)
    data = whole if drawn.all() else whole.take(np.flatnonzero(drawn))
    return render(
        "report.html",
        title=title,
        net=net,
        key=data.key,
        result=result,
        explained=set(),
        card=card.lines(net),
        rules=rule_table(net, data, weights[drawn]),
        reasons=tables.reason_table(net, whole.cells, weights, wording, against),
        steadiness=_steadiness_tables(steadiness),
        pictures=pictures.draw_all(net, result, data, pooled=not show_rows),
        pool=0 if show_rows else SMALLEST_GROUP,
        fields=form.fields(net, data.cells),
        evaluator=form.evaluator(net),
        payload={**form.payload(net), "cutoffs": tables.slider(result)},
    )


def _steadiness_tables(steadiness: Any) -> list[ResultTable]:
    if steadiness is None:
        return []
    found = getattr(steadiness, "tables", None)
    if not isinstance(found, Mapping):
        raise PolycarveError("steadiness must be the result of polycarve.steadiness. Pass that.")
    return list(found.values())
