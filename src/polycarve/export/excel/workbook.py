"""A net as a workbook: a sheet for one case, a sheet to paste rows into, and the card."""

import datetime
import io
from collections.abc import Mapping, Sequence
from typing import Any

from polycarve.errors import PolycarveError, require
from polycarve.export.excel.case import write_case
from polycarve.export.excel.lists import Lists
from polycarve.export.excel.sheet import HEADING, TYPED, Sheet, answer_style, letters
from polycarve.export.excel.working import Working
from polycarve.files.limits import SHEET_COLUMNS, SHEET_ROWS
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet, as_net

USUAL_ROWS = 1000
USUAL_FORMULAS = 200_000  # a large model gets fewer rows, so that the file opens quickly
MOST_FORMULAS = 5_000_000
_SPARE_COLUMNS = 200  # for those of a pasted table that the model does not know
_NOTE_WIDTH = 32  # characters
_SHEETS = ("One case", "Rows", "Card", "Working", "Lists")
_CREATED = datetime.datetime(2000, 1, 1)  # fixed, so that one model always gives the same file

Table = Mapping[str, Sequence[Any]]


def to_excel(model: Any, rows: int | None = None) -> bytes:
    """Write a model as an `.xlsx` workbook with live formulas and no macros.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    rows : int, optional
        How many pasted rows have their formulas ready. By default 1,000, or for a large
        model fewer.

    Returns
    -------
    bytes
        The content of the file.

    Examples
    --------
    >>> import polycarve
    >>> net = polycarve.parse_rules('1. "hot" if t > 30\\notherwise "fine"')
    >>> polycarve.to_excel(net, rows=10)[:2]
    b'PK'
    """
    return Workbook(as_net(model)).write(rows)


class Workbook:
    """Writes one file.

    Attributes
    ----------
    headings : list of str
        Of the answers. On the sheet "Rows" they come first, except for the last: the hidden
        working stands before that, so that it is copied whenever a user fills the answers down.
    width : int
        The count of formulas for one row.
    """

    def __init__(self, net: PolytopeNet) -> None:
        self.net, self.working = net, Working(net)
        self.headings = self.working.headings
        self.width = len(self.headings) + len(self.working.steps)
        self._end = self.width + len(net.columns) + _SPARE_COLUMNS
        if self._end > SHEET_COLUMNS:
            raise PolycarveError(
                f"The model needs {self._end:,} columns, and a sheet has {SHEET_COLUMNS:,}. "
                "Fit on fewer columns, or with a smaller max_size."
            )

    def write(self, rows: int | None, table: Table | None = None) -> bytes:
        """Return the file, with formulas for so many rows, and these columns of cells pasted in."""
        if rows is None:
            rows = min(USUAL_ROWS, USUAL_FORMULAS // self.width)
        most = min(MOST_FORMULAS // self.width, SHEET_ROWS - 1)
        if whole_number("rows", rows) > most:
            raise PolycarveError(
                f"This model's workbook takes at most {most:,} rows, not {rows:,}. "
                "For a longer table, use polycarve predict."
            )
        net, file = self.net, io.BytesIO()
        book = require("xlsxwriter", "excel").Workbook(file, {"in_memory": True})
        book.set_properties({"created": _CREATED})
        case, pasted, card, steps, listed = (Sheet(book, name) for name in _SHEETS)
        lists = Lists(listed, net, f"Rows!{self._pasted_row('$1')}")
        write_case(case, steps, net, lists, rows)
        self._write_formulas(pasted, lists, rows)
        self._paste(pasted, table or {net.columns[j].name: [] for j in net.used_columns})
        card.values(0, 0, net.rules().split("\n"), font_name="Courier New")
        card.raw.hide_gridlines(2)
        book.close()
        return file.getvalue()

    def _pasted_row(self, row: str) -> str:
        return f"${letters(self.width)}{row}:${letters(self._end - 1)}{row}"

    def _write_formulas(self, sheet: Sheet, lists: Lists, rows: int) -> None:
        working, shown = self.working, len(self.headings) - 1
        pasted = self._pasted_row("#")  # which stands for the row's number
        inputs = [f"INDEX({pasted},{place})" for place in lists.places]
        places = {step: f"{letters(k)}#" for k, step in enumerate(working.steps, shown)}
        answers = working.write_answers(places, lists)
        *answers, note = (f'IF(COUNTA({pasted})=0,"",{answer})' for answer in answers)
        formulas = [*answers, *working.write_steps(inputs, places, lists), note]
        titles = [*self.headings[:-1], *(step.name for step in working.steps), self.headings[-1]]
        for column, (title, formula) in enumerate(zip(titles, formulas, strict=True)):
            copies = (formula.replace("#", str(row)) for row in range(2, rows + 2))
            sheet.values(0, column, [title], **HEADING)
            sheet.formulas(1, column, copies, **answer_style(title))
        for column, title in enumerate(titles[:shown]):
            sheet.fit(column, [title])
        sheet.raw.set_column(shown, self.width - 2, options={"hidden": True})
        sheet.fit(self.width - 1, [], _NOTE_WIDTH)

    def _paste(self, sheet: Sheet, table: Table) -> None:
        for column, (name, cells) in enumerate(table.items(), self.width):
            sheet.values(0, column, [name], bold=True, **TYPED)
            sheet.values(1, column, cells)
            sheet.fit(column, [name])
        sheet.raw.freeze_panes(1, 0)
        sheet.raw.set_selection(0, self.width, 0, self.width)
