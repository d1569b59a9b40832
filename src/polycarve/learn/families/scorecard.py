"""Sums of terms, steps, bends and ramps: a scorecard for classes, and a formula for a number."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.sums import Climber, Sums
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options
from polycarve.learn.pool import ThreadPool
from polycarve.learn.scores.averaging import largest_mean
from polycarve.learn.scores.network import Network
from polycarve.learn.scores.problem import Problem, make_problem
from polycarve.learn.scores.run import Run
from polycarve.learn.scores.space import Space, plain_covariates, read_covariates
from polycarve.learn.scores.trainer import evaluate
from polycarve.learn.scores.warm_start import region_covariates, warm_start
from polycarve.learn.selection.choose import doubling_price, row_costs
from polycarve.model.net import PolytopeNet


class Scorecard(Sums):
    """The main family. It wins wherever the target changes smoothly."""

    depth = tuning.GATE_DEPTH
    has_sums = True  # whether it may have terms and ramps beside steps

    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        if options.combine != "auto":
            return options.combine == "vote" and not options.whole_points
        return matrix.n_classes != 1 and matrix.n_classes <= tuning.SUM_CLASSES

    def thrift(self, matrix: TrainingMatrix, options: Options) -> float:
        """Return what the prices of parts are multiplied by."""
        if self.averages(matrix.can_teach, options):
            return tuning.AVERAGING_THRIFT
        return tuning.MANY_CLASS_THRIFT if matrix.n_classes > 2 else 1.0

    def averages(self, can_teach: bool, options: Options) -> bool:
        """Say whether spare room is to hold the teachers too, whose mean cancels their noise."""
        return can_teach and not options.automatic and options.max_size >= tuning.AVERAGING_SIZE

    def is_thorough(self, matrix: TrainingMatrix, options: Options) -> bool:
        return super().is_thorough(matrix, options) or self.averages(matrix.can_teach, options)

    def climber(self, matrix: TrainingMatrix, options: Options) -> Climber:
        problem = self.problem(matrix, options)
        runs: dict[int, Run] = {}

        def climb(fold: int, size: int, strength: float) -> Run:
            if fold not in runs:
                runs[fold] = Run(problem, fold)
                runs[fold].trainer.thrift = self.thrift(matrix, options)
            runs[fold].trainer.strength = strength
            runs[fold].advance(size)
            return runs[fold]

        return climb

    def search(
        self,
        matrix: TrainingMatrix,
        options: Options,
        pool: ThreadPool,
        rivals: Sequence[Candidate],
    ) -> list[Candidate]:
        candidates = super().search(matrix, options, pool, rivals)
        costs = [matrix.mean(row_costs(candidate, options)) for candidate in candidates]
        for i, candidate in enumerate(candidates):
            teachers = [
                other.state
                for k, other in enumerate(candidates)
                if abs(k - i) <= 1 or other.state.size <= tuning.ONE_SCREEN
                if costs[k] <= tuning.TEACHER_COST * costs[i]
            ]
            small = [own.size for own in teachers if own.size <= tuning.ONE_SCREEN]
            state = candidate.state._replace(
                size=max([candidate.state.size, *small]),
                teachers=tuple(net for own in teachers for net in own.nets),
            )
            candidates[i] = replace(candidate, state=state)
        return candidates

    def refit(
        self, candidate: Candidate, matrix: TrainingMatrix, options: Options, pool: ThreadPool
    ) -> PolytopeNet:
        start = candidate.state
        problem = self.problem(matrix, options, start.nets[0].space)
        if start.can_teach:
            problem = _taught(problem, start.teachers)
        run = Run(problem, None, start)
        size = start.size
        if options.automatic:  # a taught network would fill all its room, to little purpose
            size = min(
                size, round(tuning.REFIT_GROWTH * max(net.size for net in start.teachers)) + 1
            )
        run.trainer.size_price = _size_price(run, options)
        run.improve(size, int(np.clip(tuning.REFIT_SUM_BUDGET // size, *tuning.REFIT_SUM_CYCLES)))
        if self.averages(start.can_teach, options) and options.max_size >= 2 * run.fitted.net.size:
            mean = largest_mean([run.fitted.net, *start.teachers[::-1]], options.max_size)
            return problem.blueprint.rough_net(mean)
        return self.finish(run, size)

    def finish(self, run: Run, size: int) -> PolytopeNet:
        """Return the run's network as a net."""
        return run.rounded_net(size)

    def problem(
        self, matrix: TrainingMatrix, options: Options, space: Space | None = None
    ) -> Problem:
        """Return the problem, in the `space` of an earlier search if there was one."""
        space, init = space or self._space(matrix, options), options.init
        values = read_covariates(space.covariates, matrix)
        if init is None:
            return make_problem(matrix, options, space, values)
        inside = init.members(matrix.table.frame)[matrix.table_rows]
        values[len(values) - len(init.regions) :] = inside.T
        problem = make_problem(matrix, options, space, values)
        return replace(problem, start=warm_start(problem, init))

    def _space(self, matrix: TrainingMatrix, options: Options) -> Space:
        covariates, signs = plain_covariates(matrix, options)
        given = region_covariates(options.init) if options.init else []
        has_sums = self.has_sums and options.outcomes == "sums"
        return Space(
            covariates=[*covariates, *given],
            signs=np.append(signs, np.zeros(len(given), int)),
            bases=((),),
            has_terms=has_sums,
            has_ramps=has_sums,
            depth=self.depth,
            max_terms=options.max_terms,
            max_regions=options.max_regions,
        )


def _size_price(run: Run, options: Options) -> float:
    """Return the nats that a number must gain to be worth reading, as a share of the whole loss.

    The other prices are a few nats whatever the table's length. Some columns of pure noise always
    gain that much by luck, and on a long table they would fill all the spare room.
    """
    trainer, fitted = run.trainer, run.fitted
    # For a numeric target, 1% of the root mean squared error is 0.01 nats a row.
    nats = fitted.loss if run.problem.matrix.n_classes else trainer.evidence
    share = tuning.REFIT_SIZE_PRICE * doubling_price(options) / max(fitted.net.size, 1)
    return share * nats / trainer.noise_share


def _taught(problem: Problem, teachers: Sequence[Network]) -> Problem:
    """Blend the target with the teachers' mean prediction, which is distillation.

    The folds' networks disagree about what is noise, so their mean is better than any one of
    them. A single network that is fitted to it keeps much of that gain, and varies less by seed.
    """
    rows, count, share = problem.rows, problem.matrix.rows, tuning.TEACHER_SHARE
    padded = rows.take(np.arange(count))
    taught = sum(evaluate(padded, net).fitted[:, :count] for net in teachers) / len(teachers)
    rows = rows._replace(target=(share * taught + (1 - share) * rows.target).astype(np.float32))
    return replace(problem, rows=rows, noise_share=tuning.TAUGHT_NOISE)
