"""Intervals on simulated tables, measured on many new rows."""

from dataclasses import replace

import numpy as np
import pytest

from polycarve import PolytopeRegressor
from polycarve.learn import fit

COVERAGES = np.array([0.5, 0.8, 0.9, 0.95])


def covered(model, X, y):
    bounds = (model.predict_interval(X, coverage).T for coverage in COVERAGES)
    return np.array([np.mean((low <= y) & (y <= high)) for low, high in bounds])


def plane(rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (rows, 3))
    return X, 3 * X[:, 0] + X[:, 1] + 0.3 * rng.normal(size=rows)


@pytest.mark.parametrize("flaw", ["noise", "bias"])
def test_the_intervals_are_the_refits_when_the_folds_are_worse(monkeypatch, flaw):
    fit_interval = fit.fit_interval

    def with_worse_folds(net, matrix, by_fold):
        error = np.random.default_rng(0).normal(0, 0.3, by_fold.shape) if flaw == "noise" else 0.3
        return fit_interval(net, matrix, by_fold + error)

    monkeypatch.setattr(fit, "fit_interval", with_worse_folds)
    model = PolytopeRegressor().fit(*plane(2900, 0))
    assert covered(model, *plane(20_000, 1)) == pytest.approx(COVERAGES, abs=0.03)


@pytest.mark.parametrize("rows", [18, 40])
def test_a_few_rows_give_intervals_that_hold_on_average(rows):
    new = plane(1000, 99)
    each = [covered(PolytopeRegressor().fit(*plane(rows, seed)), *new) for seed in range(20)]
    assert np.mean(each, axis=0) == pytest.approx(COVERAGES, abs=0.07)


@pytest.mark.parametrize("miss", [1 / 3, 2 / 3, 1 / 7])
def test_rows_that_all_miss_by_one_amount_stay_inside(monkeypatch, miss):
    X = np.random.default_rng(0).integers(0, 50, (600, 2))
    fit_interval = fit.fit_interval

    def with_a_rounded_refit(net, matrix, by_fold):
        target = net.predict(matrix.table.frame)[matrix.table_rows] + miss
        return fit_interval(net, replace(matrix, target=target), 0 * by_fold + target - 0.7)

    monkeypatch.setattr(fit, "fit_interval", with_a_rounded_refit)
    model = PolytopeRegressor().fit(X, 7.0 * X.sum(axis=1))
    assert covered(model, X, model.predict(X) + miss).min() == 1
