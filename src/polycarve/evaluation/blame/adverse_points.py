"""Rewrites a classifier as one score whose contributions say what each column costs a row.

A net's own contributions add up to its points, but are not all costs. A term inside a rule has
an arbitrary zero, and a row that falls through to `otherwise` meets no rule at all.
"""

from dataclasses import replace

from polycarve.model.edits import with_regions
from polycarve.model.net import PolytopeNet
from polycarve.model.odds import with_scores
from polycarve.model.outcomes import Ramp, Scores, Sum
from polycarve.model.parts import Region
from polycarve.model.planes import columns_of
from polycarve.model.terms import Condition, Plane, Term

COMMON = 0.25  # of the training rows: to lack what fewer have, such as a guarantor, is no reason


class PlaneList:
    """A net's planes, to which more can be added. Each new one is stored once."""

    def __init__(self, net: PolytopeNet) -> None:
        self.planes = list(net.planes)
        self._positions = {plane: p for p, plane in enumerate(net.planes)}

    def position(self, plane: Plane) -> int:
        """Return where a plane is, adding it if need be."""
        if self._positions.setdefault(plane, len(self.planes)) == len(self.planes):
            self.planes.append(plane)
        return self._positions[plane]


def adverse_net(net: PolytopeNet, against: int) -> PolytopeNet:
    """Return a net of one output: the points of class `against`, less the mean of the others'."""
    scored, others, listed = with_scores(net), len(net.classes) - 1, PlaneList(net)

    def merged(region: Region) -> Region:
        constant, terms, ramps = 0.0, list[Term](), list[Ramp]()
        for part in region.sums:
            factor = 1.0 if part.output == against else -1 / others
            constant += factor * part.constant
            ramps += (ramp._replace(weight=factor * ramp.weight) for ramp in part.ramps)
            for source, weight in part.terms:
                weight, fill = factor * weight, net.columns[source.column].fill
                if source.is_indicator or not (net.is_ordered or region.conditions) or not fill:
                    terms.append(Term(source, weight))
                else:  # measured from the fill: w * x is w * fill and a ramp to either side
                    bend = listed.position(Plane((Term(source, 1.0),), fill))
                    constant += weight * fill
                    ramps += Ramp(bend, weight, True), Ramp(bend, -weight, False)
        return Region(
            region.conditions,
            Scores((Sum(0, constant, tuple(terms), tuple(ramps)),)),
            region.support,
        )

    default, *regions = map(merged, (scored.default, *scored.regions))
    whole = PolytopeNet(net.columns, (), tuple(listed.planes), tuple(regions), default, net.combine)
    return _as_hurdles(whole) if is_rule_list(net) else whole


def is_rule_list(net: PolytopeNet) -> bool:
    """Say whether the first rule that holds gives a row a constant."""
    return net.is_ordered and net.is_constant


def _as_hurdles(net: PolytopeNet) -> PolytopeNet:
    """Turn ordered constants into a vote, by comparing each rule with those after it.

    A rule that is worse than them costs the rows that meet it. One that is better costs the rows
    that miss it, through each condition that they fail.
    """
    best = worst = net.default.sums[0].constant
    hurdles = []
    for region in reversed(net.regions):
        points = region.sums[0].constant
        if points - best > worst - points:
            hurdles.append(_costing(region.conditions, points - best))
        elif points < worst:
            hurdles += _failures(region, worst - points)
        best, worst = min(best, points), max(worst, points)
    # Nested rules repeat their opening conditions, which must not count once for each.
    costs: dict[tuple[Condition, ...], Region] = {}
    for hurdle in sorted(hurdles, key=lambda hurdle: hurdle.sums[0].constant):
        costs[hurdle.conditions] = hurdle
    return with_regions(replace(net, combine="vote"), list(costs.values()), _costing((), 0.0))


def with_missed_rules(net: PolytopeNet) -> PolytopeNet:
    """Charge the rows that miss a common, favourable rule on several columns of a vote.

    A rule on one column needs no charge, as that column's baseline allows for it.
    """
    hurdles, everyone = [], net.default.support or 0
    for region in net.regions:
        is_common = region.support is None or region.support >= COMMON * everyone
        if is_common and region.sums[0].constant < 0 and len(tested_columns(net, region)) > 1:
            hurdles += _failures(region, -region.sums[0].constant)
    return replace(net, regions=(*net.regions, *hurdles))


def tested_columns(net: PolytopeNet, region: Region) -> tuple[int, ...]:
    """Return the columns that a rule's conditions read."""
    return columns_of(term for plane, _ in region.conditions for term in net.planes[plane].terms)


def _failures(region: Region, points: float) -> list[Region]:
    """Share the cost of missing a rule among the failures of its conditions."""
    return [
        _costing((Condition(plane, not fires),), points / len(region.conditions))
        for plane, fires in region.conditions
    ]


def _costing(conditions: tuple[Condition, ...], points: float) -> Region:
    return Region(conditions, Scores((Sum(0, points),)))
