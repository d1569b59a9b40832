"""A net and the ways to change its rows, as the flat arrays that the kernel reads.

A sum is a weight for each of `net.inputs`. Its *rate* is how far a change that costs 1 can move it.
"""

import math
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import rule_labels
from polycarve.model.parts import Structure
from polycarve.reasons.milp.domains import offered_levels
from polycarve.reasons.milp.paths import rule_paths
from polycarve.reasons.milp.program import DUAL_NORM
from polycarve.reasons.search.cost import Cost

_SHORT_RULES = 16  # each rule of one condition lengthens all later paths, so only so many do
_ANY_AMOUNT = math.pi  # which nobody uses as a special code


class Sparse(NamedTuple):
    """A matrix in CSR form: row `r` has the entries from `starts[r]` up to `starts[r + 1]`."""

    starts: np.ndarray
    places: np.ndarray
    weights: np.ndarray


def _sparse(rows: Iterable[Iterable[tuple[int, float]]]) -> Sparse:
    listed = [list(row) for row in rows]
    places, weights = np.array([entry for row in listed for entry in row], float).reshape(-1, 2).T
    return Sparse(np.cumsum([0, *map(len, listed)]), places.astype(np.int64), weights.copy())


# A number that may move. `input` and `column` are positions, and `low` and `high` its limits.
AMOUNT = np.dtype(
    [("input", "i8"), ("column", "i8"), ("scale", "f8"), ("low", "f8"), ("high", "f8")]
)
# A cell that may switch to the choices from `first` up to `end`. If `ordered`, `price` is a step's.
SWITCH = np.dtype(
    [("column", "i8"), ("price", "f8"), ("ordered", "i8"), ("first", "i8"), ("end", "i8")]
)


class Levers(NamedTuple):
    """The changes that a row may undergo.

    Attributes
    ----------
    amounts, switches : ndarray of AMOUNT, and of SWITCH
    switched : Sparse, of shape (switches, inputs)
        1 for each input that a switch sets.
    choices, readings : ndarray of shape (choices,), and Sparse of shape (choices, inputs)
        Each choice's encoded cell, and what those inputs then are.
    least_price : float
        Of any switch.
    dual : float
        The norm that turns the rates of single columns into a sum's rate.
    """

    amounts: np.ndarray
    switches: np.ndarray
    switched: Sparse
    choices: np.ndarray
    readings: Sparse
    least_price: float
    dual: float


class Rates(NamedTuple):
    """How fast some sums can move. Each array has one item for each sum.

    `smooth` is the rate if only amounts change, and `full` if switches could be made by degrees
    too. `least_price` is that of the cheapest switch that moves the sum.
    """

    smooth: np.ndarray
    full: np.ndarray
    least_price: np.ndarray


class Rules(NamedTuple):
    """A net's planes, and its rules in order with the default last.

    Attributes
    ----------
    planes, thresholds : Sparse of shape (planes, inputs), and ndarray of shape (planes,)
    rates, rates_if_complete : Rates
        Of the planes, from any row, and from one whose numbers are all amounts.
    own, paths : Sparse of shape (rules, planes)
        +1 where a rule needs a plane to fire and -1 where not; without and with the conditions
        that earlier rules imply.
    is_ordered : bool
    labels : ndarray of int, of shape (rules,)
        Empty if the rules give scores.
    """

    planes: Sparse
    thresholds: np.ndarray
    rates: Rates
    rates_if_complete: Rates
    own: Sparse
    paths: Sparse
    is_ordered: bool
    labels: np.ndarray


class Points(NamedTuple):
    """The rules' sums, over the *features*: the inputs, the ramps above `ramped` planes, and 1.

    Attributes
    ----------
    ramped : ndarray of int, of shape (ramps,)
    weights : ndarray of shape (rules, outputs, features)
        A regressor has a second output that is always 0.
    sizes : ndarray of shape (outputs, features)
        The total size of the weights, which sets the rounding error.
    is_sloped : ndarray of bool, of shape (rules,)
        Whether a rule gives more than constants.
    rates : ndarray of shape (rules, outputs)
    """

    ramped: np.ndarray
    weights: np.ndarray
    sizes: np.ndarray
    is_sloped: np.ndarray
    rates: np.ndarray


def length(parts: np.ndarray, norm: float) -> np.ndarray:
    """Return the norm along the last axis. One that would underflow stays above 0."""
    sizes = np.abs(parts)
    largest = sizes.max(axis=-1, initial=0.0)
    if norm == 2:
        return np.maximum(np.sqrt(np.einsum("...i,...i", sizes, sizes)), largest)
    return sizes.sum(axis=-1) if norm == 1 else largest


class Geometry:
    """Lays out a net, of which the columns in `free` may change at some `cost`."""

    def __init__(self, net: Structure, cost: Cost, free: Collection[int]) -> None:
        self.net, self.cost = net, cost
        self._place = {source: i for i, source in enumerate(net.inputs)}
        self._amounts: dict[int, int] = {}  # a column's input that is its amount
        self._switched: dict[int, list[int]] = {}  # its other inputs
        for i, source in enumerate(net.inputs):
            if source.column in free and source.is_number:
                self._amounts[source.column] = i
            elif source.column in free:
                self._switched.setdefault(source.column, []).append(i)
        self._normals = np.zeros((len(net.planes), len(net.inputs)))
        for normal, plane in zip(self._normals, net.planes, strict=True):
            for source, weight in plane.terms:
                normal[self._place[source]] += weight
        self._choices = {j: self._choices_of(j) for j in self._switched}
        self.levers = self._levers()
        self.rules = self._rules()
        self.points = self._points()

    def _readings(self, j: int, cells: Iterable[float]) -> np.ndarray:
        """Return the switched inputs of column `j` at some cells, shape (cells, those inputs)."""
        sources, own = (self.net.inputs[i] for i in self._switched[j]), np.array(cells, float)
        return np.column_stack([source.read(self.net.columns[j], own) for source in sources])

    def _choices_of(self, j: int) -> np.ndarray:
        column = self.net.columns[j]
        if column.kind == "number":  # an empty cell or a code may be filled
            return np.array([_ANY_AMOUNT if column.fill in column.special else column.fill])
        cells = np.array(offered_levels(self.net, column))
        if column.ordered:
            return cells
        # Levels that read alike are one choice.
        return cells[np.unique(self._readings(j, cells), axis=0, return_index=True)[1]]

    def _price(self, j: int) -> float:
        return 1.0 if self.net.columns[j].kind == "number" else 1 / self.cost.scale(j)

    def _least_price(self, j: int) -> float:
        return min(self._price(j), 1.0) if self.net.columns[j].ordered else self._price(j)

    def _levers(self) -> Levers:
        columns, switches, readings = self.net.columns, [], []
        choices: list[float] = []
        amounts = [
            (i, j, self.cost.scale(j), *(columns[j].limits or (-math.inf, math.inf)))
            for j, i in self._amounts.items()
        ]
        for j, cells in self._choices.items():
            first, inputs = len(choices), np.array(self._switched[j])
            choices += cells.tolist()
            switches.append((j, self._price(j), columns[j].ordered, first, len(choices)))
            for row in self._readings(j, cells):
                readings.append(zip(inputs[row != 0], row[row != 0], strict=True))
        return Levers(
            np.array(amounts, AMOUNT),
            np.array(switches, SWITCH),
            _sparse([(i, 1.0) for i in inputs] for inputs in self._switched.values()),
            np.array(choices, float),
            _sparse(readings),
            min(map(self._least_price, self._switched), default=math.inf),
            float(DUAL_NORM[self.cost.norm]),
        )

    def _rates(self, sums: np.ndarray, filling: bool = True) -> Rates:
        """Return the rates of sums of shape (..., inputs). Only `filling` counts absent numbers."""
        amounts, dual = self.levers.amounts, self.levers.dual
        rates = [length(sums[..., amounts["input"]] * amounts["scale"], dual)]
        cheapest = np.full(sums.shape[:-1], math.inf)
        for j, cells in self._choices.items():
            column, price = self.net.columns[j], self._least_price(j)
            if filling or column.kind == "category":
                starts = [-1.0] if column.kind == "category" else column.special
                readings = self._readings(j, [*cells, *starts, math.nan])
                spread = np.ptp(sums[..., self._switched[j]] @ readings.T, axis=-1)
                rates.append(spread / price)
                cheapest = np.where(spread > 0, np.minimum(cheapest, price), cheapest)
        return Rates(rates[0], length(np.stack(rates, axis=-1), dual), cheapest)

    def _rules(self) -> Rules:
        net = self.net
        short = [r for r, region in enumerate(net.regions) if len(region.conditions) == 1]
        paths = list(rule_paths(net, set(short[_SHORT_RULES:])))
        return Rules(
            _sparse([(self._place[source], w) for source, w in p.terms] for p in net.planes),
            np.array([plane.threshold for plane in net.planes], float),
            self._rates(self._normals),
            self._rates(self._normals, filling=False),
            _sparse([(p, 2 * fires - 1) for p, fires in rule.own] for rule in paths),
            _sparse([(p, 2 * fires - 1) for p, fires in sorted(rule.path)] for rule in paths),
            net.is_ordered,
            np.zeros(0, np.int64) if net.gives_scores else np.roll(rule_labels(net), -1),
        )

    def _points(self) -> Points:
        net, inputs = self.net, len(self.net.inputs)
        ramped = np.array(sorted(net.ramp_planes), np.int64)
        place = {p: inputs + k for k, p in enumerate(ramped.tolist())}
        rules = (*net.regions, net.default) if net.gives_scores else ()
        weights = np.zeros((len(rules), max(net.n_outputs, 2), inputs + len(ramped) + 1))
        for table, region in zip(weights, rules, strict=True):
            for part in region.sums:
                own = table[part.output]
                own[-1] = part.constant
                for source, weight in part.terms:
                    own[self._place[source]] += weight
                for p, weight, above in part.ramps:
                    own[place[p]] += weight
                    if not above:  # max(-s, 0) = max(s, 0) - s
                        own[:inputs] -= weight * self._normals[p]
                        own[-1] += weight * net.planes[p].threshold
        sizes = np.abs(weights)
        rates = self._rates(weights[..., :inputs]).full
        rates += sizes[..., inputs:-1] @ self.rules.rates.full[ramped]
        is_sloped = sizes[..., :-1].sum(axis=(1, 2)) > 0
        return Points(ramped, weights, sizes.sum(axis=0), is_sloped, rates)
