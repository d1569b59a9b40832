"""The reader, for Python."""

import os
from typing import Any

import polars as pl

from polycarve.files.formats.opening import open_source
from polycarve.files.options import FileOptions
from polycarve.files.series import as_series, natural_series
from polycarve.files.source import in_order
from polycarve.tables.cells.parse import as_text
from polycarve.tables.frames import Frame
from polycarve.tables.names import is_unnamed
from polycarve.tables.notes import Findings, note, note_each
from polycarve.tables.reading import Reading, as_category, as_number, choose_reading
from polycarve.tables.roles import Roles
from polycarve.tables.target import as_labels, holds_fractions

_LONG = 100_000  # rows, from which it pays to read columns on threads


def read_table(path: str | os.PathLike[str], **options: Any) -> pl.DataFrame:
    """Read a table as the commands do, and return it as a Polars frame.

    The header, the marks between cells and each column's type are found from the file. What
    was decided or skipped comes as warnings of the category `polycarve.files.notes.TableNote`.
    Identifiers, free text and dates stay in the frame; a saved index does not.

    Parameters
    ----------
    path : str or path
        Delimited text (also gzipped), Parquet, Excel, JSON Lines, ARFF, libsvm, Stata, SPSS or
        SAS; a folder of Parquet files; or "-" for standard input.
    format : str, optional
        "csv", "tsv", "parquet", "excel", "jsonl", "arff", "libsvm", "stata", "spss" or "sas".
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
        Columns of Int64, Float64, Boolean, String, Date, Datetime, Time or Duration. Null is
        missing.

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
    chosen = FileOptions(**options)
    source = open_source(path, chosen, [chosen.target] if chosen.target else [])
    names = source.names.all
    roles = Roles(names, chosen, source.names)
    sides = {j for j in (roles.target, roles.weight, roles.group, roles.time) if j is not None}
    wanted = sorted(sides.union(roles.wanted))
    source.keep_text(names[j] for j in wanted if j in roles.categorical or j == roles.target)
    source.names.check_single(names[j] for j in wanted)
    chunk = source.read()
    frame = chunk.frame(source.origin)

    def read_column(j: int) -> tuple[pl.Series, Reading, Findings]:
        reading, findings = _choose(frame, j, chosen, roles), Findings()
        spelling = reading.column.spelling
        timed = reading.column.date or spelling.time_unit
        if timed and (j in roles.numeric or (chosen.dates and reading.column.date)):
            cells = as_series(reading.numbers(frame, j))
        else:
            cells, reading = natural_series(reading, frame, j, chosen, findings)
        if j in roles.categorical:
            cells = as_text(cells)
        return cells.alias(names[j]), reading, findings

    wanted = [j for j in wanted if j in roles.chosen or not _is_padding(frame, j)]
    columns = list((in_order if frame.rows > _LONG else map)(read_column, wanted))
    note_each([said for _, reading, _ in columns for said in reading.notes])
    sum((findings for _, _, findings in columns), chunk.findings).report()
    return pl.DataFrame([cells for cells, _, _ in columns])


def _choose(frame: Frame, j: int, options: FileOptions, roles: Roles) -> Reading:
    if j in roles.categorical:
        return as_category(frame, j, options)
    if j in roles.numeric or (j == roles.target and holds_fractions(frame, j, options)):
        return as_number(frame, j, options)
    return as_labels(frame, j, options) if j == roles.target else choose_reading(frame, j, options)


def _is_padding(frame: Frame, j: int) -> bool:
    """Say whether a column has no name, and is empty or the index that pandas or R saved."""
    cells = frame.series(j)
    if not is_unnamed(cells.name):
        return False
    if frame.width > 1 and len(cells) and not cells.has_nulls() and cells.is_unique().all():
        note(f"The column {cells.name!r} is a saved index and is left out. See --columns.")
        return True
    return cells.null_count() == len(cells)
