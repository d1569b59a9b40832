"""Planes in the user's units, each known to put given rows on given sides."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from polycarve.circuits.growth import GrownRegion
from polycarve.circuits.points import LabelledPoints
from polycarve.circuits.separation import separate
from polycarve.model.terms import IsLevel, IsMissing, Plane, Term, Value

_FINAL_SLACK = 0.02
_RANDOM_DIRECTIONS = 200


class RegionWall(NamedTuple):
    """A plane that fires on the rows `above` and not on the rows `below`.

    `normal` is the same plane in `LabelledPoints.space`, or zero if the search did not find it.
    """

    plane: Plane
    above: np.ndarray
    below: np.ndarray
    normal: np.ndarray


class WalledRegion(NamedTuple):
    """A region, with the rows that it is there for above each of its walls."""

    label: int
    held: np.ndarray
    walls: list[RegionWall]


def widest(space: np.ndarray, above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """Return the plane of widest margin between two sets of columns of `space`, or zero."""
    return separate(space, above, below, len(below), _FINAL_SLACK, np.zeros(1, np.int64))


def make_wall(
    points: LabelledPoints, normal: np.ndarray, above: np.ndarray, below: np.ndarray
) -> RegionWall | None:
    """Return the wall with a proposed direction, if it holds in the model's arithmetic."""
    plane = points.split(points.in_user_units(normal), above, below)
    return plane and RegionWall(plane, above, below, normal / np.sqrt(normal @ normal))


def from_shape(points: LabelledPoints, shape: GrownRegion, foes: np.ndarray) -> WalledRegion | None:
    """Return a grown region as walls, if they hold in the model's arithmetic."""
    walls = []
    for p, below in allot(shape.planes @ points.space.take(foes, axis=1), foes):
        if (wall := make_wall(points, shape.planes[p], shape.held, below)) is None:
            return None
        walls.append(wall)
    return WalledRegion(int(points.labels[shape.held[0]]), shape.held, walls)


def allot(heights: np.ndarray, foes: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Yield planes with the foes that lie farthest behind them. A row of `heights` is a plane's."""
    for p, lowest in enumerate(heights == heights.min(axis=0)):
        if len(own := foes.compress(lowest)):
            yield p, own


def plainest(points: LabelledPoints, wall: RegionWall) -> Plane:
    """Return a plane that does the wall's job with few terms, few digits and a wide margin."""
    above, below = wall.above, wall.below
    if not wall.normal.any():
        return wall.plane
    space, count = points.space.take(np.concatenate([above, below]), axis=1), len(above)
    scores = space[:-1] / space[-1]
    top, bottom = scores[:, :count], scores[:, count:]
    gaps = np.concatenate([top.min(1) - bottom.max(1), bottom.min(1) - top.max(1)])
    if gaps.max() > 0:
        falling, t = divmod(int(gaps.argmax()), len(points.terms))
        term = points.terms[t]._replace(weight=-1.0 if falling else 1.0)
        return points.split([term], above, below) or wall.plane

    normal = np.zeros(len(space))
    sides = np.arange(count), np.arange(count, space.shape[1])
    kept, dropping = np.arange(len(points.terms)), 0
    while len(trial := kept[dropping:]) > 1:  # drop the weakest terms, many at a time at first
        part = space[[*trial, -1]]
        part /= np.sqrt(np.einsum("ij,ij->j", part, part))
        found = widest(part, *sides)
        if found.any():
            normal[:] = 0
            normal[trial] = found[:-1]
            kept = trial[np.abs(found[:-1]).argsort(kind="stable")]
            dropping = min(dropping or len(kept), max(len(kept) // 3, 1))
        elif not (dropping := dropping // 2):
            break
    for digits in (2, 3, 4, 6, 9):
        if plane := points.split(points.in_user_units(normal, digits), above, below):
            return plane
    return wall.plane


def box(
    points: LabelledPoints,
    seed: int,
    friends: np.ndarray,
    foes: np.ndarray,
    tests: Sequence[Sequence[Term]],
) -> WalledRegion | None:
    """Return a region around the seed with faces along the given sums, or None.

    Each face is the one that shuts out most of the foes that are left.
    """
    faces = [(terms, points.sums(terms)) for terms in tests]
    faces += [([t._replace(weight=-t.weight) for t in terms], -sums) for terms, sums in faces]
    faces = [(terms, sums) for terms, sums in faces if np.isfinite(sums).all()]
    cuts = []
    while len(foes):
        counts = [(sums[foes] < sums[seed]).sum() for _, sums in faces]
        if not any(counts):
            return None
        terms, sums = faces[int(np.argmax(counts))]
        shut = sums[foes] < sums[seed]
        cuts.append((terms, foes[shut]))
        friends, foes = friends[sums[friends] > sums[foes[shut]].max()], foes[~shut]
    walls = []
    for terms, below in cuts:
        plane = points.split(terms, friends, below)
        assert plane is not None  # the sums are finite, and were just compared
        walls.append(RegionWall(plane, friends, below, np.zeros(len(points.space))))
    return WalledRegion(int(points.labels[seed]), friends, walls)


def column_tests(
    points: LabelledPoints, seed: int, friends: np.ndarray, foes: np.ndarray
) -> list[list[Term]]:
    """Return one-column sums that tell the seed from every other row. They never round."""
    tests = []
    for j, (column, cell) in enumerate(zip(points.columns, points.cells[seed], strict=True)):
        if column.kind == "number":
            tests.append([Term(Value(j), 1.0)])
        elif cell >= 0:
            safe = np.setdiff1d(points.cells[friends, j], points.cells[foes, j])
            levels = safe[safe >= 0] if cell in safe else [cell]
            tests.append([Term(IsLevel(j, int(level)), 1.0) for level in levels])
        if np.isnan(points.cells[:, j]).any():
            tests.append([Term(IsMissing(j), 1.0)])
    return tests


def random_sums(points: LabelledPoints, rng: np.random.Generator) -> Iterator[list[Term]]:
    """Yield sums over all columns, in the hope of one that gives each row a value of its own."""
    terms = []
    for j, column in enumerate(points.columns):
        terms += [Term(IsLevel(j, k), 1.0) for k in range(len(column.levels))]
        if column.kind == "number":
            terms.append(Term(Value(j), 2.0 ** -max(np.frexp(column.scale or 1.0)[1], -1000)))
        if np.isnan(points.cells[:, j]).any():
            terms.append(Term(IsMissing(j), 1.0))
    for attempt in range(_RANDOM_DIRECTIONS):
        if attempt % 2:  # whole weights round less, which matters on neighbouring floats
            factors = rng.choice([-1.0, 1.0], len(terms)) * 2.0 ** rng.integers(0, 5, len(terms))
        else:
            factors = rng.normal(size=len(terms))
        order = rng.permutation(len(terms)) if attempt else range(len(terms))
        yield [terms[t]._replace(weight=terms[t].weight * float(factors[t])) for t in order]
