"""The ways in which two nets can disagree on a row, as cases that are searched one by one.

Audits mostly compare nets that are nearly the same: a net and its edit, or a net and itself with
one cell changed. Each case names a place where they differ, so what they share costs no search.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

import numpy as np

from polycarve.model.parts import Region
from polycarve.model.terms import Term
from polycarve.reasons.logic.demands import Demand, HasClass, RuleFires
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import Outline, View
from polycarve.reasons.milp.outputs import Outputs
from polycarve.tables.schema import LevelIndex


@dataclass(frozen=True)
class _OnTwoNets(Demand):
    first: View
    second: View

    def note(self, outline: Outline) -> None:
        outline.add_net(self.first)
        outline.add_net(self.second)


@dataclass(frozen=True)
class NumbersDiffer(_OnTwoNets):
    """Two regressors' numbers are more than `within` apart."""

    within: float

    def impose(self, formulation: Formulation) -> None:
        gap = Outputs(formulation, self.first).lead - Outputs(formulation, self.second).lead
        formulation.require_outside(gap, -self.within, self.within, apart=True)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.abs(self.first.predict(rows) - self.second.predict(rows)) > self.within


@dataclass(frozen=True)
class Overturned(_OnTwoNets):
    """The first net's scores give the class `k`, and the second's give another.

    `twins` has the position of each of the first net's classes among the second's.
    """

    k: int
    twins: tuple[int, ...]

    def impose(self, formulation: Formulation) -> None:
        first, second = Outputs(formulation, self.first), Outputs(formulation, self.second)
        first.require_class([self.k])
        rivals = [rival for rival in range(len(self.twins)) if rival != self.k]
        for rival, flag in zip(rivals, formulation.one_of(len(rivals)), strict=True):
            won = first.contest(self.k, rival)
            lost = second.contest(self.twins[rival], self.twins[self.k])
            formulation.compare(*lost, flag)
            # This follows from the two wins, but all that the nets share cancels in it.
            swing, strict = won.advantage + lost.advantage, won.above or lost.above
            formulation.compare(swing if strict else -swing, 0.0, strict, flag, apart=True)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        own = self.first.predict(rows) == self.k
        return own & (self.second.predict(rows) != self.twins[self.k])


def disagreements(first: View, second: View, within: float) -> Iterator[list[Demand]]:
    """Yield lists of demands. The nets disagree on just those rows that meet some list."""
    if not (first.net.is_ordered and second.net.is_ordered and _decide_alike(first, second)):
        yield from _by_outcome(first, second, within)
        return
    # If rules that the nets share decide in both, it is the same rule, and they agree.
    keys = [[_rule_key(v, r) for r in (*v.net.regions, v.net.default)] for v in (first, second)]
    blocks = SequenceMatcher(None, keys[0], keys[1], autojunk=False).get_matching_blocks()
    for side, (view, other) in enumerate([(first, second), (second, first)]):
        shared = {block[side] + step for block in blocks for step in range(block.size)}
        for r in sorted(set(range(len(keys[side]))) - shared):
            number = (r + 1) % len(keys[side])
            label = view.net.numbered_region(number).label
            cases: Iterable[list[Demand]]
            if label:
                cases = [[HasClass.other_than(other, _twins(view, other)[label.index])]]
            else:
                cases = _by_outcome(view, other, within)
            yield from ([RuleFires(view, number), *case] for case in cases)
        if not shared:  # the first net's rules have covered every row
            return


def _by_outcome(first: View, second: View, within: float) -> Iterator[list[Demand]]:
    if first.net.is_regressor:
        yield [NumbersDiffer(first, second, within)]
        return
    twins = _twins(first, second)
    same_classes = sorted(twins) == list(range(len(second.net.classes)))
    for k, twin in enumerate(twins):
        if same_classes and first.net.gives_scores and second.net.gives_scores:
            yield [Overturned(first, second, k, twins)]
        else:
            yield [HasClass(first, (k,)), HasClass.other_than(second, twin)]


def _twins(first: View, second: View) -> tuple[int, ...]:
    """Return where each of the first net's classes is among the second's, or `UNSEEN`."""
    return tuple(map(LevelIndex(second.net.classes).find, first.net.classes))


def _decide_alike(first: View, second: View) -> bool:
    """Say whether equal outcomes give equal answers in the two nets."""
    a, b = first.net, second.net
    if not (a.gives_scores or b.gives_scores):
        return True
    return (a.classes, a.positive, a.cutoff) == (b.classes, b.positive, b.cutoff)


def _rule_key(view: View, region: Region) -> Hashable:
    """Return a value that two rules share only if they hold and give the same on every row."""
    net = view.net

    def plane_key(p: int) -> Hashable:
        return _terms_key(view, net.planes[p].terms), net.planes[p].threshold

    conditions = frozenset((plane_key(p), fires) for p, fires in region.conditions)
    if region.label:
        return conditions, net.classes[region.label.index]
    return conditions, tuple(
        (
            replace(part, terms=(), ramps=()),
            _terms_key(view, part.terms),
            tuple((plane_key(p), weight, above) for p, weight, above in part.ramps),
        )
        for part in region.sums
    )


def _terms_key(view: View, terms: Iterable[Term]) -> Hashable:
    keys: list[Hashable] = []
    for source, weight in terms:
        column, position = view.net.columns[source.column], view.positions[source.column]
        if (level := source.level_in(column)) is not None:
            keys.append((position, level, weight))
        else:
            reading = column.fill, column.limits, column.special, column.ordered and column.levels
            keys.append((source.on_column(position), source.is_indicator or reading, weight))
    return tuple(keys)
