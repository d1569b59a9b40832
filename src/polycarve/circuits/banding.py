"""The two-layer construction: parallel planes, and one unit a class that counts them."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

import numpy as np

from polycarve.circuits.growth import Grower
from polycarve.circuits.points import LabelledPoints, cut_between
from polycarve.circuits.threshold import ThresholdNet, from_committee
from polycarve.circuits.walls import random_sums, widest
from polycarve.errors import PolycarveError
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import constants
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsLevel, Plane, Term

MAX_TERMS = 10_000_000  # in all planes together
_STARTS = 24  # random directions
_STEPS = 150  # random turns of the best one
_REGION_EFFORT = 1e7


def bands(X: Any, y: Any, *, random_state: int = 0) -> PolytopeNet:
    """Return a committee of parallel planes that labels every row correctly.

    The rows are sorted along one direction, and a plane goes wherever the class changes. It takes
    a point from the class before it and gives one to the class after it. The direction is
    searched for few changes: data in bands needs one plane a border, other data up to one a row.

    Parameters
    ----------
    X, y, random_state
        As for `polycarve.cover`.

    Examples
    --------
    >>> len(bands([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).planes)
    2
    """
    rng = np.random.default_rng(whole_number("random_state", random_state, 0))
    points = LabelledPoints(X, y)
    terms = _best_sum(points, rng) if len(points.classes) > 1 else ()
    sums = points.sums(terms)
    order = sums.argsort()
    sums, labels = sums[order].tolist(), points.labels[order]
    borders = np.flatnonzero(np.diff(labels))
    if len(borders) * len(terms) > MAX_TERMS:
        raise PolycarveError(
            f"The bands need {len(borders):,} planes of {len(terms):,} terms, past the limit of "
            f"{MAX_TERMS:,} terms in all. Drop columns with many levels, or use cover."
        )
    one = np.eye(len(points.classes), dtype=int)
    planes, regions = [], []
    for p, i in enumerate(borders):
        planes.append(Plane(tuple(terms), cut_between(sums[i], sums[i + 1])))
        votes = one[labels[i + 1]] - one[labels[i]]
        regions.append(Region((Condition(p),), constants(votes)))
    base = Region((), constants(one[labels[0]]))
    # The winner leads by one point; at this scale that reads as near certainty.
    parts = points.columns, points.classes, tuple(planes), tuple(regions), base
    return points.finish(PolytopeNet(*parts, "vote", point_scale=20.0))


def banded_net(X: Any, y: Any, *, random_state: int = 0) -> ThresholdNet:
    """Return `bands` as two layers: planes, and output units of which the row's class fires.

    `three_layer_net` is the same function, under the name that books give it when they count the
    input as a layer.

    Examples
    --------
    >>> banded_net([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]).widths
    (2, 1)
    """
    return from_committee(bands(X, y, random_state=random_state))


three_layer_net = banded_net


def _changes(sums: np.ndarray, labels: np.ndarray) -> float:
    """Count the changes of class along a sum; infinity if it gives two classes one value."""
    order = sums.argsort()
    sums, change = sums[order], np.diff(labels[order]) != 0
    clear = np.isfinite(sums).all() and (sums[1:] > sums[:-1])[change].all()
    return int(change.sum()) if clear else np.inf


def _best_sum(points: LabelledPoints, rng: np.random.Generator) -> Sequence[Term]:
    def changes(terms: Sequence[Term]) -> float:
        return _changes(points.sums(terms), points.labels)

    candidates: list[Sequence[Term]] = [[term._replace(weight=1.0)] for term in points.terms]
    for j, column in enumerate(points.columns):
        if column.levels:  # each level weighted by a class that it has
            label = dict(zip(points.cells[:, j].tolist(), points.labels.tolist(), strict=True))
            levels = [k for k in range(len(column.levels)) if label.get(k)]
            candidates.append([Term(IsLevel(j, k), float(label[k])) for k in levels])
    if points.terms:
        direction = _search(points, rng)
        candidates += [points.in_user_units(direction, digits) for digits in (2, 3, 5, 17)]
    blind = random_sums(points, rng)
    best = min(chain(candidates, islice(blind, 4)), key=changes)
    for terms in chain([best], blind):
        if changes(terms) < np.inf:
            return terms
    raise PolycarveError(
        "Found no direction along which float64 tells the classes apart: some rows differ by too "
        "little for their size. Centre or rank the columns, or use cover, which has no such limit."
    )


def _hints(points: LabelledPoints, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield directions to start from. The faces of a region in a band lie along the band."""
    for seed in rng.integers(len(points.labels), size=3):
        same = points.labels == points.labels[seed]
        friends, foes = np.flatnonzero(same), np.flatnonzero(~same)
        yield widest(points.space, friends, foes)
        if shape := Grower(points.space).grow(seed, friends, foes, _REGION_EFFORT):
            yield from shape.planes[:_STARTS]
    yield from rng.normal(size=(_STARTS, len(points.space)))


def _search(points: LabelledPoints, rng: np.random.Generator) -> np.ndarray:
    """Return a direction with few changes, by turning the best hint in random steps."""
    scores = points.space[:-1] / points.space[-1]

    def changes(direction: np.ndarray) -> float:
        return _changes(direction @ scores, points.labels)

    best = min((hint[:-1] for hint in _hints(points, rng)), key=changes)
    fewest = changes(best)
    for step in np.geomspace(0.3, 1e-3, _STEPS):
        trial = best + step * np.abs(best).max() * rng.normal(size=len(best))
        if (found := changes(trial)) < fewest:
            best, fewest = trial, found
    return best
