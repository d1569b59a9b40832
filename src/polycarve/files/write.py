"""Write a table that arrives in pieces."""

import gzip
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path, PurePath
from typing import IO, Any

import polars as pl

from polycarve.atomic import atomic_open
from polycarve.errors import PolycarveError
from polycarve.files.formats.parquet import SUFFIXES
from polycarve.tables.cells.parse import as_text

_FORMULA = r"^(\s*[-+=@\uff0b\uff0d\uff1d\uff20]|[\t\r])"
_NUMBER = r"^ *[-+]\p{Sc}?[0-9.,' \u00a0]*([0-9.][eE][-+]?[0-9]+)? ?[%\p{Sc}]?$"


def defuse(cells: pl.Series) -> pl.Series:
    """Put an apostrophe before text that a spreadsheet would run. Numbers stay as they are."""
    risky = cells.str.contains(_FORMULA)
    if not risky.any():
        return cells
    return ("'" + cells).zip_with(risky & ~cells.str.contains(_NUMBER), cells).alias(cells.name)


def write_table(frames: Iterable[pl.DataFrame], path: str | None) -> None:
    """Write frames of the same columns to `path`, whole or not at all, or to standard output.

    The extension picks Parquet, JSON Lines or TSV, and otherwise CSV; `.gz` compresses text.
    """
    if path is None or path == "-":
        sys.stdout.flush()
        _write_text(frames, sys.stdout.buffer, ".csv")
        sys.stdout.buffer.flush()
        return
    suffix = PurePath(path.lower().removesuffix(".gz")).suffix
    if suffix in (".xlsx", ".xls", ".ods", ".arff", ".json"):
        raise PolycarveError(f"Cannot write {suffix} files. Use .csv, .tsv, .jsonl or .parquet.")
    try:
        with atomic_open(path) as file:
            if suffix in SUFFIXES:
                _write_parquet(frames, file, Path(path).resolve().parent)
            elif path.lower().endswith(".gz"):
                with gzip.GzipFile("", "wb", 4, file, mtime=0) as zipped:
                    _write_text(frames, zipped, suffix)
            else:
                _write_text(frames, file, suffix)
    except BrokenPipeError:
        raise
    except (OSError, pl.exceptions.ComputeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PolycarveError(f"Cannot write {path}: {cause}. Nothing there has changed.") from None


def _write_text(frames: Iterable[pl.DataFrame], file: Any, suffix: str) -> None:
    separator = "\t" if suffix in (".tsv", ".tab") else ","
    for count, frame in enumerate(frames):
        if suffix in (".jsonl", ".ndjson"):
            file.write(frame.write_ndjson().encode())
            continue
        if not count:
            names = defuse(pl.Series(frame.columns))
            header = pl.DataFrame([names.to_list()], orient="row")
            file.write(header.write_csv(include_header=False, separator=separator).encode())
        cells = [c if c.dtype.is_numeric() else defuse(as_text(c)) for c in frame]
        file.write(
            pl.DataFrame(cells).write_csv(include_header=False, separator=separator).encode()
        )


def _write_parquet(frames: Iterable[pl.DataFrame], file: IO[bytes], folder: Path) -> None:
    # Polars cannot append to Parquet, so the pieces wait on the output's own disk.
    with tempfile.TemporaryDirectory(prefix=".polycarve-", dir=folder) as waiting:
        pieces = []
        for count, frame in enumerate(frames):
            piece = Path(waiting, f"{count}.parquet")
            frame.write_parquet(piece, compression="lz4")
            pieces.append(pl.scan_parquet(piece, glob=False, hive_partitioning=False))
        pl.concat(pieces, how="vertical_relaxed").sink_parquet(file)
