"""Removes the conditions and rules that change no label and no probability, for any row."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, reduce
from itertools import zip_longest
from operator import or_

from polycarve.model.edits import uncounted, with_regions
from polycarve.model.parts import (
    Condition,
    Net,
    Plane,
    Region,
    Term,
    conditions_size,
    shared_prefix,
)
from polycarve.model.simplify.boxes import Boxes, fires_at, only_column
from polycarve.tables.schema import UNSEEN, Column

_SPLITS = 200  # for one proof, beyond one for each rule; when they run out, nothing is dropped


def simplify(net: Net) -> Net:
    """See `PolytopeNet.simplify`."""
    tidied = [_tidy(net.columns, plane) for plane in net.planes]
    planes = [plane for plane, _ in tidied]
    boxes = Boxes(net.columns, planes)
    # Of the planes that make the same cut, keep the one that reads best.
    plainest: dict[int, Condition] = {}
    for p in sorted(range(len(planes)), key=lambda p: _clutter(planes[p])):
        for side in (Condition(p, True), Condition(p, False)):
            plainest.setdefault(boxes.sides[side], side)

    def restated(region: Region) -> Region:
        sides = (boxes.sides[Condition(p, fires != tidied[p][1])] for p, fires in region.conditions)
        return replace(region, conditions=tuple(plainest[box] for box in sides))

    rules = _Rules(net, boxes, planes, [*map(restated, net.regions), net.default])
    while rules.drop_rules() | rules.drop_conditions():
        pass
    *regions, default = rules.regions
    return with_regions(replace(net, planes=tuple(planes), default=default), regions)


def _clutter(plane: Plane) -> tuple[int, bool, int]:
    weighted = any(abs(term.weight) != 1 for term in plane.terms)
    return len(plane.terms), weighted, len(repr(abs(plane.threshold)))


def _tidy(columns: Sequence[Column], plane: Plane) -> tuple[Plane, bool]:
    """Return an equivalent plane without idle terms, and whether its sides are exchanged."""
    terms = tuple(
        Term(int(t.column), float(t.weight), t.kind, t.level) for t in plane.terms if t.weight
    )
    plane = Plane(terms, float(plane.threshold))
    j = only_column(plane)
    if j is None or any(term.kind == "value" for term in terms):
        return plane, False
    exchanged = fires_at(plane, columns, UNSEEN)
    members = dict.fromkeys(
        term._replace(weight=1.0)
        for term in terms
        if fires_at(plane, columns, term.level if term.kind == "level" else math.nan) != exchanged
    )
    return Plane(tuple(members), 0.5), exchanged


class _Rules:
    """The regions while they shrink. The last is the default. A set of rules is a bit mask."""

    def __init__(self, net: Net, boxes: Boxes, planes: list[Plane], regions: list[Region]) -> None:
        self.regions = regions
        self._boxes = boxes
        self._voting = net.combine == "vote"
        self._terms = [len(plane.terms) for plane in planes]
        self._inside = [boxes.of(region.conditions) for region in regions]
        numbers: dict[Hashable, int] = {}
        self._outcomes = [numbers.setdefault(_outcome(r), len(numbers)) for r in regions]
        self._rivals = cache(boxes.rivals)
        self._index()

    def _index(self) -> None:
        """Note which rules have each condition, to pass over those that a box cannot meet."""
        self._users: dict[tuple[int, bool], int] = defaultdict(int)
        self._apart: dict[tuple[int, bool], int] = {}
        self._alive = (1 << len(self.regions)) - 1
        for i, region in enumerate(self.regions):
            for condition in region.conditions:
                self._users[condition] |= 1 << i

    def _meeting(self, rules: int, condition: tuple[int, bool]) -> int:
        """Return the rules without those that plainly contradict a condition."""
        if condition not in self._apart:
            users = (self._users[rival] for rival in self._rivals(condition))
            self._apart[condition] = reduce(or_, users, 0)
        return rules & ~self._apart[condition]

    def drop_rules(self) -> bool:
        count = len(self.regions)
        for i in reversed(range(count - 1)):
            if (
                self._merge_votes(i)
                if self._voting
                else self._passes_on(i, self.regions[i].conditions)
            ):
                self._alive ^= 1 << i
        kept = [i for i in range(count) if self._alive >> i & 1]
        self.regions = [self.regions[i] for i in kept]
        self._inside = [self._inside[i] for i in kept]
        self._outcomes = [self._outcomes[i] for i in kept]
        self._index()
        return len(kept) < count

    def _merge_votes(self, i: int) -> bool:
        """Give a rule's points to another that holds the same rows. Say whether it can go."""
        region, box = self.regions[i], self._inside[i]
        if not any(region.votes) or self._boxes.is_empty(box):
            return True
        twin = -1 if box == self._inside[-1] else self._inside.index(box)
        if twin != i:
            other = self.regions[twin]
            votes = tuple(map(sum, zip_longest(other.votes, region.votes, fillvalue=0)))
            self.regions[twin] = replace(other, votes=votes, precision=None)
        return twin != i

    def drop_conditions(self) -> bool:
        changed = False
        for i in range(len(self.regions) - 1):
            shared = self._shared(i - 1, i) if i else 0
            for k in reversed(range(shared, len(self.regions[i].conditions))):
                changed |= self._drop_condition(i, k)
        return changed

    def _shared(self, i: int, other: int) -> int:
        return shared_prefix(self.regions[i].conditions, self.regions[other].conditions)

    def _drop_condition(self, first: int, k: int) -> bool:
        """Drop condition `k` from the whole block of rules that share it, or from none."""
        before, inside = self.regions.copy(), self._inside.copy()
        stop = next(i for i in range(first + 1, len(before)) if self._shared(first, i) <= k)
        for i in range(first, stop):
            conditions = before[i].conditions
            rest = (*conditions[:k], *conditions[k + 1 :])
            gained = (*rest, Condition(conditions[k][0], not conditions[k][1]))
            if not (
                self._boxes.is_empty(self._boxes.of(gained))
                if self._voting
                else self._passes_on(i, gained)
            ):
                break
            self.regions[i] = replace(self.regions[i], conditions=rest)
            self._inside[i] = self._boxes.of(rest)
            self._users[conditions[k]] &= ~(1 << i)  # if this is undone, only a short cut is lost
            self._apart.clear()
        else:
            if self._size(self.regions) <= self._size(before):
                return True
        self.regions, self._inside = before, inside
        return False

    def _size(self, regions: list[Region]) -> int:
        return conditions_size((region.conditions for region in regions), self._terms)

    def _passes_on(self, i: int, conditions: Sequence[Condition]) -> bool:
        """Say whether it is all the same to the rows of a region if rule `i` takes them or not.

        Rows that would move between rules make the counts of those rules stale.
        """
        boxes, inside = self._boxes, self._inside
        box, others = boxes.of(conditions), self._alive ^ 1 << i
        for condition in conditions:
            others = self._meeting(others, condition)
        takers: set[int] = set()
        pending = [(box, others)] if boxes.has_cells(box) else []
        for _ in range(_SPLITS + others.bit_count()):
            if not pending:
                for j in takers and takers | {i}:
                    self.regions[j] = uncounted(self.regions[j])
                return True
            box, others = pending.pop()
            while True:  # the default ends this
                j = (others & -others).bit_length() - 1
                others ^= 1 << j
                if boxes.has_cells(box & inside[j]):
                    break
            if j > i and self._outcomes[j] == self._outcomes[i]:
                takers.add(j)
            elif j > i and not boxes.is_empty(box & inside[j]):
                return False
            elif j > i and boxes.is_empty(box):
                continue
            pieces = []
            for plane, fires in self.regions[j].conditions:  # split off what rule j leaves
                holds, fails = boxes.sides[plane, fires], boxes.sides[plane, not fires]
                if box & holds != box:
                    pieces.append((box & fails, self._meeting(others, (plane, not fires))))
                    box, others = box & holds, self._meeting(others, (plane, fires))
            pending += reversed(pieces)  # the largest is the likeliest to refute, so it goes first
        return False


def _outcome(region: Region) -> Hashable:
    possible = tuple((k, p) for k, p in enumerate(region.probabilities) if p)
    return region.label, possible or ((region.label, 1.0),)
