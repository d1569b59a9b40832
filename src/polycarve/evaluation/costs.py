"""What mistakes cost, and the cut-off that follows from it."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index
from polycarve.model.net import PolytopeNet, as_net

Costs = Mapping[Any, float] | Sequence[float]


def class_costs(net: PolytopeNet, costs: Costs | None) -> np.ndarray | None:
    """Return the cost of mislabelling a row of each class, shape (classes,).

    `costs` maps classes to that cost, and the others cost 1. For two classes it may be a pair:
    the cost of missing a positive row, and that of a false alarm.
    """
    if costs is None:
        return None
    if net.is_regressor:
        raise PolycarveError("Costs have no meaning for a number. Leave out costs (--costs).")
    if not isinstance(costs, Mapping):
        if len(net.classes) != 2 or np.shape(costs) != (2,):
            raise PolycarveError(
                "Give the costs by class, such as {'bad': 5} or --costs bad=5. "
                "Two classes may also have a pair: a missed positive row, then a false alarm."
            )
        costs = {net.classes[net.positive]: costs[0], net.classes[1 - net.positive]: costs[1]}
    found = np.ones(len(net.classes))
    for label, cost in costs.items():
        if not (isinstance(cost, int | float | np.number) and 0 < cost < math.inf):
            raise PolycarveError(f"The cost of {label!r} is {cost!r}. Give a number above 0.")
        found[class_index(net, label)] = cost
    return found


def cost_threshold(model: Any, costs: Costs) -> float:
    """Return the probability from which giving the positive class is the cheaper answer.

    Pass it to `with_cutoff`, or as the estimator's `threshold`.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
        Of two classes.
    costs : dict or pair
        See `evaluate`.

    Examples
    --------
    >>> from polycarve import parse_rules
    >>> cost_threshold(parse_rules('"bad" if debt > 5\\notherwise "good"'), {"good": 1, "bad": 1})
    0.5
    """
    net = as_net(model)
    each = class_costs(net, costs)
    if each is None or len(each) != 2:
        raise PolycarveError(
            f"Costs set a cut-off between two classes, and the model has {len(net.classes)}. "
            "Fit with class weights (--class-weight) instead."
        )
    return float(each[1 - net.positive] / each.sum())
