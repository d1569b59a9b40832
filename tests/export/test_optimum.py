import json
import subprocess
import sys
from dataclasses import replace
from importlib.util import find_spec

import numpy as np
import polars as pl
import pyomo.environ as pyo
import pytest
from nets import KINDS, random_net
from recipes import recipes, strength, trained
from scipy.optimize import linprog, milp

from polycarve import (
    PolycarveError,
    optimise,
    outside,
    parse_rules,
    to_lp,
    to_matrices,
    to_mps,
    to_pyomo,
)
from polycarve.cli import main
from polycarve.export.optimisation.admission import read_lp
from polycarve.model.terms import Term, Value
from polycarve.tables.encode import encode

NET = strength()
COSTS = {"a": 3, "b": 1, "c": 0.5, "oven": {"y": 4}}
JOB = {"label": (40, None), "coverage": 0.9, "minimize": COSTS}


def best(net, label=None, bounds=None, **options):
    problem = to_matrices(net, label, bounds, **options)
    found = milp(**problem.milp_arguments())
    return found.x is not None and problem.row(found.x)


def total(row):
    return row["a"] + row["b"] + row["c"]


def inner_rows(net, count):
    rng = np.random.default_rng(0)
    cells = [
        rng.uniform(c.low, c.high, count)
        if c.kind == "number"
        else rng.integers(len(c.levels), size=count)
        for c in net.columns
    ]
    return np.array(cells).T


def test_the_optimum_stays_where_the_data_lay_unless_that_is_lifted():
    kept, free = best(NET, **JOB), best(NET, bounds="training", extrapolate=True, **JOB)
    assert 99 < total(kept) < 101 and total(free) < 90
    assert outside(NET, [kept, free]).mask.tolist() == [False, True]
    assert 40 <= NET.predict_interval(kept)[0, 0] < 40.05


def test_a_hull_holds_the_optimum_as_a_weighted_mean_of_its_rows():
    rows = recipes(60, seed=1)
    row = encode(NET.columns, best(NET, hull=rows, **JOB))[0, :4]
    corners = np.vstack([encode(NET.columns, rows)[:, :4].T, np.ones(60)])
    assert linprog(np.zeros(60), A_eq=corners, b_eq=[*row, 1]).success


def test_an_exact_relation_dummies_and_dates():
    X = recipes().with_columns(c=100 - pl.col("a") - pl.col("b")).to_dummies("oven")
    X = X.with_columns(day=np.datetime64("2024-01-01") + np.arange(1000) // 3)
    net = trained(X, [Term(Value(j), 1.0) for j in (0, 4, 5, 6)])
    row = best(net, None, {"day": ("2030-01-01", None)}, maximize={"prediction": 1, "c": -0.1})
    assert total(row) == pytest.approx(100, abs=0.1) and row["day"] > 21_000
    assert sorted([row["oven_x"], row["oven_y"]]) == [0, 1]


@pytest.mark.parametrize("kind", ["card-number", "tree-number"])
def test_a_blocks_numbers_are_the_models(kind):
    net = random_net(3, **KINDS[kind])
    predictions = net.predict(inner_rows(net, 2000), encoded=True)
    for sense, sign in (pyo.minimize, 1), (pyo.maximize, -1):
        plan = pyo.ConcreteModel()
        plan.learnt = block = to_pyomo(net, bounds="training")
        plan.goal = pyo.Objective(expr=block.prediction, sense=sense)
        pyo.SolverFactory("highs").solve(plan)
        values = [block.lower.value, block.upper.value, block.prediction.value]
        wanted = [*net.predict_interval(block.row())[0], *net.predict(block.row())]
        assert values == pytest.approx(wanted, abs=1e-3)
        assert sign * block.prediction.value <= (sign * predictions).min()


@pytest.mark.parametrize("kind", ["rules-3", "card-2", "card-3", "tree-3"])
def test_a_least_probability_is_met_and_costs_no_more_than_it_must(kind):
    net = random_net(1, **KINDS[kind])
    rows, name = inner_rows(net, 4000), net.columns[0].name
    shares, labels = net.predict_proba(rows, encoded=True), net.predict_index(rows, encoded=True)
    for k in np.unique(labels):
        least = min(np.quantile(shares[labels == k, k], 0.8) - 0.02, 0.95)
        row = best(net, net.classes[k], "training", minimize={name: 1}, min_probability=least)
        assert net.predict_index(row) == [k] and net.predict_proba(row)[0, k] >= least
        assert row[name] <= rows[(labels == k) & (shares[:, k] >= least + 0.01), 0].min()


def test_models_with_different_columns_share_variables():
    safe = parse_rules('1. "unsafe" if a + speed > 30\notherwise "safe"')
    plan = pyo.ConcreteModel()
    plan.x = pyo.Var(["a", "b", "c", "heat", "speed"], bounds=(2, 100))
    plan.oven = pyo.Var(["x", "y"], domain=pyo.Binary)
    shared = {**plan.x, "oven": plan.oven}
    plan.strength, plan.safe = to_pyomo(NET, shared), to_pyomo(safe, "safe", shared)
    plan.goal = pyo.Objective(expr=plan.strength.prediction, sense=pyo.maximize)
    pyo.SolverFactory("highs").solve(plan)
    assert plan.x["a"].value == pytest.approx(28, abs=0.01) and plan.oven["y"].value == 1


def test_every_format_has_the_same_optimum():
    wanted = optimise(NET, **JOB).objective
    for text in to_lp(NET, **JOB), to_mps(NET, **JOB):
        highs = read_lp(text)
        highs.run()
        assert highs.getObjectiveValue() == pytest.approx(wanted, rel=1e-3)
    assert milp(**to_matrices(NET, **JOB).milp_arguments()).fun == pytest.approx(wanted, rel=1e-3)


@pytest.fixture
def hardest(tmp_path):
    """An MPS file with every kind of variable, and its least objective."""
    job = {"maximize": {"lower": 1, "c": 0.1}, "integer": ["b"]}
    (tmp_path / "m.mps").write_text(to_mps(NET, **job))
    return tmp_path / "m.mps", pytest.approx(-optimise(NET, **job).objective, rel=1e-3)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_pulp_solves_the_mps_file(hardest):
    pulp = pytest.importorskip("pulp")
    _, problem = pulp.LpProblem.fromMPS(str(hardest[0]))
    problem.solve(pulp.HiGHS(msg=False))
    assert pulp.value(problem.objective) == hardest[1]


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("ortools"), reason="needs ortools")
def test_or_tools_solves_the_mps_file(hardest):
    script = (  # in a process of its own, since it brings another copy of HiGHS
        "import sys; from ortools.linear_solver.python import model_builder as mb\n"
        "model, solver = mb.Model(), mb.Solver('scip')\n"
        "model.import_from_mps_file(sys.argv[1]); solver.solve(model)\n"
        "print(solver.objective_value)"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, hardest[0]], text=True)
    assert float(printed) == hardest[1]


@pytest.mark.slow
def test_cvxpy_solves_the_matrices():
    cp = pytest.importorskip("cvxpy")
    m = to_matrices(NET, **JOB)
    x = cp.Variable(len(m.names), integer=np.nonzero(m.integrality), bounds=[m.lb, m.ub])
    problem = cp.Problem(cp.Minimize(m.c @ x), [m.A_ub @ x <= m.b_ub, m.A_eq @ x == m.b_eq])
    assert problem.solve(solver="HIGHS") == pytest.approx(optimise(NET, **JOB).objective, rel=1e-3)
    assert NET.predict_interval(m.row(x.value))[0, 0] >= 40


def test_optimise_names_what_binds_and_what_conflicts():
    found = optimise(NET, bounds={"b": (None, 35), "heat": (1, 9)}, **JOB)
    assert found.status == "optimal" and found.row["b"] == 35 and found.interval[0] >= 40
    assert {"the whole 90% interval is at least 40", "b is at most 35"} <= set(found.binding)
    assert any("go together" in words for words in found.binding)
    assert not outside(NET, found.row).mask
    assert not any(words.startswith("heat is") for words in found.binding)
    stuck = optimise(NET, bounds={"b": (None, 12), "a": (None, 20), "heat": (1, 9)}, **JOB)
    assert not stuck and "a is at most 20" in stuck.conflict and "heat" not in str(stuck)
    loose = optimise(NET, (5, None), minimize={"a": 1})
    assert "the prediction is at least 5" not in loose.binding


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        (NET, {"bounds": {"a": (50, 60)}}, "outside its range in the data.*extrapolate"),
        (NET, {"min_probability": 0.9}, "needs classes"),
        (NET, {"coverage": 90}, "between 0 and 1"),
        (NET, {"hull": recipes(9), "extrapolate": True}, "Give one"),
        (NET, {"hull": recipes(0)}, "needs rows"),
        (NET, {"minimize": None}, "Say what is best"),
        (
            NET,
            {
                "label": (None, 9),
                "extrapolate": True,
                "bounds": {"a": (0, 1)},
                "minimize": {"c": 1},
            },
            "no best value",
        ),
        (replace(NET, interval=None), {"coverage": 0.9}, "no intervals"),
        (parse_rules('"y" if a > 1\notherwise "n"'), {}, "Name the class"),
        (
            parse_rules('"y" if a > 1\notherwise "n"'),
            {"label": "y", "min_probability": 1},
            "between",
        ),
    ],
)
def test_bad_input_is_refused(net, options, message):
    with pytest.raises(PolycarveError, match=message):
        optimise(net, **{"minimize": {"a": 1}} | options)


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NET.save("m.json")
    recipes(40, seed=1).write_csv("d.csv")
    return lambda words: (main(words.split()), capsys.readouterr().out)


def test_the_shell_optimises(shell):
    costs = "--minimize a=3 --minimize b --minimize c=0.5 --minimize oven=y=4"
    status, out = shell(f"optimise m.json --range 40.. --interval {costs} --json")
    assert status == 0 and json.loads(out)["row"] == optimise(NET, **JOB).row
    assert "90% interval" in shell("optimise m.json --maximize lower --hull d.csv")[1]
    status, out = shell(f"optimise m.json --range 90.. {costs}")
    assert status == 3 and "the prediction is at least 90" in out


@pytest.mark.parametrize("to", ["lp", "mps"])
def test_the_shell_exports_and_checks(shell, to):
    flags = "--bounds a=15..99 --bounds heat=2 --bounds oven=y --integer b --minimize oven=y=3"
    lp = read_lp(shell(f"export m.json --to {to} {flags}")[1]).getLp()
    columns = zip(lp.col_lower_, lp.col_upper_, lp.col_cost_, strict=True)
    found = dict(zip(lp.col_names_, columns, strict=True))
    assert found["x_a"] == (15, NET.columns[0].high, 0) and found["x_heat"] == (2, 2, 0)
    assert found["is_oven_y"][2] == 3 and "is_oven_x" not in found
    status, out = shell(f"export m.json --to {to} --range 35.. --interval --check d.csv")
    assert status == 0 and " 0 of " in out and "admits 0 " not in out
