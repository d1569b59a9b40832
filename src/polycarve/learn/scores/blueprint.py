"""Puts a network's rounded sums together as a net."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.finalise.rounding import shortest
from polycarve.learn.scores.digits import Rounded, Scale, rounded, without_dust
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.space import Gate
from polycarve.learn.scores.thresholds import Thresholds
from polycarve.model.edits import with_regions, with_sums
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Scores, Sum
from polycarve.model.parts import Region, conditions_size
from polycarve.model.reading_order import in_reading_order
from polycarve.model.terms import Condition, Plane, Term


@dataclass(frozen=True)
class Blueprint:
    """What a net needs beside a network.

    Attributes
    ----------
    bare : PolytopeNet
        Has the columns, the classes and the scale of points. For a model tree it also has a
        region for each base but the last, which is the default's.
    scale : Scale
    limits : mapping
        By column, the range that a sum should hold it within.
    max_size : int
        Room that is left over may be spent on a tidier card.
    """

    bare: PolytopeNet
    scale: Scale
    limits: Mapping[int, tuple[float, float]]
    max_size: int

    @property
    def overhead(self) -> int:
        """The size of a model tree's conditions."""
        terms = [len(plane.terms) for plane in self.bare.planes]
        return conditions_size((region.conditions for region in self.bare.regions), terms)

    def rough_net(self, net: Network) -> PolytopeNet:
        """Return the net with weights of about four digits."""
        covariance = np.diag(np.square(tuning.FINE_ROUNDING * net.links.weights))
        return self.net(net, rounded(net, covariance, self.scale), {})

    def net(self, net: Network, numbers: Rounded, thresholds: Thresholds) -> PolytopeNet:
        """Return the net, given its numbers and the thresholds of any tests that were rounded."""
        planes, sums = list(numbers.planes), dict(numbers.sums)

        def condition(plane: Plane, fires: bool) -> Condition:
            planes.append(plane)
            return Condition(len(planes) - 1, fires)

        def conditions(gate: Gate) -> Iterator[Condition]:
            for c, cut, side in gate:
                covariate = net.space.covariates[c]
                yield from (condition(*given) for given in covariate.conditions)
                if covariate.terms:
                    exact = covariate.centre + covariate.scale * cut
                    threshold = thresholds.get((c, cut), shortest(exact, 1e-4 * covariate.scale))
                    yield condition(Plane(covariate.terms, threshold), side > 0)

        regions = []
        for region, base in zip((*self.bare.regions, Region()), net.space.bases, strict=True):
            own = (condition(self.bare.planes[p], fires) for p, fires in region.conditions)
            regions.append(Region(tuple(own), Scores(sums.pop(base, ()))))
        default = regions.pop()
        regions += [Region(tuple(conditions(gate)), Scores(sums[gate])) for gate in sorted(sums)]
        whole = replace(self.bare, planes=tuple(planes), regions=tuple(regions), default=default)
        return in_reading_order(_straightened(self._with_limits(whole, net)), self.max_size)

    def _with_limits(self, whole: PolytopeNet, net: Network) -> PolytopeNet:
        """Limit the columns that are multiplied into a score. A test alone needs no limit."""
        ramped = [whole.planes[ramp.plane] for part in whole.sums for ramp in part.ramps]
        readers: list[Plane | Sum] = [*whole.sums, *ramped]
        limited = {t.input.column for r in readers for t in r.terms if t.input.is_number}
        columns = list(whole.columns)
        for j in (limited - net.drifting_columns) & self.limits.keys():
            columns[j] = replace(columns[j], limits=self.limits[j])
        return replace(whole, columns=tuple(columns))


def _straightened(net: PolytopeNet) -> PolytopeNet:
    """Write a bend as a term and a constant, if its column's limits keep it from ever bending.

    A network has no terms within gates, so this is how a rule comes to have one.
    """

    def straight(part: Sum) -> Sum:
        constant, terms, ramps = part.constant, dict(part.terms), []
        for ramp in part.ramps:
            (term, *others), threshold = net.planes[ramp.plane]
            ends = net.columns[term.input.column].limits if term.input.is_number else None
            side = 1 if ramp.above else -1
            if (
                others
                or not ends
                or min(side * (term.weight * end - threshold) for end in ends) < 0
            ):
                ramps.append(ramp)
                continue
            constant -= side * ramp.weight * threshold
            terms[term.input] = terms.get(term.input, 0.0) + side * ramp.weight * term.weight
        kept = tuple(Term(input, without_dust(weight)) for input, weight in terms.items() if weight)
        return Sum(part.output, without_dust(constant), kept, tuple(ramps))

    default, *regions = (with_sums(region, straight) for region in (net.default, *net.regions))
    return min(with_regions(net, regions, default), net, key=lambda own: own.size)
