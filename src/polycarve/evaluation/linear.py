"""The linear model beside which a regressor's held-out score is shown."""

from collections.abc import Sequence

import numpy as np

from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Input, IsCode, IsLevel, IsMissing, Term, Value
from polycarve.tables.schema import Column

_MOST_LEVELS = 100  # of one column, the commonest first
_MOST_CELLS = 2**23  # of the matrix; a longer table is sampled
_FEWEST_ROWS = 1_000  # of that sample
_PENALTIES = np.logspace(-6, 2, 17)  # for each row, on standardised columns


def linear_net(
    columns: Sequence[Column], cells: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> PolytopeNet:
    """Fit a ridge regression on every number and level, and return it as a net.

    Leaving one row out chooses the penalty. `cells` is encoded, shape (rows, columns).
    """
    from sklearn.linear_model import RidgeCV
    from sklearn.preprocessing import StandardScaler

    inputs: list[Input] = []
    for j, column in enumerate(columns):
        inputs += plain_inputs(j, column, cells[:, j], _MOST_LEVELS)
    most = max(_MOST_CELLS // (len(inputs) + 1), _FEWEST_ROWS)
    rows = np.random.default_rng(0).permutation(len(cells))[:most]
    line = Sum(0, float(np.average(targets, weights=weights)))
    if inputs and len(rows) > 1:
        matrix = np.transpose([i.read(columns[i.column], cells[rows, i.column]) for i in inputs])
        shares = weights[rows] / weights[rows].mean()
        scaler = StandardScaler().fit(matrix, sample_weight=shares)
        ridge = RidgeCV(_PENALTIES * len(rows)).fit(scaler.transform(matrix), targets[rows], shares)
        slopes = ridge.coef_ / scaler.scale_
        constant = float(ridge.intercept_ - slopes @ scaler.mean_)
        line = Sum(0, constant, tuple(map(Term, inputs, slopes.tolist())))
    return PolytopeNet(tuple(columns), (), default=Region((), Scores((line,))), combine="vote")


def plain_inputs(j: int, column: Column, cells: np.ndarray, most_levels: int) -> list[Input]:
    """Return the ways to read the `j`-th column as numbers, given its cells of shape (rows,)."""
    missing = [IsMissing(j)] if np.isnan(cells).any() else []
    if column.kind == "number":
        return [Value(j), *(IsCode(j, code) for code in column.special), *missing]
    levels, counts = np.unique(cells[cells >= 0], return_counts=True)
    commonest = np.sort(levels[np.argsort(-counts, kind="stable")[:most_levels]])
    return [*(IsLevel(j, int(level)) for level in commonest), *missing]
