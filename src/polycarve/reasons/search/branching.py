"""Which integer variable to branch on."""

from typing import NamedTuple

import numpy as np

from polycarve.reasons.milp.program import MixedProgram
from polycarve.reasons.search.relaxation import FEASIBILITY, Relaxation, Solution

_WHOLE = 1e-11  # in units; a value that is this near a whole number is one


class Split(NamedTuple):
    """One child has the variable at most `below`, and the other above that."""

    variable: int
    below: float
    up_first: bool


class Review(NamedTuple):
    """A solution with its integers rounded, and a branch that would cut it off, if there is one.

    `promising` says that each rounding alone breaks no row, so the rounded point is worth a check.
    """

    rounded: np.ndarray
    branch: Split | None
    promising: bool


class Brancher:
    """Branches where rounding either way breaks the rows that hold the cost up."""

    def __init__(self, program: MixedProgram, relaxation: Relaxation) -> None:
        self._lp = relaxation
        self.integer = np.array([variable.kind != "real" for variable in program.variables], bool)
        self._binary = self.integer & (relaxation.high - relaxation.low <= 1)
        # The entries of the integer variables, in the rows that always apply.
        kept = self.integer[relaxation.columns] & ~np.isin(relaxation.rows, relaxation.lazy)
        self._rows, self._columns = relaxation.rows[kept], relaxation.columns[kept]
        self._weights, self._equal = relaxation.weights[kept], relaxation.equal[self._rows]

    def review(self, solution: Solution, low: np.ndarray, high: np.ndarray) -> Review:
        """Look at the integer variables of a solution that was found within these bounds."""
        lp, values = self._lp, solution.values
        free = self.integer & (low < high)
        below = np.where(free, np.minimum(np.floor(values), high - 1), values)
        share = values - below  # of the way up to the next whole number
        importance = np.abs(solution.duals) + 1e-3
        harm = [
            self._harm(solution.slacks, step * free, importance) for step in (-share, 1 - share)
        ]
        doubt = np.where(free, np.minimum(share, 1 - share), 0.0)
        unsettled = doubt > _WHOLE * np.maximum(lp.units, 1)
        for r in lp.lazy[solution.slacks[lp.lazy] < -FEASIBILITY].tolist():
            switch, on = lp.switch[r], lp.on[r]
            harm[on][switch] += min(-solution.slacks[r], 1e6)
            unsettled[switch] |= free[switch] and abs(values[switch] - on) < 0.5
        up = np.where(harm[0] == harm[1], share > 0.5, harm[1] < harm[0])
        rounded = np.where(free, below + np.where(unsettled, up, share > 0.5), values)
        if not unsettled.any():
            return Review(rounded, None, True)
        scores = np.sqrt(harm[0] * harm[1]) * unsettled
        promising = not (scores * self._binary).any()
        if not promising:
            scores *= self._binary
        elif not scores.any():  # the rounded point may work, so close the gap to its cost first
            scores = np.abs(lp.costs * (rounded - values)) * unsettled
            scores = scores if scores.any() else (doubt + 1) * unsettled
        v = int(scores.argmax())
        return Review(rounded, Split(v, float(below[v]), bool(up[v])), promising)

    def _harm(self, slacks: np.ndarray, steps: np.ndarray, importance: np.ndarray) -> np.ndarray:
        """Return by how much each variable's step alone would break the rows."""
        after = slacks[self._rows] + self._weights * steps[self._columns]
        broken = np.maximum(np.where(self._equal, np.abs(after), -after) - 2 * FEASIBILITY, 0.0)
        return np.bincount(self._columns, broken * importance[self._rows], len(steps)) + 0.0

    def tie(self, rows: np.ndarray, values: np.ndarray, free: np.ndarray) -> Split | None:
        """Return a branch on a binary of some row whose sum has only binaries, if one is free.

        Whether such a sum is above its threshold or on it is for the net's arithmetic to say.
        """
        lp = self._lp
        for r in rows.tolist():
            own = lp.columns[lp.rows == r]
            if self._binary[own].all() and free[own].any():
                v = int(own[free[own]][0])
                return Split(v, float(lp.low[v]), bool(values[v] < lp.low[v] + 0.5))
        return None
