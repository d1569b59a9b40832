"""Turns a user's starting rules, whose points add up, into a network."""

from collections.abc import Sequence

import numpy as np

from polycarve.learn.scores.network import Links, Network, Unit
from polycarve.learn.scores.problem import Problem
from polycarve.learn.scores.space import CONSTANT, Comparison, Covariate, Gate
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Sum
from polycarve.model.terms import Input, Plane


def region_covariates(net: PolytopeNet) -> list[Covariate]:
    """Return a covariate for each of a net's regions."""
    return [
        Covariate(conditions=tuple((net.planes[p], fires) for p, fires in region.conditions))
        for region in net.regions
    ]


def warm_start(problem: Problem, given: PolytopeNet) -> Network:
    """Return the network with the given net's structure. Its regions are the last covariates.

    The planes keep their weights. The points are left for the first fit to find, since typed
    rules are seldom on a scale of odds.
    """
    start, outputs = problem.start, problem.blueprint.scale.outputs
    covariates, signs = start.space.covariates, start.space.signs
    position = {c.terms[0].input: i for i, c in enumerate(covariates) if len(c.terms) == 1}
    units: list[Unit] = []
    links: list[tuple[int, bool, int, float]] = []

    def add(unit: Unit, part: Sum, plane: dict[int, float]) -> None:
        number = len(start.units) + len(units)
        units.append(unit)
        links.extend((number, False, c, weight) for c, weight in plane.items())
        links.append((number, True, outputs.index(part.output) if len(outputs) > 1 else 0, 0.0))

    gates: list[Gate] = [
        (Comparison(c, 0.5, 1.0),) for c, own in enumerate(covariates) if own.conditions
    ]
    for gate, region in zip([(), *gates], (given.default, *given.regions), strict=True):
        tested = [t.input for p, _ in region.conditions for t in given.planes[p].terms]
        if any(signs[position[input]] for input in tested):
            continue  # such a region may break a monotonic constraint
        for part in region.sums:
            if gate and part.constant:
                add(Unit(gate), part, {})
            if not start.space.has_terms:
                continue
            for input, _ in part.terms:
                c = position[input]
                if not gate:
                    add(Unit((), c), part, {})
                else:  # a ramp that starts below every row is a term
                    add(Unit(gate, c, 1.0, True), part, {CONSTANT: -problem.rows.values[c].min()})
            for ramp in part.ramps:
                plane = _standardised(given.planes[ramp.plane], ramp.above, covariates, position)
                lead = max(plane.keys() - {CONSTANT}, key=lambda c: abs(plane[c]))
                weight = plane.pop(lead)
                rest = {c: own / abs(weight) for c, own in plane.items()}
                add(Unit(gate, lead, float(np.sign(weight)), True), part, rest)
    return start.extended(units, Links.of(links))[0]


def _standardised(
    plane: Plane, above: bool, covariates: Sequence[Covariate], position: dict[Input, int]
) -> dict[int, float]:
    """Return the weights by covariate whose sum is positive where a ramp is."""
    side = 1 if above else -1
    weights = {CONSTANT: -side * plane.threshold}
    for input, weight in plane.terms:
        c = position[input]
        weights[c] = weights.get(c, 0.0) + side * weight * covariates[c].scale
        weights[CONSTANT] += side * weight * covariates[c].centre
    return weights
