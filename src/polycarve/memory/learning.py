"""Maximum likelihood for a Boltzmann machine, by persistent chains (Tieleman, 2008).

The gradient is the units' correlations with the data clamped, less those of the free net. It is
taken about the units' means (Montavon and Müller, 2012), which lets steps be much longer.
"""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from polycarve.memory.chains import JUMP_EVERY, Jumps
from polycarve.memory.graphs import Bipartite, Complete, Machine, random_states

SCOUTS = 16
ANCHORS = 128


class _Stepper:
    """RMSprop with a high floor, so that a gradient that is nearly zero makes a small step."""

    def __init__(self, like: np.ndarray) -> None:
        self.square = np.zeros_like(like)
        self.count = 0

    def step(self, gradient: np.ndarray, rate: float) -> np.ndarray:
        """Turn `gradient` into a step, in place."""
        self.count += 1
        share = max(0.01, 1 / self.count)
        work = np.square(gradient)
        work += 1e-3
        work *= share
        self.square *= 1 - share
        self.square += work
        gradient /= np.sqrt(self.square, out=work)
        gradient *= rate
        return gradient


def _batches(count: int, size: int, rng: Generator) -> Iterator[np.ndarray]:
    """Yield row numbers without end, every row once before any comes again."""
    order = np.empty(0, dtype=int)
    while True:
        while len(order) < size:
            order = np.concatenate([order, rng.permutation(count)])
        yield order[:size]
        order = order[size:]


def _first_graph(centre: np.ndarray, visible: int, restricted: bool, rng: Generator) -> Machine:
    """Return small random weights, with biases that give each unit its mean."""
    units = len(centre)
    weights = rng.standard_normal((visible, units - visible), dtype=np.float32)
    weights *= 0.75 / units**0.5
    if not restricted:
        weights = np.pad(weights, ((0, units - visible), (visible, 0)))
        weights = weights + weights.T
    graph = (Bipartite if restricted else Complete)(weights, np.arctanh(centre), visible)
    graph.biases -= graph.couple(weights, centre)
    return graph


def _scout(graph: Machine, rng: Generator) -> np.ndarray:
    """Fall from noise into valleys that the data may not have, so that chains can unlearn them."""
    scouts = random_states(rng, (SCOUTS, graph.units), np.float32)
    for _ in range(3):
        graph.sweep(scouts, rng)
    return scouts


def learn(
    rows: np.ndarray,
    hidden: int,
    rng: Generator,
    *,
    restricted: bool,
    steps: int,
    batch_size: int,
    learning_rate: float,
    weight_decay: float,
) -> tuple[Machine, np.ndarray]:
    """Return the trained net, and some of its states with the data clamped."""
    count, visible = rows.shape
    known = ~np.isnan(rows)
    free = np.pad(~known, ((0, 0), (0, hidden)), constant_values=True)
    # Each row keeps its hidden and unknown units between visits: a persistent chain of its own.
    data = random_states(rng, free.shape, np.int8)
    np.copyto(data[:, :visible], np.where(rows > 0, np.int8(1), np.int8(-1)), where=known)
    centre = np.zeros(visible + hidden, dtype=np.float32)
    means = data[:, :visible].sum(axis=0, where=known) / (known.sum(axis=0) + 1)
    centre[:visible] = means.clip(-0.9999, 0.9999)
    graph = _first_graph(centre, visible, restricted, rng)
    chains = data[rng.integers(count, size=batch_size)].astype(np.float32)
    signs = np.repeat(np.array([1, -1], dtype=np.float32), batch_size) / batch_size
    for_weights, for_biases = _Stepper(graph.weights), _Stepper(graph.biases)
    # A field adds up the changes of all its weights, so a larger net takes shorter steps.
    learning_rate *= 0.3 / graph.units**0.75

    for step, batch in zip(range(steps), _batches(count, batch_size, rng), strict=False):
        clamped = data[batch].astype(np.float32)
        seen = graph.observe(clamped, rng, free[batch])
        data[batch] = clamped
        if step % JUMP_EVERY == 0:
            Jumps(graph, np.concatenate([clamped[:ANCHORS], _scout(graph, rng)])).make(chains, rng)
        both = np.concatenate([seen, graph.observe(chains, rng, None)])
        centre += 0.1 * (signs[:batch_size] @ seen - centre)
        both -= centre
        gradient = graph.products(both * signs[:, None], both)
        gradient -= weight_decay * graph.weights
        rate = learning_rate * min(1 - step / steps, (step + 1) / (0.02 * steps))
        change = for_weights.step(gradient, rate)
        graph.weights += change
        graph.biases += for_biases.step(signs @ both, rate) - graph.couple(change, centre)

    chosen = rng.permutation(count)[:ANCHORS]
    anchors = data[chosen].astype(np.float32)
    for _ in range(5):
        graph.sweep(anchors, rng, free=free[chosen])
    return graph.astype(np.float64), anchors
