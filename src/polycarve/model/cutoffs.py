"""Changes to how a net's scores are read: the cut-off, the positive class and the scale."""

import math
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from numbers import Real

from polycarve.errors import PolycarveError
from polycarve.model.arguments import class_index
from polycarve.model.edits import with_each_region, with_sums
from polycarve.model.odds import even_odds_offsets, scale_of
from polycarve.model.outcomes import Label, Scores, Sum
from polycarve.model.parts import Net, Region, Shares, Structure
from polycarve.model.terms import Term
from polycarve.tables.schema import Level

_CUTOFF_SLACK = 1e-12  # in log-odds: a probability that equals the cut-off reaches it
_CUTOFF_STEP = 1e-6  # in log-odds: the cut-off is rounded by less than this, to read well
_EDGE_SLACK = 1e-12  # a mirrored bin must keep the probabilities on its edge
_BEYOND_ANY_SCORE = 1e300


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
        if not (region.label and (p := region.label.probabilities)):
            return region
        rival = max((c for c in range(len(p)) if c != k), key=p.__getitem__)
        index, precision = k if p[k] >= probability else rival, region.precision
        if precision is not None and index != region.label.index:
            precision = max(1 - precision, 0) if len(p) == 2 else None
        return replace(region, outcome=Label(index, p), precision=precision)

    return with_each_region(net, relabelled)


def _cutoff_points(net: Structure, probability: float, k: int) -> float:
    """Return the cut-off, in points, from which class `k` has at least this probability."""
    log_odds = math.log(probability / (1 - probability)) - _CUTOFF_SLACK
    needed = (log_odds if k == net.positive else -log_odds) - log_odds_at_zero(net)
    if abs(needed) >= _BEYOND_ANY_SCORE * net.point_scale:
        return math.copysign(_BEYOND_ANY_SCORE, needed)
    points = Decimal(needed / net.point_scale)
    if net.has_whole_points:  # no score lies between two whole numbers
        return float(math.floor(points))
    if abs(points - round(points)) * Decimal(net.point_scale) < 2 * _CUTOFF_SLACK:
        whole = float(round(points))  # printed as `>= -40`, rather than as `> -40.00001`
        return math.nextafter(whole, -math.inf) if k == net.positive else whole
    places = -math.floor(math.log10(_CUTOFF_STEP / net.point_scale))
    outwards = math.floor if k == net.positive else math.ceil
    return float(Decimal(outwards(points.scaleb(places))).scaleb(-places))


def log_odds_at_zero(net: Structure) -> float:
    """Return the positive class's log-odds at 0 points."""
    offsets = net.point_offsets or (0.0, 0.0)
    return offsets[net.positive] - offsets[1 - net.positive]


def with_positive(net: Net, label: Level) -> Net:
    """See `PolytopeNet.with_positive`."""
    if len(net.classes) != 2:
        raise PolycarveError("Only a model of two classes has a positive one.")
    if (k := class_index(net, label)) == net.positive:
        return net
    training = net.training and replace(
        net.training, shares=tuple(map(_mirrored, net.training.shares))
    )
    turned = replace(net, positive=k, training=training)
    if not net.gives_scores:
        return turned
    one_sided = all(part.output != k for part in net.sums)

    def moved(region: Region) -> Region:
        # Rounding is symmetric, so the opposite weights give exactly the opposite score.
        new = with_sums(region, lambda part: _reweighted(part, k, lambda weight: 0.0 - weight))
        new = new if one_sided else region
        if region.precision is None or turned.favoured_class(new) == net.favoured_class(region):
            return new
        return replace(new, precision=max(1 - region.precision, 0))

    tilt = log_odds_at_zero(turned)
    return with_each_region(
        turned,
        moved,
        point_offsets=() if not tilt else (0.0, tilt) if k else (tilt, 0.0),
        cutoff=math.nextafter(-net.cutoff, -math.inf),  # a tie still goes to the same class
    )


def _mirrored(bins: Shares) -> Shares:
    """Turn the bins of one class's probability into those of the other's."""
    if bins.column is not None:
        return bins
    edges = tuple(1 - edge - _EDGE_SLACK for edge in reversed(bins.edges))
    return replace(bins, edges=edges, shares=(*reversed(bins.shares[:-1]), *bins.shares[-1:]))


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
    shift = base_score + log_odds_at_zero(net) / scale if two else 0.0

    def scaled(part: Sum) -> Sum:
        return _reweighted(part, part.output, lambda weight: _short(weight * factor))

    def shifted(region: Region) -> Region:
        sums = {part.output: part for part in region.sums}
        own = sums.get(net.positive, Sum(net.positive))
        sums[net.positive] = replace(own, constant=_short(own.constant + shift))
        return replace(region, outcome=Scores(tuple(sums[k] for k in sorted(sums))))

    default, *regions = (with_sums(region, scaled) for region in net.numbered_regions)
    if shift:
        default, regions = shifted(default), [*map(shifted, regions)] if net.is_ordered else regions
    reached = math.nextafter(net.cutoff, math.inf)
    cutoff = _short(net.cutoff * factor + shift)
    if len(repr(reached)) < len(repr(net.cutoff)):  # `>=` stays `>=`
        cutoff = math.nextafter(_short(reached * factor + shift), -math.inf)
    offsets = net.point_offsets
    if two:
        offsets = even_odds_offsets(scale, base_score, net.positive)
    return replace(
        net,
        regions=tuple(regions),
        default=default,
        point_scale=scale,
        point_offsets=offsets,
        cutoff=cutoff,
    )


def _reweighted(part: Sum, output: int, change: Callable[[float], float]) -> Sum:
    terms = tuple(Term(source, change(weight)) for source, weight in part.terms)
    ramps = tuple(ramp._replace(weight=change(ramp.weight)) for ramp in part.ramps)
    return Sum(output, change(part.constant), terms, ramps)


def _short(number: float) -> float:
    """Drop the last digits, which hold only the rounding of a change of scale."""
    return float(f"{number:.14g}")
