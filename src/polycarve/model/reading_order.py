"""Puts a net's parts in the order in which they read best."""

from dataclasses import astuple, replace
from itertools import pairwise

from polycarve.model.edits import planes_of, with_planes, with_sums
from polycarve.model.outcomes import Ramp, Sum
from polycarve.model.parts import Net, Region, Structure, shared_prefix
from polycarve.model.planes import negated, upright
from polycarve.model.terms import Condition, IsCode, IsLevel, IsMissing, Plane, Term
from polycarve.model.text.card import ramp_subject, step_column
from polycarve.model.text.phrases import as_printed
from polycarve.model.text.spelling import decimal_product, decimal_sum


def in_reading_order(net: Net, max_size: float = 0) -> Net:
    """Return the net whose card has one line for each column, in the order of the table.

    Equal planes become one. The order of a sum changes, and with it the last digit of a score,
    so count the rules and choose a cut-off afterwards. A step that shares its condition with the
    rules after it costs one more number on its column's line; it goes there if `max_size` allows.
    """
    net = _with_plain_planes(net)

    def ordered(part: Sum) -> Sum:
        part = _with_rising_bends(net, part)
        sloped = {term.input.column for term in part.terms if not term.input.is_indicator}
        ramps = sorted(part.ramps, key=lambda ramp: _ramp_place(net, ramp, sloped))
        return replace(part, terms=tuple(sorted(part.terms, key=_term_place)), ramps=tuple(ramps))

    default, *regions = (with_sums(region, ordered) for region in net.numbered_regions)
    if not net.is_ordered:
        apart = replace(net, regions=tuple(_steps_last(net, regions, set())))
        fits = apart.size <= max(max_size, net.size)
        regions = [*apart.regions] if fits else _steps_last(net, regions, _in_blocks(regions))
    used = dict.fromkeys(plane for region in (*regions, default) for plane in planes_of(region))
    return with_planes(net, list(used), regions, default)


def _with_plain_planes(net: Net) -> Net:
    """Merge equal planes, and turn a ramp's plane so that its first weight is positive."""
    tested = {net.planes[p] for p in net.tested_planes}
    positions: dict[Plane, int] = {}

    def position(plane: Plane) -> int:
        return positions.setdefault(plane, len(positions))

    def turned(ramp: Ramp) -> Ramp:
        plane = net.planes[ramp.plane]
        if plane in tested or upright(plane) is plane:
            return ramp._replace(plane=position(plane))
        return Ramp(position(negated(plane)), ramp.weight, not ramp.above)

    def restated(region: Region) -> Region:
        sides = tuple(Condition(position(net.planes[p]), fires) for p, fires in region.conditions)
        region = replace(region, conditions=sides)
        return with_sums(region, lambda part: replace(part, ramps=tuple(map(turned, part.ramps))))

    default, *regions = map(restated, net.numbered_regions)
    return replace(net, planes=tuple(positions), regions=tuple(regions), default=default)


def _with_rising_bends(net: Structure, part: Sum) -> Sum:
    """Turn `+4 each; +3 each below 27` into `+1 each up to 27, then +4 each`."""
    constant, terms, ramps = part.constant, list(part.terms), list(part.ramps)
    slopes = {t.input.column: k for k, t in enumerate(terms) if t.input.is_number}
    for r, ramp in enumerate(ramps if constant else ()):
        j, bend = ramp_subject(net, ramp), net.planes[ramp.plane].threshold
        if ramp.above or not isinstance(j, int) or j not in slopes:
            continue
        column, (source, slope) = net.columns[j], terms[slopes[j]]
        low, high = column.limits or (column.low or 0.0, column.high or 0.0)
        if low < bend < high:
            constant = decimal_sum(constant, decimal_product(ramp.weight, bend))
            terms[slopes[j]] = Term(source, decimal_sum(slope, -ramp.weight))
            ramps[r] = ramp._replace(above=True)
    return Sum(part.output, constant, tuple(t for t in terms if t.weight), tuple(ramps))


def _term_place(term: Term) -> tuple[object, ...]:
    """The slope comes first, then levels and codes by falling points, and last `missing`."""
    kind = [type(term.input) is later for later in (IsMissing, IsCode, IsLevel)]
    return term.input.column, kind, -term.weight, astuple(term.input)  # type: ignore[call-overload]


def _ramp_place(net: Structure, ramp: Ramp, sloped: set[int]) -> tuple[object, ...]:
    """Bends come by column and from left to right, and then the ramps on sums."""
    subject, threshold = ramp_subject(net, ramp), net.planes[ramp.plane].threshold
    if isinstance(subject, int):  # rising bends continue their column's slope, if it has one
        return 0, subject, ramp.above != (subject in sloped), threshold
    return len(subject) + 1, list(map(_term_place, subject)), ramp.above, threshold


def _in_blocks(regions: list[Region]) -> set[int]:
    """Return the positions of the rules that share their first condition with a neighbour."""
    return {
        i + side
        for i, (before, after) in enumerate(pairwise(regions))
        if shared_prefix(before.conditions, after.conditions)
        for side in (0, 1)
    }


def _steps_last(net: Structure, regions: list[Region], staying: set[int]) -> list[Region]:
    """Move the rules on one column to the end, by class and column, but for those `staying`."""

    def place(i: int) -> tuple[int, int, float]:
        column = None if i in staying else step_column(net, regions[i])
        if column is None:
            return -1, -1, 0.0
        first = upright(net.planes[regions[i].conditions[0].plane])
        return regions[i].sums[0].output, column, first.threshold

    def from_below(region: Region) -> Region:
        """Give a range its lower end first."""

        def is_upper(condition: Condition) -> bool:
            return as_printed(net, condition)[1].startswith("<")

        return replace(region, conditions=tuple(sorted(region.conditions, key=is_upper)))

    regions = [r if place(i)[0] < 0 else from_below(r) for i, r in enumerate(regions)]
    return [regions[i] for i in sorted(range(len(regions)), key=place)]
