"""How far rows are from each plane, and from a change in which rules apply to them."""

import math
from functools import cached_property

import numpy as np

from polycarve.model.evaluate.plain import Stages
from polycarve.model.terms import Condition, Term
from polycarve.reasons.milp.paths import rule_paths
from polycarve.reasons.radius.levers import Levers

ROUNDING = 1e-12  # far more than the share of its terms by which a float64 sum can be off
_LEAST = 1e-300  # the depth of a row on a plane, so that its sign still tells the side
_SHORT_RULES = 16  # each rule of one condition lengthens all later paths, so only so many do


class Geometry:
    """A net's planes and rules as arrays. Rules are in order, with the default last.

    Attributes
    ----------
    normals : ndarray of shape (planes, inputs)
    own, paths : ndarray of int, shape (rules, most conditions)
        Each rule's sides, without and with those that earlier rules imply. Plane `p` has the
        sides `2 * p` (it fires) and `2 * p + 1`. The last side, which always holds, pads them.
    """

    def __init__(self, levers: Levers) -> None:
        self.levers, self.net = levers, levers.net
        net = self.net
        self._place = {source: i for i, source in enumerate(net.inputs)}
        normals = [self.gradient(plane.terms) for plane in net.planes]
        self.normals = np.array(normals).reshape(len(net.planes), len(net.inputs))
        self.thresholds = np.array([plane.threshold for plane in net.planes])
        self.smooth_rates = levers.smooth_rate(self.normals)
        self.any_rates = [levers.any_rate(self.normals, filling) for filling in (False, True)]
        short = [r for r, region in enumerate(net.regions) if len(region.conditions) == 1]
        paths = list(rule_paths(net, set(short[_SHORT_RULES:])))
        self.own = self._padded([list(path.own) for path in paths])
        self.paths = self._padded([sorted(path.path) for path in paths])

    def gradient(self, terms: tuple[Term, ...]) -> np.ndarray:
        """Return some terms as a weight for each input."""
        places = np.array([self._place[term.input] for term in terms], int)
        return np.bincount(places, [term.weight for term in terms], len(self._place)) + 0.0

    def _padded(self, rules: list[list[Condition]]) -> np.ndarray:
        table = np.full((len(rules), max(1, *map(len, rules))), 2 * len(self.net.planes))
        for sides, conditions in zip(table, rules, strict=True):
            sides[: len(conditions)] = [2 * plane + (not fires) for plane, fires in conditions]
        return table


class Margins:
    """Some rows among the planes. Arrays by plane, side or rule have the rows on the last axis."""

    def __init__(self, geometry: Geometry, cells: np.ndarray) -> None:
        self.geometry, self.cells, net = geometry, cells, geometry.net
        self.reading = Stages(net, cells, np.arange(cells.shape[1]))
        self.inputs = np.array(list(self.reading.inputs.values())).reshape(-1, len(cells)).T
        sums = np.array(self.reading.plane_sums).reshape(-1, len(cells))
        self.excess = sums - geometry.thresholds[:, None]
        sizes = np.abs(geometry.normals) @ np.abs(self.inputs.T)
        self.errors = ROUNDING * (sizes + np.abs(geometry.thresholds[:, None]))
        self.gaps = np.maximum(np.nan_to_num(np.abs(self.excess) - self.errors), 0.0)

    @cached_property
    def radii(self) -> np.ndarray:
        """A cost below which each plane keeps its answer, shape (planes, rows)."""
        geometry, gaps = self.geometry, self.gaps
        complete = geometry.levers.has_position(self.cells).all(axis=1)
        rates, cheapest = (
            np.where(complete, plain[:, None], filling[:, None])
            for plain, filling in zip(*geometry.any_rates, strict=True)
        )
        smooth = geometry.smooth_rates[:, None]
        by_amounts = np.where(smooth > 0, gaps / smooth, math.inf)
        by_switches = np.fmax(cheapest, gaps / rates)
        return np.maximum(np.minimum(by_amounts, by_switches) * (1 - ROUNDING), _LEAST)

    @cached_property
    def sides(self) -> np.ndarray:
        """How deep the rows are in each side, or below 0 how far outside, shape (sides, rows)."""
        depths = np.full((2 * len(self.radii) + 1, len(self.cells)), math.inf)
        depths[:-1:2] = np.where(self.reading.sides, self.radii, -self.radii)
        depths[1::2] = -depths[:-1:2]
        return depths

    def _depths(self, rules: np.ndarray) -> np.ndarray:
        always = len(self.sides) - 1
        return np.array([self.sides[own[own < always]].min(0, initial=math.inf) for own in rules])

    @cached_property
    def depths(self) -> np.ndarray:
        """How deep the rows are in each rule's region, shape (rules, rows)."""
        return self._depths(self.geometry.own)

    @cached_property
    def applying(self) -> np.ndarray:
        """Whether each rule gives the rows its outcome, shape (rules, rows)."""
        inside = self.depths > 0
        if self.geometry.net.is_ordered:
            return np.arange(len(inside))[:, None] == inside.argmax(axis=0)
        return inside

    @cached_property
    def _entries(self) -> np.ndarray:
        return -self._depths(self.geometry.paths)

    @cached_property
    def flips(self) -> np.ndarray:
        """A cost below which each rule keeps applying, or not applying, shape (rules, rows)."""
        if not self.geometry.net.is_ordered:
            return np.abs(self.depths)
        # To be decided by a rule, a row must enter it and leave every earlier one.
        costs = np.maximum(self._entries, 0.0)
        np.maximum(costs[1:], np.maximum.accumulate(self.depths[:-1], axis=0), out=costs[1:])
        costs[self.applying] = math.inf
        return np.where(self.applying, costs.min(axis=0), costs)

    def plane_in_the_way(self, rules: np.ndarray) -> np.ndarray:
        """Return the plane that most keeps each row's rule from flipping. Shapes are (rows,)."""
        geometry, rows = self.geometry, np.arange(len(rules))

        def weakest(sides: np.ndarray) -> np.ndarray:
            return sides[rows, self.sides[sides, rows[:, None]].argmin(axis=1)]

        sides = weakest(geometry.paths[rules] if geometry.net.is_ordered else geometry.own[rules])
        if geometry.net.is_ordered:
            earlier = np.where(np.arange(len(self.depths))[:, None] < rules, self.depths, 0.0)
            held = earlier.max(axis=0) > np.maximum(self._entries[rules, rows], 0.0)
            sides = np.where(held, weakest(geometry.own[earlier.argmax(axis=0)]), sides)
        return sides // 2
