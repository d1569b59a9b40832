"""The reader, for Python."""

import os
from dataclasses import replace
from typing import Any

import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.dates import as_days
from polycarve.files.formats.opening import open_source
from polycarve.files.identifiers import is_saved_index, why_not_feature
from polycarve.files.infer import Cells
from polycarve.files.kinds import Date, Kind, Number, tell
from polycarve.files.names import is_unnamed
from polycarve.files.notes import Findings, note
from polycarve.files.options import Options
from polycarve.files.roles import Roles
from polycarve.files.source import Chunk, in_order


def read_table(path: str | os.PathLike[str], **options: Any) -> pl.DataFrame:
    """Read a table as the commands do, and return it as a Polars frame.

    The header, the marks between cells and each column's type are found from the file. What
    was decided or skipped comes as warnings of the category `polycarve.files.notes.TableNote`.
    Identifiers, free text and dates stay in the frame; a saved index does not.

    Parameters
    ----------
    path : str or path
        CSV or TSV (also gzipped), Parquet, Excel, JSON Lines, ARFF or libsvm; a folder of
        Parquet files; or "-" for standard input.
    format : {"csv", "tsv", "parquet", "excel", "jsonl", "arff", "libsvm"}, optional
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1.
    encoding, separator, quote : str, optional
        `separator` may be "tab" or "space", and `quote` may be "none".
    header_row : int, optional
        The header's row, from 1; 0 if there is none.
    empty_rows : {"keep", "skip"}, optional
        Whether rows of bare separators are records.
    decimal : {".", ","}, optional
    percent : {"points", "fraction"}, optional
        Whether 12% is 12, the default, or 0.12.
    date_order : {"dmy", "mdy"}, optional
    case : {"merge", "keep"}, optional
        Whether `Yes` and `yes` are one level.
    missing, not_missing : list of str, optional
        More words that mean "missing", and words that do not.
    drop, columns : list of str, optional
        The columns to leave out, or the only ones to read.
    categorical, numeric : list of str, optional
        The columns to read as text, or as numbers. Dates become days since 1970-01-01.
    dates : bool, optional
        Read all dates as such numbers.
    target : str, optional
        A column of labels, which keep their spelling: `+1` and `01` stay text.

    Returns
    -------
    polars.DataFrame
        Columns of Int64, Float64, Boolean, String, Date or Datetime. Null is missing.

    Raises
    ------
    PolycarveError
        If the file is damaged or ambiguous. The message names the row and the option.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("debt;job\\n1,5;clerk\\n2,25;nurse\\n")
    ...     read_table(path).rows()
    [(1.5, 'clerk'), (2.25, 'nurse')]
    """
    chosen = Options(**options)
    source = open_source(path, chosen, [chosen.target] if chosen.target else [])
    roles = Roles.find(source, chosen)
    target = chosen.target and source.names.find(chosen.target, "--target")
    source.keep_text([target] if target else [])
    source.names.check_single(roles.wanted)
    chunk = source.read()

    def read_column(name: str) -> tuple[Kind, pl.Series, Findings]:
        cells = Cells(chunk.cells[name], source, chosen, whole=True)
        labels = name == target and name not in roles.categorical
        kind = cells.as_label() if labels else roles.kind(cells)
        return _convert(kind, cells, chunk, chosen.dates or name in roles.numeric)

    names = [n for n in roles.wanted if n in roles.chosen or not _is_padding(chunk.cells[n], chunk)]
    # Threads pay only where each column is long.
    columns = list((in_order if len(chunk.rows) > 100_000 else map)(read_column, names))
    tell([kind for kind, _, _ in columns])
    sum((found for _, _, found in columns), chunk.findings).report()
    return pl.DataFrame([column for _, column, _ in columns])


def _is_padding(cells: pl.Series, chunk: Chunk) -> bool:
    if not is_unnamed(cells.name):
        return False
    if cells.null_count() == len(cells):
        return True
    if chunk.cells.width > 1 and is_saved_index(cells):
        note(f"The column {cells.name!r} is a saved index and is left out. See --columns.")
        return True
    return False


def _convert(
    kind: Kind, cells: Cells, chunk: Chunk, as_numbers: bool
) -> tuple[Kind, pl.Series, Findings]:
    findings = Findings()
    if isinstance(kind, Number):
        kind = replace(kind, finite=False)
    try:
        column = kind.convert(chunk, findings)
    except PolycarveError as error:
        # What the commands would leave out must not stop the reading.
        if as_numbers and isinstance(kind, Date):
            raise
        if not isinstance(kind, Date) and not why_not_feature(cells, kind, first=False):
            raise
        kind = replace(cells.as_text(), notes=(f"{error} It is read as text.",))
        column = kind.convert(chunk, findings)
    if isinstance(kind, Date) and as_numbers:
        column = as_days(column)
    elif column.dtype == pl.Datetime and cells.all.dtype == pl.String:
        days = column.dt.date()
        column = days if (days == column).all() else column
    return kind, column.alias(kind.name), findings
