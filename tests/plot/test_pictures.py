import subprocess
import sys
from dataclasses import replace
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgb
from nets import KINDS, random_net, random_rows

from polycarve import circuits, parse_rules, plot
from polycarve.memory import Hopfield
from polycarve.model.outcomes import Ramp, Scores, Sum
from polycarve.model.parts import PathPoint, Region, Training
from polycarve.plot.canvas import detached_axes, fit, render
from polycarve.plot.palette import COLOURS, colour, marker
from polycarve.tables.encode import decode


def codes(ax):
    return {t.get_text(): t.get_position() for t in ax.texts if t.get_family() == ["monospace"]}


def lit(ax, end=-1):
    units = [c for c in ax.collections if isinstance(c, PathCollection)][:end]
    return [[int(fill[2] < 1) for fill in layer.get_facecolors()] for layer in units]


def test_three_lines_make_seven_cells_with_their_codes():
    net = circuits.three_lines()
    found = codes(plot.cells(net, ax=detached_axes()))
    assert sorted(found) == ["001", "010", "011", "100", "101", "110", "111"]
    for code, (x, y) in found.items():
        assert code == f"{x + 0.5 > 0:d}{y + 0.5 > 0:d}{1.5 - x - y > 0:d}"


@pytest.mark.parametrize("seed", range(4))
def test_cells_match_the_exact_count_with_parallel_and_repeated_lines(seed):
    rng = np.random.default_rng(seed)
    weights, biases = rng.integers(-2, 3, (7, 2)), rng.integers(-2, 3, 7)
    ax = plot.cells(weights, biases, limits=((-20, 20), (-20, 20)), ax=detached_axes())
    assert len(ax.collections[0].get_paths()) == circuits.count_cells(weights, biases)


def test_a_scorecards_cells_are_those_of_its_planes():
    planes = parse_rules("1. 1 if a > 0 and b > 0 and a + b > 1\notherwise 0")
    card = Region((), Scores((Sum(1, 0.0, (), tuple(Ramp(p, 1.0) for p in range(3))),)))
    net = replace(planes, regions=(), default=card, combine="vote")
    assert len(codes(plot.cells(net, ax=detached_axes()))) == 7


def test_the_strip_between_or_and_and_has_its_own_colour():
    ax = plot.cells(circuits.two_layer_xor(), X=[[0, 0], [1, 0], [1, 1]], ax=detached_axes())
    tiles = ax.collections[0]

    def fill(point):
        (k,) = (k for k, path in enumerate(tiles.get_paths()) if path.contains_point(point))
        return tuple(tiles.get_facecolors()[k])

    assert fill((1, 0)) == fill((0, 1)) != fill((0, 0)) == fill((1, 1))


def test_the_quadrant_net_lights_a_b_e_and_g_in_the_second_quadrant():
    ax = plot.network(circuits.quadrant_xor(), [-1, 1], ax=detached_axes())
    assert lit(ax) == [[1, 1, 0, 0], [1, 0], [1]]
    arcs = [len(c.get_segments()) for c in ax.collections if isinstance(c, LineCollection)]
    assert arcs == [4, 4, 2]
    assert set("ABCDEFG") <= {t.get_text() for t in ax.texts}


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_a_models_diagram_lights_its_planes_regions_and_class(combine):
    net = random_net(2, combine)
    for cells in random_rows(net, 3):
        layers = lit(plot.network(net, decode(net.columns, cells), ax=detached_axes()))
        assert layers[0] == net.sides(cells[None], True)[0].tolist()
        assert layers[1] == net.members(cells[None], True)[0].tolist()
        assert layers[-1].index(1) == net.predict_index(cells[None], True)[0]


def test_recall_draws_the_falling_energy_from_cue_to_pattern():
    patterns = np.random.default_rng(0).choice([-1, 1], (3, 36))
    memory, cue = Hopfield().fit(patterns), patterns[1] * np.where(np.arange(36) < 5, -1, 1)
    ax = plot.recall(memory, cue, ax=detached_axes())
    energies = ax.lines[0].get_ydata()
    assert (np.diff(energies) < 0).all() and energies[-1] == pytest.approx(
        memory.energy(patterns[1])
    )
    first, *_, last = (inset.images[0].get_array() for inset in ax.child_axes)
    assert first.ravel().tolist() == cue.tolist() and last.ravel().tolist() == patterns[1].tolist()
    assert len(plot.recall(memory, patterns[0], ax=detached_axes()).child_axes) == 1
    ring = plot.network(memory, cue, ax=detached_axes())
    assert len(ring.collections[0].get_segments()) == np.count_nonzero(memory.weights_) // 2


def test_the_path_of_a_saved_net():
    path = (PathPoint(1, 0.5, 0.7), PathPoint(8, 0.2, 0.5), PathPoint(30, 0.1, 0.3))
    net = replace(random_net(0), training=Training(10, "0" * 16, path))
    ax = plot.path(net, measure="log_loss", ax=detached_axes())
    assert ax.lines[0].get_xydata().tolist() == [[1, 0.7], [8, 0.5], [30, 0.3]]
    assert ax.lines[1].get_xdata()[0] == net.size


def test_calibration_roc_and_gains_match_scikit_learn():
    from sklearn.calibration import calibration_curve
    from sklearn.metrics import roc_curve

    net = replace(random_net(5, "vote", categories=0, classes=2, sums=True), positive=1)
    X = np.random.default_rng(0).normal(size=(3000, 4))
    chances = net.predict_proba(X)[:, 1]
    truth = np.random.default_rng(0).random(3000) < chances
    y = net.classes_[truth * 1]
    ax = plot.calibration(net, X, y, ax=detached_axes())
    seen, said = calibration_curve(truth, chances, n_bins=10, strategy="quantile")
    dots = np.asarray(ax.collections[0].get_offsets())[::-1]
    assert dots == pytest.approx(np.c_[said, seen], abs=0.01)
    alarms, caught, _ = roc_curve(truth, chances, drop_intermediate=False)
    flagged = truth.mean() * caught + (1 - truth.mean()) * alarms
    for draw, across in ((plot.roc, alarms), (plot.gains, flagged)):
        curve = draw(net, X, y, ax=detached_axes()).lines[0].get_xydata()
        gaps = np.abs(curve[:, None] - np.c_[across, caught]).max(axis=2).min(axis=1)
        assert len(curve) > 100 and gaps.max() < 1e-9


def test_a_regressors_misses():
    net = random_net(0, categories=0, classes=0)
    rng = np.random.default_rng(0)
    X = rng.uniform(-1, 1, size=(900, 4))
    given, noise = net.predict(X), rng.uniform(-1, 1, 900)
    y = np.r_[np.nan, (given + noise)[1:]]
    for draw, up in ((plot.predicted, y), (plot.residuals, y - given)):
        ax = draw(net, X, y, ax=detached_axes())
        drawn = {*map(tuple, ax.collections[0].get_offsets().tolist())}
        assert len(drawn) > 880 and drawn <= {*zip(given, up, strict=True)}
        squares = draw(net, X, y, pooled=True, ax=detached_axes()).collections[0]
        for path, count in zip(squares.get_paths(), squares.get_array(), strict=True):
            assert path.contains_points(np.c_[given, up][1:]).sum() == count >= 5
        assert squares.get_array().sum() > 0.8 * len(X)
    spreads = [line.get_ydata().mean() for line in ax.lines[1:]]
    assert spreads == pytest.approx([-0.8, 0, 0.8], abs=0.08)


@pytest.mark.parametrize("kind", KINDS)
def test_every_picture_takes_every_net(kind):
    net = random_net(3, **KINDS[kind], regions=3)
    X = [decode(net.columns, row) for row in random_rows(net, 80)]
    y = np.roll(net.predict(X), 1)
    assert net.sides(X[:1])[0].tolist() in lit(plot.network(net, X[0], ax=detached_axes()), None)
    titles = [
        plot.rule(net, 1, X, y, pooled=True, ax=detached_axes()).get_title("left"),
        plot.counterfactual(net, X[0], X[1], X, y, ax=detached_axes()).get_title("left"),
        plot.calibration(net, X, y, ax=detached_axes()).get_title("left"),
    ]
    assert [title.split()[0] for title in titles] == ["Rule", "From", "Calibration"]


@pytest.mark.filterwarnings("ignore:Glyph")
def test_names_stay_text_in_an_svg():
    net = parse_rules(
        'columns: `$a^$`, `<b>&年齢`\nclasses: "_low", "$\\\\frac$", "bell\\u0007\\nx"\n'
        '1. "_low" if `$a^$` > 0 and `<b>&年齢` > 0\n2. "$\\\\frac$" if `$a^$` > 0\n'
        'otherwise "bell\\u0007\\nx"'
    )
    svg = render(plot.regions(net, ax=detached_axes()), "svg")
    texts = set(ElementTree.fromstring(svg).itertext())
    assert {"$a^$", "<b>&年齢", "_low", "$\\frac$", "bell  x"} <= texts
    assert svg == render(plot.regions(net, ax=detached_axes()), "svg")
    for ax in (plot.rule(net, 1, ax=detached_axes()), plot.network(net, ax=detached_axes())):
        assert "$a^$" in "".join(ElementTree.fromstring(render(ax, "svg")).itertext())


@pytest.mark.filterwarnings("error")
def test_many_classes_with_long_names_stay_on_the_page():
    net = random_net(0, numbers=2, categories=0, classes=26, regions=20, planes=20)
    long = "a very long and winding name " * 4
    net = replace(
        net,
        classes=tuple(f"{long}{k}" for k in range(26)),
        columns=tuple(replace(c, name=long + c.name) for c in net.columns),
    )
    X, y = random_rows(net, 260), net.classes * 10
    for ax in (
        plot.regions(net, X, y, ax=detached_axes()),
        plot.rule(net, 1, X, y, ax=detached_axes()),
    ):
        ax.figure.draw_without_rendering()
        box, page = ax.get_tightbbox(), ax.figure.bbox
        assert page.contains(*box.min) and page.contains(*box.max)
        assert ax.bbox.width > 0.45 * page.width
        names = [t.get_text() for t in ax.get_legend().get_texts()]
        assert len(set(names)) == len(names) in (2, 3, 26)
    assert fit("x" * 500, 20, 2).count("\n") == 1


# Full protanopia and deuteranopia, on linear RGB (Machado, Oliveira and Fernandes 2009).
@pytest.mark.parametrize(
    "sight",
    [
        np.eye(3),
        [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
        [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    ],
)
def test_colours_stay_apart_for_colour_blind_readers(sight):
    linear = (np.array([to_rgb(c) for c in COLOURS]) ** 2.2 @ np.transpose(sight)).clip(0, 1)
    to_xyz = [[0.434, 0.376, 0.190], [0.213, 0.715, 0.072], [0.018, 0.109, 0.873]]
    x, y, z = np.cbrt(np.maximum(to_xyz @ linear.T, 0.009))
    lab = np.c_[116 * y, 500 * (x - y), 200 * (y - z)]
    assert min(np.linalg.norm(a - b) for a, b in combinations(lab, 2)) > 12
    assert len({(colour(k), marker(k)) for k in range(70)}) == 70


def test_drawing_leaves_matplotlib_as_it_was():
    script = """
import sys, matplotlib
before = dict(dict.items(matplotlib.rcParams))
from polycarve import parse_rules, plot
from polycarve.plot.canvas import detached_axes, render
net = parse_rules("1. 1 if a + b > 0\\notherwise 0")
render(plot.regions(net, [[0, 1]], ax=detached_axes()), "svg")
assert dict(dict.items(matplotlib.rcParams)) == before and "matplotlib.pyplot" not in sys.modules
matplotlib.use("agg")
assert plot.rule(net, 1).figure is sys.modules["matplotlib.pyplot"].gcf()
"""
    subprocess.run([sys.executable, "-c", script], check=True)
