"""How good an optimum is, and how long it takes, beside OMLT with a neural network and LightGBM.

Every method is solved by HiGHS through Pyomo. The peers get the training ranges as bounds.
"""

import argparse
import logging
import warnings
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import polars as pl
import pyomo.environ as pyo
from lightgbm import LGBMRegressor
from measuring import table, timed
from omlt import OffsetScaling, OmltBlock
from omlt.gbt import GBTBigMFormulation, GradientBoostedTreeModel
from omlt.neuralnet import NetworkDefinition, ReluBigMFormulation
from omlt.neuralnet.layer import DenseLayer, InputLayer
from onnxmltools.convert import convert_lightgbm
from onnxmltools.convert.common.data_types import FloatTensorType
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.model_selection import train_test_split
from sklearn.neural_network import MLPRegressor
from threadpoolctl import threadpool_limits

import polycarve

# Made-up prices for a kilogram, in the columns' order; the last column is the age.
PRICES = np.array([0.11, 0.06, 0.03, 0.0005, 1.2, 0.012, 0.014, 0.0])
STRENGTH, ACCEPTED, AGE = 40.0, 38.0, 28.0
TAIL = 0.05  # the share of rows below the lower end of a 90% interval
AS_GOOD = 1.03  # times our test error, which a peer must reach
LAYERS = (8,), (16,), (32,), (32, 16), (64, 32)
TREES = 10, 20, 30, 50, 75, 100, 200


class Learnt(NamedTuple):
    """A fitted model: its test RMSE, and how to put it into a Pyomo model.

    `embed(plan)` reads `plan.x`, and returns the prediction and the lower end of its interval.
    """

    error: float
    embed: Any


class Solved(NamedTuple):
    row: np.ndarray | None
    binaries: int
    seconds: float
    proved: bool


def rmse(errors):
    return float(np.sqrt(np.mean(np.square(errors))))


def embed_ours(model, options, plan):
    plan.learnt = polycarve.to_pyomo(model, variables=plan.x, **options)
    return plan.learnt.prediction, plan.learnt.lower


def embed_peer(formulation, below, plan):
    """The peers have no intervals, so they get the same quantile of their test residuals."""
    plan.learnt = OmltBlock()
    plan.learnt.build_formulation(formulation())
    plan.same = pyo.Constraint(plan.x.index_set(), rule=lambda p, j: p.x[j] == p.learnt.inputs[j])
    return plan.learnt.outputs[0], plan.learnt.outputs[0] + below


def as_good(goal, fitted, X_test, y_test):
    """Return the first model with about the `goal` error, or else the best, and its residuals."""
    best = None
    for model, predict in fitted:
        residuals = y_test - predict(X_test)
        if best is None or rmse(residuals) < rmse(best[1]):
            best = model, residuals
        if rmse(residuals) <= AS_GOOD * goal:
            break
    return best


def neural_network(goal, X, X_test, y, y_test, seed):
    centre, scale, level, spread = X.mean(0), X.std(0), y.mean(), y.std()

    def fitted():
        for layers in LAYERS:
            mlp = MLPRegressor(
                hidden_layer_sizes=layers,
                solver="lbfgs",
                alpha=0.3,
                max_iter=300,
                random_state=seed,
            )
            mlp.fit((X - centre) / scale, (y - level) / spread)
            yield mlp, lambda rows, mlp=mlp: level + spread * mlp.predict((rows - centre) / scale)

    mlp, residuals = as_good(goal, fitted(), X_test, y_test)

    def formulation():
        ends = zip((X.min(0) - centre) / scale, (X.max(0) - centre) / scale, strict=True)
        scaling = OffsetScaling(centre.tolist(), scale.tolist(), [level], [spread])
        network = NetworkDefinition(scaling, dict(enumerate(ends)))
        network.add_layer(before := InputLayer([X.shape[1]]))
        for weights, biases in zip(mlp.coefs_, mlp.intercepts_, strict=True):
            kind = "linear" if weights is mlp.coefs_[-1] else "relu"
            layer = DenseLayer([len(weights)], [len(biases)], weights, biases, activation=kind)
            network.add_layer(layer)
            network.add_edge(before, layer)
            before = layer
        return ReluBigMFormulation(network)

    return Learnt(rmse(residuals), partial(embed_peer, formulation, np.quantile(residuals, TAIL)))


def boosted_trees(goal, X, X_test, y, y_test, seed):
    def fitted():
        for trees in TREES:
            options = {"learning_rate": 0.2, "num_leaves": 16, "n_jobs": 1, "verbose": -1}
            boosted = LGBMRegressor(n_estimators=trees, random_state=seed, **options).fit(X, y)
            yield boosted, boosted.predict

    boosted, residuals = as_good(goal, fitted(), X_test, y_test)

    def formulation():
        types = [("x", FloatTensorType([None, X.shape[1]]))]
        graph = convert_lightgbm(boosted, initial_types=types, target_opset=8)
        ends = dict(enumerate(zip(X.min(0), X.max(0), strict=True)))
        return GBTBigMFormulation(GradientBoostedTreeModel(graph, scaled_input_bounds=ends))

    return Learnt(rmse(residuals), partial(embed_peer, formulation, np.quantile(residuals, TAIL)))


def methods(X, X_test, y, y_test, seed, good):
    """Fit every method, and return them by name."""
    model = polycarve.PolytopeRegressor(random_state=seed).fit(X, y)
    error = rmse(y_test - model.predict(X_test))
    return {
        "polycarve": Learnt(error, partial(embed_ours, model, {})),
        "with `hull=`": Learnt(error, partial(embed_ours, model, {"hull": X})),
        "with the hull of good rows": Learnt(
            error, partial(embed_ours, model, {"hull": X[y >= good]})
        ),
        "with `extrapolate=True`": Learnt(error, partial(embed_ours, model, {"extrapolate": True})),
        "OMLT, neural network": neural_network(error, X, X_test, y, y_test, seed),
        "OMLT, LightGBM": boosted_trees(error, X, X_test, y, y_test, seed),
    }


def solve(learnt, X, pose, limit):
    """Solve the problem that `pose(plan, embed)` states, within the ranges of `X`."""
    plan = pyo.ConcreteModel()
    plan.x = pyo.Var(range(X.shape[1]), bounds=lambda _, j: (X[:, j].min(), X[:, j].max()))
    pose(plan, learnt.embed)
    binaries = sum(v.is_integer() for v in plan.component_data_objects(pyo.Var))
    solver = pyo.SolverFactory("highs")
    results, seconds = timed(solver.solve, plan, load_solutions=False, timelimit=limit)
    if not len(results.solution):
        return Solved(None, binaries, seconds, False)
    plan.solutions.load_from(results)
    row = np.array([variable.value for variable in plan.x.values()])
    return Solved(row, binaries, seconds, pyo.check_optimal_termination(results))


def trials(tables, pose, limit, good=None):
    """Return each method's test errors and solutions, one for each table."""
    found = {}
    for seed, (X, y) in enumerate(tables):
        parts = train_test_split(X, y, test_size=0.2, random_state=seed)
        for name, learnt in methods(*parts, seed, good or np.median(y)).items():
            found.setdefault(name, []).append((learnt.error, solve(learnt, parts[0], pose, limit)))
    return found


def effort(runs):
    """Return the cells of the test error, the binaries, the time, and the proofs."""
    errors, solved = zip(*runs, strict=True)
    return [
        f"{np.mean(errors):.2f}",
        f"{median(own.binaries for own in solved):.0f}",
        f"{median(own.seconds for own in solved):.2f}",
        f"{sum(own.proved for own in solved)} of {len(solved)}",
    ]


EFFORT = ["Test RMSE", "Binaries", "Solve, s", "Proved"]


def cheapest_mix(plan, embed):
    plan.x[len(PRICES) - 1].bounds = AGE, AGE
    plan.strong = pyo.Constraint(expr=embed(plan)[1] >= STRENGTH)
    plan.cost = pyo.Objective(expr=sum(price * plan.x[j] for j, price in enumerate(PRICES)))


def concrete(folder, seeds, limit):
    data = pl.read_csv(folder / "regression/concrete.csv.gz", infer_schema_length=None)
    X, y = data.drop("target").to_numpy().astype(float), data["target"].to_numpy()
    judges = LGBMRegressor(n_estimators=300, verbose=-1), ExtraTreesRegressor(random_state=0)
    judges, masses = [judge.fit(X, y) for judge in judges], X[:, :-1].sum(axis=1)
    for name, runs in trials([(X, y)] * seeds, cheapest_mix, limit, STRENGTH).items():
        mixes = np.array([own.row for _, own in runs if own.row is not None]).reshape(-1, 8)
        mass = mixes[:, :-1].sum(axis=1).round(1)
        judged = np.array([judge.predict(mixes) if len(mixes) else [] for judge in judges])
        yield [
            name,
            f"{np.sum((masses.min().round(1) <= mass) & (mass <= masses.max()))} of {seeds}",
            *(", ".join(f"{strength:.0f}" for strength in own) for own in judged),
            f"{np.sum(judged.min(axis=0) >= ACCEPTED)} of {seeds}",
            f"{np.mean(mixes @ PRICES):.1f}" if len(mixes) else "-",
            *effort(runs),
        ]


def true_yield(X):
    """A yield that peaks at 100, near where a plant has run. `X` has shape (rows, 4)."""
    a, b, c, d = (X - [0.5, 0.2, 0.6, 0.3]).T
    return 100 - 3 * a**2 - 2 * b**2 - 2 * c**2 - d**2 - 12 * (a - b) ** 2 - 2 * np.abs(c + d)


def plant_log(seed, rows=1500):
    """Settings that moved together, as operators move them, and the noisy yield."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1.5, 1.5, (rows, 1)) + rng.uniform(-0.5, 0.5, (rows, 4))
    return X, true_yield(X) + rng.normal(0, 2, rows)


def highest_yield(plan, embed):
    plan.gain = pyo.Objective(expr=embed(plan)[0], sense=pyo.maximize)


def generated(seeds, limit):
    for name, runs in trials(map(plant_log, range(seeds)), highest_yield, limit).items():
        regrets = ("-" if s.row is None else f"{100 - true_yield(s.row):.1f}" for _, s in runs)
        yield [name, ", ".join(regrets), *effort(runs)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, metavar="FOLDER")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--limit", type=float, default=4.0, help="seconds for each solve")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.getLogger("pyomo").setLevel(logging.ERROR)
    quality = ["Real mass", "LightGBM, MPa", "Extra trees, MPa", "Both 38 or more", "Cost"]
    with threadpool_limits(1):
        mixes = concrete(args.data, args.seeds, args.limit)
        table("The cheapest concrete", ["", *quality, *EFFORT], mixes)
        table("A known function", ["", "Regret", *EFFORT], generated(args.seeds, args.limit))


if __name__ == "__main__":
    main()
