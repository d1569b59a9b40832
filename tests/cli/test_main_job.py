import argparse
import os
import re

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import log_loss, roc_auc_score

import polycarve
from polycarve.cli import held_out, main
from polycarve.cli.learner_options import add_learner_options, make_learner
from polycarve.cli.measures import summary
from polycarve.model.tally import Tally
from polycarve.tables.training import TrainingTable

RULES = '1. "late" if debt > 6 (p = 0.9)\notherwise "paid" (p = 0.8)\n'


@pytest.fixture(autouse=True)
def loans(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    debt, age = rng.uniform(0, 10, 200).round(2), rng.integers(18, 80, 200)
    status = np.where(debt > 6, "late", "paid")
    table = pl.DataFrame({"debt": debt, "age": age, "job": rng.choice(["a", "b"], 200)})
    table.with_columns(status=status).write_csv("loans.csv")
    (tmp_path / "rules.txt").write_text(RULES)


@pytest.fixture
def shell(capsys):
    def run(command, status=0):
        assert main(command.split()) == status
        out, err = capsys.readouterr()
        return err if status else out

    return run


def figures(text, name):
    return [float(x) for x in re.search(rf"{name} +([\d.]+)%? +([\d.]+)", text).groups()]


def test_fit_prints_saves_and_scores(shell, tmp_path):
    out = shell("fit loans.csv --target status --max-size 4 -o model.json")
    net = polycarve.load("model.json")
    assert net.size <= 4 and (net.training.target, net.training.rows) == ("status", 200)
    assert "rows, 100% right" in out and "5-fold cross-validation, 200 rows" in out
    accuracy, baseline = figures(out, "accuracy")
    assert accuracy > 95 and baseline == 55
    shell("fit loans.csv --target status --max-size 4 --folds 0 --jobs 1 -o again.json")
    assert (tmp_path / "model.json").read_bytes() == (tmp_path / "again.json").read_bytes()
    assert shell("rules model.json") == net.rules() + "\n"
    assert "training rows" in shell("score model.json loans.csv")
    pl.read_csv("loans.csv").head(150).write_csv("part.csv")
    assert "training rows" not in shell("score model.json part.csv")


def test_printed_rules_select_the_same_rows_on_a_tiny_scale(shell):
    table = pl.DataFrame({"x": [1e-7, 2e-7, 8e-7, 9e-7] * 10, "y": [0, 0, 1, 1] * 10})
    table.write_csv("tiny.csv")
    shell("fit tiny.csv --target y --folds 0 -o model.json")
    for net in (polycarve.load("model.json"), polycarve.parse_rules(shell("rules model.json"))):
        assert net.predict(table).tolist() == table["y"].to_list()


def test_a_date_column_prints_as_dates(shell):
    table = pl.read_csv("loans.csv")
    day = (pl.col("debt") * 100 + 18000).cast(pl.Int32).cast(pl.Date)
    table.select("status", opened=day).write_csv("dated.csv")
    out = shell("fit dated.csv --target status --dates --max-size 4 --folds 0 -o m.json")
    assert re.search(r"opened [<>]=? 202\d-\d\d-\d\d", out)
    assert figures(shell("score m.json dated.csv"), "accuracy")[0] == 100


def test_rule_text_becomes_a_model_and_back(shell, tmp_path):
    shell("rules rules.txt --data loans.csv --target status -o model.json")
    assert sum(r.support for r in polycarve.load("model.json").regions) > 50
    shell("rules model.json -o back.txt")
    assert polycarve.parse_rules((tmp_path / "back.txt").read_text()).size == 4
    out = shell("score model.json loans.csv --target status --rules")
    assert figures(out, "accuracy")[0] == 100 and "100% right" in out


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit loans.csv --target staus -o m.json", "Did you mean 'status'"),
        ("fit loans.csv --target debt -o m.json", "continuous"),
        ("fit absent.csv --target status -o nowhere/m.json", "folder does not exist"),
        ("fit loans.csv --target status -o loans.csv", "an input"),
        ("fit loans.csv --target status --fixed 1", "--init"),
        ("fit loans.csv --target status --monotonic dept=+1", "Did you mean 'debt'"),
        ("fit loans.csv --target status --monotonic debt=2", "COLUMN=+1"),
        ("fit loans.csv --target status --class-weight late", "CLASS=NUMBER"),
        ("rules loans.csv -o m.json", "line 1"),
        ("rules rules.txt -o rules.txt", "an input"),
        ("score rules.txt loans.csv", "not a polycarve model"),
    ],
)
def test_bad_input_gives_one_message_and_no_file(shell, command, message):
    assert message in shell(command, status=1)
    assert sorted(os.listdir()) == ["loans.csv", "rules.txt"]


def test_every_learner_option_has_a_flag():
    parser = argparse.ArgumentParser()
    add_learner_options(parser)
    flags = "--max-size 9 --max-terms 2 --max-regions 3 --combine vote --threshold 0.2 --jobs 1 "
    flags += "--class-weight 1=3 --monotonic a=b,c=-1 --monotonic x=+1 --init rules.txt "
    flags += "--fixed 1,2 --seed 7 --quiet"
    learner = make_learner(parser.parse_args(flags.split()), ["a=b,c", "x"], [0, 1])
    params = learner.get_params()
    assert "debt > 6" in str(params.pop("init"))
    assert params == {
        **{"max_size": 9, "max_terms": 2, "max_regions": 3, "combine": "vote", "threshold": 0.2},
        **{"n_jobs": 1, "class_weight": {1: 3}, "monotonic_cst": {"a=b,c": -1, "x": 1}},
        **{"fixed": [1, 2], "random_state": 7},
        "verbose": False,
    }


def test_held_out_rows_and_their_copies_take_no_part_in_the_fit():
    net = polycarve.parse_rules("1 if x > 20\notherwise 0")
    seen = []

    class Learner:
        init, random_state, net_ = None, 0, net

        def __sklearn_clone__(self):
            return self

        def fit(self, X, y, sample_weight):
            seen.append(X["x"].value_counts())
            return self

    x = np.tile(np.arange(50.0), 3)
    table = TrainingTable(pl.DataFrame({"x": x}), pl.Series(x > 20).cast(int), None, "y")
    assert figures(held_out.held_out_report(Learner(), table, net, None), "accuracy") == [100, 58]
    assert [counts["count"].to_list() for counts in seen] == [[3] * 40] * 5
    assert (pl.concat(seen)["x"].value_counts()["count"] == 4).all()


def test_repeats_on_a_small_grid_are_split_like_any_rows():
    net = polycarve.parse_rules("1 if a > 0 and b > 0\notherwise 0")
    cells = np.tile([[0.0, 0], [0, 1], [1, 0], [1, 1]], (10, 1))
    groups = held_out.row_groups(net, pl.DataFrame(cells, ["a", "b"]), np.zeros(40, int))
    assert sorted(groups) == list(range(40))


def test_a_very_common_row_does_not_swamp_one_side():
    x = np.concatenate([np.zeros(300), np.arange(1.0, 701)])
    net, labels = polycarve.parse_rules("1 if x > 0\notherwise 0"), np.zeros(1000, int)
    groups = held_out.row_groups(net, pl.DataFrame({"x": x}), labels)
    assert np.bincount(held_out.deal(groups, labels, 5, 0)).tolist() == [200] * 5


def test_folds_with_different_constant_answers_have_an_auc_of_one_half():
    p = np.repeat([[0.9, 0.1], [0.8, 0.2]], 3, axis=0)
    labels = np.array([1, 1, 0, 1, 0, 0])
    folds = [
        Tally.of(labels[s], np.zeros(3, int), p[s], np.ones(3)) for s in (np.s_[:3], np.s_[3:])
    ]
    assert figures(summary("ab", folds), "AUC")[0] == 0.5


@pytest.mark.parametrize("classes", [2, 3])
def test_the_measures_agree_with_scikit_learn(classes):
    rng = np.random.default_rng(0)
    p = rng.dirichlet([9, *[1] * (classes - 1)], 12)[rng.integers(12, size=900)]
    y, w = np.array([rng.choice(classes, p=row) for row in p]), rng.random(900)
    text = summary(range(classes), [Tally.of(y, p.argmax(axis=1), p, w)])
    area = roc_auc_score(y, p[:, 1] if classes == 2 else p, sample_weight=w, multi_class="ovr")
    assert figures(text, "AUC")[0] == round(area, 3)
    assert figures(text, "log-loss")[0] == round(log_loss(y, p, sample_weight=w), 3)
    assert "recall of" in text


def test_the_demo_beats_the_baseline(shell):
    accuracy, baseline = figures(shell("demo"), "accuracy")
    assert accuracy > 90 > baseline
