"""The training matrix: what every family of models learns from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

import numpy as np
from scipy.special import entr

from polycarve.evaluation.splits import FEW_ROWS, N_FOLDS, Folds, assign_folds
from polycarve.learn import tuning
from polycarve.learn.data.features import Feature, make_feature, read_features
from polycarve.learn.data.screening import by_content, rank_inputs
from polycarve.learn.data.table import Table
from polycarve.learn.options import Options
from polycarve.model.terms import Input
from polycarve.tables.fingerprint import row_hashes


@dataclass(frozen=True, eq=False)
class TrainingMatrix:
    """Weighted rows of scaled features. Equal rows of a fold are merged into one.

    The rows are in a random order that does not depend on the table's.

    Attributes
    ----------
    values : float32 ndarray of shape (features, rows)
    features : sequence of Feature
    target : ndarray of shape (rows,)
        Class positions, or numbers in the user's units.
    weights : ndarray of shape (rows,)
        With the class weights, and scaled so that their sum is the rows' worth of evidence.
    observations : ndarray of shape (rows,)
        How many independent rows were merged into each.
    folds : Folds
    table : Table
        The rows as they were given, with the columns and classes.
    table_rows : ndarray of shape (rows,)
        Where in `table` each row came from.
    rankings : sequence of ndarray
        Positions in `features`, best first: as screened without each fold, and last on all rows.
        Empty if there are few features.
    is_tiny : bool
        No rows can be spared, so every fold has all of them.
    is_preliminary : bool
        The refit will have other rows, from a second sample.
    """

    values: np.ndarray
    features: Sequence[Feature]
    target: np.ndarray
    weights: np.ndarray
    observations: np.ndarray
    folds: Folds
    table: Table
    table_rows: np.ndarray
    rankings: Sequence[np.ndarray] = ()
    is_tiny: bool = False
    is_preliminary: bool = False

    @property
    def rows(self) -> int:
        """The number of rows."""
        return len(self.target)

    @property
    def n_classes(self) -> int:
        """The number of classes, or 0 if the target is a number."""
        return len(self.table.classes)

    @property
    def can_teach(self) -> bool:
        """Whether the folds' models have, between them, learnt from all the refit's rows."""
        return not (self.is_preliminary or self.folds.by_time)

    def best_features(self, fold: int | None, most: int | None = None) -> np.ndarray:
        """Return the positions of the features to use while a fold, or none, is held out.

        Among thousands of features some fit any target. Held-out rows that had helped to pick
        them would vouch for them, so each fold has its own pick.
        """
        if not self.rankings:
            return np.arange(len(self.features))
        return np.sort(self.rankings[-1 if fold is None else fold][:most])

    @cached_property
    def has_rare_class(self) -> bool:
        """Whether there are two classes and one is so small that labels say little."""
        if self.n_classes != 2:
            return False
        totals = np.bincount(self.target, self.weights, 2)
        return bool(0 < totals.min() < tuning.RARE_SHARE * totals.sum())

    @cached_property
    def price(self) -> float:
        """What one more number must gain in mean log-loss to be worth its place, as in AIC."""
        return float((tuning.TINY_TABLE_PRICE if self.is_tiny else 1) / self.weights.sum())

    @cached_property
    def class_shares(self) -> np.ndarray:
        """Each class's share of the weight, shape (classes,)."""
        return np.bincount(self.target, self.weights) / self.weights.sum()

    @cached_property
    def constant_cost(self) -> float:
        """What a row costs on average under the best constant model; see `selection.choose`."""
        if self.n_classes:
            loss, error = entr(self.class_shares).sum(), 1 - self.class_shares.max()
        else:
            loss = error = self.mean(np.square(self.target - self.mean(self.target)))
        return float(loss + tuning.ERROR_WORTH * error)

    def mean(self, values: np.ndarray) -> float:
        """Return the weighted mean of a value for each row, leaving out NaN."""
        known = ~np.isnan(values)
        return float(self.weights @ np.where(known, values, 0) / (self.weights @ known))

    def standard_error(self, values: np.ndarray) -> float:
        """Return the standard error of `mean`. A group of rows counts as one observation."""
        known = ~np.isnan(values)
        parts = np.where(known, values - self.mean(values), 0) * self.weights
        by_unit = np.bincount(self.folds.unit, parts / np.sqrt(self.observations))
        return float(np.sqrt(by_unit @ by_unit) / (self.weights @ known))


def make_matrix(table: Table, options: Options, needed: Collection[Input]) -> TrainingMatrix:
    """Return the matrix on which to compare models. Every fold may use the `needed` inputs."""
    table = _repeat_by_weight(table)
    most = int(np.clip(tuning.MATRIX_CELLS // table.rows, *tuning.MATRIX_FEATURES))
    (ranked,) = rank_inputs(table, table.weights[None], needed, most)
    inputs = by_content(table, ranked)
    folds = _folds(table, inputs, options.seed)
    rankings: list[list[Input]] = []
    if len(inputs) > tuning.SOFT_NET_FEATURES + len(needed):
        weights = np.array([table.weights * folds.train(fold) for fold in range(N_FOLDS)])
        rankings = [*rank_inputs(table, weights, needed, most), ranked]
        inputs = by_content(table, set(chain(*rankings)))
    matrix = _merged(table, [make_feature(table, input) for input in inputs], folds, options)
    position = {input: f for f, input in enumerate(inputs)}
    return replace(matrix, rankings=[np.array([position[i] for i in own]) for own in rankings])


def with_rows(matrix: TrainingMatrix, table: Table, options: Options) -> TrainingMatrix:
    """Return a matrix of other rows, with the same features."""
    folds = _folds(table, [feature.input for feature in matrix.features], options.seed)
    return replace(_merged(table, matrix.features, folds, options), rankings=matrix.rankings)


def _repeat_by_weight(table: Table) -> Table:
    """Write out a short table of counts, so that the repeats of a row can go to several folds."""
    weights = table.weights
    if table.rows > tuning.COUNTS_TABLE_ROWS or weights.max() == 1 or (weights % 1).any():
        return table
    repeats = np.minimum(weights, tuning.MOST_EVIDENCE_PER_ROW).astype(int)
    return replace(table, weights=weights / repeats).take(np.arange(table.rows).repeat(repeats))


def _folds(table: Table, inputs: Sequence[Input], seed: int) -> Folds:
    used = list(dict.fromkeys(input.column for input in inputs))
    return assign_folds(
        [table.columns[j] for j in used],
        [table.read(j) for j in used],
        table.target,
        is_class=bool(table.classes),
        groups=table.groups,
        time=table.time,
        seed=seed,
    )


def _merged(
    table: Table, features: Sequence[Feature], folds: Folds, options: Options
) -> TrainingMatrix:
    values = read_features(table, features)
    hashes = row_hashes((row.astype(float) for row in values), np.full(table.rows, options.seed))
    weights = table.weights * options.class_weights[table.labels]
    if not weights.any():
        weights = table.weights
    rows = np.flatnonzero(weights)  # a class of no weight is left out
    is_tiny = len(np.unique(folds.number[rows])) < max(folds.count, 2) or (
        len(rows) < tuning.TINY_TABLE_ROWS and len(np.unique(hashes[rows])) <= FEW_ROWS
    )
    keys = (table.target, hashes) if is_tiny else (folds.number, table.target, hashes)
    rows = rows[np.lexsort([key[rows] for key in keys])]
    differs = np.any([key[rows][1:] != key[rows][:-1] for key in keys], axis=0)
    starts = np.flatnonzero(np.append(True, differs))
    first, weights = rows[starts], np.add.reduceat(weights[rows], starts)
    # Repeats are evidence, up to a point. The unit of the weights is not.
    weights *= np.clip(weights.mean(), 1, tuning.MOST_EVIDENCE_PER_ROW) / weights.mean()
    if is_tiny:
        unit = np.tile(np.arange(len(first)), N_FOLDS)
        folds = Folds(np.arange(N_FOLDS).repeat(len(first)), 1, unit)
        first, observations, weights = first[unit], weights[unit], weights[unit] / N_FOLDS
    else:
        alone = np.bincount(folds.unit)[folds.unit] == 1
        observations = np.maximum(np.add.reduceat(alone[rows].astype(int), starts), 1)
        folds = folds.take(first)
    return TrainingMatrix(
        values.take(first, axis=1),
        features,
        table.target[first],
        weights,
        observations,
        folds,
        table,
        first,
        is_tiny=is_tiny,
    )
