"""The report: gathers its tables and pictures, and fills its page."""

import os
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import Costs, class_costs
from polycarve.evaluation.reason_codes import ReasonCodes, Wording
from polycarve.evaluation.results import Evaluation, ResultTable
from polycarve.evaluation.tally import WeightedRows
from polycarve.large.scoring import count_table
from polycarve.model.net import PolytopeNet, as_net
from polycarve.plot.marks import SMALLEST_GROUP
from polycarve.plot.rows import KeyedRows, read_rows
from polycarve.report import card, form, pictures
from polycarve.report.counting import count_part
from polycarve.report.page import Page, render
from polycarve.report.reason_table import reason_table
from polycarve.report.rule_table import rule_table
from polycarve.tables.frames import Encoded


def report(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    by: Any = None,
    costs: Costs | None = None,
    steadiness: Any = None,
    wording: Wording | None = None,
    against: Any = None,
    show_rows: bool = False,
    title: str = "Model report",
    **options: Any,
) -> Page:
    """Make one page on which a reviewer can read, try, check and print a model.

    It shows the model and each column's shape, and then the tables of `polycarve.evaluate`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table of shape (rows, columns), or path
        As for `polycarve.evaluate`, a file or a Dask collection is read a part at a time.
        The tables count every row. The pictures draw a sample of at most 200,000.
    y : array-like of shape (rows,), or column name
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
    **options
        For a file, how to read it. See `read_table`.

    Returns
    -------
    Page
        Write it with `.save(path)`.
    """
    net = as_net(model)
    if X is None or (y is None and not isinstance(X, str | os.PathLike)):
        raise PolycarveError("A report measures a model on labelled rows. Pass both X and y.")
    # Bad options are refused before the table is read.
    each, steadiness = class_costs(net, costs), _steadiness_tables(steadiness)
    has_reasons = len(net.classes) == 2 and net.used_columns
    is_asked = wording is not None or against is not None
    codes = ReasonCodes.of(net, wording, against) if has_reasons or is_asked else None

    count = partial(count_part, codes.against if codes else None)
    found = count_table(net, count, X, y, sample_weight, by, None, options)
    result = found.counts.evaluation(net, by, each)
    if not result.labelled:
        raise PolycarveError(
            "The table has no row with a label and a weight. Name the labels with y (--target)."
        )
    data = _drawable(net, found.drawn.rows)
    return render(
        "report.html",
        title=title,
        net=net,
        key=data.key,
        result=result,
        explained=set(),
        card=card.lines(net),
        rules=rule_table(net, found.rules),
        reasons=codes and reason_table(net, codes, found.refused.rows),
        steadiness=steadiness,
        pictures=pictures.draw_all(net, result, data, pooled=not show_rows),
        drawn=len(data.cells),
        pool=0 if show_rows else SMALLEST_GROUP,
        fields=form.fields(net, data.cells),
        evaluator=form.evaluator(net),
        payload={**form.payload(net), "cutoffs": _slider(result)},
    )


def _drawable(net: PolytopeNet, rows: WeightedRows) -> KeyedRows:
    if net.is_regressor:
        return read_rows(net, Encoded(rows.cells), rows.targets)
    labels = np.array([*net.classes, None], object)  # a label that is no class is -1
    return read_rows(net, Encoded(rows.cells), labels[rows.targets.astype(int)])


def _slider(result: Evaluation) -> dict[str, Any] | None:
    """Return the fine table of cut-offs as text, and the positions of the marked ones."""
    if result.curve is None:
        return None
    current, best = (result.curve.column(mark) for mark in ("current", "best"))
    return {
        "cells": result.curve.cells(),
        "best": best.index(True),
        "current": current.index(True) if any(current) else None,
    }


def _steadiness_tables(steadiness: Any) -> list[ResultTable]:
    if steadiness is None:
        return []
    found = getattr(steadiness, "tables", None)
    if not isinstance(found, Mapping):
        raise PolycarveError("steadiness must be the result of polycarve.steadiness. Pass that.")
    return list(found.values())
