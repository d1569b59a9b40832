"""Time, peak memory and error of streamed fits, beside LightGBM and a fit on a plain sample."""

import argparse
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from large_tables import KINDS, NAMES, make, write

import polycarve
from polycarve.files.options import Options
from polycarve.files.training import TrainingSource
from polycarve.large.holding import Holding
from polycarve.large.parts import Job, OnThreads
from polycarve.large.source import Streamed
from polycarve.learn.pool import ThreadPool

Cost = tuple[float, float, float]
SAMPLE = 100_000
# A fresh, small parent: a child's peak memory starts from that of the process that forked it.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)"""
LIGHTGBM = """import pickle, lightgbm, polars as pl
table = pl.read_parquet("table/*.parquet")
X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
del table
pickle.dump(lightgbm.LGBMClassifier(verbose=-1).fit(X, y), open("peer.pickle", "wb"))"""
ADDED = """import resource, sys, numpy as np, polycarve
X = np.random.default_rng(0).normal(size=(int(sys.argv[1]), 12))
y = (X[:, 0] > X[:, 1]) ^ (X[:, 2] > X[:, 3])
model = polycarve.PolytopeClassifier().fit(X[:500], y[:500])  # loads the compiled kernels
before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
model.fit(X, y)
open("added", "w").write(str(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before))"""


def run(folder: Path, *arguments: str) -> Cost:
    """Return the seconds, CPU seconds and peak megabytes of a new Python process."""
    start = time.perf_counter()
    command = sys.executable, "-c", PEAK, sys.executable, *arguments
    used = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    cpu, peak = map(float, used.split())
    return time.perf_counter() - start, cpu, peak


def cells(cost: Cost) -> str:
    return "{:.1f} | {:.1f} | {:,.0f}".format(*cost)


def shell(folder: Path, command: str) -> Cost:
    return run(folder, "-m", "polycarve", *command.split())


def quality(model: Any, X: np.ndarray, y: np.ndarray) -> str:
    """Return the cells for the error and the log-loss on fresh rows."""
    p = model.predict_proba(X)
    own = p[np.arange(len(y)), y].clip(1e-15)
    return f"{100 * (p.argmax(axis=1) != y).mean():#.4g}% | {-np.log(own).mean():#.4g}"


def head(*names: str, text: int = 1) -> None:
    print(f"\n| {' | '.join(names)} |\n|{'---|' * text}{'--:|' * (len(names) - text)}")


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def by_length(folder: Path, most: int) -> None:
    """Fit the `regions` table at three lengths. The longest stays in the folder."""
    fresh = make("regions", 1_000_000, 0)

    def fit(rows: int, name: str, command: str) -> Cost:
        cost = shell(folder, f"fit {command} --target y -o model.json")
        net = polycarve.load(folder / "model.json")
        row(f"{rows:,}", name, cells(cost), quality(net, *fresh), net.size)
        return cost

    head("Rows", "Job", "Time (s)", "CPU (s)", "Peak (MB)", "Error", "Log-loss", "Size", text=2)
    write(folder / "sample", "regions", SAMPLE)
    polycarve.PolytopeClassifier().fit(*make("regions", 2_000, 0))  # compiles, if need be
    fit(SAMPLE, "`fit` on a plain sample", "sample --folds 0")
    for rows in (most // 100, most // 10, most):
        shutil.rmtree(folder / "table", ignore_errors=True)
        write(folder / "table", "regions", rows)
        ours, theirs = fit(rows, "`fit`", "table"), run(folder, "-c", LIGHTGBM)
        peer = quality(pickle.loads((folder / "peer.pickle").read_bytes()), *fresh)
        row("", "LightGBM", cells(theirs), peer, "")
        row("", "`fit` / LightGBM", *(f"{x:.2f}" for x in np.divide(ours, theirs)), "", "", "")
        for name, flags in (("predict", "-o out.parquet"), ("score", "")):
            cost = shell(folder, f"{name} model.json table {flags}")
            row("", f"`{name}`", cells(cost), "", "", "")


def streamed_fit(parts: OnThreads, size: int | None) -> polycarve.PolytopeNet:
    """Do what `polycarve fit` does with a long table."""
    model, holding = polycarve.PolytopeClassifier(max_size=size), Holding(Streamed(parts), 0)
    with ThreadPool() as crew:
        model._fit_source(holding, crew)
    return holding.judge(model.net_)[0]


def pieces(path: Path) -> list[Any]:
    return TrainingSource(path, Options(target="y")).stream().parts()


class Metered(OnThreads):
    """Prints the time of each pass, and the bytes that a cluster would move for it."""

    def _run(self, doing: str, job: Job) -> Any:
        start = time.process_time()
        result = super()._run(doing, job)
        seconds = time.process_time() - start
        sizes = (len(pickle.dumps(x)) / 1000 for x in (job, job(0, self.pieces[0]), result))
        row(doing, f"{seconds:.2f}", *(f"{size:,.1f}" for size in sizes))
        return result


def passes(folder: Path) -> None:
    parts = Metered(pieces(folder / "table"))
    sent = "To a worker (kB)", "From a part (kB)", "To the client (kB)"
    head(f"Pass over {len(parts.pieces)} parts", "CPU (s)", *sent)
    streamed_fit(parts, 64)


def by_kind(folder: Path, rows: int) -> None:
    """Compare files sorted by class with the same rows shuffled in memory."""
    import lightgbm

    head("Table", "Fit", "Error", "Log-loss", text=2)
    for kind in KINDS:
        write(folder / kind, kind, rows, by_class=True)
        table = pl.read_parquet(folder / kind / "*.parquet").sample(
            fraction=1, shuffle=True, seed=0
        )
        X, y = table.select(NAMES).to_numpy(), table["y"].to_numpy()
        fresh = make(kind, 2_000_000 if kind == "rare" else 300_000, 0)
        ours = polycarve.PolytopeClassifier(max_size=128)
        net = streamed_fit(OnThreads(pieces(folder / kind)), ours.max_size)
        row(kind, "streamed, sorted by class", quality(net, *fresh))
        row("", "in memory, shuffled", quality(ours.fit(X, y), *fresh))
        row("", "plain sample", quality(ours.fit(X[:25_000], y[:25_000]), *fresh))
        row("", "LightGBM", quality(lightgbm.LGBMClassifier(verbose=-1).fit(X, y), *fresh))
        shutil.rmtree(folder / kind)


def in_memory(folder: Path, most: int) -> None:
    head("Rows in memory", "Table (MB)", "Added by `fit` (MB)", "3 x table + 50", text=0)
    for rows in (most // 100, most // 10):
        run(folder, "-c", ADDED, str(rows))
        added, size = int((folder / "added").read_text()) * 1024 / 1e6, rows * 96 / 1e6
        row(f"{rows:,}", f"{size:.0f}", f"{added:.0f}", f"{3 * size + 50:.0f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the longest table")
    most = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        by_length(folder, most)
        passes(folder)
        by_kind(folder, most // 10)
        in_memory(folder, most)


if __name__ == "__main__":
    main()
