"""The training kernels against finite differences and plain linear algebra."""

import numpy as np
import pytest
from scipy.special import expit, logsumexp

from polycarve.learn import descent, terms
from polycarve.learn.design import Design
from polycarve.learn.features import Feature
from polycarve.learn.limits import UNLIMITED, Limits
from polycarve.learn.sketch import Sketch
from polycarve.learn.sweep import CHANGES, CURVES, SLOPES
from polycarve.learn.trainer import Loss, Trainer
from polycarve.model.parts import Term

ROWS, FEATURES, CLASSES = 300, 6, 3
LOSS = Loss(temper=0.5, floor=0.1, ridge=0.3, shrink=0.2)


def setting(voting):
    rng = np.random.default_rng(0)
    values = np.vstack([np.ones(ROWS), rng.normal(size=(FEATURES - 1, ROWS))]).astype(np.float32)
    features = [Feature(Term(j, 1.0)) for j in range(FEATURES - 1)]
    labels, weights = rng.integers(CLASSES, size=ROWS), rng.uniform(1, 2, ROWS)
    design = Design(values, labels, weights, CLASSES, features)
    trainer = Trainer(design, design.weight, Limits(99, UNLIMITED, UNLIMITED, {}), 0)
    depth = np.array([0, 1, 2, 1, 0, 0] if voting else [0, 1, 2, 1, 2, 0, 1, 0])
    planes = [0, 1, 2, 3, 4] if voting else [0, 1, 3, 5]
    weights = np.zeros((len(depth), FEATURES))
    weights[planes, :4] = rng.normal(size=(len(planes), 4))
    table = rng.uniform(1, 9, (len(depth), CLASSES))
    if voting:
        table = (table - 5) / 3 * (rng.random(table.shape) < 0.7)
    return design, trainer, Sketch(depth, weights, table, voting)


def soft_loss(design, sketch, forced=None):
    """The loss from its definition."""
    sides = expit(sketch.weights @ design.values)
    if forced:
        sides[forced[0]] = forced[1]
    (skip, parent), rows = sketch.links(), np.arange(ROWS)
    if sketch.voting:
        inside = np.ones_like(sides)
        for i in range(len(sides) - 1):
            inside[i] = inside[parent[i]] * sides[i]
        leads = sketch.table[:, :, None] - sketch.table[:, None, design.label]
        odds = np.log1p(inside[:, None] * np.expm1(LOSS.temper * leads)).sum(axis=0) / LOSS.temper
        return design.weight @ logsumexp(odds, axis=0)
    shares = np.bincount(design.label, design.weight) / design.weight.sum()
    p = (sketch.table + 1e-3) / (sketch.table + 1e-3).sum(
        axis=1, keepdims=True
    ) + LOSS.floor * shares
    value = (p**LOSS.temper)[:, design.label]
    for i in np.flatnonzero(~sketch.leaves)[::-1]:
        value[i] = sides[i] * value[i + 1] + (1 - sides[i]) * value[skip[i]]
    return -design.weight @ np.log(value[0, rows])


@pytest.mark.parametrize("voting", [False, True])
def test_loss_and_gradient_match_finite_differences(voting):
    design, trainer, sketch = setting(voting)
    survey = trainer.survey(sketch.copy(), LOSS)
    gradient = np.empty(len(survey.theta))
    value = descent.measure(trainer.rows, survey.net, survey.theta, gradient, survey.notes, 0, 0.5)
    assert value == pytest.approx(soft_loss(design, sketch), rel=1e-4)
    slopes = []
    for array in (sketch.weights, sketch.table.T)[: 1 + voting]:
        for place in zip(*np.nonzero(array), strict=True):
            ends = []
            for step in (1e-5, -2e-5):
                array[place] += step
                ends.append(soft_loss(design, sketch))
            array[place] += 1e-5
            slopes.append((ends[0] - ends[1]) / 2e-5)
    assert gradient == pytest.approx(slopes, abs=0.01)


def test_changes_are_those_of_forcing_each_plane():
    design, trainer, sketch = setting(False)
    changes = trainer.survey(sketch.copy(), LOSS, CHANGES).changes
    for i in np.flatnonzero(~sketch.leaves):
        forced = [
            soft_loss(design, sketch, (i, side)) - soft_loss(design, sketch) for side in (0, 1)
        ]
        assert changes[i] == pytest.approx(forced, abs=0.01)


def test_second_order_steps_match_linear_algebra():
    design, trainer, sketch = setting(False)
    layer = trainer.survey(sketch, LOSS, SLOPES | CURVES).layers[0]
    X, mine = design.values[:, trainer.blocks.source].astype(float), layer.where[0]
    H = (X * layer.curves[mine].ravel()) @ X.T + np.diag(layer.ridge[0] + 0.01)
    g = X @ layer.slopes[mine].ravel() + layer.ridge[0] * sketch.weights[0]
    inverses = layer.inverses()
    inverse = np.linalg.inv(H[:4, :4])
    assert inverses[:16].reshape(4, 4) == pytest.approx(inverse, abs=1e-3)

    ones, w = np.ones(len(sketch.depth), int), sketch.weights[0, :4]
    left, costs = terms.shed_terms(layer.start, layer.theta, inverses, ones, ones, 0 * layer.theta)
    gone = 1 + (w**2 / inverse.diagonal())[1:].argmin()
    assert left[:4] == pytest.approx(w - inverse[gone] * w[gone] / inverse[gone, gone], abs=1e-3)
    assert costs[0] == pytest.approx(w[gone] ** 2 / inverse[gone, gone] / 2, rel=1e-2)

    def newton_gain(inputs):
        return g[inputs] @ np.linalg.solve(H[np.ix_(inputs, inputs)], g[inputs]) / 2

    room = (~sketch.leaves).astype(int)
    picks, gains = terms.propose_terms(
        layer.cells,
        layer.slopes,
        layer.curves,
        layer.where,
        sketch.weights,
        layer.ridge,
        np.zeros(FEATURES),
        room,
    )
    expected = {f: newton_gain([0, 1, 2, 3, f]) - newton_gain([0, 1, 2, 3]) for f in (4, 5)}
    assert picks[0, 0] == max(expected, key=expected.get)
    assert abs(gains[0, 0]) == pytest.approx(max(expected.values()), rel=1e-2)


def test_points_that_overshot_their_limit_come_back():
    design, trainer, _ = setting(True)
    sketch = Sketch(np.zeros(1, int), np.zeros((1, FEATURES)), np.array([[0, 25.0, -60]]), True)
    for _ in range(3):
        trainer.settle(sketch, LOSS)
    totals = np.bincount(design.label, design.weight)
    assert sketch.table[0] == pytest.approx(np.log(totals / totals[0]), abs=0.05)
