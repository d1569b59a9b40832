"""What a family asks of its soft nets: their limits, and the losses to train them under."""

from dataclasses import dataclass

import numpy as np

from polycarve.learn.tuning import SoftLoss


@dataclass(frozen=True)
class Settings:
    """How to search.

    Attributes
    ----------
    max_terms, max_regions, max_planes : int
    monotonic : bool
        Some column is constrained. The planes then fire more as it moves its way, and firing
        never hurts the second class: the leaves' probabilities fall down the list.
    ranking : bool
        Good probabilities matter more than few errors.
    linear : bool
        The net is a few long planes. For two classes it is a sparse logistic regression.
    search_loss, late_loss : SoftLoss
        The cycles run under the first, except every other one after the second.
    polish_loss : SoftLoss
        The last descent before the planes are made hard.
    """

    max_terms: int
    max_regions: int
    max_planes: int
    monotonic: bool
    ranking: bool
    linear: bool
    search_loss: SoftLoss
    late_loss: SoftLoss
    polish_loss: SoftLoss


def falling_shares(counts: np.ndarray) -> np.ndarray:
    """Pool neighbouring leaves until the second class's share never rises.

    The counts and the resulting shares have shape (leaves, 2).
    """
    from scipy.optimize import isotonic_regression

    totals = counts.sum(axis=1)
    share = isotonic_regression(counts[:, 1] / totals, weights=totals, increasing=False).x
    return np.column_stack([1 - share, share])
