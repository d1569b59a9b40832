"""The speed of the exports, beside m2cgen and skl2onnx.

python benchmarks/exports.py --data FOLDER [--sets NAME ...]

The folder holds NAME.csv.gz files whose label column is `target`. Needs gcc, PostgreSQL, and the
packages m2cgen and skl2onnx.
"""

import argparse
import ctypes
import subprocess
import tempfile
import timeit
import warnings
from contextlib import ExitStack
from pathlib import Path

import m2cgen
import numpy as np
import onnxruntime
import polars as pl
import skl2onnx
from measuring import table
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import polycarve
from polycarve.export.cells import table_cells
from polycarve.export.sql.checking import typed
from polycarve.export.sql.databases import TABLE, connect
from polycarve.tables.encode import encode, encode_labels

SETS = ["bank_marketing", "dry_bean", "electricity", "spambase"]
DIALECTS = ("sqlite", "duckdb", "postgres")
SIZE, MOST_ROWS, TIMED, TIMED_IN_PYTHON = 128, 6000, 20_000, 1000
LOOP = """
int loop(double *rows, long count, long width) {
    int total = 0;
    for (long i = 0; i < count; i++) total += %s(rows + i * width);
    return total;
}
"""
M2CGEN_LABEL = """
int label(double *row) {
    double shares[%d]; int best = 0;
    score(row, shares);
    for (unsigned k = 1; k < sizeof shares / sizeof *shares; k++)
        if (shares[k] > shares[best]) best = k;
    return best;
}
"""


class Task:
    """One set, split and fitted. The peers get filled, one-hot columns."""

    def __init__(self, path):
        frame = pl.read_csv(path, infer_schema_length=None)
        frame = frame.sample(min(len(frame), MOST_ROWS), shuffle=True, seed=0)
        labels, cut = frame.drop_in_place("target"), len(frame) * 2 // 3
        self.name, self.X = path.name.partition(".")[0], frame[cut:]
        model = polycarve.PolytopeClassifier(max_size=SIZE, verbose=False)
        self.net = model.fit(frame[:cut], labels[:cut]).net_
        y = encode_labels(self.net.classes, labels)
        dense = frame.to_dummies(pl.selectors.string()).fill_null(strategy="mean").to_numpy()
        self.train, self.dense, self.y = (dense[:cut], y[:cut]), dense[cut:].astype(float), y[cut:]

    def accuracy(self, found):
        return float(np.mean(found == self.y))


def equal_peer(task, accuracy):
    """Return the first of ever larger trees and forests that is as accurate, or else the best."""
    peers = {f"tree, {n} leaves": DecisionTreeClassifier(max_leaf_nodes=n) for n in (16, 43, 128)}
    for count in (3, 10, 30):
        forest = RandomForestClassifier(count, max_leaf_nodes=128, max_features=0.5)
        peers[f"forest, {count} trees"] = forest
    tried = []
    for title, peer in peers.items():
        peer.set_params(random_state=0).fit(*task.train)
        tried.append((task.accuracy(peer.predict(task.dense)), title, peer))
        if tried[-1][0] >= accuracy:
            break
    return max(tried, key=lambda entry: entry[0])


def nanoseconds(call, rows=TIMED, repeats=5):
    return min(timeit.repeat(call, number=1, repeat=repeats)) * 1e9 / rows


def drawn(rows):
    """Draw rows at random, so that the processor cannot learn the order of the branches."""
    return np.ascontiguousarray(rows[np.random.default_rng(0).integers(len(rows), size=TIMED)])


def time_c(source, entry, rows):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "m.c").write_text(source + LOOP % entry)
        command = "gcc -O2 -shared -fPIC -fno-semantic-interposition m.c -o m.so"
        subprocess.run(command.split(), cwd=folder, check=True)
        loop = ctypes.CDLL(f"{folder}/m.so").loop
    rows = drawn(rows)
    arguments = ctypes.c_void_p(rows.ctypes.data), *map(ctypes.c_long, rows.shape)
    return nanoseconds(lambda: loop(*arguments))


def time_onnx(graph, rows):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(graph.SerializeToString(), options)
    batches = np.split(drawn(rows), TIMED // 1000)
    return nanoseconds(lambda: [session.run(None, {"X": batch}) for batch in batches])


def time_python(source, entry, rows):
    module, rows = {}, rows[:TIMED_IN_PYTHON]
    exec(source, module)
    return nanoseconds(lambda: list(map(module[entry], rows)), len(rows))


def peer_row(task):
    net, rows, singles = task.net, encode(task.net.columns, task.X), task.dense.astype(np.float32)
    own = task.accuracy(net.predict_index(task.X))
    accuracy, title, peer = equal_peer(task, own)
    times = [
        time_c(polycarve.to_c(net), "m_predict", rows),
        time_c(m2cgen.export_to_c(peer) + M2CGEN_LABEL % len(peer.classes_), "label", task.dense),
        time_onnx(polycarve.to_onnx(net, outputs=["index", "probabilities"]), rows),
        time_onnx(skl2onnx.to_onnx(peer, singles[:1], options={"zipmap": False}), singles),
        time_python(polycarve.to_python(net), "predict", task.X.to_dicts()),
        time_python(m2cgen.export_to_python(peer), "score", task.dense.tolist()),
    ]
    pairs = zip(times[::2], times[1::2], strict=True)
    cells = [f"{ours:,.0f} / {theirs:,.0f}" for ours, theirs in pairs]
    return [task.name, f"size {net.size}, {own:.1%}", f"{title}, {accuracy:.1%}", *cells]


def time_sql(task, dialect, database):
    X = task.X.sample(TIMED, with_replacement=True, seed=0)
    database.load(typed(database, table_cells(task.net, X)))
    queries = [
        f"SELECT max({polycarve.to_sql(task.net, dialect)}) FROM {TABLE}",
        f"SELECT max(label) FROM ({polycarve.to_sql(task.net, dialect, source=TABLE)}) AS scored",
    ]
    times = (nanoseconds(lambda query=query: database.run(query), repeats=2) for query in queries)
    return " / ".join(f"{time:,.0f}" for time in times)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--sets", nargs="+", default=SETS, metavar="NAME")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    tasks = [Task(args.data / f"{name}.csv.gz") for name in args.sets]
    header = ["Set", "polycarve", "Peer", "C / m2cgen", "ONNX / skl2onnx", "Python / m2cgen"]
    table("C, ONNX and Python", header, map(peer_row, tasks))
    with ExitStack() as stack:
        opened = {dialect: stack.enter_context(connect(dialect)) for dialect in DIALECTS}
        rows = ([task.name, *(time_sql(task, *own) for own in opened.items())] for task in tasks)
        table("SQL", ["Set", "SQLite", "DuckDB", "PostgreSQL"], rows)


if __name__ == "__main__":
    main()
