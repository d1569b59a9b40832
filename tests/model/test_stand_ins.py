"""What a missing cell counts as in rule text, and when the row is refused instead."""

import json
from pathlib import Path

import pytest

from polycarve import PolycarveError, load, parse_rules

OLD = json.loads((Path(__file__).parents[1] / "data/printouts_without_stand_ins.json").read_text())
GRADES = 'inputs: x (ordered "A" < "B" < "C")\n'


def copies(net, folder):
    """The net, and the nets that its file and its texts give."""
    net.save(folder / "net.json")
    texts = net.rules(), net.rules(full=True), net.rules(brief=True)
    return net, load(folder / "net.json"), *map(parse_rules, texts)


@pytest.mark.parametrize(
    "text",
    [
        "1 if x < 5\notherwise 0",
        "columns: x, y\n1 if x + y > 5\notherwise 0",
        "missing counts as: y = 3\n1 if x + y > 5\notherwise 0",
        "1 if x < 5\n2 if x is missing\notherwise 0",
        "1 if x > 5\notherwise 0",
        "1 if x >= 0\n2 if x is missing\notherwise 0",
        "1 if x + y > 5\n2 if x is missing\notherwise 0",
        "2 if x is missing and y > 9\n1 if x < 5\notherwise 0",
        "required: x\nmissing counts as: 0\n1 if x + y > 5\notherwise 0",
        "Formula:\n  x  +2 each\n  y  +1 each (missing as 4)",
        "Formula:\n  x  +2 each below 30; missing +7",
        "Formula:\n+1 if x is missing\n+2 if x < 5",
        "Formula:\nif y > 0 then 3 * x\notherwise 0",
        GRADES + '1 if x <= "B"\notherwise 0',
    ],
)
def test_a_cell_without_a_stand_in_is_refused(text, tmp_path):
    for net in copies(parse_rules(text), tmp_path):
        with pytest.raises(PolycarveError, match="'x' has no .* row 0 .*missing counts as: x = "):
            net.predict({"x": None, "y": 1})


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("missing counts as: x = 9\n1 if x < 5\notherwise 0", 0),
        ("missing counts as: 0\n1 if x < 5\notherwise 0", 1),
        ("missing counts as: 9, y = -5\n1 if x + y < 5\notherwise 0", 0),
        ("2 if x is missing\n1 if x < 5\notherwise 0", 2),
        ("1 if x > 5\n2 if x is missing\notherwise 0", 2),
        ("1 if x < 0 and x + y < 5\n2 if x is missing\notherwise 0", 2),
        ("1 if x is not missing and x < 5\notherwise 0", 0),
        ('1 if x != "a"\notherwise 0', 1),
        ("Formula:\n  x  +2 each up to 8, then +1 each; missing +7", 7),
        ("Formula:\n  base  +1\n  x  +6 if 1", 1),
        (GRADES + 'missing counts as: x = "C"\n1 if x <= "B"\notherwise 0', 0),
        (GRADES + 'missing counts as: 0\n1 if x <= "B"\notherwise 0', 1),
    ],
)
def test_a_text_that_says_what_a_missing_cell_gets_answers(text, answer, tmp_path):
    for net in copies(parse_rules(text), tmp_path):
        assert net.predict({"x": None, "y": 1}).tolist() == [answer]


def test_an_unseen_level_has_no_place_in_an_order():
    with pytest.raises(PolycarveError, match="no known level"):
        parse_rules(GRADES + '1 if x <= "B"\notherwise 0').predict({"x": "Z"})


def test_counting_rows_or_dropping_a_rule_does_not_invent_a_stand_in():
    net = parse_rules("1 if x < 5\n1 if y < 5\notherwise 0")
    counted = net.recount({"x": [1, 9], "y": [9, 9]}, [1, 0])
    assert parse_rules(counted.rules()).required_columns == (0, 1)
    assert net.drop_rule(1).predict({"x": None, "y": 1}).tolist() == [1]


@pytest.mark.parametrize("printout", OLD["printouts"])
def test_text_that_earlier_versions_printed_without_stand_ins_keeps_its_answers(printout):
    assert parse_rules(printout["text"]).predict(OLD["rows"]).tolist() == printout["expected"]
