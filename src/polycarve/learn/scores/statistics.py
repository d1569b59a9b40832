"""What a search knows of each covariate on its training rows."""

from typing import NamedTuple

import numpy as np


class Statistics(NamedTuple):
    """Every field has shape (covariates,)."""

    is_usable: np.ndarray
    is_flag: np.ndarray  # it takes only the values `low` and `high`
    low: np.ndarray
    high: np.ndarray
    mean: np.ndarray
    variance: np.ndarray
    middle: list[float]  # a cut through it
    balance: np.ndarray  # 1, or less for a flag that seldom changes

    @classmethod
    def of(cls, values: np.ndarray, is_usable: np.ndarray) -> "Statistics":
        """Summarise values of shape (covariates, rows)."""
        low, high = values.min(axis=1), values.max(axis=1)
        is_flag = ((values == low[:, None]) | (values == high[:, None])).all(axis=1)
        mean = values.mean(axis=1)
        variance = np.einsum("ij,ij->i", values, values) / values.shape[1] - mean**2
        share = (mean - low) / (high - low + 1e-30)
        return cls(
            is_usable=is_usable & (low < high),
            is_flag=is_flag,
            low=low,
            high=high,
            mean=mean,
            variance=np.maximum(variance, 1e-12),
            middle=np.where(is_flag, (low + high) / 2, mean).tolist(),
            balance=np.where(is_flag, 4 * share * (1 - share), 1),
        )
