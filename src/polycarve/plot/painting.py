"""Paints a slice: its regions and planes, the rows on it, and its axes."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from polycarve.plot import canvas, marks
from polycarve.plot.axes import Axis
from polycarve.plot.columns import level_name
from polycarve.plot.palette import INK
from polycarve.plot.pies import pies
from polycarve.plot.rows import KeyedRows, sample
from polycarve.plot.slices import Slice
from polycarve.plot.tags import name_areas

_MOST_PLANES = 40  # more whole planes than this are a mesh that hides the regions
_MOST_BOLD = 100  # segments of border


def paint(ax: Axes, view: Slice, data: KeyedRows, pooled: bool, legend: bool) -> str:
    """Draw the slice and the rows, and return a note on the rows."""
    tiles, key = view.tiles(), view.key
    labels = {tile.label for tile in tiles}
    for k in sorted(labels):
        # One path a label: separate patches would show seams where they meet.
        rings = [np.concatenate([t.corners, t.corners[:1]]) for t in tiles if t.label == k]
        codes = [[Path.MOVETO, *[Path.LINETO] * (len(r) - 2), Path.CLOSEPOLY] for r in rings]
        path = Path(view.scale(np.concatenate(rings)), np.concatenate(codes))
        ax.add_artist(PathPatch(path, fc=key.background(k), lw=0, zorder=0, gid=f"class-{k}"))
    edges = view.edges()
    planes = edges.planes if len(edges.planes) <= _MOST_PLANES else []
    bold = len(edges.labels) < _MOST_BOLD and not view.net.is_regressor
    for segments, style in (
        (planes, {"lw": 0.5, "ls": (0, (5, 4)), "alpha": 0.35}),
        (edges.rules, {"lw": 0.7, "alpha": 0.6}),
        (edges.labels, {"lw": 1.3 if bold else 0.6, "zorder": 2.9, "capstyle": "round"}),
    ):
        lines = LineCollection([view.scale(segment) for segment in segments], color=INK)
        lines.set(**style)
        ax.add_collection(lines, autolim=False)
    note = _draw_rows(ax, view, data, pooled)
    name_areas(ax, view)
    if legend:
        shown = sorted(labels.union(np.unique(data.labels).tolist()))
        canvas.side_legend(ax, key.dots(shown), [key.names[k] for k in shown])
    _frame(ax, view)
    return note


def _draw_rows(ax: Axes, view: Slice, data: KeyedRows, pooled: bool) -> str:
    points = view.place(data.cells)
    visible = np.flatnonzero(marks.within(points, view.limits))
    if pooled:
        shown = points[visible]
        grids = zip(view.axes, shown.T, marks.pie_grid(ax), strict=True)
        corner, size = np.transpose([_bins(*grid) for grid in grids])
        bins, grid = (shown - corner) // size, (corner, size)
        drawn = pies(ax, shown, data.labels[visible], view.key, bins, grid)
        return marks.rows_note(len(points), drawn, pooled)
    note = marks.rows_note(len(points), len(visible), pooled)
    chosen = visible[sample(data.labels[visible], marks.MAX_POINTS)]
    points, data = points[chosen], data.take(chosen)
    here = view.key.predict(view.net, view.rows_in_place(points))
    # Most rows of a regressor leave their narrow band, so paling them would say nothing.
    pale = (here != view.key.predict(view.net, data.cells)) & (not view.net.is_regressor)
    marks.scatter(ax, _spread(view, points, here), data.labels, view.key, pale)
    return f"Pale rows get another label from cells not shown. {note}" if pale.any() else note


def _bins(axis: Axis, values: np.ndarray, count: int) -> tuple[float, float]:
    """Return where about `count` bins along an axis start, and their width."""
    low, high = axis.limits
    if axis.codes or axis.column is None:
        return low, 1.0
    width = (high - low) / count
    # Each bin takes as many whole numbers, or the pies would swell and shrink by turns.
    return (np.ceil(low) - 0.5, np.ceil(width)) if marks.is_coarse(values) else (low, width)


def _spread(view: Slice, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Spread rows over their bands and round whole numbers, but never into another label."""
    steps = np.zeros_like(points)
    for a, axis in enumerate(view.axes):
        if axis.codes or axis.column is None or marks.is_coarse(points[:, a]):
            steps[:, a] = marks.jitter(len(points), a)
    for shrink in (-1, 0.5, -1, 0) if steps.any() else ():
        steps[view.label_at(view.unit(points + steps)) != labels] *= shrink
    return points + steps


def _frame(ax: Axes, view: Slice) -> None:
    names = []
    for axis, ruler, line in zip(
        view.axes, (ax.xaxis, ax.yaxis), (ax.axvline, ax.axhline), strict=True
    ):
        if axis.column is None:
            names.append("")
            ruler.set_ticks([])
            continue
        column = view.net.columns[axis.column]
        names.append(column.name)
        if axis.codes:
            canvas.level_ticks(ax, ruler, [level_name(column, code) for code in axis.codes])
            for band in range(1, len(axis.codes)):
                line(band - 0.5, color="white", lw=1.5, zorder=1)
        else:
            canvas.number_ticks(ruler, column.date, column.integer)
    ax.set(xlim=view.axes[0].limits, ylim=view.axes[1].limits)
    canvas.name_axes(ax, *names)


def ring_rows(ax: Axes, view: Slice, rows: list[np.ndarray]) -> np.ndarray:
    """Ring encoded rows, each in the colour of its label, and return where they lie."""
    cells = np.reshape(rows, (-1, len(view.row)))
    points = view.place(cells)
    for (x, y), k in zip(points, view.key.predict(view.net, cells), strict=True):
        ax.plot(x, y, "o", ms=9, mfc=view.key.colour(k), mec=INK, mew=1.6, zorder=6)
    return points
