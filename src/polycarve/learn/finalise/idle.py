"""Drops the ordered rules and the conditions that no training row needs."""

import numpy as np

from polycarve.learn.data.table import Table
from polycarve.learn.finalise.harden import sides
from polycarve.learn.soft.net import SoftNet
from polycarve.model.terms import Plane


def without_idle(net: SoftNet, planes: list[Plane], table: Table) -> tuple[SoftNet, list[Plane]]:
    """Drop each rule that takes no row, and each condition that moves no row to another rule."""
    fired, items = np.packbits(sides(table, planes), axis=1), np.arange(len(planes))
    rows, net = np.packbits(np.ones(table.rows, bool)), net.copy()
    while True:
        reach, keep = net.route(fired) & rows, np.ones(len(items), bool)
        skip, _ = net.links()
        dead = ~reach.any(axis=1)
        if dead[:-1].any():
            keep[:-1] = ~dead[:-1]
        elif dead[-1]:  # the last rule takes every row that is left, so it is the default
            keep[-1], net.depth[np.flatnonzero(net.is_leaf)[-2]] = False, 0
        elif (idle := _idle_plane(net, fired, reach, skip)) is not None:
            keep[idle] = False
            net.depth[idle + 1 : skip[idle]] -= 1
        else:
            return net, [planes[i] for i in items]
        kept = np.flatnonzero(keep)[net.take(keep).leading_to_a_leaf()]
        net, fired, items = net.take(kept), fired[kept], items[kept]


def _idle_plane(net: SoftNet, fired: np.ndarray, reach: np.ndarray, skip: np.ndarray) -> int | None:
    for i in np.flatnonzero(~net.is_leaf).tolist():
        # Let in the rows that the plane turns away. Does any leaf inside take them?
        items = np.append(np.arange(i, skip[i]), -1)
        block, opened = net.take(items), fired[items]
        block.depth[:-1] -= net.depth[i]
        opened[0] = 0xFF
        let_in = block.route(opened) & reach[i] & ~fired[i]
        if not let_in[:-1][block.is_leaf[:-1]].any():
            return i
    return None
