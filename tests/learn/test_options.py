"""The options that come with scores and numbers, in Python and in the shell."""

import numpy as np
import pandas as pd
import pytest
from samples import mixed_table, wedge
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_info, threadpool_limits

from polycarve import PolytopeClassifier, PolytopeRegressor, held_out_score, parse_rules
from polycarve.cli import main
from polycarve.export.c.budget import flash_bytes
from polycarve.learn.families import ordered


def houses(rows, seed=0):
    """Prices with a bend and a level, whose noise grows with the area."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": rng.uniform(30, 250, rows).round(),
            "age": rng.integers(0, 100, rows),
            "district": rng.choice(["north", "south", "west"], rows),
        }
    )
    price = 2000 * X.area - 1500 * np.minimum(X.age, 40) + 50_000 * (X.district == "west")
    return X, (price + 100 * X.area * rng.normal(size=rows)).to_numpy()


@pytest.fixture(scope="module")
def regressor():
    return PolytopeRegressor().fit(*houses(3000))


def test_a_number_is_predicted_and_the_text_is_the_model(regressor):
    X, y = houses(3000, 1)
    assert regressor.score(X, y) > 0.98 and regressor.net_.size < 25
    assert (parse_rules(str(regressor.net_)).predict(X) == regressor.predict(X)).all()
    wild, largest = (regressor.predict(X[:1].assign(area=area))[0] for area in (1e9, 250))
    assert wild == pytest.approx(largest, rel=0.03)


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_cover_what_was_asked_for_small_and_large_houses(regressor, coverage):
    X, y = houses(20_000, 1)
    low, high = regressor.predict_interval(X, coverage).T
    inside, small = (low <= y) & (y <= high), X.area < 100
    assert inside.mean() == pytest.approx(coverage, abs=0.03)
    assert inside[small].mean() == pytest.approx(coverage, abs=0.05)
    assert (high - low)[small].mean() < 0.6 * (high - low)[~small].mean()


@pytest.mark.parametrize("combine", ["vote", "first"])
@pytest.mark.parametrize(
    "options",
    [
        {"max_size": 1},
        {"max_size": 10},
        {"max_size": 30, "max_regions": 1, "max_terms": 1},
        {"max_size": 30, "outcomes": "constant"},
    ],
)
def test_a_regressor_keeps_to_its_limits(combine, options):
    X, y = houses(600)
    model = PolytopeRegressor(combine=combine, **options).fit(X, y)
    net = model.net_
    assert net.size <= options["max_size"] and net.combine == combine
    assert len(net.regions) <= options.get("max_regions", 99)
    assert all(len(plane.terms) <= options.get("max_terms", 99) for plane in net.planes)
    assert "outcomes" not in options or not any(part.terms or part.ramps for part in net.sums)
    assert model.score(X, y) > (0.7 if options["max_size"] > 1 else -0.01)


def test_a_monotonic_number_holds_even_against_the_data():
    X, y = houses(1000)
    y = y + 60_000 * np.sin(X.area / 10)
    model = PolytopeRegressor(monotonic_cst={"area": 1, "age": 1}).fit(X, y)
    assert model.score(X, y) > 0.8
    for raised in (X.assign(area=X.area + 3), X.assign(age=X.age + 3)):
        assert (model.predict(raised) >= model.predict(X)).all()


def test_weights_pull_a_number_toward_the_heavy_rows():
    X, y = houses(1000)
    heavy = np.arange(1000) % 2 == 0
    model = PolytopeRegressor().fit(X, y + 100_000 * heavy, np.where(heavy, 9, 1))
    assert (model.predict(X) - y).mean() == pytest.approx(90_000, rel=0.03)


def test_a_fixed_part_of_a_formula_stays():
    X, y = houses(1000)
    rules = 'Formula for price:\nbase 0\n+30000 if district = "west"'
    net = PolytopeRegressor(init=rules, fixed=[1]).fit(X, y).net_
    assert net.rule_constants()[1].tolist() == [30_000]
    assert np.std(net.predict(X) - y) < 18_000


def test_a_cut_off_costs_about_as_much_as_logistic_regressions():
    X, y = mixed_table(43_000, rare=True)
    Z = pd.get_dummies(X.fillna({"debt": 15000})).astype(float)
    peer = make_pipeline(StandardScaler(), LogisticRegression()).fit(Z[:3000], y[:3000])
    model = PolytopeClassifier(threshold=1 / 6).fit(X[:3000], y[:3000])
    given = model.predict(X[3000:]), peer.predict_proba(Z[3000:])[:, 1] >= 1 / 6
    ours, theirs = (np.where(y[3000:], 5 * (labels == 0), labels).mean() for labels in given)
    assert ours < 1.03 * theirs


@pytest.mark.parametrize("combine", ["vote", "first"])
def test_the_threshold_and_the_signs_speak_of_the_positive_class(combine):
    X, y = mixed_table(1000, 3)
    y, richer = np.where(y == 2, "bad", "good"), X.assign(income=X.income + 5000)
    for options in ({"positive": "bad", "monotonic_cst": {"income": -1}}, {"positive": "good"}):
        model = PolytopeClassifier(16, combine, threshold=0.8, **options).fit(X, y)
        p = model.predict_proba(X)[:, model.net_.positive]
        assert ((model.predict(X) == options["positive"]) == (p >= 0.8)).all()
        assert ((model.decision_function(X) > 0) == (model.predict(X) == "good")).all()
    # Without `positive`, the rarer class is positive, but signs speak of the second one.
    with pytest.warns(UserWarning, match='higher income never lowers the probability of "good"'):
        model = PolytopeClassifier(16, combine, monotonic_cst={"income": 1}).fit(X, y)
    copy = model.unfitted_copy(model.net_).fit(X, y)
    gain = model.predict_proba(richer)[:, 1] - model.predict_proba(X)[:, 1]
    assert model.net_.positive == 0 and gain.min() >= 0 < gain.max() and copy.net_ == model.net_
    assert held_out_score(model, X, y, folds=1).measures["auc"].value > 0.6


def test_points_follow_their_scale():
    X, y = mixed_table(1000, rare=True)
    model = PolytopeClassifier(points_to_double=40, base_score=600).fit(X, y)
    p = model.predict_proba(X)[:, 1]
    points = model.net_.lead(model.net_.points(X))
    assert points == pytest.approx(600 + 40 * np.log2(p / (1 - p)))


def test_whole_points_and_constant_outcomes_have_no_slopes():
    X, y = mixed_table(1000)
    card = PolytopeClassifier(whole_points=True).fit(X, y)
    assert card.net_.has_whole_points and card.score(X, y) > 0.75
    net = PolytopeClassifier(30, outcomes="constant").fit(X, y).net_
    assert not any(part.terms or part.ramps for part in net.sums)


def test_ordered_levels_keep_their_order():
    rng, grades = np.random.default_rng(0), list("dcbeagf")
    rank = rng.integers(7, size=1500)
    X = pd.DataFrame({"grade": np.take(grades, rank), "u": rng.normal(size=1500)})
    y = rank - 3 * (rank == 4) + rng.logistic(size=1500) > 3
    model = PolytopeClassifier(ordered={"grade": grades}, monotonic_cst={"grade": 1}).fit(X, y)
    risks = model.predict_proba(pd.DataFrame({"grade": grades, "u": 0.0}))[:, 1]
    assert np.diff(risks).min() >= 0 and risks[-1] - risks[0] > 0.7


def test_a_budget_of_flash_is_kept():
    X, y = mixed_table(1000, 4)
    model = PolytopeClassifier(max_bytes=900).fit(X, y)
    assert flash_bytes(model.net_) <= 900 and model.score(X, y) > 0.55


def test_a_column_that_is_left_out_keeps_its_place():
    X, y = wedge(500, 3)
    frame = pd.DataFrame(X, columns=["a", "b", "c"]).assign(spare=X[:, 0])[["spare", *"abc"]]
    model = PolytopeClassifier(drop=["spare"], monotonic_cst=[1, 0, 1, 0]).fit(frame, y)
    assert model.feature_names_in_.tolist() == list(frame) and model.n_features_in_ == 4
    shares = model.feature_importances_
    assert shares[0] == 0 < shares[1:].min() and shares.sum() == pytest.approx(1)
    assert (model.predict(frame.to_numpy()) == model.predict(frame[["c", "b", "a"]])).all()


def test_ordered_rules_are_searched_only_for_hard_borders(monkeypatch):
    X = np.random.default_rng(0).normal(size=(1500, 6))
    parity = PolytopeClassifier().fit(X, (X[:, :3] > 0).sum(axis=1) % 2)
    assert parity.net_.is_ordered and min(entry.error for entry in parity.path_) < 0.05
    monkeypatch.delattr(ordered, "SoftTrainer")
    assert not PolytopeClassifier().fit(*mixed_table(1500)).net_.is_ordered


def test_a_fit_gives_blas_its_threads_back():
    PolytopeClassifier(4).fit(*wedge(50))
    with threadpool_limits(2, "blas"):
        before = threadpool_info()
        PolytopeClassifier(4).fit(*wedge(50))
        assert threadpool_info() == before


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        ("--target price --threshold 0.3", 1, "--threshold has no meaning for a target that is a"),
        ("--target price --class-weight balanced", 1, "--class-weight has no meaning"),
        ("--target price --whole-points", 1, "--whole-points has no meaning"),
        ("--target price --monotonic age=-1", 0, "A higher age never raises the prediction."),
        ("--target dear --monotonic area=+1", 0, 'area never lowers the probability of "yes"'),
        ("--target dear --monotonic age=+1 --positive no", 0, 'lowers the probability of "no"'),
        ("--target dear --positive maybe", 1, "no class 'maybe'"),
    ],
)
def test_the_shell_says_how_it_took_a_flag(tmp_path, capsys, flags, status, said):
    X, y = houses(200)
    X.assign(price=y, dear=np.where(y > 300_000, "yes", "no")).to_csv(
        tmp_path / "t.csv", index=False
    )
    words = ["fit", str(tmp_path / "t.csv"), "--folds=0", "--max-size=8", *flags.split()]
    assert main(words) == status and said in capsys.readouterr().err
