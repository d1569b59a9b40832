"""Small changes to a net. Each returns a new one, without the counts that it made stale."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Real
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index
from polycarve.model.odds import even_odds_offsets, scale_of
from polycarve.model.outcomes import Label, Scores, Sum
from polycarve.model.parts import Net, Region, Structure
from polycarve.model.planes import is_level_set
from polycarve.model.terms import Condition, Rank, Term
from polycarve.model.text.phrases import as_printed, format_condition
from polycarve.tables.frames import as_frame
from polycarve.tables.schema import UNSEEN, Level


def uncounted(region: Region) -> Region:
    """Return a region without support and precision."""
    return replace(region, support=None, precision=None)


def with_sums(region: Region, change: Callable[[Sum], Sum]) -> Region:
    """Return a region with each of its sums changed."""
    if isinstance(region.outcome, Label):
        return region
    return replace(region, outcome=Scores(tuple(map(change, region.outcome.sums))))


def planes_of(region: Region) -> list[int]:
    """Return the plane of each of a region's conditions, and then of each of its ramps."""
    ramps = (ramp for part in region.sums for ramp in part.ramps)
    return [*(plane for plane, _ in region.conditions), *(ramp.plane for ramp in ramps)]


def with_planes(net: Net, kept: Sequence[int], regions: Sequence[Region], default: Region) -> Net:
    """Return the net with these regions, and the planes at the `kept` positions in that order."""
    position = {plane: p for p, plane in enumerate(kept)}

    def renumber_ramps(part: Sum) -> Sum:
        return replace(part, ramps=tuple(r._replace(plane=position[r.plane]) for r in part.ramps))

    def renumbered(region: Region) -> Region:
        conditions = tuple(Condition(position[p], fires) for p, fires in region.conditions)
        return with_sums(replace(region, conditions=conditions), renumber_ramps)

    return replace(
        net,
        planes=tuple(net.planes[p] for p in kept),
        regions=tuple(map(renumbered, regions)),
        default=renumbered(default),
    )


def with_regions(net: Net, regions: Sequence[Region], default: Region | None = None) -> Net:
    """Return the net with other regions, and only the planes that they and the default use."""
    default = default or net.default
    used = sorted({plane for region in (default, *regions) for plane in planes_of(region)})
    return with_planes(net, used, regions, default)


def _after_change(net: Net, changed: Sequence[int]) -> Net:
    """Forget what was measured, now that the regions at these positions hold other rows."""
    stale = set(range(min(changed), len(net.regions) + 1) if net.is_ordered else changed)
    *regions, default = (
        uncounted(region) if i in stale else region
        for i, region in enumerate((*net.regions, net.default))
    )
    training = net.training and replace(net.training, path=(), importances=())
    net = replace(net, regions=tuple(regions), default=default, training=training)
    return _without_score_shares(net)


def _without_score_shares(net: Net) -> Net:
    if net.training is None:
        return net
    shares = tuple(shares for shares in net.training.shares if shares.column is not None)
    return replace(net, training=replace(net.training, shares=shares))


def drop_rule(net: Net, number: int) -> Net:
    """See `PolytopeNet.drop_rule`."""
    net.numbered_region(number)
    if number == 0:
        raise PolycarveError("Rule 0 is the default, which cannot be dropped. Rules count from 1.")
    net = _after_change(net, [number - 1])
    return with_regions(net, (*net.regions[: number - 1], *net.regions[number:]))


def move_threshold(net: Net, number: int, threshold: Any, condition: int | str | None) -> Net:
    """See `PolytopeNet.move_threshold`."""
    chosen = _find_condition(net, number, condition)
    p, plane = chosen[0], net.planes[chosen[0]]
    _, comparison = as_printed(net, chosen)
    value = _threshold(net, plane.terms, threshold, chosen[1])
    moved = plane._replace(threshold=value if comparison in (">", "<=") else -value)
    users = [i for i, r in enumerate(net.regions) if any(q == p for q, _ in r.conditions)]
    return _after_change(replace(net, planes=(*net.planes[:p], moved, *net.planes[p + 1 :])), users)


def _threshold(net: Structure, terms: Sequence[Term], threshold: Any, fires: bool) -> float:
    """Return a number, a date, or the level in a test such as `grade >= "C"`, as a threshold."""
    if len(terms) == 1 and isinstance(terms[0].input, Rank) and terms[0].weight == 1:
        rank = net.columns[terms[0].input.column].code(threshold)
        if rank != UNSEEN:
            return rank - 0.5 if fires else rank + 0.5
    try:
        value = float(as_frame([[threshold]]).numbers(0)[0])
    except (TypeError, ValueError):
        value = math.nan
    if not math.isfinite(value):
        raise PolycarveError(f"A threshold must be a finite number or a date, not {threshold!r}.")
    return value


def _find_condition(net: Structure, number: int, wanted: int | str | None) -> Condition:
    conditions = net.numbered_region(number).conditions
    movable = {k: c for k, c in enumerate(conditions, 1) if not is_level_set(net.planes[c[0]])}
    if not movable:
        raise PolycarveError(f"Rule {number} has no condition with a threshold.")
    found = [
        condition
        for k, condition in movable.items()
        if wanted
        in (None, k, *(net.columns[t.input.column].name for t in net.planes[condition[0]].terms))
    ]
    if len(found) != 1:
        listed = "; ".join(
            f"condition={k} for {format_condition(net, c)}" for k, c in movable.items()
        )
        raise PolycarveError(f"Say which threshold of rule {number} to move: {listed}.")
    return found[0]


def with_cutoff(net: Net, probability: float, label: Level | None) -> Net:
    """See `PolytopeNet.with_cutoff`."""
    if net.is_regressor:
        raise PolycarveError("A cut-off needs classes, and this model predicts a number.")
    if not (isinstance(probability, Real) and 0 < probability < 1):
        raise PolycarveError(f"A cut-off must lie between 0 and 1, not {probability!r}.")
    if len(net.classes) == 1:
        return net
    if net.gives_scores and len(net.classes) > 2:
        raise PolycarveError(
            "Points can express a cut-off only for two classes. Fit with combine='first' and "
            "outcomes='constant', or apply the cut-off to predict_proba."
        )
    if label is None and len(net.classes) > 2:
        raise PolycarveError("With more than two classes, say which one the cut-off is for: label=")
    k = net.positive if label is None else class_index(net, label)
    if net.gives_scores:
        return replace(net, cutoff=_cutoff_points(net, float(probability), k))

    def relabelled(region: Region) -> Region:
        assert isinstance(region.outcome, Label)
        if not (p := region.outcome.probabilities):
            return region
        rival = max((c for c in range(len(p)) if c != k), key=p.__getitem__)
        index, precision = k if p[k] >= probability else rival, region.precision
        if precision is not None and index != region.outcome.index:
            precision = max(1 - precision, 0) if len(p) == 2 else None
        return replace(region, outcome=Label(index, p), precision=precision)

    return replace(
        net, regions=tuple(map(relabelled, net.regions)), default=relabelled(net.default)
    )


_CUTOFF_SLACK = 1e-12  # in log-odds: a probability that equals the cut-off reaches it
_CUTOFF_STEP = 1e-6  # in log-odds: the cut-off is rounded by less than this, to read well
_BEYOND_ANY_SCORE = 1e300


def _cutoff_points(net: Structure, probability: float, k: int) -> float:
    """Return the cut-off, in points, from which class `k` has at least this probability."""
    log_odds = math.log(probability / (1 - probability)) - _CUTOFF_SLACK
    needed = (log_odds if k == net.positive else -log_odds) - _tilt(net)
    if abs(needed) >= _BEYOND_ANY_SCORE * net.point_scale:
        return math.copysign(_BEYOND_ANY_SCORE, needed)
    points = Decimal(needed / net.point_scale)
    if net.has_whole_points:  # no score lies between two whole numbers
        return float(math.floor(points))
    places = -math.floor(math.log10(_CUTOFF_STEP / net.point_scale))
    outwards = math.floor if k == net.positive else math.ceil
    return float(Decimal(outwards(points.scaleb(places))).scaleb(-places))


def _tilt(net: Structure) -> float:
    """Return the positive class's log-odds at 0 points."""
    offsets = net.point_offsets or (0.0, 0.0)
    return offsets[net.positive] - offsets[1 - net.positive]


def with_scale(net: Net, points_to_double: float, base_score: float) -> Net:
    """See `PolytopeNet.with_scale`."""
    if net.is_regressor or not net.gives_scores:
        raise PolycarveError("Only a model that gives points to classes has a scale of points.")
    if not (isinstance(points_to_double, Real) and 0 < points_to_double < math.inf):
        raise PolycarveError(f"points_to_double must be above 0, not {points_to_double!r}.")
    if not (isinstance(base_score, Real) and math.isfinite(base_score)):
        raise PolycarveError(f"base_score must be a finite number, not {base_score!r}.")
    two = len(net.classes) == 2
    if base_score and not two:
        raise PolycarveError("base_score is the points at even odds, so it needs two classes.")
    scale = scale_of(points_to_double)
    factor = net.point_scale / scale
    shift = base_score + _tilt(net) / scale if two else 0.0

    def scaled(part: Sum) -> Sum:
        terms = tuple(Term(source, _short(weight * factor)) for source, weight in part.terms)
        ramps = tuple(ramp._replace(weight=_short(ramp.weight * factor)) for ramp in part.ramps)
        return Sum(part.output, _short(part.constant * factor), terms, ramps)

    def shifted(region: Region) -> Region:
        sums = {part.output: part for part in region.sums}
        own = sums.get(net.positive, Sum(net.positive))
        sums[net.positive] = replace(own, constant=_short(own.constant + shift))
        return replace(region, outcome=Scores(tuple(sums[k] for k in sorted(sums))))

    default, *regions = (with_sums(region, scaled) for region in (net.default, *net.regions))
    if shift:
        default, regions = shifted(default), [*map(shifted, regions)] if net.is_ordered else regions
    offsets = net.point_offsets
    if two:
        offsets = even_odds_offsets(scale, base_score, net.positive)
    return replace(
        net,
        regions=tuple(regions),
        default=default,
        point_scale=scale,
        point_offsets=offsets,
        cutoff=_short(net.cutoff * factor + shift),
    )


def _short(number: float) -> float:
    """Drop the last digits, which hold only the rounding of a change of scale."""
    return float(f"{number:.14g}")
