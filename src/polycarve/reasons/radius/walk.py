"""A certified lower bound on each row's distance from another label, and a greedy walk to one."""

import math
from typing import NamedTuple

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.reasons.milp.outline import View
from polycarve.reasons.radius.geometry import Geometry, length
from polycarve.reasons.radius.leads import CONTEST
from polycarve.reasons.radius.step import take_step
from polycarve.reasons.search.cost import Cost

_STEPS = 10
_CELLS = 2**18  # rows times columns, inputs and classes at a time, which keeps arrays in cache
_NOTHING = 1e-290  # a bound below this is that of a row on a plane


class Walk(NamedTuple):
    """Both bounds, of shape (rows,), and the rows at the upper one; infinite if there are none."""

    lower: np.ndarray
    upper: np.ndarray
    witness: np.ndarray


def walk(net: PolytopeNet, cost: Cost, free: set[int], X: np.ndarray, within: float) -> Walk:
    """Move encoded rows towards whatever sets their bound, until their labels change.

    Only the columns in `free` move. A predicted number has changed once it has moved by more
    than `within`.
    """
    lower, upper, witness = np.full(len(X), math.inf), np.full(len(X), math.inf), X.copy("C")
    size = _CELLS // (len(net.columns) + len(net.inputs) + net.n_outputs) + 256
    with np.errstate(all="ignore"):
        layout = Geometry(net, cost, free)
        for start in range(0, len(X) if len(net.classes) != 1 else 0, size):
            rows = slice(start, start + size)
            lower[rows], arrived = _walk(net, layout, witness[rows], within)
            upper[rows] = np.where(arrived, _costs(net, cost, X[rows], witness[rows]), math.inf)
    lost = ~np.isfinite(upper)
    witness[lost], upper[lost] = X[lost], math.inf
    return Walk(lower, upper, witness)


def _walk(
    net: PolytopeNet, layout: Geometry, X: np.ndarray, within: float
) -> tuple[np.ndarray, np.ndarray]:
    """Move the rows of `X` in place. Return their first bounds, and whether they arrived."""
    view, rows, arrived = View.of(net), np.arange(len(X)), np.zeros(len(X), bool)
    own = view.predict(X)
    labels = np.zeros(len(X), np.int64) if net.is_regressor else own.astype(np.int64)
    contests, complete = _contests(net, own, within), np.asarray(_has_position(net, X).all(axis=1))
    for step in range(_STEPS):
        cells, inputs = X[rows], np.empty((len(rows), len(net.inputs)))
        for i, source in enumerate(net.inputs):
            inputs[:, i] = source.read(net.columns[source.column], cells[:, source.column])
        overshoot = 1e-9 + step // 2 / 4  # gets out of the corner between two planes
        each_row = cells, inputs, complete[rows], labels[rows], contests[rows]
        bounds = take_step(layout.rules, layout.points, layout.levers, *each_row, overshoot)
        if step == 0:
            lower = np.where(bounds > _NOTHING, bounds, 0.0)
        X[rows], now = cells, view.predict(cells)
        arrived[rows] = (now < own[rows] - within) | (now > own[rows] + within)
        rows = rows[~arrived[rows] & (bounds < math.inf)]
        if not len(rows):
            break
    return lower, arrived


def _contests(net: PolytopeNet, own: np.ndarray, within: float) -> np.ndarray:
    """Return the ways for each row to lose its label or leave its range, shape (rows, ways)."""
    ways = 2 if net.is_regressor else (len(net.classes) - 1) * net.gives_scores
    contests = np.zeros((len(own), ways), CONTEST)
    if net.is_regressor:
        contests["winner"], contests["loser"] = (0, 1), (1, 0)
        contests["level"] = np.column_stack([own, -own]) - within
        return contests
    own = own[:, None]
    contests["winner"], contests["loser"] = own, np.arange(ways) + (np.arange(ways) >= own)
    if len(net.classes) == 2:
        contests["level"] = np.where(own == net.positive, net.cutoff, -net.cutoff)
    return contests


def _has_position(net: PolytopeNet, X: np.ndarray) -> np.ndarray:
    """Say which used cells are amounts or known levels, shape (rows, used columns)."""
    cells = X[:, list(net.used_columns)]
    known = ~np.isnan(cells)
    for k, column in enumerate(net.columns[j] for j in net.used_columns):
        if column.kind == "category":
            known[:, k] &= cells[:, k] >= 0
        elif column.special:
            known[:, k] &= ~np.isin(cells[:, k], column.special)
    return known


def _costs(net: PolytopeNet, cost: Cost, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Return the cost from some encoded rows to others, as `Cost` counts it, shape (rows,)."""
    used = list(net.used_columns)
    columns, scales = [net.columns[j] for j in used], np.array([cost.scale(j) for j in used])
    on_scale = np.array([c.kind == "number" or c.ordered for c in columns], bool)
    was_placed, is_placed = (_has_position(net, rows) & on_scale for rows in (start, end))
    start, end, fills = start[:, used], end[:, used], [column.fill for column in columns]
    moves = (np.where(was_placed, start, fills) - np.where(is_placed, end, fills)) / scales
    changed = (start != end) & ~(np.isnan(start) & np.isnan(end))
    switches = (changed & ~(was_placed & is_placed)) * np.where(on_scale, 1.0, 1 / scales)
    return length(np.hstack([moves, switches]), cost.norm)
