"""The variables of a node's linear program, and its rows as they are written."""

import math
from collections.abc import Mapping

import numpy as np

from polycarve.reasons.space import Space

Terms = Mapping[int, float]


class Moves:
    """The variables are a rise for each number, a fall for each, the codes, and then any others.

    Numbers count in steps. Each move towards zero is counted from zero, not from the origin, so
    that a row far outside the data loses no digits on its way in. `rest` holds the rises and
    falls of the origin itself.
    """

    def __init__(self, space: Space) -> None:
        self.space, self.n = space, len(space.numbers)
        self.start = space.origin[: self.n] / space.steps
        self.rest = np.r_[np.minimum(self.start, 0), -np.maximum(self.start, 0)]
        self.slacks = (space.sums(space.origin) - space.thresholds)[space.slanted] / space.units
        self.width = self.n + len(space.origin)
        self.rows: list[tuple[Terms, float, float]] = []

    def add(self, terms: Terms, low: float = -math.inf, high: float = math.inf) -> None:
        self.rows.append((terms, low, high))

    def by_variable(self, slopes: np.ndarray) -> np.ndarray:
        """Turn the slanted planes' slopes by feature into slopes by variable, in their units."""
        rises = slopes[:, : self.n] * self.space.steps
        return np.hstack([rises, -rises, slopes[:, self.n :]]) / self.space.units[:, None]


def nonzero(row: np.ndarray) -> Terms:
    """Return a dense row as terms."""
    (index,) = row.nonzero()
    return dict(zip(index.tolist(), row[index].tolist(), strict=True))
