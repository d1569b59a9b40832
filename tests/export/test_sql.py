"""SQL gives Python's answers on every engine that can run here."""

import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import sqlglot
from export_nets import (
    as_table,
    formula,
    large_nets,
    long_plane,
    numbers,
    one_rule,
    rows_for,
    straining_nets,
    value,
)
from nets import KINDS, random_net, reference_index, reference_points

from polycarve import PolycarveError, to_sql
from polycarve.export.cells import table_cells
from polycarve.export.formulas.writing import Formulas
from polycarve.export.sql.checking import Trial, check_sql, typed
from polycarve.export.sql.databases import TABLE, connect
from polycarve.export.sql.writing import plan_query
from polycarve.model.parts import Region
from polycarve.tables.schema import Column

NETS, LARGE = straining_nets(), large_nets()
CLASSIFIERS = [name for name, kind in KINDS.items() if kind["classes"]]
UNRUN = {"sqlserver": "tsql", "bigquery": "bigquery", "snowflake": "snowflake"}


def differences(database, dialect, net, X, in_steps=False, **reasons):
    query = plan_query(net, dialect, "all", **reasons)
    return Trial(database, net, query, in_steps or query.needs_table).on_rows(X).differences


def selected(database, net, X, text):
    database.load(typed(database, {"n": list(range(len(X))), **table_cells(net, X)}))
    return [row[1] for row in sorted(database.run(f"SELECT n, {text} FROM {TABLE}"))]


@pytest.mark.parametrize(("name", "in_steps"), [*product(NETS, [False]), *product(KINDS, [True])])
def test_every_output_on_the_planes(database, dialect, name, in_steps):
    net = NETS[name]
    assert differences(database, dialect, net, as_table(net, rows_for(net, 200)), in_steps) == ()


def test_labels_and_values_follow_the_definition(database, dialect):
    net = NETS["card-2"]
    rows = rows_for(net, 100)
    wanted = [net.classes[reference_index(net, row)] for row in rows]
    assert selected(database, net, as_table(net, rows), to_sql(net, dialect)) == wanted
    net = NETS["tree-number"]
    wanted = [reference_points(net, row)[0] for row in rows]
    assert selected(database, net, as_table(net, rows), to_sql(net, dialect)) == wanted


def test_rules_that_give_labels_have_a_score_too(database, dialect):
    net = NETS["rules-2"]
    X = as_table(net, rows_for(net, 20))
    found = selected(database, net, X, to_sql(net, dialect, output="score"))
    assert found == net.lead(net.points(X)).tolist()


@pytest.mark.slow
@pytest.mark.parametrize("name", LARGE)
def test_large_nets_fit_the_engine(database, dialect, name):
    net = long_plane(min(800, database.dialect.max_terms)) if name == "long plane" else LARGE[name]
    X = as_table(net, rows_for(net, 30)[::4])
    assert selected(database, net, X, to_sql(net, dialect)) == net.predict(X).tolist()


@pytest.mark.parametrize(("name", "in_steps"), [*product(CLASSIFIERS, [True]), ("card-2", False)])
def test_reason_codes_are_pythons(database, dialect, name, in_steps):
    net = NETS[name]
    X, wording = as_table(net, rows_for(net, 100)), {net.columns[0].name: "It's too \\ low"}
    options = {"reasons": 3, "against": net.classes[0], "wording": wording}
    assert differences(database, dialect, net, X, in_steps, **options) == ()


@pytest.mark.parametrize("name", ["rules-3", "card-2", "card-3", "tree-number"])
def test_the_self_test_counts_no_difference(database, dialect, name):
    options = {"source": "t", "reasons": 2} if name == "card-2" else {}
    assert database.run(to_sql(NETS[name], dialect, self_test=True, **options)) == [(0,)]


def test_a_large_models_check_runs_the_expression_that_was_asked_for(monkeypatch):
    net = LARGE["26 classes of sums"]
    X, asked = as_table(net, rows_for(net, 10)[:5]), {"output": "probability", "of": "k7"}
    assert check_sql(net, X, **asked)
    monkeypatch.setattr(Formulas, "probability", lambda formulas, k: 2.0)
    assert check_sql(net, X) and not check_sql(net, X, **asked)


def test_the_self_test_finds_a_border_that_is_one_float_off():
    net = one_rule(numbers(2), [value(0), value(1, 0.5)], 0.25)
    text = to_sql(net, self_test=True)
    with connect("sqlite") as database:
        assert database.run(text.replace("> 0.25", ">= 0.25"))[0][0] > 0


@pytest.mark.parametrize("name", KINDS)
@pytest.mark.parametrize("unrun", UNRUN)
def test_dialects_that_cannot_run_here_parse_and_keep_their_text(unrun, name):
    net = NETS[name]
    options = {"reasons": 2, "against": net.classes[0]} if name == "card-2" else {}
    users = {*(column.name for column in net.columns), *net.classes, *net.columns[-1].levels}

    def found(dialect, grammar):
        text = to_sql(net, dialect, output="all", source="risk.loans", keep=["id"], **options)
        (tree,) = sqlglot.parse(text, grammar)
        kinds = sqlglot.exp.Identifier, sqlglot.exp.Literal, sqlglot.exp.National
        return users & {node.name for node in tree.find_all(*kinds)}

    assert found(unrun, UNRUN[unrun]) == found("duckdb", "duckdb") != set()


@pytest.mark.slow
@pytest.mark.parametrize("unrun", UNRUN)
def test_their_self_tests_pass_once_translated_for_duckdb(unrun):
    text = to_sql(random_net(3, **KINDS["card-2"]), unrun, self_test=True)
    text = text.replace(" COLLATE Latin1_General_100_BIN2", "")
    if unrun == "sqlserver":  # its float is a double, which the translator does not know
        text = text.replace("AS float)", "AS double precision)")
    (translated,) = sqlglot.transpile(text, UNRUN[unrun], "duckdb")
    with connect("duckdb") as database:
        assert database.run(translated) == [(0,)]


def test_every_constant_reads_back_unchanged(database):
    rng = np.random.default_rng(0)
    values = rng.normal(size=3000) * 10.0 ** rng.integers(-12, 22, 3000)
    digits = rng.integers(0, 17, 3000)
    values = [float(f"{x:.{count}e}") for x, count in zip(values, digits, strict=True)]
    values += (rng.normal(size=300) * 10.0 ** rng.integers(-300, 300, 300)).tolist()
    values += [5e-324, -5e-324, 2.2250738585072014e-308, 1.7976931348623157e308, 2.0**53 + 2, 0.0]
    for at in range(0, len(values), 500):
        part = values[at : at + 500]
        found = database.run(f"SELECT {', '.join(map(database.dialect.double, part))}")
        assert list(found[0]) == part


def test_order_of_the_sum(database, dialect):
    net = one_rule(numbers(3), map(value, range(3)), 0.6)
    X = [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1], [0.1, 0.2, math.nextafter(0.3, 0)]]
    assert selected(database, net, X, to_sql(net, dialect)) == ["yes", "no", "no"]


def test_text_stays_text(database, dialect):
    classes = ("${x} \\' --", "a\\\nb %s ? :x")
    net = one_rule(numbers(1), [value(0)], 0.0, classes)
    assert selected(database, net, [[-1], [1]], to_sql(net, dialect)) == list(classes)


@pytest.mark.parametrize("classes", [("x" * 63 + "1", "x" * 63 + "2"), ("é" * 40, "é" * 41), "aA"])
def test_aliases_stay_distinct(database, dialect, classes):
    text = to_sql(one_rule(numbers(1), [value(0)], 0.0, tuple(classes)), dialect, output="all")
    database.load({"c0": (database.types[float], [1.0])})
    database.run(f"CREATE TEMPORARY TABLE aliases_{len(classes[0])} AS SELECT {text} FROM {TABLE}")
    assert database.run(f"SELECT * FROM aliases_{len(classes[0])}") == [(classes[1], 1, 0, 1)]


def test_a_scorecard_has_a_line_for_each_column():
    net = random_net(0, "vote", numbers=6, categories=0, classes=2, regions=0, sums=True)
    (part,) = net.default.sums
    part = replace(part, terms=tuple(value(j, j + 2.0) for j in range(6)), ramps=())
    default = Region((), replace(net.default.outcome, sums=(part,)))
    lines = to_sql(replace(net, planes=(), default=default), "postgres").splitlines()
    assert [sum(f'"c{j}"' in line for line in lines) for j in range(6)] == [1] * 6
    assert len(lines) == 8 and max(map(len, lines)) < 100


def test_a_value_can_stand_in_a_users_own_arithmetic():
    text = to_sql(formula(numbers(1), [value(0, 2.0)], -5.0))
    with connect("sqlite") as database:
        assert database.run(f"SELECT 10 -{text} FROM (SELECT 3 AS c0)") == [(9,)]


def test_one_probability_is_the_positive_classs():
    net = replace(random_net(1, classes=2), positive=0)
    assert to_sql(net, output="probability") == to_sql(net, output="probability", of="k0")
    assert to_sql(net, output="probability") != to_sql(net, output="probability", of="k1")


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        (random_net(0), {"dialect": "postgresql"}, "Did you mean 'postgres'"),
        (random_net(0), {"output": "proba"}, "probability"),
        (random_net(0), {"output": "probability"}, "Name the class"),
        (random_net(0), {"output": "probability", "of": "k9"}, "no class 'k9'"),
        (random_net(0), {"keep": ["id"]}, "--from"),
        (random_net(0), {"source": "a..b"}, "no table's name"),
        (random_net(0), {"against": "k0"}, "--reasons"),
        (random_net(0, classes=2), {"dialect": "mysql", "reasons": 2}, "--from"),
        (NETS["card-number"], {"output": "probability"}, "no probabilities"),
        (long_plane(900), {}, "max_terms"),
        (one_rule([Column("a"), Column("A")], [value(0)], 0.0), {}, "same column"),
        (one_rule([Column("a\0")], [value(0)], 0.0), {}, "NUL"),
        (one_rule([Column("${a}")], [value(0)], 0.0), {"dialect": "spark"}, "cannot hold"),
        (replace(random_net(0), classes=(1, "a", 2)), {"dialect": "duckdb"}, "mixed types"),
        (
            one_rule([Column("a" * 63 + end) for end in "12"], [value(0)], 0.0),
            {"dialect": "postgres"},
            "same column",
        ),
    ],
)
def test_what_sql_cannot_express_is_refused(net, options, message):
    with pytest.raises(PolycarveError, match=message):
        to_sql(net, **options)


def test_the_private_server_has_no_network_port(postgres_address):
    with connect("postgres", postgres_address) as database:
        assert database.run("SHOW listen_addresses") == [("",)]
