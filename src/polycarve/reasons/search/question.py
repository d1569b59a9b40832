"""A question for the search: the cheapest row within some domains that meets some demands.

Once a row is known, only cheaper ones matter. That budget shrinks every domain and big-M value,
and puts most planes out of reach. So the program is built again whenever the cost has fallen.
"""

import copy
import math
import statistics
import time
from collections.abc import Callable, Container, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from polycarve.reasons.logic.demands import Demand
from polycarve.reasons.milp.columns import ColumnVariables
from polycarve.reasons.milp.domains import Domain
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import Outline
from polycarve.reasons.milp.program import MixedProgram, Variable
from polycarve.reasons.milp.tolerances import TOLERANCE
from polycarve.reasons.search.cost import Cost
from polycarve.reasons.search.tree import GAP, Answer, Tree

_FAR = 1e7  # in units; variables that counted from further off would lose the digits that matter
_STEPS = (-4.0, -2.0, -1.0, -0.5, -0.2, 0.2, 0.5, 1.0, 2.0, 4.0)  # in units
_TRIED_CELLS = 2**20
_BUDGET = 1 - GAP / 10  # of the best cost so far, which leaves out that row and its equals
_RESTART_SHARE = 0.6  # of the budget; a smaller gain is not worth a new program
_RESTART_NODES = 30  # a search that ends sooner is quicker than building a program


class Result(NamedTuple):
    """What a search found.

    Attributes
    ----------
    answer : Answer or None
    bound : float
        No row that meets the demands is cheaper.
    proved : bool
        The answer is the cheapest, or there is none below the ceiling.
    tolerance : float
        Rows that are nearer than this to a border, in its units, may have been left out.
    """

    answer: Answer | None
    bound: float
    proved: bool
    tolerance: float = 0.0


class Question:
    """Asks for the cheapest row that meets all the `demands`.

    `domain_of` gives a column's domain by its position. It is asked about the columns that the
    demands read and those in `also`. All others keep the origin's cells.
    """

    def __init__(
        self,
        demands: Sequence[Demand],
        cost: Cost,
        domain_of: Callable[[int], Domain],
        also: Iterable[int] = (),
    ) -> None:
        self.demands, self.cost, self._outline = demands, cost, Outline()
        for demand in demands:
            demand.note(self._outline)
        self.domains = {j: domain_of(j) for j in sorted({*self._outline, *also})}
        for j in self.domains:
            if cost.columns[j].kind == "number":
                self._outline[j].kinks.add(cost.centre(j))
        self._searched = {j: self._without_repeats(j, own) for j, own in self.domains.items()}
        steps = [self._outline[j].step(cost.columns[j]) / cost.scale(j) for j in self.domains]
        self._usual_cost = statistics.median_low(steps or [1.0])
        self.least_gain = 2 * TOLERANCE * min(steps, default=0.0)

    def _without_repeats(self, j: int, domain: Domain) -> Domain:
        """Of the levels that nothing tells apart, keep only the cheapest."""
        if self.cost.columns[j].kind == "number":
            return domain
        read = self._outline[j].levels
        alike = [cell for cell in domain.states if cell not in read and not math.isnan(cell)]
        dropped = set(alike) - set(sorted(alike, key=partial(self.cost.of_cell, j))[:1])
        return Domain(tuple(cell for cell in domain.states if cell not in dropped))

    def changing_only(self, columns: Container[int]) -> "Question":
        """Return the same question, with every other cell kept as it is in the origin."""
        narrower = copy.copy(self)
        kept = {
            j: domain.only(self.cost.columns[j], float(self.cost.origin[j]))
            for j, domain in self.domains.items()
            if j not in columns
        }
        narrower.domains, narrower._searched = self.domains | kept, self._searched | kept
        return narrower

    def allows(self, j: int, cell: float) -> bool:
        """Say whether a cell is in its column's domain."""
        return self.domains[j].holds(self.cost.columns[j], cell)

    def meets(self, rows: np.ndarray) -> np.ndarray:
        """Say which encoded rows, of shape (rows, columns), meet every demand."""
        met = np.ones(len(rows), bool)
        for demand in self.demands:
            met[met] = demand.holds(rows[met])
            if not met.any():
                break
        return met

    def solve(self, deadline: float, ceiling: float = math.inf, any_row: bool = False) -> Result:
        """Look for rows cheaper than `ceiling`, until `time.monotonic()` passes the deadline.

        With `any_row`, stop at the first one.
        """
        best, bound = self._one_change(ceiling), 0.0
        if best and (any_row or not best.cost):
            return Result(best, 0.0, not best.cost)
        ceiling = best.cost if best else ceiling
        with np.errstate(all="ignore"):
            while True:
                tree, tolerance = self._tree(ceiling)
                if tree is None:
                    return Result(best, ceiling * _BUDGET, True)
                stop = gained = False
                while not (tree.finished or stop or (gained and tree.nodes >= _RESTART_NODES)):
                    tree.dive()  # even with no time, try once for an answer
                    gained = tree.ceiling < _RESTART_SHARE * ceiling
                    stop = time.monotonic() > deadline or (any_row and tree.best is not None)
                bound = max(bound, min(tree.bound, ceiling * _BUDGET))
                best, ceiling = tree.best or best, tree.ceiling
                proved = tree.is_hopeless(bound)
                if proved or stop or not gained:
                    return Result(best, min(bound, ceiling), proved, tolerance)

    def _one_change(self, ceiling: float) -> Answer | None:
        """Try the origin, and some changes to one cell. One that works sets a budget."""
        origin, cost = self.cost.origin, self.cost
        if not all(self.allows(j, origin[j]) for j in self.domains):
            return None
        # A search that has a budget already only needs to know about the origin.
        tried = self._searched if ceiling == math.inf else ()
        moves = [(j, cell) for j in tried for cell in self._landmarks(j)]
        del moves[_TRIED_CELLS // (len(origin) + 1) :]
        rows = np.tile(origin, (len(moves) + 1, 1))
        for row, (j, cell) in zip(rows[1:], moves, strict=True):
            row[j] = cell
        met = np.flatnonzero(self.meets(rows)).tolist()
        costs = {k: cost.of_cell(*moves[k - 1]) if k else 0.0 for k in met}
        k = min(costs, key=costs.__getitem__, default=None)
        return None if k is None else Answer(rows[k], costs[k])

    def _landmarks(self, j: int) -> list[float]:
        """Return a column's states, the amounts just past its cuts, and a few at growing steps."""
        states, low, high, whole = self._searched[j]
        if low > high:
            return list(states)
        centre, outline = self.cost.centre(j), self._outline[j]
        step = outline.step(self.cost.columns[j])
        cells = [cut if cut < centre else math.nextafter(cut, math.inf) for cut in outline.cuts]
        cells += [centre + step * size for size in _STEPS if outline.is_sloped]
        cells = [cell for cell in cells if abs(cell - centre) <= _FAR * step]
        if whole:
            cells = [math.floor(c) if c < centre else math.ceil(c) for c in cells]
        amounts = sorted({float(min(max(cell, low), high)) for cell in cells})
        return [*states, *(cell for cell in amounts if self.allows(j, cell))]

    def _tree(self, ceiling: float) -> tuple[Tree | None, float]:
        """Build the search within a budget, or None if it is plain that it holds no row."""
        cost, program = self.cost, MixedProgram(budget=ceiling * _BUDGET, norm=self.cost.norm)
        columns = {}
        for j, domain in self._searched.items():
            column, outline, centre = cost.columns[j], self._outline[j], cost.centre(j)
            if ceiling < math.inf:
                domain = cost.within(j, domain, program.budget)
            start, price = float(cost.origin[j]), 1 / cost.scale(j)
            if abs(centre - column.fill) > _FAR * outline.step(column):
                start, price = column.fill, 0.0
            if column.ordered:
                price = min(price, 1.0)
            columns[j] = ColumnVariables(program, j, column, domain, outline, start, price)
        formulation = Formulation(program, columns)
        for demand in self.demands:
            demand.impose(formulation)
        size = max(ceiling, 1e-4 * self._usual_cost) if ceiling < math.inf else self._usual_cost
        objective = cost.objective(formulation, size)
        formulation.finish()
        if program.is_contradictory():
            return None, 0.0
        program.add(Variable(0.0, 0.0))  # HiGHS does not solve a program with no variables

        def check(values: list[float]) -> Answer | None:
            row = cost.origin.copy()
            row[list(columns)] = [own.cell(values, cost.centre(j)) for j, own in columns.items()]
            return Answer(row, cost.of(row)) if self.meets(row[None])[0] else None

        tolerance = TOLERANCE if any(row.border for row in program.rows) else 0.0
        return Tree(program, objective, check, ceiling, self.least_gain), tolerance
