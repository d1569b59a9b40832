"""Formulas as a list of short, named ones: a spreadsheet's cells, or PMML's derived fields.

A flat formula holds only constants, references and `Apply`. Its operators take two arguments, and
it has three more functions: "if", "or", and "missing", which asks about an encoded cell.
"""

from collections.abc import Sequence
from functools import reduce

from polycarve.export.formulas.nodes import RANKS, Apply, Case, Formula, Reference, Step, apply
from polycarve.export.lowering import Flag, Hinge, Number, Product, Program, inclusive_form
from polycarve.model.terms import Condition

# Excel nests 64 functions in a formula, and takes 8,192 characters.
_MOST_NODES = 60  # in an argument; a larger one gets a name
_MOST_ARGUMENTS = 10


class FlatFormulas:
    """Flattens the formulas of one program.

    Attributes
    ----------
    cells : dict of int to Reference
        Each used column's encoded cell, by its position: a number, or a level's position.
    defined : dict of Reference to Formula
        Each after those that it reads. Every name starts with `prefix`.
    """

    def __init__(self, program: Program, cells: dict[int, Reference], prefix: str = "") -> None:
        self.program, self.cells, self.prefix = program, cells, prefix
        self.defined: dict[Reference, Formula] = {}
        self._numbers = {operand: k for k, operand in enumerate(program.inputs, 1)}
        self._parts = 0

    def define(self, name: str, formula: Formula) -> Reference:
        """Flatten a formula and give it a name, unless that is taken already."""
        if isinstance(formula, Step):  # which has a name of its own
            return self.define(formula.name, formula.formula)
        if (reference := Reference(self.prefix + name)) not in self.defined:
            self.defined[reference] = self.flatten(formula)
        return reference

    def flatten(self, formula: Formula) -> Formula:
        """Return a flat formula, and define what it reads."""
        match formula:
            case Step():
                return self.define(formula.name, formula.formula)
            case Number() | Flag() | Hinge():
                number = self._numbers.setdefault(formula, len(self._numbers) + 1)
                return self.define(f"input {number}", self._input(formula))
            case Product(weight, operand):
                return self.flatten(operand if weight == 1 else apply("*", weight, operand))
            case Condition(plane, fires):
                threshold = self.program.planes[plane].threshold
                return self.flatten(apply(">" if fires else "<=", self._plane(plane), threshold))
            case Case():
                return self._case(formula)
            case Apply(">" | "<=" as operation, (left, float(threshold))):
                # A spreadsheet compares about 15 digits, so it takes the double below 3 for 3.
                if (typed := inclusive_form(threshold)) is not None:
                    operation, threshold = ">=" if operation == ">" else "<", typed
                return self._node(operation, self.flatten(left), threshold)
            case Apply(operation, arguments):
                return self._fold(operation, list(map(self.flatten, arguments)))
        return formula

    def _plane(self, p: int) -> Formula:
        products = self.program.planes[p].products
        if len(products) == 1:
            return products[0]
        return Step("planes", f"plane {p + 1}", Apply("+", products))

    def _input(self, operand: Number | Flag | Hinge) -> Formula:
        if isinstance(operand, Hinge):
            sides = self._plane(operand.plane), self.program.planes[operand.plane].threshold
            return apply("max", Apply("-", sides if operand.above else sides[::-1]), 0.0)
        cell = self.cells[operand.column]

        def unless_absent(codes: Sequence[float], absent: float, present: Formula) -> Formula:
            if tests := [apply("=", cell, float(code)) for code in codes]:
                present = apply("if", apply("or", *tests), absent, present)
            return apply("if", apply("missing", cell), absent, present)

        if isinstance(operand, Number):
            held: Formula = cell
            if operand.limits is not None:
                low, high = map(float, operand.limits)
                held = apply("min", apply("max", cell, low), high)
            return unless_absent(operand.codes, operand.fill, held)
        if operand.value is None:
            return unless_absent(operand.also_missing, 1.0, 0.0)
        return unless_absent((), 0.0, apply("if", apply("=", cell, float(operand.value)), 1.0, 0.0))

    def _case(self, case: Case) -> Formula:
        arms, otherwise, subject = case
        if subject is not None:
            subject = self._part(self.flatten(subject))
            arms = [(apply("=", subject, key), value) for key, value in arms]
        if otherwise is None:
            *arms, (_, otherwise) = arms
        flat = [(self.flatten(test), self.flatten(value)) for test, value in arms]
        result = self.flatten(otherwise)
        for test, value in reversed(flat):
            result = self._node("if", test, value, result)
        return result

    def _fold(self, operation: str, parts: Sequence[Formula]) -> Formula:
        """Combine flat formulas from left to right."""
        operation = "+" if operation == "total" else operation
        if not parts:
            return apply("=", 0.0, 0.0) if operation == "and" else 0.0
        if operation in RANKS:
            return reduce(lambda a, b: self._node(operation, a, b), parts)
        if len(parts) == 1 and operation in ("and", "or", "max", "min"):
            return parts[0]
        result = self._node(operation, *parts[:_MOST_ARGUMENTS])
        for at in range(_MOST_ARGUMENTS, len(parts), _MOST_ARGUMENTS):
            result = self._node(operation, result, *parts[at : at + _MOST_ARGUMENTS])
        return result

    def _node(self, operation: str, *arguments: Formula) -> Apply:
        return apply(
            operation, *(self._part(x) if _size(x) > _MOST_NODES else x for x in arguments)
        )

    def _part(self, flat: Formula) -> Reference:
        self._parts += 1
        reference = Reference(f"{self.prefix}part {self._parts}")
        self.defined[reference] = flat
        return reference


def _size(flat: Formula) -> int:
    return 1 + sum(map(_size, flat.arguments)) if isinstance(flat, Apply) else 1
