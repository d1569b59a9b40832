"""Markov chains on a Boltzmann machine. Each changes the free units of its states in place."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from polycarve.memory.graphs import Machine, log_cosh, random_states, toss

JUMP_EVERY = 4  # sweeps


def _log_sum_exp(terms: np.ndarray) -> np.ndarray:
    peak = terms.max(axis=1)
    # The floor keeps denormal numbers, which are slow, out of the sum.
    return peak + np.log(np.exp(np.maximum(terms - peak[:, None], -60)).sum(axis=1))


class Jumps:
    """Metropolis-Hastings moves between valleys, which one-unit changes almost never cross.

    A proposal picks an anchor state and draws every unit as if its neighbours stood there. The
    acceptance test leaves the Boltzmann distribution unchanged, whatever the anchors are.
    """

    def __init__(self, graph: Machine, anchors: np.ndarray, temperature: float = 1.0) -> None:
        self.graph = graph
        self.temperature = temperature
        self.fields = graph.fields(anchors) / temperature
        self.means = np.tanh(self.fields)
        self.norms = log_cosh(self.fields)

    def choices(self, states: np.ndarray, free: np.ndarray) -> np.ndarray:
        """Return each row's cumulative chances of the anchors, given its held units."""
        held = (~free).astype(states.dtype)
        fit = (states * held) @ self.fields.T - held @ self.norms.T
        return np.exp(fit - _log_sum_exp(fit)[:, None]).cumsum(axis=1)

    def make(
        self,
        states: np.ndarray,
        rng: Generator,
        free: np.ndarray | None = None,
        choices: np.ndarray | None = None,
    ) -> None:
        """Offer each row one jump. With `free`, pass what `choices` returned."""
        count = len(states)
        if free is None or choices is None:
            offers = toss(rng, self.means[rng.integers(len(self.means), size=count)])
        else:
            picks = (choices[:, :-1] < rng.random((count, 1))).sum(axis=1)
            offers = np.where(free, toss(rng, self.means[picks]), states)
        both = np.concatenate([states, offers])
        offered = _log_sum_exp(both @ self.fields.T - self.norms.sum(axis=1))
        cost = self.graph.energy(both) / self.temperature + offered
        taken = cost[count:] - cost[:count] < rng.exponential(size=count)
        states[taken] = offers[taken]


def start(graph: Machine, rows: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return states that keep the known values of `rows` and toss the rest, and the free mask."""
    free = np.ones((len(rows), graph.units), dtype=bool)
    free[:, : graph.visible] = np.isnan(rows)
    states = random_states(rng, free.shape, graph.weights.dtype)
    np.copyto(states[:, : graph.visible], rows, where=~free[:, : graph.visible])
    return states, free


def cool(
    graph: Machine, rows: np.ndarray, rng: Generator, sweeps: int, temperature: float
) -> tuple[np.ndarray, np.ndarray]:
    """Start from noise and lower the temperature to `temperature`."""
    states, free = start(graph, rows, rng)
    for step in range(1, sweeps + 1):
        graph.sweep(states, rng, temperature * sweeps / step, free)
    return states, free


def equilibrate(
    graph: Machine,
    rows: np.ndarray,
    anchors: np.ndarray,
    rng: Generator,
    sweeps: int,
    temperature: float = 1.0,
) -> Iterator[np.ndarray]:
    """Cool a chain for each row, then yield the states after each round of a jump and sweeps."""
    scouts, _ = cool(graph, rows[rng.integers(len(rows), size=64)], rng, sweeps // 4, temperature)
    jumps = Jumps(graph, np.concatenate([anchors, scouts]), temperature)
    states, free = cool(graph, rows, rng, sweeps // 4, temperature)
    choices = jumps.choices(states, free)
    remaining = sweeps - sweeps // 4
    for done in range(0, remaining, JUMP_EVERY):
        jumps.make(states, rng, free, choices)
        for _ in range(min(JUMP_EVERY, remaining - done)):
            graph.sweep(states, rng, temperature, free)
        yield states


def average(
    graph: Machine, rows: np.ndarray, anchors: np.ndarray, rng: Generator, sweeps: int
) -> np.ndarray:
    """Return the mean of each free unit along each row's chain, less the chain's start."""
    total, count = np.zeros((len(rows), graph.units)), 0
    for done, states in enumerate(equilibrate(graph, rows, anchors, rng, sweeps)):
        if done >= sweeps // (4 * JUMP_EVERY):
            total += np.tanh(graph.fields(states))  # less noisy than the states themselves
            count += 1
    return total / count


def anneal(
    graph: Machine, rows: np.ndarray, rng: Generator, temperatures: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lowest state that each row's chain met, run downhill, and its energy."""
    states, free = start(graph, rows, rng)
    best, lowest = states.copy(), graph.energy(states)
    for temperature in temperatures:
        graph.sweep(states, rng, temperature, free)
        energies = graph.energy(states)
        better = energies < lowest
        best[better], lowest[better] = states[better], energies[better]
    frozen = 1e-30 * (np.abs(graph.fields(best)).max() or 1)
    while True:
        graph.sweep(best, rng, frozen, free)
        energies = graph.energy(best)
        if not (energies < lowest).any():
            return best, energies
        lowest = np.minimum(lowest, energies)


def estimate_log_sums(
    graph: Machine, rows: np.ndarray, anchors: np.ndarray, rng: Generator, chains: int, sweeps: int
) -> np.ndarray:
    """Estimate the log of the sum of exp(-energy) over each row's free units.

    This is annealed importance sampling (Neal, 2001), from coin tosses to temperature 1.
    """
    states, free = start(graph, np.repeat(rows, chains, axis=0), rng)
    log_weights = free.sum(axis=1) * np.log(2)
    for step in range(1, sweeps + 1):
        log_weights -= graph.energy(states) / sweeps
        if len(anchors) and step % (2 * JUMP_EVERY) == 0:
            jumps = Jumps(graph, anchors, sweeps / step)
            jumps.make(states, rng, free, jumps.choices(states, free))
        graph.sweep(states, rng, sweeps / step, free)
    return _log_sum_exp(log_weights.reshape(-1, chains)) - np.log(chains)
