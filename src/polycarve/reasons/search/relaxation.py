"""A program without its integrality, solved by HiGHS and then checked by duality.

A row with a moderate big-M value is used as it is. Any other is *lazy*: it is left out until a
branch fixes its binary. So no variable needs bounds, and no tolerance is multiplied by 1e9.
"""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import highspy
import numpy as np

from polycarve.reasons.milp.program import Linear, MixedProgram
from polycarve.reasons.search.cost import StatedCost

FEASIBILITY = 1e-9  # HiGHS may break a scaled row by this much
_LARGEST_M = 1e6  # in units of its row
_SPARE_M = 1e-5  # added to a big-M value, so that a row that is off never binds
_LARGEST_COST = 1e12
_LARGEST_WEIGHT = 1e13  # in units of its row; beside a larger one, floats lose the others
_ROUNDING = 1e-14  # the share of its terms' sizes by which a sum here may be off
_OPTIONS: dict[str, bool | float | str] = {
    "output_flag": False,
    "presolve": "off",  # it would throw away the last node's basis
    "primal_feasibility_tolerance": FEASIBILITY,
    "dual_feasibility_tolerance": FEASIBILITY,
    "small_matrix_value": 1e-12,
    "large_matrix_value": 1e300,
    "infinite_bound": 1e305,
    "simplex_scale_strategy": 0,  # rows and variables are already in their units
}


class Unsolved(Exception):
    """HiGHS gave neither a solution nor a proof of infeasibility that stands up to the check."""


class Solution(NamedTuple):
    """The optimum of a relaxation.

    Attributes
    ----------
    values : ndarray of shape (variables,)
    bound : float
        A checked lower bound on the cost; 0 if the check failed.
    slacks, duals : ndarray of shape (rows,)
        How far each scaled row is from being broken, lazy or not, and its dual value.
    least, reduced : float, ndarray of shape (variables,)
        The objective is at least `least`, plus `abs(reduced)` for each 1 that a variable moves in
        from a bound: the lower one where `reduced` is positive, and otherwise the upper.
    """

    values: np.ndarray
    bound: float
    slacks: np.ndarray
    duals: np.ndarray
    least: float
    reduced: np.ndarray


def _power_of_two(sizes: np.ndarray) -> np.ndarray:
    """Round sizes down, so that scaling by them is exact."""
    return np.ldexp(0.5, np.frexp(sizes)[1])


class Relaxation:
    """One HiGHS model, of which only the bounds change from node to node.

    Attributes
    ----------
    low, high, units, costs : ndarray of shape (variables,)
    rows, columns, weights : ndarray of shape (entries,)
        The matrix. Its rows are scaled, and its variables are not.
    least : ndarray of shape (rows,)
        Each row's sum is at least this, or where `equal`, exactly this.
    border, strict, lazy : ndarray of int
        The positions of those rows.
    switch, on : ndarray of shape (rows,)
        The binary on which a row depends, or -1, and the value at which the row applies.
    """

    def __init__(self, program: MixedProgram, objective: StatedCost) -> None:
        self.objective, variables = objective, program.variables
        self.low, self.high, units = (
            np.array([(v.low, v.high, v.unit) for v in variables], float).reshape(-1, 3).T.copy()
        )
        self.units = _power_of_two(units)
        costs = np.zeros(len(variables))
        costs[list(objective.expression.terms)] = list(objective.expression.terms.values())
        self.costs = np.where(self.low >= 0, np.minimum(costs, _LARGEST_COST / self.units), costs)
        self._highs = highspy.Highs()
        for option in _OPTIONS.items():
            self._highs.setOptionValue(*option)
        self._all = np.arange(len(variables), dtype=np.int32)
        ends = self.low / self.units, self.high / self.units
        self._highs.addCols(len(variables), self.costs * self.units, *ends, 0, [], [], [])
        self.rows, self.columns, self.weights = np.zeros(0, int), np.zeros(0, int), np.zeros(0)
        self.least, self.equal, self._sent = np.zeros(0), np.zeros(0, bool), np.zeros(0)
        self._broken = False
        self._load(program)

    def _load(self, program: MixedProgram) -> None:
        expressions, switches, lazy = [], [], []
        scales = _power_of_two(np.array([program.unit(row.expression) for row in program.rows]))
        for r, (row, scale) in enumerate(zip(program.rows, scales.tolist(), strict=True)):
            expression = row.expression
            switch, sign = next(iter(row.when.terms.items()), (-1, 1.0))
            if switch >= 0 and not abs(row.least) <= _LARGEST_M * scale:
                lazy.append(r)
            elif switch >= 0:
                least = row.least - _SPARE_M * scale * row.border
                terms = expression.terms | {switch: expression.terms.get(switch, 0) + least * sign}
                expression = Linear(expression.constant - least * (sign > 0), terms)
            expressions.append(expression)
            switches.append((switch, sign > 0))
        self.switch, self.on = np.array(switches, int).reshape(-1, 2).T
        self.lazy = np.array(lazy, int)
        self.border = np.flatnonzero([row.border for row in program.rows])
        self.strict = np.flatnonzero([row.strict for row in program.rows])
        self._add_rows(expressions, scales, np.array([row.equal for row in program.rows], bool))

    def _add_rows(self, sums: Sequence[Linear], scales: np.ndarray, equal: np.ndarray) -> None:
        lengths = np.array([len(expression.terms) for expression in sums], int)
        rows = np.repeat(np.arange(len(sums)), lengths)
        columns = np.array([index for expression in sums for index in expression.terms], np.int32)
        weights = np.array([w for expression in sums for w in expression.terms.values()], float)
        weights /= scales[rows]
        least = -np.array([expression.constant for expression in sums], float) / scales
        starts = (np.cumsum(lengths) - lengths).astype(np.int32)
        most, scaled = np.where(equal, least, math.inf), weights * self.units[columns]
        self._highs.addRows(len(sums), least, most, len(columns), starts, columns, scaled)
        self.rows = np.concatenate([self.rows, rows + len(self.least)])
        self.columns = np.concatenate([self.columns, columns])
        self.weights = np.concatenate([self.weights, weights])
        self.least, self._sent = np.append(self.least, least), np.append(self._sent, least)
        self.equal = np.append(self.equal, equal)
        refused = self._highs.getNumRow() != len(self.least)
        self._broken |= refused or not np.abs(scaled).max(initial=0) <= _LARGEST_WEIGHT

    def add_tangents(self, values: np.ndarray, share: float) -> bool:
        """Bound the squares that a solution puts too low by this share of their sum, if any.

        HiGHS's quadratic solver often fails on these programs, so squares are met by tangents.
        """
        squares = self.objective.squares
        allowed = share * sum(values[s.root] ** 2 for s in squares) / (len(squares) or 1)
        tangents = [
            Linear(values[root] ** 2, {square: 1.0, root: -2 * values[root]})
            for root, square in squares
            if values[root] ** 2 - values[square] > allowed + 2 * FEASIBILITY * max(values[root], 1)
        ]
        if tangents:
            self._add_rows(tangents, np.ones(len(tangents)), np.zeros(len(tangents), bool))
        return bool(tangents)

    def solve(
        self, low: np.ndarray, high: np.ndarray, room: Mapping[int, float]
    ) -> Solution | None:
        """Solve within other bounds, with extra `room` in some rows. None means infeasible."""
        asked = self.least.copy()
        asked[list(room)] += list(room.values())
        least, switch = asked.copy(), self.switch[self.lazy]
        off = (low[switch] < high[switch]) | (low[switch] != self.on[self.lazy])
        least[self.lazy[off]] = -math.inf
        for r in np.flatnonzero(least != self._sent).tolist():
            self._highs.changeRowBounds(r, least[r], math.inf)
        self._sent, highs = least, self._highs
        highs.changeColsBounds(len(low), self._all, low / self.units, high / self.units)
        for _ in range(0 if self._broken else 2):
            highs.run()
            status = highs.getModelStatus()
            if status == highspy.HighsModelStatus.kOptimal:
                return self._solution(low, high, asked)
            if status == highspy.HighsModelStatus.kInfeasible:
                ray = np.array(highs.getDualRay()[2])  # type: ignore[attr-defined]
                if self._dual_bound(ray, np.zeros(len(low)), low, high)[0] > 0:
                    return None
            highs.clearSolver()  # a fresh start often succeeds where a warm one failed
        raise Unsolved

    def _solution(self, low: np.ndarray, high: np.ndarray, asked: np.ndarray) -> Solution:
        found, objective = self._highs.getSolution(), self.objective
        values = np.minimum(np.maximum(np.array(found.col_value) * self.units, low), high)
        duals = np.array(found.row_dual)
        least, reduced = self._dual_bound(duals, self.costs, low, high)
        least += objective.expression.constant
        bound = objective.size * least ** (1 / objective.power) if least > 0 else 0.0
        return Solution(values, bound, self.sums(values) - asked, duals, least, reduced)

    def sums(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of each row's terms."""
        return np.bincount(self.rows, self.weights * values[self.columns], len(self.least))

    def _dual_bound(
        self, duals: np.ndarray, costs: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Return the lower bound on the costs that any duals prove, and the reduced costs.

        With costs of 0, a bound above 0 proves infeasibility. See Neumaier and Shcherbina (2004).
        """
        usable = np.isfinite(self._sent) & ((duals > 0) | self.equal)
        usable &= np.abs(duals) > 1e-13 * np.abs(duals).max(initial=0)
        duals = np.where(usable, duals, 0.0)
        products = self.weights * duals[self.rows]
        reduced = costs - np.bincount(self.columns, products, len(costs))
        sizes = np.abs(costs) + np.bincount(self.columns, np.abs(products), len(costs))
        ends = np.where(reduced > 0, low, high)
        # What cancels to within the solver's tolerance is 0, lest a far bound magnify it.
        far = np.abs(ends) > _LARGEST_M * self.units
        counts = np.abs(reduced) > np.where(far, FEASIBILITY * sizes, 0.0)
        parts = np.concatenate([reduced[counts] * ends[counts], duals[usable] * self._sent[usable]])
        bound = float(parts.sum() - _ROUNDING * np.abs(parts).sum())
        return bound if math.isfinite(bound) else -math.inf, reduced * counts

    def sizes(self, values: np.ndarray) -> np.ndarray:
        """Return the sum of the sizes of each row's terms, which sets its rounding error."""
        return np.bincount(self.rows, np.abs(self.weights * values[self.columns]), len(self.least))
