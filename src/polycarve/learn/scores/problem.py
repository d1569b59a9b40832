"""Sets up a search for sums: its rows, its space, the network to start from, and its scale."""

from dataclasses import dataclass, replace

import numpy as np

from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.objectives import Objective, objective_for
from polycarve.learn.options import Options
from polycarve.learn.scores.blueprint import Blueprint
from polycarve.learn.scores.digits import Scale
from polycarve.learn.scores.network import Network, constants_only
from polycarve.learn.scores.rows import Rows
from polycarve.learn.scores.space import Space, rounded_outward
from polycarve.model.net import PolytopeNet
from polycarve.model.odds import even_odds_offsets, scale_of
from polycarve.model.outcomes import Scores
from polycarve.model.parts import Region


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that the folds of one search share. `rows` has all rows, without padding."""

    matrix: TrainingMatrix
    options: Options
    objective: Objective
    rows: Rows
    blueprint: Blueprint
    start: Network
    noise_share: float = 1.0  # see `Trainer`


def make_problem(
    matrix: TrainingMatrix, options: Options, space: Space, values: np.ndarray
) -> Problem:
    """Return the problem of a scorecard. `values` has shape (covariates, rows)."""
    objective = objective_for(matrix, options)
    blueprint = _blueprint(matrix, options, objective)
    target = objective.encode(matrix.target).astype(np.float32)
    offsets = np.zeros_like(target)
    if options.fixed is not None and not options.fixed.is_ordered:
        points = options.fixed.points(matrix.table.frame)[matrix.table_rows]
        if matrix.n_classes == 2:
            points = points[:, [options.positive]] - points[:, [1 - options.positive]]
        offsets[:] = points.T / blueprint.scale.unit
    rows = Rows(values, target, offsets, matrix.weights.astype(np.float32), objective.code)

    # Only differences between classes count, so the rarest needs no constant.
    commonest = np.argsort(-(target @ rows.weights), kind="stable")
    count = min(max(len(target) - 1, 1), options.max_size)
    start = constants_only(space, np.sort(commonest[:count]).tolist())
    return Problem(matrix, options, objective, rows, blueprint, start)


def _blueprint(matrix: TrainingMatrix, options: Options, objective: Objective) -> Blueprint:
    classes, fixed, limits = matrix.table.classes, options.fixed, _limits(matrix, options)
    bare = PolytopeNet(options.columns, classes, default=Region(outcome=Scores()), combine="vote")
    if not classes:
        return Blueprint(
            bare, Scale((0,), objective.centre, objective.scale), limits, options.max_size
        )
    scale = fixed.point_scale if fixed else scale_of(options.points_to_double)
    offsets = even_odds_offsets(scale, options.base_score, options.positive)
    bare = replace(
        bare,
        point_scale=scale,
        point_offsets=offsets,
        positive=options.positive,
        cutoff=options.base_score,
    )
    outputs = (options.positive,) if len(classes) == 2 else tuple(range(len(classes)))
    return Blueprint(bare, Scale(outputs, options.base_score, 1 / scale), limits, options.max_size)


def _limits(matrix: TrainingMatrix, options: Options) -> dict[int, tuple[float, float]]:
    """Return each number's training range, without wild values, rounded outward."""
    untouchable = set(options.fixed.used_columns if options.fixed else ())
    limits = {}
    for input, centre, scale, reach in matrix.features:
        column = options.columns[input.column]
        if input.is_number and input.column not in untouchable:
            low = min(max(column.low or 0.0, centre - reach * scale), column.fill)
            high = max(min(column.high or 0.0, centre + reach * scale), column.fill)
            limits[input.column] = rounded_outward(low, high, scale)
    return limits
