"""Ordered rules while they are being learnt: a list of items in reading order, indented by depth.

An item is a plane or a leaf. A row that fires a plane goes on to the next item, and any other
row skips the plane's dependants, which are the deeper items after it. The first leaf that a row
meets decides. So a tree and a flat list of rules are both special cases:

    item  depth
    0     0      if a + b > 1
    1     1          if c > 0
    2     2              leaf       a rule with two conditions
    3     0      leaf               the default, which is always last
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from polycarve.learn.data.features import Feature
from polycarve.learn.kernels.items import link


class Item(NamedTuple):
    """A plane, or with no weights a leaf."""

    depth: int
    counts: np.ndarray  # (classes,)
    weights: np.ndarray | None = None  # (1 + features,)


@dataclass
class SoftNet:
    """The items of a net. A plane fires as far as the sigmoid of its sum."""

    features: Sequence[Feature]
    depth: np.ndarray  # (items,)
    is_leaf: np.ndarray  # (items,)
    weights: np.ndarray  # (items, 1 + features): a plane's bias, and then 0 where it has no term
    counts: np.ndarray  # (items, classes): a leaf's weight of each class

    @classmethod
    def of(cls, features: Sequence[Feature], items: Sequence[Item]) -> "SoftNet":
        """Return the net of items given one by one."""
        blank = np.zeros(len(features) + 1)
        return cls(
            features,
            np.array([item.depth for item in items]),
            np.array([item.weights is None for item in items]),
            np.array([blank if item.weights is None else item.weights for item in items]),
            np.array([item.counts for item in items]),
        )

    @property
    def size(self) -> int:
        """The size of the net that this would become."""
        return int(np.count_nonzero(self.weights[:, 1:])) + len(self.depth)

    @property
    def n_planes(self) -> int:
        """The number of planes."""
        return len(self.depth) - int(np.count_nonzero(self.is_leaf))

    @property
    def n_regions(self) -> int:
        """The number of rules, without the default."""
        return int(np.count_nonzero(self.is_leaf)) - 1

    @property
    def used_features(self) -> list[Feature]:
        """The features that some plane reads."""
        return [self.features[f] for f in np.flatnonzero(self.weights[:, 1:].any(axis=0)).tolist()]

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the item after each one's dependants, and its parent (the default at the top)."""
        return link(self.depth)

    def take(self, items: np.ndarray) -> "SoftNet":
        """Return a copy with the given items."""
        arrays = self.depth, self.is_leaf, self.weights, self.counts
        return SoftNet(self.features, *(array[items] for array in arrays))

    def copy(self) -> "SoftNet":
        """Return a copy."""
        return self.take(np.arange(len(self.depth)))

    def over(self, features: Sequence[Feature]) -> "SoftNet":
        """Return the same net over another list of features, which holds those that it reads."""
        place = {feature.input: f for f, feature in enumerate(features, 1)}
        old = np.flatnonzero(self.weights[:, 1:].any(axis=0))
        weights = np.zeros((len(self.depth), len(features) + 1))
        weights[:, 0] = self.weights[:, 0]
        weights[:, [place[self.features[f].input] for f in old.tolist()]] = self.weights[:, old + 1]
        return replace(self, features=features, weights=weights)

    def leading_to_a_leaf(self) -> np.ndarray:
        """Say which items are leaves or have one among their dependants."""
        leaves_before = np.append(0, self.is_leaf.cumsum())
        return leaves_before[self.links()[0]] > leaves_before[:-1]

    def trimmed(self) -> "SoftNet":
        """Return the net without the planes that lead to no leaf."""
        keep = self.leading_to_a_leaf()
        return self if keep.all() else self.take(keep)

    def without_empty_leaves(self) -> "SoftNet":
        """Drop the leaves, other than the default, that count no row."""
        keep = ~self.is_leaf | (self.counts.sum(axis=1) > 0.01)
        keep[-1] = True
        return self.take(keep).trimmed()

    def route(self, fires: np.ndarray) -> np.ndarray:
        """Say which rows reach each item, given which fire each plane.

        Both arrays have shape (items, rows), and may hold eight rows to a byte.
        """
        skip, _ = self.links()
        reach = np.zeros_like(fires)
        reach[0] = ~reach[0]
        for i in np.flatnonzero(~self.is_leaf).tolist():
            reach[i + 1] = reach[i] & fires[i]
            reach[skip[i]] |= reach[i] ^ reach[i + 1]
        return reach
