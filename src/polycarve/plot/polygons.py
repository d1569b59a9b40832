"""Cuts a rectangle into convex polygons along straight lines.

A line is a row `(a, b, c)`, which fires where `a * x + b * y + c > 0`. Work in the unit square,
with `a * a + b * b = 1`, so that one tolerance suits all data.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from polycarve.errors import PolycarveError

TOLERANCE = 1e-9
MAX_POLYGONS = 200_000

_Corners = list[list[float]]
_Needs = list[tuple[int, int]]  # for each region, masks of the lines to be below and above


def rectangle(x: Sequence[float], y: Sequence[float]) -> np.ndarray:
    """Return a rectangle's corners, anticlockwise."""
    return np.array([(x[0], y[0]), (x[1], y[0]), (x[1], y[1]), (x[0], y[1])], float)


def normalise(lines: np.ndarray) -> np.ndarray:
    """Scale lines so that their values are distances. A constant one becomes +1 or -1."""
    length = np.hypot(lines[:, 0], lines[:, 1])[:, None]
    constant = np.where(lines[:, 2:] > 0, 1.0, -1.0) * (0, 0, 1)
    return np.divide(lines, length, out=constant, where=length > 0)


def _clip(corners: _Corners, values: list[float]) -> _Corners:
    """Return the part of a convex polygon where a line, with these corner values, is positive.

    A corner may carry further coordinates, which are interpolated too.
    """
    kept = []
    ends = zip(corners, values, corners[1:] + corners[:1], values[1:] + values[:1], strict=True)
    for corner, u, following, v in ends:
        if u >= -TOLERANCE:
            kept.append(corner)
        if u < -TOLERANCE < TOLERANCE < v or v < -TOLERANCE < TOLERANCE < u:
            t = u / (u - v)
            kept.append([a + t * (b - a) for a, b in zip(corner, following, strict=True)])
    return kept


def carve(
    window: np.ndarray,
    lines: np.ndarray,
    regions: Sequence[Sequence[tuple[int, bool]]],
    ordered: bool,
) -> Iterator[np.ndarray]:
    """Yield convex polygons that tile the window, and that no region's border crosses.

    If the regions are `ordered`, a border that an earlier region hides makes no cut.
    """
    # Most polygons have a few corners and meet a few lines, so lists and bit masks beat arrays.
    rows, masks = lines.tolist(), []
    for conditions in regions:
        sides = [{line for line, fires in conditions if fires == side} for side in (False, True)]
        below, above = (sum(1 << int(line) for line in side) for side in sides)
        masks.append((below, above))
    stack = [(window.tolist(), masks)]
    for _ in range(2 * MAX_POLYGONS):
        if not stack:
            return
        corners, needs = stack.pop()
        needs = _undecided(corners, rows, needs, ordered)
        if not needs:
            yield np.array(corners)
            continue
        first = needs[0][0] | needs[0][1]
        a, b, c = rows[(first & -first).bit_length() - 1]
        cut = [a * x + b * y + c for x, y in corners]
        stack += [(_clip(corners, side), needs) for side in (cut, [-value for value in cut])]
    raise PolycarveError(
        f"This picture has over {MAX_POLYGONS:,} polygons. Narrow its limits, or draw one rule."
    )


def _undecided(corners: _Corners, lines: list[list[float]], needs: _Needs, ordered: bool) -> _Needs:
    """Return the regions whose border crosses a polygon, each with just the lines that do."""
    known = reach_below = reach_above = 0
    left = []
    for below, above in needs:
        new = (below | above) & ~known
        known |= new
        while new:
            bit = new & -new
            new ^= bit
            a, b, c = lines[bit.bit_length() - 1]
            values = [a * x + b * y + c for x, y in corners]
            if min(values) < -TOLERANCE:
                reach_below |= bit
            if max(values) > TOLERANCE:
                reach_above |= bit
        if below & ~reach_below or above & ~reach_above:
            continue
        if (crossing := reach_below & reach_above) & (below | above):
            left.append((below & crossing, above & crossing))
        elif ordered:
            break
    return left


def centres(polygons: Sequence[np.ndarray]) -> np.ndarray:
    """Return the mean of each polygon's corners."""
    counts = np.array([len(corners) for corners in polygons])
    return np.add.reduceat(np.concatenate(polygons), counts.cumsum() - counts) / counts[:, None]


def split_by_highest(
    polygon: np.ndarray, scores: np.ndarray
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Split a convex polygon where another of some linear scores becomes the highest.

    `scores` are their values at the corners, shape (corners, scores). Returns the convex pieces,
    and the segments that part them. Of two equal scores, the earlier is the higher.
    """
    scores = scores - scores.max(axis=1, keepdims=True)
    if (scores == 0).all(axis=0).any():  # one is the highest at every corner, and so throughout
        return [polygon], []
    # A score that one of the corners' winners beats at every corner can be the highest nowhere.
    winners = np.unique(scores.argmax(axis=1))
    rivals = ~(scores[:, :, None] < scores[:, None, winners]).all(axis=0).any(axis=1)
    scores = np.unique(scores[:, rivals], axis=1)
    scores = scores / np.abs(scores).max()
    pieces, borders = [], []
    for k in range(scores.shape[1]):
        # The lead over each rival is clipped along with the corners, as further coordinates.
        corners = np.c_[polygon, scores[:, [k]] - scores].tolist()
        for rival in range(scores.shape[1]):
            corners = _clip(corners, [corner[2 + rival] for corner in corners])
        piece = np.array(corners)
        if len(piece) > 2 and area_and_centre(piece[:, :2])[0] > TOLERANCE**2:
            pieces.append(piece[:, :2])
            for tied in (np.abs(piece[:, 3 + k :]) <= TOLERANCE).T:
                if tied.sum() == 2:
                    borders.append(piece[tied, :2])
    return pieces or [polygon], borders


def chord(window: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Return the two ends of a line inside a convex window, or no ends if it misses."""
    values = window @ line[:2] + line[2]
    if values.min() >= -TOLERANCE or values.max() <= TOLERANCE:
        return np.empty((0, 2))
    part = np.array(_clip(window.tolist(), values.tolist()))
    return part[np.argsort(np.abs(part @ line[:2] + line[2]))[:2]]


def stretches(segment: np.ndarray, lines: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Break a segment wherever a line crosses it or one of the points lies on it.

    `points` has shape (points, 2), and the result (stretches, 2 ends, 2).
    """
    start, along = segment[0], segment[1] - segment[0]
    u, v = segment @ lines[:, :2].T + lines[:, 2]
    meets = (np.minimum(u, v) < -TOLERANCE) & (np.maximum(u, v) > TOLERANCE)
    shares = (points - start) @ along / (along @ along)
    off = np.linalg.norm(start + shares[:, None] * along - points, axis=1)
    on = shares[(off <= TOLERANCE) & (shares > 0) & (shares < 1)]
    steps = np.unique(np.r_[0, u[meets] / (u - v)[meets], on, 1].round(9))
    breaks = start + steps[:, None] * along
    return np.stack([breaks[:-1], breaks[1:]], axis=1)


def area_and_centre(polygon: np.ndarray) -> tuple[float, np.ndarray]:
    """Return an anticlockwise polygon's area and centre of mass."""
    here = polygon - polygon[0]  # a small polygon far from the origin would lose its digits
    cross = here[:-1, 0] * here[1:, 1] - here[1:, 0] * here[:-1, 1]
    area = float(cross.sum()) / 2
    if area <= 0:
        return 0.0, polygon.mean(axis=0)
    return area, polygon[0] + cross @ (here[:-1] + here[1:]) / (6 * area)


def room(polygon: np.ndarray, point: np.ndarray) -> float:
    """Return the distance from a point inside a convex polygon to its nearest side."""
    sides, towards = np.roll(polygon, -1, axis=0) - polygon, point - polygon
    cross = sides[:, 0] * towards[:, 1] - sides[:, 1] * towards[:, 0]
    return float((cross / np.maximum(np.hypot(*sides.T), TOLERANCE)).min())


def clearing(polygon: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Return a place for a label near the polygon's centre, clear of the points if it can be."""
    centre = area_and_centre(polygon)[1]
    towards = np.r_[polygon, (polygon + np.roll(polygon, 1, axis=0)) / 2] - centre
    spots = centre + np.r_[[(0, 0)], 0.2 * towards, 0.4 * towards]
    gaps = np.linalg.norm(spots[:, None] - points, axis=2)
    return spots[np.fmin.reduce(gaps, axis=1, initial=0.06).argmax()]
