"""Writes a hardened soft net as a net."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polycarve.learn.finalise.harden import round_item
from polycarve.learn.soft.hard import leaf_probabilities
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.turn import Span, walk
from polycarve.model.edits import with_regions
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane
from polycarve.tables.schema import Column, Level


def label_of(probabilities: np.ndarray) -> Label:
    """Return the outcome that gives the likeliest class."""
    return Label(int(probabilities.argmax()), tuple(probabilities.tolist()))


@dataclass(frozen=True)
class NetBuilder:
    """What a net needs beside its planes and its leaves' counts."""

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    positive: int
    smoothing: float
    monotonic: bool

    def net(self, soft: SoftNet, planes: Sequence[Plane]) -> PolytopeNet:
        """Return the net, given each item's plane. The shorter side of a plane is written first."""

        def shorter_first(inside: Span, after: Span) -> bool:
            return not self.monotonic and after[1] - after[0] < inside[1] - inside[0]

        leaves, chains = [], []
        chain: tuple[Condition, ...] = ()
        for i, depth, turned in walk(soft, shorter_first):
            chain = (*chain[:depth], Condition(i, not turned))
            if soft.is_leaf[i]:
                leaves.append(i)
                chains.append(chain[:-1])
        shares = leaf_probabilities(soft.counts[leaves], self.smoothing, self.monotonic)
        *regions, default = map(Region, chains, map(label_of, shares))
        bare = PolytopeNet(self.columns, self.classes, tuple(planes), positive=self.positive)
        return with_regions(bare, regions, default)

    def rough_net(self, soft: SoftNet) -> PolytopeNet:
        """Return the net with weights of about four digits."""
        return self.net(soft, [round_item(w, soft.features, None)[0] for w in soft.weights])
