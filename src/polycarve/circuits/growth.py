"""Grows one convex region around a seed: as many friends as possible, and no foe.

A region is a list of planes in `LabelledPoints.space`, each positive on the rows that it holds.
"""

from typing import NamedTuple

import numpy as np

from polycarve.circuits import faces as steps
from polycarve.circuits import scans, separation
from polycarve.circuits.faces import depths, enclose, face_of, planes_of, refit, thin
from polycarve.circuits.scans import bring_forward, gather, highest_first
from polycarve.jit import kernel

_MISSES = 4  # friends in a row that may fail to join before the region is left as it is


class GrownRegion(NamedTuple):
    """The rows that a region holds, and its planes, shape (planes, terms + 1)."""

    held: np.ndarray
    planes: np.ndarray


class Grower:
    """Searches for regions of at most `limit` planes. `work[0]` counts the arithmetic done."""

    def __init__(self, space: np.ndarray, limit: float = np.inf) -> None:
        self.space, self.limit = space, int(min(limit, 2**31))
        self.work = np.zeros(1, np.int64)

    def grow(
        self, seed: int, friends: np.ndarray, foes: np.ndarray, effort: float
    ) -> GrownRegion | None:
        """Return a region that holds the seed, one of the sorted `friends`; or None.

        It stops growing after `effort`.
        """
        space, place = gather(self.space, friends, foes, 1.0), friends.searchsorted(seed)
        held, planes = _grow(space, len(friends), place, self.limit, effort, self.work)
        return GrownRegion(friends[held], planes) if len(planes) else None

    def fewest_planes(self, shape: GrownRegion, foes: np.ndarray) -> GrownRegion:
        """Return the same rows behind fewer planes, if thinning or a fresh start finds them."""
        space = gather(self.space, shape.held, foes, 1.0)
        return GrownRegion(shape.held, _fewest(space, len(shape.held), shape.planes, self.work))


@kernel(fastmath=True, uses=[steps, scans, separation])
def _grow(
    space: np.ndarray, friends: int, seed: int, limit: int, effort: float, work: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the held friends and the planes. `order` keeps those friends first."""
    deadline, order = work[0] + effort, np.arange(friends)
    nearness = face_of(space, space[:, seed].copy(), work)
    nearness[seed], nearest_foe = 2.0, -1.0
    for foe in range(friends, space.shape[1]):
        nearest_foe = max(nearest_foe, nearness[np.uint64(foe)])
    held, faces = bring_forward(order, nearness, nearest_foe), [nearness][:0]
    faces = refit(space, friends, order[:held], faces, limit, work)
    if not len(faces) and held > 1:
        highest_first(order, nearness, 1)
        held, faces = 1, refit(space, friends, order[:1], faces, limit, work)
    if not len(faces):
        return order[:0], planes_of(space, faces)

    # The nearest friends join first: a young region's planes say little about its shape.
    while held < friends and work[0] < deadline:
        highest_first(order[held:], nearness, held)
        found = refit(space, friends, order[: 2 * held], faces, limit, work)
        if not len(found):
            break
        held, faces = min(2 * held, friends), found

    batch, end, misses, growing = max(held // 4, 1), friends, 0, True
    depth = depths(faces, 0, friends, work)
    while True:
        held += bring_forward(order[held:end], depth, 0.0)
        if held == end or misses == _MISSES or work[0] > deadline:
            return order[:held], planes_of(space, faces)
        batch = min(batch, end - held)
        highest_first(order[held:end], depth, batch)
        found = refit(space, friends, order[: held + batch], faces, limit, work)
        if len(found):
            faces, depth, held = found, depths(found, 0, friends, work), held + batch
            batch, misses, growing = batch * (1 + growing), 0, True
        elif batch > 1:
            batch, growing = (batch + 3) // 4, False
        else:
            end, misses = end - 1, misses + 1
            order[held], order[end] = order[end], order[held]


@kernel(fastmath=True, uses=[steps, scans, separation])
def _fewest(space: np.ndarray, friends: int, planes: np.ndarray, work: np.ndarray) -> np.ndarray:
    held, foes = np.arange(friends), np.arange(friends, space.shape[1])
    faces = [face_of(space, planes[p], work) for p in range(len(planes))]
    faces, fresh = thin(space, friends, held, faces, work), faces[:0]
    # Thinning two faces has already tried the best single one.
    if len(faces) > 2 and enclose(space, held, foes, fresh, len(faces) + 1, work):
        fresh = thin(space, friends, held, fresh, work)
        faces = fresh if len(fresh) < len(faces) else faces
    return planes_of(space, faces)
