"""A network as units and arcs."""

from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from polycarve.circuits.threshold import ThresholdNet
from polycarve.circuits.unfold import input_terms
from polycarve.errors import PolycarveError
from polycarve.model.planes import term_values
from polycarve.plot import canvas, wiring
from polycarve.plot.palette import INK, MUTED
from polycarve.plot.rows import choose_row
from polycarve.tables.encode import decode

_MOST_WEIGHTS = 14  # arcs into one layer whose weights are written


def as_circuit(model: Any) -> ThresholdNet:
    """Return the threshold network of any model."""
    net = getattr(model, "net_", model)
    return net if isinstance(net, ThresholdNet) else ThresholdNet.from_polytope(net)


def network(model: Any, row: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw a network as a diagram, and light the units that fire on one input.

    Arcs of weight zero are left out. Small nets also show their weights and biases.

    Parameters
    ----------
    model : ThresholdNet, PolytopeNet, fitted estimator, or Hopfield
        A `PolytopeNet` is drawn as its planes, regions and classes; a Hopfield net as a ring.
    row : dict or sequence, optional
        One input; for a Hopfield net, a state.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if hasattr(model, "weights_") and not hasattr(model, "net_"):
        return _ring(np.asarray(model.weights_), row, ax)
    net = as_circuit(model)
    wiring.check_arcs(sum(int(np.count_nonzero(layer.weights)) for layer in net.layers))
    inputs, bits = _run(net, row)
    read = np.flatnonzero(net.layers[0].weights.any(axis=0)).tolist()
    weights = [net.layers[0].weights[:, read], *(layer.weights for layer in net.layers[1:])]
    counts = [len(read), *net.widths]
    places = [
        np.c_[np.full(n, depth), 1 - (np.arange(n) + 0.5) / max(n, 1)]
        for depth, n in enumerate(counts)
    ]

    ax = wiring.blank(ax)
    height, width = (side * 72 / ax.figure.dpi for side in (ax.bbox.height, ax.bbox.width))
    pitches = [min(height / max(n, 1), 0.6 * width / len(counts)) for n in counts]
    for depth, matrix in enumerate(weights):
        to, source = np.nonzero(matrix)
        ends = np.stack([places[depth][source], places[depth + 1][to]], axis=1)
        quiet = bits[depth - 1][source] <= 0 if bits and depth and net.convention == "binary" else 0
        wiring.arcs(ax, ends, matrix[to, source], quiet, len(to) <= _MOST_WEIGHTS)
        _layer(ax, net, depth, places[depth + 1], pitches[depth + 1], bits[depth] if bits else None)
    names = [canvas.fit(net.input_names[j], 34) + (inputs[j] if inputs else "") for j in read]
    _inputs(ax, names, places[0], pitches[0])
    titles = {0: "inputs", 1: "planes", 2: "rules (AND)", len(weights): "class"}
    for depth, name in titles.items() if net.source else ():
        wiring.write(ax, name, np.array([depth, 0]), (0, -10), 8.5, shade=MUTED)
    ax.set(xlim=(-0.06 * len(weights), 1.08 * len(weights)), ylim=(0, 1))
    title = f"{canvas.counted(net.units, 'unit')} in {canvas.counted(len(weights), 'layer')}"
    wiring.finish(ax, title, bool(bits))
    return ax


def _layer(
    ax: Axes,
    net: ThresholdNet,
    depth: int,
    places: np.ndarray,
    pitch: float,
    bits: np.ndarray | None,
) -> None:
    """Draw one layer's units, `pitch` points apart, with as many words as there is room for."""
    layer, size = net.layers[depth], min(0.75 * pitch, 32)
    roomy = pitch >= 35 and ax.bbox.height * 72 / ax.figure.dpi >= 52 * layer.units
    wiring.units(ax, places, size, np.zeros(layer.units) if bits is None else bits)
    for unit, (name, at) in enumerate(zip(net.unit_names[depth], places, strict=True)):
        if net.source is not None and name.startswith(("plane ", "region ", "rule ")):
            name = name.partition(" ")[2]
        if len(name) <= 4 and size >= 10:
            wiring.write(
                ax, canvas.fit(name), at, (0, 0), min(10, 0.55 * size, 1.3 * size / len(name))
            )
        elif layer is net.layers[-1] and pitch > 7:
            wiring.write(ax, canvas.fit(name, 16, 2), at, (size / 2 + 4, 0), min(9, pitch), "left")
        if roomy:
            bias = f"bias {wiring.number(layer.biases[unit])}"
            wiring.write(ax, bias, at, (0, -size / 2 - 7), 7.5, shade=MUTED)
        if roomy and bits is not None:
            wiring.write(ax, f"gives {wiring.number(bits[unit])}", at, (0, size / 2 + 7), 8)


def _inputs(ax: Axes, names: list[str], places: np.ndarray, pitch: float) -> None:
    ax.scatter(places[:, 0], places[:, 1], min(0.5 * pitch, 8) ** 2, INK, marker="s", zorder=3)
    for name, at in zip(names, places, strict=True) if pitch > 5 else ():
        wiring.write(ax, name, at, (-8, 0), min(9, 0.9 * pitch), "right")


def _run(net: ThresholdNet, row: Any) -> tuple[list[str], list[np.ndarray]]:
    """Return what to write after each input's name, and each layer's outputs."""
    if row is None:
        return [], []
    if net.source is None:
        bits = net.activations([row])
        values = [row[name] for name in net.input_names] if isinstance(row, dict) else list(row)
        return [f" = {wiring.number(value)}" for value in values], [layer[0] for layer in bits]
    columns = net.source.columns
    cells = choose_row(net.source, row, np.empty((0, len(columns))))
    notes = []
    for term in input_terms(net.source):
        value = term_values(columns, term, cells[None])[0]
        notes.append(
            f" = {wiring.number(value)}" if term.kind == "value" else ": yes" if value else ": no"
        )
    return notes, [layer[0] for layer in net.activations(decode(columns, cells))]


def _ring(weights: np.ndarray, state: Any, ax: Axes | None) -> Axes:
    units = len(weights)
    wiring.check_arcs(int(np.count_nonzero(weights)) // 2)
    if weights.shape != (units, units) or state is not None and np.shape(state) != (units,):
        raise PolycarveError(f"Expected a fully connected net, and a state of {units} units.")
    angles = 2 * np.pi * np.arange(units) / units
    places = np.c_[np.sin(angles), np.cos(angles)]
    pairs = np.array([p for p in combinations(range(units), 2) if weights[p]], int).reshape(-1, 2)
    ax = wiring.blank(ax)
    wiring.arcs(ax, places[pairs], weights[*pairs.T], 0, False)
    size = min(26, 1.8 * ax.bbox.height * 72 / ax.figure.dpi / units)
    wiring.units(ax, places, size, np.zeros(units) if state is None else np.asarray(state))
    for unit, at in enumerate(places if size >= 12 else ()):
        wiring.write(ax, str(unit + 1), at, (0, 0), min(10, size / 2))
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    wiring.finish(ax, f"{units} units, fully connected", state is not None)
    return ax
