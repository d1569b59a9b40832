"""The two directions of a slice, and which columns to give them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, pairwise

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import column_indices
from polycarve.model.net import PolytopeNet
from polycarve.plot import columns
from polycarve.plot.marks import span, trimmed
from polycarve.plot.rows import KeyedRows, trial_rows

MAX_BANDS = 16
_TRIAL_ROWS = 500
_TRIED_COLUMNS = 8


@dataclass(frozen=True)
class Axis:
    """One direction of a slice. A category is a row of bands, each one unit wide."""

    column: int | None  # None for the idle axis of a picture of one column
    limits: tuple[float, float]
    codes: tuple[float, ...] = ()  # of a category, the level in each band

    def place(self, net: PolytopeNet, cells: np.ndarray) -> np.ndarray:
        """Return where encoded rows lie along the axis; NaN for a level that has no band."""
        if self.column is None:
            return np.zeros(len(cells))
        column, own = net.columns[self.column], cells[:, self.column]
        if not self.codes:
            return np.where(np.isnan(own) | np.isin(own, column.special), column.fill, own)
        places = np.full(len(own), np.nan)
        for band, code in enumerate(self.codes):
            places[np.isnan(own) if np.isnan(code) else own == code] = band
        return places

    def parts(self, net: PolytopeNet) -> list[tuple[float, float]]:
        """Return the parts of 0 to 1 on each of which every sum of terms is a straight line."""
        if self.codes or self.column is None:
            return list(pairwise(np.linspace(0, 1, max(len(self.codes), 1) + 1).tolist()))
        low, high = self.limits
        held = sorted(set(net.columns[self.column].limits or ()))
        inner = [(end - low) / (high - low) for end in held if low < end < high]
        return list(pairwise([0.0, *inner, 1.0]))


def make_axis(
    net: PolytopeNet,
    j: int | None,
    cells: np.ndarray,
    marked: Sequence[np.ndarray],
    pooled: bool = False,
) -> Axis:
    """Return an axis that holds a table's encoded rows and the marked rows."""
    if j is None:
        return Axis(None, (-0.5, 0.5))
    column, needed = net.columns[j], np.array([row[j] for row in marked])
    if column.kind == "category":
        codes = columns.shown_levels(net, j, cells[:, j], MAX_BANDS, needed.tolist())
        return Axis(j, (-0.5, len(codes) - 0.5), codes)
    known = trimmed(columns.amounts(column, cells[:, j]), pooled)
    if not len(known):
        known = np.array(columns.known_range(net, j))
    places = Axis(j, (0, 1)).place(net, np.reshape(marked, (-1, len(net.columns))))
    return Axis(j, span(known, *places))


def choose_columns(
    net: PolytopeNet, chosen: Sequence[str | int] | None, data: KeyedRows, row: np.ndarray
) -> tuple[int, int | None]:
    """Return the chosen columns' positions, or the pair that best accounts for the answers."""
    if chosen is not None:
        chosen = np.ravel(np.array(chosen, object)).tolist()  # a lone name or position will do
        found = column_indices(net, chosen)
        if len(found) not in (1, 2) or len(set(found)) < len(found):
            raise PolycarveError(f"Choose one column or two different ones, not {list(chosen)}.")
        return found[0], found[1] if len(found) == 2 else None
    if not net.columns:
        raise PolycarveError("This model has no columns, so there is nothing to draw.")
    if len(net.columns) <= 2:
        return 0, 1 if len(net.columns) == 2 else None
    return rank_pairs(net, data, row)[0]


def rank_pairs(net: PolytopeNet, data: KeyedRows, row: np.ndarray) -> list[tuple[int, int]]:
    """Return pairs of columns, those first whose slice through `row` is most like the net."""
    answer = net.points if net.is_regressor else net.predict_proba
    trial = trial_rows(net, data.cells, _TRIAL_ROWS)
    truth = answer(trial, encoded=True)

    def error(cells: np.ndarray) -> float:
        return float(np.square(answer(cells, encoded=True) - truth).sum())

    def error_when_shuffled(j: int) -> float:
        moved = trial.copy()
        moved[:, j] = np.roll(trial[:, j], 1)
        return error(moved)

    def rank(pair: tuple[int, int]) -> tuple[bool, float]:
        moved = np.tile(row, (len(trial), 1))
        moved[:, pair] = trial[:, pair]
        one_colour = len(np.unique(data.key.predict(net, moved))) == 1
        return one_colour, error(moved)

    best = sorted(net.used_columns, key=error_when_shuffled, reverse=True)[:_TRIED_COLUMNS]
    best += [j for j in range(len(net.columns))[:2] if j not in best][: max(0, 2 - len(best))]
    # The column with more levels goes up the side, where their names have room.
    best.sort(key=lambda j: len(net.columns[j].levels))
    return sorted(combinations(best, 2), key=rank)
