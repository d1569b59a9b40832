"""Charges an oblique condition's points only to the columns that push a row across it.

A net's contributions share a rule's constant equally among its columns, which would tell an
applicant with no debt that their debt is too high. Here each column's part of the constant becomes
a ramp that levels off, so the result is still a net and every export can compute it.
"""

from dataclasses import replace

import numpy as np

from polycarve.evaluation.blame.adverse_points import PlaneList
from polycarve.model.contributions import imagined_rows, typical_row
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Ramp, Scores
from polycarve.model.parts import Region
from polycarve.model.planes import columns_of
from polycarve.model.terms import Condition, Plane, Term
from polycarve.tables.schema import Column

Rise = tuple[tuple[Term, ...], float, float]  # a sum on one column, and where its cost begins, ends


def has_median(column: Column) -> bool:
    """Say whether a number's fill is its training median. In typed rules it may be a mere 0."""
    return bool(column.fill or column.low is not None or column.limits)


def with_oblique_blame(net: PolytopeNet) -> PolytopeNet:
    """Rewrite the rules that have a cost and an oblique condition. `net` has one output."""
    if net.is_ordered:  # its constants count from the default's, and not from 0
        return net
    listed, rows = PlaneList(net), np.vstack([typical_row(net), imagined_rows(net)])

    def ramp(terms: tuple[Term, ...], start: float, weight: float) -> Ramp:
        return Ramp(listed.position(Plane(terms, start)), weight)

    def rewritten(region: Region) -> Region:
        (part,), conditions = region.sums, region.conditions
        rises = [_rises(net, condition, rows) for condition in conditions]
        if part.constant <= 0 or not all(rises) or all(len(each) == 1 for each in rises):
            return region
        ramps = list(part.ramps)
        for terms, start, end in (rise for each in rises for rise in each):
            slope = part.constant / len(conditions) / (end - start)
            ramps += ramp(terms, start, slope), ramp(terms, end, -slope)
        return Region(conditions, Scores((replace(part, constant=0.0, ramps=tuple(ramps)),)))

    regions = tuple(map(rewritten, net.regions))
    return replace(net, planes=tuple(listed.planes), regions=regions)


def _rises(net: PolytopeNet, condition: Condition, rows: np.ndarray) -> list[Rise]:
    """Return a rise for each column of a condition, or none if too little is known of them.

    `rows` holds the typical row and then imagined ones, shape (rows, used columns).
    """
    plane, sign = net.planes[condition.plane], 1.0 if condition.fires else -1.0
    columns, border = columns_of(plane.terms), sign * plane.threshold
    parts = [
        tuple(Term(source, sign * weight) for source, weight in plane.terms if source.column == j)
        for j in columns
    ]
    if len(parts) == 1:  # every row that meets it has the whole cost
        return [(parts[0], border - max(abs(border), 1.0), border)] if abs(border) < 1e300 else []
    numbers = [net.columns[j] for j in columns if net.columns[j].kind == "number"]
    if not columns or (numbers and not any(map(has_median, numbers))):
        return []
    with np.errstate(all="ignore"):
        sums = np.array([_sum(net, terms, rows) for terms in parts])
        best = sums.min(axis=1)
        starts = np.where([net.columns[j].kind == "category" for j in columns], best, sums[:, 0])
        # If even the typical row meets it, compare with the nearest better row that does not.
        if (excess := starts.sum() - border) > 0:
            starts -= excess * (starts - best) / (starts - best).sum()
        ends = starts + np.median(sums.max(axis=1) - starts) / 2
    if not (np.isfinite(ends) & (ends > starts)).all():
        return []
    return list(zip(parts, starts.tolist(), ends.tolist(), strict=True))


def _sum(net: PolytopeNet, terms: tuple[Term, ...], rows: np.ndarray) -> np.ndarray:
    j = terms[0].input.column
    cells = rows[:, net.used_columns.index(j)]
    return np.sum([weight * source.read(net.columns[j], cells) for source, weight in terms], axis=0)
