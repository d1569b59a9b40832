"""Moves the cuts of a network's tests, which have no gradient, to where the loss is least.

A row near a cut has two losses: as it is, and as if it lay on the other side. Summing their
differences outward from the cut gives the exact loss at each place that the cut could move to.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.rows import Rows
from polycarve.learn.scores.space import Comparison
from polycarve.learn.scores.trainer import Trainer, evaluate


class _Window(NamedTuple):
    """The rows round one cut, in rising order of its covariate."""

    covariate: int
    cut: float
    rows: np.ndarray
    values: np.ndarray


def with_best_cuts(trainer: Trainer, net: Network, is_movable: np.ndarray) -> Network:
    """Return the network with its cuts moved. `is_movable` has shape (covariates,)."""
    cuts = {(c, cut) for unit in net.units for c, cut, _ in unit.gate if is_movable[c]}
    windows = [_window(trainer, c, cut) for c, cut in sorted(cuts)]
    if not windows:
        return net
    moves = {}
    for window, changes in zip(windows, _flipping_costs(trainer.rows, net, windows), strict=True):
        below = int(window.values.searchsorted(window.cut))
        changes[:below] *= -1
        losses = np.append(0, changes.cumsum())  # with so many of the rows below the cut
        places = (window.values[1:] > window.values[:-1]).nonzero()[0] + 1
        if len(places):
            best = places[losses[places].argmin()]
            if losses[below] - losses[best] > tuning.LEAST_SLIDE_GAIN * trainer.dispersion:
                middle = (window.values.item(best - 1) + window.values.item(best)) / 2
                moves[window.covariate, window.cut] = window.covariate, middle
    return with_tests_moved(net, moves) if moves else net


def with_tests_moved(net: Network, moves: Mapping[tuple[int, float], tuple[int, float]]) -> Network:
    """Return the network with some pairs of a covariate and a cut replaced by others."""
    units = []
    for unit in net.units:
        if unit.gate:
            gate = [Comparison(*moves.get((c, cut), (c, cut)), side) for c, cut, side in unit.gate]
            unit = unit._replace(gate=tuple(gate))
        units.append(unit)
    return Network(net.space, tuple(units), net.links)


def _window(trainer: Trainer, c: int, cut: float) -> _Window:
    order, values = trainer.sorted_by(c)
    spare = min(tuning.LEAST_CUT_ROWS, len(order) // 10)  # so a cut cannot single out an outlier
    place = int(values.searchsorted(np.float32(cut)))
    first = max(place - tuning.SLIDE_ROWS, spare - 1, 0)
    near = slice(first, min(place + tuning.SLIDE_ROWS, len(order) - spare + 1))
    return _Window(c, cut, order[near], values[near])


def _flipping_costs(rows: Rows, net: Network, windows: list[_Window]) -> list[np.ndarray]:
    """Return what each window's rows would add to the summed loss on the other side of its cut.

    All the windows go through the network together. For that, each cut reads a covariate of its
    own, the distance above the cut, whose sign is turned round within its window.
    """
    ends = np.cumsum([len(window.rows) for window in windows])
    chosen = np.concatenate([window.rows for window in windows])
    near = rows.take(chosen, net.used_covariates, spare=len(windows))
    moves = {}
    for w, (c, cut, own, _) in enumerate(windows):
        distances = near.values[len(rows.values) + w]
        np.subtract(near.values[c], cut, distances)
        distances[ends[w] - len(own) : ends[w]] *= -1
        moves[c, cut] = len(rows.values) + w, 0.0
    changes = evaluate(near, with_tests_moved(net, moves)).losses - evaluate(near, net).losses
    changes = changes.astype(float) * near.weights
    return np.split(changes, ends)[:-1]
