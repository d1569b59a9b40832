"""Steadiness: how much of a model comes back when it is fitted again on resampled rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.evaluation.refitting import refit, seed_of, table_for
from polycarve.evaluation.results import Heading, ResultTable
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_conditions
from polycarve.tables.frames import Frame
from polycarve.tables.sides import row_weights

RESAMPLES = 20
_SAME_RULE = 0.8  # of the rows that either of two rules holds, the share that both must hold
_OFTEN = 0.25  # of the refits: an unused column that returns so often is listed
_MOST_ROWS = 20_000  # on which the models are compared
_LONGEST_RULE = 70  # characters


@dataclass(frozen=True, repr=False)
class Steadiness:
    """How refits on resampled rows differ from a model. Print it, or read its parts.

    Attributes
    ----------
    columns : dict of float
        By name, the share of the refits that read each column.
    rules : dict of float
        By number, the share of the refits that have a rule on nearly the same rows.
    changes : tuple of float
        For each refit, the share of labels that change. For a number, the mean absolute change
        of the prediction, in the target's units.
    tables : dict of ResultTable
        The same for reading: `refits`, `columns` and, if the model has rules, `rules`.
    """

    columns: dict[str, float]
    rules: dict[int, float]
    changes: tuple[float, ...]
    tables: dict[str, ResultTable]

    def __repr__(self) -> str:
        return "\n\n".join(map(str, self.tables.values()))


def steadiness(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    resamples: int = RESAMPLES,
) -> Steadiness:
    """Fit again on bootstrap resamples, and compare each fit with the model.

    Parameters
    ----------
    estimator : PolytopeClassifier or PolytopeRegressor
        If it is not fitted, a copy is first fitted on all the rows.
    X, y, sample_weight, groups, time
        As for its `fit`. With groups, whole groups are drawn.
    resamples : int
        The count of refits.

    Returns
    -------
    Steadiness
    """
    resamples = whole_number("resamples", resamples)
    table = table_for(estimator, X, y, sample_weight, groups, time)
    net = getattr(estimator, "net_", None) or refit(estimator, table, None)
    random = np.random.default_rng(seed_of(estimator))
    weights = row_weights(table.weights, table.rows)
    keys = np.arange(table.rows) if table.groups is None else table.groups
    units, unit = np.unique(keys, return_inverse=True)
    shown = np.sort(random.permutation(table.rows)[:_MOST_ROWS])
    rows, shares = table.frame.take(shown), weights[shown] / weights[shown].sum()

    refits = []
    for _ in range(resamples):
        # A row drawn twice has twice the weight: a copy could fall on both sides of a split.
        times = np.bincount(random.integers(len(units), size=len(units)), None, len(units))[unit]
        drawn = np.flatnonzero(times)
        resample = replace(table.take(drawn), weights=(weights * times)[drawn])
        refits.append(refit(estimator, resample, net))

    read = [{other.columns[j].name for j in other.used_columns} for other in refits]
    columns = {c.name: sum(c.name in names for names in read) / resamples for c in net.columns}
    returns = np.mean([_returning(net, other, rows, shares) for other in refits], axis=0)
    rules = dict(enumerate(returns.tolist(), 1))
    changes = tuple(_change(net, other, rows, shares) for other in refits)
    tables = {"refits": _refit_table(net, refits, changes), "columns": _column_table(net, columns)}
    if rules:
        tables["rules"] = _rule_table(net, rules)
    return Steadiness(columns, rules, changes, tables)


def _held(net: PolytopeNet, rows: Frame) -> np.ndarray:
    """Say which rows each rule applies to, as float32 of shape (rows, rules)."""
    found = net.apply(rows)
    found = found[:, None] == np.arange(1, len(net.regions) + 1) if net.is_ordered else found
    return found.astype(np.float32)


def _returning(net: PolytopeNet, other: PolytopeNet, rows: Frame, shares: np.ndarray) -> np.ndarray:
    """Say for each of the net's rules whether the other net divides the rows as it does."""
    ours, theirs = _held(net, rows), _held(other, rows)
    theirs = np.hstack([theirs, 1 - theirs])  # "+5 if x > 1" is "-5 if x <= 1" with another base
    ours = np.where(shares @ ours > 0.5, 1 - ours, ours)  # two wide rules overlap in any case
    both = (ours.T * shares) @ theirs
    either = (shares @ ours)[:, None] + shares @ theirs - both
    return ((both >= _SAME_RULE * either) & (both > 0)).any(axis=1)


def _change(net: PolytopeNet, other: PolytopeNet, rows: Frame, shares: np.ndarray) -> float:
    ours, theirs = net.predict(rows), other.predict(rows)
    return float(shares @ (np.abs(ours - theirs) if net.is_regressor else ours != theirs))


def _refit_table(
    net: PolytopeNet, refits: list[PolytopeNet], changes: tuple[float, ...]
) -> ResultTable:
    change = Heading("", "labels that change", ".1%")
    if net.is_regressor:
        change = Heading("", "mean change of a prediction", "amount")
    figures = [
        (change, changes),
        (Heading("", "size", ".0f"), [other.size for other in refits]),
        (Heading("", "columns read", ".0f"), [len(other.used_columns) for other in refits]),
    ]
    summaries: dict[str, Any] = {"mean": np.mean, "least": np.min, "most": np.max}
    rows = tuple(
        {"figure": heading.title, **{key: heading.show(f(values)) for key, f in summaries.items()}}
        for heading, values in figures
    )
    about = (
        "The whole fit was repeated on tables drawn at random, with replacement, from these rows. "
        "The less the refits differ from the model, the less it owes to the luck of its sample."
    )
    headings = Heading("figure", ""), *(Heading(key, key, "s") for key in summaries)
    return ResultTable(f"Steadiness over {len(refits)} refits on resamples", about, headings, rows)


def _column_table(net: PolytopeNet, returns: dict[str, float]) -> ResultTable:
    used = {net.columns[j].name for j in net.used_columns}
    rows = tuple(
        {"column": name, "returns": returns[name], "used": "yes" if name in used else "no"}
        for name in sorted(returns, key=lambda name: (name not in used, -returns[name]))
        if name in used or returns[name] >= _OFTEN
    )
    headings = (
        Heading("column", "column"),
        Heading("used", "in the model"),
        Heading("returns", "in refits", ".0%"),
    )
    about = "A column that few refits read may be in the model by chance, or have a stand-in."
    return ResultTable("Columns that return", about, headings, rows)


def _rule_table(net: PolytopeNet, returns: dict[int, float]) -> ResultTable:
    def text(number: int) -> str:
        whole = format_conditions(net, net.regions[number - 1].conditions)
        return whole if len(whole) <= _LONGEST_RULE else whole[: _LONGEST_RULE - 3] + "..."

    rows = tuple({"rule": n, "returns": share, "text": text(n)} for n, share in returns.items())
    headings = (
        Heading("rule", "rule", "d"),
        Heading("returns", "in refits", ".0%"),
        Heading("text", ""),
    )
    about = f"A rule returns if a refit has one that shares {_SAME_RULE:.0%} of its rows."
    return ResultTable("Rules that return", about, headings, rows)
