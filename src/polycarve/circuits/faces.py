"""Compiled steps on the faces of one convex region.

`space` has the region's `friends` as its first columns, and its foes as the rest. A face is one
array: the height of every column over a unit plane, and then the plane. Friends should lie above.
"""

import numpy as np

from polycarve.circuits import scans, separation
from polycarve.circuits.scans import bring_forward, dot, highest_first, measure, part
from polycarve.circuits.separation import separate
from polycarve.jit import kernel

_SLACK = 0.9  # any clear margin will do until a plane is final
_HEIRS = 6  # faces that are asked to take over from one

Faces = list[np.ndarray]
_step = kernel(fastmath=True, uses=[scans, separation])


@_step
def face_of(space: np.ndarray, plane: np.ndarray, work: np.ndarray) -> np.ndarray:
    """Return a plane as a face, which is empty if the plane is zero."""
    width, count = space.shape
    face, length = np.empty(count + width), np.sqrt(dot(plane, plane))
    if not length:
        return face[:0]
    for f in range(width):
        face[count + f] = plane[f] / length
    measure(space, face[count:], face)
    work[0] += count * (width + 4) // 4
    return face


@_step
def planes_of(space: np.ndarray, faces: Faces) -> np.ndarray:
    """Return the planes of faces, one a row."""
    width, count = space.shape
    planes = np.empty((len(faces), width))
    for p in range(len(faces)):
        for f in range(width):
            planes[p, f] = faces[p][count + f]
    return planes


@_step
def depths(faces: Faces, start: int, end: int, work: np.ndarray) -> np.ndarray:
    """Return the least height of each of a range of columns."""
    least = np.full(end - start, 2.0)
    for face in faces:
        heights = face[start:end]
        for i in range(len(least)):
            least[i] = heights[i] if heights[i] < least[i] else least[i]
    work[0] += len(least) * (len(faces) + 16) // 4
    return least


@_step
def enclose(
    space: np.ndarray, held: np.ndarray, foes: np.ndarray, faces: Faces, most: int, work: np.ndarray
) -> bool:
    """Add faces, up to `most` in all, that shut out the foes, nearest first. Say if they do."""
    centre = np.zeros(len(space))
    for f in range(len(space)):
        total = 0.0
        for i in range(len(held)):
            total += space[f, np.uint64(held[i])]
        centre[f] = total
    nearness = face_of(space, centre, work)  # not empty: every last coordinate is positive
    while len(foes):
        highest_first(foes, nearness, 1)
        required = len(foes) if len(faces) + 1 >= most else 1
        face = face_of(space, separate(space, held, foes, required, _SLACK, work), work)
        if not len(face):
            return False
        faces.append(face)
        foes = foes[1 : 1 + bring_forward(foes[1:], face, 0.0)]
    return True


@part
def _tally(guards: np.ndarray, heights: np.ndarray, step: int) -> int:
    """Add `step` for each foe that a face shuts out. Return how many foes have no guard."""
    bare = 0
    for i in range(len(guards)):
        guards[i] += step if heights[i] < 0 else 0
        bare += guards[i] == 0
    return bare


@part
def _list_foes(
    guards: np.ndarray, wanted: int, face: np.ndarray, friends: int, found: np.ndarray
) -> int:
    """Write the foes that the face shuts out and that have so many guards, and count them."""
    heights, count = face[friends:], 0
    for i in range(len(guards)):
        found[np.uint64(count)] = friends + i
        count += (heights[i] < 0) & (guards[i] == wanted)
    return count


@_step
def thin(
    space: np.ndarray, friends: int, held: np.ndarray, faces: Faces, work: np.ndarray
) -> Faces:
    """Drop each face whose own foes the faces most like it can take over."""
    count, left = space.shape[1], len(faces)
    guards, foes = np.zeros(count - friends, np.int32), np.empty(count + 1, np.int64)
    for face in faces:
        _tally(guards, face[friends:], 1)
    ease, likeness = np.empty(left), np.empty(left)
    for p in range(left):
        ease[p] = -_list_foes(guards, 1, faces[p], friends, foes)
    turns, alive = np.arange(left), np.arange(left)
    for turn in range(len(turns)):
        highest_first(turns[turn:], ease, 1)
        p = turns[turn]
        for q in alive[:left]:
            likeness[q] = -2.0 if q == p else dot(faces[p][count:], faces[q][count:])
        bring_forward(alive[:left], likeness, -1.5)  # leaves `p` last
        trial, after = faces.copy(), guards.copy()
        bare = _tally(after, faces[p][friends:], -1)
        for place in range(min(left - 1, _HEIRS)):
            if not bare:
                break
            highest_first(alive[place : left - 1], likeness, 1)
            q = alive[place]
            own = _list_foes(after, 1, trial[q], friends, foes)
            end = own + _list_foes(after, 0, faces[p], friends, foes[own:])
            face = face_of(space, separate(space, held, foes[:end], own, _SLACK, work), work)
            work[0] += 8 * count
            if len(face):
                _tally(after, trial[q][friends:], -1)
                bare, trial[q] = _tally(after, face[friends:], 1), face
        if not bare:
            faces, guards, left = trial, after, left - 1
    return [faces[p] for p in alive[:left]]


@_step
def refit(
    space: np.ndarray, friends: int, held: np.ndarray, faces: Faces, limit: int, work: np.ndarray
) -> Faces:
    """Replace the faces that cut into `held`. Return none if `limit` faces will not do."""
    kept = faces[:0]
    for face in faces:
        for i in range(len(held) - 1, -1, -1):  # the newest rows are the likeliest to be cut off
            if face[np.uint64(held[i])] <= 0:
                break
        else:
            kept.append(face)
    depth = depths(kept, friends, space.shape[1], work)
    foes, exposed = np.empty(len(depth), np.int64), 0
    for i in range(len(depth)):
        foes[np.uint64(exposed)] = friends + i
        exposed += depth[i] >= 0
    if not enclose(space, held, foes[:exposed], kept, limit + 2, work):
        return kept[:0]
    if len(kept) > limit:
        kept = thin(space, friends, held, kept, work)
    return kept if len(kept) <= limit else kept[:0]
