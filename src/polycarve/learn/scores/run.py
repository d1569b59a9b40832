"""One fold's search, and the candidate that the folds make together."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.family import Candidate, Family
from polycarve.learn.scores.cycle import cycle, pruned
from polycarve.learn.scores.digits import rounded
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.prices import link_prices, unit_prices
from polycarve.learn.scores.problem import Problem
from polycarve.learn.scores.statistics import Statistics
from polycarve.learn.scores.thresholds import with_short_thresholds
from polycarve.learn.scores.tidy import without_dead_ramps, without_idle_knots
from polycarve.learn.scores.trainer import Fitted, Trainer, evaluate
from polycarve.model.net import PolytopeNet


class Checkpoint(NamedTuple):
    """What a refit carries on from."""

    can_teach: bool  # as the matrix that was searched says
    nets: tuple[Network, ...]  # one for each fold
    size: int  # that they were allowed
    strength: float
    thrift: float
    dispersion: float
    teachers: tuple[Network, ...] = ()  # all the networks that did about as well


class HeldOut(NamedTuple):
    """A fold's results on its held-out rows. The arrays have shape (held-out rows,)."""

    losses: np.ndarray
    errors: np.ndarray
    loosening: np.ndarray  # how the loss changes when the penalty is loosened a little


class Run:
    """Searches the rows that a fold does not hold out, or all rows if `fold` is None."""

    def __init__(self, problem: Problem, fold: int | None, start: Checkpoint | None = None) -> None:
        matrix, self.problem = problem.matrix, problem
        train = np.ones(matrix.rows, bool) if fold is None else matrix.folds.train(fold)
        self._train = np.flatnonzero(train)
        rows = problem.rows.take(self._train)
        # The seed has dealt the folds. It is kept out of here, so that refits agree more often.
        self.trainer = Trainer(rows, problem.objective, 0 if fold is None else fold + 1)
        is_usable = np.array([bool(c.terms) for c in problem.start.space.covariates])
        features = slice(1, len(matrix.features) + 1)
        is_usable[features] = np.bincount(matrix.best_features(fold), minlength=features.stop - 1)
        self._stats = Statistics.of(rows.values, is_usable)
        if fold is not None:
            self.held = np.flatnonzero(matrix.folds.held(fold))
            self._held_rows = problem.rows.take(self.held)
            x = self._held_rows.values  # as the net's limits will hold them
            np.clip(x, self._stats.low[:, None], self._stats.high[:, None], x)
        if start is not None:
            self.trainer.strength, self.trainer.thrift = start.strength, start.thrift
            self.trainer.noise_share = problem.noise_share
            self.trainer.dispersion = start.dispersion * problem.noise_share
        nets = start.nets if start else (problem.start,)  # the folds end in different minima
        self.fitted = min(map(self.trainer.fit, nets), key=self._priced_loss)
        self.trainer.measure_noise(self.fitted)

    def advance(self, size: int) -> None:
        """Run one cycle."""
        self.fitted = cycle(self.trainer, self._stats, self.fitted.net, size)

    def improve(self, size: int, cycles: int) -> None:
        """Run cycles until they stop gaining, and keep the best network within the size."""
        best = self.fitted = pruned(self.trainer, self.fitted, size)
        idle = 0
        for _ in range(cycles):
            self.advance(size)
            gain = self._priced_loss(best) - self._priced_loss(self.fitted)
            best = self.fitted if gain > 0 else best
            idle = 0 if gain > tuning.REFIT_GAIN * self.trainer.evidence else idle + 1
            if idle >= tuning.REFIT_PATIENCE:
                break
        self.fitted = best

    def _priced_loss(self, fitted: Fitted) -> float:
        prices = link_prices(fitted.net).sum() + unit_prices(fitted.net).sum()
        reading = self.trainer.size_price * fitted.net.size
        return fitted.loss / self.trainer.dispersion + self.trainer.thrift * prices + reading

    def held_out(self) -> HeldOut:
        """Score the network on the held-out rows."""
        net, penalty, covariance, _ = self.fitted
        objective, count, weights = self.problem.objective, len(self.held), net.links.weights
        looser = weights + tuning.LOOSENING_STEP * covariance @ penalty.gradient(weights)
        *_, fitted, losses = evaluate(self._held_rows, net)
        loosening = evaluate(self._held_rows, net.with_weights(looser)).losses - losses
        target = self.problem.matrix.target[self.held]
        errors = objective.errors(fitted[:, :count], target, self.problem.options)
        losses = losses[:count] if self.problem.matrix.n_classes else errors
        return HeldOut(losses, errors, loosening[:count])

    def predictions(self) -> np.ndarray:
        """Return the number that the network gives each row of the matrix, shape (rows,)."""
        objective, scores = self.problem.objective, np.zeros(self.problem.matrix.rows)
        for rows, places in ((self.trainer.rows, self._train), (self._held_rows, self.held)):
            scores[places] = evaluate(rows, self.fitted.net).fitted[0, : len(places)]
        return objective.centre + objective.scale * scores

    def has_spread_signal(self) -> bool:
        """Say whether a step on all the covariates at once would help the held-out rows.

        With hundreds of levels, each holds too little to show in the held-out loss by itself.
        """
        stats, net = self._stats, self.fitted.net
        train, held = self.trainer.rows, self._held_rows
        residuals = (evaluate(train, net).fitted - train.target) * train.weights
        slopes = residuals @ train.values.T - residuals.sum(axis=1)[:, None] * stats.mean
        slopes *= stats.is_usable / stats.variance
        step = (slopes @ held.values - (slopes @ stats.mean)[:, None]).astype(float)
        *_, fitted, losses = evaluate(held, net)
        pull = ((fitted - held.target) * step).sum(axis=0) @ held.weights
        curvature = (self.problem.objective.curvatures(fitted) * step**2).sum(axis=0) @ held.weights
        least = max(
            tuning.SPREAD_SIGNAL_NATS * self.trainer.dispersion,
            tuning.SPREAD_SIGNAL_SHARE * float(losses @ held.weights),
        )
        return bool(pull > 0 and pull**2 > 2 * curvature * least)

    def rounded_net(self, size: int) -> PolytopeNet:
        """Return the network as a net with short numbers."""
        trainer, blueprint = self.trainer, self.problem.blueprint
        net, thresholds = with_short_thresholds(trainer, self.fitted.net)
        net = without_idle_knots(without_dead_ramps(net, trainer.rows), trainer.rows)
        fitted = trainer.fit(net)
        if not fitted.net.is_monotonic:
            fitted = pruned(trainer, fitted, size)
        net, covariance = fitted.net, fitted.covariance * trainer.rounding_variance
        spare = 1 + tuning.ROUNDING_LOSS_PER_LINK * len(covariance)
        most = trainer.loss(net) + spare * trainer.rounding_variance
        # The covariance knows nothing of rows that cross a ramp's plane, so the result is checked.
        for fineness in (1, 10, 100, 1e4, 1e8):
            numbers = rounded(net, covariance / fineness, blueprint.scale)
            if trainer.loss(net.with_weights(numbers.weights)) <= most:
                break
        return blueprint.net(net, numbers, thresholds)


def pooled_candidate(family: Family, runs: Sequence[Run], size: int) -> tuple[Candidate, float]:
    """Return the folds' candidate, and what their rows say the penalty should be multiplied by."""
    matrix, blueprint = runs[0].problem.matrix, runs[0].problem.blueprint
    results = np.full((len(HeldOut._fields), matrix.rows), np.nan)
    for run in runs:
        results[:, run.held] = run.held_out()
    losses, errors, loosening = results
    evidence = matrix.mean(loosening) / (matrix.standard_error(loosening) + 1e-30)
    doublings = np.sign(evidence) * np.clip(abs(evidence) - 1, 0, 1)  # none within one error
    nets, trainer = tuple(run.fitted.net for run in runs), runs[0].trainer
    largest = max(nets, key=lambda net: net.size)  # the refit gets at least as much room
    candidate = Candidate(
        family,
        largest.size + blueprint.overhead,
        losses,
        errors,
        partial(blueprint.rough_net, largest),
        Checkpoint(
            matrix.can_teach, nets, size, trainer.strength, trainer.thrift, trainer.dispersion
        ),
        None if matrix.n_classes else np.array([run.predictions() for run in runs]),
    )
    return candidate, float(2**doublings)
