"""Whole-number cards beside FasterRisk, steadiness across seeds, costs, and interval coverage.

Usage: python benchmarks/risk.py [--data FOLDER]

The folder holds `risk/NAME.csv.gz` and `regression/NAME.csv.gz`, with the label in `target`.
By default the sets come from PyPI.
"""

import argparse
import sys
import warnings
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
import peers
import sets
from measuring import table
from sklearn.metrics import roc_auc_score

from polycarve import PolytopeClassifier, PolytopeRegressor

ROWS = 20_000
CARD_ROWS = 3000  # FasterRisk is slow on more
LINES = (5, 10)
FASTERRISK = "0.1.10"
THRESHOLDS = 20  # for each column of numbers that FasterRisk gets
SEEDS = 3
MISS_COST = 5  # of missing a row of the rarer class; a false alarm costs 1
COVERAGES = (0.5, 0.9)


def yes_or_no(rows):
    """Return the training and test rows as tests of quantiles, levels and missing cells."""
    tests = []
    for name, cells in rows.X.items():
        both = np.concatenate([cells, rows.X_test[name]])
        if cells.dtype.kind in "if":
            cuts = cells.quantile(np.arange(1, THRESHOLDS) / THRESHOLDS, interpolation="lower")
            tests += [np.isnan(both), *(both <= cut for cut in cuts.unique())]
        else:
            tests += [both == level for level in cells.dropna().unique()]
    train, test = np.split(np.array(tests, float).T, [len(rows.X)])
    varies = train.std(axis=0) > 0
    return train[:, varies], test[:, varies]


def fasterrisk_auc(rows, lines):
    """Return the test AUC of the card that FasterRisk ranks first, with its defaults."""
    folder = sets.package("fasterrisk", FASTERRISK)
    source = folder / "fasterrisk/rounding.py"  # NumPy 2.3 dropped this old name of `tobytes`
    source.write_text(source.read_text().replace(".tostring()", ".tobytes()"))
    sys.path.append(str(folder))
    from fasterrisk.fasterrisk import RiskScoreOptimizer

    train, test = yes_or_no(rows)
    optimiser = RiskScoreOptimizer(train, 2.0 * rows.y - 1, lines)
    optimiser.optimize()
    _, _, points = optimiser.get_models(0)
    return roc_auc_score(rows.y_test, test @ points)


def auc(model, rows):
    return roc_auc_score(rows.y_test, model.predict_proba(rows.X_test)[:, 1])


def cards(rows):
    for lines in LINES:
        model = PolytopeClassifier(whole_points=True, max_regions=lines).fit(rows.X, rows.y)
        peer = partial(fasterrisk_auc, rows, lines)
        yield auc(model, rows)
        yield len(model.net_.regions)
        yield sets.cached(f"fasterrisk-{FASTERRISK}-{lines}", rows, peer)


def steadiness(rows):
    """Return the most labels that two seeds give differently, the range of AUC, and the sizes."""
    models = [PolytopeClassifier(random_state=seed).fit(rows.X, rows.y) for seed in range(SEEDS)]
    labels = [model.predict(rows.X_test) for model in models]
    changed = max(np.mean(a != b) for a, b in combinations(labels, 2))
    sizes = [model.net_.size for model in models]
    return changed, np.ptp([auc(model, rows) for model in models]), min(sizes), max(sizes)


def costs(rows):
    """Return the mean test cost of polycarve and of logistic regression, and their ratio."""
    threshold = 1 / (1 + MISS_COST)

    def cost(flagged):
        return np.mean(np.where(rows.y_test == 1, MISS_COST * ~flagged, flagged))

    model = PolytopeClassifier(positive=1, threshold=threshold).fit(rows.X, rows.y)
    ours = cost(model.predict(rows.X_test) == 1)
    peer = sets.cached("cost", rows, lambda: cost(peers.linear(rows)[1][:, 1] >= threshold))
    return ours, peer, ours / peer


def coverage(rows):
    model = PolytopeRegressor().fit(rows.X, rows.y)
    for share in COVERAGES:
        low, high = model.predict_interval(rows.X_test, share).T
        yield np.mean((low <= rows.y_test) & (rows.y_test <= high))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=sets.FOLDER, metavar="FOLDER")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")

    def show(title, kind, measure, most_rows, formats):
        names = sets.names(kind, folder)
        found = [list(measure(sets.split(name, most_rows, folder))) for name in names]
        labels = [*map(sets.label, names), "**Mean**"]
        lines = zip(labels, [*found, np.mean(found, axis=0)], strict=True)
        cells = ([label, *map(format, row, formats.values())] for label, row in lines)
        table(title, ["Set", *formats], cells)

    columns = {"AUC at {} lines": ".3f", "Lines used of {}": ".0f", "FasterRisk at {}": ".3f"}
    columns = {name.format(lines): form for lines in LINES for name, form in columns.items()}
    show("Whole-number cards", "risk", cards, CARD_ROWS, columns)
    columns = {"Labels changed": ".1%", "Range of AUC": ".4f"}
    columns |= {"Least size": ".0f", "Greatest size": ".0f"}
    show("Other seeds", "risk", steadiness, ROWS, columns)
    columns = dict.fromkeys(["polycarve", "Logistic regression", "Ratio"], ".3f")
    show("Test cost", "risk", costs, ROWS, columns)
    columns = {f"Within the {share:.0%} interval": ".1%" for share in COVERAGES}
    show("Intervals", "regression", coverage, CARD_ROWS, columns)


if __name__ == "__main__":
    main()
