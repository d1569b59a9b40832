"""A rare class must get its own labels, not only a ranking."""

import numpy as np
import pytest
from scipy.stats import norm

from polycarve import PolytopeClassifier


def corner(rows, share, seed, blur=0.0):
    """A class in the corner of two planes, which holds `share` of the rows."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    sums = np.column_stack([(X[:, 0] + X[:, 1]) / 2**0.5, X[:, 2]])
    return X, (sums + blur * rng.normal(size=sums.shape) > norm.isf(share**0.5)).all(axis=1)


def errors_left(X, y, fresh, truth, **options):
    """Return the errors as a share of those that the majority's label makes."""
    model = PolytopeClassifier(**options).fit(X, y)
    return (model.predict(fresh) != truth).sum() / truth.sum()


def test_planes_lie_close_to_a_sharp_class():
    fresh = corner(200_000, 0.01, 99)
    left = [errors_left(*corner(20_000, 0.01, s), *fresh) for s in range(2)]
    assert np.mean(left) < 0.05


def test_far_better_labels_outweigh_a_little_auc():
    fresh = corner(100_000, 0.03, 99, blur=0.15)
    left = [errors_left(*corner(3000, 0.03, s, blur=0.15), *fresh) for s in range(3)]
    assert np.mean(left) < 0.65


@pytest.mark.slow
def test_a_long_table_is_sampled_near_a_sharp_class():
    fresh = corner(2_000_000, 0.0003, 99)
    left = [errors_left(*corner(400_000, 0.0003, s), *fresh) for s in range(3)]
    assert max(left) < 0.17
