"""What the families of ordered rules with labels share: the climb through sizes, and the refit."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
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


class NetPair(NamedTuple):
    """A net as the next step starts from it, and as it should be with hard planes."""

    soft: SoftNet
    hard: SoftNet


class _Run:
    """One fold's climb, which remembers its steps."""

    def __init__(
        self, start: SoftNet, step: Callable[[SoftNet, int], NetPair], judge: SoftTrainer
    ) -> None:
        self.start, self.judge = start, judge
        self._step, self._latest = step, start
        self._steps: dict[int, NetPair] = {}

    def at(self, size: int) -> NetPair:
        """Return the nets at a size. New sizes must come in rising order."""
        if size not in self._steps:
            self._steps[size] = self._step(self._latest, size)
            self._latest = self._steps[size].soft
        return self._steps[size]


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

    def climber(self, trainer: SoftTrainer, options: Options) -> Callable[[SoftNet, int], NetPair]:
        """Return the function that takes one fold's net to the next size."""

        def step(net: SoftNet, size: int) -> NetPair:
            small = size < min(tuning.ONE_CYCLE_BELOW, options.max_size)
            cycles = 1 if small or trainer.settings.linear else tuning.CLIMB_CYCLES
            soft = improve(trainer, net, size, 0 if size == net.size == 1 else cycles)
            return NetPair(soft, polish(trainer, soft))

        return step

    def finish(self, trainer: SoftTrainer, start: SoftNet, size: int) -> SoftNet:
        """Return the best hardened net of a size, given one that a fold has reached."""
        cycles = self.refit_cycles(size) if start.n_planes else 0
        return polish(trainer, improve(trainer, start, size, cycles))

    def refit_cycles(self, size: int) -> int:
        """Return how many cycles of growing and pruning to run on all the rows."""
        return tuning.CLIMB_CYCLES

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
        if sums and options.outcomes == "sums" and not may_have_borders(matrix, options, sums):
            return []
        settings = self.settings(matrix, options)
        largest = options.max_size if has_room_to_learn(matrix, options) else 1

        @cache
        def run(fold: int) -> _Run:
            rows, weights = _rows_by_fold(matrix, options)[fold], _cost_weights(matrix, options)
            trainer, judge = (
                SoftTrainer(rows, weights * part(fold), settings, options.seed)
                for part in (matrix.folds.train, matrix.folds.held)
            )
            start = self.start(trainer, options) if largest > 1 else trainer.empty_net()
            return _Run(start, self.climber(trainer, options), judge)

        def climb_on(n_folds: int) -> Climb:
            runs = [run(fold) for fold in range(n_folds)]
            climb = Climb(matrix, options, settings.linear, rivals if sums else ())
            first, light = min(runs[0].start.size, largest), matrix.rows < tuning.THREADED_FROM_ROWS
            for size in [first, *(size for size in sizes_up_to(largest) if size > first)]:
                steps = pool.map(partial(_Run.at, size=size), runs, light)
                candidate = self._candidate(matrix, options, [r.judge for r in runs], steps, size)
                pool.say(f"size {size}, held-out error {matrix.mean(candidate.errors):.1%}")
                if not climb.goes_on(candidate, size):
                    break
            return climb

        # Sums win on most tables, and one fold is mostly enough to show it.
        if sums and climb_on(1).is_beaten():
            return []
        return climb_on(len(_rows_by_fold(matrix, options))).candidates

    def _candidate(
        self,
        matrix: TrainingMatrix,
        options: Options,
        judges: Sequence[SoftTrainer],
        steps: Sequence[NetPair],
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
                p[kept] = tuning.FIXED_LABEL_LEAD * p.max()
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
