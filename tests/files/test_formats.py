"""Workbooks, Parquet, JSON Lines, ARFF, libsvm, Stata, SPSS and SAS."""

import datetime
import decimal
import gzip
import json
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal
from table_files import cells_of, names, read, rows_of, save, shop, train

from polycarve import PolycarveError

CLEAN = shop()


def workbook(tmp_path, **sheets):
    path = tmp_path / "t.xlsx"
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for r, row in enumerate(rows):
                sheet.write_row(r, 1, row)
    return path


@pytest.mark.parametrize("writer", ["write_parquet", "write_ndjson", "write_json", "write_excel"])
def test_formats_are_known_without_an_extension(tmp_path, writer):
    getattr(CLEAN, writer)(tmp_path / "t.xlsx")
    path = (tmp_path / "t.xlsx").rename(tmp_path / "table [1]")
    assert_frame_equal(read(path)[0], CLEAN)


def test_format_overrides_the_extension(tmp_path):
    path = save(tmp_path, CLEAN.write_csv(separator="\t"), "export.xls")
    with pytest.raises(PolycarveError, match="--format"):
        read(path)
    assert_frame_equal(read(path, format="tsv")[0], CLEAN)


def test_workbook_with_notes_title_and_gap(tmp_path):
    rows = [[], ["Report"], [], CLEAN.columns, *CLEAN.rows()[:5], [], *CLEAN.rows()[5:]]
    table, notes = read(workbook(tmp_path, Notes=[["Read me"], ["first"]], Data=rows))
    assert_frame_equal(table, CLEAN)
    assert "sheet 'Data'" in notes


def test_two_sheets_with_tables_need_a_choice(tmp_path):
    path = workbook(tmp_path, Old=[["a", "y"], [1, "p"]], New=[["a", "y"], [2, "q"]])
    with pytest.raises(PolycarveError, match="'Old', 'New'.*--sheet"):
        read(path)
    assert read(path, sheet="new")[0].rows() == read(path, sheet=2)[0].rows() == [(2, "q")]
    with pytest.raises(PolycarveError, match="Did you mean 'New'"):
        read(path, sheet="Neww")


def test_workbook_cells_keep_every_digit_and_their_row(tmp_path):
    day = datetime.datetime(2024, 1, 31)
    rows = [["a", "b", "c", "d", "e"], [1e-12, 1.234, "1,5", day, True]]
    rows += [["NA", 2.345, "2,5", day, False], [0.123456789012, 3, "3", None, None]]
    table = read(workbook(tmp_path, S=rows))[0]
    assert table.rows()[0] == (1e-12, 1.234, 1.5, day, True)
    assert table["a"].to_list() == [1e-12, None, 0.123456789012]
    with pytest.raises(PolycarveError, match="'oops' in row 6"):
        read(workbook(tmp_path, S=[[], *rows, ["oops"]]))


def test_a_far_cell_is_refused_but_a_far_format_is_not(tmp_path):
    def write(far):
        with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
            sheet = book.add_worksheet()
            sheet.write_column(0, 0, ["a", 1])
            sheet.write("XFD1048576", far, book.add_format({"bold": True}))
        return tmp_path / "t.xlsx"

    assert read(write(None))[0].rows() == [(1,)]
    with pytest.raises(PolycarveError, match="column XFD and row 1048576"):
        read(write("stray"))


def test_parquet_types(tmp_path):
    pl.DataFrame(
        {
            "single": pl.Series([0.1, float("nan")], dtype=pl.Float32),
            "money": [decimal.Decimal("1.25"), None],
            "kind": pl.Series(["1", "2"], dtype=pl.Categorical),
            "word": ["NA", "b"],
            "list": [[1], [2]],
            "time": [datetime.datetime(1970, 1, 2, 12, tzinfo=datetime.UTC)] * 2,
            "__index_level_0__": [5, 9],
            "y": ["10", "9"],
        }
    ).write_parquet(tmp_path / "t.parquet")
    table = train(tmp_path / "t.parquet", dates=True)[0]
    single = pl.Series([0.1], dtype=pl.Float32).item()
    assert rows_of(table) == [(single, 1.25, "1", "NA", 1.5), (None, None, "2", "b", 1.5)]
    assert table.labels.tolist() == ["10", "9"]


def test_json_lines(tmp_path):
    records = [{"a": 1, "b": {"c": "x"}}, {"a": float("nan"), "d": True}, {"a": "2.5"}]
    text = "\n\n".join(map(json.dumps, records))
    table = read(save(tmp_path, gzip.compress(text.encode()), "t.jsonl.gz"))[0]
    assert table.to_dict(as_series=False) == {
        "a": [1, None, 2.5],
        "b.c": ["x", None, None],
        "d": [None, True, None],
    }
    for bad in ('{"a": 1,}', "3", '{"a":' + "[" * 100_000):
        with pytest.raises(PolycarveError, match="(?i)row 2 of"):
            read(save(tmp_path, '{"a": 1}\n' + bad, "t.jsonl"))


ARFF = """% a comment
@RELATION two words
@attribute 'pay rise' real
@attribute n integer
@attribute\tgrade{1,2}
@attribute seen date "yyyy-MM-dd"
@attribute class {'bad', 'very good'}
@data
1.5,2.5,1,2024-01-31,'very good'
% another
?,3,2,2024-02-01,bad
{1 4, 3 2024-02-02}
"""


def test_arff(tmp_path):
    table, notes = train(save(tmp_path, ARFF, "t.arff"), None)
    assert rows_of(table) == [(1.5, 2.5, "1"), (None, 3, "2"), (0, 4, "1")]
    assert table.labels.tolist() == ["very good", "bad", "bad"]
    assert "'seen'" in notes
    with pytest.raises(PolycarveError, match="grade lack a brace"):
        read(save(tmp_path, ARFF.replace("{1,2}", "{" + "'a', " * 40), "t.arff"))
    with pytest.raises(PolycarveError, match="line 11"):
        read(save(tmp_path, ARFF.replace(",bad", ",ugly"), "t.arff"))


def test_arff_as_weka_reads_it(tmp_path):
    text = (
        "@relation r\n@attribute a numeric % in cm\n@attribute\td\tdate 'dd/MM/yyyy HH:mm'\n"
        '@attribute s string\n@attribute class {x, "y z"}\n@data\n'
        "1\t'02/01/2020 12:00'\t'it\\'s, %'\tx, {5}\n"
        '?,?,plain,"y z", % a remark\n'
        "{0 3, 2 plain, 3 x}, {0.5}\n"
    )
    path = save(tmp_path, text, "t.arff")
    assert read(path)[0].row(0)[:4] == (1, datetime.datetime(2020, 1, 2, 12), "it's, %", "x")
    table = train(path, None)[0]
    assert table.labels.tolist() == ["x", "y z", "x"] and table.weights.tolist() == [5, 1, 0.5]
    assert names(table) == ["a", "s"]


@pytest.mark.parametrize("name", ["t.dta", "t.sav", "t.xpt"])
def test_stata_spss_and_sas(tmp_path, name):
    day = datetime.date(2020, 1, 2)
    frame = pd.DataFrame({"pay": [1.5, None], "city": ["Málaga", ""], "day": day, "g": [1.0, 2.0]})
    if name == "t.xpt":
        pyreadstat.write_xport(frame, tmp_path / name)
    else:
        write = getattr(pyreadstat, f"write_{name[2:]}")
        write(frame, tmp_path / name, variable_value_labels={"g": {1: "low", 2: "high"}})
    g = (1, 2) if name == "t.xpt" else ("low", "high")
    rows = [(1.5, "Málaga", day, g[0]), (None, None, day, g[1])]
    assert read(tmp_path / name)[0].rows() == rows
    assert read((tmp_path / name).rename(tmp_path / "no extension"))[0].rows() == rows


def test_spss_declares_missing_values_and_orders(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"age": [30.0, 99, 41], "g": [3.0, 1, 2], "y": [*"aba"]}),
        tmp_path / "t.sav",
        missing_ranges={"age": [99]},
        variable_value_labels={"g": {1: "poor", 2: "fair", 3: "good"}},
        variable_measure={"g": "ordinal"},
    )
    table = train(tmp_path / "t.sav")[0]
    assert cells_of(table, "age") == [30, None, 41]
    assert table.columns[1].ordered and table.columns[1].levels == ("poor", "fair", "good")


@pytest.mark.parametrize(
    "mark, kind", [("_delta_log/0.json", "Delta"), ("metadata/v1.metadata.json", "Iceberg")]
)
def test_a_folder_with_a_log_of_removed_files_is_refused(tmp_path, mark, kind):
    for path in (tmp_path / mark, tmp_path / "year=2024/a.parquet"):
        path.parent.mkdir()
        CLEAN.write_parquet(path)
    for folder in (tmp_path, tmp_path / "year=2024"):
        with pytest.raises(PolycarveError, match=kind):
            read(folder)


def test_parquet_types_that_polars_lacks(tmp_path):
    path = tmp_path / "t.parquet"
    pq.write_table(pa.table({"at": pa.array([0], pa.timestamp("s", "+05:30"))}), path)
    assert read(path)[0].item() == datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
    pq.write_table(pa.table({"a": pa.array([decimal.Decimal(1)], pa.decimal256(50, 2))}), path)
    with pytest.raises(PolycarveError, match="over 38 digits"):
        read(path)


def test_libsvm(tmp_path):
    table = train(save(tmp_path, "+1 1:0.5 3:2 \n\n-1 2:1e-3 # c\n-1\n", "heart"), None)[0]
    assert names(table) == ["x1", "x2", "x3"]
    assert rows_of(table) == [(0.5, 0, 2), (0, 0.001, 0), (0, 0, 0)]
    assert table.labels.tolist() == ["+1", "-1", "-1"]
    with pytest.raises(PolycarveError, match="not valid libsvm"):
        read(save(tmp_path, "1 2:x\n", "t.svm"))


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.jsonl", "t.arff", "t.svm", "t.dta"])
@pytest.mark.parametrize("content", [b"", b"rubbish"])
def test_other_content_is_refused_by_name(tmp_path, name, content):
    with pytest.raises(PolycarveError, match=name):
        train(save(tmp_path, content, name))


@pytest.mark.parametrize(
    "name, make, message",
    [
        ("wide.csv", lambda: b"a," * 200_000 + b"y\n" + b"1," * 200_000 + b"1\n", "100,000 col"),
        ("cell.csv", lambda: b"a,y\n1,p\n" + b"x" * 5_000_000 + b",q\n", "longer .* row 3"),
        ("row.csv.gz", lambda: gzip.compress(b"x" * 10**6) * 500, "longer"),
        ("pad.csv", lambda: b"a," * 9000 + b"y\n" + b"1\n" * 10**5, "fewer cells"),
        ("wide.svm", lambda: b"1 2000000000:1\n", "100,000 col"),
        ("long.svm", lambda: b"1 90000:1\n" * 5000, "sparse matrix"),
    ],
)
def test_limits(tmp_path, name, make, message):
    with pytest.raises(PolycarveError, match=message):
        train(save(tmp_path, make(), name))


@pytest.mark.parametrize("name", ["orders.xls", "orders.ods"])
def test_old_and_open_workbooks(name):
    """Both hold a title, an empty row and the table, as xlwt and odfpy wrote them."""
    table, notes = read(Path(__file__).parents[1] / "data" / name)
    assert table.columns == ["amount", "count", "city", "day", "paid"]
    assert table.cast({"day": pl.Date}).rows() == [
        (0.123456789012, 3, "Málaga", datetime.date(2024, 1, 31), True),
        (None, 4, "01234", datetime.date(2024, 2, 1), False),
        (-2.5, 5, "O'Fallon", datetime.date(2024, 2, 29), True),
    ]
    assert "header is row 3" in notes


@pytest.mark.parametrize("unit", ["M", "Q", "W"])
def test_periods_that_pandas_saved_are_dates(tmp_path, unit):
    periods = pd.Series(pd.PeriodIndex(["2024-05-08", None], freq=unit), name="at")
    periods.to_frame().to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path / "t.parquet")[0]["at"].to_list() == [periods[0].start_time, None]
