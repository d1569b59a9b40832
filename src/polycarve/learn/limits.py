"""What the user forbids: too many terms or regions, and weights of the wrong sign."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

UNLIMITED = 10**9
# "linear" has few planes under a strong penalty: for two classes, a sparse logistic regression.
Family = Literal["regions", "linear", "tree", "votes", "bands", "voting bands"]


@dataclass(frozen=True)
class Limits:
    """Bounds on a sketch.

    A model is monotonic if its planes fire more as the constrained columns move the right way,
    and firing never hurts the second class: its leaves' probabilities fall down the list, or all
    its points are positive.
    """

    size: int
    terms: int
    regions: int
    signs: Mapping[int, int]  # by column, the sign that the weights on its value must have
    ranking: bool = False  # good probabilities matter more than few errors
    automatic: bool = False  # the size is only a ceiling
    family: Family = "regions"

    @property
    def voting(self) -> bool:
        """Whether the family's rules vote."""
        return self.family in ("votes", "voting bands")

    @property
    def monotonic(self) -> bool:
        """Whether some column is constrained."""
        return bool(self.signs)

    @property
    def surprise_worth(self) -> float:
        """How many errors one nat of log-loss counts for, when hard models are compared."""
        return 3.0 if self.ranking else 0.1


def falling(counts: np.ndarray) -> np.ndarray:
    """Pool neighbouring rows of class weights until the second class's share never rises."""
    from scipy.optimize import isotonic_regression

    totals = counts.sum(axis=1)
    share = isotonic_regression(counts[:, 1] / totals, weights=totals, increasing=False).x
    return np.column_stack([1 - share, share])
