"""Tables with more terms than the search can hold."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from polycarve import PolytopeClassifier, PolytopeRegressor
from polycarve.estimators.inputs import training_table
from polycarve.learn.data.screening import rank_inputs
from polycarve.learn.data.table import Table
from polycarve.model.terms import Value


def table_of(X, y):
    given = training_table(X, y)
    return Table(given.columns, given.classes, given.frame, given.target, np.ones(given.rows))


def noise(kind, rng):
    if kind == "numbers":
        return rng.normal(size=(150, 1200))
    if kind == "sparse":
        return scipy.sparse.random_array((300, 1200), density=0.03, rng=rng)
    return pd.DataFrame(rng.integers(150, size=(600, 12)).astype(str))


@pytest.mark.parametrize(
    "kind", ["sparse", "levels", pytest.param("numbers", marks=pytest.mark.slow)]
)
def test_held_out_rows_do_not_vouch_for_noise(kind):
    rng = np.random.default_rng(0)
    X = noise(kind, rng)
    model = PolytopeClassifier().fit(X, np.arange(X.shape[0]) % 2)
    assert min(entry.error for entry in model.path_) > 0.35
    assert model.net_.size <= 16


def test_screening_sees_only_the_rows_that_have_weight():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, 900)), np.arange(400) % 2
    X[:200, 7], X[200:, 9] = y[:200] - 0.5, y[200:] - 0.5
    X[200:, 7], X[:200, 9] = np.repeat([-0.5, 0.5], 100), np.repeat([-0.5, 0.5], 100)
    halves = np.array([np.arange(400) < 200, np.arange(400) >= 200], float)
    first, second = rank_inputs(table_of(X, y), halves, [Value(3)], 100)
    assert Value(7) in set(first) - set(second) and Value(9) in set(second) - set(first)
    assert Value(3) in first and Value(3) in second


def test_a_sparse_matrix_is_screened_as_its_array_is():
    rng = np.random.default_rng(0)
    X = rng.normal(2, 1, (300, 900)) * (rng.random((300, 900)) < rng.random(900))
    X[rng.random(X.shape) < 0.001] = np.nan
    y, weights = rng.integers(3, size=300), rng.random((2, 300))
    dense, sparse = (
        rank_inputs(table_of(table, y), weights, (), 256)
        for table in (X, scipy.sparse.csr_array(X))
    )
    assert dense == sparse and len(dense[0]) == 256


def test_a_wide_table_keeps_its_signs_and_counts_weights_as_repeats():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(500, 300))
    y, repeats = X[:, 0] + X[:, 1] - X[:, 2] > 0, rng.integers(1, 3, 500)
    model = PolytopeClassifier(16, monotonic_cst={"x2": 1}).fit(X, y, repeats)
    raised = X + (np.arange(300) == 2)
    assert (model.predict_proba(raised)[:, 1] >= model.predict_proba(X)[:, 1]).all()
    again = PolytopeClassifier(16, monotonic_cst={"x2": 1})
    again.fit(X.repeat(repeats, axis=0), y.repeat(repeats))
    assert model.score(X, y) > 0.75 and str(again.net_) == str(model.net_)


def held_out(X, y):
    half = len(y) // 2
    return PolytopeClassifier().fit(X[:half], y[:half]).score(X[half:], y[half:])


@pytest.mark.parametrize("crowd", ["levels", "copies"])
def test_one_column_does_not_crowd_out_two_that_matter_together(crowd):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({name: rng.choice(["p", "q"], 4000) for name in "ab"})
    y = X.a == X.b
    if crowd == "levels":
        X["zip"] = [f"z{k}" for k in rng.integers(0, 600, 4000)]
    else:
        hint = 0.3 * y.to_numpy() + rng.normal(size=4000)
        copies = hint[:, None] + 0.01 * rng.normal(size=(4000, 300))
        X = X.join(pd.DataFrame(copies).add_prefix("copy"))
    assert held_out(X, y) > 0.99


@pytest.mark.slow
def test_a_wide_linear_problem_is_learnt_as_logistic_regression_learns_it():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(12_000, 300))
    y = X @ rng.normal(size=300) > 0
    peer = LogisticRegression().fit(X[:6000], y[:6000]).score(X[6000:], y[6000:])
    assert held_out(X, y) > peer - 0.02


@pytest.mark.parametrize("levels", [100, 1000])
def test_many_levels_do_not_crowd_out_two_flags_that_decide_a_number(levels):
    rng = np.random.default_rng(0)
    a, b = rng.integers(0, 2, (2, 6000))
    X = pd.DataFrame({"a": a, "b": b, "zip": [f"z{k}" for k in rng.integers(0, levels, 6000)]})
    y = (a ^ b) + 0.1 * rng.normal(size=6000)
    assert PolytopeRegressor().fit(X[:3000], y[:3000]).score(X[3000:], y[3000:]) > 0.9
