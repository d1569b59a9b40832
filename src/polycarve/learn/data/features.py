"""The inputs that the learner may use, scaled so that one step size suits them all."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.table import Table
from polycarve.model.terms import Input


class Feature(NamedTuple):
    """An input as the learner sees it: `clip((input - centre) / scale, -reach, reach)`.

    An indicator, such as a level, is 0 or 2 as a feature.
    """

    input: Input
    centre: float = 0.0
    scale: float = 0.5
    reach: float = 1e6  # far below float32's limit, even when squared and summed

    def standardise(self, inputs: np.ndarray) -> np.ndarray:
        """Return the feature for the input's values, shape (rows,)."""
        with np.errstate(over="ignore"):
            return np.clip((inputs - self.centre) / self.scale, -self.reach, self.reach)


def make_feature(table: Table, input: Input) -> Feature:
    """Scale an input. Wild values, which would steer a plane, are pulled in; a long tail is not."""
    column = table.columns[input.column]
    if input.is_rank:
        even_spread = len(column.levels) / 12**0.5  # the standard deviation of equal shares
        return Feature(input, column.fill, even_spread)
    if not input.is_number:
        return Feature(input)
    low, high = column.low or 0.0, column.high or 0.0
    feature = Feature(input, min(max(column.fill, low), high), column.scale or 1.0)
    if max(high - feature.centre, feature.centre - low) <= tuning.ORDINARY_SCALES * feature.scale:
        return feature
    away = np.abs(feature.standardise(input.read(column, table.read(input.column))))
    tail = np.append(tuning.ORDINARY_SCALES, np.sort(away[away > tuning.ORDINARY_SCALES]))
    gaps = np.flatnonzero(tail[1:] > tuning.WILD_JUMP * tail[:-1])
    if not len(gaps):
        return feature
    return feature._replace(reach=tuning.WILD_PULLED_TO * float(tail[gaps[0]]))


def read_features(table: Table, features: Sequence[Feature]) -> np.ndarray:
    """Return the features' values as float32, shape (features, rows)."""
    values = np.empty((len(features), table.rows), np.float32)
    j, cells = -1, np.empty(0)
    for f, feature in sorted(enumerate(features), key=lambda pair: pair[1].input.column):
        if feature.input.column != j:
            j, cells = feature.input.column, table.read(feature.input.column)
        values[f] = feature.standardise(feature.input.read(table.columns[j], cells))
    return values
