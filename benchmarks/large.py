"""Time, peak memory and loss of streamed fits, beside LightGBM."""

import argparse
import pickle
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from large_tables import KINDS, make, write
from measuring import table

import polycarve

# A fresh, small parent: a child's peak memory starts from that of the process that forked it.
PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e6)"""
LIGHTGBM = """import pickle, lightgbm, polars as pl
table = pl.read_parquet("table/*.parquet")
X, y = table.drop("y").to_numpy(), table["y"].to_numpy()
del table
peer = lightgbm.LGBMRegressor if y.dtype.kind == "f" else lightgbm.LGBMClassifier
pickle.dump(peer(verbose=-1).fit(X, y), open("peer.pickle", "wb"))"""
HEADER = ["Table", "Job", "Time (s)", "Peak (MB)", "Loss", "Size"]


def run(folder: Path, *arguments: str) -> list[str]:
    """Return the seconds and peak megabytes of a new Python process."""
    start = time.perf_counter()
    command = sys.executable, "-c", PEAK, sys.executable, *arguments
    peak = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE).stdout
    return [f"{time.perf_counter() - start:.1f}", f"{float(peak):,.0f}"]


def loss(model: Any, kind: str) -> str:
    """Return the log-loss on fresh rows, or for a number the root mean squared error."""
    X, y = make(kind, 1_000_000 if kind == "rare" else 100_000, 0)
    if kind == "number":
        return f"{np.sqrt(np.mean((model.predict(X) - y) ** 2)):#.3g}"
    own = model.predict_proba(X)[np.arange(len(y)), y].clip(1e-15)
    return f"{-np.log(own).mean():#.3g}"


def jobs(folder: Path, kind: str, rows: int, with_peer: bool) -> Iterator[list[Any]]:
    """Fit a table, and then either fit LightGBM on it, or predict and score."""
    write(folder / "table", kind, rows)
    cost = run(folder, *["-m", "polycarve", "fit", "table", "--target", "y", "-o", "model.json"])
    net = polycarve.load(folder / "model.json")
    yield [kind, "`fit`", *cost, loss(net, kind), net.size]
    if with_peer:
        cost = run(folder, "-c", LIGHTGBM)
        yield [
            "",
            "LightGBM",
            *cost,
            loss(pickle.loads((folder / "peer.pickle").read_bytes()), kind),
            "",
        ]
    else:
        for name, flags in (("predict", "-o out.parquet"), ("score", "")):
            cost = run(folder, *f"-m polycarve {name} model.json table {flags}".split())
            yield ["", f"`{name}`", *cost, "", ""]
    shutil.rmtree(folder / "table")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the longest tables")
    most = parser.parse_args().rows
    polycarve.PolytopeClassifier().fit(*make("regions", 2_000, 0))  # compiles, if need be
    with tempfile.TemporaryDirectory() as name:
        for kinds, rows in ((("regions", "number"), most), (KINDS, most // 20)):
            lines = (line for kind in kinds for line in jobs(Path(name), kind, rows, rows < most))
            table(f"{rows:,} rows", HEADER, lines)


if __name__ == "__main__":
    main()
