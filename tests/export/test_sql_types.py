"""SQL agrees with Python on a user's own table, with the types that the engine gave it."""

import datetime
import gzip
import math

import pytest
from export_nets import formula, numbers, one_rule, value

from polycarve import PolycarveError, read_table, to_sql
from polycarve.export.sql.checking import Trial, check_sql
from polycarve.export.sql.databases import TABLE, connect
from polycarve.export.sql.writing import plan_query
from polycarve.model.terms import IsLevel, IsMissing, Rank, Term
from polycarve.tables.schema import Column, Spelling

RENAMED = {"mysql": {"REAL": "FLOAT", "TIMESTAMP": "DATETIME"}}


def stored(database, dialect, name, kind, literals):
    """Make the table from SQL's own literals, so that no driver has a say in the cells."""
    kind, name = RENAMED.get(dialect, {}).get(kind, kind), database.dialect.name(name)
    database.drop()
    database.run(f"CREATE TEMPORARY TABLE {TABLE} ({name} {kind})")
    database.run(f"INSERT INTO {TABLE} VALUES {', '.join(f'({cell})' for cell in literals)}")


def answers(database, dialect, net, kind, literals):
    """Return SQL's labels, once they are seen to be Python's for what the driver shows."""
    stored(database, dialect, net.columns[0].name, kind, literals)
    for in_steps in (False, True):
        report = Trial(database, net, plan_query(net, dialect, "all"), in_steps).on_table(TABLE)
        assert report.differences == () and report.rows == len(literals)
    return [row[0] for row in database.run(f"SELECT {to_sql(net, dialect)} FROM {TABLE}")]


def counted(column):
    """A regressor that gives a level's position plus 1, 9 for a missing cell, and otherwise 0."""
    terms = [Term(IsLevel(0, k), k + 1.0) for k in range(len(column.levels))]
    return formula([column], [*terms, Term(IsMissing(0), 9.0)])


@pytest.mark.filterwarnings("ignore:.*counts as unseen")
@pytest.mark.parametrize(
    ("levels", "kind", "literals", "wanted"),
    [
        (("f", "t"), "BOOLEAN", ["FALSE", "TRUE", "NULL"], [1, 2, 9]),
        (("no", "yes"), "BOOLEAN", ["FALSE", "TRUE"], [1, 2]),
        (("N", "Y"), "INTEGER", ["0", "1", "2"], [1, 2, 0]),
        ((False, True), "BOOLEAN", ["FALSE", "TRUE", "NULL"], [1, 2, 9]),
        ((False, True), "INTEGER", ["0", "1"], [1, 2]),
        ((False, True), "TEXT", ["'FALSE'", "'true'", "'t'", "'x'"], [1, 2, 2, 0]),
        ((0, 1), "BOOLEAN", ["FALSE", "TRUE"], [1, 2]),
        ((0, 1), "DECIMAL(4, 2)", ["0", "1", "1.05", "NULL"], [1, 2, 0, 9]),
        (("1", "20"), "DOUBLE PRECISION", ["1", "20", "1.05"], [1, 2, 0]),
        (("1", "20"), "TEXT", ["'1'", "'20.0'"], [1, 0]),
        (("EU  ", "APAC"), "CHAR(4)", ["'EU'", "'APAC'", "'US'"], [1, 2, 0]),
        (("EU", "APAC"), "CHAR(4)", ["'EU'", "'Apac'", "' eu'", "'eU'", "'?'"], [1, 2, 1, 0, 9]),
        (("a", "a "), "TEXT", ["'a'", "'a '", "'a  '", "'A'", "'á'"], [1, 2, 1, 0, 0]),
        ((1, 2), "INTEGER", ["1", "2", "3", "NULL"], [1, 2, 0, 9]),
        ((1, 2), "TEXT", ["'1'", "'2.0'"], [1, 2]),
        ((1, 2), "DECIMAL(4, 2)", ["1", "2", "1.5"], [1, 2, 0]),
        ((2**53 + 1, 2**53), "BIGINT", [f"{2**53 + 1}", f"{2**53}"], [1, 2]),
        (("1", "1.0", "01"), "TEXT", ["'1'", "'1.0'", "'01'"], [1, 2, 3]),
        (("1", "2"), "INTEGER", ["1", "2", "3"], [1, 2, 0]),
        ((1, "many"), "TEXT", ["'1'", "'many'", "NULL"], [1, 2, 9]),
    ],
)
def test_levels_in_every_type(database, dialect, levels, kind, literals, wanted):
    net = counted(Column("k", "category", levels=levels))
    assert answers(database, dialect, net, kind, literals) == wanted


def test_other_spellings_and_missing_words(database, dialect):
    spelling = Spelling(missing=("unknown",), aliases=(("LOW", "low"),))
    column = Column("k", "category", 1.0, ("low", "mid", "high"), ordered=True, spelling=spelling)
    net = formula([column], [Term(Rank(0), 1.0), Term(IsMissing(0), 10.0)])
    cells = ["'LOW'", "'high'", "'unknown'", "'new'", "NULL"]
    assert answers(database, dialect, net, "TEXT", cells) == [0, 2, 11, 1, 11]


def test_a_real_is_what_the_driver_shows(database, dialect):
    is_widened = dialect == "duckdb"  # its driver shows 1.100000023841858
    found = answers(database, dialect, one_rule(numbers(1), [value(0)], 1.1), "REAL", ["1.1", "2"])
    assert found == ["yes" if is_widened else "no", "yes"]
    net = counted(Column("k", "category", levels=(1.1, 2.5)))
    assert answers(database, dialect, net, "REAL", ["1.1", "2.5"]) == [0 if is_widened else 1, 2]


def test_precision_at_a_boundary(database, dialect):
    near = [database.dialect.double(x) for x in (0.1, math.nextafter(0.1, 1))]
    net = one_rule(numbers(1), [value(0)], 0.1)
    assert answers(database, dialect, net, "DOUBLE PRECISION", near) == ["no", "yes"]
    net = one_rule(numbers(1), [value(0)], 16777216.0)
    assert answers(database, dialect, net, "INTEGER", ["16777216", "16777217"]) == ["no", "yes"]
    net = one_rule(numbers(1), [value(0, 3.0)], 0.3)  # 3 * 0.1 is over 0.3 only in doubles
    assert answers(database, dialect, net, "DECIMAL(4, 2)", ["0.1", "0.09"]) == ["yes", "no"]


def test_words_among_numbers_are_missing(database, dialect):
    column = Column("x", fill=5.0, spelling=Spelling(missing_numbers=(-1.0,)))
    net = formula([column], [value(0), Term(IsMissing(0), 100.0)])
    gaps = ["NULL", "'NaN'", "'nan'", "'-1'"]
    gaps += ["'NA'", "''", "'#DIV/0!'"] * (dialect != "postgres")
    assert answers(database, dialect, net, "TEXT", ["'0'", *gaps]) == [0] + [105] * len(gaps)


@pytest.mark.parametrize(
    ("spelling", "literals", "wanted"),
    [
        (Spelling(decimal=","), ["'1.234,5'", "'7'"], [1234.5, 7]),
        (Spelling(decimal=".", unit="$"), ["'$1,234.5'", "'($7)'"], [1234.5, -7]),
        (Spelling(unit="kg"), ["'12 kg'"], [12]),
        (Spelling(unit="%", percent="fraction"), ["'12.5%'"], [0.125]),
    ],
)
def test_numbers_kept_as_formatted_text(database, dialect, spelling, literals, wanted):
    net = formula([Column("x", spelling=spelling)], [value(0)])
    assert answers(database, dialect, net, "TEXT", literals) == wanted
    assert answers(database, dialect, net, "DOUBLE PRECISION", ["1.125"]) == [1.125]


@pytest.mark.parametrize(
    ("form", "kind", "literal", "fraction"),
    [
        (None, "DATE", "'2024-07-01'", 0),
        (None, "TIMESTAMP", "'2024-07-01 06:00:00'", 0.25),
        ("yyyymmdd", "INTEGER", "20240701", 0),
        ("serial", "INTEGER", "45474", 0),
        ("seconds", "BIGINT", "1719813600", 0.25),
    ],
)
def test_dates_are_days_since_1970(database, dialect, form, kind, literal, fraction):
    net = formula([Column("d", fill=3.0, date=True, spelling=Spelling(date_form=form))], [value(0)])
    days = (datetime.date(2024, 7, 1) - datetime.date(1970, 1, 1)).days + fraction
    assert answers(database, dialect, net, kind, [literal, "NULL"]) == [days, 3]
    assert database.run(to_sql(net, dialect, self_test=True)) == [(0,)]


def test_a_file_whose_types_stop_the_query_is_named_but_is_no_wrong_answer(tmp_path):
    path = tmp_path / "days.csv.gz"
    path.write_bytes(gzip.compress(b"d\n24/12/2022\n"))
    net = formula([Column("d", date=True, spelling=Spelling(date_order="dmy"))], [value(0)])
    report = check_sql(net, [["24/12/2022"]], file=path)
    assert report and "not an ISO date: 24/12/2022" in report.remark


@pytest.mark.parametrize(("form", "literal"), [("serial", "25570"), ("yyyymmdd", "19700102")])
def test_a_number_that_means_no_date(database, dialect, form, literal):
    spelling = Spelling(date_form=form, missing_numbers=(0.0,))
    net = formula([Column("d", fill=3.0, date=True, spelling=spelling)], [value(0)])
    assert answers(database, dialect, net, "INTEGER", [literal, "0", "NULL"]) == [1, 3, 3]


@pytest.mark.parametrize(
    ("column", "literal"),
    [
        (Column("d", date=True, spelling=Spelling(date_order="dmy")), "'04/02/2022'"),
        (Column("d", spelling=Spelling(time_unit="hours")), "'2:30 PM'"),
    ],
)
def test_a_date_or_time_that_the_engine_would_misread_stops_it(database, dialect, column, literal):
    query = f"SELECT {to_sql(formula([column], [value(0)]), dialect)} FROM {TABLE}"
    stored(database, dialect, "d", "DATE" if column.date else "TEXT", ["NULL"])
    assert len(database.run(query)) == 1  # so the text is at fault, and not the query
    stored(database, dialect, "d", "TEXT", [literal])
    with pytest.raises(database.error):
        database.run(query)


def test_clock_times_are_hours(database, dialect):
    net = formula([Column("t", spelling=Spelling(time_unit="hours"))], [value(0)])
    assert answers(database, dialect, net, "TIME", ["'14:30:00'"]) == [14.5]
    assert answers(database, dialect, net, "TEXT", ["'9:15'", "'80:00:36'", "'NA'"]) == [
        9.25,
        80.01,
        0,
    ]
    assert answers(database, dialect, net, "INTEGER", ["14"]) == [14]
    assert database.run(to_sql(net, dialect, self_test=True)) == [(0,)]


def test_race_times_begin_with_minutes(database, dialect):
    net = formula([Column("t", spelling=Spelling(time_unit="minutes", unit="mm:ss"))], [value(0)])
    found = answers(database, dialect, net, "TEXT", ["'45:12'", "'1:02:03'", "'3:20.07'"])
    assert found == [45.2, 62.05, 3.3345]


def test_the_engine_reads_a_file_by_itself(database, dialect, tmp_path):
    path = tmp_path / "dump.csv"
    path.write_text("paid,x,day\nt,1.5,2024-01-02\nf,NA,2024-01-03\n,2,\n")
    columns = [Column("paid", "category", levels=("f", "t")), Column("x"), Column("day", date=True)]
    net = formula(columns, [Term(IsLevel(0, 1), 7.0), value(1), value(2)])
    trial = Trial(database, net, plan_query(net, dialect, "all"), False)
    X = read_table(path)
    report = trial.on_file(X, path, trial.on_rows(X))
    assert report.differences == () and "own reading" in report.remark
    if dialect in ("duckdb", "postgres"):
        assert (True,) in database.run(f"SELECT paid FROM {TABLE}")
    path.write_text(path.read_text().replace("t,1.5", "f,1.5"))
    assert [row for row, _, _ in trial.on_file(X, path, report).differences] == [0]


def test_sqlite_does_not_take_a_misspelt_column_for_text():
    text = to_sql(formula([Column("other")], [value(0)]))
    with pytest.raises(PolycarveError, match="no such column"), connect("sqlite") as database:
        database.run(f"SELECT {text} FROM (SELECT 1 AS d)")
