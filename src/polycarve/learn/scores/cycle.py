"""One cycle of the search: grow a network past its size, fit it, and prune it back."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores import stepwise
from polycarve.learn.scores.growing import grown
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.prices import costs_of_keeping
from polycarve.learn.scores.sliding import with_best_cuts
from polycarve.learn.scores.statistics import Statistics
from polycarve.learn.scores.tidy import with_largest_leads, without_idle_knots
from polycarve.learn.scores.trainer import Fitted, Trainer


def cycle(trainer: Trainer, stats: Statistics, net: Network, size: int) -> Fitted:
    """Return a better network of at most `size`."""
    room = min(round(tuning.OVERGROWTH * size) - net.size, max(net.size, tuning.FREE_GROWTH))
    if room > 0:
        net = without_idle_knots(net, trainer.rows, tuning.IDLE_KNOT_SHARE)
        net = with_largest_leads(net, stats.is_flag)
        net = grown(trainer, stats, net, max(room, tuning.LEAST_ROOM))
    net = with_best_cuts(trainer, net, stats.is_usable & ~stats.is_flag)
    fitted = pruned(trainer, trainer.fit(net), size)
    trainer.measure_noise(fitted)
    return fitted


def pruned(trainer: Trainer, fitted: Fitted, size: int) -> Fitted:
    """Remove links until the network obeys its size and signs, and every link pays its price."""
    while True:
        net = fitted.net
        excess_rules = int(net.is_rule.sum()) - net.space.max_regions
        weights, covariance = net.links.weights.copy(), fitted.covariance.copy()
        kept = weights * net.required_signs() >= 0
        if kept.all():
            costs = costs_of_keeping(net, trainer)
            excess = float(min(net.size - size, tuning.PRUNED_AT_ONCE * net.size))
            block = np.empty((np.bincount(net.links.unit).max(initial=0) + 1,) * 2)
            starts, is_rule = net.wiring.starts, net.is_rule
            stepwise.prune(
                covariance, weights, starts, costs, is_rule, excess, excess_rules, kept, block
            )
        if kept.all():
            return fitted
        smaller, kept = net.with_weights(weights).keeping(kept)
        penalty, covariance = (
            fitted.penalty.take(kept),
            covariance.compress(kept, 0).compress(kept, 1),
        )
        fitted, _ = trainer.descend(smaller, penalty, covariance, tuning.BFGS_STEPS)
        if fitted.net.is_monotonic and smaller.size <= size and excess_rules <= 0:
            return fitted
        fitted = trainer.fit(fitted.net)  # the next round needs a fresh covariance
