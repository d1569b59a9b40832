"""What a row is known to satisfy when an ordered rule decides it."""

from collections.abc import Container, Iterator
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
