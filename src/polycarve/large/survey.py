"""The first pass: a table's columns and classes, from summaries that merge."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.large.parts import Batch, Parts, Place
from polycarve.tables.encode import encode_column
from polycarve.tables.frames import Content, Frame
from polycarve.tables.infer import (
    as_level,
    check_levels,
    infer_classes,
    infer_columns,
    seen_levels,
    summarise,
)
from polycarve.tables.notes import Findings
from polycarve.tables.schema import MAX_CLASSES, Column, Level, sorted_levels

_POINTS = 20_000  # kept of a column, unless the table is wide
_CELLS = 2_000_000
_FEWEST_POINTS = 256


class _Numbers(NamedTuple):
    """A column's range, and weighted points that stand for its known cells."""

    low: float
    high: float
    integer: bool
    values: np.ndarray
    weights: np.ndarray

    def thinned(self, points: int) -> "_Numbers":
        """Keep at most so many points, at evenly spaced quantiles."""
        if len(self.values) <= points:
            return self
        order = self.values.argsort()
        below = self.weights[order].cumsum()
        picks = order[below.searchsorted((np.arange(points) + 0.5) * (below[-1] / points))]
        return self._replace(values=self.values[picks], weights=np.full(points, below[-1] / points))


class _Seen(NamedTuple):
    """What some rows hold in one column. `cells` is None if they hold nothing of use."""

    content: Content
    cells: _Numbers | frozenset[Level] | None


@dataclass(frozen=True)
class Survey:
    """Some rows in brief. The size does not depend on their number."""

    names: list[str]
    seen: list[_Seen]
    class_rows: Counter[Level]
    class_weights: Counter[Level]
    findings: Findings

    def columns(self) -> tuple[Column, ...]:
        """Return the columns as `infer_columns` defines them."""
        return tuple(map(_column, self.names, self.seen))

    def classes(self) -> tuple[Level, ...]:
        """Return the sorted classes."""
        if not self.class_rows:
            raise PolycarveError(
                "The table has no row with a label and a weight above zero. Give it some."
            )
        # Beyond this many rows of a class, the checks on a target come out the same.
        repeats = np.minimum(list(self.class_rows.values()), 2 * MAX_CLASSES)
        return infer_classes(np.array(list(self.class_rows), object).repeat(repeats))[0]


def survey(parts: Parts) -> Survey:
    """Read every row once, and issue the reader's notes."""
    found = parts.fold("finding the columns", partial(_survey, len(parts.pieces)), _merge)
    found.findings.report()
    return found


def _room(width: int) -> int:
    return int(np.clip(_CELLS // max(width, 1), _FEWEST_POINTS, _POINTS))


def _survey(parts: int, batch: Batch, place: Place) -> Survey:
    frame, target, weights, findings = batch.weighty()
    points = max(min(2 * _POINTS // parts, _room(frame.width)), _FEWEST_POINTS)
    random = np.random.default_rng(place)
    seen = [_see(frame, j, weights, points, random) for j in range(frame.width)]
    codes, values = target.factors(0)
    rows = np.bincount(codes + 1, minlength=1)
    if rows[0] or np.count_nonzero(rows) > MAX_CLASSES:
        infer_classes(target)  # it words the refusal
    totals = np.bincount(codes, weights)
    found = Survey(frame.names, seen, Counter(), Counter(), findings)
    for code in np.flatnonzero(rows[1:]):
        found.class_rows[as_level(values[code])] += int(rows[code + 1])
        found.class_weights[as_level(values[code])] += totals[code].item()
    return found


def _see(
    frame: Frame, j: int, weights: np.ndarray | None, points: int, random: np.random.Generator
) -> _Seen:
    content = frame.content(j)
    if content == "date" or not frame.rows:
        return _Seen(content, None)
    if content == "category":
        return _Seen(content, seen_levels(frame, j) or None)
    cells = frame.numbers(j)
    low, high = cells.min(), cells.max()
    if not np.isfinite([low, high]).all():
        known = ~np.isnan(encode_column(Column(frame.names[j]), frame, j))  # refuses infinity
        if not known.any():
            return _Seen(content, None)
        cells, weights = cells[known], None if weights is None else weights[known]
        low, high = cells.min(), cells.max()
    integer = all((some == some.round()).all() for some in (cells[:100], cells))
    total = len(cells) if weights is None else weights.sum()
    picks = np.arange(len(cells)) if len(cells) <= _POINTS else random.choice(len(cells), _POINTS)
    shares = np.ones(len(picks)) if weights is None else weights[picks]
    shares *= total / shares.sum()
    numbers = _Numbers(float(low), float(high), integer, cells[picks], shares)
    return _Seen(content, numbers.thinned(points))


def _merge(a: Survey, b: Survey) -> Survey:
    if a.names != b.names:
        odd = sorted(set(a.names) ^ set(b.names)) or "their order"
        raise PolycarveError(f"The partitions' columns differ in {odd}. Give them all the same.")
    rows = a.class_rows + b.class_rows
    if len(rows) > MAX_CLASSES:
        raise PolycarveError(
            f"The target has over {MAX_CLASSES:,} different values, so it looks continuous or "
            "like an identifier. Group it into fewer classes."
        )
    seen = list(map(partial(_merge_seen, _room(len(a.names))), a.names, a.seen, b.seen))
    return Survey(a.names, seen, rows, a.class_weights + b.class_weights, a.findings + b.findings)


def _merge_seen(points: int, name: str, a: _Seen, b: _Seen) -> _Seen:
    x, y = a.cells, b.cells
    if x is None or y is None:  # a column of None passes for numbers, so that says least
        return max(a, b, key=lambda seen: (seen.cells is not None, seen.content != "number"))
    if isinstance(x, frozenset) and isinstance(y, frozenset):
        check_levels(name, len(levels := x | y))
        return _Seen(a.content, levels)
    if isinstance(x, frozenset) or isinstance(y, frozenset):
        raise PolycarveError(
            f"Column {name!r} holds numbers in some partitions and categories in others. "
            "Give it one type, with astype."
        )
    values, weights = np.append(x.values, y.values), np.append(x.weights, y.weights)
    both = _Numbers(min(x.low, y.low), max(x.high, y.high), x.integer & y.integer, values, weights)
    return _Seen(a.content, both.thinned(points))


def _column(name: str, seen: _Seen) -> Column:
    cells = seen.cells
    if isinstance(cells, _Numbers):
        column = summarise(name, cells.values, cells.weights)
        if column.low == column.high:  # the other values are too rare to be among the points
            column = replace(column, scale=float(f"{cells.high / 2 - cells.low / 2:.3g}") or 1.0)
        return replace(column, low=cells.low, high=cells.high, integer=cells.integer)
    if seen.content == "number":
        return Column(name)
    if seen.content == "date":
        return infer_columns(Frame(np.zeros((1, 1), "datetime64[D]"), [name]))[0]
    return Column(name, "category", levels=sorted_levels(cells or ()))
