"""Between points, odds and probabilities."""

import math
from dataclasses import replace

import numpy as np

from polycarve.model.evaluate.plain import rule_labels
from polycarve.model.outcomes import constants
from polycarve.model.parts import Region, Structure

POINTS_TO_DOUBLE = 20.0  # the usual scale of a credit scorecard
_LEAST_PROBABILITY = 1e-15  # keeps the odds of a certain rule finite
_LARGEST_POINTS = 1e300  # stands in for a score that has overflowed


def scale_of(points_to_double: float) -> float:
    """Return the `point_scale` at which so many more points double the odds."""
    return math.log(2) / points_to_double


def even_odds_offsets(scale: float, base_score: float, positive: int) -> tuple[float, ...]:
    """Return the `point_offsets` with which `base_score` points are even odds."""
    offset = -scale * base_score
    return () if not offset else (0.0, offset) if positive else (offset, 0.0)


def softmax(net: Structure, points: np.ndarray) -> np.ndarray:
    """Return the probabilities for some points. Both have shape (rows, classes)."""
    logits = np.fmin(np.fmax(points.T, -_LARGEST_POINTS, order="C"), _LARGEST_POINTS)
    logits -= logits.max(axis=0)
    with np.errstate(over="ignore"):
        logits *= net.point_scale
    if net.point_offsets:
        logits += np.array(net.point_offsets)[:, None]
        logits -= logits.max(axis=0)
    odds = np.exp(logits, out=logits)
    odds /= odds.sum(axis=0)
    return odds.T


def rule_probabilities(net: Structure) -> np.ndarray:
    """Return the probabilities by rule number, shape (regions + 1, classes).

    For a rule that gives scores, they are those of its constants alone.
    """
    if net.gives_scores:
        return softmax(net, net.rule_constants())
    table = np.zeros((len(net.regions) + 1, net.n_outputs))
    for row, region in zip(table, net.numbered_regions, strict=True):
        if region.label and region.label.probabilities:
            row[:] = region.label.probabilities
        else:
            row[net.favoured_class(region)] = 1
    return table


def _rule_logits(net: Structure) -> np.ndarray:
    """Return the log-probabilities by rule number; of two classes, less the negative one's."""
    logits = np.log(np.maximum(rule_probabilities(net), _LEAST_PROBABILITY))
    return logits - logits[:, [1 - net.positive]] if len(net.classes) == 2 else logits


def with_scores(net: Structure) -> Structure:
    """Return a net that gives scores. Rules that give labels get their odds as points."""
    if net.gives_scores:
        return net
    scale = scale_of(POINTS_TO_DOUBLE)

    def scored(region: Region, points: list[float]) -> Region:
        return replace(region, outcome=constants(points))

    default, *regions = map(scored, net.numbered_regions, _rule_logits(net) / scale)
    return replace(net, regions=tuple(regions), default=default, point_scale=scale)


def score_decisions(net: Structure, points: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return `decision_function` for the points, of shape (rows, classes), and their labels."""
    with np.errstate(all="ignore"):
        if len(net.classes) != 2:
            return _agreeing(net.point_scale * points, labels)
        past = net.point_scale * (net.lead(points) - net.cutoff)
    return _agreeing(past if net.positive == 1 else -past, labels)


def rule_decisions(net: Structure) -> np.ndarray:
    """Return `decision_function` by rule number, for a net that gives labels."""
    labels, logits = rule_labels(net), _rule_logits(net)
    if len(net.classes) != 2:
        return _agreeing(logits, labels)
    odds = logits[:, 1] - logits[:, 0]
    # After a cut-off, the border lies between the odds of the two classes' rules and not at 0.
    below, above = odds[labels == 0].max(initial=-np.inf), odds[labels == 1].min(initial=np.inf)
    if below < above and not below <= 0 < above:
        odds -= (max(below, above - 2) + above) / 2 if above <= 0 else below
    return _agreeing(odds, labels)


def _agreeing(decisions: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Move the decisions just enough for their sign, or their largest, to give the label."""
    decisions = np.nan_to_num(decisions)
    if decisions.ndim == 1:
        tiny = np.finfo(float).tiny
        return np.where(labels == 1, np.maximum(decisions, tiny), np.minimum(decisions, 0.0))
    wrong = np.flatnonzero(decisions.argmax(axis=1) != labels)
    decisions[wrong, labels[wrong]] = np.nextafter(decisions[wrong].max(axis=1), np.inf)
    return decisions
