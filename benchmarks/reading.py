"""Reading a CSV beside Polars alone, and the time and memory of `polycarve predict`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
from measuring import table

from polycarve import PolytopeNet, read_table
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane, Term, Value
from polycarve.tables.schema import Column

PIECE = 250_000  # rows made at a time
# A fresh, small parent: a child's peak memory starts from that of the process that forked it.
PEAK = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def numbers(rows: int) -> pl.DataFrame:
    """Return 12 numbers and a label."""
    X = np.random.default_rng(0).normal(size=(rows, 12)).round(6)
    return pl.DataFrame(X, [f"v{j}" for j in range(12)]).with_columns(y=(X[:, 0] > 0).astype(int))


def mixed(rows: int) -> pl.DataFrame:
    """Return a business table: an identifier, numbers with gaps, and categories."""
    rng = np.random.default_rng(0)
    words = np.array(["Month-to-month", "One year", "Two year", "Bank transfer", "Yes", "No"])
    frame = numbers(rows).select(pl.nth(range(6)))
    return frame.with_columns(
        v2=pl.when(pl.col("v2") < 1.5).then("v2"),
        age=rng.integers(18, 90, rows),
        visits=rng.poisson(3, rows),
        id=pl.format("C{}", pl.int_range(rows)),
        **{f"c{j}": pl.Series(words).gather(rng.integers(6, size=rows)) for j in range(4)},
    )


def write_csv(
    path: Path, piece: pl.DataFrame, size: float = 0, rows: int = 0, **style: str
) -> None:
    """Repeat the piece up to a size in bytes or a count of rows."""
    body = piece.write_csv(include_header=False, **style).encode()
    with path.open("wb") as file:
        file.write(piece.head(0).write_csv(**style).encode())
        for _ in range(max(round(size / len(body)), rows // piece.height, 1)):
            file.write(body)


def best(*jobs: Callable[[], object], repeats: int = 3) -> list[tuple[float, float]]:
    """Return each job's least wall and processor time, running the jobs in turn."""
    times = np.full((len(jobs), 2), np.inf)
    for _ in range(repeats):
        for row, job in zip(times, jobs, strict=True):
            wall, cpu = time.perf_counter(), sum(os.times()[:4])
            job()
            np.minimum(row, (time.perf_counter() - wall, sum(os.times()[:4]) - cpu), out=row)
    return times.tolist()


def compare(name: str, ours: Callable[[], object], peer: Callable[[], object]) -> list:
    (wall, cpu), (peer_wall, peer_cpu) = best(ours, peer)
    return [name, *(f"{x:.2f}" for x in (wall, peer_wall, wall / peer_wall, cpu / peer_cpu))]


def reading(folder: Path, megabytes: float) -> Iterator[list]:
    path = folder / "table.csv"
    for name, make, style in (
        ("12 numbers and a label", numbers, {}),
        ("8 numbers, 4 categories, an identifier", mixed, {}),
        (
            "The same, text quoted, CRLF",
            mixed,
            {"quote_style": "non_numeric", "line_terminator": "\r\n"},
        ),
    ):
        write_csv(path, make(PIECE), size=megabytes * 1e6, **style)
        yield compare(name, lambda: read_table(path), lambda: pl.read_csv(path))
    path.unlink()


def save_model(path: Path) -> None:
    rng = np.random.default_rng(0)
    terms = [[Term(Value(3 * p + j), round(rng.normal(), 2)) for j in range(3)] for p in range(4)]
    planes = tuple(Plane(tuple(plane), 0.1) for plane in terms)
    regions = tuple(Region((Condition(p), Condition(p + 1)), Label(1)) for p in (0, 2))
    PolytopeNet(tuple(Column(f"v{j}") for j in range(12)), (0, 1), planes, regions).save(path)


def predicting(folder: Path, most: int) -> Iterator[list]:
    save_model(folder / "model.json")
    predict = [sys.executable, "-m", "polycarve", "predict", "model.json", "-o", "out.csv"]

    def run(*command: str) -> bytes:
        return subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout

    piece = numbers(PIECE)
    for name in ("CSV", "Parquet"):
        for rows in (most // 10, most):
            path, pieces = folder / f"large.{name.lower()}", max(rows // PIECE, 1)
            if name == "CSV":
                write_csv(path, piece, rows=rows)
            else:
                pl.concat([piece.lazy()] * pieces).sink_parquet(path)
            start = time.perf_counter()
            peak = int(run(sys.executable, "-c", PEAK, *predict, path.name)) / 1024
            seconds = time.perf_counter() - start
            yield [name, f"{pieces * PIECE:,}", f"{seconds:.1f}", f"{peak:.0f}"]
            path.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=float, default=1000, help="MB of CSV to read; 0 skips it")
    parser.add_argument("--rows", type=int, default=20_000_000, help="rows to predict; 0 skips it")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        if args.size:
            header = [f"CSV of {args.size:g} MB", "read_table (s)", "polars.read_csv (s)"]
            table("A clean CSV", [*header, "Ratio", "CPU ratio"], reading(Path(scratch), args.size))
        if args.rows:
            header = ["predict on 12 numbers", "Rows", "Time (s)", "Peak memory (MB)"]
            table("Streaming", header, predicting(Path(scratch), args.rows))
