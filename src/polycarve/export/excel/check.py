"""Pastes a table into the workbook, and lets LibreOffice calculate it."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from polycarve.errors import require
from polycarve.export.cells import table_cells
from polycarve.export.comparison import Check, compare, gather, model_answers, rows_to_check
from polycarve.export.excel.spelling import as_cells
from polycarve.export.excel.workbook import Workbook, to_excel
from polycarve.export.identifiers import free_prefix
from polycarve.export.running import run_in_folder
from polycarve.export.targets import Target
from polycarve.model.net import as_net

_TOLERANCE = 1e-9  # a sheet keeps 15 digits, and a sum can cancel some of those
_CHECKED_FORMULAS = 500_000


def check_excel(model: Any, X: Any, rows: int | None = None) -> Check:
    """Calculate the workbook for `X` in LibreOffice, and compare it with the model.

    `rows` is that of `to_excel`. It changes no formula, so the check ignores it.
    """
    book = Workbook(as_net(model))
    (calculated,) = recalculate([with_table(book, X)])
    return compare_workbook(book, X, calculated)


def with_table(book: Workbook, X: Any) -> bytes:
    """Return the workbook with the first rows of a table pasted in."""
    count = min(len(rows_to_check(book.net, X)), _CHECKED_FORMULAS // book.width)
    table = {name: cells[:count] for name, cells in table_cells(book.net, X, as_cells).items()}
    numbers = {free_prefix("row", table): range(count)}  # so that no row is empty
    return book.write(count, table | numbers)


def recalculate(workbooks: Sequence[bytes]) -> list[bytes]:
    """Return workbooks as LibreOffice saves them, with the value of every formula."""
    files = {f"{k}.xlsx": content for k, content in enumerate(workbooks)}
    # With a profile of its own, it leaves the user's open windows alone.
    command = ["soffice", "-env:UserInstallation=$FOLDER/profile", "--headless"]
    command += ["--convert-to", "xlsx", "--outdir", "saved", *files]
    return run_in_folder(files, [command], [f"saved/{name}" for name in files])


def compare_workbook(book: Workbook, X: Any, calculated: bytes) -> Check:
    """Compare the answers on the sheet "Rows" with the model's."""
    net, outputs, rows = book.net, book.working.outputs, rows_to_check(book.net, X)
    # The rule's column may be empty, and the label's has the type of the classes.
    kinds = {"rule": "string", "probabilities": "float", "score": "float"}
    dtypes = {k: kinds[field] for k, (field, _) in enumerate(outputs) if field in kinds}
    reader = require("fastexcel", "excel").read_excel(calculated)
    sheet = reader.load_sheet("Rows", use_columns=[*range(len(outputs))], dtypes=dtypes).to_polars()
    columns = {output: cells.to_list() for output, cells in zip(outputs, sheet, strict=True)}
    wanted = model_answers(net, rows[: len(sheet)])
    found = gather(net, wanted, "LibreOffice", columns)
    report = compare(net, rows[: len(sheet)], found, _TOLERANCE, wanted, _TOLERANCE)
    remarks = [f"Those are the first of {len(rows):,}."] if len(sheet) < len(rows) else []
    if not report:
        remarks.append("A sheet compares 15 digits, so a row right on a border can change sides.")
    return replace(report, remark=" ".join(remarks))


TARGET = Target(to_excel, check_excel, ("rows",))
