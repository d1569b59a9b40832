"""How far rows must move before a rival class can catch up, in a net that gives scores.

Near a row its class's lead is linear, so it falls no faster than its gradient allows. Further out
are *events*: a level can switch, a ramp can turn against the class, a rule can flip. Each takes
off at most a jump and a further slope. The bound is where their total first reaches the lead.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from polycarve.reasons.radius.levers import length
from polycarve.reasons.radius.margins import ROUNDING, Geometry, Margins


class Threat(NamedTuple):
    """What is nearest to changing each row's label.

    Attributes
    ----------
    bound : ndarray of shape (rows,)
        No cheaper change does.
    rule : ndarray of int, shape (rows,)
        The rule whose flip sets the bound, or -1.
    gradient, need : ndarray of shape (rows, inputs), and (rows,)
        Otherwise, the sum that must rise, and by how much.
    """

    bound: np.ndarray
    rule: np.ndarray
    gradient: np.ndarray
    need: np.ndarray


class Leads:
    """Each rule's sums as a constant, terms, and ramps above the planes that have any."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry, net = geometry, geometry.net
        self._ramped = sorted({ramp.plane for part in net.sums for ramp in part.ramps})
        place, rules = {p: k for k, p in enumerate(self._ramped)}, (*net.regions, net.default)
        self._constants = np.zeros((net.n_outputs, len(rules)))
        self._terms = np.zeros((net.n_outputs, len(rules), len(net.inputs)))
        self._ramps = np.zeros((net.n_outputs, len(rules), len(place)))
        for r, region in enumerate(rules):
            for part in region.sums:
                at = part.output, r
                self._constants[at], self._terms[at] = part.constant, geometry.gradient(part.terms)
                for p, weight, above in part.ramps:
                    self._ramps[(*at, place[p])] += weight
                    if not above:  # max(-s, 0) = max(s, 0) - s
                        self._terms[at] -= weight * geometry.normals[p]
                        self._constants[at] += weight * geometry.thresholds[p]

    def threat(self, margins: Margins, contests: Iterable[tuple[np.ndarray, np.ndarray]]) -> Threat:
        """Find the nearest of some ways to lose.

        Each is a sign for each output, shape (outputs,), and a level, shape (rows,). A row loses
        where its signed sum of points falls to that level.
        """
        # The first event is the cheapest switch. Then come the ramps and the rules.
        levers, count = self._geometry.levers, len(margins.cells)
        prices = [min(s.price, 1.0) if s.ordered else s.price for s in levers.switches]
        switch = np.full((1, count), min(prices, default=math.inf))
        radii = np.vstack([switch, margins.radii[self._ramped], margins.flips]).T
        order = np.argsort(radii, axis=1)
        nearest = None
        for signs, level in contests:
            threat = self._against(margins, signs, level, radii, order)
            if nearest:
                nearer = threat.bound < nearest.bound
                pairs = zip(threat, nearest, strict=True)
                threat = Threat(*(np.where(nearer, new.T, old.T).T for new, old in pairs))
            nearest = threat
        assert nearest
        return nearest

    def _against(
        self,
        margins: Margins,
        signs: np.ndarray,
        level: np.ndarray,
        radii: np.ndarray,
        order: np.ndarray,
    ) -> Threat:
        geometry, levers, outputs = self._geometry, self._geometry.levers, np.flatnonzero(signs)
        constants, terms, ramps = (
            np.tensordot(signs[outputs], a[outputs], 1)
            for a in (self._constants, self._terms, self._ramps)
        )
        applying, excess = margins.applying.T + 0.0, margins.excess[self._ramped].T
        lead = sum(signs[k] * margins.reading.points[k] for k in outputs) - level
        values = constants + margins.inputs @ terms.T + np.maximum(excess, 0.0) @ ramps.T
        sizes = np.abs(margins.inputs) @ np.abs(terms).sum(axis=0) + np.abs(constants).sum()
        error = ROUNDING * sizes + margins.errors[self._ramped].T @ np.abs(ramps).sum(axis=0)
        kinks = applying @ ramps
        falling = -(applying @ terms + (kinks * (excess > 0)) @ geometry.normals[self._ramped])

        rates = [levers.smooth_rate(falling)]
        for switch in levers.switches:
            gains = levers.gains(switch, falling, margins.inputs)
            worth = gains / levers.prices(switch, margins.cells[:, switch.place])
            rates.append(np.nan_to_num(worth, posinf=0.0).max(axis=1, initial=0.0))
        by_switches = length(np.column_stack(rates), levers.dual) - rates[0]
        ramp_rates, against = geometry.any_rates[True][0][self._ramped], np.maximum(-kinks, 0.0)
        rule_rates = levers.any_rate(terms, True)[0] + np.abs(ramps) @ ramp_rates
        # Past its radius, an event has taken at most `offset + slope * distance` off the lead.
        slopes = np.column_stack(
            [by_switches, against * ramp_rates, np.tile(rule_rates, (len(lead), 1))]
        )
        rule_offsets = np.maximum(np.where(applying, values, -values), 0.0)
        ramp_offsets = -against * margins.gaps[self._ramped].T
        offsets = np.column_stack([np.zeros(len(lead)), ramp_offsets, rule_offsets])
        bound, event = _first_reach(lead - error, rates[0], radii, slopes, offsets, order)
        rule = np.maximum(event - 1 - len(self._ramped), -1)
        return Threat(bound, rule, falling, lead + 2 * error)


def _first_reach(
    lead: np.ndarray,
    rate: np.ndarray,
    radii: np.ndarray,
    slopes: np.ndarray,
    offsets: np.ndarray,
    order: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the least distance at which the loss reaches the lead, and the event there or -1.

    `lead` and `rate` have shape (rows,), and the others (rows, events).
    """
    radii, slopes, offsets = (np.take_along_axis(a, order, 1) for a in (radii, slopes, offsets))
    slopes, left = rate[:, None] + slopes.cumsum(axis=1), lead[:, None] - offsets.cumsum(axis=1)
    reach = np.where(left > 0, left / slopes, 0.0)
    # The loss up to any event never exceeds the whole loss, so the least of these is where it is.
    bounds = np.maximum(reach, radii)
    rows, first = np.arange(len(lead)), bounds.argmin(axis=1)
    smooth, bound = np.where(lead > 0, lead / rate, 0.0), bounds[rows, first]
    jumps = (bound < smooth) & (reach[rows, first] <= radii[rows, first])
    bound = np.where(np.isfinite(lead), np.minimum(bound, smooth), 0.0)
    return np.nan_to_num(bound, posinf=math.inf) * (1 - ROUNDING), np.where(
        jumps, order[rows, first], -1
    )
