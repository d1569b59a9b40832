import itertools

import numpy as np
import pyomo.environ as pyo
import pytest
from export_nets import as_table, numbers, one_rule, rows_for, straining_nets
from nets import random_net

from polycarve import PolycarveError, parse_rules, to_lp, to_pyomo
from polycarve.export.optimisation.admission import read_lp
from polycarve.export.optimisation.program import input_names
from polycarve.export.optimisation.target import check_lp
from polycarve.model.terms import IsLevel, Term, Value
from polycarve.model.text import format_name
from polycarve.tables.schema import Column

NETS = straining_nets()
ABOVE_ONE = one_rule([Column("x")], [Term(Value(0), 1.0)], 1.0, classes=(0, 1))


def solve(model):
    solver = pyo.SolverFactory("highs")
    results = solver.solve(model, load_solutions=False)
    if results.solver.termination_condition != pyo.TerminationCondition.optimal:
        return False
    model.solutions.load_from(results)
    return True


def solve_lp(net, text):
    """Return the optimum of an LP file as an encoded row, and its cost."""
    highs = read_lp(text)
    highs.run()
    assert highs.modelStatusToString(highs.getModelStatus()) == "Optimal"
    values = dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))
    row = np.zeros((1, len(net.columns)))
    for (role, j, level), name in input_names(net).items():
        if role == "value" or values.get(name, 0) > 0.5:
            row[0, j] = {"value": values[name], "level": level, "missing": np.nan}[role]
    return row, highs.getObjectiveValue()


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("seed", range(4))
def test_the_optimum_has_the_class_and_beats_every_row_on_a_grid(combine, seed):
    net = random_net(seed, combine, numbers=3, categories=1, hostile=True)
    names = [column.name for column in net.columns[:3]]
    costs = np.random.default_rng(seed).normal(size=3)
    axis = np.linspace(-2.99, 2.99, 14)
    grid = np.array(list(itertools.product(axis, axis, axis, range(-1, 3))))
    index = net.predict_index(grid, encoded=True)
    for k in np.unique(index):
        label, best = net.classes[k], (grid[index == k, :3] @ costs).min()
        model = pyo.ConcreteModel()
        model.x = pyo.Var(names, bounds=(-3, 3))
        model.rules = to_pyomo(net, label, model.x)
        model.cost = pyo.Objective(
            expr=sum(c * model.x[n] for c, n in zip(costs, names, strict=True))
        )
        assert solve(model)
        assert net.predict(model.rules.row()) == [label]
        assert pyo.value(model.cost) <= best

        objective = dict(zip(names, costs, strict=True))
        row, cost = solve_lp(net, to_lp(net, label, "training", minimize=objective))
        assert net.predict_index(row, encoded=True) == [k]
        assert cost == pytest.approx(pyo.value(model.cost), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", ["first hostile", "vote hostile", "first odd planes"])
def test_the_file_admits_no_row_of_another_class(name):
    net = NETS[name]
    X = as_table(net, rows_for(net, 60))
    label = net.predict(X)[0]
    text = to_lp(net, label, "training", missing=[column.name for column in net.columns])
    report = check_lp(net, X, label, text)
    assert report and report.rows > 80 and "admits 0 " not in report.remark
    assert all(f": {format_name(c.name)}\n" in text for c in net.columns if c.kind == "number")


def test_the_check_notices_a_file_for_the_wrong_class():
    report = check_lp(ABOVE_ONE, [[0.0], [2.0]], 1, to_lp(ABOVE_ONE, 0))
    assert [difference.row for difference in report.differences] == [0]


@pytest.mark.parametrize("high", [2, 1e9, None])
def test_the_optimum_is_on_the_right_side(high):
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(0, high))
    model.rules = to_pyomo(ABOVE_ONE, 1, {"x": model.x})
    model.cost = pyo.Objective(expr=model.x)
    assert solve(model) and 1 < model.x.value < 1.001
    row, _ = solve_lp(ABOVE_ONE, to_lp(ABOVE_ONE, 1, {"x": (0, high)}, minimize={"x": 1}))
    assert 1 < row[0, 0] < 1.001


def test_constants_expressions_missing_cells_and_level_binaries():
    columns = [*numbers(3), Column("k", "category", levels=("a", "b", "c"))]
    terms = [
        Term(Value(0), 1.0),
        Term(Value(1), 1.0),
        Term(Value(2), 10.0),
        Term(IsLevel(3, 1), 2.0),
    ]
    net = one_rule(columns, terms, 10.0)
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(0, 10), domain=pyo.Integers)
    model.pick = pyo.Var(["a", "b"], domain=pyo.Binary)
    given = {"c0": 2 * model.x + 1, "c1": 0.123456789, "c2": None, "k": model.pick}
    model.rules = to_pyomo(net, "yes", given)
    model.cost = pyo.Objective(expr=model.x + 0.5 * model.pick["b"])
    with pytest.raises(PolycarveError, match="Solve the model first"):
        model.rules.row()
    assert solve(model)
    assert model.rules.row() == {"c0": 7.0, "c1": 0.123456789, "c2": None, "k": "b"}


def test_bounds_widened_later_cannot_lead_to_another_class():
    model = pyo.ConcreteModel()
    model.x = pyo.Var(bounds=(2, 3))
    model.rules = to_pyomo(ABOVE_ONE, 1, {"x": model.x})
    model.x.setlb(0)
    model.cost = pyo.Objective(expr=model.x)
    assert solve(model) and model.x.value == 2


def test_levels_have_costs_and_a_net_with_no_rules_has_a_file():
    column = Column("k", "category", levels=("a", "b", "c"))
    net = one_rule([column], [Term(IsLevel(0, 0), 1.0), Term(IsLevel(0, 2), 1.0)], 0.5)
    row, cost = solve_lp(net, to_lp(net, "yes", maximize={"k": {"a": 1, "b": 9, "c": 2}}))
    assert (row[0, 0], cost) == (2, 2)
    net = NETS["first one class"]
    assert solve_lp(net, to_lp(net, "only", "training", minimize={"c0": 1}))[1] == -3


def test_needed_bounds_are_asked_for():
    net = parse_rules('1. "yes" if c0 > 0\n2. "yes" if c1 > 0\notherwise "no"')
    model = pyo.ConcreteModel()
    model.x = pyo.Var(["c0", "c1"])
    for build in (lambda: to_lp(net, "yes"), lambda: to_pyomo(net, "yes", model.x)):
        with pytest.raises(PolycarveError, match="finite bounds on 'c0', 'c1'"):
            build()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"minimize": {"y": 1}}, "no column 'y'"),
        ({"minimize": {"x": "cheap"}}, "Give a number"),
        ({"minimize": {"x": 1}, "maximize": {"x": 1}}, "one objective"),
        ({"bounds": {"x": (0, 1)}}, "for no row"),
    ],
)
def test_bad_input_is_refused(options, message):
    with pytest.raises(PolycarveError, match=message):
        to_lp(ABOVE_ONE, 1, **options)
