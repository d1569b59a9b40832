"""A table in parts, as the learner's source of rows."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.large.parts import Batch, Parts, Place, merge_pairwise
from polycarve.large.survey import survey
from polycarve.learn.data.source import Chance, Source, Sums, draw
from polycarve.learn.data.table import Table
from polycarve.tables.encode import encode, encode_labels
from polycarve.tables.frames import Encoded
from polycarve.tables.schema import Column, Level

T = TypeVar("T")
Key = tuple[int, ...]  # names some rows, to seed their lots
_SLICE_ROWS = 65_536  # a column of these stays in the processor's cache


class Drawn(NamedTuple):
    """Sampled rows, without the schema, which need not travel back."""

    cells: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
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
        frame, target, weights, _ = batch.weighty()
        if not frame.rows:
            return None
        labels = encode_labels(self.classes, target)
        if labels.min() < 0:
            raise PolycarveError(
                "The table changed between two passes. Let the files finish being written, or "
                "persist a Dask collection that is computed at random."
            )
        weights = np.ones(frame.rows) if weights is None else weights
        table = Table(self.columns, self.classes, frame, labels, weights)

        def results() -> Iterator[Any]:
            for at in range(0, table.rows, _SLICE_ROWS):
                yield self.work(table.take(slice(at, at + _SLICE_ROWS)), (*place, at))

        return merge_pairwise(self.merge, results())


def _either(merge: Callable[[T, T], T], a: T | None, b: T | None) -> T | None:
    return b if a is None else a if b is None else merge(a, b)


def add_sums(a: Sums, b: Sums) -> Sums:
    """Add two results, array by array."""
    return tuple(map(np.add, a, b))


def _without_key(work: Callable[[Table], T], part: Table, key: Key) -> T:
    return work(part)


def _draw(chance: Chance, seed: int, part: Table, key: Key) -> list[Drawn]:
    rows, weights = draw(part, chance, (seed, *key, 2))
    if not len(rows):
        return []
    cells = encode(part.columns, part.frame.take(rows))
    return [Drawn(cells, part.labels[rows], weights, row_lots(key, part.rows)[rows])]


class Streamed(Source):
    """Rows that are read anew for each pass. Making one takes the first pass."""

    def __init__(self, parts: Parts) -> None:
        found = survey(parts)
        self._parts = parts
        self.classes, self.columns = found.classes(), found.columns()
        self.class_rows = np.array([found.class_rows[label] for label in self.classes])
        self.class_weights = np.array([found.class_weights[c] for c in self.classes], float)

    def fold(self, doing: str, work: Callable[[Table, Key], T], merge: Callable[[T, T], T]) -> T:
        """Return the merged results of `work` on every slice of the rows."""
        sliced = _Sliced(self.columns, self.classes, work, merge)
        return self._parts.fold(doing, sliced, partial(_either, merge))

    def map(self, work: Callable[[Table], Sums]) -> Iterable[Sums]:
        return [self.fold("counting the rules' rows", partial(_without_key, work), add_sums)]

    def sample(self, chance: Chance, seed: int) -> Table:
        return self.sample_with_lots(chance, seed)[0]

    def sample_with_lots(self, chance: Chance, seed: int) -> tuple[Table, np.ndarray]:
        """Return a sample, and the `row_lots` of its rows."""
        drawn = self.fold("sampling", partial(_draw, chance, seed), add)
        cells, labels, weights, lots = map(np.concatenate, zip(*drawn, strict=True))
        return Table(self.columns, self.classes, Encoded(cells), labels, weights), lots
