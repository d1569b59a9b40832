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
    is_blank: np.ndarray = np.zeros(0, bool)  # (covariates * blocks,): the block has only zeros

    def take(self, which: np.ndarray, used: np.ndarray | None = None, spare: int = 0) -> "Rows":
        """Return the rows at some positions, padded.

        Only the `used` covariates are copied, by default all. `spare` adds some that are 0.
        """
        padded = np.resize(which, padded_count(len(which)))
        values = aligned(len(self.values) + spare, len(padded))
        is_blank = np.zeros(values.size // WIDTH, bool)
        if used is None:
            self.values.take(padded, 1, values[: len(self.values)], "clip")
            # A block has as many rows as this integer has bits.
            is_blank = np.packbits(values != 0).view(np.uint64) == 0
        else:
            values[used] = self.values.take(used[:, None] * len(self.weights) + padded)
        target, offsets, (weights,) = (
            array.take(padded, 1, aligned(len(array), len(padded)), "clip")
            for array in (self.target, self.offsets, self.weights[None])
        )
        weights[len(which) :] = 0
        return Rows(values, target, offsets, weights, self.objective, is_blank)


def padded_count(rows: int) -> int:
    """Round up to an odd number of blocks. With a power of two, arrays fight over cache lines."""
    return (-(-rows // WIDTH) | 1) * WIDTH
