"""Draw the documentation's pictures: `python docs/images/draw.py [NAME ...]`."""

import io
import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_breast_cancer, load_diabetes

import polycarve
from polycarve import circuits, plot
from polycarve.memory import Hopfield
from polycarve.model import text
from polycarve.model.text.phrases import format_support
from polycarve.plot.canvas import tint
from polycarve.plot.palette import INK, MUTED, colour, marker
from polycarve.report import report

sys.path[:0] = (str(Path(__file__).parents[2] / folder) for folder in ("examples", "tests"))
from chromium import launch  # noqa: E402
from loans import loans  # noqa: E402

# From one fit to `three_classes`. As text, the layout does not change with the learner.
RING_RULES = """
classes: "core", "crescent", "ring"
1. "crescent" if x - 0.84 * y > 2.88
2. "crescent" if x + 0.8 * y > 2.86
3. "ring" if y - 0.38 * x > 0.94
4. "ring" if x + 0.5 * y < -1.1
5. "ring" if x + 0.83 * y > 1.28
6. "ring" if y - 0.52 * x < -0.95
otherwise "core"
"""
TUMOUR_RULES = """
classes: "benign", "malignant"
1. "benign" if `worst radius` + 0.2 * `worst texture` + 60 * `worst smoothness` < 30.5
    and `worst concave points` + 0.002 * `area error` + 0.3 * `worst symmetry` < 0.32
otherwise "malignant"
"""
LOAN_CARD = """
Points for "bad": 0 is even odds, and 20 more double the odds.

  base            -43
  income          -0.0012 each up to 60000; missing +29  (missing as 40000)
  amount          +0.0036 each                           (missing as 13000)
  years_employed  -6 each up to 8; code -9: +53          (missing or -9 as 4)
  savings         "none" +26, "some" +2, "ample" -3
  arrears         "yes" +49, "no" -1
  age             +8 if <= 25                            (missing as 46)

"bad" if points > 0, otherwise "good"
"""


def axes(columns=1, size=(7, 4.6), rows=1, **options):
    return Figure(size, layout=ConstrainedLayoutEngine(h_pad=0.1, w_pad=0.1)).subplots(
        rows, columns, **options
    )


def three_lines():
    return plot.cells(circuits.three_lines(), limits=((-3, 3), (-3, 3)), ax=axes())


def xor_strip():
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    limits = ((-0.5, 1.5), (-0.5, 1.5))
    return plot.cells(circuits.two_layer_xor(), X=corners, limits=limits, ax=axes())


def xor_net():
    return plot.network(circuits.two_layer_xor(), [1, 0], ax=axes(size=(7, 3.4)))


def quadrant_lines():
    rng = np.random.default_rng(0)
    points = rng.uniform(0.1, 1, (80, 2)) * rng.choice([-1, 1], (80, 2))
    return plot.cells(circuits.quadrant_xor(), X=points, displace=0.015, ax=axes())


def quadrant_net():
    return plot.network(circuits.quadrant_xor(), [-1, 1], ax=axes(size=(7, 5)))


def spirals():
    step = np.arange(97)
    angle, radius = step * np.pi / 16, 6.5 * (104 - step) / 104
    arm = radius[:, None] * np.c_[np.sin(angle), np.cos(angle)]
    X, y = np.r_[arm, -arm], np.repeat(["one arm", "the other"], 97)
    return plot.regions(polycarve.cover(X, y, ordered=False), X, y, ax=axes(size=(7, 5.8)))


def wirings():
    series, parallel, layered, complete = axes(2, (9, 6.6), rows=2).flat
    plot.network(
        circuits.ThresholdNet([([[1, 1]], [-1]), ([[-1]], [0.5]), ([[1]], [-0.5])]), ax=series
    )
    plot.network(circuits.three_lines(), ax=parallel)
    plot.network(circuits.two_layer_xor(), ax=layered)
    return plot.network(Hopfield("hebb").fit([[1, 1, -1, 1, -1, -1]]), ax=complete)


def recall():
    rng = np.random.default_rng(0)
    row, column = np.mgrid[-7.5:8, -7.5:8]
    figures = [
        abs(np.hypot(row, column) - 5) < 1.6,
        np.minimum(abs(row), abs(column)) < 2,
        abs(row) + abs(column) < 7,
    ]
    patterns = np.where(figures, 1, -1)
    cue = patterns[0] * np.where(rng.random((16, 16)) < 0.25, -1, 1)
    return plot.recall(Hopfield().fit(patterns.reshape(3, -1)), cue, ax=axes(size=(7, 4)))


def three_classes(rows=1500):
    """A ring round a core, and a crescent that cups the ring."""
    rng = np.random.default_rng(3)
    y = rng.choice(3, rows, p=[0.17, 0.48, 0.35])
    angle = np.where(y == 2, rng.uniform(-1.15, 1.15, rows), rng.uniform(-np.pi, np.pi, rows))
    radius = np.choose(y, [0.62 * np.sqrt(rng.random(rows)), 1.5, 2.75]) + rng.normal(0, 0.17, rows)
    X = {"x": (1.2 * radius * np.cos(angle)).round(2), "y": (radius * np.sin(angle)).round(2)}
    return X, np.array(["core", "ring", "crescent"])[y]


def regions():
    X, y = three_classes()
    net = polycarve.parse_rules(RING_RULES).recount(X, y)
    picture, page = axes(2, (10, 4.8), width_ratios=(3, 2))
    plot.regions(net, X, y, legend=False, ax=picture)
    picture.set_title(
        "Planes carve the rows into regions", loc="left", size=12, weight="bold", color=INK
    )
    page.set_title("These rules are the whole model", loc="left", size=12, weight="bold", color=INK)
    page.set(xlim=(0, 1), ylim=(len(net.regions) + 1, 0))
    page.set_axis_off()
    for line, number in enumerate([*range(1, len(net.regions) + 1), 0]):
        region = net.numbered_region(number)
        label = net.favoured_class(region)
        shade = colour(label)
        page.axhspan(line + 0.06 * bool(line), line + 1, color=tint(shade), lw=0)
        page.plot(0.05, line + 0.52, marker(label), color=shade, ms=8)
        words = f"{number}. " * bool(number) + text.format_rule(net, number)
        page.text(0.1, line + 0.48, words, size=10, family="monospace", color=INK)
        page.text(0.1, line + 0.8, format_support(net, region), size=8.5, color=MUTED)
    return picture


def slice_and_rule():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    y = y.map({0: "malignant", 1: "benign"})
    model = polycarve.parse_rules(TUMOUR_RULES)
    left, right = axes(2, (10.5, 4.2))
    plot.regions(model, X, y, legend=False, ax=left)
    return plot.rule(model, 1, X, y, ax=right)


def counterfactual_and_path():
    X, y = three_classes()
    net = polycarve.parse_rules(RING_RULES)
    left, right = axes(2, (10.5, 4.2), width_ratios=(3, 2))
    row = {"x": -0.2, "y": 2.4}
    plot.counterfactual(net, row, polycarve.counterfactual(net, row, to="core"), X, y, ax=left)
    return plot.path(polycarve.PolytopeClassifier(max_size=40).fit(X, y), ax=right)


def shapes():
    card = polycarve.parse_rules(LOAN_CARD)
    return plot.shapes(card, loans(4000, "2022-01-01", 730), figure=Figure()).axes[0]


def misses():
    X, y = load_diabetes(return_X_y=True, as_frame=True, scaled=False)
    model = polycarve.PolytopeRegressor().fit(X[:300], y[:300].rename("progression"))
    left, right = axes(2, (10.5, 4.2))
    plot.predicted(model, X[300:], y[300:], ax=left)
    return plot.residuals(model, X[300:], y[300:], ax=right)


def report_top():
    """The top of a report, as a PNG from the Chromium on PATH."""
    past, later = loans(4000, "2022-01-01", 730), loans(2000, "2024-01-01", 366, 1.15, seed=1)
    model = polycarve.PolytopeClassifier().fit(past.drop("status"), past["status"])
    with sync_playwright() as playwright:
        tab = launch(playwright).new_page(viewport={"width": 1100, "height": 800})
        tab.set_content(report(model, later, later["status"], title="Loans of 2024").html)
        first = tab.locator("#shapes figure").first.bounding_box()
        top = {"x": 0, "y": 0, "width": 1100, "height": first["y"] + first["height"] + 5}
        return tab.screenshot(full_page=True, clip=top)


def as_png(drawn, dpi):
    if isinstance(drawn, bytes):
        return io.BytesIO(drawn)
    drawn.figure.savefig(file := io.BytesIO(), format="png", dpi=dpi)
    return file


PICTURES = [
    regions,
    shapes,
    misses,
    report_top,
    slice_and_rule,
    counterfactual_and_path,
    three_lines,
    xor_strip,
    xor_net,
    quadrant_lines,
    quadrant_net,
    spirals,
    wirings,
    recall,
]

if __name__ == "__main__":
    for draw in PICTURES:
        name = draw.__name__.replace("_", "-")
        if name in sys.argv[1:] or not sys.argv[1:]:
            file = as_png(draw(), dpi=150 if name == "regions" else 110)
            small = (
                Image.open(file)
                .convert("RGB")
                .quantize(method=Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
            )
            small.save(Path(__file__).with_name(f"{name}.png"), optimize=True)
