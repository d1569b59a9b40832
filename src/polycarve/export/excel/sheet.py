"""One sheet, on which text stays text and no formula has a stale value."""

from collections.abc import Iterable, Sequence
from typing import Any

from polycarve.errors import PolycarveError, require
from polycarve.files.limits import SHEET_DIGITS, SHEET_TEXT

HEADING = {"bold": True, "bottom": 1}
TYPED = {"bg_color": "#FFF8DC", "border": 1, "border_color": "#BBBBBB"}  # cells for the user
_NARROWEST, _WIDEST = 13, 50  # characters


def letters(column: int) -> str:
    """Return the letters of a column, counted from 0."""
    return str(require("xlsxwriter.utility", "excel").xl_col_to_name(column))


def answer_style(heading: str) -> dict[str, object]:
    """Return the format of the answers under a heading."""
    is_share = heading.startswith("probability(")
    return {"num_format": "0.0%" if is_share else "General", "align": "left"}


class Sheet:
    """Writes runs of cells downwards. Rows and columns count from 0."""

    def __init__(self, book: Any, name: str) -> None:
        self._book, self.raw = book, book.add_worksheet(name)

    def values(self, top: int, column: int, cells: Iterable[Any], **style: object) -> None:
        """Write constants; None is an empty cell. No text becomes a formula, link or number."""
        look = self._book.add_format(style)
        for row, cell in enumerate(cells, top):
            if isinstance(cell, int) and abs(cell) >= 10**SHEET_DIGITS:
                cell = str(cell)
            if not isinstance(cell, str):
                self.raw.write(row, column, cell, look)
            elif len(cell) <= SHEET_TEXT:
                self.raw.write_string(row, column, cell, look)
            else:
                raise PolycarveError(
                    f"The text {cell[:30]!r}... is longer than the {SHEET_TEXT:,} characters "
                    "that a cell holds. Shorten it in the table, and fit again."
                )

    def formulas(self, top: int, column: int, formulas: Iterable[str], **style: object) -> None:
        """Write formulas without values, so that a spreadsheet calculates them on opening."""
        look = self._book.add_format(style)
        for row, formula in enumerate(formulas, top):
            self.raw.write_formula(row, column, formula, look, "")

    def fit(self, column: int, texts: Sequence[str], least: int = _NARROWEST) -> None:
        """Make a column wide enough for some texts."""
        longest = max(map(len, texts), default=0)
        self.raw.set_column(column, column, min(max(longest + 3, least), _WIDEST))
