"""The program that HiGHS solves at a node of the search. It has no big-M and needs no bounds.

Each number is a rise minus a fall, and each plane a row that is free until a side is chosen.
Where votes must be counted, each plane also gets a share "crossed", which the rises and falls
towards it must pay for. Every row that meets the goal is a solution, so the cost is a bound.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise, product
from typing import NamedTuple

import numpy as np

from polycarve.errors import require
from polycarve.reasons.features import Box
from polycarve.reasons.sides import as_flags, bits, opposite
from polycarve.reasons.space import Space
from polycarve.reasons.tallies import Case, Tally

TOLERANCE = 1e-7  # how far a point must pass a plane, in that plane's units
_SOLVER_TOLERANCE = 1e-9
_FAR = 1e7  # so many units from a plane, the shares crossed would drown in rounding
_SHORT = 1 - 1e-12  # a rounded gap must not exceed the true one

Terms = Mapping[int, float]


class SolverFailure(Exception):
    """HiGHS neither solved the program nor proved that it has no solution."""


class Solution(NamedTuple):
    """The cheapest point of a node."""

    point: np.ndarray
    cost: float
    bound: float  # holds also without the margins on the planes
    crossed: Sequence[float] | None = None  # for each plane, where votes are counted
    rough: bool = False  # an L2 cost that solving again will refine


def _nonzero(row: np.ndarray) -> Terms:
    (index,) = row.nonzero()
    return dict(zip(index.tolist(), row[index].tolist(), strict=True))


class Relaxation:
    """One HiGHS model, of which only the bounds change from node to node."""

    def __init__(self, space: Space, tallies: Iterable[Tally]) -> None:
        self._highspy = require("highspy", "explain")
        self._space, self._n = space, len(space.numbers)
        self._steps = space.steps
        self._start = space.origin[: self._n] / self._steps
        # Variables: rises, falls, codes. Each move towards zero is counted from zero, not from
        # the origin, so that a row far outside the data loses no digits on its way in.
        self._rest = np.r_[np.minimum(self._start, 0), -np.maximum(self._start, 0)]
        self._width = self._n + len(space.origin)
        self._rows: list[tuple[Terms, float, float]] = []
        self._oblique, self._units = space.slanted, space.units
        self._slacks = (space.sums(space.origin) - space.thresholds)[self._oblique] / self._units
        self._limits = space.thresholds[self._oblique] / self._units
        # A row that is already past a plane, however slightly, may stay where it is.
        self._margins = np.where(self._slacks > 0, np.minimum(self._slacks, TOLERANCE), TOLERANCE)
        for slopes in self._by_variable(space.slopes):
            self._add(_nonzero(slopes))
        self._tally_rows: dict[Tally, int] = {}
        self._least: dict[Tally, float] = {}
        tallies = list(tallies)
        if tallies and np.abs(np.r_[self._start, self._slacks]).max(initial=0) < _FAR:
            self._add_crossings()
            self._add_tallies(tallies)
        for span in space.spans.values():
            self._add(dict.fromkeys(range(self._n + span.start, self._n + span.stop), 1.0), 1, 1)
        self.counts_votes = bool(self._tally_rows)
        self._case: Case = ()
        self._build()

    def _add(self, terms: Terms, low: float = -math.inf, high: float = math.inf) -> None:
        self._rows.append((terms, low, high))

    def _by_variable(self, slopes: np.ndarray) -> np.ndarray:
        """Turn the slanted planes' slopes by feature into slopes by variable, in their units."""
        rises = slopes[:, : self._n] * self._steps
        return np.hstack([rises, -rises, slopes[:, self._n :]]) / self._units[:, None]

    def _add_crossings(self) -> None:
        space, n, planes = self._space, self._n, len(self._space.planes)
        self._first = first = self._width
        self._width += planes
        self._own = space.own
        ladders: dict[int, list[tuple[float, float, int]]] = defaultdict(list)
        for side in bits(opposite(self._own) & ~space.oblique):
            share = first + side // 2
            if side in space.cuts:
                f, low, high = space.cuts[side]
                move, end = (f, low) if side % 2 == 0 else (f + n, high)
                gap = min(abs(end - space.origin[f]) / self._steps[f], _FAR) * _SHORT
                # Gaps may round to the same number; thresholds keep the true order.
                rank = space.thresholds[side // 2] * (1 if side % 2 == 0 else -1)
                ladders[move].append((rank, gap, share))
            else:
                self._add({share: 1, **{f + n: 1 for f in space.barred[side].tolist()}}, 1, 1)
        for move, ladder in ladders.items():
            ladder.sort()
            terms = {b[2]: a[1] - b[1] for a, b in pairwise([(0.0, 0.0, -1), *ladder])}
            self._add({move: 1, **terms}, self._rest[move])
            for (*_, nearer), (*_, further) in pairwise(ladder):
                self._add({nearer: 1, further: -1}, 0)
        towards = np.maximum(self._by_variable(space.gains()), 0)
        for p, slack, row in zip(self._oblique, self._slacks.tolist(), towards, strict=True):
            gains = _nonzero(row)
            unmoved = sum(gain * self._rest[v] for v, gain in gains.items() if v < 2 * n)
            self._add({**gains, first + p: -abs(slack) * _SHORT}, unmoved)

    def _on(self, sides: int) -> tuple[Terms, int]:
        """Return how many of some sides the point is on, as terms and a constant."""
        own = sides & self._own
        terms: dict[int, float] = defaultdict(float)
        for side in bits(sides):
            terms[self._first + side // 2] += -1 if own >> side & 1 else 1
        return terms, own.bit_count()

    def _add_tallies(self, tallies: Sequence[Tally]) -> None:
        holds: dict[int, int] = {}
        linked: set[tuple[int, bool]] = set()
        for tally in tallies:
            row: dict[int, float] = defaultdict(float)
            least = tally.least
            for sides, _, points in tally.items:
                if sides.bit_count() == 1:
                    terms, constant = self._on(sides)
                    for share, sign in terms.items():
                        row[share] += sign * points
                    least -= constant * points
                    continue
                if sides not in holds:
                    holds[sides], self._width = self._width, self._width + 1
                row[holds[sides]] += points
                if (sides, points > 0) not in linked:
                    linked.add((sides, points > 0))
                    for part in [1 << side for side in bits(sides)] if points > 0 else [sides]:
                        terms, constant = self._on(part)
                        end = part.bit_count() - 1 - constant
                        ends = (end, math.inf) if points > 0 else (-math.inf, end)
                        self._add({**terms, holds[sides]: -1}, *ends)
            self._tally_rows[tally], self._least[tally] = len(self._rows), least
            self._add(row)

    def _build(self) -> None:
        space, n = self._space, self._n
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
        self._prices = np.r_[np.tile(space.prices[:n] * self._steps, 2), space.prices[n:]]
        paid = self._prices[self._prices > 0]
        self._usual = float(np.exp(np.log(paid).mean())) if len(paid) else 1.0
        prices = self._prices / self._usual
        # After these come the largest change (L-infinity), or each change's square (L2).
        extra = {1: 0, 2: n, math.inf: 1}[space.norm]
        costs = np.r_[np.zeros(self._width), np.ones(extra)]
        high = np.r_[np.ones(self._width), np.full(extra, math.inf)]
        if space.norm == 1:
            costs[: len(prices)] = prices
        elif space.norm == 2:
            costs[2 * n : len(prices)] = prices[2 * n :] ** 2
            for f, change in product(range(n), (0.03, 0.12, 0.5, 2.0)):
                self._add_tangent(f, change)
        else:
            for f in range(n):
                self._add_below(f, prices[f], self._width, 0.0)
            for span in space.spans.values():
                switch = {f + n: prices[f + n] for f in range(span.start, span.stop)}
                self._add({**switch, self._width: -1}, high=0)
        highs.addCols(len(costs), costs, np.zeros(len(costs)), high, 0, [], [], [])
        self._indices = np.arange(max(len(costs), len(self._rows)), dtype=np.int32)

    def _add_below(self, f: int, slope: float, variable: int, offset: float) -> None:
        """Keep `slope * move - offset` at or below a variable."""
        unmoved = slope * (self._rest[f] + self._rest[f + self._n])
        self._add({f: slope, f + self._n: slope, variable: -1}, high=unmoved + offset)

    def _add_tangent(self, f: int, change: float) -> None:
        """Bound a square by a tangent: HiGHS's quadratic solver often fails on these programs."""
        self._add_below(f, 2 * change * self._prices[f] / self._usual, self._width + f, change**2)

    def _send_rows(self) -> None:
        terms, low, high = zip(*self._rows, strict=True)
        starts = np.cumsum([0, *map(len, terms)])
        index = np.fromiter(chain.from_iterable(terms), np.int32)
        values = np.fromiter(chain.from_iterable(row.values() for row in terms), float)
        self._highs.addRows(len(terms), low, high, len(index), starts[:-1], index, values)
        self._rows.clear()

    def _flags(self, sides: int) -> np.ndarray:
        return as_flags(sides, len(self._space.planes))

    def _choose(self, case: Case) -> None:
        for tallies, wanted in (self._case, False), (case, True):
            for tally in tallies:
                if isinstance(tally, Tally) and tally in self._tally_rows:
                    least = self._least[tally] if wanted else -math.inf
                    self._highs.changeRowBounds(self._tally_rows[tally], least, math.inf)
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
        space, n, highs = self._space, self._n, self._highs
        if self._rows:
            self._send_rows()
        if case is not self._case:
            self._choose(case)
        ends = np.array(box)
        values = ends[:, :n] / self._steps
        parts = [
            np.maximum(values, self._start) + self._rest[n:],
            self._rest[:n] - np.minimum(values[::-1], self._start),
            ends[:, n:],
        ]
        if self.counts_votes:
            crossed, stayed = self._flags(known & ~self._own), self._flags(known & self._own)
            parts.append(np.array([crossed[0] | crossed[1], 1 - (stayed[0] | stayed[1])]))
        low, high = np.concatenate(parts, axis=1)
        highs.changeColsBounds(len(low), self._indices[: len(low)], low, high)
        if self._oblique:
            above, below = self._flags(imposed)[:, self._oblique]
            low = np.where(above, self._limits + self._margins + push, -math.inf)
            high = np.where(below, self._limits - push, math.inf)
            highs.changeRowsBounds(len(low), self._indices[: len(low)], low, high)
        if not self._run():
            return None
        solution = highs.getSolution()
        found = solution.col_value
        y = np.array(found[: len(self._prices)])
        point = y[n:].copy()
        point[:n] = (y[:n] - point[:n]) * self._steps
        y[: 2 * n] -= self._rest
        rough = False
        if space.norm == math.inf:
            cost = found[-1] * self._usual
        elif space.norm == 1:
            cost = float(self._prices @ y)
        else:
            squares = np.array(found[self._width :])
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
            duals = np.abs(solution.row_dual[: len(self._oblique)])
            unit = self._usual ** (2 if space.norm == 2 else 1)
            bound -= unit * float(duals @ (self._margins + push))
        shares = found[self._first : self._first + len(space.planes)] if self.counts_votes else None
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
        space, n = self._space, self._n
        noise = np.full(len(point), _SOLVER_TOLERANCE)
        noise[:n] = _SOLVER_TOLERANCE * self._steps + 4e-16 * np.abs(point[:n])
        whole = point.round()
        discrete = np.abs(point - whole) <= noise
        discrete[:n] &= space.is_whole
        point = np.where(discrete, whole, point)
        point = np.where(np.abs(point - space.origin) <= noise, space.origin, point)
        return np.minimum(np.maximum(point, box.low), box.high)
