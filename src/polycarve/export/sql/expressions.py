"""A lowered net's sums, tests and branches as SQL expressions that round as Python does."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby

from polycarve.errors import PolycarveError
from polycarve.export.lowering import Border, Flag, Hinge, Number, Product, Program
from polycarve.export.sql.columns import ColumnReader
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.steps import BREAK, Steps, in_groups, indented
from polycarve.model.nesting import Branch
from polycarve.model.terms import Condition

_WIDTH = 96
ALWAYS, NEVER = "1 = 1", "1 = 0"  # SQL Server has no TRUE


class Expressions:
    """Writes the pieces of one program in one dialect."""

    def __init__(self, program: Program, dialect: Dialect, steps: Steps) -> None:
        self.program, self.dialect, self.steps = program, dialect, steps
        self.columns = ColumnReader(program.net, dialect, steps)
        self._sides: dict[Condition, str] = {}
        self.points = cache(self._points)  # each class's probability reads them all

    # Sums

    def sum(self, constant: float, products: Sequence[Product], more: Sequence[str] = ()) -> str:
        """Write a sum of doubles, with a line for each column. `more` is added at its end."""
        lines, count = [], len(more)
        for (_, are_bends), run in groupby(products, self._line_of):
            pieces = list(self._pieces(list(run)))
            count += len(pieces)
            fits = not are_bends or sum(map(len, pieces)) < _WIDTH
            lines.append((" " if fits else BREAK).join(pieces))
        lines += (f"+ {indented(text)}" for text in more)
        if count > self.dialect.max_terms:
            raise PolycarveError(
                f"A sum has {count:,} terms, but {self.dialect.title} can add at most "
                f"{self.dialect.max_terms:,} in order. Fit with a smaller max_terms or max_size."
            )
        if not lines:
            return self.dialect.double(constant)
        if constant:
            lines.insert(0, self.dialect.operand(constant))
        return (" " if sum(map(len, lines)) < _WIDTH else BREAK).join(lines).removeprefix("+ ")

    def _line_of(self, product: Product) -> tuple[object, bool]:
        operand = product.operand
        if not isinstance(operand, Hinge):
            return operand.column, False
        return self._columns_of(self.program.planes[operand.plane]), True

    def _columns_of(self, plane: Border) -> set[int]:
        return {x.column for _, x in plane.products if not isinstance(x, Hinge)}

    def _pieces(self, products: Sequence[Product]) -> Iterator[str]:
        """Write products with their signs. Flags of which at most one is set share a CASE."""
        flags: dict[Flag, float] = {}
        for weight, operand in products:
            if flags and (not isinstance(operand, Flag) or operand in flags):
                yield f"+ {self._choice(flags)}"
                flags = {}
            if isinstance(operand, Flag):
                flags[operand] = weight
            else:
                factor = "" if abs(weight) == 1 else f"{self.dialect.operand(abs(weight))} * "
                yield f"{'-' if weight < 0 else '+'} {factor}{self.operand(operand)}"
        if flags:
            yield f"+ {self._choice(flags)}"

    def _choice(self, weights: dict[Flag, float]) -> str:
        columns, number = self.columns, self.dialect.operand
        if len(weights) > 1 and all(flag.value is not None for flag in weights):
            arms = [columns.cell(next(iter(weights)).column)]
            for flag, weight in weights.items():
                arms += (f"WHEN {text} THEN {number(weight)}" for text in columns.members(flag))
        else:
            arms = [f"WHEN {columns.is_any([f])} THEN {number(w)}" for f, w in weights.items()]
        return f"CASE {' '.join(arms)} ELSE {self.dialect.double(0)} END"

    def operand(self, operand: Number | Flag | Hinge) -> str:
        """Write an input, or how far a plane's sum lies past its threshold."""
        if isinstance(operand, Number):
            return self.columns.amount(operand)
        if isinstance(operand, Flag):
            return self._choice({operand: 1.0})
        plane, number = self.program.planes[operand.plane], self.dialect.operand
        if not operand.above:
            plane = plane.negated()
        if len(plane.products) == 1 and plane.products[0].weight < 0:
            past = self.sum(-plane.threshold, plane.products)  # of two numbers, either may lead
        else:
            sign = "+" if plane.threshold < 0 else "-"
            past = f"{self.sum(0, plane.products)} {sign} {number(abs(plane.threshold))}"
        text = f"{self.dialect.greatest}({indented(past, 4)}, {number(0)})"
        if len(plane.products) == 1:
            return text
        return self.steps.name("ramps", f"ramp_{operand.plane + 1}", text)

    # Tests

    def all_of(self, conditions: Sequence[Condition]) -> str:
        """Write an AND of conditions. It may be NULL where it is false."""
        for condition in conditions:
            if condition not in self._sides:
                self._sides[condition] = indented(self._side(condition), 4)
        sides = [self._sides[condition] for condition in conditions] or [ALWAYS]
        joint = " AND " if sum(map(len, sides)) < _WIDTH else f"{BREAK} AND "
        text = in_groups(sides, lambda group: f"({joint.join(group)})")
        return text[1:-1] if len(sides) > 1 else text

    def _side(self, condition: Condition) -> str:
        plane, fires = self.program.planes[condition.plane], condition.fires
        flags = [(weight, x) for weight, x in plane.products if isinstance(x, Flag)]
        if len(flags) == len(plane.products) and len(self._columns_of(plane)) <= 1:
            return self._level_set(flags, plane.threshold, fires)
        comparison = ">" if fires else "<="
        if plane.products[0].weight < 0:
            plane, comparison = plane.negated(), "<" if fires else ">="
        return f"{self.sum(0, plane.products)} {comparison} {self.dialect.operand(plane.threshold)}"

    def _level_set(self, flags: list[tuple[float, Flag]], threshold: float, fires: bool) -> str:
        """Write a plane that reads only one column's flags as the set of cells on this side."""
        sums: dict[Flag, float] = {}
        for weight, flag in flags:
            sums[flag] = sums.get(flag, 0.0) + weight
        others_hold = (threshold < 0) == fires
        odd = [flag for flag, total in sums.items() if (total > threshold) != (threshold < 0)]
        if not odd:
            return ALWAYS if others_hold else NEVER
        return self.columns.is_any(odd, inside=not others_hold)

    # Rules

    def if_holds(self, rule: int, then: str, otherwise: str) -> str:
        """Write one thing where all of a rule's conditions hold, and another elsewhere."""
        test = self.all_of(self.program.net.regions[rule - 1].conditions)
        return f"CASE WHEN {indented(test, 5)} THEN {indented(then, 4)} ELSE {otherwise} END"

    def by_rule(self, results: Sequence[str]) -> str:
        """Write the result, given by rule number, of the first rule that holds."""

        def write(body: int | tuple[Branch, ...]) -> str:
            if isinstance(body, int):
                return indented(results[body], 4)
            *tested, last = _closed(body)
            if not tested:
                return write(last.body)
            lines = [f"WHEN {self.all_of(tests)} THEN {write(inner)}" for tests, inner in tested]
            arms = BREAK.join(["CASE", *lines, f"ELSE {write(last.body)}"])
            return f"{indented(arms)}{BREAK}END"

        return write(self.program.branches(self.dialect.max_nesting))

    def _points(self, output: int) -> str:
        """Write the points of one output."""
        totals = dict(self.program.totals(output))
        sums = {rule: self.sum(total.constant, total.products) for rule, total in totals.items()}
        zero = self.dialect.double(0)
        if self.program.is_ordered:
            return self.by_rule([sums.get(r, zero) for r in range(len(self.program.results))])
        votes = [self.if_holds(rule, text, zero) for rule, text in sums.items() if rule]
        if self.program.has_whole_points and len(votes) > self.dialect.max_terms:
            votes = [in_groups(votes, lambda group: f"({f'{BREAK}+ '.join(group)})")]
        _, constant, products = totals.get(0, (output, 0.0, ()))
        return self.sum(constant, products, votes)


def _closed(branches: Sequence[Branch]) -> Iterator[Branch]:
    """Spread out the branches that a row can pass through: a CASE has no way back out."""
    for branch in branches:
        if branch.closed or isinstance(branch.body, int):
            yield branch
        else:
            for conditions, body in _closed(branch.body):
                yield Branch(branch.conditions + conditions, body)
