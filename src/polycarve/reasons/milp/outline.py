"""What must be known of all the sums before a column gets its variables."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.planes import columns_of, cut_point
from polycarve.model.terms import Input, Plane, Term
from polycarve.tables.schema import UNSEEN, Column

Reader = Callable[[float], float]  # any function of one encoded cell


@dataclass(frozen=True, eq=False)
class View:
    """A net on the columns of a problem, which may be more than its own or in another order.

    `positions` says where each of the net's columns is among `columns`. Levels match by value.
    """

    net: PolytopeNet
    columns: Sequence[Column]
    positions: Sequence[int]

    @classmethod
    def of(cls, net: PolytopeNet) -> "View":
        """View a net on its own columns."""
        return cls(net, net.columns, range(len(net.columns)))

    @cached_property
    def _codes(self) -> dict[int, list[int]]:
        """For a category whose levels differ, the net's code of each level and of any other."""
        pairs = {
            j: (self.net.columns[j], self.columns[self.positions[j]]) for j in self.net.used_columns
        }
        return {
            j: [*map(own.code, shared.levels), UNSEEN]
            for j, (own, shared) in pairs.items()
            if own.levels != shared.levels
        }

    def own_cell(self, j: int, cell: float) -> float:
        """Encode a cell of the net's column `j` as the net does."""
        return self._codes[j][int(cell)] if j in self._codes and cell >= 0 else cell

    def cells_of(self, j: int, cell: float) -> list[float]:
        """Return the problem's cells that the net reads as this cell of its column `j`."""
        if j not in self._codes:
            return [cell] if cell >= 0 else []
        return [shared for shared, own in enumerate(self._codes[j]) if own == cell]

    def own_rows(self, rows: np.ndarray) -> np.ndarray:
        """Encode rows of shape (rows, columns) as the net does."""
        if self.columns is self.net.columns:
            return rows
        own = rows[:, self.positions]
        for j in self._codes:
            own[:, j] = [self.own_cell(j, cell) for cell in own[:, j]]
        return own

    def predict(self, rows: np.ndarray) -> np.ndarray:
        """Return the position of each row's label, or its number, shape (rows,)."""
        predict = self.net.predict if self.net.is_regressor else self.net.predict_index
        return predict(self.own_rows(rows), encoded=True)

    def reader(self, source: Input) -> Reader:
        """Return one of the net's inputs as a function of the problem's cell."""
        column = self.net.columns[source.column]
        return lambda cell: source.read_one(column, self.own_cell(source.column, cell))


def value_terms(terms: Iterable[Term]) -> list[Term]:
    """Return the terms that change with an amount."""
    return [term for term in terms if term.input.is_number and term.weight]


def is_on_one_column(plane: Plane) -> bool:
    """Say whether a plane reads one column, and changes its answer at one amount at most."""
    terms = plane.terms
    return len(terms) == 1 or (len(columns_of(terms)) == 1 and len(value_terms(terms)) <= 1)


@dataclass
class ColumnOutline:
    """How one column is read.

    Attributes
    ----------
    cuts : set of float
        Some test tells each of these amounts from the next float above it.
    kinks : set of float
        Some sum changes its slope at each of these amounts.
    levels : set of float
        The levels that something singles out. The others need not be told apart.
    unit : float
        The step that moves the most sensitive sum by about 1.
    is_sloped : bool
        Something other than a cut reads the amount.
    """

    cuts: set[float] = field(default_factory=set)
    kinks: set[float] = field(default_factory=set)
    levels: set[float] = field(default_factory=set)
    unit: float = math.inf
    is_sloped: bool = False

    def step(self, column: Column) -> float:
        """Return a change that is neither tiny nor huge: the spread in training, if known."""
        guess = self.unit if self.unit < math.inf else 1.0
        return min(max(column.scale or guess, 1e-100), 1e100)


class Outline(defaultdict[int, ColumnOutline]):
    """How each column of a problem is read, by position."""

    def __init__(self) -> None:
        super().__init__(ColumnOutline)

    def add_net(self, view: View) -> None:
        """Note all that a net reads."""
        net = view.net
        self.add_inputs(view, net.inputs)
        # A net whose thresholds are all small works in small units. Subnormal ones stand for 0.
        size = min(max((abs(plane.threshold) for plane in net.planes), default=0.0), 1.0)
        size = size if size > 1e-100 and not net.gives_scores else 1.0
        for p, plane in enumerate(net.planes):
            simple = is_on_one_column(plane)
            self.add_terms(view, plane.terms, size, sloped=p in net.ramp_planes or not simple)
            for source, weight in value_terms(plane.terms) if simple else ():
                column = self[view.positions[source.column]]
                if p in net.tested_planes:
                    column.cuts.add(cut_point(weight, plane.threshold))
                if p in net.ramp_planes:
                    column.kinks.add(plane.threshold / weight)
        for part in net.sums:
            self.add_terms(view, part.terms, size, sloped=True)

    def add_inputs(self, view: View, inputs: Iterable[Input]) -> None:
        """Note that some inputs on a net's columns are read."""
        for source in inputs:
            j, levels = source.column, self[view.positions[source.column]].levels
            read = range(len(view.net.columns[j].levels)) if source.is_rank else [source.cell]
            for level in read:
                levels.update(view.cells_of(j, level))

    def add_terms(
        self, view: View, terms: Iterable[Term], size: float = 1.0, sloped: bool = True
    ) -> None:
        """Note the amounts in a sum of about this size. Only a cut is not `sloped`."""
        for source, weight in value_terms(terms):
            column = self[view.positions[source.column]]
            column.unit = min(column.unit, size / abs(weight))
            if sloped:
                column.is_sloped = True
                column.kinks.update(view.net.columns[source.column].limits or ())
