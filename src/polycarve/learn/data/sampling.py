"""Which rows of a long table to learn from."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.features import Feature
from polycarve.learn.data.source import Source
from polycarve.learn.data.table import Table
from polycarve.model.net import PolytopeNet

_HALVINGS = 40


def _factor_for(room: float, scores: np.ndarray, rows: np.ndarray) -> float:
    """Return c such that the chances min(1, c * score) keep about `room` of these many rows."""
    low, high = 0.0, 1 / scores.min()
    for _ in range(_HALVINGS):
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
        factor = np.inf if whole else _factor_for(room, scores, class_rows)
        return cls(np.minimum(1, factor * scores))

    def __call__(self, part: Table) -> np.ndarray:
        return self.ceiling[part.labels]


@dataclass(frozen=True)
class NearBoundaries:
    """Chances that favour the rows that some nets get wrong, or nearly wrong.

    This is local case-control sampling (Fithian and Hastie 2014): rows deep inside their own
    class say little, so a few of them, weighted up, can stand for the rest.
    """

    nets: Sequence[PolytopeNet]
    floor: np.ndarray  # each class's least chance
    factor: float = 1.0

    @property
    def ceiling(self) -> np.ndarray:
        """The chance of a row that is plain wrong."""
        return np.clip(self.factor, self.floor, 1)

    def misfits(self, part: Table) -> np.ndarray:
        """Return one minus the least probability that a net gives each row's own class."""
        own = [
            net.predict_proba(part.frame)[np.arange(part.rows), part.labels] for net in self.nets
        ]
        return np.maximum(1 - np.min(own, axis=0), 1e-6)

    def __call__(self, part: Table) -> np.ndarray:
        return np.clip(self.factor * self.misfits(part), self.floor[part.labels], 1)


def sample_rows(size: int) -> int:
    """Return about how many rows the search for a net of this size looks at."""
    return int(np.clip(tuning.SAMPLE_ROWS_PER_NUMBER * size, *tuning.SAMPLE_ROWS))


def is_long(source: Source, size: int) -> bool:
    """Say whether the first sample leaves rows out."""
    return bool(source.class_rows.sum() > sample_rows(size))


def first_sample(source: Source, size: int, seed: int) -> Table:
    """Return the rows on which to find the structure: all, or a sample that keeps rare classes."""
    return source.sample(ByClass.keeping(sample_rows(size), source.class_rows), seed)


def second_sample(
    source: Source,
    first: Table,
    net: PolytopeNet,
    features: Sequence[Feature],
    size: int,
    seed: int,
) -> Table:
    """Return the rows on which to refit a net: for classes, mostly those near its boundaries."""
    if not source.classes:
        room = tuning.NUMERIC_REFIT_SAMPLE * sample_rows(size)
        return source.sample(ByClass.keeping(room, source.class_rows), seed + 1)
    by_class = ByClass.keeping(sample_rows(size), source.class_rows)
    # A rare class stays whole.
    floor = np.where(by_class.ceiling < 1, by_class.ceiling * tuning.FAR_ROWS_SHARE, 1)
    near_rows, stands_for = tuning.NEAR_ROWS_SHARE * sample_rows(size), 1 / by_class(first)
    # A hard plane is as sure of a row beside it as of one far away. So if the misfits alone leave
    # room, the planes are also moved both ways, by wider and wider margins.
    chance = NearBoundaries([net], floor)
    misfits = chance.misfits(first)
    for margin in tuning.SAMPLING_MARGINS if net.regions else ():
        if stands_for @ misfits > tuning.MISFITS_TO_FILL * near_rows:
            break
        chance = NearBoundaries([_moved(net, features, way) for way in (margin, -margin)], floor)
        misfits = chance.misfits(first)
    factor = _factor_for(near_rows, misfits, stands_for)
    return source.sample(replace(chance, factor=factor), seed + 1)


def _moved(net: PolytopeNet, features: Sequence[Feature], margin: float) -> PolytopeNet:
    """Return the net with each plane moved by `margin`, measured in the features' scales."""
    scales = {
        feature.input: feature.scale for feature in features if not feature.input.is_indicator
    }
    planes = []
    for plane in net.planes:
        length = np.hypot.reduce([0, *(t.weight * scales.get(t.input, 0) for t in plane.terms)])
        planes.append(plane._replace(threshold=plane.threshold + margin * float(length)))
    return replace(net, planes=tuple(planes))


def rare_class_lifts(source: Source, class_weights: np.ndarray) -> np.ndarray:
    """Return a factor for each class's weight, above 1 for those too rare for the search."""
    totals = source.class_weights * class_weights
    rare = (totals < tuning.VERY_RARE * totals.max()) & (totals > 0)
    rare &= source.class_rows >= tuning.VERY_RARE_LEAST_ROWS
    return np.where(rare, tuning.VERY_RARE_LIFTED_TO * totals.max() / np.where(rare, totals, 1), 1)
