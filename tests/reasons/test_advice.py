"""What a fitted model's counterfactual keeps to by default, and how each default is lifted."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from small_nets import either

from polycarve import PolycarveError, PolytopeClassifier, audit, counterfactual, parse_rules
from polycarve.cli import main
from polycarve.model.parts import Training
from polycarve.tables.schema import Column


def fitted(net):
    return replace(net, training=Training(100, ""))


def with_column(net, name, **facts):
    columns = (replace(c, **facts) if c.name == name else c for c in net.columns)
    return replace(net, columns=tuple(columns))


DEBT = [Column("debt", scale=1.0, low=0.0, high=9.0), Column("pay", scale=1.0, low=0.0, high=9.0)]
LOAN = fitted(either(DEBT, [({"pay": 1, "debt": -3}, ">", 6)]))


def test_numbers_stay_within_the_training_ranges():
    assert counterfactual(LOAN, [1, 3]).row["debt"] == 0
    assert counterfactual(LOAN, [1, 3], extrapolate=True).row["debt"] < -1
    assert counterfactual(LOAN, [1, 3], bounds={"debt": (-0.5, None)}).row["debt"] == -0.5
    blocked = counterfactual(LOAN, [1, 3], frozen="pay")
    assert set(blocked.blockers) == {
        "debt is at least 0 and at most 9, as in training",
        "pay is frozen",
    }


def test_the_ranges_widen_to_take_in_the_row():
    assert list(counterfactual(LOAN, [5, 20]).changes) == ["debt"]
    assert counterfactual(LOAN, [-0.5, 3]).row["debt"] == -0.5


def test_exactly_one_dummy_stays_on():
    colours = [Column(name, low=0.0, high=1.0, integer=True, one_hot=0) for name in "rgb"]
    net = fitted(either(colours, [({"g": 1}, ">", 0.5)]))
    assert counterfactual(net, [1, 0, 0]).row == {"r": 0, "g": 1, "b": 0}
    assert sum(counterfactual(net, [0, 1, 0]).row.values()) == 1
    assert counterfactual(net, [1, 0, 0], free_dummies=True).row == {"r": 1, "g": 1, "b": 0}


def test_no_cell_moves_to_or_between_special_codes():
    net = parse_rules(
        "columns: months (missing or -9 or -7 as 30)\n"
        '"ok" if months = -7\n"ok" if months > 80\notherwise "no"'
    )
    net = fitted(with_column(net, "months", low=0.0, high=90.0, scale=20.0, integer=True))
    for start in -9, 0:
        assert counterfactual(net, [start]).row == {"months": 81}
        assert counterfactual(net, [start], allow_codes=True).row == {"months": -7}


def test_a_change_that_saves_a_hair_is_dropped():
    columns = [
        Column("pay", scale=10.0, low=0.0, high=99.0, integer=True),
        Column("savings", scale=1000.0, low=0.0, high=9000.0, integer=True),
    ]
    net = fitted(either(columns, [({"pay": 1, "savings": 0.001}, ">", 50)]))
    assert counterfactual(net, [30, 0]).changes == {"pay": (30, 51)}
    assert counterfactual(net, [30, 0], allow_idle=True).row == {"pay": 50, "savings": 1}
    assert "above the cheapest" in str(counterfactual(net, [30, 0]))


def test_a_real_fit_gives_advice_that_a_person_could_follow():
    rng = np.random.default_rng(0)
    colour = rng.choice(["red", "green", "blue"], 800)
    X = pd.DataFrame({"debt": rng.exponential(9, 800).round(), "pay": rng.integers(20, 90, 800)})
    y = X.pay - 2 * X.debt + 15 * (colour == "red") + rng.normal(0, 4, 800) > 45
    X = X.join(pd.get_dummies(pd.DataFrame({"colour": colour})))
    model = PolytopeClassifier(max_size=16, verbose=False).fit(X, y)
    rows = X[~model.predict(X)][:8].to_dict("records")
    moved = pd.DataFrame([counterfactual(model, row).row for row in rows])
    assert model.predict(moved).all() and (moved.filter(like="colour").sum(axis=1) == 1).all()
    assert moved.debt.min() >= 0 and moved.pay.max() < 90


def test_ordered_levels_move_by_steps_and_one_way():
    net = parse_rules(
        'columns: grade (ordered "a" < "b" < "c" < "d" < "e")\n'
        '"ok" if grade = "a"\n"ok" if grade >= "d"\notherwise "no"'
    )
    assert counterfactual(net, ["c"]).row == {"grade": "d"}
    down = counterfactual(net, ["c"], falling="grade", scale=1)
    assert (down.row, down.cost) == ({"grade": "a"}, 2)


PRICE = parse_rules(
    "Formula for price:\n  base 10\n  area +2 each  (0 to 50)\n  rooms +5 each  (1 to 4)"
    "\nmissing counts as: 0"
)


def test_a_number_is_brought_into_a_range_and_bounded():
    found = counterfactual(PRICE, {"area": 10, "rooms": 1}, (60, 70))
    assert found.row == {"area": 15, "rooms": 4} and found.value == 60
    assert not counterfactual(PRICE, {"area": 10, "rooms": 1}, (131, None))
    assert audit.always(PRICE, (None, 60), "area <= 15")
    assert audit.always(PRICE, (None, 60), "area <= 15.1").labels[0] > 60
    assert audit.ignores(PRICE, "rooms", within=20.1)
    assert not audit.ignores(PRICE, "rooms", within=19)
    with pytest.raises(PolycarveError, match="is no range"):
        counterfactual(PRICE, {"area": 10, "rooms": 1})


@pytest.mark.parametrize(
    ("words", "status", "printed"),
    [
        ("loan.json d.csv --row 0 --to 1", 0, "debt: 1 -> 0\n"),
        ("loan.json d.csv --row 0 --to 1 --extrapolate", 0, "debt: 1 -> -1.0"),
        ("price.json d.csv --only ..40 --to 60..70", 0, "area: 10 -> 15\n"),
        ("price.json d.csv --row 0 --distance --within 5 --frozen area", 0, "L2: 1\n"),
        ("price.json d.csv --target pay", 0, "RMSE 32"),
        ("price.json --always ..60 --when area<=15", 0, "Proved"),
        ("price.json --always 16..", 3, "predicted 15"),
        ("price.json d.csv --to 60", 1, "is no range"),
        ("price.json d.csv --to-any", 1, "Give a range"),
        ("loan.json --ignores pay --within 1", 1, "not to classes"),
    ],
)
def test_the_command(words, status, printed, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LOAN.save("loan.json")
    PRICE.save("price.json")
    (tmp_path / "d.csv").write_text("debt,pay,area,rooms\n1,3,10,1\n")
    assert main(["explain", *words.split()]) == status
    assert printed in "".join(capsys.readouterr())
