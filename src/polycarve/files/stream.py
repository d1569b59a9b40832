"""A table that is read a piece at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from polycarve.files.source import Chunk, Part, TableFile
from polycarve.tables.notes import Findings


class _HasFindings(Protocol):
    @property
    def findings(self) -> Findings: ...


Table = TypeVar("Table", bound=_HasFindings)


@dataclass(frozen=True)
class TablePart(Generic[Table]):
    """A piece of a table with its types. It pickles small, and any process can read it."""

    part: Part
    convert: Callable[[Chunk], Table]

    def read(self) -> Iterator[Table]:
        """Yield the piece's rows in order, in tables of at most some tens of megabytes.

        That is one table for Parquet and for plain delimited text. Gzipped or UTF-16 text and
        JSON Lines have a single part that yields many. No notes are issued: add up the tables'
        `findings` over one pass, and call `report` on the sum.
        """
        return map(self.convert, self.part.chunks())


@dataclass(frozen=True)
class TableStream(Generic[Table]):
    """A table of any size whose columns and types were settled on a sample.

    Every piece has the columns and types of `sample`, but may bring new levels and labels.
    A cell that does not fit raises a `PolycarveError` that names its file and row.

    Attributes
    ----------
    sample : Batch or ModelTable
        The rows from which the types were found. Not a fair sample: do not learn from it.
    """

    source: TableFile
    convert: Callable[[Chunk], Table]
    sample: Table

    def estimate_rows(self) -> int:
        """Return roughly the count of rows at once; for Parquet, exactly."""
        return self.source.estimate_rows()

    def parts(self) -> list[TablePart[Table]]:
        """Return the pieces in order. They depend on the files alone, not on the machine."""
        return [TablePart(part, self.convert) for part in self.source.parts()]

    def tables(self, report: bool = True) -> Iterator[Table]:
        """Yield all rows in order, reading ahead on threads, and then issue the counted notes."""
        findings = Findings()
        for chunk in self.source.chunks():
            table = self.convert(chunk)
            findings += table.findings
            yield table
        if report:
            findings.report()
