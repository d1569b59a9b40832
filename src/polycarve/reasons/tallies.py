"""The two kinds of demand on a row's sides, and what follows from them by logic alone."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from polycarve.reasons.sides import opposite


class Tally(NamedTuple):
    """True when the points of the polytopes that hold the row add up to `least` or more.

    Each item is a polytope's sides, their opposites and its points, the largest first.
    """

    items: tuple[tuple[int, int, int], ...]
    least: int

    def surplus(self, sides: int) -> int:
        """Return the points beyond those needed, for a row on exactly these sides."""
        return sum(points for _, against, points in self.items if not against & sides) - self.least

    def holds(self, sides: int) -> bool:
        return self.surplus(sides) >= 0

    def is_weighted(self) -> bool:
        """Say whether it takes counting: it is not plain "in all these and in none of those"."""
        most = sum(points for *_, points in self.items if points > 0)
        return any(abs(points) <= most - self.least for *_, points in self.items)


class Rule(NamedTuple):
    """A polytope in a ranking."""

    sides: int
    against: int  # their opposites
    wanted: bool
    cell: int  # its sides, and those that a row must be on to get past the earlier rules


class Ranking(NamedTuple):
    """True when the first rule that holds the row is a wanted one. The last holds every row."""

    rules: tuple[Rule, ...]

    def holds(self, sides: int) -> bool:
        return next(rule.wanted for rule in self.rules if not rule.against & sides)

    def ways(self, known: int, others: Iterable["Tally | Ranking"]) -> Iterator[tuple[int, Tally]]:
        """Yield, for each wanted rule that may still decide, its cell and what it must avoid."""
        shunned = {  # two nets that are compared often share most of their rules
            sides
            for other in others
            if isinstance(other, Tally) and other.least == 0 and _only_bars(other)
            for sides, _, _ in other.items
        }
        ruled_out = opposite(known)
        barred: tuple[tuple[int, int, int], ...] = ()
        for sides, against, wanted, cell in self.rules:
            if cell & ruled_out or sides in shunned:
                continue
            if wanted:  # an earlier wanted rule need not be avoided
                yield cell, Tally(barred, 0)
            else:
                barred += ((sides, against, -1),)
            if sides & known == sides:
                return


def _only_bars(tally: Tally) -> bool:
    return all(points < 0 for _, _, points in tally.items)


Case = tuple[Tally | Ranking, ...]


def tally(points: Iterable[tuple[int, int]], least: int) -> Tally:
    """Return a tally in which equal polytopes are merged, so that opposite points cancel."""
    merged: dict[int, int] = {}
    for sides, number in points:
        merged[sides] = merged.get(sides, 0) + number
    least -= merged.pop(0, 0)
    items = [(sides, opposite(sides), number) for sides, number in merged.items() if number]
    return Tally(tuple(sorted(items, key=lambda item: -abs(item[2]))), least)


def inside(sides: int) -> Tally:
    """The row is in this polytope."""
    return tally([(sides, 1)], 1)


def outside(polytopes: Iterable[int]) -> Tally:
    """The row is in none of these polytopes."""
    return tally(((sides, -1) for sides in polytopes), 0)


def deduce(case: Case, implied: Sequence[int], known: int, new: int) -> int | None:
    """Add sides, and all that a case's tallies then force. Return None if it cannot be met.

    `implied` holds, for each side, the mask of those that come with it.
    """
    tallies = [demand for demand in case if isinstance(demand, Tally)]
    while True:
        while new:
            known |= implied[new.bit_length() - 1]
            new &= ~known
        if known & opposite(known):
            return None
        for items, least in tallies:
            spare, undecided = -least, []
            for item in items:
                sides, against, points = item
                if not against & known:
                    if sides & ~known:
                        undecided.append(item)
                        spare += points if points > 0 else 0
                    else:
                        spare += points
            if spare < 0:
                return None
            for sides, _, points in undecided:
                if abs(points) <= spare:
                    break
                sides &= ~known
                if points > 0:
                    new |= sides
                elif not sides & sides - 1:  # one way out is left
                    new |= opposite(sides)
        if not new:
            return known
