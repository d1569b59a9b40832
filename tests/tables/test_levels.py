"""A cell finds the same level in Python and in the shell, from a file with types or without."""

import polars as pl
import pytest
from table_files import as_csv, for_model, noted, save

from polycarve import PolytopeNet
from polycarve.tables.encode import decode, encode, encode_labels
from polycarve.tables.schema import UNSEEN, Column, Spelling

OTHER = "(other)"
CASES = [
    (("no", "yes"), ["YES", "Yes", " yes ", "TRUE", "True", "1"], "yes"),
    (("no", "yes"), ["yEs", "yes.", "maybe"], OTHER),
    (("no", "yes"), ["", "?", " ? "], None),
    (("?", "yes"), ["?"], "?"),
    (("New york", "Málaga"), ["NEW YORK", "new york", "New York"], "New york"),
    (("New york", "Málaga"), ["MÁLAGA", "Ma\u0301laga"], "Málaga"),
    (("O'Fallon - East", "b"), ["O\u2019Fallon \u2013 East"], "O'Fallon - East"),
    (("hid", "hId"), ["hId", " hId"], "hId"),
    (("hid", "hId"), ["HID", "Hid"], OTHER),
    (("F", "M"), ["f"], "F"),
    (("F", "M"), ["0", "false"], OTHER),
    (("f", "t"), ["0", "false", "F"], "f"),
    ((1, 2), ["2", "2.0", " 2", "+2"], 2),
    ((1, 2), ["1,000", "3"], OTHER),
    ((False, True), ["TRUE", "yes", " t", "1"], True),
    ((False, True), ["tRue"], OTHER),
    (("01", "1"), ["01"], "01"),
]


def net_of(levels, **spelling):
    column = Column("v", "category", levels=levels, spelling=Spelling(**spelling))
    return PolytopeNet((column, Column("k")), (0, 1))


def levels_in(net, X):
    matrix, notes = noted(encode, net.columns, X)
    return [decode(net.columns, row)["v"] for row in matrix], notes


def table_of(cells):
    return pl.DataFrame({"v": cells, "k": range(len(cells))})


def saved(folder, cells, form):
    if form == "csv":
        return save(folder, as_csv([("v", "k"), *table_of(cells).rows()]))
    table_of(cells).write_parquet(folder / "t.parquet")
    return folder / "t.parquet"


@pytest.mark.parametrize("levels, cells, level", CASES)
def test_python_and_the_shell_find_the_same_level(tmp_path, levels, cells, level):
    net, wanted = net_of(levels), [level] * len(cells)
    assert levels_in(net, table_of(cells))[0] == wanted
    for form in ("csv", "parquet"):
        assert levels_in(net, for_model(saved(tmp_path, cells, form), net)[0].features)[0] == wanted


@pytest.mark.parametrize("levels, cells, level", [c for c in CASES if isinstance(c[0][0], str)])
def test_the_list_that_exports_match_is_complete(levels, cells, level):
    known = net_of(levels).columns[0].known_texts
    assert [cell.strip(" ") in known for cell in cells] == [level != OTHER] * len(cells)


@pytest.mark.parametrize("cell", ["NA", "#N/A", "yes\u00a0"])
def test_a_file_with_types_holds_the_cells_that_python_sees(tmp_path, cell):
    net = net_of(("no", "yes"))
    features = for_model(saved(tmp_path, [cell], "parquet"), net)[0].features
    assert levels_in(net, features)[0] == levels_in(net, table_of([cell]))[0] == [OTHER]


@pytest.mark.parametrize("levels, cell", [(("0", "1"), "1.0"), ((0.5, 1.5), "1,5")])
def test_a_number_in_a_text_file_finds_the_level_of_that_value(tmp_path, levels, cell):
    net = net_of(levels)
    features = for_model(saved(tmp_path, [cell], "csv"), net)[0].features
    assert levels_in(net, features)[0] == [levels[1]]


def test_a_cell_that_only_looks_like_a_level_is_named_and_can_be_merged(tmp_path):
    net, path = net_of(("no", "yes")), saved(tmp_path, ["yEs", "YES"], "csv")
    assert "'yEs' in column 'v' counts as unseen" in levels_in(net, table_of(["yEs"]))[1]
    assert "1 ('yEs'). Pass --case merge" in for_model(path, net)[1]
    for case, level in ("merge", "yes"), ("keep", OTHER):
        assert levels_in(net, for_model(path, net, case=case)[0].features) == ([level] * 2, "")


def test_training_can_rule_out_a_spelling():
    assert net_of(("no", "yes"), keep_case=True).columns[0].code("YES") == UNSEEN
    sodium = net_of(("K", "Na"), missing=("NA",))
    assert levels_in(sodium, table_of(["NA", "Na"]))[0] == [None, "Na"]


def test_labels_match_their_class_in_any_spelling():
    assert encode_labels(("<=50K", ">50K"), [">50k.", "<=50K", "50K"]).tolist() == [1, 0, -1]
