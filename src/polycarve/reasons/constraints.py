"""The statement "the model predicts class c" as mixed-integer linear constraints."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index, column_indices
from polycarve.model.net import as_net
from polycarve.reasons import arguments, goals
from polycarve.reasons.program import Builder, Constraint, Program, Variable
from polycarve.reasons.sides import Planes, bits, opposite
from polycarve.reasons.tallies import Ranking, Tally
from polycarve.tables.schema import Level


def class_constraints(
    model: Any,
    label: Level,
    bounds: Mapping[str, Any] | None = None,
    *,
    integer: Iterable[str] = (),
    missing: Iterable[str] = (),
    margin: float = 1e-5,
) -> Program:
    """State "the model predicts `label`" as mixed-integer linear constraints.

    Parameters
    ----------
    model : PolytopeNet or fitted PolytopeClassifier
    label : one of the model's classes
    bounds : dict by column, optional
        For a number `(low, high)`, with None for no bound; equal ends fix it. For a category,
        the levels that it may take (None among them for missing); by default every listed
        level, and "some other level" too unless the net was fitted.
    integer : names of number columns that take whole values only
    missing : names of columns whose cell may be empty
    margin : float
        How far inside each plane a solution must be, as a share of the most that one column's
        spread moves the plane's sum. A condition that a binary switches adds up to 2e-4 for the
        solver's integrality tolerance. Whole weights on whole inputs need and get no margin.

    Returns
    -------
    Program
        Every number column has one "value" variable, and every category its "level" binaries.

    Raises
    ------
    PolycarveError
        If a bound is needed but not given (it names the columns), or if it is plain that no row
        within the bounds has the class.
    """
    net = as_net(model)
    planes = Planes()
    (case,) = goals.has_class(planes, net, class_index(net, label))
    if not 0 < margin < math.inf:
        raise PolycarveError(f"margin is {margin!r}. Give a positive number.")
    builder = Builder(net, margin)
    given = arguments.by_column(net, bounds, "bounds")
    whole, optional = (set(column_indices(net, names)) for names in (integer, missing))
    for j, column in enumerate(net.columns):
        if column.kind == "number":
            ends = arguments.number_bounds(column, given.get(j, (None, None)))
            builder.add_number(j, *ends, j in whole, j in optional)
        else:
            known = arguments.known_codes(net, column)
            codes = arguments.level_codes(column, given[j]) if j in given else known
            builder.add_category(j, dict.fromkeys([*codes, *[None] * (j in optional)]))
    if not all(map(_Logic(builder, planes).add, case)):
        raise PolycarveError(
            f"The model predicts {label!r} for no row within these bounds. Widen them, or choose "
            "another class."
        )
    if builder.unbounded:
        names = ", ".join(repr(net.columns[j].name) for j in sorted(builder.unbounded))
        raise PolycarveError(
            f"A choice between rules needs finite bounds on {names}. Give each a (low, high)."
        )
    return Program(net, tuple(builder.variables), tuple(builder.constraints))


class _Logic:
    """States tallies and rankings over a binary for each side that needs one."""

    def __init__(self, builder: Builder, planes: Planes) -> None:
        self._builder, self._planes = builder, list(planes)
        self._known = 0  # the sides that the bounds decide
        for p, fires in enumerate(map(builder.settled, planes)):
            self._known |= (fires is not None) << 2 * p + (not fires)
        self._flags: dict[int, int] = {}
        self._regions: dict[tuple[int, bool], int] = {}

    def add(self, demand: Tally | Ranking) -> bool:
        """Add a demand, or return False if the bounds alone rule it out."""
        return self._add_tally(demand) if isinstance(demand, Tally) else self._add_ranking(demand)

    def _add_tally(self, tally: Tally) -> bool:
        items, need = [], tally.least  # points for being inside, or outside, a polytope
        for sides, against, points in tally.items:
            if not against & self._known:
                if sides := sides & ~self._known:
                    items.append((sides, points > 0, abs(points)))
                need -= points if points < 0 or not sides else 0
        spare = sum(points for *_, points in items) - need
        if need <= 0 or spare < 0:
            return spare >= 0
        terms: dict[int, float] = defaultdict(float)
        for sides, within, points in items:
            if points > spare and (within or sides.bit_count() == 1):
                for side in bits(sides if within else opposite(sides)):
                    self._impose(side, None)  # no choice, so no binary and no big-M
                need -= points
            else:
                terms[self._region(sides, within)] += points
        if need > 0:
            self._builder.constraints.append(Constraint(dict(terms), need))
        return True

    def _add_ranking(self, ranking: Ranking) -> bool:
        """Choose a wanted rule that holds the row, with no unwanted one before it that does.

        Binary `i` is 1 if the choice is wanted rule `i` or a later one, so that any run of rules
        takes two terms and the program grows only as the rules do. The first is a constant 1.
        """
        choices: list[int] = []
        bars: list[tuple[int, int]] = []  # the ways out of a rule, and the next wanted rule
        for sides, against, wanted, _ in ranking.rules:
            if against & self._known:
                continue
            if not wanted:
                bars.append((opposite(sides & ~self._known), len(choices)))
            elif sides & ~self._known:
                choices.append(sides & ~self._known)
            else:  # it holds every row, and so stands for the wanted rules just before it
                choices[bars[-1][1] if bars else 0 :] = [0]
            if not sides & ~self._known:
                break
        later = [None, *(self._builder.new(Variable("case")) for _ in choices[1:])]
        for i in range(2, len(choices)):
            self._require([], {later[i]: 1, later[i - 1]: -1})
        runs: dict[int, dict[int | None, float]] = defaultdict(dict)
        for start, before, sides in zip(later, [0, *choices], choices, strict=False):
            for side in bits(before ^ sides):
                runs[side][start] = 1 if sides >> side & 1 else -1
        for side, chosen in runs.items():
            self._require([side], chosen)
        for exits, start in bars:
            if start < len(choices):
                self._require(list(bits(exits)), {later[start]: 1})
        return bool(choices)

    def _require(self, sides: list[int], when: Mapping[int | None, float]) -> None:
        """Ask for one of some sides whenever a sum of binaries is 1. None is the constant 1."""
        if len(sides) == 1 and when == {None: 1}:
            self._impose(sides[0], None)
            return
        terms = {self._flag(side): 1.0 for side in sides}
        terms |= {index: -weight for index, weight in when.items() if index is not None}
        self._builder.constraints.append(Constraint(terms, when.get(None, 0)))

    def _region(self, sides: int, within: bool) -> int:
        """Return a binary that may be 1 only if the row is within, or outside, a polytope."""
        needed = list(bits(sides if within else opposite(sides)))
        if len(needed) == 1:
            return self._flag(needed[0])
        if (sides, within) not in self._regions:
            index = self._regions[sides, within] = self._builder.new(Variable("region"))
            for group in [[side] for side in needed] if within else [needed]:
                self._require(group, {index: 1})
        return self._regions[sides, within]

    def _flag(self, side: int) -> int:
        """Return a binary that may be 1 only if the row is on a side."""
        if side not in self._flags:
            index = self._flags[side] = self._builder.new(Variable("side"))
            self._impose(side, index)
            if side ^ 1 in self._flags:
                both = {index: 1.0, self._flags[side ^ 1]: 1.0}
                self._builder.constraints.append(Constraint(both, high=1))
        return self._flags[side]

    def _impose(self, side: int, switch: int | None) -> None:
        self._builder.impose(self._planes[side // 2], side % 2 == 0, switch)
