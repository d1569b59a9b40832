"""Rounds numbers and planes to as few digits as the data allow."""

import math
from collections.abc import Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.features import Feature
from polycarve.model.terms import Plane, Term


def shortest(value: float, slack: float) -> float:
    """Return the number within `slack` of `value` that has the fewest digits."""
    value = min(max(float(value), -1e308), 1e308)
    if abs(value) <= slack:
        return 0.0
    top = math.floor(math.log10(abs(value)))
    candidates = (round(value, digits - top) for digits in range(17))
    return next((near for near in candidates if abs(near - value) <= slack), float(value))


def round_weight(exact: float, slack: float) -> float:
    """Return a short weight, with more slack if that saves several digits: 0.99999 means 1."""
    most = tuning.LARGEST_ROUNDING * abs(exact)
    near, far = (
        shortest(exact, min(times * slack, most)) for times in (1, tuning.ROUND_NUMBER_SLACK)
    )
    return far if _digits(near) - _digits(far) >= tuning.ROUND_NUMBER_DIGITS else near


def _digits(number: float) -> int:
    return np.format_float_scientific(abs(number)).index("e") - 1


def round_threshold(terms: Sequence[Term], exact: float, slack: float) -> float:
    """Return a short threshold. Sums of levels take few values, so it goes between two of them."""
    if not all(term.input.is_indicator for term in terms) or not abs(exact) < 1e6:
        return shortest(exact, slack)
    digits = next((d for d in range(6) if all(round(t.weight, d) == t.weight for t in terms)), 6)
    return round((math.floor(exact * 10**digits) + 0.5) / 10**digits, digits + 1)


@np.errstate(all="ignore")
def round_plane(
    features: Sequence[Feature], weights: np.ndarray, covariance: np.ndarray | None
) -> tuple[Plane, np.ndarray]:
    """Return the plane, and its rounded weights over the features. The bias comes first in both.

    Each weight is rounded within a part of its standard error, and those still free move to make
    up for it (Babai's nearest-plane method). Without the weights' `covariance`, of shape
    (1 + features, 1 + features), the rounding is too fine to matter.
    """
    w, slacks = weights.copy(), np.full(len(weights), tuning.FINE_ROUNDING)
    if covariance is not None:
        covariance = covariance + np.outer(w, w) / 4  # a hard plane is the same at any scale
    order = np.argsort(-np.abs(w[1:]), kind="stable").tolist()
    lead = next((t for t in order if not features[t].input.is_indicator), order[0])
    order.remove(lead)
    unit = abs(w[lead + 1]) / features[lead].scale
    negligible = np.clip(
        tuning.NEGLIGIBLE_WEIGHT, *abs(w[lead + 1]) * np.array(tuning.NEGLIGIBLE_SHARES)
    )
    terms, offset = [], 0.0
    for t in (lead, *order):
        feature, at = features[t], t + 1
        # Making up for the others must not turn a weight round.
        exact = (w[at] if w[at] * weights[at] > 0 else weights[at] / 10) / (feature.scale * unit)
        slack = slacks[at] / (feature.scale * unit)
        weight = math.copysign(1, exact) if t == lead else round_weight(exact, slack)
        if covariance is not None and abs(weights[at]) < negligible:
            weight = 0.0  # only a long table could tell it from nothing
        change = weight * feature.scale * unit - w[at]
        if covariance is not None and covariance[at, at] > 1e-9:
            pull = covariance[:, at] / covariance[at, at]
            w += pull * change
            covariance = covariance - np.outer(pull, covariance[at])
            slacks = tuning.ROUNDING_ERRORS * np.sqrt(np.maximum(covariance.diagonal(), 0))
        w[at] = weight * feature.scale * unit
        terms += [Term(feature.input, weight)] if weight else []
        offset += weight * feature.centre
    threshold = round_threshold(terms, offset - w[0] / unit, slacks[0] / unit)
    w[0] = (offset - threshold) * unit
    return Plane(tuple(terms), threshold), w


def round_cut(plane: Plane, exact: float, sums: np.ndarray, integer: bool) -> Plane:
    """Place a one-term plane's threshold well inside the gap between the rows that reach it."""
    low, high = sums[sums <= exact].max(initial=-np.inf), sums[sums > exact].min(initial=np.inf)
    if not math.isfinite(high - low):
        return plane
    if low < plane.threshold < high or (sums == plane.threshold).sum() > 1:
        middle = low / 2 + high / 2
        neighbours = integer and high - low == 1  # then the cut reads best at the half
        tidy = shortest(middle, 0.01 if neighbours else tuning.CUT_SLACK * (high - low))
        central = abs(plane.threshold - middle) < (high - low) * 0.49
        if not central or len(repr(tidy)) <= len(repr(plane.threshold)) or integer:
            return plane._replace(threshold=tidy if tidy < high else float(low))
    return plane
