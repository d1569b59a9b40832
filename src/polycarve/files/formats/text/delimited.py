"""Delimited text: the dialect, the header, and the list of blocks."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import clevercsv
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.formats.stored import Stored
from polycarve.files.formats.text.aligned import ANY_BLANKS, find_gap, mend_titles
from polycarve.files.formats.text.blocks import BlockReader
from polycarve.files.formats.text.records import Span, TextDialect, blocks, end_line, split_records
from polycarve.files.layout.first_rows import look_over
from polycarve.files.layout.header import HEAD_ROWS, find_header
from polycarve.files.limits import MAX_ROW_BYTES, check_width, long_cell_error
from polycarve.files.options import FileOptions
from polycarve.files.source import Chunk, Part, TableFile, in_order
from polycarve.tables.cells.words import missing_words

BLOCK_BYTES = 2**23
_HEAD_BYTES = 2**18
_DIALECT_BYTES, _DIALECT_LINES = 2**14, 120
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "none": "\x1f"}


def _find_dialect(file: Stored, options: FileOptions) -> TextDialect:
    start = file.read(_DIALECT_BYTES).removeprefix(codecs.BOM_UTF8)
    if start.count(0) > len(start) / 8:
        raise PolycarveError(
            f"{file.name} is not text, or is UTF-16 without a byte-order mark. "
            "Pass --format, or --encoding utf-16-le."
        )
    separator = options.separator or ("\t" if options.format == "tsv" else None)
    separator = _SEPARATORS.get(separator or "", separator)
    quote = options.quote
    for mark in (separator, None if quote == "none" else quote):
        if mark is not None and (len(mark.encode()) != 1 or mark in "\r\n"):
            raise PolycarveError(f"A separator or quote is one ASCII character, not {mark!r}.")
    if separator == " ":
        return TextDialect("\t", gap=ANY_BLANKS)
    if separator is not None or not start.strip():
        return TextDialect(separator or ",", None if quote == "none" else quote or '"')
    lines = start.replace(b"\0", b"").splitlines()
    if len(lines) > 10 and len(start) > _DIALECT_BYTES - 4:
        lines.pop()  # it was cut short
    sample = b"\n".join(lines[:_DIALECT_LINES]).decode(errors="replace")
    found = clevercsv.Detector().detect(sample, delimiters=list(",;\t|"))
    if gap := find_gap(lines[:_DIALECT_LINES], found.delimiter if found else None):
        return TextDialect("\t", gap=gap)
    if found is None:
        raise PolycarveError(f"Cannot tell what separates {file.name}'s cells. Pass --separator.")
    return TextDialect(
        found.delimiter or _SEPARATORS["none"],
        None if quote == "none" else quote or ("'" if found.quotechar == "'" else '"'),
        "\\" if found.escapechar == "\\" else None,
    )


def _read_head(file: Stored, dialect: TextDialect, most: int) -> tuple[list[list[str]], list[int]]:
    """Return the first records, and where each one starts and the last one ends."""
    size = _HEAD_BYTES
    while True:
        data = file.read(size)
        whole = len(data) < size
        start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
        data = end_line(data[start:]) if whole else data[start:]
        if dialect.quote is None or dialect.quote.encode() not in data:
            marks = dialect.separator.encode()
            check_width(
                max((line.count(marks) for line in data.splitlines()), default=0), file.name
            )
        records, ends = split_records(data, dialect, most + 1)
        check_width(max(map(len, records), default=0), file.name)
        if not whole:
            del records[-1], ends[-1]
        if whole or len(records) > most - HEAD_ROWS + 10 or (records and size > MAX_ROW_BYTES):
            break
        if size > MAX_ROW_BYTES:
            raise long_cell_error(f"row 1 of {file.name}")
        size = min(8 * size, MAX_ROW_BYTES + 1)
    # One call decodes every cell, so that they all get the same encoding.
    flat = "\0".join(cell.replace("\0", "") for record in records for cell in record)
    cells = iter(file.as_utf8(flat.encode("latin-1")).decode().split("\0"))
    return [[next(cells) for _ in r] for r in records], [start + end for end in (0, *ends)]


@dataclass(frozen=True)
class _Block:
    reader: BlockReader
    span: Span

    def chunks(self) -> Iterator[Chunk]:
        with self.reader.file.open() as file:
            file.seek(self.span.start)
            data = file.read(self.span.size)
        yield self.reader.parse(self.span, end_line(data) if self.span.last else data)


@dataclass(frozen=True)
class _Whole:
    reader: BlockReader
    start: int
    row: int

    def blocks(self) -> Iterator[tuple[Span, bytes]]:
        reader = self.reader
        # Each block costs something for each column, so wide tables get longer ones.
        step = BLOCK_BYTES * min(1 + len(reader.names) // 2000, 4)
        with reader.file.open() as file:
            yield from blocks(file, reader.dialect, self.start, self.row, step, reader.file.name)

    def chunks(self) -> Iterator[Chunk]:
        return in_order(lambda block: self.reader.parse(*block), self.blocks())


class Delimited(TableFile):
    """CSV, TSV and their kin. A plain file splits into parts; a gzipped or UTF-16 one is one."""

    def __init__(self, file: Stored, options: FileOptions, expected: Sequence[str]) -> None:
        dialect = _find_dialect(file, options)
        rows, starts = _read_head(file, dialect, HEAD_ROWS + (options.header_row or 0))
        rows = mend_titles(rows) if dialect.gap else rows
        header = find_header(rows, options, expected, file.name)
        super().__init__(file.name, header.names, typed=False)
        self.header = header.written
        seen = look_over(rows[header.skip :], len(header.names), missing_words(options))
        # Semicolons go with decimal commas often enough that 1.234 is in doubt there.
        mark = options.decimal or seen.mark(None if dialect.separator == ";" else ".")
        guessed = not (options.decimal or seen.marks)
        self.origin = replace(
            self.origin, decimal=mark, guessed_decimal=guessed, separator=dialect.separator
        )
        names = self.names.all
        hints: dict[str, type[pl.DataType]] = {names[j]: pl.Int64 for j in seen.whole}
        if mark:
            hints |= {names[j]: pl.Float64 for j in seen.decimal[mark]}
        gaps = {names[j]: word for j, word in seen.gaps.items() if names[j] in hints}
        written = header.names if header.written else []
        reader = BlockReader(file, dialect, options, names, written, hints, gaps, mark)
        self._whole = _Whole(reader, starts[header.skip], header.skip + 1)
        self._row_bytes = (starts[-1] - starts[header.skip]) / max(len(rows) - header.skip, 1)

    def estimate_rows(self) -> int:
        size = self._whole.reader.file.estimate_bytes() - self._whole.start
        return max(round(size / self._row_bytes), 0) if self._row_bytes else 0

    @cached_property
    def _spans(self) -> list[Span]:
        return [span for span, _ in self._whole.blocks()]

    def parts(self) -> Sequence[Part]:
        reader = self._whole.reader
        return [_Block(reader, s) for s in self._spans] if reader.file.seekable else [self._whole]

    def chunks(self) -> Iterator[Chunk]:
        return self._whole.chunks()

    def keep_text(self, names: Iterable[str]) -> bool:
        reader = self._whole.reader
        text = reader.hints.keys() & set(names)
        reader = replace(
            reader,
            hints={name: hint for name, hint in reader.hints.items() if name not in text},
            gaps={name: word for name, word in reader.gaps.items() if name not in text},
        )
        self._whole = replace(self._whole, reader=reader)
        return bool(text)
