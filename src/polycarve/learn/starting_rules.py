"""A user's own rules: moved onto the table's columns and classes, and put before learnt ones."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.learn.data.source import Source
from polycarve.model.edits import with_regions, with_sums
from polycarve.model.loading import parse_rules
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.outcomes import Label, Outcome, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Input, IsLevel, IsMissing, Term
from polycarve.tables.encode import encode_labels
from polycarve.tables.schema import UNSEEN, Column, Level


def starting_rules(
    init: Any, fixed: Any, source: Source
) -> tuple[tuple[Column, ...], PolytopeNet | None, PolytopeNet | None]:
    """Return the table's columns as the rules need them, the free rules, and the fixed ones."""
    numbers = [] if fixed is None else np.ravel(fixed).tolist()
    if init is None:
        if numbers:
            raise PolycarveError("`fixed` keeps rules of `init`. Give `init` as well.")
        return source.columns, None, None
    medians = {column.name: column.fill for column in source.columns}
    net = parse_rules(init, medians) if isinstance(init, str) else as_net(init)
    net = _adapt(net, source.columns, source.classes)
    for number in numbers:
        if number not in range(1, len(net.regions) + 1):
            raise PolycarveError(
                f"There is no rule {number!r} to keep fixed: `init` has {len(net.regions)}, "
                "numbered from 1."
            )
    if not numbers:
        return net.columns, net, None
    kept = [region for r, region in enumerate(net.regions, 1) if r in numbers]
    free = [region for r, region in enumerate(net.regions, 1) if r not in numbers]
    nothing = Region(outcome=Scores() if net.gives_scores else Label())
    return net.columns, with_regions(net, free), with_regions(net, kept, nothing)


def _adapt(net: PolytopeNet, columns: Sequence[Column], classes: tuple[Level, ...]) -> PolytopeNet:
    """Return the net on a table's columns and classes, reading each column as it did before."""
    if net.is_regressor != (not classes):
        gives, wanted = ("a number", "classes") if classes else ("classes", "a number")
        raise PolycarveError(f"The starting rules give {gives}, but the target is {wanted}.")
    net, columns = with_regions(net, net.regions), list(columns)
    position, moved = {column.name: j for j, column in enumerate(columns)}, {}
    # An order comes first, since it changes the levels' positions.
    for input in sorted(net.inputs, key=lambda input: not input.is_rank):
        old = net.columns[input.column]
        if old.name not in position:
            raise PolycarveError(
                f"The starting rules read {old.name!r}, which the table lacks. "
                + suggest(old.name, position)
            )
        j = position[old.name]
        columns[j] = _serving(input, old, columns[j])
        moved[input] = input.on_column(j)
        if (level := input.level_in(old)) is not None:
            moved[input] = IsLevel(j, columns[j].code(level))
    places = encode_labels(classes, list(net.classes)).tolist() if classes else [0]

    def terms(old: Sequence[Term]) -> tuple[Term, ...]:
        return tuple(Term(moved[input], weight) for input, weight in old)

    def output(k: int) -> int:
        if places[k] == UNSEEN:
            raise PolycarveError(
                f"The starting rules give the class {net.classes[k]!r}, which the table "
                f"lacks. {suggest(net.classes[k], classes)}"
            )
        return places[k]

    def outcome(region: Region) -> Outcome:
        if region.label:
            return Label(output(region.label.index))
        sums = (
            replace(s, output=output(s.output), terms=terms(s.terms)) for s in region.sums if s.size
        )
        return Scores(tuple(sorted(sums, key=lambda part: part.output)))

    default, *regions = (Region(r.conditions, outcome(r)) for r in (net.default, *net.regions))
    planes = tuple(plane._replace(terms=terms(plane.terms)) for plane in net.planes)
    offsets = dict(zip(places, net.point_offsets, strict=False))
    return PolytopeNet(
        tuple(columns),
        classes,
        planes,
        tuple(regions),
        default,
        net.combine,
        net.point_scale,
        tuple(offsets.get(k, 0.0) for k in range(len(classes))) if offsets else (),
    )


def _serving(input: Input, old: Column, new: Column) -> Column:
    """Return the table's column, changed so that the input reads it as it read the old one.

    Where the rules have no stand-in for a missing cell, the table's median serves.
    """
    if isinstance(input, IsMissing):
        return new
    if old.kind != new.kind:
        raise PolycarveError(
            f"The starting rules treat {old.name!r} as a {old.kind}, but in the table it is a "
            f"{new.kind}. Change the rule or the column's type."
        )
    if (level := input.level_in(old)) is not None:
        return new if new.code(level) != UNSEEN else replace(new, levels=(*new.levels, level))
    if input.is_rank:
        if strays := [level for level in new.levels if old.code(level) == UNSEEN]:
            raise PolycarveError(
                f"The starting rules put the levels of {old.name!r} in order, but without "
                f"{strays[0]!r}, which the table has. Add it to their order."
            )
        typical = old.code(new.levels[int(new.fill)]) if new.ordered else len(old.levels) // 2
        fill = float(typical) if old.required else old.fill
        return replace(new, levels=old.levels, ordered=True, fill=fill)
    new = replace(new, special=tuple(sorted({*old.special, *new.special})))
    if input.is_indicator:
        return new
    return replace(new, fill=new.fill if old.required else old.fill, limits=old.limits)


def after_fixed(fixed: PolytopeNet | None, net: PolytopeNet) -> PolytopeNet:
    """Return `net` with the rules of `fixed` before its own. Their points must share a scale."""
    if fixed is None:
        return net
    shift = len(net.planes)

    def shifted_ramps(part: Sum) -> Sum:
        return replace(part, ramps=tuple(r._replace(plane=r.plane + shift) for r in part.ramps))

    def shifted(region: Region) -> Region:
        conditions = tuple(Condition(plane + shift, fires) for plane, fires in region.conditions)
        return with_sums(replace(region, conditions=conditions), shifted_ramps)

    regions = (*map(shifted, fixed.regions), *net.regions)
    return replace(net, planes=(*net.planes, *fixed.planes), regions=regions)
