"""Every figure of `evaluate` beside scikit-learn's, SciPy's or a count by hand."""

import json
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np
import pandas as pd
import polars as pl
import pytest
from nets import KINDS, random_net, random_rows
from scipy import stats
from sklearn import metrics

import polycarve
from polycarve import PolycarveError, evaluate
from polycarve.evaluation import drift, measures
from polycarve.evaluation.ranking import Histogram
from polycarve.evaluation.rows import Counts, ScoredRows
from polycarve.model.parts import Training
from polycarve.tables.frames import Encoded

RULES = '"bad" if debt > 6 (p = 0.9)\n"good" if debt < 2 (p = 0.95)\notherwise "good" (p = 0.7)'


def case(kind, rows=1500, seed=3):
    """Return a net with training shares, rows, targets drawn from the net, and weights."""
    net, rng = random_net(seed, **KINDS[kind]), np.random.default_rng(seed)
    cells, ones = random_rows(net, rows, 1), np.ones(rows)
    bins = drift.choose_bins(net, cells, ones)
    shares = drift.with_shares(bins, drift.count_bins(net, bins, cells, ones))
    net = replace(net, training=Training(rows, "0", shares=shares))
    X = Encoded(random_rows(net, rows, 2))
    if net.is_regressor:
        y = net.predict(X) + rng.normal(size=rows)
    else:
        y = net.classes_[(net.predict_proba(X).cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1)]
    return net, X, y, rng.exponential(size=rows)


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "number" not in kind])
def test_class_measures_agree_with_scikit_learn(kind):
    net, X, y, w = case(kind)
    result, p, given = evaluate(net, X, y, w), net.predict_proba(X), net.predict(X)
    assert result.accuracy == pytest.approx(metrics.accuracy_score(y, given, sample_weight=w))
    assert result.log_loss == pytest.approx(metrics.log_loss(y, p, sample_weight=w))
    each = [
        metrics.roc_auc_score(y == c, p[:, k], sample_weight=w) for k, c in enumerate(net.classes)
    ]
    assert result.auc == pytest.approx(np.mean(each))
    assert result.gini == pytest.approx(2 * np.mean(each) - 1)
    recall = metrics.recall_score(y, given, average=None, sample_weight=w)
    assert result.tables["classes"].column("recall") == pytest.approx(recall)
    confusion = [list(row.values())[1:] for row in result.tables["confusion"].rows]
    assert np.allclose(confusion, metrics.confusion_matrix(y, given, sample_weight=w))
    if len(net.classes) == 2:
        bad, risk = y == result.positive, p[:, net.positive]
        assert result.brier == pytest.approx(metrics.brier_score_loss(bad, risk, sample_weight=w))
        fpr, tpr, _ = metrics.roc_curve(bad, risk, sample_weight=w)
        assert result.ks == pytest.approx(np.abs(tpr - fpr).max())
        assert evaluate(net, X, y).ks == pytest.approx(stats.ks_2samp(risk[bad], risk[~bad])[0])


@pytest.mark.parametrize("kind", ["card-number", "tree-number"])
def test_number_measures_agree_with_scikit_learn(kind):
    net, X, y, w = case(kind)
    result, given = evaluate(net, X, y, w), net.predict(X)
    mean = np.full(len(y), np.average(y, weights=w))
    for name, peer in [
        ("rmse", metrics.root_mean_squared_error),
        ("mae", metrics.mean_absolute_error),
        ("r2", metrics.r2_score),
    ]:
        assert result.measures[name].value == pytest.approx(peer(y, given, sample_weight=w))
        assert result.measures[name].baseline == pytest.approx(peer(y, mean, sample_weight=w))
    low, high = net.predict_interval(X, 0.9).T
    assert result.coverage == pytest.approx(np.average((low <= y) & (y <= high), weights=w))
    top = result.tables["bands"].rows[0]
    inside = given >= top["from"]
    assert top["actual"] == pytest.approx(np.average(y[inside], weights=w[inside]))


def test_intervals_agree_with_scipy_and_with_delong_by_pairs():
    net, X, y, _ = case("card-2", rows=400)
    result, risk = evaluate(net, X, y), net.predict_proba(X)[:, net.positive]
    wilson = stats.binomtest(int((net.predict(X) == y).sum()), 400).proportion_ci(method="wilson")
    accuracy, auc = result.measures["accuracy"], result.measures["auc"]
    assert (accuracy.low, accuracy.high) == pytest.approx(tuple(wilson))
    bad = y == result.positive
    wins = (np.sign(risk[bad][:, None] - risk[~bad]) + 1) / 2
    error = np.hypot(stats.sem(wins.mean(axis=0)), stats.sem(wins.mean(axis=1)))
    assert (auc.low, auc.high) == pytest.approx(stats.norm.interval(0.95, wins.mean(), error))


@pytest.mark.parametrize("gap", [0, 1, 3])
def test_intervals_of_auc_and_ks_hold_the_truth_about_95_times_in_100(gap):
    rng, hits = np.random.default_rng(0), []
    for _ in range(400):
        bad = rng.random(2000) < 0.2
        ranking = Histogram.of(rng.normal(size=2000) + gap * bad, bad, rng.uniform(1, 4, 2000))
        area, ks = ranking.auc(), measures.ks(ranking)
        miss = abs(area.value - stats.norm.cdf(gap / np.sqrt(2))) / np.sqrt(area.variance)
        hits.append([miss < 1.96, ks.low <= 2 * stats.norm.cdf(gap / 2) - 1 <= ks.high])
    assert np.mean(hits, axis=0) == pytest.approx([0.95, 0.97], abs=0.03)


@pytest.mark.parametrize("kind", ["card-2", "rules-2"])
def test_each_cutoff_does_what_its_line_says(kind):
    net, X, y, w = case(kind)
    result = evaluate(net, X, y, w, costs=(5, 1))
    bad, risk = y == result.positive, net.predict_proba(X)[:, net.positive]

    def cost(flagged):
        return np.average(5 * (bad & ~flagged) + (~bad & flagged), weights=w)

    for row in (*result.tables["cutoffs"].rows, *result.curve.rows):
        flagged = risk >= row["cutoff"]
        assert row["cost"] == pytest.approx(cost(flagged))
        assert row["accepted"] == pytest.approx(np.average(~flagged, weights=w))
        assert row["false_positive_rate"] == pytest.approx(
            np.average(flagged[~bad], weights=w[~bad])
        )
    (best,) = (row for row in result.tables["cutoffs"].rows if row["best"])
    assert best["cost"] == pytest.approx(min(cost(risk >= p) for p in [*np.unique(risk), 2]))
    (current,) = (row for row in result.tables["cutoffs"].rows if row["current"])
    assert current["cost"] == pytest.approx(result.cost)
    moved = net.with_cutoff(best["cutoff"])
    assert evaluate(moved, X, y, w, costs={result.positive: 5}).cost == pytest.approx(best["cost"])
    assert polycarve.cost_threshold(net, (5, 1)) == 1 / 6


def test_bands_hold_every_row_once_with_its_rates():
    net, X, y, w = case("card-2")
    result, risk = evaluate(net, X, y, w), net.predict_proba(X)[:, net.positive]
    bands = result.tables["bands"]
    assert len(bands.rows) == 10 and sum(bands.column("rows")) == pytest.approx(w.sum())
    for band in bands.rows:
        inside = (band["from"] <= risk) & (risk <= band["to"])
        rates = np.average([risk[inside], y[inside] == result.positive], axis=1, weights=w[inside])
        assert [band["expected"], band["actual"]] == pytest.approx(rates)


def test_psi_is_the_symmetric_divergence_of_the_bins():
    net, X, _, w = case("card-2")
    X.data[:, 0] += 1
    result, stored = evaluate(net, X, sample_weight=w), net.training.shares[1]
    assert stored.column == "c0" and result.auc is None and result.psi > 0
    cells = X.data[:, 0]
    now = [
        *pd.Series(w).groupby(pd.cut(cells, [-np.inf, *stored.edges, np.inf]), observed=False).sum()
    ]
    now.append(w[np.isnan(cells)].sum())
    expected = stats.entropy(now, stored.shares) + stats.entropy(stored.shares, now)
    worst = result.tables["drift"].rows[1]
    assert (worst["column"], worst["verdict"]) == ("c0", "much")
    assert worst["psi"] == pytest.approx(expected, abs=1e-4)
    assert evaluate(net, Encoded(random_rows(net, 1500, 1))).psi == pytest.approx(0, abs=1e-8)


def flat(value):
    if isinstance(value, dict | list):
        return [x for v in (value.values() if isinstance(value, dict) else value) for x in flat(v)]
    return [value]


@pytest.mark.parametrize("kind", KINDS)
def test_parts_add_up_to_the_whole(kind):
    net, X, y, w = case(kind, rows=600)
    by = np.sort(np.random.default_rng(0).lognormal(size=600))  # so that the bands must widen
    pieces = np.split(np.arange(600), [0, 7, 200, 450])
    parts = (Counts.of(net, ScoredRows.of(net, X.take(r), y[r], w[r], by[r])) for r in pieces)
    merged = reduce(add, parts).evaluation(net, "group", None).to_dict()
    whole = evaluate(net, X, y, w, by=by).to_dict()
    assert flat(merged) == pytest.approx(flat(whole), abs=1e-9)
    json.dumps(whole, allow_nan=False)


def test_pooled_scores_keep_the_auc_however_the_rows_are_split():
    rng = np.random.default_rng(0)
    risk, ones = 1 / (1 + np.exp(rng.normal(4, 2, 50_000))), np.ones(50_000)
    bad = rng.random(50_000) < risk
    whole = Histogram.of(risk, bad, ones, limit=4096)
    pieces = np.array_split(np.arange(50_000), 20)
    merged = reduce(add, (Histogram.of(risk[r], bad[r], ones[r], limit=4096) for r in pieces))
    assert 2048 <= len(whole.scores) <= 4096 and np.array_equal(whole.scores, merged.scores)
    assert merged.auc().value == pytest.approx(metrics.roc_auc_score(bad, risk), abs=1e-5)


def test_a_weight_counts_a_row_so_many_times():
    net, X, y, _ = case("card-2", rows=300)
    times = np.random.default_rng(0).integers(0, 4, 300)
    copies = np.repeat(np.arange(300), times)
    weighted, repeated = evaluate(net, X, y, times), evaluate(net, X.take(copies), y[copies])
    for name, measure in weighted.measures.items():
        assert measure.value == pytest.approx(repeated.measures[name].value)


def test_groups_have_their_own_measures_rates_and_ratios():
    net = replace(polycarve.parse_rules(RULES), positive=0)
    rng = np.random.default_rng(0)
    sex = rng.choice(["f", "m"], 500)
    debt = rng.uniform(0, 8, 500) + 2 * (sex == "m")
    y = np.where(debt + rng.normal(size=500) > 6, "bad", "good")
    table = pd.DataFrame({"debt": [*debt, 1, 1], "sex": [*sex, None, None]})
    result = evaluate(net, table, [*y, "good", "good"], by="sex")
    women = sex == "f"
    assert result.groups["f"].auc == evaluate(net, table[:500][women], y[women]).auc
    f, m, unknown = result.tables["fairness"].rows
    assert m["accepted_ratio"] == pytest.approx(
        (debt[~women] <= 6).mean() / (debt[women] <= 6).mean()
    )
    assert f["false_negative_rate"] == pytest.approx((debt[women & (y == "bad")] <= 6).mean())
    assert unknown["false_negative_rate"] is None
    assert result.groups["(missing)"].measures["auc"].reason == "the rows have only one class"
    assert "No AUC, KS for (missing): the rows have only one class." in str(result)


@pytest.mark.parametrize(
    ("by", "first", "count"),
    [
        (np.datetime64("2021-01-30") + np.arange(400) % 3, "2021-01-30", 3),
        (np.datetime64("2021-01-30") + np.arange(400), "2021-01", 15),
        (np.datetime64("2021-05-30") + 4 * np.arange(400), "2021-Q2", 19),
        (np.datetime64("1960-05-30") + 20 * np.arange(400), "1960", 23),
        (202101 + np.arange(400) % 12, "202101", 12),
        (np.arange(400) / 400, "0 to under 0.05", 20),
    ],
)
def test_many_dates_become_periods_and_many_numbers_bands(by, first, count):
    groups = evaluate(polycarve.parse_rules(RULES), np.ones((400, 1)), by=by).groups
    assert (next(iter(groups)), len(groups)) == (first, count)


def test_columns_of_the_table_can_be_named_and_a_vanishing_weight_is_none():
    table = pl.DataFrame({"debt": [7, 1, 1, 4], "y": ["bad", "bad", "good", "good"]})
    table = table.with_columns(w=pl.Series([3.0, 1, 1, 1e-200]))
    assert evaluate(polycarve.parse_rules(RULES), table, "y", "w").accuracy == 0.8


def test_missing_labels_are_left_out_and_strange_ones_are_wrong():
    net, X = polycarve.parse_rules(RULES), pl.DataFrame({"debt": [7, 1, 1, 1]})
    with pytest.warns(UserWarning, match="count as wrong: 1 .'fine'"):
        result = evaluate(net, X, ["bad", "good", None, "fine"])
    assert (result.rows, result.labelled, result.accuracy) == (4, 3, pytest.approx(2 / 3))
    assert result.psi is None and "no training shares" in str(result)
    assert [region.support for region in result.net.regions] == [1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": ["x", "y"]}, "No label"),
        ({"y": ["bad"]}, "one label a row"),
        ({"sample_weight": [0, 0]}, "no row with any weight"),
        ({"sample_weight": [1e200, 1]}, "Divide them"),
        ({"y": "status"}, "no column 'status'"),
        ({"by": "det"}, "Did you mean 'debt'"),
        ({"by": [1]}, "by has 1"),
        ({"costs": {"bda": 5}}, "Did you mean 'bad'"),
        ({"costs": {"bad": -1}}, "above 0"),
        ({"costs": 5}, "by class"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(PolycarveError, match=message):
        evaluate(polycarve.parse_rules(RULES), pl.DataFrame({"debt": [7, 1]}), **options)
