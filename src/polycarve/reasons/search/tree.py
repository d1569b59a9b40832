"""Branch and bound. The children of a node cover it, so a search that ends is a proof.

A point is an answer only when the net itself accepts its row. One that lies on a border and is
refused there is solved for again, with a little room asked of that border.
"""

import heapq
import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import count
from typing import NamedTuple

import numpy as np

from polycarve.reasons.milp.program import MixedProgram
from polycarve.reasons.search.branching import Brancher, Split
from polycarve.reasons.search.cost import StatedCost
from polycarve.reasons.search.relaxation import Relaxation, Solution, Unsolved

GAP = 1e-6  # a node must promise to be cheaper by this share
_LONGEST_DIVE = 500  # without bounds, a dive through whole numbers might never end
_FIRST_ROOM, _LAST_ROOM = 1e-8, 1e-7  # in units of a row
_ROUNDING = 1e-14  # and this share of the size of its terms
_NEARLY_MET = 1e-6  # in units of a row


class Answer(NamedTuple):
    """An encoded row that meets the demands, and its cost."""

    row: np.ndarray
    cost: float


class Node(NamedTuple):
    """The points within some tighter bounds. None of them costs less than `bound`."""

    bound: float
    limits: Mapping[int, tuple[float, float]]  # by variable
    room: Mapping[int, float]  # by row


class Tree:
    """The search of one program, for rows that cost less than `ceiling`.

    `check` turns the values of the variables into an answer, if their row meets the demands.
    Costs that differ by less than `least_gain` count as equal.
    """

    def __init__(
        self,
        program: MixedProgram,
        objective: StatedCost,
        check: Callable[[list[float]], Answer | None],
        ceiling: float,
        least_gain: float,
    ) -> None:
        self._lp = Relaxation(program, objective)
        self._brancher = Brancher(program, self._lp)
        self._check, self._least_gain, self.ceiling = check, least_gain, ceiling
        self._order = count(0, -1)  # of equal bounds, the newest node comes first
        self._open = [(0.0, next(self._order), Node(0.0, {}, {}))]
        self._closed = math.inf  # the least bound of the nodes that were closed or given up
        self.best: Answer | None = None
        self.nodes = 0

    @property
    def bound(self) -> float:
        """No row costs less."""
        return min(self._closed, self._open[0][0] if self._open else math.inf, self.ceiling)

    @property
    def finished(self) -> bool:
        """Whether no open node could hold a cheaper row."""
        return not self._open or self.is_hopeless(self._open[0][0])

    def is_hopeless(self, bound: float) -> bool:
        """Say whether rows that cost at least this much are no real gain."""
        return bound >= self.ceiling * (1 - GAP) - self._least_gain

    def dive(self) -> None:
        """Take the most promising open node, and follow its likelier children."""
        node = heapq.heappop(self._open)[2]
        for _ in range(_LONGEST_DIVE):
            children = self._children(node)
            if not children:
                return
            node = children[0]
            for child in children[1:]:
                self._postpone(child)
        self._postpone(node)

    def _postpone(self, node: Node) -> None:
        heapq.heappush(self._open, (node.bound, next(self._order), node))

    def _close(self, bound: float) -> list[Node]:
        self._closed = min(self._closed, bound)
        return []

    def _children(self, node: Node) -> list[Node]:
        """Solve a node, and return the parts of it that are still open, the likeliest first."""
        self.nodes += 1
        low, high = self._lp.low.copy(), self._lp.high.copy()
        for variable, ends in node.limits.items():
            low[variable], high[variable] = ends
        try:
            solution = self._lp.solve(low, high, node.room)
        except Unsolved:
            return self._close(node.bound)
        if solution is None:
            return []
        node = node._replace(bound=max(node.bound, solution.bound))
        if self.is_hopeless(node.bound):
            return self._close(node.bound)
        rounded, branch, promising = self._brancher.review(solution, low, high)
        accepted = promising and (not branch or self._may_gain(rounded)) and self._offer(rounded)
        if self.is_hopeless(node.bound):
            return self._close(node.bound)
        # Every tangent slows all later nodes, so only a likely answer gets the fine ones.
        if self._lp.add_tangents(solution.values, GAP if promising else 0.3):
            return [node]
        if branch:
            return _split(self._tightened(node, solution, low, high), branch, low, high)
        return self._close(node.bound) if accepted else self._off_borders(node, solution, low, high)

    def _may_gain(self, values: np.ndarray) -> bool:
        """Say whether a point is cheap enough, and near enough to its rows, to be worth a check."""
        lp = self._lp
        slacks = lp.sums(values) - lp.least
        slacks[lp.lazy] = 0.0
        cost = lp.objective.expression.constant + lp.costs @ values
        return cost < lp.objective.at(self.ceiling) and (slacks[lp.border] > -_NEARLY_MET).all()

    def _tightened(self, node: Node, solution: Solution, low: np.ndarray, high: np.ndarray) -> Node:
        """Keep each integer from the values that its reduced cost puts above the ceiling."""
        spare = self._lp.objective.at(self.ceiling) - solution.least
        steps = np.floor(max(spare, 0.0) / np.abs(solution.reduced) + GAP)
        limits = dict(node.limits)
        for v in np.flatnonzero(self._brancher.integer & (steps < high - low)).tolist():
            at_low = solution.reduced[v] > 0
            limits[v] = (low[v], low[v] + steps[v]) if at_low else (high[v] - steps[v], high[v])
        return node._replace(limits=limits)

    def _offer(self, values: np.ndarray) -> bool:
        """Say whether a point's row meets the demands, and keep it if it is the cheapest so far."""
        answer = self._check(values.tolist())
        if answer and answer.cost < self.ceiling:
            self.best, self.ceiling = answer, answer.cost
        return answer is not None

    def _off_borders(
        self, node: Node, solution: Solution, low: np.ndarray, high: np.ndarray
    ) -> list[Node]:
        """Go on from a whole point whose row the net refused.

        Room on every border would rule out ties that the net accepts, as between two classes that
        both have 0 points. So that comes last.
        """
        lp, values = self._lp, solution.values
        rounding = _ROUNDING * lp.sizes(values)
        rows = lp.border[solution.slacks[lp.border] < _LAST_ROOM + rounding[lp.border]]
        rows = rows[(lp.switch[rows] < 0) | (np.abs(values[lp.switch[rows]] - lp.on[rows]) < 0.5)]
        with suppress(Unsolved):
            self._nudge(node, values, {r: _FIRST_ROOM + rounding[r] for r in rows.tolist()})
        if self.is_hopeless(node.bound):
            return self._close(node.bound)
        if branch := self._brancher.tie(rows, values, low < high):
            return _split(node, branch, low, high)
        for chosen in np.intersect1d(rows, lp.strict), rows:
            room = dict(node.room)
            for r in chosen.tolist():
                wanted = (_LAST_ROOM if r in room else _FIRST_ROOM) + rounding[r]
                room[r] = max(room.get(r, 0.0), wanted)
            if any(extra > 2 * node.room.get(r, 0.0) for r, extra in room.items()):
                return [node._replace(room=room)]
        return self._close(node.bound)

    def _nudge(self, node: Node, values: np.ndarray, wanted: Mapping[int, float]) -> None:
        """Offer a point with the same integers, and the wanted room in each row that has any."""
        lp, integer = self._lp, self._brancher.integer
        low, high = (np.where(integer, values.round(), end) for end in (lp.low, lp.high))
        room = dict(node.room)
        solution = lp.solve(low, high, {**wanted, **room})
        for r in () if solution else wanted:
            if found := lp.solve(low, high, {r: wanted[r], **room}):
                solution, room[r] = found, room.get(r, wanted[r])
        if solution:
            self._offer(solution.values)


def _split(node: Node, branch: Split, low: np.ndarray, high: np.ndarray) -> list[Node]:
    v, below = branch.variable, branch.below
    halves = [(low[v], below), (max(below + 1, math.nextafter(below, math.inf)), high[v])]
    children = [node._replace(limits={**node.limits, v: half}) for half in halves]
    return children[::-1] if branch.up_first else children
