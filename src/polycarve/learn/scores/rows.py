"""Rows laid out for the kernels."""

from typing import NamedTuple

import numpy as np

from polycarve.learn.kernels.lanes import WIDTH, aligned


class Rows(NamedTuple):
    """float32 arrays whose rows are padded to whole blocks. The padding has no weight."""

    values: np.ndarray  # (covariates, rows)
    target: np.ndarray  # (outputs, rows)
    offsets: np.ndarray  # (outputs, rows): the scores that fixed rules give
    weights: np.ndarray  # (rows,)
    objective: int  # its code

    def take(self, which: np.ndarray) -> "Rows":
        """Return the rows at some positions, padded."""
        padded = np.resize(which, padded_count(len(which)))
        arrays = []
        for array in (self.values, self.target, self.offsets, self.weights[None]):
            arrays.append(array.take(padded, 1, aligned(len(array), len(padded)), "clip"))
        values, target, offsets, (weights,) = arrays
        weights[len(which) :] = 0
        return Rows(values, target, offsets, weights, self.objective)


def padded_count(rows: int) -> int:
    """Round up to an odd number of blocks. With a power of two, arrays fight over cache lines."""
    return (-(-rows // WIDTH) | 1) * WIDTH
