"""Branch and bound over the sides of planes: the cheapest row that meets a goal.

A node is a case of the goal, some sides and a box. If the case holds a ranking, the node has a
child for each rule that may decide. Otherwise its cheapest point either meets the goal or shows a
plane to branch on. The children of a node cover it, so a search that ends is a proof.
"""

import heapq
import math
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from polycarve.reasons.features import Box, Limit
from polycarve.reasons.goals import Goal
from polycarve.reasons.reach import Reach
from polycarve.reasons.relaxation import TOLERANCE, Relaxation, Solution, SolverFailure
from polycarve.reasons.sides import Planes, bits, opposite
from polycarve.reasons.space import Space
from polycarve.reasons.tallies import Case, Ranking, Tally, deduce
from polycarve.tables.schema import Column

_GAP = 1e-7  # a node must promise to be cheaper by this share
_DIVE = 300  # without bounds, a dive through whole numbers might never end
_TRIES = 5  # to push a point off a plane that rounding keeps it behind


@dataclass(slots=True)
class Node:
    """The rows in `box` that are on the sides `known` and `new`, and meet `case`."""

    case: Case
    box: Box
    known: int
    new: int = 0
    cost: float = 0.0  # no row here that clears the margins is cheaper
    bound: float = 0.0  # nor is any row at all cheaper than this
    push: np.ndarray | float = 0.0  # room asked of each slanted plane, if rounding calls for it
    tries: int = 0
    fine: bool = False  # its point would be an answer, but for the roughness of an L2 cost
    solution: Solution | None = None  # its own, or its parent's while that may still serve

    def at_least(self, cost: float) -> None:
        """Record that no row here is cheaper."""
        self.cost, self.bound = max(self.cost, cost), max(self.bound, cost)


class Outcome(NamedTuple):
    """What a search found: `node` holds the best row, if there is one."""

    node: Node | None
    bound: float  # no row that meets the goal is cheaper
    proved: bool  # the row is the cheapest, or there is none


class Search:
    """Looks for a row that meets a goal, within limits, as near to a given row as can be."""

    def __init__(
        self,
        columns: Sequence[Column],
        planes: Planes,
        goal: Goal,
        row: np.ndarray,
        limits: Mapping[int, Limit],
        norm: float = 1,
    ) -> None:
        self.space = Space(columns, list(planes), row, limits, norm)
        self._cases = goal
        self._settled = self.space.settled()
        demands = {id(demand): demand for case in goal for demand in case}.values()
        weighted = [d for d in demands if isinstance(d, Tally) and d.is_weighted()]
        self._reach = Reach(self.space, weighted)
        # Under the other norms a move spreads over the columns, and the program's count of
        # votes bounds the cost less well than `Reach` does.
        self._counted = weighted if norm == 1 else []
        self.nodes = 0

    @cached_property
    def _relaxation(self) -> Relaxation:
        return Relaxation(self.space, list(dict.fromkeys(self._counted)))

    def meets(self, point: np.ndarray) -> bool:
        """Say whether a point meets the goal, by the evaluator's own arithmetic."""
        sides = self.space.sides(point)
        return any(all(demand.holds(sides) for demand in case) for case in self._cases)

    def run(self, deadline: float, first: bool = False, ceiling: float = math.inf) -> Outcome:
        """Look for rows cheaper than `ceiling`, until `time.monotonic()` passes the deadline.

        With `first`, stop at any such row.
        """
        best = None
        floor = doubt = math.inf  # the least bound of the nodes closed, and of those given up
        order = count()
        roots = [
            self._child(Node(case, self.space.box, 0), case, self._settled) for case in self._cases
        ]
        heap = [(root.cost, -next(order), root) for root in roots]
        heapq.heapify(heap)
        for dives in count():
            begun = self.nodes or dives > _DIVE  # even with no time, try for an answer
            if not heap or (best and first) or (begun and time.monotonic() > deadline):
                break
            dive = [heapq.heappop(heap)[2]]
            for _ in range(1 if best else _DIVE):  # a dive serves to find the first answer
                node = dive.pop()
                children: list[Node] | None = []
                try:
                    if (children := self._children(node, ceiling)) is None:
                        best, ceiling = node, node.cost * (1 - _GAP)
                except SolverFailure:
                    doubt = min(doubt, node.bound)
                if not children:
                    floor = min(floor, node.bound)
                    break
                dive.append(children.pop(0))
                for child in children:
                    heapq.heappush(heap, (child.cost, -next(order), child))
            for node in dive:
                heapq.heappush(heap, (node.cost, -next(order), node))
        proved = doubt >= ceiling and (not heap or heap[0][0] >= ceiling)
        return Outcome(best, max(0.0, min([floor, *(node.bound for *_, node in heap)])), proved)

    def _children(self, node: Node, ceiling: float) -> list[Node] | None:
        """Return the parts of a node that are still open; None if its point is an answer."""
        if node.cost < ceiling and not self._narrow(node):
            node.at_least(math.inf)
        if node.cost >= ceiling:
            return []
        if any(isinstance(demand, Ranking) for demand in node.case):
            return self._open(node)
        self._solve(node, ceiling)
        return self._branch(node) if node.cost < ceiling else []

    def _child(self, node: Node, case: Case, new: int) -> Node:
        reach = max(self._reach.furthest(new), self._reach.upset(case, node.known | new))
        return Node(case, node.box, node.known, new, max(node.cost, reach), max(node.bound, reach))

    def _open(self, node: Node) -> list[Node]:
        """Return a child for each way to meet the node's first ranking, the cheapest first."""
        ranking = next(demand for demand in node.case if isinstance(demand, Ranking))
        rest = tuple(demand for demand in node.case if demand is not ranking)
        ways = ranking.ways(node.known, rest)
        children = [self._child(node, (*rest, bars), cell) for cell, bars in ways]
        if not children:
            node.at_least(math.inf)
        return sorted(children, key=lambda child: child.cost)

    def _narrow(self, node: Node) -> bool:
        """Take in a node's new sides and all that follows. Return False if nothing is left."""
        known = deduce(node.case, self.space.implied, node.known, node.new)
        if known is None:
            return False
        new = known & ~node.known
        node.box, node.known, node.new = self.space.narrowed(node.box, new), known, 0
        node.at_least(max(self._reach.furthest(new), self._reach.upset(node.case, known)))
        return True

    def _solve(self, node: Node, ceiling: float) -> None:
        """Find a node's cheapest point, or raise its cost to the ceiling or beyond."""
        space = self.space
        if node.solution and not node.known & ~space.sides(node.solution.point):
            return
        self.nodes += 1
        point = space.nearest(node.box)
        cost = math.inf if point is None else space.cost(point)
        node.at_least(cost)
        if point is None or cost >= ceiling:
            return
        node.solution = Solution(point, cost, cost)
        if self._counted or node.known & space.oblique & ~space.sides(point):
            node.solution = self.relax(node)
        if node.solution:
            node.cost = max(node.cost, node.solution.cost)
            node.bound = max(node.bound, node.solution.bound)
        elif node.tries > 1:  # ruled out by more than the tolerance
            raise SolverFailure
        else:
            node.at_least(math.inf)

    def relax(self, node: Node) -> Solution | None:
        """Return the node's cheapest point, which may have fractions where a row may not."""
        imposed = node.known & self.space.oblique & ~self._settled
        case, box, known = node.case, node.box, node.known
        return self._relaxation.solve(case, box, known, imposed, node.push, node.fine)

    def _branch(self, node: Node) -> list[Node] | None:
        """Return a node's children, the most promising first; None if its point is an answer."""
        space, solution = self.space, node.solution
        assert solution is not None
        case, box, known, cost, bound = node.case, node.box, node.known, node.cost, node.bound
        actual = space.sides(solution.point)
        sides = actual & ~opposite(known) | known
        tallies = (demand for demand in case if isinstance(demand, Tally))
        surplus, tally = min(((t.surplus(sides), t) for t in tallies), default=(0, None))
        if tally and surplus < 0:
            side = 1 << self._side_to_cross(tally, sides, known, solution.crossed)
            kept = None if solution.crossed else solution
            return [
                self._child(node, case, side),
                Node(case, box, known, opposite(side), cost, bound, solution=kept),
            ]
        if boxes := space.split(box, solution.point):
            return [
                Node(case, part, known, 0, cost, bound, node.push, node.tries) for part in boxes
            ]
        if solution.rough:
            return [replace(node, solution=None, fine=True)]
        if sides == actual or self.meets(solution.point):
            return None
        if node.tries == _TRIES:
            raise SolverFailure
        sizes = np.abs(space.weights * solution.point[space.reads]).sum(axis=1)
        push = (TOLERANCE + 1e-15 * sizes[space.slanted] / space.units) * 30**node.tries
        return [Node(case, box, known, 0, cost, bound, push, node.tries + 1)]

    def _side_to_cross(
        self, tally: Tally, sides: int, known: int, crossed: Sequence[float] | None
    ) -> int:
        """Choose a side, not yet known, that would bring a failing tally nearer to its need."""
        own = self.space.own
        scored: list[tuple[float, float, int]] = []
        for within, against, points in tally.items:
            if against & known or (points > 0) != bool(against & sides):
                continue  # it is decided, or already as the tally would have it
            wanted = list(bits(within & ~sides if points > 0 else opposite(within & ~known)))
            if crossed:
                for side in wanted:
                    share = crossed[side // 2]
                    share = 1 - share if own >> side & 1 else share
                    scored.append((share * abs(points), abs(points), side))
            elif wanted:
                costs = ((self._reach.of_side[side], side) for side in wanted)
                cost, side = (max if points > 0 else min)(costs)
                scored.append((cost, 0, side))
        return max(scored)[-1]
