"""Time the pictures and pages on generated data. Needs Chromium on PATH.

Usage: python benchmarks/pictures.py
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from measuring import table, timed
from playwright.sync_api import sync_playwright
from sklearn.datasets import make_blobs

from polycarve import plot
from polycarve.plot.canvas import detached_axes, render
from polycarve.report import report, tour

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from chromium import Chromium  # noqa: E402
from nets import random_net, random_rows  # noqa: E402

GRID = 500  # a side; about one cell a pixel

FRAMES = 60
WINDOW = {"width": 1280, "height": 800}

# Lets the tour play so many frames, then holds it.
PLAY = """frames => new Promise(done => {
  window.request ??= requestAnimationFrame.bind(window);
  window.requestAnimationFrame = tick => {
    window.held = tick;
    if (frames--) request(tick);
    else done();
  };
  if (window.held) requestAnimationFrame(held);
})"""

# The usual way to draw the same number of points.
ARCS = """([frames, rows]) => {
  const { width, height } = document.getElementById("points");
  const pen = new OffscreenCanvas(width, height).getContext("2d");
  while (frames--) {
    pen.clearRect(0, 0, width, height);
    for (let i = 0; i < rows; i++) {
      pen.fillStyle = i % 2 ? "#0072b2d9" : "#e69f00d9";
      pen.beginPath();
      pen.arc(Math.random() * width, Math.random() * height, 1.6 * devicePixelRatio, 0, 7);
      pen.fill();
    }
    pen.getImageData(0, 0, 1, 1);
  }
}"""


def page_time(tab, script, argument):
    """Return the CPU time of the page's main thread, in ms, while a script runs."""
    session = tab.context.new_cdp_session(tab)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def clock():
        metrics = session.send("Performance.getMetrics")["metrics"]
        return next(m["value"] for m in metrics if m["name"] == "ThreadTime")

    start = clock()
    tab.evaluate(script, argument)
    return 1000 * (clock() - start)


def least(job):
    return min(timed(job)[1] for _ in range(2))


def on_a_grid(net):
    x, y = np.meshgrid(*[np.linspace(-3.3, 3.3, GRID)] * 2)
    labels = net.predict_index(np.c_[x.ravel(), y.ravel()]).reshape(x.shape)
    ax = detached_axes()
    ax.contourf(x, y, labels, np.arange(4) - 0.5)
    return render(ax, "png")


def region_row(combine, rules):
    net = random_net(1, combine, numbers=2, categories=0, regions=rules, planes=rules)
    ours = least(lambda: render(plot.regions(net, ax=detached_axes()), "png"))
    grid = least(lambda: on_a_grid(net))
    return combine, rules, f"{ours:.2f}", f"{grid:.2f}", f"{ours / grid:.1f}"


def report_row(rows):
    net = random_net(1, numbers=12, categories=0, regions=20, planes=30)
    X = random_rows(net, rows)
    y = net.predict(X)
    report(net, X[:100], y[:100])  # the imports and the fonts
    page, seconds = timed(report, net, X, y)
    return f"{rows:,}", f"{seconds:.1f}", f"{len(page.html) / 1e6:.2f}"


def tour_row(playwright, folder, axes, density):
    X, y = make_blobs(20_000, axes, centers=26, cluster_std=4, random_state=0)
    page, seconds = timed(tour, X, np.char.add("class ", y.astype(str)))
    page.save(folder / "tour.html")
    browser = Chromium(playwright, device_scale_factor=density)
    tab = browser.open(folder / "tour.html", WINDOW, reduced_motion="no-preference")
    tab.evaluate(PLAY, 20)
    ours = page_time(tab, PLAY, FRAMES) / FRAMES
    plain = page_time(tab, ARCS, [10, len(X)]) / 10
    browser.close()
    figures = seconds, len(page.html) / 1e6, ours, plain
    return axes, density, *(f"{figure:.1f}" for figure in figures), f"{ours / plain:.2f}"


if __name__ == "__main__":
    table(
        "Regions",
        ["Net", "Rules", "Exact polygons (s)", "Grid (s)", "Ratio"],
        [
            region_row(*case)
            for case in [("first", 20), ("first", 500), ("vote", 20), ("vote", 500)]
        ],
    )
    table(
        "The report",
        ["Rows", "Report (s)", "File (MB)"],
        [report_row(rows) for rows in (1_000, 1_000_000)],
    )
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        table(
            "The tour",
            ["Axes", "Pixel density", "Build (s)", "File (MB)", "Frame (ms)", "Arcs (ms)", "Ratio"],
            [tour_row(playwright, Path(folder), *case) for case in [(16, 1), (16, 2), (100, 1)]],
        )
