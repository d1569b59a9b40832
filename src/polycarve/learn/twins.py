"""Columns that nearly repeat each other, as a start and an end date do.

Neither says anything alone, and their gap needs weights that the penalty would forbid. So the gap
is offered as a cut of its own, and a plane that reads it pays by the gap's scale.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

_ALIKE = 0.96  # the least squared correlation
_ROWS = 2000
_PAIRS = 64  # a spectrum is all twins


class Twins(NamedTuple):
    """Pairs of features. A pair's gap is (second - slope * first) / scale."""

    first: np.ndarray = np.zeros(0, int)
    second: np.ndarray = np.zeros(0, int)
    slope: np.ndarray = np.zeros(0)
    scale: np.ndarray = np.zeros(0)

    @classmethod
    def among(cls, values: np.ndarray, units: Mapping[int, float]) -> "Twins":
        """Pair each of some features, given their scales, with the two most like it."""
        if len(units) < 2:
            return cls()
        numbers, unit = np.array(list(units)), np.array(list(units.values()))
        centred = values[numbers, :_ROWS].astype(float)
        centred -= centred.mean(axis=1, keepdims=True)
        products = centred @ centred.T
        squares = products.diagonal() + 1e-300
        # Fewer digits, so that the order of a sum cannot break a tie.
        alike = np.round(products / squares * (products / squares[:, None]), 12)
        np.fill_diagonal(alike, 0)
        near = (alike > _ALIKE) & ((-alike).argsort(kind="stable").argsort() < 2)
        a, b = np.nonzero(np.triu(near | near.T))
        slope = (centred[a] * centred[b]).sum(axis=1) / (centred[a] ** 2).sum(axis=1)
        scale = np.abs(centred[b] - slope[:, None] * centred[a]).mean(axis=1)
        # Twins mostly share a unit, and then their plain difference is what users mean.
        plain = unit[a] / unit[b]
        slope = np.where(np.abs(plain - slope) * np.sqrt(squares[a]) < 5 * scale, plain, slope)
        closest = np.argsort(-alike[a, b], kind="stable")
        real = closest[scale[closest] > 1e-6][:_PAIRS]  # above float32 noise
        return cls(numbers[a[real]], numbers[b[real]], slope[real], scale[real])

    def within(self, kept: Sequence[int]) -> tuple["Twins", np.ndarray]:
        """Return the pairs among some features, renumbered for those, and which pairs they are."""
        place = {f: at for at, f in enumerate(kept)}
        own = np.flatnonzero(np.isin(self.first, kept) & np.isin(self.second, kept))
        first, second = (np.array([place[f] for f in side[own]], int) for side in self[:2])
        return Twins(first, second, self.slope[own], self.scale[own]), own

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
            planes, pairs = np.nonzero(np.abs(first + self.slope * second) < np.abs(first) / 4)
            for side in self[:2]:
                ridge[planes, side[pairs]] *= np.minimum(self.scale[pairs] ** 2, 1)
