"""The files of Stata, SPSS and SAS, through ReadStat."""

import io
from functools import partial
from typing import Any

import polars as pl

from polycarve.errors import PolycarveError, require
from polycarve.files.formats.stored import Stored
from polycarve.files.limits import check_expanded
from polycarve.files.source import Loaded, TableFile

_READERS = {"stata": "read_dta", "spss": "read_sav", "sas": "read_sas7bdat"}
_SAS_TRANSPORT = b"HEADER RECORD*******LIB"


def _labelled(cells: pl.Series, labels: dict[Any, str], ordinal: bool) -> pl.Series:
    """Return a column as a category, if all its values have labels that tell them apart."""
    known = set(cells.drop_nulls().unique())
    labels = {value: label for value, label in labels.items() if value in known}
    if not known or len(set(labels.values())) < len(known):
        return cells
    words = cells.replace_strict(labels, return_dtype=pl.String)
    return words.cast(pl.Enum([labels[v] for v in sorted(labels)]) if ordinal else pl.Categorical)


def read_statistical(file: Stored, form: str, encoding: str | None) -> TableFile:
    """Read a file of the `form` "stata", "spss" or "sas". Declared missing values are missing."""
    pyreadstat = require("pyreadstat", "stats")
    data = file.read()
    reader = "read_xport" if data.startswith(_SAS_TRANSPORT) else _READERS[form]
    read = partial(getattr(pyreadstat, reader), encoding=encoding)
    try:
        _, about = read(io.BytesIO(data), metadataonly=True, output_format="dict")
        check_expanded(about.number_rows or 0, about.number_columns, file.name)
        cells, about = read(io.BytesIO(data), output_format="polars")
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise PolycarveError(
            f"{file.name} cannot be read as {form}: {str(error).rstrip('.')}. "
            "Save it again, or pass --format or --encoding."
        ) from None
    cells = cells.fill_nan(None)
    cells = cells.with_columns(
        _labelled(cells[name], labels, about.variable_measure.get(name) == "ordinal")
        for name, labels in about.variable_value_labels.items()
    )
    return Loaded(file.name, cells.columns, cells)
