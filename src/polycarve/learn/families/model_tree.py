"""Ordered rules that each give a sum: a model tree, as in Quinlan's M5."""

from dataclasses import replace
from functools import partial

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.sums import Climber, Sums
from polycarve.learn.family import Candidate
from polycarve.learn.finalise.rounding import round_cut
from polycarve.learn.options import Options
from polycarve.learn.pool import ThreadPool
from polycarve.learn.scores.problem import make_problem
from polycarve.learn.scores.run import Run
from polycarve.learn.scores.space import (
    Comparison,
    Covariate,
    Space,
    plain_covariates,
    read_covariates,
)
from polycarve.model.edits import with_regions
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Scores
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane, Term

_SPLIT_SIZE = 3  # a term, a threshold and one more constant


class ModelTree(Sums):
    """The regions come from a regression tree, or from the user. The search fills in the sums."""

    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        has_sums = not matrix.n_classes or (options.init is not None and options.init.gives_scores)
        return options.combine == "first" and has_sums

    def climber(self, matrix: TrainingMatrix, options: Options) -> Climber:
        return partial(_run, matrix, options, *plain_covariates(matrix, options))

    def refit(
        self, candidate: Candidate, matrix: TrainingMatrix, options: Options, pool: ThreadPool
    ) -> PolytopeNet:
        size = candidate.state.size
        covariates, signs = plain_covariates(matrix, options)
        run = _run(matrix, options, covariates, signs, None, size, candidate.state.strength)
        return run.rounded_net(size - run.problem.blueprint.overhead)


def _run(
    matrix: TrainingMatrix,
    options: Options,
    covariates: list[Covariate],
    signs: np.ndarray,
    fold: int | None,
    size: int,
    strength: float,
) -> Run:
    """Part the rows, and fit a sum to each part. A last covariate holds the parts' numbers."""
    term_size = max(covariate.term_size for covariate in covariates)
    parts = _parts(matrix, options, fold, size, term_size)
    last, count = len(covariates), len(parts.regions) + 1
    space = Space(
        covariates=[*covariates, Covariate()],
        signs=np.append(signs, 0),
        bases=tuple(
            (Comparison(last, r - 0.5, 1.0), Comparison(last, r + 0.5, -1.0)) for r in range(count)
        ),
        has_terms=options.outcomes == "sums",
        has_ramps=False,
        depth=0,
        max_terms=options.max_terms,
        max_regions=options.max_regions,
    )
    values = read_covariates(space.covariates, matrix)
    values[last] = (parts.apply(matrix.table.frame)[matrix.table_rows].astype(int) - 1) % count
    problem = make_problem(matrix, options, space, values)
    bare = replace(
        problem.blueprint.bare, planes=parts.planes, regions=parts.regions, combine="first"
    )
    run = Run(replace(problem, blueprint=replace(problem.blueprint, bare=bare)), fold)
    run.trainer.strength = strength
    run.improve(size - run.problem.blueprint.overhead, 2 if space.has_terms else 0)
    return run


def _parts(
    matrix: TrainingMatrix, options: Options, fold: int | None, size: int, term_size: int
) -> PolytopeNet:
    """Return ordered rules that give nothing yet, and leave room for their constants."""
    nothing = Region(outcome=Scores())
    if options.init is not None and options.init.regions and not options.signs:
        given = [Region(region.conditions, Scores()) for region in options.init.regions]
        parts = with_regions(options.init, given[: options.max_regions], nothing)
        while (
            parts.regions
            and parts.size + (len(parts.regions) + 1) * max(matrix.n_classes - 2, 0) > size
        ):
            parts = with_regions(parts, parts.regions[:-1])
        return parts
    leaves = min((size - 1) // _SPLIT_SIZE, options.max_regions) + 1
    if options.outcomes == "sums":
        balanced = round((size / term_size / tuning.TREE_SIZE_PER_LEAF) ** 0.5)
        leaves = min(leaves, balanced)
    # A cut on a constrained column could break its order, so only the sums read those.
    tried = [f for f in matrix.best_features(fold) if not options.sign_of(matrix.features[f])]
    parts = PolytopeNet(options.columns, matrix.table.classes, default=nothing)
    if leaves < 2 or not tried or matrix.n_classes:
        return parts
    from sklearn.tree import DecisionTreeRegressor  # slow to import, and seldom needed

    train = np.flatnonzero(np.ones(matrix.rows) if fold is None else matrix.folds.train(fold))
    least = int(np.clip(len(train) // 10, 1, tuning.LEAST_LEAF_ROWS))
    learner = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=least, random_state=0)
    target = matrix.target[train] - matrix.mean(matrix.target)
    target /= np.abs(target).max() or 1.0
    tree = learner.fit(matrix.values[tried][:, train].T, target, matrix.weights[train]).tree_

    planes: list[Plane] = []
    regions: list[Region] = []
    pending: list[tuple[int, tuple[Condition, ...]]] = [(0, ())]
    while pending:
        node, conditions = pending.pop()
        below, above = tree.children_left[node], tree.children_right[node]
        if above < 0:
            regions.append(Region(conditions, Scores()))
            continue
        input, centre, scale, _ = matrix.features[tried[tree.feature[node]]]
        column, exact = options.columns[input.column], centre + scale * tree.threshold[node]
        cells = input.read(column, matrix.table.read(input.column))
        plane = Plane((Term(input, 1.0),), float(exact))
        planes.append(round_cut(plane, exact, cells, column.integer or column.kind == "category"))
        fires = bool(tree.n_node_samples[above] < tree.n_node_samples[below])
        inner, outer = (above, below) if fires else (below, above)
        pending += (outer, conditions), (inner, (*conditions, Condition(len(planes) - 1, fires)))
    return replace(parts, planes=tuple(planes), regions=tuple(regions[:-1]))
