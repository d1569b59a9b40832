import re
import shutil
import subprocess

import numpy as np
import pyomo.environ as pyo
import pytest
from nets import KINDS, random_net, random_rows
from scipy.optimize import Bounds, LinearConstraint, milp
from small_nets import class_constraints, either

from polycarve import PolycarveError, PolytopeNet, parse_rules, to_lp, to_pyomo
from polycarve.export.optimisation.admission import read_lp
from polycarve.export.optimisation.program import input_names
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
    for seed in range(5):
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
    assert solved > 6


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_a_row_is_feasible_for_its_own_class_only(combine):
    for seed in range(2):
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


def solve_file(solver, text, folder):
    """Return the variables' values by name, as the solver's own solution file has them."""
    if solver == "highs":
        highs = read_lp(text)
        highs.run()
        assert highs.modelStatusToString(highs.getModelStatus()) == "Optimal"
        return dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))
    (folder / "m.lp").write_text(text, "utf-8")
    options = {"cbc": "m.lp solve solu out", "glpsol": "--lp m.lp -w out --wglp names"}[solver]
    subprocess.run([solver, *options.split()], cwd=folder, check=True, capture_output=True)
    out = (folder / "out").read_text()
    if solver == "cbc":
        assert out.startswith("Optimal")
        return {name: float(value) for name, value in re.findall(r"^ *\d+ (\S+) +(\S+)", out, re.M)}
    assert "OPTIMAL" in out
    names = dict(re.findall(r"^n j (\d+) (\S+)", (folder / "names").read_text(), re.M))
    return {names[j]: float(v) for j, v in re.findall(r"^j (\d+) (?:[a-z] )?(\S+)", out, re.M)}


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


SOLVERS = ["highs", *(pytest.param(name, marks=needs(name)) for name in ("cbc", "glpsol"))]


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("kind", [kind for kind, options in KINDS.items() if options["classes"]])
def test_each_solvers_optimum_has_the_class(kind, solver, tmp_path):
    for extreme, seed in enumerate([0, 3]):
        net = random_net(seed, **KINDS[kind], extreme=extreme)
        X = np.nan_to_num(random_rows(net, 500, seed))
        X[:, 5] = X[:, 5].clip(0)  # an order lists all its levels
        X[:, :4] = X[:, :4].clip(-2.9, 2.9) + 0.00371
        costs, labels = np.random.default_rng(seed).normal(size=4), net.predict_index(X, True)
        objective = {f"c{j}": cost for j, cost in enumerate(costs)}
        for k in np.unique(labels):
            text = to_lp(net, net.classes[k], "training", minimize=objective)
            values, row = solve_file(solver, text, tmp_path), np.zeros(6)
            for (role, j, level), name in input_names(net).items():
                if role == "value" or values.get(name, 0) > 0.5:
                    row[j] = values.get(name, 0) if role == "value" else level
            assert net.predict_index(row[None], encoded=True) == [k]
            assert row[:4] @ costs <= (X[labels == k, :4] @ costs).min() + 0.01


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_pyomo_solution_keeps_its_class_when_the_solver_prints_eight_digits(solver):
    mix = 'columns: a, b\n"fail" if b <= 150\n"pass" if a - 2.1 * b > 0\notherwise "fail"'
    zero = 'columns: a, b\n"pass" if a < 0 and a + b > 3\notherwise "fail"'
    for text, box, costs in (mix, (120, 500), (0.14, 0)), (zero, (-10, 10), (-0.5, 1)):
        net, plan = parse_rules(text), pyo.ConcreteModel()
        plan.x = pyo.Var(["a", "b"], bounds=box)
        plan.passes = to_pyomo(net, "pass", plan.x)
        plan.cost = pyo.Objective(expr=costs[0] * plan.x["a"] + costs[1] * plan.x["b"])
        pyo.SolverFactory({"glpsol": "glpk"}.get(solver, solver)).solve(plan)
        assert net.predict(plan.passes.row()) == ["pass"]


def test_sums_that_no_solver_can_hold_are_refused():
    net = random_net(5, **KINDS["card-2"], extreme=True)
    with pytest.raises(PolycarveError, match="too large for a solver"):
        to_lp(net, "k1", "training")
