"""Formulas as SQL expressions that round as Python does."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from polycarve.errors import PolycarveError
from polycarve.export.formulas.nodes import RANKS, Apply, Case, Formula, Reference, Step, apply
from polycarve.export.lowering import Border, Flag, Hinge, Number, Product, Program
from polycarve.export.sql.columns import ColumnReader
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.steps import BREAK, Steps, in_groups, indented, joined
from polycarve.model.terms import Condition

STAGES = ("inputs", "ramps")  # of the steps that are named here, in order
ALWAYS, NEVER = "1 = 1", "1 = 0"  # SQL Server has no TRUE
_TIGHTEST = max(RANKS.values()) + 1


class Expressions:
    """Spells the formulas of one program in one dialect. A test may be NULL where it is false."""

    def __init__(self, program: Program, dialect: Dialect, steps: Steps) -> None:
        self.program, self.dialect, self.steps = program, dialect, steps
        self.columns = ColumnReader(program.net, dialect, steps)
        self._written: dict[Step, str] = {}

    def spell(self, formula: Formula) -> str:
        """Write a formula. A float is a double, whatever stands beside it."""
        match formula:
            case Step(stage, name, inner):
                if formula not in self._written:
                    text = self.spell(inner)
                    self._written[formula] = self.steps.name(stage, name.replace(" ", "_"), text)
                return self._written[formula]
            case Reference(name):
                return name
            case Number():
                return self.columns.amount(formula)
            case Flag():
                return self._choice({formula: 1.0})
            case Hinge():
                return self._hinge(formula)
            case Product():
                return self._sum([formula])
            case Condition():
                return self._side(formula)
            case Case():
                return self._case(formula)
            case Apply():
                return self._applied(*formula)
        return self.dialect.literal(formula)

    def _applied(self, operation: str, arguments: Sequence[Formula]) -> str:
        dialect = self.dialect
        if operation in ("+", "total"):
            return self._sum(arguments, any_order=operation == "total")
        # Beside a double, a constant has a shorter form.
        are_constant = all(isinstance(x, float) for x in arguments)
        rank = RANKS.get(operation, 0)
        parts = [
            dialect.operand(x) if isinstance(x, float) and not are_constant
            else self._within(x, rank + bool(k) if rank else 0)
            for k, x in enumerate(arguments)
        ]  # fmt: skip
        if operation == "and":
            text = in_groups(parts or [ALWAYS], lambda group: f"({joined(group, 'AND ')})")
            return text[1:-1] if len(parts) > 1 else text
        if operation == "join":
            return in_groups(parts, lambda group: dialect.concatenated(group, BREAK))
        if operation in RANKS:
            return f"{parts[0]}{BREAK if BREAK in parts[0] else ' '}{operation} {parts[1]}"
        if operation in ("max", "min"):
            function = dialect.greatest if operation == "max" else dialect.least
            return in_groups(parts, lambda group: f"{function}({indented(joined(group, '', ','))})")
        return f"{'rtrim' if operation == 'trim' else operation}({indented(parts[0])})"

    def _within(self, formula: Formula, rank: int) -> str:
        """Write a formula, in brackets if it binds less tightly than `rank`."""
        text = self.spell(formula)
        while isinstance(formula, Step) and formula.stage not in self.steps:
            formula = formula.formula
        own = RANKS["+"] if isinstance(formula, Product) else _TIGHTEST
        if isinstance(formula, Apply):
            own = RANKS.get(formula.operation, own)
        return f"({indented(text, 4)})" if own < rank else text

    def _case(self, case: Case) -> str:
        lines = ["CASE" if case.subject is None else f"CASE {self.spell(case.subject)}"]
        for test, value in case.arms:
            when, then = indented(self.spell(test), 4), indented(self.spell(value), 4)
            lines.append(f"WHEN {when} THEN {then}")
        if case.otherwise is not None:
            lines.append(f"ELSE {indented(self.spell(case.otherwise), 4)}")
        if len(case.arms) == 1:
            return " ".join([*lines, "END"])
        return f"{indented(BREAK.join(lines))}{BREAK}END"

    # Sums

    def _sum(self, parts: Sequence[Formula], any_order: bool = False) -> str:
        """Write a sum of doubles, with a line for each column."""
        lines, count = [], 0
        for line, group in groupby(parts, self._line_of):
            if line is None:
                pieces = [f"+ {indented(self._within(part, RANKS['*']))}" for part in group]
                lines += pieces
            else:
                pieces = list(self._products([x for x in group if isinstance(x, Product)]))
                lines.append(joined(pieces))
            count += len(pieces)
        if not lines:
            return self.dialect.double(0)
        if parts[1:] and isinstance(parts[0], float) and not isinstance(parts[1], float):
            lines[0], count = self.dialect.operand(parts[0]), count - 1
        if count <= self.dialect.max_terms:
            return joined(lines).removeprefix("+ ")
        if any_order:
            return in_groups(list(map(self.spell, parts)), lambda some: f"({joined(some, '+ ')})")
        raise PolycarveError(
            f"A sum has {count:,} terms, but {self.dialect.title} can add at most "
            f"{self.dialect.max_terms:,} in order. Fit with a smaller max_terms or max_size."
        )

    def _line_of(self, part: Formula) -> object:
        if not isinstance(part, Product):
            return None
        x = part.operand
        return _columns_of(self.program.planes[x.plane]) if isinstance(x, Hinge) else x.column

    def _products(self, products: Sequence[Product]) -> Iterator[str]:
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
                yield f"{'-' if weight < 0 else '+'} {factor}{self.spell(operand)}"
        if flags:
            yield f"+ {self._choice(flags)}"

    def _choice(self, weights: dict[Flag, float]) -> str:
        columns, number = self.columns, self.dialect.operand
        is_plain = len(weights) > 1 and all(flag.value is not None for flag in weights)
        if is_plain and "inputs" not in self.steps:  # so that the cell is read once
            arms = [columns.cell(next(iter(weights)).column)]
            for flag, weight in weights.items():
                own = (f"WHEN {text} THEN {number(weight)}" for text in columns.members(flag))
                arms.append(" ".join(own))
        else:
            arms = [f"WHEN {columns.is_any([f])} THEN {number(w)}" for f, w in weights.items()]
        return f"CASE {indented(joined(arms), 4)} ELSE {self.dialect.double(0)} END"

    def _hinge(self, hinge: Hinge) -> str:
        plane = self.program.planes[hinge.plane]
        products, threshold = plane if hinge.above else plane.negated()
        if len(products) == 1 and products[0].weight < 0:
            past = self._sum([-threshold, *products])  # of two numbers, either may lead
        else:
            sign = "+" if threshold < 0 else "-"
            past = f"{self._sum(products)} {sign} {self.dialect.operand(abs(threshold))}"
        text = self.spell(apply("max", Reference(past), 0.0))
        if len(products) == 1:
            return text
        return self.steps.name("ramps", f"ramp_{hinge.plane + 1}", text)

    # Tests

    def _side(self, condition: Condition) -> str:
        plane, fires = self.program.planes[condition.plane], condition.fires
        flags = [(weight, x) for weight, x in plane.products if isinstance(x, Flag)]
        if len(flags) == len(plane.products) and len(_columns_of(plane)) <= 1:
            return self._level_set(flags, plane.threshold, fires)
        comparison = ">" if fires else "<="
        if plane.products[0].weight < 0:
            plane, comparison = plane.negated(), "<" if fires else ">="
        return self._applied(comparison, [Apply("+", plane.products), plane.threshold])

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


def _columns_of(plane: Border) -> set[int]:
    return {x.column for _, x in plane.products if not isinstance(x, Hinge)}
