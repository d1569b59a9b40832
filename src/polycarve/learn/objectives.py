"""What a sum is trained to minimise: log-loss for classes, and squared error for a number.

Here a score is in log-odds, or in standard deviations of the target. Arrays of scores, of fitted
values and of targets have shape (outputs, rows). A fitted value is what the score predicts: a
probability, or the number itself. For every objective, a row's gradient is `fitted - target`.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.options import Options

SQUARED, LOGISTIC, SOFTMAX = range(3)  # how the kernels tell the objectives apart


class Objective(ABC):
    """A loss on scores."""

    code: ClassVar[int]
    ridge: ClassVar[float] = tuning.LOG_ODDS_RIDGE
    centre: float = 0.0  # the user's score is `centre + scale * score`
    scale: float = 1.0

    @abstractmethod
    def encode(self, target: np.ndarray) -> np.ndarray:
        """Return the fitted values of a perfect model, for a target of shape (rows,)."""

    def curvatures(self, fitted: np.ndarray) -> np.ndarray:
        """Return the loss's second derivative along each output."""
        return fitted * (1 - fitted)

    def factor_weights(self, fitted: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Return the weights in a row's Hessian, which is the sum of `weight * factor factor'`.

        A little of the squared gradient is mixed in. Otherwise a row on which the model is sure
        and wrong would have no curvature, and Newton's step for it would have no end.
        """
        mix = tuning.SQUARED_GRADIENT_SHARE
        return (1 - mix) * self.curvatures(fitted) + mix * np.square(fitted - target)

    def factors(self, fitted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return the factors, of length 1, for one of the outputs of each row."""
        return np.ones_like(fitted)

    def dispersion(self, loss: float, free_rows: float) -> float:
        """Return what a summed loss must be divided by to be in nats."""
        return 1.0

    @abstractmethod
    def errors(self, fitted: np.ndarray, target: np.ndarray, options: Options) -> np.ndarray:
        """Return `Candidate.errors`, for a target of shape (rows,)."""


@dataclass(frozen=True)
class SquaredError(Objective):
    """Half the squared error."""

    code = SQUARED
    ridge = tuning.NUMBER_RIDGE
    centre: float
    scale: float

    def encode(self, target: np.ndarray) -> np.ndarray:
        return (target[None] - self.centre) / self.scale

    def curvatures(self, fitted: np.ndarray) -> np.ndarray:
        return np.ones_like(fitted)

    def factor_weights(self, fitted: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.ones_like(fitted)

    def dispersion(self, loss: float, free_rows: float) -> float:
        return max(2 * loss / free_rows, 1e-10)  # the noise's variance, down to float32's own

    def errors(self, fitted: np.ndarray, target: np.ndarray, options: Options) -> np.ndarray:
        return np.square(self.centre + self.scale * fitted[0].astype(float) - target)


@dataclass(frozen=True)
class Logistic(Objective):
    """The log-loss of two classes. The one score is the log-odds of the positive class."""

    code = LOGISTIC
    positive: int

    def encode(self, target: np.ndarray) -> np.ndarray:
        return target[None] == self.positive

    def errors(self, fitted: np.ndarray, target: np.ndarray, options: Options) -> np.ndarray:
        is_wrong = (fitted[0] > (options.threshold or 0.5)) != (target == self.positive)
        return is_wrong * options.error_costs[target]


@dataclass(frozen=True)
class Softmax(Objective):
    """The log-loss of any number of classes, with a score for each."""

    code = SOFTMAX
    n_classes: int

    def encode(self, target: np.ndarray) -> np.ndarray:
        return target == np.arange(self.n_classes)[:, None]

    def factor_weights(self, fitted: np.ndarray, target: np.ndarray) -> np.ndarray:
        # The Hessian is the mean square of the gradient over the classes that the row may have.
        mix = tuning.SQUARED_GRADIENT_SHARE
        squared_lengths = np.maximum(1 - 2 * fitted + np.square(fitted).sum(axis=0), 0)
        return ((1 - mix) * fitted + mix * target) * squared_lengths

    def factors(self, fitted: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        gradients = fitted - self.encode(outputs)
        return gradients / (np.sqrt(np.square(gradients).sum(axis=0)) + np.float32(1e-20))

    def errors(self, fitted: np.ndarray, target: np.ndarray, options: Options) -> np.ndarray:
        return (fitted.argmax(axis=0) != target) * options.error_costs[target]


def objective_for(matrix: TrainingMatrix, options: Options) -> Objective:
    """Return the objective that suits the target."""
    if matrix.n_classes == 2:
        return Logistic(options.positive)
    if matrix.n_classes:
        return Softmax(matrix.n_classes)
    mean = matrix.mean(matrix.target)
    spread = float(np.abs(matrix.target - mean).max()) or 1.0  # so that squares cannot overflow
    deviation = matrix.mean(np.square((matrix.target - mean) / spread)) ** 0.5
    return SquaredError(mean, spread * (deviation or 1.0))
