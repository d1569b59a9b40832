"""Removes the conditions and rules that change no label, probability or score, for any row."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache, reduce
from operator import or_

from polycarve.model.edits import uncounted, with_each_region, with_regions, with_sums
from polycarve.model.outcomes import Scores, Sum, constants
from polycarve.model.parts import Net, Region, Structure, shared_prefix
from polycarve.model.planes import is_choice
from polycarve.model.simplify.axes import fires_at
from polycarve.model.simplify.boxes import Boxes
from polycarve.model.terms import Condition, Plane, Term
from polycarve.tables.schema import Column

_SPLITS = 200  # for one proof, beyond one for each rule; when they run out, nothing is dropped


def simplify(net: Net) -> Net:
    """See `PolytopeNet.simplify`."""
    ramped = net.ramp_planes  # their scale matters too
    tidied = [_tidy(net.columns, plane, p in ramped) for p, plane in enumerate(net.planes)]
    planes = [plane for plane, _ in tidied]
    boxes = Boxes(net.columns, planes)
    # Of the planes that make the same cut, keep one that a ramp needs, or the one that reads best.
    plainest: dict[int, Condition] = {}
    for p in sorted(range(len(planes)), key=lambda p: (p not in ramped, _clutter(planes[p]))):
        for side in (Condition(p, True), Condition(p, False)):
            plainest.setdefault(boxes.sides[side], side)

    def trimmed(part: Sum) -> Sum:
        ramps = (
            r for r in part.ramps if not boxes.is_empty(boxes.sides[Condition(r.plane, r.above)])
        )
        terms = (term for term in part.terms if term.weight)
        return replace(part, terms=tuple(terms), ramps=tuple(ramp for ramp in ramps if ramp.weight))

    def restated(region: Region) -> Region:
        sides = (boxes.sides[Condition(p, fires != tidied[p][1])] for p, fires in region.conditions)
        region = with_sums(
            replace(region, conditions=tuple(plainest[box] for box in sides)), trimmed
        )
        sums = tuple(part for part in region.sums if part.size)
        return replace(region, outcome=Scores(sums)) if net.gives_scores else region

    net = with_each_region(net, restated, planes=tuple(planes))
    rules = _Rules(net, boxes)
    while rules.drop_rules() | rules.drop_conditions():
        pass
    return with_regions(net, rules.regions[:-1], rules.regions[-1])


def _clutter(plane: Plane) -> tuple[int, bool, int]:
    weighted = any(abs(term.weight) != 1 for term in plane.terms)
    return len(plane.terms), weighted, len(repr(abs(plane.threshold)))


def _tidy(columns: Sequence[Column], plane: Plane, keep_sum: bool) -> tuple[Plane, bool]:
    """Return an equivalent plane without idle terms, and whether its sides are exchanged."""
    terms = tuple(Term(source, float(weight)) for source, weight in plane.terms if weight)
    plane = Plane(terms, float(plane.threshold))
    if keep_sum or not is_choice(plane):
        return plane, False
    column = columns[terms[0].input.column]
    exchanged = plane.threshold < 0  # it fires where no term is on
    members = dict.fromkeys(
        Term(source, 1.0)
        for source, _ in terms
        if fires_at(plane, column, source.cell) != exchanged
    )
    return Plane(tuple(members), 0.5), exchanged


class _Rules:
    """The regions while they shrink. The last is the default. A set of rules is a bit mask."""

    def __init__(self, net: Structure, boxes: Boxes) -> None:
        self.regions = [*net.regions, net.default]
        self._net, self._boxes = net, boxes
        self._too_hard: set[tuple[int, int]] = set()  # boxes and outcomes whose proof ran out
        self._voting, self._mergeable = not net.is_ordered, net.adds_exactly
        self._inside = [boxes.of(region.conditions) for region in self.regions]
        numbers: dict[Hashable, int] = {}
        self._outcomes = [numbers.setdefault(_outcome(r), len(numbers)) for r in self.regions]
        self._rivals = cache(boxes.rivals)
        self._opposite = {side: Condition(side.plane, not side.fires) for side in boxes.sides}

    def _index(self) -> None:
        """Note which rules have each condition, to pass over those that a box cannot meet."""
        self._users: dict[Condition, int] = defaultdict(int)
        self._apart: dict[Condition, int] = {}
        self._alive = (1 << len(self.regions)) - 1
        self._first_with = {self._inside[-1]: len(self.regions) - 1}  # by box; the default leads
        for i, region in enumerate(self.regions):
            self._first_with.setdefault(self._inside[i], i)
            for condition in region.conditions:
                self._users[condition] |= 1 << i

    def _meeting(self, rules: int, condition: Condition) -> int:
        """Return the rules without those that plainly contradict a condition."""
        if condition not in self._apart:
            users = (self._users[rival] for rival in self._rivals(condition))
            self._apart[condition] = reduce(or_, users, 0)
        return rules & ~self._apart[condition]

    def drop_rules(self) -> bool:
        self._index()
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
        if not region.sums or self._boxes.is_empty(box):
            return True
        twin = self._first_with[box] if self._mergeable else i
        if twin != i:
            points = [0.0] * self._net.n_outputs
            for part in (*self.regions[twin].sums, *region.sums):
                points[part.output] += part.constant
            merged = replace(self.regions[twin], outcome=constants(points), precision=None)
            self.regions[twin] = merged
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
        stop = next(i for i in range(first + 1, len(self.regions)) if self._shared(first, i) <= k)
        before, inside = self.regions[first:stop], self._inside[first:stop]
        tests = self._tests(first, stop)
        for i, region in enumerate(before, first):
            dropped = region.conditions[k]
            rest = (*region.conditions[:k], *region.conditions[k + 1 :])
            gained = (*rest, self._opposite[dropped])
            if not (
                self._boxes.is_empty(self._boxes.of(gained))
                if self._voting
                else self._passes_on(i, gained)
            ):
                break
            self.regions[i] = replace(self.regions[i], conditions=rest)
            self._inside[i] = self._boxes.of(rest)
            self._users[dropped] &= ~(1 << i)  # if this is undone, only a short cut is lost
            for rival in self._rivals(dropped):
                self._apart.pop(rival, None)
        else:
            if self._tests(first, stop) <= tests:
                return True
        self.regions[first:stop], self._inside[first:stop] = before, inside
        return False

    def _tests(self, first: int, stop: int) -> int:
        """Count the conditions that some rules, and the one after them, do not share."""
        return sum(
            len(self.regions[i].conditions) - (self._shared(i - 1, i) if i else 0)
            for i in range(first, stop + 1)
        )

    def _passes_on(self, i: int, conditions: Sequence[Condition]) -> bool:
        """Say whether it is all the same to the rows of a region if rule `i` takes them or not.

        Rows that would move between rules make the counts of those rules stale.
        """
        boxes, inside = self._boxes, self._inside
        box, others = boxes.of(conditions), self._alive ^ 1 << i
        for condition in conditions:
            others = self._meeting(others, condition)
        if (attempt := (box, self._outcomes[i])) in self._too_hard:
            return False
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
            for side in self.regions[j].conditions:  # split off what rule j leaves
                if (narrower := box & boxes.sides[side]) != box:
                    other = self._opposite[side]
                    pieces.append((box & boxes.sides[other], self._meeting(others, other)))
                    box, others = narrower, self._meeting(others, side)
            pending += reversed(pieces)  # the largest is the likeliest to refute, so it goes first
        self._too_hard.add(attempt)
        return False


def _outcome(region: Region) -> Hashable:
    if (given := region.label) is None:
        return region.outcome
    possible = tuple((k, p) for k, p in enumerate(given.probabilities) if p)
    return given.index, possible or ((given.index, 1.0),)
