"""The search step: grow past a size, descend, and prune back to it."""

from typing import Any

import numpy as np

from polycarve.learn.growing import add_planes, add_terms
from polycarve.learn.hard import hard_cost
from polycarve.learn.pruning import prune
from polycarve.learn.sketch import Sketch
from polycarve.learn.trainer import Loss, Trainer

_FEW_ERRORS: dict[str, Any] = {"purity": 4, "floor": 0.4}


def searching(trainer: Trainer) -> Loss:
    """Return the loss under which the trainer's family finds its structure."""
    limits = trainer.limits
    # With two classes, rules add up many sharp cuts, so a plane's main term goes nearly free.
    two = trainer.design.classes == 2
    if limits.voting:
        return Loss(0.5, ridge=0.1, main_share=0.05 if two else 0.3, shrink=0.2 if two else 0.1)
    if limits.family == "linear":
        return Loss(floor=0.05, ridge=2.0 if two else 3.0)
    temper = 0.6 if not limits.ranking else 0.3 if two else 0.45
    loss = Loss(temper, floor=0.15, ridge=0.07)
    return loss._replace(ridge=0.12, main_share=0.3) if two else loss


def _more_planes(trainer: Trainer, sketch: Sketch, size: int) -> int:
    """Return how many planes to add: about enough to double the size."""
    planes, classes = len(sketch.depth) - int(sketch.leaves.sum()), trainer.design.classes
    count = round((1.2 if sketch.voting else 1.1) * size / (3 + 0.3 * sketch.size / max(planes, 1)))
    count = min(max(count, 1), trainer.limits.regions)
    if trainer.limits.family == "linear":
        return min(count, (1 if classes == 2 else 3 * classes // 2) - planes)
    return count


def improve(trainer: Trainer, sketch: Sketch, size: int, cycles: int) -> Sketch:
    """Return the best sketch within `size` that some cycles lead to."""
    usual, limits, sketch = searching(trainer), trainer.limits, sketch.copy()
    # Likelihood finds structure, but spends size on probabilities that change no label.
    labelling = limits.family == "regions" and not limits.ranking
    blunt = usual._replace(**_FEW_ERRORS) if labelling else usual
    best, lowest = sketch, np.inf
    for turn in range(cycles):
        loss = blunt if turn and turn % 2 == 0 else usual
        if (count := _more_planes(trainer, sketch, size)) > 0:
            sketch = add_planes(trainer, sketch, loss, count)
            trainer.settle(sketch, loss)
        add_terms(trainer, sketch, loss, max(4, int((0.8 if sketch.voting else 1.4) * size)))
        trainer.settle(sketch, loss)
        sketch = prune(trainer, sketch, loss, size)
        # The soft loss guides the steps, but the hard model is the one that users get.
        cost = hard_cost(trainer, sketch) if limits.family == "regions" else 0.0
        if cost <= lowest:
            best, lowest = sketch.copy(), cost
    return best


def polish(trainer: Trainer, sketch: Sketch) -> Sketch:
    """Return a sharper copy, trained for few errors unless probabilities matter more."""
    sketch, usual, limits = sketch.copy(), searching(trainer), trainer.limits
    loss = usual if limits.family == "linear" else usual._replace(ridge=usual.ridge * 0.15)
    if limits.family == "regions" and not limits.ranking:
        loss = loss._replace(temper=1, **_FEW_ERRORS)
    trainer.settle(sketch, loss, steps=20)
    # A tempered, shallow sigmoid keeps clear of a small class, and so takes in its neighbours.
    tight = usual._replace(ridge=usual.ridge / 100)
    if limits.family == "regions" and limits.ranking:
        trainer.settle(sketch, tight._replace(temper=1), steps=20)
    elif sketch.voting and trainer.design.rare:
        trainer.settle(sketch, tight, steps=20)
    return sketch
