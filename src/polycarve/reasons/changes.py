"""The answer to a request for a counterfactual, as values and in words."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from polycarve.model.text import format_level, format_name
from polycarve.reasons.arguments import Cell
from polycarve.reasons.words import format_cell, format_short
from polycarve.tables.schema import Column, Level


class Change(NamedTuple):
    """One cell before and after. None is missing."""

    before: Cell
    after: Cell


@dataclass(frozen=True)
class Counterfactual:
    """The answer of `counterfactual`. It is false if it holds no row.

    Attributes
    ----------
    status : {"optimal", "feasible", "infeasible", "unknown"}
        "optimal": no row costs 0.01% less, other than by idle changes. "feasible": the row
        works, but the search stopped early. "infeasible": proved that no row exists. "unknown":
        stopped before any was found.
    row : dict or None
        Every column. Unchanged numbers come back bit for bit; None is missing.
    label : str, int, float, bool or None
        The class of `row`.
    value : float or None
        For a regressor, the prediction for `row`.
    changes : dict of Change
        By column, `(before, after)`.
    cost : float
        The sum of |change| / scale; infinite if there is no row.
    lower_bound : float
        No row costs less.
    blockers : tuple of str
        If infeasible, restrictions that together rule every row out; none of them is needless,
        time allowing. Empty if the model gives no row at all what is wanted.
    alternatives : tuple of Counterfactual
        Further answers, if `count` asks for them.
    """

    status: Literal["optimal", "feasible", "infeasible", "unknown"]
    row: dict[str, Cell] | None = None
    label: Level | None = None
    value: float | None = None
    changes: dict[str, Change] = field(default_factory=dict)
    cost: float = math.inf
    lower_bound: float = math.inf
    blockers: tuple[str, ...] = ()
    alternatives: tuple["Counterfactual", ...] = ()
    _columns: tuple[Column, ...] = field(default=(), repr=False, compare=False)  # the changed ones
    _wanted: tuple[float, ...] = field(default=(), repr=False, compare=False)  # a range's ends
    _trimmed: bool = field(default=False, repr=False, compare=False)  # idle changes were dropped

    @property
    def optimal(self) -> bool:
        """Whether the row is proved to be the cheapest."""
        return self.status == "optimal"

    @property
    def gap(self) -> float:
        """The share of the cost that a better row might still save; 1 while none is found."""
        if self.row is None:
            return float(self.status == "unknown")
        return max(0.0, 1 - self.lower_bound / self.cost) if self.cost else 0.0

    def __bool__(self) -> bool:
        return self.row is not None

    def __str__(self) -> str:
        others = (other._words("Or it", "next cheapest") for other in self.alternatives)
        return "\n".join([self._words("It", "cheapest"), *others])

    def _words(self, opening: str, rank: str) -> str:
        if self.status == "unknown":
            return (
                "No change was found before the search stopped, and none is ruled out. "
                f"Any would cost at least {self.lower_bound:.4g}."
            )
        if self.row is None:
            if not self.blockers:
                return "No change works: the model gives no row that result."
            return "\n  ".join(["No change works while:", *self.blockers])
        label = (
            format_level(self.label)
            if self.label is not None
            else format_short(self.value or 0.0, *self._wanted)
        )
        if not self.changes:
            return f"The row is {label} as it is."
        proof = f"proved {rank}" if self.optimal else f"not proved {rank}, gap {self.gap:.1%}"
        if self.optimal and self._trimmed:
            proof = f"{self.cost - self.lower_bound:.2g} above the {rank}, which has idle changes"
        lines = [f"{opening} becomes {label} with (cost {self.cost:.4g}, {proof}):"]
        for column, cells in zip(self._columns, self.changes.values(), strict=True):
            before, after = (format_cell(column, cell) for cell in cells)
            lines.append(f"  {format_name(column.name)}: {before} -> {after}")
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold. An infinite cost is None."""
        return {
            "status": self.status,
            "optimal": self.optimal,
            "label": self.label,
            "value": self.value,
            "row": self.row,
            "changes": {name: change._asdict() for name, change in self.changes.items()},
            "cost": self.cost if self else None,
            "lower_bound": None if self.lower_bound == math.inf else self.lower_bound,
            "gap": self.gap,
            "blockers": list(self.blockers),
            "alternatives": [other.to_dict() for other in self.alternatives],
        }
