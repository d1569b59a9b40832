"""Gives an answer's numbers the fewest digits that still meet the goal, at almost no cost."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from itertools import chain

import numpy as np

from polycarve.reasons.relaxation import SolverFailure
from polycarve.reasons.search import Node, Search

EXTRA_COST = 1e-4  # the share by which rounding may raise the cost
_LEAST_EXTRA = 1e-7  # a row on a plane is no distance from it, yet has to move
_SHORT = 9  # digits; more mean that the point is caught in a corner


def rounded(search: Search, node: Node, extra: float = EXTRA_COST) -> np.ndarray:
    """Return the node's point, with short numbers and no needless change."""
    assert node.solution is not None
    space, point = search.space, node.solution.point
    step_costs = space.steps * space.prices[: len(space.steps)]
    budget = space.cost(point) * (1 + extra) + _LEAST_EXTRA * min(step_costs, default=0)
    best, digits = _round_each(search, point, budget)
    if digits > _SHORT and node.known & space.oblique:
        # Between several planes no one number has room, so step inside all of them first.
        box = node.box.copy()
        held = np.ones(len(point), bool)
        held[: len(space.numbers)] = space.is_whole
        held |= point == space.origin
        box.low[held] = box.high[held] = point[held]
        room = (budget - space.cost(point)) / step_costs[~held[: len(step_costs)]].max(
            initial=1e-300
        )
        for push in room / np.array([3, 30, 300]):
            with suppress(SolverFailure):
                inner = search.relax(replace(node, box=box, push=push))
                if inner and space.cost(inner.point) <= budget and _valid(search, inner.point):
                    return _round_each(search, inner.point, budget)[0]
    return best


def _valid(search: Search, point: np.ndarray) -> bool:
    box = search.space.box
    inside = ((box.low <= point) & (point <= box.high)).all()
    return bool(inside) and search.meets(point) and not search.space.split(box, point)


def _round_each(search: Search, point: np.ndarray, budget: float) -> tuple[np.ndarray, int]:
    """Return the rounded point, and the most digits that one of its changed numbers has."""
    space, point, longest = search.space, point.copy(), 0
    moved = np.flatnonzero((point != space.origin)[: len(space.numbers)]).tolist()
    for done, f in enumerate(moved):
        cost, value, start = space.cost(point), float(point[f]), float(space.origin[f])
        allowed = cost + (budget - cost) / (len(moved) - done)
        for digits, trial in chain([(0, start)], _shorter(value)):
            point[f] = trial
            if trial == value or (space.cost(point) <= allowed and _valid(search, point)):
                longest = max(longest, digits)
                break
    return point, longest


def _shorter(value: float) -> Iterator[tuple[int, float]]:
    """Yield a number's neighbours with 0, 1, 2, ... digits, and at last the number itself."""
    yield 0, 0.0
    if abs(value) < 1e-290:  # just past zero, where no rounding of its own digits is short
        yield from ((1, math.copysign(10.0**-places, value)) for places in range(30))
    exact = Decimal(repr(value))
    for digits in range(1, 17):
        ends = (float(Context(digits, way).plus(exact)) for way in (ROUND_FLOOR, ROUND_CEILING))
        yield from ((digits, end) for end in sorted(ends, key=lambda end: abs(end - value)))
    yield 17, value
