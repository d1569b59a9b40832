"""The answer of `optimise`, as values and in words."""

from dataclasses import dataclass, field
from typing import Any, Literal

from polycarve.evaluation.results import align, format_amount
from polycarve.model.text import format_level, format_name
from polycarve.reasons.arguments import Cell
from polycarve.reasons.words import format_cell
from polycarve.tables.schema import Column, Level


@dataclass(frozen=True, repr=False)
class Optimum:
    """The answer of `optimise`. It prints as a report, and is false if it holds no row.

    Attributes
    ----------
    status : {"optimal", "feasible", "infeasible", "unknown"}
        "optimal": no row is better by 0.01%. "feasible": the row meets every restriction, but time
        ran out. "infeasible": no row does. "unknown": time ran out before any was found.
    row : dict or None
        Every column. None is missing.
    objective : float or None
    prediction : label, float or None
        What `predict` gives the row.
    probability : float or None
        Of that class.
    interval : (float, float) or None
        What `predict_interval` gives the row, at `coverage`.
    coverage : float or None
    binding : tuple of str
        The limits at which the row lies. Lifting one may give a better row.
    conflict : tuple of str
        If infeasible, restrictions that together rule every row out; none of them is needless,
        time allowing.
    """

    status: Literal["optimal", "feasible", "infeasible", "unknown"]
    row: dict[str, Cell] | None = None
    objective: float | None = None
    prediction: Level | None = None
    probability: float | None = None
    interval: tuple[float, float] | None = None
    coverage: float | None = None
    binding: tuple[str, ...] = ()
    conflict: tuple[str, ...] = ()
    _columns: tuple[Column, ...] = field(default=(), compare=False)

    def __bool__(self) -> bool:
        return self.row is not None

    def to_dict(self) -> dict[str, Any]:
        """Return it as plain data for JSON."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def __repr__(self) -> str:
        if self.status == "unknown":
            return "No row was found in time. Raise the time limit, or narrow the bounds."
        if self.row is None:
            return _listed("No row meets these restrictions together:", self.conflict)
        best = "The best row" if self.status == "optimal" else "The best row found in time"
        cells = [[format_name(c.name), format_cell(c, self.row[c.name])] for c in self._columns]
        parts = [
            f"{best}, with an objective of {self.objective:.6g}:\n{align(cells, [False, False])}",
            self._prediction_words(),
            _listed("Limits that bind:", self.binding) if self.binding else "No limit binds.",
        ]
        return "\n\n".join(parts)

    def _prediction_words(self) -> str:
        assert self.prediction is not None
        if self.probability is not None:
            label = format_level(self.prediction)
            return f"The model predicts {label}, with a probability of {self.probability:.1%}."
        words = f"The model predicts {format_amount(float(self.prediction))}"
        if self.interval is None or self.coverage is None:
            return f"{words}."
        low, high = map(format_amount, self.interval)
        return f"{words}, with a {100 * self.coverage:g}% interval of {low} to {high}."


def _listed(title: str, lines: tuple[str, ...]) -> str:
    return "\n  ".join([title, *lines])
