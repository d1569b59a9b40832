"""How far rows are from any other label."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import column_indices
from polycarve.model.net import PolytopeNet, as_net
from polycarve.reasons import arguments
from polycarve.reasons.logic.demands import Demand, HasClass, InRange
from polycarve.reasons.milp.outline import View
from polycarve.reasons.restrictions import Restrictions
from polycarve.reasons.search.cost import Cost
from polycarve.tables.encode import encode, unseen_level

NORMS = {"1": 1, "l1": 1, "2": 2, "l2": 2, "inf": math.inf, "linf": math.inf}
_FURTHEST = 1e150  # the search squares distances


@dataclass(frozen=True)
class Distance:
    """Each row's distance from any other label lies between `lower` and `upper`.

    Attributes
    ----------
    lower : ndarray of shape (rows,)
        No smaller change gives another label. Infinite if no change does.
    upper : ndarray of shape (rows,)
        The distance to the witness; infinite if none was found.
    witness : ndarray of shape (rows, columns)
        A row with another label, which `predict` accepts; the row itself where `upper` is
        infinite. It holds objects if the model has categories.
    exact : ndarray of bool, shape (rows,)
        Whether the two bounds meet, to 0.001% or 1e-6.
    """

    lower: np.ndarray
    upper: np.ndarray
    witness: np.ndarray

    @property
    def exact(self) -> np.ndarray:
        return self.upper <= self.lower * (1 + 1e-5) + 1e-6


def distance(
    model: Any,
    rows: Any,
    norm: float | str = 2,
    *,
    exact: bool = False,
    within: float = 0.0,
    scale: Mapping[str, float] | Sequence[float] | float | None = None,
    frozen: Iterable[str] = (),
    time_limit: float | None = 10.0,
) -> Distance:
    """Bound the smallest change that gives each row another label.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    rows : table of shape (rows, columns), or one row
    norm : {1, 2, inf, "l1", "l2", "linf"}
        Applied to the scaled changes. Numbers move freely, whole in training or not. A switch
        of level is a change of 1 / scale, and so is each step of an ordered one. Leaving an
        empty cell or a special code is a change of 1. No cell moves to either.
    exact : bool
        Close the gap by a search for each row that has one. Without this no solver is needed.
    within : float
        For a regressor, a prediction counts as another if it differs by more than this.
    scale : dict by column, sequence or float, optional
        A column left out has its spread in training, or 1.
    frozen : column names
        These keep their values.
    time_limit : float or None
        Seconds for each row's search, after which its bounds stay apart.

    Returns
    -------
    Distance
    """
    net, seconds = as_net(model), arguments.seconds(time_limit)
    order = NORMS.get(str(norm).lower().removesuffix(".0"))
    if order is None:
        raise PolycarveError(f"norm is {norm!r}. Choose 1, 2 or 'inf'.")
    within = arguments.allowance(net, within)
    if net.is_regressor and not within:
        raise PolycarveError(
            "This model predicts a number, so it has no other label. Give within (--within): the "
            "distance is then to a prediction that differs by more than that."
        )
    from polycarve.reasons.radius.walk import walk  # only now, since it imports Numba

    held, view = column_indices(net, frozen), View.of(net)
    X = encode(net.columns, arguments.as_table(rows))
    cost = Cost(net.columns, np.empty(0), arguments.scales(net, scale), order)
    lower, upper, witness = walk(net, cost, set(net.used_columns).difference(held), X, within)
    unsettled = ~Distance(lower, upper, witness).exact & (lower < _FURTHEST)
    for i in np.flatnonzero(unsettled).tolist() if exact else ():
        rules = Restrictions(net, replace(cost, origin=X[i]), {})
        restrictions = [rules.no_emptying(), rules.no_codes(), *rules.frozen(held)]
        question = rules.question([_other_answer(view, X[i], within)], restrictions)
        result = question.solve(time.monotonic() + seconds, ceiling=float(upper[i]))
        lower[i] = max(lower[i], result.bound)
        if result.answer:
            witness[i], upper[i] = result.answer
    return Distance(np.minimum(lower, upper), upper, _decoded(net, witness))


def _other_answer(view: View, row: np.ndarray, within: float) -> Demand:
    own = view.predict(row[None]).item()
    if view.net.is_regressor:
        return InRange(view, own - within, own + within, inside=False)
    return HasClass.other_than(view, own)


def _decoded(net: PolytopeNet, X: np.ndarray) -> np.ndarray:
    categories = [j for j, column in enumerate(net.columns) if column.kind == "category"]
    table = X.astype(object) if categories else X
    for j in categories:
        levels = np.array([*net.columns[j].levels, None, unseen_level(net.columns[j])], object)
        table[:, j] = levels[np.nan_to_num(X[:, j], nan=-2).astype(int)]
    return table
