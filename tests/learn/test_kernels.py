"""The training kernels against finite differences and plain linear algebra."""

import numpy as np
import pytest
from scipy.special import expit

from polycarve import PolytopeClassifier
from polycarve.learn.data.matrix import make_matrix
from polycarve.learn.data.sampling import first_sample
from polycarve.learn.data.source import InMemory
from polycarve.learn.families.regions import Regions
from polycarve.learn.kernels.bins import Bins
from polycarve.learn.kernels.histograms import grow_trees
from polycarve.learn.kernels.loss import (
    GRADIENT,
    HESSIANS,
    REMOVAL_COSTS,
    ROW_GRADIENTS,
    Blocks,
    soft_loss,
)
from polycarve.learn.kernels.newton import propose_terms, remove_terms
from polycarve.learn.options import resolve
from polycarve.learn.pool import ThreadPool
from polycarve.learn.soft.net import SoftNet
from polycarve.learn.soft.rows import SoftRows
from polycarve.learn.soft.trainer import SoftTrainer
from polycarve.learn.tuning import SoftLoss

ROWS, WIDTH, CLASSES = 300, 6, 3
LOSS = SoftLoss(temperature=0.5, floor=0.1, ridge=0.3)


@pytest.fixture
def setting():
    """Return a trainer, a random soft net, and the net's loss from its definition."""
    rng, model = np.random.default_rng(0), PolytopeClassifier()
    X, y = rng.normal(size=(ROWS, WIDTH - 1)), rng.integers(CLASSES, size=ROWS)
    source = InMemory.of(model.training_table(X, y, rng.uniform(1, 2, ROWS)), ThreadPool(1))
    options = resolve(model.get_params(), source, 0)
    matrix = make_matrix(first_sample(source, 1, 0), options, ())
    rows = SoftRows(matrix, range(WIDTH - 1), options)
    trainer = SoftTrainer(rows, matrix.weights, Regions().settings(matrix, options), 0)
    depth, weights = np.array([0, 1, 2, 1, 2, 0, 1, 0]), np.zeros((8, WIDTH))
    weights[[0, 1, 3, 5], :4] = rng.normal(size=(4, 4))
    is_leaf, counts = ~weights.any(axis=1), rng.uniform(1, 9, (8, CLASSES))
    net = SoftNet(rows.features, depth, is_leaf, weights, counts)

    def by_definition(forced=None):
        sides, (skip, _) = expit(net.weights @ rows.values), net.links()
        if forced:
            sides[forced[0]] = forced[1]
        shares = np.bincount(matrix.target, matrix.weights) / matrix.weights.sum()
        p = (counts + 1e-3) / (counts + 1e-3).sum(axis=1, keepdims=True) + LOSS.floor * shares
        value = (p**LOSS.temperature)[:, matrix.target]
        for i in np.flatnonzero(~is_leaf)[::-1]:
            value[i] = sides[i] * value[i + 1] + (1 - sides[i]) * value[skip[i]]
        return -matrix.weights @ np.log(value[0])

    return trainer, net, by_definition


def test_loss_and_gradient_match_finite_differences(setting):
    trainer, net, by_definition = setting
    at = trainer.measure(net, LOSS)
    gradient, expected = np.empty(len(at.theta)), []
    value = soft_loss(trainer.blocks, at.packed, at.theta, gradient, at.buffers, GRADIENT)
    assert value == pytest.approx(by_definition(), rel=1e-4)
    for place in zip(*at.places, strict=True):
        ends = []
        for step in (1e-5, -2e-5):
            net.weights[place] += step
            ends.append(by_definition())
        net.weights[place] += 1e-5
        expected.append((ends[0] - ends[1]) / 2e-5)
    assert gradient == pytest.approx(expected, abs=0.01)


def test_removal_costs_are_those_of_forcing_each_plane(setting):
    trainer, net, by_definition = setting
    found = trainer.measure(net, LOSS, REMOVAL_COSTS).buffers
    for i in np.flatnonzero(~net.is_leaf):
        forced = [by_definition((i, side)) - by_definition() for side in (0, 1)]
        assert [found.cost_if_skipped[i], found.cost_if_open[i]] == pytest.approx(forced, abs=0.01)


def test_second_order_steps_match_linear_algebra(setting):
    trainer, net, _ = setting
    at = trainer.measure(net, LOSS, ROW_GRADIENTS | HESSIANS)
    found, X = at.buffers, trainer.rows.values[:, trainer.blocks.rows].astype(float)
    H = (X * found.hessians[found.slots[0]].ravel()) @ X.T + np.diag(at.ridge[0] + 0.01)
    g = X @ found.gradients[found.slots[0]].ravel() + at.ridge[0] * net.weights[0]
    inverses, inverse = at.inverse_hessians(), np.linalg.inv(H[:4, :4])
    assert inverses[:16].reshape(4, 4) == pytest.approx(inverse, abs=1e-3)

    one_each, w = (~net.is_leaf).astype(int), net.weights[0, :4]
    left, costs = remove_terms(at.start, at.theta, inverses, one_each)
    gone = 1 + (w**2 / inverse.diagonal())[1:].argmin()
    assert left[:4] == pytest.approx(w - inverse[gone] * w[gone] / inverse[gone, gone], abs=1e-3)
    assert costs[0] == pytest.approx(w[gone] ** 2 / inverse[gone, gone] / 2, rel=1e-2)

    def newton_gain(inputs):
        return g[inputs] @ np.linalg.solve(H[np.ix_(inputs, inputs)], g[inputs]) / 2

    derivatives = found.gradients, found.hessians, found.slots
    picks, gains = propose_terms(
        at.cells, *derivatives, net.weights, at.ridge, np.zeros(WIDTH), one_each
    )
    expected = {f: newton_gain([0, 1, 2, 3, f]) - newton_gain([0, 1, 2, 3]) for f in (4, 5)}
    assert picks[0, 0] == max(expected, key=expected.get)
    assert abs(gains[0, 0]) == pytest.approx(max(expected.values()), rel=1e-2)


@pytest.mark.parametrize("seed", range(5))
def test_the_best_cut_is_that_of_a_search_over_all_bins(seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(9, 192)) * (rng.random((9, 192)) < rng.random((9, 1)))
    values[0], values[1] = 1, values[1] > 0
    bins, labels = Bins.of(values.astype(np.float32)), np.arange(3)
    weight, rows = rng.uniform(1, 2, 192).astype(np.float32), np.flatnonzero(rng.random(192) < 0.7)
    counts = np.eye(3)[labels.repeat(64)] * weight[:, None]

    def purity(f, c):
        below = values[f, rows].astype(np.float32) <= bins.cuts[f, c]
        sides = counts[rows[below]].sum(axis=0), counts[rows[~below]].sum(axis=0)
        return sum(side @ side / side.sum() if side.any() else -np.inf for side in sides)

    blocks = Blocks(np.zeros((0, 64), np.float32), weight.reshape(3, 64), labels, np.arange(192))
    bounds = np.array([0, len(rows)])
    _, cuts, _ = grow_trees(bins, blocks, rows.copy(), bounds, 1, 3, np.zeros(9))
    best = max(purity(f, c) for f in range(1, 9) for c in range(32))
    assert purity(*cuts[0]) == pytest.approx(best, rel=1e-5)
