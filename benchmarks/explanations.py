"""Time counterfactuals and distances. Prints the tables of docs/benchmarks/explanations.md."""

import argparse
import contextlib
import io
import random
import warnings
from pathlib import Path

import dice_ml
import numpy as np
import pandas as pd
from measuring import table, timed
from raiutils.exceptions import UserConfigValidationException
from threadpoolctl import threadpool_limits

from polycarve import PolytopeClassifier, PolytopeRegressor, audit, counterfactual, distance

RULES = {"combine": "first", "outcomes": "constant", "max_size": 128}
MODELS = [
    ("german_credit", "default", {}),
    ("spambase", "default", {}),
    ("electricity", "ordered rules", RULES),
    ("dry_bean", "default", {}),
    ("letter", "size 500", {"max_size": 500}),
    ("regression/concrete", "default", {}),
    ("regression/grid_stability", "default", {}),
    ("regression/airfoil", "model tree", {"combine": "first"}),
]
WITH_DICE = ["german_credit", "spambase", "dry_bean"]
TRAINING_ROWS, ROWS, DICE_ROWS, TABLE_ROWS = 3_000, 20, 10, 10_000


def fitted(folder, name, options):
    """Return a net, its training rows, other rows, and what each of those is to become."""
    data = pd.read_csv(folder / f"{name}.csv.gz").dropna().sample(frac=1, random_state=0)
    y, numeric = data.pop("target"), name.startswith("regression/")
    train, rows = data[ROWS : ROWS + TRAINING_ROWS], data[:ROWS]
    model = (PolytopeRegressor if numeric else PolytopeClassifier)(verbose=False, **options)
    y = y.to_numpy() if numeric else y.factorize(sort=True)[0]
    net = model.fit(train, y[ROWS : ROWS + TRAINING_ROWS]).net_
    seen, own = net.predict(train), net.predict(rows)
    if numeric:
        middle, step = np.median(seen), seen.std()
        targets = [(p + step, None) if p < middle else (None, p - step) for p in own]
    else:
        rng, given = np.random.default_rng(0), np.unique(seen)
        targets = [int(rng.choice(given[given != label])) for label in own]
    return net, train, rows, targets


def is_valid(net, row, to):
    given = net.predict(row)[0]
    if not net.is_regressor:
        return given == to
    return given <= to[1] if to[0] is None else given >= to[0]


def speed(net, _, rows, targets):
    records = rows.to_dict("records")
    counterfactual(net, records[0], targets[0])
    runs = [timed(counterfactual, net, row, to) for row, to in zip(records, targets, strict=True)]
    answers, seconds = zip(*runs, strict=True)
    valid = sum(
        bool(a) and is_valid(net, a.row, to) for a, to in zip(answers, targets, strict=True)
    )
    proved = sum(answer.status in ("optimal", "infeasible") for answer in answers)
    names = [net.columns[j].name for j in net.used_columns[:3]]
    audits = [timed(audit.ignores, net, name)[1] for name in names]
    times = [np.median(seconds), max(seconds), np.median(audits)]
    median, worst, audited = (f"{1e3 * time:.0f}" for time in times)
    return [net.size, median, worst, valid, proved, audited]


def cost(net, before, after):
    return sum(
        abs(float(after[c.name]) - before[c.name]) / (c.scale or 1)
        if c.kind == "number"
        else after[c.name] != before[c.name]
        for c in net.columns
    )


def beside_dice(net, train, rows, targets):
    numbers = [column.name for column in net.columns if column.kind == "number"]
    as_objects = {name: object for name in train if name not in numbers}
    train, rows = train.astype(as_objects), rows.astype(as_objects)
    data = dice_ml.Data(
        dataframe=train.assign(target=net.predict(train)),
        continuous_features=numbers,
        outcome_name="target",
    )
    dice = dice_ml.Dice(data, dice_ml.Model(model=net, backend="sklearn"), method="random")
    random.seed(0)
    np.random.seed(0)
    ours, theirs, costs, valid = [], [], [], 0
    for i, (row, to) in enumerate(zip(rows[:DICE_ROWS].to_dict("records"), targets, strict=False)):
        best, seconds = timed(counterfactual, net, row, to)
        ours.append(1e3 * seconds)
        valid += bool(best) and net.predict(best.row)[0] == to
        found, seconds = timed(ask_dice, dice, rows[i : i + 1], to)
        theirs.append(1e3 * seconds)
        if found and net.predict(found)[0] == to:
            costs.append((cost(net, row, best.row), cost(net, row, found)))
    ours, theirs = np.median(ours), np.median(theirs)
    means = [f"{mean:.2f}" for mean in np.mean(costs, axis=0)] if costs else ["-", "-"]
    return [f"{ours:.0f}", f"{theirs:.0f}", f"{theirs / ours:.1f}", valid, len(costs), *means]


def ask_dice(dice, row, to):
    quiet = io.StringIO()
    with contextlib.redirect_stdout(quiet), contextlib.redirect_stderr(quiet):
        try:
            answer = dice.generate_counterfactuals(row, total_CFs=1, desired_class=to)
        except UserConfigValidationException:  # how DiCE says that it found none
            return None
    example = answer.cf_examples_list[0]
    sparse = example.final_cfs_df_sparse
    return (example.final_cfs_df if sparse is None else sparse).iloc[0].to_dict()


def distances(net, train, rows, _):
    big = train.sample(TABLE_ROWS, replace=True, random_state=0)
    distance(net, rows)  # loads the kernel
    fast, seconds = timed(distance, net, big)
    exact, solving = timed(distance, net, rows, exact=True)
    return [
        f"{1e6 * seconds / TABLE_ROWS:.1f}",
        f"{np.isfinite(fast.upper).mean():.0%}",
        f"{fast.exact.mean():.0%}",
        f"{np.mean(distance(net, rows).lower / exact.upper):.2f}",
        f"{1e3 * solving / len(rows):.1f}",
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="a folder of NAME.csv.gz")
    folder = parser.parse_args().data
    warnings.filterwarnings("ignore", module="dice_ml")
    fits = {(name, kind): fitted(folder, name, options) for name, kind, options in MODELS}
    table(
        f"Counterfactuals, {ROWS} rows each",
        ["Set", "Model", "Size", "Median ms", "Worst ms", "Valid", "Proved", "Audit ms"],
        ([*key, *speed(*fit)] for key, fit in fits.items()),
    )
    table(
        f"Beside DiCE, {DICE_ROWS} rows each",
        ["Set", "polycarve ms", "DiCE ms", "Times faster", "polycarve valid", "DiCE valid"]
        + ["polycarve cost", "DiCE cost"],
        [[name, *beside_dice(*fit)] for (name, _), fit in fits.items() if name in WITH_DICE],
    )
    table(
        "Distances in L2",
        ["Set", "Model", "Bounds, µs a row", "Witness found", "Bounds meet", "Lower / exact"]
        + ["Exact, ms a row"],
        ([*key, *distances(*fit)] for key, fit in fits.items() if fit[0].classes),
    )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
