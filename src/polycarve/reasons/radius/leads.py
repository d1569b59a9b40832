"""Compiled: how far a row must move before a rival can catch up, in a net that gives scores.

Near a row its class's lead is linear, so it falls no faster than its gradient allows. Further out
are *events*: a level can switch, a ramp can turn against the class, a rule can flip. Each takes
off at most a jump and a further slope. The bound is where their total first reaches the lead.
"""

from typing import NamedTuple

import numpy as np

from polycarve.reasons.radius.geometry import Levers, Points, Rules
from polycarve.reasons.radius.levers import best_switch, combined, smooth_rate
from polycarve.reasons.radius.margins import ROUNDING, Margins, part, positive

# A row loses where one output's points less another's fall to some level.
CONTEST = np.dtype([("winner", "i8"), ("loser", "i8"), ("level", "f8")])


class Standing(NamedTuple):
    """One row's scores, and the events ahead of it.

    Attributes
    ----------
    features : ndarray of shape (features,)
    totals, scores, errors : ndarray of shape (outputs, features), (outputs,) and (outputs,)
        The weights of the rules that apply, their value, and how far off any score may be.
    falling : ndarray of shape (inputs,)
        The gradient along which a lead falls.
    radii, events : ndarray of shape (events,)
        Where each event can begin, and which it is: 0 for a switch, then the ramps, and then any
        rules that add up. They are sorted only as far as they are needed.
    n_sorted : ndarray of shape (1,)
    """

    features: np.ndarray
    totals: np.ndarray
    scores: np.ndarray
    errors: np.ndarray
    falling: np.ndarray
    radii: np.ndarray
    events: np.ndarray
    n_sorted: np.ndarray


@part
def prepare(
    points: Points, levers: Levers, margins: Margins, inputs: np.ndarray, row: Standing
) -> None:
    """Fill in a row's features, errors and events."""
    first, ramps = len(inputs), len(points.ramped)
    for i in range(first):
        row.features[i] = inputs[i]
    row.features[-1], row.radii[0], row.n_sorted[0] = 1.0, levers.least_price, 0
    for k, p in enumerate(points.ramped):
        row.features[first + k] = max(margins.excess[p], 0.0)
        row.radii[1 + k] = abs(margins.sides[p])
    for e in range(len(row.events)):
        row.events[e] = e
        if e > ramps:
            row.radii[e] = margins.flips[e - 1 - ramps]
    for output, sizes in enumerate(points.sizes):
        error = ROUNDING * sizes[-1]
        for i in range(first):
            error += ROUNDING * sizes[i] * abs(inputs[i])
        for k, p in enumerate(points.ramped):
            error += sizes[first + k] * margins.errors[p]
        row.errors[output] = error


@part
def add_up(points: Points, margins: Margins, only: int, row: Standing) -> None:
    """Fill in the totals and scores of one rule, or if `only` is -1, of all that hold."""
    outputs, width = row.totals.shape
    row.totals[:] = 0.0
    for r in range(len(margins.depths)):
        if r == only or (only < 0 and margins.depths[r] > 0):
            for k in range(outputs):
                for f in range(0 if points.is_sloped[r] else width - 1, width):
                    row.totals[k, f] += points.weights[r, k, f]
    for k in range(outputs):
        row.scores[k] = _dot(row.totals[k], row.features)


@part
def _dot(weights: np.ndarray, features: np.ndarray) -> float:
    total = 0.0
    for f in range(len(features)):
        total += weights[f] * features[f]
    return total


@part
def _sort_up_to(row: Standing, n: int) -> None:
    if n == row.n_sorted[0]:
        radii, events, nearest = row.radii, row.events, n
        for e in range(n + 1, len(radii)):
            nearest = e if radii[e] < radii[nearest] else nearest
        radii[n], radii[nearest] = radii[nearest], radii[n]
        events[n], events[nearest] = events[nearest], events[n]
        row.n_sorted[0] += 1


@part
def first_loss(
    rules: Rules,
    points: Points,
    levers: Levers,
    margins: Margins,
    row: Standing,
    cells: np.ndarray,
    contest: np.void,
    ceiling: float,
) -> tuple[float, int, float]:
    """Bound the cost of losing a contest. A bound above `ceiling` says only that much.

    Return the bound, the rule whose flip sets it or -1, and how far the lead must fall. Its
    gradient is left in `row.falling`.
    """
    winner, loser, inputs = contest["winner"], contest["loser"], len(row.falling)
    lead = row.scores[winner] - row.scores[loser] - contest["level"]
    error, planes = row.errors[winner] + row.errors[loser], rules.planes
    for i in range(inputs):
        row.falling[i] = row.totals[loser, i] - row.totals[winner, i]
    for k, p in enumerate(points.ramped):
        bend = row.totals[loser, inputs + k] - row.totals[winner, inputs + k]
        if bend != 0 and margins.excess[p] > 0:
            for e in range(planes.starts[p], planes.starts[p + 1]):
                row.falling[planes.places[e]] += bend * planes.weights[e]
    slope = smooth = smooth_rate(levers, row.falling)
    left = lead - error if np.isfinite(lead) else 0.0
    bound, flipped = positive(left / slope), -1
    for n in range(len(row.events)):
        _sort_up_to(row, n)
        radius, k = row.radii[n], row.events[n] - 1
        if not radius < min(bound, ceiling):
            break
        r = k - len(points.ramped)
        if k < 0:
            rate = smooth
            for s in range(len(levers.switches)):
                worth = best_switch(levers, s, row.falling, row.features, cells, np.inf)[0]
                rate = combined(rate, worth, levers.dual)
            slope += rate - smooth
        elif r < 0:
            p = points.ramped[k]
            bend = positive(row.totals[loser, inputs + k] - row.totals[winner, inputs + k])
            slope += bend * rules.rates.full[p]
            left += bend * positive(abs(margins.excess[p]) - margins.errors[p])
        else:
            own = points.weights[r]
            value = _dot(own[winner], row.features) - _dot(own[loser], row.features)
            slope += points.rates[r, winner] + points.rates[r, loser]
            left -= positive(value if margins.depths[r] > 0 else -value)
        reach = positive(left / slope)
        if max(reach, radius) < bound:
            bound, flipped = max(reach, radius), max(r, -1) if reach <= radius else -1
    return bound * (1 - ROUNDING), flipped, lead + 2 * error
