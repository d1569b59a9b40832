"""What `evaluate` returns: measures and tables that the shell and the report show alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from polycarve.model.net import PolytopeNet
from polycarve.tables.schema import Level

MISSING = "-"  # stands in a table for a figure that the rows cannot support


class Heading(NamedTuple):
    """How a figure is named and printed.

    `style` is a format specification, such as ".1%"; "amount" for four significant digits; or
    "" for text. `about` explains the figure in a plain sentence.
    """

    key: str
    title: str
    style: str = ""
    about: str = ""

    def show(self, value: Any) -> str:
        """Return a figure as text."""
        if value is None:
            return MISSING
        return format_amount(value) if self.style == "amount" else format(value, self.style)


def format_amount(value: float) -> str:
    """Return four significant digits, or all the whole ones, with an exponent only if extreme."""
    return f"{value:,.0f}" if 1e3 <= abs(value) < 1e15 else f"{value:.4g}"


@dataclass(frozen=True)
class Measure:
    """One figure.

    Attributes
    ----------
    value : float or None
        None if the rows cannot support it. `reason` then says why.
    low, high : float or None
        The ends of its 95% confidence interval, if it has one.
    baseline : float or None
        What a model would score that knew only the class shares, or the mean.
    reason : str or None
    """

    value: float | None = None
    low: float | None = None
    high: float | None = None
    baseline: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class ResultTable:
    """One table of an evaluation. Print it, or take `rows`, `column(key)` or `to_frame()`.

    Attributes
    ----------
    title, about : str
        A heading, and plain sentences that say how to read the table.
    headings : tuple of Heading
        The columns to show. A row may hold more keys.
    rows : tuple of dict
        Plain numbers and text by key. None is a figure that the rows cannot support.
    notes : tuple of str
        Why figures are missing. If there are no rows, why the whole table is.
    """

    title: str
    about: str = ""
    headings: tuple[Heading, ...] = ()
    rows: tuple[dict[str, Any], ...] = ()
    notes: tuple[str, ...] = ()

    def column(self, key: str) -> list[Any]:
        """Return one column's values."""
        return [row[key] for row in self.rows]

    def cells(self) -> list[list[str]]:
        """Return the rows as text, a cell for each heading."""
        return [[h.show(row[h.key]) for h in self.headings] for row in self.rows]

    def to_frame(self) -> Any:
        """Return the rows as a Polars frame."""
        import polars as pl

        return pl.DataFrame(self.rows, infer_schema_length=None, strict=False)

    def __str__(self) -> str:
        lines = [self.title] if self.title else []
        if self.rows:
            numeric = [bool(heading.style) for heading in self.headings]
            lines.append(align([[h.title for h in self.headings], *self.cells()], numeric))
        return "\n".join([*lines, *(f"  {note}" for note in self.notes)])


def align(rows: Sequence[Sequence[str]], right: Sequence[bool]) -> str:
    """Return cells as indented columns, each flush left or right."""
    widths = [max(map(len, cells)) for cells in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = zip(row, widths, right, strict=True)
        return "  " + "   ".join(c.rjust(w) if r else c.ljust(w) for c, w, r in cells).rstrip()

    return "\n".join(map(line, rows))


@dataclass(frozen=True, repr=False)
class Evaluation:
    """A model measured on a table. Print it, or read a measure by name, as in `result.auc`.

    Attributes
    ----------
    rows : int
        The rows that have weight, with or without a label.
    labelled : int
        Those of them that have a label.
    weighted : bool
    positive : label or None
        Of two classes, the one that probabilities, cut-offs and errors speak of.
    origin : {"training", "other", "unknown"}
        Whether these are the rows that the model was fitted on, in any order.
    measures : dict of Measure
        For classes `accuracy`, `auc`, `gini`, `log_loss` and, with costs, `cost`; for two classes
        also `ks`, `brier`, `recall` and `precision`. For a number `rmse`, `mae`, `r2`, `bias` and
        `coverage`. Always `psi`, of the score.
    tables : dict of ResultTable
        In reading order, those that apply of `measures`, `classes`, `confusion`, `bands`,
        `cutoffs`, `groups`, `fairness` and `drift`.
    curve : ResultTable or None
        For two classes, the `cutoffs` table at some 200 cut-offs. Its columns draw the ROC curve
        (`false_positive_rate`, `true_positive_rate`) and the gains curve (`flagged`,
        `true_positive_rate`).
    groups : dict of Evaluation
        With `by`, the same for each group or period.
    net : PolytopeNet or None
        With labels, the model with each rule's support and precision counted on these rows.
    outside : int or None
        The rows outside the model's data polytope, if it has one. See `polycarve.outside`.
    """

    rows: int
    labelled: int
    weighted: bool = False
    positive: Level | None = None
    origin: Literal["training", "other", "unknown"] = "unknown"
    measures: Mapping[str, Measure] = field(default_factory=dict)
    tables: Mapping[str, ResultTable] = field(default_factory=dict)
    curve: ResultTable | None = None
    groups: Mapping[str, "Evaluation"] = field(default_factory=dict)
    net: PolytopeNet | None = None
    outside: int | None = None

    def __getattr__(self, name: str) -> float | None:
        measures = self.__dict__.get("measures", {})
        if name not in measures:
            raise AttributeError(f"There is no measure {name!r}. There are {', '.join(measures)}.")
        return measures[name].value

    def to_dict(self) -> dict[str, Any]:
        """Return everything as plain data for JSON, with each measure's value at the top level."""
        tables = {**self.tables, **({"curve": self.curve} if self.curve else {})}
        tables.pop("measures", None)
        return {
            "rows": self.rows,
            "labelled": self.labelled,
            "weighted": self.weighted,
            "positive": self.positive,
            "origin": self.origin,
            "outside": self.outside,
            **{name: measure.value for name, measure in self.measures.items()},
            "measures": {name: vars(measure).copy() for name, measure in self.measures.items()},
            "tables": {name: list(table.rows) for name, table in tables.items()},
            "notes": {name: list(table.notes) for name, table in tables.items() if table.notes},
            "groups": {name: group.to_dict() for name, group in self.groups.items()},
        }

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables.values()))
