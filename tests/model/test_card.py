"""Cards, formulas, model trees and risks as text."""

import json
import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from nets import HOSTILE, KINDS, boundary_rows, random_net, random_rows

from polycarve import PolycarveError, PolytopeNet, parse_rules
from polycarve.model.edits import with_regions
from polycarve.model.outcomes import Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.reading_order import in_reading_order
from polycarve.model.terms import IsLevel, Plane, Term, Value
from polycarve.model.text import format_net, text_lines
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column, Spelling

DATA = Path(__file__).parent.parent / "data"
CARD = """\
Points for "bad": 0 is even odds, and 20 more double the odds.

  base      -35
  tenure    -4 each up to 8, then -1 each                   (0 to 72)
  income    -0.25 each up to 200; code -9: +7, missing +30  (missing or -9 as 100)
  age       +0.5 each below 30; +9 if > 70
  contract  "temporary", "seasonal" +40, "permanent" -12
  grade     +6 each level above "B"

1. +18 if loan - 0.8 * value > 0 and grade >= "B"

"bad" if points > 0, otherwise "good"

# A number outside its range (in brackets) counts as the nearer end.
inputs: grade (ordered "A" < "B" < "C", missing as "A")
missing counts as: tenure = 12, age = 40, loan = 50, value = 90"""
ROW = {"tenure": 5, "income": 80, "age": 40, "contract": "x", "grade": "A", "loan": 1, "value": 9}


def test_a_card_prints_as_it_was_typed():
    assert parse_rules(CARD).rules(brief=True).split() == CARD.split()


@pytest.mark.parametrize(
    ("change", "by_hand"),
    [
        ({}, -35 - 4 * 5 - 0.25 * 80),
        ({"tenure": 11}, -35 - 4 * 8 - 1 * 3 - 20),
        ({"tenure": 1e9}, -35 - 4 * 8 - 1 * 64 - 20),
        ({"tenure": None}, -35 - 4 * 8 - 1 * 4 - 20),
        ({"income": 900}, -35 - 20 - 0.25 * 200),
        ({"income": -9}, -35 - 20 - 0.25 * 100 + 7),
        ({"income": None}, -35 - 20 - 0.25 * 100 + 30),
        ({"age": 22}, -75 + 0.5 * 8),
        ({"age": 71, "contract": "seasonal"}, -75 + 9 + 40),
        ({"grade": "C"}, -75 + 6),
        ({"grade": "B", "loan": 8}, -75 + 18),
        ({"grade": "new", "loan": 8}, -75),
    ],
)
def test_adding_up_by_hand_gives_the_score(change, by_hand):
    net, row = parse_rules(CARD), ROW | change
    assert net.lead(net.points(row)) == by_hand
    assert net.predict_proba(row)[0, 0] == pytest.approx(1 / (1 + 2 ** (-by_hand / 20)))


def with_short_rules(net, seed):
    """Leave each rule one slope, ramp or step, as a fit does, and make a column a flag."""
    rng = np.random.default_rng(seed)

    def shortened(region):
        if not region.sums:
            return region
        part, source = region.sums[-1], net.sums[0]
        choices = [Sum(part.output, terms=(term,)) for term in source.terms]
        choices += [Sum(part.output, ramps=(ramp,)) for ramp in source.ramps]
        if not choices or rng.random() < 0.4:
            return Region(region.conditions[-1:], Scores((Sum(part.output, part.constant),)))
        return replace(region, outcome=Scores((choices[rng.integers(len(choices))],)))

    columns = list(net.columns)
    columns[3] = replace(columns[3], limits=(0.0, 1.0), integer=True)
    columns[0] = replace(columns[0], limits=(-0.1, 0.3))
    net = replace(net, columns=tuple(columns))
    return with_regions(net, list(map(shortened, net.regions)))


@pytest.mark.parametrize("kind", KINDS)
def test_the_text_of_any_net_gives_the_same_bits_and_size(kind):
    for seed in range(12):
        net = random_net(seed, **KINDS[kind], regions=seed, hostile=seed % 2, extreme=seed % 3 == 0)
        net = with_short_rules(net, seed) if seed % 3 == 1 else net
        net = in_reading_order(net) if seed % 4 == 0 else net
        X = boundary_rows(net, 2)
        rows = [decode(net.columns, row) for row in X]
        for text in (net.rules(), format_net(net, brief=True)) if net.inputs else ():
            read = parse_rules(text)
            assert (read.size, read.positive, read.cutoff) == (net.size, net.positive, net.cutoff)
            np.testing.assert_array_equal(read.predict(rows), net.predict(rows))
            if net.gives_scores:
                assert read.points(rows).tobytes() == net.points(rows).tobytes()
            if net.gives_scores and net.classes:
                assert (read.predict_proba(rows) == net.predict_proba(rows)).all()


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind.startswith("card")])
def test_in_reading_order_a_column_has_one_line(kind):
    for seed in range(20):
        net = random_net(seed, **KINDS[kind], regions=8)
        ordered, X = in_reading_order(net), random_rows(net, 50)
        np.testing.assert_allclose(ordered.points(X, True), net.points(X, True), atol=1e-12)
        assert ordered.size <= net.size and in_reading_order(ordered) == ordered
        labels = [line.label for line in text_lines(ordered) if line.label]
        for card in " ".join(labels).split("base"):
            assert all(card.split().count(column.name) <= 1 for column in net.columns[4:])
        if len(net.classes) != 3:
            assert len(labels) == len(set(labels))


def test_a_step_leaves_its_block_for_its_columns_line_if_the_size_allows():
    net = parse_rules("Formula:\n x +1 each\n+2 if x > 3\n+4 if x > 3 and y > 0\n+1 if y + x > 0")
    assert "1. +2 if x > 3" in in_reading_order(net, net.size).rules()
    assert "+1 each; +2 if > 3" in in_reading_order(net, net.size + 1).rules()


@pytest.mark.parametrize(
    ("bend", "line"),
    [
        (3, "+1 each up to 27, then +4 each"),
        (4, "+4 each above 27"),
        (-3, "+7 each up to 27,"),
    ],
)
def test_a_bend_reads_from_left_to_right(bend, line):
    net = parse_rules(f"Formula:\n base +5\n x +4 each; {bend:+} each below 27 (13 to 41)")
    turned, X = in_reading_order(net), np.arange(50.0)[:, None]
    assert line in turned.rules() and (turned.predict(X) == net.predict(X)).all()


def test_any_name_or_level_can_stand_on_a_card():
    words = [*HOSTILE, "base", "for", "points", "no", "each", "max", "rank", "sum1", "code", "risk"]
    for word in [*words, "formula", "columns", "inputs", "then", "flat"]:
        columns = Column(word), Column("k", "category", levels=(word, 3, -2.5, True))
        terms = (Term(Value(0), 2.0), *(Term(IsLevel(1, k), k - 1.0) for k in range(4)))
        long = Plane(tuple(Term(Value(0), 1 / k) for k in range(3, 6)), 1.0)
        default = Region((), Scores((Sum(1, 0.0, terms, (Ramp(0, 1.0),)),)))
        net = PolytopeNet(columns, ("", word), (long,), (), default, "vote")
        assert parse_rules(net.rules()) == net


def test_a_long_sum_is_printed_once():
    long = " + ".join(f"{k + 2} * x{k}" for k in range(9))
    net = parse_rules(f"1 if {long} > 9\n2 if {long} < 3 and y > 0\n3 if {long} > 5\notherwise 0")
    assert net.rules().count("10 * x8") == 1 and "2. 2 if sum1 < 3 and y > 0" in net.rules()
    assert parse_rules(net.rules()) == net


def test_a_card_of_thirty_columns_fits_one_screen():
    lines = [
        f"measurement_{chr(97 + j % 26)}{j} +1.25 each{' up to 8.5, then -0.31 each' * (j < 8)}"
        " (0.25 to 1200, missing as 36.5)"
        for j in range(30)
    ]
    net = parse_rules("\n".join(['Points for "a":', *lines, '"a" if points > 0, otherwise "b"']))
    shown = format_net(net, brief=True).splitlines()
    assert net.size == 54 and shown.index('"a" if points > 0, otherwise "b"') == 34
    assert len(shown) <= 45 and max(map(len, shown)) <= 100


def test_many_classes_become_formulas():
    net = random_net(0, **KINDS["card-3"] | {"classes": 26}, regions=0)
    assert sum(line.startswith("for ") for line in net.rules().splitlines()) == 26
    assert parse_rules(net.rules()).size == net.size and "  base" not in net.rules()


def test_each_class_has_a_card_with_its_own_steps():
    text = """\
Points for each class: 20 more double its odds.

for "a":
  base   +1
  x      +2 each; +5 if > 3
  older  +6 if 1

for "c":
  base   +0
  x      -4 if > 1 and <= 2

1. if x > 9 then z +3 each below 2 for "b"
"""
    typed = text.replace("> 1 and <= 2", "<= 2 and > 1") + 'classes: "a", "b", "c"'
    net = in_reading_order(parse_rules(typed))
    assert net.rules().startswith(text)
    rows = {"x": [10, 2], "older": [1, 0], "z": [0.5, 0.5]}
    assert net.points(rows).tolist() == [[1 + 20 + 5 + 6, 3 * 1.5, 0], [1 + 4, 0, -4]]


def test_a_rare_class_is_shown_as_a_risk():
    rules = [
        '"good" if x > 9 (p = 0.6149)',
        '"good" if x > 5 (p = 0.9)',
        '"good" if x > 2 (p = 0.95)',
    ]
    text = "\n".join(['classes: "bad" (positive), "good"', *rules, 'otherwise "good" (p = 0.9987)'])
    X = [[10], [6], [3], [0]]
    for net in (parse_rules(text), parse_rules(text).with_cutoff(0.2)):
        assert "1. 39% if x > 9\n2. 10% if x > 5\n3. 5% if x > 2\notherwise 0.13%" in net.rules()
        read = parse_rules(net.rules())
        assert (read.predict(X) == net.predict(X)).all() and read.positive == 0
        assert read.predict_proba(X)[:, 0].tolist() == [0.39, 0.1, 0.05, 0.0013]
        assert parse_rules(net.rules(full=True)) == net


def test_a_card_of_whole_points_has_a_table_of_risks():
    card = "Points for 1: 3 is even odds, and 1 more double the odds.\n+2 if x > 1\n+3 if y > 1"
    points, risks = parse_rules(f"classes: 0, 1\n{card}").rules().split("\n# ")[1:3]
    assert points.split() == ["points", *"012345"]
    assert risks.split()[:7] == ["risk", "11%", "20%", "33%", "50%", "67%", "80%"]


def test_a_model_tree_and_a_formula_give_numbers():
    tree = parse_rules("Formula for y:\nif x > 3 then 2 + max(z - 1, 0)\notherwise -x")
    assert tree.predict([[4, 3], [4, 0], [1, 9]]).tolist() == [4, 2, -1]
    dated = parse_rules("Formula:\n  opened  +2 each day above 2020-01-01")
    assert dated.predict({"opened": "2020-01-11"}) == 20
    assert "+2 each day above 2020-01-01" in dated.rules()


def test_a_score_can_be_required_to_reach_the_cutoff():
    net = parse_rules("Points for ok:\n x +1 each\nok if points >= 600, otherwise no")
    assert net.predict([[600], [math.nextafter(600, 0)]]).tolist() == ["ok", "no"]
    assert "points >= 600" in net.rules()
    assert "points >= 520," in net.with_cutoff(0.2).with_scale(40, 600).rules()


def test_the_text_keeps_how_columns_were_spelt():
    net = parse_rules('1 if x > 1 and k = "a"\notherwise 0')
    spellings = Spelling(missing_numbers=(-1.0,)), Spelling(("?", "-"), aliases=(("A", "a"),))
    columns = (replace(c, spelling=s) for c, s in zip(net.columns, spellings, strict=True))
    net = replace(net, columns=tuple(columns))
    assert parse_rules(net.rules()) == net


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_rule_text_of_version_0_2_gives_the_same_answers(combine):
    saved = json.loads((DATA / "format1_text.json").read_text())[combine]
    net = parse_rules(saved["text"])
    assert net.predict(saved["rows"]).tolist() == saved["labels"] and net.size == saved["size"]
    np.testing.assert_allclose(net.predict_proba(saved["rows"]), saved["probabilities"], 1e-14)
    assert combine == "first" or net.points(saved["rows"]).tolist() == saved["points"]


@pytest.mark.parametrize(
    ("right", "typo", "line", "message"),
    [
        ('Points for "bad": 0 is even odds, and 20 more double the odds.', "", 3, "first line"),
        ("20 more", "0 more", 1, "above 0"),
        ("-4 each up", "-4 up", 4, "'each'"),
        ("then -1 each", "then -1 each up to 5", 4, "higher"),
        ("0 to 72", "72 to 0", 4, "lower end"),
        ('above "B"', 'above "D"', 8, "not among the levels"),
        ("+9 if > 70", '"old" +9', 6, "age is a number"),
        ('"bad" if points > 0, otherwise "good"', "", 16, "only one class"),
        (
            '"bad" if points > 0, otherwise "good"',
            '"good" if points > 0, else "bad"',
            12,
            "heading",
        ),
        ("1. +18 if", "otherwise +18 if", 10, "no 'otherwise'"),
        ("0.8 * value", "0.8 * [value = 3]", 10, "no special code"),
    ],
)
def test_a_typo_on_a_card_gives_its_line(right, typo, line, message):
    with pytest.raises(PolycarveError, match=f"line {line}: .*{message}"):
        parse_rules(CARD.replace(right, typo, 1))


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("+0.0031 each up to 4000, then +0.01 each (250 to 18000)", "+3.1 per 1000 up to 4000,"),
        ("-0.00025 each (0 to 90000)", "-2.5 per 10000 "),
        ("+2400 each (0.05 to 0.16)", "+24 per 0.01 "),
        ("+6 per 12 (0 to 72)", "+0.5 each "),
        ("+0.02 each day (2020-01-01 to 2024-01-01)", "+2 per 100 days "),
        ("+0.03 each (0 to 5)", "+0.03 each "),
    ],
)
def test_a_slope_is_given_for_a_step_that_suits_its_column(typed, printed):
    net = parse_rules(f"Formula:\n x {typed}")
    assert printed in net.rules() and parse_rules(net.rules()) == net


@pytest.mark.parametrize("seed", range(4))
def test_a_slope_of_any_size_on_a_range_of_any_size_reads_back(seed):
    rng = np.random.default_rng(seed)
    numbers = rng.normal(size=(60, 4)) * 10.0 ** rng.integers(-9, 9, (60, 1))
    numbers[::2] = [[float(f"{x:.2g}") for x in row] for row in numbers[::2]]
    numbers[:5, :2] = [[5e-324, 1e-310], [1.7e308, -1.7e308], [1e300, 1], [1e-300, 1], [1, 0]]
    for (slope, weight, *_), (*_, bend, span) in zip(
        numbers.tolist(), numbers[::-1].tolist(), strict=True
    ):
        column, plane = Column("x", limits=(0.0, abs(span))), Plane((Term(Value(0), 1.0),), bend)
        card = Region((), Scores((Sum(0, 1.0, (Term(Value(0), slope),), (Ramp(0, weight),)),)))
        net = PolytopeNet((column,), (), (plane,), (), card, "vote")
        assert parse_rules(net.rules()) == net


def test_the_full_text_numbers_the_steps_of_a_card():
    net = parse_rules(CARD)
    assert "2. +9 if age > 70" in net.rules(full=True) and "> 70" not in net.drop_rule(2).rules()
