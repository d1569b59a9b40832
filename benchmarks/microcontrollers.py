"""Accuracy within 1, 2 and 4 KB of a Cortex-M0's flash, beside emlearn at four times the bytes.

python benchmarks/microcontrollers.py --data FOLDER [--sets NAME ...]

The folder holds NAME.csv.gz files whose label column is `target`. Needs arm-none-eabi-gcc, and the
packages unicorn and emlearn.
"""

import argparse
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import emlearn
import numpy as np
import polars as pl
from measuring import table
from sklearn.ensemble import RandomForestClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import polycarve

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from cortex_m0 import run_on_m0  # noqa: E402

SETS = ["dry_bean", "electricity", "magic", "segment", "spambase", "texture"]
BUDGETS, PEER_FACTOR = (1024, 2048, 4096), 4
MOST_ROWS, EMULATED = 6000, 20
TREES = (1, 5, 15)
# Only for the first try; every model is then linked, and grown or shrunk.
FOREST_BYTES = {"inline": (300, 17), "loadable": (2700, 8)}  # of code, and for each leaf
MLP_CODE = 8800
FULL = 0.9  # of the flash
FOREST_ENTRY = "\nint entry(const int16_t *row) { return t_predict(row, %d); }\n"
MLP_ENTRY = """
static const float means[] = {%s}, gains[] = {%s};
int entry(const int16_t *row) {
    enum { WIDTH = sizeof means / sizeof *means };
    float scaled[WIDTH];
    for (int j = 0; j < WIDTH; j++) scaled[j] = (row[j] - means[j]) * gains[j];
    return eml_net_predict(&n, scaled, WIDTH);
}
"""


class Result(NamedTuple):
    accuracy: float
    flash: int
    instructions: float
    title: str

    def cells(self):
        return [self.title, f"{self.flash:,}", f"{self.instructions:,.0f}", f"{self.accuracy:.1%}"]


class Task:
    """One set as whole 16-bit readings, which every model takes as they are."""

    def __init__(self, path):
        frame = pl.read_csv(path, infer_schema_length=None)
        frame = frame.sample(min(len(frame), MOST_ROWS), shuffle=True, seed=0)
        y = np.unique(frame.drop_in_place("target"), return_inverse=True)[1]
        X = frame.to_dummies(pl.selectors.string()).fill_null(strategy="mean").to_numpy()
        X = (X * (32767 / np.abs(X).max(axis=0).clip(1e-9))).round().astype(np.int16)
        self.name, cut = path.name.partition(".")[0], len(X) * 2 // 3
        self.train, self.X, self.y = (X[:cut], y[:cut]), X[cut:], y[cut:]

    def measure(self, title, found, source, entry, *flags, cell=np.int16):
        """Link a model and run it. `found` is its class for each held-out row, from Python."""
        run = run_on_m0(source, entry, self.X[:EMULATED].astype(cell), *flags)
        assert np.mean(run.results == found[:EMULATED]) >= 0.9, "the chip and Python disagree"
        return Result(float(np.mean(found == self.y)), run.flash, run.instructions.mean(), title)


def ours(task, budget):
    model = polycarve.PolytopeClassifier(max_bytes=budget, verbose=False).fit(*task.train)
    small, net = polycarve.quantize(model, task.X), model.net_
    title, found = f"`{net.combine}`, size {net.size}", small.predict_index(task.X)
    result = task.measure(title, found, small.to_c(), "m_predict_raw", "-nostdlib", cell=np.int32)
    assert result.flash <= budget
    return result


def forest(task, method, trees, leaves):
    settings = {"bootstrap": trees > 1, "max_features": 0.5 if trees > 1 else None}
    model = RandomForestClassifier(trees, max_leaf_nodes=leaves, random_state=0, **settings)
    model.fit(*task.train)
    source = emlearn.convert(model, method=method).save(name="t")
    source += FOREST_ENTRY % task.X.shape[1]
    # emlearn's trees vote with their labels, where scikit-learn's average their probabilities.
    votes = np.array([tree.predict(task.X) for tree in model.estimators_], int)
    found = np.array([np.bincount(own).argmax() for own in votes.T])
    title = f"{trees} × {max(tree.get_n_leaves() for tree in model.estimators_)} leaves"
    return task.measure(title, found, source, "entry", f"-I{emlearn.includedir}")


def mlp(task, hidden):
    X, y = task.train
    scaler = StandardScaler().fit(X)
    model = MLPClassifier((hidden,), learning_rate_init=0.01, max_iter=100, random_state=0)
    found = model.fit(scaler.transform(X), y).predict(scaler.transform(task.X))
    lists = (", ".join(f"{x:.8e}f" for x in part) for part in (scaler.mean_, 1 / scaler.scale_))
    source = emlearn.convert(model, method="loadable").save(name="n") + MLP_ENTRY % tuple(lists)
    flags = f"-I{emlearn.includedir}", "-lm"
    return task.measure(f"MLP, {hidden} units", found, source, "entry", *flags)


def largest(build, count, budget):
    """Yield the models that fit, on the way from a guess to the most leaves or units that do."""
    has_grown = False
    while count > 1:
        result = build(count)
        share = result.flash / budget
        if share <= 1:
            yield result
            if share > FULL or has_grown:
                return
        count, has_grown = int(count * 0.97 / share), has_grown or share <= 1


def peers(task, budget):
    leaves, method = max(((budget - code) // each, m) for m, (code, each) in FOREST_BYTES.items())
    for trees in TREES:
        yield from largest(partial(forest, task, method, trees), leaves // trees, budget)
    per_unit = 4 * (task.X.shape[1] + task.y.max() + 4)
    yield from largest(partial(mlp, task), int((budget - MLP_CODE) // per_unit), budget)


def rows(task):
    tried = []
    for budget in BUDGETS:
        tried += peers(task, PEER_FACTOR * budget)
        mine, best = ours(task, budget), max(tried, key=lambda result: result.accuracy)
        lead = f"{100 * (mine.accuracy - best.accuracy):+.1f}"
        yield [task.name, f"{budget // 1024} KB", *mine.cells(), *best.cells(), lead]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tasks = [Task(args.data / f"{name}.csv.gz") for name in args.sets]
    measures = ["Flash", "Instructions", "Accuracy"]
    header = ["Set", "Budget", "polycarve", *measures, "emlearn", *measures, "Lead"]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):  # emlearn leaves files behind
        table("Cortex-M0", header, (row for task in tasks for row in rows(task)))


if __name__ == "__main__":
    main()
