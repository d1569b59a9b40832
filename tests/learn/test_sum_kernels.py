"""The kernels of the search for sums, against NumPy, SciPy and enumeration."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special

from polycarve.learn import tuning
from polycarve.learn.objectives import Logistic, Softmax, SquaredError
from polycarve.learn.scores import scan, stepwise
from polycarve.learn.scores.averaging import largest_mean
from polycarve.learn.scores.blueprint import Blueprint
from polycarve.learn.scores.digits import Scale, rounded
from polycarve.learn.scores.inverse import inverted
from polycarve.learn.scores.network import Links, Network, Unit
from polycarve.learn.scores.rows import Rows
from polycarve.learn.scores.sliding import with_best_cuts, with_tests_moved
from polycarve.learn.scores.space import Comparison, Covariate, Space
from polycarve.learn.scores.tidy import with_largest_leads, without_dead_ramps, without_idle_knots
from polycarve.learn.scores.trainer import Trainer, evaluate, loss_gradient, systematic_sample
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Scores
from polycarve.model.parts import Region
from polycarve.model.terms import Term, Value
from polycarve.tables.schema import Column

ROWS = 150
CENTRES, SCALES = np.array([10.0, -3, 0.5, 200]), np.array([2.0, 0.1, 1, 50])
OBJECTIVES = [SquaredError(0.0, 1.0), Logistic(1), Softmax(3)]
each_objective = pytest.mark.parametrize("objective", OBJECTIVES, ids=lambda o: type(o).__name__)


def example(objective, seed=0):
    """Return rows, and a network with one unit of each kind."""
    rng = np.random.default_rng(seed)
    x = np.vstack([np.ones(ROWS), rng.normal(size=(4, ROWS))]).astype(np.float32)
    x[3, :70] = 0  # a whole block, which its term skips and its ramp must not
    labels = rng.integers(getattr(objective, "n_classes", 2), size=ROWS)
    target = objective.encode(labels).astype(np.float32)
    weights = rng.uniform(0.5, 2, ROWS).astype(np.float32)
    rows = Rows(x, target, 0 * target, weights, objective.code).take(np.arange(ROWS))
    features = [Covariate((Term(Value(j), 1.0),), CENTRES[j], SCALES[j]) for j in range(4)]
    space = Space([Covariate(), *features], np.zeros(5, int), ((),), True, True, 3, 99, 99)
    gate = (Comparison(1, 0.2, 1.0), Comparison(2, 0.5, -1.0))
    units = Unit(), Unit((), 3), Unit(gate), Unit((), 2, -1.0, True), Unit(gate[:1], 4, 1.0, True)
    planes, links = {3: {0: 0.3}, 4: {0: 0.1, 1: -0.6, 3: 2.5}}, []
    for u in range(len(units)):
        links += [(u, False, c, weight) for c, weight in planes.get(u, {}).items()]
        outputs = range(max(len(target) - (u == 0), 1))
        links += [(u, True, k, rng.normal(0, 0.4)) for k in outputs]
    return rows, Network(space, units, Links.of(links))


def scores(net, rows, weights=None):
    net = net if weights is None else net.with_weights(weights)
    planes, outputs = net.dense(len(rows.target))
    values = planes @ rows.values
    for value, unit in zip(values, net.units, strict=True):
        value *= (value > 0) | (not unit.is_ramp)
        for c, cut, side in unit.gate:
            value *= side * (rows.values[c] - cut) > 0
    return outputs.T @ values


def loss(objective, net, rows, weights):
    own = scores(net, rows, weights)
    if isinstance(objective, SquaredError):
        return np.square(own - rows.target)[0] @ rows.weights / 2
    whole = np.logaddexp(0, own[0]) if len(own) == 1 else special.logsumexp(own, axis=0)
    return (whole - (own * rows.target).sum(axis=0)) @ rows.weights


@each_objective
def test_a_ramp_that_no_row_reaches_is_dropped(objective):
    rows, net = example(objective)
    assert without_dead_ramps(net, rows).units == net.units
    is_knot = (net.links.unit == 3) & ~net.links.is_output
    net = net.with_weights(np.where(is_knot, -10.0, net.links.weights))
    smaller = without_dead_ramps(net, rows)
    assert smaller.units == net.units[:3] + net.units[4:]
    assert scores(smaller, rows) == pytest.approx(scores(net, rows))


@each_objective
def test_the_loss_and_its_gradient_match_finite_differences(objective):
    rows, net = example(objective)
    trace, gradient = evaluate(rows, net), loss_gradient(rows, net)
    weights = net.links.weights
    assert trace.losses @ rows.weights == pytest.approx(loss(objective, net, rows, weights), 1e-4)
    expected = optimize.approx_fprime(weights, lambda w: loss(objective, net, rows, w), 1e-6)
    np.testing.assert_allclose(gradient, expected, atol=0.02)


@each_objective
def test_the_gram_matrix_is_the_gauss_newton_hessian(objective, monkeypatch):
    monkeypatch.setattr("polycarve.learn.tuning.SQUARED_GRADIENT_SHARE", 0.0)
    rows, net = example(objective)
    trainer, weights = Trainer(rows, objective, 0), net.links.weights
    trainer.damping = 0.0
    fitted = evaluate(rows, net).fitted
    gram = trainer.gram(net, trainer.sample(fitted, 0), np.arange(len(weights)))
    steps = weights + 1e-6 * np.eye(len(weights))
    effects = np.array([scores(net, rows, w) - scores(net, rows) for w in steps]) / 1e-6
    inner = np.einsum("kl,ki->kli", np.eye(len(fitted)), fitted) - fitted[:, None] * fitted
    inner = np.ones_like(inner) if isinstance(objective, SquaredError) else inner
    expected = np.einsum("pki,kli,qli,i->pq", effects, inner, effects, rows.weights)
    np.testing.assert_allclose(gram, expected, rtol=2e-3, atol=5e-3)


@each_objective
def test_the_descent_finds_scipys_minimum(objective):
    rows, net = example(objective)
    net = net.keeping(net.links.unit < 3)[0]  # without ramps the loss is convex
    trainer = Trainer(rows, objective, 0)
    fitted = trainer.fit(net)
    ridge, lasso, corner = fitted.penalty

    def penalised(w):
        return loss(objective, net, rows, w) + ridge @ w**2 / 2 + lasso @ np.hypot(w, corner)

    best = optimize.minimize(penalised, net.links.weights).fun
    assert penalised(net.links.weights) > best + 1
    assert penalised(fitted.net.links.weights) < best + 0.1


def test_a_systematic_sample_is_unbiased():
    masses = np.random.default_rng(0).exponential(size=50) ** 3
    estimate = np.zeros(50)
    for start in (np.arange(2000) + 0.5) / 2000:
        drawn, gap = systematic_sample(masses, 10, start)
        estimate[drawn] += np.maximum(masses[drawn], gap) / 2000
    np.testing.assert_allclose(estimate, masses, atol=masses.sum() / 1e4)


@each_objective
@pytest.mark.parametrize("start", [-0.4, 0.2, 0.9])
def test_a_cut_slides_to_the_best_of_all_places(objective, start):
    rows, net = example(objective)
    net = with_tests_moved(net, {(1, 0.2): (1, start)})  # two gates share this test
    x = np.sort(rows.values[1, :ROWS].astype(float))
    places = ((x[1:] + x[:-1]) / 2)[tuning.LEAST_CUT_ROWS - 1 : 1 - tuning.LEAST_CUT_ROWS]

    def loss_of(net):
        return loss(objective, net, rows, None)

    least = min(loss_of(with_tests_moved(net, {(1, start): (1, cut)})) for cut in places)
    slid = with_best_cuts(Trainer(rows, objective, 0), net, np.arange(5) == 1)
    assert loss_of(slid) == pytest.approx(min(least, loss_of(net))) or (
        slid is net and loss_of(net) < least + tuning.LEAST_SLIDE_GAIN
    )


def quadratic(seed, n=8):
    rng = np.random.default_rng(seed)
    factor = rng.normal(size=(n, 2 * n)) + rng.normal(size=2 * n)
    return factor @ factor.T, rng.normal(size=n)


@pytest.mark.parametrize("n", [0, 5, 250])
def test_the_inverse_matches_numpys(n):
    hessian, _ = quadratic(0, n)
    np.testing.assert_allclose(inverted(hessian), np.linalg.inv(hessian), atol=1e-10)


def test_a_singular_hessian_gets_a_positive_definite_inverse():
    factor = np.random.default_rng(0).normal(size=(250, 150))
    assert np.linalg.eigvalsh(inverted(factor @ factor.T)).min() > 0


def free_costs(unit, n_units):
    return stepwise.Costs(unit, np.ones(len(unit)), np.zeros(len(unit)), *np.zeros((2, n_units)))


@pytest.mark.parametrize("seed", range(5))
def test_selection_is_greedy_with_every_weight_refitted(seed):
    hessian, gradient = quadratic(seed)

    def gain(some):
        return gradient[some] @ np.linalg.solve(hessian[np.ix_(some, some)], gradient[some]) / 2

    expected = []
    for _ in range(4):
        expected.append(max({*range(8)} - {*expected}, key=lambda p: gain([*expected, p])))
    picks, costs, diagonal = (
        np.zeros(8, int),
        free_costs(np.arange(8), 8),
        hessian.diagonal().copy(),
    )
    found = stepwise.select(hessian.copy(), gradient.copy(), np.zeros(8), costs, 4, picks, diagonal)
    assert picks[:4].tolist() == expected and found == (4, pytest.approx(gain(expected)))


@pytest.mark.parametrize("seed", range(5))
def test_pruning_removes_the_cheapest_weights_and_refits_the_rest(seed):
    hessian, start = quadratic(seed)

    def refitted(some):
        weights, some = np.zeros(8), list(some)
        weights[some] = np.linalg.solve(hessian[np.ix_(some, some)], (hessian @ start)[some])
        return weights

    expected = range(8)
    for left in (7, 6, 5):
        options = itertools.combinations(expected, left)
        expected = min(
            options, key=lambda s: (refitted(s) - start) @ hessian @ (refitted(s) - start)
        )
    weights, kept, starts = start.copy(), np.ones(8, bool), np.arange(17) // 2
    costs, no_rules, block = free_costs(np.arange(8), 8), np.zeros(8, bool), np.empty((2, 2))
    stepwise.prune(np.linalg.inv(hessian), weights, starts, costs, no_rules, 3.0, 0, kept, block)
    assert tuple(np.flatnonzero(kept)) == expected
    np.testing.assert_allclose(weights * kept, refitted(expected), atol=1e-9)


@pytest.mark.parametrize("has_slope", [False, True])
def test_the_scan_finds_the_cut_that_least_squares_finds(has_slope):
    rng = np.random.default_rng(0)
    x = rng.integers(12, size=(1, 320)).astype(np.float32)
    residual = np.abs(x[0] - 7) + rng.normal(size=320)
    channels = np.array([[residual], [np.ones(320)]], np.float32)
    found = scan.best_cuts(
        x, np.arange(1), np.arange(320), channels, 1e-9, np.zeros(1), np.full((1, 1), has_slope)
    )

    def left(*columns):
        design = np.column_stack([np.ones(320), *[x[0]] * has_slope, *columns])
        return np.square(residual - design @ np.linalg.lstsq(design, residual)[0]).sum() / 2

    shapes = {
        scan.STEP_ABOVE: lambda cut: x[0] > cut,
        scan.BEND_BELOW: lambda cut: np.maximum(cut - x[0], 0),
    }
    for shape, column in shapes.items():
        best = min(np.arange(11) + 0.5, key=lambda cut: left(column(cut)))
        assert found.cuts[shape, 0, 0] == best
        assert found.gains[shape, 0, 0] == pytest.approx(left() - left(column(best)), rel=0.03)


@each_objective
def test_two_steps_whose_cuts_were_rounded_together_add_up(objective):
    _, net = example(objective)
    twice, _ = net.extended([net.units[2]], Links.of([(len(net.units), True, 0, 3.0)]))
    scale = Scale(tuple(range(getattr(objective, "n_classes", 1))), 0.0, 1.0)
    before, after = (
        rounded(own, 1e-12 * np.eye(len(own.links.unit)), scale).sums[net.units[2].gate][0]
        for own in (net, twice)
    )
    assert after.constant == pytest.approx(before.constant + 3, abs=1e-4)


@each_objective
def test_tidying_keeps_the_scores(objective):
    rows, net = example(objective)
    knot = np.flatnonzero(net.links.unit == 3)[0]
    net = net.with_weights(np.where(np.arange(len(net.links.unit)) == knot, 9, net.links.weights))
    tidy = with_largest_leads(without_idle_knots(net, rows), np.arange(5) == 0)
    assert tidy.units[3] == Unit((), 2) and tidy.units[4].lead == 3
    change = scores(tidy, rows) - scores(net, rows)
    np.testing.assert_allclose(change - change[-1] * (len(change) > 1), 0, atol=1e-5)


@pytest.mark.parametrize("objective", [OBJECTIVES[0], OBJECTIVES[2]])
def test_the_net_gives_the_rounded_networks_scores_at_its_size(objective):
    rows, net = example(objective)
    outputs = tuple(range(len(rows.target)))
    columns, classes = tuple(map(Column, "abcd")), outputs if len(outputs) > 1 else ()
    bare = PolytopeNet(columns, classes, default=Region(outcome=Scores()), combine="vote")
    scale = Scale(outputs, 0.0, 30.0)
    numbers = rounded(net, 1e-3 * np.eye(len(net.links.unit)), scale)
    built = Blueprint(bare, scale, {}, 0).net(net, numbers, {})
    points = built.points(CENTRES + SCALES * rows.values[1:].T).T
    change = points - 30 * scores(net, rows, numbers.weights)
    np.testing.assert_allclose(change - change[-1] * (len(change) > 1), 0, atol=1e-6)
    assert built.size == net.size
    assert np.abs(numbers.weights - net.links.weights).max() < 0.02


@each_objective
def test_the_mean_of_networks_gives_the_mean_of_their_scores(objective):
    rows, first = example(objective)
    second = first.with_weights(first.links.weights[::-1].copy())
    mean = largest_mean([first, second], 2 * first.size)
    assert first.size < mean.size < 2 * first.size
    np.testing.assert_allclose(2 * scores(mean, rows), scores(first, rows) + scores(second, rows))
    assert largest_mean([first, second], mean.size - 1) is first
