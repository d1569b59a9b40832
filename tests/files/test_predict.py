"""Reading for a model, and `polycarve predict`."""

import csv
import io
import os
import resource
import subprocess
import sys
import zipfile
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from nets import random_net, random_rows, reference_index
from table_files import as_csv, for_model, save

from polycarve import PolycarveError, parse_rules
from polycarve.cli import main
from polycarve.evaluation.predictions import Predictions
from polycarve.files.formats.text import delimited
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region, Training
from polycarve.model.terms import Condition, IsLevel, Plane, Term, Value
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

COLUMNS = Column("Total Pay", low=0, high=9), Column("ok", "category", levels=("no", "yes"))
NET = PolytopeNet(
    COLUMNS,
    ("+1", "-1"),
    (Plane((Term(Value(0), 1.0), Term(IsLevel(1, 1), 5.0)), 5.5),),
    (Region((Condition(0),), Label(0, (0.8, 0.2))),),
    Region((), Label(1, (0.3, 0.7))),
    training=Training(10, "0" * 16, target="y"),
)


@pytest.fixture
def predict(tmp_path, capsys):
    def run(text, *flags, net=NET):
        net.save(tmp_path / "m.json")
        status = main(["predict", str(tmp_path / "m.json"), str(save(tmp_path, text)), *flags])
        out, err = capsys.readouterr()
        return status, list(csv.reader(io.StringIO(out))), err

    return run


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_the_definition(predict, monkeypatch, combine, seed):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    net = random_net(seed, combine, hostile=True)
    X = random_rows(net, 300, seed)
    names = [column.name for column in net.columns]
    text = as_csv([names[::-1], *([*decode(net.columns, row).values()][::-1] for row in X)])
    status, (header, *rows), _ = predict(text, "--probabilities", "--rule", net=net)
    assert status == 0
    assert header[0] == "prediction" and header[-1] == {"first": "rule", "vote": "rules"}[combine]
    assert [row[0] for row in rows] == [net.classes[reference_index(net, row)] for row in X]
    assert (
        np.array([row[1:-1] for row in rows], float).tolist() == net.predict_proba(X, True).tolist()
    )
    decided = net.apply(X, True)
    if combine == "vote":
        decided = [" ".join(map(str, np.flatnonzero(fired) + 1)) for fired in decided]
    assert [row[-1] for row in rows] == list(map(str, decided))


def test_names_and_levels_are_matched_and_unseen_ones_counted(predict):
    _, rows, notes = predict("OK,extra,total_pay\nYes,a,1\nmaybe,b,1\nmaybe,c,7\n,d,NA\n")
    assert rows == [["prediction"], ["+1"], ["-1"], ["+1"], ["-1"]]
    assert "has not seen: 2 ('maybe')" in notes and "spelled otherwise: 1 ('Yes')" in notes


def test_the_schema_decides_the_types(tmp_path):
    levels = {
        "code": ("1", "1.0", "01"),
        "n": (1, 2),
        "v": ("hid", "hId", "NA"),
        "b": (False, True),
    }
    net = PolytopeNet(tuple(Column(k, "category", levels=v) for k, v in levels.items()), (0, 1))
    text = "code,n,v,b\n01,2.0,hId,TRUE\n1.0,NA,HID,false\n1,1,NA,1\n"
    table, notes = for_model(save(tmp_path, text), net)
    assert table.features.rows() == [
        ("01", "2", "hId", "True"),
        ("1.0", None, "HID", "False"),
        ("1", "1", "NA", "True"),
    ]
    assert "has not seen: 1 ('HID')" in notes


def test_percentages_and_dates_take_the_scale_of_training(tmp_path):
    columns = Column("a", low=0, high=0.9), Column("b", low=0, high=90), Column("d", date=True)
    for day in ("1971-01-01", "1 Jan 1971", "25934", "365"):
        path = save(tmp_path, f"a,b,d\n12.3%,12.3%,{day}\n")
        assert for_model(path, PolytopeNet(columns, (0, 1)))[0].features.row(0) == (
            0.123,
            12.3,
            365,
        )


@pytest.mark.parametrize("text", ["1,yes\n2,no\n", "1,yes,+1\n2,no,-1\n", "+1,1,yes\n-1,2,no\n"])
def test_a_file_without_a_header_counts_in_order(predict, text):
    assert predict(text)[1] == [["prediction"], ["+1"], ["-1"]]


def test_libsvm_columns_that_never_come_are_zero(tmp_path):
    net = PolytopeNet(tuple(Column(f"x{j}") for j in (1, 2, 3)), (-1, 1))
    table = for_model(save(tmp_path, "+1 2:5\n", "t.svm"), net, "required")[0]
    assert (table.features.rows(), table.labels.to_list()) == ([(0, 5, 0)], [1])


def test_labels_are_matched_to_classes(tmp_path):
    net = replace(NET, classes=("<=50K", ">50K"))
    path = save(tmp_path, "Total Pay,ok,Y\n1,no,>50k.\n2,no,\n3,no,other\n")
    table, notes = for_model(path, net, "required")
    assert table.labels.to_list() == [">50K", "other"] and "no class" in notes
    path = save(tmp_path, "Total Pay,ok\n1,no\n")
    assert for_model(path, net, "optional")[0].labels is None
    with pytest.raises(PolycarveError, match="--target"):
        for_model(path, net, "required")


def test_formulas_stay_text_and_numbers_stay_as_written(predict):
    cells = ["=1+1", "@SUM(A1)", "-2+3", "+cmd|x", "\t=1", "-1,5", "+1", "-1e-3", "007", "1.50"]
    text = as_csv([["=name", "Total Pay", "ok"], *([cell, "1.0", "no"] for cell in cells)])
    rows = predict(text, "--keep", "=name,total pay", net=replace(NET, classes=("a", "=b")))[1]
    assert rows[0] == ["'=name", "Total Pay", "prediction"]
    assert [row[0] for row in rows[1:]] == ["'" + cell for cell in cells[:5]] + cells[5:]
    assert rows[1][1:] == ["1.0", "'=b"]


def test_threshold(predict):
    text = "Total Pay,ok\n1,no\n9,no\n"
    assert predict(text, "--threshold", "0.15", "--positive=+1")[1][1:] == [["+1"], ["+1"]]
    assert predict(text, "--threshold", "0.1", "--positive=-1")[1][1:] == [["-1"], ["-1"]]


@pytest.mark.parametrize(
    "name, reader",
    [
        ("o.parquet", pl.read_parquet),
        ("o.jsonl", pl.read_ndjson),
        ("o.tsv.gz", lambda path: pl.read_csv(path, separator="\t")),
    ],
)
def test_output_formats(predict, tmp_path, name, reader):
    text = "prediction,Total Pay,ok\nold,1,no\nold,9,no\n"
    predict(text, "--keep-all", "-o", str(tmp_path / name), net=replace(NET, classes=(10, -3)))
    out = reader(tmp_path / name)
    assert out.columns == ["prediction_input", "Total Pay", "ok", "prediction"]
    assert out["prediction"].to_list() == [-3, 10]
    assert len(os.listdir(tmp_path)) == 3


def test_a_workbook_holds_numbers_as_numbers_and_text_as_text(predict, tmp_path):
    out, net = tmp_path / "o.xlsx", replace(NET, classes=(10, -3))
    text = "ref,note,Total Pay,ok\n007,=1+1,1.5,no\n008,mailto:a,9,no\n"
    assert predict(text, "--keep-all", "--probabilities", "-o", str(out), net=net)[0] == 0
    assert pl.read_excel(out).rows() == [
        ("007", "=1+1", 1.5, "no", -3, 0.3, 0.7),
        ("008", "mailto:a", 9, "no", 10, 0.8, 0.2),
    ]
    with zipfile.ZipFile(out) as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet


def test_no_rows_and_no_rules(predict):
    assert predict("Total Pay,ok\n")[:2] == (0, [["prediction"]])
    bare = PolytopeNet(COLUMNS, (True, False))
    assert predict("Total Pay,ok\n1,no\n", "--rule", net=bare)[1][1] == ["True", "0"]


@pytest.mark.parametrize(
    "text, message",
    [
        ("Total Pya,ok\n1,no\n", "Did you mean 'Total Pya'"),
        ("Total Pay,ok,ok\n1,no,yes\n", "named 'ok'"),
        ("total pay,TOTAL PAY,ok\n1,2,no\n", "matches several"),
        ("Total Pay,ok\nmuch,no\n", "'much' in row 2"),
        ("Total Pay,ok\n" + "1,no\n" * 2000 + "-inf,no\n", "infinite value in row 2002"),
    ],
)
def test_bad_input_leaves_the_earlier_output(predict, tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    out = save(tmp_path, "earlier", "o.csv")
    status, _, error = predict(text, "-o", str(out))
    assert status == 1 and pl.Series([error]).str.contains(message).item()
    assert out.read_text() == "earlier" and len(os.listdir(tmp_path)) == 3


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o.xlsx"])
def test_an_interrupt_leaves_the_earlier_output(predict, tmp_path, monkeypatch, name):
    frame, calls = Predictions.__call__, []

    def interrupted(*args):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return frame(*args)

    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    monkeypatch.setattr(Predictions, "__call__", interrupted)
    out = save(tmp_path, "earlier", name)
    assert predict("Total Pay,ok\n" + "1,no\n" * 4000, "-o", str(out))[0] == 130
    assert out.read_text() == "earlier" and len(os.listdir(tmp_path)) == 3


@pytest.mark.parametrize("name", ["o.csv", "o.parquet", "o.xlsx"])
def test_a_full_disk_leaves_the_earlier_output(predict, tmp_path, name):
    out = save(tmp_path, "earlier", name)
    text = "Total Pay,ok\n" + "".join(f"{k / 7},no\n" for k in range(4000))
    assert predict(text)[0] == 0
    model, table = str(tmp_path / "m.json"), str(tmp_path / "t.csv")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, limits[1]))
    try:
        status = main(["predict", model, table, "--keep-all", "-o", str(out)])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert status == 1
    assert out.read_text() == "earlier" and len(os.listdir(tmp_path)) == 3


def test_an_output_never_overwrites_an_input(predict, tmp_path):
    text = "Total Pay,ok\n1,no\n"
    os.link(save(tmp_path, text), tmp_path / "link.csv")
    for name in ("t.csv", "link.csv", "m.json"):
        status, _, message = predict(text, "-o", str(tmp_path / name))
        assert status == 1 and "would overwrite an input" in message
        assert (tmp_path / "t.csv").read_text() == text
        assert (tmp_path / "m.json").read_text().startswith("{")
    inside = str(tmp_path / "o.parquet")
    assert main(["predict", str(tmp_path / "m.json"), str(tmp_path), "-o", inside]) == 1
    assert (tmp_path / "t.csv").read_text() == text


def test_standard_input_and_lean_imports(tmp_path):
    NET.save(tmp_path / "m.json")
    code = (
        "import sys; from polycarve.cli import main; main(['predict', 'm.json', '-']); "
        "print({'sklearn', 'pandas', 'pyarrow'} & {*sys.modules})"
    )
    data = "Total Pay;ok\r\n0,75;yes\r\n".encode("utf-16")
    done = subprocess.run(
        [sys.executable, "-c", code], input=data, capture_output=True, cwd=tmp_path
    )
    assert (done.stdout, done.stderr) == (b"prediction\n+1\nset()\n", b"")


def test_an_empty_cell_that_typed_rules_cannot_take_is_named_by_its_row(predict, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 2000)
    net = parse_rules('"a" if pay > 5\notherwise "b"')
    status, _, error = predict("pay,k\n" + "1,no\n" * 2000 + ",no\n", net=net)
    assert status == 1 and "no value in row 2002 of" in error
