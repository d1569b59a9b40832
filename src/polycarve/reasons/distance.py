"""How far rows are from any other label."""

import math
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet, as_net
from polycarve.reasons import arguments, goals, limits
from polycarve.reasons.radii import quick_bounds
from polycarve.reasons.search import Search
from polycarve.reasons.sides import Planes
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
    scale: Mapping[str, float] | Sequence[float] | float | None = None,
    frozen: Iterable[str] = (),
    time_limit: float | None = 10.0,
) -> Distance:
    """Bound the smallest change that gives each row another label.

    Parameters
    ----------
    model : PolytopeNet or fitted PolytopeClassifier
    rows : table of shape (rows, columns), or one row
    norm : {1, 2, inf, "l1", "l2", "linf"}
        Applied to the scaled changes. Numbers move freely, whole in training or not. A switch
        of level is a change of 1 / scale, and filling an empty number one of 1. No cell is
        emptied.
    exact : bool
        Close the gap by a search for each row that has one. Without this no solver is needed.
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
    given, held = limits.scales(net, scale), limits.column_restrictions(net, "frozen", frozen)
    free = sorted(set(net.used_columns).difference(r.column for r in held))
    scales = {j: limits.scale_of(net.columns[j], given.get(j)) for j in free}
    X = encode(net.columns, arguments.as_table(rows))
    labels = net.predict_index(X, encoded=True)
    found = Distance(*quick_bounds(net, X, labels, scales, order))
    if exact:
        restrictions = [*held, limits.Restriction("allow_missing")]
        planes = Planes()
        others = {k: goals.lacks_class(planes, net, k) for k in np.unique(labels).tolist()}
        for i in np.flatnonzero(~found.exact & (found.lower < _FURTHEST)).tolist():
            allowed = limits.limits_of(net, X[i], restrictions, given)
            search = Search(net.columns, planes, others[labels[i]], X[i], allowed, order)
            _tighten(found, i, search, time.monotonic() + seconds)
    return Distance(np.minimum(found.lower, found.upper), found.upper, _decoded(net, found.witness))


def _tighten(found: Distance, i: int, search: Search, deadline: float) -> None:
    power = 2 if search.space.norm == 2 else 1
    node, bound, _ = search.run(deadline, ceiling=found.upper[i] ** power)
    found.lower[i] = max(found.lower[i], bound ** (1 / power))
    if node and node.solution:
        point = node.solution.point
        if (length := search.space.cost(point) ** (1 / power)) < found.upper[i]:
            found.upper[i], found.witness[i] = length, search.space.as_row(point)


def _decoded(net: PolytopeNet, X: np.ndarray) -> np.ndarray:
    categories = [j for j, column in enumerate(net.columns) if column.kind == "category"]
    table = X.astype(object) if categories else X
    for j in categories:
        levels = np.array([*net.columns[j].levels, None, unseen_level(net.columns[j])], object)
        table[:, j] = levels[np.nan_to_num(X[:, j], nan=-2).astype(int)]
    return table
