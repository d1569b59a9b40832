"""The search step: grow past a size, optimise, and prune back to it."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.soft.grow import add_planes, add_terms
from polycarve.learn.soft.hard import hard_cost, hardened
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.prune import prune
from polycarve.learn.soft.trainer import SoftTrainer


def improve(trainer: SoftTrainer, net: SoftNet, size: int, cycles: int) -> SoftNet:
    """Return the best net within `size` that some cycles lead to."""
    settings, net = trainer.settings, net.copy()
    planes = max(round(tuning.PLANE_GROWTH * size / tuning.NEW_PLANE_SIZE), 1)
    best, lowest = net, np.inf
    for cycle in range(cycles):
        loss = settings.late_loss if cycle > 0 and cycle % 2 == 0 else settings.search_loss
        if (count := min(planes, settings.max_regions, settings.max_planes - net.n_planes)) > 0:
            net = add_planes(trainer, net, loss, count)
            trainer.optimise(net, loss)
        add_terms(trainer, net, loss, max(tuning.NEW_TERMS, int(tuning.TERM_GROWTH * size)))
        trainer.optimise(net, loss)
        net = prune(trainer, net, loss, size)
        # The soft loss guides the steps, but the hard model is the one that users get.
        cost = 0.0 if settings.linear else hard_cost(hardened(trainer, net), settings.ranking)
        if cost <= lowest:
            best, lowest = net.copy(), cost
    return best


def polish(trainer: SoftTrainer, net: SoftNet) -> SoftNet:
    """Return a sharper, hardened copy of the net."""
    net = net.copy()
    trainer.optimise(net, trainer.settings.polish_loss, tuning.POLISH_STEPS)
    return hardened(trainer, net)
