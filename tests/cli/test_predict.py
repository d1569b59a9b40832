import io
import os
from pathlib import Path

import polars as pl
import pytest
from nets import KINDS, random_net, random_rows

from polycarve import Predictions
from polycarve.tables.frames import Encoded


def test_points_probabilities_and_reasons_follow_the_card(shell, loans):
    Path("words.toml").write_text('debt = "Debt is too high, for this loan"', encoding="utf-8-sig")
    flags = "--keep age --points --probabilities --reasons 2 --wording words.toml"
    found = pl.read_csv(io.StringIO(shell(f"predict card.txt loans.csv {flags}").out))
    points = (20 * loans["debt"] - 120 + 10 * (loans["job"] == "b").cast(int)).to_numpy()
    assert found["age"].equals(loans["age"]) and found["points"].to_numpy() == pytest.approx(points)
    assert found["probability_late"].to_numpy() == pytest.approx(1 / (1 + 2 ** (-points / 20)))
    for (debt, job), reasons in zip(loans["debt", "job"].rows(), found[:, -2:].rows(), strict=True):
        costs = {"Debt is too high, for this loan": 20 * (debt - 5), "unfavourable job": 0}
        costs["unfavourable job"] = 10 * (job == "b")
        ranked = sorted(costs, key=costs.get, reverse=True)
        assert list(filter(None, reasons)) == [text for text in ranked if costs[text] > 0]


@pytest.mark.parametrize("kind", ["card-3", "rules-3"])
def test_a_threshold_favours_one_of_many_classes(kind):
    net = random_net(1, **KINDS[kind])
    found = Predictions(net, threshold=0.2, positive="k1", probabilities=True)
    for label, k0, k1, k2 in found(Encoded(random_rows(net, 200))).rows():
        assert label == ("k1" if k1 >= 0.2 else "k0" if k0 >= k2 else "k2")


def test_costs_set_the_threshold(shell):
    by_costs = shell("predict card.txt loans.csv --costs late=4").out
    assert by_costs == shell("predict card.txt loans.csv --threshold 0.2").out
    assert by_costs == shell("predict card.txt loans.csv --threshold 0.80001 --positive paid").out
    assert by_costs.count("late") > shell("predict card.txt loans.csv").out.count("late")


@pytest.mark.parametrize(
    ("flags", "cells"),
    [
        ("--missing=-1", ["-1", "1", "9"]),
        ("--percent fraction", ["1%", "5%", "90%"]),
        ("--dates --date-order dmy", ["09/01/2020", "05/02/2020", "01/03/2020"]),
        ("--decimal ,", ['"1,100"', '"2,200"', '"3,300"']),
    ],
)
def test_a_table_is_read_as_fit_was_told_to(shell, flags, cells):
    lines = [f"{cell},{label}\n" for cell, label in zip(cells, "abc", strict=True)]
    Path("t.csv").write_text("x,y\n" + "".join(lines * 30))
    shell(f"fit t.csv --target y --folds 0 -o m.json {flags}")
    assert shell("predict m.json t.csv").out.split()[1:4] == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("card.txt --interval", "--interval"),
        ("card.txt --positive late", "--threshold"),
        ("card.txt --threshold 2", "between 0 and 1"),
        ("card.txt --costs 5:1 --threshold 0.2", "alone"),
        ("card.txt --against late", "--reasons"),
        ("card.txt --reasons 2 --wording loans.csv", "Cannot read the wording"),
        ("formula.txt --threshold 0.2", "--threshold has no meaning"),
        ("formula.txt --probabilities", "--probabilities"),
        ("formula.txt --points", "--points"),
        ("formula.txt --reasons 2", "--reasons"),
        ("formula.txt --costs 5:1", "--costs"),
        ("formula.txt --interval", "no intervals"),
    ],
)
def test_an_option_without_meaning_is_refused_by_name(shell, words, message):
    Path("formula.txt").write_text("Formula for fee:\n  base 3\n  debt +2 each\n")
    model, flags = words.split(" ", 1)
    assert message in shell(f"predict {model} loans.csv {flags} -o out.csv", status=1).err
    assert not os.path.exists("out.csv")
