from dataclasses import replace

import numpy as np
import pytest
from nets import KINDS, random_net, random_rows

from polycarve import PolycarveError, PolytopeNet, parse_rules, reason_codes
from polycarve.evaluation.blame.adverse_points import adverse_net, is_rule_list
from polycarve.model.outcomes import Scores, Sum
from polycarve.model.parts import Region, Shares, Training
from polycarve.model.terms import Condition, IsLevel, IsMissing, Plane, Term, Value
from polycarve.tables.frames import Encoded
from polycarve.tables.schema import Column

COLUMNS = (
    Column("monthly_income", fill=50.0, low=0.0, high=200.0),
    Column("loan", fill=1000.0, low=0.0, high=5000.0),
    Column("housing", "category", levels=("own", "rent")),
)
TERMS = (
    Term(Value(0), -1.0),
    Term(IsMissing(0), 30.0),
    Term(Value(1), 0.01),
    Term(IsLevel(2, 1), 15),
)
CARD = PolytopeNet(
    COLUMNS, ("bad", "good"), (), (), Region((), Scores((Sum(0, 5, TERMS),))), "vote", positive=0
)


def test_columns_are_ranked_by_the_points_that_they_cost():
    rows = [[30, 4000, "rent"], [None, 1100, "own"], [90, 500, "own"]]
    assert reason_codes(CARD, rows, 4).tolist() == [
        ["loan too high", "monthly income too low", "unfavourable housing", None],
        ["monthly income not available", "loan too high", None, None],
        [None, None, None, None],
    ]
    assert reason_codes(CARD, rows[2:], 1, against="good")[0, 0] == "monthly income too high"


@pytest.mark.parametrize(("owners", "reason"), [(0.3, "unfavourable housing"), (0.05, None)])
def test_lacking_a_level_is_a_reason_only_if_many_have_it(owners, reason):
    shares = Shares("housing", values=(0.0, 1.0), shares=(0, owners, 1 - owners, 0))
    net = replace(CARD, training=Training(100, "0", shares=(shares,)))
    assert reason_codes(net, [[90, 500, "rent"]], 1)[0, 0] == reason


@pytest.mark.parametrize("cutoff", [-150.0, -60.0, 0.0])
def test_every_refused_row_has_a_reason_however_strict_the_cutoff(cutoff):
    net, rng = replace(CARD, cutoff=cutoff), np.random.default_rng(0)
    X = Encoded(np.floor(rng.random((500, 3)) * [200, 5000, 2]))
    refused = net.predict(X) == "bad"
    assert refused.any() and all(reason_codes(net, X, 1)[refused, 0])


def test_missing_a_favourable_rule_is_charged_to_the_condition_that_failed():
    net = parse_rules(
        'Points for "bad":\n  base 5\n1. -30 if savings > 9 and arrears <= 0\n'
        '"bad" if points > 0, otherwise "good"'
    )
    found = reason_codes(net, [[1, 0], [10, 2], [10, 0]], 2).tolist()
    assert found == [["savings too low", None], ["arrears too high", None], [None, None]]


def test_wording_can_be_replaced():
    wording = {"monthly_income": ["Low income", "No income stated"], "loan": "Large loan"}
    rows = [[30, 4000, "own"], [None, 0, "own"]]
    found = reason_codes(CARD, rows, 2, wording=wording).tolist()
    assert found == [["Large loan", "Low income"], ["No income stated", None]]


def test_a_term_inside_a_rule_is_measured_from_the_median():
    gated = Region((Condition(0),), Scores((Sum(0, -1000.0, (Term(Value(1), 1.0),)),)))
    net = replace(CARD, planes=(Plane((Term(IsLevel(2, 1), 1.0),), 0.5),), regions=(gated,))
    assert reason_codes(net, [[50, 900, "rent"]], 2).tolist() == [["unfavourable housing", None]]


def test_ordered_rules_blame_only_what_the_row_met_or_failed():
    net = parse_rules('"bad" if arrears > 2\n"good" if income > 50 and debt <= 3\notherwise "bad"')
    rows = [[0, 80, 5], [0, 20, 1], [3, 80, 1], [0, 80, 1]]
    assert reason_codes(net, rows, 2, against="bad").tolist() == [
        ["debt too high", None],
        ["income too low", None],
        ["arrears too high", None],
        [None, None],
    ]


@pytest.mark.parametrize("limit", [2.5, 0.5], ids=["typical-row-passes", "typical-row-fails"])
def test_an_oblique_condition_blames_only_the_columns_that_push_a_row_across(limit):
    net = parse_rules(f'"bad" if debt + 0.001 * loan > {limit} and age < 30\notherwise "good"')
    debt, loan, age = net.columns
    debt = replace(debt, fill=0.0, low=0.0, high=9.0)
    net = replace(net, columns=(debt, replace(loan, fill=1000.0, low=0.0, high=5000.0), age))
    rows = [[0, 4000, 20], [5, 100, 20], [1, 4000, 20], [5, 4000, 40]]
    found = reason_codes(net, rows, 3, against="bad")
    assert [set(filter(None, row)) for row in found] == [
        {"loan too high", "age too low"},
        {"debt too high", "age too low"},
        {"debt too high", "loan too high", "age too low"},
        set(),
    ]
    assert found[2, 2] == "debt too high"


@pytest.mark.parametrize("kind", [kind for kind in KINDS if "number" not in kind])
@pytest.mark.parametrize("seed", range(3))
def test_every_kind_of_net_gives_reasons_from_its_own_points(kind, seed):
    net = random_net(seed, **KINDS[kind])
    X = Encoded(random_rows(net, 200))
    if not is_rule_list(net):
        points = net.points(X)
        lead = points[:, 0] - points[:, 1:].mean(axis=1)
        assert np.allclose(adverse_net(net, 0).predict(X), lead)
    reasons = reason_codes(net, X, 3, against="k0")
    assert reasons.any() and all(len(set(filter(None, r))) == sum(map(bool, r)) for r in reasons)


@pytest.mark.parametrize(
    ("net", "options", "message"),
    [
        (CARD, {"count": 0}, "whole number"),
        (CARD, {"count": 10**9}, "at most"),
        (CARD, {"wording": {"lone": "x"}}, "Did you mean 'loan'"),
        (CARD, {"wording": {"loan": 3}}, "one text"),
        (random_net(0, **KINDS["card-3"]), {}, "against="),
        (random_net(0, **KINDS["card-number"]), {}, "a number"),
    ],
)
def test_bad_input_is_refused(net, options, message):
    with pytest.raises(PolycarveError, match=message):
        reason_codes(net, [[1, 2, "own"]], **options)
