"""Hardens a sketch's planes: short numbers, in the user's units."""

from collections.abc import Sequence

import numpy as np

from polycarve.learn.cycles import searching
from polycarve.learn.features import Feature
from polycarve.learn.hard import refit_points
from polycarve.learn.rounding import round_cut, round_plane, round_threshold
from polycarve.learn.sketch import Sketch
from polycarve.learn.table import Table
from polycarve.learn.trainer import Trainer
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Plane


def rough_planes(sketch: Sketch, features: Sequence[Feature]) -> list[Plane]:
    """Return each item's plane, with about four digits."""
    return [_round_item(weights, features, None)[0] for weights in sketch.weights]


def _round_item(
    weights: np.ndarray, features: Sequence[Feature], doubt: np.ndarray | None
) -> tuple[Plane, np.ndarray]:
    inputs = np.flatnonzero(weights)
    if len(inputs) < 2:
        return Plane((), -1.0 if weights[0] > 0 else 0.0), weights[inputs]
    return round_plane([features[f - 1] for f in inputs[1:]], weights[inputs], doubt)


def _shifted(
    plane: Plane, weights: np.ndarray, shift: float, features: Sequence[Feature]
) -> tuple[Plane, np.ndarray]:
    """Return a rounded plane and its weights again, with the bias lower by about `shift`."""
    f = [feature.term for feature in features].index(plane.terms[0]._replace(weight=1.0))
    unit = abs(weights[f + 1]) / features[f].scale  # the soft sum's rise for 1 in the printed one
    threshold = round_threshold(plane.terms, plane.threshold + shift / unit, 0.03 / unit)
    bias = weights[0] - (threshold - plane.threshold) * unit or 1e-9
    return plane._replace(threshold=threshold), np.append(bias, weights[1:])


def round_sketch(trainer: Trainer, sketch: Sketch, table: Table) -> tuple[Sketch, list[Plane]]:
    """Return the sketch with its weights rounded, and each item's plane."""
    sketch, exact, features = sketch.copy(), sketch.weights, trainer.design.features
    layer = trainer.survey(sketch, searching(trainer)._replace(purity=2)).layers[0]
    doubts = np.split(layer.inverses(), np.cumsum(layer.counts**2))
    evidence = layer.curvatures() + 0.01
    planes: list[Plane] = []
    for i, k in enumerate(layer.counts.tolist()):
        if i and k > 2 and (exact[i, 1:] == exact[0, 1:]).all():  # bands share one sum
            shift = exact[0, 0] - exact[i, 0]
            plane, sketch.weights[i] = _shifted(planes[0], sketch.weights[0], shift, features)
        else:
            # Clean data would allow too much, and a million rows would ask for idle digits.
            doubt = doubts[i].reshape(k, k) * evidence[i] / np.clip(evidence[i], 5, 200)
            plane, sketch.weights[i, exact[i] != 0] = _round_item(exact[i], features, doubt)
        planes.append(plane)
    _centre_cuts(sketch, planes, exact, features, table)
    return refit_points(trainer, sketch) if sketch.voting else sketch, planes


def _centre_cuts(
    sketch: Sketch,
    planes: list[Plane],
    exact: np.ndarray,
    features: Sequence[Feature],
    table: Table,
) -> None:
    """Move each cut on one number into a gap between the rows that reach it, in place."""
    reach = sketch.route(sides(table, planes))
    for i, plane in enumerate(planes):
        if len(plane.terms) == 1 and plane.terms[0].kind == "value":
            (term,), f = plane.terms, int(np.flatnonzero(sketch.weights[i])[1])
            feature, column = features[f - 1], table.columns[term.column]
            cells = table.read(term.column)[slice(None) if sketch.voting else reach[i]]
            sums = term.weight * np.where(np.isnan(cells), column.fill, cells)
            centre, unit = term.weight * feature.middle, abs(exact[i, f]) / feature.scale
            bias = (exact if np.count_nonzero(exact[i]) == 2 else sketch.weights)[i, 0]
            planes[i] = round_cut(plane, centre - bias / unit, sums, column.integer)
            sketch.weights[i, 0] = (centre - planes[i].threshold) * unit or 1e-9


def sides(table: Table, planes: Sequence[Plane]) -> np.ndarray:
    """Say which rows fire each plane, exactly as the net will, shape (planes, rows)."""
    bare = PolytopeNet(table.columns, table.classes, tuple(planes))
    parts = [table.frame.take(slice(at, at + 8192)) for at in range(0, table.rows, 8192)]
    return np.concatenate([bare.sides(part).T for part in parts], axis=1)
