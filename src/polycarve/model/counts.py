"""Measures a net's rules and columns on rows of a table."""

from dataclasses import replace
from typing import Any

import numpy as np

from polycarve.model.contributions import importance_rows, importances
from polycarve.model.evaluate.evaluator import Evaluator
from polycarve.model.evaluate.plain import RowOutput
from polycarve.model.parts import Net, Structure
from polycarve.tables.encode import encode
from polycarve.tables.frames import Frame, as_frame

_RESULTS = 2**21  # at a time


def count_rules(
    net: Structure, frame: Frame, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return each rule's weight of each class, shape (regions + 1, classes + 1).

    The last row is the default's, which with `vote` holds every row. The last column is for labels
    that are no class, given as -1. For a net that predicts a number, it is the only column.
    """
    classes, rules = len(net.classes) + 1, len(net.regions) + 1
    labels = np.zeros(frame.rows, int) if net.is_regressor else labels % classes
    counts, evaluator = np.zeros(rules * classes), Evaluator(net)
    step = _RESULTS // (1 if net.is_ordered else rules) + 1
    for start in range(0, frame.rows, step):
        rows = slice(start, start + step)
        part = frame.take(rows) if frame.rows > step else frame
        if net.is_ordered:
            inside, rule = np.arange(part.rows), (evaluator.run(part, RowOutput.RULE) - 1) % rules
        else:
            members = evaluator.run(part, RowOutput.MEMBERS)
            inside, rule = np.nonzero(np.column_stack([members, np.ones(part.rows, bool)]))
        keys = rule * classes + labels[rows][inside]
        counts += np.bincount(keys, weights[rows][inside], len(counts))
    return counts.reshape(rules, classes)


def with_support(net: Net, counts: np.ndarray) -> Net:
    """Return the net with the support and precision that `count_rules` gives each rule."""
    regions = []
    for region, weights in zip((*net.regions, net.default), counts, strict=True):
        support, precision = float(weights.sum()), None
        if support and not net.is_regressor:
            precision = float(weights[net.favoured_class(region)] / support)
        regions.append(replace(region, support=support, precision=precision))
    return replace(net, regions=tuple(regions[:-1]), default=regions[-1])


def with_importances(net: Net, X: Any, weights: np.ndarray | None = None) -> Net:
    """Return a fitted net that stores its `feature_importances_`, measured on a sample of `X`."""
    frame = as_frame(X)
    if net.training is None or not frame.rows:
        return net
    rows = np.arange(frame.rows) if weights is None else np.flatnonzero(weights)
    if len(rows) > importance_rows(net):
        rows = np.sort(np.random.default_rng(0).choice(rows, importance_rows(net), replace=False))
    cells = encode(net.columns, frame.take(rows), net.used_columns)
    shares = importances(net, cells, None if weights is None else weights[rows])
    return replace(net, training=replace(net.training, importances=shares))
