"""Predicting beside a tree of the same size, and a new process's first answer beside LightGBM's.

The nets are generated, so that the figures do not depend on the learner. Each table of ratios is
measured twice: for this processor, and with kernels compiled for AVX2 alone.

Usage: python benchmarks/predicting.py
"""

import json
import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
from measuring import AVX2, table, timed

import polycarve

SIZE, ROWS, WIDTHS = 128, 500_000, (4, 12, 40)
KINDS = {  # combine, classes
    "ordered rules": ("first", 2),
    "scorecard": ("vote", 2),
    "scorecard of 5 classes": ("vote", 5),
    "formula": ("vote", 0),
    "model tree": ("first", 0),
}


def generated(kind, width):
    """Return a net of about `SIZE`, with limits, bends, steps and oblique planes."""
    combine, classes = KINDS[kind]
    rng = np.random.default_rng(0)

    def number():
        return f"{rng.normal():+.2f}"

    def terms(count):
        return " ".join(f"{number()} * x{j}" for j in rng.choice(width, count, replace=False))

    def test():
        return f"{terms(rng.choice([1, 3]))} > {number()}"

    def part():
        owner = f" for {rng.integers(classes) if classes > 2 else 1}" * bool(classes)
        if combine == "first":
            outcome = rng.integers(2) if classes else f"{number()} {terms(3)}"
            return f"if {test()} and {test()} then {outcome}"
        choices = {
            f"base {terms(1)}{owner}": 0.3,
            f"base {number()} * max(0, x{rng.integers(width)} {number()}){owner}": 0.4,
            f"base {number()} * max(0, {terms(3)} {number()}){owner}": 0.15,
            f"{number()}{owner} if {test()}": 0.15,
        }
        return rng.choice(list(choices), p=list(choices.values()))

    lines = ["columns: " + ", ".join(f"x{j} (-3 to 3, missing as 0)" for j in range(width))]
    lines += [f"classes: {', '.join(map(str, range(classes)))}"] * bool(classes)
    if kind != "ordered rules":
        lines.append("Points for each class:" if classes else "Formula:")
    while True:
        lines.append(part())
        net = polycarve.parse_rules("\n".join(lines + ["otherwise 0"] * (combine == "first")))
        if net.size >= SIZE - 2:
            return net


def least(functions, X):
    """Return each function's least CPU time. They take turns, and so meet the same disturbances."""
    return np.min([[timed(function, X)[1] for function in functions] for _ in range(7)], axis=0)


def batch_ratios():
    """Return, for each kind and width, the time of `predict` over a tree's and over one read."""
    from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

    from polycarve.model.evaluate.kernels import _evaluate

    found = {kind: [] for kind in KINDS}
    for width in WIDTHS:
        X = np.random.default_rng(1).normal(size=(ROWS, width))
        for kind, (_, classes) in KINDS.items():
            net = generated(kind, width)
            Tree = DecisionTreeClassifier if classes else DecisionTreeRegressor
            tree = Tree(max_leaf_nodes=(SIZE + 2) // 3, random_state=0)
            target = net.predict(X[:5000])
            if classes:  # noise gives the tree all its leaves
                target = np.where(X[-5000:, 0] > 1.3, np.arange(5000) % classes, target)
            tree.fit(X[:5000], target)
            ours, peer, read = least([net.predict, tree.predict, np.max], X)
            found[kind].append((ours / peer, ours / read))
    if os.environ.get("NUMBA_CPU_NAME") == "haswell":
        code = _evaluate.inspect_asm(_evaluate.signatures[0])
        assert "%ymm" in code and "%zmm" not in code, "the kernel is not AVX2 code"
    return found


def batches():
    targets = {"native": {}} | ({"AVX2": AVX2} if platform.machine() == "x86_64" else {})
    for name, variables in targets.items():
        with tempfile.TemporaryDirectory() as cache:  # a cached kernel has no assembly to show
            env = os.environ | variables | {"NUMBA_CACHE_DIR": cache}
            printed = subprocess.check_output([sys.executable, __file__, "--batches"], env=env)
        for kind, pairs in json.loads(printed).items():
            yield name, kind, *(f"{tree:.2f} ({read:.1f})" for tree, read in pairs)


def first_answers():
    """Yield the wall time of a new process that loads a model and predicts five rows."""
    from lightgbm import LGBMClassifier

    X = np.random.default_rng(1).normal(size=(5000, 12))
    net = generated("scorecard", 12)
    rows = "numpy.ones((5, 12))"
    with tempfile.TemporaryDirectory() as folder:
        net.save(Path(folder, "net.json"))
        LGBMClassifier(verbose=-1).fit(X, net.predict(X)).booster_.save_model(Path(folder, "lgb"))
        env = os.environ | {"NUMBA_CACHE_DIR": folder}

        def seconds(code):
            began = perf_counter()
            subprocess.run([sys.executable, "-c", code], cwd=folder, env=env, check=True)
            return perf_counter() - began

        programs = [
            f"import numpy, polycarve; polycarve.load('net.json').predict_proba({rows})",
            f"import numpy, lightgbm; lightgbm.Booster(model_file='lgb').predict({rows})",
            "import numpy",
        ]
        ours, peer, floor = (min(seconds(code) for _ in range(3)) for code in programs)
    yield f"{ours:.2f}", f"{peer:.2f}", f"{ours / peer:.2f}", f"{floor:.2f}"


def main():
    if "--batches" in sys.argv:
        return print(json.dumps(batch_ratios()))
    table("Batches", ["Kernel", "Net", *(f"{width} columns" for width in WIDTHS)], batches())
    header = ["polycarve, s", "LightGBM, s", "Ratio", "Importing NumPy alone, s"]
    table("The first answer", header, first_answers())


if __name__ == "__main__":
    main()
