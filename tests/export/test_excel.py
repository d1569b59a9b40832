"""Workbooks, filled in with openpyxl as a user would and calculated by LibreOffice."""

import datetime
import io
import re
from dataclasses import replace

import numpy as np
import openpyxl
import pytest
from export_nets import (
    as_table,
    formula,
    large_nets,
    long_plane,
    need,
    numbers,
    slow,
    straining_nets,
    value,
)
from nets import random_rows

from polycarve import PolycarveError, parse_rules, to_excel
from polycarve.cli import main
from polycarve.export.excel.check import compare_workbook, recalculate, with_table
from polycarve.export.excel.workbook import Workbook
from polycarve.model.terms import IsLevel, Term
from polycarve.tables.schema import Column, Spelling

NETS = {name: net for name, net in straining_nets().items() if "odd" not in name}
NETS |= {"long plane": long_plane(90)}
CARD = parse_rules("""
Points for "bad": 0 is even odds, and 20 more double the odds.

  base      -35
  tenure    -4 each up to 8, then -1 each  (0 to 72, missing as 12)
  debt      +0.5 each; missing +30         (missing as 100)
  contract  "temporary" +40, "permanent" -12

1. +18 if debt - 10 * tenure >= 50

"bad" if points > 0, otherwise "good"
""")
TEXTS = ("=1+1", "@SUM(A1)", "a*", "A*", "ab", "<r>x</r>", "http://example.org", "007")
WORDS = formula(
    [Column('=HYPERLINK("x")', "category", levels=TEXTS)],
    [Term(IsLevel(0, k), k + 1.0) for k in range(len(TEXTS))],
)
NO_DATE = Spelling(date_form="yyyymmdd", missing_numbers=(99999999.0,))
SPELT = [  # a column, the cell that a spreadsheet makes of its text, and the model's number
    (Column("day", date=True), datetime.datetime(1970, 2, 1, 6), 31.25),
    (Column("ymd", date=True, spelling=Spelling(date_form="yyyymmdd")), 19700211, 41),
    (Column("unix", date=True, spelling=Spelling(date_form="seconds")), 3 * 86400, 3),
    (Column("clock", spelling=Spelling(time_unit="hours")), datetime.time(14, 30), 14.5),
    (Column("rate", spelling=Spelling(unit="%", percent="points")), 0.07, 7),
    (Column("code", fill=2.0, spelling=Spelling(missing_numbers=(-1.0,))), -1, 2),
    (Column("never", fill=5.0, date=True, spelling=NO_DATE), 99999999, 5),
    (Column("flag"), True, 1),
]


def edited(net, case=(), pasted=()):
    """Type cells into "One case", and paste rows at the first yellow cell of "Rows"."""
    book = openpyxl.load_workbook(io.BytesIO(to_excel(net, rows=len(pasted) + 1)))
    for name, cell in book["One case"]["A4:B30"]:
        cell.value = dict(case).get(name.value, cell.value)
    first = next(cell.column for cell in book["Rows"][1] if cell.fill.fill_type)
    for row, cells in enumerate(pasted, 1):
        for column, content in enumerate(cells, first):
            cell = book["Rows"].cell(row, column)
            cell.value = content
            if isinstance(content, str):
                cell.data_type = "s"
    book.save(file := io.BytesIO())
    return file.getvalue()


def table_of(net):
    return as_table(net, random_rows(net, 20))


@pytest.fixture(scope="module")
def calculated():
    need("soffice")
    files = {name: with_table(Workbook(net), table_of(net)) for name, net in NETS.items()}
    pasted = [
        ["id", "contract", "debt", "tenure"],
        [1, " PERMANENT ", 100, 5],
        [2, "tempoRary", "NA", None],
        [3, "temporary", "lots", 5],
    ]
    files["card"] = edited(CARD, {"tenure": 11, "debt": None, "contract": "temporary"}, pasted)
    files["no column"] = edited(CARD, pasted=[["tenure", "Debt", "contract"], [1, 2, "permanent"]])
    rules = parse_rules('"hot" if t > 30\notherwise "fine"')
    files["required"] = edited(rules, pasted=[["t", "id"], [31, 1], [None, 2], ["NA", 3]])
    files["words"] = edited(WORDS, pasted=[[WORDS.columns[0].name], *zip(TEXTS), [7]])
    spelt = formula([column for column, *_ in SPELT], map(value, range(len(SPELT))))
    files["spelt"] = edited(spelt, {column.name: cell for column, cell, _ in SPELT})
    return dict(zip(files, recalculate(list(files.values())), strict=True))


def sheet(content, name):
    return list(openpyxl.load_workbook(io.BytesIO(content), data_only=True)[name].values)


def answers(content):
    headings, *rows = sheet(content, "Rows")
    return [dict(zip(headings, row, strict=True)) for row in rows]


@pytest.mark.parametrize("name", NETS)
def test_pasted_rows_get_the_models_answers(name, calculated):
    report = compare_workbook(Workbook(NETS[name]), table_of(NETS[name]), calculated[name])
    assert report and report.rows == 20, str(report)


def test_the_check_sees_a_wrong_workbook(calculated):
    net = NETS["card-2"]
    moved = replace(net, cutoff=net.cutoff + 1000)
    assert not compare_workbook(Workbook(moved), table_of(net), calculated["card-2"])


def test_one_case_shows_its_answer_and_each_columns_points(calculated):
    rows = sheet(calculated["card"], "One case")[3:]
    points = {row[0]: row[2] for row in rows if row[0]}
    assert points == {"tenure": -4 * 8 - 3, "debt": 50 + 30, "contract": 40, "(base)": -35}
    shown = {row[4]: row[5] for row in rows}
    assert (shown["label"], shown["score"]) == ("bad", 50)
    assert shown["probability(bad)"] == pytest.approx(1 / (1 + 2 ** (-50 / 20)))


def test_columns_are_found_by_name_and_odd_cells_get_a_note(calculated):
    plain, unknown, unreadable, empty, *_ = answers(calculated["card"])
    assert (plain["score"], plain["rule"], plain["note"]) == (-35 - 20 + 50 - 12 + 18, "1", None)
    assert (unknown["score"], unknown["note"]) == (-35 - 36 + 80, "Unknown level of contract")
    assert (unreadable["label"], unreadable["note"]) == (None, "Cannot find or read debt")
    assert (empty["label"], empty["note"]) == (None, None)
    assert answers(calculated["no column"])[0]["note"] == "Cannot find or read debt"


def test_a_gap_with_no_stand_in_gets_no_answer(calculated):
    found = [(row["label"], row["note"]) for row in answers(calculated["required"])[:3]]
    assert found == [("hot", None), *[(None, "Cannot find or read t")] * 2]


def test_dates_times_and_percentages_are_read_as_in_training(calculated):
    rows = sheet(calculated["spelt"], "One case")[3 : 3 + len(SPELT)]
    assert [row[2] for row in rows] == [number for *_, number in SPELT]


def test_levels_match_exactly_and_stay_text(calculated):
    values = [row["value"] for row in answers(calculated["words"])]
    assert values[: len(TEXTS)] == list(range(1, len(TEXTS) + 1))
    assert values[len(TEXTS)] == values[TEXTS.index("007")]
    book = openpyxl.load_workbook(io.BytesIO(to_excel(WORDS, rows=1)))
    cells = [cell for page in book for row in page.iter_rows() for cell in row]
    assert set(TEXTS) <= {cell.value for cell in cells if cell.data_type == "s"}
    formulas = [getattr(c.value, "text", c.value) for c in cells if c.data_type == "f"]
    assert not re.search(r"HYPERLINK|1\+1|SUM\(", "".join(formulas))
    assert not any(cell.hyperlink for cell in cells)


def test_the_card_reads_back_and_the_file_is_always_the_same():
    content = to_excel(CARD, rows=1)
    assert parse_rules("\n".join(line or "" for (line,) in sheet(content, "Card"))) == CARD
    assert content == to_excel(CARD, rows=1)


@pytest.mark.parametrize("name", ["one long rule", "lopsided tree", *slow(["stumps"])])
def test_formulas_keep_within_excels_limits(name):
    book = openpyxl.load_workbook(io.BytesIO(to_excel(large_nets()[name], rows=1)), read_only=True)
    for _, text in book["Working"].values:
        depth = np.cumsum([{"(": 1, ")": -1}.get(letter, 0) for letter in text])
        assert len(text) < 4000 and depth.max() <= 64


def test_what_a_sheet_cannot_hold_is_refused():
    for rows, cause in ((0, "whole number"), (10**6, "at most")):
        with pytest.raises(PolycarveError, match=cause):
            to_excel(CARD, rows)
    with pytest.raises(PolycarveError, match="a sheet has 16,384"):
        to_excel(formula(numbers(17_000), [value(0)]))
    with pytest.raises(PolycarveError, match="longer than the 32,767"):
        to_excel(formula([Column("x" * 40_000)], [value(0)]), 1)


@pytest.mark.slow
def test_the_shell_checks_and_writes(tmp_path, monkeypatch, capsys):
    need("soffice")
    monkeypatch.chdir(tmp_path)
    CARD.save("card.json")
    (tmp_path / "rows.csv").write_text("tenure,debt,contract\n5,100,permanent\n,7.5,other\n")
    assert (
        main(["export", "card.json", "-o", "card.xlsx", "--rows", "5", "--check", "rows.csv"]) == 0
    )
    assert "LibreOffice: 0 of 2 rows differ." in capsys.readouterr().out
    assert (tmp_path / "card.xlsx").read_bytes() == to_excel(CARD, 5)
