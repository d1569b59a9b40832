"""A lowered net as named formulas, for targets that have expressions but no statements.

A spreadsheet gives each formula a cell, and PMML a derived field. Both only spell the few
operations that are used here. Formulas read encoded cells: a number, or a level's position.
"""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Literal, NamedTuple

from polycarve.export.lowering import Flag, Hinge, Operand, Product, Program, Total, inclusive_form
from polycarve.model.terms import Condition

RULE = "rule numbers"  # the one formula that can be text
MOST_PARTS = 40  # in one formula; Excel nests 64 functions, and takes 8,192 characters


class Cell(NamedTuple):
    """The encoded cell of a column."""

    column: int


class Named(NamedTuple):
    """The value of an earlier formula."""

    name: str


class Apply(NamedTuple):
    """An operation. "missing" and "error" ask about a `Cell`, and "join" puts texts together."""

    operation: Literal[
        "+", "-", "*", "/", "max", "min", "exp",
        ">", ">=", "<", "<=", "=", "and", "or", "missing", "error", "if", "join",
    ]  # fmt: skip
    arguments: tuple["Formula", ...]


Formula = float | str | Cell | Named | Apply


def apply(operation: str, *arguments: Formula) -> Apply:
    """Shorthand for `Apply`."""
    return Apply(operation, arguments)  # type: ignore[arg-type]


def _joined(operation: str, tests: Sequence[Apply]) -> Apply:
    return apply(operation, *tests) if len(tests) > 1 else tests[0]


class Formulas:
    """Writes formulas as they are asked for.

    Attributes
    ----------
    defined : dict of str to Formula
        By name, each after those that it reads. Names hold no text of the user's.
    """

    def __init__(self, program: Program, prefix: str = "") -> None:
        self.program, self.net, self.prefix = program, program.net, prefix
        self.defined: dict[str, Formula] = {}
        self._numbers = {operand: k for k, operand in enumerate(program.inputs, 1)}

    def define(self, name: str, formula: Formula) -> Named:
        """Give a formula a name, unless that is taken already."""
        self.defined.setdefault(self.prefix + name, formula)
        return Named(self.prefix + name)

    def known(self, name: str) -> Named | None:
        """Return the formula of this name, if there is one."""
        return Named(self.prefix + name) if self.prefix + name in self.defined else None

    def fold(self, name: str, operation: str, parts: Sequence[Formula]) -> Named:
        """Combine parts from left to right. Many of them take several formulas."""
        for count in range(1, 1 + (len(parts) - 2) // (MOST_PARTS - 1)):
            start = self.fold(f"{name} part {count}", operation, parts[:MOST_PARTS])
            parts = [start, *parts[MOST_PARTS:]]
        return self.define(name, reduce(lambda a, b: apply(operation, a, b), parts))

    def first_of(self, name: str, cases: Sequence[tuple[Formula, float]], last: float) -> Named:
        """Return the value of the first case whose test holds, or else `last`."""
        formula: Formula = last
        for done, (test, value) in enumerate(reversed(cases), 1):
            formula = apply("if", test, value, formula)
            if done % MOST_PARTS == 0:
                formula = self.define(f"{name} part {done // MOST_PARTS}", formula)
        return self.define(name, formula)

    # Inputs and sums

    def is_absent(self, j: int, codes: Iterable[float], then: Formula, otherwise: Formula) -> Apply:
        """Choose by whether a cell is missing or one of some codes."""
        if tests := [apply("=", Cell(j), float(code)) for code in codes]:
            otherwise = apply("if", _joined("or", tests), then, otherwise)
        return apply("if", apply("missing", Cell(j)), then, otherwise)

    def operand(self, operand: Operand) -> Named:
        """Return an input, or the excess of a ramp."""
        name = f"input {self._numbers[operand]}"
        return self.known(name) or self.define(name, self._new_operand(operand))

    def _new_operand(self, operand: Operand) -> Formula:
        if isinstance(operand, Hinge):
            sides = self.plane(operand.plane), self.program.planes[operand.plane].threshold
            return apply("max", apply("-", *(sides if operand.above else sides[::-1])), 0.0)
        cell = Cell(operand.column)
        if isinstance(operand, Flag):
            if operand.value is None:
                return self.is_absent(operand.column, operand.also_missing, 1.0, 0.0)
            is_equal = apply("if", apply("=", cell, float(operand.value)), 1.0, 0.0)
            return self.is_absent(operand.column, (), 0.0, is_equal)
        held: Formula = cell
        if operand.limits is not None:
            low, high = map(float, operand.limits)
            held = apply("min", apply("max", cell, low), high)
        return self.is_absent(operand.column, operand.codes, operand.fill, held)

    def product(self, product: Product) -> Formula:
        """Return a weight times an operand."""
        operand = self.operand(product.operand)
        return operand if product.weight == 1 else apply("*", product.weight, operand)

    def _sum(self, name: str, constant: float, products: Sequence[Product]) -> Formula:
        parts = [*([constant] if constant or not products else []), *map(self.product, products)]
        return parts[0] if len(parts) == 1 else self.fold(name, "+", parts)

    def plane(self, p: int) -> Formula:
        """Return a plane's sum."""
        name = f"plane {p + 1}"
        return self.known(name) or self._sum(name, 0.0, self.program.planes[p].products)

    # Rules

    def _test(self, condition: Condition) -> Apply:
        total, threshold = (
            self.plane(condition.plane),
            self.program.planes[condition.plane].threshold,
        )
        # A spreadsheet compares about 15 digits, so it cannot tell 3 from the double just below.
        if (typed := inclusive_form(threshold)) is not None:
            return apply(">=" if condition.fires else "<", total, typed)
        return apply(">" if condition.fires else "<=", total, threshold)

    def holds(self, rule: int) -> Apply:
        """Return whether a row meets a rule's conditions, whatever the rules before it."""
        name = f"rule {rule} holds"
        if not (flag := self.known(name)):
            tests = [self._test(c) for c in self.net.regions[rule - 1].conditions]
            groups = (tests[k : k + MOST_PARTS] for k in range(0, len(tests), MOST_PARTS))
            flags: list[Formula] = [apply("if", _joined("and", part), 1.0, 0.0) for part in groups]
            if len(flags) > 1:
                flags = [self.define(f"{name} {k}", part) for k, part in enumerate(flags, 1)]
            flag = self.fold(name, "*", flags or [1.0])
        return apply("=", flag, 1.0)

    def rule(self) -> Named:
        """Return the deciding rule's number, or those of the voting rules that hold, as " 1  4"."""
        numbers = range(1, len(self.program.results))
        if found := self.known(RULE):
            return found
        if self.program.is_ordered:
            return self.first_of(RULE, [(self.holds(r), float(r)) for r in numbers], 0.0)
        # PMML takes an empty text for a missing one.
        words = [apply("if", self.holds(r), f"{r} ", " ") for r in numbers]
        return self.fold(RULE, "join", words or [" "])

    def where_applied(self, rule: int, value: Formula) -> Formula:
        """Return a value for the rows that get a rule's outcome, and 0 for the others."""
        if self.program.is_ordered:
            return apply("if", apply("=", self.rule(), float(rule)), value, 0.0)
        return apply("if", self.holds(rule), value, 0.0) if rule else value

    def _by_rule(self, name: str, values: Iterable[tuple[int, Formula]]) -> Named:
        parts = [self.where_applied(rule, value) for rule, value in values if value != 0]
        return self.fold(name, "+", parts or [0.0])

    # The answer

    def points(self, output: int) -> Named:
        """Return the points of a class, or the predicted number."""

        def summed(rule: int, total: Total) -> tuple[int, Formula]:
            return rule, self._sum(f"rule {rule} sum {output + 1}", total.constant, total.products)

        name = f"points {output + 1}"
        if self.program.answer == "label":
            return self._by_rule(name, enumerate(self.program.rule_points[:, output].tolist()))
        totals = (summed(*pair) for pair in self.program.totals(output))
        return self.known(name) or self._by_rule(name, totals)

    def scores(self) -> list[Named]:
        """Return the positive class's lead, or else each output's points."""
        if len(self.net.classes) == 2:
            positive, other = self.points(self.net.positive), self.points(1 - self.net.positive)
            is_alone = self.defined[other.name] == 0
            return [positive if is_alone else self.define("lead", apply("-", positive, other))]
        return [self.points(k) for k in range(self.net.n_outputs)]

    def _most_points(self) -> Named:
        return self.fold("most points", "max", [self.points(k) for k in range(self.net.n_outputs)])

    def label(self) -> Named:
        """Return the position of the class."""
        net, results = self.net, self.program.results
        if self.program.answer == "label":
            return self._by_rule("class", enumerate(float(result.label) for result in results))
        if self.program.answer == "margin":
            lead, typed = self.scores()[0], inclusive_form(net.cutoff)
            wins = (
                apply(">", lead, float(net.cutoff)) if typed is None else apply(">=", lead, typed)
            )
            return self.first_of("class", [(wins, float(net.positive))], 1.0 - net.positive)
        most = self._most_points()
        cases = [(apply(">=", points, most), float(k)) for k, points in enumerate(self.scores())]
        return self.first_of("class", cases, 0.0)

    def probabilities(self) -> list[Named]:
        """Return each class's probability."""
        names = [f"probability {k + 1}" for k in range(len(self.net.classes))]
        if not names:
            return []
        if self.program.answer == "label":
            by_class = zip(*(result.probabilities for result in self.program.results), strict=True)
            shares = (enumerate(map(float, own)) for own in by_class)
            return list(map(self._by_rule, names, shares))
        logits, most = [], self._most_points()
        for k, offset in enumerate(self.program.offsets):
            scaled = apply("*", float(self.net.point_scale), apply("-", self.points(k), most))
            logits.append(self.define(f"logit {k + 1}", apply("+", scaled, float(offset))))
        top = self.fold("highest logit", "max", logits)
        odds = [
            self.define(f"odds {k}", apply("exp", apply("max", apply("-", logit, top), -700.0)))
            for k, logit in enumerate(logits, 1)
        ]
        total = self.fold("all odds", "+", odds)
        return [self.define(n, apply("/", own, total)) for n, own in zip(names, odds, strict=True)]
