"""One net in a formulation: its scores as expressions, and its class as constraints."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from polycarve.model.outcomes import Ramp, Sum
from polycarve.model.parts import Region
from polycarve.model.planes import row_sum
from polycarve.model.terms import Condition, Input, Plane, Term
from polycarve.reasons.milp.columns import ColumnVariables, Slope
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import View, is_on_one_column, value_terms
from polycarve.reasons.milp.paths import needed_exits, rule_paths
from polycarve.reasons.milp.program import ONE, ZERO, Linear, total, weighted_sum


class Contest(NamedTuple):
    """One class beats another where `lead > threshold` if `above`, else where it is not."""

    lead: Linear
    threshold: float
    above: bool

    @property
    def advantage(self) -> Linear:
        """By how much it wins. A win needs more than 0 if `above`, and otherwise 0 will do."""
        return (self.lead - self.threshold) * (1.0 if self.above else -1.0)


class Outputs:
    """What a net gives the row that a formulation's variables describe.

    Each `require_...` method takes a flag, `when`, and asks nothing where that is 0.
    """

    def __init__(self, formulation: Formulation, view: View) -> None:
        self.formulation, self.view, self.net = formulation, view, view.net
        self._inputs: dict[Input, Linear] = {}
        self._planes: dict[int, Linear] = {}
        self._sides: dict[tuple[Condition, bool], Linear] = {}

    @cached_property
    def scores(self) -> list[Linear]:
        """Each class's points, or the predicted number. The net must give scores."""
        regions: Sequence[Region]
        if self.net.is_ordered:
            regions = (*self.net.regions, self.net.default)
            flags = self._deciding(range(len(regions)), ONE)
        else:
            regions = (self.net.default, *self.net.regions)
            flags = {r: self._holds(region) for r, region in enumerate(regions)}
        parts: list[list[Linear]] = [[] for _ in range(self.net.n_outputs)]
        for r, flag in flags.items():
            for part in () if flag.equals(0) else regions[r].sums:
                parts[part.output].append(self.formulation.product(flag, self._sum(part)))
        return [total(own) for own in parts]

    @cached_property
    def lead(self) -> Linear:
        """The predicted number, or of two classes the positive one's points less the other's."""
        if self.net.n_outputs == 1:
            return self.scores[0]
        return self.scores[self.net.positive] - self.scores[1 - self.net.positive]

    def terms(self, terms: Iterable[Term], constant: float = 0.0) -> Linear:
        """Return a constant plus some terms on the net's columns."""
        return weighted_sum(((weight, self._input(source)) for source, weight in terms), constant)

    def require_class(self, classes: Collection[int], when: Linear = ONE) -> None:
        """Ask that the label be one of the classes at these positions."""
        net, everyone = self.net, range(len(self.net.classes))
        if len(classes) == len(everyone):
            return
        if not net.gives_scores:
            labels = map(net.favoured_class, (*net.regions, net.default))
            self._deciding({r for r, label in enumerate(labels) if label in classes}, when)
            return
        # A class loses as soon as any one rival beats it.
        losers = [k for k in everyone if k not in classes]
        for winner, flag in zip(classes, self.formulation.one_of(len(classes), when), strict=True):
            for loser in losers:
                self.formulation.compare(*self.contest(winner, loser), flag)

    def require_rule(self, number: int, when: Linear = ONE) -> None:
        """Ask that the rule with this printed number fires. Rule 0 is the default."""
        if self.net.is_ordered:
            self._deciding([number - 1 if number else len(self.net.regions)], when)
            return
        for condition in self.net.numbered_region(number).conditions:
            self.formulation.program.require(self._side(condition) - when)

    def contest(self, winner: int, loser: int) -> Contest:
        """Return the comparison by which one class beats another, in a net that gives scores."""
        if len(self.net.classes) == 2:
            return Contest(self.lead, self.net.cutoff, winner == self.net.positive)
        lead = self.scores[max(winner, loser)] - self.scores[min(winner, loser)]
        return Contest(lead, 0.0, winner > loser)  # a tie goes to the earlier class

    def _deciding(self, wanted: Collection[int], when: Linear) -> dict[int, Linear]:
        """Ask that one of some ordered rules decides, and return for each a flag that it does.

        Rules count from 0, with the default last. Binary `i` says that candidate `i` or a later
        one decides. Any run of rules then takes two terms, so the program grows as the rules do.
        """
        program = self.formulation.program
        candidates: dict[int, frozenset[Condition]] = {}
        obstacles: list[tuple[tuple[Condition, ...], int]] = []  # a rule, and the next candidate
        # A label may come from any wanted rule that holds. A score must come from the first.
        harmless, last = () if self.net.gives_scores else wanted, max(wanted, default=-1)
        for r, (own, path) in zip(range(last + 1), rule_paths(self.net, harmless), strict=False):
            if r in wanted and not any(self._side(condition).equals(0) for condition in path):
                candidates[r] = path
            if r not in harmless:
                obstacles.append((own, len(candidates)))
        if not candidates:
            program.require(-when)
            return {}
        later = [when, *(self.formulation.binary() for _ in range(len(candidates) - 1)), ZERO]
        flags = {r: later[i] - later[i + 1] for i, r in enumerate(candidates)}
        for flag in flags.values():
            program.require(flag)
        runs: dict[Condition, list[tuple[float, Linear]]] = defaultdict(list)
        before: frozenset[Condition] = frozenset()
        for path, start in zip(candidates.values(), later, strict=False):
            for condition in sorted(path ^ before):
                runs[condition].append((1.0 if condition in path else -1.0, start))
            before = path
        for condition, run in runs.items():
            program.require(self._side(condition) - weighted_sum(run))
        for exits, first in needed_exits(list(candidates.values()), obstacles):
            ways = [self._side(condition) for condition in exits]
            if not any(way.equals(1) for way in ways):
                program.require(total(ways) - later[first])
        return flags

    def _column(self, j: int) -> ColumnVariables:
        return self.formulation.columns[self.view.positions[j]]

    def _slope(self, j: int, weight: float, low: float, high: float) -> Slope:
        """Return a slope that stops at the column's limits."""
        least, most = self.net.columns[j].limits or (low, high)
        return Slope(weight, max(low, least), min(high, most))

    def _input(self, source: Input) -> Linear:
        if source not in self._inputs:
            j, sloped = source.column, source.is_number
            slopes = [self._slope(j, 1.0, -math.inf, math.inf)] if sloped else []
            self._inputs[source] = self._column(j).function(self.view.reader(source), slopes)
        return self._inputs[source]

    def _plane_sum(self, p: int) -> Linear:
        if p not in self._planes:
            self._planes[p] = self.terms(self.net.planes[p].terms)
        return self._planes[p]

    def _cell_sum(self, plane: Plane, cell: float) -> float:
        """Return the sum of a plane that reads one column."""
        j = plane.terms[0].input.column
        return row_sum(self.net.columns, plane.terms, {j: self.view.own_cell(j, cell)})

    def _tests(self, j: int, conditions: Sequence[Condition], exact: bool) -> Linear:
        """Return the flag for some conditions that all read the column `j` alone."""
        tests = [(self.net.planes[p], fires) for p, fires in conditions]

        def passes(cell: float) -> float:
            return float(all((self._cell_sum(p, cell) > p.threshold) == f for p, f in tests))

        return self._column(j).function(passes, exact=exact)

    def _side(self, condition: Condition, exact: bool = False) -> Linear:
        """Return a flag that can be 1 only where a condition holds; if `exact`, just there."""
        exact = exact or (self.net.gives_scores and self.net.is_ordered)
        if (condition, exact) not in self._sides:
            p, fires = condition
            plane = self.net.planes[p]
            if is_on_one_column(plane):
                flag = self._tests(plane.terms[0].input.column, [condition], exact)
            else:
                flag = self.formulation.side(self._plane_sum(p), plane.threshold, fires, exact)
            self._sides[condition, exact] = flag
        return self._sides[condition, exact]

    def _holds(self, region: Region) -> Linear:
        """Return the flag that is 1 just where a region holds."""
        by_column, flags = defaultdict(list), []
        for condition in region.conditions:
            plane = self.net.planes[condition.plane]
            if is_on_one_column(plane):
                by_column[plane.terms[0].input.column].append(condition)
            else:
                flags.append(self._side(condition, exact=True))
        flags += [self._tests(j, own, exact=True) for j, own in by_column.items()]
        return self.formulation.all_of(flags)

    def _ramp(self, ramp: Ramp) -> Linear:
        """Return how far a ramp's plane is passed. A bend in one column needs no new variable."""
        plane = self.net.planes[ramp.plane]
        if not is_on_one_column(plane):
            return self.formulation.ramp(self._plane_sum(ramp.plane) - plane.threshold, ramp.above)
        j, sign, slopes = plane.terms[0].input.column, 1.0 if ramp.above else -1.0, []
        for _, weight in value_terms(plane.terms):
            kink = plane.threshold / weight
            span = (kink, math.inf) if sign * weight > 0 else (-math.inf, kink)
            slopes.append(self._slope(j, sign * weight, *span))
        return self._column(j).function(
            lambda cell: max(sign * (self._cell_sum(plane, cell) - plane.threshold), 0.0), slopes
        )

    def _sum(self, part: Sum) -> Linear:
        ramps = ((ramp.weight, self._ramp(ramp)) for ramp in part.ramps)
        return weighted_sum([(1.0, self.terms(part.terms, part.constant)), *ramps])
