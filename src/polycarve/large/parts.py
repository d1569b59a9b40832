"""A table in parts, and passes over them that keep only sums."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from polycarve.files.source import in_order

T = TypeVar("T")
Place = tuple[int, int]  # a part's number, and a batch's number in it

Read = Callable[[Any], Iterable[Any]]  # turns a piece into one batch of rows or more
Say = Callable[[str], None]

_THREADS = 2  # each holds a part, and the file readers have threads of their own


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

    read: Read
    work: Callable[[Any, Place], Any]
    merge: Callable[[Any, Any], Any]

    def __call__(self, number: int, piece: Any) -> Any:
        results = (self.work(batch, (number, k)) for k, batch in enumerate(self.read(piece)))
        return merge_pairwise(self.merge, results)


class Parts(ABC):
    """Pieces of a table, and how to read one."""

    def __init__(self, pieces: Sequence[Any], read: Read) -> None:
        self.pieces, self._read = pieces, read

    def fold(
        self, doing: str, work: Callable[[Any, Place], T], merge: Callable[[T, T], T], say: Say
    ) -> T:
        """Pass over the table. The result is the same, bit for bit, wherever the work runs."""
        say(doing)
        return self._run(Job(self._read, work, merge), lambda more: say(f"{doing}, {more}"))

    @abstractmethod
    def _run(self, job: Job, say: Say) -> Any: ...


class OnThreads(Parts):
    """Parts that this process reads, a few at a time."""

    def __init__(self, pieces: Sequence[Any], read: Read, n_jobs: int | None = None) -> None:
        super().__init__(pieces, read)
        self._threads = n_jobs if n_jobs and n_jobs > 0 else _THREADS

    def _run(self, job: Job, say: Say) -> Any:
        def told(results: Iterable[T]) -> Iterator[T]:
            for done, result in enumerate(results, 1):
                say(f"part {done:,} of {len(self.pieces):,}")
                yield result

        # A lone part may be a whole gzipped file. Only on this thread can it be interrupted.
        run: Any = partial(in_order, ahead=self._threads) if len(self.pieces) > 1 else map
        return merge_pairwise(job.merge, told(run(lambda pair: job(*pair), enumerate(self.pieces))))
