"""How fast a change of a given cost can move a sum, and the change that moves it fastest.

A sum is given by its *gradient*: a weight for each of `net.inputs`, on the last axis.
"""

import math
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from polycarve.model.parts import Structure
from polycarve.model.terms import Value
from polycarve.reasons.milp.domains import offered_levels
from polycarve.reasons.milp.program import DUAL_NORM
from polycarve.reasons.search.cost import Cost


class Switch(NamedTuple):
    """The other cells that one column may switch to.

    Attributes
    ----------
    place : int
        The column's place among the used ones.
    inputs : list of int
        The places of its inputs.
    cells : ndarray of shape (choices,)
    readings : ndarray of shape (choices, inputs)
    price : float
        The least cost of a switch; for ordered levels, that of one step.
    ordered : bool
    """

    place: int
    inputs: list[int]
    cells: np.ndarray
    readings: np.ndarray
    price: float
    ordered: bool


def length(parts: np.ndarray, norm: float) -> np.ndarray:
    """Return the norm along the last axis. One that would underflow stays above 0."""
    sizes = np.abs(parts)
    largest = sizes.max(axis=-1, initial=0.0)
    if norm == 2:
        return np.maximum(np.sqrt(np.einsum("...i,...i", sizes, sizes)), largest)
    return sizes.sum(axis=-1) if norm == 1 else largest


class Levers:
    """The columns that may change. Cells have shape (rows, used columns), and are encoded."""

    def __init__(self, net: Structure, cost: Cost, free: Collection[int]) -> None:
        self.net, self.cost, self.dual = net, cost, DUAL_NORM[cost.norm]
        place = {j: k for k, j in enumerate(net.used_columns)}
        owned: dict[int, list[int]] = {j: [] for j in net.used_columns if j in free}
        amounts: list[int] = []
        for i, source in enumerate(net.inputs):
            if source.column in owned:
                (amounts if isinstance(source, Value) else owned[source.column]).append(i)
        numbers = [net.inputs[i].column for i in amounts]
        self._amounts, self._places = amounts, [place[j] for j in numbers]
        self._scales = np.array([cost.scale(j) for j in numbers])
        limits = [net.columns[j].limits or (-math.inf, math.inf) for j in numbers]
        self._low, self._high = np.array(limits).reshape(-1, 2).T
        self.switches = [self._switch(j, place[j], own) for j, own in owned.items() if own]

    def _switch(self, j: int, place: int, inputs: list[int]) -> Switch:
        column, sources = self.net.columns[j], [self.net.inputs[i] for i in inputs]
        if column.kind == "number":  # an empty cell or a code may be filled
            cells = np.array([column.fill if column.fill not in column.special else math.pi])
        else:
            cells = np.array(offered_levels(self.net, column))
        readings = np.column_stack([source.read(column, cells) for source in sources])
        if not column.ordered:  # levels that read alike are one choice
            readings, first = np.unique(readings, axis=0, return_index=True)
            cells = cells[first]
        price = 1.0 if column.kind == "number" else 1 / self.cost.scale(j)
        return Switch(place, inputs, cells, readings, price, column.ordered)

    def has_position(self, cells: np.ndarray) -> np.ndarray:
        """Say which cells are amounts or known levels, and not missing, codes or unseen."""
        known = ~np.isnan(cells)
        for k, j in enumerate(self.net.used_columns):
            column = self.net.columns[j]
            if column.kind == "category":
                known[:, k] &= cells[:, k] >= 0
            elif column.special:
                known[:, k] &= ~np.isin(cells[:, k], column.special)
        return known

    def prices(self, switch: Switch, cells: np.ndarray) -> np.ndarray:
        """Return at most the cost of each choice, shape (rows, choices), from cells (rows,)."""
        if not switch.ordered:
            return np.full((len(cells), 1), switch.price)
        both = (cells[:, None] >= 0) & (switch.cells >= 0)
        return np.where(both, np.abs(switch.cells - cells[:, None]) * switch.price, 1.0)

    def smooth_rate(self, gradient: np.ndarray) -> np.ndarray:
        """Return how far a sum can move for a cost of 1, if only amounts change."""
        return length(gradient[..., self._amounts] * self._scales, self.dual)

    def any_rate(self, gradient: np.ndarray, filling: bool) -> tuple[np.ndarray, np.ndarray]:
        """Return the same from any row if switches were made by degrees, and their least price.

        Without `filling`, it holds only for rows whose numbers are all amounts.
        """
        rates, cheapest = [self.smooth_rate(gradient)], np.full(gradient.shape[:-1], math.inf)
        for switch in self.switches:
            column = self.net.columns[self.net.used_columns[switch.place]]
            if filling or column.kind == "category":
                own = gradient[..., switch.inputs]
                starts = (
                    [-1.0, math.nan] if column.kind == "category" else [math.nan, *column.special]
                )
                others = [self.net.inputs[i].read(column, np.array(starts)) for i in switch.inputs]
                spread = np.ptp(own @ np.hstack([switch.readings.T, others]), axis=-1)
                price = min(switch.price, 1.0) if switch.ordered else switch.price
                rates.append(spread / price)
                cheapest = np.where(spread > 0, np.minimum(cheapest, price), cheapest)
        return length(np.stack(rates, axis=-1), self.dual), cheapest

    def gains(self, switch: Switch, gradient: np.ndarray, inputs: np.ndarray) -> np.ndarray:
        """Return what each choice adds to each row's sum, shape (rows, choices)."""
        own = gradient[:, switch.inputs]
        return (
            own @ switch.readings.T - np.einsum("ri,ri->r", own, inputs[:, switch.inputs])[:, None]
        )

    def push(
        self, cells: np.ndarray, inputs: np.ndarray, gradient: np.ndarray, need: np.ndarray
    ) -> np.ndarray:
        """Return cells in which each row's sum has risen by `need`, or by one good switch."""
        rows, cells = np.arange(len(cells)), cells.copy()
        seen, slopes = inputs[:, self._amounts], gradient[:, self._amounts] * self._scales
        slopes *= np.where(slopes > 0, seen < self._high, seen > self._low)
        # An empty cell is filled only if nothing else has any effect.
        present = slopes * self.has_position(cells)[:, self._places]
        slopes = np.where(present.any(axis=1, keepdims=True), present, slopes)
        rate = length(slopes, self.dual)
        best, place, cell = rate.copy(), np.full(len(cells), -1), np.zeros(len(cells))
        for switch in self.switches:
            gains = np.minimum(self.gains(switch, gradient, inputs), need[:, None])
            worth = np.nan_to_num(gains / self.prices(switch, cells[:, switch.place]), posinf=0.0)
            choice = worth.argmax(axis=1)
            better = worth[rows, choice] > best
            best[better], place[better] = worth[rows, choice][better], switch.place
            cell[better] = switch.cells[choice[better]]
        if self.dual == 2:
            way = slopes / rate[:, None]
        elif self.dual == 1 or not self._amounts:
            way = np.sign(slopes)
        else:
            way = np.sign(slopes) * (
                np.arange(len(self._amounts)) == np.abs(slopes).argmax(1)[:, None]
            )
        moved = seen + way * self._scales * (need / rate + 1e-9)[:, None]
        moves = (way != 0) & np.isfinite(moved) & (place < 0)[:, None]
        moved = np.clip(moved, self._low, self._high)
        cells[:, self._places] = np.where(moves, moved, cells[:, self._places])
        cells[rows[place >= 0], place[place >= 0]] = cell[place >= 0]
        return cells

    def distance(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Return the cost from some cells to others, as `Cost` counts it, shape (rows,)."""
        columns = [self.net.columns[j] for j in self.net.used_columns]
        scales = np.array([self.cost.scale(j) for j in self.net.used_columns])
        on_scale = np.array([c.kind == "number" or c.ordered for c in columns], bool)
        known = [self.has_position(cells) & on_scale for cells in (start, end)]
        fills = [column.fill for column in columns]
        moves = (np.where(known[0], start, fills) - np.where(known[1], end, fills)) / scales
        changed = (start != end) & ~(np.isnan(start) & np.isnan(end))
        switches = (changed & ~(known[0] & known[1])) * np.where(on_scale, 1.0, 1 / scales)
        return length(np.hstack([moves, switches]), self.cost.norm)
