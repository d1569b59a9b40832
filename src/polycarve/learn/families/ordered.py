"""What the families of ordered rules with labels share: the climb through sizes, and the refit."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.borders import may_have_borders
from polycarve.learn.families.climb import Climb, count_folds, sizes_up_to
from polycarve.learn.family import Candidate, Family
from polycarve.learn.finalise.build import NetBuilder, label_of
from polycarve.learn.finalise.harden import rounded
from polycarve.learn.finalise.idle import without_idle
from polycarve.learn.options import Options
from polycarve.learn.pool import ThreadPool
from polycarve.learn.soft.cycles import improve, polish
from polycarve.learn.soft.hard import hard_cost, hard_leaves, hardened, leaf_probabilities
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.rows import SoftRows
from polycarve.learn.soft.settings import Settings
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Region

_LEAST_PROBABILITY = 1e-6
# Binning the features takes as long as a small search, so the families share the result.
_shared_rows: WeakKeyDictionary[TrainingMatrix, list[SoftRows]] = WeakKeyDictionary()


class Step(NamedTuple):
    """A net as the next step starts from it, and as it should be with hard planes."""

    soft: SoftNet
    hard: SoftNet


class _State(NamedTuple):
    """What a candidate keeps for its refit."""

    size: int
    starts: Sequence[SoftNet]  # one from each fold
    smoothing: float
    settings: Settings


class OrderedRules(Family):
    """Rules of which the first that holds gives a label. Subclasses say how to search."""

    @abstractmethod
    def settings(self, matrix: TrainingMatrix, options: Options) -> Settings:
        """Return the limits and losses of the search."""

    def start(self, trainer: SoftTrainer, options: Options) -> SoftNet:
        """Return the net that a climb starts from."""
        return trainer.empty_net()

    def climber(self, trainer: SoftTrainer, options: Options) -> Callable[[SoftNet, int], Step]:
        """Return the function that takes one fold's net to the next size."""

        def step(net: SoftNet, size: int) -> Step:
            small = size < min(tuning.ONE_CYCLE_BELOW, options.max_size)
            cycles = 0 if size == net.size == 1 else 1 if small or trainer.settings.linear else 2
            soft = improve(trainer, net, size, cycles)
            return Step(soft, polish(trainer, soft))

        return step

    @abstractmethod
    def finish(self, trainer: SoftTrainer, start: SoftNet, size: int) -> SoftNet:
        """Return the best hardened net of a size, given one that a fold has reached."""

    def refit_starts(self, options: Options) -> int:
        """Return how many of the folds' nets to carry on with all the rows."""
        return 1

    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        labelled = options.init is None or not options.init.gives_scores
        return matrix.n_classes > 0 and options.combine != "vote" and labelled

    def search(
        self,
        matrix: TrainingMatrix,
        options: Options,
        pool: ThreadPool,
        rivals: Sequence[Candidate],
    ) -> list[Candidate]:
        sums = [rival for rival in rivals if not isinstance(rival.family, OrderedRules)]
        if sums and options.outcomes == "sums":
            tried = len(sums) < len(rivals)  # an earlier family of this kind saw the signs
            if not (tried or may_have_borders(matrix, options, sums)):
                return []
        settings, weights = self.settings(matrix, options), _cost_weights(matrix, options)
        trainers, judges = [], []
        for fold, rows in enumerate(_rows_by_fold(matrix, options)):
            trainers.append(
                SoftTrainer(rows, weights * matrix.folds.train(fold), settings, options.seed)
            )
            judges.append(
                SoftTrainer(rows, weights * matrix.folds.held(fold), settings, options.seed)
            )
        largest = options.max_size if has_room_to_learn(matrix, options) else 1
        nets = [self.start(t, options) if largest > 1 else t.empty_net() for t in trainers]
        climbers = [self.climber(trainer, options) for trainer in trainers]
        climb = Climb(matrix, options, settings.linear, rivals if sums else ())
        first = min(nets[0].size, largest)
        for size in [first, *(size for size in sizes_up_to(largest) if size > first)]:
            tasks = [partial(step, net, size) for step, net in zip(climbers, nets, strict=True)]
            steps = pool.map(lambda task: task(), tasks, matrix.rows < tuning.THREADED_FROM_ROWS)
            nets = [step.soft for step in steps]
            candidate = self._candidate(matrix, options, judges, steps, size)
            pool.say(f"size {size}, held-out error {matrix.mean(candidate.errors):.1%}")
            if not climb.goes_on(candidate, size):
                break
        return climb.candidates

    def _candidate(
        self,
        matrix: TrainingMatrix,
        options: Options,
        judges: Sequence[SoftTrainer],
        steps: Sequence[Step],
        size: int,
    ) -> Candidate:
        """Score each fold's net on its held-out rows, under the smoothing that suits them best."""
        settings, costs = judges[0].settings, options.error_costs
        nets = [replace(step.hard, counts=step.hard.counts / costs) for step in steps]
        losses = np.full((len(tuning.SMOOTHINGS), matrix.rows), np.nan)
        errors = np.full(matrix.rows, np.nan)
        for judge, net in zip(judges, nets, strict=True):
            rows, leaves = hard_leaves(judge, net)
            labels, counts = matrix.target[rows], net.counts[net.is_leaf]
            for own, smoothing in zip(losses, tuning.SMOOTHINGS, strict=True):
                p = leaf_probabilities(counts, smoothing, settings.monotonic)
                own[rows] = -np.log(p + _LEAST_PROBABILITY)[leaves, labels]
            given = (leaf_probabilities(counts, 1, settings.monotonic) * costs).argmax(axis=1)
            errors[rows] = np.where(given[leaves] == labels, 0, costs[labels])
        best = int((np.nan_to_num(losses) * matrix.weights).sum(axis=1).argmin())
        state = _State(size, [step.soft for step in steps], tuning.SMOOTHINGS[best], settings)
        shown = max((net.without_empty_leaves() for net in nets), key=lambda net: net.size)
        make_net = partial(_builder(matrix, options, state).rough_net, shown)
        return Candidate(self, shown.size, losses[best].copy(), errors, make_net, state)

    def refit(
        self, candidate: Candidate, matrix: TrainingMatrix, options: Options, pool: ThreadPool
    ) -> PolytopeNet:
        state: _State = candidate.state
        starts = state.starts[: self.refit_starts(options)]
        read = {feature for net in starts for feature in net.used_features}
        needed = [f for f, feature in enumerate(matrix.features) if feature in read]
        chosen = np.union1d(_best_features(matrix, options, None), needed).astype(np.intp)
        rows = _shared_rows[matrix][0] if matrix in _shared_rows else None
        if rows is None or matrix.rankings:
            rows = SoftRows(matrix, chosen, options)

        def finish(start: SoftNet) -> tuple[float, SoftTrainer, SoftNet]:
            trainer = SoftTrainer(
                rows, _cost_weights(matrix, options), state.settings, options.seed
            )
            net = self.finish(trainer, start.over(rows.features), state.size)
            return hard_cost(net, state.settings.ranking), trainer, net

        finished = pool.map(finish, starts, matrix.rows < tuning.THREADED_FROM_ROWS)
        _, trainer, net = min(finished, key=lambda result: result[0])
        net, planes = without_idle(*rounded(trainer, net, matrix.table), matrix.table)
        net = hardened(trainer, net)
        net.counts /= options.error_costs
        return _builder(matrix, options, state).net(net, planes).simplify()

    def recount(
        self, candidate: Candidate, net: PolytopeNet, counts: np.ndarray, options: Options
    ) -> PolytopeNet:
        shares = leaf_probabilities(counts, candidate.state.smoothing, bool(options.signs))
        regions, n_fixed = [], len(options.fixed.regions) if options.fixed else 0
        for r, (region, p) in enumerate(zip((*net.regions, net.default), shares, strict=True)):
            if r < n_fixed and p.argmax() != (kept := net.favoured_class(region)):
                p[kept] = 1.001 * p.max()  # the least that agrees with a fixed rule's label
                p /= p.sum()
            regions.append(Region(region.conditions, label_of(p)))
        return replace(net, regions=tuple(regions[:-1]), default=regions[-1])


def has_room_to_learn(matrix: TrainingMatrix, options: Options) -> bool:
    """Say whether rules are allowed, and a second class has more than the one row of no pattern."""
    once = matrix.folds.held(0) if matrix.is_tiny else slice(None)
    rows, weights = np.bincount(matrix.target[once]), np.bincount(matrix.target, matrix.weights)
    patterned = np.count_nonzero((rows >= 2) | (weights.round(6) >= 2)) >= 2
    return bool(len(matrix.features) and options.max_regions and patterned)


def wants_ranking(matrix: TrainingMatrix, options: Options) -> bool:
    """Say whether good probabilities matter more than few errors."""
    return options.automatic or options.threshold is not None or matrix.has_rare_class


def _cost_weights(matrix: TrainingMatrix, options: Options) -> np.ndarray:
    """Return the rows' weights times their error costs, which put the planes on the cut-off."""
    return matrix.weights * options.error_costs[matrix.target]


def _best_features(matrix: TrainingMatrix, options: Options, fold: int | None) -> np.ndarray:
    return matrix.best_features(fold, tuning.SOFT_NET_FEATURES + len(options.given_inputs))


def _rows_by_fold(matrix: TrainingMatrix, options: Options) -> list[SoftRows]:
    if matrix not in _shared_rows:
        count = count_folds(matrix, wants_ranking(matrix, options), options.max_size)
        folds = range(count if matrix.rankings else 1)
        rows = [SoftRows(matrix, _best_features(matrix, options, fold), options) for fold in folds]
        _shared_rows[matrix] = rows if matrix.rankings else rows * count
    return _shared_rows[matrix]


def _builder(matrix: TrainingMatrix, options: Options, state: _State) -> NetBuilder:
    table, monotonic = matrix.table, state.settings.monotonic
    return NetBuilder(table.columns, table.classes, options.positive, state.smoothing, monotonic)
