"""The cheapest change to a row that gives it another class, or a number in a range."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.model.arguments import class_index, column_indices, whole_number
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Slab
from polycarve.reasons import arguments
from polycarve.reasons.arguments import Cell
from polycarve.reasons.changes import Change, Counterfactual
from polycarve.reasons.logic.conflicts import conflict
from polycarve.reasons.logic.counts import Count, moves_alike
from polycarve.reasons.logic.demands import Demand, HasClass, InRange, in_slabs
from polycarve.reasons.milp.domains import Bounds, is_amount, read_domains
from polycarve.reasons.milp.outline import View
from polycarve.reasons.restrictions import Restriction, Restrictions
from polycarve.reasons.search.cost import Cost
from polycarve.reasons.search.question import Question, Result
from polycarve.reasons.search.rounding import rounded
from polycarve.reasons.search.tree import Answer
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column, Level

# Each change is a task for somebody. It is idle unless it saves this share of the cost, and also
# this much, which is a tenth of a column's spread.
_IDLE_SHARE, _IDLE_COST = 0.05, 0.1


class _LeftSlab(Exception):
    """An answer lies outside the data polytope, which its search left out."""


def counterfactual(
    model: Any,
    row: Any,
    to: Level | tuple[float | None, float | None] | None = None,
    *,
    scale: Mapping[str, float] | Sequence[float] | float | None = None,
    frozen: Iterable[str] = (),
    bounds: Bounds = None,
    rising: Iterable[str] = (),
    falling: Iterable[str] = (),
    integer: Iterable[str] | None = None,
    max_changes: int | None = None,
    allow_missing: bool = False,
    extrapolate: bool = False,
    allow_codes: bool = False,
    free_dummies: bool = False,
    allow_idle: bool = False,
    count: int = 1,
    time_limit: float | None = 10.0,
) -> Counterfactual:
    """Find the cheapest change to a row that gives it the class `to`, or a number in that range.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    row : dict by column, sequence, pandas Series or table of one row
    to : a class or (low, high), optional
        By default, any class but the row's own. A regressor needs a range, with None for an
        open end.
    scale : dict by column, sequence or float, optional
        A change costs |change| / scale, and a switch of level 1 / scale. A column left out has
        its spread in training, or 1. Ordered levels move by steps. Filling or emptying a number
        costs 1, plus the distance from the value that stands in for a missing one.
    frozen : column names
        These keep their values.
    bounds : dict by column or "training", optional
        `(low, high)` for a number, with None for an end that you leave to the default; the
        allowed levels for a category. "training" also brings a row that starts outside the
        training ranges into them. An empty cell may stay empty.
    rising, falling : column names
        Numbers or ordered levels that may only rise, or only fall.
    integer : column names, optional
        Numbers that may change only to whole values. By default, those that were whole in
        training, and dates if there was none.
    max_changes : int, optional
        The most columns that may change.
    allow_missing : bool
        Whether emptying a cell is a possible change.
    extrapolate : bool
        Let a fitted model's numbers leave their training ranges, which by default are widened
        only to take in the row, and let a row that starts in the data polytope leave it.
    allow_codes : bool
        Let a number change to a special code.
    free_dummies : bool
        Let dummy columns change one by one. By default exactly one of each set stays on.
    allow_idle : bool
        Give a fitted model's very cheapest answer. By default a change is dropped if the other
        changes can do without it for 5% more cost, or for 0.1.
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
    cost = Cost(net.columns, encoded, arguments.scales(net, scale))
    goal, wanted = _goal(net, cost, to), whole_number("count", count, 1)
    held, up, down = (column_indices(net, names) for names in (frozen, rising, falling))
    whole = None if integer is None else column_indices(net, integer)

    def adviser(slabs: Sequence[Slab]) -> _Adviser:
        rules = Restrictions(net, cost, read_domains(net, bounds), slabs)
        usually_whole = (j for j in rules.movable if _is_whole(net.columns[j]))
        restrictions = [
            *rules.whole(list(usually_whole) if whole is None else whole),
            *([] if allow_missing else [rules.no_emptying()]),
            *([] if allow_codes else [rules.no_codes()]),
            *([] if free_dummies else rules.one_dummy_on()),
            *(rules.training_ranges() if net.training and not extrapolate else []),
            *rules.data_polytope(),
            *rules.given_bounds(),
            *rules.one_way("rising", up),
            *rules.one_way("falling", down),
            *rules.frozen(held),
        ]
        if max_changes is not None:
            restrictions.append(rules.few_changes(whole_number("max_changes", max_changes, 0)))
        drops_idle = bool(net.training) and not allow_idle
        return _Adviser(rules, restrictions, [goal], cells, deadline, drops_idle)

    # Most answers keep to the data polytope unasked, and a search without it is far quicker.
    slabs = [] if extrapolate else _slabs_round(net, encoded)
    try:
        return adviser(()).advise(wanted, watched=slabs)
    except _LeftSlab:
        return adviser(slabs).advise(wanted)


def _slabs_round(net: PolytopeNet, row: np.ndarray) -> list[Slab]:
    """Return the slabs on several columns that hold an encoded row; none if it starts outside."""
    slabs = net.data_polytope.slabs if net.data_polytope else ()
    if not in_slabs(net, slabs, row[None])[0]:
        return []
    related = (slab for slab in slabs if len(slab.columns) > 1)
    return [s for s in related if all(is_amount(net.columns[j], row[j]) for j in s.columns)]


def _is_whole(column: Column) -> bool:
    return column.kind == "number" and (column.integer or (column.date and column.scale is None))


def _goal(net: PolytopeNet, cost: Cost, to: Any) -> Demand:
    view = View.of(net)
    if net.is_regressor:
        return InRange(view, *arguments.number_range(to))
    if to is None:
        return HasClass.other_than(view, net.predict_index(cost.origin[None], encoded=True)[0])
    return HasClass(view, (class_index(net, to),))


@dataclass
class _Adviser:
    """Answers one request. `demands` starts with the goal, and grows with each answer."""

    rules: Restrictions
    restrictions: list[Restriction]
    demands: list[Demand]
    cells: dict[str, Cell]
    deadline: float
    drops_idle: bool

    def advise(self, count: int, watched: Sequence[Slab] = ()) -> Counterfactual:
        """Return the cheapest answer with up to `count - 1` alternatives, or why there is none.

        Raise `_LeftSlab` as soon as an answer is outside one of the `watched` slabs.
        """
        cost = self.rules.cost
        answers: list[Counterfactual] = []
        while len(answers) < count:
            question = self.rules.question(self.demands, self.restrictions)
            result = question.solve(self.deadline)
            if result.answer is None:
                break
            self._watch(result.answer, watched)
            answer = self._without_idle(question, result.answer)
            short = rounded(question, answer)
            self._watch(short, watched)
            answers.append(self._described(short, result, trimmed=answer is not result.answer))
            moves = [
                moves_alike(j, cost.columns[j], float(cost.origin[j]), float(short.row[j]))
                for j in cost.changed(short.row)
            ]
            if not moves:
                break
            self.demands.append(Count(moves, 0, len(moves) - 1))
        if answers:
            return replace(answers[0], alternatives=tuple(answers[1:]))
        if result.proved:
            return Counterfactual("infeasible", blockers=self._blockers())
        return Counterfactual("unknown", lower_bound=result.bound)

    def _watch(self, answer: Answer, slabs: Sequence[Slab]) -> None:
        if not in_slabs(self.rules.net, slabs, answer.row[None])[0]:
            raise _LeftSlab

    def _without_idle(self, question: Question, answer: Answer) -> Answer:
        """Drop each change, the smallest first, that the other changes can cheaply make up for."""
        cost = question.cost
        changes = cost.changed(answer.row) if self.drops_idle else []
        for j in sorted(changes, key=lambda j: cost.of_cell(j, answer.row[j])):
            changed = set(cost.changed(answer.row))
            if j in changed and len(changed) > 1:
                ceiling = answer.cost + max(_IDLE_SHARE * answer.cost, _IDLE_COST)
                fewer = question.changing_only(changed - {j}).solve(self.deadline, ceiling)
                answer = fewer.answer or answer
        return answer

    def _described(self, answer: Answer, result: Result, trimmed: bool) -> Counterfactual:
        net, moved, goal = self.rules.net, self.rules.cost.changed(answer.row), self.demands[0]
        columns, rows = tuple(net.columns[j] for j in moved), answer.row[None]
        after = decode(columns, answer.row[moved])
        return Counterfactual(
            "optimal" if result.proved else "feasible",
            self.cells | after,
            None if net.is_regressor else net.classes[net.predict_index(rows, encoded=True)[0]],
            float(net.predict(rows, encoded=True)[0]) if net.is_regressor else None,
            {name: Change(self.cells[name], cell) for name, cell in after.items()},
            answer.cost,
            min(result.bound, answer.cost),
            _columns=columns,
            _wanted=(goal.low, goal.high) if isinstance(goal, InRange) else (),
            _trimmed=trimmed,
        )

    def _blockers(self) -> tuple[str, ...]:
        """Name restrictions that together rule every row out."""

        def rule_out_all(rest: list[Restriction]) -> bool:
            result = self.rules.question(self.demands, rest).solve(self.deadline, any_row=True)
            return result.answer is None and result.proved

        return tuple(own.words for own in conflict(self.restrictions, rule_out_all, self.deadline))
