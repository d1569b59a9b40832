import itertools
import json
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from nets import random_net, random_rows
from small_nets import cells_of_classes, either, least_l1

from polycarve import PolycarveError, PolytopeNet, counterfactual
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region, Training
from polycarve.model.terms import Condition, IsLevel, IsMissing, Plane, Term
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

SUM = either("ab", [({"a": 1, "b": 1}, ">", 1)])


def cheapest_by_enumeration(net, x, k, box, most=9):
    """Try every level, every choice to fill a cell, every set of columns and every cell."""
    best, start = np.inf, np.where(np.isnan(x[:2]), [c.fill for c in net.columns[:2]], x[:2])
    levels = {-1, 0, 1, 2, x[2]}
    states = [[False, True] if np.isnan(cell) else [True] for cell in x[:2]]
    for level, *present in itertools.product(levels, *states):
        switched = not np.array_equal(level, x[2], equal_nan=True)
        filled = np.isnan(x[:2]) & present
        cells = list(cells_of_classes(net, [k], [*np.where(present, 0, np.nan), level]))
        for free in itertools.product([False, True], repeat=2) if most < 3 else [(True, True)]:
            moves = np.array(free) & present | filled
            if switched + moves.sum() > most or switched + filled.sum() >= best:
                continue
            ends = [box if m else (s, s) for m, s in zip(moves, start, strict=True)]
            if all(box[0] <= end[0] <= box[1] for end, p in zip(ends, present, strict=True) if p):
                costs = [least_l1(A, b, start, ends) for A, b in cells]
                best = min(best, switched + filled.sum() + min(costs, default=np.inf))
    return best


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("seed", range(6))
def test_the_cost_is_the_least_that_enumeration_finds(combine, seed):
    net = random_net(seed, combine, numbers=2, categories=1, planes=5)
    box, most = [(-np.inf, np.inf), (-1, 1)][seed % 2], [9, 9, 1][seed % 3]
    x = random_rows(net, 1, seed)[0] + [0.00371, 0.00293, 0]
    x[0] = np.nan if seed % 4 == 0 else x[0]
    for k, label in enumerate(net.classes):
        bounds = {"c0": box, "c1": box}
        found = counterfactual(net, decode(net.columns, x), label, bounds=bounds, max_changes=most)
        best = cheapest_by_enumeration(net, x, k, box, most)
        assert found.cost == pytest.approx(best, rel=2e-4, abs=1e-4)
        assert found.status == ("optimal" if best < np.inf else "infeasible")
        if found:
            assert net.predict(found.row)[0] == found.label == label
            assert len(found.changes) <= most and found.lower_bound <= best + 1e-7


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_whole_numbers_one_way_columns_and_blanks_match_a_grid(combine):
    for seed in range(12):
        net = random_net(seed, combine, numbers=3, categories=1, regions=8, planes=10)
        # Off the grid, so that no row lies on a plane.
        planes = tuple(p._replace(threshold=p.threshold + 3.71e-4) for p in net.planes)
        net, rng = replace(net, planes=planes), np.random.default_rng(seed)
        x, scale, blank = rng.integers(-1, 3, 4) + 0.0, rng.uniform(0.5, 3, 4), seed % 3 == 0
        axes = [range(int(x[0]), 5), range(-4, int(x[1]) + 1), range(-4, 5), range(-1, 3)]
        axes[2:] = [[*axis, *[np.nan] * blank] for axis in axes[2:]]
        grid = np.array(list(itertools.product(*axes)), float)
        seen = np.where(np.isnan(grid), [c.fill for c in net.columns], grid)
        costs = (np.abs(seen - x) / scale)[:, :3].sum(axis=1) + np.isnan(grid[:, 2])
        costs += (grid[:, 3] != x[3]) / scale[3]
        most = 1 + seed % 4
        costs[(grid != x).sum(axis=1) > most] = np.inf
        labels = net.predict_index(grid, encoded=True)
        for k, label in enumerate(net.classes):
            found = counterfactual(
                net,
                decode(net.columns, x),
                label,
                scale=scale,
                bounds={f"c{j}": (-4, 4) for j in range(3)},
                rising="c0",
                falling=["c1"],
                integer=["c0", "c1", "c2"],
                max_changes=most,
                allow_missing=blank,
            )
            assert found.cost == pytest.approx(costs[labels == k].min(initial=np.inf))
            assert not found or net.predict(found.row)[0] == label


def test_the_value_shown_flips_the_class():
    net = either("x", [({"x": 1}, ">", 0.504)])
    found = counterfactual(net, {"x": 0.2}, 1)
    assert found.row == {"x": 0.50401} and found.changes == {"x": (0.2, 0.50401)}
    assert "x: 0.2 -> 0.50401" in str(found) and found.optimal
    assert counterfactual(net, [0.7]).row == {"x": 0.504}
    assert counterfactual(either("x", [({"x": 1}, ">", 0)]), [-2]).row == {"x": 0.0001}


def test_a_whole_number_stays_whole():
    net = either([Column("age", integer=True)], [({"age": 1}, ">", 30.2)])
    assert counterfactual(net, {"age": 25}).row == {"age": 31}
    assert 30.2 < counterfactual(net, {"age": 25}, integer=()).row["age"] < 30.21


def test_a_frozen_column_comes_back_bit_for_bit():
    found = counterfactual(SUM, {"a": 0.123456789, "b": 0}, 1, frozen=["a"])
    assert found.row == {"a": 0.123456789, "b": 0.8766} and SUM.predict(found.row)[0] == 1


def test_when_nothing_works_it_names_what_is_in_the_way():
    net = either("abc", [({"a": 1, "b": 1}, ">", 1)])
    found = counterfactual(
        net, [0.123456789, 0, 0], 1, frozen=["a", "c"], rising="b", bounds={"b": (None, 0.5)}
    )
    assert not found and found.status == "infeasible" and found.row is None
    assert set(found.blockers) == {"a is frozen", "b is at most 0.5"}
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["cost"] is None
    never = counterfactual(PolytopeNet((Column("x"),), (0, 1)), [0], 1)
    assert (never.status, never.blockers) == ("infeasible", ())
    assert counterfactual(PolytopeNet((Column("x"),), (0,)), [0]).status == "infeasible"


def test_a_cell_is_emptied_only_on_request():
    plane = Plane((Term(IsMissing(0), 1.0),), 0.5)
    net = PolytopeNet(
        (Column("x", fill=2.0),), (0, 1), (plane,), (Region((Condition(0),), Label(1)),)
    )
    assert counterfactual(net, [3]).blockers == ("no cell may be emptied",)
    assert counterfactual(net, [3], allow_missing=True).row == {"x": None}
    assert counterfactual(net, [None]).row == {"x": 2}
    assert counterfactual(net, [None], bounds={"x": (5, 9)}).row == {"x": 5}


def test_another_level_is_proposed_only_if_the_model_may_not_list_them_all():
    job = Column("job", "category", levels=("clerk",))
    plane = Plane((Term(IsLevel(0, 0), 1.0),), 0.5)
    net = PolytopeNet((job,), (0, 1), (plane,), (Region((Condition(0),), Label(1)),))
    assert counterfactual(net, ["clerk"]).row == {"job": "(other)"}
    assert not counterfactual(replace(net, training=Training(9, "")), ["clerk"])


def test_an_unseen_level_comes_back_as_it_was_given():
    net = either(["x", Column("job", "category", levels=("clerk",))], [({"x": 1}, ">", 1)])
    assert counterfactual(net, {"x": 0, "job": "pilot"}).row["job"] == "pilot"


def test_further_answers_make_other_moves():
    net = either("ab", [({"a": 1, "b": 0.5}, ">", 1)], [({"a": 1}, "<=", -3)])
    found = counterfactual(net, [0, 0], count=5)
    answers = [found, *found.alternatives]
    assert [list(answer.changes) for answer in answers] == [["a"], ["b"], ["a"]]
    assert [answer.cost for answer in answers] == pytest.approx([1, 2, 3], rel=2e-4)


@pytest.mark.parametrize("far", [1e6, 1e12, 1e18])
def test_rows_far_outside_the_data(far):
    slab = either("ab", [({"a": 1, "b": 2}, ">", 0), ({"a": 1, "b": 2}, "<=", 1)])
    found = counterfactual(slab, [far, 0.3], 1, frozen="b")
    assert found.optimal and slab.predict(found.row)[0] == 1
    for seed in range(6):
        net = random_net(seed, ["first", "vote"][seed % 2])
        x = np.nan_to_num(random_rows(net, 1, seed)[0]) * [far, -far, far, 1, 1, 1]
        for label in set(net.predict([decode(net.columns, r) for r in random_rows(net, 9)])):
            found = counterfactual(net, decode(net.columns, x), label, allow_missing=True)
            assert found and net.predict(found.row)[0] == label


def test_tiny_units():
    net = either("ab", [({"a": 1, "b": 2}, ">", 5e-12)])
    assert counterfactual(net, [1e-12, 1e-12]).cost == pytest.approx(1e-12, rel=2e-4)


def test_a_time_limit_gives_the_best_so_far_and_an_honest_gap():
    stopped = 0
    for seed in range(4):
        net = random_net(seed, "vote", numbers=12, classes=2, regions=40, planes=50)
        row = decode(net.columns, 3 * np.nan_to_num(random_rows(net, 1, seed)[0]) % 3)
        rushed, best = (counterfactual(net, row, time_limit=limit) for limit in (0, None))
        assert best.optimal and rushed.status != "infeasible"
        assert rushed.lower_bound <= best.cost <= rushed.cost * 1.0002
        stopped += rushed.status == "feasible" and rushed.gap > 0 and "not proved" in str(rushed)
    assert stopped


def test_every_form_of_row():
    frame = pd.DataFrame({"b": [0.5], "a": [0.25]})
    for row in [0.25, 0.5], np.array([0.25, 0.5]), frame, frame.iloc[0], {"a": 0.25, "b": 0.5}:
        assert counterfactual(SUM, row, "1", scale={"a": 2}).row == {"a": 0.50001, "b": 0.5}
    assert counterfactual(SUM, [1, 1], 1).changes == {}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"to": 2}, "no class 2"),
        ({"frozen": ["A"]}, "no column 'A'. Did you mean 'a'"),
        ({"scale": {"z": 1}}, "no column 'z'"),
        ({"scale": {"a": 0}}, "positive"),
        ({"scale": [1]}, "one item for each"),
        ({"bounds": {"a": (2, 1)}}, "contradict"),
        ({"bounds": {"a": (math.nan, 1)}}, "contradict"),
        ({"bounds": {"a": 3}}, r"\(low, high\)"),
        ({"bounds": "training"}, "no training ranges"),
        ({"max_changes": -1}, "whole number"),
        ({"time_limit": -1}, "seconds"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(PolycarveError, match=message):
        counterfactual(SUM, [0, 0], **options)
