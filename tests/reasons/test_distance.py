import os
import subprocess
import sys

import numpy as np
import pytest
from nets import KINDS, boundary_rows, random_net, random_rows
from scipy.optimize import linprog, nnls
from small_nets import cells_of_classes, either, least_l1

from polycarve import PolycarveError, PolytopeNet, distance, parse_rules
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

NORMS = [1, 2, np.inf]


def to_polytope(A, b, x, norm):
    if norm == 1:
        return least_l1(A, b, x, [(None, None)] * len(x))
    if norm == 2:  # Lawson and Hanson's least-distance programming
        E = np.vstack([-A.T, A @ x - b])
        residual = E @ nnls(E, np.eye(len(E))[-1])[0] - np.eye(len(E))[-1]
        return np.linalg.norm(residual[:-1] / residual[-1]) if residual[-1] < -1e-9 else np.inf
    eye, ones = np.eye(len(x)), np.ones((len(x), 1))
    rows = np.block([[A, np.zeros((len(A), 1))], [eye, -ones], [-eye, -ones]])
    found = linprog([0] * len(x) + [1], rows, np.r_[b, x, -x], bounds=(None, None))
    return found.fun if found.status == 0 else np.inf


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("combine", ["first", "vote"])
def test_the_exact_distance_is_what_enumeration_finds(combine, norm):
    for seed in range(6):
        net = random_net(seed, combine, numbers=2, categories=1, planes=5)
        x = np.nan_to_num(random_rows(net, 1, seed)[0]) * [2, 2, 1] + [0.00371, 0.00293, 0]
        others = set(range(3)) - {net.predict_index(x[None], encoded=True)[0]}
        best = np.inf
        for level in range(-1, 3):
            for A, b in cells_of_classes(net, others, [0, 0, level]):
                step = to_polytope(A, b, x[:2], norm)
                best = min(best, np.linalg.norm([step, level != x[2]], norm))
        found = distance(net, decode(net.columns, x), norm, exact=True)
        assert [found.lower[0], found.upper[0]] == pytest.approx([best, best], abs=1e-4)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("kind", KINDS)
def test_the_fast_bounds_hold_and_witnesses_have_another_label(kind, norm):
    seed = NORMS.index(norm)
    net = random_net(seed, **KINDS[kind], regions=8, planes=10)
    X = np.vstack([random_rows(net, 5, seed), boundary_rows(net, 1, seed)[-3:]])
    rows = [decode(net.columns, x) for x in X]
    options = {"scale": {"c1": 3.0, "c4": 2.0}, "frozen": ["c2", "c5"][: seed % 3]}
    options["within"] = within = 1.0 if net.is_regressor else 0.0
    fast = distance(net, rows, norm, **options)
    exact = distance(net, rows, norm, exact=True, **options)
    assert exact.exact.all()
    assert (fast.lower <= exact.upper).all() and (exact.lower <= fast.upper).all()
    for found in fast, exact:
        before, after = net.predict(rows), net.predict(found.witness)
        changed = (after < before - 1) | (after > before + 1) if within else after != before
        assert (changed == np.isfinite(found.upper)).all()
        if options["frozen"]:
            assert np.array_equal(found.witness[:, 2].astype(float), X[:, 2], equal_nan=True)


def test_the_nearest_face_is_not_the_answer_when_the_same_class_lies_behind_it():
    net = either("x", [({"x": 1}, ">", 0), ({"x": 1}, "<=", 1)], [({"x": 2}, ">", 2)])
    found = distance(net, [0.9], "l1", exact=True)
    assert found.lower[0] == pytest.approx(0.9) and found.witness[0, 0] <= 0


def test_one_plane_is_exact_without_a_search():
    net = either("ab", [({"a": 3, "b": 4}, ">", 5)])
    for norm, expected in zip(NORMS, [5 / 4, 1, 5 / 7], strict=True):
        found = distance(net, np.zeros((2, 2)), norm)
        assert found.exact.all() and found.upper == pytest.approx(expected)


def test_no_rules_no_rows_and_a_bad_norm():
    net = PolytopeNet((Column("x"),), (0, 1))
    assert distance(net, [[1.0]], exact=True).lower.tolist() == [np.inf]
    assert distance(net, np.zeros((0, 1))).witness.shape == (0, 1)
    with pytest.raises(PolycarveError, match="Choose 1, 2"):
        distance(net, [[1.0]], 3)


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("size", [1e-300, 1e160, 1.7e308])
def test_the_fast_bounds_hold_at_the_ends_of_the_floats(combine, size):
    for seed in range(6):
        net = random_net(seed, combine, categories=0)
        X = random_rows(net, 30, seed).clip(-1, 1) * size
        found = distance(net, X)
        changed = net.predict(found.witness) != net.predict(X)
        assert (changed == np.isfinite(found.upper)).all()
        assert (found.lower <= found.upper).all()


def test_a_number_needs_to_know_how_far_it_must_move():
    net = parse_rules("Formula:\n  base 1\n  a +3 each\n  b +4 each")
    found = distance(net, [0, 0], within=10)
    assert found.exact.all() and found.upper == pytest.approx(2)
    with pytest.raises(PolycarveError, match="Give within"):
        distance(net, [0, 0])


def test_a_model_tree_is_bounded_by_each_leaf_and_its_own_formula():
    net = parse_rules("Formula:\n1. if x > 1 then 12 + 2 * x\notherwise 11 + x")
    found = distance(net, [0.0], within=5)
    assert found.exact.all() and found.upper == pytest.approx(2)  # past the step at 1


def test_the_bounds_are_the_same_without_the_compiler():
    script = (
        "import polycarve as p;"
        "net = p.parse_rules('Formula:\\n  base 1\\n  a +3 each; +9 if > 1');"
        "print(p.distance(net, [[0], [5]], within=6).upper.round(6).tolist())"
    )
    env = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    assert done.stdout == "[1.0, 2.0]\n", done.stderr
