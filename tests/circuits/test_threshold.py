import pickle
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from nets import boundary_rows, random_net, random_rows, reference_index

from polycarve import PolycarveError, circuits
from polycarve.circuits import ThresholdNet
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane, Term, Value
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

CONVENTIONS = pytest.mark.parametrize(("convention", "off"), [("binary", 0), ("sign", -1)])


@CONVENTIONS
@pytest.mark.parametrize("n", [1, 2, 5])
def test_gates_match_their_truth_tables(convention, off, n):
    bits = np.array(list(product([off, 1], repeat=n)))
    on = (bits == 1).sum(axis=1)
    gates = [(circuits.and_gate(n, convention), n), (circuits.or_gate(n, convention), 1)]
    for gate, k in gates + [(circuits.k_of_n_gate(k, n, convention), k) for k in range(n + 1)]:
        assert np.array_equal(gate.predict(bits), np.where(on >= k, 1, off))
        assert np.array_equal(gate.to_convention("binary").predict(bits == 1), on >= k)
    assert np.array_equal(circuits.not_gate(n, convention).outputs(bits), 1 + off - bits)


def test_wide_gate_notices_one_input():
    bits = np.ones((2, 5000))
    bits[1, 77] = 0
    assert circuits.and_gate(5000).predict(bits).tolist() == [1, 0]


@pytest.mark.parametrize("seed", range(10))
def test_conventions_convert_exactly_where_floats_would_round(seed):
    rng = np.random.default_rng(seed)
    weights, biases = rng.integers(-4, 5, (30, 6)) / 10, rng.integers(-4, 5, 30) / 10
    net = ThresholdNet([(weights, biases)], bit_inputs=True)
    bits = np.array(list(product([0, 1], repeat=6)))
    sums = bits @ np.vectorize(Fraction)(weights).T + np.vectorize(Fraction)(biases)
    signed = pickle.loads(pickle.dumps(net.to_convention("sign")))
    assert np.array_equal(net.outputs(bits), sums > 0)
    assert np.array_equal(signed.outputs(2 * bits - 1), np.where(sums > 0, 1, -1))
    assert np.array_equal(signed.predict(2 * bits - 1), sums.argmax(axis=1))
    assert signed.to_convention("binary") == net


def test_quadrant_xor_unit_by_unit():
    expected = {
        (2, 3): [-1, 1, 1, -1, -1, -1, -1],
        (-2, 3): [1, 1, -1, -1, 1, -1, 1],
        (-2, -3): [1, -1, -1, 1, -1, -1, -1],
        (2, -3): [-1, -1, 1, 1, -1, 1, 1],
    }
    for point, outputs in expected.items():
        assert circuits.quadrant_xor().trace(point) == dict(zip("ABCDEFG", outputs, strict=True))


def test_two_layer_xor_unit_by_unit():
    for a, b in product([0, 1], repeat=2):
        assert circuits.two_layer_xor().trace([a, b]) == {"h1": a | b, "h2": a & b, "y": a ^ b}


def test_three_lines_and_a_gate_make_the_triangle():
    triangle = circuits.three_lines().then(circuits.and_gate(3, "sign"))
    assert triangle.predict([[0, 0], [-0.5, 0], [1, 1], [0, -1]]).tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("classes", [1, 2, 3, 5])
@pytest.mark.parametrize("regions", [0, 6, 200])
def test_polytope_net_keeps_its_labels(combine, classes, regions):
    for seed in range(3):
        net = random_net(seed, combine, classes=classes, regions=regions, hostile=True)
        X = np.concatenate([random_rows(net, 30, seed), boundary_rows(net, 4, seed)])
        table = [decode(net.columns, row) for row in X]
        expected = [reference_index(net, row) for row in X]
        for convention in ("binary", "sign"):
            circuit = ThresholdNet.from_polytope(net, convention).widen(0, 2).widen(1)
            assert circuit.predict(table).tolist() == [net.classes[k] for k in expected]
            if classes > 2:
                assert np.array_equal(circuit.outputs(table) > 0, np.eye(classes)[expected])


def test_order_of_the_sum_is_the_models():
    plane = Plane((Term(Value(2), 1.0), Term(Value(1), 1.0), Term(Value(0), 1.0)), 0.6)
    net = PolytopeNet(
        tuple(map(Column, "abc")), (0, 1), (plane,), (Region((Condition(0),), Label(1)),)
    )
    rows = [[0.1, 0.2, 0.3], [0.3, 0.2, 0.1]]
    assert ThresholdNet.from_polytope(net).predict(rows).tolist() == [0, 1]
    assert ThresholdNet([([[1, 1, 1]], [-0.6])]).predict(rows).tolist() == [1, 0]
    empty = replace(net, regions=(Region((Condition(0), Condition(0, False)), Label(1)),))
    assert ThresholdNet.from_polytope(empty).predict(rows).tolist() == [0, 0]


def test_regions_of_one_class_give_a_plain_or():
    net = random_net(0, classes=2)
    net = replace(
        net, regions=tuple(Region(r.conditions, Label(1)) for r in net.regions), default=Region()
    )
    assert ThresholdNet.from_polytope(net).layers[2:] == circuits.or_gate(5).layers


def test_linear_chain_is_one_neuron():
    rng = np.random.default_rng(0)
    neurons = [(rng.normal(size=3), 0.3), *rng.normal(size=(6, 2))]
    X = rng.normal(size=(20, 3))
    signal = X @ neurons[0][0] + 0.3
    for weight, bias in neurons[1:]:
        signal = weight * signal + bias
    weights, bias = circuits.collapse_linear(neurons)
    assert np.allclose(X @ weights + bias, signal)


@CONVENTIONS
def test_thresholded_chain_is_a_neuron_and_a_bit_function(convention, off):
    rng = np.random.default_rng(0)
    X, seen = rng.normal(size=(40, 2)), set()
    for _ in range(60):
        neurons = [(rng.normal(size=2), 0.1), *rng.normal(size=(rng.integers(4), 2))]
        neuron, function, net = circuits.collapse_thresholded(neurons, convention)
        bit, whole = neuron.predict(X), circuits.chain(neurons, convention).predict(X)
        by_name = {"never": off, "always": 1, "identity": bit, "negation": 1 + off - bit}
        assert (whole == by_name[function]).all() and (whole == net.predict(X)).all()
        seen.add(function)
    assert len(seen) == 4


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ThresholdNet([]), "one or more layers"),
        (lambda: ThresholdNet([([1, 2], [0])]), "one row of weights"),
        (lambda: ThresholdNet([([[1, 2], [1]], [0, 0])]), "equal length"),
        (lambda: ThresholdNet([([[np.nan]], [0])]), "NaN"),
        (lambda: ThresholdNet([([[1]], [0]), ([[1, 1]], [0])]), "Layer 2 has 2 weights"),
        (lambda: ThresholdNet([([[1]], [0])], "01"), "Unknown convention"),
        (lambda: ThresholdNet([([[1]], [0])], classes="abc"), "3 classes"),
        (lambda: circuits.two_layer_xor().predict([[1, 2, 3]]), "3 features"),
        (lambda: circuits.two_layer_xor().predict([[1, None]]), "'x2' is missing"),
        (lambda: circuits.two_layer_xor().widen(1), "hidden layers"),
        (lambda: circuits.three_lines().predict([[1, 2]]), "outputs"),
        (lambda: circuits.and_gate(2, "sign").predict([[0, 1]]), "only -1 and 1"),
        (lambda: circuits.k_of_n_gate(3, 2), "never"),
        (lambda: circuits.or_gate(0), "whole number"),
        (lambda: circuits.collapse_linear([1, 2]), "pairs"),
        (lambda: circuits.collapse_linear([(1e300, 0), (1e300, 0)]), "past float64"),
        (lambda: circuits.collapse_thresholded(circuits.two_layer_xor()), "one in each"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(PolycarveError, match=message):
        call()


def test_import_leaves_scikit_learn_out():
    code = "import sys, polycarve.circuits; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
