"""The default fit beside its peers on public sets: the headline table, and each set's figures.

Usage: python benchmarks/accuracy.py

It also draws docs/images/loss-against-size.png. The peers' results are kept between runs.
"""

import argparse
import warnings
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
import peers
import sets
from matplotlib.figure import Figure
from measuring import table, timed
from scipy.stats import gmean
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from polycarve import PolytopeClassifier, PolytopeRegressor

PICTURE = Path(__file__).resolve().parents[1] / "docs/images/loss-against-size.png"
ROWS = 3000  # the boosting machine is slow on more
FLOOR = 0.02  # added to both losses of a ratio, so that a set with almost no loss cannot decide
TASKS = TWO, MANY, NUMBERS = "Two classes", "Many classes", "Regression"
OURS, MACHINE, YARDSTICK = "polycarve", "Boosting machine", "LightGBM"
PEERS = {  # the function, its package, and its tasks
    "Linear model": (peers.linear, "scikit-learn", TASKS),
    "Cubist": (peers.cubist, "cubist", [NUMBERS]),
    MACHINE: (peers.boosting_machine, "interpret-core", [TWO, NUMBERS]),
    YARDSTICK: (peers.lightgbm, "lightgbm", TASKS),
}
DEFAULT_BAGS = 14
DEFAULT_MACHINE_SETS = [
    "telco_churn",
    "risk/flchain",
    "regression/insurance",
    "regression/power_plant",
]
MODELS = [OURS, *PEERS]
COLOURS = dict(zip(MODELS, ["#d55e00", "#777777", "#009e73", "#0072b2", "#cc79a7"], strict=True))


def default_fit(rows):
    model = (PolytopeClassifier if rows.classes else PolytopeRegressor)(n_jobs=1, verbose=False)
    model.fit(rows.X, rows.y)
    return model.net_.size, peers.predictions(model, rows.X_test)


def measure(fit, rows):
    """Return a model's size, test loss, AUC for two classes, and CPU seconds."""
    (size, predicted), seconds = timed(fit, rows)
    found = {"size": int(size), "seconds": seconds}
    if not rows.classes:
        return found | {
            "loss": np.sqrt(np.mean((predicted - rows.y_test) ** 2)) / rows.y_test.std()
        }
    if rows.classes == 2:
        found["auc"] = roc_auc_score(rows.y_test, predicted[:, 1])
    return found | {"loss": peers.log_loss(rows.y_test, predicted, np.unique(rows.y))}


def results():
    """Yield a record for each set and model."""
    warm = set()
    for name in tqdm(sets.ORIGINS, "Fitting", unit="set", leave=False, disable=None):
        rows = sets.split(name, ROWS)
        task = {0: NUMBERS, 2: TWO}.get(rows.classes, MANY)
        key = {"task": task, "set": name, "held back": name in sets.HELD_BACK}
        if task not in warm:  # so that no time includes compiling
            default_fit(rows)
            warm.add(task)
        yield key | {"model": OURS} | measure(default_fit, rows)
        for model, (fit, package, tasks) in PEERS.items():
            if task in tasks:
                peer = f"{fit.__name__}-{version(package)}"
                yield key | {"model": model} | sets.cached(peer, rows, partial(measure, fit, rows))


def with_ratios(found):
    """Add each loss over LightGBM's on the same set."""
    yardstick = found[found["model"] == YARDSTICK].set_index("set")["loss"]
    return found.assign(ratio=(found["loss"] + FLOOR) / (found["set"].map(yardstick) + FLOOR))


def means(part):
    """Return each model's mean ratio and size."""
    return part.groupby("model")[["ratio", "size"]].agg(gmean)


def cells(by_model, value):
    for model in MODELS:
        if model in by_model.index:
            size = float(f"{by_model['size'][model]:.3g}")
            yield f"{value(by_model.loc[model])} ({size:,.0f})"
        else:
            yield "–"


def headline(found):
    for task in TASKS:
        for held_back, words in (True, "held back"), (False, "used in tuning"):
            part = found[(found["task"] == task) & (found["held back"] == held_back)]
            count = part["set"].nunique()
            label = f"{task}: {count} {'set' if count == 1 else 'sets'} {words}"
            yield label, *cells(means(part), lambda row: f"{row['ratio']:.2f}")


def by_set(found):
    for (_, name), part in found.groupby(["task", "set"], sort=False):
        task, by_model = part["task"].iloc[0], part.set_index("model")
        yield sets.label(name), task, *cells(by_model, lambda row: f"{row['loss']:.3f}")


def beside_the_machine(found):
    """Yield the loss, mean AUC and CPU time of the default fit beside the boosting machine's."""
    for task in PEERS[MACHINE][2]:
        part = found[found["task"] == task].set_index(["model", "set"])
        ours, peer = part.loc[OURS], part.loc[MACHINE]
        loss = gmean((ours["loss"] + FLOOR) / (peer["loss"] + FLOOR))
        auc = f"{ours['auc'].mean():.3f} / {peer['auc'].mean():.3f}" if task == TWO else "–"
        yield task, f"{loss:.2f}", auc, f"{gmean(ours['seconds'] / peer['seconds']):.3f}"


def beside_its_defaults(found):
    """Yield the loss and CPU time beside those of the boosting machine with all its bags."""
    ours = found[found["model"] == OURS].set_index("set")
    key = f"boosting_machine_defaults-{version('interpret-core')}"
    for name in DEFAULT_MACHINE_SETS:
        rows, mine = sets.split(name, ROWS), ours.loc[name]
        fit = partial(peers.boosting_machine, bags=DEFAULT_BAGS)
        peer = sets.cached(key, rows, partial(measure, fit, rows))
        losses = f"{mine['loss']:.3f} / {peer['loss']:.3f}"
        times = f"{mine['seconds']:.2f} / {peer['seconds']:.0f}"
        yield sets.label(name), losses, times, f"{mine['seconds'] / peer['seconds']:.3f}"


def draw(found):
    figure = Figure(figsize=(10.5, 3.8), layout="constrained")
    for ax, task in zip(figure.subplots(1, 3, sharex=True, sharey=True), TASKS, strict=True):
        part = found[found["task"] == task]
        for model, mean in means(part[part["held back"]]).reindex(MODELS).dropna().iterrows():
            dots, colour = part[part["model"] == model], COLOURS[model]
            ax.scatter(dots["size"], dots["ratio"], 12, colour, alpha=0.4, linewidths=0)
            ax.scatter(*mean[["size", "ratio"]], 110, colour, ec="white", label=model, zorder=3)
        ax.axhline(1, color="#cccccc", linewidth=0.8, zorder=0)
        ax.set(title=task, xscale="log", yscale="log", xlabel="Size: numbers stored")
        ax.set_yticks(ticks := [0.3, 0.5, 0.7, 1, 1.5, 2, 3, 5], map(str, ticks))
        ax.minorticks_off()
        ax.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("Test loss over LightGBM's")
    handles = ax.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(MODELS), frameon=False)
    figure.savefig(PICTURE, dpi=110)


def main():
    argparse.ArgumentParser(description=__doc__).parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        found = with_ratios(pd.DataFrame(results()))
    table("Test loss over LightGBM's (size)", ["Sets", *MODELS], headline(found))
    header = ["Task", "Ratio of losses", "Mean AUC", "Ratio of times"]
    table("Beside the boosting machine", header, beside_the_machine(found))
    header = ["Set", "Loss", "CPU seconds", "Ratio of times"]
    table("Beside its defaults", header, beside_its_defaults(found))
    table("Test loss (size)", ["Set", "Task", *MODELS], by_set(found))
    draw(found)


if __name__ == "__main__":
    main()
