"""Generated tables of several shapes, and nets of any size that do not depend on the learner."""

from functools import cache, lru_cache

import numpy as np
import pandas as pd
import polars as pl
from scipy import sparse
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from polycarve import PolytopeNet
from polycarve.model.outcomes import Label, Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsLevel, Plane, Term, Value
from polycarve.tables.encode import encode
from polycarve.tables.frames import as_frame
from polycarve.tables.training import infer_columns

SHAPES = {  # columns, classes
    "tall": (12, 2),
    "numeric": (12, 0),
    "wide": (500, 2),
    "many classes": (12, 30),
    "many levels": (12, 2),  # four are categories of 300 levels
    "many missing": (12, 2),  # 40% of the cells
    "sparse": (500, 2),  # 98% of the cells are zero
    "flat": (2, 3),
}
_TRAINING_ROWS = 10_000


@lru_cache(6)
def labelled(shape, rows):
    """Return a Polars frame, and a noisy target that follow a small random network."""
    width, classes = SHAPES[shape]
    fixed, rng = np.random.default_rng(1), np.random.default_rng([2, rows])
    X = rng.normal(size=(rows, width)).round(3)
    if shape == "sparse":
        X *= rng.random(X.shape) < 0.02
    read = X[:, : 100 if shape == "sparse" else 12]
    hidden = np.tanh(read @ fixed.normal(size=(read.shape[1], 8)) / 2)
    outputs = classes or 1
    scores = 2 * hidden @ fixed.normal(size=(8, outputs)) + rng.gumbel(size=(rows, outputs))
    y = scores.argmax(1) if classes else scores[:, 0]
    if shape == "many missing":
        X[rng.random(X.shape) < 0.4] = np.nan
    frame = pl.DataFrame(X, [f"x{j}" for j in range(width)], orient="row", nan_to_null=True)
    if shape == "many levels":
        bins = (pl.nth(range(4)) * 50).clip(-150, 149).floor().cast(pl.Int64)
        frame = frame.with_columns(bins.cast(pl.String).str.replace("^", "level "))
    return frame, y


def convert(frame, interface):
    """Return a Polars frame as another kind of table."""
    if interface == "pandas":
        return pd.DataFrame({series.name: series.to_numpy() for series in frame})
    if interface == "sparse":
        return sparse.csr_matrix(frame.to_numpy())
    return frame if interface == "Polars" else frame.to_numpy(order="c")


@cache
def net_of(shape, combine, rules):
    """Return a net read off trees that split on the columns and on 24 sums of three.

    `first` is one tree with a leaf for each rule. `vote` has a rule for each leaf of small trees,
    and a line with a bend for each of 12 columns. For a numeric target there is only `vote`.
    """
    frame, y = labelled(shape, _TRAINING_ROWS // (4 if SHAPES[shape][0] > 100 else 1))
    columns, rng = infer_columns(as_frame(frame)), np.random.default_rng(3)
    cells, classes = encode(columns, frame), SHAPES[shape][1]
    numbers = [j for j, column in enumerate(columns) if column.kind == "number"]
    sums = [(Term(Value(j), 1.0),) for j in numbers]
    for _ in range(24):
        picks = np.sort(rng.choice(numbers[:12], min(3, len(numbers)), replace=False)).tolist()
        sums.append(tuple(Term(Value(j), round(rng.normal(), 1) or 1.0) for j in picks))
    filled = np.where(np.isnan(cells), [column.fill for column in columns], cells)
    values = [sum(term.weight * filled[:, term.input.column] for term in terms) for terms in sums]
    for j in (j for j, column in enumerate(columns) if column.levels):
        for codes in np.array_split(np.arange(len(columns[j].levels)), 10):
            sums.append(tuple(Term(IsLevel(j, k), 1.0) for k in codes.tolist()))
            values.append(np.isin(cells[:, j], codes))
    values, planes, regions = np.transpose(values), {}, []

    def walk(tree, node, conditions):
        if tree.children_left[node] >= 0:
            plane = Plane(sums[tree.feature[node]], round(float(tree.threshold[node]), 3))
            p = planes.setdefault(plane, len(planes))
            walk(tree, tree.children_left[node], (*conditions, Condition(p, False)))
            other = [Condition(p)] * (combine == "vote")
            walk(tree, tree.children_right[node], (*conditions, *other))
            return
        shares = tree.value[node, 0] + 0.01
        label = int(shares.argmax())
        if combine == "first":
            outcome = Label(label, tuple((shares / shares.sum()).tolist()))
        elif classes == 2:
            outcome = Scores((Sum(1, round(float(shares[1] - shares[0]), 2) or 0.01),))
        else:
            outcome = Scores((Sum(label, round(float(shares[label]), 2) or 0.01),))
        regions.append(Region(conditions, outcome))

    def line_with_bend(j):
        slope, bend, knot = (round(rng.normal() / 2, 2) or 0.1 for _ in range(3))
        plane = planes.setdefault(Plane((Term(Value(j), 1.0),), knot), len(planes))
        return Term(Value(j), slope), Ramp(plane, bend)

    while len(regions) < rules:
        small = {"max_leaf_nodes": 5, "max_features": 3, "splitter": "random"}
        options = small if combine == "vote" else {"max_leaf_nodes": rules + 1}
        grown = tree_for(classes, random_state=len(regions), **options).fit(values, y)
        walk(grown.tree_, 0, ())
    if combine == "first":
        default = regions.pop()
    else:
        terms, ramps = zip(*map(line_with_bend, numbers[:12]), strict=True)
        default = Region((), Scores((Sum(int(classes == 2), 0.0, terms, ramps),)))
    return PolytopeNet(columns, tuple(range(classes)), (*planes,), (*regions,), default, combine)


def tree_for(classes, **options):
    return (DecisionTreeClassifier if classes else DecisionTreeRegressor)(**options)


def tree_beside(net, X, y):
    """Return a fitted scikit-learn tree of the net's size."""
    return tree_for(net.classes, max_leaf_nodes=(net.size + 2) // 3, random_state=0).fit(X, y)
