"""What the first rows say about how the rest can be parsed quickly."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from polycarve.tables.cells.numbers import is_number, split_numbers
from polycarve.tables.cells.parse import tidy_all

# No leading zero, which marks a code, and no more digits than a float holds.
_WHOLE = r"^[-+]?(0|[1-9][0-9]{0,14})$"
_DECIMAL = r"^[-+]?([0-9]*M[0-9]+|[0-9]+M|[0-9]+M?[0-9]*[eE][-+]?[0-9]+)$"  # M is the mark


@dataclass(frozen=True)
class FirstRows:
    """The first rows' plain number columns, by position, and their decimal marks.

    Attributes
    ----------
    whole : frozenset of int
    decimal : dict
        For each decimal mark, the other columns that are plain numbers under it.
    gaps : dict
        A word for "missing" that each such column uses.
    marks : frozenset of str
        The decimal marks that some number column shows beyond doubt.
    """

    whole: frozenset[int]
    decimal: dict[str, frozenset[int]]
    gaps: dict[int, str]
    marks: frozenset[str]

    def mark(self, custom: str | None) -> str | None:
        """Return the table's decimal mark; `custom` if no cell shows one."""
        if not self.marks:
            return custom
        return min(self.marks) if len(self.marks) == 1 else None


def look_over(rows: Sequence[Sequence[str]], width: int, gaps: frozenset[str]) -> FirstRows:
    """Look at all cells at once, so that a wide table costs no more than a long one."""
    rows = [row[:width] for row in rows if len(row) >= width]
    cells = pl.Series("cell", [cell for row in rows for cell in row], pl.String)
    cell = pl.col("cell")
    known = tidy_all(cells).to_frame().with_columns(j=pl.int_range(pl.len()) % width)
    words = known.filter(cell.is_in(gaps) & (cell != "")).unique("j", keep="first")
    known = known.filter(~cell.is_in(gaps)).unique()
    parts = split_numbers(known["cell"])
    columns = (
        known.with_columns(number=is_number(parts), point=parts["."], comma=parts[","])
        .group_by("j")
        .agg(
            whole=cell.str.contains(_WHOLE).all(),
            **{
                m: cell.str.contains(f"{_WHOLE}|{_DECIMAL}".replace("M", f"[{m}]")).all()
                for m in ".,"
            },
            # Codes of one length may show their leading zeros only further down.
            code=cell.str.contains("^[0-9]{5,}$").all() & (cell.str.len_bytes().n_unique() == 1),
            number=pl.col("number").mean() > 0.8,
            point=(pl.col("point").is_not_null() & pl.col("comma").is_null()).any(),
            comma=(pl.col("comma").is_not_null() & pl.col("point").is_null()).any(),
        )
    )
    numbers = columns.filter("number")
    return FirstRows(
        frozenset(columns.filter("whole", ~pl.col("code"))["j"]),
        {m: frozenset(columns.filter(m, ~pl.col("whole"))["j"]) for m in ".,"},
        dict(words.select("j", "cell").iter_rows()),
        frozenset(m for m, name in ((".", "point"), (",", "comma")) if numbers[name].any()),
    )
