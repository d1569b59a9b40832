"""A table is treated alike as a frame and as a file, and a model remembers how it was spelt."""

import datetime
import decimal
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from table_files import as_csv, cells_of, for_model, names, noted, prepared, rows_of, save, train

import polycarve
from polycarve import PolycarveError, PolytopeNet
from polycarve.tables.encode import encode
from polycarve.tables.frames import as_frame
from polycarve.tables.notes import TableNote
from polycarve.tables.schema import Spelling

ROWS = 300


def loans():
    rng = np.random.default_rng(0)
    minutes = pd.to_timedelta(rng.integers(0, 1440, ROWS), "min")
    return pd.DataFrame(
        {
            "loan_id": np.arange(1000, 1000 + ROWS),
            "customer": rng.integers(0, 60, ROWS),
            "opened": pd.Timestamp("2020-01-01") + 500 * minutes,
            "wait": 2 * minutes,
            "called": (pd.Timestamp(0) + minutes).time,
            "income": [f"${v:,.2f}" for v in rng.uniform(1e3, 9e3, ROWS)],
            "months": np.where(rng.random(ROWS) < 0.2, -9, rng.integers(0, 90, ROWS)),
            "score": rng.choice(["700-704", "95-99", "735-739"], ROWS),
            "owner": rng.random(ROWS) < 0.5,
            "job": rng.choice(["clerk", "nurse", "Nurse", "?"], ROWS, p=[0.4, 0.5, 0.01, 0.09]),
            "remark": [f"called back about loan {k} and was happy" for k in range(ROWS)],
            "y": rng.choice(["late", "paid"], ROWS),
        }
    )


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, pa.table])
@pytest.mark.parametrize(
    "options",
    [{}, {"dates": True, "drop": ["job"], "special": "none", "numeric": ["customer"]}],
)
def test_python_and_the_shell_type_drop_and_report_alike(tmp_path, library, options):
    frame = loans()
    shell, said = train(save(tmp_path, frame.to_csv(index=False)), **options)
    X = library(frame.drop(columns="y"))
    python, told = prepared(X, frame.y, **options)
    assert told == said and python.group_name == shell.group_name
    assert rows_of(python) == rows_of(shell)
    unspelt = [[replace(c, spelling=Spelling()) for c in t.columns] for t in (python, shell)]
    assert unspelt[0] == unspelt[1]
    # Either model reads the frame as it was given.
    for table in (python, shell):
        np.testing.assert_array_equal(encode(table.columns, X), encode(table.columns, table.frame))
    if not options:
        assert names(python) == ["wait", "called", "income", "months", "score", "owner", "job"]
        assert cells_of(python, "wait") == pytest.approx(frame.wait / pd.Timedelta("1h"))


@pytest.mark.parametrize(
    "cells, options, later, value",
    [
        (["-1", "5", "7"], {"missing": "-1"}, "-1", None),
        (["none given", "5", "7"], {"missing": "none given"}, "none given", None),
        (["01/02/1970", "03/04/1970"], {"date_order": "dmy", "dates": True}, "02/01/1970", 1),
        (["01/22/1970", "03/04/1970"], {"dates": True}, "02/01/1970", 31),
        (["19700105", "19710105"], {"dates": True}, "19700102", 1),
        (["12%", "900%"], {"percent": "fraction"}, "5%", 0.05),
        (["0.1%", "0.5%"], {}, "5%", 5),
        (["1,234", "2,5"], {}, "1,234", 1.234),
        (["1.234", "987"], {"decimal": ","}, "1.234", 1234),
        (["1.234", "987"], {"decimal": "."}, "1.234", 1.234),
        (["14:30", "09:00"], {}, "2:15 pm", 14.25),
        (["2h 30m", "45 min", "PT20M"], {}, "1:30", 90),
        (["45:12", "1:02:03", "59:59"], {}, "20:30", 20.5),
        (["1:02.5", "0:58.25"], {}, "1:30", 90),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_a_saved_model_needs_no_flag_again(tmp_path, cells, options, later, value, separator):
    name = "date" if "dates" in options else "v"
    rows = [(name, "k", "y"), *zip(cells * 2, "mmnnmm", "pqpqpq", strict=False)]
    table = train(save(tmp_path, as_csv(rows, separator)), **options)[0]
    PolytopeNet(table.columns, table.classes).save(tmp_path / "m.json")
    net = polycarve.load(tmp_path / "m.json")
    path = save(tmp_path, as_csv([(name, "k"), (later, "m")], separator))
    assert for_model(path, net)[0].features[name].item() == value
    in_python = encode(net.columns, {name: later, "k": "m"})[0, 0]
    assert np.isnan(in_python) if value is None else in_python == value


THIS_YEAR = datetime.date.today().year


@pytest.mark.parametrize(
    "name, years",
    [
        ("born", [1935, 1968, 1994]),
        ("hired", [1965, 1999, 2005]),
        ("born", [THIS_YEAR - 99, THIS_YEAR - 60, THIS_YEAR - 20]),
        ("date", [THIS_YEAR - 102, THIS_YEAR - 85, THIS_YEAR - 70]),
        ("end", [THIS_YEAR - 2, THIS_YEAR, THIS_YEAR + 3]),
        ("expiry", [THIS_YEAR + 1, THIS_YEAR + 30]),
    ],
)
def test_two_digit_years_lie_in_the_past_unless_the_column_says_otherwise(name, years):
    X = pd.DataFrame({name: [f"25/12/{year % 100:02}" for year in years]})
    table, notes = prepared(X, np.arange(len(years)) % 2, dates=True)
    days = np.array(cells_of(table, name), int)
    assert [day.year for day in days.astype("datetime64[D]").tolist()] == years
    assert f"{years[0]} to {years[-1]}" in notes


def test_nobody_is_born_tomorrow():
    soon = datetime.date.today() + datetime.timedelta(2)
    X = pd.DataFrame({"born": [f"{soon:%d %b %y}", "03 May 61", "04 May 95"]})
    days = cells_of(prepared(X, [0, 1, 0], dates=True)[0], "born")
    assert max(days) == (datetime.date(1995, 5, 4) - datetime.date(1970, 1, 1)).days


def test_lists_and_structs_are_left_out_and_decimals_are_numbers():
    X = pl.DataFrame({"s": [{"a": 1}, {"a": 2}], "pair": np.ones((2, 2)), "l": [[1], []]})
    money = pa.array([decimal.Decimal("1.5"), None], pa.decimal256(50, 2))
    for frame in (X.with_columns(v=pl.Series([1.5, None])), X.to_arrow().append_column("v", money)):
        table, notes = prepared(frame, [0, 1])
        assert rows_of(table) == [(1.5,), (None,)] and "'s', 'pair', 'l'" in notes
        assert table.names == ["s", "pair", "l", "v"]
    with pytest.raises(PolycarveError, match="collect"):
        prepared(X.lazy(), [0, 1])


@pytest.mark.parametrize("words", [("red", "blue"), ("TRUE", "FALSE")])
def test_a_blank_cell_is_missing_to_python_as_it_was_in_the_file(tmp_path, words):
    rows = [("v", "y"), *zip((*words, "") * 2, "pqpqpq", strict=True)]
    columns = train(save(tmp_path, as_csv(rows)))[0].columns
    assert np.isnan(encode(columns, {"v": ""})).all()


def test_an_array_keeps_every_place_and_is_not_copied():
    X = np.column_stack([np.arange(50.0), np.ones(50)])
    table, notes = prepared(X, np.arange(50) % 2)
    assert names(table) == ["x0", "x1"] and not notes
    assert np.shares_memory(table.frame.numbers(0), X)


@pytest.mark.parametrize("levels", [3, 3000])
@pytest.mark.parametrize("dtype", [pl.String, pl.Categorical])
def test_polars_text_is_factorised_as_a_loop_would(levels, dtype):
    draws = np.random.default_rng(0).integers(0, levels + 1, 5000)
    cells = [f"level {k}" if k else None for k in draws]
    frame = as_frame(pl.DataFrame({"v": pl.Series(cells, dtype=dtype)}))
    assert frame.distinct(0) == list(dict.fromkeys(filter(None, cells)))
    codes, values = frame.factors(0)
    assert [[*values, None][code] for code in codes] == cells


def test_the_shell_refuses_one_class_and_python_takes_it(tmp_path):
    path = save(tmp_path, "a,y\n1,normal\n2,normal\n")
    with pytest.raises(PolycarveError, match="only one class.*'normal'"):
        train(path)
    assert prepared([[1], [2]], ["normal"] * 2)[0].classes == ("normal",)


@pytest.mark.parametrize("mark, other", [",.", ".,"])
def test_a_stray_column_with_the_other_mark_does_not_multiply_a_number(tmp_path, mark, other):
    rows = [("v", "y"), *zip((f"{k}{mark}5" for k in range(1, 7)), "pqpqpq", strict=True)]
    table = train(save(tmp_path, as_csv(rows, ";")), decimal=mark)[0]
    later = save(tmp_path, as_csv([("v", "version"), (f"5{mark}954", f"1{other}25")], ";"))
    net = PolytopeNet(table.columns, table.classes)
    assert for_model(later, net)[0].features["v"].item() == 5.954


@pytest.mark.parametrize(
    "flags, parameters",
    [
        ("to --not-missing if", "to `not_missing` if"),
        ("to --numeric, or pass --dates.", "to `numeric`, or pass `dates=True`."),
        ("Pass --special my age=none if", "Pass `special='my age=none'` if"),
        ("Pass --missing n/a if so", "Pass `missing='n/a'` if so"),
        ("Pass --decimal , if", "Pass `decimal=','` if"),
        ("Pass --date-order dmy or --group none.", "Pass `date_order='dmy'` or `groups=False`."),
        ("Column '--x' and 'a--b'", "Column '--x' and 'a--b'"),
    ],
)
def test_python_is_told_of_parameters_and_not_of_flags(flags, parameters):
    assert str(TableNote(flags)) == parameters


def test_a_constant_fraction_is_refused_as_a_number(tmp_path):
    with pytest.raises(PolycarveError, match="is constant: it is 3.5 in all 2 rows"):
        train(save(tmp_path, "a,y\n1,3.5\n2,3.5\n"))


def test_a_pyarrow_table_keeps_its_names():
    X = pa.table({"pay": [1.5, 2.5] * 10, "tags": [[1], []] * 10})
    model = polycarve.PolytopeClassifier(max_size=2)
    assert noted(model.fit, X, [0, 1] * 10)[0].feature_names_in_.tolist() == ["pay", "tags"]
