"""A table in parts, and passes over them that keep only sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeVar

import numpy as np

from polycarve.files.source import in_order
from polycarve.files.stream import TablePart
from polycarve.tables.encode import label_frame
from polycarve.tables.frames import Frame, as_frame
from polycarve.tables.notes import Findings

T = TypeVar("T")
Place = tuple[int, int]  # a part's number, and a batch's number in it

LONG = 500_000  # rows, from which the commands stream a table
_THREADS = 2  # each holds a part, and the file readers have threads of their own


class Batch(NamedTuple):
    """Consecutive rows as they were read."""

    frame: Frame
    target: Frame
    weights: np.ndarray | None
    findings: Findings

    def weighty(self) -> "Batch":
        """Return the rows whose weight is not zero."""
        if self.weights is None or self.weights.all():
            return self
        kept = np.flatnonzero(self.weights)
        return Batch(
            self.frame.take(kept), self.target.take(kept), self.weights[kept], self.findings
        )


def file_batches(part: TablePart[Any]) -> Iterator[Batch]:
    """Read one part of a file or folder."""
    for table in part.read():
        yield Batch(
            as_frame(table.features), label_frame(table.labels), table.weights, table.findings
        )


def merge_pairwise(merge: Callable[[T, T], T], items: Iterable[T]) -> T:
    """Merge neighbours in a binary tree, whose shape depends only on the number of items."""
    waiting: list[T] = []
    for count, item in enumerate(items, 1):
        while count % 2 == 0:
            item, count = merge(waiting.pop(), item), count // 2
        waiting.append(item)
    while len(waiting) > 1:
        waiting[-2:] = [merge(*waiting[-2:])]
    return waiting[0]


@dataclass(frozen=True)
class Job:
    """What one pass does with each part."""

    read: Callable[[Any], Iterator[Batch]]
    work: Callable[[Batch, Place], Any]
    merge: Callable[[Any, Any], Any]

    def __call__(self, number: int, piece: Any) -> Any:
        results = (self.work(batch, (number, k)) for k, batch in enumerate(self.read(piece)))
        return merge_pairwise(self.merge, results)


class Parts(ABC):
    """Pieces of a table, each of which `read` turns into one batch or more."""

    def __init__(self, pieces: Sequence[Any], read: Callable[[Any], Iterator[Batch]]) -> None:
        self.pieces, self._read = pieces, read
        self.say: Callable[[str], None] = lambda _: None

    def fold(self, doing: str, work: Callable[[Batch, Place], T], merge: Callable[[T, T], T]) -> T:
        """Pass over the table. The result is the same, bit for bit, wherever the work runs."""
        self.say(doing)
        return self._run(doing, Job(self._read, work, merge))

    @abstractmethod
    def _run(self, doing: str, job: Job) -> Any: ...


class OnThreads(Parts):
    """Parts that this process reads, a few at a time."""

    def __init__(self, pieces: Sequence[TablePart[Any]], n_jobs: int | None = None) -> None:
        super().__init__(pieces, file_batches)
        self._threads = n_jobs if n_jobs and n_jobs > 0 else _THREADS

    def _run(self, doing: str, job: Job) -> Any:
        def told(results: Iterable[T]) -> Iterator[T]:
            for done, result in enumerate(results, 1):
                self.say(f"{doing}, part {done:,} of {len(self.pieces):,}")
                yield result

        # A lone part may be a whole gzipped file. Only on this thread can it be interrupted.
        run: Any = partial(in_order, ahead=self._threads) if len(self.pieces) > 1 else map
        return merge_pairwise(job.merge, told(run(lambda pair: job(*pair), enumerate(self.pieces))))
