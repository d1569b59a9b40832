"""What each column is taken to hold."""

import datetime

import polars as pl
import pytest
from table_files import as_csv, cells_of, names, read, save, train

from polycarve import PolycarveError


def table_of(tmp_path, separator=",", **columns):
    rows = len(next(iter(columns.values())))
    columns = {"k": [7, 8, 8] * rows, **columns}
    columns.setdefault("y", ["p", "q"] * rows)
    return save(tmp_path, as_csv([columns, *zip(*columns.values(), strict=False)], separator))


@pytest.mark.parametrize(
    "cells, values",
    [
        (["1,5", "-2,25", "3"], [1.5, -2.25, 3]),
        (["1.234,5", "1.000", "12"], [1234.5, 1000, 12]),
        (["1,234.5", "1,000", "12"], [1234.5, 1000, 12]),
        (["1\u00a0234,5", "2 000", "1,234"], [1234.5, 2000, 1.234]),
        (["1'234.5", "12,34,567", "1e3"], [1234.5, 1234567, 1000]),
        (["$1,200.50", "-$3", "($4.25)", "$ 5"], [1200.5, -3, -4.25, 5]),
        (["12,5 €", "3 €", "4"], [12.5, 3, 4]),
        (["12.5%", "3 %", "0"], [12.5, 3, 0]),
        (["\u22121.5", "(2)", "3-", "+4", "１２"], [-1.5, -2, -3, 4, 12]),
        (["70 kg", "82.5 kg", "64kg"], [70, 82.5, 64]),
        (["1", "NA", "?", "#N/A", "#DIV/0!", "", "nan", "None", " "], [1] + [None] * 8),
        (["0.1234567890123456789", "1e-320", ".5"], [0.1234567890123456789, 1e-320, 0.5]),
        (["01234", "90210", "00501"], ["01234", "90210", "00501"]),
        (["1", "1.0", "01", "x", "y", "x", "y"], ["1", "1.0", "01", "x", "y", "x", "y"]),
        (["12345678901234567890", "12345678901234567891"], None),
        (["0", "1", "3+", "2", "3+", "1"], None),
        (["1st", "2nd", "3rd"], None),
        (["None", "Mild", "Severe"], None),
        (["NA", "EU", "APAC"], None),
        (["NA", "red", "blue", "?"], [None, "red", "blue", None]),
        (["TRUE", "false", "True", ""], [True, False, True, None]),
        (["e\u0301t\u00e9", " \u00e9t\u00e9", "a\u00a0b"], ["été", "été", "a b"]),
    ],
)
@pytest.mark.parametrize("separator", ",;")
def test_cells(tmp_path, cells, values, separator):
    assert read(table_of(tmp_path, separator, v=cells))[0]["v"].to_list() == (values or cells)


@pytest.mark.parametrize("cells", [["1.234", "987"], ["1,234", "987"]])
def test_a_mark_in_doubt_needs_the_option_or_another_column(tmp_path, cells):
    mark = cells[0][1]
    other = "," if mark == "." else "."
    path = table_of(tmp_path, ";", v=cells)
    with pytest.raises(PolycarveError, match="row 2.*--decimal"):
        read(path)
    assert read(path, decimal=mark)[0]["v"][0] == 1.234
    assert read(path, decimal=other)[0]["v"][0] == 1234
    assert read(table_of(tmp_path, ";", v=cells, w=[f"0{other}5", "1"]))[0]["v"][0] == 1234


@pytest.mark.parametrize(
    "cells, row",
    [
        (["1", "2", "3", "oops", "2"], 5),
        (["oops", "2", "3", "1", "2"], 2),
        (["1.5", "2.5", "3,5", "4.5"], 4),
        ([f"1.23{k}" for k in range(1, 9)] + ["1,5"], 2),
        (["5%", "7%", "0.08", "9%"], 4),
        (["$5", "$7", "€8", "$9"], 4),
        (["1", "2", "30 years", "4"], 4),
        ([str(k / 7) if k % 3 else "unknown" for k in range(1, 60)], 4),
        (["1", "2", "inf", "2"], 4),
    ],
)
def test_a_stray_cell_gets_its_row(tmp_path, cells, row):
    path = table_of(tmp_path, v=cells)
    with pytest.raises(PolycarveError, match=f"'v' has .* in row {row} "):
        train(path)
    assert names(train(path, drop="v")[0]) == ["k"]
    assert cells_of(train(path, categorical="v")[0], "v") == cells


def test_a_lone_comma_marks_thousands_only_where_commas_separate(tmp_path):
    table, notes = read(table_of(tmp_path, ",", v=["1,234", "987"]))
    assert table["v"][0] == 1234 and "--decimal" in notes
    with pytest.raises(PolycarveError, match="--decimal"):
        read(table_of(tmp_path, "\t", v=["1,234", "987"]))


def test_missing_words_can_be_added_and_removed(tmp_path):
    path = table_of(tmp_path, v=["1", "-", "-999", "4"], n=[1, -999, 3, 4], w=["NA", "a", "b", "a"])
    table = read(path, missing=["-", "-999"], not_missing="NA")[0]
    assert table["v"].to_list() == [1, None, None, 4]
    assert table["n"].to_list() == [1, None, 3, 4]
    assert table["w"][0] == "NA"


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y", "%Y/%m/%d", "%d %b %Y", "%B %d, %Y"]
    + ["%d-%b-%y", "%a, %d %b %Y 00:00:00 GMT", "%Y-%m-%dT05:30:00+05:30", "%m/%d/%Y 12:00 AM"]
    + ["%Y%m%d", "%Y-%m-%d 00:00:00.000"],
)
def test_dates_are_left_out_unless_asked_for(tmp_path, spelling):
    days = [datetime.date(2024, 1, 2) + datetime.timedelta(13 * k) for k in range(6)]
    path = table_of(tmp_path, start_date=[day.strftime(spelling) for day in days])
    table, notes = train(path)
    assert names(table) == ["k"] and "(dates): 'start_date'" in notes
    table = train(path, dates=True)[0]
    assert [column.date for column in table.columns] == [False, True]
    assert cells_of(table, "start_date") == pl.Series(days).to_physical().to_list()


def test_dates_in_doubt(tmp_path):
    path = table_of(tmp_path, d=["01/02/2024", "03/04/2024"])
    assert names(train(path)[0]) == ["k"]
    assert read(path)[0]["d"][0] == "01/02/2024"
    with pytest.raises(PolycarveError, match="row 2.*--date-order"):
        train(path, numeric="d")
    assert read(path, date_order="dmy")[0]["d"][0] == datetime.date(2024, 2, 1)


def test_numbers_that_may_be_dates_get_a_note(tmp_path):
    table, notes = train(table_of(tmp_path, since=[45000 + 9 * k for k in range(30)]))
    assert "since" in names(table) and "spreadsheet's dates" in notes


def test_columns_that_are_no_features(tmp_path):
    rows = range(60)
    path = table_of(
        tmp_path,
        customerID=[1000 + 7 * k for k in rows],
        ticket=[f"T-{k}" for k in rows],
        remark=[f"called back about order {k} and was happy" for k in rows],
        empty=[""] * 60,
        lone=["checked"] + [""] * 59,
        paid=[13 * k for k in rows],
        shop_id=[k % 3 for k in rows],
        w=[k % 4 for k in rows],
    )
    table, notes = train(path, weight="W")
    assert names(table) == ["k", "paid", "shop_id"]
    assert table.weights.tolist() == [k % 4 for k in rows if k % 4]
    assert all(name in notes for name in ("customerID", "ticket", "remark", "empty"))
    table = train(path, columns=["ticket,customer id", "shop_id"], categorical="shop_id")[0]
    assert [column.kind for column in table.columns] == ["number", "category", "category"]


def test_a_first_column_that_counts_the_rows_is_left_out(tmp_path):
    path = save(
        tmp_path, as_csv([["case", "v", "y"], *[[k + 1, k % 7, k // 20] for k in range(40)]])
    )
    assert names(train(path)[0]) == ["v"]


def test_letter_case_is_never_settled_in_silence(tmp_path):
    path = table_of(tmp_path, y=["hid", "hId"] * 10, v=["yes"] * 9 + ["Yes"] + ["no"] * 10)
    table, notes = train(path)
    assert set(table.labels) == {"hid", "hId"} and "--case merge" in notes
    assert set(cells_of(table, "v")) == {"yes", "no"} and "'Yes' as 'yes'" in notes
    assert read(path, case="merge")[0]["y"].n_unique() == 1
    assert len(train(path, case="keep")[0].columns[1].levels) == 3


@pytest.mark.parametrize(
    "cells, labels",
    [
        (["10", "-3", "7"], [10, -3, 7]),
        (["+1", "-1"], ["+1", "-1"]),
        (["01", "02", "10"], ["01", "02", "10"]),
        (["1.0", "0.0"], [1.0, 0.0]),
        (["1", "0", "1.0", "1"], [1, 0, 1, 1]),
        (["True", "False"], [True, False]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["0.25", "1.5"], ["0.25", "1.5"]),
        (["None", "Mild", "Bad"], ["None", "Mild", "Bad"]),
        (["null", "signal"], ["null", "signal"]),
        (["1", "NA", "0", "", "?"], [1, 0]),
        (["a", "NA", "b", " "], ["a", "b"]),
    ],
)
def test_labels_keep_their_spelling(tmp_path, cells, labels):
    table, notes = train(table_of(tmp_path, y=cells))
    assert list(map(repr, table.labels.tolist())) == list(map(repr, labels))
    assert table.rows == len(labels)
    if len(labels) < len(cells):
        assert f"no label, left out: {len(cells) - len(labels)}" in notes


@pytest.mark.parametrize(
    "text, options, message",
    [
        ("a,class\n1,x\n", {"target": "clas"}, "Did you mean 'class'"),
        ("Y,y_\n1,x\n", {"target": "_y"}, "several columns"),
        ("a,b\n1,x\n", {"target": None}, "--target"),
        ("a:y\n1:x\n", {}, "--separator"),
        ("a,y\n", {}, "empty"),
        ("a,y\n1,\n", {}, "no labels"),
        ("y\nx\nz\n", {}, "no column to learn from"),
        ("a,w,y\n1,2,x\n2,-1,z\n", {"weight": "w"}, "row 3"),
        ("a,y\n1,x\n", {"drop": "b"}, "no column 'b' for --drop"),
    ],
)
def test_bad_requests(tmp_path, text, options, message):
    with pytest.raises(PolycarveError, match=message):
        train(save(tmp_path, text), **options)
