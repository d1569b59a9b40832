"""The evaluator in NumPy. It defines what a net gives; the compiled one and exports must match.

Every sum is in float64, in stored order, and each product is rounded before it is added.
"""

from enum import IntEnum
from functools import cached_property

import numpy as np

from polycarve.model.outcomes import Ramp, Sum
from polycarve.model.parts import Region, Structure, shared_prefix
from polycarve.model.planes import add_products
from polycarve.model.terms import Input, Term


class RowOutput(IntEnum):
    """What an evaluator can give for each row."""

    RULE = 0  # the number of the first rule that holds, or 0
    LABEL = 1  # the position of the class
    POINTS = 2  # a score for each output
    MEMBERS = 3  # whether each region holds the row
    SIDES = 4  # whether each plane fires


class Stages:
    """A net on some encoded rows. Each stage is computed once, when it is first asked for.

    `X` has shape (rows, any), and `places` gives its column for each of `net.used_columns`.
    """

    def __init__(self, net: Structure, X: np.ndarray, places: np.ndarray) -> None:
        self.net, self.rows = net, len(X)
        place = dict(zip(net.used_columns, places, strict=True))
        self.inputs: dict[Input, np.ndarray] = {
            source: source.read(net.columns[source.column], X[:, place[source.column]])
            for source in net.inputs
        }

    def output(self, wanted: RowOutput) -> np.ndarray:
        """Return one of the outputs, with the rows along the first axis."""
        return getattr(self, wanted.name.lower()).T

    def _add_terms(self, start: float, terms: tuple[Term, ...]) -> np.ndarray:
        factors = ((weight, self.inputs[source]) for source, weight in terms)
        return add_products(np.full(self.rows, start + 0.0), factors)

    @cached_property
    def plane_sums(self) -> list[np.ndarray]:
        """Each plane's sum, of shape (rows,)."""
        return [self._add_terms(0.0, plane.terms) for plane in self.net.planes]

    @cached_property
    def sides(self) -> np.ndarray:
        """Whether each plane fires, shape (planes, rows)."""
        sides = np.empty((len(self.net.planes), self.rows), bool)
        for side, total, plane in zip(sides, self.plane_sums, self.net.planes, strict=True):
            side[:] = total > plane.threshold
        return sides

    @cached_property
    def members(self) -> np.ndarray:
        """Whether each region holds each row, shape (regions, rows)."""
        members = np.empty((len(self.net.regions), self.rows), bool)
        before, inside = self.net.default, [np.ones(self.rows, bool)]
        for member, region in zip(members, self.net.regions, strict=True):
            shared = shared_prefix(before.conditions, region.conditions)
            del inside[shared + 1 :]
            for plane, fires in region.conditions[shared:]:
                inside.append(inside[-1] & (self.sides[plane] == fires))
            member[:], before = inside[-1], region
        return members

    @cached_property
    def rule(self) -> np.ndarray:
        """The number of the first rule that holds, or 0, shape (rows,)."""
        first = np.vstack([self.members, np.ones(self.rows, bool)]).argmax(axis=0)
        return (first + 1) % (len(self.net.regions) + 1)

    def applying(self) -> list[tuple[Region, np.ndarray]]:
        """Return the default and each region, with the rows to which it gives its outcome."""
        regions = self.net.numbered_regions
        if self.net.is_ordered:
            return [(region, self.rule == number) for number, region in enumerate(regions)]
        return list(zip(regions, [np.ones(self.rows, bool), *self.members], strict=True))

    def excess(self, ramp: Ramp) -> np.ndarray:
        """Return how far the plane's sum lies on a ramp's side of the threshold, or else 0."""
        total, threshold = self.plane_sums[ramp.plane], self.net.planes[ramp.plane].threshold
        with np.errstate(all="ignore"):
            past = total - threshold if ramp.above else threshold - total
        return np.where(past > 0, past, 0.0)

    def value(self, part: Sum) -> np.ndarray:
        """Return a sum's value on every row."""
        ramps = ((ramp.weight, self.excess(ramp)) for ramp in part.ramps)
        return add_products(self._add_terms(part.constant, part.terms), ramps)

    @cached_property
    def points(self) -> np.ndarray:
        """Each output's score in a net that gives scores, shape (outputs, rows)."""
        points = np.zeros((self.net.n_outputs, self.rows))
        with np.errstate(all="ignore"):
            for region, rows in self.applying():
                for part in region.sums:
                    points[part.output] += np.where(rows, self.value(part), 0.0)
        return points

    @cached_property
    def label(self) -> np.ndarray:
        """The position of each row's class, shape (rows,)."""
        if self.net.gives_scores:
            return winners(self.net, self.points.T)
        return rule_labels(self.net)[self.rule]


def rule_labels(net: Structure) -> np.ndarray:
    """Return the classes of ordered rules with constant outcomes, shape (regions + 1,)."""
    if net.gives_scores:
        return winners(net, net.rule_constants())
    return np.array([net.favoured_class(region) for region in net.numbered_regions])


def winners(net: Structure, points: np.ndarray) -> np.ndarray:
    """Return the position of each row's class, from its points of shape (rows, classes)."""
    if len(net.classes) == 2:
        return np.where(net.lead(points) > net.cutoff, net.positive, 1 - net.positive)
    best, most = np.zeros(len(points), np.int64), points[:, 0]
    for k in range(1, len(net.classes)):  # not argmax, where a sum that overflows to NaN would win
        ahead = points[:, k] > most
        best, most = np.where(ahead, k, best), np.where(ahead, points[:, k], most)
    return best
