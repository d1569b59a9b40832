from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_moons
from sklearn.utils.estimator_checks import check_estimator

from polycarve import PolycarveError, parse_rules
from polycarve.circuits import (
    BackpropClassifier,
    CellClassifier,
    CommitteeClassifier,
    and_gate,
    descent,
    or_gate,
    three_lines,
)
from polycarve.circuits.training import Arcs, layered

KINDS = pytest.mark.parametrize("kind", [BackpropClassifier, CellClassifier, CommitteeClassifier])
MOONS = make_moons(200, noise=0.08, random_state=0)


@pytest.mark.parametrize(
    "model",
    [
        CellClassifier(),
        CommitteeClassifier(),
        BackpropClassifier(),
        BackpropClassifier(gates="fixed"),
    ],
    ids=repr,
)
def test_scikit_learn_checks(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def soft_loss(matrices, gain, X, targets):
    signal = X
    for matrix in matrices:
        sums = gain * (matrix[:, 1:] @ signal + matrix[:, :1])
        signal = sums / np.sqrt(1 + sums**2)
    return (np.sqrt(1 + sums**2) - targets * sums).sum() / X.shape[1]


@pytest.mark.parametrize("gates", ["fixed", "partly", "free"])
@pytest.mark.parametrize("widths", [(3, 1), (3, 5, 1), (3, 6, 2, 1), (2, 7, 5, 4, 3)])
def test_gradient_by_finite_differences(gates, widths):
    rng = np.random.default_rng(0)
    net = Arcs(layered(widths, gates, "random", rng))
    X, targets = rng.normal(size=(widths[0], 9)), rng.choice([-1.0, 1.0], (widths[-1], 9))
    signals = np.vstack([np.ones(9), X, np.empty((net.units, 9))])
    arcs, gains = (net.starts, net.sources, net.weights), np.full(net.units, 1.3)
    gradient, (soft, deltas) = np.zeros(len(net.weights)), np.empty((2, net.units, 9))
    descent.forward(*arcs, gains, widths[-1], 0.0, signals, 9, soft)
    descent.backward(*arcs, net.free, gains, targets, signals, 9, soft, deltas, gradient)
    for step, slope, free in zip(1e-6 * np.eye(len(gradient)), gradient, net.free, strict=True):
        up, down = (
            soft_loss(net.matrices(net.weights + s), 1.3, X, targets) for s in (step, -step)
        )
        assert slope == pytest.approx((up - down) / 2e-6 * free, abs=1e-7)


@pytest.mark.parametrize(("gates", "unchanged"), [("fixed", 2), ("partly", 1), ("free", 0)])
def test_only_the_freed_layers_move(gates, unchanged):
    model = BackpropClassifier((6, 1), gates=gates, start="gates", max_epochs=5).fit(*MOONS)
    assert (model.net_.layers[1] == and_gate(6, "sign").layers[0]) == (unchanged == 2)
    assert (model.net_.layers[2] == or_gate(1, "sign").layers[0]) == (unchanged >= 1)


@pytest.mark.parametrize("gates", ["fixed", "partly", "free"])
@pytest.mark.parametrize("data", [MOONS, load_iris(return_X_y=True)], ids=["moons", "iris"])
def test_the_hard_net_makes_the_errors_that_training_counted(gates, data):
    X, y = data
    model = BackpropClassifier(gates=gates).fit(X, y)
    assert (model.net_.to_convention("binary").predict(X) != y).sum() == model.errors_.min() <= 2


@pytest.mark.parametrize("planes", [1, 4, 7])
@pytest.mark.parametrize("data", [MOONS, load_iris(return_X_y=True)], ids=["moons", "iris"])
def test_committee_is_a_majority_in_every_form(planes, data):
    X, y = data
    model = CommitteeClassifier(planes, max_epochs=50).fit(X, y)
    votes = model.net_.sides(X).reshape(len(X), -1, planes).sum(axis=2)
    majority = votes[:, 0] > planes / 2 if y.max() == 1 else votes.argmax(axis=1)
    for form in (model, model.circuit_, parse_rules(model.net_.rules())):
        assert np.array_equal(form.predict(X), majority)
    assert (majority != y).sum() == model.errors_.min()
    assert len(model.circuit_.layers) == 2


def test_unseen_code_pools_the_nearest_seen_codes():
    X = [[-1, -1]] * 9 + [[1, -1]] * 2 + [[-1, 1]]
    model = CellClassifier((np.eye(2), [0, 0])).fit(X, ["a"] * 9 + ["c"] * 2 + ["b"])
    assert model.table_ == {(0, 0): "a", (0, 1): "b", (1, 0): "c"}
    assert np.allclose(model.predict_proba([[1, 1]]), [[0, 1 / 3, 2 / 3]])


def test_codes_of_seventy_planes_stay_apart():
    X, y = np.arange(71.0)[:, None], np.arange(71) % 3
    model = CellClassifier((np.ones((70, 1)), -0.5 - np.arange(70))).fit(X, y)
    assert len(model.table_) == 71 and model.score(X, y) == 1


def test_chosen_planes_solve_parity_and_then_stop():
    X = np.array(list(product([0, 1], repeat=3)))
    model = CellClassifier(50).fit(X, X.sum(axis=1) % 2)
    assert model.score(X, X.sum(axis=1) % 2) == 1 and model.net_.units < 8


@KINDS
@pytest.mark.parametrize("scale", [1e-200, 1, 1e200])
def test_names_labels_and_scales_carry_over(kind, scale):
    X = pd.DataFrame(MOONS[0] * scale, columns=["a b", "年齢"]).assign(constant=0.1)
    model = kind().fit(X, np.array([10, -3])[MOONS[1]])
    assert model.score(X, np.array([10, -3])[MOONS[1]]) > 0.97
    run = model.net_.outputs if kind is CellClassifier else model.net_.predict
    assert np.array_equal(run(X), run(X[X.columns[::-1]]))


@KINDS
def test_nothing_to_learn(kind):
    assert set(kind().fit(MOONS[0], ["z"] * 200).predict(MOONS[0] * 50)) == {"z"}
    assert set(kind().fit(np.ones((20, 2)), [1] * 19 + [0]).predict(MOONS[0])) == {1}


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (BackpropClassifier(gates="fix"), "Did you mean 'fixed'"),
        (BackpropClassifier(5), "list widths"),
        (BackpropClassifier((4, 0)), "whole number"),
        (BackpropClassifier((4, 2), gates="fixed"), "3 classes"),
        (BackpropClassifier((10**6, 10**6)), "limit"),
        (BackpropClassifier(learning_rate=np.nan), "learning_rate"),
        (CommitteeClassifier(0), "planes"),
        (CommitteeClassifier(max_epochs=0), "max_epochs"),
        (CellClassifier(three_lines()), "4 columns"),
        (CellClassifier(2.5), "whole number"),
    ],
)
def test_bad_settings_are_named(model, message):
    with pytest.raises(PolycarveError, match=message):
        model.fit(*load_iris(return_X_y=True))


def test_the_loss_curve_starts_at_the_loss_of_the_first_weights_and_falls():
    X = np.random.default_rng(0).normal(size=(200, 2))
    y = X[:, 0] * X[:, 1] + 0.3 * X[::-1, 0] > 0
    curve = BackpropClassifier((8,), harden=False, max_epochs=60).fit(X, y).loss_curve_
    assert len(curve) == 60 and 0 < curve[-1] < 0.7 * curve[0]
    still = BackpropClassifier((), learning_rate=1e-12, max_epochs=1).fit(X, y)
    layer = still.net_.layers[0]
    z = X @ layer.weights[0] + layer.biases[0]
    assert still.loss_curve_ == pytest.approx([np.mean(np.hypot(1, z) - np.where(y, z, -z))])
