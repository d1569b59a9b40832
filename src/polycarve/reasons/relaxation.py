"""The program that HiGHS solves at a node of the search. It has no big-M and needs no bounds.

Each number is a rise minus a fall, and each plane a row that is free until a side is chosen.
"""

import math
from collections.abc import Sequence
from itertools import chain, product
from typing import NamedTuple

import numpy as np

from polycarve.errors import require
from polycarve.reasons.counting import FAR, Counting
from polycarve.reasons.features import Box
from polycarve.reasons.moves import Moves, nonzero
from polycarve.reasons.sides import as_flags
from polycarve.reasons.space import Space
from polycarve.reasons.tallies import Case, Tally

TOLERANCE = 1e-7  # how far a point must pass a plane, in that plane's units
_SOLVER_TOLERANCE = 1e-9


class SolverFailure(Exception):
    """HiGHS neither solved the program nor proved that it has no solution."""


class Solution(NamedTuple):
    """The cheapest point of a node."""

    point: np.ndarray
    cost: float
    bound: float  # holds also without the margins on the planes
    crossed: Sequence[float] | None = None  # for each plane, where votes are counted
    rough: bool = False  # an L2 cost that solving again will refine


class Relaxation(Moves):
    """One HiGHS model, of which only the bounds change from node to node."""

    def __init__(self, space: Space, tallies: Sequence[Tally]) -> None:
        super().__init__(space)
        self._highspy = require("highspy", "explain")
        self._limits = space.thresholds[space.slanted] / space.units
        # A row that is already past a plane, however slightly, may stay where it is.
        self._margins = np.where(self.slacks > 0, np.minimum(self.slacks, TOLERANCE), TOLERANCE)
        for slopes in self.by_variable(space.slopes):
            self.add(nonzero(slopes))
        near = np.abs(np.r_[self.start, self.slacks]).max(initial=0) < FAR
        self._counting = Counting(self, tallies) if tallies and near else None
        for span in space.spans.values():
            self.add(dict.fromkeys(range(self.n + span.start, self.n + span.stop), 1.0), 1, 1)
        self._case: Case = ()
        self._build()

    def _build(self) -> None:
        space, n = self.space, self.n
        self._highs = highs = self._highspy.Highs()
        for option in {
            "output_flag": False,
            "presolve": "off",
            "primal_feasibility_tolerance": _SOLVER_TOLERANCE,
            "dual_feasibility_tolerance": _SOLVER_TOLERANCE,
            "small_matrix_value": 1e-12,
            "infinite_bound": 1e300,
        }.items():
            highs.setOptionValue(*option)
        self._prices = np.r_[np.tile(space.prices[:n] * space.steps, 2), space.prices[n:]]
        paid = self._prices[self._prices > 0]
        self._usual = float(np.exp(np.log(paid).mean())) if len(paid) else 1.0
        prices = self._prices / self._usual
        # After these come the largest change (L-infinity), or each change's square (L2).
        extra = {1: 0, 2: n, math.inf: 1}[space.norm]
        costs = np.r_[np.zeros(self.width), np.ones(extra)]
        high = np.r_[np.ones(self.width), np.full(extra, math.inf)]
        if space.norm == 1:
            costs[: len(prices)] = prices
        elif space.norm == 2:
            costs[2 * n : len(prices)] = prices[2 * n :] ** 2
            for f, change in product(range(n), (0.03, 0.12, 0.5, 2.0)):
                self._add_tangent(f, change)
        else:
            for f in range(n):
                self._add_below(f, prices[f], self.width, 0.0)
            for span in space.spans.values():
                switch = {f + n: prices[f + n] for f in range(span.start, span.stop)}
                self.add({**switch, self.width: -1}, high=0)
        highs.addCols(len(costs), costs, np.zeros(len(costs)), high, 0, [], [], [])
        self._indices = np.arange(max(len(costs), len(self.rows)), dtype=np.int32)

    def _add_below(self, f: int, slope: float, variable: int, offset: float) -> None:
        """Keep `slope * move - offset` at or below a variable."""
        unmoved = slope * (self.rest[f] + self.rest[f + self.n])
        self.add({f: slope, f + self.n: slope, variable: -1}, high=unmoved + offset)

    def _add_tangent(self, f: int, change: float) -> None:
        """Bound a square by a tangent: HiGHS's quadratic solver often fails on these programs."""
        self._add_below(f, 2 * change * self._prices[f] / self._usual, self.width + f, change**2)

    def _send_rows(self) -> None:
        terms, low, high = zip(*self.rows, strict=True)
        starts = np.cumsum([0, *map(len, terms)])
        index = np.fromiter(chain.from_iterable(terms), np.int32)
        values = np.fromiter(chain.from_iterable(row.values() for row in terms), float)
        self._highs.addRows(len(terms), low, high, len(index), starts[:-1], index, values)
        self.rows.clear()

    def _choose(self, case: Case, counting: Counting) -> None:
        for demands, wanted in (self._case, False), (case, True):
            for demand in demands:
                if isinstance(demand, Tally) and demand in counting.rows:
                    row, least = counting.rows[demand]
                    self._highs.changeRowBounds(row, least if wanted else -math.inf, math.inf)
        self._case = case

    def solve(
        self,
        case: Case,
        box: Box,
        known: int,
        imposed: int,
        push: np.ndarray | float,
        fine: bool,
    ) -> Solution | None:
        """Return the cheapest point of a box that is on the imposed sides, if there is one.

        `push` asks for more room on each slanted plane, in its units.
        """
        space, n, highs, counting = self.space, self.n, self._highs, self._counting
        if self.rows:
            self._send_rows()
        if counting and case is not self._case:
            self._choose(case, counting)
        ends = np.array(box)
        values = ends[:, :n] / space.steps
        parts = [
            np.maximum(values, self.start) + self.rest[n:],
            self.rest[:n] - np.minimum(values[::-1], self.start),
            ends[:, n:],
        ]
        if counting:
            parts.append(counting.bounds(known))
        low, high = np.concatenate(parts, axis=1)
        highs.changeColsBounds(len(low), self._indices[: len(low)], low, high)
        if space.slanted:
            above, below = as_flags(imposed, len(space.planes))[:, space.slanted]
            low = np.where(above, self._limits + self._margins + push, -math.inf)
            high = np.where(below, self._limits - push, math.inf)
            highs.changeRowsBounds(len(low), self._indices[: len(low)], low, high)
        if not self._run():
            return None
        solution = highs.getSolution()
        found = solution.col_value
        y = np.array(found[: len(self._prices)])
        point = y[n:].copy()
        point[:n] = (y[:n] - point[:n]) * space.steps
        y[: 2 * n] -= self.rest
        rough = False
        if space.norm == math.inf:
            cost = found[-1] * self._usual
        elif space.norm == 1:
            cost = float(self._prices @ y)
        else:
            squares = np.array(found[self.width :])
            cost = float(self._usual**2 * squares.sum() + self._prices[2 * n :] ** 2 @ y[2 * n :])
            changes = (y[:n] + y[n : 2 * n]) * self._prices[:n] / self._usual
            errors = changes**2 - squares
            share = cost / self._usual**2 / max(n, 1)
            rough = bool((errors > 2e-6 * share + 2e-9).any())
            # Every tangent slows all later nodes, so only a likely answer gets the fine ones.
            for f in np.flatnonzero(errors > (2e-6 if fine else 0.3) * share + 2e-9).tolist():
                self._add_tangent(f, changes[f])
        bound = cost
        if imposed:  # by weak duality, the margins cost at most this much
            duals = np.abs(solution.row_dual[: len(space.slanted)])
            unit = self._usual ** (2 if space.norm == 2 else 1)
            bound -= unit * float(duals @ (self._margins + push))
        shares = found[counting.shares] if counting else None
        return Solution(self._cleaned(point, box), cost, bound, shares, rough)

    def _run(self) -> bool:
        statuses = self._highspy.HighsModelStatus
        for _ in range(2):
            self._highs.run()
            status = self._highs.getModelStatus()
            if status in (statuses.kOptimal, statuses.kInfeasible):
                return status == statuses.kOptimal
            self._highs.clearSolver()  # a fresh start often succeeds where a warm one failed
        raise SolverFailure

    def _cleaned(self, point: np.ndarray, box: Box) -> np.ndarray:
        """Remove the solver's noise: what all but stayed, or is all but whole, is exactly that."""
        space, n = self.space, self.n
        noise = np.full(len(point), _SOLVER_TOLERANCE)
        noise[:n] = _SOLVER_TOLERANCE * space.steps + 4e-16 * np.abs(point[:n])
        whole = point.round()
        discrete = np.abs(point - whole) <= noise
        discrete[:n] &= space.is_whole
        point = np.where(discrete, whole, point)
        point = np.where(np.abs(point - space.origin) <= noise, space.origin, point)
        return np.minimum(np.maximum(point, box.low), box.high)
