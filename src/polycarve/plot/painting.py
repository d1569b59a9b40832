"""Paints a slice: its regions and planes, the rows on it, and its axes."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator

from polycarve.plot import canvas, marks, polygons
from polycarve.plot.palette import INK, MUTED, colour
from polycarve.plot.rows import Rows, sample
from polycarve.plot.slices import Slice, Tile

_LEAST_ROOM = 0.02  # round a label, as a share of the picture
_MOST_PLANES = 40  # more whole planes than this are a mesh that hides the regions


def paint(ax: Axes, view: Slice, data: Rows, pooled: bool, legend: bool) -> str:
    """Draw the slice and the rows, and return a note on the rows."""
    tiles = view.tiles()
    labels = {tile.label for tile in tiles}
    for k in sorted(labels):
        # One path a class: separate patches would show seams where they meet.
        rings = [np.concatenate([t.corners, t.corners[:1]]) for t in tiles if t.label == k]
        codes = [[Path.MOVETO, *[Path.LINETO] * (len(r) - 2), Path.CLOSEPOLY] for r in rings]
        path = Path(view.scale(np.concatenate(rings)), np.concatenate(codes))
        ax.add_artist(PathPatch(path, fc=canvas.tint(colour(k)), lw=0, zorder=0, gid=f"class-{k}"))
    planes, rules, borders = view.edges()
    for segments, style in (
        (planes * (len(planes) <= _MOST_PLANES), {"lw": 0.5, "ls": (0, (5, 4)), "alpha": 0.35}),
        (rules, {"lw": 0.7, "alpha": 0.6}),
        (borders, {"lw": 1.3 if len(borders) < 100 else 0.7, "zorder": 4, "capstyle": "round"}),
    ):
        lines = LineCollection([view.scale(segment) for segment in segments], color=INK)
        lines.set(**style)
        ax.add_collection(lines, autolim=False)
    note = _draw_rows(ax, view, data, pooled)
    _name_tiles(ax, view, tiles)
    if legend:
        canvas.class_legend(ax, data.classes, sorted(labels.union(np.unique(data.labels).tolist())))
    _frame(ax, view)
    return note


def _name_tiles(ax: Axes, view: Slice, tiles: list[Tile]) -> None:
    """Write each rule's number, or with many classes each class, where it has most room."""
    net = view.net
    by_class = len(net.classes) > 7 or net.combine == "vote"
    drawn = [np.asarray(c.get_offsets()) for c in ax.collections if isinstance(c, PathCollection)]
    rows = view.unit(np.concatenate([np.empty((0, 2)), *drawn]))
    best: dict[int, tuple[float, np.ndarray]] = {}
    for tile in tiles:
        if min(max(along) - min(along) for along in tile.corners.T.tolist()) < 2 * _LEAST_ROOM:
            continue
        centre = polygons.area_and_centre(tile.corners)[1]
        key, space = tile.label if by_class else tile.rule, polygons.room(tile.corners, centre)
        if space > best.get(key, (_LEAST_ROOM,))[0]:
            best[key] = space, tile.corners
    box = {"boxstyle": "round,pad=0.25,rounding_size=0.6", "fc": "white", "ec": MUTED, "lw": 0.5}
    for key, (space, corners) in best.items():
        name = net.classes[key] if by_class else key or "otherwise"
        if name != "otherwise" or space > 0.05:
            width = min(20, int(250 * space), int(55 * np.ptp(corners[:, 0])))
            text = canvas.fit(name, max(9, width))
            x, y = view.scale(polygons.clearing(corners, rows))
            ax.text(x, y, text, size=8, ha="center", va="center", color=INK, bbox=box, zorder=5)


def _draw_rows(ax: Axes, view: Slice, data: Rows, pooled: bool) -> str:
    points = view.place(data.cells)
    visible = np.flatnonzero(marks.within(points, view.limits))
    note = marks.rows_note(len(points), len(visible), pooled)
    if pooled:
        steps = [len(a.codes) or count for a, count in zip(view.axes, (12, 8), strict=True)]
        bins = view.unit(points[visible]) * steps
        marks.pies(ax, points[visible], data.labels[visible], bins, steps)
        return note
    chosen = visible[sample(data.labels[visible], marks.MAX_POINTS)]
    points, data = points[chosen], data.take(chosen)
    here, there = (view.net.predict_index(c, True) for c in (view.project(data.cells), data.cells))
    marks.scatter(ax, _spread(view, points, here), data.labels, here != there)
    return "Pale rows get another label from their other columns. " * any(here != there) + note


def _spread(view: Slice, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Spread rows over their bands and round whole numbers, but never into another class."""
    steps = np.zeros_like(points)
    for a, axis in enumerate(view.axes):
        if axis.codes or axis.column is None or marks.is_coarse(points[:, a]):
            steps[:, a] = marks.jitter(len(points), a)
    for shrink in (-1, 0.5, -1, 0) if steps.any() else ():
        steps[view.decide(view.unit(points + steps))[:, 0] != labels] *= shrink
    return points + steps


def _frame(ax: Axes, view: Slice) -> None:
    names = []
    for axis, ruler, line in zip(
        view.axes, (ax.xaxis, ax.yaxis), (ax.axvline, ax.axhline), strict=True
    ):
        column = None if axis.column is None else view.net.columns[axis.column]
        names.append(column.name if column else "")
        if column is None or axis.codes:
            slant = (
                ruler is ax.xaxis and len(axis.names) * max(map(len, axis.names), default=0) > 50
            )
            words = [
                canvas.fit(name, 16, 1 if slant or len(axis.names) > 8 else 2)
                for name in axis.names
            ]
            style: dict[str, Any] = (
                {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slant else {}
            )
            ruler.set_ticks(range(len(words)), words, **style)
            for band in range(1, len(words)):
                line(band - 0.5, color="white", lw=1.5, zorder=1)
        elif column.date:
            canvas.date_ticks(ruler)
        elif column.integer:
            ruler.set_major_locator(MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
    ax.set(xlim=view.axes[0].limits, ylim=view.axes[1].limits)
    canvas.name_axes(ax, *names)


def ring_rows(ax: Axes, view: Slice, rows: list[np.ndarray]) -> np.ndarray:
    """Ring the rows, each in the colour of its label, and return where they lie."""
    cells = np.reshape(rows, (-1, len(view.row)))
    points = view.place(cells)
    for (x, y), k in zip(points, view.net.predict_index(cells, encoded=True), strict=True):
        ax.plot(x, y, "o", ms=9, mfc=colour(k), mec=INK, mew=1.6, zorder=6)
    return points
