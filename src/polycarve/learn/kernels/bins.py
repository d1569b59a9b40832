"""Each feature cut into a few bins, for the histograms from which new planes start."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polycarve.learn.tuning import HISTOGRAM_BINS as BINS

_SHARES = (1 - np.cos(np.pi * np.arange(1, BINS) / BINS)) / 2  # finer in the tails


class Bins(NamedTuple):
    """Rows by bin. A histogram visits only the cells outside their feature's commonest bin.

    That is what makes levels and sparse columns cheap.
    """

    cuts: np.ndarray  # (features, BINS): the value at which each bin ends
    bins: np.ndarray  # (rows, features)
    used: np.ndarray  # (features,): the number of bins
    usual: np.ndarray  # (features,): the commonest bin
    start: np.ndarray  # (rows + 1,): where each row's codes start
    codes: np.ndarray  # feature * BINS + bin

    @classmethod
    def of(cls, values: Sequence[np.ndarray]) -> "Bins":
        """Bin each feature's values, which have shape (rows,)."""
        cuts = np.empty((len(values), BINS), np.float32)
        bins = np.zeros((len(values[0]), len(values)), np.uint8)
        used, usual = np.zeros((2, len(values)), np.int64)
        for f, own in enumerate(values):
            ordered = np.sort(own)
            distinct = ordered[np.append(ordered[1:] > ordered[:-1], True)]
            picks = np.arange(len(distinct) - 1)
            if len(picks) >= BINS:
                marks = ordered[(_SHARES * len(ordered)).astype(int)]
                picks = np.unique(np.minimum(distinct.searchsorted(marks), len(distinct) - 2))
            cuts[f] = ordered[-1]  # for spare bins
            cuts[f, : len(picks)] = ends = (distinct[picks] + distinct[picks + 1]) / 2
            bins[:, f] = (own > ends[:, None]).sum(axis=0, dtype=np.uint8)
            # The median's bin is the commonest wherever one bin holds most rows.
            used[f], usual[f] = len(ends) + 1, ends.searchsorted(ordered[len(own) // 2])
        unusual = bins != usual.astype(np.uint8)
        firsts = np.arange(0, cuts.size, BINS).astype("u2" if cuts.size < 2**16 else "u4")
        start = np.append(0, unusual.sum(axis=1).cumsum()).astype(np.uint64)
        return cls(cuts, bins, used, usual, start, (bins + firsts)[unusual])
