"""The cheapest change to a row that gives it another class."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from polycarve.model.arguments import class_index, whole_number
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Plane, Term
from polycarve.reasons import arguments, goals
from polycarve.reasons.arguments import Cell
from polycarve.reasons.changes import Change, Counterfactual
from polycarve.reasons.features import Limit
from polycarve.reasons.limits import (
    Restriction,
    bound_restrictions,
    column_restrictions,
    limits_of,
    scales,
)
from polycarve.reasons.rounding import rounded
from polycarve.reasons.search import Search
from polycarve.reasons.sides import Planes
from polycarve.reasons.tallies import outside, tally
from polycarve.tables.encode import decode
from polycarve.tables.schema import Level


def counterfactual(
    model: Any,
    row: Any,
    to: Level | None = None,
    *,
    scale: Mapping[str, float] | Sequence[float] | float | None = None,
    frozen: Iterable[str] = (),
    bounds: Mapping[str, Any] | Literal["training"] | None = None,
    rising: Iterable[str] = (),
    falling: Iterable[str] = (),
    integer: Iterable[str] | None = None,
    max_changes: int | None = None,
    allow_missing: bool = False,
    count: int = 1,
    time_limit: float | None = 10.0,
) -> Counterfactual:
    """Find the cheapest change to a row that gives it the class `to`.

    Parameters
    ----------
    model : PolytopeNet or fitted PolytopeClassifier
    row : dict by column, sequence, pandas Series or table of one row
    to : a class, optional
        By default, any class but the row's own.
    scale : dict by column, sequence or float, optional
        A change costs |change| / scale, and a switch of level 1 / scale. A column left out has
        its spread in training, or 1. Filling or emptying a number costs 1, plus the distance
        from the value that stands in for a missing one.
    frozen : column names
        These keep their values.
    bounds : dict by column or "training", optional
        `(low, high)` for a number, with None for no bound; the allowed levels for a category.
        "training" is each used number's range in training. An empty cell may stay empty.
    rising, falling : column names
        Numbers that may only rise, or only fall.
    integer : column names, optional
        Numbers that may change only to whole values. By default, those that were whole in
        training, and dates if there was none.
    max_changes : int, optional
        The most columns that may change.
    allow_missing : bool
        Whether emptying a cell is a possible change.
    count : int
        The most answers wanted. Each further one is the cheapest that does not repeat all the
        moves (raise this, lower that, switch to this level) of an earlier one.
    time_limit : float or None
        Seconds, after which the best row found is returned with its gap.

    Returns
    -------
    Counterfactual

    Notes
    -----
    Tests on one column are handled exactly. The proofs leave out rows that are nearer to a plane
    of several columns than about 1e-7 of a column's spread.
    """
    net = as_net(model)
    deadline = time.monotonic() + arguments.seconds(time_limit)
    encoded, cells = arguments.one_row(net, row)
    planes = Planes()
    if to is None:
        own = int(net.predict_index(encoded[None], encoded=True)[0])
        goal = goals.lacks_class(planes, net, own)
    else:
        goal = goals.has_class(planes, net, class_index(net, to))
    if integer is None:
        numbers = (column for column in net.columns if column.kind == "number")
        integer = [c.name for c in numbers if c.integer or (c.date and c.scale is None)]
    restrictions = [
        *column_restrictions(net, "integer", integer),
        *([] if allow_missing else [Restriction("allow_missing")]),
        *bound_restrictions(net, bounds),
        *column_restrictions(net, "rising", rising),
        *column_restrictions(net, "falling", falling),
        *column_restrictions(net, "frozen", frozen),
    ]
    if max_changes is not None:
        most = whole_number("max_changes", max_changes, 0)
        restrictions.append(Restriction("max_changes", value=most))
    question = _Question(net, planes, encoded, cells, scales(net, scale), deadline)
    answers = []
    for _ in range(whole_number("count", count, 1)):
        answer, moves = question.answer(goal, restrictions)
        answers.append(answer)
        if not moves:
            break
        goal = goals.both(goal, [(outside([moves]),)])
    if answers[0].status == "infeasible":
        return replace(answers[0], blockers=question.blockers(goal, restrictions))
    return replace(answers[0], alternatives=tuple(filter(None, answers[1:])))


@dataclass
class _Question:
    net: PolytopeNet
    planes: Planes
    row: np.ndarray
    cells: dict[str, Cell]
    scale: dict[int, float]
    deadline: float

    def search(self, goal: goals.Goal, restrictions: Sequence[Restriction]) -> Search:
        limits = limits_of(self.net, self.row, restrictions, self.scale)
        planes = Planes(self.planes)
        for kind, _, most in restrictions:
            if kind == "max_changes" and most < len(limits):
                kept = [(self._unchanged(planes, j, limit), 1) for j, limit in limits.items()]
                goal = goals.both(goal, [(tally(kept, len(kept) - most),)])
        return Search(self.net.columns, planes, goal, self.row, limits)

    def answer(
        self, goal: goals.Goal, restrictions: Sequence[Restriction]
    ) -> tuple[Counterfactual, int]:
        """Return the cheapest answer, and the rows that make all of its moves."""
        search = self.search(goal, restrictions)
        node, bound, proved = search.run(self.deadline)
        if node is None:
            return Counterfactual("infeasible" if proved else "unknown", lower_bound=bound), 0
        point = rounded(search, node)
        row, cost, columns = search.space.as_row(point), search.space.cost(point), self.net.columns
        moved = np.flatnonzero((row != self.row) & ~(np.isnan(row) & np.isnan(self.row))).tolist()
        changed = tuple(columns[j] for j in moved)
        after = decode(changed, row[moved])
        answer = Counterfactual(
            "optimal" if proved else "feasible",
            self.cells | after,
            self.net.classes[self.net.predict_index(row[None], encoded=True)[0]],
            {name: Change(self.cells[name], cell) for name, cell in after.items()},
            cost,
            min(bound, cost),
            _columns=changed,
        )
        return answer, sum(self.planes.side(*self._move(j, float(row[j]))) for j in moved)

    def blockers(self, goal: goals.Goal, restrictions: Sequence[Restriction]) -> tuple[str, ...]:
        """Lift restrictions for as long as there is still no row, and name those that are left."""
        matters = {
            -1,
            *self.net.used_columns,
            *(r.column for r in restrictions if r.kind == "bounds"),
        }
        kept = [restriction for restriction in restrictions if restriction.column in matters]
        groups = [kept]
        while groups and time.monotonic() < self.deadline:
            group = groups.pop()  # whole groups first: most restrictions play no part
            rest = [restriction for restriction in kept if restriction not in group]
            outcome = self.search(goal, rest).run(self.deadline, first=True)
            if outcome.node is None and outcome.proved:
                kept = rest
            elif len(group) > 1:
                groups += group[len(group) // 2 :], group[: len(group) // 2]
        return tuple(restriction.describe(self.net.columns) for restriction in kept)

    def _move(self, j: int, cell: float) -> tuple[Plane, bool]:
        """Return the side that holds the rows whose column `j` has moved as to this cell."""
        start = float(self.row[j])
        if self.net.columns[j].kind == "category" or math.isnan(cell):
            return _is(j, cell), True
        if math.isnan(start):
            return _is(j, start), False
        return (_above(j, start), True) if cell > start else (_at_least(j, start), False)

    def _unchanged(self, planes: Planes, j: int, limit: Limit) -> int:
        start = float(self.row[j])
        if self.net.columns[j].kind == "category" or math.isnan(start):
            return planes.side(_is(j, start), True)
        sides = planes.side(_at_least(j, start), True) | planes.side(_above(j, start), False)
        return sides | planes.side(_is(j, math.nan), False) if None in limit.codes else sides


def _is(j: int, cell: float) -> Plane:
    term = Term(j, 1.0, "missing") if math.isnan(cell) else Term(j, 1.0, "level", int(cell))
    return Plane((term,), 0.5)


def _above(j: int, value: float) -> Plane:
    return Plane((Term(j, 1.0),), value)


def _at_least(j: int, value: float) -> Plane:
    return _above(j, math.nextafter(value, -math.inf))
