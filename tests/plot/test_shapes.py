from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure
from nets import KINDS, random_net, random_rows

from polycarve import PolycarveError, PolytopeNet, parse_rules, plot
from polycarve.model.outcomes import Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsCode, IsLevel, IsMissing, Plane, Rank, Term, Value
from polycarve.plot.canvas import detached_axes
from polycarve.plot.effects import find_shape
from polycarve.tables.schema import Column

# tenure: -4 each up to 8, then -1 each, held within 0 to 20; +10 over 15; missing +30; -9 +5.
TERMS = {
    Value(0): -4.0,
    IsMissing(0): 30.0,
    IsCode(0, -9.0): 5.0,
    IsLevel(1, 1): 52.0,
    Rank(2): 3.0,
}
CARD = PolytopeNet(
    (
        Column("tenure", fill=2.0, low=0.0, high=30.0, special=(-9.0,), limits=(0.0, 20.0)),
        Column("arrears", "category", levels=("no", "yes")),
        Column("grade", "category", levels=("low", "middle", "high"), ordered=True),
        Column("unused"),
    ),
    ("good", "bad"),
    tuple(Plane((Term(Value(0), 1.0),), cut) for cut in (8.0, 15.0)),
    (Region((Condition(1),), Scores((Sum(1, 10.0),))),),
    Region((), Scores((Sum(1, -35.0, tuple(map(Term._make, TERMS.items())), (Ramp(0, 3.0),)),))),
    "vote",
)


def test_a_numbers_shape_is_its_line_of_the_card():
    ax = plot.shape(CARD, "tenure", ax=detached_axes())
    x, y = ax.lines[0].get_data()
    tenures = [-1, 0, 4, 8, 14.999, 15.001, 20, 31]
    points = [0, 0, -16, -32, -38.999, -29.001, -34, -34]
    assert np.interp(tenures, x, y) == pytest.approx(points, abs=1e-5)
    assert not ax.collections and ax.get_ylabel() == "points for bad"
    (side,) = ax.child_axes
    assert [t.get_text() for t in side.get_xticklabels()] == ["-9", "missing"]
    assert side.lines[0].get_ydata().tolist() == [-3, 22]


@pytest.mark.parametrize(
    "name, points",
    [("arrears", {"no": 0, "yes": 52}), ("grade", {"low": 0, "middle": 3, "high": 6})],
)
def test_a_categorys_shape_keeps_the_order_of_its_levels(name, points):
    ax = plot.shape(CARD, name, ax=detached_axes())
    names = [t.get_text() for t in ax.get_yticklabels()]
    assert list(zip(names, (bar.get_width() for bar in ax.patches), strict=True)) == [
        *points.items()
    ]


@pytest.mark.parametrize("kind", KINDS)
def test_a_shape_is_the_mean_answer_with_the_column_set(kind):
    net = random_net(4, **KINDS[kind])
    cells = random_rows(net, 60)
    for j in net.used_columns:
        found = find_shape(net, j, cells)
        means = []
        for value in np.r_[found.amounts, found.apart]:
            rows = np.where(np.arange(len(net.columns)) == j, value, cells)
            answer = net.points if net.gives_scores else net.predict_proba
            means.append(answer(rows, encoded=True).mean(axis=0))
        means = np.array(means)
        if len(net.classes) == 2:
            means = (net.lead(means) if net.gives_scores else means[:, net.positive])[:, None]
        assert found.mean - found.mean[0] == pytest.approx(means - means[0], abs=1e-9)


def test_a_band_shows_that_an_effect_depends_on_another_column():
    gated = Region((Condition(0), Condition(2)), Scores((Sum(1, 100.0),)))
    arrears = Plane((Term(IsLevel(1, 1), 1.0),), 0.5)
    net = replace(CARD, planes=(*CARD.planes, arrears), regions=(*CARD.regions, gated))
    ax = plot.shape(net, "tenure", ax=detached_axes())
    assert len(ax.collections) == 1 and "depends on other columns" in ax.texts[0].get_text()


def test_many_classes_lines_start_from_the_median_and_idle_ones_are_left_out():
    lines = [Sum(k, 0.0, (Term(Value(0), slope),)) for k, slope in ((0, 900.0), (2, -50.0))]
    column = Column("roundness", fill=0.9, low=0.8, high=1.0)
    net = PolytopeNet((column,), tuple("abc"), default=Region((), Scores(tuple(lines))))
    ax = plot.shape(replace(net, combine="vote"), "roundness", ax=detached_axes())
    ends = {line.get_gid(): line.get_ydata()[-1] for line in ax.lines}
    assert ends == pytest.approx({"line-0": 90, "line-2": -5})


def test_levels_without_an_order_are_sorted_by_points_and_show_their_shares():
    net = parse_rules('Formula:\n  base  0\n  job  "a" +5, "b" -7, "c" +1')
    ax = plot.shape(net, "job", {"job": [*"aaabbbbbbc"]}, ax=detached_axes())
    assert [t.get_text() for t in ax.get_yticklabels()] == ["b", "c", "a"]
    assert [bar.get_width() for bar in sorted(ax.patches, key=lambda b: b.get_y())] == [-7, 1, 5]
    assert [t.get_text() for t in ax.texts] == ["60%", "10%", "30%"]


def test_a_line_ends_with_the_data():
    net = parse_rules("Formula:\n  base  0\n  years  -6 each")
    ax = plot.shape(net, "years", np.arange(200)[:, None] % 40, ax=detached_axes())
    assert ax.lines[0].get_xydata()[[0, -1]].ravel() == pytest.approx([0, 0, 39, -234], abs=1e-5)


def test_a_cut_in_a_long_tail_is_in_view():
    X = np.r_[np.random.default_rng(0).random(1000), 9000][:, None]
    ax = plot.shape(parse_rules("1. 1 if gain > 7000\notherwise 0"), "gain", X, ax=detached_axes())
    assert np.interp([6999, 7001], *ax.lines[0].get_data()).tolist() == [0, 1]
    assert 7000 < ax.get_xlim()[1] < 9000


def test_all_shapes_share_a_scale_and_the_most_important_is_first():
    X = [
        {"tenure": t, "arrears": a, "grade": "low", "unused": 0}
        for t in (1, 2)
        for a in ("no", "yes")
    ]
    axes = plot.shapes(CARD, X, figure=Figure()).axes
    assert [ax.get_title("left") for ax in axes] == ["arrears", "tenure", "grade"]
    assert np.ptp(axes[0].get_xlim()) == pytest.approx(np.ptp(axes[2].get_xlim()))
    with pytest.raises(PolycarveError, match="does not read 'unused'"):
        plot.shape(CARD, "unused", ax=detached_axes())
