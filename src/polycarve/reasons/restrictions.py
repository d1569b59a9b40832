"""What a change to a row must respect, as a list of restrictions that can be named and lifted."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Slab
from polycarve.model.text import format_name, format_value
from polycarve.reasons.logic.counts import Count, has_changed, is_on
from polycarve.reasons.logic.demands import Demand, InSlab
from polycarve.reasons.milp.domains import (
    AMOUNTS,
    MISSING,
    Domain,
    distinct,
    empty,
    is_amount,
    offered_levels,
    same_cell,
    training_ranges,
)
from polycarve.reasons.search.cost import Cost
from polycarve.reasons.search.question import Question
from polycarve.reasons.words import format_cell, format_range
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

_MOST_NAMED = 3  # of a slab's columns


@dataclass(frozen=True, eq=False)
class Restriction:
    """One restriction.

    Attributes
    ----------
    words : str
        How it is named when it is in the way.
    columns : sequence of int or None
        The positions of the columns whose domains it narrows; None for all.
    narrow : callable
        Takes a position and that column's domain, and returns what is left of the domain.
    demands : sequence of Demand
        What it asks of several columns together.
    """

    words: str
    columns: Sequence[int] | None = ()
    narrow: Callable[[int, Domain], Domain] = lambda j, domain: domain
    demands: Sequence[Demand] = ()


def _between(low: float, high: float, j: int, domain: Domain) -> Domain:
    return domain._replace(low=max(domain.low, low), high=min(domain.high, high))


def _keeping(domain: Domain, keep: Callable[[float], bool]) -> Domain:
    return domain._replace(states=tuple(filter(keep, domain.states)))


def _range_words(column: Column, low: float, high: float) -> str:
    write = partial(format_value, column)
    words = write(low) if low == high else format_range(low, high, write)
    return f"{format_name(column.name)} is {words or 'a number'}"


def bound_words(column: Column, given: Domain) -> str:
    """Say what a user's bound on a column asks."""
    if not given.states:
        return _range_words(column, given.low, given.high)
    cells = (format_cell(column, decode([column], [cell])[column.name]) for cell in given.states)
    return f"{format_name(column.name)} is one of {', '.join(cells)}"


def slab_words(net: PolytopeNet, slab: Slab) -> str:
    """Say what a slab of the data polytope asks, by the columns that move its sum the most."""
    columns = (net.columns[j] for j in slab.columns)
    sizes = {c.name: abs(w) * (c.scale or 1) for c, w in zip(columns, slab.weights, strict=True)}
    names = [*map(format_name, sizes)]
    if len(names) > _MOST_NAMED + 1:
        largest = sorted(sizes, key=sizes.__getitem__)[-_MOST_NAMED:]
        names = [format_name(name) for name in sizes if name in largest]
        names.append(f"{len(sizes) - _MOST_NAMED} more")
    return f"{', '.join(names[:-1])} and {names[-1]} go together as in training"


class Restrictions:
    """Makes the restrictions on changing one row, and the question that some of them pose.

    `bounds` holds the domains that the user gave, by position. `slabs` are those of the data
    polytope that the row must keep to.
    """

    def __init__(
        self, net: PolytopeNet, cost: Cost, bounds: Mapping[int, Domain], slabs: Sequence[Slab] = ()
    ) -> None:
        self.net, self.cost, self.bounds, self.slabs = net, cost, bounds, slabs
        self._row: list[float] = cost.origin.tolist()
        # An unused column moves only to get within its bounds or slabs, or with its set of dummies.
        groups = {net.columns[j].one_hot for j in (*net.used_columns, *bounds)} - {None}
        dummies = [j for j, c in enumerate(net.columns) if c.one_hot in groups] if groups else []
        related = (j for slab in slabs for j in slab.columns)
        self.movable = sorted({*net.used_columns, *bounds, *dummies, *related})

    def question(self, demands: Sequence[Demand], restrictions: Iterable[Restriction]) -> Question:
        """Return the question for the cheapest row that meets demands under restrictions."""
        domains, demands = {j: self._widest(j) for j in self.movable}, list(demands)
        for restriction in restrictions:
            demands += restriction.demands
            for j in domains if restriction.columns is None else restriction.columns:
                domains[j] = restriction.narrow(j, domains[j])
        for j, domain in domains.items():
            own = self._row[j]
            if domain.whole and domain.low <= own <= domain.high and own % 1:
                domains[j] = domain._replace(states=(*domain.states, own))  # it may stay as it is
        return Question(demands, self.cost, lambda j: domains.get(j) or self._as_it_is(j), domains)

    def _as_it_is(self, j: int) -> Domain:
        own = self._row[j]
        return Domain((), own, own) if is_amount(self.net.columns[j], own) else Domain((own,))

    def _asked(self, j: int) -> tuple[float, ...]:
        """Return the states that the row has or that the user lists, which no default forbids."""
        return self._as_it_is(j).states + self.bounds.get(j, Domain()).states

    def _widest(self, j: int) -> Domain:
        column = self.net.columns[j]
        if column.kind == "category":
            return Domain(
                distinct([*self._asked(j), *offered_levels(self.net, column), *empty(column)])
            )
        return AMOUNTS._replace(states=distinct([*empty(column), *column.special]))

    def _chosen(self, columns: Iterable[int]) -> list[int]:
        return sorted(set(columns).intersection(self.movable))

    def _name(self, j: int) -> str:
        return format_name(self.net.columns[j].name)

    def no_emptying(self) -> Restriction:
        def narrow(j: int, domain: Domain) -> Domain:
            allowed = any(map(math.isnan, self._asked(j)))
            return _keeping(domain, lambda cell: allowed or not math.isnan(cell))

        return Restriction("no cell may be emptied", None, narrow)

    def no_codes(self) -> Restriction:
        def narrow(j: int, domain: Domain) -> Domain:
            codes = set(self.net.columns[j].special).difference(self._asked(j))
            return _keeping(domain, lambda cell: cell not in codes)

        return Restriction("no cell may move to a special code", None, narrow)

    def whole(self, columns: Sequence[int]) -> Iterator[Restriction]:
        """Numbers change only to whole values."""
        self._refuse_categories("integer", columns, lambda column: column.kind == "number")
        for j in self._chosen(columns):
            words = f"{self._name(j)} is a whole number"
            yield Restriction(words, [j], lambda j, domain: domain._replace(whole=True))

    def training_ranges(self) -> Iterator[Restriction]:
        """Numbers stay within their range in training, or go no further out than the row is.

        An end that the user bounds is left to that bound.
        """
        ranges = training_ranges(self.net)
        for j in self._chosen(ranges):
            column, own, given = self.net.columns[j], self._row[j], self.bounds.get(j, AMOUNTS)
            reached = [*ranges[j], *filter(math.isfinite, (given.low, given.high))]
            reached += [own] if is_amount(column, own) else []
            low, high = min(reached), max(reached)
            words = f"{_range_words(column, low, high)}, as in training"
            yield Restriction(words, [j], partial(_between, low, high))

    def data_polytope(self) -> Iterator[Restriction]:
        """Numbers keep to the slabs."""
        for slab in self.slabs:
            yield Restriction(slab_words(self.net, slab), demands=[InSlab(self.net, slab)])

    def given_bounds(self) -> Iterator[Restriction]:
        """Cells keep to the user's bounds. An empty cell or a code may stay as it is."""
        for j, given in self.bounds.items():
            yield Restriction(bound_words(self.net.columns[j], given), [j], self._within_bounds)

    def _within_bounds(self, j: int, domain: Domain) -> Domain:
        given = self.bounds[j]
        if given.states:
            listed = given.states + ((MISSING,) if math.isnan(self._row[j]) else ())
            domain = _keeping(domain, listed.__contains__)
        return _between(given.low, given.high, j, domain)

    def one_way(self, argument: str, columns: Sequence[int]) -> Iterator[Restriction]:
        """Numbers and ordered levels may only rise, or only fall: "rising" or "falling"."""
        self._refuse_categories(argument, columns, lambda c: c.kind == "number" or c.ordered)

        def narrow(j: int, domain: Domain) -> Domain:
            centre, ordered = self.cost.centre(j), self.net.columns[j].ordered
            low, high = (centre, math.inf) if argument == "rising" else (-math.inf, centre)

            def keep(cell: float) -> bool:
                return same_cell(cell, self._row[j]) or (ordered and max(low, 0) <= cell <= high)

            return _between(low, high, j, _keeping(domain, keep))

        for j in self._chosen(columns):
            way = "rise" if argument == "rising" else "fall"
            yield Restriction(f"{self._name(j)} may only {way}", [j], narrow)

    def _refuse_categories(
        self, argument: str, columns: Sequence[int], suits: Callable[[Column], bool]
    ) -> None:
        for column in (self.net.columns[j] for j in columns):
            if not suits(column):
                raise PolycarveError(
                    f"{argument} does not apply to the category {column.name!r}. List the levels "
                    "that it may take in bounds."
                )

    def frozen(self, columns: Sequence[int]) -> Iterator[Restriction]:
        """Cells keep their values."""

        def narrow(j: int, domain: Domain) -> Domain:
            return domain.only(self.net.columns[j], self._row[j])

        for j in self._chosen(columns):
            yield Restriction(f"{self._name(j)} is frozen", [j], narrow)

    def one_dummy_on(self) -> Iterator[Restriction]:
        """Exactly one of each set of dummy columns is on, unless the row starts otherwise."""
        groups = defaultdict(list)
        for j in self.movable:
            if self.net.columns[j].one_hot is not None:
                groups[self.net.columns[j].one_hot].append(j)

        def narrow(j: int, domain: Domain) -> Domain:
            own = self.cost.centre(j)
            return _between(min(own, 0.0), max(own, 1.0), j, domain)._replace(whole=True)

        for group in groups.values():
            tests = [is_on(j, self.net.columns[j]) for j in group]
            now = round(sum(test.passes(self._row[test.position]) for test in tests))
            has_baseline = self.net.columns[group[0]].has_baseline
            least, how = (0, "at most") if has_baseline else (1, "exactly")
            words = f"{how} one of {', '.join(map(self._name, group))} is on"
            yield Restriction(words, group, narrow, [Count(tests, min(now, least), max(now, 1))])

    def few_changes(self, most: int) -> Restriction:
        """At most so many columns change."""
        tests = [has_changed(j, self.net.columns[j], self._row[j]) for j in self.movable]
        words = f"at most {most} column{'s' * (most != 1)} may change"
        return Restriction(words, demands=[Count(tests, 0, most)] if most < len(tests) else [])
