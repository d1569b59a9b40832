"""Which rows of a long table to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polycarve.learn.design import Design
from polycarve.learn.features import Feature, read_features
from polycarve.learn.limits import UNLIMITED, Limits
from polycarve.learn.sketch import Sketch
from polycarve.learn.source import Source
from polycarve.learn.table import Table
from polycarve.learn.trainer import Loss, Trainer

_NOTES = 2**21  # rows times items that the trainer takes notes on at a time


def factor_for(room: float, scores: np.ndarray, rows: np.ndarray) -> float:
    """Return c such that the chances min(1, c * score) keep about `room` of these many rows."""
    low, high = 0.0, 1 / scores.min()
    for _ in range(40):
        factor = (low + high) / 2
        enough = (rows * np.minimum(1, factor * scores)).sum() >= room
        low, high = (low, factor) if enough else (factor, high)
    return float(high)


@dataclass(frozen=True)
class ByClass:
    """Chances that favour small classes, so that a rare one is kept whole."""

    ceiling: np.ndarray

    @classmethod
    def keeping(cls, room: int, class_rows: np.ndarray) -> "ByClass":
        """Return the chances that keep about `room` rows."""
        scores = 1 / np.sqrt(np.maximum(class_rows, 1))
        whole = class_rows.sum() <= room
        factor = np.inf if whole else factor_for(room, scores, class_rows)
        return cls(np.minimum(1, factor * scores))

    def __call__(self, part: Table) -> np.ndarray:
        return self.ceiling[part.labels]


@dataclass(frozen=True)
class ByDoubt:
    """Chances that favour the rows that a sketch gets wrong, or nearly wrong.

    This is local case-control sampling (Fithian and Hastie 2014): rows deep inside their own
    class say little, so a few of them, weighted up, can stand for the rest.
    """

    sketch: Sketch
    features: Sequence[Feature]
    floor: np.ndarray  # each class's least chance
    factor: float = 1.0

    @property
    def ceiling(self) -> np.ndarray:
        """The chance of a row that is plain wrong."""
        return np.clip(self.factor, self.floor, 1)

    def doubts(self, part: Table) -> np.ndarray:
        """Return one minus the soft probability of each row's own class."""
        step = _NOTES // len(self.sketch.depth) + 1
        pieces = (part.take(slice(at, at + step)) for at in range(0, part.rows, step))
        return np.concatenate([self._doubts(piece) for piece in pieces])

    def _doubts(self, part: Table) -> np.ndarray:
        used = [self.features[f - 1] for f in self.sketch.inputs[1:]]
        ones = np.ones(part.rows)
        design = Design(read_features(part, used), part.labels, ones, len(part.classes), used)
        trainer = Trainer(design, ones, Limits(0, UNLIMITED, UNLIMITED, {}), 0)
        return np.maximum(1 - trainer.chances(self.sketch.over(self.features, used), Loss()), 1e-6)

    def __call__(self, part: Table) -> np.ndarray:
        return np.clip(self.factor * self.doubts(part), self.floor[part.labels], 1)


def sample_rows(size: int) -> int:
    """Return about how many rows the search for a net of this size looks at."""
    return int(np.clip(100 * size, 25_000, 100_000))


def first_sample(source: Source, size: int, seed: int) -> Table:
    """Return the rows on which to find the structure: all, or a sample that keeps rare classes."""
    return source.sample(ByClass.keeping(sample_rows(size), source.class_rows), seed)


def second_sample(
    source: Source, first: Table, sketch: Sketch, features: Sequence[Feature], size: int, seed: int
) -> Table:
    """Return the rows on which to refine a sketch: mostly those near its boundaries."""
    by_class = ByClass.keeping(sample_rows(size), source.class_rows)
    floor = np.where(by_class.ceiling < 1, by_class.ceiling / 2, 1)  # a rare class stays whole
    room, stands_for = 1.5 * sample_rows(size), 1 / by_class(first)
    # Steep planes leave few rows in doubt, so blunt them until the room goes to the nearest rows.
    for blunting in (1, 2, 4, 8, 16, 32):
        by_doubt = ByDoubt(replace(sketch, weights=sketch.weights / blunting), features, floor)
        doubts = by_doubt.doubts(first)
        if stands_for[doubts > 0.01].sum() > room / 2:
            break
    return source.sample(replace(by_doubt, factor=factor_for(room, doubts, stands_for)), seed + 1)


def lifts(source: Source, class_weights: np.ndarray) -> np.ndarray:
    """Return factors that bring each very rare class up to a tenth of the commonest."""
    totals = source.class_weights * class_weights
    rare = (totals < totals.max() / 200) & (totals > 0) & (source.class_rows >= 10)
    return np.where(rare, totals.max() / 10 / np.where(rare, totals, 1), 1)
