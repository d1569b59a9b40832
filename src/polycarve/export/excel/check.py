"""Pastes a table into the workbook, and lets LibreOffice calculate it."""

import math
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from polycarve.errors import PolycarveError, require
from polycarve.export.cells import table_cells
from polycarve.export.comparison import Check, compare, rows_to_check
from polycarve.export.excel.spelling import as_cell
from polycarve.export.excel.workbook import Workbook, to_excel
from polycarve.export.formulas.outputs import read_outputs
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
    net, most = book.net, _CHECKED_FORMULAS // book.width
    encoded, cells = rows_to_check(net, X)[:most], table_cells(net, X)
    table: dict[str, Sequence[Any]] = {}
    for j in net.used_columns:
        column = net.columns[j]
        amounts = (None if math.isnan(x) else as_cell(column, x) for x in encoded[:, j].tolist())
        table[column.name] = list(amounts) if column.kind == "number" else cells[column.name][:most]
    table["_".join([*table, "row"])[-100:]] = range(len(encoded))  # so that no row is empty
    return book.write(len(encoded), table)


def recalculate(workbooks: Sequence[bytes]) -> list[bytes]:
    """Return workbooks as LibreOffice saves them, with the value of every formula."""
    program = shutil.which("soffice")
    if not program:
        raise PolycarveError("The check needs LibreOffice Calc. Put its soffice on the PATH.")
    with tempfile.TemporaryDirectory(prefix="polycarve-") as temporary:
        folder, names = Path(temporary), [f"{k}.xlsx" for k in range(len(workbooks))]
        for name, content in zip(names, workbooks, strict=True):
            (folder / name).write_bytes(content)
        # With a profile of its own, it leaves the user's open windows alone.
        command = [program, f"-env:UserInstallation={(folder / 'profile').as_uri()}", "--headless"]
        command += ["--convert-to", "xlsx", "--outdir", "saved", *names]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if not all((folder / "saved" / name).exists() for name in names):
            raise PolycarveError(f"LibreOffice failed:\n{done.stderr[-2000:]}")
        return [(folder / "saved" / name).read_bytes() for name in names]


def compare_workbook(book: Workbook, X: Any, calculated: bytes) -> Check:
    """Compare the answers on the sheet "Rows" with the model's."""
    net, headings = book.net, book.headings[:-1]
    # The rule's column may be empty, and the label's has the type of the classes.
    kinds = {
        k: "string" if name == "rule" else "float"
        for k, name in enumerate(headings)
        if name != "label"
    }
    reader = require("fastexcel", "excel").read_excel(calculated)
    sheet = reader.load_sheet(
        "Rows", use_columns=list(range(len(headings))), dtypes=kinds
    ).to_polars()
    found = read_outputs(net, lambda name: sheet[:, headings.index(name)].to_list(), "LibreOffice")
    rows = rows_to_check(net, X)
    report = compare(net, rows[: len(sheet)], found, _TOLERANCE, score_tolerance=_TOLERANCE)
    remarks = [f"Those are the first of {len(rows):,}."] if len(sheet) < len(rows) else []
    if not report:
        remarks.append("A sheet compares 15 digits, so a row right on a border can change sides.")
    return replace(report, remark=" ".join(remarks))


TARGET = Target(to_excel, check_excel, ("rows",))
