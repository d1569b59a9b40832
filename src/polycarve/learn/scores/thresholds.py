"""Gives each test of a network the shortest threshold that loses next to nothing."""

import math
from collections.abc import Iterator

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.sliding import with_tests_moved
from polycarve.learn.scores.space import Covariate
from polycarve.learn.scores.trainer import Trainer

Thresholds = dict[tuple[int, float], float]  # in the user's units, by covariate and cut
_MOST_DIGITS = 9
_FLOAT32_BLUR = 1e-6


def with_short_thresholds(trainer: Trainer, net: Network) -> tuple[Network, Thresholds]:
    """Return the network with its cuts moved, and the thresholds that they now stand for."""
    thresholds: Thresholds = {}
    loss, allowed = trainer.loss(net), tuning.CUT_ROUNDING_LOSS * trainer.rounding_variance
    for c, cut in sorted({(test.covariate, test.cut) for unit in net.units for test in unit.gate}):
        covariate, x = net.space.covariates[c], trainer.rows.values[c]
        below, above = x[x < cut].max(initial=-np.inf), x[x > cut].min(initial=np.inf)
        if not covariate.terms or not np.isfinite(above - below):
            continue
        middle = covariate.centre + covariate.scale * (float(below) + float(above)) / 2
        is_flag = below == x.min() and above == x.max()
        for threshold in _short_numbers(middle, covariate.scale):
            moved = (threshold - covariate.centre) / covariate.scale
            blur = _FLOAT32_BLUR * max(abs(moved), 1)
            if np.abs(x - moved).min() < blur:
                if is_flag or not _may_lie_on_rows(covariate, threshold):
                    continue
                moved += blur
            if not x.min() < moved < x.max():
                continue
            trial = with_tests_moved(net, {(c, cut): (c, moved)})
            trial_loss = loss if below < moved < above else trainer.loss(trial)
            if trial_loss <= loss + allowed:
                net, loss, thresholds[c, moved] = trial, trial_loss, threshold
                break
    return net, thresholds


def _may_lie_on_rows(covariate: Covariate, threshold: float) -> bool:
    """Say whether a cell that equals the threshold stays equal to it if it is stored as float32."""
    is_cell = len(covariate.terms) == 1 and covariate.terms[0].input.is_number
    return is_cell and abs(threshold) < 2**24 and float(np.float32(threshold)) == threshold


def _short_numbers(exact: float, scale: float) -> Iterator[float]:
    """Yield a number's two roundings, the nearer first, to more and more digits."""
    first = -math.floor(math.log10(scale))
    for digits in range(first, first + _MOST_DIGITS):
        nearer = round(exact, digits) + 0.0
        yield nearer
        yield round(nearer + math.copysign(10.0**-digits, exact - nearer), digits) + 0.0
