"""Cut delimited text into blocks of whole records.

Polars is fast, but takes only the quoting of RFC 4180. A block that strays from it (an inch
mark, a space before a quote, old Mac line ends) is written again by the `csv` module first.
"""

import csv
import io
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

from polycarve.errors import PolycarveError
from polycarve.files.formats.text.aligned import Gap, to_tabs
from polycarve.files.formats.text.marks import whole_records
from polycarve.files.limits import MAX_ROW_BYTES, long_cell_error

_CSV_LOCK = threading.Lock()


@dataclass(frozen=True)
class TextDialect:
    """The marks of delimited text. With a `gap`, that stands for the separator, a tab."""

    separator: str
    quote: str | None = '"'
    escape: str | None = None
    gap: Gap | None = None


class Span(NamedTuple):
    """Where a block lies: its bytes, its first row's number and its count of rows."""

    start: int
    size: int
    row: int
    rows: int
    regular: bool  # Polars can take it as it is
    last: bool


@contextmanager
def _long_fields() -> Iterator[None]:
    with _CSV_LOCK:  # the limit belongs to the whole process
        before = csv.field_size_limit(2**31 - 1)
        try:
            yield
        finally:
            csv.field_size_limit(before)


def split_records(
    data: bytes, dialect: TextDialect, most: int | None = None
) -> tuple[list[list[str]], list[int]]:
    """Return the records, with a character for each byte, and where each one ends."""
    if dialect.gap:
        lines = data.splitlines(keepends=True)[:most]
        tabbed = (to_tabs(line, dialect.gap) + b"\n" for line in lines)
        plain = replace(dialect, gap=None)
        return [split_records(line, plain)[0][0] for line in tabbed], [*accumulate(map(len, lines))]
    text = io.StringIO(data.decode("latin-1"), newline="")
    records, ends = [], []
    with _long_fields():
        for record in csv.reader(text, skipinitialspace=True, **_csv_marks(dialect)):
            records.append(record)
            ends.append(text.tell())
            if len(records) == most:
                break
    return records, ends


def _csv_marks(dialect: TextDialect) -> dict[str, Any]:
    return {
        "delimiter": dialect.separator,
        "quotechar": dialect.quote,
        "escapechar": dialect.escape,
        "quoting": csv.QUOTE_MINIMAL if dialect.quote else csv.QUOTE_NONE,
    }


def make_regular(data: bytes, dialect: TextDialect, row: int, name: str) -> bytes:
    """Return the records written again in the standard way, with double quotes."""
    if dialect.gap:
        return to_tabs(data, dialect.gap) + b"\n" if data else data
    records, ends = split_records(data, dialect)
    if dialect.quote and not dialect.escape:
        q, s = re.escape(dialect.quote), re.escape(dialect.separator)
        cell = rf"(?: *+{q}(?:[^{q}]++|{q}{q})*+{q} *+|(?! *{q})[^{s}\r\n]*+)"
        closed = re.compile(rf"{cell}(?:{s}{cell})*+[\r\n]*".encode())
        for k, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
            # An open quote swallows the rows after it.
            spills = any("\n" in cell or "\r" in cell for cell in records[k])
            if spills and not closed.fullmatch(data, start, end):
                raise PolycarveError(
                    f"A quote in row {row + k} of {name} is never closed. "
                    "Close it, or pass --quote none if quotes are ordinary characters."
                )
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=dialect.separator).writerows(records)
    return text.getvalue().encode("latin-1")


def _cut(data: bytes, dialect: TextDialect, last: bool) -> tuple[int, int, bool]:
    """Return the length and count of the whole records, and whether they are regular."""
    if dialect.gap:
        size = max(data.rfind(b"\n"), data.rfind(b"\r", 0, -1)) + 1
        return size, len(data[:size].splitlines()), False
    if not dialect.escape:
        found = whole_records(data, dialect.separator, dialect.quote)
        if found is not None and (not last or found[0] == len(data)):
            return *found, True
    stops = [0, *split_records(data, dialect)[1]]
    whole = len(stops) - (1 if last else 2)
    return stops[whole], whole, False


def blocks(
    file: Any, dialect: TextDialect, start: int, row: int, step: int, name: str
) -> Iterator[tuple[Span, bytes]]:
    """Yield at least one block, from byte `start` on, which begins row number `row`."""
    # Blocks that end with their line need no copy when they are cut.
    data = file.read(start + step)[start:] + file.readline(step)
    blank = f"{dialect.separator} \r\n".encode()
    while True:
        more = file.read(step) + file.readline(step)
        last = len(more) < step  # a short rest joins this block, so that the foot is in one piece
        if last:
            data = end_line(data + more)
        size, rows, regular = _cut(data, dialect, last) if data else (0, 0, True)
        # Spreadsheets leave up to a million empty rows at the foot.
        footless = last or len(data) > MAX_ROW_BYTES or more[:4096].strip(blank)
        if len(data) - size > MAX_ROW_BYTES or (not rows and len(data) > MAX_ROW_BYTES):
            raise long_cell_error(f"row {row + rows} of {name}")
        if last or (rows and footless):
            yield Span(start, size, row, rows, regular, last), data[:size]
            if last:
                return
            start, row, data = start + size, row + rows, data[size:]
        data += more


def end_line(data: bytes) -> bytes:
    """Return a file's last bytes with one line end, and no blank lines or end-of-file mark."""
    data = data.rstrip(b"\r\n \x1a\0")
    return data + b"\n" if data else data
