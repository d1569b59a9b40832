"""Prove or refute a statement about a model, over all inputs.

"All inputs" takes in every number, whole or not, empty cells, codes and unseen levels. `bounds`
narrows that to a range or some levels for some columns, and `missing=False` leaves out empty cells.

Tests on one column are handled exactly. A proof leaves out only rows that are nearer to the
border of a sum than about 1e-7 of a column's spread. The model checks each counter-example.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index, column_indices
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Structure
from polycarve.model.text import format_level, format_name, format_number
from polycarve.reasons import arguments
from polycarve.reasons.logic.demands import Demand, HasClass, InRange, RuleFires
from polycarve.reasons.logic.disagreement import disagreements
from polycarve.reasons.logic.pairing import on_common_columns, premise, with_twin
from polycarve.reasons.milp.domains import AMOUNTS, Bounds, Domain, distinct, empty, read_domains
from polycarve.reasons.milp.outline import View
from polycarve.reasons.search.cost import Cost
from polycarve.reasons.search.question import Question
from polycarve.reasons.search.rounding import rounded
from polycarve.reasons.search.tree import Answer
from polycarve.reasons.words import format_cell, format_range, format_short
from polycarve.tables.encode import decode
from polycarve.tables.schema import UNSEEN, Column, Level

__all__ = ["Verdict", "agree", "always", "ignores", "never_fires"]

Row = dict[str, Level | None]
_ROUNDING_COST = 0.5  # a counter-example need not be near anything, so short numbers come first


@dataclass(frozen=True)
class Verdict:
    """The result of an audit. It is true only if the statement is proved.

    Attributes
    ----------
    statement : str
    status : {"proved", "refuted", "unknown"}
        "unknown" means that the search stopped early, and proves nothing.
    rows : tuple of dict
        If refuted, the counter-example: one row, or for `ignores` two that differ in one column.
    labels : tuple
        If refuted, the label or number of each row, or for `agree` that of each model.
    tolerance : float
        If proved, how near to a plane a row may be that was left out, as a share of a column's
        spread; 0 if none was.
    """

    statement: str
    status: Literal["proved", "refuted", "unknown"]
    rows: tuple[Row, ...] = ()
    labels: tuple[Level, ...] = ()
    tolerance: float = 0.0
    _shown: str = field(default="", repr=False, compare=False)

    @property
    def counterexample(self) -> Row | None:
        """A row that refutes the statement, if one was found."""
        return self.rows[0] if self.rows else None

    def __bool__(self) -> bool:
        return self.status == "proved"

    def __str__(self) -> str:
        if self.status == "unknown":
            return f"Neither proved nor refuted before the search stopped: {self.statement}."
        if self.status == "refuted":
            return f"Refuted: it is not true that {self.statement}.\n{self._shown}"
        tolerance = f" (to a tolerance of {self.tolerance:g})" if self.tolerance else ""
        return f"Proved{tolerance}: {self.statement}."

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        return {name: value for name, value in vars(self).items() if name != "_shown"}


def always(
    model: Any,
    label: Level | tuple[float | None, float | None],
    when: str = "",
    *,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "whenever these conditions hold, the label is `label`".

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    label : a class or (low, high)
        For a regressor, the range of the prediction: `(None, 60)` says "never above 60".
    when : str
        Conditions as rules print them: `age > 30 and job in {"clerk"}`. As in a rule, a missing
        number counts as the value that stands in for it.
    bounds : dict by column or "training", optional
        `(low, high)` for a number, which is then not missing; the levels for a category.
    missing : bool
        Whether the cells of the other columns may be empty.
    time_limit : float or None
        Seconds, after which the verdict is "unknown".

    Returns
    -------
    Verdict

    Raises
    ------
    PolycarveError
        If no row meets the conditions, so that the statement would be true but empty.
    """
    net = as_net(model)
    if not isinstance(when, str):
        raise PolycarveError("when must be text, such as 'age > 30'. Give ranges in bounds.")
    when = " ".join(when.strip().splitlines())
    views = on_common_columns(net, premise(net, when)) if when else (View.of(net),)
    scope = _Scope(views[0].columns, bounds, missing, time_limit)
    given = [HasClass(view, (1,)) for view in views[1:]]
    if given and scope.verdict("", [given], []):
        raise PolycarveError(f"No row within the bounds has {when}. Correct the conditions.")
    broken: Demand
    if net.is_regressor:
        low, high = scope.ends = arguments.number_range(label)
        claim = f"the prediction is {format_range(low, high)}"
        broken = InRange(views[0], low, high, inside=False)
    else:
        k = class_index(net, label)
        claim = f"the label is {format_level(net.classes[k])}"
        broken = HasClass.other_than(views[0], k)
    statement = f"{claim} whenever {when}" if when else f"{claim} for every row"
    return scope.verdict(statement, [[*given, broken]], views[:1])


def ignores(
    model: Any,
    column: str,
    *,
    within: float = 0.0,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "changing only `column` never changes the label". The rest is as in `always`.

    For a regressor, it never changes the prediction by more than `within`.
    """
    net = as_net(model)
    (j,) = column_indices(net, [column])
    views = with_twin(net, j)
    scope = _Scope(net.columns, bounds, missing, time_limit)
    scope.add_twin(j)
    what = "prediction" if net.is_regressor else "label"
    statement = f"{format_name(net.columns[j].name)} never changes the {what}"
    statement += _allowance(net, within, " by more than")
    cases = disagreements(*views, within) if j in net.used_columns else ()
    return scope.verdict(statement, cases, views)


def agree(
    model: Any,
    other: Any,
    *,
    within: float = 0.0,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "these two models give every row the same label". Other arguments are as in `always`.

    Two regressors agree if their predictions are at most `within` apart. Columns are matched by
    name, and levels and classes by value.
    """
    first, second = as_net(model), as_net(other)
    if first.is_regressor != second.is_regressor:
        raise PolycarveError(
            "One model predicts a class and the other a number. Compare like with like."
        )
    views = on_common_columns(first, second)
    scope = _Scope(views[0].columns, bounds, missing, time_limit)
    statement = "the two models agree" + _allowance(first, within, " to within")
    return scope.verdict(statement, disagreements(*views, within), views)


def never_fires(
    model: Any,
    rule: int,
    *,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "the rule with this number never fires". Other arguments are as in `always`.

    An ordered rule fires when it decides the row, and rule 0 is `otherwise`.
    """
    view = View.of(as_net(model))
    view.net.numbered_region(rule)
    scope = _Scope(view.columns, bounds, missing, time_limit)
    statement = f"{f'rule {rule}' if rule else 'the default'} never fires"
    return scope.verdict(statement, [[RuleFires(view, rule)]], [view])


def _allowance(net: PolytopeNet, within: float, words: str) -> str:
    """Check the argument `within`, and return it in words."""
    return f"{words} {format_number(float(within))}" if arguments.allowance(net, within) else ""


def _typical_cell(column: Column) -> float:
    if column.kind == "number":
        return column.fill
    return round(column.fill) if column.levels else UNSEEN


class _Scope:
    """The inputs over which a statement is audited."""

    def __init__(
        self, columns: Sequence[Column], bounds: Bounds, missing: bool, time_limit: float | None
    ) -> None:
        self._columns, self._named = list(columns), len(columns)
        self._bounds = read_domains(Structure(tuple(columns), ()), bounds)
        self._missing = missing
        self._deadline = time.monotonic() + arguments.seconds(time_limit)
        self.ends: Sequence[float] = ()  # that a printed prediction must stay beyond

    def add_twin(self, j: int) -> None:
        """Add a last column that is a second copy of column `j`."""
        self._columns.append(self._columns[j])
        if j in self._bounds:
            self._bounds[self._named] = self._bounds[j]

    def _domain(self, j: int) -> Domain:
        column = self._columns[j]
        given = self._bounds.get(j)
        blank = empty(column) if self._missing else ()
        if column.kind == "category":
            unseen = () if column.required else (UNSEEN,)
            return given or Domain(distinct([*range(len(column.levels)), *unseen, *blank]))
        domain = given or AMOUNTS._replace(states=blank)
        codes = (code for code in column.special if domain.low <= code <= domain.high)
        return domain._replace(states=(*domain.states, *codes))

    def verdict(
        self, statement: str, cases: Iterable[Sequence[Demand]], views: Sequence[View]
    ) -> Verdict:
        """Look for a row that meets all the demands of some case. If none does, that is proof."""
        statement += " within the bounds" if self._bounds else ""
        statement += "" if self._missing else ", if no cell is empty"
        # Starting from a typical row keeps a counter-example plausible.
        cost = Cost(self._columns, np.array(list(map(_typical_cell, self._columns)), float))
        proved, tolerance, late = True, 0.0, False
        for demands in cases:
            if late:
                return Verdict(statement, "unknown")
            question = Question(demands, cost, self._domain, self._bounds)
            result = question.solve(self._deadline, any_row=True)
            if result.answer is not None:
                return self._refuted(statement, question, result.answer, views)
            proved, tolerance = proved and result.proved, max(tolerance, result.tolerance)
            late = time.monotonic() > self._deadline
        if proved:
            return Verdict(statement, "proved", tolerance=tolerance)
        return Verdict(statement, "unknown")

    def _refuted(
        self, statement: str, question: Question, answer: Answer, views: Sequence[View]
    ) -> Verdict:
        row = rounded(question, answer, _ROUNDING_COST).row
        if len(self._columns) == self._named:
            rows = [decode(self._columns, row)]
        else:
            rows = [decode(view.net.columns, row[view.positions]) for view in views]
        given = (view.net.predict(view.own_rows(row[None]), encoded=True) for view in views)
        labels = tuple(labels.tolist()[0] for labels in given)
        shown = self._shown(rows, labels, question, views)
        return Verdict(statement, "refuted", tuple(rows), labels, _shown=shown)

    def _shown(
        self, rows: Sequence[Row], labels: Sequence[Any], question: Question, views: Sequence[View]
    ) -> str:
        if views and views[0].net.is_regressor:
            texts = (
                format_short(value, *self.ends, *labels[:k], *labels[k + 1 :])
                for k, value in enumerate(labels)
            )
            lines = [f"A counter-example, predicted {' against '.join(texts)}:"]
        else:
            lines = [f"A counter-example, labelled {' against '.join(map(format_level, labels))}:"]
        for column in (self._columns[j] for j in question.domains if j < self._named):
            cells = dict.fromkeys(format_cell(column, row[column.name]) for row in rows)
            lines.append(f"  {format_name(column.name)}: {' against '.join(cells)}")
        return "\n".join(lines)
