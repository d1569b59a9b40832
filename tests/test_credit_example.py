import runpy
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
from sklearn.metrics import roc_auc_score

import polycarve

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_a_raw_file_becomes_a_card_a_report_reasons_and_sql(tmp_path, monkeypatch, recwarn):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    runpy.run_path(str(EXAMPLES / "credit_to_sql.py"))
    later, decisions = pd.read_csv("later.csv"), pd.read_csv("decisions.csv")
    assert polycarve.load("credit.json").rules().startswith('Points for "bad"')
    assert roc_auc_score(later.status == "bad", decisions.points) > 0.77
    assert "Loans: validation on 2024" in Path("credit.html").read_text(encoding="utf-8")
    assert decisions.query("prediction == 'bad'").reason_1.notna().all()

    with closing(sqlite3.connect(":memory:")) as database:
        later.to_sql("applications", database)
        found = pd.read_sql(Path("credit.sql").read_text(encoding="utf-8"), database)
    shared = ["loan_id", "reason_1", "reason_2", "reason_3"]
    assert found.label.tolist() == decisions.prediction.tolist()
    assert found[shared].fillna("").values.tolist() == decisions[shared].fillna("").values.tolist()
