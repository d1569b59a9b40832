"""A net while it is being learned: a list of items in reading order, indented by depth.

An item is a plane, or a leaf with no weights. With `first`, a row that fires a plane goes on to
the next item, and any other row skips the plane's dependants; the first leaf that it meets
decides. So a tree and an ordered list of regions are both special cases, and a region's
conditions are the planes that its leaf hangs under. With `vote`, every plane may carry points,
which count where it and the planes above it fire. The last item is always a leaf: the default.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polycarve.learn.features import Feature, places
from polycarve.learn.items import link


@dataclass
class Sketch:
    """The items of a net, over scaled features."""

    depth: np.ndarray  # (items,)
    weights: np.ndarray  # (items, features); a plane's bias comes first and is never 0
    table: np.ndarray  # (items, classes): a leaf's weight of each class, or an item's points
    voting: bool = False

    @classmethod
    def of(
        cls, items: Sequence[tuple[int, np.ndarray, np.ndarray]], voting: bool = False
    ) -> "Sketch":
        """Return the sketch of items given one by one, as depth, weights and table."""
        depth, weights, table = map(np.array, zip(*items, strict=True))
        return cls(depth, weights, table, voting)

    @property
    def leaves(self) -> np.ndarray:
        """Which items are leaves."""
        return self.weights[:, 0] == 0

    @property
    def deciding(self) -> np.ndarray:
        """Which items give a class or points."""
        return np.count_nonzero(self.table, axis=1) > 0 if self.voting else self.leaves

    @property
    def size(self) -> int:
        """The size of the net that this would become."""
        outcomes = self.table if self.voting else self.leaves
        return int(np.count_nonzero(self.weights) + np.count_nonzero(outcomes))

    @property
    def regions(self) -> int:
        """The number of rules, without the default."""
        return int(self.deciding[:-1].sum())

    def links(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the item after each one's dependants, and its parent (the default at the top)."""
        return link(self.depth)

    def take(self, items: np.ndarray) -> "Sketch":
        """Return a copy with the given items."""
        return Sketch(self.depth[items], self.weights[items], self.table[items], self.voting)

    @property
    def inputs(self) -> np.ndarray:
        """The constant, and the features that some plane reads."""
        return np.append(0, np.flatnonzero(self.weights[:, 1:].any(axis=0)) + 1)

    def over(self, old: Sequence[Feature], new: Sequence[Feature]) -> "Sketch":
        """Return the same net over another list of features, which holds those that it reads."""
        if old is new:
            return self
        weights, inputs = np.zeros((len(self.depth), len(new) + 1)), self.inputs
        weights[:, places([old[f - 1] for f in inputs[1:]], new)] = self.weights[:, inputs]
        return Sketch(self.depth, weights, self.table, self.voting)

    def copy(self) -> "Sketch":
        """Return a copy."""
        return self.take(np.arange(len(self.depth)))

    def bearing(self) -> np.ndarray:
        """Say which items decide something, or have a dependant that does."""
        before = np.append(0, self.deciding.cumsum())
        keep = before[self.links()[0]] > before[:-1]
        keep[-1] = True
        return keep

    def without_empty_leaves(self) -> "Sketch":
        """Drop the leaves, other than the default, whose table counts no row."""
        keep = ~self.leaves | (self.table.sum(axis=1) > 0.01)
        keep[-1] = True
        sketch = self.take(keep)
        return sketch.take(sketch.bearing())

    def route(self, fires: np.ndarray) -> np.ndarray:
        """Say which rows reach each leaf, or with `vote` are inside each item, given the sides.

        Both arrays are shaped (items, rows), and may hold eight rows to a byte.
        """
        skip, parent = self.links()
        reach = np.zeros_like(fires)
        if self.voting:
            reach[-1] = ~reach[-1]
            for i in range(len(fires) - 1):
                reach[i] = reach[parent[i]] & fires[i]
            return reach
        reach[0] = ~reach[0]
        for i in np.flatnonzero(~self.leaves).tolist():
            reach[i + 1] = reach[i] & fires[i]
            reach[skip[i]] |= reach[i] ^ reach[i + 1]
        return reach
