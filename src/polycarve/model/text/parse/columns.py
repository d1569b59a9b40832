"""A column or a list of classes, as far as the text has described it."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, Literal

from polycarve.errors import suggest
from polycarve.model.text.parse.tokens import Statement, Token, fail
from polycarve.model.text.spelling import format_level, format_name
from polycarve.tables.schema import MAX_LEVELS, Column, Level, Spelling

Kind = Literal["number", "category"]
A_CLASS = 'a class, such as "approved"'
A_LEVEL = 'a level in quotes, such as "clerk"'


def spelling_hint(word: Level, choices: Iterable[Level]) -> str:
    """Suggest what was meant. That is slow, so a huge header gets only a partial search."""
    return suggest(str(word)[:200], (c for c in islice(choices, 5000) if len(str(c)) < 200))


class Values:
    """Classes or levels by position. Once declared, any other is a typo."""

    def __init__(self, what: str, limit: int) -> None:
        self.codes: dict[Level, int] = {}
        self.declared = False
        self._what, self._limit = what, limit

    def declare(self, statement: Statement, wanted: str, joint: str = ",") -> Level | None:
        """Read them all, and return the one that is marked `(positive)`, if any."""
        positive = None
        if self.declared:
            fail(statement.peek(), f"the {self._what} are listed twice. Remove one list.")
        for token in statement.items(joint):
            value = statement.level(wanted, bare=True)
            if value in self.codes:
                fail(token, f"{format_level(value)} is listed twice. Remove one.")
            self.code(token, value)
            if statement.at("(", "positive"):
                statement.expect_words("( positive )")
                positive = value
        self.declared = True
        return positive

    def code(self, token: Token, value: Level) -> int:
        if value not in self.codes and self.declared:
            hint = spelling_hint(value, self.codes)
            fail(token, f"{format_level(value)} is not among the {self._what}. {hint}")
        if value not in self.codes and len(self.codes) == self._limit:
            fail(token, f"there are too many {self._what}. The limit is {self._limit:,}.")
        return self.codes.setdefault(value, len(self.codes))


@dataclass(slots=True)
class DraftColumn:
    name: str
    position: int
    first_use: tuple[int, int]  # a line, and a place in it
    kind: Kind | None = None
    fill: float | None = None
    date: bool = False
    integer: bool = False
    required: bool = False
    levels: Values | None = None
    ordered: bool = False
    special: list[float] = field(default_factory=list)
    limits: tuple[float, float] | None = None
    spelling: dict[str, Any] = field(default_factory=dict)

    def use_as(self, kind: Kind, token: Token) -> None:
        if self.kind not in (None, kind):
            name = format_name(self.name)
            remedy = f'Test a level: {name} = "..."' if kind == "number" else "Use > or <="
            fail(token, f"{name} is a {self.kind}, and is used here as a {kind}. {remedy}.")
        self.kind = kind

    def open_levels(self, token: Token) -> Values:
        self.use_as("category", token)
        self.levels = self.levels or Values(f"levels of {format_name(self.name)}", MAX_LEVELS)
        return self.levels

    def read_place(self, statement: Statement) -> float:
        """Read a number, or for ordered levels one of them, as its position."""
        if not self.ordered or statement.accept("rank"):
            return statement.number()
        token, level = statement.peek(), statement.level(A_LEVEL, bare=True)
        return float(self.open_levels(token).code(token, level))

    def finished(self, kind: Kind) -> Column:
        """Return the column, which is of this kind unless the text shows another."""
        return Column(
            self.name,
            self.kind or kind,
            self.fill or 0.0,
            tuple(self.levels.codes) if self.levels else (),
            integer=self.integer,
            date=self.date,
            special=tuple(self.special),
            limits=self.limits,
            ordered=self.ordered,
            spelling=Spelling(**self.spelling),
            required=self.required,
        )
