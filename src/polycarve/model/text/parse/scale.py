"""Reads a card's first and last line: what the points are for, and where the cut-off is."""

import math
from dataclasses import dataclass
from typing import Literal

from polycarve.model.odds import POINTS_TO_DOUBLE
from polycarve.model.text.parse.columns import A_CLASS
from polycarve.model.text.parse.header import Declarations
from polycarve.model.text.parse.tokens import Statement, Token, fail
from polycarve.tables.schema import Level


@dataclass
class TextHeading:
    """What the rules give. `subject` is the class that points or risks are for, if there is one."""

    token: Token
    gives: Literal["points", "formula", "risk"]
    subject: Level | None = None
    to_double: float = POINTS_TO_DOUBLE
    even: float = 0.0


@dataclass
class CutoffLine:
    """`positive if points > cutoff, otherwise negative`, or the same for a risk."""

    token: Token
    measure: str
    positive: Level
    negative: Level
    cutoff: float


def read_heading(statement: Statement, header: Declarations) -> TextHeading:
    """Read `Points for "bad": 0 is even odds, and 20 more double the odds.` or its like."""
    token = statement.take()
    heading = TextHeading(token, token.key)  # type: ignore[arg-type]
    if statement.accept("for", "of"):
        if heading.gives == "formula":
            statement.name()
        elif heading.gives == "points" and statement.at("each", "class"):
            statement.skip(2)
        else:
            heading.subject = read_class(statement, header)
    statement.accept(":", ".")
    while heading.gives == "points" and statement.peek().kind != "end":
        place, number = statement.peek(), statement.number()
        if statement.expect("is", "more") == "is":
            statement.expect_words("even odds")
            heading.even = number
        elif 1e-100 < number < 1e100:
            statement.expect("double")
            statement.accept("the", "its")
            statement.expect("odds")
            heading.to_double = number
        else:
            fail(place, "the points that double the odds must be above 0.")
        statement.accept(",", ".")
        statement.accept("and")
    statement.finish()
    return heading


def is_verdict(statement: Statement) -> bool:
    """Say whether a statement has the form `CLASS if ..., otherwise CLASS`."""
    keys = [token.key for token in statement.tokens[:4]]
    return "if" in keys[1:3] and any(token.key == "otherwise" for token in statement.tokens[4:])


def read_verdict(statement: Statement, header: Declarations) -> CutoffLine:
    """Read the line that turns points or a risk into a class."""
    token, positive = statement.peek(), read_class(statement, header)
    statement.expect("if")
    measure, comparison = statement.expect("points", "risk"), statement.expect(">", ">=")
    cutoff = statement.percentage() if measure == "risk" else statement.number()
    statement.accept(",")
    statement.expect("otherwise")
    negative = read_class(statement, header)
    statement.finish()
    if comparison == ">=":
        cutoff = math.nextafter(cutoff, -math.inf)
    if positive == negative or not math.isfinite(cutoff):
        fail(token, "this line needs two different classes, and a finite cut-off.")
    return CutoffLine(token, measure, positive, negative, cutoff)


def read_class(statement: Statement, header: Declarations) -> Level:
    """Read a class, and add it to the classes unless they were declared."""
    token, label = statement.peek(), statement.level(A_CLASS, bare=True)
    header.classes.code(token, label)
    return label
