"""The named views that a tour offers: of the data, of the model's score, and of each rule."""

import base64
from collections.abc import Iterator
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model import text
from polycarve.model.net import PolytopeNet
from polycarve.model.terms import Condition
from polycarve.plot.canvas import counted
from polycarve.plot.marks import span
from polycarve.plot.palette import MUTED
from polycarve.plot.rows import KeyedRows
from polycarve.plot.rule_rows import rule_rows
from polycarve.report import projections
from polycarve.report.axes import TourAxes, Wall
from polycarve.report.card import numbered_rules

_MOST_VIEWS = 100  # of rules, and of ramps
_ENOUGH_ROWS = 2_000  # to choose a direction by
_MARGIN = 1.15
View = dict[str, Any]  # as the page's script reads it


def named_views(net: PolytopeNet, axes: TourAxes, data: KeyedRows) -> list[View]:
    """Return the views of the data, and then those of the model."""
    return [
        *_data_views(axes.standard, data.labels),
        *_score_views(net, axes, data),
        *_rule_views(net, axes, data),
    ]


def packed(values: np.ndarray) -> list[str]:
    """Return the narrowest JavaScript array type that is exact, and the values in base 64."""
    for name, dtype in (("Uint8", "u1"), ("Int16", "<i2"), ("Float32", "<f4"), ("Float64", "<f8")):
        with np.errstate(invalid="ignore", over="ignore"):
            narrow = values.astype(dtype)
        if (narrow == values).all():
            return [name, base64.b64encode(narrow.tobytes()).decode()]
    raise PolycarveError("A column's stand-in for missing values is not a number. Refit the model.")


def _view(name: str, group: str, note: str, frame: np.ndarray, **more: Any) -> View:
    return {"name": name, "group": group, "note": note, "frame": frame.tolist(), **more}


def _data_views(Z: np.ndarray, labels: np.ndarray) -> Iterator[View]:
    """`Z` are standardised rows, shape (rows, axes)."""
    found = [("PCA", "The view with the most variance.", projections.principal(Z))]
    if len(np.unique(labels)) > 1:
        note = "The view in which the colours' means lie furthest apart."
        found.append(("LDA", note, projections.discriminant(Z, labels)))
        for rank, frame in enumerate(projections.separating(Z, labels), 1):
            share = projections.separation(Z[:_ENOUGH_ROWS] @ frame.T, labels[:_ENOUGH_ROWS])
            note = f"Here {share:.0%} of a row's nearest neighbours share its colour."
            found.append((f"Separating {rank}", note, frame))
    for name, note, frame in found:
        places = (Z[:_ENOUGH_ROWS] @ frame.T).round(6)
        yield _view(
            name, "data", note, frame, piled=len(np.unique(places, axis=0)) < len(places) / 5
        )


def _score_views(net: PolytopeNet, axes: TourAxes, data: KeyedRows) -> Iterator[View]:
    """Yield the view along the score, and for each ramp on several inputs, along that too."""
    if net.is_constant:
        return
    Z = axes.standard[:_ENOUGH_ROWS]
    points = net.points(data.cells[:_ENOUGH_ROWS], encoded=True)
    scores = net.lead(points)[:, None] if net.n_outputs <= 2 else points - points.mean(1)[:, None]
    read = np.array([source in net.inputs for source in axes.inputs])
    slopes = np.linalg.lstsq(Z * read, np.nan_to_num(scores - scores.mean(axis=0)))[0]
    directions = np.linalg.svd(Z @ slopes, full_matrices=False)[2] @ slopes.T
    if scores.shape[1] == 1:
        directions = slopes.T
    note = "The model's scores change most across this view. Colour by prediction to see them."
    yield _view("The score", "model", note, projections.completed(directions, Z))
    ramps = dict.fromkeys(ramp.plane for part in net.sums for ramp in part.ramps)
    oblique = [p for p in ramps if p in axes.planes and len(net.planes[p].terms) > 1]
    for p in oblique[:_MOST_VIEWS]:
        wall, border = axes.planes[p], text.format_condition(net, Condition(p))
        frame = projections.completed(np.r_[[wall.normal], directions], Z)
        note = f"The score bends at the dashed line, to the right of which {border}."
        window = _window(axes, frame, [wall], np.ones(len(data.cells), bool))
        yield _view(f"Ramp: {border}", "model", note, frame, window=window)


def _rule_views(net: PolytopeNet, axes: TourAxes, data: KeyedRows) -> Iterator[View]:
    for number in list(numbered_rules(net))[:_MOST_VIEWS]:
        region = net.numbered_region(number)
        drawn, in_play, own = rule_rows(net, number, data.cells, drawable=axes.planes)
        if not drawn:
            continue
        conditions = [region.conditions[c] for c in drawn]
        walls = [axes.planes[plane] for plane, _ in conditions]
        normals = np.array([wall.normal for wall in walls])
        frame = projections.completed(normals, axes.standard[:_ENOUGH_ROWS])
        yield _view(
            f"Rule {number}: {text.format_outcome(net, region)}",
            "model",
            _rule_note(net, number, conditions, int(own.sum()), int((~in_play).sum())),
            frame,
            sides=[
                {**as_plain(wall), "fires": bool(fires)}
                for wall, (_, fires) in zip(walls, conditions, strict=True)
            ],
            colour=MUTED if net.is_regressor else data.key.colour(net.favoured_class(region)),
            inPlay=packed(np.packbits(in_play, bitorder="little")),
            window=_window(axes, frame, walls, own),
        )


def as_plain(wall: Wall) -> dict[str, Any]:
    """Return a plane as JSON's types."""
    return {"normal": wall.normal.tolist(), "offset": wall.offset}


def _rule_note(net: PolytopeNet, number: int, drawn: list[Condition], own: int, faded: int) -> str:
    others = [c for c in net.numbered_region(number).conditions if c not in drawn]
    note = (
        f"The coloured rows in the shade are the {counted(own, 'row')} of rule {number}. "
        f"Shaded: {text.format_conditions(net, drawn)}."
    )
    if others:
        note += f" Not drawn: {text.format_conditions(net, others)}."
    causes = ["fail what is not drawn"] if others else []
    if net.is_ordered and number > 1:
        causes.append("go to an earlier rule")
    return f"{note} Grey: {counted(faded, 'row')} that {' or '.join(causes)}." if faded else note


def _window(axes: TourAxes, frame: np.ndarray, walls: list[Wall], own: np.ndarray) -> dict:
    """Return the part of a view that holds the bulk of the rows, the `own` rows and the walls."""
    places = ((axes.raw - axes.centre) / axes.scale) @ frame.T
    normals = np.array([frame @ wall.normal for wall in walls])
    offsets = np.array([wall.offset for wall in walls])
    if own.any():
        inside = np.median(places[own], axis=0)
        marks = inside + normals * (offsets - normals @ inside)[:, None]  # nearest, on each wall
    else:
        marks = np.linalg.lstsq(normals, offsets)[0][None]  # where the walls meet
    ends = []
    for along, marked in zip(places.T, marks.T, strict=True):
        ends.append(span(along, *marked, *(span(along[own]) if own.any() else ())))
    size = _MARGIN * np.ptp(ends, axis=1)
    return {"centre": (np.mean(ends, axis=1) @ frame).tolist(), "size": size.tolist()}
