"""Any finite table as a few convex regions, without a training error."""

from collections.abc import Iterator
from itertools import cycle, islice
from typing import Any, NamedTuple

import numpy as np

from polycarve.circuits.growth import Grower
from polycarve.circuits.points import LabelledPoints
from polycarve.circuits.tidying import Chains, assemble, prune, share
from polycarve.circuits.walls import (
    RegionWall,
    WalledRegion,
    box,
    column_tests,
    from_shape,
    random_sums,
)
from polycarve.errors import PolycarveError
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet

# Effort is counted in arithmetic, never in time, so that a run can be repeated.
_EFFORT = 4e7  # about 10 ms; past it, no further attempt starts
_REGION_EFFORT = 1e9
_UPKEEP, _ROW_UPKEEP = 1_500_000, 400  # the rest of a region's cost, fixed and for each row
_SEEDS = 3
_ATTEMPTS = 6
_PATIENCE = 2  # attempts without a gain


class _Attempt(NamedTuple):
    pieces: list[WalledRegion]
    walls: list[RegionWall]
    chains: Chains
    default: int

    @property
    def units(self) -> int:
        return len(self.pieces) + len(self.walls)


def cover(
    X: Any, y: Any, max_planes: int | None = None, *, ordered: bool = True, random_state: int = 0
) -> PolytopeNet:
    """Return a net that labels every row correctly, with few convex regions.

    This memorises the table, noise included. To predict new rows, use `PolytopeClassifier`.
    The search is greedy: regions and planes are few, but not certain to be fewest.

    Parameters
    ----------
    X : table
        An array, sparse matrix, frame or list of rows; categories and missing cells are fine.
    y : array-like of shape (rows,)
    max_planes : int, optional
        The most planes that a region may have. In d dimensions, d + 1 gives simplices, which
        stay open on the sides where there is nothing to shut out.
    ordered : bool
        Whether a region may contain rows of other classes that earlier regions have taken.
        If False, each region holds rows of one class only, so that a class is a plain OR.
    random_state : int
        Seeds the search.

    Raises
    ------
    PolycarveError
        If equal rows have different labels, or `max_planes` is too small for the table.

    Examples
    --------
    >>> net = cover([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0])
    >>> len(net.regions), len(net.planes)
    (1, 2)
    """
    limit = np.inf if max_planes is None else whole_number("max_planes", max_planes, 1)
    rng = np.random.default_rng(whole_number("random_state", random_state, 0))
    points = LabelledPoints(X, y)
    search = _Search(points, Grower(points.space, limit), ordered, rng)
    best, stale = None, 0
    for default in islice(search.defaults(), _ATTEMPTS):
        attempt = search.attempt(default, np.inf if best is None else best.units)
        if attempt and (best is None or attempt.units < best.units):
            best, stale = attempt, 0
        else:
            stale += 1
        if stale == _PATIENCE or search.spent > _EFFORT:
            break
    assert best is not None  # the first attempt has nothing to beat
    return points.finish(assemble(points, *best))


class _Search:
    """Takes regions off the table one by one, until one class is left."""

    def __init__(
        self, points: LabelledPoints, grower: Grower, ordered: bool, rng: np.random.Generator
    ) -> None:
        self.points, self.grower, self.ordered, self.rng = points, grower, ordered, rng

    @property
    def spent(self) -> int:
        return int(self.grower.work[0])

    def defaults(self) -> Iterator[int | None]:
        """Yield for each attempt the class that needs no regions; None leaves that open."""
        largest = np.argsort(-np.bincount(self.points.labels), kind="stable")[:2].tolist()
        return cycle([None, *largest])

    def attempt(self, default: int | None, to_beat: float) -> _Attempt | None:
        labels = self.points.labels
        left, counts = np.ones(len(labels), bool), np.bincount(labels)
        pieces: list[WalledRegion] = []
        walls = 0
        while np.count_nonzero(counts) > 1:
            pieces.append(piece := self._next_piece(left, default, self._pace(pieces)))
            left[piece.held] = False
            counts[piece.label] -= len(piece.held)
            # Large regions do best to take any class. Small ones share planes if one class stays.
            if default is None and (counts[piece.label] > 2 * len(piece.held) or not self.ordered):
                default = int(np.where(np.arange(len(counts)) == piece.label, 0, counts).argmax())
            walls += len(piece.walls)
            if len(pieces) + walls / 3 > to_beat:  # more than pruning and sharing would save
                return None
        default = int(counts.argmax())
        pieces = prune(self.points, pieces, default)
        return _Attempt(pieces, *share(self.points, pieces), default)

    def _pace(self, pieces: list[WalledRegion]) -> float:
        """Return the rows that recent regions took."""
        recent = [len(piece.held) for piece in pieces[-8:]]
        return sum(recent) / len(recent) if recent else np.inf

    def _sides(self, seed: int, left: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that the seed's region should take, and those that it must not."""
        same = self.points.labels == self.points.labels[seed]
        return (left & same).nonzero()[0], (left & ~same if self.ordered else ~same).nonzero()[0]

    def _seed(self, rows: np.ndarray, on_rim: bool) -> int:
        if not on_rim:
            return int(rows[self.rng.integers(len(rows))])
        space = self.points.space
        return int(rows[(self.rng.normal(size=len(space)) @ space / space[-1])[rows].argmax()])

    def _next_piece(self, left: np.ndarray, default: int | None, pace: float) -> WalledRegion:
        grower, labels, start, shapes = self.grower, self.points.labels, self.spent, []
        untried = left.copy() if default is None else left & (labels != default)
        rows = untried.nonzero()[0]
        to_come = len(rows) / pace
        upkeep = _UPKEEP + _ROW_UPKEEP * len(labels)
        enough = upkeep + _EFFORT / (1 + to_come)
        for turn in range(_SEEDS):
            seed = self._seed(rows, turn == 1 or grower.limit == 1)  # the rim needs few planes
            friends, foes = self._sides(seed, left)
            if shape := grower.grow(seed, friends, foes, _REGION_EFFORT / (1 + to_come / 10)):
                shapes.append((shape, foes))
                untried[shape.held] = False
            if default is None and not turn:  # a second class gets its chance at any cost
                rows = (untried & (labels != labels[seed])).nonzero()[0]
                continue
            rows = untried.nonzero()[0]
            if not len(rows) or (shapes and self.spent - start > enough):
                break
        grower.work += upkeep
        for shape, foes in sorted(shapes, key=lambda s: (-len(s[0].held), len(s[0].planes))):
            if piece := from_shape(self.points, grower.fewest_planes(shape, foes), foes):
                return piece
        return self._certain_piece(seed, left)

    def _certain_piece(self, seed: int, left: np.ndarray) -> WalledRegion:
        """Return a region that needs no margin, for rows that the search cannot tell apart."""
        for row, tests in self._last_resorts(seed, left):
            piece = box(self.points, row, *self._sides(row, left), tests)
            if piece and len(piece.walls) <= self.grower.limit:
                return piece
        remedy = "" if self.ordered else ", or pass ordered=True"
        raise PolycarveError(
            f"Found no region for row {self.points.rows[seed]} (from 0) within max_planes="
            f"{self.grower.limit}: other classes surround it, or lie too close for float64 to "
            f"pass an oblique plane between them. Raise max_planes{remedy}."
        )

    def _last_resorts(self, seed: int, left: np.ndarray) -> Iterator[tuple[int, Any]]:
        points, rows = self.points, np.flatnonzero(left)
        # Two faces a column always do.
        yield seed, column_tests(points, seed, *self._sides(seed, left))
        if self.ordered:  # the last row in dictionary order needs one face a column
            keys = np.nan_to_num(points.cells[rows], nan=-np.inf, neginf=-np.inf)
            corner = int(rows[np.lexsort(keys.T)[-1]])
            yield corner, column_tests(points, corner, *self._sides(corner, left))
        for terms in random_sums(points, self.rng):  # a thin slab, or one plane at the rim
            yield seed, [terms]
            if self.ordered:
                yield int(rows[points.sums(terms, rows).argmax()]), [terms]
