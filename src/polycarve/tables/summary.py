"""Describe a table's columns and target, from summaries of its batches that merge."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.cells.order import range_order, stated_order
from polycarve.tables.dummies import Dummies, as_bits
from polycarve.tables.encode import refuse_infinity
from polycarve.tables.frames import Frame
from polycarve.tables.notes import Findings, listed
from polycarve.tables.plan import Batch, Plan, Planned
from polycarve.tables.schema import MAX_CLASSES, MAX_LEVELS, Column, Level, sorted_levels
from polycarve.tables.target import check_classes, count_classes

_POINTS = 20_000  # enough for a median
_FEWEST_POINTS = 256
_CELLS = 2_000_000  # of all columns' points together, once batches are merged
_LARGEST_TARGET = 1e100  # its squares, summed over the rows, must stay finite
_MOST_FLAGS = 5_000  # columns, among which dummies are sought


class _Numbers(NamedTuple):
    """A column's range, and points that stand for its amounts. `weights` may be None."""

    low: float
    high: float
    integer: bool
    values: np.ndarray
    weights: Any

    @classmethod
    def of(cls, cells: np.ndarray, weights: np.ndarray | None, seed: Any) -> "_Numbers":
        integer = cells[0].is_integer() and bool((cells == np.rint(cells)).all())
        low, high = float(cells.min()), float(cells.max())
        if len(cells) <= _POINTS:
            return cls(low, high, integer, cells, weights)
        picks = np.random.default_rng(seed).integers(len(cells), size=_POINTS)
        if weights is not None:
            weights = weights[picks] * (weights.sum() / weights[picks].sum())
        return cls(low, high, integer, cells[picks], weights)

    def merge(self, other: "_Numbers") -> "_Numbers":
        return _Numbers(
            min(self.low, other.low),
            max(self.high, other.high),
            self.integer and other.integer,
            np.append(self.values, other.values),
            np.append(self.weights, other.weights),
        )

    def thinned(self, points: int) -> "_Numbers":
        """Keep at most so many points, at evenly spaced quantiles."""
        if len(self.values) <= points:
            return self
        order = self.values.argsort()
        below = self.weights[order].cumsum()
        picks = order[below.searchsorted((np.arange(points) + 0.5) * (below[-1] / points))]
        return self._replace(values=self.values[picks], weights=np.full(points, below[-1] / points))

    def describe(self, column: Column) -> Column:
        """Return the column with statistics that a few wild values do not move."""
        values, weights = self.values, self.weights
        middle = weighted_median(values, weights)
        away = np.abs(values / 2 - middle / 2)  # halves cannot overflow
        moved = away > 0
        scale = self.high / 2 - self.low / 2
        if len(apart := away[moved]):
            typical = weighted_median(apart, None if weights is None else weights[moved])
            held = np.minimum(away / 8, typical) / typical
            shares = 1 / len(held) if weights is None else weights / weights.sum()
            scale = typical * (16 * math.sqrt((held * held * shares).sum()))
        scale = float(f"{min(scale, 1e307):.3g}") or 1.0
        fill = middle if self.integer else round(middle, 2 - math.floor(math.log10(scale)))
        return replace(
            column, fill=fill + 0.0, scale=scale, low=self.low, high=self.high, integer=self.integer
        )


def weighted_median(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the lower median, which is the same for repeated rows as for weighted ones."""
    if weights is None:  # with repeated values, NumPy sorts faster than it partitions
        return float(np.sort(values)[(len(values) - 1) // 2])
    order = values.argsort()
    below = weights[order].cumsum()
    return float(values[order[below.searchsorted(below[-1] / 2)]])


@dataclass(frozen=True)
class TableSummary:
    """Some rows in brief. Its size does not depend on their number.

    Attributes
    ----------
    seen : list
        For each feature: a summary of its amounts, the weight of each level, or None if it has
        neither.
    class_rows, class_weights : Counter
        By label. A target that is a number has the one key None.
    target_range : (float, float)
        The least and the greatest target, if that is a number.
    """

    names: list[str]
    seen: list[Any]
    dummies: Dummies
    class_rows: Counter[Any]
    class_weights: Counter[Any]
    target_range: tuple[float, float]
    findings: Findings

    @classmethod
    def of(
        cls, plan: Plan, batch: Batch, seed: Any = 0, parts: int | None = None
    ) -> "TableSummary":
        """Summarise a whole table, or one batch of a table in so many `parts`."""
        frame, weights = batch.frame, batch.weights
        points = parts and max(min(2 * _POINTS // parts, _room(frame.width)), _FEWEST_POINTS)
        seen, flags = [], {}
        for j, feature in enumerate(plan.features):
            column = feature.reading.column if feature.reading else Column("", "category")
            found, on = _summarise(column, frame, j, weights, seed, points)
            seen.append(found)
            if on is not None and frame.width <= _MOST_FLAGS:
                flags[j] = as_bits(on)
        ends = np.inf, -np.inf
        if plan.task == "regression":
            total = frame.rows if weights is None else float(weights.sum())
            rows: Counter[Any] = Counter({None: frame.rows})
            totals: Counter[Any] = Counter({None: total})
            values = batch.target.numbers(0)
            ends = values.min(initial=np.inf), values.max(initial=-np.inf)
        else:
            rows, totals = count_classes(batch.target), count_classes(batch.target, weights)
        names = [feature.name for feature in plan.features]
        dummies = Dummies.among(flags, names, frame.rows)
        return cls(names, seen, dummies, rows, totals, ends, batch.findings)

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.class_rows.total()

    def merge(self, other: "TableSummary") -> "TableSummary":
        """Return the summary of the rows of both."""
        if not (self.rows and other.rows):
            return replace(self if self.rows else other, findings=self.findings + other.findings)
        rows = self.class_rows + other.class_rows
        if len(rows) > MAX_CLASSES:
            check_classes(rows)
        seen = []
        for name, a, b in zip(self.names, self.seen, other.seen, strict=True):
            if a is None or b is None:
                seen.append(b if a is None else a)
            elif isinstance(a, Counter):
                seen.append(_check_levels(name, a + b))
            else:
                seen.append(a.merge(b).thinned(_room(len(self.names))))
        ends = self.target_range + other.target_range
        return TableSummary(
            self.names,
            seen,
            self.dummies.merge(other.dummies),
            rows,
            self.class_weights + other.class_weights,
            (min(ends), max(ends)),
            self.findings + other.findings,
        )

    def columns(self, plan: Plan) -> tuple[Column, ...]:
        """Return the features as the model will know them."""
        return self.dummies.mark(map(_describe, plan.features, self.seen))

    def classes(self, plan: Plan) -> tuple[Level, ...]:
        """Return the sorted classes, or none for a number. Refuse a target that teaches nothing."""
        if not self.rows:
            raise PolycarveError(
                "Every weight is zero, or no row has a label, so no row is left. Give some both."
            )
        # scikit-learn's estimators take one class, but in a file it is a mistake.
        if plan.task != "regression" and plan.file and len(self.class_rows) == 1:
            raise PolycarveError(
                f"The target {plan.target_name!r} has only one class in {plan.file}, "
                f"{listed(self.class_rows)}, so there is nothing to learn. Check --target, or "
                "add rows of another class."
            )
        if plan.task != "regression":
            return check_classes(self.class_rows)
        low, high = self.target_range
        if low == high:
            rows = f"all {self.rows:,} rows" if self.rows > 1 else "the 1 sample"
            raise PolycarveError(
                f"The target {plan.target_name or 'y'!r} is constant: it is {low:.15g} in {rows}, "
                "so there is nothing to learn. Check which column is the target."
            )
        if not 1 / _LARGEST_TARGET <= max(-low, high) <= _LARGEST_TARGET:
            raise PolycarveError(
                f"The target {plan.target_name or 'y'!r} runs from {low:.3g} to {high:.3g}, so its "
                "squared errors cannot be measured. Give it a unit in which its largest size is "
                f"between {1 / _LARGEST_TARGET:g} and {_LARGEST_TARGET:g}."
            )
        return ()


def _room(width: int) -> int:
    return int(np.clip(_CELLS // max(width, 1), _FEWEST_POINTS, _POINTS))


def _check_levels(name: str, levels: Counter[Any]) -> Counter[Any]:
    if len(levels) > MAX_LEVELS:
        raise PolycarveError(f"Column {name!r} has over {MAX_LEVELS:,} levels. Drop it.")
    return levels


def _summarise(
    column: Column, frame: Frame, j: int, weights: Any, seed: Any, points: int | None
) -> tuple[Any, np.ndarray | None]:
    """Return a column's summary, and where it is on if it is a flag. `points` is for merging."""
    if column.kind == "category":
        codes, values = frame.factors(j)
        totals: Counter[Any] = Counter()
        shares = np.bincount(codes + 1, weights, minlength=len(values) + 1)
        for value, total in zip(values, shares[1:].tolist(), strict=True):
            if total:
                totals[value] += total
        is_flag = totals and not shares[0] and all(isinstance(value, bool) for value in totals)
        on = np.array([value is True for value in values])[codes] if is_flag else None
        return _check_levels(column.name, totals) or None, on
    cells = frame.numbers(j)
    if column.special or not np.isfinite(cells).all():
        amounts = ~np.isnan(refuse_infinity(column.name, cells, frame.place))
        amounts &= ~np.isin(cells, column.special)
        cells, weights = cells[amounts], None if weights is None else weights[amounts]
    if not len(cells):
        return None, None
    numbers = _Numbers.of(cells, weights, seed)
    if points:
        each = np.full(len(numbers.values), len(cells) / len(numbers.values))
        numbers = numbers._replace(weights=each if weights is None else numbers.weights)
        numbers = numbers._replace(values=numbers.values.copy()).thinned(points)
    is_flag = numbers.integer and numbers.low >= 0 and numbers.high <= 1
    return numbers, cells == 1 if is_flag and len(cells) == frame.rows else None


def _describe(feature: Planned, seen: Any) -> Column:
    if feature.reading is None:
        return Column(feature.name, "category")
    column = feature.reading.column
    if column.kind == "number":
        return seen.describe(column) if seen else column
    weights = seen or Counter()
    if feature.order is not None:
        order = stated_order(column.name, weights, feature.order)
    else:
        order = range_order(weights) or ()
    spelling = column.spelling
    if spelling.aliases:  # a level may have been only in rows that have no weight
        spelling = replace(spelling, aliases=tuple(p for p in spelling.aliases if p[1] in weights))
    levels = order or sorted_levels(weights)
    column = Column(
        column.name, "category", levels=levels, ordered=len(order) > 1, spelling=spelling
    )
    if not (column.ordered and weights):
        return column
    shares = np.array([weights[level] for level in order], float)
    return replace(column, fill=weighted_median(np.arange(len(order)), shares))
