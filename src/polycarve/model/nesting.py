"""A net's regions as nested branches, so that shared leading conditions stand once."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polycarve.model.parts import Structure, shared_prefix
from polycarve.model.terms import Condition

MAX_DEPTH = 64  # deeper rules repeat their conditions, which keeps recursion over branches safe


class Branch(NamedTuple):
    """Conditions, and what follows if they hold: a rule's number, or further branches."""

    conditions: tuple[Condition, ...]
    body: "int | tuple[Branch, ...]"

    @property
    def closed(self) -> bool:
        """Whether every row that meets the conditions reaches a rule."""
        if isinstance(self.body, int):
            return True
        return not self.body[-1].conditions and self.body[-1].closed


def nest(
    net: Structure, depth: int = MAX_DEPTH, prune: bool = False, count: int | None = None
) -> tuple[Branch, ...]:
    """Return the rules in order, or only the first `count`, nested at most `depth` deep.

    Ordered rules end with the default, as rule 0. In a `vote` net the default is left out.
    With `prune`, ordered rules lose what earlier ones have settled: the test of a plane whose other
    side is already taken, and the rules that no row reaches.
    """
    rules = [Branch(r.conditions, number) for number, r in enumerate(net.regions[:count], 1)]
    if net.is_ordered:
        rules.append(Branch((), 0))
    return _nest(rules, depth, prune and net.is_ordered)


def _nest(rules: Sequence[Branch], depth: int, prune: bool) -> tuple[Branch, ...]:
    branches: list[Branch] = []
    settled: set[Condition] = set()  # these hold for every row that gets this far

    def untested(rule: Branch) -> tuple[Condition, ...]:
        conditions = rule.conditions
        while conditions and conditions[0] in settled:
            conditions = conditions[1:]
        return conditions

    start = 0
    while start < len(rules):
        conditions = untested(rules[start])
        stop, shared = start + 1, len(conditions)
        while depth and stop < len(rules):
            if not (same := shared_prefix(conditions, untested(rules[stop]))):
                break
            stop, shared = stop + 1, min(shared, same)
        branch = Branch(conditions, rules[start].body)
        if stop > start + 1:
            inner = [Branch(untested(rule)[shared:], rule.body) for rule in rules[start:stop]]
            branch = Branch(conditions[:shared], _nest(inner, depth - 1, prune))
        branches.append(branch)
        start = stop
        if prune and branch.closed and not branch.conditions:
            break
        if prune and branch.closed and len(branch.conditions) == 1:
            plane, fires = branch.conditions[0]
            settled.add(Condition(plane, not fires))
    return tuple(branches)


def tested_planes(branches: tuple[Branch, ...]) -> Iterator[int]:
    """Yield the plane of each test that the branches make."""
    for conditions, body in branches:
        yield from (plane for plane, _ in conditions)
        if not isinstance(body, int):
            yield from tested_planes(body)
