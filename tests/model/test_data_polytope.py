import json
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from recipes import recipes, strength, trained

import polycarve
from polycarve import PolycarveError, counterfactual, outside
from polycarve.cli import main
from polycarve.model.parts import DataPolytope, Slab
from polycarve.model.terms import Term, Value

NET = strength()
USUAL = {"a": 20.0, "b": 30.0, "c": 50.0, "heat": 5.0, "oven": "x"}


def on_all(X, labels=None):
    return trained(X, [Term(Value(j), 1.0) for j in range(min(X.shape[1], 40))], labels)


@pytest.mark.parametrize(("rows", "width"), [(300, 12), (1500, 6), (20_000, 4)])
def test_about_one_new_row_in_a_hundred_is_outside(rows, width):
    shares = []
    for rng in map(np.random.default_rng, range(5)):
        X = rng.standard_t(6, (rows + 4000, width)) @ rng.normal(size=(width, width))
        shares.append(outside(on_all(X[:rows]), X[rows:]).mask.mean())
    assert 0.003 < np.mean(shares) < 0.02


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({}, ()),
        ({"heat": 50.0}, ("heat",)),
        ({"a": 500.0, "oven": "z"}, ("a", "oven")),
        ({"a": 12.0, "b": 12.0}, ("a", "b")),  # each is usual, but the total is not
        ({"a": None}, ("a",)),
        ({"c": None}, ()),  # the model does not read it
    ],
)
def test_the_columns_at_fault_are_named(change, names):
    mask, columns = outside(NET, [USUAL | change])
    assert (mask.tolist(), columns) == ([bool(names)], [names])


@pytest.mark.filterwarnings("ignore:Special codes")
def test_dates_move_on_and_empty_cells_and_codes_do_not_blur_a_relation():
    X = recipes().with_columns(day=np.datetime64("2024-01-01") + np.arange(1000) // 3)
    X = X.with_columns(
        a=pl.when(pl.col("heat") < 1).then(None).otherwise("a"),
        b=pl.when(pl.col("heat") > 9).then(-99999).otherwise("b"),
    )
    net = trained(X, [Term(Value(j), 1.0) for j in (0, 1, 5)])
    changes = {}, {"a": None}, {"b": -99999}, {"c": 55.0}
    rows = [USUAL | {"day": "2031-05-05"} | change for change in changes]
    assert outside(net, rows).mask.tolist() == [False, False, False, True]


def test_a_rare_class_in_the_tails_is_not_cut_off():
    rng = np.random.default_rng(0)
    X, rare = rng.normal(size=(20_000, 1)) + rng.normal(0, 0.1, (20_000, 2)), np.arange(20_000) < 30
    X[rare, 0] += 1
    assert outside(on_all(X, rare.astype(int)), X[rare]).mask.mean() <= 0.1


def test_it_is_small_on_a_wide_table_and_does_not_depend_on_the_rows_order():
    X = np.random.default_rng(0).normal(size=(6000, 200))
    polytope = on_all(X).data_polytope
    assert sum(len(slab.columns) for slab in polytope.slabs) < 400
    assert on_all(X[::-1]).data_polytope.slabs[40:] == polytope.slabs[40:]


@pytest.mark.parametrize(
    "X",
    [
        [[1.0, 2.0], [3.0, 2.0]],
        np.ones((50, 3)),
        np.eye(40),
        np.arange(90.0).reshape(30, 3) * 1e150,
    ],
)
def test_odd_tables_hold_their_own_rows(X):
    assert not outside(on_all(np.array(X)), X).mask.any()


def test_a_fit_stores_it_and_it_adds_no_size(tmp_path):
    X = recipes(400)
    net = polycarve.PolytopeRegressor(max_size=8).fit(X, X["a"] + 3 * X["heat"]).net_
    net.save(tmp_path / "m.json")
    assert polycarve.load(tmp_path / "m.json").data_polytope == net.data_polytope
    assert outside(net, USUAL | {"c": 60.0}).mask and net.size == replace(net, training=None).size
    with pytest.raises(PolycarveError, match="Fit the model again"):
        outside(polycarve.parse_rules(net.rules()), X)


@pytest.mark.parametrize(
    "slab", [Slab((9,), (1.0,), 0, 1), Slab((4,), (1.0,), 0, 1), Slab((0, 1), (1.0,), 0, 1)]
)
def test_a_bad_slab_is_refused(slab):
    with pytest.raises(PolycarveError, match="data polytope"):
        replace(NET, training=replace(NET.training, polytope=DataPolytope((slab,))))


def test_a_counterfactual_that_starts_inside_stays_inside():
    free = counterfactual(NET, USUAL, (50, None), extrapolate=True)
    kept = counterfactual(NET, USUAL, (50, None))
    assert outside(NET, [free.row, kept.row]).mask.tolist() == [True, False]
    assert kept.status == "optimal" and kept.value >= 50 and kept.cost > free.cost
    stuck = counterfactual(NET, USUAL, (50, None), frozen=["b", "c"])
    assert any("go together as in training" in words for words in stuck.blockers)
    assert counterfactual(NET, USUAL | {"c": 70.0}, (50, None), frozen=["b", "c"])


def test_the_shell_marks_and_counts_the_rows(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NET.save("m.json")
    pl.DataFrame([USUAL, USUAL | {"a": 12.0, "b": 12.0}]).with_columns(y=1.5).write_csv("d.csv")
    assert main(["predict", "m.json", "d.csv", "--outside"]) == 0
    assert capsys.readouterr().out.splitlines()[1:] == ["35.0,false,", '18.0,true,"a, b"']
    assert main(["score", "m.json", "d.csv", "--target", "y", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["outside"] == 1
