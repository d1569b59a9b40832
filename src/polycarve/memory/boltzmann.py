"""The Boltzmann machine: a probability distribution over states, exp(-energy) / Z."""

from collections import deque
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from polycarve.errors import PolycarveError
from polycarve.memory import chains, checks
from polycarve.memory.graphs import Bipartite, Complete, Machine
from polycarve.memory.learning import learn
from polycarve.model.arguments import whole_number

CHAINS = 16  # for each row whose unknown units are averaged


class Boltzmann:
    """A net of noisy threshold neurons that learns the distribution of its training rows.

    Parameters
    ----------
    hidden : int
        Units that the data does not show. Without any, only means and pairwise correlations
        are learned.
    restricted : bool
        Join visible units only to hidden ones, instead of every unit to every other.
    steps : int
        Gradient steps in all, each on `batch_size` rows.
    batch_size : int
    learning_rate : float
        Scales every step. The steps are adapted to the net's size, and fall to zero.
    weight_decay : float
        The penalty is this times half the sum of squared weights, against the mean log-likelihood.
    random_state : int, Generator or None

    Attributes
    ----------
    weights_ : ndarray of shape (units, units), or (visible, hidden) when restricted
    biases_ : ndarray of shape (units,)
        Visible units come first, here and in every state.

    Examples
    --------
    >>> xor = [[-1, -1, -1], [-1, 1, 1], [1, -1, 1], [1, 1, -1]]
    >>> Boltzmann(hidden=4).fit(xor).fill([1, -1, None]).tolist()
    [1, -1, 1]
    """

    def __init__(
        self,
        hidden: int = 0,
        *,
        restricted: bool = False,
        steps: int = 3000,
        batch_size: int = 64,
        learning_rate: float = 1.0,
        weight_decay: float = 1e-3,
        random_state: Any = 0,
    ) -> None:
        whole_number("hidden", hidden, 0)
        if restricted and not hidden:
            raise PolycarveError("A restricted machine needs hidden units. Pass hidden=32, say.")
        whole_number("steps", steps)
        whole_number("batch_size", batch_size)
        checks.check_positive(learning_rate, "learning_rate")
        if weight_decay != 0:
            checks.check_positive(weight_decay, "weight_decay")
        self.hidden = hidden
        self.restricted = restricted
        self.steps = steps
        self.batch_size = batch_size
        self.learning_rate = learning_rate
        self.weight_decay = weight_decay
        self.random_state = random_state
        self._rng = checks.generator(random_state)

    def __repr__(self) -> str:
        return f"Boltzmann(hidden={self.hidden}, restricted={self.restricted})"

    @classmethod
    def from_weights(
        cls,
        weights: ArrayLike,
        biases: ArrayLike | None = None,
        *,
        hidden: int = 0,
        restricted: bool = False,
        random_state: Any = 0,
    ) -> Self:
        """Make a machine from weights and biases, shaped as `weights_` and `biases_` are.

        The last `hidden` units are hidden. When restricted, the weights' shape gives their number.
        """
        matrix, vector = checks.as_parameters(weights, biases, restricted=restricted)
        net = cls(
            matrix.shape[1] if restricted else hidden,
            restricted=restricted,
            random_state=random_state,
        )
        if net.hidden >= len(vector) or hidden not in (0, net.hidden):
            raise PolycarveError(
                f"hidden is {hidden}, which does not fit weights of shape {matrix.shape}. "
                + ("Leave it out." if restricted else "Leave at least one unit visible.")
            )
        net.weights_, net.biases_ = matrix, vector
        net._anchors = np.empty((0, len(vector)))
        return net

    def fit(self, X: ArrayLike) -> Self:
        """Learn from the rows of `X`, of shape (rows, visible), with NaN for an unknown value."""
        rows, _ = checks.as_states(X, "X", gaps=True)
        visible = rows.shape[1]
        units = visible + self.hidden
        checks.check_size(*((visible, self.hidden) if self.restricted else (units, units)))
        self._rng = checks.generator(self.random_state)
        graph, self._anchors = learn(
            rows,
            self.hidden,
            self._rng,
            restricted=self.restricted,
            steps=self.steps,
            batch_size=self.batch_size,
            learning_rate=self.learning_rate,
            weight_decay=self.weight_decay,
        )
        self.weights_, self.biases_ = graph.weights, graph.biases
        return self

    def energy(self, states: ArrayLike) -> Any:
        """Return the energy of one state of all the units, or of each row."""
        rows, shaped = checks.as_states(states, "states (visible, then hidden)", self._graph.units)
        return self._graph.energy(rows)[shaped]

    def log_partition(self, *, exact: bool = True) -> float:
        """Return log Z, by enumeration or else by annealed importance sampling."""
        if exact:
            return self._graph.log_partition()
        graph, rng = self._sampler, checks.generator(self.random_state)
        blank = self._given(None)[0]
        return float(chains.estimate_log_sums(graph, blank, self._anchors, rng, 64, 2000)[0])

    def log_likelihood(self, X: ArrayLike, *, exact: bool = True) -> Any:
        """Return the natural log of the probability of one visible state, or of each row."""
        graph = self._graph
        rows, shaped = checks.as_states(X, "X", graph.visible)
        log_z = self.log_partition(exact=exact)
        if exact or self.restricted or self.hidden <= 10:
            return graph.log_marginals(rows)[shaped] - log_z
        rng = checks.generator(self.random_state)
        sums = np.empty(len(rows))
        for block in self._blocks(len(rows), CHAINS):
            no_anchors = self._anchors[:0]
            sums[block] = chains.estimate_log_sums(graph, rows[block], no_anchors, rng, CHAINS, 200)
        return sums[shaped] - log_z

    def gibbs(
        self,
        states: ArrayLike,
        sweeps: int = 1,
        *,
        temperature: float = 1.0,
        clamp: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return states of all the units after plain Gibbs sweeps; `clamp` marks those held."""
        graph = self._graph
        rows, shaped = checks.as_states(states, "states (visible, then hidden)", graph.units)
        free = checks.free_units(clamp, rows.shape)
        whole_number("sweeps", sweeps)
        checks.check_positive(temperature, "temperature")
        for _ in range(sweeps):
            graph.sweep(rows, self._rng, temperature, free)
        return rows.astype(int)[shaped]

    def sample(
        self,
        n: int = 1,
        *,
        given: ArrayLike | None = None,
        temperature: float = 1.0,
        sweeps: int = 200,
    ) -> np.ndarray:
        """Draw visible states, each from a chain of its own.

        Parameters
        ----------
        n : int
        given : array of shape (visible,), optional
            Values to clamp, with NaN for the units to draw.
        temperature : float
        sweeps : int
            The length of each chain.

        Returns
        -------
        ndarray of int, of shape (n, visible)
        """
        graph = self._sampler
        row, _ = self._given(given)
        if len(row) != 1:
            raise PolycarveError(f"given has {len(row)} rows. Sample for one row at a time.")
        whole_number("n", n)
        whole_number("sweeps", sweeps)
        checks.check_positive(temperature, "temperature")
        temperature = float(temperature)  # a NumPy float64 would widen the chains' numbers
        samples = np.empty((n, graph.visible), dtype=int)
        for block in self._blocks(n, 1):
            rows = np.broadcast_to(row, samples[block].shape)
            run = chains.equilibrate(graph, rows, self._anchors, self._rng, sweeps, temperature)
            samples[block] = deque(run, maxlen=1)[0][:, : graph.visible]
        return samples

    def anneal(
        self,
        given: ArrayLike | None = None,
        *,
        temperatures: ArrayLike | None = None,
        restarts: int = 16,
    ) -> np.ndarray:
        """Search for the state of lowest energy by simulated annealing.

        Parameters
        ----------
        given : array of shape (visible,) or (rows, visible), optional
            Values to clamp, with NaN for the units to search over.
        temperatures : array of shape (sweeps,), optional
            One for each sweep. By default 500, falling from the typical field to a hundredth of it.
        restarts : int
            Chains for each row; the best state is kept.

        Returns
        -------
        ndarray of int, of shape (units,) or (rows, units)
        """
        graph = self._graph
        rows, shaped = self._given(given)
        whole_number("restarts", restarts)
        if temperatures is None:
            squares = graph.couple(graph.weights**2, np.ones(graph.units)) + graph.biases**2
            temperatures = (np.sqrt(squares.max()) or 1) * np.geomspace(1, 0.01, 500)
        schedule = checks.as_numbers(temperatures, "temperatures")
        if schedule.ndim != 1 or not schedule.size:
            raise PolycarveError("temperatures must be a list, with one number for each sweep.")
        for extreme in (schedule.min(), schedule.max()):
            checks.check_positive(float(extreme), "A temperature")
        found = np.empty((len(rows), graph.units), dtype=int)
        for block in self._blocks(len(rows), restarts):
            repeated = np.repeat(rows[block], restarts, axis=0)
            states, energies = chains.anneal(graph, repeated, self._rng, schedule)
            winners = energies.reshape(-1, restarts).argmin(axis=1)
            found[block] = states[winners + np.arange(0, len(states), restarts)]
        return found[shaped]

    def fill(self, X: ArrayLike, *, sweeps: int = 100) -> np.ndarray:
        """Clamp the known values of `X`, and give each NaN its more probable value."""
        return np.where(self.fill_proba(X, sweeps=sweeps) > 0.5, 1, -1)

    def fill_proba(self, X: ArrayLike, *, sweeps: int = 100) -> np.ndarray:
        """Return the probability that each visible unit is +1, given its row's known values."""
        return (1 + self._means(X, slice(self._graph.visible), sweeps)) / 2

    def transform(self, X: ArrayLike, *, sweeps: int = 100) -> np.ndarray:
        """Return the mean of each hidden unit, from -1 to 1, given each row's known values."""
        return self._means(X, slice(self._graph.visible, None), sweeps)

    @property
    def _graph(self) -> Machine:
        if not hasattr(self, "weights_"):
            raise PolycarveError("This machine has no weights yet. Call fit(X) first.")
        wiring = Bipartite if self.restricted else Complete
        return wiring(self.weights_, self.biases_, len(self.biases_) - self.hidden)

    @property
    def _sampler(self) -> Machine:
        """Learned weights are float32 numbers, so their chains can run at that speed."""
        return self._graph.astype(self._anchors.dtype)

    def _given(self, given: ArrayLike | None) -> tuple[np.ndarray, Any]:
        visible = self._graph.visible
        given = np.full(visible, np.nan) if given is None else given
        return checks.as_states(given, "given", visible, gaps=True)

    def _blocks(self, rows: int, repeats: int) -> Iterator[slice]:
        """Split rows so that the chains of a block stay in the processor's cache."""
        size = max(1, min(2048, max(256, 2**17 // len(self.biases_))) // repeats)
        return (slice(first, first + size) for first in range(0, rows, size))

    def _means(self, X: ArrayLike, wanted: slice, sweeps: int) -> np.ndarray:
        graph = self._graph
        rows, shaped = checks.as_states(X, "X", graph.visible, gaps=True)
        whole_number("sweeps", sweeps)
        means = np.pad(rows, ((0, 0), (0, self.hidden)), constant_values=np.nan)
        if isinstance(graph, Bipartite):  # exact for a whole row, and NaN for one with gaps
            means[:, graph.visible :] = np.tanh(graph.hidden_fields(rows))
        unknown = np.flatnonzero(np.isnan(means[:, wanted]).any(axis=1))
        sampler, rng = self._sampler, checks.generator(self.random_state)
        for block in self._blocks(len(unknown), CHAINS):
            chosen = unknown[block]
            repeated = np.repeat(rows[chosen], CHAINS, axis=0)
            found = chains.average(sampler, repeated, self._anchors, rng, sweeps)
            found = found.reshape(len(chosen), CHAINS, -1).mean(axis=1)
            means[chosen] = np.where(np.isnan(means[chosen]), found, means[chosen])
        return means[shaped, wanted]
