"""Hand-built nets, and an answer by enumeration to check the searches against."""

import itertools

import numpy as np
from scipy.optimize import linprog

from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsMissing, Plane, Term, Value
from polycarve.reasons.milp.standard_form import NetProgram
from polycarve.tables.schema import Column


def either(columns, *regions):
    """Class 1 inside any region, which is a list of (weights by name, ">" or "<=", threshold)."""
    columns = tuple(Column(c) if isinstance(c, str) else c for c in columns)
    at = {column.name: j for j, column in enumerate(columns)}
    planes, body = [], []
    for region in regions:
        conditions = []
        for weights, sign, threshold in region:
            conditions.append(Condition(len(planes), sign == ">"))
            terms = tuple(Term(Value(at[name]), float(w)) for name, w in weights.items())
            planes.append(Plane(terms, float(threshold)))
        body.append(Region(tuple(conditions), Label(1)))
    return PolytopeNet(columns, (0, 1), tuple(planes), tuple(body))


def class_constraints(net, label, *bounds, **options):
    """The standard form of "the net predicts this label"."""
    problem = NetProgram(net, *bounds, **options)
    problem.outputs.require_class([net.classes.index(label)])
    return problem.standard_form()


def class_of_sides(net, fires):
    inside = [r for r in net.regions if all(fires[p] == side for p, side in r.conditions)]
    if net.combine == "first":
        return [*inside, net.default][0].outcome.index
    points = np.zeros(len(net.classes))
    for part in (part for region in [*inside, net.default] for part in region.sums):
        points[part.output] += part.constant
    return int(points.argmax())


def cells_of_classes(net, classes, start):
    """Yield (A, b) with `A @ numbers <= b` for each side pattern that has one of the classes.

    Categories and missing flags are as in the encoded row `start`.
    """
    numbers = [j for j, column in enumerate(net.columns) if column.kind == "number"]
    W, t = np.zeros((len(net.planes), len(numbers))), np.array([p.threshold for p in net.planes])
    for p, plane in enumerate(net.planes):
        for source, weight in plane.terms:
            cell = start[source.column]
            if isinstance(source, Value):
                W[p, numbers.index(source.column)] += weight
            elif isinstance(source, IsMissing):
                t[p] -= weight * np.isnan(cell)
            else:
                t[p] -= weight * (cell == source.level)
    options = [(False, True) if w.any() else (bool(b < 0),) for w, b in zip(W, t, strict=True)]
    for fires in itertools.product(*options):
        if class_of_sides(net, fires) in classes:
            sign = np.where(fires, -1.0, 1.0)
            yield sign[:, None] * W, sign * t - 1e-6 * np.array(fires) * W.any(axis=1)


def least_l1(A, b, x, bounds):
    """The least sum of absolute changes that takes `x` into a polytope, or infinity."""
    n, eye = len(x), np.eye(len(x))
    rows = np.block([[A, np.zeros_like(A)], [eye, -eye], [-eye, -eye]])
    cost = np.r_[np.zeros(n), np.ones(n)]
    found = linprog(cost, rows, np.r_[b, x, -x], bounds=[*bounds, *[(0, None)] * n])
    return found.fun if found.status == 0 else np.inf
