"""The named views that a tour offers: of the data, and of each rule."""

from typing import Any

import numpy as np

from polycarve.model import text
from polycarve.model.net import PolytopeNet
from polycarve.report import projections
from polycarve.report.axes import TourAxes

_RULE_VIEWS = 100


def named_views(net: PolytopeNet, axes: TourAxes, labels: np.ndarray) -> list[dict[str, Any]]:
    """Return each view as the page's script reads it."""
    views = _data_views(axes.standard, labels) + _rule_views(net, axes.planes, axes.standard)
    for view in views:
        places = (axes.standard[:1000] @ np.transpose(view["frame"])).round(6)
        view["piled"] = len(np.unique(places, axis=0)) < len(places) / 5
    return views


def _view(name: str, group: str, note: str, frame: np.ndarray, **more: Any) -> dict[str, Any]:
    return {"name": name, "group": group, "note": note, "frame": frame.tolist(), **more}


def _data_views(Z: np.ndarray, labels: np.ndarray) -> list[dict[str, Any]]:
    views = [_view("PCA", "data", "The view with the most variance.", projections.principal(Z))]
    if len(np.unique(labels)) < 2:
        return views
    note = "The view in which the classes' means lie furthest apart."
    views.append(_view("LDA", "data", note, projections.discriminant(Z, labels)))
    for rank, frame in enumerate(projections.separating(Z, labels), 1):
        share = projections.separation(Z[:3000] @ frame.T, labels[:3000])
        note = f"Here {share:.0%} of a row's nearest neighbours share its class."
        views.append(_view(f"Separating {rank}", "data", note, frame))
    return views


def _rule_views(net: PolytopeNet, planes: dict, Z: np.ndarray) -> list[dict[str, Any]]:
    views = []
    for number, region in enumerate(net.regions[:_RULE_VIEWS], 1):
        # The last conditions are a rule's own; it may share the first with its neighbours.
        sides = [{**planes[p], "fires": fires} for p, fires in region.conditions if p in planes][
            -2:
        ]
        if sides:
            name = f"Rule {number}: {text.format_outcome(net, region)}"
            frame = projections.completed(np.array([side["normal"] for side in sides]), Z[:2000])
            shade = {"sides": sides, "label": text.favoured_class(net, region)}
            views.append(_view(name, "model", text.format_rule(net, number), frame, **shade))
    return views
