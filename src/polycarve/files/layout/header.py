"""Find the header among a table's first rows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.options import FileOptions
from polycarve.tables.cells.dates import is_date
from polycarve.tables.cells.numbers import is_number, split_numbers
from polycarve.tables.cells.words import missing_words, tidy
from polycarve.tables.names import name_key
from polycarve.tables.notes import listed, note

HEAD_ROWS = 300
_JUDGED_COLUMNS = 200
_MOST_TITLES = 100
_RULER = re.compile(r"[:+ ]*[-=]{3}[-=:+ ]*")  # under the header, as psql and Markdown draw one
_UNIT = re.compile(r"[(\[].*[)\]]|[^\d\s]{1,4}[23]?|[^\d\s]+/[^\d\s]+[23]?|years|months")


@dataclass(frozen=True)
class Header:
    """The names as written, whether the file has them, and the count of rows above the data."""

    names: list[str]
    written: bool
    skip: int


class _Head:
    """The first rows, and what their columns are like further down."""

    def __init__(self, rows: Sequence[Sequence[str]], gaps: frozenset[str]) -> None:
        self.gaps = gaps
        self.rows = [[tidy(cell) for cell in row[:_JUDGED_COLUMNS]] for row in rows]
        self.filled = [i for i, row in enumerate(self.rows) if any(row) and not _is_remark(row)]
        width = max(map(len, self.rows), default=0)
        self.rows = [row + [""] * (width - len(row)) for row in self.rows]
        distinct = list({cell for row in self.rows for cell in row} - gaps)
        parts = split_numbers(pl.Series(distinct, dtype=pl.String))
        number = is_number(parts) & ~parts["unit"].str.contains("^[a-z]")
        self.values = {c for c, yes in zip(distinct, number, strict=True) if yes or is_date(c)}
        lower = [self.rows[i] for i in self.filled[(len(self.filled) + 1) // 2 :]]
        self.used = [j for j in range(width) if any(row[j] for row in lower or self.rows)]
        self.counts = {j: Counter(self.rows[i][j] for i in self.filled) for j in self.used}
        self.numeric = set()
        for j in self.used:
            known = [row[j] in self.values for row in lower if row[j] not in gaps]
            if 2 * sum(known) > len(known):
                self.numeric.add(j)

    def fill(self, i: int) -> int:
        """Count the columns in use for which row `i` has a cell."""
        return sum(bool(self.rows[i][j]) for j in self.used)

    def is_data(self, i: int) -> bool:
        """Say whether more of row `i` is like the cells below it than unlike them."""
        row, lead = self.rows[i], 0.0
        copies = self.rows.count(row) if self.numeric else 1  # joined files repeat the header
        for j in self.used:
            if row[j] in self.gaps:
                lead += 0.25 * bool(row[j])
            elif j in self.numeric or len(self.filled) == 1:
                lead += 1 if row[j] in self.values else -1 if j in self.numeric else -0.5
            elif self.counts[j][row[j]] > copies:
                lead += 1
            elif 2 * len(self.counts[j]) <= len(self.filled):
                lead -= 0.5
        return lead > 0

    def is_detail(self, i: int) -> bool:
        """Say whether row `i`, though it may hold a year or a count, stands above a header."""
        width = len(self.used)
        below = [k for k in self.filled[:20] if k > i and self.fill(k) == width]
        return bool(self.numeric and 2 * self.fill(i) <= width and below) and not self.is_data(
            below[0]
        )

    def is_numbered(self, i: int) -> bool:
        """Say whether row `i` names its columns by positions, years or wavelengths."""
        row = self.rows[i]
        cells = {j: row[j] for j in sorted(self.numeric) if row[j] in self.values}
        if len(cells) < 2 or not all(re.fullmatch(r"[0-9]{1,9}", c) for c in cells.values()):
            return False
        numbers = np.array([int(cell) for cell in cells.values()])
        steps = np.diff(numbers)
        words = [j for j in self.used if j not in cells and row[j]]
        return bool(
            steps[0] > 0
            and (steps == steps[0]).all()
            and (len(cells) > 3 or (steps[0] == 1 and (not numbers[0] or numbers[0] > 1900)))
            and 2 * sum(self.counts[j][row[j]] == 1 for j in cells) >= len(cells)
            and all(self.counts[j][row[j]] == 1 for j in words)
            and len(self.filled) > 3
        )

    def is_units(self, i: int) -> bool:
        """Say whether row `i` gives the units of the number columns."""
        cells = {j: self.rows[i][j] for j in self.used if self.rows[i][j]}
        return (
            len(cells.keys() & self.numeric) > 1
            and all(_UNIT.fullmatch(cell) and cell not in self.gaps for cell in cells.values())
            and all(self.counts[j][cell] == 1 for j, cell in cells.items())
            and not self.values.intersection(cells.values())
        )


def _is_remark(row: Sequence[str]) -> bool:
    return row[0].startswith(("```", "sep=", "# ")) and not any(row[1:])


class _Candidate(NamedTuple):
    """A row above the data. The greatest is the header."""

    named: bool  # it holds most of the expected names
    fill: int
    plain: bool  # it is no comment
    block: int  # how many gaps lie above it: details of an export come first, and apart
    height: int  # minus its position


def _search(head: _Head, rows: Sequence[Sequence[str]], expected: Sequence[str]) -> int | None:
    """Return the position of the header, or None if the first full row is already data."""
    # A lone number, as in `--target 5`, might as well be a cell.
    keys = {name_key(name) for name in expected if len(expected) > 1 or not name.isdigit()}
    width, block = len(head.used), 0
    above: list[_Candidate] = []
    for i in head.filled[:_MOST_TITLES]:
        block += i - 1 not in head.filled
        named = 2 * len(keys.intersection(map(name_key, rows[i]))) > len(keys)
        sure = named or (all(row.fill < width for row in above) and head.is_numbered(i))
        if not sure and head.is_data(i) and not head.is_detail(i):
            break
        plain = not head.rows[i][0].startswith("# ")
        above.append(_Candidate(named, head.fill(i), plain, block, -i))
        # Without numbers, nothing tells a full row of words from the next.
        if head.fill(i) == width and (sure or (not head.numeric and i + 1 in head.filled)):
            break
    if not above:
        return None
    best = max(above)
    indexed = len(above) == 1 and width == 2 and not head.rows[-best.height][head.used[0]]
    return -best.height if best.named or 2 * best.fill > width or indexed else None


def find_header(
    rows: Sequence[Sequence[str]], options: FileOptions, expected: Sequence[str], table: str
) -> Header:
    """Find the header. A row that holds most of the `expected` names is taken to be it."""
    head = _Head(rows, missing_words(options))
    if not head.filled:
        raise PolycarveError(f"{table} is empty. Give a table with a header and rows.")
    if options.header_row is None:
        at = _search(head, rows, expected)
    elif options.header_row > len(rows):
        raise PolycarveError(f"{table} has no row {options.header_row}. Check --header-row.")
    else:
        at = options.header_row - 1 if options.header_row else None
    if at is None:
        return _invent(head, rows, options, table)
    above = [i for i in head.filled if i < at]
    if above and options.header_row is None:
        note(f"The header is row {at + 1}, and the rows above it are skipped (--header-row).")
    skip = at + 1
    if skip in head.filled and _RULER.fullmatch("".join(head.rows[skip])):
        skip += 1
    if skip in head.filled and head.is_units(skip):
        note(f"Row {skip + 1} gives units and is skipped: {listed(filter(None, rows[skip]))}.")
        skip += 1
    return Header(_pad(list(rows[at]), [rows[i] for i in head.filled if i >= skip]), True, skip)


def _invent(head: _Head, rows: Sequence[Sequence[str]], options: FileOptions, table: str) -> Header:
    """Name the columns of a table without a header as those of an array are named."""
    start = head.filled[0]
    if options.header_row is None:
        start = next(i for i in head.filled if head.is_data(i) or i == head.filled[-1])
        skipped = f" Its data starts in row {start + 1}." if start > head.filled[0] else ""
        note(
            f"{table} has no header, so its columns are x0, x1 and so on.{skipped} "
            "If it has one, pass --header-row."
        )
    body = [rows[i] for i in head.filled if i >= start]
    width = Counter(map(len, body)).most_common(1)[0][0]
    used = [j for j in range(width) if any(j < len(row) and row[j].strip() for row in body)]
    names = [f"x{j - used[0]}" if used[0] <= j <= used[-1] else "" for j in range(width)]
    return Header(names, False, start)


def _pad(names: list[str], body: Sequence[Sequence[str]]) -> list[str]:
    """Add the names that a header leaves out: of R's row names, or of empty last columns."""
    width = min(map(len, body), default=0)
    if not any(cell.strip() for row in body for cell in row[len(names) :]):
        return names + [""] * (width - len(names))
    if width == len(names) + 1 > 2 and len({row[0] for row in body}) == len(body) > 1:
        counted = all(row[0].isdigit() for row in body) and body[0][0] in ("0", "1")
        if counted or not any(re.fullmatch(r"[-+\d.]+", row[0]) for row in body):
            return ["", *names]
    return names
