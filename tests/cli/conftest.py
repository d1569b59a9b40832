import shlex
from typing import NamedTuple

import numpy as np
import polars as pl
import pytest

from polycarve.cli import main

RULES = '1. "late" if debt > 6 (p = 0.9)\notherwise "paid" (p = 0.8)\n'
CARD = """\
Points for "late": 0 is even odds, and 20 more double the odds.
  base  -120
  debt  +20 each   (missing as 5)
  job   "b" +10
"late" if points > 0, otherwise "paid"
"""


class Printed(NamedTuple):
    out: str
    err: str


@pytest.fixture
def loans(tmp_path, monkeypatch):
    """Work in a folder that holds loans.csv, rules.txt and card.txt, and return the table."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    debt, age = rng.uniform(0, 10, 300).round(2), rng.integers(18, 80, 300)
    status = np.where(debt + rng.logistic(0, 0.7, 300) > 6.5, "late", "paid")
    table = pl.DataFrame({"debt": debt, "age": age, "job": rng.choice(["a", "b"], 300)})
    table = table.with_columns(status=status)
    table.write_csv("loans.csv")
    (tmp_path / "rules.txt").write_text(RULES)
    (tmp_path / "card.txt").write_text(CARD)
    return table


@pytest.fixture
def shell(loans, capsys):
    def run(command, status=0):
        found = main(shlex.split(command))
        printed = Printed(*capsys.readouterr())
        assert found == status, printed.err
        return printed

    return run
