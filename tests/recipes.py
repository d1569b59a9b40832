"""A table whose columns are related, and a hand-written model that knows where it lay."""

from dataclasses import replace

import numpy as np
import polars as pl

from polycarve import PolytopeRegressor, parse_rules
from polycarve.learn.data.table import Table
from polycarve.learn.finalise.data_polytope import fit_data_polytope
from polycarve.model.outcomes import Scores, Sum
from polycarve.model.parts import Interval, Region, Training
from polycarve.model.terms import IsLevel, Term, Value


def recipes(rows=1000, seed=0):
    """Three parts that add up to about 100, a heat that is apart from them, and an oven."""
    rng = np.random.default_rng(seed)
    a, b = rng.uniform(10, 40, (2, rows))
    c, heat = 100 - a - b + rng.uniform(-1, 1, rows), rng.uniform(0, 10, rows)
    return pl.DataFrame({"a": a, "b": b, "c": c, "heat": heat, "oven": rng.choice([*"xy"], rows)})


def trained(X, terms, labels=None):
    """Return a linear regressor with the data polytope of `X`, without running the learner."""
    given = PolytopeRegressor(dates=True).training_table(X, np.arange(len(X)) % 7 + 0.5)
    base = Region((), Scores((Sum(0, 0.0, tuple(terms)),)))
    net = replace(parse_rules("Formula:\nbase +1"), columns=given.columns, default=base)
    classes, target = ((), given.target) if labels is None else ((0, 1), labels)
    table = Table(given.columns, classes, given.frame, target, np.ones(len(X)))
    return replace(net, training=Training(len(X), "", polytope=fit_data_polytope(net, table)))


def strength():
    """Return `a + b / 2 + 3 if oven is y`, whose 90% interval is 0.9 * (1 + a / 10) either way."""
    terms = Term(Value(0), 1.0), Term(Value(1), 0.5), Term(IsLevel(4, 1), 3.0)
    interval = Interval((-1.0, 1.0), 2.5, 1.0, 0.0, (Term(Value(0), 0.1),))
    return replace(trained(recipes(), terms), interval=interval)
