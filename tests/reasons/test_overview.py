import numpy as np
import pytest
from nets import (
    KINDS,
    random_net,
    random_rows,
    reference_index,
    reference_points,
    reference_regions,
)

from polycarve import PolycarveError, PolytopeNet, overview
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane, Term, Value
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

COLUMNS = (Column("idle"), Column("x"))
STUMP = PolytopeNet(
    COLUMNS,
    ("no", "yes"),
    (Plane((Term(Value(1), 1.0),), 0.0),),
    (Region((Condition(0),), Label(1)),),
)


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_support_and_precision_match_counting_by_hand(combine):
    net = random_net(3, combine)
    X = random_rows(net, 300)
    y = np.random.default_rng(0).integers(3, size=300)
    seen = overview(net, [decode(net.columns, row) for row in X], net.classes_[y])
    assert seen.accuracy == np.mean([reference_index(net, row) for row in X] == y)
    inside = net.members(X, encoded=True)
    for r, rule in enumerate(seen.rules[: len(net.regions)]):
        rows = inside[:, r] if combine == "vote" else inside[:, r] & ~inside[:, :r].any(axis=1)
        votes = (net.rule_constants() if combine == "vote" else net.rule_probabilities())[r + 1]
        assert (rule.number, rule.support) == (r + 1, rows.sum())
        assert rule.precision == (np.mean(y[rows] == votes.argmax()) if rows.any() else None)


def test_importance_is_the_chance_that_a_shuffle_changes_the_label():
    X = np.column_stack([np.arange(10), np.arange(10) - 6.5])
    seen = overview(STUMP, X)
    assert seen.importance == {"x": pytest.approx(2 * 0.3 * 0.7, abs=0.01), "idle": 0}
    assert seen.accuracy is None and "otherwise" in str(seen)


def test_a_missing_label_is_left_out_and_a_strange_one_is_wrong():
    seen = overview(STUMP, np.ones((3, 2)), ["yes", None, "maybe"])
    assert (seen.accuracy, seen.rules[0].support, seen.rules[0].precision) == (0.5, 3, 0.5)
    with pytest.raises(PolycarveError, match="one label a row"):
        overview(STUMP, np.ones((3, 2)), ["yes"])


def test_a_net_with_no_rules():
    seen = overview(PolytopeNet(COLUMNS, ("only",)), np.ones((4, 2)), ["only"] * 4)
    assert [(rule.number, rule.support, rule.precision) for rule in seen.rules] == [(0, 4, 1.0)]
    assert seen.importance == {"idle": 0, "x": 0}


@pytest.mark.parametrize("kind", ["card-number", "tree-number"])
def test_a_regressor_gets_each_rules_error(kind):
    net = random_net(3, **KINDS[kind])
    X = random_rows(net, 200)
    errors = np.random.default_rng(0).normal(size=200)
    errors[:20] = np.nan
    y = [reference_points(net, row)[0] + error for row, error in zip(X, errors, strict=True)]
    seen = overview(net, [decode(net.columns, row) for row in X], y)
    assert seen.accuracy is None and seen.rmse == pytest.approx(np.nanmean(errors**2) ** 0.5)
    for rule in seen.rules:
        region = net.numbered_region(rule.number)
        rows = np.array([any(r is region for r in reference_regions(net, row)) for row in X])
        assert rule.support == rows.sum()
        if rows[20:].any():
            assert rule.rmse == pytest.approx(np.nanmean(errors[rows] ** 2) ** 0.5)
    assert "Mean change of the prediction" in str(seen)
