"""Every ordinary way to save a table as text gives the clean table."""

import csv
import gzip
import itertools
import random

import pytest
from polars.testing import assert_frame_equal
from table_files import as_csv, read, rows_of, save, shop, train

from polycarve import PolycarveError
from polycarve.files.formats.text import delimited

CLEAN = shop()
HEAD, BODY = CLEAN.columns, [list(row) for row in CLEAN.rows()]
BLANK = [""] * 5
TOTAL = ["Total", CLEAN["age"].sum(), "", "", ""]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_separators_encodings_line_ends_and_gzip(tmp_path, separator, encoding):
    for end, pack in itertools.product(["\n", "\r\n", "\r"], [bytes, gzip.compress]):
        data = pack(as_csv([HEAD, *BODY], separator, lineterminator=end).encode(encoding))
        assert_frame_equal(read(save(tmp_path, data, "t.txt"))[0], CLEAN)


LAYOUTS = {
    "title": [["Sales report"], [], HEAD, *BODY],
    "padded title": [["Sales, by city", "", "", "", ""], BLANK, HEAD, *BODY],
    "year as title": [["2024", "", "", "", ""], HEAD, *BODY],
    "export details": [["Rows:", "40"], ["Exported:", "2024-01-31"], HEAD, *BODY],
    "comments": [*[["# remark"]] * 70, HEAD, *BODY, ["# end"]],
    "group row": [["Money", "Person", "", "", "Result"], HEAD, *BODY],
    "units": [HEAD, ["EUR", "years", "", "", ""], *BODY],
    "blank lines": [[], HEAD, [], *BODY[:5], [], ["   "], *BODY[5:], [], []],
    "empty foot": [HEAD, *BODY, BLANK, BLANK],
    "total and footnote": [HEAD, *BODY, TOTAL, [], ["Figures are not audited"]],
    "empty columns": [["", *row[:2], "", *row[2:], ""] for row in [HEAD, *BODY]],
    "separator after data only": [HEAD, *[[*row, ""] for row in BODY]],
    "separator after some rows": [HEAD, *[row + [""] * (k % 2) for k, row in enumerate(BODY)]],
    "spaces": [[c if c is None else f" {c} " for c in row] for row in [HEAD, *BODY]],
    "pandas index": [["", *HEAD], *[[k, *row] for k, row in enumerate(BODY)]],
    "pandas index read back": [["Unnamed: 0", *HEAD], *[[k, *row] for k, row in enumerate(BODY)]],
    "R row names": [HEAD, *[[k, *row] for k, row in enumerate(BODY, 1)]],
    "joined files": [HEAD, *BODY[:20], HEAD, *BODY[20:]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("separator", ",;")
def test_layouts(tmp_path, layout, separator):
    path = save(tmp_path, as_csv(LAYOUTS[layout], separator))
    assert_frame_equal(read(path)[0], CLEAN)
    table = train(path, "CHURN")[0]
    assert rows_of(table) == CLEAN.drop("churn").rows()
    assert (table.target_name, table.labels.tolist()) == ("churn", CLEAN["churn"].to_list())


@pytest.mark.parametrize(
    "text, rows",
    [
        ('a, b\n1, "x, y"\n2, "z, w" \n', [(1, "x, y"), (2, "z, w")]),
        ('a,b\n1,5" nail\n2,tack\n3,2" pin\n', [(1, '5" nail'), (2, "tack"), (3, '2" pin')]),
        ('a,b\r\n1,"x\r\ny"\r\n2,"q""q"', [(1, "x\ny"), (2, 'q"q')]),
        ('a,b\n1,"q\\"q"\n2,"r\\"r"\n', [(1, 'q"q'), (2, 'r"r')]),
        ("a,b\n1,'x, y'\n2,'z, w'\n", [(1, "x, y"), (2, "z, w")]),
        ("a,b\n1,'tis\n2,'twas\n3,dogs'\n", [(1, "'tis"), (2, "'twas"), (3, "dogs'")]),
        ("p,n\nC:\\a\\,1\nD:\\,2\n", [("C:\\a\\", 1), ("D:\\", 2)]),
        ("t,y\na;b;c,1\nd;e;f,2\n", [("a;b;c", 1), ("d;e;f", 2)]),
        ("sep=;\na;b\n1;x\n2;y\n", [(1, "x"), (2, "y")]),
        ("a,b\r\r\n1,x\r\r\n2,y\r\r\n\x1a", [(1, "x"), (2, "y")]),
        ("a,b\n#DIV/0!,x\n   \n2,y\n#N/A,z\n", [(None, "x"), (2, "y"), (None, "z")]),
        ("x^a,b\nx^1,2\nx^2,3\n", [("x^1", 2), ("x^2", 3)]),
        ("a\n1\n\n3\n", [(1,), (None,), (3,)]),
        ('a\n1.5\n""\n', [(1.5,), (None,)]),
        ("name\nAnn Lee\nBo\n", [("Ann Lee",), ("Bo",)]),
        ("a,b\n1,2\n,\n3,4\n", [(1, 2), (None, None), (3, 4)]),
        ("a,b\n1,2\n", [(1, 2)]),
        ('"a","b"\n"1","x"\n"",""\n', [(1, "x")]),
        ("# by, me\na,b\n1,x\n2,y\n3,x\n6,Total\n", [(1, "x"), (2, "y"), (3, "x")]),
        ("firm,n\nShell,5\nBP,7\nTotal,6\n", [("Shell", 5), ("BP", 7), ("Total", 6)]),
        ("a,b\n½,1\n°C,2\n", [("½", 1), ("°C", 2)]),
    ],
)
def test_small_cases(tmp_path, text, rows):
    table = read(save(tmp_path, text))[0]
    assert table.rows() == rows
    assert "x0" not in table.columns


@pytest.mark.parametrize(
    "text, header",
    [
        ("1.5,2,a\n3.5,4,b\n2.5,1,a\n", ["x0", "x1", "x2"]),
        ("?,?,a\n3.5,4,b\n2.5,1,a\n1,1,b\n", ["x0", "x1", "x2"]),
        (",,5,\n1,2,3,4\n5,6,7,8\n2,3,4,5\n", ["x0", "x1", "x2", "x3"]),
        ("1,2,3\n4,5,6\n7,8,9\n", ["x0", "x1", "x2"]),
        ("1,5;2,5;a\n3,5;4,5;b\n", ["x0", "x1", "x2"]),
        ("red,hot\nblue,cold\nred,cold\nblue,hot\n", ["x0", "x1"]),
        ("hue,heat\nblue,cold\nred,cold\nblue,hot\n", ["hue", "heat"]),
        ("0,1,2\n.5,.1,1\n.2,.3,0\n.7,.9,1\n", ["0", "1", "2"]),
        ("2022,2023,grade\n5,6,a\n7,8,b\n9,3,a\n", ["2022", "2023", "grade"]),
        ("a,b,c\n", ["a", "b", "c"]),
    ],
)
def test_header_or_none(tmp_path, text, header):
    table, notes = read(save(tmp_path, text))
    headless = header[0] == "x0"
    assert table.columns == header
    assert table.height == text.count("\n") - (not headless)
    assert ("no header" in notes) == headless


ALIGNED = {
    "single spaces": "a b c\n1.5 2 x\n-3 40 y\n5 NA x\n",
    "right-aligned": "   a   b  c\r\n 1.5   2  x\r\n  -3  40  y\r\n   5   ?  x\r\n",
    "runs of tabs": "a\tb\tc\n1.5\t\t2\tx\n-3\t40\t\ty\n5\tNA\tx\n",
    "write.table": '"a" "b" "c"\n"1" 1.5 2 "x"\n"2" -3 40 "y"\n"3" 5 NA "x"\n',
    "to_string": "     a    b  c\n0  1.5    2  x\n1 -3.0   40  y\n2  5.0  NaN  x\n",
    "savetxt": "# by hand\n# a b c\n1.5e0 2 x\n-3e0 40 y\n5e0 nan x\n",
    "an empty cell": "a    b   c\n1.5  2   x\n-3   40  y\n5        x\n",
    "print": "           a  b c\nAnn Lee  1.5  2 x\nBo      -3.0 40 y\nJo É Li  5.0 NA x\n",
    "psql": "  a  | b  | c\n-----+----+---\n 1.5 | 2 | x\n -3 | 40 | y\n 5 |   | x\n(3 rows)\n",
    "markdown": "| a | b | c |\n|--:|---|---|\n| 1.5 | 2 | x |\n| -3 | 40 | y |\n| 5 | | x |\n",
}


@pytest.mark.parametrize("form", ALIGNED)
def test_columns_set_apart_by_white_space(tmp_path, form):
    table = read(save(tmp_path, ALIGNED[form], "t.data"))[0]
    assert table.to_dict(as_series=False) == {"a": [1.5, -3, 5], "b": [2, 40, None], "c": [*"xyx"]}


def test_aligned_names_and_cells_may_hold_spaces(tmp_path):
    text = "sepal length     city\n" + "         1.5 New York\n        12.0     Rome\n" * 5
    assert read(save(tmp_path, text))[0][:2].to_dicts() == [
        {"sepal length": 1.5, "city": "New York"},
        {"sepal length": 12, "city": "Rome"},
    ]
    titled = "Measured in the year 1990\n" + "1.5  2  7  8\n2.5  3  6  9\n" * 10
    assert read(save(tmp_path, titled))[0].shape == (20, 4)


def test_white_space_never_shifts_cells_in_silence(tmp_path):
    with pytest.raises(PolycarveError, match="Row 22 .* fewer than its 3 cells"):
        read(save(tmp_path, "a b c\n" + "1 22 3\n444 5 6\n" * 10 + "7 8\n1 2 3\n"))


def test_options_settle_what_cannot_be_found(tmp_path):
    assert read(save(tmp_path, "1,2\n3,4\n"), header_row=1)[0].columns == ["1", "2"]
    assert read(save(tmp_path, "a,b\nc,d\n"), header_row=0)[0].height == 2
    assert read(save(tmp_path, "a  b\n 1 2 \n"), separator="space")[0].rows() == [(1, 2)]
    assert read(save(tmp_path, "x\n1,5\n2,25\n"), separator=";")[0].rows() == [(1.5,), (2.25,)]
    assert read(save(tmp_path, 'a\tb\n"x\t1\ny\t2\n'), quote="none")[0]["a"][0] == '"x'
    for encoding in ("shift_jis", "utf-16-le"):
        path = save(tmp_path, "年齢,b\n1,表\n".encode(encoding))
        assert read(path, encoding=encoding)[0].to_dicts() == [{"年齢": 1, "b": "表"}]


def test_short_and_empty_rows_are_counted(tmp_path):
    path = save(tmp_path, "a,b,c\n1,2,3\n4,5\n,,\n7,8,9\n,,\n")
    table, notes = read(path)
    assert table.height == 4
    assert "too few cells" in notes and "row 3" in notes and "--empty-rows" in notes
    assert [read(path, empty_rows=way)[0].height for way in ("keep", "skip")] == [5, 3]


@pytest.mark.parametrize(
    "content, message",
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n1,x\n2,y,z\n3,w\n", "3 cells in row 3"),
        ('a,b\n1,x\n2,"y\n3,w\n4,v\n', "row 3 .* never closed"),
        ('a,b\n1,x\n2,"y\n3,"w"\n4,v\n', "row 3 .* never closed"),
        ("a,a,b\n1,2,3\n", "named 'a'"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding utf-16-le"),
        (b"a,b\n\x81\x8d\xff,2\n", "--encoding"),
        (gzip.compress(b"a,b\n" + b"1,2\n" * 999)[:-12], "damaged"),
    ],
)
def test_damage_is_named(tmp_path, content, message):
    with pytest.raises(PolycarveError, match=message):
        read(save(tmp_path, content))


@pytest.mark.parametrize("seed", range(12))
def test_blocks_of_any_size_give_what_the_csv_module_wrote(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", rng.choice([200, 700, 3000]))
    words = ["plain", "a,b", 'q"q', "l\nb", '"', "x;y", "é", '"\n"', None]
    rows = [(rng.randint(1, 99), rng.choice(words), rng.random()) for _ in range(150)]
    marks = {"quoting": rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])}
    text = as_csv([("n", "word", "x"), *rows], lineterminator=rng.choice(["\n", "\r\n"]), **marks)
    if seed % 3 == 0:
        text = text.replace('"plain"', "plain").replace("plain", 'pl"ain')
        rows = [(n, word and word.replace("plain", 'pl"ain'), x) for n, word, x in rows]
    assert read(save(tmp_path, text + ",,\n" * 300))[0].rows() == rows


def test_damaged_bytes_give_a_table_or_our_error(tmp_path):
    rng, refused = random.Random(0), 0
    clean = as_csv([HEAD, *BODY[:12]]).encode()
    for _ in range(60):
        data = bytearray(clean[: rng.choice([9, 60, 999, 999])])
        for _ in range(rng.randint(1, 6)):
            data[rng.randrange(len(data))] = rng.choice(b"\"',;\n\r\0\\ \xff\xe9-#%")
        try:
            assert read(save(tmp_path, bytes(data)))[0].height < 20
        except PolycarveError:
            refused += 1
    assert 0 < refused < 60


@pytest.mark.parametrize("gap", ["NA", "?"])
def test_white_space_separates_columns_that_all_have_gaps(tmp_path, gap):
    text = f'"a" "b c"\n"1" 1.5 "x y"\n"2" {gap} "z"\n"3" 2 "w"\n'
    assert read(save(tmp_path, text))[0].rows() == [(1.5, "x y"), (None, "z"), (2, "w")]
