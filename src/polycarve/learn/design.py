"""The training rows as the kernels want them: scaled features, in blocks that share a class."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from polycarve.jit import kernel
from polycarve.learn.binning import Bins
from polycarve.learn.features import Feature, places
from polycarve.learn.lanes import WIDTH, aligned
from polycarve.learn.twins import Twins

PARTS = 5


@kernel()
def gather(values: np.ndarray, source: np.ndarray, cells: np.ndarray) -> None:
    """Copy the chosen rows' values into blocks."""
    for f in range(len(values)):
        for b in range(len(source) // WIDTH):
            for lane in range(WIDTH):
                cells[b * len(values) + f, lane] = values[f, np.uint64(source[b * WIDTH + lane])]


class Blocks(NamedTuple):
    """Rows in blocks of 64, padded with rows of no weight. Feature 0 is the constant 1."""

    cells: np.ndarray  # (blocks * features, 64)
    weight: np.ndarray  # (blocks, 64)
    label: np.ndarray  # (blocks,)
    source: np.ndarray  # (blocks * 64,): the design's row in each place


@dataclass
class Design:
    """Distinct weighted rows, in a scrambled order that does not depend on the table's."""

    values: np.ndarray  # (features, rows)
    label: np.ndarray
    weight: np.ndarray
    classes: int
    features: Sequence[Feature]  # without the constant
    part: np.ndarray | None = None  # the run that holds each row out
    points: np.ndarray | None = None  # (classes, rows): the log-odds that fixed votes give
    screened: Sequence[Sequence[Feature]] = ()  # if not all, the features that each run may use
    twins: Twins = field(default_factory=Twins)

    def narrowed(self, features: Sequence[Feature]) -> "Design":
        """Return the same rows with some of the features."""
        kept = places(features, self.features)
        narrow = replace(self, values=self.values[kept], features=features, screened=())
        narrow.twins, pairs = self.twins.within(kept)
        narrow.bins = self.bins.take([*kept, *len(self.values) + pairs])
        return narrow

    @cached_property
    def rare(self) -> bool:
        """Whether there are two classes and one is so small that labels say little."""
        totals = np.bincount(self.label, self.weight, self.classes)
        return self.classes == 2 and bool(0 < totals.min() < 0.2 * totals.sum())

    @cached_property
    def few(self) -> bool:
        """Whether so few rows differ that none can be held out: new rows will repeat them."""
        return len(self.label) <= (100 if self.weight.mean() >= 2 else 20)

    @cached_property
    def price(self) -> float:
        """What one more number must gain in mean log-loss to be worth its place, as in AIC."""
        return float((0.15 if self.few else 1) / self.weight.sum())

    def noise(self, marks: np.ndarray, weight: np.ndarray) -> float:
        """Return the standard error of the mean of some held-out rows' marks."""
        share = weight / weight.sum()
        each = 1 / self.weight.sum() if self.few else share
        return float(np.sqrt((share * each * (marks - (share * marks).sum()) ** 2).sum()))

    @cached_property
    def bins(self) -> Bins:
        """The rows by bin, for the features and then for the twins' gaps."""
        return Bins.of([*self.values, *self.twins.gaps(self.values)])

    def blocks(self, weights: np.ndarray) -> Blocks:
        """Lay out the rows that have weight, for the kernels."""
        rows = np.flatnonzero(weights)
        rows = rows[self.label[rows].astype(np.uint16).argsort(kind="stable")]
        counts = np.bincount(self.label[rows], minlength=self.classes)
        spans = -(-counts // WIDTH)
        shift = (spans.cumsum() - spans) * WIDTH - (counts.cumsum() - counts)
        spots = np.arange(len(rows)) + shift[self.label[rows]]
        source = np.zeros(spans.sum() * WIDTH, np.intp)
        source[spots] = rows
        weight = np.zeros(len(source))
        weight[spots] = weights[rows]
        label = np.repeat(np.arange(self.classes), spans)
        return self.lay_out(source, weight, label)

    def lay_out(self, source: np.ndarray, weight: np.ndarray, label: np.ndarray) -> Blocks:
        """Return blocks with the given row in each place."""
        cells, weights = aligned(len(label) * len(self.values), WIDTH), aligned(len(label), WIDTH)
        weights.reshape(-1)[:] = weight
        gather(self.values, source, cells)
        return Blocks(cells, weights, label, source)
