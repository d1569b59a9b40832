"""The two ways a Boltzmann machine is wired. A state is a row: visible units, then hidden."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.memory import kernels

MAX_TERMS = 2**30  # some seconds


def random_states(
    rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype | type = np.float64
) -> np.ndarray:
    """Return fair coin tosses of -1 and +1."""
    return (2 * rng.integers(2, size=shape, dtype=np.int8) - 1).astype(dtype)


def _uniform(rng: np.random.Generator, shape: tuple[int, ...], dtype: np.dtype) -> np.ndarray:
    """Return numbers spread evenly over (-1, 1), from the bits of few large draws."""
    count = shape[0] * shape[1]
    bits = rng.integers(2**64, size=(count + 1) // 2, dtype=np.uint64).view(np.int32)[:count]
    return np.multiply((bits >> 8 | 1).reshape(shape), 2.0**-23, dtype=dtype)


def toss(rng: np.random.Generator, means: np.ndarray) -> np.ndarray:
    """Return independent states of -1 and +1 with the given means."""
    noise = _uniform(rng, means.shape, means.dtype)
    return np.copysign(1, np.subtract(means, noise, out=noise), out=noise)


def log_cosh(fields: np.ndarray) -> np.ndarray:
    """Return log(2 cosh(fields)), which is the log of a lone unit's partition sum."""
    size = np.abs(fields)
    return size + np.log(1 + np.exp(-2 * np.minimum(size, 20)))


def _check_enumeration(walked: int, summed: int, what: str) -> None:
    if 2**walked * (summed + 4) > MAX_TERMS:
        raise PolycarveError(
            f"An exact answer needs all 2^{walked} states of {what}, too many to finish. "
            "Pass exact=False for an estimate, or use fewer units."
        )


@dataclass
class Machine(ABC):
    """Weights and biases, with the sums and updates that depend on the wiring."""

    weights: np.ndarray
    biases: np.ndarray
    visible: int

    @property
    def units(self) -> int:
        return len(self.biases)

    @abstractmethod
    def couple(self, weights: np.ndarray, states: np.ndarray) -> np.ndarray:
        """Return what each unit receives from the others through `weights`."""

    @abstractmethod
    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        """Return the sum over rows of left[i] * right[j], for each weight i, j."""

    @abstractmethod
    def sweep(
        self,
        states: np.ndarray,
        rng: np.random.Generator,
        temperature: float = 1.0,
        free: np.ndarray | None = None,
    ) -> np.ndarray:
        """Draw each free unit once from its distribution given the others, in place.

        Return the hidden units, shape (rows, hidden): their means where those are exact.
        """

    @abstractmethod
    def log_partition(self) -> float:
        """Return the log of the sum of exp(-energy) over every state."""

    @abstractmethod
    def log_marginals(self, rows: np.ndarray) -> np.ndarray:
        """Return that sum over the hidden units alone, for each row of visible states."""

    def observe(
        self, states: np.ndarray, rng: np.random.Generator, free: np.ndarray | None
    ) -> np.ndarray:
        """Sweep, and return the states to learn from."""
        hidden = self.sweep(states, rng, free=free)
        return np.concatenate([states[:, : self.visible], hidden], axis=1)

    def astype(self, dtype: np.dtype | type) -> Self:
        return type(self)(self.weights.astype(dtype), self.biases.astype(dtype), self.visible)

    def fields(self, states: np.ndarray) -> np.ndarray:
        return self.couple(self.weights, states) + self.biases

    def energy(self, states: np.ndarray) -> np.ndarray:
        return -np.vecdot(states, self.couple(self.weights, states) / 2 + self.biases)


class Complete(Machine):
    """Every unit joined to every other: weights of shape (units, units)."""

    def couple(self, weights: np.ndarray, states: np.ndarray) -> np.ndarray:
        return states @ weights

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        products = left.T @ right
        np.fill_diagonal(products, 0)
        return (products + products.T) / 2

    def sweep(
        self,
        states: np.ndarray,
        rng: np.random.Generator,
        temperature: float = 1.0,
        free: np.ndarray | None = None,
    ) -> np.ndarray:
        bars = np.arctanh(_uniform(rng, states.shape, states.dtype))
        bars *= temperature
        free = np.ones(states.shape, dtype=bool) if free is None else free
        kernels.sweep(self.weights, self.biases, states, bars, free)
        return states[:, self.visible :]

    def log_partition(self) -> float:
        _check_enumeration(self.units, 0, "the net")
        return float(kernels.log_sums(self.weights, self.biases[None])[0])

    def log_marginals(self, rows: np.ndarray) -> np.ndarray:
        hidden = slice(self.visible, None)
        # Without repeats this is never more work than the partition sum.
        rows, places = np.unique(rows, axis=0, return_inverse=True)
        states = np.pad(rows, ((0, 0), (0, self.units - self.visible)))
        fields = self.fields(states)[:, hidden].copy()
        sums = kernels.log_sums(self.weights[hidden, hidden].copy(), fields)
        return (sums - self.energy(states))[places.ravel()]


class Bipartite(Machine):
    """Visible units joined only to hidden ones: weights of shape (visible, hidden)."""

    def couple(self, weights: np.ndarray, states: np.ndarray) -> np.ndarray:
        visible, hidden = states[..., : self.visible], states[..., self.visible :]
        return np.concatenate([hidden @ weights.T, visible @ weights], axis=-1)

    def products(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return left[:, : self.visible].T @ right[:, self.visible :]

    def hidden_fields(self, states: np.ndarray) -> np.ndarray:
        fields = states[:, : self.visible] @ self.weights
        fields += self.biases[self.visible :]
        return fields

    def energy(self, states: np.ndarray) -> np.ndarray:
        joint = np.vecdot(self.hidden_fields(states), states[:, self.visible :])
        return -joint - states[:, : self.visible] @ self.biases[: self.visible]

    def _draw(
        self,
        layer: slice,
        fields: np.ndarray,
        states: np.ndarray,
        rng: np.random.Generator,
        temperature: float,
        free: np.ndarray | None,
    ) -> np.ndarray:
        """Draw a whole layer at once, and return its means."""
        if temperature != 1:
            fields /= temperature
        means = np.tanh(fields, out=fields)
        drawn = toss(rng, means)
        np.copyto(states[:, layer], drawn, where=True if free is None else free[:, layer])
        return means

    def sweep(
        self,
        states: np.ndarray,
        rng: np.random.Generator,
        temperature: float = 1.0,
        free: np.ndarray | None = None,
    ) -> np.ndarray:
        visible, hidden = slice(self.visible), slice(self.visible, None)
        if free is None or free[:, visible].any():
            fields = states[:, hidden] @ self.weights.T
            fields += self.biases[visible]
            self._draw(visible, fields, states, rng, temperature, free)
        return self._draw(hidden, self.hidden_fields(states), states, rng, temperature, free)

    def log_partition(self) -> float:
        weights, biases = self.weights, self.biases
        if len(weights) > len(weights.T):
            weights, biases = weights.T, np.roll(biases, -self.visible)
        _check_enumeration(len(weights), len(weights.T), "the smaller layer")
        padded = np.ascontiguousarray(np.pad(weights, ((0, 0), (len(weights), 0))))
        return float(kernels.log_sums(padded, biases[None])[0])

    def log_marginals(self, rows: np.ndarray) -> np.ndarray:
        return log_cosh(self.hidden_fields(rows)).sum(axis=1) + rows @ self.biases[: self.visible]
