"""Scores a whole fit, with its choice of size, on rows that took no part in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation import drift
from polycarve.evaluation.costs import Costs, class_costs
from polycarve.evaluation.linear import linear_net
from polycarve.evaluation.measures import NEEDS_TWO_CLASSES
from polycarve.evaluation.refitting import refit, seed_of, table_for
from polycarve.evaluation.results import Evaluation, Heading, ResultTable
from polycarve.evaluation.splits import N_FOLDS, assign_folds
from polycarve.evaluation.summary import summarise
from polycarve.evaluation.tally import Tally, WeightedRows
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet
from polycarve.tables.encode import encode
from polycarve.tables.plan import Plan
from polycarve.tables.sides import row_weights
from polycarve.tables.training import TrainingTable

LARGE = 5_000  # different rows or groups, from which one split is enough for a steady score
_FEWEST = 10  # rows or groups, below which a score would be noise
_HEADLINES = ("accuracy", "auc", "log_loss", "recall", "precision", "cost", "rmse", "mae", "r2")


@dataclass(frozen=True, repr=False)
class HeldOutScore(Evaluation):
    """An `Evaluation` on held-out rows. It prints its main measures; `tables` has the rest.

    Attributes
    ----------
    method : str
        How the rows were held out, such as "5-fold cross-validation".
    linear : Evaluation or None
        For a number, a ridge regression's evaluation on the same rows.
    """

    method: str = ""
    linear: Evaluation | None = None

    def __repr__(self) -> str:
        return str(self.tables["measures"])


def held_out_score(
    estimator: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    groups: Any = None,
    time: Any = None,
    folds: int | None = None,
    costs: Costs | None = None,
) -> HeldOutScore:
    """Repeat the whole fit without some rows, and score it on them.

    Parameters
    ----------
    estimator : PolytopeClassifier or PolytopeRegressor
        Fitted or not. It is left as it is.
    X, y, sample_weight
        As for its `fit`.
    groups : array-like of shape (rows,), optional
        Rows of one group stay on one side. So do accidental copies of a row.
    time : array-like of shape (rows,), optional
        Hold out the latest fifth of the rows, instead of random ones.
    folds : int, optional
        The count of fits; 1 holds out a fifth. By default 5, or 1 from 5,000 different rows up.
    costs : dict or pair, optional
        See `evaluate`.

    Returns
    -------
    HeldOutScore

    Raises
    ------
    PolycarveError
        If the table has fewer than 10 different rows or groups.
    """
    table = table_for(estimator, X, y, sample_weight, groups, time)
    cells, weights = encode(table.columns, table.frame), row_weights(table.weights, table.rows)
    folds = folds if folds is None else whole_number("folds", folds)
    by_time = table.time is not None
    split = assign_folds(
        table.columns,
        list(cells.T),
        table.target,
        is_class=bool(table.classes),
        n_folds=folds if folds and folds > 1 and not by_time else N_FOLDS,
        groups=table.groups,
        time=table.time,
        seed=seed_of(estimator),
    )
    units = int(split.unit.max()) + 1
    if units < _FEWEST and table.groups is None:
        raise PolycarveError(f"A held-out score needs at least {_FEWEST} different rows.")
    if split.count < (1 if by_time else 2):
        raise PolycarveError("A held-out score needs at least two groups or periods.")
    once = by_time or folds == 1 or (folds is None and units >= LARGE)

    tallies, linear, first = [], [], getattr(estimator, "net_", None)
    for fold in range(1 if once else split.count):
        train, held = np.flatnonzero(split.train(fold)), np.flatnonzero(split.held(fold))
        net = refit(estimator, table.take(train), first)
        first = first or net
        unseen = WeightedRows.of(cells[held], table.target[held], weights[held], split.unit[held])
        own = replace(unseen, cells=encode(net.columns, table.frame.take(held)))
        tallies.append(Tally.of(replace(net, training=None), own))
        if net.is_regressor:
            line = linear_net(table.columns, cells[train], table.target[train], weights[train])
            linear.append(Tally.of(line, unseen))

    method = describe_split(table, 1 if once else split.count)
    return score_of(net, tallies, linear, method, costs, table.weights is not None)


def describe_split(table: TrainingTable | Plan, fits: int = 1) -> str:
    """Say how a table's rows were held out."""
    if table.time_name is not None:
        return f"the latest by {table.time_name or 'time'}"
    method = "one split" if fits == 1 else f"{fits}-fold cross-validation"
    return method if table.group_name is None else f"{method} by {table.group_name or 'group'}"


def score_of(
    net: PolytopeNet,
    folds: Sequence[Tally],
    linear: Sequence[Tally],
    method: str,
    costs: Costs | None,
    weighted: bool,
) -> HeldOutScore:
    """Sum up the held-out tallies of nets like `net`, and of a linear model's for a number.

    They must have been counted without training shares, which differ from fit to fit.
    """
    net = replace(net, training=None)
    if not any(fold.labelled for fold in folds):
        raise PolycarveError("A held-out score needs more rows: none was held out.")
    result = summarise(net, folds, class_costs(net, costs), weighted)
    peer = summarise(net, linear, None, weighted) if linear else None
    title = f"Held-out score ({method}, {result.rows:,} {'weighted rows' if weighted else 'rows'})"
    tables = {**result.tables, "measures": _headlines(title, result, peer)}
    return HeldOutScore(**{**vars(result), "tables": tables}, method=method, linear=peer)


def _headlines(title: str, result: Evaluation, linear: Evaluation | None) -> ResultTable:
    """Keep the measures that fit on a screen below the model, and add the linear model's."""
    table = result.tables["measures"]
    rows, headings = [row for row in table.rows if row["key"] in _HEADLINES], list(table.headings)
    if linear:
        theirs = {row["key"]: row["shown"] for row in linear.tables["measures"].rows}
        rows = [{**row, "shown_linear": theirs[row["key"]]} for row in rows]
        headings.insert(2, Heading("shown_linear", "linear model", "s"))
    unshown = drift.NO_SHARES, NEEDS_TWO_CLASSES  # why there is no PSI, and no KS
    notes = (note for note in table.notes if not any(reason in note for reason in unshown))
    return ResultTable(title, table.about, tuple(headings), tuple(rows), tuple(notes))
