"""Reads the conditions of a rule, and expands `or` and `not` into plain regions."""

from itertools import chain, pairwise, product
from typing import NamedTuple

from polycarve.model.planes import negated
from polycarve.model.terms import Condition, Plane
from polycarve.model.text.parse.columns import DraftColumn
from polycarve.model.text.parse.header import Declarations
from polycarve.model.text.parse.sums import (
    DraftSum,
    SumReader,
    amount,
    finite,
    indicator,
    member,
    total,
)
from polycarve.model.text.parse.tokens import Statement, Token, fail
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


class ConditionReader(SumReader):
    """Reads conditions, and the sums in them."""

    def __init__(self, header: Declarations) -> None:
        super().__init__(header)
        self._budget = MAX_CONDITIONS

    def formula(self, statement: Statement, depth: int = 0) -> Formula:
        """Read conditions joined by `and`, which binds tighter, and `or`."""
        if depth > MAX_BRACKETS:
            fail(statement.peek(), f"brackets are nested more than {MAX_BRACKETS} deep.")
        choices = [[self._test(statement, depth)]]
        while joint := statement.accept("and", "or"):
            if joint == "or":
                choices.append([])
            choices[-1].append(self._test(statement, depth))
        return Group(False, [Group(True, parts) for parts in choices])

    def _test(self, statement: Statement, depth: int) -> Formula:
        holds = True
        while statement.accept("not"):
            holds = not holds
        if statement.accept("("):
            inner = self.formula(statement, depth + 1)
            statement.expect(")")
        elif statement.at_name() and statement.peek(1).key in ("=", "!=", "in", "not", "is"):
            inner = self._membership(statement)
        elif self._at_ordered(statement):
            inner = self._order(statement)
        else:
            inner = self._comparisons(statement)
        return inner if holds else Not(inner)

    def _condition(self, plane: Plane, fires: bool = True) -> Condition:
        return Condition(self.position(plane), fires)

    def _membership(self, statement: Statement) -> Formula:
        token = statement.name()
        column = self.header.column(token)
        verb = statement.take().key
        holds = verb not in ("!=", "not") and not (verb == "is" and statement.accept("not"))
        if verb == "not":
            verb = statement.expect("in")
        closing = {"{": "}", "(": ")", "[": "]"}[statement.expect(*"{([")] if verb == "in" else ""
        if verb == "is" and statement.peek().kind == "word" and statement.at_name():
            statement.unexpected("'missing'")
        members = [member(statement, column)]
        while closing and statement.expect(",", closing) == ",":
            members.append(member(statement, column))

        numeric = all(value is None or type(value) in (int, float) for _, value in members)
        values = [value for _, value in members if value is not None]
        codes = bool(values) and all(value in column.special for value in values)
        if numeric and column.kind != "category" and not codes:
            found: Formula = Group(False, [self._equals(column, *one) for one in members])
        else:
            terms = dict.fromkeys(indicator(column, *one) for one in members)
            found = self._condition(Plane(tuple(terms), 0.5))
        return found if holds else Not(found)

    def _equals(self, column: DraftColumn, token: Token, value: Level | None) -> Formula:
        if value is None:
            return self._condition(Plane((indicator(column, token, None),), 0.5))
        plane = Plane((amount(column, token),), finite(value, token))  # type: ignore[arg-type]
        return Group(True, [self._condition(negated(plane), False), self._condition(plane, False)])

    def _at_ordered(self, statement: Statement) -> bool:
        column = self.header.columns.get(statement.peek().text) if statement.at_name() else None
        return bool(column and column.ordered) and statement.peek(1).key in _COMPARISONS

    def _order(self, statement: Statement) -> Condition:
        """Read `grade >= "C"`, whose plane lies halfway between two levels."""
        token, sign = statement.name(), statement.take().key
        column = self.header.column(token)
        threshold = column.read_place(statement) + (0.5 if sign in (">", "<=") else -0.5)
        return self._condition(Plane((amount(column, token),), threshold), sign in (">", ">="))

    def _comparisons(self, statement: Statement) -> Formula:
        """Read `a > 1`, or a range such as `1 < a <= 5`."""
        sums = [self.sum(statement)]
        hint = " (a name with spaces goes in `backticks`)" if statement.at_name() else ""
        wanted = "'>', '>=', '<' or '<='" + hint
        signs = [statement.accept(*_COMPARISONS) or statement.unexpected(wanted)]
        sums.append(self.sum(statement))
        if not sums[0].terms and (second := statement.accept(signs[0][0], signs[0][0] + "=")):
            signs.append(second)
            sums.append(self.sum(statement))
        pairs = zip(pairwise(sums), signs, strict=True)
        return Group(True, [self._compare(left, sign, right) for (left, right), sign in pairs])

    def _compare(self, left: DraftSum, sign: str, right: DraftSum) -> Condition:
        if right.terms and not left.terms:
            left, sign, right = right, _MIRRORED[sign], left
        terms = (*left.terms, *negated(Plane(tuple(right.terms), 0)).terms)
        plane = Plane(terms, total([*right.constants, *(-c for c in left.constants)], right.token))
        if right.token.kind == "date" and left.token.text in self.header.columns:
            self.header.column(left.token).date = True
        return self._condition(plane if sign in (">", "<=") else negated(plane), sign in (">", "<"))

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
