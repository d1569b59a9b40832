from dataclasses import replace

import numpy as np
import pytest
from matplotlib.collections import PathCollection
from matplotlib.path import Path
from nets import KINDS, random_net, random_rows, reference_index, reference_points

from polycarve import PolycarveError, parse_rules, plot
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Plane, Term, Value
from polycarve.plot import polygons
from polycarve.plot.axes import make_axis
from polycarve.plot.canvas import detached_axes, render
from polycarve.plot.rows import read_rows, sample
from polycarve.plot.slices import Slice
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

TRIANGLE = parse_rules(
    'columns: a, b\nclasses: "out", "in"\n'
    '1. "in" if a > 0 and b > 0 and a + b <= 1\notherwise "out"'
)


def painted(ax, points):
    """The class whose patch holds each point; exactly one must."""
    patches = {int(p.get_gid()[6:]): p.get_path() for p in ax.patches if p.get_gid()}
    holds = {
        k: sum(Path(corners).contains_points(points) * 1 for corners in path.to_polygons())
        for k, path in patches.items()
    }
    assert (sum(holds.values()) == 1).all()
    return sum(k * inside for k, inside in holds.items())


def words(ax):
    return " ".join([ax.get_title("left"), *(t.get_text() for t in ax.texts)]).replace("\n", " ")


def markers(ax):
    found = [c.get_offsets() for c in ax.collections if isinstance(c, PathCollection)]
    return np.concatenate([np.empty((0, 2)), *found])


def test_a_triangle_is_one_exact_polygon():
    ax = plot.regions(TRIANGLE, limits=((-1, 2), (-1, 2)), ax=detached_axes())
    (inside,) = (p for p in ax.patches if p.get_gid() == "class-1")
    corners = sorted(inside.get_path().vertices[:-1].round(12).tolist())
    assert corners == [[0, 0], [0, 1], [1, 0]]
    assert "Slice" not in words(ax)
    borders = ax.collections[2].get_segments()
    assert sum(np.linalg.norm(b - a) for a, b in borders) == pytest.approx(2 + 2**0.5)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed, columns", [*enumerate([(0, 1), (2, 3), (2, 4), (5, 4), (3,)])])
def test_the_paint_agrees_with_the_reference_evaluator(kind, columns, seed):
    net = random_net(seed, **KINDS[kind], regions=12, planes=14)
    row = random_rows(net, 1, seed)[0]
    ax = plot.regions(net, columns=columns, row=decode(net.columns, row), ax=detached_axes())
    low, high = np.transpose([ax.get_xlim(), ax.get_ylim()])
    points = np.random.default_rng(seed).uniform(low, high, (200, 2))
    rows = np.tile(row, (200, 1))
    for j, along, ruler in zip(columns, points.T, (ax.xaxis, ax.yaxis), strict=False):
        if net.columns[j].kind == "category":
            names = [t.get_text() for t in ruler.get_ticklabels()]
            codes = [np.nan if n == "(missing)" else net.columns[j].code(n) for n in names]
            along = np.take(codes, along.round().astype(int))
        rows[:, j] = along
    if net.is_regressor:
        cuts = read_rows(net, None, None).key.cuts
        expected = [sum(reference_points(net, r)[0] > cut for cut in cuts) for r in rows]
    else:
        expected = [reference_index(net, r) for r in rows]
    assert painted(ax, points).tolist() == expected and "Slice" in words(ax)


def flat_slice(kind, seed, **sizes):
    net = random_net(seed, **KINDS[kind], numbers=2, categories=0, **sizes)
    axes = tuple(make_axis(net, j, np.empty((0, 2)), []) for j in range(2))
    return Slice(net, read_rows(net, None, None).key, np.zeros(2), axes)


@pytest.mark.parametrize("kind", KINDS)
def test_a_path_changes_label_exactly_where_it_crosses_a_drawn_border(kind):
    changes = 0
    for seed in range(4):
        view = flat_slice(kind, seed)
        borders = np.reshape(view.edges().labels, (-1, 2, 2))
        for height in np.random.default_rng(seed).random(6):
            (x0, y0), (x1, y1) = borders[np.diff(borders[:, :, 1] > height).ravel()].transpose(
                1, 2, 0
            )
            crossings = np.unique((x0 + (x1 - x0) * (height - y0) / (y1 - y0)).round(9))
            along = np.sort(
                np.r_[crossings - 1e-8, crossings + 1e-8, np.linspace(1e-6, 1 - 1e-6, 997)]
            )
            labels = view.label_at(np.c_[along, np.full(len(along), height)])
            assert along[:-1][np.diff(labels) != 0] == pytest.approx(crossings, abs=2e-8)
            changes += len(crossings)
    assert changes


def test_a_scorecards_border_bends_where_its_line_does_and_at_a_limit():
    # Points are a + 2 * max(a - 1, 0) - b, with a held within -1 to 2.
    bend = Plane((Term(Value(0), 1.0),), 1.0)
    points = Sum(1, 0.0, (Term(Value(0), 1.0), Term(Value(1), -1.0)), (Ramp(0, 2.0),))
    columns = Column("a", limits=(-1.0, 2.0)), Column("b")
    net = PolytopeNet(
        columns, (0, 1), (bend,), (), Region((), Scores((points,))), "vote", cutoff=0.5
    )
    ax = plot.regions(net, limits=((-2, 3), (-3, 5)), ax=detached_axes())
    corners = np.unique(np.concatenate(ax.collections[2].get_segments()).round(9), axis=0)
    assert corners.tolist() == [[-2, -1.5], [-1, -1.5], [1, 0.5], [2, 3.5], [3, 3.5]]


@pytest.mark.parametrize("kind", KINDS)
def test_tiles_are_convex_and_fill_the_window(kind):
    tiles = flat_slice(kind, 1, regions=15, planes=20).tiles()
    assert sum(polygons.area_and_centre(t.corners)[0] for t in tiles) == pytest.approx(1)
    assert all(polygons.room(t.corners, t.corners.mean(axis=0)) > 0 for t in tiles)


@pytest.mark.parametrize("cut, step", [(5e-7, 1e-7), (1_700_000_000.5, 1000), (-3e40, 1e39)])
def test_any_scale_of_column(cut, step):
    net = parse_rules(f"columns: a, b\nclasses: 0, 1\n1. 1 if a > {cut!r}\notherwise 0")
    X = np.c_[cut + step * np.array([-3, -1, 1, 3]), range(4)]
    ax = plot.regions(net, X, ax=detached_axes())
    (border,) = ax.collections[2].get_segments()
    assert border[:, 0] == pytest.approx(cut, abs=step * 1e-6, rel=0)


def test_a_slice_goes_through_the_chosen_row_and_pales_rows_that_it_misdescribes():
    net = parse_rules("columns: a, b, c\nclasses: 0, 1\n1. 1 if a + c > 0\notherwise 0")
    X = np.array([[-1, 0, 2], [1, 1, -2], [3, 2, 0], [-3, 1, 0]])
    for row, cut in ((0, -2), (1, 2), ({"c": 0.5}, -0.5)):
        ax = plot.regions(net, X, columns=["a", "b"], row=row, ax=detached_axes())
        assert ax.collections[2].get_segments()[0][:, 0] == pytest.approx(cut)
    assert "c = 0.5" in words(ax) and "Pale rows" in words(ax)
    pale = [c.get_offsets().tolist() for c in ax.collections[3:] if c.get_alpha() < 0.5]
    assert sorted(pale) == [[[-1, 0]], [[1, 1]]]


def test_the_default_columns_are_those_that_decide():
    net = parse_rules(
        "columns: a, b, c, d\nclasses: 0, 1\n1. 1 if 0.01 * a + b - d > 0\notherwise 0"
    )
    ax = plot.regions(net, np.random.default_rng(0).normal(size=(300, 4)), ax=detached_axes())
    assert {ax.get_xlabel(), ax.get_ylabel()} == {"b", "d"}


def test_pooling_draws_no_row_and_no_small_group():
    X = np.r_[np.random.default_rng(0).uniform(0, 0.4, (400, 2)), [[0.9, 0.9]] * 4]
    ax = plot.regions(TRIANGLE, X, pooled=True, limits=((0, 1), (0, 1)), ax=detached_axes())
    drawn = markers(ax)
    assert 10 < len(drawn) < 80 and drawn.max() < 0.4
    assert np.linalg.norm(drawn[:, None] - X, axis=2).min() > 1e-6


def test_sampling_and_wild_rows_are_announced():
    X = np.r_[np.random.default_rng(0).random((6000, 2)), [[-999999, 0]]]
    ax = plot.regions(TRIANGLE, X, ax=detached_axes())
    assert len(markers(ax)) == 5000 and ax.get_xlim()[0] > -1
    assert "5,000 of 6,001" in words(ax) and "Out of view: 1 row." in words(ax)


def test_spreading_whole_numbers_moves_no_row_across_a_border():
    net = parse_rules("columns: a, b\nclasses: 0, 1\n1. 1 if a + b > 6 and a > 2.1\notherwise 0")
    X = np.random.default_rng(0).integers(7, size=(600, 2))
    ax = plot.regions(net, X, ax=detached_axes())
    assert len(np.unique(markers(ax), axis=0)) > 500
    for drawn in ax.collections[3:]:
        blue = drawn.get_facecolor()[0, 2] > 0.5
        assert (net.predict(np.asarray(drawn.get_offsets())) != blue).all()


def test_a_rule_among_many_classes_colours_only_its_own():
    net = parse_rules(
        f"classes: {str(list(range(26)))[1:-1]}\n1. 3 if a > 0 and b > 0\notherwise 0"
    )
    X = np.random.default_rng(0).normal(size=(26 * 250, 2))
    for options in ({}, {"pooled": True}, {"conditions": [2]}):
        ax = plot.rule(net, 1, X, [*range(26)] * 250, ax=detached_axes(), **options)
        assert [t.get_text() for t in ax.get_legend().get_texts()][:2] == ["3", "other classes"]


def test_a_sample_keeps_a_rare_class():
    labels = np.r_[np.zeros(100_000, int), [1] * 7]
    chosen = sample(labels, 500)
    assert len(set(chosen)) == 500 and labels[chosen].sum() == 7


@pytest.mark.parametrize("columns", ["a", "a, b", "a, b, c (category)"])
def test_a_net_with_no_rules(columns):
    net = parse_rules(f'columns: {columns}\nclasses: "only"\notherwise "only"')
    ax = plot.regions(net, ax=detached_axes())
    assert [p.get_gid() for p in ax.patches] == ["class-0"]
    assert render(plot.network(net, ax=detached_axes()), "png").startswith(b"\x89PNG")


def test_a_counterfactual_is_an_arrow_into_the_other_class():
    ax = plot.counterfactual(TRIANGLE, {"a": 1.5, "b": 0.25}, {"a": 0.7}, ax=detached_axes())
    (arrow,) = (t for t in ax.texts if getattr(t, "arrow_patch", None))
    assert (list(arrow.xyann), list(arrow.xy)) == ([1.5, 0.25], [0.7, 0.25])
    assert "From out to in" in words(ax) and "a: 1.5 → 0.7" in words(ax)


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_the_coloured_rows_in_a_rules_corner_are_its_own(combine):
    net = random_net(5, combine, numbers=30, categories=0, regions=6, planes=12)
    net = replace(net, planes=tuple(p._replace(threshold=p.threshold + 1e-5) for p in net.planes))
    X = random_rows(net, 400).clip(-2, 2)
    tested = 0
    for number, region in enumerate(net.regions, 1):
        ax = plot.rule(net, number, X, ax=detached_axes())
        own = net.apply(X) == number if combine == "first" else net.apply(X)[:, number - 1]
        corner = ax.patches[-1].get_bbox()
        assert f"Shaded: {own.sum()} row" in words(ax)
        if len(region.conditions) == 1:
            bars = [b for b in ax.patches[:-1] if corner.containsx(b.get_center()[0])]
            assert sum(bar.get_height() for bar in bars) == own.sum()
        else:
            points = np.concatenate(
                [np.empty((0, 2)), *(c.get_offsets() for c in ax.collections[1:])]
            )
            assert sum(corner.contains(*point) for point in points) == own.sum()
            tested += own.any()
    assert tested


@pytest.mark.parametrize(
    "draw, message",
    [
        (lambda **o: plot.regions(TRIANGLE, columns=["a", "bb"], **o), "Did you mean 'b'"),
        (lambda **o: plot.regions(TRIANGLE, columns=["a", "a"], **o), "two different"),
        (lambda **o: plot.regions(TRIANGLE, columns=[0, 2], **o), "no column 2"),
        (lambda **o: plot.regions(TRIANGLE, [[0, 0]], row=1, **o), "no row 1"),
        (lambda **o: plot.regions(TRIANGLE, row={"z": 1}, **o), "no column 'z'"),
        (lambda **o: plot.regions(TRIANGLE, row=1.5, **o), "Give the row"),
        (lambda **o: plot.regions(TRIANGLE, columns=7, **o), "no column 7"),
        (lambda **o: plot.rule(TRIANGLE, 1, conditions=7, **o), "from 1 to 3"),
        (lambda **o: plot.cells([[1, 2]], **o), "need their biases"),
        (lambda **o: plot.regions(TRIANGLE, limits=(0, 1), **o), "Give limits"),
        (lambda **o: plot.regions(TRIANGLE, limits=((1, 0), None), **o), "rising"),
        (lambda **o: plot.regions(TRIANGLE, [[0, 0]], ["in", "out"], **o), "one label a row"),
        (lambda **o: plot.regions(TRIANGLE, [[0, 0]], ["up"], **o), "model's classes"),
        (lambda **o: plot.regions("model.json", **o), "polycarve.load"),
        (lambda **o: plot.rule(TRIANGLE, 2, **o), "no rule 2"),
        (lambda **o: plot.rule(TRIANGLE, 0, **o), "no conditions"),
        (lambda **o: plot.rule(TRIANGLE, 1, conditions=[1, 4], **o), "from 1 to 3"),
        (lambda **o: plot.path(TRIANGLE, **o), "no size path"),
        (lambda **o: plot.calibration(TRIANGLE, [[0, 0]], None, **o), "true labels"),
        (lambda **o: plot.roc(TRIANGLE, [[0, 0]], ["in"], **o), "both classes"),
        (lambda **o: plot.predicted(TRIANGLE, [[0, 0]], ["in"], **o), "model of a number"),
        (lambda **o: plot.shape(TRIANGLE, "c", **o), "no column 'c'"),
        (lambda **o: plot.cells([[1, 2, 3]], [0], **o), "two number inputs"),
        (lambda **o: plot.counterfactual(TRIANGLE, [0, 0], None, **o), "No counterfactual"),
        (lambda **o: plot.recall(TRIANGLE, [1, -1], **o), "Hopfield"),
    ],
)
def test_bad_choices_get_a_clear_error(draw, message):
    with pytest.raises(PolycarveError, match=message):
        draw(ax=detached_axes())
