"""Gives each test of a network the shortest threshold that loses next to nothing."""

import math
from collections.abc import Iterator

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.trainer import Trainer, evaluate

Thresholds = dict[tuple[int, float], float]  # in the user's units, by covariate and cut


def with_short_thresholds(trainer: Trainer, net: Network) -> tuple[Network, Thresholds]:
    """Return the network with its cuts moved, and the thresholds that they now stand for."""

    def loss(net: Network) -> float:
        return float(evaluate(trainer.rows, net)[0].losses @ trainer.rows.weights.astype(float))

    thresholds: Thresholds = {}
    current = loss(net)
    allowed = tuning.CUT_ROUNDING_LOSS * trainer.dispersion * rounding_variance(trainer)
    for c, cut in sorted({(test.covariate, test.cut) for unit in net.units for test in unit.gate}):
        covariate, x = net.space.covariates[c], trainer.rows.values[c]
        if not covariate.terms:
            continue
        below, above = x[x < cut].max(initial=-np.inf), x[x > cut].min(initial=np.inf)
        if not np.isfinite(above - below):
            continue
        low, high = (covariate.centre + covariate.scale * float(end) for end in (below, above))
        for threshold in _short_numbers(low, high, covariate.scale):
            moved = (threshold - covariate.centre) / covariate.scale
            if np.abs(x - moved).min() < 1e-6 * max(abs(moved), 1):
                continue  # on a row, whose side would then hang on its last digit
            trial = _moved(net, c, cut, moved)
            trial_loss = current if below < moved < above else loss(trial)
            if trial_loss <= current + allowed:
                net, current, thresholds[c, moved] = trial, trial_loss, threshold
                break
    return net, thresholds


def rounding_variance(trainer: Trainer) -> float:
    """Return what variances are multiplied by, so that a long table does not ask for many digits."""
    return max(trainer.evidence / tuning.SUM_ROUNDING_EVIDENCE, 1.0)


def _short_numbers(low: float, high: float, scale: float) -> Iterator[float]:
    """Yield the middle of two numbers with more and more digits, starting near their scale."""
    middle, first = low / 2 + high / 2, -math.floor(math.log10(scale))
    for digits in range(first, first + 9):
        yield round(middle, digits) + 0.0


def _moved(net: Network, c: int, cut: float, moved: float) -> Network:
    def gate(old: tuple) -> tuple:
        return tuple(t._replace(cut=moved) if (t.covariate, t.cut) == (c, cut) else t for t in old)

    return Network(net.space, tuple(u._replace(gate=gate(u.gate)) for u in net.units), net.links)
