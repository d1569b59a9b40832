"""Default fits on tables that a small net labels exactly, but that greedy steps would miss."""

import numpy as np
import pytest

from polycarve import PolytopeClassifier


def two_long_sums(rng, rows):
    X = rng.normal(size=(rows, 30))
    return X, (X[:, :10].sum(axis=1) > -1.5) & (X[:, 10:20].sum(axis=1) > -1.5)


def two_checklists(rng, rows):
    X = rng.integers(2, size=(rows, 24))
    return X, (X[:, :7].sum(axis=1) > 2) & (X[:, 7:14].sum(axis=1) > 2)


def six_of_ten(rng, rows):
    X = (rng.normal(size=(rows, 20)) > 0).astype(int)
    return X, X[:, :10].sum(axis=1) > 5


def ten_grades(rng, rows):
    X = rng.normal(size=(rows, 8))
    return X, np.digitize(X[:, 0] + X[:, 1], np.linspace(-2, 2, 9))


@pytest.mark.parametrize(
    ("table", "rows", "wrong", "size", "error"),
    [
        (two_long_sums, 5000, 0.0, 24, 0.01),
        (two_checklists, 5000, 0.05, 18, 0.005),
        (six_of_ten, 5000, 0.05, 13, 0.005),
        (ten_grades, 600, 0.0, 37, 0.06),
    ],
)
@pytest.mark.parametrize("seed", [0, 2])
def test_the_true_net_is_nearly_found(table, rows, wrong, size, error, seed):
    rng = np.random.default_rng(seed)
    X, y = table(rng, rows)
    model = PolytopeClassifier().fit(X, y ^ (rng.random(rows) < wrong))
    assert model.score(*table(rng, 10_000)) > 1 - error
    assert model.net_.size < 1.5 * size
