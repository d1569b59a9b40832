"""Writes a lowered net in any language of functions, arrays and `if`, given its syntax.

The functions work on an encoded row: every column of the net in order, as doubles, with NaN for
missing and a level's position (-1 if unseen) for a category. A language's own file wraps them:

    read_inputs(row, x)                 fills x, of len(program.inputs) doubles
    decide(x, points, fired) -> rule    fills points, of n_outputs doubles. Ordered rules return
                                        the deciding rule's number. Otherwise it returns 0, and
                                        sets the flag in `fired` of each rule that holds
    choose_class(rule, points)          returns the class
    classify(rule, points, shares)      fills shares with the probabilities, and does the same

A regressor has only the first two, and its prediction is points[0].
"""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from polycarve.export.lowering import Flag, Hinge, Number, Operand, Product, Program, Total
from polycarve.export.templates import INDENT
from polycarve.model.nesting import Branch
from polycarve.model.terms import Condition

_LONGEST_NOTE = 60
TYPES = {"real": "double ", "whole": "int ", "nothing": "void "}  # as the C family spells them


@dataclass(frozen=True, kw_only=True)
class Syntax:
    """How a language spells things. Texts are `str.format` templates; the defaults are C's.

    `types` spells "real", "whole", "nothing", "reals" (an array that is only read), "buffer" (one
    that is written) and "flags". A language without types leaves it empty.
    """

    function: str  # takes result, name and parameters
    table: Callable[[str, str, Sequence[str]], str]  # (type "real" or "whole", name, items)
    is_missing: str
    exp: str
    types: Mapping[str, str] = field(default_factory=dict)
    name: str = "{}"  # of a function or table; a language without namespaces adds a prefix
    declare: str = "{type}{name} = {value}"
    statement: str = "{};"
    branch: str = "if ({}) {{"
    loop: str = "for (int {name} = 0; {name} < {count}; {name}++) {{"
    close: str = "}"
    choose: str = "{test} ? {yes} : {no}"
    both: str = "&&"
    either: str = "||"
    equals: str = "{} == {}"
    at_most: str = "!({} > {})"  # holds too for a sum that overflowed to NaN
    true: str = "true"
    false: str = "false"
    times: str = "{} * {}"  # must round the product, and so never fuse with an addition
    add: str = "{0} += {1}"
    comment: Callable[[str], str] = "// {}".format  # the text is printable ASCII
    number: Callable[[float], str] = repr
    max_nesting: int = 60


def write_functions(program: Program, syntax: Syntax, scored: bool = False) -> dict[str, str]:
    """Return the source of each function and table by its plain name, each after those it uses.

    With `scored`, `classify` also fills the points of rules that give labels, from their odds.
    """
    writer = _FunctionWriter(program, syntax)
    writer.read_inputs()
    writer.decide()
    if program.answer == "label":
        writer.answer_by_rule(scored)
    elif program.answer != "value":
        writer.answer_by_points()
    return writer.pieces


class _FunctionWriter:
    def __init__(self, program: Program, syntax: Syntax) -> None:
        self.program, self.net, self.syntax = program, program.net, syntax
        self.slots = {operand: f"x[{k}]" for k, operand in enumerate(program.inputs)}
        self.pieces: dict[str, str] = {}

    # Statements

    def define(self, name: str, result: str, body: Sequence[str], **parameters: str) -> None:
        types = self.syntax.types
        head = self.syntax.function.format(
            result=types.get(result, ""),
            name=self.syntax.name.format(name),
            parameters=", ".join(types.get(kind, "") + word for word, kind in parameters.items()),
        )
        self.pieces[name] = "\n".join(self.block(head, body or [self.do("return")]))

    def block(self, head: str, body: Sequence[str]) -> list[str]:
        return [head, *(INDENT + line for line in body), *filter(None, [self.syntax.close])]

    def do(self, statement: str, operand: Operand | None = None) -> str:
        line = self.syntax.statement.format(statement)
        return f"{line}  {self.syntax.comment(self.note(operand))}" if operand else line

    def add(self, total: str, amount: str, operand: Operand | None = None) -> str:
        return self.do(self.syntax.add.format(total, amount), operand)

    def declare(self, kind: str, name: str, value: str) -> str:
        typed = self.syntax.types.get(kind, "")
        return self.do(self.syntax.declare.format(type=typed, name=name, value=value))

    def each(self, count: int, *body: str) -> list[str]:
        return self.block(self.syntax.loop.format(name="k", count=count), body)

    def when(self, test: str, *body: str) -> list[str]:
        return self.block(self.syntax.branch.format(test), body)

    # Expressions

    def call(self, name: str, *arguments: str) -> str:
        return f"{self.syntax.name.format(name)}({', '.join(arguments)})"

    def choose(self, test: str, yes: str, no: str) -> str:
        return self.syntax.choose.format(test=test, yes=yes, no=no)

    def number(self, value: float) -> str:
        return self.syntax.number(float(value))

    def table(self, kind: str, name: str, items: Sequence[str]) -> str:
        self.pieces[name] = self.syntax.table(kind, self.syntax.name.format(name), items)
        return self.syntax.name.format(name)

    def note(self, operand: Operand) -> str:
        """Name an operand. Users' text is quoted, so that it cannot end a comment."""
        if isinstance(operand, Hinge):
            plane = self.program.planes[operand.plane]
            what = f"plane {operand.plane + 1}"
            if len(plane.products) == 1 and plane.products[0].weight == 1:
                what = self.note(plane.products[0].operand)
            return f"{what} {'above' if operand.above else 'below'} {plane.threshold:g}"
        column = self.net.columns[operand.column]
        name = json.dumps(column.name[:_LONGEST_NOTE])
        if isinstance(operand, Number):
            return name
        if operand.value is None:
            return f"{name} is missing"
        level = column.levels[int(operand.value)] if column.levels else operand.value
        return f"{name} is {json.dumps(level[:_LONGEST_NOTE] if isinstance(level, str) else level)}"

    # Inputs

    def read_inputs(self) -> None:
        body = [self.do(f"{slot} = {self.operand(x)}", x) for x, slot in self.slots.items()]
        self.define("read_inputs", "nothing", body, row="reals", x="buffer")

    def operand(self, operand: Operand) -> str:
        if isinstance(operand, Hinge):
            return self.hinge(operand)
        cell = f"row[{operand.column}]"
        if isinstance(operand, Flag):
            test = self.syntax.is_missing.format(cell)
            if operand.value is not None:
                test = self.is_among(cell, [operand.value])
            elif operand.also_missing:
                test += f" {self.syntax.either} {self.is_among(cell, operand.also_missing)}"
            return self.choose(test, self.number(1), self.number(0))
        amount = self.amount(cell, operand)
        if not operand.codes:
            return amount
        return self.choose(self.is_among(cell, operand.codes), self.number(operand.fill), amount)

    def is_among(self, cell: str, values: Sequence[float]) -> str:
        tests = (self.syntax.equals.format(cell, self.number(value)) for value in values)
        return f" {self.syntax.either} ".join(tests)

    def amount(self, cell: str, number: Number) -> str:
        name, present, constants = "filled", "cell", {"fill": number.fill}
        if number.limits is not None:
            capped = self.choose("cell > high", "high", "cell")
            name, present = "held", self.choose("cell < low", "low", capped)
            constants["low"], constants["high"] = number.limits
        amount = self.choose(self.syntax.is_missing.format("cell"), "fill", present)
        parameters = dict.fromkeys(["cell", *constants], "real")
        self.define(name, "real", [self.do(f"return {amount}")], **parameters)
        return self.call(name, cell, *map(self.number, constants.values()))

    def hinge(self, hinge: Hinge) -> str:
        zero = self.number(0)
        body = [self.do(f"return {self.choose(f'gap > {zero}', 'gap', zero)}")]
        self.define("hinge", "real", body, gap="real")
        total = self.plane(hinge.plane)
        threshold = self.program.planes[hinge.plane].threshold
        if hinge.above:
            sign = "+" if threshold < 0 else "-"
            return self.call("hinge", f"{total} {sign} {self.number(abs(threshold))}")
        return self.call("hinge", f"{self.number(threshold)} - {total}")

    # Sums

    def product(self, weight: float, operand: Operand) -> str:
        slot = self.slots[operand]
        return slot if weight == 1 else self.syntax.times.format(self.number(weight), slot)

    def sum(self, name: str, constant: float, products: Sequence[Product]) -> str:
        """Return an expression for a sum. A long one gets a function of its own."""
        if not products:
            return self.number(constant)
        if len(products) == 1 and constant == 0:
            return self.product(*products[0])
        if name not in self.pieces:
            body = [self.declare("real", "total", self.number(constant))]
            body += [self.add("total", self.product(*part), part.operand) for part in products]
            self.define(name, "real", [*body, self.do("return total")], x="reals")
        return self.call(name, "x")

    def plane(self, p: int) -> str:
        return self.sum(f"plane{p + 1}", 0.0, self.program.planes[p].products)

    def total(self, rule: int, total: Total) -> str:
        return self.sum(f"rule{rule}_output{total.output}", total.constant, total.products)

    # Branches and outcomes

    def test(self, condition: Condition) -> str:
        total = self.plane(condition.plane)
        threshold = self.number(self.program.planes[condition.plane].threshold)
        return ("{} > {}" if condition.fires else self.syntax.at_most).format(total, threshold)

    def outcome(self, rule: int) -> list[str]:
        totals = self.program.results[rule].totals
        lines = [self.add(f"points[{t.output}]", self.total(rule, t)) for t in totals]
        if self.program.is_ordered:
            return [*lines, self.do(f"return {rule}")]
        return [*lines, self.do(f"fired[{rule - 1}] = {self.syntax.true}")] if rule else lines

    def branches(self, body: int | tuple[Branch, ...]) -> Iterator[str]:
        if isinstance(body, int):
            yield from self.outcome(body)
            return
        for conditions, inner in body:
            lines = list(self.branches(inner))
            test = f" {self.syntax.both} ".join(map(self.test, conditions))
            yield from self.when(test, *lines) if conditions else lines

    def decide(self) -> None:
        body = self.each(self.net.n_outputs, self.do(f"points[k] = {self.number(0)}"))
        tests = self.branches(self.program.branches(self.syntax.max_nesting))
        if self.program.is_ordered:
            body += tests
        else:
            if self.net.regions:
                body += self.each(len(self.net.regions), self.do(f"fired[k] = {self.syntax.false}"))
            body += [*self.outcome(0), *tests, self.do("return 0")]
        self.define("decide", "whole", body, x="reals", points="buffer", fired="flags")

    # The answer

    def define_answer(self, choice: Sequence[str], shares: Sequence[str]) -> None:
        self.define("choose_class", "whole", choice, rule="whole", points="reals")
        body = [*shares, self.do(f"return {self.call('choose_class', 'rule', 'points')}")]
        self.define("classify", "whole", body, rule="whole", points="buffer", shares="buffer")

    def copy_of(self, name: str, numbers: Sequence[float], into: str) -> list[str]:
        """Copy a rule's line out of a new table, which has a number for each rule and class."""
        table, count = self.table("real", name, list(map(self.number, numbers))), self.net.n_outputs
        return self.each(count, self.do(f"{into}[k] = {table}[rule * {count} + k]"))

    def answer_by_rule(self, scored: bool) -> None:
        results = self.program.results
        labels = self.table("whole", "rule_classes", [str(result.label) for result in results])
        shares = [share for result in results for share in result.probabilities]
        copy = self.copy_of("rule_probabilities", shares, "shares")
        if scored:
            copy += self.copy_of("rule_points", self.program.rule_points.ravel().tolist(), "points")
        self.define_answer([self.do(f"return {labels}[rule]")], copy)

    def answer_by_points(self) -> None:
        net, count = self.net, len(self.net.classes)
        if self.program.answer == "margin":
            other = 1 - net.positive
            wins = f"points[{net.positive}] - points[{other}] > {self.number(net.cutoff)}"
            choice = [self.do(f"return {self.choose(wins, str(net.positive), str(other))}")]
        else:
            choice = [self.declare("whole", "best", "0")]
            choice += self.each(count, *self.when("points[k] > points[best]", self.do("best = k")))
            choice.append(self.do("return best"))
        offsets = self.table("real", "offsets", list(map(self.number, self.program.offsets)))
        scaled = self.syntax.times.format(self.number(net.point_scale), "(points[k] - top)")
        power = self.syntax.exp.format("shares[k] - top")
        softmax = [
            self.declare("real", "top", "points[0]"),
            *self.each(count, *self.when("points[k] > top", self.do("top = points[k]"))),
            *self.each(count, self.do(f"shares[k] = {scaled} + {offsets}[k]")),
            self.do("top = shares[0]"),
            *self.each(count, *self.when("shares[k] > top", self.do("top = shares[k]"))),
            self.declare("real", "total", self.number(0)),
            *self.each(count, self.do(f"shares[k] = {power}"), self.add("total", "shares[k]")),
            *self.each(count, self.do("shares[k] = shares[k] / total")),
        ]
        self.define_answer(choice, softmax)
