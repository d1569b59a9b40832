"""The held-out score and steadiness, which fit a model again on other rows."""

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from polycarve import PolycarveError, PolytopeClassifier, held_out_score, parse_rules, steadiness
from polycarve.evaluation.linear import linear_net
from polycarve.tables.schema import Column


def recording(seen, rules):
    """Return an estimator that notes each table, and learns the rules that `rules` gives for it."""

    class Recording(PolytopeClassifier):
        def fit(self, table):
            seen.append(table)
            self.net_ = parse_rules(rules(table))
            return self

    return Recording()


def test_held_out_rows_and_their_copies_take_no_part_in_the_fit():
    x, seen = np.tile(np.arange(50) + 0.5, 3), []
    estimator = recording(seen, lambda _: "1 if x > 21\notherwise 0")
    score = held_out_score(estimator, pl.DataFrame({"x": x}), (x > 21).astype(int))
    assert (score.accuracy, score.rows, len(seen)) == (1, 150, 5)
    kept = [np.unique(table.frame.numbers(0), return_counts=True) for table in seen]
    assert [counts.tolist() for _, counts in kept] == [[3] * 40] * 5
    assert set(np.unique([values for values, _ in kept], return_counts=True)[1]) == {4}


def test_fits_that_differ_only_in_level_have_an_auc_of_one_half():
    rng = np.random.default_rng(0)
    X, y = pl.DataFrame({"x": rng.normal(size=53)}), (rng.random(53) < 0.6).astype(int)
    rules = "columns: x\nclasses: 0, 1\notherwise 1 (p = {:.6f})".format
    assert held_out_score(recording([], lambda table: rules(table.target.mean())), X, y).auc == 0.5


def test_steadiness_counts_what_returns_and_what_changes():
    rng, seen = np.random.default_rng(0), []
    X = pl.DataFrame({"a": rng.normal(size=400), "b": rng.normal(size=400)})
    fits = ["a > 1", "a > 1.01", "a > 1", "b > 1", "a > 0"]
    estimator = recording(seen, lambda _: f"columns: a, b\n1 if {fits[len(seen) - 1]}\nelse 0")
    groups = np.arange(400) // 4
    found = steadiness(estimator, X, rng.integers(0, 2, 400), groups=groups, resamples=4)
    assert found.columns == {"a": 0.75, "b": 0.25} and found.rules == {1: 0.5}
    a, b = X["a"], X["b"]
    assert found.changes[1:] == pytest.approx(
        [0, ((a > 1) != (b > 1)).mean(), ((a > 1) != (a > 0)).mean()]
    )
    for table in seen[1:]:  # whole groups are drawn, and a group drawn twice has twice the weight
        assert table.weights.sum() == 400 and 200 < table.rows < 300
        assert np.ptp(table.weights.reshape(-1, 4), axis=1).max() == 0


def test_the_linear_model_is_least_squares_where_rows_are_plenty():
    rng = np.random.default_rng(0)
    cells = np.column_stack([rng.normal(50, 9, 2000), rng.integers(0, 3, 2000)])
    y, w = 2 * cells[:, 0] + 7 * (cells[:, 1] == 1) + rng.normal(size=2000), rng.random(2000)
    columns = Column("x"), Column("kind", "category", levels=("p", "q", "r"))
    dummies = np.column_stack([cells[:, 0], cells[:, 1] == 1, cells[:, 1] == 2])
    peer = LinearRegression().fit(dummies, y, w).predict(dummies)
    assert linear_net(columns, cells, y, w).predict(cells, True) == pytest.approx(peer, abs=0.05)


def test_a_finished_model_cannot_be_fitted_again():
    with pytest.raises(PolycarveError, match="use evaluate"):
        held_out_score(parse_rules("1 if x > 0\nelse 0"), [[1]], [1])
