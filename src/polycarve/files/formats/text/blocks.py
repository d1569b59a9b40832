"""Parse one block of delimited text.

Polars is told which columns began as numbers, since reading all as text and casting it took 1.6
times as long on a table of numbers. Only a block that does not fit them is read in that way.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.formats.stored import Stored
from polycarve.files.formats.text.marks import measure_records
from polycarve.files.formats.text.records import Span, TextDialect, make_regular
from polycarve.files.layout.margins import trim
from polycarve.files.limits import MAX_CELL_BYTES, long_cell_error
from polycarve.files.options import FileOptions
from polycarve.files.source import Chunk
from polycarve.tables.cells.words import missing_words

Hints = Mapping[str, type[pl.DataType]]
_MOST_PADDING = 30_000_000  # cells added to the short rows of one block


@dataclass(frozen=True)
class BlockReader:
    """All that parsing a block needs.

    `hints` are the columns that began with plain numbers. They come out as numbers from each
    block in which they go on that way, and as text from any other. `gaps` holds their words for
    "missing", and `mark` is the decimal mark, if it is known.
    """

    file: Stored
    dialect: TextDialect
    options: FileOptions
    names: list[str]
    header: list[str]
    hints: Hints
    gaps: dict[str, str]
    mark: str | None

    def parse(self, span: Span, data: bytes) -> Chunk:
        """Return the records of a block."""
        quote = self.dialect.quote
        if self.file.encoding != "utf-8":  # Polars checks that one itself, and faster
            data = self.file.as_utf8(data)
        if not span.regular:
            data, quote = make_regular(data, self.dialect, span.row, self.file.name), '"'
        if span.rows * len(self.names) > len(data) + _MOST_PADDING:
            raise PolycarveError(
                f"Most rows of {self.file.name} have far fewer cells than its {len(self.names):,} "
                "columns. Check --separator and --header-row."
            )
        chunk = Chunk(pl.DataFrame(), np.arange(span.rows) + span.row, {0: self.file.name})
        # Beside decimal commas, Polars would still take the point in 1.234 for a decimal one.
        floats = self.mark == "." or (
            self.mark == "," != self.dialect.separator and b"." not in data
        )
        hints = {name: hint for name, hint in self.hints.items() if floats or hint == pl.Int64}
        cells = self._read(data, quote, hints)
        keep = np.ones(span.rows, bool)
        # Polars pads a short row in silence, so nulls in the last column call for a count.
        if data and (cells is None or cells.to_series(-1).has_nulls()):
            keep = self._check_lengths(data, quote, chunk)
        if cells is None:
            cells = self._read(data, quote, {}, checked=True)
        if cells is None or cells.height != span.rows:
            self.file.as_utf8(data)  # bad bytes have a message of their own
            raise PolycarveError(
                f"Cannot read {self.file.name} from row {span.row} on. "
                "Check --separator and --quote."
            )
        chunk = replace(chunk, cells=cells)
        if len(data) > MAX_CELL_BYTES:
            _check_cells(chunk)
        chunk = trim(chunk.filter(keep), self.header, self.options, span.last)
        return replace(chunk, cells=self._recover(chunk.cells))

    def _read(
        self, data: bytes, quote: str | None, hints: Hints, checked: bool = False
    ) -> pl.DataFrame | None:
        """Parse with these types, or return None if the text does not fit them."""
        # Under a header of our own, no first row can pass for a width or a compression mark.
        position = {name: f"c{j}" for j, name in enumerate(self.names)}
        header = self.dialect.separator.join(position.values()).encode() + b"\n"
        try:
            cells = pl.read_csv(
                header + data,
                separator=self.dialect.separator,
                quote_char=quote,
                schema={c: hints.get(name, pl.String) for name, c in position.items()},
                null_values={position[n]: w for n, w in self.gaps.items() if n in hints} or None,
                truncate_ragged_lines=checked,
                decimal_comma=self.mark == "," != self.dialect.separator,
            )
        except pl.exceptions.PolarsError:
            return None
        cells.columns = self.names
        return cells

    def _check_lengths(self, data: bytes, quote: str | None, chunk: Chunk) -> np.ndarray:
        """Refuse long rows, count short ones, and say which rows are not blank lines."""
        separator, width = self.dialect.separator.encode(), len(self.names)
        starts, ends, counts = measure_records(data, self.dialect.separator, quote)
        for i in np.flatnonzero(counts > width):
            extra = data[starts[i] : ends[i]].rsplit(separator, counts[i] - width)[1:]
            if b"".join(extra).strip(b' \r"'):
                mark = "spaces" if self.dialect.gap else repr(self.dialect.separator)
                raise PolycarveError(
                    f"There are {counts[i]} cells in {chunk.place(i)}, but the table has {width} "
                    f"column{'s' * (width > 1)}. Put quotes round a cell that holds "
                    f"{mark}, or check --separator and --header-row."
                )
        keep = np.ones(len(counts), bool)
        if width > 1:  # with one column, a blank line is a missing cell
            for i in np.flatnonzero(counts == 1):
                line = data[starts[i] : ends[i]].strip(b' \t\r"')
                keep[i] = bool(line) and line != b"```"
                if line.startswith(b"# "):
                    keep[i] = False
                    chunk.findings.add("Comment lines, skipped", 1, "", [f"row {chunk.rows[i]}"])
        named = max((j + 1 for j, name in enumerate(self.header) if name.strip()), default=width)
        short = chunk.rows[keep & (counts < named)]
        if self.dialect.gap and len(short):  # white space does not show which cell is absent
            raise PolycarveError(
                f"Row {short[0]} of {self.file.name} has fewer than its {named} cells. Where white "
                "space separates them, write NA for an empty cell, and put double quotes round a "
                "name or a cell that holds spaces."
            )
        what = "Rows with too few cells, whose last columns count as missing"
        chunk.findings.add(what, len(short), "", [f"row {row}" for row in short[:4]])
        return keep

    def _recover(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Turn back into numbers the columns that are text only for another column's sake."""
        schema = cells.schema
        text = [name for name in self.hints if schema[name] == pl.String]
        if not text:
            return cells
        cell = pl.all().str.strip_chars()
        known = cells.select(pl.selectors.by_name(text))
        known = known.select(pl.when(~cell.is_in(missing_words(self.options))).then(cell))
        if self.mark == ",":
            known = known.select(
                pl.all().str.replace(".", "_", literal=True).str.replace(",", ".", literal=True)
            )
        found: dict[str, pl.Series] = {}
        for dtype in (pl.Float64, pl.Int64) if self.mark else (pl.Int64,):
            for before, after in zip(known, known.cast(dtype, strict=False), strict=True):
                if before.null_count() == after.null_count():
                    found[after.name] = after
        return cells.with_columns(found.values())


def _check_cells(chunk: Chunk) -> None:
    for column in chunk.cells:
        if column.dtype == pl.String and column.estimated_size() > MAX_CELL_BYTES:
            long = column.str.len_bytes() > MAX_CELL_BYTES
            if long.any():
                raise long_cell_error(chunk.place(long.arg_true()[0]))
