"""Writes a network as a net in the user's units, with as few digits as the data allow."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.finalise.rounding import round_weight, shortest
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.space import CONSTANT, Covariate, Gate
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Ramp, Scores, Sum
from polycarve.model.parts import Region, conditions_size
from polycarve.model.reading_order import in_reading_order
from polycarve.model.terms import Condition, Input, IsLevel, Plane, Term, Value

Pick = Callable[[float, float], float]  # rounds an exact number, given how far it may move


class _Rounder:
    """Rounds the links in a given order. Those still free move to make up for each.

    This is Babai's nearest-plane method. The Cholesky factor of the covariance holds each
    weight's standard error given the earlier ones, and how the later ones follow it.
    """

    def __init__(self, weights: np.ndarray, covariance: np.ndarray, order: np.ndarray) -> None:
        self._weights, self._start, self._order = weights.copy(), weights, order
        ordered = covariance[np.ix_(order, order)]
        ordered.flat[:: len(order) + 1] += 1e-8 * ordered.diagonal().max(initial=0) + 1e-30
        self._factor, self._place = np.linalg.cholesky(ordered), order.argsort()

    def weight(self, p: int, unit: float, pick: Pick) -> float:
        """Fix link `p`, and return it as the user sees it. Making up never turns it round."""
        exact = self._weights[p] if self._weights[p] * self._start[p] > 0 else self._start[p] / 10
        return self._fix(p, unit, 0.0, exact, pick)

    def constant(self, p: int, unit: float, shift: float) -> float:
        """Fix link `p`, which the user sees as `unit * weight + shift`."""
        return self._fix(p, unit, shift, self._weights[p], shortest)

    def _fix(self, p: int, unit: float, shift: float, exact: float, pick: Pick) -> float:
        column = self._factor[:, self._place[p]]
        error = column[self._place[p]]
        shown = pick(unit * exact + shift, tuning.SUM_ROUNDING_ERRORS * error * abs(unit))
        self._weights[self._order] += column * (((shown - shift) / unit - self._weights[p]) / error)
        return shown


@dataclass(frozen=True)
class Blueprint:
    """What a net needs beside a network.

    Attributes
    ----------
    bare : PolytopeNet
        Has the columns, the classes and the scale of points. For a model tree it also has a
        region for each base but the last, which is the default's.
    outputs : tuple of int
        The net's output for each of the network's.
    centre, scale : float
        A net's score is `centre + scale * score`.
    limits : mapping
        By column, the range that a sum should hold it within.
    """

    bare: PolytopeNet
    outputs: tuple[int, ...]
    centre: float
    scale: float
    limits: Mapping[int, tuple[float, float]]

    @property
    def overhead(self) -> int:
        """The size of a model tree's conditions."""
        terms = [len(plane.terms) for plane in self.bare.planes]
        return conditions_size((region.conditions for region in self.bare.regions), terms)

    def rough_net(self, net: Network) -> PolytopeNet:
        """Return the net with weights of about four digits."""
        return self.net(net, np.diag(np.square(tuning.FINE_ROUNDING * net.links.weights)), {})

    def net(
        self,
        net: Network,
        covariance: np.ndarray,
        thresholds: dict[tuple[int, float], float],
        pick: Pick = round_weight,
    ) -> PolytopeNet:
        """Return the net, given the links' covariance and the thresholds of any rounded tests."""
        planes = list(self.bare.planes)

        def conditions(gate: Gate) -> Iterable[Condition]:
            for c, cut, side in gate:
                covariate = net.space.covariates[c]
                exact = shortest(covariate.centre + covariate.scale * cut, 1e-4 * covariate.scale)
                plane = Plane(covariate.terms, thresholds.get((c, cut), exact))
                for plane, fires in covariate.conditions or [(plane, side > 0)]:  # noqa: B020
                    planes.append(plane)
                    yield Condition(len(planes) - 1, fires)

        sums = self._sums(net, covariance, planes, pick)
        bases = [Scores(sums.pop(gate, ())) for gate in net.space.bases]
        *leaves, default = map(
            lambda r, outcome: replace(r, outcome=outcome), (*self.bare.regions, Region()), bases
        )
        rules = [Region(tuple(conditions(gate)), Scores(sums[gate])) for gate in sorted(sums)]
        whole = replace(self.bare, planes=tuple(planes), regions=(*leaves, *rules), default=default)
        return self._with_limits(in_reading_order(whole), net)

    def _with_limits(self, whole: PolytopeNet, net: Network) -> PolytopeNet:
        """Limit the columns that are multiplied into a score. One that is only tested needs none."""
        ramped = [whole.planes[ramp.plane] for part in whole.sums for ramp in part.ramps]
        readers: list[Plane | Sum] = [*whole.sums, *ramped]
        limited = {t.input.column for r in readers for t in r.terms if isinstance(t.input, Value)}
        for c in net.used_covariates:
            if net.space.covariates[c].drifts:
                limited -= {term.input.column for term in net.space.covariates[c].terms}
        columns = list(whole.columns)
        for j in limited & self.limits.keys():
            columns[j] = replace(columns[j], limits=self.limits[j])
        return replace(whole, columns=tuple(columns))

    def _sums(
        self,
        net: Network,
        covariance: np.ndarray,
        planes: list[Plane],
        pick: Pick,
    ) -> dict[Gate, tuple[Sum, ...]]:
        """Round the links and gather them by gate. The ramps' planes are appended to `planes`."""
        links, covariates = net.links, net.space.covariates
        is_threshold = ~links.is_output & (links.index == CONSTANT)
        stage = np.select([net.is_constant, links.is_output, is_threshold], [3, 2, 1], 0)
        order = np.lexsort((-np.abs(links.weights), stage))
        rounder = _Rounder(links.weights, covariance, order)
        in_planes = [[(covariates[unit.lead], unit.sign)] for unit in net.units]
        ramp_planes: dict[int, int] = {}
        terms: dict[tuple[Gate, int], list[tuple[Covariate, float]]] = defaultdict(list)
        ramps: dict[tuple[Gate, int], list[Ramp]] = defaultdict(list)
        constants: dict[tuple[Gate, int], float] = {}

        for p in order.tolist():
            u, index = int(links.unit[p]), int(links.index[p])
            unit, place = net.units[u], (net.units[u].gate, index)
            lead = covariates[unit.lead]
            if is_threshold[p]:
                threshold = rounder.constant(p, -lead.scale, _centre(in_planes[u]))
                ramp_planes[u] = len(planes)
                planes.append(Plane(_terms(in_planes[u]), threshold))
            elif not links.is_output[p]:
                weight = rounder.weight(p, lead.scale / covariates[index].scale, round_weight)
                in_planes[u].append((covariates[index], weight))
            elif unit.is_ramp:
                weight = rounder.weight(p, self.scale / lead.scale, pick)
                ramps[place].append(Ramp(ramp_planes[u], weight))
            elif unit.lead != CONSTANT:
                pooled = _pooling(lead, terms[place], pick)
                terms[place].append((lead, rounder.weight(p, self.scale / lead.scale, pooled)))
            elif not net.is_constant[p]:
                constants[place] = rounder.weight(p, self.scale, pick)
            else:
                shift = self.centre - _centre(terms[place]) + self._lift(net, unit.gate, terms)
                constants[place] = rounder.constant(p, self.scale, shift)

        sums: dict[Gate, tuple[Sum, ...]] = defaultdict(tuple)
        for place in sorted({*constants, *terms, *ramps}):
            constant, own = constants.get(place, 0.0), _terms(terms[place])
            part = Sum(self.outputs[place[1]], constant, own, tuple(ramps[place]))
            if part.size:
                sums[place[0]] += (part,)
        return sums

    def _lift(
        self, net: Network, base: Gate, terms: dict[tuple[Gate, int], list[tuple[Covariate, float]]]
    ) -> float:
        """Return what keeps the last of several classes without a constant, its terms uncentred."""
        is_spare = np.ones(len(self.outputs), bool)
        is_spare[net.links.index[net.is_constant]] = False
        return sum(_centre(terms[base, int(k)]) for k in np.flatnonzero(is_spare))


def _centre(weighted: Iterable[tuple[Covariate, float]]) -> float:
    return sum(covariate.centre * weight for covariate, weight in weighted)


def _terms(weighted: Iterable[tuple[Covariate, float]]) -> tuple[Term, ...]:
    """Multiply out. A gap between twins may share an input with another covariate."""
    totals: dict[Input, float] = defaultdict(float)
    for covariate, weight in weighted:
        for input, own in covariate.terms:
            totals[input] += weight * own
    return tuple(Term(input, float(f"{total:.13g}")) for input, total in totals.items() if total)


def _pooling(
    covariate: Covariate,
    earlier: list[tuple[Covariate, float]],
    pick: Pick,
) -> Pick:
    """Return a rounding that gives a level the weight of a like one, so that they share a line."""
    input = covariate.terms[0].input
    if not isinstance(input, IsLevel):
        return pick
    taken = [weight for other, weight in earlier if other.terms[0].input.column == input.column]

    def pooled(exact: float, slack: float) -> float:
        nearest = min(taken, key=lambda weight: abs(weight - exact), default=math.inf)
        is_near = abs(nearest - exact) <= min(tuning.POOLING_SLACK * slack, abs(exact) / 2)
        return nearest if is_near else pick(exact, slack)

    return pooled
