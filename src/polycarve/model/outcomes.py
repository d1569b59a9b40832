"""What a rule gives: a label with probabilities, or scores that are sums."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from polycarve.model.terms import Term


class Ramp(NamedTuple):
    """A weight times how far a plane's sum lies on one side of its threshold.

    With `above` it is `weight * max(sum - threshold, 0)`, and otherwise
    `weight * max(threshold - sum, 0)`. A ramp on one column is a bend in that column's line.
    """

    plane: int
    weight: float
    above: bool = True


@dataclass(frozen=True)
class Sum:
    """What a rule gives one output: a class's points, or the number that a regressor predicts.

    It is added up in float64 from left to right: the constant, the terms, and then the ramps.
    """

    output: int = 0
    constant: float = 0.0
    terms: tuple[Term, ...] = ()
    ramps: tuple[Ramp, ...] = ()

    @property
    def size(self) -> int:
        """The count of its stored numbers, without the ramps' planes."""
        return int(self.constant != 0) + len(self.terms) + len(self.ramps)


@dataclass(frozen=True)
class Label:
    """One class for all the rule's rows.

    Attributes
    ----------
    index : int
        The position of the class.
    probabilities : tuple of float
        One for each class. Empty means certain of the class.
    """

    index: int = 0
    probabilities: tuple[float, ...] = ()

    @property
    def size(self) -> int:
        """The count of its stored numbers that decide the label."""
        return 1


@dataclass(frozen=True)
class Scores:
    """A sum for some of the outputs, in the order of the outputs. The others get 0."""

    sums: tuple[Sum, ...] = ()

    @property
    def size(self) -> int:
        """The count of its stored numbers, without the ramps' planes."""
        return sum(part.size for part in self.sums)


Outcome = Label | Scores


def constants(points: Iterable[float]) -> Scores:
    """Return the outcome that gives each output a constant."""
    return Scores(tuple(Sum(k, float(constant)) for k, constant in enumerate(points) if constant))
