"""The Python, JavaScript and Java sources, each in its own runtime."""

import datetime
import json
import math
import subprocess
from dataclasses import replace
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from export_nets import (
    as_table,
    formula,
    large_nets,
    long_plane,
    need,
    numbers,
    one_rule,
    rows_for,
    slow,
    straining_nets,
    value,
)
from nets import KINDS, reference_index, reference_points

from polycarve import PolycarveError, export_model, to_java, to_javascript, to_python
from polycarve.export.check import check_export
from polycarve.export.languages import language
from polycarve.model.terms import IsLevel, IsMissing, Term
from polycarve.tables.schema import Column, Spelling

NETS, LARGE = straining_nets(), large_nets()
RUNTIMES = {"python": "python3", "javascript": "node", "java": "javac"}


def differences(net, X, to, **options):
    need(RUNTIMES[to])
    return check_export(net, X, to, **options).differences


def on_the_planes(net, to, most=300):
    return differences(net, as_table(net, rows_for(net, most)), to)


def python_module(net):
    module = {}
    exec(to_python(net), module)
    return module


@pytest.mark.parametrize("name", [*NETS, *slow(LARGE)])
def test_python_on_the_planes(name):
    assert on_the_planes((NETS | LARGE)[name], "python", 60 if name in LARGE else 300) == ()


@pytest.mark.parametrize("name", [*KINDS, "odd sums", "first one class", *slow(["one long rule"])])
def test_javascript_on_the_planes(name):
    assert on_the_planes((NETS | LARGE)[name], "javascript", 60) == ()


@pytest.mark.parametrize("name", ["card-2", *slow(["tree-number", "stumps", "300 classes"])])
def test_java_on_the_planes(name):
    assert on_the_planes((NETS | LARGE)[name], "java", 60) == ()


def test_answers_follow_the_definition():
    net, rows = NETS["card-3"], rows_for(NETS["card-3"], 100)
    predict = python_module(net)["predict"]
    for row, cells in zip(rows, as_table(net, rows), strict=True):
        answer = predict(cells)
        assert answer["label"] == net.classes[reference_index(net, row)]
        assert answer["score"] == reference_points(net, row)


def number(name, **spelling):
    return Column(name, fill=-1.0, spelling=Spelling(**spelling))


def date(name, **spelling):
    return replace(number(name, **spelling), date=True)


# Each column with cells as a user might pass them, and the numbers that they are.
SPELT = {
    number("plain", missing=("none",)): {" 1.5": 1.5, "1e3": 1000, "NA": -1, "none": -1, True: 1},
    number("gaps"): {"n/a": -1, "#N/A": -1, "\\N": -1, " ? ": -1},
    number("coded", missing_numbers=(-9.0,)): {"-9": -1, -9.0: -1},
    number("money", decimal=".", unit="$"): {"$1,234,567.5": 1234567.5, "($12)": -12, "7": 7},
    number("comma", decimal=",", unit="€"): {"1.234,5 €": 1234.5, "0,125": 0.125, "1.5": 1.5},
    number("share", unit="%", percent="fraction"): {"12.3%": 0.123, 0.5: 0.5},
    number("clock", time_unit="hours"): {"14:30": 14.5, "80:00:36": 80.01, 3: 3},
    number("race", time_unit="minutes", unit="mm:ss"): {"45:12": 45.2, "3:20.07": 3.3345},
    date("iso"): {
        "1970-01-03": 2,
        "1970-01-01 06:00:00": 0.25,
        "1970-01-01T14:00:00+02:00": 0.5,
        "1970-01-01T00:00:00.000864": 1e-8,
    },
    date("dmy", date_order="dmy"): {"2/1/1970": 1, "01.02.1970 6:00": 31.25},
    date("digits", date_form="yyyymmdd", missing_numbers=(99999999.0,)): {
        19700102: 1,
        19700103.0: 2,
        "19700104": 3,
        99999999: -1,
    },
    date("serial", date_form="serial", missing_numbers=(0.0,)): {25570: 1, 0: -1},
    Column("paid", "category", levels=("no", "yes")): {True: 2, "no": 1, 0: 1, "?": 0, None: 0},
    Column("area", "category", levels=("EU", "a")): {"EU  ": 1, "eU": 0, "constructor": 0},
    Column("seen", "category", levels=("yes", "it's")): {
        "YES": 1,
        "  Yes ": 1,
        "yEs": 0,
        "it’s": 2,
    },
    Column("grade", "category", levels=(1, 2.5)): {"1": 1, 1.0: 1, "2.50": 2, 3: 0},
}


@pytest.mark.parametrize("to", RUNTIMES)
def test_cells_are_read_as_the_training_table_spelt_them(to, monkeypatch):
    terms = []
    for j, column in enumerate(SPELT):
        terms += [Term(IsLevel(j, k), k + 1.0) for k in range(len(column.levels))] or [value(j)]
    net = formula(SPELT, terms)
    zeros = {column.name: "other" if column.levels else 0.0 for column in SPELT}
    zeros |= {column.name: "1970-01-01" for column in SPELT if column.date}
    rows = [zeros | {column.name: cell} for column, cells in SPELT.items() for cell in cells]
    wanted = np.array([[amount] for cells in SPELT.values() for amount in cells.values()], float)
    found = []
    cells = {name: [row[name] for row in rows] for name in zeros}
    monkeypatch.setattr(language, "portable_cells", lambda *_: cells)
    monkeypatch.setattr(language, "compare", lambda net, _, answers: found.append(answers.score))
    need(RUNTIMES[to])
    check_export(net, [zeros] * len(rows), to)
    assert found[0].tolist() == wanted.tolist()


def test_python_takes_the_cells_of_numpy_and_pandas():
    columns = [Column("x"), Column("k", "category", levels=(1, 2)), Column("d", date=True)]
    terms = [value(0), Term(IsLevel(1, 1), 10.0), Term(IsMissing(1), 100.0), value(2, 1000.0)]
    predict = python_module(formula(columns, terms))["predict"]
    day = datetime.date(1970, 1, 2)
    assert predict({"x": np.float32(1.5), "k": np.int64(2), "d": day})["value"] == 1011.5
    assert predict({"x": Decimal("2"), "k": pd.NA, "d": pd.Timestamp(day)})["value"] == 1102
    assert predict(pd.Series({"x": math.nan, "k": 2.0, "d": pd.NaT}))["value"] == 10


@pytest.mark.parametrize("row", [{}, {"c0": "abc"}, {"c0": math.inf}, {"c0": "1,5"}])
def test_python_refuses_a_row_that_it_cannot_read(row):
    with pytest.raises(ValueError, match="'c0'"):
        python_module(formula(numbers(1), [value(0)]))["predict"](row)


def test_javascript_keeps_labels_and_refuses_bad_rows(tmp_path):
    net = one_rule([Column("__proto__")], [value(0)], 0.0, ("</script>\u2028", 7))
    source = to_javascript(net)
    (tmp_path / "m.mjs").write_text(source)
    program = """
        import { predict } from "./m.mjs";
        const tried = (text) => { try { return predict(JSON.parse(text)).label } catch { return null } };
        console.log(JSON.stringify(['{"__proto__": 0}', '{"__proto__": 1}', '{"__proto__": "x"}', '{}'].map(tried)));
    """  # noqa: E501
    command = [need("node"), "--input-type=module", "-e", program]
    assert json.loads(subprocess.check_output(command, cwd=tmp_path)) == [*net.classes, None, None]
    assert "</" not in source


@pytest.mark.slow
def test_java_keeps_text_and_takes_a_package():
    text = '\\u000a"*/ \\'
    net = one_rule([Column(text)], [value(0)], 0.0, (text, "年"))
    assert differences(net, [[0.0], [1.0]], "java", name="com.example.model") == ()


@pytest.mark.parametrize("name", ["my-model", "class", "String", "a..B", "2x", "com.int.Risk"])
def test_java_refuses_a_name_that_would_not_compile(name):
    with pytest.raises(PolycarveError, match="cannot name"):
        to_java(NETS["card-2"], name)


def test_java_refuses_a_net_past_the_size_of_a_method():
    with pytest.raises(PolycarveError, match="max_size"):
        to_java(long_plane(1600))


def test_the_check_finds_a_wrong_source(monkeypatch):
    net = one_rule(numbers(1), [value(0)], 0.25)
    wrong = to_python(net).replace("> 0.25", ">= 0.25")
    monkeypatch.setattr(language.Language, "write", lambda *_: wrong)
    assert [row for row, _, _ in differences(net, [[0.0], [0.25], [1.0]], "python")] == [1]


def test_an_unknown_target_or_option_is_named():
    with pytest.raises(PolycarveError, match="Did you mean 'javascript'"):
        export_model(NETS["card-2"], "javscript")
    with pytest.raises(PolycarveError, match="no option 'name'"):
        export_model(NETS["card-2"], "python", name="m")
