"""Turns a network's weights into sums in the user's units, with as few digits as the data allow."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.finalise.rounding import round_weight, shortest
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.space import CONSTANT, Covariate, Gate
from polycarve.model.outcomes import Ramp, Sum
from polycarve.model.terms import Input, IsLevel, Plane, Term

Pick = Callable[[float, float], float]  # rounds an exact number, given how far it may move
_Weighted = list[tuple[Covariate, float]]


class Scale(NamedTuple):
    """Output `k` of a network is output `outputs[k]` of the net, as `centre + unit * score`."""

    outputs: tuple[int, ...]
    centre: float
    unit: float


class Rounded(NamedTuple):
    """A network's sums by gate, the planes of their ramps, and the links' weights as rounded."""

    sums: dict[Gate, tuple[Sum, ...]]
    planes: list[Plane]
    weights: np.ndarray


class _Rounder:
    """Rounds the links in a given order. Those still free move to make up for each.

    This is Babai's nearest-plane method. The Cholesky factor of the covariance holds each
    weight's standard error given the earlier ones, and how the later ones follow it.
    """

    def __init__(self, weights: np.ndarray, covariance: np.ndarray, order: np.ndarray) -> None:
        self.weights, self._start, self._order = weights.copy(), weights, order
        ordered = covariance[np.ix_(order, order)]
        ordered.flat[:: len(order) + 1] *= 1 + 1e-7
        ordered.flat[:: len(order) + 1] += 1e-30
        self._factor, self._place = np.linalg.cholesky(ordered), order.argsort()

    def weight(self, p: int, unit: float, pick: Pick) -> float:
        """Fix link `p`, and return it as the user sees it. Making up never turns it round."""
        exact = self.weights[p] if self.weights[p] * self._start[p] > 0 else self._start[p] / 10
        return self._fix(p, unit, 0.0, exact, pick)

    def constant(self, p: int, unit: float, shift: float) -> float:
        """Fix link `p`, which the user sees as `unit * weight + shift`."""
        most = tuning.LARGEST_ROUNDING * abs(unit)
        return self._fix(p, unit, shift, self.weights[p], lambda x, by: shortest(x, min(by, most)))

    def _fix(self, p: int, unit: float, shift: float, exact: float, pick: Pick) -> float:
        column = self._factor[:, self._place[p]]
        error = column[self._place[p]]
        shown = pick(unit * exact + shift, tuning.SUM_ROUNDING_ERRORS * error * abs(unit))
        self.weights[self._order] += column * (((shown - shift) / unit - self.weights[p]) / error)
        return shown


def rounded(
    net: Network, covariance: np.ndarray, scale: Scale, pick: Pick = round_weight
) -> Rounded:
    """Round the planes, their thresholds, the points and last the constants."""
    links, covariates = net.links, net.space.covariates
    is_threshold = ~links.is_output & (links.endpoint == CONSTANT)
    stage = np.select([net.is_constant, links.is_output, is_threshold], [3, 2, 1], 0)
    order = np.lexsort((-np.abs(links.weights), stage))
    rounder = _Rounder(links.weights, covariance, order)
    in_planes: list[_Weighted] = [[(covariates[unit.lead], unit.sign)] for unit in net.units]
    planes: dict[int, Plane] = {}  # by unit
    ends: list[Plane] = []  # numbered after those
    n_ramps = int(net.is_ramp.sum())
    terms: dict[tuple[Gate, int], _Weighted] = defaultdict(list)
    ramps: dict[tuple[Gate, int], list[Ramp]] = defaultdict(list)
    constants: dict[tuple[Gate, int], float] = defaultdict(float)  # two steps may share a gate
    # A class without a constant cannot absorb the centring of its terms, so the others do.
    spare = set(range(len(scale.outputs))).difference(links.endpoint[net.is_constant].tolist())

    def ramp_from(end: float, lead: Covariate, weight: float, above: bool = True) -> Ramp:
        ends.append(Plane(lead.terms, end))
        return Ramp(n_ramps + len(ends) - 1, weight, above)

    for p in order.tolist():
        u, endpoint = int(links.unit[p]), int(links.endpoint[p])
        gate, lead = net.units[u].gate, covariates[net.units[u].lead]
        is_unlimited = lead.ends and lead.terms[0].input.column in net.drifting_columns
        low, high = lead.ends or (0.0, 0.0)
        if is_threshold[p]:
            threshold = rounder.constant(p, -lead.scale, _centre(in_planes[u]))
            planes[u] = Plane(_terms(in_planes[u]), threshold)
        elif not links.is_output[p]:
            weight = rounder.weight(p, lead.scale / covariates[endpoint].scale, round_weight)
            in_planes[u].append((covariates[endpoint], weight))
        elif net.units[u].is_ramp:
            weight = rounder.weight(p, scale.unit / lead.scale, pick)
            ramps[gate, endpoint].append(Ramp(list(planes).index(u), weight))
            if is_unlimited:
                rises = net.units[u].sign > 0
                ramps[gate, endpoint].append(
                    ramp_from(high if rises else low, lead, -weight, rises)
                )
        elif is_unlimited:
            weight = rounder.weight(p, scale.unit / lead.scale, pick)
            ramps[gate, endpoint] += ramp_from(low, lead, weight), ramp_from(high, lead, -weight)
            terms[gate, endpoint].append((Covariate(centre=lead.centre - low), weight))
        elif lead.terms:
            pooled = _pooling(lead, terms[gate, endpoint], pick)
            terms[gate, endpoint].append((lead, rounder.weight(p, scale.unit / lead.scale, pooled)))
        elif not net.is_constant[p]:
            constants[gate, endpoint] += rounder.weight(p, scale.unit, pick)
        else:
            lift = sum(_centre(terms[gate, k]) for k in spare) - _centre(terms[gate, endpoint])
            constants[gate, endpoint] = rounder.constant(p, scale.unit, scale.centre + lift)

    sums: dict[Gate, tuple[Sum, ...]] = {}
    for gate, k in sorted({*constants, *terms, *ramps}):
        constant, own = without_dust(constants[gate, k]), _terms(terms[gate, k])
        part = Sum(scale.outputs[k], constant, own, tuple(ramps[gate, k]))
        if part.size:
            sums[gate] = (*sums.get(gate, ()), part)
    return Rounded(sums, [*planes.values(), *ends], rounder.weights)


def without_dust(number: float) -> float:
    """Drop the stray last digits that arithmetic on short decimals leaves."""
    return float(f"{number:.14g}")


def _centre(weighted: _Weighted) -> float:
    return sum(covariate.centre * weight for covariate, weight in weighted)


def _terms(weighted: Iterable[tuple[Covariate, float]]) -> tuple[Term, ...]:
    """Multiply out. A gap between twins may share an input with another covariate."""
    totals: dict[Input, float] = defaultdict(float)
    for covariate, weight in weighted:
        for input, own in covariate.terms:
            totals[input] += weight * own
    return tuple(Term(input, without_dust(total)) for input, total in totals.items() if total)


def _pooling(covariate: Covariate, earlier: _Weighted, pick: Pick) -> Pick:
    """Return a rounding that gives a level the weight of a like one, so that they share a line."""
    input = covariate.terms[0].input
    if not isinstance(input, IsLevel):
        return pick
    taken = [
        weight
        for other, weight in earlier
        if other.terms and other.terms[0].input.column == input.column
    ]

    def pooled(exact: float, slack: float) -> float:
        nearest = min(taken, key=lambda weight: abs(weight - exact), default=math.inf)
        is_near = abs(nearest - exact) <= min(tuning.POOLING_SLACK * slack, abs(exact) / 2)
        return nearest if is_near else pick(exact, slack)

    return pooled
