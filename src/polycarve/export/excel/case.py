"""The sheet "One case", and the sheet "Working" that shows its every step."""

import numpy as np

from polycarve.export.excel.lists import Lists
from polycarve.export.excel.sheet import HEADING, TYPED, Sheet, answer_style
from polycarve.export.excel.spelling import as_cells, number_format
from polycarve.export.excel.working import Places, Working
from polycarve.export.formulas.nodes import Reference, apply
from polycarve.export.formulas.shares import column_points
from polycarve.model.parts import Structure
from polycarve.tables.schema import Column, Level

_TOP = 3  # the first row under the headings
_NAME, _VALUE, _POINTS, _GAP, _HEADING, _ANSWER = range(6)
_ROOMY = 24  # characters, for a date and time or a note


def write_case(sheet: Sheet, steps: Sheet, net: Structure, lists: Lists, rows: int) -> None:
    """Write both sheets. `rows` is how many rows the sheet "Rows" is ready for."""
    advice = [
        "Change the yellow cells. An empty one is missing.",
        f"To score up to {rows:,} rows, paste a table with its headings at the first yellow cell "
        'of the sheet "Rows".',
    ]
    sheet.values(0, _NAME, advice, italic=True)
    _write_inputs(sheet, net, lists)
    working = Working(net)
    base, points = _card_points(working)
    places = _write_steps(steps, working, lists)
    if points:
        sheet.values(_TOP - 1, _POINTS, ["points" if net.classes else "adds"], **HEADING)
        shown = (working.guarded(places[own], places) for own in points)
        sheet.formulas(_TOP, _POINTS, shown, align="left")
        sheet.values(_TOP + len(points), _NAME, ["(base)"])
        sheet.values(_TOP + len(points), _POINTS, [base], align="left")
    sheet.values(_TOP, _HEADING, working.headings, bold=True)
    answers = zip(working.headings, working.write_answers(places, lists), strict=True)
    for row, (heading, formula) in enumerate(answers, _TOP):
        sheet.formulas(row, _ANSWER, [formula], **answer_style(heading))
    sheet.fit(_POINTS, [])
    sheet.fit(_GAP, [], least=0)
    sheet.fit(_HEADING, working.headings)
    sheet.fit(_ANSWER, [str(label) for label in net.classes], _ROOMY)


def _write_inputs(sheet: Sheet, net: Structure, lists: Lists) -> None:
    names = [net.columns[j].name for j in net.used_columns]
    sheet.values(_TOP - 1, _NAME, ["column"], **HEADING)
    sheet.values(_TOP - 1, _VALUE, ["value"], **HEADING)
    sheet.values(_TOP, _NAME, names)
    for row, j in enumerate(net.used_columns, _TOP):
        style = TYPED | {"num_format": number_format(net.columns[j]), "align": "left"}
        sheet.values(row, _VALUE, [_typical(net.columns[j])], **style)
        if j in lists.levels:
            offer = {"validate": "list", "source": f"={lists.levels[j]}", "show_error": False}
            sheet.raw.data_validation(row, _VALUE, row, _VALUE, offer)
    sheet.fit(_NAME, names)
    sheet.fit(_VALUE, [], _ROOMY)


def _typical(column: Column) -> Level | None:
    if column.kind == "number":
        return as_cells(column, np.array([column.fill])).item()
    return column.levels[round(column.fill) if column.ordered else 0] if column.levels else None


def _card_points(working: Working) -> tuple[float, list[Reference]]:
    """Return the base and each column's points, if the net is one card or formula."""
    net = working.net
    output = net.positive if net.classes else 0
    is_one_score = len(net.classes) in (0, 2) and all(part.output == output for part in net.sums)
    if net.is_ordered or not is_one_score or not net.used_columns:
        return 0.0, []
    parts = column_points(working.formulas, output).items()
    points = [working.flat.define(f"column {j + 1} points", apply("+", *own)) for j, own in parts]
    return float(net.rule_constants()[0, output]), points


def _write_steps(sheet: Sheet, working: Working, lists: Lists) -> Places:
    """Write the working, and return its addresses as other sheets spell them."""
    inputs = [f"'One case'!$B${_TOP + k + 1}" for k in range(len(working.net.used_columns))]
    places = {step: f"B{row}" for row, step in enumerate(working.steps, 1)}
    titles = [step.name for step in working.steps]
    sheet.values(0, 0, titles)
    sheet.formulas(0, 1, working.write_steps(inputs, places, lists), align="left")
    sheet.fit(0, titles)
    sheet.fit(1, [], _ROOMY)
    return {step: f"Working!{place}" for step, place in places.items()}
