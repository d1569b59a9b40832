"""Repeats are learnt from, while copies, groups and later rows do not vouch for a model."""

import numpy as np
import pandas as pd
import pytest

from polycarve import PolytopeClassifier, PolytopeRegressor


def held_out(X, y, estimator=PolytopeClassifier):
    half = len(y) // 2
    return estimator().fit(X[:half], y[:half]).score(X[half:], y[half:])


def test_a_level_that_decides_the_label_is_learnt():
    shop = np.random.default_rng(0).integers(0, 101, 8000)
    assert held_out(pd.DataFrame({"shop": [f"s{k}" for k in shop]}), shop % 2) == 1


def test_a_level_that_decides_the_number_is_learnt():
    rng = np.random.default_rng(0)
    shop, takings = rng.integers(0, 101, 6000), rng.normal(size=101)
    X = pd.DataFrame({"shop": [f"s{k}" for k in shop]})
    assert held_out(X, takings[shop], PolytopeRegressor) > 0.99


@pytest.mark.parametrize("flags", [7, 8])
def test_an_and_of_many_flags_is_learnt(flags):
    X = np.random.default_rng(0).integers(0, 2, (20_000, flags))
    assert held_out(X, X.all(axis=1)) == 1


@pytest.mark.parametrize(("code", "options"), [(-99999, {}), (0.5, {"special": {"a": [0.5]}})])
def test_a_special_code_gets_its_own_effect(code, options):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(4000, 2)), columns=["a", "b"])
    coded = rng.random(4000) < 0.3
    X, y = X.assign(a=X.a.mask(coded, code)), np.where(coded, X.b > 0, X.a + X.b > 0.3)
    model = PolytopeClassifier(**options).fit(X[:2000], y[:2000])
    assert model.net_.columns[0].special == (code,) and model.score(X[2000:], y[2000:]) > 0.98


def coin_tosses(visits):
    """Each person's label is a coin toss, and their measurements recur at every visit."""
    rng = np.random.default_rng(0)
    who = np.arange(60).repeat(visits)
    X = pd.DataFrame(rng.normal(size=(60, 4))[who]).add_prefix("v")
    return X, rng.integers(2, size=60)[who], who


def lowest_error(model):
    return min(entry.error for entry in model.path_)


def test_copies_of_a_row_do_not_vouch_for_each_other():
    X, y, _ = coin_tosses(5)
    assert lowest_error(PolytopeClassifier().fit(X, y)) > 0.3


def test_a_group_stays_on_one_side_when_the_size_is_chosen():
    X, y, who = coin_tosses(10)
    X["reading"] = np.random.default_rng(1).normal(size=len(y))
    assert lowest_error(PolytopeClassifier().fit(X, y)) < 0.2
    given = PolytopeClassifier().fit(X, y, groups=who)
    named = PolytopeClassifier().fit(X.assign(k=who), y, groups="k")
    with pytest.warns(UserWarning, match="identifier that repeats"):
        found = PolytopeClassifier().fit(X.assign(patient_id=who), y)
    assert lowest_error(given) > 0.3 and given.net_ == named.net_ == found.net_


def test_with_a_time_the_size_is_chosen_on_the_latest_rows():
    rng = np.random.default_rng(0)
    X, day = rng.normal(size=(1500, 3)), np.arange(1500)
    y = np.where(day < 900, X[:, 0] > 0, rng.random(1500) < 0.5)
    assert lowest_error(PolytopeClassifier().fit(X, y)) < 0.25
    assert lowest_error(PolytopeClassifier().fit(X, y, time=day)) > 0.4
