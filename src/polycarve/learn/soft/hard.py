"""A soft net with its sigmoids made into steps: where rows land, and the leaves' probabilities."""

from dataclasses import replace

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.kernels.loss import COUNTS, LEAVES, Buffers
from polycarve.learn.soft.grow import entropy
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.settings import falling_shares
from polycarve.learn.soft.trainer import SoftTrainer

STEEP = 1e5  # a slope at which a sigmoid is a step


def _hard_pass(trainer: SoftTrainer, net: SoftNet, wanted: int) -> Buffers:
    steep = replace(net, weights=net.weights * STEEP)
    return trainer.measure(steep, tuning.SoftLoss(floor=1), wanted).buffers


def hardened(trainer: SoftTrainer, net: SoftNet) -> SoftNet:
    """Return the net with the counts that its leaves get under hard planes."""
    return replace(net, counts=_hard_pass(trainer, net, COUNTS).counts)


def hard_leaves(trainer: SoftTrainer, net: SoftNet) -> tuple[np.ndarray, np.ndarray]:
    """Return the trainer's rows, and the number of the leaf that each lands in, from 0."""
    real = trainer.blocks.weights.ravel() > 0
    items = _hard_pass(trainer, net, LEAVES).leaves.ravel()[real].astype(np.intp)
    return trainer.blocks.rows[real], (net.is_leaf.cumsum() - 1)[items]


def hard_cost(net: SoftNet, ranking: bool) -> float:
    """Return a hardened net's training errors, with some log-loss to steady them."""
    errors = net.counts.sum() - net.counts.max(axis=1).sum()
    worth = tuning.RANKING_LOSS_WORTH if ranking else tuning.LABELLING_LOSS_WORTH
    return float(errors + worth * entropy(net.counts).sum())


def leaf_probabilities(counts: np.ndarray, smoothing: float, monotonic: bool) -> np.ndarray:
    """Turn the leaves' class weights, shape (leaves, classes), into probabilities.

    Each leaf first gets `smoothing` more rows, in the class shares of all the leaves.
    """
    shares = (counts.sum(axis=0) + 1e-9) / (counts.sum() + 1e-9 * counts.shape[1])
    counts = counts + smoothing * shares
    return falling_shares(counts) if monotonic else counts / counts.sum(axis=1, keepdims=True)
