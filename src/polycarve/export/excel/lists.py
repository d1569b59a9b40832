"""The sheet "Lists": the user's text, and where each column stands in the pasted table."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import count
from typing import Any

from polycarve.export.cells import NUMBER_GAPS, level_numbers, level_texts
from polycarve.export.excel.sheet import HEADING, Sheet, letters
from polycarve.export.excel.spelling import Lookup
from polycarve.model.parts import Structure
from polycarve.tables.schema import Column


class Lists:
    """Writes the sheet, and keeps the addresses of its ranges.

    Attributes
    ----------
    names, classes : str
        The used columns' names, and the classes.
    places : list of str
        For each used column, the cell with its position among the pasted headings.
    levels : dict of int to str
        By a category's position.
    lookups : dict of int to (Lookup, Lookup)
        By a used column's position: the texts and the numbers that it knows.
    """

    def __init__(self, sheet: Sheet, net: Structure, headings: str) -> None:
        """`headings` is the range of the pasted table's first row."""
        self._sheet, self._free = sheet, count()
        columns = {j: net.columns[j] for j in net.used_columns}
        self.names = self._list("column", [column.name for column in columns.values()])
        self._list("place in Rows", [])
        rows = range(2, len(columns) + 2)
        sheet.formulas(1, 1, (f"{{=MATCH(TRUE,EXACT({headings},A{row}),0)}}" for row in rows))
        self.places = [f"Lists!$B${row}" for row in rows]
        self.classes = self._list("class", net.classes)
        self.levels: dict[int, str] = {}
        self.lookups: dict[int, tuple[Lookup, Lookup]] = {}
        gaps: dict[tuple[str, ...], Lookup] = {}  # most numbers share one list
        for j, column in columns.items():
            if column.kind == "number":
                if (words := (*NUMBER_GAPS, *column.spelling.missing)) not in gaps:
                    gaps[words] = Lookup(self._list("missing", words), "")
                self.lookups[j] = gaps[words], gaps[words]
            else:
                self.levels[j] = self._list(column.name, column.levels)
                texts = self._lookup("as text", level_texts(column))
                numbers = _without_zeros(column) | level_numbers(column)
                self.lookups[j] = texts, self._lookup("as a number", numbers)

    def _list(self, title: str, cells: Sequence[Any]) -> str:
        column = next(self._free)
        self._sheet.values(0, column, [title], **HEADING)
        self._sheet.values(1, column, cells)
        self._sheet.fit(column, [title])
        return f"Lists!${letters(column)}$2:${letters(column)}${max(len(cells), 1) + 1}"

    def _lookup(self, title: str, codes: Mapping[Any, int]) -> Lookup:
        cells = self._list(title, list(codes))
        return Lookup(cells, self._list("level", [code + 1 for code in codes.values()]))


def _without_zeros(column: Column) -> dict[float, int]:
    """Return the numbers that levels such as 007 become when pasted, unless two become one."""
    levels = enumerate(column.levels)
    pairs = [(float(level), k) for k, level in levels if re.fullmatch("0[0-9]{1,14}", str(level))]
    counts = Counter(number for number, _ in pairs)
    return {number: k for number, k in pairs if counts[number] == 1}
