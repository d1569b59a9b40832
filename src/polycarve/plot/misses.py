"""A regressor's misses: predicted against actual, and residuals."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, LogNorm

from polycarve.errors import PolycarveError
from polycarve.model.net import as_net
from polycarve.plot import canvas, marks
from polycarve.plot.palette import COLOURS, INK, MUTED
from polycarve.plot.rows import read_rows

_BANDS = 10  # of the prediction, in each of which the spread is measured
_LEAST_IN_BAND = 40  # rows
_MOST_SQUARES = 30  # along an axis
_MOST_HIDDEN = 0.15  # of the rows, in squares that hold too few to be drawn
_SHARES = (0.1, 0.5, 0.9)
_DENSITY = LinearSegmentedColormap.from_list(
    "density", [canvas.tint(COLOURS[0], s) for s in (0.2, 1)]
)


def predicted(model: Any, X: Any, y: Any, *, pooled: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a regressor's predictions against the actual values.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X, y : table and numbers
    pooled : bool
        Shade squares by their count of rows, so that no single row shows.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    given, actual, target = _values(model, X, y)
    ends = [marks.span(marks.trimmed(values, pooled)) for values in (given, actual)]
    limits = np.array([(np.min(ends), np.max(ends))] * 2)
    ax = canvas.prepare(ax)
    note = _draw(ax, given, actual, limits, pooled)
    ax.plot(*limits, color=MUTED, lw=0.8, ls=(0, (4, 3)))
    canvas.name_axes(ax, f"predicted {target}", f"actual {target}")
    canvas.heading(ax, "Predicted against actual", "A row on the diagonal is exactly right.", note)
    return ax


def residuals(model: Any, X: Any, y: Any, *, pooled: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a regressor's residuals, the actual values less the predictions, against the latter.

    A curve in the middle line shows what the model has not learnt, and a funnel shows where it
    is less sure. The parameters are those of `predicted`.
    """
    given, actual, target = _values(model, X, y)
    missed = actual - given
    across, up = (marks.trimmed(values, pooled) for values in (given, missed))
    ax = canvas.prepare(ax)
    note = _draw(ax, given, missed, np.array([marks.span(across), marks.span(up, 0.0)]), pooled)
    ax.axhline(0, color=MUTED, lw=0.8, ls=(0, (4, 3)))
    notes = ["Above the dashed line, the model predicts too little.", note]
    if (count := min(_BANDS, len(given) // _LEAST_IN_BAND)) > 1:
        bands = np.array_split(np.argsort(given, kind="stable"), count)
        middles = [given[band].mean() for band in bands]
        spreads = np.transpose([np.quantile(missed[band], _SHARES) for band in bands])
        for line, width in zip(spreads, (0.7, 1.6, 0.7), strict=True):
            ax.plot(middles, line, color=INK, lw=width)
        notes[0] += " The solid lines are the median miss and the middle 80% of the misses."
    canvas.name_axes(ax, f"predicted {target}", "actual less predicted")
    canvas.heading(ax, "Residuals", *notes)
    return ax


def _values(model: Any, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, str]:
    """Return the predictions and the targets of the rows that have one, and the target's name."""
    net = as_net(model)
    if not net.is_regressor:
        raise PolycarveError("This picture is for a model of a number. Draw its calibration.")
    data = read_rows(net, X, y)
    if data.actual is None or np.isnan(data.actual).all():
        raise PolycarveError("This picture needs the true values. Pass X and y.")
    known = ~np.isnan(data.actual)
    target = (net.training and net.training.target) or "value"
    return net.predict(data.cells, encoded=True)[known], data.actual[known], target


def _draw(ax: Axes, x: np.ndarray, y: np.ndarray, limits: np.ndarray, pooled: bool) -> str:
    """Draw the rows, and return a note on them."""
    ax.set(xlim=limits[0], ylim=limits[1])
    canvas.number_ticks(ax.xaxis)
    canvas.number_ticks(ax.yaxis)
    if not pooled:
        visible = np.flatnonzero(marks.within(np.c_[x, y], limits))
        kept = np.random.default_rng(0).permutation(visible)[: marks.MAX_POINTS]
        ax.scatter(x[kept], y[kept], marks.area(len(kept)), COLOURS[0], alpha=0.5, linewidths=0)
        return marks.rows_note(len(x), len(visible), pooled)
    for bins in range(int(np.clip(np.sqrt(len(x)), 4, _MOST_SQUARES)), 3, -1):
        counts, across, up = np.histogram2d(x, y, bins, limits)
        few = counts < marks.SMALLEST_GROUP
        if counts[few].sum() <= _MOST_HIDDEN * len(x):
            break
    counts[few] = 0
    i, k = np.nonzero(counts)
    squares = np.stack([across[np.c_[i, i + 1, i + 1, i]], up[np.c_[k, k, k + 1, k + 1]]], axis=-1)
    depth = LogNorm(marks.SMALLEST_GROUP, max(counts.max(), 2 * marks.SMALLEST_GROUP))
    drawn = PolyCollection(list(squares), array=counts[i, k], cmap=_DENSITY, norm=depth, ec="face")
    ax.add_collection(drawn, autolim=False)
    note = f"Each square pools {marks.SMALLEST_GROUP} or more rows, and darker ones hold more."
    hidden = len(x) - counts.sum()
    return f"{note} Not shown: {canvas.counted(hidden, 'row')}." if hidden else note
