"""Drops the rules and conditions of a hardened sketch that no training row needs."""

import numpy as np

from polycarve.learn.freezing import sides
from polycarve.learn.sketch import Sketch
from polycarve.learn.table import Table
from polycarve.model.parts import Plane


def without_idle(sketch: Sketch, planes: list[Plane], table: Table) -> tuple[Sketch, list[Plane]]:
    """Drop each rule that takes no row, and each condition that moves no row to another rule."""
    fired, items = np.packbits(sides(table, planes), axis=1), np.arange(len(planes))
    rows = np.packbits(np.ones(table.rows, bool))
    while True:
        reach, keep = sketch.route(fired) & rows, np.ones(len(items), bool)
        skip, parent = sketch.links()
        dead = ~reach.any(axis=1)
        if dead[:-1].any():
            keep[:-1] = ~dead[:-1]
        elif dead[-1]:  # the last rule takes every row that is left, so it is the default
            last = np.flatnonzero(sketch.leaves)[-2]
            keep[-1], sketch.depth[last] = False, 0
        else:
            idle = _idle_plane(sketch, fired, reach, skip, parent)
            if idle is None:
                return sketch, [planes[i] for i in items]
            keep[idle] = False
            if sketch.voting:
                sketch.table[parent[idle]] += sketch.table[idle]
            sketch.depth[idle + 1 : skip[idle]] -= 1
        sketch, fired, items = sketch.take(keep), fired[keep], items[keep]
        keep = sketch.bearing()
        sketch, fired, items = sketch.take(keep), fired[keep], items[keep]


def _idle_plane(
    sketch: Sketch, fired: np.ndarray, reach: np.ndarray, skip: np.ndarray, parent: np.ndarray
) -> int | None:
    deciding = sketch.deciding
    for i in np.flatnonzero(~sketch.leaves).tolist():
        # Let in the rows that the plane turns away. Does anything inside take them?
        turned_away = reach[parent[i] if sketch.voting else i] & ~fired[i]
        items = np.append(np.arange(i, skip[i]), -1)
        block, opened = sketch.take(items), fired[items]
        block.depth[:-1] -= sketch.depth[i]
        opened[0] = 255
        if not (block.route(opened) & turned_away)[:-1][deciding[items[:-1]]].any():
            return i
    return None
