"""A network as units and arcs."""

import re
from itertools import combinations
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from polycarve.circuits.threshold import ThresholdNet
from polycarve.circuits.unfold import input_terms
from polycarve.errors import PolycarveError
from polycarve.model.net import as_net
from polycarve.plot import canvas, wiring
from polycarve.plot.palette import MUTED
from polycarve.plot.rows import choose_row
from polycarve.plot.score_diagram import score_diagram
from polycarve.tables.encode import decode

_MOST_WEIGHTS = 14  # arcs into one layer whose weights are written


def _circuit(model: Any) -> ThresholdNet | None:
    net = getattr(model, "net_", model)
    return net if isinstance(net, ThresholdNet) else None


def gives_sums(model: Any) -> bool:
    """Say whether a model's answer is more than threshold units can compute."""
    if _circuit(model) is not None:
        return False
    net = as_net(model)
    return net.is_regressor or not net.is_constant


def as_circuit(model: Any) -> ThresholdNet:
    """Return the threshold network of a model that gives no sums."""
    return _circuit(model) or ThresholdNet.from_polytope(model)


def network(model: Any, row: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw a network as a diagram, and light the units that fire on one input.

    Arcs of weight zero are left out. Small nets also show their weights and biases.

    Parameters
    ----------
    model : ThresholdNet, PolytopeNet, fitted estimator, or Hopfield
        A `PolytopeNet` is drawn as its planes, rules and answers; a Hopfield net as a ring.
    row : dict or sequence, optional
        One input; for a Hopfield net, a state.
    ax : matplotlib.axes.Axes, optional

    Returns
    -------
    matplotlib.axes.Axes
    """
    if hasattr(model, "weights_") and not hasattr(model, "net_"):
        return _ring(np.asarray(model.weights_), row, ax)
    if gives_sums(model):
        return score_diagram(as_net(model), row, ax)
    net = as_circuit(model)
    wiring.check_arcs(sum(int(np.count_nonzero(layer.weights)) for layer in net.layers))
    inputs, bits = _run(net, row)
    read = np.flatnonzero(net.layers[0].weights.any(axis=0)).tolist()
    weights = [net.layers[0].weights[:, read], *(layer.weights for layer in net.layers[1:])]
    counts = [len(read), *net.widths]
    ax = wiring.blank(ax)
    places, pitches = wiring.layout(ax, counts)
    for depth, matrix in enumerate(weights):
        to, source = np.nonzero(matrix)
        ends = np.stack([places[depth][source], places[depth + 1][to]], axis=1)
        quiet = bits[depth - 1][source] <= 0 if bits and depth and net.convention == "binary" else 0
        wiring.arcs(ax, ends, matrix[to, source], quiet, len(to) <= _MOST_WEIGHTS)
        _layer(ax, net, depth, places[depth + 1], pitches[depth + 1], bits[depth] if bits else None)
    names = [canvas.fit(net.input_names[j], 34) + (inputs[j] if inputs else "") for j in read]
    wiring.inputs(ax, names, places[0], pitches[0])
    if net.source:
        wiring.name_layers(
            ax, {0: "inputs", 1: "planes", 2: "rules (AND)", len(weights): "class"}.items()
        )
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
    layer, names = net.layers[depth], net.unit_names[depth]
    if net.source is not None:
        names = tuple(re.sub("^(plane|region|rule) ", "", name) for name in names)
    lit = np.zeros(layer.units) if bits is None else bits
    fitted = [canvas.fit(name, 16, 2) for name in names]
    size = wiring.layer(ax, places, pitch, lit, fitted, last=layer is net.layers[-1])
    if pitch >= 35 and 72 * canvas.inches(ax)[1] >= 52 * layer.units:
        for at, bias, bit in zip(places, layer.biases, lit, strict=True):
            wiring.write(
                ax, f"bias {wiring.number(bias)}", at, (0, -size / 2 - 7), 7.5, shade=MUTED
            )
            if bits is not None:
                wiring.write(ax, f"gives {wiring.number(bit)}", at, (0, size / 2 + 7), 8)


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
    notes = [wiring.reading(net.source, term.input, cells) for term in input_terms(net.source)]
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
    size = min(26, 1.8 * 72 * canvas.inches(ax)[1] / units)
    wiring.units(ax, places, size, np.zeros(units) if state is None else np.asarray(state))
    for unit, at in enumerate(places if size >= 12 else ()):
        wiring.write(ax, str(unit + 1), at, (0, 0), min(10, size / 2))
    ax.set(xlim=(-1.2, 1.2), ylim=(-1.2, 1.2), aspect="equal")
    wiring.finish(ax, f"{units} units, fully connected", state is not None)
    return ax
