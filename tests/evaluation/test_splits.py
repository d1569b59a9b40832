"""Which rows stay together, and which are held out."""

import numpy as np
import pandas as pd
import pytest

from polycarve.errors import PolycarveError
from polycarve.evaluation.splits import StreamSplit, assign_folds
from polycarve.tables.schema import Column

NUMBER, WHOLE, LEVEL = Column("x"), Column("n", integer=True), Column("c", "category")


def spread(columns, X, **options):
    """Return the share of the repeated rows whose copies lie in several folds."""
    folds = assign_folds(columns, list(X.T.astype(float)), np.arange(len(X)) % 2, **options)
    by_row = pd.Series(folds.number).groupby(np.unique(X, axis=0, return_inverse=True)[1].ravel())
    return (by_row.nunique() > 1)[by_row.size() > 3].mean()


@pytest.mark.parametrize(
    ("columns", "make"),
    [
        ([NUMBER] * 3, lambda rng: rng.normal(size=(300, 3)).repeat(10, axis=0)),
        ([NUMBER], lambda rng: rng.normal(size=(300, 1)).repeat(4, axis=0)),
        ([WHOLE] * 4, lambda rng: rng.integers(99, size=(300, 4))[rng.integers(300, size=2000)]),
        ([LEVEL] * 12, lambda rng: rng.integers(4, size=(300, 12)).repeat(5, axis=0)),
    ],
)
def test_accidental_copies_stay_together(columns, make):
    assert spread(columns, make(np.random.default_rng(0))) == 0


@pytest.mark.parametrize(
    ("columns", "make"),
    [
        ([LEVEL], lambda rng: rng.integers(1000, size=(6000, 1))),
        ([WHOLE] * 10, lambda rng: rng.integers(2, size=(6000, 10))),
        ([LEVEL, LEVEL, NUMBER], lambda rng: rng.integers(900, size=(6000, 1)) // [1, 3, 2]),
        ([NUMBER] * 3, lambda rng: rng.normal(size=(150, 3)).repeat(40, axis=0)),
    ],
)
def test_rows_that_new_data_will_repeat_are_split(columns, make):
    assert spread(columns, make(np.random.default_rng(0))) > 0.95


def test_the_folds_of_recurring_rows_do_not_mirror_each_others_noise():
    rng = np.random.default_rng(0)
    shop, y = rng.integers(400, size=16_000), rng.integers(2, size=16_000)
    folds = assign_folds([LEVEL], [shop.astype(float)], y)
    means = [
        pd.Series(y[rows]).groupby(shop[rows]).mean() for rows in (folds.held(0), folds.train(0))
    ]
    assert abs(means[0].corr(means[1])) < 0.15


def test_classes_are_spread_evenly_in_any_order_of_rows():
    rng = np.random.default_rng(0)
    x, y, order = rng.normal(size=1000), (np.arange(1000) < 10).astype(int), rng.permutation(1000)
    folds = assign_folds([NUMBER], [x], y)
    assert np.bincount(folds.number[y == 1]).tolist() == [2] * 5
    assert (assign_folds([NUMBER], [x[order]], y[order]).number == folds.number[order]).all()
    assert (assign_folds([NUMBER], [x], y, seed=1).number != folds.number).any()


def test_a_group_stays_together_in_memory_and_in_a_stream():
    rng = np.random.default_rng(0)
    who, x = rng.integers(500, size=3000), rng.normal(size=3000)
    keys = who.astype(np.uint64)
    folds = assign_folds([NUMBER], [x], x, is_class=False, groups=keys)
    held = StreamSplit(0).held([x], rng.random(3000), keys)
    for sides in (folds.number, held):
        assert pd.Series(sides).groupby(who).nunique().max() == 1
    assert 0.05 < held.mean() < 0.15


def test_in_time_order_only_earlier_rows_are_learnt_from():
    rng = np.random.default_rng(0)
    time = rng.integers(90, size=2000).astype(float)
    folds = assign_folds([NUMBER], [time], np.zeros(2000, int), time=time)
    assert time[folds.held(0)].max() == time.max() and 0.18 < folds.held(0).mean() < 0.22
    for fold in range(folds.count):
        assert time[folds.train(fold)].max() < time[folds.held(fold)].min()
    held = StreamSplit.from_sample([], [], np.ones(2000), time, 0).held([], time, time=time)
    assert time[~held].max() < time[held].min() and 0.08 < held.mean() < 0.12
    with pytest.raises(PolycarveError, match="same time"):
        assign_folds([NUMBER], [time], np.zeros(2000, int), time=0 * time)
