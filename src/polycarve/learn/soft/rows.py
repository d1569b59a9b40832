"""The training matrix as the soft net's kernels want it."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from polycarve.jit import kernel
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.kernels.bins import Bins
from polycarve.learn.kernels.lanes import WIDTH, aligned
from polycarve.learn.kernels.loss import Blocks
from polycarve.learn.options import Options
from polycarve.learn.soft.twins import Twins


@kernel(uses=(WIDTH,))
def _gather(values: np.ndarray, rows: np.ndarray, cells: np.ndarray) -> None:
    """Copy the chosen rows' values into blocks."""
    for f in range(len(values)):
        for b in range(len(rows) // WIDTH):
            for lane in range(WIDTH):
                cells[b * len(values) + f, lane] = values[f, np.uint64(rows[b * WIDTH + lane])]


class SoftRows:
    """Some features of a training matrix, after a constant 1.

    Attributes
    ----------
    values : float32 ndarray of shape (1 + features, rows)
    signs : ndarray of shape (1 + features,)
        The sign that each weight must have, or 0. Planes then fire toward the second class.
    """

    def __init__(
        self, matrix: TrainingMatrix, chosen: Sequence[int] | np.ndarray, options: Options
    ) -> None:
        self.features = [matrix.features[f] for f in chosen]
        self.values = np.ones((len(chosen) + 1, matrix.rows), np.float32)
        self.values[1:] = matrix.values[chosen]
        self.labels, self.n_classes = matrix.target, matrix.n_classes
        self.signs = np.array([0, *map(options.sign_of, self.features)], float)
        if options.positive == 0:
            self.signs *= -1
        scales = {
            f: feature.scale
            for f, feature in enumerate(self.features, 1)
            if not (feature.input.is_indicator or self.signs[f])
        }
        self.twins = Twins.among(self.values, scales) if options.max_terms > 1 else Twins()

    @cached_property
    def bins(self) -> Bins:
        """The rows by bin, for the features and then for the twins' gaps."""
        return Bins.of([*self.values, *self.twins.gaps(self.values)])

    @property
    def bin_signs(self) -> np.ndarray:
        """`signs` for each of the binned values."""
        return np.append(self.signs, np.zeros(len(self.twins.first)))

    def blocks(self, weights: np.ndarray) -> Blocks:
        """Lay out the rows that have weight, given as shape (rows,), in blocks of one class."""
        rows = np.flatnonzero(weights)
        rows = rows[self.labels[rows].astype(np.uint16).argsort(kind="stable")]
        counts = np.bincount(self.labels[rows], minlength=self.n_classes)
        spans = -(-counts // WIDTH)
        padding_before = (spans.cumsum() - spans) * WIDTH - (counts.cumsum() - counts)
        places = np.arange(len(rows)) + padding_before[self.labels[rows]]
        placed_rows, placed_weights = (
            np.zeros(spans.sum() * WIDTH, np.intp),
            np.zeros(spans.sum() * WIDTH),
        )
        placed_rows[places], placed_weights[places] = rows, weights[rows]
        return self.lay_out(
            placed_rows, placed_weights, np.repeat(np.arange(self.n_classes), spans)
        )

    def lay_out(self, rows: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> Blocks:
        """Return blocks with the given row and weight in each place, and a label for each block."""
        cells = aligned(len(labels) * len(self.values), WIDTH)
        blocks = Blocks(cells, aligned(len(labels), WIDTH), labels, rows)
        blocks.weights.reshape(-1)[:] = weights
        _gather(self.values, rows, cells)
        return blocks
