"""Rows that are not records: empty rows, repeated headers, totals and footnotes."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from polycarve.files.options import FileOptions
from polycarve.files.source import Chunk
from polycarve.tables.cells.numbers import is_number, split_numbers
from polycarve.tables.cells.parse import as_text, tidy_all
from polycarve.tables.cells.words import GAPS, tidy

_TOTAL = re.compile(r"((grand )?totals?|sum|summe|gesamt):?", re.IGNORECASE)
_FOOTNOTE = re.compile(r"# |```|\(\d+ rows?|(source|notes?):", re.IGNORECASE)
_FOOT_ROWS = 10


def trim(chunk: Chunk, header: Sequence[str], options: FileOptions, last: bool) -> Chunk:
    """Return the chunk without such rows. `last` says that it ends the table."""
    chunk = _drop_headers(chunk, header)
    cells = chunk.cells
    empty = np.zeros(cells.height, bool)
    if all(column.has_nulls() or _is_blank(column).any() for column in cells):
        empty = np.logical_and.reduce([_is_blank(column).to_numpy() for column in cells])
    keep = ~empty if options.empty_rows == "skip" else np.ones(cells.height, bool)
    if last and cells.width > 1:
        filled = np.flatnonzero(~empty)
        records = len(filled) - _count_foot(chunk, filled)
        notes = [f"row {row}" for row in chunk.rows[filled[records:]]]
        chunk.findings.add("Totals and footnotes below the data, skipped", len(notes), "", notes)
        keep[filled[records:]] = False
        if options.empty_rows is None:
            end = filled[records - 1] + 1 if records else 0
            keep[end:] = False
            remedy = "Pass --empty-rows keep if they are records."
            chunk.findings.add("Empty rows below the data, skipped", empty[end:].sum(), remedy)
    if options.empty_rows is None and cells.width > 1:
        what = "Rows of bare separators, read as records with every cell missing"
        chunk.findings.add(what, (empty & keep).sum(), "Pass --empty-rows skip to leave them out.")
    return chunk.filter(keep)


def _is_blank(cells: pl.Series) -> pl.Series:
    return cells.fill_null("") == "" if cells.dtype == pl.String else cells.is_null()


def _drop_headers(chunk: Chunk, header: Sequence[str]) -> Chunk:
    """Drop the copies of the header that joining files leaves."""
    named = [(column, name) for column, name in zip(chunk.cells, header, strict=False) if name]
    if len(named) < 2 or any(column.dtype != pl.String for column, _ in named):
        return chunk
    copy = np.ones(chunk.cells.height, bool)
    for column, name in named:
        copy &= column.str.strip_chars("\ufeff ").eq_missing(name.strip()).to_numpy()
        if not copy.any():
            return chunk
    chunk.findings.add("Rows that repeat the header, skipped", int(copy.sum()))
    return chunk.filter(~copy)


def _count_foot(chunk: Chunk, filled: np.ndarray) -> int:
    """Count the last of the `filled` rows that are totals or footnotes."""
    found = 0
    for count in range(1, min(_FOOT_ROWS, len(filled) - 1) + 1):
        at = int(filled[-count])
        row = {j: cell for j, cell in enumerate(chunk.cells.row(at)) if cell not in (None, "")}
        words = {j: tidy(cell) for j, cell in row.items() if isinstance(cell, str)}
        first = words.get(0, "")
        label = next((j for j, word in words.items() if _TOTAL.fullmatch(word)), None)
        apart = chunk.rows[at] - chunk.rows[filled[-count - 1]] > 1
        if len(row) == 1 and first not in GAPS:
            if _FOOTNOTE.match(first) or (apart and " " in first and chunk.cells.width > 2):
                found = count
        elif label is not None and _adds_up(chunk.cells[:at], row, label):
            return count
        else:
            break
    return found


def _adds_up(above: pl.DataFrame, row: dict[int, Any], label: int) -> bool:
    """Say whether the row holds only numbers, of which one is at least its column's sum."""
    columns = [j for j in row if j != label]
    if not columns or (above.to_series(label) == row[label]).any() or above.height < 2:
        return False
    totals = split_numbers(tidy_all(pl.Series([str(row[j]) for j in columns])))
    if not is_number(totals).all():
        return False
    for k, j in enumerate(columns[:20]):
        parts = split_numbers(tidy_all(as_text(above.to_series(j).tail(10_000))))
        for mark in ".,":
            total = float(parts[mark].sum())
            if 0 < total * 0.999 <= (totals[mark][k] or 0) and total > parts[mark].top_k(1)[0]:
                return True
    return False
