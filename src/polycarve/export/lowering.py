"""The one form from which every export is written: inputs, sums, branches and outcomes.

A writer spells this form in its own language, and never looks at the net's terms or outcomes.
To give Python's answers bit for bit, it computes in doubles, rounds each product before adding
it, and adds from left to right.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from polycarve.model.nesting import Branch, nest
from polycarve.model.odds import with_scores
from polycarve.model.outcomes import Label, Sum
from polycarve.model.parts import Region, Structure
from polycarve.model.terms import Input, IsCode, IsLevel, IsMissing, Rank, Term, Value
from polycarve.tables.schema import UNSEEN, Column


@dataclass(frozen=True)
class Number:
    """An encoded cell as an amount: a number, or the position of an ordered level.

    It is `fill` if the cell is missing or one of `codes`. Otherwise it is the cell, held within
    `limits` if there are any.
    """

    column: int
    fill: float
    codes: tuple[float, ...] = ()
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Flag:
    """1 if an encoded cell equals `value`, otherwise 0.

    `value` is a level's position, a special code, or None to ask whether the cell is missing.
    A missing cell is NaN, or one of the numbers in `also_missing`.
    """

    column: int
    value: float | None
    also_missing: tuple[float, ...] = ()


@dataclass(frozen=True)
class Hinge:
    """`max(sum - threshold, 0)` of a plane if `above`, otherwise `max(threshold - sum, 0)`."""

    plane: int
    above: bool


Operand = Number | Flag | Hinge


class Product(NamedTuple):
    """A weight times an operand."""

    weight: float
    operand: Operand


class Border(NamedTuple):
    """A plane: it fires where the sum of its products, which hold no hinge, is over `threshold`."""

    products: tuple[Product, ...]
    threshold: float

    def negated(self) -> "Border":
        """Change every sign. Rounding is symmetric, so the sum is exactly the opposite."""
        products = tuple(Product(-weight, operand) for weight, operand in self.products)
        return Border(products, -self.threshold)


class Total(NamedTuple):
    """What a rule gives one output: the constant, and then each product added in turn."""

    output: int
    constant: float
    products: tuple[Product, ...]


class RuleResult(NamedTuple):
    """A rule's outcome: a class's position with every class's probability, or else totals."""

    label: int = 0
    probabilities: tuple[float, ...] = ()
    totals: tuple[Total, ...] = ()


@dataclass(frozen=True)
class Program:
    """A net, lowered.

    Attributes
    ----------
    net : Structure
        For the columns, the classes, and the numbers that turn points into an answer.
    planes : dict of int to Border
        The planes that something reads, by their position in the net.
    results : tuple of RuleResult
        By rule number. Rule 0 is the default.
    is_ordered : bool
        Whether the first rule that holds gives the whole result. If not, the points start at
        rule 0's totals, and the totals of each rule that holds are added in order.
    answer : {"label", "margin", "highest", "value"}
        How the answer follows. "label": it is in the deciding rule's result. "margin": the class
        is `net.positive` if its points less the other's exceed `net.cutoff`. "highest": the first
        class with the most points. "value": output 0 is the prediction. With "margin" and
        "highest", probabilities are `softmax(net.point_scale * points + offsets)`.
    """

    net: Structure
    planes: dict[int, Border]
    results: tuple[RuleResult, ...]
    is_ordered: bool
    answer: Literal["label", "margin", "highest", "value"]

    @property
    def offsets(self) -> tuple[float, ...]:
        """What is added to each class's scaled points before the softmax."""
        return self.net.point_offsets or (0.0,) * self.net.n_outputs

    @cached_property
    def rule_points(self) -> np.ndarray:
        """For rules that give labels, their odds as points, shape (rules, classes)."""
        return with_scores(self.net).rule_constants()

    @cached_property
    def inputs(self) -> tuple[Operand, ...]:
        """Every distinct operand, by column. Hinges come last, since they read the others."""
        totals = (total for result in self.results for total in result.totals)
        readers: list[Border | Total] = [*self.planes.values(), *totals]
        found = dict.fromkeys(operand for reader in readers for _, operand in reader.products)
        last = len(self.net.columns)
        return tuple(sorted(found, key=lambda x: last if isinstance(x, Hinge) else x.column))

    def summed(self, is_alone: Callable[[Border], bool]) -> set[Operand]:
        """Return the operands of every total, hinge and test, except the tests that `is_alone`."""
        hinged = {operand.plane for operand in self.inputs if isinstance(operand, Hinge)}
        sums = [total.products for result in self.results for total in result.totals]
        sums += [b.products for p, b in self.planes.items() if p in hinged or not is_alone(b)]
        return {operand for products in sums for _, operand in products}

    def branches(self, depth: int) -> tuple[Branch, ...]:
        """Return the rules as tests, nested at most `depth` deep where they begin alike."""
        return nest(self.net, depth, prune=True)

    def totals(self, output: int) -> Iterator[tuple[int, Total]]:
        """Yield the number and the total of each rule that gives this output something."""
        for rule, result in enumerate(self.results):
            yield from ((rule, total) for total in result.totals if total.output == output)


def lower(net: Structure) -> Program:
    """Return any kind of net in the form that the writers take."""
    read = {condition.plane for region in net.regions for condition in region.conditions}
    read |= {ramp.plane for part in net.sums for ramp in part.ramps}
    planes = {
        p: Border(_products(net, net.planes[p].terms), float(net.planes[p].threshold))
        for p in sorted(read)
    }
    results = tuple(_result(net, region) for region in net.numbered_regions)
    return Program(net, planes, results, net.is_ordered, _answer(net))


def _products(net: Structure, terms: Iterable[Term]) -> tuple[Product, ...]:
    return tuple(Product(float(term.weight), _operand(net, term.input)) for term in terms)


def inclusive_form(threshold: float) -> float | None:
    """Return `t` if `sum > threshold` stands for `sum >= t`, with a `t` of few digits."""
    above = math.nextafter(threshold, math.inf)
    is_short = float(f"{above:.12g}") == above and len(repr(above)) < len(repr(threshold))
    return above if is_short else None


def missing_numbers(column: Column) -> tuple[float, ...]:
    """Return the numbers that mean "missing" in an encoded cell."""
    # A date's are not in days, so whatever converts it must drop them.
    return () if column.spelling.date_form else column.spelling.missing_numbers


def absent_flag(net: Structure, j: int) -> Flag:
    """Return the flag that is set where column `j` is missing or a special code."""
    return Flag(j, None, net.columns[j].special + missing_numbers(net.columns[j]))


def lacking_codes(column: Column) -> tuple[float, ...]:
    """Return the encoded cells, besides NaN, for which a column needs its stand-in."""
    return (UNSEEN,) if column.ordered else missing_numbers(column)


def _answer(net: Structure) -> Literal["label", "margin", "highest", "value"]:
    if net.is_regressor:
        return "value"
    if not net.gives_scores:
        return "label"
    return "margin" if len(net.classes) == 2 else "highest"


def _operand(net: Structure, source: Input) -> Number | Flag:
    column = net.columns[source.column]
    match source:
        case Value():
            codes = column.special + missing_numbers(column)
            return Number(source.column, float(column.fill), codes, column.limits)
        case Rank():
            return Number(source.column, float(column.fill), (UNSEEN,))
        case IsMissing():
            return Flag(source.column, None, missing_numbers(column))
        case IsLevel(level=value) | IsCode(code=value):
            return Flag(source.column, value)
    raise TypeError(f"{source!r} has no lowered form.")


def _result(net: Structure, region: Region) -> RuleResult:
    outcome = region.outcome
    if isinstance(outcome, Label):
        certain = (float(k == outcome.index) for k in range(len(net.classes)))
        return RuleResult(outcome.index, outcome.probabilities or tuple(certain))
    return RuleResult(totals=tuple(_total(net, part) for part in outcome.sums))


def _total(net: Structure, part: Sum) -> Total:
    hinges = (Product(float(ramp.weight), Hinge(ramp.plane, ramp.above)) for ramp in part.ramps)
    return Total(part.output, float(part.constant), (*_products(net, part.terms), *hinges))
