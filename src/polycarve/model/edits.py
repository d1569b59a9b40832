"""Small changes to a net. Each returns a new one, without the counts that it made stale."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.model.outcomes import Scores, Sum
from polycarve.model.parts import Net, Region, Structure
from polycarve.model.planes import columns_of, is_level_set
from polycarve.model.terms import Condition, Term
from polycarve.model.text.phrases import as_printed, format_condition
from polycarve.tables.frames import as_frame
from polycarve.tables.schema import UNSEEN


def uncounted(region: Region) -> Region:
    """Return a region without support and precision."""
    return replace(region, support=None, precision=None)


def with_sums(region: Region, change: Callable[[Sum], Sum]) -> Region:
    """Return a region with each of its sums changed."""
    if region.label:
        return region
    return replace(region, outcome=Scores(tuple(map(change, region.sums))))


def with_each_region(net: Net, change: Callable[[Region], Region], **fields: Any) -> Net:
    """Return the net with its default and each region changed, and with some other fields set."""
    default, *regions = map(change, net.numbered_regions)
    return replace(net, regions=tuple(regions), default=default, **fields)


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
    if training := net.training:
        shares = tuple(bins for bins in training.shares if bins.column is not None)
        training = replace(training, path=(), importances=(), shares=shares)
    return replace(net, regions=tuple(regions), default=default, training=training, interval=None)


def drop_rule(net: Net, number: int) -> Net:
    """See `PolytopeNet.drop_rule`."""
    net.numbered_region(number)
    if number == 0:
        raise PolycarveError("Rule 0 is the default, which cannot be dropped. Rules count from 1.")
    net = _after_change(net, [number - 1])
    return with_regions(net, (*net.regions[: number - 1], *net.regions[number:]))


def move_threshold(net: Net, number: int, threshold: Any, condition: int | str | None) -> Net:
    """See `PolytopeNet.move_threshold`."""
    p, fires = chosen = _find_condition(net, number, condition)
    plane = net.planes[p]
    _, comparison = as_printed(net, chosen)
    value = _threshold(net, plane.terms, threshold, fires)
    moved = plane._replace(threshold=value if comparison in (">", "<=") else -value)
    users = [i for i, r in enumerate(net.regions) if any(q == p for q, _ in r.conditions)]
    return _after_change(replace(net, planes=(*net.planes[:p], moved, *net.planes[p + 1 :])), users)


def _threshold(net: Structure, terms: Sequence[Term], threshold: Any, fires: bool) -> float:
    """Return a number, a date, or the level in a test such as `grade >= "C"`, as a threshold."""
    if len(terms) == 1 and terms[0].input.is_rank and terms[0].weight == 1:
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
    movable = {k: c for k, c in enumerate(conditions, 1) if not is_level_set(net.planes[c.plane])}
    if not movable:
        raise PolycarveError(f"Rule {number} has no condition with a threshold.")

    def names(condition: Condition) -> list[str]:
        return [net.columns[j].name for j in columns_of(net.planes[condition.plane].terms)]

    found = [c for k, c in movable.items() if wanted in (None, k, *names(c))]
    if len(found) != 1:
        listed = "; ".join(
            f"condition={k} for {format_condition(net, c)}" for k, c in movable.items()
        )
        raise PolycarveError(f"Say which threshold of rule {number} to move: {listed}.")
    return found[0]
