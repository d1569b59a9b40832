"""Small changes to a net. Each returns a new one, without the counts that it made stale."""

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypeVar

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index
from polycarve.model.checks import MAX_VOTE
from polycarve.model.parts import Condition, Region, Structure
from polycarve.model.text import (
    as_printed,
    favoured_class,
    format_condition,
    is_level_set,
    numbered_region,
)
from polycarve.tables.frames import as_frame
from polycarve.tables.schema import Level

Net = TypeVar("Net", bound=Structure)


def uncounted(region: Region) -> Region:
    """Return a region without support and precision."""
    return replace(region, support=None, precision=None)


def with_regions(net: Net, regions: Sequence[Region]) -> Net:
    """Return the net with other regions, and only the planes that they use."""
    used = sorted({plane for region in regions for plane, _ in region.conditions})
    position = {plane: p for p, plane in enumerate(used)}
    renumbered = tuple(
        replace(r, conditions=tuple(Condition(position[p], fires) for p, fires in r.conditions))
        for r in regions
    )
    return replace(net, planes=tuple(net.planes[p] for p in used), regions=renumbered)


def _after_change(net: Net, changed: Sequence[int]) -> Net:
    """Forget what was measured, now that the regions at these positions hold other rows."""
    stale = set(changed if net.combine == "vote" else range(min(changed), len(net.regions) + 1))
    *regions, default = (
        uncounted(region) if i in stale else region
        for i, region in enumerate((*net.regions, net.default))
    )
    training = net.training and replace(net.training, path=())
    return replace(net, regions=tuple(regions), default=default, training=training)


def drop_rule(net: Net, number: int) -> Net:
    """See `PolytopeNet.drop_rule`."""
    numbered_region(net, number)
    if number == 0:
        raise PolycarveError("Rule 0 is the default, which cannot be dropped. Rules count from 1.")
    net = _after_change(net, [number - 1])
    return with_regions(net, (*net.regions[: number - 1], *net.regions[number:]))


def move_threshold(net: Net, number: int, threshold: Any, condition: int | str | None) -> Net:
    """See `PolytopeNet.move_threshold`."""
    chosen = _find_condition(net, number, condition)
    try:
        value = float(as_frame([[threshold]]).numbers(0)[0])
    except PolycarveError:
        value = math.nan
    if not math.isfinite(value):
        raise PolycarveError(f"A threshold must be a finite number or a date, not {threshold!r}.")
    p = chosen[0]
    _, comparison = as_printed(net, chosen)
    moved = net.planes[p]._replace(threshold=value if comparison in (">", "<=") else -value)
    users = [i for i, r in enumerate(net.regions) if any(q == p for q, _ in r.conditions)]
    return _after_change(replace(net, planes=(*net.planes[:p], moved, *net.planes[p + 1 :])), users)


def _find_condition(net: Structure, number: int, wanted: int | str | None) -> Condition:
    conditions = numbered_region(net, number).conditions
    movable = {k: c for k, c in enumerate(conditions, 1) if not is_level_set(net.planes[c[0]])}
    if not movable:
        raise PolycarveError(f"Rule {number} has no condition with a threshold.")
    found = [
        condition
        for k, condition in movable.items()
        if wanted
        in (None, k, *(net.columns[t.column].name for t in net.planes[condition[0]].terms))
    ]
    if len(found) != 1:
        listed = "; ".join(
            f"condition={k} for {format_condition(net, c)}" for k, c in movable.items()
        )
        raise PolycarveError(f"Say which threshold of rule {number} to move: {listed}.")
    return found[0]


def with_cutoff(net: Net, probability: float, label: Level | None) -> Net:
    """See `PolytopeNet.with_cutoff`."""
    if not (isinstance(probability, Real) and 0 < probability < 1):
        raise PolycarveError(f"A cut-off must lie between 0 and 1, not {probability!r}.")
    if len(net.classes) == 1:
        return net
    if net.combine == "vote" and len(net.classes) > 2:
        raise PolycarveError(
            "Points can express a cut-off only for two classes. Fit with combine='first', or "
            "apply the cut-off to predict_proba."
        )
    if label is None and len(net.classes) > 2:
        raise PolycarveError("With more than two classes, say which one the cut-off is for: label=")
    k = 1 if label is None else class_index(net, label)
    if net.combine == "vote":
        return _shift_base(net, float(probability), k)

    def relabelled(region: Region) -> Region:
        p = region.probabilities
        if not p:
            return region
        rival = max((c for c in range(len(p)) if c != k), key=p.__getitem__)
        return _following(net, region, replace(region, label=k if p[k] >= probability else rival))

    return replace(
        net, regions=tuple(map(relabelled, net.regions)), default=relabelled(net.default)
    )


def _following(net: Structure, old: Region, new: Region) -> Region:
    """Let the precision follow the class that a region now favours."""
    if old.precision is None or favoured_class(net, old) == favoured_class(net, new):
        return new
    return replace(new, precision=max(1 - old.precision, 0) if len(net.classes) == 2 else None)


def _shift_base(net: Net, probability: float, k: int) -> Net:
    """Move the base points so that class `k` wins from the cut-off on, and offset the move."""
    base, offsets = net.default.votes or (0, 0), net.point_offsets or (0.0, 0.0)
    leads = [int(r.votes[k]) - int(r.votes[1 - k]) for r in net.regions if r.votes]
    start, tilt = int(base[k]) - int(base[1 - k]), offsets[k] - offsets[1 - k]
    # The least lead of class k that reaches the cut-off, kept within what the rules can give.
    gap = math.log(probability / (1 - probability)) - tilt
    needed = gap / net.point_scale if net.point_scale else math.inf if gap > 0 else -math.inf
    least = start + sum(min(lead, 0) for lead in leads)
    most = start + sum(max(lead, 0) for lead in leads)
    # The slack lets a probability that equals the cut-off reach it, whatever the rounding.
    shift = k - math.ceil(min(max(needed, least), most + 1) - 1e-9)  # a tie goes to class 0
    if shift == 0:
        return net
    lead = start + shift
    if abs(lead) > MAX_VOTE:
        raise PolycarveError(f"This cut-off needs more than {MAX_VOTE:,} base points.")
    votes, moved = [0, 0], [0.0, 0.0]
    votes[k if lead > 0 else 1 - k] = abs(lead)
    moved[k] = tilt - net.point_scale * shift
    default = _following(net, net.default, replace(net.default, votes=tuple(votes)))
    return replace(net, default=default, point_offsets=tuple(moved))
