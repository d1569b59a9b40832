"""Columns that nearly repeat each other, as a start and an end date do.

Neither says anything alone, and their gap needs weights that the penalty would forbid. So the gap
is offered as a cut of its own, and a plane that reads it pays by the gap's scale.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning


class Twins(NamedTuple):
    """Pairs of features. A pair's gap is (second - slope * first) / scale."""

    first: np.ndarray = np.zeros(0, int)
    second: np.ndarray = np.zeros(0, int)
    slope: np.ndarray = np.zeros(0)
    scale: np.ndarray = np.zeros(0)

    @classmethod
    def among(cls, values: np.ndarray, units: Mapping[int, float]) -> "Twins":
        """Pair each of some features, given their scales, with those most like it.

        `values` has shape (features, rows).
        """
        if len(units) < 2:
            return cls()
        numbers, unit = np.array(list(units)), np.array(list(units.values()))
        centred = values[numbers, : tuning.TWIN_ROWS].astype(float)
        centred -= centred.mean(axis=1, keepdims=True)
        products = centred @ centred.T
        squares = products.diagonal() + 1e-300
        # Fewer digits, so that the order of a sum cannot break a tie.
        alike = np.round(products / squares * (products / squares[:, None]), 12)
        np.fill_diagonal(alike, 0)
        near = (alike > tuning.TWIN_CORRELATION_SQUARED) & (
            (-alike).argsort(kind="stable").argsort() < tuning.TWINS_PER_FEATURE
        )
        a, b = np.nonzero(np.triu(near | near.T))
        slope = (centred[a] * centred[b]).sum(axis=1) / (centred[a] ** 2).sum(axis=1)
        scale = np.abs(centred[b] - slope[:, None] * centred[a]).mean(axis=1)
        # Twins mostly share a unit, and then their plain difference is what users mean.
        plain = unit[a] / unit[b]
        plain_fits = (
            np.abs(plain - slope) * np.sqrt(squares[a]) < tuning.TWIN_PLAIN_GAP_ERRORS * scale
        )
        slope = np.where(plain_fits, plain, slope)
        closest = np.argsort(-alike[a, b], kind="stable")
        real = closest[scale[closest] > 1e-6][: tuning.TWIN_PAIRS]  # above float32 noise
        return cls(numbers[a[real]], numbers[b[real]], slope[real], scale[real])

    def gaps(self, values: np.ndarray) -> list[np.ndarray]:
        """Return each pair's gap in each row."""
        return [
            ((values[second] - slope * values[first].astype(float)) / scale).astype(np.float32)
            for first, second, slope, scale in zip(*self, strict=True)
        ]

    def weights(self, pair: int, width: int) -> np.ndarray:
        """Return the weights that read one pair's gap."""
        weights = np.zeros(width)
        weights[[self.first[pair], self.second[pair]]] = -self.slope[pair], 1
        return weights / self.scale[pair]

    def discount(self, weights: np.ndarray, ridge: np.ndarray) -> None:
        """Lower the penalty, in place, wherever a pair's weights nearly cancel."""
        if len(self.first):
            first, second = weights[:, self.first], weights[:, self.second]
            left_over = np.abs(first + self.slope * second)
            planes, pairs = np.nonzero(left_over < tuning.TWIN_CANCELLATION * np.abs(first))
            for side in (self.first, self.second):
                ridge[planes, side[pairs]] *= np.minimum(self.scale[pairs] ** 2, 1)
