"""How a model's answers match the targets, as sums that add up over the parts of a table."""

from dataclasses import dataclass, fields
from functools import reduce
from operator import add
from typing import Any, Self

import numpy as np

from polycarve.evaluation.drift import count_bins, training_bins
from polycarve.evaluation.ranking import EXACT_SCORES, Histogram
from polycarve.model.net import PolytopeNet
from polycarve.tables.frames import Encoded

LEAST_PROBABILITY = 1e-15  # keeps the log-loss of a rule that is certain, and wrong, finite
COVERAGE = 0.9  # of the intervals that are checked
FEWER_SCORES = 2**15  # the limit of a histogram where there is one for each class or group
_CELLS = 2**21  # of probabilities, at a time


class Additive:
    """A dataclass whose fields add up one by one. Tuples add item by item."""

    def __add__(self, other: Self) -> Self:
        def both(a: Any, b: Any) -> Any:
            return tuple(map(add, a, b)) if isinstance(a, tuple) else a + b

        names = [field.name for field in fields(self)]  # type: ignore[arg-type]
        return type(self)(*(both(getattr(self, name), getattr(other, name)) for name in names))


@dataclass(frozen=True)
class Mean:
    """The weighted mean and variance of a figure that each row has.

    Parts merge by the formula of Chan, Golub and LeVeque, which loses no digits to a large mean.
    """

    weight: float = 0.0
    value: float = 0.0
    variance: float = 0.0

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "Mean":
        """Average `values`. Both arrays have the shape (rows,)."""
        if not len(values):
            return cls()
        shares = weights / weights.sum()
        mean = float(values[0] + (shares * (values - values[0])).sum())  # exact for a constant
        return cls(float(weights.sum()), mean, float((shares * (values - mean) ** 2).sum()))

    def __add__(self, other: "Mean") -> "Mean":
        if not other.weight:
            return self
        share, step = other.weight / (self.weight + other.weight), other.value - self.value
        variance = (1 - share) * (self.variance + share * step**2) + share * other.variance
        return Mean(self.weight + other.weight, self.value + share * step, variance)


@dataclass(frozen=True)
class WeightedRows:
    """Encoded rows that have weight.

    Attributes
    ----------
    cells : ndarray of shape (rows, columns)
    targets : ndarray of shape (rows,)
        A number, or a class's position. NaN is missing, and -1 a label that is no class.
    weights : ndarray of shape (rows,)
    squares : ndarray of shape (rows,)
        Each row's part in a variance. For independent rows it is the squared weight. Rows that
        are right or wrong together, such as one person's, have their weight times their group's.
    """

    cells: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(
        cls,
        cells: np.ndarray,
        targets: np.ndarray,
        weights: np.ndarray,
        groups: np.ndarray | None = None,
    ) -> "WeightedRows":
        """Keep the rows that have weight. `groups` numbers the rows that belong together."""
        together = weights if groups is None else np.bincount(groups, weights)[groups]
        rows = cls(cells, np.asarray(targets, float), weights, weights * together)
        return rows.where(weights > 0)

    def take(self, rows: np.ndarray | slice) -> "WeightedRows":
        """Return some of the rows."""
        return WeightedRows(
            self.cells[rows], self.targets[rows], self.weights[rows], self.squares[rows]
        )

    def where(self, kept: np.ndarray) -> "WeightedRows":
        """Return the rows that a mask marks, without a copy if it marks all."""
        return self if kept.all() else self.take(kept)

    @property
    def labelled(self) -> "WeightedRows":
        """The rows that have a target."""
        return self.where(~np.isnan(self.targets))


@dataclass(frozen=True)
class ClassTally(Additive):
    """A classifier's answers on labelled rows.

    Attributes
    ----------
    confusion : ndarray of shape (classes + 1, classes)
        Weights by true and given class. The last row is for labels that are no class.
    squares : ndarray of the same shape
    rankings : tuple of Histogram
        By the probability of each class; of two classes, only by that of the positive one.
    confidence : tuple of Histogram
        Of more than two classes, one by the probability of the class given. Otherwise empty.
    """

    confusion: np.ndarray
    squares: np.ndarray
    log_loss: Mean
    brier: Mean
    rankings: tuple[Histogram, ...]
    confidence: tuple[Histogram, ...]

    @classmethod
    def of(
        cls, net: PolytopeNet, rows: WeightedRows, given: np.ndarray, shares: np.ndarray, limit: int
    ) -> "ClassTally":
        """Count the classes given, shape (rows,), and the probabilities, shape (rows, classes)."""
        classes, labels, each = len(net.classes), rows.targets.astype(int), np.arange(len(given))

        def confusion(weights: np.ndarray) -> np.ndarray:
            keys = labels % (classes + 1) * classes + given
            return np.bincount(keys, weights, (classes + 1) * classes).reshape(-1, classes) + 0.0

        def ranked(scores: np.ndarray, actual: np.ndarray) -> Histogram:
            most = limit if classes == 2 else min(limit, FEWER_SCORES)
            return Histogram.of(scores, actual, rows.weights, rows.squares, most)

        own = np.where(labels < 0, 0, shares[each, labels])
        chosen = [net.positive] if classes == 2 else range(classes)
        return cls(
            confusion(rows.weights),
            confusion(rows.squares),
            Mean.of(-np.log(own.clip(LEAST_PROBABILITY, 1)), rows.weights),
            Mean.of((1 - own) ** 2, rows.weights),
            tuple(ranked(shares[:, k], labels == k) for k in chosen),
            () if classes == 2 else (ranked(shares[each, given], labels == given),),
        )

    @property
    def calibration(self) -> Histogram:
        """The rows by the probability whose truth can be checked."""
        return (self.confidence or self.rankings)[0]


@dataclass(frozen=True)
class NumberTally(Additive):
    """A regressor's answers on rows that have a target. An error is prediction less target."""

    squares: float
    target: Mean
    error: Mean
    absolute_error: Mean
    squared_error: Mean
    covered: Mean
    targets: Histogram  # by the target itself, for the absolute error of its mean
    calibration: Histogram  # by the prediction

    @classmethod
    def of(
        cls, net: PolytopeNet, rows: WeightedRows, given: np.ndarray, limit: int
    ) -> "NumberTally":
        """Count the predictions, shape (rows,)."""
        targets, weights, errors = rows.targets, rows.weights, given - rows.targets
        covered, most = Mean(), min(limit, FEWER_SCORES)
        if net.interval is not None:
            low, high = net.predict_interval(Encoded(rows.cells), COVERAGE).T
            covered = Mean.of(((low <= targets) & (targets <= high)).astype(float), weights)
        return cls(
            float(rows.squares.sum()),
            Mean.of(targets, weights),
            Mean.of(errors, weights),
            Mean.of(abs(errors), weights),
            Mean.of(errors**2, weights),
            covered,
            Histogram.of(targets, targets, weights, rows.squares, most),
            Histogram.of(given, targets, weights, rows.squares, most),
        )


@dataclass(frozen=True)
class Tally(Additive):
    """All that some rows say of a net. Tallies of the same net add up with `+`.

    Attributes
    ----------
    rows, labelled : int
        The count of all the rows, and of those with a target.
    given : ndarray of shape (classes,)
        The weight of all the rows that is given each class. Empty for a number.
    bins : ndarray
        Their weight in each bin of the training shares.
    answers : ClassTally or NumberTally
    """

    rows: int
    labelled: int
    weight: float
    given: np.ndarray
    bins: np.ndarray
    answers: ClassTally | NumberTally

    @classmethod
    def of(cls, net: PolytopeNet, rows: WeightedRows, limit: int = EXACT_SCORES) -> "Tally":
        """Run the net on the rows, a slice at a time. `limit` is that of the histograms."""
        step = _CELLS // net.n_outputs + 1
        starts = range(0, max(len(rows.cells), 1), step)
        return reduce(add, (cls._of(net, rows.take(slice(at, at + step)), limit) for at in starts))

    @classmethod
    def _of(cls, net: PolytopeNet, rows: WeightedRows, limit: int) -> "Tally":
        known, table = ~np.isnan(rows.targets), Encoded(rows.cells)
        answers: ClassTally | NumberTally
        given: np.ndarray
        if net.is_regressor:
            outputs, given = net.predict(table), np.zeros(0)
            answers = NumberTally.of(net, rows.where(known), outputs[known], limit)
        else:
            labels, outputs = net.predict_index(table), net.predict_proba(table)
            given = np.bincount(labels, rows.weights, len(net.classes)) + 0.0
            answers = ClassTally.of(net, rows.where(known), labels[known], outputs[known], limit)
        bins = count_bins(net, training_bins(net), rows.cells, rows.weights, outputs)
        return cls(len(known), int(known.sum()), float(rows.weights.sum()), given, bins, answers)
