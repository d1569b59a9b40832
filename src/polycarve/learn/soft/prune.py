"""Removes the terms, planes and leaves that cost the least loss for their size."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.kernels.items import choose_removals, item_costs
from polycarve.learn.kernels.loss import HESSIANS, REMOVAL_COSTS
from polycarve.learn.kernels.newton import remove_terms
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.learn.soft.turn import toward
from polycarve.learn.tuning import SoftLoss


def prune(trainer: SoftTrainer, net: SoftNet, loss: SoftLoss, size: int) -> SoftNet:
    """Return the net within `size` and the trainer's limits, optimised after each step."""
    settings = trainer.settings
    while True:
        before = net.size
        near = before <= tuning.NEAR_SIZE * size
        if near and not (settings.linear or settings.monotonic):
            labels = net.counts[net.is_leaf].argmax(axis=1)
            net = toward(net, labels[trainer.random.integers(len(labels))])
        step = max(1, before // (tuning.NEAR_PRUNING_STEPS if near else tuning.PRUNING_STEPS))
        regions = -(-(net.n_regions - settings.max_regions) // tuning.REGION_PRUNING_STEPS)
        net = _remove(trainer, net, loss, min(before - size, step), regions, before - size)
        trainer.optimise(net, loss)
        if net.size <= size and net.n_regions <= settings.max_regions:
            return net


def _remove(
    trainer: SoftTrainer, net: SoftNet, loss: SoftLoss, size: int, regions: int, excess: int
) -> SoftNet:
    """Remove at least `size` numbers and `regions` rules if it can, and all that is nearly free.

    This is one step toward removing `excess` numbers in all.
    """
    at, settings = trainer.measure(net, loss, HESSIANS | REMOVAL_COSTS), trainer.settings
    inverses, terms, (item, _) = at.inverse_hessians(), at.n_weights - 1, at.places
    _, term_costs = remove_terms(at.start, at.theta, inverses, terms - 1)
    if settings.max_terms < terms.max():
        turn = np.arange(len(item)) - at.start[item]
        term_costs[turn < terms[item] - settings.max_terms] = -np.inf
    net = net.copy()
    links = net.depth, at.packed.skip, at.parent, at.start
    if_skipped = tuning.UNCOMPENSATED_SHARE * at.buffers.cost_if_skipped
    if_open = tuning.UNCOMPENSATED_SHARE * at.buffers.cost_if_open
    # Each term of a long sum makes the others worth more, so the whole can look the cheapest part.
    useful = excess if excess > 0 and settings.linear else net.size
    costs = np.concatenate([term_costs, item_costs(*links, if_skipped, if_open, useful)])
    order = costs.argsort(kind="stable")
    gone, lost = choose_removals(*links, item, costs, order, size, regions, tuning.FREE_REMOVAL)
    net.weights[at.places], _ = remove_terms(at.start, at.theta, inverses, lost)
    net.counts = at.buffers.counts
    return net.take(~gone).trimmed()
