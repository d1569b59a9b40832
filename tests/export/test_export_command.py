import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import onnx
import polars as pl
import psycopg
import pytest
from export_nets import as_table, large_nets, need
from nets import KINDS, boundary_rows, random_net

from polycarve import parse_rules, to_c, to_java, to_javascript, to_sql
from polycarve.cli import main
from polycarve.export.formulas.writing import Formulas

NET = random_net(7, **KINDS["card-2"])


@pytest.fixture
def export(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    NET.save("m.json")
    pl.DataFrame(as_table(NET, boundary_rows(NET, 2)), infer_schema_length=None).write_csv("d.csv")

    def run(words, *more):
        status = main(["export", "m.json", *words.split(), *more])
        return status, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    "words",
    [
        "--to sql",
        "--to duckdb --from loans --keep id --reasons 2",
        "--to c --name loan",
        "--to onnx",
        "--to onnx --inputs columns --select all",
        "--to python",
        "--to javascript",
    ],
)
def test_a_format_is_written_and_checked(export, words):
    for word, program in {"c": "cc", "javascript": "node"}.items():
        if word in words.split():
            need(program)
    status, out, err = export(f"{words} -o out --check d.csv")
    assert status == 0 and ": 0 of " in out and Path("out").stat().st_size > 100, out + err


def test_a_check_on_the_users_own_table_takes_its_types(export, postgres_address):
    rules = (
        'columns: paid (category), area (category), dose\n"x" if paid = "t" and area = "EU" and '
        'dose > 1.1\notherwise "y"'
    )
    parse_rules(rules).save("m.json")
    with psycopg.connect(postgres_address, autocommit=True) as server:
        server.execute('CREATE TABLE "My doses" (paid BOOLEAN, area CHAR(4), dose REAL)')
        server.execute(
            """INSERT INTO "My doses" VALUES (TRUE, 'EU', 1.1), (TRUE, 'EU', 2), (FALSE, 'EU', 2)"""
        )
        status, out, err = export(
            "--to postgres --table", "My doses", "--connection", postgres_address
        )
        assert status == 0 and "0 of 3 rows differ" in out, out + err
        labels = server.execute(f'SELECT {export("--to postgres")[1]} FROM "My doses"').fetchall()
        assert labels == [("y",), ("x",), ("y",)]
        server.execute('DROP TABLE "My doses"')


def test_a_database_file_is_only_read(export):
    with closing(sqlite3.connect("own.db")) as database:
        database.execute("CREATE TABLE t AS SELECT 1 c0, 'NA' c1, 2 c2, 3 c3, 'red' c4, 'red' c5")
    before = Path("own.db").read_bytes()
    assert "0 of 1 rows" in export("--to sqlite --check --connection own.db --table t")[1]
    assert export("--to sqlite --check d.csv --connection own.db")[0] == 0
    assert "no such table" in export("--to sqlite --connection own.db --table u")[2]
    assert "overwrite an input" in export("--to sql --connection own.db --table t -o own.db")[2]
    assert Path("own.db").read_bytes() == before


def test_output_goes_to_standard_output_or_takes_its_format_from_the_name(export):
    assert export("--to c")[1] == to_c(NET)
    assert export("--to sql --class k1")[1] == to_sql(NET, output="probability", of="k1") + "\n"
    assert export("-o m.onnx")[0] == 0 and onnx.load("m.onnx").producer_name == "polycarve"
    for words, wanted in {
        "Risk.java": to_java(NET, "Risk"),
        "m.js": to_javascript(NET),
        "m.sql --dialect spark": to_sql(NET, "spark") + "\n",
    }.items():
        assert export(f"-o {words}")[0] == 0 and Path(words.split()[0]).read_text() == wanted
    test = export("--to sqlite --self-test")[1]
    assert sqlite3.connect(":memory:").execute(test).fetchall() == [(0,)]


def test_a_long_expression_comes_with_advice(export):
    large_nets()["stumps"].save("m.json")
    assert "--from TABLE" in export("--to spark")[2] and not export("--to spark --from t")[2]


def test_rows_that_differ_are_listed_and_nothing_is_written(export, monkeypatch):
    monkeypatch.setattr(Formulas, "label", lambda *_: "k1")
    status, out, _ = export("--to sql -o out --check d.csv")
    assert status == 1 and 'the model gives "k0", the export "k1"' in out
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("-o out.txt", "Name the format"),
        ("--to c -o m.json", "overwrite an input"),
        ("--to c -o d.csv --check d.csv", "overwrite an input"),
        ("--to c --bits 8", "goes with --to c-int"),
        ("--to python --self-test", "goes with --to sql"),
        ("--to duckdb --dialect spark", "disagree"),
        ("--to sqlite --check", "which rows"),
        ("--to sqlite --table t", "--connection"),
        ("--to sqlite --table t --connection none.db", "no SQLite file"),
        ("--to snowflake --check d.csv", "--self-test"),
    ],
)
def test_bad_input_is_refused(export, words, message):
    status, _, err = export(words)
    assert status == 1 and message in err


def test_a_missing_runtime_is_named(export, monkeypatch):
    monkeypatch.setenv("PATH", "")
    assert "needs node" in export("--to javascript --check d.csv")[2]


def test_exporting_loads_neither_scikit_learn_nor_numba(export):
    code = "import sys, polycarve as p; n = p.load('m.json'); p.to_c(n); p.to_sql(n); p.to_java(n)"
    code += "; assert not {'sklearn', 'numba'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
