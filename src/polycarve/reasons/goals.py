"""Statements about the class that a net gives a row.

A goal is an OR of cases, and a case is an AND of tallies and rankings. A `vote` net gives tallies.
A `first` net gives one ranking, so a goal is never larger than the rules that it speaks of.
"""

from collections.abc import Container

from polycarve.model.parts import Structure
from polycarve.model.votes import vote_table
from polycarve.reasons.sides import Planes, opposite
from polycarve.reasons.tallies import Case, Ranking, Rule, Tally, tally
from polycarve.tables.schema import UNSEEN, LevelIndex

Goal = list[Case]


class Contest:
    """The points of a `vote` net."""

    def __init__(self, planes: Planes, net: Structure) -> None:
        polytopes = planes.polytopes(net, (net.default, *net.regions))
        table = list(zip(polytopes, vote_table(net), strict=True))
        self._points = [
            [(sides, votes[k]) for sides, votes in table if votes[k]]
            for k in range(len(net.classes))
        ]

    def beats(self, winner: int, loser: int) -> Tally:
        """One class beats another. A tie goes to the earlier class."""
        against = [(sides, -points) for sides, points in self._points[loser]]
        return tally(self._points[winner] + against, int(loser < winner))

    def wins(self, k: int) -> tuple[Tally, ...]:
        """One class beats all the others."""
        return tuple(self.beats(k, j) for j in range(len(self._points)) if j != k)

    def loses(self, k: int) -> Goal:
        """Some class beats this one."""
        return [(self.beats(j, k),) for j in range(len(self._points)) if j != k]


def ranking(planes: Planes, net: Structure, classes: Container[int]) -> Ranking:
    """A `first` net gives the row one of these classes."""
    regions = (*net.regions, net.default)
    # A row that got past the rule "A and c" has "not c" wherever it has A. In a net that is a
    # tree, this gives each leaf its whole path.
    passed: dict[int, int] = {}
    rules = []
    for region, conditions in zip(regions, planes.conditions(net, regions), strict=True):
        sides = before = cell = side = 0
        for side in conditions:
            cell |= passed.get(sides, 0)
            before, sides = sides, sides | side
        cell |= passed.get(sides, 0) | sides
        rules.append(Rule(sides, opposite(sides), region.label in classes, cell))
        passed[before] = passed.get(before, 0) | opposite(side)
    return Ranking(tuple(rules))


def has_class(planes: Planes, net: Structure, k: int) -> Goal:
    """The net gives the row the class at this position."""
    if net.combine == "vote":
        return [Contest(planes, net).wins(k)]
    return [(ranking(planes, net, [k]),)]


def lacks_class(planes: Planes, net: Structure, k: int) -> Goal:
    """The net gives the row any class but this one."""
    if net.combine == "vote":
        return Contest(planes, net).loses(k)
    return [(ranking(planes, net, set(range(len(net.classes))) - {k}),)]


def both(first: Goal, second: Goal) -> Goal:
    """Both goals are met."""
    return [(*a, *b) for a in first for b in second]


def differ(planes: Planes, first: Structure, second: Structure) -> Goal:
    """The two nets, which share their columns, give different labels."""
    goal: Goal = []
    same = [LevelIndex(second.classes).find(label) for label in first.classes]
    voting = first.combine == second.combine == "vote"
    contests = [Contest(planes, net) for net in (first, second) if voting]
    for k, twin in enumerate(same):
        here = has_class(planes, first, k)
        if twin == UNSEEN:
            goal += here
        elif voting:
            for j in (j for j in range(len(second.classes)) if j != twin):
                upset = contests[1].beats(j, twin)
                case = (*here[0], upset)
                if j in same:  # in the sum of the two contests, the rules they share cancel
                    lead = contests[0].beats(k, same.index(j))
                    points = [(sides, number) for sides, _, number in lead.items + upset.items]
                    case = (tally(points, lead.least + upset.least), *case)
                goal.append(case)
        else:
            goal += both(here, lacks_class(planes, second, twin))
    return goal
