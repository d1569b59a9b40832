"""Models and helpers that the tests of pictures and pages share."""

import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from polycarve import parse_rules
from polycarve.model.outcomes import Label
from polycarve.model.parts import PathPoint, Training

PHONE = {"width": 390, "height": 760}
DESKTOP = {"width": 1280, "height": 800}
in_both_browsers = pytest.mark.parametrize(
    "browser", ["chromium", pytest.param("firefox", marks=pytest.mark.slow)], indirect=True
)

MARRIAGES = ["Married-civ-spouse", "Married-spouse-absent", "Never-married", "Widowed"]
JOBS = ["Machine-op-inspct", "Handlers-cleaners", "Exec-managerial", "Prof-specialty"]
JOBS += ["Telecommunications", "Armed forces, including the reserves", "Sales"]
INCOME_RULES = """
columns: age, gain, hours, school, marital_status (category), occupation (category)
classes: "low", "high"
1. "high" if gain > 7000
2. "high" if marital_status = "Married-civ-spouse" and school + 0.05 * age > 13.5
    and hours > 31.5 and age + 0.2 * hours > 38.1
3. "high" if marital_status = "Married-civ-spouse"
    and occupation in {"Exec-managerial", "Prof-specialty", "Telecommunications",
        "Armed forces, including the reserves"}
    and 0.031 * age + 0.00021 * gain + 0.027 * hours + 0.21 * school
        + 0.4 * [occupation = "Exec-managerial"] + 0.3 * [occupation = "Prof-specialty"]
        - 0.2 * [occupation = "Telecommunications"] > 4.0625
otherwise "low"
"""


def incomes(rows=2000):
    """Return nested rules with long level names and a long-tailed column, a table and labels."""
    rng = np.random.default_rng(0)
    X = pl.DataFrame(
        {
            "age": rng.integers(17, 80, rows),
            "gain": np.where(rng.random(rows) < 0.06, rng.lognormal(7, 1.6, rows).round(), 0),
            "hours": rng.normal(40, 11, rows).round().clip(1),
            "school": rng.integers(5, 17, rows),
            "marital_status": rng.choice(MARRIAGES, rows, p=[0.46, 0.1, 0.34, 0.1]),
            "occupation": rng.choice(JOBS, rows),
        }
    )
    net = parse_rules(INCOME_RULES)
    net = replace(
        net,
        columns=tuple(
            replace(c, levels=tuple(dict.fromkeys([*c.levels, *X[c.name].unique().sort()])))
            if c.levels
            else c
            for c in net.columns
        ),
        regions=tuple(replace(r, outcome=Label(1, (0.165, 0.835))) for r in net.regions),
        default=replace(net.default, outcome=Label(0, (0.9, 0.1))),
        training=Training(
            99, "0" * 16, (PathPoint(1, 0.3, 0.6), PathPoint(30, 0.1, 0.3)), "income"
        ),
    )
    y = np.where(rng.random(rows) < net.predict_proba(X)[:, 1], "high", "low")
    return net, X, y


def payload(page):
    return json.loads(re.search(r'id="payload">(.*?)</script>', page.html)[1])


def texts(tab, selector):
    script = "selector => [...document.querySelectorAll(selector)].map(node => node.textContent)"
    return tab.evaluate(script, selector)


def pasted(tab):
    """Return what is on the clipboard, by pasting it as a user would."""
    tab.evaluate("document.body.insertAdjacentHTML('beforeend', '<textarea id=pad></textarea>')")
    tab.focus("#pad")
    tab.keyboard.press("Control+v")
    return tab.input_value("#pad")
