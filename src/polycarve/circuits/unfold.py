"""A `PolytopeNet` written out as layers of threshold units, in the 0/1 convention."""

from collections.abc import Sequence
from dataclasses import astuple
from math import isnan

import numpy as np

from polycarve.circuits.layer import Layer
from polycarve.errors import PolycarveError
from polycarve.model.evaluate.plain import rule_labels
from polycarve.model.net import PolytopeNet
from polycarve.model.terms import Input, Term, Value

MAX_WEIGHTS = 100_000_000  # in one layer
_BELOW_ROUNDING = 2.0**-40


def blank_weights(units: int, inputs: int) -> np.ndarray:
    """Return a layer's weights, all zero, or refuse a layer that would not fit in memory."""
    if units * inputs > MAX_WEIGHTS:
        raise PolycarveError(
            f"A layer of {units:,} units with {inputs:,} inputs is past the limit of "
            f"{MAX_WEIGHTS:,} weights. Use fewer regions or classes."
        )
    return np.zeros((units, inputs))


def and_layer(weights: np.ndarray, names: Sequence[str]) -> Layer:
    """Return units that need every input of weight 1 to be on, and every one of -1 to be off."""
    return Layer(weights, 0.5 - (weights > 0).sum(axis=1), names)


def unfolded_layers(net: PolytopeNet) -> list[Layer]:
    """Return the layers that give the net's label on every row."""
    if net.is_regressor or not net.is_constant:
        raise PolycarveError(
            "Threshold units pass on only bits, and this model's scores change smoothly with its "
            "columns. Fit a classifier with outcomes='constant'."
        )
    top = _first if net.is_ordered else _vote
    return [plane_layer(net), _regions(net), *top(net, *_outputs(net))]


def input_terms(net: PolytopeNet) -> list[Term]:
    """Return the network's inputs in order: every number, and each other input of a plane."""
    numbers = (Value(j) for j, column in enumerate(net.columns) if column.kind == "number")

    def place(source: Input) -> tuple[object, ...]:
        return source.column, not source.is_indicator, type(source).__name__, astuple(source)  # type: ignore[call-overload]

    return [Term(source, 1.0) for source in sorted({*numbers, *net.inputs}, key=place)]


def input_names(net: PolytopeNet) -> list[str]:
    """Return a name for each of `input_terms`."""
    names = []
    for source, _ in input_terms(net):
        column, test = net.columns[source.column], ""
        if (level := source.level_in(column)) is not None:
            test = f" = {level!r}"
        elif source.is_indicator:
            test = " is missing" if isnan(source.cell) else f" = {source.cell:g}"
        names.append(column.name + test)
    return names


def plane_layer(net: PolytopeNet) -> Layer:
    """Return a unit for each plane, on the inputs of `input_terms`."""
    slot = {term.input: position for position, term in enumerate(input_terms(net))}
    weights = blank_weights(len(net.planes), len(slot))
    for row, plane in zip(weights, net.planes, strict=True):
        for source, weight in plane.terms:
            row[slot[source]] += weight
    names = [f"plane {p + 1}" for p in range(len(weights))]
    return Layer(weights, [-plane.threshold + 0.0 for plane in net.planes], names)


def _regions(net: PolytopeNet) -> Layer:
    weights = blank_weights(len(net.regions), len(net.planes))
    biases = []
    for row, region in zip(weights, net.regions, strict=True):
        conditions = set(region.conditions)
        for plane, fires in conditions:  # both sides of one plane cancel, and the unit stays off
            row[plane] += 1 if fires else -1
        biases.append(0.5 - sum(fires for _, fires in conditions))
    return Layer(weights, biases, [f"region {r + 1}" for r in range(len(weights))])


def _first(net: PolytopeNet, outputs: list[int], names: list[str]) -> list[Layer]:
    """An OR for each class, in which a region outweighs all later ones of other classes."""
    default, *labels = rule_labels(net).tolist()
    weights = blank_weights(len(outputs), len(net.regions))
    for row, k in zip(weights, outputs, strict=True):
        # What a region must overcome to switch the unit off, or on.
        against = [1, 0] if default == k else [0, 1]
        for r in reversed(range(len(net.regions))):
            mine = labels[r] == k
            row[r] = against[mine] if mine else -against[mine]
            against[not mine] += against[mine]
            if max(against) > 2**48:
                return _first_by_gates(net, outputs, names)
    return [Layer(weights, [0.5 if default == k else -0.5 for k in outputs], names)]


def _first_by_gates(net: PolytopeNet, outputs: list[int], names: list[str]) -> list[Layer]:
    """Where classes alternate so often that weights would round: "holds, and no earlier does"."""
    count = len(net.regions)
    weights = blank_weights(count + 1, count)
    weights += np.eye(count + 1, count) - np.tri(count + 1, count, -1)
    rules = and_layer(weights, [*(f"rule {r + 1}" for r in range(count)), "otherwise"])
    labels = np.roll(rule_labels(net), -1)
    return [rules, Layer(np.equal.outer(outputs, labels), [-0.5] * len(outputs), names)]


def _vote(net: PolytopeNet, outputs: list[int], names: list[str]) -> list[Layer]:
    """A unit for each pair of classes, then an AND of the contests that a class must win."""
    count, votes = len(net.classes), _votes(net)
    early, late = np.triu_indices(count, 1)
    margins = blank_weights(len(early), len(net.regions) + 1)
    margins += votes[late] - votes[early]
    pairs = [
        f"{net.classes[b]!r} beats {net.classes[a]!r}" for a, b in zip(early, late, strict=True)
    ]
    biases = margins[:, 0] - _tie_margin(net)
    if count == 2:
        biases += -net.cutoff if net.positive == 1 else net.cutoff
    contests = Layer(margins[:, 1:], biases, names if count == 2 else pairs)
    if count == 2:
        return [contests]
    wins = blank_weights(count, len(early))
    wins[late, np.arange(len(late))] = 1
    wins[early, np.arange(len(early))] = -1
    return [contests, and_layer(wins, names)]


def _tie_margin(net: PolytopeNet) -> float:
    """Return by how much a later class must lead. Whole points differ by 1, so half of 1 serves."""
    numbers = np.append(_votes(net), net.cutoff)
    step = 0.5 if (numbers % 1 == 0).all() else 0.0
    return -(step or _BELOW_ROUNDING) if len(net.classes) == 2 and net.positive == 0 else step


def committee_layers(net: PolytopeNet) -> list[Layer]:
    """Return a `vote` net whose region `p` is plane `p` as two layers: planes, and their count.

    With more than two classes, a class's unit fires when it has any points, and the one with the
    greatest sum is the label.
    """
    outputs, names = _outputs(net)
    if len(net.classes) == 2:
        [count] = _vote(net, outputs, names)
    else:
        votes = _votes(net)
        count = Layer(votes[:, 1:], votes[:, 0] - 0.5, names)
    return [plane_layer(net), count]


def _outputs(net: PolytopeNet) -> tuple[list[int], list[str]]:
    outputs = [1] if len(net.classes) == 2 else list(range(len(net.classes)))
    return outputs, [f"class {net.classes[k]!r}" for k in outputs]


def _votes(net: PolytopeNet) -> np.ndarray:
    """Return the base points and each region's, shape (classes, 1 + regions)."""
    return net.rule_constants().T
