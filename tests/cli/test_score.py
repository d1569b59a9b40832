import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.stats import ks_2samp
from sklearn.metrics import roc_auc_score

import polycarve

SCORE = "score card.txt loans.csv --target status "


def test_json_holds_the_measures_at_its_top_level(shell, loans):
    found, late = json.loads(shell(SCORE + "--json").out), loans["status"] == "late"
    risk = polycarve.load("card.txt").predict_proba(loans)[:, 0]
    assert found["auc"] == pytest.approx(roc_auc_score(late, risk))
    assert found["gini"] == pytest.approx(2 * found["auc"] - 1)
    assert found["ks"] == pytest.approx(ks_2samp(risk[late], risk[~late]).statistic)
    assert found["psi"] is None and "typed" in found["measures"]["psi"]["reason"]
    assert {"bands", "cutoffs", "curve"} <= found["tables"].keys()


def test_a_file_gives_what_python_gives_with_weights_groups_and_costs(shell, loans):
    table = loans.with_columns(size=np.arange(300) % 4, branch=np.arange(300) % 3)
    table.write_csv("loans.csv")
    found = json.loads(shell(SCORE + "--weight size --by branch --costs late=5 --json").out)
    net, options = polycarve.load("card.txt"), {"by": "branch", "costs": {"late": 5}}
    assert (
        found == polycarve.evaluate(net, table, table["status"], table["size"], **options).to_dict()
    )
    assert list(found["groups"]) == ["0", "1", "2"] and found["rows"] == 225


def test_drift_needs_no_labels_and_the_training_rows_are_recognised(shell, loans):
    shell("fit loans.csv --target status --max-size 4 --folds 0 -o m.json")
    loans.reverse().write_csv("same.csv")
    assert "training rows" in shell("score m.json same.csv").out
    loans.drop("status").with_columns(pl.col("debt") + 4).write_csv("new.csv")
    out, err = shell("score m.json new.csv --json")
    found = json.loads(out)
    assert found["psi"] > 0.25 and found["auc"] is None and "no labels" in err
    assert [row["verdict"] for row in found["tables"]["drift"] if row["column"] == "debt"] == [
        "much"
    ]


def test_positive_chooses_the_class_that_the_tables_speak_of(shell):
    command = "score rules.txt loans.csv --target status --json"
    paid, late = (json.loads(shell(command + flag).out) for flag in ("", " --positive late"))
    assert (paid["positive"], late["positive"]) == ("paid", "late")
    assert late["recall"] == paid["tables"]["classes"][0]["recall"]
    assert (late["accuracy"], late["auc"]) == pytest.approx((paid["accuracy"], paid["auc"]))


def test_the_baselines_cost_is_that_of_the_class_it_names(shell, loans):
    out = shell(SCORE + "--costs late=5").out
    assert f"{(loans['status'] == 'paid').mean():.4g}" in out
    assert 'The baseline\'s cost is that of always "late", which is cheaper.' in out
    assert "cheaper" not in shell(SCORE + "--costs paid=5").out


def test_typed_rules_without_labels_are_refused(shell):
    assert "--target" in shell("score rules.txt loans.csv", status=1).err


def test_rules_are_counted_on_the_table(shell, loans):
    out = shell("score rules.txt loans.csv --target status --rules").out
    assert f"({(loans['debt'] > 6).sum()} rows" in out


@pytest.mark.parametrize(
    "command",
    [
        "predict {} loans.csv",
        "score {} loans.csv --target status",
        "explain {} loans.csv --row 0",
        "export {} --to sqlite",
        "rules {} -o -",
    ],
)
def test_rule_text_serves_wherever_a_model_does(shell, command):
    shell("rules card.txt -o m.json")
    assert Path("m.json").read_text().startswith("{")
    assert shell(command.format("card.txt")).out == shell(command.format("m.json")).out
