"""Default fits on tables that a small net labels exactly, but that greedy steps would miss."""

import numpy as np
import pytest

from polycarve import PolytopeClassifier, PolytopeRegressor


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


def three_wedges(rng, rows):
    X = rng.normal(size=(rows, 12))
    sums = X[:, :9] + X[:, 1:10] - X[:, 3:]
    return X, (sums > -0.2).reshape(-1, 3, 3).all(axis=2).any(axis=1)


def late_delivery(rng, rows, columns=8):
    """Ordered, delivered and due, in days. No date says anything by itself."""
    X = rng.normal(size=(rows, columns))
    X[:, 0] = rng.integers(15_000, 19_000, rows)
    X[:, 1:3] = X[:, :1] + rng.integers(30, size=(rows, 2))
    return X, X[:, 1] > X[:, 2]


def withdrawal(rng, rows):
    """A balance before and after."""
    X = rng.normal(size=(rows, 8))
    X[:, 0] = np.exp(X[:, 0] + 9)
    X[:, 1] = X[:, 0] + 200 * X[:, 1]
    return X, (X[:, 0] - X[:, 1] > 100) | (X[:, 2] > 1.5)


@pytest.mark.parametrize(
    ("table", "rows", "wrong", "size", "error"),
    [
        (two_long_sums, 5000, 0.0, 24, 0.01),
        (two_checklists, 5000, 0.05, 18, 0.005),
        (six_of_ten, 5000, 0.05, 13, 0.005),
        (ten_grades, 600, 0.0, 46, 0.06),
        (three_wedges, 5000, 0.03, 50, 0.03),
        (late_delivery, 600, 0.0, 5, 0.001),
        (withdrawal, 5000, 0.05, 8, 0.005),
    ],
)
def test_the_true_net_is_nearly_found(table, rows, wrong, size, error):
    rng = np.random.default_rng(0)
    X, y = table(rng, rows)
    model = PolytopeClassifier().fit(X, y ^ (rng.random(rows) < wrong))
    assert model.score(*table(rng, 10_000)) > 1 - error
    assert model.net_.size < 1.75 * size


@pytest.mark.parametrize("mean", [60, 30_000])
@pytest.mark.parametrize("combine", ["first", "auto"])
def test_a_duration_is_read_from_a_year_of_timestamps(combine, mean):
    rng = np.random.default_rng(0)
    start = rng.integers(1_600_000_000, 1_630_000_000, 3000)
    seconds = rng.exponential(mean, 3000).round()
    X = np.column_stack([start, start + seconds, rng.normal(size=3000)])
    net = PolytopeClassifier(5, combine).fit(X, seconds > mean * 2 / 3).net_
    (plane,) = net.planes
    assert sorted(term.weight for term in plane.terms) == [-1, 1]
    assert abs(plane.threshold) == pytest.approx(mean * 2 / 3, rel=0.02)


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_a_gap_between_twins_keeps_to_the_limits(combine):
    X, y = late_delivery(np.random.default_rng(0), 1000)
    assert PolytopeClassifier(combine=combine).fit(X, y).score(X, y) == 1
    single = PolytopeClassifier(20, combine, max_terms=1).fit(X, y).net_
    assert single.size <= 20 and all(len(plane.terms) == 1 for plane in single.planes)
    rising = PolytopeClassifier(20, combine, monotonic_cst=[0, 0, 1, 0, 0, 0, 0, 0]).fit(X, y)
    later = X + np.eye(8)[2] * 10
    assert (rising.predict_proba(later)[:, 1] >= rising.predict_proba(X)[:, 1]).all()


@pytest.mark.parametrize("combine", ["auto", "first"])
@pytest.mark.parametrize("trend", [0, 0.01])
def test_a_gap_between_twins_is_read_in_later_years_and_held_to_its_range(combine, trend):
    rng = np.random.default_rng(0)
    X, _ = late_delivery(rng, 2000, columns=4)
    days = X[:, 1] - X[:, 0]
    y = 3 * days + 2 * np.maximum(days - 20, 0) + trend * (X[:, 0] - 19_000) + X[:, 3]
    model = PolytopeRegressor(32, combine).fit(X, y + rng.normal(size=2000))
    later = np.array([[25_000, 25_000 + gap, 25_015, 0] for gap in (10, 1e9, -1e9)])
    ordinary, late, early = model.predict(later)
    assert model.net_.size <= 32
    assert ordinary == pytest.approx(30, abs=4)
    assert y.min() - 10 < early < ordinary < late < y.max() + 10


def test_a_step_beside_a_line_is_found_exactly():
    X = np.random.default_rng(0).uniform(0, 10, (3000, 4)).round(2)
    y = 5 * (X[:, 0] > 4) + X[:, 1]
    model = PolytopeRegressor().fit(X[:2000], y[:2000])
    assert model.net_.size <= 5
    np.testing.assert_allclose(model.predict(X), y, atol=0.02)


def test_twins_are_read_among_screened_terms():
    X, y = late_delivery(np.random.default_rng(0), 1500, columns=258)
    assert PolytopeClassifier().fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.99
