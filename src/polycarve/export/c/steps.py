"""A net in integers: a few small tables, which a short loop walks.

First the slots are filled: amounts, then flags, then hinges. Then the steps are taken. Each names
the step that follows it, by its position in `IntegerProgram.steps`. A negative position ends the
walk: -1 - rule for ordered rules, and otherwise -1.
"""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from polycarve.export.c.rounding import (
    SLOT_LIMIT,
    SUM_LIMIT,
    RealSum,
    Slot,
    WholeSum,
    largest_factor,
    round_hinge,
    round_test,
)
from polycarve.export.c.scaling import HIGHEST, MISSING, Scaling, cut_of
from polycarve.export.lowering import Border, Flag, Hinge, Number, Operand, Product, Program, Total
from polycarve.model.nesting import Branch

FLAG_SET = 2**15  # what a flag's slot holds when it is set
_DEPTH = 200


class Amount(NamedTuple):
    """Fills a slot with `fill` if the input is under `floor`.

    Otherwise the input is held within `low` and `high`, and gives `lift + (it - low << shift)`.
    """

    column: int
    floor: int
    low: int
    high: int
    shift: int
    lift: int
    fill: int


class Match(NamedTuple):
    """Fills a slot with `FLAG_SET` if the input equals `code`, and otherwise with 0."""

    column: int
    code: int


class Excess(NamedTuple):
    """Fills a slot with `max(sum, 0) >> shift`."""

    sum: WholeSum
    shift: int


class Cut(NamedTuple):
    """Asks whether an input lies from `low` to `low + span`, modulo 2**16.

    Missing and the special codes come right after the highest input, so a range can include them.
    """

    column: int
    low: int
    span: int
    yes: int = 0
    no: int = 0


class Test(NamedTuple):
    """Asks whether a sum is above 0."""

    sum: WholeSum
    yes: int = 0
    no: int = 0


class Add(NamedTuple):
    """Adds a rule's sum to the points of one output."""

    sum: WholeSum
    output: int
    rule: int
    next: int


class IntegerProgram:
    """The tables of one net.

    Attributes
    ----------
    amounts, matches, excesses : list
        What fills each slot, in this order.
    steps : list of Cut, Test and Add
        A step only leads to earlier ones. The walk begins at `start`.
    point_shift : int
        Points, or a predicted number, are given times `2**point_shift`.
    cutoff : int
        Of two classes, the positive one gets all the points, and wins if they exceed this.
    """

    def __init__(self, program: Program, scaling: Scaling, bits: int) -> None:
        self.program, self.scaling, self.bits = program, scaling, bits
        self.amounts: list[Amount] = []
        self.matches: list[Match] = []
        self.excesses: list[Excess] = []
        self.steps: list[Cut | Test | Add] = []
        self.slots: dict[Operand, Slot] = {}
        self._question = cache(self._new_question)
        self._fill_slots()
        self.totals = self._round_totals()
        scaled_cutoff = program.net.cutoff * 2.0**self.point_shift
        self.cutoff = math.floor(min(max(scaled_cutoff, -SUM_LIMIT), SUM_LIMIT))
        start = self._link(program.branches(_DEPTH), -1)
        self.start = start if program.is_ordered else self._outcome(0, start)
        del self._question  # a cache cannot be pickled

    @property
    def error_bound(self) -> float:
        """The most that an output can be off, in its own units, where the same rules hold."""
        errors = np.zeros((len(self.totals), self.program.net.n_outputs))
        for rule, totals in enumerate(self.totals):
            errors[rule, list(totals)] = [total.error for total in totals.values()]
        return float(self._over_rules(errors))

    @property
    def largest_sum(self) -> int:
        """A bound on the size of every partial sum and of all points, over all 16-bit rows."""
        sums = [part.sum for part in (*self.excesses, *self.steps) if not isinstance(part, Cut)]
        ends = [{k: (s.least, s.most) for k, s in totals.items()} for totals in self.totals]
        return max([int(self._reach(ends)), *(max(-s.least, s.most) for s in sums)])

    # Slots

    def _fill_slots(self) -> None:
        program, summed = self.program, self.program.summed(_is_simple)
        for operand in program.inputs:
            if isinstance(operand, Number) and operand in summed:
                self.slots[operand] = self._amount(operand)
        for operand in program.inputs:
            if isinstance(operand, Flag) and operand in summed:
                code = self.scaling.input_of(operand.column, operand.value)
                self.matches.append(Match(operand.column, code))
                self.slots[operand] = Slot(len(self.slots), ~operand.column, FLAG_SET, 1 / FLAG_SET)
        for hinge in (x for x in program.inputs if isinstance(x, Hinge)):
            self.slots[hinge] = self._hinge(hinge)

    def _slots_of(self, products: tuple[Product, ...]) -> list[Slot]:
        return [self.slots[operand] for _, operand in products]

    def _amount(self, number: Number) -> Slot:
        scaling, j, position = self.scaling, number.column, len(self.slots)
        column, scale = scaling.columns[j], scaling.scales[j]
        low, high = (int(scaling.amounts(j, end)) for end in scaling.ranges[j])
        filled = number.fill * 2.0**scale.shift - scale.zero
        bottom, top = min(low, math.floor(filled)), max(high, math.ceil(filled))
        shift = SLOT_LIMIT.bit_length() - max(top - bottom, 1).bit_length()
        fill = round((filled - bottom) * 2**shift)
        floor = 0 if column.kind == "category" else scaling.lowest
        self.amounts.append(Amount(j, floor, low, high, shift, low - bottom << shift, fill))
        step = 2.0**-scale.shift
        unit, offset = step / 2**shift, (bottom + scale.zero) * step
        error = abs(offset + unit * fill - number.fill) if j in scaling.whole else step / 2
        slot = Slot(position, position, top - bottom << shift, unit, offset, error, fill)
        return slot._replace(spread=min(column.scale / unit, SLOT_LIMIT)) if column.scale else slot

    def _hinge(self, hinge: Hinge) -> Slot:
        plane, position = self.program.planes[hinge.plane], len(self.slots)
        plane = plane if hinge.above else plane.negated()
        whole, shift = round_hinge(plane, self._slots_of(plane.products), self.bits)
        self.excesses.append(Excess(whole, shift))
        numbers = [whole.constant, *(weight for _, weight in whole.terms)]
        dropped = 2**shift - min(math.gcd(*numbers, 2**shift), 2**shift)  # the most that is cut off
        error = whole.error + dropped / whole.factor
        return Slot(
            position, position, max(whole.most, 0) >> shift, 2**shift / whole.factor, 0, error
        )

    # Outcomes

    def _over_rules(self, values: np.ndarray) -> float:
        """Combine values of shape (rules, outputs) as points are, and return the largest."""
        return values.max() if self.program.is_ordered else values.sum(axis=0).max()

    def _reach(self, ends: Sequence[Mapping[int, tuple[float, float]]]) -> float:
        """Bound the size of all points, given the extremes of each rule's sum for each output."""
        below, above = np.zeros((2, len(ends), self.program.net.n_outputs))
        for rule, outputs in enumerate(ends):
            for k, (least, most) in outputs.items():
                below[rule, k], above[rule, k] = max(-least, 0), max(most, 0)
        return float(max(self._over_rules(below), self._over_rules(above)))

    def _real_totals(self, totals: tuple[Total, ...]) -> dict[int, RealSum]:
        """Return a rule's sums by output. Of two classes, only the positive one's lead matters."""
        if self.program.answer == "margin" and totals:
            positive = self.program.net.positive
            signed = [(1 if total.output == positive else -1, total) for total in totals]
            products = [Product(sign * w, x) for sign, total in signed for w, x in total.products]
            constant = sum(sign * total.constant for sign, total in signed)
            totals = (Total(positive, constant, tuple(products)),)
        return {
            t.output: RealSum(t.constant, t.products, self._slots_of(t.products)) for t in totals
        }

    def _round_totals(self) -> list[dict[int, WholeSum]]:
        """Round each rule's sums, all by one power of two, and set `point_shift`."""
        real = [self._real_totals(result.totals) for result in self.program.results]
        sums = [part for totals in real for part in totals.values()]
        reach = self._reach([{k: s.real_extremes() for k, s in totals.items()} for totals in real])
        shift = math.floor(math.log2(largest_factor(sums, reach, self.bits)))
        # Whole points need no finer unit, and then take narrower tables.
        numbers = np.array([n for part in sums for n in (part.constant, *part.weights)])
        exact = (s for s in range(max(shift, 0)) if not (numbers * 2.0**s % 1).any())
        self.point_shift: int = next(exact, shift)
        factor = 2.0**self.point_shift
        return [{k: part.rounded(factor) for k, part in totals.items()} for totals in real]

    def _outcome(self, rule: int, after: int) -> int:
        totals = self.totals[rule]
        if self.program.is_ordered:
            after = -1 - rule
        elif rule and not totals:  # it gives nothing, but is still reported as fired
            totals = {self.program.net.n_outputs - 1: RealSum(0.0, (), ()).rounded(1.0)}
        for output, total in totals.items():
            self.steps.append(Add(total, output, rule, after))
            after = len(self.steps) - 1
        return after

    # Tests

    def _link(self, body: int | tuple[Branch, ...], after: int) -> int:
        """Add the steps of a body, last first, and return the step at which it starts."""
        if isinstance(body, int):
            return self._outcome(body, after)
        for conditions, inner in reversed(body):
            step = self._link(inner, after)
            for p, fires in reversed(conditions):
                yes, no = (step, after) if fires else (after, step)
                question, inverted = self._question(p)
                yes, no = (no, yes) if inverted else (yes, no)
                self.steps.append(question._replace(yes=yes, no=no))
                step = len(self.steps) - 1
            after = step
        return after

    def _new_question(self, p: int) -> tuple[Cut | Test, bool]:
        """Return a plane's step, and whether the plane fires on its "no"."""
        plane = self.program.planes[p]
        if not _is_simple(plane):
            return Test(round_test(plane, self._slots_of(plane.products), self.bits)), False
        weight, operand = plane.products[0]
        assert not isinstance(operand, Hinge)
        with np.errstate(over="ignore"):
            fires = weight * self._readings(plane, operand) > plane.threshold
        # `fires` has an entry for each input from the lowest, and changes twice or not at all.
        changes = np.flatnonzero(fires != np.roll(fires, 1)).tolist() or [0, len(fires)]
        cut = Cut(operand.column, changes[0] + MISSING, changes[1] - changes[0] - 1)
        return cut, not fires[changes[0]]

    def _readings(self, plane: Border, operand: Number | Flag) -> np.ndarray:
        """Return the operand's value at every 16-bit input, from the lowest."""
        scaling, j, inputs = self.scaling, operand.column, np.arange(MISSING, HIGHEST + 1)
        if isinstance(operand, Flag):
            return inputs == scaling.input_of(j, operand.value)
        shift, zero = scaling.scales[j]
        values = (inputs + float(zero)) * 2.0**-shift
        if j not in scaling.whole:
            # Many cells equal the constant or the fill, so each stands for the whole of its step.
            for value in (plane.threshold / plane.products[0].weight, operand.fill):
                if scaling.lowest < (at := int(scaling.amounts(j, value))) < HIGHEST:
                    values[at - MISSING] = value
        floor = 0 if scaling.columns[j].kind == "category" else scaling.lowest
        held = np.clip(values, *(operand.limits or (-np.inf, np.inf)))
        return np.where(inputs < floor, operand.fill, held)


def _is_simple(plane: Border) -> bool:
    """Whether a plane can be tested on one input, with no sum."""
    products = plane.products
    return bool(cut_of(plane)) or (len(products) == 1 and isinstance(products[0].operand, Flag))
