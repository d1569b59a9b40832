"""Fits a network's weights to one set of rows, and measures how sure they are."""

from typing import NamedTuple

import numpy as np

from polycarve.jit import kernel
from polycarve.learn import tuning
from polycarve.learn.kernels.lanes import WIDTH, aligned
from polycarve.learn.objectives import SQUARED, Objective
from polycarve.learn.pool import stop_if_asked
from polycarve.learn.scores.descent import Penalty, minimise
from polycarve.learn.scores.inverse import inverted
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.passes import Sample, Trace, jacobian, sweep, work_for
from polycarve.learn.scores.rows import Rows, padded_count
from polycarve.learn.scores.space import CONSTANT

_NO_UNITS, _NO_GRADIENT = np.zeros(0, np.intp), np.zeros(0)
_NO_TRACE = Trace(_NO_UNITS, aligned(0, 0), aligned(0, 0), np.zeros(0, np.float32))
_FLOAT32_JITTER = 2e-6  # keeps a Hessian that was summed in float32 positive definite


class Fitted(NamedTuple):
    """A network at its optimum."""

    net: Network
    penalty: Penalty
    covariance: np.ndarray  # (links, links): the inverse Hessian of the penalised loss
    loss: float  # summed, without the penalty


def evaluate(rows: Rows, net: Network, units: np.ndarray = _NO_UNITS) -> Trace:
    """Return what a network gives each row, and the values of some `units` that are no terms."""
    outputs, count = rows.target.shape
    space = np.empty((len(units) + outputs + 1, count), np.float32)
    trace = Trace(units, space[: len(units)], space[len(units) : -1], space[-1])
    sweep(rows, net.wiring, net.links.weights, work_for(net.wiring, outputs), _NO_GRADIENT, trace)
    return trace


def loss_gradient(rows: Rows, net: Network) -> np.ndarray:
    """Return the summed loss's gradient, shape (links,)."""
    weights, work = net.links.weights, work_for(net.wiring, len(rows.target))
    gradient = np.empty(len(weights))
    sweep(rows, net.wiring, weights, work, gradient, _NO_TRACE)
    return gradient


def systematic_sample(masses: np.ndarray, count: int, start: float) -> tuple[np.ndarray, float]:
    """Return up to `count` positions, drawn by mass, and the mass between two draws.

    `start`, between 0 and 1, places the first draw.
    """
    drawn = np.zeros(count, np.intp)
    found, gap = _draw(masses, start, drawn)
    return drawn[:found], gap


@kernel(_nrt=False, fastmath={"reassoc"})
def _draw(masses: np.ndarray, start: float, drawn: np.ndarray) -> tuple[int, float]:
    whole = 1e-300
    for mass in masses:
        whole += mass
    gap, found = whole / len(drawn), 0
    ahead = start * gap  # the mass that is left before the next draw
    for i in range(len(masses)):
        ahead -= masses[i]
        if ahead < 0 and found < len(drawn):
            drawn[found], found = i, found + 1
            ahead -= gap * np.floor(ahead / gap)
    return found or 1, gap


class Trainer:
    """The rows of one fold, and what the search has learnt about them so far.

    Attributes
    ----------
    strength : float
        Multiplies the penalty. The held-out rows set it.
    dispersion : float
        The summed loss, divided by this, is in nats.
    noise_share : float
        Below 1, the target has been blended with a prediction, and has only so much of its noise.
    thrift : float
        Multiplies the prices of parts.
    size_price : float
        The nats that each number must gain on top of those prices, for the trouble of reading it.
    damping : float
        Curvature that is added to every link, as in Levenberg-Marquardt, in sampled rows.
    """

    def __init__(self, rows: Rows, objective: Objective, seed: int) -> None:
        self.rows, self.objective = rows, objective
        self.n_outputs = len(rows.target)
        self.evidence = float(rows.weights.sum(dtype=float))
        self.random = np.random.default_rng(seed)
        self.strength, self.dispersion, self.noise_share = 1.0, 1.0, 1.0
        self.damping, self.thrift = tuning.FIRST_DAMPING, 1.0
        self.size_price = 0.0
        self._scratch = aligned(len(rows.values), WIDTH)
        self._sorted: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    @property
    def rounding_variance(self) -> float:
        """What variances are multiplied by, so that a long table does not ask for many digits."""
        excess = self.evidence / tuning.SUM_ROUNDING_EVIDENCE
        if self.rows.objective != SQUARED:  # only a rare class's own rows place its border
            totals = self.rows.target.astype(float) @ self.rows.weights
            rare = float(np.minimum(totals, self.evidence - totals).min())
            excess = min(excess, rare / tuning.SUM_ROUNDING_RARE_ROWS)
        return max(excess, 1.0) / self.noise_share

    def sorted_by(self, c: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows, without the padding, in rising order of a covariate, and its values."""
        if c not in self._sorted:
            order = self.rows.values[c, : np.count_nonzero(self.rows.weights)].argsort()
            self._sorted[c] = order, self.rows.values[c, order]
        return self._sorted[c]

    def loss(self, net: Network) -> float:
        """Return the loss in nats, without the penalty."""
        losses = evaluate(self.rows, net).losses.astype(float)
        return float(losses @ self.rows.weights) / self.dispersion

    def sample(self, fitted: np.ndarray, links: int) -> Sample:
        """Draw rows by their curvature. Near a clean border, few rows have any."""
        masses = self.objective.factor_weights(fitted, self.rows.target) * self.rows.weights
        masses = masses.ravel()
        count = max(tuning.HESSIAN_ROWS, tuning.HESSIAN_ROWS_PER_LINK * links)
        if len(masses) <= count:
            drawn, gap = np.arange(len(masses)), 0.0
        else:
            drawn, gap = systematic_sample(masses, count, self.random.random())
        lengths = np.zeros(padded_count(len(drawn)), np.float32)
        lengths[: len(drawn)] = np.sqrt(np.maximum(masses[drawn], gap) / self.dispersion)
        rows = np.zeros(len(lengths), np.intp)
        rows[: len(drawn)] = drawn
        outputs = rows // fitted.shape[1]
        rows -= outputs * fitted.shape[1]
        factors = self.objective.factors(fitted.take(rows, axis=1), outputs) * lengths
        resolution = float(lengths @ lengths) / len(drawn) / self.n_outputs
        damping = self.damping + (tuning.SAMPLING_DAMPING if gap else 0)
        return Sample(rows, factors, resolution * damping)

    def gram(self, net: Network, sample: Sample, links: np.ndarray) -> np.ndarray:
        """Return the Gauss-Newton Hessian of the loss in nats, for some links in some order."""
        wiring, places = net.wiring, np.full(len(net.links.unit), -1)
        places[links] = np.arange(len(links))
        used = net.used_covariates
        work = work_for(wiring, self.n_outputs)
        work.weights[: len(places)] = net.links.weights
        effects = np.empty((len(links), len(sample.rows)), np.float32)
        scratch = self._scratch, np.zeros(len(self._scratch), bool)
        jacobian(self.rows.values, used, sample, wiring, work, *scratch, places, effects)
        gram = (effects @ effects.T).astype(float)
        diagonal = gram.reshape(-1)[:: len(links) + 1]
        diagonal += _FLOAT32_JITTER * diagonal + sample.resolution * _leverage(net)[links] + 1e-9
        return gram

    def penalty(self, net: Network, information: np.ndarray) -> Penalty:
        """Return a penalty that is weak where a link's kind has proved useful.

        `information` is each link's curvature, so `weight * sqrt(information)` is its z-score.
        The lasso on z-scores is a Laplace prior, with a rate fitted to each kind of link.
        """
        links, root = net.links, np.sqrt(information)
        is_free = net.is_constant | ~links.is_output & (links.endpoint == CONSTANT)
        kinds = np.where(links.is_output, net.is_base[links.unit], 2)
        is_seen = ~is_free & (links.weights != 0)
        sums = np.bincount(kinds, np.abs(links.weights) * root * is_seen, 3) + tuning.PRIOR_Z
        rates = tuning.LASSO * (np.bincount(kinds, is_seen, 3) + 1) / sums
        strength = np.where(is_free, 1e-4, self.strength)
        ridge = strength * self.objective.ridge * _leverage(net)
        return Penalty(ridge, strength * rates[kinds] * root, tuning.LASSO_CORNER / root)

    def fit(self, net: Network) -> Fitted:
        """Return the network at its optimum, under a penalty and a Hessian made afresh."""
        links = np.arange(len(net.links.unit))
        sample = self.sample(evaluate(self.rows, net).fitted, len(links))
        hessian = self.gram(net, sample, links)
        penalty = self.penalty(net, hessian.diagonal())
        hessian.flat[:: len(links) + 1] += penalty.curvature(net.links.weights)
        return self.descend(net, penalty, inverted(hessian), tuning.BFGS_STEPS)[0]

    def descend(
        self, net: Network, penalty: Penalty, covariance: np.ndarray, steps: int
    ) -> tuple[Fitted, float]:
        """Return the network after some steps, and the nats that they gained."""
        stop_if_asked()
        weights, covariance = net.links.weights.copy(), np.array(covariance, order="C")
        work, vectors = work_for(net.wiring, self.n_outputs), np.zeros((5, len(weights)))
        tolerance = max(tuning.BFGS_TOLERANCE, tuning.BFGS_TOLERANCE_PER_ROW * self.evidence)
        loss, gain = minimise(
            *(self.rows, net.wiring, work, _NO_TRACE, penalty, self.dispersion),
            *(weights, covariance, vectors, steps, tolerance),
        )
        return Fitted(net.with_weights(weights), penalty, covariance, loss), gain

    def measure_noise(self, fitted: Fitted) -> None:
        """Set the dispersion from what a network has left unexplained."""
        if self.noise_share < 1:
            return
        free_rows = max(self.evidence - len(fitted.covariance), self.evidence / 4)
        self.dispersion = self.objective.dispersion(fitted.loss, free_rows)


def _leverage(net: Network) -> np.ndarray:
    """Return the square of what each link's weight is multiplied by on its way to the scores."""
    links = net.links
    outgoing = np.bincount(links.unit, np.square(links.weights) * links.is_output)
    return np.where(links.is_output, 1.0, outgoing[links.unit] + 1e-6)
