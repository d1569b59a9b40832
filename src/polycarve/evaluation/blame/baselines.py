"""The points with which each column's are compared, to say what it costs a row."""

import numpy as np

from polycarve.evaluation.blame.adverse_points import COMMON, tested_columns
from polycarve.evaluation.blame.oblique import has_median
from polycarve.evaluation.drift import training_bins
from polycarve.model.contributions import typical_row
from polycarve.model.edits import with_regions
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Shares
from polycarve.tables.schema import UNSEEN, Column

_MOST_LEVELS = 10_000  # that are tried for the best one


def whole_rows(net: PolytopeNet, used: np.ndarray) -> np.ndarray:
    """Widen rows of the used columns, shape (rows, used columns), to all the net's columns."""
    cells = np.zeros((len(used), len(net.columns)), order="F")
    cells[:, net.used_columns] = used
    return cells


def baseline_points(
    original: PolytopeNet, net: PolytopeNet, against: int, tried: np.ndarray
) -> np.ndarray:
    """Return the points of each used column for an ordinary row, shape (used columns,).

    `net` is the `adverse_net` of `original`, a vote, and `tried` holds its imagined rows. Only
    rules on one column count. If even the ordinary row is given the class `against`, the points
    move toward each column's best until it is not, so that every such row has a reason.
    """
    additive = with_regions(net, [r for r in net.regions if len(tested_columns(net, r)) == 1])
    typical, shares = whole_rows(net, typical_row(net)), training_bins(original)
    ordinary, best = np.zeros((2, len(net.used_columns)))
    for k, j in enumerate(additive.used_columns):
        column, place = net.columns[j], net.used_columns.index(j)
        bins = next((one for one in shares if one.column == column.name), None)
        values, weights = _values(column, bins, tried[:, place])
        rows = typical.repeat(len(values), axis=0)
        rows[:, j] = values
        points = additive.contributions(rows, encoded=True).points[:, k, 0]
        ordinary[place] = best[place] = points.min()
        if weights.any():
            ordinary[place] = np.quantile(points, COMMON, weights=weights, method="inverted_cdf")
    if len(original.classes) != 2:
        return ordinary
    cutoff = original.cutoff if against == original.positive else -original.cutoff
    excess, room = net.default.sums[0].constant + ordinary.sum() - cutoff, ordinary - best
    return ordinary - room * (np.clip(excess / room.sum(), 0, 1) if room.any() else 0)


def _values(column: Column, bins: Shares | None, tried: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return a column's possible cells, and how ordinary each is. All 0 means not known."""
    if column.kind == "number":
        values = np.append(tried, [column.fill] * has_median(column))
        return values, (values == column.fill) * float(has_median(column))
    values = np.arange(UNSEEN, min(len(column.levels), _MOST_LEVELS), dtype=float)
    if bins is None:
        return values, (values == round(column.fill)) * float(bool(column.ordered and column.fill))
    known = dict(zip((UNSEEN, *bins.values), bins.shares, strict=False))
    return values, np.array([known.get(value, 0.0) for value in values])
