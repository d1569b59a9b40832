"""Error against size, and predicted against observed probability."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullLocator, PercentFormatter, StrMethodFormatter

from polycarve.errors import PolycarveError, check_choice
from polycarve.model.arguments import row_weights
from polycarve.model.net import as_net
from polycarve.plot import canvas
from polycarve.plot.marks import SMALLEST_GROUP
from polycarve.plot.palette import COLOURS, FAINT, INK, MUTED
from polycarve.plot.rows import read_rows

_MEASURES = {"error": "held-out error", "log_loss": "held-out log-loss"}


def path(model: Any, *, measure: str = "error", ax: Axes | None = None) -> Axes:
    """Draw the held-out error at each size that the learner tried, and mark the model's size.

    Parameters
    ----------
    model : fitted estimator, or a net that was fitted
    measure : {"error", "log_loss"}
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    check_choice("measure", measure, _MEASURES)
    points = getattr(model, "path_", None) or (net.training and net.training.path)
    if not points:
        raise PolycarveError("This model has no size path. Only a fitted model stores one.")
    sizes, scores = np.array(sorted((max(p.size, 1), getattr(p, measure)) for p in points)).T
    ax = canvas.prepare(ax)
    ax.plot(sizes, scores, "o-", color=COLOURS[0], ms=4.5, lw=1.6, mec="white", mew=0.5)
    size = max(net.size, 1)
    ax.axvline(size, color=COLOURS[5], lw=1.2, ls=(0, (4, 3)))
    late = size**2 > sizes[0] * sizes[-1]
    ax.annotate(
        f"this model: {net.size}",
        (size, 1),
        (-5 if late else 5, -3),
        ax.get_xaxis_transform(),
        "offset points",
        ha="right" if late else "left",
        va="top",
        size=9,
        color=INK,
    )
    ax.set_xscale("log")
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 3) if sizes[-1] > 300 else (1, 2, 5)))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    ax.xaxis.set_minor_locator(NullLocator())
    if measure == "error":
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.set_ylim(0, 1.15 * scores[np.isfinite(scores)].max(initial=0) or 0.01)
    ax.grid(axis="y", color=FAINT, lw=0.5, alpha=0.6)
    canvas.name_axes(ax, "size (stored numbers)", _MEASURES[measure])
    canvas.heading(ax, f"{measure.capitalize().replace('_', '-')} against size")
    return ax


def calibration(
    model: Any, X: Any, y: Any, sample_weight: Any = None, *, ax: Axes | None = None
) -> Axes:
    """Draw how often things happen against the probability that the model gives them.

    With two classes this is the second class; with more, the predicted class. Rows are pooled
    in ten bins of probability, each with a 95% Wilson interval. A bin of under 5 is left out.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X, y : table and labels
    sample_weight : array-like of shape (rows,), optional
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = as_net(model)
    data = read_rows(net, X, y)
    if y is None and X is not data:
        raise PolycarveError("Calibration needs the true labels. Pass X and y.")
    binary = len(net.classes) == 2
    rows = np.arange(len(data.cells))
    event = np.ones_like(rows) if binary else net.predict_index(data.cells, encoded=True)
    claimed = net.predict_proba(data.cells, encoded=True)[rows, event]
    bins = np.minimum(claimed * 10, 9).astype(int)
    weights = row_weights(sample_weight, len(rows))
    parts = weights > 0, weights, weights**2, weights * claimed, weights * (data.labels == event)
    sums = np.array([np.bincount(bins, part, 10) for part in parts])
    total, squares, said, seen = sums[1:, sums[0] >= SMALLEST_GROUP]
    said, seen = said / total, seen / total
    n, z = total**2 / squares, 1.96  # Kish's effective count of weighted rows
    middle = (n * seen + z**2 / 2) / (n + z**2)
    half = z * np.sqrt(n * seen * (1 - seen) + z**2 / 4) / (n + z**2)

    ax = canvas.prepare(ax)
    ax.plot([0, 1], [0, 1], color=MUTED, lw=0.8, ls=(0, (4, 3)))
    ax.vlines(said, middle - half, middle + half, color=COLOURS[0], lw=1.2, alpha=0.6)
    sizes = 15 + 130 * total / total.max(initial=0)
    ax.scatter(said, seen, sizes, COLOURS[0], edgecolors="white", zorder=3)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.03, 1.03))
    for ruler in (ax.xaxis, ax.yaxis):
        ruler.set_major_formatter(PercentFormatter(1))
    subject = str(net.classes[1]) if binary else "the predicted class"
    canvas.name_axes(ax, f"probability given to {subject}", "share observed")
    note = "Dot area follows the rows; bars are 95% intervals." if len(n) else "Too few rows."
    canvas.heading(ax, "Calibration", note)
    return ax
