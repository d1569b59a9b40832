"""A table in parts, as the learner's source of rows."""

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.files.training import TrainingSource
from polycarve.large.cluster import file_parts
from polycarve.large.parts import Parts, Place, merge_pairwise
from polycarve.learn.data.source import Chance, Source, Sums, add_sums, draw
from polycarve.learn.data.table import Table
from polycarve.learn.pool import ThreadPool
from polycarve.tables.encode import encode, encode_labels
from polycarve.tables.frames import Encoded
from polycarve.tables.plan import Batch, Plan
from polycarve.tables.schema import Column, Level
from polycarve.tables.summary import TableSummary

T = TypeVar("T")
Key = tuple[int, ...]  # names some rows, to seed their lots

LONG = 500_000  # rows, from which a file is streamed
_SLICE_ROWS = 65_536  # a column of these stays in the processor's cache


class _Drawn(NamedTuple):
    """Sampled rows, without the schema, which need not travel back."""

    cells: np.ndarray
    target: np.ndarray
    weights: np.ndarray
    groups: np.ndarray | None
    time: np.ndarray | None
    lots: np.ndarray  # see `row_lots`


def row_lots(key: Key, rows: int) -> np.ndarray:
    """Return a number in [0, 1) for each row of a slice. It is the same in every pass."""
    return np.random.default_rng([*key, 1]).random(rows)


@dataclass(frozen=True)
class _Sliced:
    """Runs `work` on a batch, a slice at a time."""

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    work: Callable[[Table, Key], Any]
    merge: Callable[[Any, Any], Any]

    def __call__(self, batch: Batch, place: Place) -> Any:
        frame, classes = batch.frame, self.classes
        if not frame.rows:
            return None
        target = encode_labels(classes, batch.target) if classes else batch.target.numbers(0)
        if classes and target.min() < 0:
            raise PolycarveError(
                "The table changed between two passes. Let the files finish being written, or "
                "persist a Dask collection that is computed at random."
            )
        weights = np.ones(frame.rows) if batch.weights is None else batch.weights
        table = Table(self.columns, classes, frame, target, weights, batch.groups, batch.time)

        def results() -> Iterator[Any]:
            for at in range(0, table.rows, _SLICE_ROWS):
                yield self.work(table.take(slice(at, at + _SLICE_ROWS)), (*place, at))

        return merge_pairwise(self.merge, results())


def _either(merge: Callable[[T, T], T], a: T | None, b: T | None) -> T | None:
    return b if a is None else a if b is None else merge(a, b)


def _without_key(work: Callable[[Table], T], part: Table, key: Key) -> T:
    return work(part)


def _summarise(plan: Plan, parts: int, batch: Batch, place: Place) -> TableSummary:
    return TableSummary.of(plan, batch, place, parts)


def _draw(chance: Chance, seed: int, part: Table, key: Key) -> list[_Drawn]:
    rows, weights = draw(part, chance, (seed, *key, 2))
    if not len(rows):
        return []
    kept, lots = part.take(rows), row_lots(key, part.rows)[rows]
    cells = encode(kept.columns, kept.frame)
    return [_Drawn(cells, kept.target, weights, kept.groups, kept.time, lots)]


class LongTable(Source):
    """Rows that are read anew for each pass. An estimator's `fit` takes it in place of X.

    Attributes
    ----------
    columns : tuple of Column
    classes : tuple
        Empty if the target is a number.
    rows : int
    target_name : str or None
    """

    def __init__(self, parts: Parts, plan: Plan, verbose: bool | str) -> None:
        """Take the first pass, which finds the columns and classes."""
        with ThreadPool(1, verbose) as pool:
            work = partial(_summarise, plan, len(parts.pieces))
            summary = parts.fold("finding the columns", work, TableSummary.merge, pool.say)
        summary.findings.report()
        self.plan, self._parts, self._say = plan, parts, pool.say
        self.names, self.positions, self.target_name = plan.names, plan.positions, plan.target_name
        self.classes, self.columns = summary.classes(plan), summary.columns(plan)
        self.rows, labels = summary.rows, self.classes or [None]
        self.class_rows = np.array([summary.class_rows[label] for label in labels])
        self.class_weights = np.array([summary.class_weights[label] for label in labels], float)

    def for_fit(self, columns: tuple[Column, ...], pool: ThreadPool) -> Self:
        table = copy(self)
        table.columns, table._say = columns, pool.say
        return table

    def fold(self, doing: str, work: Callable[[Table, Key], T], merge: Callable[[T, T], T]) -> T:
        """Return the merged results of `work` on every slice of the rows."""
        sliced = _Sliced(self.columns, self.classes, work, merge)
        return self._parts.fold(doing, sliced, partial(_either, merge), self._say)

    def total(self, work: Callable[[Table], Sums]) -> Sums:
        return self.fold("counting the rules' rows", partial(_without_key, work), add_sums)

    def sample(self, chance: Chance, seed: int) -> Table:
        return self.sample_with_lots(chance, seed)[0]

    def sample_with_lots(self, chance: Chance, seed: int) -> tuple[Table, np.ndarray]:
        """Return a sample, and the `row_lots` of its rows."""
        drawn = self.fold("sampling", partial(_draw, chance, seed), add)
        fields = zip(*drawn, strict=True)
        joined: Any = [None if own[0] is None else np.concatenate(own) for own in fields]
        cells, *sides, lots = joined
        return Table(self.columns, self.classes, Encoded(cells), *sides), lots


def scan_table(
    source: TrainingSource,
    *,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    verbose: bool | str = "auto",
) -> LongTable:
    """Pass once over a file of any length, and return it as a table that `fit` streams.

    Parameters
    ----------
    source : TrainingSource
        From `open_table`.
    scheduler : str, optional
        The address of a Dask scheduler whose workers read the file, in this pass and later ones.
    n_jobs : int, optional
        Otherwise, how many parts to read at a time; by default two.
    verbose : bool or "auto"
        Show progress.
    """
    stream = source.stream()
    return LongTable(file_parts(stream.parts(), scheduler, n_jobs), stream.plan, verbose)
