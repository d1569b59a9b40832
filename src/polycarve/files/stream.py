"""A table that is read a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, TypeVar

from polycarve.files.source import Chunk, Part, TableFile

Table = TypeVar("Table")  # a `Batch` to learn from, or a `ModelTable`


@dataclass(frozen=True)
class TablePart(Generic[Table]):
    """A piece of a table with its types. It pickles small, and any process can read it."""

    part: Part
    convert: Callable[[Chunk], Table]

    def read(self) -> Iterator[Table]:
        """Yield the piece's rows in order, in tables of at most some tens of megabytes.

        That is one table for Parquet and for plain delimited text. Gzipped or UTF-16 text and
        JSON Lines have a single part that yields many.
        """
        return map(self.convert, self.part.chunks())


@dataclass(frozen=True)
class TableStream(Generic[Table]):
    """A table of any size whose columns and types were settled on a sample.

    Every piece has the same columns and types, but may bring new levels and labels.
    A cell that does not fit raises a `PolycarveError` that names its file and row.
    No notes are issued: add up the tables' `findings` over one pass, and `report` the sum.
    """

    source: TableFile
    convert: Callable[[Chunk], Table]

    def parts(self) -> list[TablePart[Table]]:
        """Return the pieces in order. They depend on the files alone, not on the machine."""
        return [TablePart(part, self.convert) for part in self.source.parts()]

    def tables(self) -> Iterator[Table]:
        """Yield all rows in order, reading ahead on threads."""
        return map(self.convert, self.source.chunks())
