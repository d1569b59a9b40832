"""Rows pooled by score, from which every ranking measure follows. Pools merge over a stream."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

EXACT_SCORES = 2**18  # different scores that are told apart exactly, in 12 MB


class Estimate(NamedTuple):
    """A figure and its sampling variance."""

    value: float
    variance: float


@dataclass(frozen=True)
class Histogram:
    """Weighted sums over the rows at each score.

    Beyond `limit` different scores, neighbours are pooled by clearing their lowest bits. No more
    bits go than must, so the pools do not depend on how the rows were split or ordered.

    Attributes
    ----------
    scores : ndarray of shape (pools,)
        Ascending.
    sums : ndarray of shape (5, pools)
        Read them by name: `weight`, `expected`, `actual`, `squares` and `actual_squares`.
    """

    scores: np.ndarray
    sums: np.ndarray
    limit: int = EXACT_SCORES
    cleared_bits: int = 0

    @classmethod
    def of(
        cls,
        scores: np.ndarray,
        actual: np.ndarray,
        weights: np.ndarray,
        squares: np.ndarray | None = None,
        limit: int = EXACT_SCORES,
    ) -> "Histogram":
        """Pool some rows. Every array has the shape (rows,).

        `actual` is 1 for a positive row and 0 for a negative one, or a numeric target.
        `squares` are the rows' parts in a variance: by default their squared weights.
        """
        squares = weights**2 if squares is None else squares
        sums = np.array([weights, weights * scores, weights * actual, squares, squares * actual])
        return cls._pooled(np.asarray(scores, float), sums, limit, 0)

    @classmethod
    def _pooled(cls, scores: np.ndarray, sums: np.ndarray, limit: int, bits: int) -> "Histogram":
        distinct, pool = np.unique(_clear(scores, bits), return_inverse=True)
        if len(distinct) > limit:
            patterns = distinct.view(np.uint64)
            differences = patterns[1:] ^ patterns[:-1]
            bits = int(np.partition(differences, -limit)[-limit]).bit_length()
            distinct, merged = np.unique(_clear(distinct, bits), return_inverse=True)
            pool = merged[pool]
        pooled = np.array([np.bincount(pool, row, len(distinct)) for row in sums], float)
        return cls(distinct, pooled, limit, bits)

    def __add__(self, other: "Histogram") -> "Histogram":
        scores, sums = np.append(self.scores, other.scores), np.hstack([self.sums, other.sums])
        limit, bits = min(self.limit, other.limit), max(self.cleared_bits, other.cleared_bits)
        return self._pooled(scores, sums, limit, bits)

    @property
    def weight(self) -> np.ndarray:
        """The weight at each score."""
        return self.sums[0]

    @property
    def expected(self) -> np.ndarray:
        """The weighted sum of the rows' own scores."""
        return self.sums[1]

    @property
    def actual(self) -> np.ndarray:
        """The weight of the positive rows, or the weighted sum of a numeric target."""
        return self.sums[2]

    @property
    def squares(self) -> np.ndarray:
        """The sum of the squared weights."""
        return self.sums[3]

    @property
    def actual_squares(self) -> np.ndarray:
        """The same, of the positive rows."""
        return self.sums[4]

    @property
    def negatives(self) -> np.ndarray:
        """The weight of the negative rows."""
        return self.weight - self.actual

    @property
    def pairs(self) -> float:
        """The weight of the pairs of a positive and a negative row. Ranking needs some."""
        return float(self.actual.sum() * self.negatives.sum())

    def auc(self) -> Estimate:
        """Return the chance that a positive row outscores a negative one; a tie counts half.

        The variance is that of DeLong, DeLong and Clarke-Pearson (1988), with weights.
        """
        positives, negatives = self.actual, self.negatives
        negatives_below = (np.cumsum(negatives) - negatives / 2) / negatives.sum()
        positives_above = 1 - (np.cumsum(positives) - positives / 2) / positives.sum()
        area = float(positives @ negatives_below / positives.sum())
        variance = _variance_of_mean(positives_above - area, negatives, self._negative_squares)
        variance += _variance_of_mean(negatives_below - area, positives, self.actual_squares)
        return Estimate(area, variance)

    def ks(self) -> Estimate:
        """Return the widest gap between the two classes' distributions of the score.

        The variance is that of the two shares at the score where the gap is widest.
        """
        positives, negatives = self.actual, self.negatives
        gaps = np.cumsum(negatives) / negatives.sum() - np.cumsum(positives) / positives.sum()
        widest = int(np.abs(gaps).argmax())
        below = np.arange(len(gaps)) <= widest
        variance = sum(
            _variance_of_mean(below - below @ weights / weights.sum(), weights, squares)
            for weights, squares in (
                (positives, self.actual_squares),
                (negatives, self._negative_squares),
            )
        )
        return Estimate(min(float(abs(gaps[widest])), 1.0), variance)

    @property
    def _negative_squares(self) -> np.ndarray:
        return self.squares - self.actual_squares

    def quantile_positions(self, parts: int) -> np.ndarray:
        """Return the pools at which parts of about equal weight begin, from 0 and ascending."""
        middles = (np.cumsum(self.weight) - self.weight / 2) / self.weight.sum()
        return np.unique(np.floor(middles * parts), return_index=True)[1]


def _clear(scores: np.ndarray, bits: int) -> np.ndarray:
    """Round towards 0 by clearing the lowest bits, which keeps the order."""
    patterns = np.ascontiguousarray(scores).view(np.uint64)
    return (patterns >> np.uint64(bits) << np.uint64(bits)).view(np.float64) + 0.0  # no -0


def _variance_of_mean(deviations: np.ndarray, weights: np.ndarray, squares: np.ndarray) -> float:
    """With equal weights this is the usual sample variance over n. NaN for a single row."""
    spare = weights.sum() ** 2 - squares.sum()
    return float(squares @ deviations**2 / spare) if spare > 1e-9 * squares.sum() else np.nan
