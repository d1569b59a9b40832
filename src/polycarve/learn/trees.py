"""An ordinary decision tree as a sketch. It wins where cuts are many, sharp and on one column."""

import numpy as np
from sklearn import config_context
from sklearn.tree import DecisionTreeClassifier

from polycarve.learn.sketch import Sketch
from polycarve.learn.splits import grow_trees
from polycarve.learn.trainer import Trainer

_SLOPE = 1e5
_FEW = 24  # features


def _shortlist(trainer: Trainer, splits: int) -> np.ndarray:
    """Return the features to try. Of many, a quick tree on histograms picks those worth sorting."""
    features = np.arange(1, len(trainer.design.values))
    if len(features) <= _FEW:
        return features
    rows = np.flatnonzero(trainer.blocks.weight)
    child, cuts, _ = grow_trees(
        trainer.binned,
        rows,
        np.array([0, len(rows)]),
        splits,
        trainer.design.classes,
        trainer.cut_signs,
    )
    used = np.intersect1d(cuts[child > 0, 0], features)
    return used if len(used) else features


class Tree:
    """Grown once, best split first, so that its first splits are the tree of any smaller size."""

    def __init__(self, trainer: Trainer, size: int) -> None:
        design, limits, blocks = trainer.design, trainer.limits, trainer.blocks
        real = blocks.weight.ravel() > 0
        rows, leaves = blocks.source[real], max(min((size + 2) // 3, limits.regions + 1), 2)
        self._inputs = _shortlist(trainer, max(leaves, 2 * _FEW))
        learner = DecisionTreeClassifier(
            criterion="log_loss" if limits.ranking else "gini",
            max_leaf_nodes=leaves,
            random_state=0,
        )
        with config_context(skip_parameter_validation=True, assume_finite=True):
            values = design.values[self._inputs].take(rows, axis=1).T
            learner.fit(values, design.label[rows], blocks.weight.ravel()[real])
        self.size, self._tree, self._features = size, learner.tree_, len(design.values)
        self._counts = np.zeros((self._tree.node_count, design.classes))
        self._counts[:, learner.classes_] = self._tree.value[:, 0]
        self._counts *= self._tree.weighted_n_node_samples[:, None]

    def cut_to(self, size: int) -> Sketch:
        """Return the largest tree within `size`."""
        tree, splits = self._tree, (size - 1) // 3
        below, above, rows = tree.children_left, tree.children_right, tree.n_node_samples
        items, pending = [], [(0, 0)]
        while pending:
            node, depth = pending.pop()
            weights = np.zeros(self._features)
            items.append((depth, weights, self._counts[node]))
            if 0 < above[node] <= 2 * splits:  # nodes are numbered in the order of their making
                side = 1 if rows[above[node]] < rows[below[node]] else -1  # the smaller is the rule
                weights[self._inputs[tree.feature[node]]] = side * _SLOPE
                weights[0] = -side * _SLOPE * tree.threshold[node] or 1e-9
                outer, inner = (below[node], above[node])[::side]
                pending += (outer, depth), (inner, depth + 1)
        return Sketch.of(items)
