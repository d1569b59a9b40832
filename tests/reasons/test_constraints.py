import numpy as np
import pytest
from nets import random_net, random_rows
from scipy.optimize import Bounds, LinearConstraint, milp
from small_nets import class_constraints, either

from polycarve import PolycarveError, PolytopeNet
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column


def solve(program, costs=(), pinned=None):
    """Minimise over the "value" variables, in order; `pinned` fixes inputs to an encoded row."""
    variables = program.variables
    A = np.zeros((len(program.constraints) + 1, len(variables)))
    for a, constraint in zip(A, program.constraints, strict=False):
        a[list(constraint.terms)] = list(constraint.terms.values())
    ends = np.array([*((c.low, c.high) for c in program.constraints), (0, 0)])
    box = np.array([(v.low, v.high) for v in variables], float)
    cost = np.zeros(len(variables))
    cost[[i for i, v in enumerate(variables) if v.key and v.key.role == "value"][: len(costs)]] = (
        costs
    )
    for i, v in enumerate(variables if pinned is not None else ()):
        if v.key:
            role, j, level = v.key
            cell = pinned[j]
            inputs = {
                "value": np.nan_to_num(cell),
                "missing": np.isnan(cell),
                "level": cell == level,
            }
            if not v.low <= inputs[role] <= v.high:
                return None
            box[i] = inputs[role]
    found = milp(
        cost,
        constraints=LinearConstraint(A, *ends.T),
        bounds=Bounds(*box.T),
        integrality=[v.integer for v in variables],
    )
    return program.row(found.x) if found.status == 0 else None


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("reach", [5, 1e9])
def test_the_optimum_has_the_class(combine, reach):
    solved = 0
    for seed in range(12):
        net, rng = random_net(seed, combine), np.random.default_rng(seed)
        bounds = {f"c{j}": (0, reach) for j in range(4)}
        X = np.abs(np.nan_to_num(random_rows(net, 200, seed)))
        X[:, 1] = X[:, 1].round()
        labels = net.predict_index(X, encoded=True)
        for k in np.unique(labels):
            costs = rng.random(4)
            program = class_constraints(
                net, net.classes[k], bounds, integer=["c1"], missing=["c0", "c4"][: seed % 3]
            )
            row = solve(program, costs)
            assert net.predict(row)[0] == net.classes[k]
            found = sum(cost * (row[f"c{j}"] or 0) for j, cost in enumerate(costs))
            assert found <= (X[labels == k, :4] @ costs).min() + 0.01
            solved += 1
    assert solved > 15


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_a_row_is_feasible_for_its_own_class_only(combine):
    for seed in range(4):
        net = random_net(seed, combine)
        bounds = {f"c{j}": (-6, 6) for j in range(4)}
        X = random_rows(net, 12, seed)
        X[:, :4] += 0.00371
        labels = net.predict_index(X, encoded=True)
        for k in np.unique(labels):
            program = class_constraints(net, net.classes[k], bounds, missing=range(6))
            for x, label in zip(X, labels, strict=True):
                expected = decode(net.columns, x) if label == k else None
                assert solve(program, pinned=x) == expected


@pytest.mark.parametrize("high", [2, 1e9])
@pytest.mark.parametrize("choice", [False, True])
def test_the_optimum_is_on_the_right_side(high, choice):
    regions = [[({"x": 1}, ">", 1)], [({"y": 1}, ">", 1.5)]]
    net = either("xy", *regions[: 1 + choice])
    bounds = {"x": (0, high), "y": (0, high)}
    assert 1 < solve(class_constraints(net, 1, bounds), [1, 1])["x"] < 1.001
    assert 0.999 < solve(class_constraints(net, 0, bounds), [-1, 0])["x"] <= 1


def test_whole_numbers_lose_nothing_to_the_margin():
    net = either("ab", [({"a": 1, "b": 1}, "<=", 5)], [({"a": 0.1}, ">", 0.9)])
    program = class_constraints(net, 1, {"a": (0, 20), "b": (0, 20)}, integer=["a", "b"])
    assert solve(program, [10, -1]) == {"a": 0, "b": 5}


def test_bounds_are_asked_for_only_where_needed():
    one = either("xy", [({"x": 1, "y": 1}, ">", 1)])
    assert one.predict(solve(class_constraints(one, 1)))[0] == 1
    two = either("xyz", [({"x": 1}, ">", 1)], [({"y": 1}, ">", 1)])
    with pytest.raises(PolycarveError, match="bounds on 'y'\\."):
        class_constraints(two, 1, {"x": (0, None)})


def test_errors_and_a_net_with_no_rules():
    net = PolytopeNet((Column("x"),), ("a", "b"))
    assert class_constraints(net, "a").constraints == ()
    for label, bounds, message in [
        ("b", None, "No row"),
        ("a", {"z": (0, 1)}, "no column 'z'"),
        ("a", {"x": (2, 1)}, "contradict"),
    ]:
        with pytest.raises(PolycarveError, match=message):
            class_constraints(net, label, bounds)
