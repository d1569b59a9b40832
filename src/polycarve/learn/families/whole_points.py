"""A card to add up on paper: each line is one test, and gives a few whole points."""

from dataclasses import replace

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.scorecard import Scorecard
from polycarve.learn.family import Candidate
from polycarve.learn.options import UNLIMITED, Options
from polycarve.learn.pool import ThreadPool
from polycarve.learn.scores.digits import Scale, rounded
from polycarve.learn.scores.inverse import inverted
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.run import Run
from polycarve.learn.scores.thresholds import with_short_thresholds
from polycarve.learn.selection.choose import choose
from polycarve.model.net import PolytopeNet
from polycarve.model.odds import even_odds_offsets

_LINE_SIZE = 3  # a term, a threshold and the points


class WholePoints(Scorecard):
    """All points are positive and start from 0. The scale of odds is fitted to them."""

    depth = 1
    has_sums = False

    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        return options.whole_points

    def thrift(self, matrix: TrainingMatrix, options: Options) -> float:
        return tuning.WHOLE_POINTS_THRIFT  # steps are all that it has

    def averages(self, can_teach: bool, options: Options) -> bool:
        return False

    def largest_size(self, matrix: TrainingMatrix, options: Options) -> int:
        lines = options.max_regions
        if options.automatic and lines == UNLIMITED:
            lines = tuning.WHOLE_POINTS_LINES
        return min(super().largest_size(matrix, options), _LINE_SIZE * lines + 1)

    def refit(
        self, candidate: Candidate, matrix: TrainingMatrix, options: Options, pool: ThreadPool
    ) -> PolytopeNet:
        """A full scorecard is the teacher. Its smooth risks place a few cuts better than labels."""
        free = replace(options, whole_points=False, automatic=True)
        free = replace(free, max_size=tuning.LARGEST_AUTOMATIC_SUM, max_regions=UNLIMITED)
        teacher = choose(Scorecard().search(matrix, free, pool, ()), matrix, free).state
        state = candidate.state._replace(can_teach=teacher.can_teach, teachers=teacher.teachers)
        if options.max_regions < UNLIMITED:  # the lines were asked for
            state = state._replace(size=self.largest_size(matrix, options))
        state = state._replace(strength=tuning.WHOLE_POINTS_STRENGTH)
        options = replace(options, automatic=False)
        return super().refit(replace(candidate, state=state), matrix, options, pool)

    def finish(self, run: Run, size: int) -> PolytopeNet:
        net, thresholds = with_short_thresholds(run.trainer, run.fitted.net)
        net, _, covariance, _ = run.trainer.fit(_with_positive_steps(net))
        constant, exact = net.links.weights[0], net.links.weights[1:]
        hessian = inverted(covariance[1:, 1:])
        points, scale = _whole_points(exact, hessian / run.trainer.rounding_variance)
        constant += covariance[0, 1:] @ hessian @ (scale * points - exact)

        blueprint = run.problem.blueprint
        scale = np.log(2) / float(f"{np.log(2) / scale:.3g}")
        even_odds = round(float(-constant / scale), 1) + 0.0
        offsets = even_odds_offsets(scale, even_odds, blueprint.bare.positive)
        bare = replace(blueprint.bare, point_scale=scale, point_offsets=offsets, cutoff=even_odds)
        whole = net.with_weights(np.append(0.0, points))
        numbers = rounded(whole, 0 * covariance, Scale(blueprint.scale.outputs, 0.0, 1.0))
        return replace(blueprint, bare=bare).net(whole, numbers, thresholds).with_cutoff(0.5)


def _with_positive_steps(net: Network) -> Network:
    """Turn round the steps that take points away. The constant is the first link."""
    units, weights = list(net.units), net.links.weights.copy()
    for p in np.flatnonzero(weights[1:] < 0) + 1:
        (test,) = units[p].gate
        if net.space.covariates[test.covariate].terms:  # a given region has no other side
            units[p] = units[p]._replace(gate=(test._replace(side=-test.side),))
            weights[0], weights[p] = weights[0] + weights[p], -weights[p]
    return Network(net.space, tuple(units), net.links._replace(weights=weights))


def _whole_points(exact: np.ndarray, hessian: np.ndarray) -> tuple[np.ndarray, float]:
    """Return small whole numbers, and the log-odds of a point, that come nearest to some weights.

    Each scale in turn is rounded, and then improved by moving one line by one point.
    """
    if not exact.any():
        return exact, 1.0
    pull, moves = hessian @ exact, np.vstack([np.eye(len(exact)), -np.eye(len(exact))])

    def merit(points: np.ndarray) -> np.ndarray:
        """Return the nats that each row of points explains at its best scale, less their price."""
        explained = np.square(points @ pull) / (2 * (points @ hessian * points).sum(axis=1) + 1e-30)
        largest = np.abs(points).max(axis=1)
        is_allowed = (largest <= tuning.MOST_WHOLE_POINTS) & (points * exact >= 0).all(axis=1)
        return np.where(is_allowed, explained - tuning.WHOLE_POINT_PRICE * largest, -np.inf)

    found = []
    for largest in np.arange(1, tuning.MOST_WHOLE_POINTS + 0.3, 0.25):
        near = np.round(exact * largest / np.abs(exact).max())[None]
        while (best := merit(near := np.vstack([near[0], near[0] + moves])).argmax()) > 0:
            near = near[[best]]
        found.append(near[0])
    points = found[merit(np.array(found)).argmax()]
    if not points.any():  # no line is worth a point
        return points, 1.0
    return points, float(points @ pull / (points @ hessian @ points))
