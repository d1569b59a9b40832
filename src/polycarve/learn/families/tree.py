"""An ordinary decision tree, written as ordered rules."""

from collections.abc import Callable
from functools import cache

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.families.ordered import NetPair, OrderedRules, has_room_to_learn
from polycarve.learn.families.regions import Regions
from polycarve.learn.kernels.histograms import grow_trees
from polycarve.learn.options import Options
from polycarve.learn.soft.hard import STEEP
from polycarve.learn.soft.net import Item, SoftNet
from polycarve.learn.soft.settings import Settings
from polycarve.learn.soft.trainer import SoftTrainer


class DecisionTree(OrderedRules):
    """It wins where the cuts are many, sharp and each on one column."""

    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        if not super().suits(matrix, options) or options.init or options.signs:
            return False
        plenty = matrix.rows >= tuning.TREE_ROWS_PER_CLASS * matrix.n_classes
        return plenty and options.max_size > tuning.CUT_SIZE and has_room_to_learn(matrix, options)

    def settings(self, matrix: TrainingMatrix, options: Options) -> Settings:
        return Regions().settings(matrix, options)

    def climber(self, trainer: SoftTrainer, options: Options) -> Callable[[SoftNet, int], NetPair]:
        grown = cache(lambda size: _GrownTree(trainer, size))

        def step(_: SoftNet, size: int) -> NetPair:
            stage = next((s for s in tuning.TREE_STAGES if s >= size), options.max_size)
            net = grown(min(stage, options.max_size)).cut_to(size)
            return NetPair(net, net)

        return step

    def finish(self, trainer: SoftTrainer, start: SoftNet, size: int) -> SoftNet:
        return _GrownTree(trainer, size).cut_to(size)


def _shortlist(trainer: SoftTrainer, splits: int) -> np.ndarray:
    """Return the positions of the features to try, counting the constant as 0."""
    rows, places = trainer.rows, np.flatnonzero(trainer.blocks.weights)
    features = np.arange(1, len(rows.values))
    if len(features) <= tuning.TREE_FEATURES:
        return features
    bounds = np.array([0, len(places)])
    child, cuts, _ = grow_trees(
        rows.bins, trainer.blocks, places, bounds, splits, rows.n_classes, rows.bin_signs
    )
    used = np.intersect1d(cuts[child > 0, 0], features)
    return used if len(used) else features


class _GrownTree:
    """Grown best split first, so that its first splits are the tree of any smaller size."""

    def __init__(self, trainer: SoftTrainer, size: int) -> None:
        from sklearn import config_context
        from sklearn.tree import DecisionTreeClassifier  # slow to import, and seldom needed

        rows, settings, weights = trainer.rows, trainer.settings, trainer.blocks.weights.ravel()
        own = trainer.blocks.rows[weights > 0]
        leaves = max(min((size - 1) // tuning.CUT_SIZE, settings.max_regions) + 1, 2)
        self._features = rows.features
        self._tried = _shortlist(trainer, max(leaves, 2 * tuning.TREE_FEATURES))
        criterion = "log_loss" if settings.ranking else "gini"
        learner = DecisionTreeClassifier(criterion=criterion, max_leaf_nodes=leaves, random_state=0)
        with config_context(skip_parameter_validation=True, assume_finite=True):
            values = rows.values[self._tried].take(own, axis=1).T
            learner.fit(values, rows.labels[own], weights[weights > 0])
        self._tree = learner.tree_
        self._counts = np.zeros((self._tree.node_count, rows.n_classes))
        self._counts[:, learner.classes_] = self._tree.value[:, 0]
        self._counts *= self._tree.weighted_n_node_samples[:, None]

    def cut_to(self, size: int) -> SoftNet:
        """Return the largest tree within `size`."""
        tree, splits = self._tree, (size - 1) // tuning.CUT_SIZE
        below, above, rows = tree.children_left, tree.children_right, tree.n_node_samples
        items, pending = [], [(0, 0)]
        while pending:
            node, depth = pending.pop()
            if not 0 < above[node] <= 2 * splits:  # nodes are numbered in the order of their making
                items.append(Item(depth, self._counts[node]))
                continue
            side = 1 if rows[above[node]] < rows[below[node]] else -1  # the smaller is the rule
            weights = np.zeros(len(self._features) + 1)
            weights[self._tried[tree.feature[node]]] = side * STEEP
            weights[0] = -side * STEEP * tree.threshold[node]
            items.append(Item(depth, self._counts[node], weights))
            outer, inner = (below[node], above[node])[::side]
            pending += (outer, depth), (inner, depth + 1)
        return SoftNet.of(self._features, items)
