"""Reads the conditions of a rule, and expands `or` and `not` into plain regions."""

import math
from fractions import Fraction
from itertools import chain, pairwise, product
from typing import NamedTuple

from polycarve.model.planes import negated
from polycarve.model.terms import Condition, IsLevel, IsMissing, Plane, Term, Value
from polycarve.model.text.header import A_LEVEL, DraftColumn, Header
from polycarve.model.text.tokens import Statement, Token, fail
from polycarve.tables.schema import Level

MAX_BRACKETS = 32
MAX_CONDITIONS = 1_000_000
_COMPARISONS = (">", ">=", "<", "<=")
_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}

Chain = tuple[Condition, ...]


class Group(NamedTuple):
    """All of its parts, or any of them."""

    every: bool
    parts: list["Formula"]


class Not(NamedTuple):
    part: "Formula"


Formula = Condition | Group | Not


class _Sum(NamedTuple):
    terms: list[Term]
    constants: list[float]
    token: Token


class ConditionReader:
    """Collects the planes of one text. Equal planes are one plane."""

    def __init__(self, header: Header) -> None:
        self.planes: dict[Plane, int] = {}
        self._header = header
        self._budget = MAX_CONDITIONS

    def formula(self, statement: Statement, depth: int = 0) -> Formula:
        """Read conditions joined by `and`, which binds tighter, and `or`."""
        if depth > MAX_BRACKETS:
            fail(statement.peek(), f"brackets are nested more than {MAX_BRACKETS} deep.")
        choices = [[self._factor(statement, depth)]]
        while joint := statement.accept("and", "or"):
            if joint == "or":
                choices.append([])
            choices[-1].append(self._factor(statement, depth))
        return Group(False, [Group(True, parts) for parts in choices])

    def _factor(self, statement: Statement, depth: int) -> Formula:
        holds = True
        while statement.accept("not"):
            holds = not holds
        if statement.accept("("):
            inner = self.formula(statement, depth + 1)
            statement.expect(")")
        elif statement.at_name() and statement.peek(1).key in ("=", "!=", "in", "not", "is"):
            inner = self._membership(statement)
        else:
            inner = self._comparisons(statement)
        return inner if holds else Not(inner)

    def _side(self, plane: Plane, fires: bool = True) -> Condition:
        return Condition(self.planes.setdefault(plane, len(self.planes)), fires)

    def _membership(self, statement: Statement) -> Formula:
        token = statement.name()
        column = self._header.column(token)
        verb = statement.take().key
        holds = verb not in ("!=", "not") and not (verb == "is" and statement.accept("not"))
        if verb == "not":
            verb = statement.expect("in")
        closing = {"{": "}", "(": ")", "[": "]"}[statement.expect(*"{([")] if verb == "in" else ""
        if verb == "is" and statement.peek().kind == "word" and statement.at_name():
            statement.unexpected("'missing'")
        members = [_member(statement, column)]
        while closing and statement.expect(",", closing) == ",":
            members.append(_member(statement, column))

        numeric = all(value is None or type(value) in (int, float) for _, value in members)
        if numeric and column.kind != "category":
            found: Formula = Group(False, [self._equals(column, *member) for member in members])
        else:
            terms = dict.fromkeys(_indicator(column, *member) for member in members)
            found = self._side(Plane(tuple(terms), 0.5))
        return found if holds else Not(found)

    def _equals(self, column: DraftColumn, token: Token, value: Level | None) -> Formula:
        if value is None:
            return self._side(Plane((_indicator(column, token, None),), 0.5))
        plane = Plane((_value(column, token),), _finite(Fraction(value), token))
        return Group(True, [self._side(negated(plane), False), self._side(plane, False)])

    def _comparisons(self, statement: Statement) -> Formula:
        """Read `a > 1`, or a range such as `1 < a <= 5`."""
        sums = [self._sum(statement)]
        hint = " (a name with spaces goes in `backticks`)" if statement.at_name() else ""
        wanted = "'>', '>=', '<' or '<='" + hint
        signs = [statement.accept(*_COMPARISONS) or statement.unexpected(wanted)]
        sums.append(self._sum(statement))
        if not sums[0].terms and (second := statement.accept(signs[0][0], signs[0][0] + "=")):
            signs.append(second)
            sums.append(self._sum(statement))
        pairs = zip(pairwise(sums), signs, strict=True)
        return Group(True, [self._compare(left, sign, right) for (left, right), sign in pairs])

    def _compare(self, left: _Sum, sign: str, right: _Sum) -> Condition:
        if right.terms and not left.terms:
            left, sign, right = right, _MIRRORED[sign], left
        terms = (*left.terms, *negated(Plane(tuple(right.terms), 0)).terms)
        constants = [c for c in (*right.constants, *(-c for c in left.constants)) if c] or [0.0]
        if len(constants) > 1:  # as decimals, `x + 0.1 > 0.3` is `x > 0.2`; as floats it is not
            exact = sum((Fraction(repr(c)) for c in constants), Fraction())
            constants = [_finite(exact, right.token)]
        plane = Plane(terms, constants[0])
        if right.token.kind == "date" and left.token.text in self._header.columns:
            self._header.column(left.token).date = True
        return self._side(plane if sign in (">", "<=") else negated(plane), sign in (">", "<"))

    def _sum(self, statement: Statement) -> _Sum:
        found = _Sum([], [], statement.peek())
        while not (found.terms or found.constants) or statement.peek().key in ("+", "-"):
            weight: float = statement.sign() * statement.sign()  # as in `a + -2 * b`
            scaled = statement.peek().kind in ("number", "date")
            if scaled:
                weight *= statement.number()
                if not statement.accept("*"):
                    found.constants.append(weight)
                    continue
            term = self._input(statement)
            if not scaled and statement.accept("*"):
                weight *= statement.number()
            found.terms.append(Term(term.input, float(weight)))
        return found

    def _input(self, statement: Statement) -> Term:
        indicator = statement.accept("[")
        if not statement.at_name():
            statement.unexpected("a column's name or a number")
        token = statement.name()
        column = self._header.column(token)
        if not indicator:
            return _value(column, token)
        statement.expect("=", "is")
        term = _indicator(column, *_member(statement, column))
        statement.expect("]")
        return term

    def expand(
        self, formula: Formula, disjoint: bool, token: Token, holds: bool = True
    ) -> list[Chain]:
        """Return regions whose union is the formula. With `disjoint`, no row is in two."""
        if isinstance(formula, Condition):
            self._spend(1, token)
            return [(Condition(formula.plane, formula.fires == holds),)]
        if isinstance(formula, Not):
            return self.expand(formula.part, disjoint, token, not holds)
        parts = [self.expand(part, disjoint, token, holds) for part in formula.parts]
        if formula.every == holds or len(parts) == 1:
            return self.cross(parts, token)
        if disjoint:
            remaining: list[Chain] = [()]
            for k, part in enumerate(formula.parts[:-1], 1):
                remaining = self.cross(
                    [remaining, self.expand(part, True, token, not holds)], token
                )
                parts[k] = self.cross([remaining, parts[k]], token)
        return list(chain.from_iterable(parts))

    def cross(self, parts: list[list[Chain]], token: Token) -> list[Chain]:
        """Return the intersections of one region from each part."""
        if len(parts) == 1:
            return parts[0]
        chains = []
        for choice in product(*parts):
            chains.append(tuple(chain.from_iterable(choice)))
            self._spend(len(chains[-1]), token)
        return chains

    def _spend(self, conditions: int, token: Token) -> None:
        self._budget -= conditions
        if self._budget < 0:
            fail(token, f"the rules expand past {MAX_CONDITIONS:,} conditions. Use fewer 'or'.")


def _member(statement: Statement, column: DraftColumn) -> tuple[Token, Level | None]:
    """Read a level, a number or `missing`, which is None."""
    token = statement.peek()
    if statement.accept("missing"):
        return token, None
    if token.kind == "date":
        column.date = True
        return token, statement.number()
    return token, statement.level(A_LEVEL, bare=bool(column.levels and column.levels.declared))


def _value(column: DraftColumn, token: Token) -> Term:
    column.use_as("number", token)
    column.summed = True
    return Term(Value(column.position), 1.0)


def _indicator(column: DraftColumn, token: Token, level: Level | None) -> Term:
    if level is None:
        return Term(IsMissing(column.position), 1.0)
    return Term(IsLevel(column.position, column.open_levels(token).code(token, level)), 1.0)


def _finite(number: Fraction, token: Token) -> float:
    if abs(number) > math.nextafter(math.inf, 0):
        fail(token, "this number is too large. The limit is about 1.8e308.")
    return float(number)
