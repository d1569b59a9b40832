from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pytest
from nets import reference_index
from scipy import sparse
from scipy.optimize import linprog
from sklearn.datasets import load_breast_cancer, load_iris

from polycarve import PolycarveError, cover, parse_rules
from polycarve.circuits import ThresholdNet, bands, three_layer_net
from polycarve.circuits.scans import highest_first
from polycarve.circuits.walls import widest
from polycarve.tables.encode import encode

BOTH_ORDERS = pytest.mark.parametrize("ordered", [True, False])
TINY, HUGE = 5e-324, np.finfo(float).max


def assert_exact(net, X, y):
    assert [net.classes[reference_index(net, row)] for row in encode(net.columns, X)] == list(y)
    assert parse_rules(net.rules()).predict(X).tolist() == list(y)


def check_cover(X, y, max_planes=None, ordered=True):
    net = cover(X, y, max_planes, ordered=ordered)
    assert_exact(net, X, y)
    assert all(len(region.conditions) <= (max_planes or np.inf) for region in net.regions)
    for region, inside in zip(net.regions, net.members(X).T, strict=True):
        assert ordered or set(np.array(y)[inside]) == {net.classes[region.outcome.index]}
    return net


@pytest.mark.parametrize("seed", range(30))
def test_separation_agrees_with_linear_programming(seed):
    rng = np.random.default_rng(seed)
    width = 2 + seed % 6
    space = rng.normal(size=(2 * width, width))
    space /= np.linalg.norm(space, axis=1, keepdims=True)
    signed = space * np.repeat([1, -1], width)[:, None]
    solved = linprog(np.zeros(width), -signed, -np.ones(2 * width), bounds=(None, None))
    plane = widest(space.T.copy(), np.arange(width), np.arange(width, 2 * width))
    assert (signed @ plane > 0).all() == plane.any() == solved.success


@pytest.mark.parametrize("values", [1, 3, 10**6])
def test_selection_agrees_with_sorting(values):
    heights = np.random.default_rng(values).integers(values, size=300).astype(float)
    for wanted in (0, 1, 7, 150, 299, 300, 301):
        order = np.arange(300)
        highest_first(order, heights, wanted)
        assert sorted(order) == list(range(300))
        assert sorted(heights[order[:wanted]]) == sorted(np.sort(heights)[::-1][:wanted])


@pytest.mark.parametrize("share", [0.3, 0.7])
def test_a_ball_is_one_region_whichever_class_is_larger(share):
    X = np.random.default_rng(0).normal(size=(2000, 6))
    radius = np.linalg.norm(X, axis=1)
    y = radius < np.quantile(radius, share)
    net = cover(X, y)
    assert len(net.regions) == 1 and (net.predict(X) == y).all()


def test_two_spirals():
    i = np.arange(97)
    arm = np.column_stack([np.sin(i * np.pi / 16), np.cos(i * np.pi / 16)])
    arm *= 6.5 * (104 - i[:, None]) / 104
    for ordered in (True, False):
        net = check_cover(np.vstack([arm, -arm]), [0] * 97 + [1] * 97, ordered=ordered)
        assert len(net.planes) <= 60


def test_simple_shapes_get_few_regions():
    X = np.random.default_rng(0).random((500, 2))
    assert len(check_cover(X, ((X - 0.5) ** 2).sum(axis=1) < 0.15).regions) == 1
    triangle = check_cover(X, (X > 0.2).all(axis=1) & (X.sum(axis=1) < 1.1))
    assert (len(triangle.regions), len(triangle.planes)) == (1, 3)
    assert len(check_cover(*load_breast_cancer(return_X_y=True)).planes) == 1


@BOTH_ORDERS
@pytest.mark.parametrize(("width", "classes"), [(1, 2), (2, 3), (3, 2), (7, 5)])
def test_random_labels(ordered, width, classes):
    rng = np.random.default_rng(width)
    X, y = rng.normal(size=(60, width)), rng.integers(classes, size=60)
    for max_planes in (None, width + 1, 1 if ordered else 2):
        check_cover(X, y, max_planes, ordered)
    assert_exact(bands(X, y), X, y)
    circuit = three_layer_net(X, y)
    assert len(circuit.layers) == 2 and np.array_equal(circuit.predict(X), y)
    assert np.array_equal(circuit.outputs(X), np.eye(classes)[y][:, classes == 2 :])


@BOTH_ORDERS
@pytest.mark.parametrize(
    "values",
    [
        1 + np.arange(4) * 2.0**-52,
        [-TINY, 0, TINY, 2 * TINY],
        [-HUGE, 0, np.nextafter(HUGE, 0), HUGE],
        [1e-300, 1e-100, 1, 1e300],
        [2**53 - 1, 2**53, 2**53 + 2, np.nan],
        [1e-7, 2e-7, 8e-7, 9e-7],
        [0, 1, 2, np.nan],
    ],
    ids=["neighbours", "denormal", "huge", "spread", "whole", "small", "fill"],
)
def test_extreme_numbers(ordered, values):
    for width in (1, 2):
        X = np.array(list(product(values, repeat=width)), float)
        check_cover(X, np.random.default_rng(0).integers(3, size=len(X)), ordered=ordered)
        if ordered:
            check_cover(X, np.arange(len(X)) % 3, width + 1)


def test_bands_on_neighbouring_floats():
    corners = np.array(list(product([0, 1], repeat=3)))
    X, y = 1 + corners * 2.0**-52, corners.sum(axis=1) % 2
    assert_exact(bands(X, y), X, y)


@pytest.mark.parametrize("fit", [cover, bands])
@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
def test_categories_and_missing_cells(fit, table):
    rows = list(product(["a", "o'clock", None], [1.5, 2.0, 7.0, None], [True, False]))
    X = table(dict(zip(["a b", "<b>", "2x"], map(list, zip(*rows, strict=True)), strict=True)))
    y = np.random.default_rng(0).choice(["z", "a", "m"], len(rows)).tolist()
    net = fit(X, y)
    assert_exact(net, X, y)
    assert ThresholdNet.from_polytope(net).predict(X).tolist() == y


def test_wide_tables_many_levels_and_many_classes():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 300))
    assert check_cover(sparse.csr_array(X), X[:, -1] > 0).used_columns == (299,)
    names = {"name": [f"n{k}" for k in range(450)]}
    y = rng.integers(2, size=450)
    assert len(check_cover(names, y).regions) <= 5 and len(bands(names, y).planes) == 1
    check_cover(np.arange(300.0)[:, None], np.arange(300))


def test_bands_find_oblique_stripes():
    X = np.random.default_rng(0).random((500, 3))
    y = (X @ [2, 1, 2]).astype(int) % 2
    assert len(bands(X, y).planes) == 4


@pytest.mark.parametrize("fit", [cover, bands])
def test_nothing_to_learn(fit):
    assert fit([[1, 2], [1, 2], [3, 4]], [True] * 3).regions == ()
    assert fit([[None]], ["only"]).predict([[5]]).tolist() == ["only"]


def test_order_and_repeats_of_rows_change_nothing():
    X, y = load_iris(return_X_y=True)
    first, second = cover(X, y), cover(X[::-1], y[::-1])
    assert (first.planes, first.regions) == (second.planes, second.regions)
    assert sum(region.support for region in (first.default, *first.regions)) == 150


@pytest.mark.parametrize("fit", [cover, bands])
def test_bad_tables_are_named(fit):
    with pytest.raises(PolycarveError, match=r"rows 0 and 2 \('a' and 'b'\)"):
        fit([[0.0, None], [1, 1], [-0.0, np.nan]], ["a", "a", "b"])
    with pytest.raises(PolycarveError, match="2 rows and y has 3"):
        fit([[0], [1]], [0, 1, 1])
    with pytest.raises(PolycarveError, match="infinite"):
        fit([[0], [np.inf]], [0, 1])
    with pytest.raises(PolycarveError, match="100,000"):
        fit(np.arange(100_001)[:, None], np.arange(100_001) % 2)


def test_too_few_planes_are_named():
    with pytest.raises(PolycarveError, match="Raise max_planes, or pass ordered=True"):
        cover(np.arange(5)[:, None], [0, 1, 0, 1, 0], 1, ordered=False)
    with pytest.raises(PolycarveError, match="max_planes must be a whole number"):
        cover([[0], [1]], [0, 1], 0)
