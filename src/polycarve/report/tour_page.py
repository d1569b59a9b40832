"""The projection viewer: chooses its rows and fills its page."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model import text
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.outcomes import Label, Scores
from polycarve.model.parts import Region, Structure
from polycarve.model.terms import Input, Plane, Term
from polycarve.model.text.inputs import class_line, column_lines
from polycarve.model.text.lines import render as render_text
from polycarve.model.text.lines import sentence
from polycarve.plot.rows import KeyedRows, read_rows, sample
from polycarve.report.axes import LEVELS, TourAxes, tour_axes
from polycarve.report.page import Page, render
from polycarve.report.views import as_plain, named_views, packed
from polycarve.tables.frames import as_frame
from polycarve.tables.options import TableOptions
from polycarve.tables.training import TrainingTable, prepare_table


def tour(
    X: Any, y: Any = None, model: Any = None, *, max_rows: int = 20_000, title: str = "Tour"
) -> Page:
    """Make a page that tours a table's 2-D projections, and turns drawn polygons into rules.

    The page holds the rows that it shows.

    Parameters
    ----------
    X : table of shape (rows, columns)
        Without a model, it is read as `fit` reads it.
    y : array-like of shape (rows,), optional
        The labels, or numbers. With a model they may be left out.
    model : PolytopeNet or fitted estimator, optional
        Adds its planes as views, and its predictions as colours.
    max_rows : int
        A larger table is sampled, keeping some of each rare class, and the page says so.
    title : str

    Returns
    -------
    Page
        Write it with `.save(path)`.
    """
    whole_number("max_rows", max_rows, 2)
    X = X if isinstance(X, TrainingTable) else as_frame(X)
    if X.rows < 2:
        raise PolycarveError(f"A tour needs at least 2 rows, and the table has {X.rows}.")
    if model is None and not isinstance(X, TrainingTable):
        if y is None:
            raise PolycarveError("A tour needs a target to colour. Pass the labels y, or a model.")
        X = prepare_table(X, TableOptions(group="none"), y)
    net = _without_rules(X) if model is None else as_net(model)
    if isinstance(X, TrainingTable):
        X, y = X.frame, X.labels
    whole = read_rows(net, X, y)
    data = whole.take(sample(whole.labels, max_rows))
    axes, counts = tour_axes(net, data), np.bincount(data.labels, minlength=len(data.key.names))
    return render(
        "tour.html",
        title=title,
        payload=_payload(net, data, axes, predicting=model is not None),
        classes=list(zip(data.key.names, counts.tolist(), strict=True)),
        rows=len(whole.cells),
        shown=len(data.cells),
        offered=axes.offered,
        compare=model is not None and y is not None,
        labelled=y is not None,
        key=data.key,
        numeric=net.is_regressor,
    )


def _without_rules(table: TrainingTable) -> PolytopeNet:
    """Return a net that only holds a table's columns and classes."""
    outcome = Label() if table.classes else Scores()
    return PolytopeNet(table.columns, table.classes, default=Region((), outcome))


def _payload(net: PolytopeNet, data: KeyedRows, axes: TourAxes, predicting: bool) -> dict[str, Any]:
    """Return what the page's script reads."""
    key, actual = data.key, None
    if net.is_regressor:
        actual = net.predict(data.cells, encoded=True)
        if data.actual is not None:
            actual = np.where(np.isnan(data.actual), actual, data.actual)
    written = [text.format_input(net, Term(source, 1.0)) for source in axes.inputs]
    return {
        "digest": hashlib.sha256(axes.raw.tobytes() + data.labels.tobytes()).hexdigest()[:16],
        "columns": [packed(cells) for cells in axes.raw.T],
        "names": [
            words[1:-1] if source.is_indicator else net.columns[source.column].name
            for source, words in zip(axes.inputs, written, strict=True)
        ],
        "inputs": written,
        "centre": axes.centre.tolist(),
        "scale": axes.scale.tolist(),
        "covariance": np.cov(axes.standard, rowvar=False).round(4).tolist(),
        "labels": packed(data.labels),
        "actual": None if actual is None else packed(actual),
        "predicted": packed(key.predict(net, data.cells)) if predicting else None,
        "styles": [[key.colour(k), key.marker(k)] for k in range(len(key.names))],
        "classes": [text.format_level(label) for label in net.classes or key.names],
        "header": _header(net, axes.inputs),
        "planes": [as_plain(wall) for wall in axes.planes.values()],
        "views": named_views(net, axes, data),
    }


def _header(net: PolytopeNet, inputs: list[Input]) -> str:
    """Return the head of the rule text for rules that may read any of the inputs."""
    columns = list(net.columns)
    for j, column in enumerate(columns):
        if len(column.levels) > 2 * LEVELS and not column.ordered:  # rules bring their own levels
            columns[j] = replace(column, levels=())
    terms = tuple(Term(source, 1.0) for source in inputs if source.suits(columns[source.column]))
    reader = Structure(tuple(columns), net.classes, (Plane(terms, 0.0),))
    lines = [*column_lines(reader, on_card=(), full=False, brief=False, levels=True)]
    return render_text([*lines, sentence("Formula:") if net.is_regressor else class_line(reader)])
