"""One cycle of the search: grow a network past its size, fit it, and prune it back."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores import stepwise
from polycarve.learn.scores.descent import Penalty
from polycarve.learn.scores.inverse import inverse_root, inverted
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.proposals import Proposals
from polycarve.learn.scores.sliding import with_best_cuts
from polycarve.learn.scores.space import CONSTANT
from polycarve.learn.scores.statistics import Statistics
from polycarve.learn.scores.stepwise import Costs
from polycarve.learn.scores.tidy import with_largest_leads, without_idle_knots
from polycarve.learn.scores.trainer import Fitted, Trainer, evaluate, loss_gradient


def cycle(trainer: Trainer, stats: Statistics, net: Network, size: int) -> Fitted:
    """Return a better network of at most `size`."""
    room = round(tuning.OVERGROWTH * size) - net.size
    if room > 0:
        net = without_idle_knots(net, trainer.rows, tuning.IDLE_KNOT_SHARE)
        net = with_largest_leads(net, stats.is_flag)
        net = _grown(trainer, stats, net, max(room, tuning.LEAST_ROOM))
    net = with_best_cuts(trainer, net, stats.is_usable & ~stats.is_flag)
    fitted = pruned(trainer, trainer.fit(net), size)
    trainer.measure_noise(fitted)
    return fitted


def costs_of(net: Network, unit_sizes: np.ndarray, thrift: float) -> Costs:
    """Return the sizes and prices. What was picked from many cuts must gain more than a term."""
    links = net.links
    prices = np.where(links.is_output, tuning.OUTPUT_PRICE, tuning.PLANE_TERM_PRICE)
    is_odd = ~links.is_output & net.space.is_indicator[np.where(links.is_output, 0, links.endpoint)]
    prices += tuning.ODD_TERM_PRICE * (is_odd | (net.link_sizes > 1))
    is_tilt = ~links.is_output & (links.endpoint != CONSTANT) & (links.weights != 0)
    tilts = np.maximum(np.bincount(links.unit, is_tilt), 1)
    prices += tuning.OBLIQUE_PRICE * is_tilt / tilts[links.unit]
    units = net.wiring.units
    unit_prices = tuning.TEST_PRICE * units["depth"] + tuning.KNOT_PRICE * units["is_ramp"]
    unit_prices *= ~net.is_base
    return Costs(
        links.unit, net.link_sizes.astype(float), thrift * prices, unit_sizes, thrift * unit_prices
    )


def _grown(trainer: Trainer, stats: Statistics, net: Network, room: int) -> Network:
    """Add the links that together gain most, and take the first steps with them."""
    trace = evaluate(trainer.rows, net, (~net.is_base).nonzero()[0])
    proposals = Proposals(net, trainer, stats, trace, room)
    wide, origins = net.extended(proposals.units, proposals.links)
    links, n_old = wide.links, len(net.links.unit)
    # A new ramp's plane has no effect until the ramp has a weight, so it waits.
    waits = (links.unit >= len(net.units)) & ~links.is_output
    old, new = np.flatnonzero(origins < n_old), np.flatnonzero((origins >= n_old) & ~waits)
    if not len(new):
        return net

    moving = np.append(old, new)
    hessian = trainer.gram(wide, trainer.sample(trace.fitted, len(old) + room), moving)
    information = np.ones(len(origins))
    information[moving] = hessian.diagonal()
    penalty = trainer.penalty(wide, information)
    # A bend shares much with its column's slope, so it needs a weight far past the lasso's corner.
    is_new_ramp = (links.unit >= len(net.units)) & wide.is_ramp[links.unit]
    reach = np.where(is_new_ramp, tuning.NEW_RAMP_CORNERS * penalty.corner, links.weights)
    hessian.flat[:: len(moving) + 1] += penalty.curvature(reach)[moving]
    gradient = loss_gradient(trainer.rows, wide) / trainer.dispersion
    gradient += penalty.gradient(links.weights)
    root = inverse_root(hessian[:n_old, :n_old])
    coupling = hessian[n_old:, :n_old] @ root

    unit_sizes = [0] * len(net.units) + [net.unit_size(unit, False) for unit in proposals.units]
    costs = costs_of(
        wide, np.bincount(links.unit, wide.link_sizes * waits) + unit_sizes, trainer.thrift
    )
    costs.unit_prices[: len(net.units)] = 0
    costs.unit_prices[:] += np.bincount(
        links.unit, costs.link_prices * waits * (links.endpoint > 0)
    )
    picks, schur = np.zeros(len(new), int), hessian[n_old:, n_old:] - coupling @ coupling.T
    count, promised = stepwise.select(
        schur,
        gradient[new] - coupling @ (gradient[old] @ root),
        wide.required_signs()[new],
        Costs(links.unit[new], costs.link_sizes[new], costs.link_prices[new], *costs[3:]),
        room,
        picks,
        schur.diagonal().copy(),
    )
    if not count:
        return net

    kept = np.ones(len(origins), bool)
    kept[np.delete(new, picks[:count])] = False
    grown, kept = wide.keeping(kept)
    within, places = np.flatnonzero(kept[moving]), (kept.cumsum() - 1)[moving[kept[moving]]]
    covariance = np.zeros((kept.sum(), kept.sum()))
    covariance[places[:, None], places] = inverted(hessian.take(within, 0).take(within, 1))
    penalty = Penalty(*(part[kept] for part in penalty))
    fitted, gained = trainer.descend(grown, penalty, covariance, tuning.FIRST_BFGS_STEPS)
    trainer.damping *= 4 if gained < tuning.TRUSTED_GAIN * promised else 0.5
    trainer.measure_noise(fitted)
    return fitted.net


def pruned(trainer: Trainer, fitted: Fitted, size: int) -> Fitted:
    """Remove links until the network obeys its size and signs, and every link pays its price."""
    while True:
        net = fitted.net
        is_rule = net.is_rule
        excess, excess_rules = net.size - size, int(is_rule.sum()) - net.space.max_regions
        links = net.links
        weights, covariance = links.weights.copy(), fitted.covariance.copy()
        kept = weights * net.required_signs() >= 0
        if kept.all():
            costs = costs_of(
                net, np.array([net.unit_size(u, True) for u in net.units], float), trainer.thrift
            )
            costs.unit_sizes[links.unit[net.is_constant]] = np.inf
            costs.link_sizes[~links.is_output & (links.endpoint == CONSTANT)] = np.inf
            most = np.bincount(links.unit).max(initial=0) + 1
            stepwise.prune(
                *(covariance, weights, net.wiring.starts, costs, is_rule),
                *(min(excess, tuning.PRUNED_AT_ONCE * net.size) * 1.0, excess_rules),
                *(kept, np.empty((most, most))),
            )
        if kept.all():
            return fitted
        smaller, kept = net.with_weights(weights).keeping(kept)
        penalty = Penalty(*(part[kept] for part in fitted.penalty))
        fitted, _ = trainer.descend(
            smaller, penalty, covariance.compress(kept, 0).compress(kept, 1), tuning.BFGS_STEPS
        )
        if fitted.net.is_monotonic and smaller.size <= size and excess_rules <= 0:
            return fitted
        fitted = trainer.fit(fitted.net)  # the next round needs a fresh covariance
