"""The hard model of a sketch: its probabilities, and its score on held-out rows."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from polycarve.learn.lanes import WIDTH
from polycarve.learn.limits import falling
from polycarve.learn.sketch import Sketch
from polycarve.learn.sweep import TALLY
from polycarve.learn.trainer import Loss, Trainer

# Training rows flatter the planes that were fitted to them. Held-out rows choose how much to
# discount them: rows' worth of the class shares added to each leaf, or a divisor of the points.
CAUTIONS = {False: np.array([0.25, 0.5, 1, 2, 4, 8]), True: np.array([0.85, 1, 1.2, 1.5, 2, 3])}
_PLAIN = Loss(floor=1)


def _steep(sketch: Sketch) -> Sketch:
    """Return a copy whose sigmoids are steps."""
    return Sketch(sketch.depth, sketch.weights * 1e5, sketch.table.copy(), sketch.voting)


def all_points(trainer: Trainer, sketch: Sketch) -> np.ndarray:
    """Return `hard_points` together with those that the rows hold already."""
    points = hard_points(trainer, sketch)
    return points + trainer.points if len(trainer.points) else points


def refit_points(trainer: Trainer, sketch: Sketch) -> Sketch:
    """Return a `vote` sketch with the best points for its planes as hard thresholds."""
    steep = _steep(sketch)
    trainer.settle(steep, Loss(shrink=4.0 if trainer.design.classes == 2 else 2.0, rigid=True), 20)
    return Sketch(sketch.depth, sketch.weights, steep.table, voting=True)


def hard_points(trainer: Trainer, sketch: Sketch) -> np.ndarray:
    """Return a `vote` sketch's points for the trainer's rows, shape (classes * blocks, 64)."""
    inside = (
        trainer.survey(_steep(sketch), _PLAIN, TALLY)
        .layers[1]
        .cells.reshape(-1, len(sketch.depth), WIDTH)
    )
    points = np.zeros((sketch.table.shape[1], len(inside), WIDTH), np.float32)
    for i, k in zip(*np.nonzero(sketch.table), strict=True):
        points[k] += np.float32(sketch.table[i, k]) * inside[:, i]
    return points.reshape(-1, WIDTH)


def hard_counts(trainer: Trainer, sketch: Sketch) -> np.ndarray:
    """Return the weight of each class that each item of a `first` sketch decides."""
    steep = _steep(sketch)
    trainer.survey(steep, _PLAIN, TALLY)
    return steep.table


def hard_cost(trainer: Trainer, sketch: Sketch) -> float:
    """Return a `first` sketch's training errors, with some log-loss to steady them."""
    counts = hard_counts(trainer, sketch) + 1e-9
    surprise = -(counts * np.log(counts / counts.sum(axis=1, keepdims=True))).sum()
    return float(counts.sum() - counts.max(axis=1).sum() + trainer.limits.surprise_worth * surprise)


def leaf_probabilities(
    counts: np.ndarray, caution: float | np.ndarray, monotonic: bool
) -> np.ndarray:
    """Turn the leaves' class weights, in order, into probabilities, for each caution given."""
    shares = (counts.sum(axis=0) + 1e-9) / (counts.sum() + 1e-9 * counts.shape[1])
    counts = counts + caution * shares
    if monotonic:
        return falling(counts) if counts.ndim == 2 else np.array(list(map(falling, counts)))
    return counts / counts.sum(axis=-1, keepdims=True)


class Marks(NamedTuple):
    """How a hard model does on each row of a judge's blocks."""

    wrong: np.ndarray  # (rows,)
    surprise: np.ndarray  # (cautions, rows): minus the log-probability of the row's class
    risk: np.ndarray  # (rows,): the probability of the last class
    soft_risk: np.ndarray  # for a single plane, its sigmoid, as in a logistic regression


def mark(judge: Trainer, sketch: Sketch) -> Marks:
    """Mark the judge's rows. The table of a `first` sketch must hold its hard counts."""
    label = np.repeat(judge.blocks.label, WIDTH)
    if sketch.voting:
        points = all_points(judge, sketch).reshape(-1, len(label))
        points -= points.max(axis=0)
        own = points[label, np.arange(len(label))]
        surprise = [
            np.log(np.exp(points / c).sum(axis=0)) - own / c for c in CAUTIONS[True].tolist()
        ]
        risk = np.exp(points[-1]) / np.exp(points).sum(axis=0)
        return Marks(points.argmax(axis=0) != label, np.array(surprise), risk, risk)
    leaves, monotonic = sketch.leaves, judge.limits.monotonic
    leaf = (leaves.cumsum() - 1)[judge.homes(_steep(sketch), _PLAIN)]
    tables = leaf_probabilities(sketch.table[leaves], CAUTIONS[False][:, None, None], monotonic)
    surprise = (
        (-np.log(tables + 1e-6))
        .reshape(len(tables), -1)
        .take(leaf * tables.shape[2] + label, axis=1)
    )
    risk = soft_risk = tables[2, leaf, -1]
    if judge.limits.family == "linear" and sketch.table.shape == (3, 2):
        soft_risk = expit(judge.sums(sketch.weights[0]))
    return Marks(tables[2].argmax(axis=1)[leaf] != label, surprise, risk, soft_risk)
