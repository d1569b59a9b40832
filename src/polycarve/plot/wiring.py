"""The parts of a network's diagram: units, arcs and their labels."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.terms import Input
from polycarve.plot import canvas
from polycarve.plot.palette import COLOURS, INK, MUTED

MAX_ARCS = 20_000
_PLUS, _MINUS, _FIRING = COLOURS[0], COLOURS[5], "#ffd466"


def check_arcs(count: int) -> None:
    """Refuse a net too large to draw."""
    if count > MAX_ARCS:
        raise PolycarveError(
            f"This net has {count:,} arcs, and a diagram holds {MAX_ARCS:,}. Draw a smaller net."
        )


def blank(ax: Axes | None) -> Axes:
    """Return axes with no frame."""
    ax = canvas.prepare(ax)
    ax.set_axis_off()
    return ax


def number(value: float) -> str:
    """Write a weight in about three digits."""
    return canvas.number(value, digits=3)


def write(
    ax: Axes,
    words: str,
    at: np.ndarray,
    shift: tuple[float, float],
    size: float,
    align: str = "center",
    shade: str = INK,
) -> None:
    """Write words, which are already fitted, at a shift in points from a place."""
    ax.annotate(
        words,
        (at[0], at[1]),
        shift,
        textcoords="offset points",
        ha=align,
        va="center",
        size=size,
        color=shade,
        annotation_clip=False,
        bbox={"fc": "white", "lw": 0, "pad": 0.5, "alpha": 0.85} if shift[1] else None,
        zorder=5,
    )


def layer(
    ax: Axes, places: np.ndarray, pitch: float, bits: np.ndarray, names: Sequence[str], last: bool
) -> float:
    """Draw units `pitch` points apart, and return their size. Only the `last` have long names."""
    size = min(0.75 * pitch, 32)
    units(ax, places, size, bits)
    for name, at in zip(names, places, strict=True):
        if 0 < len(name) <= 4 and size >= 10:
            write(ax, name, at, (0, 0), min(10, 0.55 * size, 1.3 * size / len(name)))
        elif last and pitch > 7:
            write(ax, name, at, (size / 2 + 4, 0), min(9, pitch), "left")
    return size


def name_layers(ax: Axes, titles: Iterable[tuple[int, str]]) -> None:
    """Write titles under some layers, given by depth."""
    for depth, title in titles:
        write(ax, title, np.array([depth, 0]), (0, -10), 8.5, shade=MUTED)


def layout(ax: Axes, counts: Sequence[int]) -> tuple[list[np.ndarray], list[float]]:
    """Return each layer's places, shape (units, 2), and the points from one unit to the next."""
    places = [
        np.c_[np.full(count, depth), 1 - (np.arange(count) + 0.5) / max(count, 1)]
        for depth, count in enumerate(counts)
    ]
    width, height = 72 * canvas.inches(ax)
    ax.set(xlim=(-0.06 * (len(counts) - 1), 1.08 * (len(counts) - 1)), ylim=(0, 1))
    return places, [min(height / max(count, 1), 0.6 * width / len(counts)) for count in counts]


def inputs(ax: Axes, names: list[str], places: np.ndarray, pitch: float) -> None:
    """Draw the inputs, with their names if there is room."""
    ax.scatter(places[:, 0], places[:, 1], min(0.5 * pitch, 8) ** 2, INK, marker="s", zorder=3)
    for name, at in zip(names, places, strict=True) if pitch > 5 else ():
        write(ax, name, at, (-8, 0), min(9, 0.9 * pitch), "right")


def reading(net: PolytopeNet, source: Input, row: np.ndarray) -> str:
    """Return what to write after an input's name, for one encoded row."""
    value = source.read_one(net.columns[source.column], row[source.column])
    if source.is_indicator:
        return ": yes" if value else ": no"
    return f" = {number(value)}"


def arcs(ax: Axes, ends: np.ndarray, weights: np.ndarray, quiet: Any, written: bool) -> None:
    """Draw arcs by the sign of their weights. Those that are `quiet` carry no signal."""
    if not len(ends):
        return
    shades = [_PLUS if weight > 0 else _MINUS for weight in weights]
    lines = LineCollection(list(ends), colors=shades, lw=np.clip(8 / np.sqrt(len(ends)), 0.3, 1.3))
    lines.set_linestyle(["-" if weight > 0 else "--" for weight in weights])
    lines.set_alpha((np.where(quiet, 0.22, 0.9) * np.ones(len(ends))).tolist())
    ax.add_collection(lines, autolim=False)
    box = {"boxstyle": "round,pad=0.15", "fc": "white", "lw": 0}
    for k, weight in enumerate(weights if written else ()):
        # Each weight goes where its arc is clearest of the others.
        spots = ends[:, :1] + np.array([[0.55], [0.7], [0.4], [0.8]]) * np.diff(ends, axis=1)
        gaps = np.abs(np.delete(spots, k, axis=0) - spots[k])[..., 1]
        x, y = spots[k, gaps.min(axis=0, initial=0.07).argmax()]
        ax.text(x, y, number(weight), size=8, color=INK, ha="center", va="center", bbox=box)


def units(ax: Axes, places: np.ndarray, size: float, bits: np.ndarray) -> None:
    """Draw units, lit where they fire."""
    fires = bits > 0
    edge = np.where(fires, 2.0, 0.8) * min(1, size / 14)
    fills = [_FIRING if bit else "white" for bit in fires]
    ax.scatter(
        places[:, 0],
        places[:, 1],
        size**2,
        fills,
        edgecolors=INK,
        linewidths=edge.tolist(),
        zorder=3,
        clip_on=False,
    )


def finish(ax: Axes, title: str, lit: bool, note: str = "") -> None:
    """Add the legend and the title."""
    handles = [Line2D([], [], color=_PLUS), Line2D([], [], color=_MINUS, ls="--")]
    if lit:
        handles.append(Line2D([], [], marker="o", ls="", ms=8, mfc=_FIRING, mec=INK, mew=1.5))
    ax.legend(
        handles,
        ["positive weight", "negative weight", "fires"][: len(handles)],
        loc="upper center",
        bbox_to_anchor=(0.5, -0.05),
        ncols=3,
        frameon=False,
        fontsize=8,
        labelcolor=MUTED,
    )
    canvas.heading(ax, title, note)
