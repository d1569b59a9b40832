import runpy
from pathlib import Path

import numpy as np
from sklearn.linear_model import LinearRegression

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_the_formula_beats_a_line_on_real_concrete_and_its_intervals_hold(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    names = runpy.run_path(str(EXAMPLES / "concrete_formula.py"))
    known, new, result = names["known"], names["new"], names["result"]
    assert len(known) + len(new) == 1030
    line = LinearRegression().fit(known.iloc[:, :-1], known["strength"])
    misses = line.predict(new.iloc[:, :-1]) - new["strength"]
    assert result.rmse < 0.75 * np.sqrt(np.mean(misses**2))
    assert 0.84 < result.coverage < 0.96  # three standard errors of 258 rows
    assert names["model"].net_.predict(names["change"].row)[0] >= 40
    assert names["check"]
