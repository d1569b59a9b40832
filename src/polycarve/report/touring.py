"""The projection viewer: chooses its rows and fills its page."""

import base64
from dataclasses import replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model import text
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Plane, Term
from polycarve.model.text import format_net
from polycarve.plot.palette import colour, marker
from polycarve.plot.rows import Rows, read_rows, sample
from polycarve.report.axes import LEVELS, TourAxes, tour_axes
from polycarve.report.page import Page, render
from polycarve.report.views import named_views
from polycarve.tables.frames import as_frame
from polycarve.tables.infer import infer_classes, infer_columns


def tour(
    X: Any, y: Any = None, model: Any = None, *, max_rows: int = 20_000, title: str = "Tour"
) -> Page:
    """Make a page that tours a table's 2-D projections, and turns drawn polygons into rules.

    The page holds the rows that it shows.

    Parameters
    ----------
    X : table of shape (rows, columns)
    y : array-like of shape (rows,), optional
        The labels. They may be left out if there is a model.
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
    if model is None and y is None:
        raise PolycarveError("A tour needs classes to colour. Pass the labels y, or a model.")
    X = as_frame(X)
    if X.rows < 2:
        raise PolycarveError(f"A tour needs at least 2 rows, and the table has {X.rows}.")
    # Without a model, a net with no rules holds the columns and classes.
    net = PolytopeNet(infer_columns(X), infer_classes(y)[0]) if model is None else as_net(model)
    whole = read_rows(net, X, y)
    data = whole.take(sample(whole.labels, max_rows))
    axes, counts = tour_axes(net, data), np.bincount(data.labels, minlength=len(data.classes))
    return render(
        "tour.html",
        title=title,
        payload=_payload(net, data, axes, predicting=model is not None),
        classes=list(zip(data.classes, counts.tolist(), strict=True)),
        rows=len(whole.cells),
        shown=len(data.cells),
        offered=axes.offered,
        compare=model is not None and y is not None,
        labelled=y is not None,
    )


def _payload(net: PolytopeNet, data: Rows, axes: TourAxes, predicting: bool) -> dict[str, Any]:
    """Return what the page's script reads."""
    return {
        "columns": [_packed(cells) for cells in axes.raw.T],
        "names": [_name(net, term) for term in axes.terms],
        "inputs": [text.format_input(net, term) for term in axes.terms],
        "centre": axes.centre.tolist(),
        "scale": axes.scale.tolist(),
        "covariance": np.cov(axes.standard, rowvar=False).round(4).tolist(),
        "labels": _packed(data.labels),
        "predicted": _packed(net.predict_index(data.cells, True)) if predicting else None,
        "styles": [[colour(k), marker(k)] for k in range(len(data.classes))],
        "classes": [text.format_level(label) for label in net.classes],
        "header": _header(net, axes.terms),
        "planes": list(axes.planes.values()),
        "views": named_views(net, axes, data.labels),
    }


def _name(net: PolytopeNet, term: Term) -> str:
    column = net.columns[term.column]
    if term.kind == "level":
        return f"{column.name} = {column.levels[term.level]}"
    return column.name if term.kind == "value" else f"{column.name} is missing"


def _packed(values: np.ndarray) -> list[str]:
    """Return the narrowest JavaScript array type that is exact, and the values in base 64."""
    for name, dtype in (("Uint8", "u1"), ("Int16", "<i2"), ("Float32", "<f4"), ("Float64", "<f8")):
        with np.errstate(invalid="ignore", over="ignore"):
            narrow = values.astype(dtype)
        if (narrow == values).all():
            return [name, base64.b64encode(narrow.tobytes()).decode()]
    raise PolycarveError("A column's stand-in for missing values is not a number. Refit the model.")


def _header(net: PolytopeNet, terms: list[Term]) -> str:
    """Return the head of the rule text for rules that may read any of the terms."""
    columns = list(net.columns)
    for j, column in enumerate(columns):
        if len(column.levels) > 2 * LEVELS:  # the rules bring their own levels
            columns[j] = replace(column, levels=())
    listed = tuple(term for term in terms if term.kind != "level" or columns[term.column].levels)
    reader = PolytopeNet(tuple(columns), net.classes, (Plane(listed, 0.0),) * bool(listed))
    return format_net(reader, levels=True).partition("\n\n")[0]
