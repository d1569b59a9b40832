"""The cells into which a net's first layer cuts the plane."""

from collections.abc import Sequence
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from polycarve.circuits.layer import Layer
from polycarve.circuits.threshold import ThresholdNet
from polycarve.circuits.unfold import input_names, plane_layer
from polycarve.errors import PolycarveError
from polycarve.model.net import as_net
from polycarve.plot import canvas, marks, polygons
from polycarve.plot.diagram import as_circuit, gives_sums
from polycarve.plot.key import Key
from polycarve.plot.palette import INK, colour
from polycarve.plot.rows import read_labels, sample
from polycarve.tables.encode import encode
from polycarve.tables.schema import Column
from polycarve.tables.target import infer_classes

_MOST_NAMED = 12  # lines; longer codes would not fit in their cells
_DASHES = ("-", (0, (5, 2)), (0, (1, 1.2)), (0, (6, 2, 1, 2)))
_LINE_COLOURS = ("#d55e00", "#007a59", "#332288")


def cells(
    planes: Any,
    biases: Any = None,
    *,
    X: Any = None,
    y: Any = None,
    limits: Sequence[Sequence[float] | None] | None = None,
    displace: float = 0.0,
    ax: Axes | None = None,
) -> Axes:
    """Draw the cells of an arrangement of lines, each with its binary code.

    A small arrow marks the side on which each unit fires. If the net has later layers, a cell
    takes the colour of the net's output. Codes and names are written for up to 12 lines.

    Parameters
    ----------
    planes : ThresholdNet, PolytopeNet, fitted estimator, or weights of shape (lines, 2)
        A net must have two number inputs.
    biases : array-like of shape (lines,), optional
        Goes with weights.
    X, y : rows and their labels, optional
        Without `y`, rows take the colour of the net's output.
    limits : ((left, right), (bottom, top)), optional
        The default holds the rows, or else the training range, or else every crossing.
    displace : float
        Draw each line this share of the picture towards its firing side, to show lines that
        coincide. The cells stay true.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    net = _read(planes, biases)
    first, layered = net.layers[0], len(net.layers) > 1
    if first.inputs != 2 or net.source and [c.kind for c in net.source.columns] != ["number"] * 2:
        raise PolycarveError("Cells can be drawn for two number inputs only. Use plot.regions.")
    points = np.empty((0, 2)) if X is None else encode([*map(Column, net.input_names)], X)
    box = _limits(net, points[~np.isnan(points).any(axis=1)], limits)
    low, size = box[:, 0], np.ptp(box, axis=1)
    lines = polygons.normalise(np.c_[first.weights * size, first.weights @ low + first.biases])
    window = polygons.rectangle((0, 1), (0, 1))
    tiles = list(polygons.carve(window, lines, [[(j, True)] for j in range(len(lines))], False))
    centres = polygons.centres(tiles)
    codes = centres @ lines[:, :2].T + lines[:, 2] > 0
    outputs = net.predict(low + centres * size).tolist() if layered else []
    labels, classes = _labels(net, outputs, points, y)

    ax = canvas.prepare(ax)
    shades = [classes.index(output) for output in outputs] if layered else _unlike(codes)
    fills = [canvas.tint(colour(k)) for k in shades]
    drawn = PolyCollection([low + tile * size for tile in tiles], fc=fills, ec="face", lw=0.3)
    ax.add_collection(drawn, autolim=False)
    named = len(lines) <= _MOST_NAMED
    for tile, code in zip(tiles if named else (), codes, strict=False):
        spot = polygons.clearing(tile, (points[:500] - low) / size)
        _write_code(ax, net, code, low + spot * size, polygons.room(tile, spot))
    strokes = [
        _line(ax, own, low, size, displace, j if named else None) for j, own in enumerate(lines)
    ]
    handles = strokes if named else []
    names = [_inequality(net, j) for j in range(len(handles))]
    kept = sample(labels, marks.MAX_POINTS)
    marks.scatter(ax, points[kept], labels[kept], Key(classes))
    handles += Key(classes).dots(range(len(classes)))
    names += [f"output {c}" if layered and not net.classes else str(c) for c in classes]
    if handles:
        canvas.side_legend(ax, handles, names, width=28)
    square = 0.8 < size[0] / size[1] < 1.25 and max(map(len, names), default=0) < 25
    ax.set(xlim=box[0], ylim=box[1], aspect="equal" if square else "auto")
    canvas.name_axes(ax, *net.input_names)
    order = net.unit_names[0]
    order = order if len(order) < 6 else (*order[:2], "…", order[-1])
    notes = [f"Each code is ({', '.join(order)})."] if named else []
    if displace:
        notes.append("Lines are drawn a little out of place.")
    notes.append(marks.rows_note(len(points), marks.within(points, box).sum(), False))
    title = f"{canvas.counted(len(lines), 'line')}, {canvas.counted(len(tiles), 'cell')} in view"
    canvas.heading(ax, title, " ".join(notes).strip())
    return ax


def _read(planes: Any, biases: Any) -> ThresholdNet:
    if biases is not None:
        names = [f"h{j + 1}" for j in range(np.size(biases))]
        return ThresholdNet([Layer(planes, biases, names)])
    if isinstance(planes, list | tuple | np.ndarray):
        raise PolycarveError("Weights need their biases: cells(weights, biases).")
    if not gives_sums(planes):
        return as_circuit(planes)
    net = as_net(planes)
    if not net.planes:
        raise PolycarveError("This model has no planes, and so no cells. Use plot.regions.")
    # A score changes within a cell, so there is no output to colour it by.
    return ThresholdNet([plane_layer(net)], input_names=input_names(net), source=net)


def _labels(
    net: ThresholdNet, outputs: list, points: np.ndarray, y: Any
) -> tuple[np.ndarray, tuple]:
    """Return each row's class, and the classes: the net's, or else the values that occur."""
    if net.source and net.source.is_regressor:
        y = None
    if y is None and outputs and len(points):
        y = net.predict(points)
    given = () if y is None or net.classes else infer_classes(y)[0]
    classes = tuple(net.classes) or tuple(dict.fromkeys([*sorted(outputs), *given]))
    if y is None:
        return np.zeros(len(points), int), classes
    return read_labels(classes, y, len(points))


def _write_code(ax: Axes, net: ThresholdNet, code: np.ndarray, at: np.ndarray, room: float) -> None:
    signs, between = ("01", "") if net.convention == "binary" else ("−+", " ")
    word = between.join(signs[int(bit)] for bit in code)
    size = min(11, 900 * room / (len(word) + 1))
    if size >= 4:
        style: dict[str, Any] = {"ha": "center", "va": "center", "family": "monospace"}
        style["bbox"] = {"boxstyle": "round,pad=0.2", "fc": "white", "lw": 0, "alpha": 0.8}
        ax.text(at[0], at[1], word, size=size, color=INK, zorder=5, **style)


def _limits(net: ThresholdNet, points: np.ndarray, given: Any) -> np.ndarray:
    weights, biases = net.layers[0].weights, net.layers[0].biases
    ranges = np.array([(c.low, c.high) for c in net.source.columns] if net.source else None, float)
    if not len(points) and np.isfinite(ranges).all():
        points = ranges.T
    elif not len(points):
        feet = [-b * w / (w @ w) for w, b in zip(weights, biases, strict=True) if w.any()]
        pairs = [list(pair) for pair in combinations(range(len(weights)), 2)]
        meeting = [pair for pair in pairs if np.linalg.cond(weights[pair]) < 1e9]
        crossings = [np.linalg.solve(weights[pair], -biases[pair]) for pair in meeting]
        points = np.array([*feet, *crossings] or [(0, 0)], float)
        reach = 0.4 * np.ptp(points, axis=0).max() or 1.0
        points = np.array([points.min(axis=0) - reach, points.max(axis=0) + reach])
    chosen = marks.read_limits(given)
    return np.array(
        [ends or marks.span(along) for ends, along in zip(chosen, points.T, strict=True)]
    )


def _unlike(codes: np.ndarray) -> list[int]:
    """Colour the cells so that neighbours, whose codes differ in one bit, always differ."""
    return (codes @ (np.arange(codes.shape[1]) % 6 + 1) % 7).tolist()


def _line(
    ax: Axes, line: np.ndarray, low: np.ndarray, size: np.ndarray, displace: float, j: int | None
) -> Line2D:
    """Draw a line in the style of unit `j`, with an arrow to its firing side."""
    ends = polygons.chord(polygons.rectangle((0, 1), (0, 1)), line - (0, 0, displace))
    if j is None:
        return ax.plot(*(low + ends * size).T, color=INK, lw=0.6)[0]
    shade = _LINE_COLOURS[j % 3]
    if len(ends):
        foot = ends[0] + (0.12 + 0.05 * (j % 3)) * (ends[1] - ends[0])
        arrow = {"arrowstyle": "-|>", "color": shade, "lw": 1.2, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", low + (foot + 0.05 * line[:2]) * size, low + foot * size, arrowprops=arrow)
    return ax.plot(*(low + ends * size).T, color=shade, lw=1.6, ls=_DASHES[j % 4])[0]


def _inequality(net: ThresholdNet, j: int) -> str:
    pairs = zip(
        [*net.layers[0].weights[j], net.layers[0].biases[j]], [*net.input_names, ""], strict=True
    )
    terms = [
        f"{'−' if w < 0 else '+'} {'' if abs(w) == 1 and name else f'{abs(w):.3g} '}{name}".strip()
        for w, name in pairs
        if w
    ]
    total = " ".join(terms).removeprefix("+ ") or "0"
    return f"{net.unit_names[0][j]}: {'−' + total[2:] if total[0] == '−' else total} > 0"
