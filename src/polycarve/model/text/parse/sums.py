"""Reads sums: the two sides of a comparison, a named sum, and the formula of a score."""

import sys
from dataclasses import dataclass, field

from polycarve.model.outcomes import Ramp
from polycarve.model.planes import negated
from polycarve.model.terms import IsCode, IsLevel, IsMissing, Plane, Rank, Term, Value
from polycarve.model.text.parse.columns import A_LEVEL, DraftColumn
from polycarve.model.text.parse.header import Declarations
from polycarve.model.text.parse.tokens import Statement, Token, fail
from polycarve.model.text.spelling import decimal_sum, format_level, format_name
from polycarve.tables.schema import Level

MAX_TERMS = 10_000_000  # once the named sums are written out


@dataclass
class DraftSum:
    """A sum as it is read. `token` is where it began."""

    token: Token
    constants: list[float] = field(default_factory=list)
    terms: list[Term] = field(default_factory=list)
    ramps: list[Ramp] = field(default_factory=list)

    def extend(self, other: "DraftSum") -> None:
        self.constants += other.constants
        self.terms += other.terms
        self.ramps += other.ramps


def total(numbers: list[float], token: Token) -> float:
    """Add numbers as decimals, in which `x + 0.1 > 0.3` is `x > 0.2`; in floats it is not."""
    numbers = [number for number in numbers if number] or [0.0]
    return finite(decimal_sum(*numbers) if len(numbers) > 1 else numbers[0], token)


def finite(number: float, token: Token) -> float:
    """Return a number as a float, or refuse one that is too large for that."""
    if not abs(number) <= sys.float_info.max:
        fail(token, "this number is too large. The limit is about 1.8e308.")
    return float(number)


class SumReader:
    """Collects the planes and the named sums of one text. Equal planes are one plane."""

    def __init__(self, header: Declarations) -> None:
        self.header = header
        self.planes: dict[Plane, int] = {}
        self.named: dict[str, tuple[Term, ...]] = {}
        self._room = MAX_TERMS

    def position(self, plane: Plane) -> int:
        """Return a plane's position in the net."""
        return self.planes.setdefault(plane, len(self.planes))

    def define(self, statement: Statement) -> None:
        """Read `NAME = SUM`."""
        name = statement.name()
        statement.expect("=")
        terms = self.plain_terms(statement)
        statement.finish("'+', '-' or the end of the sum")
        if name.text in self.named or name.text in self.header.columns:
            fail(name, f"{format_name(name.text)} already names a sum or a column. Rename it.")
        self.named[name.text] = terms

    def plain_terms(self, statement: Statement) -> tuple[Term, ...]:
        """Read a sum that has no constant."""
        found = self.sum(statement)
        if any(found.constants):
            fail(found.token, "this sum cannot have a constant. Move it to the thresholds.")
        return tuple(found.terms)

    def named_terms(self, name: Token) -> tuple[Term, ...]:
        """Return the terms of a named sum."""
        self._room -= len(self.named[name.text])
        if self._room < 0:
            fail(name, f"the named sums expand past {MAX_TERMS:,} terms.")
        return self.named[name.text]

    def sum(self, statement: Statement, ramps: bool = False) -> DraftSum:
        """Read constants and products, joined by `+` and `-`."""
        found = DraftSum(statement.peek())
        while True:
            weight: float = statement.sign() * statement.sign()  # as in `a + -2 * b`
            scaled = statement.peek().kind in ("number", "date")
            if scaled:
                weight *= statement.number()
            if scaled and not statement.accept("*"):
                found.constants.append(weight)
            elif ramps and statement.at("max", "("):
                found.ramps.append(self._ramp(statement, float(weight)))
            else:
                token, terms = statement.peek(), self._factor(statement)
                if not scaled and statement.accept("*"):
                    weight *= statement.number()
                found.terms += (Term(source, finite(w * weight, token)) for source, w in terms)
            if statement.peek().key not in ("+", "-"):
                return found

    def _ramp(self, statement: Statement, weight: float) -> Ramp:
        """Read `max(0, SUM - THRESHOLD)` or `max(0, THRESHOLD - SUM)`."""
        token = statement.peek()
        statement.skip(2)
        sides = [self._side(statement, ","), self._side(statement, ")")]
        zeros = [not side.terms and not any(side.constants) for side, _ in sides]
        if not any(zeros):
            fail(token, "one side of max must be 0, as in max(0, age - 40).")
        inner, constant_first = sides[1 if zeros[0] else 0]
        plane = Plane(tuple(inner.terms), -total(inner.constants, token))
        above = not constant_first or (not inner.terms and len(inner.constants) > 1)
        return Ramp(self.position(plane if above else negated(plane)), weight, above)

    def _side(self, statement: Statement, end: str) -> tuple[DraftSum, bool]:
        signed = statement.peek().key in ("+", "-")
        number = statement.peek(signed).kind in ("number", "date")
        constant_first = number and statement.peek(signed + 1).key != "*"
        found = self.sum(statement)
        statement.expect(end)
        return found, constant_first

    def _factor(self, statement: Statement) -> tuple[Term, ...]:
        """Read what a weight multiplies: a column, a rank, an indicator or a named sum."""
        closing = "]" if statement.accept("[") else ""
        ranks = statement.at("rank", "(") and statement.peek(2).kind in ("word", "name")
        if not closing and ranks and statement.peek(3).key == ")":
            statement.skip(2)
            closing = ")"
        if not statement.at_name():
            statement.unexpected("a column's name or a number")
        token = statement.name()
        if not closing and token.text in self.named:
            return self.named_terms(token)
        column = self.header.column(token)
        if closing == "]":
            statement.expect("=", "is")
            term = indicator(column, *member(statement, column))
        elif closing and not column.ordered:
            fail(
                token,
                f'list the order first: inputs: {format_name(column.name)} (ordered "a" < "b")',
            )
        else:
            term = amount(column, token)
        if closing:
            statement.expect(closing)
        return (term,)


def member(statement: Statement, column: DraftColumn) -> tuple[Token, Level | None]:
    """Read a level, a number or `missing`, which is None."""
    token = statement.peek()
    if statement.accept("missing"):
        return token, None
    if token.kind == "date":
        column.date = True
        return token, statement.number()
    return token, statement.level(A_LEVEL, bare=bool(column.levels and column.levels.declared))


def amount(column: DraftColumn, token: Token) -> Term:
    """Return the term for a number's value, or an ordered level's rank."""
    if column.ordered:
        return Term(Rank(column.position), 1.0)
    column.use_as("number", token)
    return Term(Value(column.position), 1.0)


def indicator(column: DraftColumn, token: Token, level: Level | None) -> Term:
    """Return the term that tests for a level, for a special code, or for a missing cell."""
    if level is None:
        return Term(IsMissing(column.position), 1.0)
    if column.kind == "number" and type(level) in (int, float):
        if level not in column.special:
            name, code = format_name(column.name), format_level(level)
            fail(token, f"{code} is no special code. Add: inputs: {name} (missing or {code} as 0)")
        return Term(IsCode(column.position, float(level)), 1.0)
    return Term(IsLevel(column.position, column.open_levels(token).code(token, level)), 1.0)
