"""What a row is known to satisfy when an ordered rule decides it."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from polycarve.model.parts import Structure
from polycarve.model.terms import Condition


class RulePath(NamedTuple):
    """A rule's own conditions, and those together with what the earlier rules imply."""

    own: tuple[Condition, ...]
    path: frozenset[Condition]


def opposite(condition: Condition) -> Condition:
    """Return the other side of a condition's plane."""
    return Condition(condition.plane, not condition.fires)


def rule_paths(net: Structure, ignored: Container[int] = ()) -> Iterator[RulePath]:
    """Yield each ordered rule's path, with the default's last.

    A row that got past the rule "A and c" has "not c" wherever it has A. In a net that is a
    tree, this gives each leaf the whole way from the root. Nothing is inferred from the rules
    at the `ignored` positions.
    """
    passed: dict[tuple[Condition, ...], set[Condition]] = {}
    for r, region in enumerate((*net.regions, net.default)):
        own = region.conditions
        implied = (passed.get(own[:length], ()) for length in range(len(own) + 1))
        yield RulePath(own, frozenset(own).union(*implied))
        if own and r not in ignored:
            passed.setdefault(own[:-1], set()).add(opposite(own[-1]))


def needed_exits(
    paths: Sequence[frozenset[Condition]], obstacles: Iterable[tuple[Sequence[Condition], int]]
) -> Iterator[tuple[list[Condition], int]]:
    """Yield the ways out of each obstacle that some path may run into, and the first such path.

    An obstacle is a rule's conditions, and the position of the first path that comes after it.
    In a net that is a tree, each path avoids every earlier rule by itself.
    """
    holders: dict[Condition, int] = defaultdict(int)  # a bit for each path that has the condition
    for i, path in enumerate(paths):
        for condition in path:
            holders[condition] |= 1 << i
    for conditions, start in obstacles:
        at_risk = behind = (1 << len(paths)) - (1 << start)
        for condition in conditions:
            at_risk &= ~holders[opposite(condition)]
        if at_risk:
            ways = [opposite(own) for own in conditions if behind & ~holders[own]]
            yield ways, (at_risk & -at_risk).bit_length() - 1
