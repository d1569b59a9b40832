"""Rule lists that nest like trees, where the search and the constraints take their shortcuts."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from small_nets import class_constraints

from polycarve import PolycarveError, PolytopeNet, audit, counterfactual, distance, to_lp
from polycarve.export.optimisation.admission import Admission
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, Plane, Term, Value
from polycarve.tables.schema import Column

COLUMNS = tuple(Column(name, scale=1.0) for name in "abc")
BOUNDS = dict.fromkeys("abc", (-3, 3))
GRID = np.array(list(itertools.product(range(-3, 4), repeat=3)), float)


def nested_net(seed, depth=4, whole=0.7):
    """Cuts at halves, so that the grid has a row in every cell. Some branches fall through."""
    rng, planes, regions = np.random.default_rng(seed), {}, []

    def grow(conditions, left):
        for _ in range(rng.integers(1, 3) if left else 0):
            plane = Plane((Term(Value(int(rng.integers(3))), 1.0),), int(rng.integers(-3, 3)) + 0.5)
            if all(planes.get(plane) != condition.plane for condition in conditions):
                side = Condition(planes.setdefault(plane, len(planes)), bool(rng.integers(2)))
                grow((*conditions, side), int(rng.integers(left)))
        if conditions and (not left or rng.random() < whole or not regions):
            regions.append(Region(conditions, Label(int(rng.integers(3)))))
        elif conditions and regions[-1].conditions[: len(conditions)] != conditions:
            regions.append(Region(conditions, Label(0)))

    for _ in range(3):
        grow((), depth)
    return PolytopeNet(COLUMNS, (0, 1, 2), tuple(planes), tuple(regions))


@pytest.mark.parametrize("seed", range(6))
def test_audits_match_the_grid(seed):
    net = nested_net(seed)
    labels = net.predict(GRID)
    for rule in range(1, len(net.regions) + 1):
        other = net.drop_rule(rule)
        expected = "proved" if (other.predict(GRID) == labels).all() else "refuted"
        assert audit.agree(net, other).status == expected
    for low in range(-3, 3):
        slab = labels.reshape(7, 7, 7)[low + 3 : low + 5]
        verdict = audit.ignores(net, "a", bounds={"a": (low, low + 1)})
        assert verdict.status == ("proved" if (slab[0] == slab[1]).all() else "refuted")


@pytest.mark.parametrize("seed", range(6))
def test_counterfactuals_and_distances_match_the_grid(seed):
    net = nested_net(seed)
    labels = net.predict(GRID)
    for i in range(seed, len(GRID), 67):
        steps = np.abs(GRID - GRID[i])
        for k in range(3):
            found = counterfactual(net, GRID[i], k, integer=["a", "b", "c"])
            assert found.cost == steps[labels == k].sum(axis=1).min(initial=np.inf)
        gaps = np.maximum(steps[labels != labels[i]] - 0.5, 0)
        for norm in 1, 2, np.inf:
            best = np.linalg.norm(gaps, norm, axis=1).min(initial=np.inf)
            quick, exact = (distance(net, GRID[i], norm, exact=exact) for exact in (False, True))
            assert quick.lower[0] <= best <= quick.upper[0]
            assert [exact.lower[0], exact.upper[0]] == pytest.approx([best, best], abs=1e-5)


@pytest.mark.parametrize("seed", range(4))
def test_the_constraints_admit_the_rows_of_the_class_and_no_others(seed):
    net = nested_net(seed)
    bounds = BOUNDS | {"c": (-1, 1)} if seed % 2 else BOUNDS
    rows = GRID[np.abs(GRID[:, 2]) <= bounds["c"][1]][seed % 5 :: 5]
    for k in range(3):
        expected = (net.predict(rows) == k).tolist()
        try:
            solver = Admission(to_lp(net, k, bounds), net, rows)
        except PolycarveError as error:
            assert "for no row" in str(error) and not any(expected)
        else:
            assert list(map(solver.admits, range(len(rows)))) == expected


def test_the_constraints_grow_only_as_the_rules_do():
    def entries(rules):
        planes = tuple(
            Plane((Term(Value(0), 1.0), Term(Value(1), p / rules + 0.1)), 1.0) for p in range(rules)
        )
        regions = tuple(Region((Condition(p),), Label(p % 2)) for p in range(rules))
        net = replace(nested_net(0), planes=planes, regions=regions)
        return sum(len(row.terms) for row in class_constraints(net, 1, BOUNDS).constraints)

    assert entries(400) < 11 * entries(40)
