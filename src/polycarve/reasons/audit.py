"""Prove or refute a statement about a model, over all inputs.

"All inputs" takes in every number, whole or not, empty cells and unseen levels. `bounds` narrows
that to a range or a list of levels for some columns, and `missing=False` leaves out empty cells.

Tests on one column are handled exactly. A proof leaves out only rows that are nearer to a plane of
several columns than about 1e-7 of a column's spread. Each counter-example is checked by `predict`.
"""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index, column_indices
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Structure
from polycarve.model.text import format_level, format_name, numbered_region
from polycarve.reasons import arguments, goals
from polycarve.reasons.features import PRESENT, Limit
from polycarve.reasons.limits import bound_restrictions, format_cell, scale_of
from polycarve.reasons.pairing import on_common_columns, with_premise, with_twin
from polycarve.reasons.relaxation import TOLERANCE
from polycarve.reasons.rounding import rounded
from polycarve.reasons.search import Search
from polycarve.reasons.sides import Planes
from polycarve.reasons.tallies import inside, outside
from polycarve.tables.encode import decode
from polycarve.tables.schema import UNSEEN, Column, Level, LevelIndex

__all__ = ["Verdict", "agree", "always", "ignores", "never_fires"]

Row = dict[str, Level | None]
Bounds = Mapping[str, Any] | Literal["training"] | None
_Evidence = tuple[tuple[Row, ...], tuple[Level, ...]]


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
        If refuted, the label of each row, or for `agree` each model's label.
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
            return f"Refuted: {self.statement}.\n{self._shown}"
        tolerance = f" (to a tolerance of {self.tolerance:g})" if self.tolerance else ""
        return f"Proved{tolerance}: {self.statement}."

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        return {name: value for name, value in vars(self).items() if name != "_shown"}


def always(
    model: Any,
    label: Level,
    when: str = "",
    *,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "whenever these conditions hold, the label is `label`".

    Parameters
    ----------
    model : PolytopeNet or fitted PolytopeClassifier
    label : one of the model's classes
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
    k = class_index(net, label)
    if not isinstance(when, str):
        raise PolycarveError("when must be text, such as 'age > 30'. Give ranges in bounds.")
    when = " ".join(when.strip().splitlines())
    both, premise = with_premise(net, when)
    scope = _Scope(both, bounds, missing, time_limit)
    given = goals.has_class(scope.planes, premise, 1)
    if when and scope.verdict("", given, lambda row: None):
        raise PolycarveError(f"No row within the bounds has {when}. Correct the conditions.")

    def check(row: np.ndarray) -> _Evidence | None:
        cells = decode(both.columns, row)
        return ((cells,), (found,)) if (found := _label(net, cells)) != net.classes[k] else None

    statement = f"the label is {format_level(net.classes[k])} "
    statement += f"whenever {when}" if when else "for every row"
    goal = goals.both(given, goals.lacks_class(scope.planes, both, k))
    return scope.verdict(statement, goal, check)


def ignores(
    model: Any,
    column: str,
    *,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "changing only `column` never changes the label". The rest is as in `always`."""
    net = as_net(model)
    (j,) = column_indices(net, [column])
    first, second = with_twin(net, j)
    scope = _Scope(net, bounds, missing, time_limit)
    scope.columns = first.columns
    if j in scope.bounds:
        scope.bounds[len(net.columns)] = scope.bounds[j]

    def check(row: np.ndarray) -> _Evidence | None:
        other = row[:-1].copy()
        other[j] = row[-1]
        rows = decode(net.columns, row[:-1]), decode(net.columns, other)
        labels = tuple(_label(net, cells) for cells in rows)
        return (rows, labels) if labels[0] != labels[1] else None

    goal = goals.differ(scope.planes, first, second) if j in net.used_columns else []
    return scope.verdict(f"{format_name(net.columns[j].name)} never changes the label", goal, check)


def agree(
    model: Any,
    other: Any,
    *,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "these two models give every row the same label". Other arguments are as in `always`.

    Columns are matched by name, and levels and classes by value.
    """
    nets = as_net(model), as_net(other)
    first, second = on_common_columns(*nets)

    def check(row: np.ndarray) -> _Evidence | None:
        cells = decode(first.columns, row)
        a, b = (_label(net, cells) for net in nets)
        return ((cells,), (a, b)) if LevelIndex([b]).find(a) == UNSEEN else None

    scope = _Scope(first, bounds, missing, time_limit)
    return scope.verdict("the two models agree", goals.differ(scope.planes, first, second), check)


def never_fires(
    model: Any,
    rule: int,
    *,
    bounds: Bounds = None,
    missing: bool = True,
    time_limit: float | None = 60.0,
) -> Verdict:
    """Audit "the rule with this number never fires". Other arguments are as in `always`.

    With `first`, a rule fires when it decides the row, and rule 0 is `otherwise`.
    """
    net = as_net(model)
    region, voting = numbered_region(net, rule), net.combine == "vote"
    earlier = () if voting else net.regions[: rule - 1] if rule else net.regions
    scope = _Scope(net, bounds, missing, time_limit)
    own, *shadows = scope.planes.polytopes(net, (region, *earlier))

    def check(row: np.ndarray) -> _Evidence | None:
        cells, fired = decode(net.columns, row), net.apply(row[None], encoded=True)[0]
        fires = (not rule or fired[rule - 1]) if voting else fired == rule
        return ((cells,), (_label(net, cells),)) if fires else None

    statement = f"{f'rule {rule}' if rule else 'the default'} never fires"
    return scope.verdict(statement, [(inside(own), outside(shadows))], check)


def _label(net: PolytopeNet, cells: Row) -> Level:
    return net.classes[net.predict_index(cells)[0]]


class _Scope:
    """The inputs over which a statement is audited."""

    def __init__(
        self, net: Structure, bounds: Bounds, missing: bool, time_limit: float | None
    ) -> None:
        self.columns: Sequence[Column] = net.columns
        self.planes = Planes()
        self.bounds = {j: value for _, j, value in bound_restrictions(net, bounds)}
        self._used = net.used_columns
        self._blank = [None] if missing else []
        self._deadline = time.monotonic() + arguments.seconds(time_limit)

    def _limit(self, j: int) -> Limit:
        column = self.columns[j]
        if column.kind == "category":
            return Limit(self.bounds.get(j, [*range(len(column.levels)), UNSEEN, *self._blank]))
        if j in self.bounds:
            return Limit([PRESENT], scale_of(column, None), *self.bounds[j])
        return Limit([PRESENT, *self._blank], scale_of(column, None))

    def verdict(
        self, statement: str, against: goals.Goal, check: Callable[[np.ndarray], _Evidence | None]
    ) -> Verdict:
        """Look for a row that meets the goal `against`; if there is none, that is the proof."""
        read = sorted({term.column for plane in self.planes for term in plane.terms})
        # Starting from a typical row keeps a counter-example plausible.
        typical = [
            c.fill if c.kind == "number" else 0 if c.levels else UNSEEN for c in self.columns
        ]
        limits = {j: self._limit(j) for j in (*read, *self.bounds)}
        search = Search(self.columns, self.planes, against, np.array(typical, float), limits)
        node, _, proved = search.run(self._deadline, first=True)
        statement += " within the bounds" * bool(self.bounds)
        statement += ", if no cell is empty" * (not self._blank)
        if node is None:
            tolerance = TOLERANCE if search.space.oblique and proved else 0.0
            return Verdict(statement, "proved" if proved else "unknown", tolerance=tolerance)
        evidence = check(search.space.as_row(rounded(search, node, extra=0.5)))
        if evidence is None:
            return Verdict(statement, "unknown")
        rows, labels = evidence
        columns = {
            self.columns[j].name: self.columns[j] for j in sorted({*limits, *self._used})
        }.values()
        lines = []
        for column in columns:
            cells = dict.fromkeys(format_cell(column, row[column.name]) for row in rows)
            lines.append(f"  {format_name(column.name)}: {' against '.join(cells)}")
        head = f"A counter-example, labelled {' against '.join(map(format_level, labels))}:"
        return Verdict(statement, "refuted", rows, labels, _shown="\n".join([head, *lines]))
