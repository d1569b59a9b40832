"""Tallies as rows of a node's linear program.

Each plane gets a share "crossed", which the rises and falls towards it must pay for. Every row
that meets the tallies is a solution, so the cost is a bound.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from polycarve.reasons.moves import Moves, Terms, nonzero
from polycarve.reasons.sides import as_flags, bits, opposite
from polycarve.reasons.tallies import Tally

FAR = 1e7  # so many units from a plane, the shares crossed would drown in rounding
_SHORT = 1 - 1e-12  # a rounded gap must not exceed the true one


class Counting:
    """Adds the variables `shares`, and a free row for each tally."""

    def __init__(self, moves: Moves, tallies: Sequence[Tally]) -> None:
        self._moves, self._own = moves, moves.space.own
        self.shares = slice(moves.width, moves.width + len(moves.space.planes))
        moves.width = self.shares.stop
        self.rows: dict[Tally, tuple[int, float]] = {}  # each with the least that meets its tally
        self._add_crossings()
        self._add_tallies(tallies)

    def bounds(self, known: int) -> np.ndarray:
        """Return the least and the greatest shares of a point on these sides."""
        planes = len(self._moves.space.planes)
        crossed, stayed = as_flags(known & ~self._own, planes), as_flags(known & self._own, planes)
        return np.array([crossed[0] | crossed[1], 1 - (stayed[0] | stayed[1])])

    def _add_crossings(self) -> None:
        moves, first = self._moves, self.shares.start
        space, n = moves.space, moves.n
        ladders: dict[int, list[tuple[float, float, int]]] = defaultdict(list)
        for side in bits(opposite(self._own) & ~space.oblique):
            share = first + side // 2
            if side in space.cuts:
                f, low, high = space.cuts[side]
                move, end = (f, low) if side % 2 == 0 else (f + n, high)
                gap = min(abs(end - space.origin[f]) / space.steps[f], FAR) * _SHORT
                # Gaps may round to the same number; thresholds keep the true order.
                rank = space.thresholds[side // 2] * (1 if side % 2 == 0 else -1)
                ladders[move].append((rank, gap, share))
            else:
                moves.add({share: 1, **{f + n: 1 for f in space.barred[side].tolist()}}, 1, 1)
        for move, ladder in ladders.items():
            ladder.sort()
            terms = {b[2]: a[1] - b[1] for a, b in pairwise([(0.0, 0.0, -1), *ladder])}
            moves.add({move: 1, **terms}, moves.rest[move])
            for (*_, nearer), (*_, further) in pairwise(ladder):
                moves.add({nearer: 1, further: -1}, 0)
        towards = np.maximum(moves.by_variable(space.gains()), 0)
        for p, slack, row in zip(space.slanted, moves.slacks.tolist(), towards, strict=True):
            gains = nonzero(row)
            unmoved = sum(gain * moves.rest[v] for v, gain in gains.items() if v < 2 * n)
            moves.add({**gains, first + p: -abs(slack) * _SHORT}, unmoved)

    def _on(self, sides: int) -> tuple[Terms, int]:
        """Return how many of some sides the point is on, as terms and a constant."""
        own = sides & self._own
        terms: dict[int, float] = defaultdict(float)
        for side in bits(sides):
            terms[self.shares.start + side // 2] += -1 if own >> side & 1 else 1
        return terms, own.bit_count()

    def _add_tallies(self, tallies: Sequence[Tally]) -> None:
        moves = self._moves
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
                    holds[sides], moves.width = moves.width, moves.width + 1
                row[holds[sides]] += points
                if (sides, points > 0) not in linked:
                    linked.add((sides, points > 0))
                    for part in [1 << side for side in bits(sides)] if points > 0 else [sides]:
                        terms, constant = self._on(part)
                        end = part.bit_count() - 1 - constant
                        ends = (end, math.inf) if points > 0 else (-math.inf, end)
                        moves.add({**terms, holds[sides]: -1}, *ends)
            self.rows[tally] = len(moves.rows), least
            moves.add(row)
