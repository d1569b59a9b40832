"""What is found in a training table: codes, groups, leaks, dummies, orders and the task."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from table_files import as_csv, names, prepared, save, train

import polycarve
from polycarve import PolycarveError
from polycarve.tables.dummies import Dummies, as_bits
from polycarve.tables.encode import encode
from polycarve.tables.fingerprint import fingerprint
from polycarve.tables.schema import Column
from polycarve.tables.special import find_codes

ROWS = 1000
RNG = np.random.default_rng(0)
NOISE, OTHER, LOTS = RNG.normal(size=ROWS), RNG.normal(size=ROWS), RNG.random(ROWS)
COINS = RNG.integers(0, 2, ROWS)


def whole(low, high):
    return np.random.default_rng(1).integers(low, high, ROWS).astype(float)


def among(*values):
    return np.random.default_rng(2).choice(values, ROWS)


@pytest.mark.parametrize(
    "amounts, codes",
    [
        (NOISE, (-99999,)),
        (NOISE, (-9,)),
        (NOISE, (-99999, 99999)),
        (NOISE * 5000, (-9999,)),
        (NOISE * 10, (-9,)),
        (whole(0, 90), (-9, -8, -7)),
        (whole(18, 90), (999,)),
        (whole(1, 6), (98, 99)),
        (whole(1, 31), (77, 88, 99)),
        (whole(0, 2), (-9,)),
        (whole(1950, 2020), (0,)),
        (whole(-9000, 0), (365243,)),
        (np.exp(NOISE), (-1,)),
    ],
)
def test_plain_special_codes_are_found(amounts, codes):
    cells = np.select([0.08 * (k + 1) > LOTS for k in range(len(codes))], codes, amounts)
    assert find_codes(cells) == codes
    assert find_codes(amounts) == ()


@pytest.mark.parametrize(
    "cells",
    [
        whole(-1, 2),
        whole(-12, 30),
        among(-1, 1),
        among(1, 10, 100, 1000),
        among(9.99, 19.99, 29.99, 99.99),
        among(-20, -10, 0, 10, 20, 30),
        np.minimum(np.exp(NOISE), 5),
        np.where(LOTS < 0.5, 0, np.exp(8 + NOISE)),
        np.append(NOISE, 1e9),
        np.append(NOISE, [-1.7e308, 1.7e308]),
    ],
)
def test_amounts_are_not_taken_for_codes(cells):
    assert find_codes(cells.astype(float)) == ()


@pytest.mark.parametrize(
    "special, codes",
    [
        (None, [(-99,), ()]),
        ("none", [(), ()]),
        ("a=none", [(), ()]),
        ({"b": [3, 4]}, [(-99,), (3, 4)]),
        (["a=-99,1", "b=4"], [(-99, 1), (4,)]),
        ([4], [(4,), (4,)]),
    ],
)
def test_special_codes_can_be_given(special, codes):
    X = pd.DataFrame({"a": np.where(LOTS < 0.6, -99, whole(1, 9)), "b": whole(0, 5)})
    table, notes = prepared(X, COINS, special=special)
    assert [column.special for column in table.columns] == codes
    if -99 in codes[0]:  # a code moves neither the range nor the fill
        assert 1 <= table.columns[0].low <= table.columns[0].fill
    assert ("-99" in notes) == (special in (None, {"b": [3, 4]}))


def visits(name, people, text=False):
    who = whole(0, people).astype(int)
    return pd.DataFrame({name: [f"P{k}" for k in who] if text else who, "height": NOISE[who]}), who


@pytest.mark.parametrize("people", [30, 400])
@pytest.mark.parametrize(
    "name, text", [("patient_id", False), ("Subject#", False), ("loanID", True), ("who", True)]
)
def test_a_repeated_identifier_groups_the_rows(name, text, people):
    X, who = visits(name, people, text)
    table, notes = prepared(X, COINS)
    assert names(table) == ["height"] and f"{name!r} is taken for an identifier" in notes
    pairs = set(zip(table.groups, who, strict=True))
    assert len(pairs) == len(set(who)) == len(set(table.groups))
    assert prepared(X, COINS, groups=False)[0].groups is None
    assert prepared(X, COINS, drop=[name])[0].group_name == name
    assert names(prepared(X, COINS, categorical=[name])[0]) == [name, "height"]


@pytest.mark.parametrize("name", ["shop", "store_id", "zip", "amount_paid"])
def test_levels_that_new_rows_will_show_again_are_features(name):
    table = prepared(visits(name, 101, text=name != "amount_paid")[0], COINS)[0]
    assert names(table) == [name, "height"] and table.groups is None


def test_a_group_is_named_or_given_beside_the_table(tmp_path):
    X, who = visits("shop", 20)
    path = save(tmp_path, X.assign(y=COINS).to_csv(index=False))
    keys = train(path, group="shop")[0].groups
    for groups in ("shop", who, list(map(str, who))):
        assert prepared(X, COINS, groups=groups)[0].groups.tolist() == keys.tolist()
    with pytest.raises(PolycarveError, match="groups has 3"):
        prepared(X, COINS, groups=[1, 2, 3])


RARE = (LOTS < 0.03).astype(int)


@pytest.mark.parametrize(
    "cells, y, named",
    [
        (COINS * np.exp(NOISE), COINS, True),
        (RARE * np.exp(NOISE), RARE, True),
        (np.where(COINS, NOISE, np.nan), COINS, True),
        (np.where(COINS, among("theft", "fire"), "no claim"), COINS, True),
        (2 * NOISE + 1, NOISE, True),
        (NOISE + OTHER / 3, NOISE > 0, False),
        (NOISE + OTHER / 3, NOISE, False),
        (np.zeros(ROWS), np.sort(COINS), False),
        (NOISE, RARE, False),
    ],
)
def test_a_column_that_gives_the_target_away_is_named(cells, y, named):
    notes = prepared(pd.DataFrame({"other": OTHER, "paid_out": cells}), y, task=None)[1]
    assert ("'paid_out' alone gives the target away" in notes) == named


def test_sets_of_dummy_columns(tmp_path):
    X = pd.get_dummies(
        pd.DataFrame({"flag": COINS, "c": among(*"rgb"), "s": np.sort(among(*"xy"))})
    )
    path = save(tmp_path, X.assign(y=RARE).to_csv(index=False))
    tables = [prepared(form, RARE)[0] for form in (X, X.to_numpy(float))] + [train(path)[0]]
    for table in tables:
        assert [column.one_hot for column in table.columns] == [None, 0, 0, 0, 1, 1]
    shuffled = prepared(X[["c_r", "s_x", "flag", "c_g", "s_y", "c_b"]], RARE)[0]
    assert [column.one_hot for column in shuffled.columns] == [0, 1, None, 0, 1, 0]
    # Batches agree, though each lacks a level.
    halves = [
        Dummies.among({j: as_bits(half[c]) for j, c in enumerate(X)}, list(X), len(half))
        for half in (X[X.c_r == 0], X[X.c_g == 0])
    ]
    merged = halves[0].merge(halves[1]).mark(map(Column, X))
    assert [column.one_hot for column in merged] == [None, 0, 0, 0, 1, 1]
    assert not any(column.has_baseline for column in merged)


def test_advice_turns_on_at_most_one_dummy_where_a_level_was_dropped(tmp_path):
    X = pd.get_dummies(pd.DataFrame({"c": among(*"abc")}), drop_first=True, dtype=int)
    X = X.assign(has_car=COINS, has_job=NOISE > 0)
    columns = prepared(X, RARE)[0].columns
    assert [(c.one_hot, c.has_baseline) for c in columns] == [(0, True)] * 2 + [(None, False)] * 2

    def advice(rule):
        net = polycarve.parse_rules(f"columns: c_b, c_c\n1 if {rule}\notherwise 0")
        replace(net, columns=columns[:2]).save(tmp_path / "m.json")
        return polycarve.counterfactual(polycarve.load(tmp_path / "m.json"), X[X.c_b > 0][:1], 1)

    assert advice("c_c > 0.5").row == {"c_b": 0, "c_c": 1}
    assert advice("c_b + c_c < 0.5").row == {"c_b": 0, "c_c": 0}
    assert advice("c_b + c_c > 1.5").status == "infeasible"


@pytest.mark.parametrize(
    "levels",
    [
        ("660-664", "735-739", "1000-1004"),
        ("<18", "18-24", "25 to 34", "65+"),
        ("< 1 year", "1 year", "2 years", "10+ years"),
        ("[0-10)", "[10-20)", "[90-100)"),
        ("(-3.5, -1.0]", "(-1.0, 0.5]", "(0.5, inf]"),
        ("Less than $40K", "$40K - $60K", "$120K +"),
    ],
)
def test_ranges_are_ordered(levels):
    column = prepared(pd.DataFrame({"v": among(*levels)}), COINS)[0].columns[0]
    assert column.ordered and column.levels == levels


def test_unknown_among_ranges_is_missing():
    X = pd.DataFrame({"v": among("5-9", "10-14", "15+", "Unknown")})
    table, notes = prepared(X, COINS)
    assert table.columns[0].levels == ("5-9", "10-14", "15+") and "--not-missing" in notes
    assert np.isnan(encode(table.columns, X)[:, 0]).tolist() == (X.v == "Unknown").tolist()
    assert len(prepared(X, COINS, not_missing="Unknown")[0].columns[0].levels) == 4


@pytest.mark.parametrize("levels", [("1-5", "3-9", "10-12"), ("01", "02", "03"), ("a", "b", "c")])
def test_other_levels_are_not(levels):
    assert not prepared(pd.DataFrame({"v": among(*levels)}), COINS)[0].columns[0].ordered


def test_a_declared_order_is_kept(tmp_path):
    order, cells = ("S", "M", "L", "XL"), among("L", "S", "M")
    plain, X = pd.DataFrame({"v": cells}), pd.DataFrame({"v": pd.Categorical(cells, order, True)})
    X.assign(y=COINS).to_parquet(tmp_path / "t.parquet")
    path = save(tmp_path, plain.assign(y=COINS).to_csv(index=False))
    for table, _ in (
        prepared(X, COINS),
        prepared(pa.table(X), COINS),
        prepared(pl.DataFrame({"v": pl.Series(cells, dtype=pl.Enum(order))}), COINS),
        prepared(plain, COINS, ordered={"v": order}),
        train(path, ordered=["v=S,M,L,XL"]),
        train(tmp_path / "t.parquet"),
    ):
        assert table.columns[0].ordered and table.columns[0].levels == order
    with pytest.raises(PolycarveError, match="lacks 'L'"):
        train(path, ordered=["v=S,M"])
    with pytest.raises(PolycarveError, match="do not show their order"):
        prepared(pd.DataFrame({"v": among("low", "high")}), COINS, ordered=["v"])
    grades = prepared(pd.DataFrame({"v": among("B1", "A10", "A2")}), COINS, ordered=["v"])[0]
    assert grades.columns[0].levels == ("A2", "A10", "B1")


def target_file(tmp_path, cells):
    return save(tmp_path, as_csv([("a", "y"), *zip(OTHER, cells, strict=False)]))


@pytest.mark.parametrize(
    "cells, task, doubtful",
    [
        (NOISE, "regression", False),
        (whole(0, 500).astype(int), "regression", False),
        ([f"${v:,.2f}" for v in np.exp(8 + NOISE)], "regression", False),
        (np.round(40 + 8 * NOISE).astype(int), "regression", True),
        (whole(3, 9).astype(int), "classification", True),
        (whole(0, 26).astype(int), "classification", True),
        (COINS, "classification", False),
    ],
)
def test_the_task_is_seen_in_the_target(tmp_path, cells, task, doubtful):
    path = target_file(tmp_path, cells)
    table, notes = train(path)
    assert table.task == task and ("--task" in notes) == doubtful
    if doubtful:
        other = "regression" if task == "classification" else "classification"
        assert train(path, task=other)[0].task == other


def test_a_row_with_no_target_is_left_out_and_counted(tmp_path):
    y = np.where(np.arange(ROWS) < 7, np.nan, NOISE)
    for table, notes in (
        train(target_file(tmp_path, y)),
        prepared(OTHER[:, None], y, task="regression"),
    ):
        assert table.target.tolist() == NOISE[7:].tolist() and "no target, left out: 7" in notes
        assert table.frame.numbers(0).tolist() == OTHER[7:].tolist()


@pytest.mark.parametrize(
    "cells, message",
    [
        ([*NOISE[1:], np.inf], "infinite value in row (1001|999)"),
        ([*NOISE[1:], "oops"], "'oops' in row (1001|999).* not a number"),
        ([2.5] * ROWS, "is constant"),
        ([*NOISE[1:], -1e300], "squared errors cannot be measured"),
        ([*NOISE * 1e-300], "squared errors cannot be measured"),
    ],
)
def test_a_target_that_is_no_amount_is_refused(tmp_path, cells, message):
    with pytest.raises(PolycarveError, match=message):
        train(target_file(tmp_path, cells), task="regression" if " row " not in message else None)
    with pytest.raises(PolycarveError, match=message):
        prepared(OTHER[:, None], cells, task="regression")


@pytest.mark.parametrize(
    "y, is_wild",
    [
        (np.append(NOISE[1:], 1e9), True),
        (np.where(LOTS < 0.02, -9999, NOISE), True),
        (np.exp(2 * NOISE), False),
        (np.where(LOTS < 0.02, 500, 0.0), False),
        (np.where(LOTS < 0.3, 500, NOISE), False),
    ],
)
def test_a_target_value_that_outweighs_all_others_is_named(y, is_wild):
    assert ("outweighs" in prepared(OTHER[:, None], y, task="regression")[1]) == is_wild


def test_the_fingerprint_tells_any_two_targets_apart():
    targets = [0.1, 0.2, -0.1, -5.0, 1e30, 2e30]
    assert len({fingerprint(np.ones((1, 1)), np.array([y])) for y in targets}) == len(targets)
