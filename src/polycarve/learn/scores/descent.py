"""The penalty on a network's weights, and the descent to the least penalised loss."""

from typing import NamedTuple

import numpy as np

from polycarve import simd
from polycarve.jit import kernel
from polycarve.learn.kernels import lanes
from polycarve.learn.scores import passes
from polycarve.learn.scores.network import Wiring
from polycarve.learn.scores.passes import Trace, Work, sweep
from polycarve.learn.scores.rows import Rows

_ENOUGH_DECREASE = 1e-4  # Armijo's rule
_BACKTRACKS = 8


class Penalty(NamedTuple):
    """`ridge * w**2 / 2 + lasso * sqrt(w**2 + corner**2)`, summed over the links, in nats.

    The corner rounds off the lasso, so that Newton's method applies. Pruning makes the zeros.
    """

    ridge: np.ndarray
    lasso: np.ndarray
    corner: np.ndarray

    def take(self, which: np.ndarray) -> "Penalty":
        """Return the penalty on some of the links."""
        return Penalty(*(part[which] for part in self))

    def gradient(self, weights: np.ndarray) -> np.ndarray:
        """Return the first derivatives."""
        return weights * (self.ridge + self.lasso / np.hypot(weights, self.corner))

    def curvature(self, weights: np.ndarray) -> np.ndarray:
        """Return the second derivatives of the parabolas that have the right value at 0."""
        radius = np.hypot(weights, self.corner)
        return self.ridge + 2 * self.lasso * self.corner / (radius * (radius + self.corner))


@kernel(uses=(simd, lanes, passes), _nrt=False, fastmath={"reassoc", "contract"})
def minimise(
    rows: Rows,
    wiring: Wiring,
    work: Work,
    no_trace: Trace,
    penalty: Penalty,
    dispersion: float,
    weights: np.ndarray,
    inverse: np.ndarray,
    vectors: np.ndarray,
    steps: int,
    tolerance: float,
) -> tuple[float, float]:
    """Improve `weights` and their `inverse` Hessian in place, by BFGS.

    `vectors` is scratch space of shape (5, links). Returns the summed loss, and how many nats the
    penalised loss fell.
    """
    n = len(weights)
    trial, gradient, change, step = vectors[0], vectors[1], vectors[2], vectors[3]
    pulled = vectors[4]
    first = best = np.inf
    best_loss = slope = 0.0
    length, backtracks = 0.0, 0
    while True:
        for i in range(n):
            trial[i] = weights[i] + length * step[i]
        loss = sweep(rows, wiring, trial, work, change, no_trace)
        value = loss / dispersion
        for i in range(n):
            radius = np.sqrt(trial[i] * trial[i] + penalty.corner[i] * penalty.corner[i])
            value += penalty.ridge[i] * trial[i] * trial[i] / 2 + penalty.lasso[i] * radius
            change[i] /= dispersion
            change[i] += trial[i] * (penalty.ridge[i] + penalty.lasso[i] / radius)
        if not value <= best + _ENOUGH_DECREASE * length * slope:
            backtracks += 1
            if backtracks > _BACKTRACKS:
                break
            shrink = -slope * length / (2 * (value - best - slope * length))  # a parabola's lowest
            length *= min(shrink, 0.5) if shrink > 0.1 else 0.1
            continue

        first = value if first == np.inf else first
        best, best_loss, backtracks = value, loss, 0
        curvature = stretch = 0.0
        for i in range(n):
            gradient[i], change[i] = change[i], change[i] - gradient[i]
            weights[i], step[i] = trial[i], length * step[i]
            curvature += step[i] * change[i]
        if curvature > 1e-12:
            for i in range(n):
                product = 0.0
                for j in range(n):
                    product += inverse[i, j] * change[j]
                pulled[i] = product / curvature
                stretch += pulled[i] * change[i]
            for i in range(n):
                along, across = (1 + stretch) * step[i] / curvature - pulled[i], step[i]
                for j in range(n):
                    inverse[i, j] += along * step[j] - across * pulled[j]

        slope, length, steps = 0.0, 1.0, steps - 1
        for i in range(n):
            product = 0.0
            for j in range(n):
                product += inverse[i, j] * gradient[j]
            step[i] = -product
            slope -= product * gradient[i]
        if steps < 0 or not -slope > 2 * tolerance:
            break
    return best_loss, first - best
