"""Files and whole commands."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import polars as pl

from jobs import Job
from jobs.inputs import labelled, net_of
from polycarve import read_table

POLYCARVE = [str(Path(sys.executable).with_name("polycarve"))]
_FORMATS = {
    "csv": (pl.DataFrame.write_csv, pl.read_csv),
    "parquet": (pl.DataFrame.write_parquet, pl.read_parquet),
    "jsonl": (pl.DataFrame.write_ndjson, pl.read_ndjson),
    "xlsx": (pl.DataFrame.write_excel, pl.read_excel),
}


def _write(shape, suffix, rows):
    frame, y = labelled(shape, rows)
    _FORMATS[suffix][0](frame.with_columns(y=y), f"table.{suffix}")
    return f"table.{suffix}"


def _read(shape, suffix, rows):
    path = _write(shape, suffix, rows)
    return partial(read_table, path), partial(_FORMATS[suffix][1], path)


def files():
    """`read_table`"""
    for shape, suffix, rows in [
        *((shape, "csv", 20_000) for shape in ("tall", "many levels", "many missing")),
        ("wide", "csv", 2000),
        ("many levels", "parquet", 20_000),
        ("wide", "parquet", 2000),
        ("many levels", "jsonl", 20_000),
        ("many levels", "xlsx", 500),
    ]:
        yield Job(f"{suffix}, {shape}", rows, "rows", "Polars", partial(_read, shape, suffix))


def _process(*command):
    return partial(subprocess.run, command, check=True, capture_output=True)


def _python(code):
    return _process(sys.executable, "-c", code)


def _command(words, rows, peer="import numba, polars; polars.read_csv('table.csv')"):
    net_of("many levels", "vote", 25).save("model.json")
    _write("many levels", "csv", rows)
    return _process(*POLYCARVE, *words.split()), _python(peer)


def shell():
    """Commands"""
    for words, rows in [
        ("fit table.csv --target y --jobs 1", 200),
        ("predict model.json table.csv --reasons 4 -o out.csv", 20_000),
        ("score model.json table.csv --target y", 20_000),
        ("explain model.json table.csv --row 1 --to-any", 20_000),
        ("export model.json --to sql --check table.csv", 5000),
        ("report model.json table.csv --target y -o out.html", 5000),
    ]:
        yield Job(f"`{words.split()[0]}`", rows, "rows", "floor", partial(_command, words))


def start_up():
    """Yield each command and its peer by name, their calls, and the greatest ratio allowed."""
    yield (
        "polycarve --help",
        "import numpy",
        _process(*POLYCARVE, "--help"),
        _python("import numpy"),
        3,
    )
    calls = _command("predict model.json table.csv", 100, "import sklearn.tree")
    yield "polycarve predict, 100 rows", "import sklearn.tree", *calls, 1
