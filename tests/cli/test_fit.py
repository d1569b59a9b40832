import argparse
import io
import os
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import polycarve
from polycarve.cli.learner_options import add_learner_options, make_learner

FIT = "fit loans.csv --target status --max-size 6 "


def figures(text, name):
    """Return the numbers on the last line of a measure."""
    line = re.findall(rf"(?m)^  {name} +(.*)", text)[-1]
    return [float(x) for x in re.findall(r"-?[\d.]+", line.replace(",", ""))]


def test_fit_prints_saves_and_scores(shell, loans):
    out = shell(FIT + "-o model.json").out
    net = polycarve.load("model.json")
    assert net.size <= 6 and (net.training.target, net.training.rows) == ("status", 300)
    assert 'The positive class is "late".' in out and "5-fold cross-validation, 300 rows" in out
    accuracy, baseline, low, high = figures(out, "accuracy")
    assert accuracy > 85 and low < accuracy < high
    assert baseline == round(100 * (loans["status"] == "paid").mean(), 2)
    shell(FIT + "--folds 0 --jobs 1 -o again.json")
    assert Path("model.json").read_bytes() == Path("again.json").read_bytes()
    in_python = polycarve.PolytopeClassifier(max_size=6).fit(loans.drop("status"), loans["status"])
    assert shell("rules model.json").out == in_python.net_.rules() + "\n"


def test_printed_rules_select_the_same_rows_on_a_tiny_scale(shell):
    table = pl.DataFrame({"x": [1e-7, 2e-7, 8e-7, 9e-7] * 10, "y": [0, 0, 1, 1] * 10})
    table.write_csv("tiny.csv")
    shell("fit tiny.csv --target y --folds 0 -o model.json")
    for net in (polycarve.load("model.json"), polycarve.parse_rules(shell("rules model.json").out)):
        assert net.predict(table).tolist() == table["y"].to_list()


def test_a_date_column_prints_as_dates(shell, loans):
    day = (pl.col("debt") * 100 + 18000).cast(pl.Int32).cast(pl.Date)
    loans.select(late=pl.col("debt") > 6, opened=day).write_csv("dated.csv")
    out = shell("fit dated.csv --target late --dates --combine first --folds 0 -o m.json").out
    assert re.search(r"opened [<>]=? 202\d-\d\d-\d\d", out)
    assert figures(shell("score m.json dated.csv").out, "accuracy")[0] == 100


@pytest.mark.parametrize(("flag", "positive"), [("", "late"), ("--positive paid", "paid")])
def test_a_threshold_speaks_of_one_class_in_fit_and_in_predict(shell, flag, positive):
    out = shell(f"{FIT} {flag} --threshold 0.2 --folds 0 -o m.json").out
    assert f'positive class is "{positive}", given from a probability of 0.2 up' in out
    fitted = pl.read_csv(io.StringIO(shell("predict m.json loans.csv --probabilities").out))
    assert (fitted["prediction"] == positive).equals(fitted[f"probability_{positive}"] >= 0.2)
    moved = shell("predict m.json loans.csv --threshold 0.2")
    assert moved.out.split()[1:] == fitted["prediction"].to_list() and positive in moved.err


@pytest.mark.parametrize("flags", ["", "--costs late=5", "--costs 5:1"])
def test_monotonic_is_said_in_words_and_costs_do_not_turn_it_round(shell, flags):
    out, err = shell(f"{FIT} --monotonic debt=-1 --folds 2 -o m.json {flags}")
    assert 'A higher debt never raises the probability of "paid".' in err
    paid = polycarve.load("m.json").predict_proba([[debt, 40, "a"] for debt in range(11)])[:, 1]
    assert (np.diff(paid) <= 0).all() and paid[0] > paid[-1] and figures(out, "AUC")[0] > 0.8
    assert ('"late", given from a probability of 0.1667' in out) == bool(flags)


@pytest.mark.parametrize(("column", "flags"), [("patient_id", ""), ("ward", "--group ward")])
def test_a_persons_rows_are_held_out_together(shell, column, flags):
    """Each person's label is a coin toss, so new people can only be guessed."""
    rng = np.random.default_rng(0)
    who = rng.integers(0, 80, 600)
    own = {"height": rng.normal(170, 10, 80).round(1)[who], "y": rng.integers(0, 2, 80)[who]}
    pl.DataFrame({column: who, "reading": rng.normal(size=600), **own}).write_csv("t.csv")
    out, err = shell(f"fit t.csv --target y --folds 3 {flags}")
    accuracy, _, low, high = figures(out, "accuracy")
    assert f"cross-validation by {column}" in out and accuracy < 68
    assert high - low > 15  # as for 80 people, and not 600 rows
    assert flags or column in err


def test_time_holds_out_the_latest_rows(shell, loans):
    """The rule turns round in the last fifth, which a random split would hide."""
    month = pl.int_range(300) // 10
    table = loans.select("debt", month=month, late=(pl.col("debt") > 5) ^ (month >= 24))
    table.sample(fraction=1, shuffle=True, seed=0).write_csv("t.csv")
    out = shell("fit t.csv --target late --time month --max-size 4").out
    assert "the latest by month, 60 rows" in out and figures(out, "accuracy")[0] < 15


def test_a_column_that_gives_the_label_away_is_named(shell, loans):
    loans.with_columns(penalty=(pl.col("status") == "late") * pl.col("age")).write_csv("t.csv")
    assert "'penalty'" in shell("fit t.csv --target status --folds 0 --max-size 4").err


def test_a_number_is_fitted_beside_the_mean_and_a_linear_model(shell, loans):
    noise = np.random.default_rng(0).normal(size=300)
    table = loans.select("debt", "age", fee=10 * (pl.col("debt") - 5).abs() + noise)
    table.write_csv("t.csv")
    out, err = shell("fit t.csv --target fee --folds 2 -o m.json")
    assert "predicts a number" in err and re.search("model +linear model +the mean", out)
    ours, linear, mean, *_ = figures(out, "RMSE")
    assert ours < 3 and linear > 12 and mean == pytest.approx(table["fee"].std(ddof=0), rel=1e-3)
    assert figures(out, "R²")[0] > 0.95 and figures(out, "MAE")[0] < ours
    found = pl.read_csv(io.StringIO(shell("predict m.json t.csv --interval 0.8").out))
    assert 0.7 < table["fee"].is_between(found["lower"], found["upper"]).mean() < 0.93


def test_a_long_table_is_fitted_on_nine_tenths_and_scored_on_the_rest(shell, monkeypatch):
    monkeypatch.setattr("polycarve.large.source.LONG", 100)
    out = shell(FIT + "--costs late=2 -o m.json").out
    held = int(re.search(r"one split, (\d+) rows", out)[1])
    assert 15 < held < 50 and f"fitted on {300 - held} of 300 rows" in out and "cost a row" in out
    assert "training rows" in shell("score m.json loans.csv").out
    assert "all 300 rows" in shell(FIT + "--folds 0").out


def test_a_table_too_small_to_split_still_gives_its_model(shell, loans):
    loans.head(8).write_csv("t.csv")
    assert "No held-out score." in shell("fit t.csv --target status -o m.json").out
    assert polycarve.load("m.json").classes == ("late", "paid")


def test_steadiness_is_shown_on_request(shell):
    out = shell(FIT + "--folds 0 --steadiness 3").out
    assert "over 3 refits" in out and re.search(r"debt +yes +100%", out)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("loans.csv --target staus -o m.json", "Did you mean 'status'"),
        ("absent.csv --target status -o nowhere/m.json", "folder does not exist"),
        ("loans.csv --target status -o loans.csv", "an input"),
        ("loans.csv --target status --fixed 1", "--init"),
        ("loans.csv --target status --monotonic dept=+1", "Did you mean 'debt'"),
        ("loans.csv --target status --monotonic debt=2", "COLUMN=+1"),
        ("loans.csv --target status --class-weight late", "CLASS=NUMBER"),
        ("loans.csv --target status --costs late=5 --threshold 0.2", "not both"),
        ("loans.csv --target status --costs lat=5", "Did you mean 'late'"),
        ("paid.csv --target status -o m.json", "one class"),
        ("loans.csv --target debt --threshold 0.2", "--threshold has no meaning"),
        ("loans.csv --target debt --positive 1", "--positive has no meaning"),
        ("loans.csv --target debt --class-weight balanced", "--class-weight has no meaning"),
        ("loans.csv --target debt --costs 5:1", "--costs has no meaning"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(shell, loans, flags, message):
    loans.filter(status="paid").write_csv("paid.csv")
    before = os.listdir()
    printed = shell(f"fit {flags}", status=1).err
    assert message in printed and printed.count("error:") == 1
    assert os.listdir() == before


def test_the_learners_flags_become_its_options(loans):
    parser = argparse.ArgumentParser()
    add_learner_options(parser)
    flags = "--max-size 9 --max-terms 2 --max-regions 3 --combine vote --threshold 0.2 --jobs 1 "
    flags += "--class-weight 1=3 --monotonic a=b,c=-1 --monotonic x=+1 --init rules.txt "
    flags += "--fixed 1,2 --seed 7 --quiet"
    params = make_learner(parser.parse_args(flags.split()), ["a=b,c", "x"], [0, 1]).get_params()
    expected = {"max_size": 9, "max_terms": 2, "max_regions": 3, "combine": "vote", "n_jobs": 1}
    expected |= {"class_weight": {1: 3}, "monotonic_cst": {"a=b,c": -1, "x": 1}, "fixed": [1, 2]}
    expected |= {"threshold": 0.2, "random_state": 7, "verbose": False}
    assert "debt > 6" in str(params["init"]) and params | expected == params


def test_the_demo_beats_the_baseline(shell):
    accuracy, baseline, *_ = figures(shell("demo").out, "accuracy")
    assert accuracy > 90 > baseline
