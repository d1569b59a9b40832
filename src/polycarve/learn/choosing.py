"""Picks a rung from its held-out marks."""

from collections.abc import Sequence
from itertools import compress

import numpy as np

from polycarve.learn.boosting import joint_size
from polycarve.learn.design import Design
from polycarve.learn.search import Rung


def choose(offered: Sequence[Rung], tried: Sequence[Rung], design: Design, automatic: bool) -> Rung:
    """Return the rung to refit, from those offered. The others that were tried are yardsticks."""
    rungs = sorted(offered, key=lambda rung: rung.size)
    if not rungs[0].limits.ranking:
        best = _most_accurate(rungs, design)
        if best.error < rungs[0].error:
            return best
        # No rule beats the majority's label, so return those that best tell the risk.
    planes = (rung for rung in tried if rung.limits.family == "linear" and design.rare)
    linear = max((rung.auc(soft=True) for rung in planes), default=0)
    least = rungs[0]
    if linear > 0.6:
        rungs = _ranking_like(linear, rungs, design)
    if automatic:
        rungs = _labelling_well(rungs, least, design)
    best = min(rungs, key=lambda rung: rung.cost)
    slack = automatic * max(design.noise(best.surprise, best.weight), 0.025 * best.log_loss)
    return next(rung for rung in rungs if rung.cost <= best.cost + slack)


def _labelling_well(rungs: list[Rung], least: Rung, design: Design) -> list[Rung]:
    """Keep the rungs with few errors: log-loss can be content with labels that are all the same."""
    # Of many rungs, one has few errors by luck. It sets no bar unless it also pays for its size.
    sure = least.error - 3 * design.noise(least.wrong, least.weight)
    real = (rung for rung in rungs if rung.error < sure or rung.cost <= least.cost)
    right = min([least, *real], key=lambda rung: rung.error)
    slack = min((least.error - right.error) / 4, right.error / 2)
    slack = max(slack, design.noise(right.wrong, right.weight))
    return [rung for rung in rungs if right is least or rung.error <= right.error + slack]


def _ranking_like(linear: float, rungs: list[Rung], design: Design) -> list[Rung]:
    """Keep the rungs that rank nearly as a logistic regression does, or label far better."""
    # The best of many searched rungs is lucky by over a standard error. Bands are not.
    aucs = np.array([rung.auc() for rung in rungs])
    luck = 1.3 * np.sqrt(np.abs(aucs * (1 - aucs)) / np.bincount(design.label).min())
    sure = aucs - luck * ["bands" not in rung.limits.family for rung in rungs]
    bar = min(0.98 * linear, max(sure))
    best = min(compress(rungs, sure >= bar), key=lambda rung: rung.cost)
    # Luck does not explain a log-loss that is also far lower.
    clear = [rung.log_loss < 0.8 * best.log_loss for rung in rungs]
    kept = np.where(clear, aucs, sure) >= bar
    # A few missed rows of a rare class cost much AUC. That must not bar far better labels.
    right = min(compress(rungs, kept), key=lambda rung: rung.error)
    for i, rung in enumerate(rungs):
        if rung.error < 0.75 * right.error:
            kept[i] |= not _within_noise(right.wrong, rung.wrong, rung.weight, design, 2)
    return list(compress(rungs, kept))


def _within_noise(
    mine: np.ndarray, best: np.ndarray, weight: np.ndarray, design: Design, errors: float
) -> bool:
    """Say whether `mine` is, row for row, at most so many standard errors above `best`."""
    gap = mine.astype(float) - best
    return bool(np.average(gap, weights=weight) <= errors * design.noise(gap, weight))


def _faults(rung: Rung) -> np.ndarray:
    """Return each row's error, steadied by the probability given to the wrong classes."""
    return rung.wrong + 1 - np.exp(-rung.surprise)


def _first_near_best(rungs: Sequence[Rung], design: Design, errors: float) -> Rung:
    weight = rungs[0].weight
    best = min(map(_faults, rungs), key=lambda faults: float((faults * weight).sum()))
    return next(
        rung for rung in rungs if _within_noise(_faults(rung), best, weight, design, errors)
    )


def _most_accurate(rungs: Sequence[Rung], design: Design) -> Rung:
    """Take each family's best, and let the steadier family win unless it is clearly behind."""
    best = None
    for family in ("tree", "regions", "linear", "votes"):
        own = [rung for rung in rungs if rung.limits.family == family]
        if own:
            # More size does a linear or boosted model no harm, but gives rules more to get wrong.
            errors = {"linear": 1, "votes": 0.5}.get(family)
            rung = _first_near_best(own[::-1] if errors else own, design, errors or 0.25)
            best = rung if best is None or _displaces(rung, best, design) else best
    return best or rungs[0]


def _displaces(steady: Rung, best: Rung, design: Design) -> bool:
    weight = best.weight
    if steady.limits.family == "linear":
        gap = steady.wrong.astype(float) - best.wrong
        disputed = weight[(gap != 0) & (weight > 0)]
        one_row = 0 if design.few or not len(disputed) else np.median(disputed) / weight.sum()
        luck = (1.2 * design.noise(gap, weight) + 2 * one_row) / min(design.classes - 1, 2)
        return bool(np.average(gap, weights=weight) <= luck)
    ensemble = steady.size > max(2 * joint_size(design), 128)
    errors = 0.7 * (ensemble or not steady.limits.voting) - (best.limits.family == "linear")
    return _within_noise(_faults(steady), _faults(best), weight, design, errors)
