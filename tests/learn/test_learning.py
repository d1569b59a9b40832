"""What the learner finds, on tables whose answer is known."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from samples import mixed_table, wedge
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

from polycarve import PolytopeClassifier, parse_rules
from polycarve.model.text import format_conditions

both = pytest.mark.parametrize("combine", ["first", "vote"])


def held_out(X, y, train, **options):
    return PolytopeClassifier(**options).fit(X[:train], y[:train]).score(X[train:], y[train:])


def test_a_wedge_is_found_with_its_own_terms():
    X, y = wedge(2000)
    net = PolytopeClassifier(8).fit(X, y).net_
    assert sorted(sorted(t.input.column for t in p.terms) for p in net.planes) == [[0, 1], [0, 2]]
    assert len(net.regions) == 1 and (net.predict(X) == y).mean() > 0.995


@pytest.mark.parametrize("combine", ["first", "auto"])
@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[1e-7], [2e-7], [8e-7], [9e-7]], [0, 0, 1, 1]),
        ([[1], [2], [3], [np.nan], [np.nan], [np.nan]], [0, 0, 0, 1, 1, 1]),
        ([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]),
        ([[16777216], [16777217]], [0, 1]),
        ([[-1e300], [0], [1e300]], [0, 1, 2]),
    ],
)
def test_small_exact_tables(X, y, combine):
    model = PolytopeClassifier(combine=combine).fit(X * 10, y * 10)
    assert model.predict(X).tolist() == parse_rules(str(model.net_)).predict(X).tolist() == y


@both
@pytest.mark.parametrize(
    ("X", "y"),
    [
        (np.arange(10)[:, None], [5] * 10),
        (np.ones((10, 2)), [5] * 7 + [6] * 3),
        (np.arange(20)[:, None], [5] * 19 + [6]),
        (np.full((10, 1), np.nan), [5] * 7 + [6] * 3),
        ([[1.0]], [5]),
    ],
)
def test_nothing_to_learn_gives_no_rules(X, y, combine):
    model = PolytopeClassifier(combine=combine).fit(X, y)
    assert not model.net_.regions and set(model.predict(X)) == {5}


def test_noise_gives_no_rules():
    rng = np.random.default_rng(0)
    net = PolytopeClassifier().fit(rng.normal(size=(1000, 10)), rng.random(1000) < 0.4).net_
    assert not net.regions


def test_the_worst_of_several_seeds_is_good():
    X = np.random.default_rng(0).uniform(-1, 1, (2400, 4))
    y = (X[:, 0] > 0) ^ (X[:, 1] > 0)
    assert min(held_out(X, y, 400, random_state=s) for s in range(3)) > 0.95


@both
@pytest.mark.parametrize("change", ["tiny", "unix time", "sentinels"])
def test_scale_offset_and_sentinels_do_not_matter(change, combine):
    X, y = wedge(4000)
    if change == "tiny":
        X[:, 0] *= 1e-12
    elif change == "unix time":
        X[:, 0] = 1.7e9 + 100 * X[:, 0]
    else:
        X[:1000][np.random.default_rng(1).random((1000, 6)) < 0.01] = -999999
    assert held_out(X, y, 1000, max_size=24, combine=combine) > 0.97


@pytest.mark.parametrize("seed", range(2))
def test_a_cut_far_out_in_a_long_tail(seed):
    X = np.random.default_rng(seed).lognormal(0, 2.5, (12000, 3))
    y = X[:, 1] > np.quantile(X[:, 1], 0.99)
    assert held_out(X, y, 6000) > 0.999


@pytest.mark.slow
def test_wide_tables_many_levels_and_many_classes():
    X, y = wedge(3000, 2000)
    assert held_out(X[:, ::-1], y, 1500, max_size=32) > 0.96
    rng = np.random.default_rng(0)
    sparse = scipy.sparse.random_array((3000, 5000), density=0.01, rng=rng).tolil()
    sparse[:, [4999]] = (y * rng.random(3000))[:, None]
    assert held_out(sparse.tocsr(), y, 1500) > 0.99
    X, y = wedge(30000)
    code = np.where(rng.random(30000) < 0.1, 7, rng.integers(10000, size=30000))
    table = pd.DataFrame(X).assign(code=code.astype(str))
    assert held_out(table, y | (code == 7), 20000, max_size=32) > 0.99
    y = np.arange(1800) % 300
    assert held_out((y + rng.random(1800) / 2)[:, None], y, 1500, max_size=1000) > 0.99


@pytest.mark.slow
@pytest.mark.parametrize(("combine", "size", "least"), [("first", 128, 0.88), ("vote", 700, 0.93)])
def test_digits(combine, size, least):
    X, test, y, truth = train_test_split(*load_digits(return_X_y=True), random_state=0)
    assert PolytopeClassifier(size, combine).fit(X, y).score(test, truth) > least


def test_a_rare_class_is_ranked_and_calibrated():
    X, y = mixed_table(24000, rare=True)
    p = PolytopeClassifier().fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]
    Z = pd.get_dummies(X.fillna({"debt": 15000})).astype(float)
    Z = (Z - Z.mean()) / Z.std()
    linear = LogisticRegression().fit(Z[:4000], y[:4000]).decision_function(Z[4000:])
    assert roc_auc_score(y[4000:], p) > 0.95 * roc_auc_score(y[4000:], linear)
    for rows in np.array_split(p.argsort(kind="stable"), 4):
        assert abs(p[rows].mean() - y[4000:][rows].mean()) < 0.03


@both
def test_no_condition_is_idle(combine):
    X, y = mixed_table(1500, 4)
    net = PolytopeClassifier(60, combine, outcomes="constant").fit(X, y).net_
    decided = net.apply(X)
    assert net.regions and all(region.support > 0 for region in net.regions)
    for plane in {c.plane for region in net.regions for c in region.conditions}:
        regions = [
            replace(r, conditions=tuple(c for c in r.conditions if c.plane != plane))
            for r in net.regions
        ]
        assert (replace(net, regions=tuple(regions)).apply(X) != decided).any()
    counted = net.recount(X, y)
    assert [(r.support, r.precision) for r in counted.regions] == [
        (r.support, r.precision) for r in net.regions
    ]


@both
@pytest.mark.parametrize("size", [None, 16])
def test_monotonic_holds_everywhere_even_against_the_data(combine, size):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 4))
    y = (
        X[:, 0]
        + 1.5 * np.sin(3 * X[:, 0])
        - X[:, 1]
        + X[:, 2] ** 2
        + X[:, 3]
        + rng.normal(size=2000)
        > 1
    )
    model = PolytopeClassifier(size, combine, monotonic_cst=[1, -1, 0, -1]).fit(X, y)
    assert model.score(X, y) > 0.68
    rows = 3 * rng.normal(size=(20000, 4))
    raised = rows + rng.exponential(size=rows.shape) * [1, -1, 0, -1] * (
        rng.random(rows.shape) < 0.5
    )
    for net in (model.net_, *(entry.net for entry in model.path_)):
        assert (net.predict_proba(raised)[:, 1] >= net.predict_proba(rows)[:, 1]).all()
        assert (net.predict(raised) >= net.predict(rows)).all()


@both
@pytest.mark.parametrize(("terms", "regions"), [(1, None), (2, 3), (None, 1)])
def test_limits_on_terms_and_regions(combine, terms, regions):
    X, y = mixed_table(2000)
    model = PolytopeClassifier(40, combine, max_terms=terms, max_regions=regions).fit(X, y)
    assert model.score(X, y) > 0.68
    for net in (model.net_, *(entry.net for entry in model.path_)):
        assert len(net.regions) <= (regions or 150)
        assert all(len(plane.terms) <= (terms or 150) for plane in net.planes)


@pytest.mark.parametrize(
    ("rules", "size"),
    [
        ("1 if x0 + 2 * x1 > 0 and x2 - x0 > 0\notherwise 0", 8),
        ("classes: 0, 1\n+20 for 1 if x0 + 2 * x1 > 0 and x2 - x0 > 0\nbase +10 for 0", None),
    ],
)
def test_rough_rules_are_refined(rules, size):
    X, y = wedge(2000)
    start = parse_rules("columns: x0, x1, x2, x3, x4, x5\n" + rules)
    model = PolytopeClassifier(size, init=rules).fit(X, y)
    assert (start.predict(X) == y).mean() < 0.87 and model.score(X, y) > 0.98
    assert model.net_.combine == start.combine


def test_fixed_rules_stay_and_the_rest_is_learned():
    X, y = mixed_table(2000)
    rules = '1 if debt > 9000\n1 if job = "pilot"\n0 if age > 70.25 and job = "none"\notherwise 0'
    model = PolytopeClassifier(30, init=rules, fixed=[2, 3]).fit(X, y)
    net = model.net_
    assert [format_conditions(net, r.conditions) for r in net.regions[:2]] == [
        'job = "pilot"',
        'age > 70.25 and job = "none"',
    ]
    assert [r.outcome.index for r in net.regions[:2]] == [1, 0]
    assert net.size <= 30 and model.score(X, y) > 0.8
    assert (net.predict_proba(X).argmax(axis=1) == net.predict(X)).all()


@pytest.mark.parametrize("given_as", [str, parse_rules])
def test_typed_rules_that_state_no_fill_take_the_median(given_as):
    X, y = mixed_table(500)
    rules = "missing: debt = 0\n1 if age < 21 and debt < 100\notherwise 0"
    net = PolytopeClassifier(16, init=given_as(rules), fixed=[1]).fit(X, y).net_
    fills = {column.name: column.fill for column in net.columns}
    assert fills["debt"] == 0 and abs(fills["age"] - X.age.median()) <= 0.5


def test_rules_rank_the_risk_when_none_beats_the_majority():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 3))
    y = rng.random(3000) < np.where(X[:, 1] > 0, 0.35, 0.05)
    model = PolytopeClassifier(4).fit(X, y)
    assert model.net_.used_columns == (1,) and roc_auc_score(y, model.predict_proba(X)[:, 1]) > 0.7


@both
def test_a_class_of_no_weight_is_never_given(combine):
    X, y = mixed_table(60, 3)
    model = PolytopeClassifier(13, combine, class_weight={0: 0}).fit(X, y)
    assert set(model.predict(X)) == {1, 2}


@pytest.mark.parametrize("size", [14, 120])
def test_fixed_votes_keep_their_points(size):
    X, y = mixed_table(4000)
    rules = 'classes: 0, 1\n+20 for 1 if job = "none"\n+5 for 0 if age > 60\nbase +1 for 0'
    model = PolytopeClassifier(size, init=rules, fixed=[1]).fit(X[:2000], y[:2000])
    net = model.net_
    assert format_conditions(net, net.regions[0].conditions) == 'job = "none"'
    assert net.rule_constants()[1].tolist() == [0, 20] and net.size <= size
    assert model.score(X[2000:], y[2000:]) > (0.7 if size < 20 else 0.82)


@pytest.mark.slow
def test_a_class_of_one_in_five_thousand_in_a_long_table():
    X = np.random.default_rng(0).normal(size=(1_500_000, 4))
    y = (X[:, 0] + X[:, 1] > 3.1) & (X[:, 2] - X[:, 3] > 3.1)
    model = PolytopeClassifier(16).fit(X[:750_000], y[:750_000])
    assert (model.predict(X[750_000:]) != y[750_000:]).sum() < 0.3 * y[750_000:].sum()


def test_a_faint_risk_from_many_flags_is_ranked():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((24000, 12)) < 0.3)
    risk = 1 / (1 + np.exp(3 - X.to_numpy() @ np.linspace(-0.5, 0.9, 12)))
    y = rng.random(24000) < risk
    p = PolytopeClassifier().fit(X[:4000], y[:4000]).predict_proba(X[4000:])[:, 1]
    assert roc_auc_score(y[4000:], p) > 0.93 * roc_auc_score(y[4000:], risk[4000:])
    assert abs(p.mean() - y.mean()) < 0.02


@pytest.mark.slow
@both
def test_the_automatic_size_does_not_give_away_a_large_gain(combine):
    X, y = load_digits(return_X_y=True)
    model = PolytopeClassifier(combine=combine).fit(X[:700], y[:700])
    larger = (entry for entry in model.path_ if entry.size >= model.net_.size)
    chosen = next(larger, model.path_[-1])  # the refit may leave some of the size unused
    assert chosen.error < 1.7 * min(entry.error for entry in model.path_)


@both
def test_one_class_needs_no_signs(combine):
    model = PolytopeClassifier(combine=combine, monotonic_cst=[1]).fit([[1], [2], [3]], ["a"] * 3)
    assert model.predict([[0]]).tolist() == ["a"]


def test_fixed_rules_may_take_every_region():
    X, y = mixed_table(1000, rare=True)
    options = {"init": "1 if age > 79\notherwise 0", "fixed": [1], "max_regions": 1}
    assert len(PolytopeClassifier(**options).fit(X, y).net_.regions) == 1
