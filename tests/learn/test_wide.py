"""Tables with more terms than the search can hold, and the histograms that keep them cheap."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

from polycarve import PolytopeClassifier
from polycarve.estimators.inputs import training_table
from polycarve.learn import screening, splits
from polycarve.learn.binning import Bins
from polycarve.model.parts import Term


def noise(kind, rng):
    if kind == "numbers":
        return rng.normal(size=(150, 3000))
    if kind == "sparse":
        return scipy.sparse.random_array((300, 3000), density=0.03, rng=rng)
    return pd.DataFrame(rng.integers(150, size=(600, 12)).astype(str))


@pytest.mark.parametrize("kind", ["numbers", "sparse", "levels"])
@pytest.mark.parametrize("size", [None, 128])
def test_held_out_rows_do_not_vouch_for_noise(kind, size):
    rng = np.random.default_rng(0)
    X = noise(kind, rng)
    model = PolytopeClassifier(size).fit(X, np.arange(X.shape[0]) % 2)
    assert min(entry.error for entry in model.path_) > 0.38
    assert size or model.net_.size <= 8


def test_screening_sees_only_the_rows_that_have_weight():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 2000)), np.arange(400) % 2
    X[:200, 7], X[200:, 9] = y[:200] - 0.5, y[200:] - 0.5
    X[200:, 7], X[:200, 9] = np.repeat([-0.5, 0.5], 100), np.repeat([-0.5, 0.5], 100)
    halves = np.array([np.arange(400) < 200, np.arange(400) >= 200], float)
    first, second = screening.choose_terms(training_table(X, y, None), halves, [Term(3, 2.5)])
    assert Term(7, 1.0) in set(first) - set(second) and Term(9, 1.0) in set(second) - set(first)
    assert Term(3, 1.0) in first and Term(3, 1.0) in second


def test_a_sparse_matrix_is_screened_as_its_array_is():
    rng = np.random.default_rng(0)
    X = rng.normal(2, 1, (300, 900)) * (rng.random((300, 900)) < rng.random(900))
    X[rng.random(X.shape) < 0.001] = np.nan
    y, weights = rng.integers(3, size=300), rng.random((2, 300))
    dense, sparse = (
        screening.choose_terms(training_table(table, y, None), weights, ())
        for table in (X, scipy.sparse.csr_array(X))
    )
    assert dense == sparse and len(dense[0]) == screening.MAX_TERMS


def test_a_wide_table_keeps_its_signs_and_counts_weights_as_repeats():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 600))
    y, repeats = X[:, 0] + X[:, 1] - X[:, 2] > 0, rng.integers(1, 3, 500)
    model = PolytopeClassifier(16, monotonic_cst={"x2": 1}).fit(X, y, repeats)
    raised = X + (np.arange(600) == 2)
    assert (model.predict_proba(raised)[:, 1] >= model.predict_proba(X)[:, 1]).all()
    again = PolytopeClassifier(16, monotonic_cst={"x2": 1})
    again.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert model.score(X, y) > 0.75 and str(again.net_) == str(model.net_)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_cut_is_that_of_a_search_over_all_bins(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(9, 192)) * (rng.random((9, 192)) < rng.random((9, 1)))
    values[0], values[1] = 1, values[1] > 0
    bins, label = Bins.of(values.astype(np.float32)), np.arange(3)
    weight, rows = rng.uniform(1, 2, 192).astype(np.float32), np.flatnonzero(rng.random(192) < 0.7)
    counts = np.eye(3)[label.repeat(64)] * weight[:, None]

    def purity(f, c):
        below = values[f, rows].astype(np.float32) <= bins.cuts[f, c]
        sides = counts[rows[below]].sum(axis=0), counts[rows[~below]].sum(axis=0)
        return sum(side @ side / side.sum() if side.any() else -np.inf for side in sides)

    data = bins, np.arange(192), label, weight
    _, cuts, _ = splits.grow_trees(data, rows.copy(), np.array([0, len(rows)]), 1, 3, np.zeros(9))
    best = max(purity(f, c) for f in range(1, 9) for c in range(32))
    assert purity(*cuts[0]) == pytest.approx(best, rel=1e-5)
