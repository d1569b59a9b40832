"""Restates the ramps that training has made clumsy. The scores hardly change."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.scores.network import Network, Unit
from polycarve.learn.scores.rows import Rows
from polycarve.learn.scores.space import CONSTANT
from polycarve.learn.scores.trainer import evaluate


def with_largest_leads(net: Network, is_flag: np.ndarray) -> Network:
    """Let a plane's largest weight be its fixed one, so that a faded lead can be pruned."""
    links = net.links
    is_large = ~links.is_output & (np.abs(links.weights) > tuning.NEW_LEAD_WEIGHT)
    is_large[is_large] = ~is_flag[links.endpoint[is_large]]
    if not is_large.any():
        return net
    units, endpoint, weights = list(net.units), links.endpoint.copy(), links.weights.copy()
    for u in np.unique(links.unit[is_large]):
        own = links.unit == u
        p = np.abs(weights * (own & is_large)).argmax()
        scale, lead, sign = abs(weights[p]), int(endpoint[p]), float(np.sign(weights[p]))
        endpoint[p], weights[p] = units[u].lead, units[u].sign
        weights[own] *= np.where(links.is_output[own], scale, 1 / scale)
        units[u] = units[u]._replace(lead=lead, sign=sign)
    return Network(net.space, tuple(units), links._replace(endpoint=endpoint, weights=weights))


def without_dead_ramps(net: Network, rows: Rows) -> Network:
    """Drop the ramps that are 0 on every row. They have no gradient, so pruning can miss them."""
    ramps = np.flatnonzero(net.is_ramp)
    dead = ramps[~evaluate(rows, net, ramps).values.any(axis=1)]
    return net.keeping(~np.isin(net.links.unit, dead))[0] if len(dead) else net


def without_idle_knots(net: Network, rows: Rows, share: float = 0.0) -> Network:
    """Make a term of each bend whose knot has slid past all but a few rows, or a `share`."""
    units, weights, starts = list(net.units), net.links.weights.copy(), net.wiring.starts
    kept, is_constant = np.ones(len(weights), bool), net.is_constant
    for u, unit in enumerate(net.units):
        knot, outputs = starts[2 * u], slice(starts[2 * u + 1], starts[2 * u + 2])
        is_bend = unit.is_ramp and not unit.gate and outputs.start == knot + 1
        if not is_bend or net.links.endpoint[knot] != CONSTANT:
            continue
        is_flat = unit.sign * rows.values[unit.lead] + weights[knot] < 0
        if np.count_nonzero(is_flat) < max(tuning.LEAST_CUT_ROWS / 4, share * len(is_flat)):
            lifts = np.bincount(net.links.endpoint[outputs], weights[outputs], len(rows.target))
            lifts -= np.delete(lifts, net.links.endpoint[is_constant]).sum()
            weights[is_constant] += weights[knot] * lifts[net.links.endpoint[is_constant]]
            weights[outputs] *= unit.sign
            units[u], kept[knot] = Unit((), unit.lead), False
    if kept.all():
        return net
    return Network(net.space, tuple(units), net.links._replace(weights=weights).take(kept))
