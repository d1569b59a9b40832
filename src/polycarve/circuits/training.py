"""Sets up a layered net for backpropagation, trains it, and hardens it. Units output ±1."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polycarve.circuits import descent
from polycarve.circuits.layer import Layer
from polycarve.circuits.unfold import blank_weights

BATCH = 64
SHARPENING = 4.0  # how much steeper the thresholds get over the most epochs


class Draft(NamedTuple):
    """A layer in training: rows of bias and weights, and whether they may change."""

    numbers: np.ndarray
    free: bool


class Trained(NamedTuple):
    """The best hard layers, each epoch's errors and loss, and the descent's CPU seconds."""

    layers: list[Layer]
    errors: np.ndarray
    losses: np.ndarray
    seconds: float


def _groups(units: int, inputs: int) -> np.ndarray:
    """Deal the inputs out among the units, as evenly as they go."""
    member = blank_weights(units, inputs)
    places = np.arange(max(units, inputs))
    member[places * units // len(places), places * inputs // len(places)] = 1
    return member


def gate_layer(units: int, inputs: int, gate: str) -> np.ndarray:
    """Return "and", "or" or "majority" gates, each over its share of the inputs."""
    member = _groups(units, inputs)
    side = {"and": -1, "or": 1, "majority": 0}[gate]
    return np.column_stack([side * (member.sum(axis=1) - 1), member])


def random_layer(units: int, inputs: int, rng: np.random.Generator) -> np.ndarray:
    """Return units whose sums start with a spread of about 1."""
    return rng.normal(blank_weights(units, inputs + 1), 1 / np.sqrt(inputs + 1))


def layered(widths: Sequence[int], gates: str, start: str, rng: np.random.Generator) -> list[Draft]:
    """Return the layers between `widths`, inputs first. The last is OR, the one before AND, ..."""
    drafts = [Draft(random_layer(widths[1], widths[0], rng), True)]
    for depth in range(2, len(widths)):
        units, inputs, from_end = widths[depth], widths[depth - 1], len(widths) - 1 - depth
        free = gates == "free" or (gates == "partly" and from_end > 0)
        if free and start == "random":
            drafts.append(Draft(random_layer(units, inputs, rng), free))
        else:
            drafts.append(Draft(gate_layer(units, inputs, "and" if from_end % 2 else "or"), free))
    return drafts


@dataclass
class Arcs:
    """Layers as the list of arcs that the kernels read."""

    drafts: Sequence[Draft]

    def __post_init__(self) -> None:
        self._present = [(draft.numbers != 0) | draft.free for draft in self.drafts]
        sources, free, node = [], [], 0
        for draft, present in zip(self.drafts, self._present, strict=True):
            column = np.nonzero(present)[1]
            sources.append(np.where(column, node + column, 0))
            free.append(np.full(len(column), draft.free))
            node += present.shape[1] - 1
        counts = np.concatenate([[0], *(present.sum(axis=1) for present in self._present)])
        self.starts, self.units = counts.cumsum(), len(counts) - 1
        self.sources, self.free = np.concatenate(sources), np.concatenate(free)
        pairs = zip(self.drafts, self._present, strict=True)
        self.weights = np.concatenate([draft.numbers[present] for draft, present in pairs])

    def matrices(self, weights: np.ndarray) -> list[np.ndarray]:
        """Return arc weights as each layer's rows of bias and weights."""
        ends = np.cumsum([present.sum() for present in self._present])
        found = [np.zeros(present.shape) for present in self._present]
        for matrix, present, part in zip(
            found, self._present, np.split(weights, ends), strict=False
        ):
            matrix[present] = part
        return found


def standardise(X: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the standard scores, and each column's centre and factor."""
    size = np.maximum(np.abs(X).max(axis=0), 1e-290)  # dividing first keeps squares in range
    scaled = X / size
    centre, spread = scaled.mean(axis=0), scaled.std(axis=0)
    varies = (scaled.min(axis=0) < scaled.max(axis=0)) & (spread > 1e-16)
    factor = np.divide(1, spread, out=np.zeros_like(spread), where=varies)
    return (scaled - centre) * factor, centre * size, factor / size


def train(
    drafts: Sequence[Draft],
    X: np.ndarray,
    labels: np.ndarray,
    rate: float,
    sharpness: float,
    harden: bool,
    epochs: int,
    rng: np.random.Generator,
) -> Trained:
    """Train on standard scores, and return layers that read `X` as it is."""
    wiring, outputs = Arcs(drafts), len(drafts[-1].numbers)
    scores, centre, factor = standardise(X)
    wanted = np.equal.outer([1] if outputs == 1 else np.arange(outputs), labels)
    best, errors = wiring.weights.copy(), np.empty(epochs, np.int64)
    losses = np.empty(epochs)
    arcs = wiring.starts, wiring.sources, wiring.weights, wiring.free
    gains = np.full(wiring.units, float(sharpness))
    data = np.ascontiguousarray(scores.T), np.where(wanted, 1.0, -1.0)
    seed = int(rng.integers(2**62))
    schedule = float(rate), SHARPENING ** (1 / epochs), bool(harden), BATCH, seed
    began = time.thread_time()
    done = descent.descend(*arcs, gains, *data, *schedule, best, errors, losses)
    seconds = time.thread_time() - began
    first, *later = wiring.matrices(best)
    weights = first[:, 1:] * factor
    layers = [Layer(weights, first[:, 0] - weights @ centre)]
    layers += [Layer(numbers[:, 1:], numbers[:, 0]) for numbers in later]
    return Trained(layers, errors[:done], losses[:done], seconds)
