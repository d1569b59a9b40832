"""Turns a soft net's planes into hard ones, with short numbers in the user's units."""

from collections.abc import Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.features import Feature
from polycarve.learn.data.table import Table
from polycarve.learn.finalise.rounding import round_cut, round_plane
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.model.net import PolytopeNet
from polycarve.model.terms import Plane

_SLICE_ROWS = 8192


def round_item(
    weights: np.ndarray, features: Sequence[Feature], covariance: np.ndarray | None
) -> tuple[Plane, np.ndarray]:
    """Return an item's plane, and its weights as rounded, of shape (1 + features,) as given."""
    read, result = np.flatnonzero(weights[1:]), weights.copy()
    if not len(read):
        return Plane((), -1.0 if weights[0] > 0 else 0.0), result
    own = np.append(0, read + 1)
    plane, result[own] = round_plane([features[f] for f in read.tolist()], weights[own], covariance)
    return plane, result


def rounded(trainer: SoftTrainer, exact: SoftNet, table: Table) -> tuple[SoftNet, list[Plane]]:
    """Return the net with its weights rounded, and each item's plane."""
    loss = trainer.settings.search_loss._replace(sharpness=tuning.ROUNDING_SHARPNESS)
    at, net, planes = trainer.measure(exact, loss), exact.copy(), []
    inverses = np.split(at.inverse_hessians(), np.cumsum(at.n_weights**2))
    evidence = at.bias_hessians() + 0.01
    evidence /= np.clip(evidence, *tuning.ROUNDING_EVIDENCE)
    for i, k in enumerate(at.n_weights.tolist()):
        covariance = inverses[i].reshape(k, k) * evidence[i]
        plane, net.weights[i] = round_item(exact.weights[i], net.features, covariance)
        planes.append(plane)
    reach = net.route(sides(table, planes))
    for i, plane in enumerate(planes):
        if len(plane.terms) == 1 and not plane.terms[0].input.is_indicator:
            # If rounding dropped terms, it moved the bias to make up for them.
            weights = (exact if at.n_weights[i] == 2 else net).weights[i]
            planes[i], net.weights[i] = _centred(plane, weights, net.features, table, reach[i])
    return net, planes


def _centred(
    plane: Plane, weights: np.ndarray, features: Sequence[Feature], table: Table, rows: np.ndarray
) -> tuple[Plane, np.ndarray]:
    """Move a cut on one column into a gap between the rows that reach it."""
    ((input, sign),), (f,) = plane.terms, np.flatnonzero(weights[1:]).tolist()
    column, feature = table.columns[input.column], features[f]
    sums = sign * input.read(column, table.read(input.column)[rows])
    centre, unit = sign * feature.centre, abs(weights[f + 1]) / feature.scale
    plane = round_cut(plane, centre - weights[0] / unit, sums, column.integer or column.ordered)
    return plane, np.append((centre - plane.threshold) * unit, weights[1:])


def sides(table: Table, planes: Sequence[Plane]) -> np.ndarray:
    """Say which rows fire each plane, exactly as the net will, shape (planes, rows)."""
    bare, starts = (
        PolytopeNet(table.columns, table.classes, tuple(planes)),
        range(0, table.rows, _SLICE_ROWS),
    )
    parts = (table.frame.take(slice(at, at + _SLICE_ROWS)) for at in starts)
    return np.concatenate([bare.sides(part).T for part in parts], axis=1)
