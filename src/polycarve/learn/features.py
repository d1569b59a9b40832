"""The terms that the learner may use, scaled so that one step size suits them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polycarve.learn.table import Table
from polycarve.model.parts import Term

_NEAR = 20.0  # in scales


class Feature(NamedTuple):
    """A possible term, as the learner sees it: (value - middle) / scale."""

    term: Term
    middle: float = 0.0
    scale: float = 0.5
    fill: float = 0.0
    reach: float = 1e6  # in scales from the middle; values beyond it are pulled in

    def read(self, cells: np.ndarray) -> np.ndarray:
        """Return the feature, given its encoded column."""
        if self.term.kind == "value":
            cells = np.where(np.isnan(cells), self.fill, cells)
            with np.errstate(over="ignore"):
                return np.clip((cells - self.middle) / self.scale, -self.reach, self.reach)
        hit = np.isnan(cells) if self.term.kind == "missing" else cells == self.term.level
        return hit / self.scale


def make_feature(table: Table, term: Term) -> Feature:
    """Scale a term. Sentinels, which would steer a plane, are pulled in; a long tail is not."""
    if term.kind != "value":
        return Feature(term)
    column = table.columns[term.column]
    low, high = column.low or 0.0, column.high or 0.0
    feature = Feature(term, min(max(column.fill, low), high), column.scale or 1.0, column.fill)
    if max(high - feature.middle, feature.middle - low) <= _NEAR * feature.scale:
        return feature
    away = np.abs(feature.read(table.read(term.column)))
    tail = np.append(_NEAR, np.sort(away[away > _NEAR]))
    gaps = np.flatnonzero(tail[1:] > 10 * tail[:-1])
    return feature._replace(reach=1.5 * float(tail[gaps[0]])) if len(gaps) else feature


def places(some: Sequence[Feature], features: Sequence[Feature]) -> list[int]:
    """Return where the constant and some features stand among the constant and all features."""
    position = {feature.term: f for f, feature in enumerate(features, 1)}
    return [0, *(position[feature.term] for feature in some)]


def read_features(table: Table, features: Sequence[Feature]) -> np.ndarray:
    """Return the constant 1 and each feature, shape (1 + features, rows)."""
    values = np.ones((len(features) + 1, table.rows), np.float32)
    column, cells = -1, np.empty(0)
    for f, feature in sorted(enumerate(features, 1), key=lambda pair: pair[1].term.column):
        if feature.term.column != column:
            column, cells = feature.term.column, table.read(feature.term.column)
        values[f] = feature.read(cells)
    return values
