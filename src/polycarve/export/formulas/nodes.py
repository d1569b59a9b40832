"""What a formula is made of."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from polycarve.export.lowering import Operand, Product
from polycarve.model.terms import Condition
from polycarve.tables.schema import Level

COMPARISONS = (">", ">=", "<", "<=", "=")
# How tightly each operator binds. Whatever is not listed is a function.
RANKS = {**dict.fromkeys(COMPARISONS, 0), "join": 1, "+": 2, "total": 2, "-": 2, "*": 3, "/": 3}


class Apply(NamedTuple):
    """An operation: one of `RANKS`, "max", "min", "exp", "and", or "trim" for text.

    "+" adds from left to right, and "total" in any order. "join" puts texts together.
    """

    operation: str
    arguments: tuple["Formula", ...]


class Case(NamedTuple):
    """The value of the first arm whose test holds, or is equal to `subject` if there is one.

    Without `otherwise`, some arm always matches.
    """

    arms: Sequence[tuple["Formula", "Formula"]]
    otherwise: "Formula | None" = None
    subject: "Formula | None" = None


@dataclass(frozen=True, eq=False)
class Step:
    """A formula that is worth computing once. It reads no other step of its own `stage`."""

    stage: str
    name: str
    formula: "Formula"


@dataclass(frozen=True)
class Reference:
    """A value that the target already has, under this name or address."""

    name: str


Formula = Level | Operand | Product | Condition | Apply | Case | Step | Reference


def apply(operation: str, *arguments: Formula) -> Apply:
    """Shorthand for `Apply`."""
    return Apply(operation, arguments)


def choose(test: Formula, then: Formula, otherwise: Formula = 0.0) -> Case:
    """Shorthand for a `Case` of one arm."""
    return Case([(test, then)], otherwise)
