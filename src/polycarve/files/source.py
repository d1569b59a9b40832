"""What every format gives: names, and cells as the file holds them, whole or in parts."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from typing import Protocol, TypeVar

import numpy as np
import polars as pl

from polycarve.tables.cells.parse import as_text
from polycarve.tables.frames import Frame, Origin, as_frame, lottery
from polycarve.tables.names import ColumnNames
from polycarve.tables.notes import Findings

FILE_STEP = 2**40  # in `Chunk.rows`, the file's position in its folder counts this much
_SAMPLE_PARTS = 8
_SAMPLE_CELLS = 4_000_000

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows, not yet typed, and where each one stands in which file."""

    cells: pl.DataFrame
    rows: np.ndarray
    files: dict[int, str]
    findings: Findings = field(default_factory=Findings)

    def place(self, i: int | np.integer) -> str:
        """Name row `i` as a spreadsheet numbers it."""
        file, row = divmod(int(self.rows[i]), FILE_STEP)
        return f"row {row} of {self.files[file]}"

    def frame(self, origin: Origin) -> Frame:
        """Return the cells as a frame whose messages name each row's place in its file."""
        frame = as_frame(self.cells)
        frame.origin, frame.place = origin, self.place
        return frame

    def filter(self, keep: np.ndarray) -> "Chunk":
        """Return the rows where `keep` is true."""
        if keep.all():
            return self
        return replace(self, cells=self.cells.filter(keep), rows=self.rows[keep])


def join(chunks: Sequence[Chunk]) -> Chunk:
    """Return the chunks as one. A column whose type changes, other than among numbers, is text."""
    if len(chunks) == 1:
        return chunks[0]
    mixed = _partly_text(chunks)
    frames = [c.cells.with_columns(as_text(c.cells[name]) for name in mixed) for c in chunks]
    return Chunk(
        pl.concat(frames, how="vertical_relaxed"),
        np.concatenate([chunk.rows for chunk in chunks]),
        {number: name for chunk in chunks for number, name in chunk.files.items()},
        sum((chunk.findings for chunk in chunks), Findings()),
    )


def _partly_text(chunks: Sequence[Chunk]) -> list[str]:
    types = zip(chunks[0].cells.columns, *(chunk.cells.dtypes for chunk in chunks), strict=True)
    differing = ((name, set(kinds) - {pl.Null}) for name, *kinds in types)
    return [
        n for n, kinds in differing if len(kinds) > 1 and not all(k.is_numeric() for k in kinds)
    ]


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], ahead: int | None = None
) -> Iterator[Result]:
    """Map on threads, with only a few results waiting at a time."""
    ahead = ahead or min(os.cpu_count() or 1, 4)
    with ThreadPoolExecutor(ahead) as pool:
        yield from results_of((pool.submit(work, item) for item in items), ahead)


def results_of(futures: Iterable[Future[Result]], ahead: int) -> Iterator[Result]:
    """Yield the results in order, drawing only so many futures ahead of them."""
    waiting: deque[Future[Result]] = deque()
    for future in futures:
        waiting.append(future)
        if len(waiting) > ahead:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()


class Part(Protocol):
    """A piece of a table that can be pickled and read on its own."""

    def chunks(self) -> Iterator[Chunk]:
        """Yield the piece's rows in order."""


class TableFile:
    """An open table.

    Attributes
    ----------
    name : str
        What messages call it.
    names : ColumnNames
    header : bool
        The names are the file's own.
    origin : Origin
        What the format says of its cells.
    sparse : bool
        A column that the file never mentions is all zeros.
    target, weight : str or None
        The columns that the format itself marks as the label and as each row's weight.
    """

    header = True
    sparse = False
    target: str | None = None
    weight: str | None = None

    def __init__(self, name: str, names: Iterable[str], typed: bool = True) -> None:
        self.name = name
        self.origin = Origin(name, is_file=True, typed=typed)
        self.names = ColumnNames(names, name)

    def estimate_rows(self) -> int:
        """Return roughly the count of rows, without reading them."""
        raise NotImplementedError

    def parts(self) -> Sequence[Part]:
        """Return the table's pieces in order. The same file always gives the same ones."""
        raise NotImplementedError

    def chunks(self) -> Iterator[Chunk]:
        """Yield all rows in order, in at least one chunk, each of bounded size."""
        for part in self.parts():
            yield from part.chunks()

    def keep_text(self, names: Iterable[str]) -> bool:
        """Deliver these columns as they are written. Say whether that changes anything."""
        return False

    def read(self) -> Chunk:
        """Return all rows."""
        return self._gather(lambda: list(self.chunks()))

    def sample(self) -> Chunk:
        """Return a bounded number of rows from places all over the table."""
        parts = self.parts()
        picks = np.unique(np.linspace(0, len(parts) - 1, _SAMPLE_PARTS).round().astype(int))
        rows = max(_SAMPLE_CELLS // (len(self.names.all) * len(picks)), 50)

        def thin(chunk: Chunk) -> Chunk:
            # Random, since a stride could fall in step with the rows' own period.
            lots = lottery().random(len(chunk.rows))
            return chunk.filter(lots * len(lots) < rows)

        return self._gather(lambda: [thin(next(parts[k].chunks())) for k in picks])

    def _gather(self, read: Callable[[], list[Chunk]]) -> Chunk:
        chunks = read()
        if self.keep_text(_partly_text(chunks)):  # words came late: the numbers' spelling matters
            chunks.clear()
            chunks = read()
        return join(chunks)


class Loaded(TableFile):
    """A table in a format that can only be read whole. It is its own single part."""

    def __init__(
        self,
        name: str,
        names: Iterable[str],
        columns: Iterable[pl.Series],
        rows: np.ndarray | None = None,
        typed: bool = True,
    ) -> None:
        """`rows` are the records' numbers in the file, if they do not simply count from 1."""
        super().__init__(name, names, typed)
        cells = pl.DataFrame(dict(zip(self.names.all, columns, strict=True)))
        self.chunk = Chunk(cells, np.arange(cells.height) + 1 if rows is None else rows, {0: name})

    def estimate_rows(self) -> int:
        return self.chunk.cells.height

    def parts(self) -> Sequence[Part]:
        return [self]

    def chunks(self) -> Iterator[Chunk]:
        yield self.chunk
