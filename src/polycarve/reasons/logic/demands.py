"""Demands on a row. Each can be stated in a program, and checked in the net's own arithmetic."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from polycarve.model.data_polytope import excess
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Slab
from polycarve.reasons.milp.formulation import Formulation
from polycarve.reasons.milp.outline import Outline, View
from polycarve.reasons.milp.outputs import Outputs
from polycarve.reasons.milp.program import weighted_sum


class Demand(ABC):
    """Something that a row must satisfy. A search looks for a row that meets a list of them."""

    @abstractmethod
    def note(self, outline: Outline) -> None:
        """Say which columns it reads, and how."""

    @abstractmethod
    def impose(self, formulation: Formulation) -> None:
        """State it as constraints."""

    @abstractmethod
    def holds(self, rows: np.ndarray) -> np.ndarray:
        """Check encoded rows of shape (rows, columns). The result has shape (rows,)."""


@dataclass(frozen=True)
class _OnNet(Demand):
    view: View

    def note(self, outline: Outline) -> None:
        outline.add_net(self.view)


@dataclass(frozen=True)
class HasClass(_OnNet):
    """The label is one of the classes at these positions."""

    classes: tuple[int, ...]

    @classmethod
    def other_than(cls, view: View, k: int) -> "HasClass":
        """Ask for any class but one."""
        return cls(view, tuple(other for other in range(len(view.net.classes)) if other != k))

    def impose(self, formulation: Formulation) -> None:
        Outputs(formulation, self.view).require_class(self.classes)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        wanted = np.zeros(len(self.view.net.classes), bool)
        wanted[list(self.classes)] = True
        return wanted[self.view.predict(rows)]


@dataclass(frozen=True)
class InRange(_OnNet):
    """The predicted number is from `low` to `high`; or if not `inside`, it is beyond them."""

    low: float
    high: float
    inside: bool = True

    def impose(self, formulation: Formulation) -> None:
        require = formulation.require_range if self.inside else formulation.require_outside
        require(Outputs(formulation, self.view).lead, self.low, self.high)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        numbers = self.view.predict(rows)
        if self.inside:
            return (self.low <= numbers) & (numbers <= self.high)
        return (numbers < self.low) | (numbers > self.high)


@dataclass(frozen=True)
class RuleFires(_OnNet):
    """The rule with this printed number holds, and if rules are ordered, it decides."""

    number: int

    def impose(self, formulation: Formulation) -> None:
        Outputs(formulation, self.view).require_rule(self.number)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        fired = self.view.net.apply(self.view.own_rows(rows), encoded=True)
        if self.view.net.is_ordered:
            return fired == self.number
        return fired[:, self.number - 1] if self.number else np.ones(len(rows), bool)


@dataclass(frozen=True)
class InSlab(Demand):
    """A row is in a slab of a net's data polytope. No limits of columns apply."""

    net: PolytopeNet
    slab: Slab

    def note(self, outline: Outline) -> None:
        for j in self.slab.columns:
            outline[j].is_sloped = True

    def impose(self, formulation: Formulation) -> None:
        columns, weights, low, high = self.slab
        amounts = (formulation.columns[j].amount for j in columns)
        value = weighted_sum(zip(weights, amounts, strict=True))
        formulation.require_range(value, low, high)

    def holds(self, rows: np.ndarray) -> np.ndarray:
        return in_slabs(self.net, [self.slab], rows)


def in_slabs(net: PolytopeNet, slabs: Iterable[Slab], rows: np.ndarray) -> np.ndarray:
    """Say which of a few encoded rows, of shape (rows, columns), are in every slab."""
    inside, listed = np.ones(len(rows), bool), rows.tolist()
    for slab in slabs:
        for i, row in enumerate(listed):
            total = 0.0
            for j, weight in zip(slab.columns, slab.weights, strict=True):
                total += weight * row[j]
            # On one row NumPy costs 30 times as much, so it is asked only about the doubtful.
            if inside[i] and not slab.low <= total <= slab.high:
                inside[i] = not excess(net, slab, rows[i, :, None])[0]
    return inside
