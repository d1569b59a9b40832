"""The tour as a new user meets it: a model's rules, and regions drawn by hand."""

import re

import numpy as np
import pytest
from matplotlib.path import Path
from pages import PHONE, in_both_browsers, incomes, pasted

from polycarve import parse_rules
from polycarve.cli import main
from polycarve.plot.rows import read_rows, sample
from polycarve.report import Page, tour

pytestmark = in_both_browsers

# Where each row is drawn in the window, whether it is coloured, and whether the overlay shades it.
DRAWN = """async () => {
  do await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
  while (state.trip);
  const overlay = document.getElementById("overlay"), box = overlay.getBoundingClientRect();
  const { data } = overlay.getContext("2d").getImageData(0, 0, overlay.width, overlay.height);
  return [...scatter.x].map((_, i) => {
    const x = box.width / 2 + state.zoom * (scatter.x[i] - state.middle[0]);
    const y = box.height / 2 - state.zoom * (scatter.y[i] - state.middle[1]);
    const seen = x > 0 && y > 0 && x < box.width && y < box.height;
    const pixel = Math.floor(y * overlay.height / box.height) * overlay.width
      + Math.floor(x * overlay.width / box.width);
    return [box.x + x, box.y + y, state.forward[i], seen ? data[4 * pixel + 3] : -1];
  });
}"""
SHADE = 0x26  # the opacity of a region


def opened(visit, X, y, net=None, **options):
    """Open a tour whose state the test can read, and give each row's place in its arrays."""
    start, end = tour(X, y, net).html.rsplit("</script>", 1)
    tab = visit(
        Page(f"{start}Object.assign(window, {{ state, scatter }});</script>{end}"), **options
    )
    labels = np.unique(y, return_inverse=True)[1] if net is None else read_rows(net, X, y).labels
    order = np.argsort(sample(labels, len(labels)))
    return tab, lambda: np.array(tab.evaluate(DRAWN))[order]


def trace(tab, trail):
    tab.mouse.move(*trail[0])
    tab.mouse.down()
    for point in trail:
        tab.mouse.move(*point)
    tab.mouse.up()


def loop(centre, radius, turns=0.98, wobble=0.0):
    angles = np.linspace(0, 2 * np.pi * turns, 36)
    radii = radius * (1 + wobble * np.sin(5 * angles) + 0.02 * angles)
    return (centre + radii[:, None] * np.c_[np.cos(angles), np.sin(angles)]).round().tolist()


def focused(tab):
    return tab.evaluate("document.activeElement.id")


@pytest.fixture(scope="module")
def rare():
    """A rare class that is five times as common in the middle, yet outnumbered there too."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 2))
    chance = np.where(np.hypot(*X.T) < 0.8, 0.35, 0.03)
    return X, np.where(rng.random(1200) < chance, "fraud", "fine")


def test_the_coloured_rows_in_the_shade_are_the_rule_of_four_conditions(visit):
    net, X, y = incomes()
    tab, drawn = opened(visit, X, y, net)
    views = tab.evaluate("[...document.querySelectorAll('#rule-view option')].map(o => o.value)")
    tab.select_option("#rule-view", views[2])
    _, _, coloured, opacity = drawn().T
    own, clear = net.apply(X) == 2, np.isin(opacity, (0, SHADE))  # not under a dashed line
    assert len(net.regions[1].conditions) == 4 and clear[own].mean() > 0.9
    assert (((opacity == SHADE) & (coloured == 1)) == own)[clear].all()
    assert (opacity == SHADE).sum() > own.sum() and not coloured[net.apply(X) == 1].any()
    status = tab.inner_text("#status")
    assert f"the {own.sum()} rows of rule 2" in status and "Not drawn: " in status


def test_a_rule_in_a_long_tail_opens_in_view_and_spread_keeps_each_row_on_its_side(visit):
    net, X, y = incomes()
    tab, drawn = opened(visit, X, y, net)
    tab.select_option(
        "#rule-view", tab.evaluate("document.querySelectorAll('#rule-view option')[1].value")
    )
    own, still = net.apply(X) == 1, drawn()
    assert tab.input_value("#spread") == "0"
    assert (
        own.sum() > 5 and (still[own, 3] > 0).mean() > 0.85 and (still[~own, 3] == 0).mean() > 0.99
    )
    tab.fill("#spread", "60")
    shaken = drawn()
    assert np.linalg.norm(shaken[:, :2] - still[:, :2], axis=1).mean() > 10
    assert (
        shaken[own, 0].min() > shaken[~own, 0].max() or shaken[own, 0].max() < shaken[~own, 0].min()
    )
    assert not (shaken[~own, 3] == SHADE).any() and not (shaken[own, 3] == 0).any()


@pytest.mark.parametrize("turns", [0.98, 1.12])
def test_a_traced_loop_keeps_its_rows_and_takes_the_class_that_it_is_rich_in(visit, rare, turns):
    X, y = rare
    tab, drawn = opened(visit, X, y)
    tab.click("#draw")
    places = drawn()[:, :2]
    trail = loop(np.median(places, axis=0), 55, turns, wobble=0.06)
    trace(tab, trail)
    net = parse_rules(tab.input_value("#rules"))
    inside = net.apply(X) > 0
    # Where the line passes twice, a row between the two passes is neither in nor out.
    count = round(len(trail) / max(turns, 1))
    first, last = (Path(turn).contains_points(places) for turn in (trail[:count], trail[-count:]))
    assert (first & last).sum() > 130 and (inside == first)[first == last].all()
    assert np.mean(y[inside] == "fraud") < 0.5
    assert (net.predict(X) == np.where(inside, "fraud", "fine")).all()
    assert f"holds {inside.sum()} rows" in tab.inner_text("#status")


def test_copied_rules_are_a_model_for_every_command(visit, rare, tmp_path, monkeypatch, capsys):
    X, y = rare
    tab, drawn = opened(visit, X, y, viewport=PHONE)
    assert tab.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    tab.click("#draw")
    trace(tab, loop(np.median(drawn()[:, :2], axis=0), 35)[::3])
    tab.click("#copy")
    assert tab.inner_text("#copy") == "Copied"
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rules.txt").write_text(text := pasted(tab))
    assert text == tab.input_value("#rules")
    lines = (f"{a!r},{b!r},{label}" for (a, b), label in zip(X.tolist(), y, strict=True))
    (tmp_path / "data.csv").write_text("\n".join(["x0,x1,y", *lines]))
    assert main(["score", "rules.txt", "data.csv", "--target", "y"]) == 0
    right = sum(map(int, re.findall(r"(\d+) right", text)))
    assert f"{right / len(y):.2%}" in capsys.readouterr().out
    assert main(["plot", "rules.txt", "-o", "out.svg"]) == 0


def test_a_region_is_drawn_and_removed_by_keyboard_alone(visit, rare):
    X, y = rare
    tab, drawn = opened(visit, X, y)

    def press(*keys):
        for key in keys:
            tab.keyboard.press(key)

    tab.focus("#draw")
    press("Enter")
    assert focused(tab) == "overlay"
    press("Enter", *["ArrowRight"] * 8, "Enter", "ArrowDown", "ArrowDown", "Enter", "Backspace")
    press(*["ArrowUp"] * 10, "Enter")
    places = drawn()[:, :2]
    box = tab.evaluate("document.getElementById('overlay').getBoundingClientRect()")
    middle = np.array([box["x"] + box["width"] / 2, box["y"] + box["height"] / 2])
    press("Shift+Tab")
    assert focused(tab) == "close"
    press("Enter")
    assert focused(tab) == "label"
    triangle = Path(middle + [(0, 0), (80, 0), (80, -80)]).contains_points(places)
    assert triangle.sum() > 20
    assert ((parse_rules(tab.input_value("#rules")).apply(X) > 0) == triangle).all()
    press("Tab", "Tab", "Tab")
    assert focused(tab) == "undo"
    press("Enter")
    assert focused(tab) == "draw" and "No region is left" in tab.inner_text("#status")
    press("Enter", "Enter", "Escape")
    assert focused(tab) == "draw" and "cancelled" in tab.inner_text("#status")


def test_regions_outlive_a_reload_and_the_status_stays_true(visit, rare):
    X, y = rare
    tab, drawn = opened(visit, X, y)
    middle, statuses = np.median(drawn()[:, :2], axis=0), []
    for shift, radius in (((0, 0), 50), ((130, 0), 40), ((0, 0), 20), ((-370, -240), 15)):
        tab.click("#draw")
        trace(tab, loop(middle + shift, radius)[::5])
        statuses.append(tab.inner_text("#status"))
    assert [status[:8] for status in statuses[:2]] == ["Region 1", "Region 2"]
    assert "Earlier regions take all" in statuses[2] and "There are no rows" in statuses[3]
    text = tab.input_value("#rules")
    assert "# 0 of" not in text
    tab.reload()
    assert tab.input_value("#rules") == text and "2 regions" in tab.inner_text("#status")
    assert (drawn()[:, 3] == SHADE).sum() > 100
    tab.click("#undo")
    assert tab.inner_text("#status") == f"Removed. {statuses[0]}"
