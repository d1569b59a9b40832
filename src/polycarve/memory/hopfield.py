"""The Hopfield net: a memory whose patterns are the minima of an energy."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from polycarve.errors import PolycarveError, check_choice
from polycarve.memory import checks
from polycarve.memory.kernels import settle
from polycarve.memory.storage import RULES


class Trajectory(NamedTuple):
    """One recall, flip by flip.

    Attributes
    ----------
    states : ndarray of shape (flips + 1, units)
        The cue first and the fixed point last.
    energies : ndarray of shape (flips + 1,)
        The energy of each state; it falls at every flip.
    flipped : ndarray of shape (flips,)
        The unit that changed at each step.
    """

    states: np.ndarray
    energies: np.ndarray
    flipped: np.ndarray


class Hopfield:
    """An associative memory of threshold neurons, each joined to all the others.

    Parameters
    ----------
    rule : {"mpf", "pseudo-inverse", "storkey", "hebb"}
        How patterns are stored. Minimum probability flow holds the most.
    order : {"steepest", "random"}
        Units change one at a time: first the one that lowers the energy most, or round and
        round in one shuffled order.
    random_state : int, Generator or None
        Seeds the shuffled order.

    Attributes
    ----------
    weights_ : ndarray of shape (units, units)
        Symmetric, with a zero diagonal.
    biases_ : ndarray of shape (units,)
    patterns_ : ndarray of shape (patterns, units)
        What `fit` was given.
    stable_ : ndarray of shape (patterns,)
        Whether each pattern is a fixed point. Past the rule's capacity some are not.

    Examples
    --------
    The textbook's net has Hebb's rule, and updates its units in random order:

    >>> patterns = [[1, 1, 1, -1, -1, -1], [1, 1, -1, 1, 1, 1]]
    >>> Hopfield("hebb", order="random").fit(patterns).recall([-1, 1, 1, -1, -1, -1]).tolist()
    [1, 1, 1, -1, -1, -1]

    The defaults hold more patterns, and mend more damage:

    >>> net = Hopfield().fit([[1, 1, 1, -1, -1, -1], [1, -1, 1, -1, 1, -1]])
    >>> net.recall([-1, 1, 1, -1, -1, -1]).tolist()
    [1, 1, 1, -1, -1, -1]
    """

    def __init__(self, rule: str = "mpf", *, order: str = "steepest", random_state: Any = 0):
        check_choice("rule", rule, RULES)
        check_choice("order", order, ("steepest", "random"))
        self.rule = rule
        self.order = order
        self.random_state = random_state

    def __repr__(self) -> str:
        return f"Hopfield(rule={self.rule!r}, order={self.order!r})"

    @classmethod
    def from_weights(
        cls, weights: ArrayLike, biases: ArrayLike | None = None, **options: Any
    ) -> Self:
        """Make a net from symmetric weights with a zero diagonal; `options` go to the class."""
        net = cls(**options)
        net.weights_, net.biases_ = checks.as_parameters(weights, biases)
        return net

    def fit(self, patterns: ArrayLike) -> Self:
        """Store `patterns`, of shape (patterns, units), in place of any earlier ones."""
        rows, _ = checks.as_states(patterns, "patterns")
        checks.check_size(rows.shape[1], rows.shape[1])
        self.weights_, self.biases_ = RULES[self.rule](rows)
        self.patterns_ = rows.astype(int)
        self.stable_ = self.is_fixed(rows)
        return self

    def energy(self, states: ArrayLike) -> Any:
        """Return -s W s / 2 - b s for one state s, or for each row."""
        rows, shaped = self._read(states)
        return -np.vecdot(rows, rows @ self.weights_ / 2 + self.biases_)[shaped]

    def is_fixed(self, states: ArrayLike) -> Any:
        """Say whether recall leaves a state, or each row, as it is."""
        rows, shaped = self._read(states)
        return (rows * self._fields(rows) >= -self._slack()).all(axis=1)[shaped]

    def recall(self, states: ArrayLike, clamp: ArrayLike | None = None) -> np.ndarray:
        """Update units one at a time until none changes.

        Parameters
        ----------
        states : array of shape (units,) or (rows, units)
            The cues. Each row is recalled independently of the others.
        clamp : array of bool, of shape (units,) or (rows, units), optional
            True where a unit is known and must keep its value.

        Returns
        -------
        ndarray of int, in the shape of `states`
        """
        rows, shaped = self._read(states)
        self._settle(rows, clamp)
        return rows.astype(int)[shaped]

    def trajectory(self, state: ArrayLike, clamp: ArrayLike | None = None) -> Trajectory:
        """Return every state and energy that `recall` passes through from one cue."""
        rows, _ = self._read(state)
        if len(rows) != 1:
            raise PolycarveError(f"A trajectory starts from one state, not {len(rows)}. Pick one.")
        flipped = self._settle(rows.copy(), clamp)
        changes = np.ones((len(flipped) + 1, rows.shape[1]), dtype=int)
        changes[0] = rows[0]
        changes[np.arange(1, len(changes)), flipped] = -1
        states = changes.cumprod(axis=0)
        return Trajectory(states, self.energy(states), flipped)

    def _read(self, states: ArrayLike) -> tuple[np.ndarray, Any]:
        if not hasattr(self, "weights_"):
            raise PolycarveError("This net holds no patterns yet. Call fit(patterns) first.")
        return checks.as_states(states, "states", len(self.biases_))

    def _fields(self, rows: np.ndarray) -> np.ndarray:
        return rows @ self.weights_ + self.biases_

    def _slack(self) -> np.ndarray:
        """Return the field below which a unit is tied: Hebb's exact zeros round either way."""
        return 1e-11 * (np.abs(self.weights_).sum(axis=1) + np.abs(self.biases_))

    def _settle(self, rows: np.ndarray, clamp: ArrayLike | None) -> np.ndarray:
        free = checks.free_units(clamp, rows.shape)
        shuffled = rows.shape[1] if self.order == "random" else 0
        order = checks.generator(self.random_state).permutation(shuffled)
        return settle(self.weights_, rows, self._fields(rows), free, self._slack(), order)
