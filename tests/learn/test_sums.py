"""Scorecards, formulas, model trees and whole-number cards, on tables whose truth is known."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.tree import DecisionTreeRegressor

from polycarve import PolytopeClassifier, PolytopeRegressor, parse_rules
from polycarve.learn.families.whole_points import _whole_points


def table(rows, seed):
    """Return columns, and a score with a slope, a bend, a level, a step and an interaction."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(0, 10, (rows, 5)).round(2), columns=[*"abcd", "noise"])
    X["kind"] = rng.choice([*"pqrs"], rows)
    score = 0.3 * X.a - 0.6 * np.minimum(X.b, 4) + X.kind.isin(["p", "q"]) + 1.5 * (X.c > 7)
    return X, (score + 1.5 * ((X.d > 5) & (X.kind == "r")) - 1).to_numpy()


def labelled(rows, seed):
    X, score = table(rows, seed)
    return X, np.random.default_rng(seed + 100).random(rows) < expit(score), expit(score)


def test_the_default_is_a_small_scorecard_near_the_best_possible():
    (X, y, _), (X_test, y_test, truth) = labelled(4000, 0), labelled(20_000, 1)
    net = PolytopeClassifier(random_state=0).fit(X, y).net_
    assert not net.is_ordered and net.size <= 40
    assert log_loss(y_test, net.predict_proba(X_test)) < 1.02 * log_loss(y_test, truth)
    assert (parse_rules(net.rules(full=True)).points(X_test) == net.points(X_test)).all()


@pytest.mark.parametrize("Model", [PolytopeClassifier, PolytopeRegressor])
@pytest.mark.parametrize("seed", range(2))
def test_columns_of_noise_stay_off_the_card_of_a_long_table(Model, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60_000, 16))
    y = X[:, 0] - 0.5 * X[:, 1] + np.abs(X[:, 2]) + 0.1 * X[:, 3] + rng.logistic(size=len(X))
    net = Model(random_state=0).fit(X, y > 1 if Model is PolytopeClassifier else y).net_
    assert np.flatnonzero(net.feature_importances_).tolist() == [0, 1, 2, 3]


def test_a_formula_without_noise_is_recovered_with_its_own_digits():
    X, _ = table(500, 0)
    net = PolytopeRegressor(random_state=0).fit(X, 7 + 2.5 * X.a - 0.125 * X.c).net_
    (formula,) = net.sums
    assert (formula.constant, [term.weight for term in formula.terms]) == (7, [2.5, -0.125])
    assert net.size == 3


def test_an_oblique_ramp_is_found():
    X, _ = table(3000, 0)
    truth = 2 * np.maximum(X.a - 0.5 * X.b + 0.8 * X.d - 6, 0)
    y = truth + np.random.default_rng(0).normal(0, 0.3, len(X))
    model = PolytopeRegressor(max_size=8, random_state=0).fit(X, y)
    assert np.abs(model.predict(X) - truth).mean() < 0.03


@pytest.mark.parametrize("unit", [1e-12, 1.0, 1e15])
def test_the_targets_unit_does_not_matter(unit):
    (X, score), (X_test, truth) = table(1500, 0), table(2000, 1)
    y = score + np.random.default_rng(0).normal(0, 0.3, len(X))
    model = PolytopeRegressor(random_state=0).fit(X, unit * (y + 1000))
    assert np.abs(model.predict(X_test) / unit - 1000 - truth).mean() < 0.08


def test_a_wild_cell_counts_as_the_largest_seen():
    X, score = table(1000, 0)
    model = PolytopeRegressor(random_state=0).fit(X, score)
    wild, largest = (model.predict(X.assign(a=value)) for value in (1e9, X.a.max()))
    np.testing.assert_allclose(wild, largest, atol=0.05)


def test_many_classes_do_as_well_as_logistic_regression():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(12_000, 8)), rng.normal(size=(8, 5)) * (rng.random((8, 5)) < 0.4)
    y = (softmax(2 * X @ weights, axis=1).cumsum(axis=1) < rng.random((len(X), 1))).sum(axis=1)
    models = PolytopeClassifier(random_state=0), LogisticRegression()
    ours, theirs = (
        log_loss(y[2000:], m.fit(X[:2000], y[:2000]).predict_proba(X[2000:])) for m in models
    )
    assert ours < 1.02 * theirs


@pytest.mark.parametrize("combine", ["vote", "first"])
@pytest.mark.parametrize("outcomes", ["sums", "constant"])
@pytest.mark.parametrize("size", [1, 2, 5, 13, 40])
def test_every_limit_holds(combine, outcomes, size):
    X, score = table(600, size)
    limits = {"max_size": size, "max_terms": 2, "max_regions": 3, "monotonic_cst": {"b": 1, "c": 1}}
    net = PolytopeRegressor(combine=combine, outcomes=outcomes, **limits).fit(X, score).net_
    assert net.size <= size and len(net.regions) <= 3 and net.is_ordered == (combine == "first")
    assert all(len(plane.terms) <= 2 for plane in net.planes)
    assert outcomes == "sums" or not any(part.terms or part.ramps for part in net.sums)
    for column in "bc":
        curves = np.array([net.predict(X.assign(**{column: v})) for v in np.linspace(-1, 11, 25)])
        assert np.diff(curves, axis=0).min() > -1e-9


def test_a_model_tree_beats_a_regression_tree_of_its_size():
    (X, _), (X_test, _) = table(2000, 0), table(2000, 1)
    X, X_test = X[[*"abc"]], X_test[[*"abc"]]
    y, truth = (np.where(own.a > 5, 30 + 2 * own.b, own.c) for own in (X, X_test))
    models = (
        PolytopeRegressor(combine="first", max_size=16),
        DecisionTreeRegressor(max_leaf_nodes=6),
    )
    ours, theirs = (np.median(np.abs(m.fit(X, y).predict(X_test) - truth)) for m in models)
    assert ours < 0.1 * theirs


def test_a_whole_number_card_adds_up_on_paper():
    (X, y, _), (X_test, y_test, truth) = labelled(3000, 0), labelled(10_000, 1)
    net = PolytopeClassifier(whole_points=True, max_regions=7, random_state=0).fit(X, y).net_
    points = [part.constant for part in net.sums]
    assert len(net.regions) == len(points) == 7 and {*points} <= {*range(1, 10)}
    assert all(len(region.conditions) == 1 for region in net.regions)
    risks = net.predict_proba(X_test)[:, 1]
    assert roc_auc_score(y_test, risks) > roc_auc_score(y_test, truth) - 0.03
    assert risks.mean() == pytest.approx(truth.mean(), abs=0.02)


def test_a_line_that_is_not_worth_a_point_leaves_a_sound_scale():
    points, scale = _whole_points(np.array([0.01]), np.eye(1))
    assert points.tolist() == [0] and 0 < scale < np.inf


@pytest.mark.parametrize("bent", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_no_bend_lies_outside_its_columns_range(seed, bent):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 10, (1000, 3))
    # A ramp that starts outside the range can pass for a straight line, so both shapes are tried.
    effect = np.abs(X[:, 0] - 3) if bent else X[:, 0]
    y = effect + (X[:, 1] > 5) * X[:, 2] + rng.normal(0, 0.1, 1000)
    net = PolytopeRegressor().fit(X, y).net_
    planes = [net.planes[ramp.plane] for part in net.sums for ramp in part.ramps]
    knots = [plane.threshold / plane.terms[0].weight for plane in planes if len(plane.terms) == 1]
    assert all(0 < knot < 10 for knot in knots)
    if bent:
        assert knots


def test_another_seed_changes_few_labels():
    (X, y, _), (X_test, _, _) = labelled(2500, 0), labelled(5000, 1)
    first, second = (PolytopeClassifier(random_state=s).fit(X, y).predict(X_test) for s in (0, 1))
    assert (first != second).mean() < 0.04


def test_a_large_size_is_spent_on_averaging_and_keeps_every_limit():
    (X, y, _), (X_test, y_test, truth) = labelled(1500, 0), labelled(10_000, 1)
    limits = {"max_size": 256, "max_regions": 30, "monotonic_cst": {"a": 1}, "positive": True}
    net = PolytopeClassifier(random_state=0, **limits).fit(X, y).net_
    assert net.size <= 256 and len(net.regions) <= 30
    assert log_loss(y_test, net.predict_proba(X_test)) < 1.05 * log_loss(y_test, truth)
    risks = [net.predict_proba(X.assign(a=value))[:, 1] for value in range(11)]
    assert np.diff(risks, axis=0).min() > -1e-9


def test_the_search_goes_on_while_the_signal_is_spread_over_many_levels():
    shops = np.arange(700).repeat(12)
    X = pd.DataFrame({"shop": [f"s{shop}" for shop in shops]})
    assert PolytopeClassifier(random_state=0).fit(X, shops % 2).score(X, shops % 2) > 0.99
