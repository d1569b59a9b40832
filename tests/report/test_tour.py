import re

import numpy as np
import polars as pl
import pytest
from matplotlib.path import Path
from nets import KINDS, random_net, random_rows
from pages import payload
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

from polycarve import PolycarveError, parse_rules
from polycarve.report import projections, tour
from polycarve.tables.encode import decode

pytestmark = pytest.mark.filterwarnings("ignore::polycarve.files.notes.TableNote")

KNOBS = """() => [...document.querySelectorAll("#compass .knob")].map(
  knob => [knob.cx.baseVal.value / 110, -knob.cy.baseVal.value / 110])"""
CONCAVE = [(0.3, 0.2), (0.5, 0.45), (0.7, 0.2), (0.72, 0.8), (0.28, 0.75)]


def frame(tab):
    """The view, once at rest, as the spokes show it."""
    tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    tab.wait_for_selector("#stage[aria-busy=false]")
    return np.transpose(tab.evaluate(KNOBS))


def overlap(a, b):
    """2 if two pairs of directions span the same plane."""
    return np.square(np.linalg.qr(np.transpose(a))[0].T @ np.linalg.qr(np.transpose(b))[0]).sum()


def on_screen(tab, corners):
    box = tab.locator("#overlay").bounding_box()
    return np.round((box["x"], box["y"]) + np.multiply(corners, (box["width"], box["height"])))


@pytest.fixture(scope="module")
def mixed():
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=400)
    X = pl.DataFrame(
        {
            "</script>": 1.7e9 + 1e5 * rng.normal(y),
            "a `b`": 1e-7 * rng.normal(y == 1),
            "if": np.where(rng.random(400) < 0.1, np.nan, rng.integers(9, size=400)),
            "job": rng.choice(["<b>", 'q"q', "l\nb"], 400),
        }
    )
    labels = np.array(["10", "<img src=x onerror=alert(1)>", "年齢"])[y]
    return X, labels, tour(X, labels)


def test_pca_and_lda_match_scikit_learn():
    X, y = load_wine(return_X_y=True)
    Z = (X - X.mean(axis=0)) / X.std(axis=0)
    assert overlap(projections.principal(Z), PCA(2).fit(Z).components_) == pytest.approx(2)
    fisher = LinearDiscriminantAnalysis().fit(Z, y).scalings_.T
    assert overlap(projections.discriminant(Z, y), fisher) == pytest.approx(2, abs=1e-3)


def test_the_separating_view_finds_a_hidden_ring_that_lda_misses():
    rng = np.random.default_rng(0)
    Z, hidden = rng.normal(size=(1200, 8)), np.linalg.qr(rng.normal(size=(8, 2)))[0].T
    y = (np.linalg.norm(Z @ hidden.T, axis=1) > 1.2) * 1
    assert overlap(projections.discriminant(Z, y), hidden) < 1.3
    assert overlap(projections.separating(Z, y)[0], hidden) > 1.9


def test_it_plays_pauses_jumps_and_drags(visit, mixed):
    tab, views = visit(mixed[2], reduced_motion="no-preference"), payload(mixed[2])["views"]
    picture = "document.getElementById('points').toDataURL()"
    first = tab.evaluate(picture)
    tab.wait_for_timeout(500)
    tab.click("#play")
    paused, still = frame(tab), tab.evaluate(picture)
    assert still != first and (frame(tab) == paused).all()
    assert paused @ paused.T == pytest.approx(np.eye(2), abs=1e-5)
    for k in (2, 0):
        tab.click(f"[data-view='{k}']")
        assert np.abs(frame(tab)) == pytest.approx(np.abs(views[k]["frame"]), abs=1e-5)

    tab.select_option("#axis", "2")
    frame(tab)
    rim = tab.locator(".rim").bounding_box()
    middle, radius = np.array([rim["x"], rim["y"]]) + rim["width"] / 2, rim["width"] / 2
    tab.mouse.move(*(middle + radius * frame(tab)[:, 2] * (1, -1)))
    tab.mouse.down()
    tab.mouse.move(*(middle + radius * np.array([0.6, -0.5])), steps=3)
    tab.mouse.up()
    dragged = frame(tab)
    assert dragged[:, 2] == pytest.approx([0.6, 0.5], abs=0.02)
    assert dragged @ dragged.T == pytest.approx(np.eye(2), abs=1e-5)
    tab.locator("#compass g").nth(2).press("ArrowLeft")
    assert frame(tab)[0, 2] == pytest.approx(dragged[0, 2] - 0.05, abs=1e-4)
    before = np.count_nonzero(np.hypot(*frame(tab)) > 1e-4)
    tab.click("#fewer")
    assert 2 <= np.count_nonzero(np.hypot(*frame(tab)) > 1e-9) < before

    every = tab.evaluate(picture)
    tab.locator("#legend button").first.click()
    frame(tab)
    assert tab.evaluate(picture) != every


def test_a_concave_polygon_becomes_rules_that_select_its_rows(visit, mixed):
    X, labels, page = mixed
    tab, data = visit(page), payload(page)
    tab.click("#draw")
    view, corners = frame(tab), on_screen(tab, CONCAVE)
    for corner in [*corners, corners[0]]:
        tab.mouse.click(*corner)
    net = parse_rules(tab.input_value("#rules"))
    assert [c.name for c in net.columns] == X.columns and set(net.classes) == set(labels)
    assert len(net.regions) == 2

    gaps = X["if"].is_nan().to_numpy()
    raw = [X[:, 0], X[:, 1], X["if"].fill_nan(net.columns[2].fill), gaps]
    raw += [X["job"] == level for level in sorted(set(X["job"]))]
    points = (np.array(raw, float).T - data["centre"]) / data["scale"] @ view.T
    size = tab.locator("#overlay").bounding_box()
    spreads = np.sqrt(np.diag(view @ data["covariance"] @ view.T))
    zoom = min((size["width"], size["height"]) / spreads) / 6.8
    pixels = on_screen(tab, (0.5, 0.5)) + zoom * points * (1, -1)
    surely, possibly = sorted(
        (Path(corners).contains_points(pixels, radius=r) for r in (3, -3)), key=sum
    )
    chosen = net.apply(X) > 0
    assert surely.sum() > 100 and (surely <= chosen).all() and (chosen <= possibly).all()
    counts = re.findall(r"# (\d+) of the rows", tab.input_value("#rules"))
    assert list(map(int, counts)) == np.roll(np.bincount(net.apply(X)), -1).tolist()

    tab.select_option("#label", index=2)
    assert parse_rules(tab.input_value("#rules")).regions[0].outcome.index == 2
    tab.click("#copy")
    assert tab.inner_text("#copy") == "Copied"
    tab.click("#undo")
    assert not tab.is_visible("#rules")


def test_tracing_round_a_cluster_on_a_phone(visit):
    rng = np.random.default_rng(0)
    X = np.r_[
        rng.normal(0, 0.1, (100, 2)), rng.choice([-2, 2], (200, 2)) + rng.normal(0, 0.1, (200, 2))
    ]
    y = [True] * 100 + [False] * 200
    tab = visit(tour(X, y), viewport={"width": 360, "height": 700})
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    tab.click("#draw")
    angles = np.linspace(0, 6.1, 20)
    trail = on_screen(tab, 0.5 + 0.13 * np.c_[np.cos(angles), np.sin(angles)])
    tab.mouse.move(*trail[0])
    tab.mouse.down()
    for point in trail:
        tab.mouse.move(*point)
    tab.mouse.up()
    net = parse_rules(tab.input_value("#rules"))
    assert net.predict(X).tolist() == y and len(net.planes) <= 14

    tab.click("#draw")  # a bow tie has no inside, so it gives its hull
    for corner in on_screen(tab, [(0.1, 0.1), (0.4, 0.4), (0.4, 0.1), (0.1, 0.4)]):
        tab.mouse.click(*corner)
    tab.click("#close")
    assert len(parse_rules(tab.input_value("#rules")).regions[-1].conditions) == 4


@pytest.mark.parametrize("kind", ["card-2", "tree-number"])
def test_a_models_planes_are_views_and_regions_can_be_drawn_on_them(visit, kind):
    net = random_net(2, **KINDS[kind], hostile=True)
    X = [decode(net.columns, row) for row in random_rows(net, 200)]
    y = np.resize(net.classes, 200) if net.classes else np.roll(net.predict(X), 1)
    page = tour(X, y, net)
    tab, views = visit(page), payload(page)["views"]
    assert "The score" in [view["name"] for view in views]
    first = next(k for k, view in enumerate(views) if "sides" in view)
    tab.select_option("#rule-view", str(first))
    view = frame(tab)
    for side in views[first]["sides"]:
        assert np.linalg.norm(view @ side["normal"]) == pytest.approx(1, abs=1e-5)
    tab.click("[data-view='0']")
    frame(tab)
    tab.click("#draw")
    for corner in on_screen(tab, [(0.2, 0.2), (0.8, 0.3), (0.5, 0.8), (0.2, 0.2)]):
        tab.mouse.click(*corner)
    text = tab.input_value("#rules")
    drawn = parse_rules(text)
    inside = drawn.apply(X) == 1
    assert drawn.classes == net.classes and f"# {inside.sum()} of the rows" in text
    if net.is_regressor:
        assert drawn.predict(X)[inside] == pytest.approx(y[inside].mean(), rel=1e-3)
    pictures = set()
    for mode in ("true", "predicted", "mistakes"):
        tab.select_option("#colouring", mode)
        frame(tab)
        pictures.add(tab.evaluate("document.getElementById('points').toDataURL()"))
    assert len(pictures) == 3


def test_a_table_is_read_as_fit_reads_it_and_its_target_may_be_a_number():
    a, b, y = np.random.default_rng(0).uniform(1000, 9000, (3, 200))
    X = {"id": [f"L{k:04}" for k in range(200)], "pay": [f"${v:,.2f}" for v in a], "b": b}
    data = payload(tour(X, y))
    assert data["names"] == ["pay", "b"] and data["centre"][0] == pytest.approx(a.mean(), abs=0.01)
    assert parse_rules(f"{data['header']}\notherwise 3").is_regressor


def test_it_says_when_it_samples_rows_or_axes():
    X = np.random.default_rng(0).normal(size=(300, 130))
    page = tour(X, X[:, -1] > 0, max_rows=100)
    assert "A sample of 100 of 300 rows" in page.html and "100 of 130 axes" in page.html
    assert "x129" in payload(page)["names"]


def test_hundreds_of_levels_and_huge_numbers(visit):
    rng = np.random.default_rng(0)
    shops = [f"shop {k}" for k in rng.zipf(1.2, 900)]
    X = pl.DataFrame({"shop": shops, "big": 1e200 * rng.normal(size=900)})
    tab = visit(tour(X, X["shop"] == "shop 1"))
    tab.click("#draw")
    for corner in on_screen(tab, [(0.05, 0.05), (0.95, 0.05), (0.5, 0.95), (0.05, 0.05)]):
        tab.mouse.click(*corner)
    text = tab.input_value("#rules")
    inside = int(re.search(r"# (\d+) of the rows", text)[1])
    assert 0 < inside == parse_rules(text).apply(X).sum() and len(text) < 3000


def test_a_notebook_shows_the_page_in_a_frame(visit, mixed):
    tab = visit(type(mixed[2])('<link rel="icon" href="data:,">' + mixed[2]._repr_html_()))
    inside = tab.frame_locator("iframe")
    # The frame may start touring before the browser has passed on our wish for reduced motion.
    seen = set()
    for _ in range(2):
        inside.locator("#play").click()
        seen.add(inside.locator("#status").inner_text().split()[0])
    assert seen == {"Touring.", "Paused."}


@pytest.mark.parametrize(
    "X, y", [([[0, 1], [1, 0]], "ab"), ([[0, 1, 2], [1, 0, 2], [2, 2, 5]], "aaa")]
)
def test_tiny_tables(visit, X, y):
    assert np.isfinite(frame(visit(tour(X, list(y))))).all()


@pytest.mark.parametrize(
    "X, y, options, message",
    [
        ([[0, 1], [1, 1]], [0, 1], {}, "two columns that vary"),
        ([[0, 1], [1, 0]], None, {}, "labels y, or a model"),
        ([[0, 1]], [0], {}, "at least 2 rows"),
        ([[0, 1], [1, 0]], [0, 1], {"max_rows": 0}, "max_rows"),
    ],
)
def test_bad_tables(X, y, options, message):
    with pytest.raises(PolycarveError, match=message):
        tour(X, y, **options)
