"""Spark takes a second a query, so each test here packs many cases into one."""

import pytest
from export_nets import as_table, formula, numbers, one_rule, rows_for, value
from nets import KINDS, random_net

from polycarve import read_table, to_sql
from polycarve.export.check import check_sql
from polycarve.export.sql.databases import connect
from polycarve.model.terms import IsLevel, IsMissing, Term
from polycarve.tables.schema import Column, Spelling

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::FutureWarning")]


@pytest.fixture(scope="module", autouse=True)
def spark():
    """Checks use this session, as they would a user's own."""
    pytest.importorskip("pyspark")
    with connect("spark") as database:
        yield database


@pytest.mark.parametrize("name", ["rules-3", "card-2", "card-3", "tree-number"])
def test_every_output_on_the_planes(name):
    net = random_net(5, hostile=True, **KINDS[name])
    options = {"reasons": 2} if name == "card-2" else {}
    assert check_sql(net, as_table(net, rows_for(net, 100)), "spark", **options).differences == ()


def test_the_self_test_counts_no_difference(spark):
    assert spark.run(to_sql(random_net(1, **KINDS["tree-2"]), "spark", self_test=True)) == [(0,)]


def test_text_stays_text(spark):
    net = one_rule(numbers(1), [value(0)], 0.0, ("${spark.app.name} \\' --", "a\\\nb %s ? :x"))
    found = spark.run(f"SELECT {to_sql(net, 'spark')} FROM VALUES (-1), (1) AS t(c0)")
    assert found == [(label,) for label in net.classes]


def test_a_table_with_the_engines_own_types(spark):
    cases = {
        Column("paid", "category", levels=("no", "yes")): ("TRUE", 2),
        Column("area", "category", levels=("EU", "APAC")): ("'EU  '", 1),
        Column("grade", "category", levels=(1, 2)): ("CAST(2 AS DECIMAL(4, 2))", 2),
        Column("dose"): ("CAST(1.5 AS REAL)", 1.5),
        Column("gap", fill=7.0): ("'NA'", 7),
        Column("price", spelling=Spelling(decimal=".", unit="$")): ("'$1,200'", 1200),
        Column("day", date=True): ("DATE '1970-01-04'", 3),
        Column("wait", spelling=Spelling(time_unit="hours")): ("INTERVAL 90 MINUTES", 1.5),
    }
    terms = [Term(IsLevel(j, k), k + 1.0) for j in range(3) for k in range(2)]
    net = formula(cases, [*terms, *map(value, range(3, len(cases)))])
    cells = ", ".join(f"{cell} AS {column.name}" for column, (cell, _) in cases.items())
    spark.run(f"CREATE TEMPORARY VIEW own AS SELECT {cells}")
    wanted = sum(number for _, number in cases.values())
    assert spark.run(f"SELECT {to_sql(net, 'spark')} FROM own") == [(wanted,)]
    assert check_sql(net, dialect="spark", table="own").differences == ()


def test_it_reads_a_file_by_itself(tmp_path):
    path = tmp_path / "dump.csv"
    path.write_text("paid,x\ntrue,1.5\nfalse,NA\n,2\n")
    columns = [Column("paid", "category", levels=(False, True)), Column("x")]
    net = formula(columns, [Term(IsLevel(0, 1), 7.0), Term(IsMissing(0), 20.0), value(1)])
    report = check_sql(net, read_table(path), "spark", file=path)
    assert report and "The same on Spark's own reading" in report.remark
