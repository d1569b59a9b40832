"""Fitting beside LightGBM and Cubist, growth with the rows, and the first run after installing.

Usage: python benchmarks/speed.py

The fits are measured twice: for this processor, and with kernels compiled for AVX2 alone.
"""

import argparse
import os
import platform
import resource
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from unittest import mock

import numpy as np
import peers
import sets
from lightgbm import LGBMClassifier, LGBMRegressor
from measuring import AVX2, table
from scipy.stats import gmean

from polycarve import PolytopeClassifier, PolytopeRegressor

SIZE, THREADS, ROWS = 128, 2, 20_000
SETS = {  # none was used in tuning
    "two classes": ["telco_churn", "magic", "risk/lending_club", "cces_vote_2016"],
    "many classes": ["wine_quality_white", "optdigits"],
    "regression": [f"regression/{name}" for name in ("insurance", "compactiv", "diamonds")],
}
GROWTH_ROWS = (50_000, 1_000_000)


def wall(function, *args, repeats=5):
    """Return the least wall time of a call."""
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        function(*args)
        times.append(time.perf_counter() - began)
    return min(times)


def in_new_process(variables, function, *args):
    spawn = get_context("spawn")
    with mock.patch.dict(os.environ, variables), ProcessPoolExecutor(1, spawn) as pool:
        return pool.submit(function, *args).result()


def ours(classes, size=None):
    Model = PolytopeClassifier if classes else PolytopeRegressor
    return Model(size, n_jobs=THREADS, verbose=False)


def lightgbm(classes):
    return (LGBMClassifier if classes else LGBMRegressor)(n_jobs=THREADS, verbose=-1)


def fit_seconds(splits):
    """Return seconds of shape (sets, 2): at `SIZE`, and at the automatic size."""
    warnings.simplefilter("ignore")
    return np.array(
        [
            [wall(ours(rows.classes, size).fit, rows.X, rows.y) for size in (SIZE, None)]
            for rows in splits
        ]
    )


def fits():
    """Yield each task's rows, and their geometric mean."""
    names = [name for group in SETS.values() for name in group]
    splits = [sets.split(name, ROWS) for name in names]
    native = fit_seconds(splits)
    narrow = np.full_like(native, np.nan)
    if platform.machine() == "x86_64":
        variables = AVX2 | {"NUMBA_CACHE_DIR": str(sets.CACHE / "avx2")}
        narrow = in_new_process(variables, fit_seconds, splits)
    found = {}
    for name, rows, mine, on_avx2 in zip(names, splits, native, narrow, strict=True):
        peer = wall(lightgbm(rows.classes).fit, peers.as_categories(rows)[0], rows.y)
        cubist = np.nan if rows.classes else wall(peers.cubist, rows, repeats=1)
        found[name] = [mine[1], *mine / peer, *on_avx2 / peer, mine[1] / cubist]

    def cells(figures):
        return ("–" if np.isnan(figure) else f"{figure:.2f}" for figure in figures)

    for task, group in SETS.items():
        for name in group:
            yield sets.label(name), f"{len(splits[names.index(name)].y):,}", *cells(found[name])
        yield f"**Mean, {task}**", "", *cells(gmean([found[name] for name in group]))


def growth(classes, rows):
    """Return a default fit's seconds, their ratio to LightGBM's, and the memory that it adds."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, 12))
    y = np.maximum(X[:, 0] + X[:, 1], 0) - X[:, 2] ** 2 + X[:, 3] * X[:, 4] + rng.normal(size=rows)
    y = y > 0 if classes else y
    ours(classes).fit(X[:2000], y[:2000])
    before = int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    Path("/proc/self/clear_refs").write_text("5")  # restarts the peak
    seconds = wall(ours(classes).fit, X, y, repeats=1)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    ratio = seconds / wall(lightgbm(classes).fit, X, y, repeats=1)
    megabytes = (f"{size / 1e6:.0f}" for size in (X.nbytes, peak - before))
    task = "Two classes" if classes else "Regression"
    return task, f"{rows:,}", f"{seconds:.2f}", f"{ratio:.2f}", *megabytes


def first_demo():
    """Yield the seconds of `polycarve demo` with no kernels cached, and then with them."""

    def demo():
        subprocess.run([sys.executable, "-m", "polycarve", "demo"], check=True, capture_output=True)

    with tempfile.TemporaryDirectory() as cache, mock.patch.dict(os.environ, NUMBA_CACHE_DIR=cache):
        first, later = wall(demo, repeats=1), wall(demo, repeats=1)
    yield f"{first:.1f}", f"{later:.1f}", f"{first - later:.1f}"


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    header = ["Set", "Rows", "Default fit, s", f"Size {SIZE}", "Default"]
    header += [f"Size {SIZE}, AVX2", "Default, AVX2", "Default over Cubist"]
    table("Time to fit, over LightGBM's", header, fits())
    header = ["Task", "Rows", "Seconds", "Over LightGBM's", "Table, MB", "Memory added, MB"]
    lines = (in_new_process({}, growth, k, rows) for k in (2, 0) for rows in GROWTH_ROWS)
    table("Longer tables", header, lines)
    table("The first run", ["First run, s", "Later runs, s", "Compiling, s"], first_demo())


if __name__ == "__main__":
    main()
