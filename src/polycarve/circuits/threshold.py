"""Layers of threshold units."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from polycarve.circuits.layer import Convention, Layer, off_value
from polycarve.circuits.unfold import committee_layers, input_names, unfolded_layers
from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.terms import Plane, Term, Value
from polycarve.tables.encode import encode
from polycarve.tables.schema import Column, Level

_CHUNK_CELLS = 2**17  # a layer's sums should stay in the processor's cache
_CHUNK_ROWS = 64  # or more, so that a wide layer's weights are not read for every row


def dense_planes(weights: np.ndarray, biases: np.ndarray) -> tuple[Plane, ...]:
    """Return rows of weights as the model's planes, with their terms in column order."""
    return tuple(
        Plane(tuple(Term(Value(j), weight) for j, weight in enumerate(row) if weight), -bias + 0.0)
        for row, bias in zip(weights.tolist(), biases.tolist(), strict=True)
    )


@dataclass(frozen=True, repr=False)
class ThresholdNet:
    """Layers of threshold units. A unit fires when its weighted sum plus its bias exceeds 0.

    The first layer adds its terms from left to right in float64, with the evaluator of
    `PolytopeNet`. Layers that read bits are evaluated exactly.

    Parameters
    ----------
    layers : sequence of Layer, or of (weights, biases)
        The layers of units; the input is not one of them. Weights have shape (units, inputs).
    convention : {"binary", "sign"}
        A unit outputs 0 or 1; or -1 or +1.
    classes : sequence, optional
        The labels that `predict` returns: two for one output unit, else one for each.
    input_names : sequence of str, optional
        By default x0, x1, ...
    bit_inputs : bool
        The inputs are bits in the net's convention, as a gate's are.
    source : PolytopeNet, optional
        Set by `from_polytope`: the net whose planes are the first layer.

    Examples
    --------
    >>> xor = ThresholdNet([([[1, 1], [1, 1]], [-0.5, -1.5]), ([[1, -1]], [-0.5])])
    >>> xor.predict([[0, 0], [0, 1], [1, 1]]).tolist()
    [0, 1, 0]
    """

    layers: Sequence[Layer]
    convention: Convention = "binary"
    classes: Sequence[Level] = ()
    input_names: Sequence[str] = ()
    bit_inputs: bool = False
    source: PolytopeNet | None = None

    def __post_init__(self) -> None:
        off_value(self.convention)
        layers = _as_layers(self.layers)
        names = tuple(self.input_names) or tuple(f"x{j}" for j in range(layers[0].inputs))
        for name, value in ("layers", layers), ("input_names", names), ("classes", self.classes):
            object.__setattr__(self, name, tuple(value))
        widths = len(names), *self.widths
        for number, (layer, given) in enumerate(zip(layers, widths, strict=False), 1):
            if layer.inputs != given:
                raise PolycarveError(
                    f"Layer {number} has {layer.inputs} weights a unit, but gets {given} inputs. "
                    "Give weights of shape (units, inputs)."
                )
        outputs = layers[-1].units
        if self.classes and len(self.classes) not in ((1, 2) if outputs == 1 else (outputs,)):
            raise PolycarveError(
                f"Got {len(self.classes)} classes for {outputs} output units. Give two classes "
                "for one unit, or one class for each unit."
            )

    @classmethod
    def from_polytope(cls, model: Any, convention: Convention = "binary") -> "ThresholdNet":
        """Return the planes-AND-OR network that gives a `PolytopeNet`'s label on every row.

        It takes the same tables. Its inputs are the net's terms: values, "is missing" and
        "equals level". Two classes share one output unit; more have one each, of which exactly
        one fires. A `vote` among three or more classes needs a layer that compares each pair.
        A score with terms or ramps is no sum of bits, so such a net is refused.
        """
        net = as_net(model)
        binary = cls(unfolded_layers(net), "binary", net.classes, input_names(net), source=net)
        return binary.to_convention(convention)

    @property
    def widths(self) -> tuple[int, ...]:
        """The number of units in each layer."""
        return tuple(layer.units for layer in self.layers)

    @property
    def units(self) -> int:
        """The number of units in all."""
        return sum(self.widths)

    @property
    def unit_names(self) -> tuple[tuple[str, ...], ...]:
        """Each layer's names. An unnamed unit is "layer.position", counted from 1."""
        return tuple(
            layer.names or tuple(f"{depth}.{unit + 1}" for unit in range(layer.units))
            for depth, layer in enumerate(self.layers, 1)
        )

    def __repr__(self) -> str:
        return f"ThresholdNet({self.layers[0].inputs} inputs, {self.widths}, {self.convention!r})"

    @cached_property
    def _planes(self) -> PolytopeNet:
        if self.source is not None:
            return self.source
        planes = dense_planes(self.layers[0].weights, self.layers[0].biases)
        return PolytopeNet(tuple(map(Column, self.input_names)), (0,), planes)

    def _chunks(self, X: Any) -> Iterator[np.ndarray]:
        cells = encode(self._planes.columns, X)
        if self.source is None and np.isnan(cells).any():
            row, j = np.argwhere(np.isnan(cells))[0]
            raise PolycarveError(
                f"Input {self.input_names[j]!r} is missing (NaN) in row {row} (from 0). Fill it in."
            )
        off = off_value(self.convention)
        if self.bit_inputs and not np.isin(cells, (off, 1)).all():
            raise PolycarveError(f"This net reads bits. Give it only {off} and 1.")
        step = _CHUNK_CELLS // (max(self.widths) + 1) + _CHUNK_ROWS
        return (cells[start : start + step] for start in range(0, max(len(cells), 1), step))

    def _signals(self, cells: np.ndarray) -> list[np.ndarray]:
        """Return the input, then each layer's output."""
        signals = [cells]
        for depth, layer in enumerate(self.layers):
            if depth or self.bit_inputs:
                fires = layer.fires(signals[-1])
            else:
                fires = self._planes.sides(cells, encoded=True)
            bits = fires.view(np.int8)
            signals.append(bits if self.convention == "binary" else 2 * bits - 1)
        return signals

    def activations(self, X: Any) -> list[np.ndarray]:
        """Return every unit's output: for each layer, an array of shape (rows, units)."""
        chunks = (self._signals(cells)[1:] for cells in self._chunks(X))
        return [np.concatenate(parts, dtype=np.int64) for parts in zip(*chunks, strict=True)]

    def trace(self, row: Any) -> dict[str, int]:
        """Return every unit's output for one input, by name."""
        layers = zip(self.unit_names, self.activations([row]), strict=True)
        return {
            n: int(bit) for names, bits in layers for n, bit in zip(names, bits[0], strict=True)
        }

    def outputs(self, X: Any) -> np.ndarray:
        """Return the last layer's output, shape (rows, units)."""
        return np.concatenate([self._signals(c)[-1] for c in self._chunks(X)], dtype=np.int64)

    def predict_index(self, X: Any) -> np.ndarray:
        """Return whether a lone output unit fires, or else which has the greatest sum."""
        last = self.layers[-1]
        if last.units == 1:
            return (self.outputs(X)[:, 0] > 0).astype(np.int64)
        if last.units == 0 or (len(self.layers) == 1 and not self.bit_inputs):
            raise PolycarveError("Parallel planes give a code, not a label. Use outputs(X).")
        return np.concatenate([last.strongest(self._signals(c)[-2]) for c in self._chunks(X)])

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's class, shape (rows,).

        Without `classes`, this is a lone output unit's value, or the strongest unit's position.
        """
        index = self.predict_index(X)
        if len(self.classes) == 1:
            index[:] = 0
        if self.classes:
            return PolytopeNet((), tuple(self.classes)).classes_.take(index)
        return np.where(index, 1, off_value(self.convention)) if self.widths[-1] == 1 else index

    def to_convention(self, convention: Convention) -> "ThresholdNet":
        """Return the net whose units fire on the same inputs, but output the other kind of bit.

        The conversion is exact, and converting back restores every number.
        """
        if off_value(convention) == off_value(self.convention):
            return self
        layers = [
            layer.reading(convention) if depth or self.bit_inputs else layer
            for depth, layer in enumerate(self.layers)
        ]
        return replace(self, layers=layers, convention=convention)

    def then(self, other: "ThresholdNet") -> "ThresholdNet":
        """Return the net that feeds this one's outputs to `other`, such as a gate."""
        tail = replace(other, bit_inputs=True).to_convention(self.convention)
        return replace(self, layers=(*self.layers, *tail.layers), classes=other.classes)

    def widen(self, layer: int, units: int = 1) -> "ThresholdNet":
        """Return an equal net with idle units added to a hidden layer, counted from 0."""
        if not 0 <= layer < len(self.layers) - 1 or units < 0:
            raise PolycarveError(
                f"Cannot add {units} units to layer {layer}. Give a count of 0 or more, and one "
                f"of the {len(self.layers) - 1} hidden layers, counted from 0."
            )
        old, after = self.layers[layer : layer + 2]
        idle = [f"idle {layer + 1}.{old.units + k + 1}" for k in range(units)]
        layers = list(self.layers)
        layers[layer] = Layer(
            np.pad(old.weights, ((0, units), (0, 0))),
            [*old.exact_biases, *[0] * units],
            [*self.unit_names[layer], *idle],
        )
        wider = np.pad(after.weights, ((0, 0), (0, units)))
        layers[layer + 1] = Layer(wider, after.exact_biases, after.names)
        source = self.source
        if source is not None and layer == 0:
            source = replace(source, planes=source.planes + (Plane((), 0.0),) * units)
        return replace(self, layers=layers, source=source)


def from_committee(net: PolytopeNet) -> ThresholdNet:
    """Return a `vote` net whose region `p` is plane `p` as two layers: planes, and their count."""
    return ThresholdNet(committee_layers(net), "binary", net.classes, input_names(net), source=net)


def _as_layers(given: Iterable[Any]) -> list[Layer]:
    try:
        layers = [layer if isinstance(layer, Layer) else Layer(*layer) for layer in given]
    except TypeError:
        layers = []
    if not layers:
        raise PolycarveError("Give a list of one or more layers, each as (weights, biases).")
    return layers
