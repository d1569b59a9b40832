"""Adds planes and terms where the loss would fall most."""

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.kernels.histograms import grow_trees
from polycarve.learn.kernels.loss import HESSIANS, LEAVES, ROW_GRADIENTS
from polycarve.learn.kernels.newton import propose_terms
from polycarve.learn.soft.net import Item, SoftNet
from polycarve.learn.soft.rows import SoftRows
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.learn.tuning import SoftLoss

_FIRST_WEIGHT = 1e-3  # of a new term: the descent finds its size


def entropy(counts: np.ndarray) -> np.ndarray:
    """Return the total log-loss of rows with these class weights, on the last axis."""
    return -(counts * np.log((counts + 1e-9) / (counts.sum(-1, keepdims=True) + 1e-9))).sum(-1)


def _cut(rows: SoftRows, binned: int, last_bin: int, above: bool) -> np.ndarray:
    """Return the weights of a soft cut on one feature, or on the gap between twins."""
    width, slope = len(rows.values), tuning.NEW_PLANE_SLOPE * (1 if above else -1)
    reads = (
        np.eye(1, width, binned)[0] if binned < width else rows.twins.weights(binned - width, width)
    )
    weights = slope * reads
    weights[0] = -slope * float(rows.bins.cuts[binned, last_bin])
    return weights


def add_planes(trainer: SoftTrainer, net: SoftNet, loss: SoftLoss, count: int) -> SoftNet:
    """Return the net with up to `count` more planes, which split its leaves on single features."""
    found = trainer.measure(net, loss, LEAVES).buffers
    rows, blocks, settings = trainer.rows, trainer.blocks, trainer.settings
    leaves, n_items = np.flatnonzero(net.is_leaf), len(net.depth)
    leaf = np.where(blocks.weights > 0, found.leaves, n_items - 1).astype(np.uint16).ravel()
    places = leaf.argsort(kind="stable")
    bounds = np.append(0, np.bincount(leaf, minlength=n_items)[leaves].cumsum())
    child, cuts, halves = grow_trees(
        rows.bins, blocks, places, bounds, count, rows.n_classes, rows.bin_signs
    )
    if len(blocks.labels) > tuning.REGROUP_BLOCKS_PER_CLASS * rows.n_classes:
        trainer.regroup(places)
    # The purer half becomes the rule. The other may later fall through to the rules below.
    for_second_class = settings.monotonic or (settings.linear and rows.n_classes == 2)
    merit = halves[:, :, -1] if for_second_class else -entropy(halves)
    sides = (merit / (halves.sum(axis=2) + 1e-9)).argmax(axis=1).tolist()
    items, nodes = [], iter(range(len(leaves)))
    for i, depth in enumerate(net.depth.tolist()):
        if not net.is_leaf[i]:
            items.append(Item(depth, found.counts[i], net.weights[i]))
            continue
        pending = [(next(nodes), depth, found.counts[i])]
        while pending:
            node, depth, counts = pending.pop()
            if not child[node]:
                items.append(Item(depth, counts))
                continue
            side, (binned, last_bin) = sides[node], cuts[node]
            items.append(Item(depth, counts, _cut(rows, binned, last_bin, above=side == 1)))
            pending.append((child[node] + 1 - side, depth, halves[node, 1 - side]))
            pending.append((child[node] + side, depth + 1, halves[node, side]))
    return SoftNet.of(net.features, items)


def add_terms(trainer: SoftTrainer, net: SoftNet, loss: SoftLoss, count: int) -> None:
    """Give the planes up to `count` more terms in all, in place."""
    at, settings = trainer.measure(net, loss, ROW_GRADIENTS | HESSIANS), trainer.settings
    found, have, width = at.buffers, at.n_weights, net.weights.shape[1]
    net.counts = found.counts
    room = np.minimum(tuning.NEW_TERMS + have // tuning.OLD_TERMS_PER_NEW, min(count, width))
    spare = 1 if settings.max_terms > 1 else 0  # one term too many allows a swap
    room = np.where(net.is_leaf, 0, np.minimum(room, settings.max_terms + spare - (have - 1)))
    signs = trainer.rows.signs
    picks, gains = propose_terms(
        at.cells, found.gradients, found.hessians, found.slots, net.weights, at.ridge, signs, room
    )
    merit = np.minimum.accumulate(np.abs(gains), axis=1)  # a gain assumes the picks before it
    bar = max(np.sort(merit, axis=None)[-min(count, merit.size)], tuning.LEAST_GAIN)
    items, turns = np.nonzero(merit >= bar)
    net.weights[items, picks[items, turns]] = _FIRST_WEIGHT * np.sign(gains[items, turns])
