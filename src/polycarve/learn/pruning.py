"""Removes the terms, planes, leaves and votes that cost the least loss for their size."""

import numpy as np

from polycarve.learn import items, terms
from polycarve.learn.sketch import Sketch
from polycarve.learn.sweep import CHANGES, CURVES
from polycarve.learn.trainer import Layer, Loss, Survey, Trainer
from polycarve.learn.turning import toward

TERM, BLOCK, VOTE = range(3)
_FREE = 0.003  # in nats: what costs less than this goes even when there is room


def prune(trainer: Trainer, sketch: Sketch, loss: Loss, size: int) -> Sketch:
    """Return the sketch within `size` and the trainer's limits, settled after each step."""
    limits = trainer.limits
    while True:
        before = sketch.size
        near = before <= 1.4 * size  # the last steps decide what is kept, so they take more care
        if near and limits.family == "regions" and not limits.monotonic:
            labels = sketch.table[sketch.leaves].argmax(axis=1)
            sketch = toward(sketch, labels[trainer.random.integers(len(labels))])
        excess = min(before - size, max(1, before // (10 if near else 5)))
        crowd = sketch.regions - limits.regions
        sketch = _shed(trainer, sketch, loss, excess, (crowd + 2) // 3, before - size)
        trainer.settle(sketch, loss)
        if sketch.size <= size and sketch.regions <= limits.regions:
            return sketch


def _shed(
    trainer: Trainer, sketch: Sketch, loss: Loss, size: int, regions: int, over: int
) -> Sketch:
    """Remove at least `size` numbers and `regions` rules if it can, and all that is nearly free.

    This is one step toward removing `over` numbers in all.
    """
    survey = trainer.survey(sketch, loss, CURVES | CHANGES)
    planes = survey.layers[0]
    inverses, have = planes.inverses(), planes.counts
    biases, free = np.ones(len(have), int), np.zeros(len(planes.theta))
    _, costs = terms.shed_terms(planes.start, planes.theta, inverses, biases, have - 2, free)
    if trainer.limits.terms < have.max():
        turn = np.arange(len(costs)) - planes.start[planes.unit]
        costs[turn < have[planes.unit] - 1 - trainer.limits.terms] = -np.inf
    if sketch.voting:
        keep, counts = _choose_votes(sketch, survey, costs, size, regions)
    else:
        # Other planes will make up for part of a removal, which the exact changes leave out.
        links = sketch.depth, survey.skip, survey.parent
        # Each term of a score makes the others worth more, so the whole can look the cheapest part.
        useful = over if over > 0 and trainer.limits.family == "linear" else sketch.size
        costs = np.concatenate(
            [costs, items.item_costs(*links, planes.start, survey.changes / 2, useful)]
        )
        order = costs.argsort(kind="stable")
        gone, counts = items.choose_removals(
            *links, planes.start, planes.unit, costs, order, size, regions, _FREE
        )
        keep = ~gone
    planes.write(terms.shed_terms(planes.start, planes.theta, inverses, biases, counts, free)[0])
    sketch = sketch.take(keep)
    keep = sketch.bearing()
    return sketch if keep.all() else sketch.take(keep)


def _saliencies(points: Layer, inverses: np.ndarray) -> np.ndarray:
    """Return the rise in loss if each vote alone were removed and the others adjusted."""
    have = points.counts
    turn = np.arange(len(points.theta)) - points.start[points.unit]
    diagonal = (np.cumsum(have**2) - have**2)[points.unit] + turn * (have[points.unit] + 1)
    return points.theta**2 / (2 * inverses[diagonal])


def _choose_votes(
    sketch: Sketch, survey: Survey, term_costs: np.ndarray, size: int, regions: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return which items stay and how many terms each loses. Votes are removed in place."""
    planes, points = survey.layers
    n, classes = sketch.table.shape
    pairs = zip(term_costs.tolist(), planes.unit.tolist(), strict=True)
    offers = [(cost, TERM, i, 0) for cost, i in pairs if cost < np.inf]
    inverses = points.inverses()
    costs = _saliencies(points, inverses) + 1e6 * (points.input == n - 1)
    votes, sizes = np.bincount(points.input, minlength=n), planes.counts
    outer = survey.skip > np.arange(n) + 1
    outer[-1] = True
    whole = np.bincount(points.input, costs, n) / np.maximum(sizes + votes, 1)
    offers += [(whole[i], BLOCK, i, 0) for i in np.flatnonzero(~outer).tolist()]
    offers += [(costs[v], VOTE, i, v) for v, i in enumerate(points.input.tolist())]
    keep, counts, surcharge = np.ones(n, bool), np.zeros(n, int), np.full(len(costs), np.inf)
    for cost, kind, i, v in sorted(offers):
        wanted = size > 0 or cost < _FREE
        if not wanted and regions <= 0:
            break
        if not keep[i] or not (wanted or kind == BLOCK):
            continue
        if kind == TERM:
            counts[i] += 1
            size -= 1
        elif kind == BLOCK:
            keep[i] = False
            size, regions = size - (sizes[i] - counts[i] + votes[i]), regions - 1
        elif (votes[i] > 1 or outer[i]) and (classes > 2 or i < n - 1):
            surcharge[v] = 0
            size, votes[i] = size - 1, votes[i] - 1
    surcharge[~keep[points.input]] = 0
    lost = np.bincount(points.unit[surcharge == 0], minlength=classes)
    points.write(
        terms.shed_terms(points.start, points.theta, inverses, 0 * lost, lost, surcharge)[0]
    )
    return keep, counts
