"""Pick a file's format, and open it."""

import os
import re
from collections.abc import Sequence
from pathlib import PurePath

from polycarve.errors import PolycarveError
from polycarve.files.formats import parquet
from polycarve.files.formats.arff import read_arff
from polycarve.files.formats.excel import read_excel
from polycarve.files.formats.jsonl import read_jsonl
from polycarve.files.formats.libsvm import read_libsvm
from polycarve.files.formats.statistical import read_statistical
from polycarve.files.formats.stored import store
from polycarve.files.formats.text.delimited import Delimited
from polycarve.files.options import FileOptions
from polycarve.files.source import TableFile
from polycarve.tables.notes import note

_SUFFIXES = {
    **dict.fromkeys(parquet.SUFFIXES, "parquet"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "excel"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    **dict.fromkeys((".sas7bdat", ".xpt"), "sas"),
    ".arff": "arff",
    ".dta": "stata",
}
# Standard input and many libsvm files have no extension. No delimited table starts like these.
_SIGNATURES = {
    "parquet": rb"PAR1\x15",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "stata": rb"<stata_dta>",
    "spss": rb"\$FL[23]@",
    "sas": rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB",
    "jsonl": rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:',
    "arff": rb"(?i)\s*+(%.*+\s++)*+@relation\s",
    "libsvm": rb"(#.*\n)*+[-+]?[\d.]+([ \t]+\d+:[-+\d.eE]+)+[ \t]*(\r|\n|$)",
}


def open_source(
    path: str | os.PathLike[str], options: FileOptions, expected: Sequence[str] = ()
) -> TableFile:
    """Open a file, a folder of Parquet files or standard input (`-`).

    `expected` are column names that the caller will ask for. They help to find the header, and
    the sheet of a workbook.
    """
    source = _open(os.path.expanduser(path), options, expected)
    if not source.names.all:
        raise PolycarveError(f"{source.name} is empty. Give a table with columns and rows.")
    return source


def _open(path: str, options: FileOptions, expected: Sequence[str]) -> TableFile:
    if os.path.isdir(path):
        return parquet.Parquet(path, path)
    file = store(path)
    start = file.read(2**14)
    shown = (form for form, signature in _SIGNATURES.items() if re.match(signature, start))
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    form = options.format or _SUFFIXES.get(suffix) or next(shown, "csv")
    if options.sheet is not None and form != "excel":
        raise PolycarveError(f"{file.name} is not a workbook, so it has no sheets. Drop --sheet.")
    if form == "parquet":
        return parquet.Parquet(file.path, file.name)
    if form == "excel":
        return read_excel(file, options, expected)
    if form in ("stata", "spss", "sas"):
        return read_statistical(file, form, options.encoding)
    file = file.with_encoding(options.encoding)
    if file.encoding == "cp1252" and options.encoding is None:
        note(f"{file.name} is not UTF-8 and is read as Windows-1252. Pass --encoding if it is not.")
    if form == "jsonl":
        return read_jsonl(file)
    if form in ("arff", "libsvm"):
        return read_arff(file) if form == "arff" else read_libsvm(file)
    return Delimited(file, options, expected)
