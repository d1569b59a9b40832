"""Turns a list of pieces into a net: drops idle regions and walls, and shares planes."""

from collections.abc import Iterator

import numpy as np

from polycarve.circuits.points import LabelledPoints
from polycarve.circuits.walls import RegionWall, WalledRegion, allot, make_wall, plainest, widest
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane

_CANDIDATES = 4  # earlier planes that a wall tries to share

Chains = list[list[Condition]]


def prune(points: LabelledPoints, pieces: list[WalledRegion], default: int) -> list[WalledRegion]:
    """Drop the regions whose rows later regions, or the default, would label as well."""
    inside = np.ones((len(pieces) + 1, len(points.labels)), bool)
    for row, piece in zip(inside, pieces, strict=False):
        for wall in piece.walls:
            rows = row.nonzero()[0]
            row[rows] = points.sums(wall.plane.terms, rows) > wall.plane.threshold
    labels = np.array([*(piece.label for piece in pieces), default])
    owner = np.empty(len(points.labels), np.intp)
    for r in reversed(range(len(inside))):
        owner[inside[r]] = r
    for r in np.argsort([len(piece.held) for piece in pieces], kind="stable"):
        rows = np.flatnonzero(owner == r)
        heirs = r + 1 + inside[r + 1 :, rows].argmax(axis=0)
        if (labels[heirs] == labels[r]).all():
            inside[r], owner[rows] = False, heirs
    kept = []
    for r, piece in enumerate(pieces):
        if len(held := np.flatnonzero(owner == r)):
            # Every foe that a wall was given stays behind it; later regions may now need more.
            shut = (owner > r) & (points.labels != piece.label)
            for wall in piece.walls:
                shut[wall.below] = True
            foes = shut.nonzero()[0]
            kept.append(WalledRegion(piece.label, held, _reassign(points, piece.walls, held, foes)))
    return kept


def _reassign(
    points: LabelledPoints, walls: list[RegionWall], held: np.ndarray, foes: np.ndarray
) -> list[RegionWall]:
    """Give each foe to one of the walls that shut it out: the one that it is farthest behind."""
    depth = np.array([wall.normal for wall in walls]) @ points.space.take(foes, axis=1)
    for row, wall in zip(depth, walls, strict=True):
        row[points.sums(wall.plane.terms, foes) > wall.plane.threshold] = np.inf
    return [walls[w]._replace(above=held, below=own) for w, own in allot(depth, foes)]


def share(points: LabelledPoints, pieces: list[WalledRegion]) -> tuple[list[RegionWall], Chains]:
    """Return the walls, merged wherever one plane can do two jobs, and each piece's conditions."""
    walls: list[RegionWall] = []
    normals = np.zeros((sum(len(piece.walls) for piece in pieces), len(points.space)))
    chains = []
    for piece in pieces:
        chain = []
        for wall in piece.walls:
            condition = _merge(points, walls, normals[: len(walls)] @ wall.normal, wall)
            if condition is None:
                condition = Condition(len(walls))
                walls.append(wall)
            normals[condition.plane] = walls[condition.plane].normal
            chain.append(condition)
        chains.append(list(dict.fromkeys(chain)))
    return walls, chains


def _closest(likeness: np.ndarray) -> Iterator[int]:
    """Yield the positions of the few greatest values, which it overwrites."""
    for _ in range(min(len(likeness), _CANDIDATES)):
        yield (w := int(likeness.argmax()))
        likeness[w] = -1


def _merge(
    points: LabelledPoints, walls: list[RegionWall], likeness: np.ndarray, new: RegionWall
) -> Condition | None:
    """Refit one of the most similar walls to do the new one's job too."""
    for w in _closest(np.abs(likeness)):
        fires = bool(likeness[w] > 0)
        above = np.concatenate([walls[w].above, new.above if fires else new.below])
        below = np.concatenate([walls[w].below, new.below if fires else new.above])
        if not likeness[w] or not (normal := widest(points.space, above, below)).any():
            continue
        if merged := make_wall(points, normal, _distinct(above), _distinct(below)):
            walls[w] = merged
            return Condition(w, fires)
    return None


def _distinct(rows: np.ndarray) -> np.ndarray:
    return (np.bincount(rows) > 0).nonzero()[0]  # several times as fast as np.unique


def assemble(
    points: LabelledPoints,
    pieces: list[WalledRegion],
    walls: list[RegionWall],
    chains: Chains,
    default: int,
) -> PolytopeNet:
    """Return the net, with each plane in its plainest form."""
    index: dict[Plane, int] = {}
    sides = []
    for wall in walls:
        plane, fires = _facing_up(points, plainest(points, wall), wall)
        sides.append(Condition(index.setdefault(plane, len(index)), fires))
    regions = tuple(
        Region(
            tuple(Condition(sides[w].plane, sides[w].fires == s) for w, s in chain),
            Label(piece.label),
        )
        for piece, chain in zip(pieces, chains, strict=True)
    )
    return PolytopeNet(
        points.columns, points.classes, tuple(index), regions, Region((), Label(default))
    )


def _facing_up(points: LabelledPoints, plane: Plane, wall: RegionWall) -> tuple[Plane, bool]:
    """Make the first weight positive, so that both sides of one plane come out alike."""
    if plane.terms[0].weight > 0:
        return plane, True
    terms = [term._replace(weight=-term.weight) for term in plane.terms]
    turned = points.split(terms, wall.below, wall.above)
    return (turned, False) if turned else (plane, True)
