"""Every kind of net against enumeration and sampling, with thresholds at the ends of the floats."""

import itertools

import numpy as np
import pytest
from nets import KINDS, random_net, random_rows

from polycarve import audit, counterfactual, distance, parse_rules
from polycarve.tables.encode import decode

pytestmark = pytest.mark.filterwarnings("error")
each_kind = pytest.mark.parametrize("kind", KINDS)
plain_and_extreme = pytest.mark.parametrize("extreme", [False, True])


def answers(net, X):
    return (net.predict if net.is_regressor else net.predict_index)(X, encoded=True)


def has_huge_threshold(net):
    """Only then may a search end with no proof."""
    return any(abs(plane.threshold) > 1e100 for plane in net.planes)


def costs(net, x, X):
    """The cost of each row of `X` from `x`, straight from the manual. All the scales are 1."""
    total = np.zeros(len(X))
    for column, start, cells in zip(net.columns, x, X.T, strict=True):
        changed = (cells != start) & ~(np.isnan(cells) & np.isnan(start))
        both = np.append(cells, start)
        placed = both >= 0 if column.ordered else ~np.isnan(both) & ~np.isin(both, column.special)
        if column.kind == "category" and not column.ordered:
            placed[:] = False
        positions = np.where(placed, both, column.fill)
        total += np.abs(positions[:-1] - positions[-1]) + (changed & ~(placed[:-1] & placed[-1]))
        if column.ordered:
            total[changed & (cells == -1)] = np.inf  # an order lists all its levels
    return total


def goals(net, given):
    """Yield each class, or two ranges, with the rows that reach it."""
    for k, label in enumerate(net.classes):
        yield label, given == k
    if net.is_regressor:
        low, high, top = np.quantile(given, [0.4, 0.6, 0.9]) + [1e-3, 2e-3, 1e-3]
        yield (low, high), (low <= given) & (given <= high)
        yield (top, None), given >= top


@each_kind
@plain_and_extreme
def test_the_cheapest_change_is_that_of_a_whole_grid(kind, extreme):
    for seed in range(3):
        net = random_net(seed, **KINDS[kind], numbers=3, categories=1, extreme=extreme)
        axes = [[*range(-3, 4), np.nan, *column.special] for column in net.columns[:3]]
        grid = np.array(list(itertools.product(*axes, [-1, 0, 1, 2, np.nan])), float)
        x = np.random.default_rng(seed).choice(grid)
        for to, reached in goals(net, answers(net, grid)):
            found = counterfactual(
                net,
                decode(net.columns, x),
                to,
                integer=["c0", "c1", "c2"],
                bounds=dict.fromkeys(["c0", "c1", "c2"], (-3, 3)),
                allow_missing=True,
                allow_codes=True,
            )
            best = costs(net, x, grid)[reached].min(initial=np.inf)
            assert found.lower_bound <= best + 1e-6
            if found.status in ("optimal", "infeasible") or not has_huge_threshold(net):
                assert found.cost == pytest.approx(best)


@each_kind
@plain_and_extreme
def test_no_sampled_row_beats_a_proved_bound(kind, extreme):
    for seed in 19, 24:  # some of these hold exact ties beside a border
        net = random_net(seed, **KINDS[kind], extreme=extreme)
        X = random_rows(net, 5000, seed)
        x = X[0] = X[0] + np.where(np.abs(X[0]) < 5, [0.00371] * 4 + [0, 0], 0)
        X = np.where(np.random.default_rng(seed).random(X.shape) < 0.6, x, X)
        for to, reached in goals(net, answers(net, X)):
            row = decode(net.columns, x)
            found = counterfactual(net, row, to, allow_missing=True, allow_codes=True)
            assert found.lower_bound <= costs(net, x, X)[reached].min(initial=np.inf) + 1e-6
            assert found.status in ("optimal", "infeasible") or has_huge_threshold(net)


@each_kind
@plain_and_extreme
def test_no_sampled_row_refutes_a_proof(kind, extreme):
    net = random_net(3, **KINDS[kind], extreme=extreme)
    X, within = random_rows(net, 5000), 1.0 if net.is_regressor else 0.0
    X[:, 3] = 3 * X[:, 3] + 0.00371
    given, applied, checks = answers(net, X), net.apply(X, encoded=True), []

    def differs(other):
        return np.abs(other - given) > within * 1.001

    for rule in 2, 5:
        fired = applied == rule if net.is_ordered else applied[:, rule - 1]
        checks.append((audit.never_fires(net, rule), fired))
    for j in 1, 5:
        shuffled = X.copy()
        shuffled[:, j] = X[::-1, j]
        checks.append((audit.ignores(net, f"c{j}", within=within), differs(answers(net, shuffled))))
    for other in net.drop_rule(1), net.drop_rule(4), net.simplify():
        checks.append((audit.agree(net, other, within=within), differs(answers(other, X))))
    for claim, met in goals(net, given):
        verdict = audit.always(net, claim, 'c3 > 1 and c4 = "red"')
        checks.append((verdict, ~met & (X[:, 3] > 1) & (X[:, 4] == 0)))
    for verdict, against in checks:
        assert not (verdict and against.any())
        assert verdict.status != "unknown" or has_huge_threshold(net)


@pytest.mark.parametrize("zero", ["0", "-0", "5e-324", "-1e-310"])
@pytest.mark.parametrize("sign", [">=", ">"])
def test_a_threshold_of_zero_gives_no_false_proof(sign, zero):
    net = parse_rules(f'columns: a, b\n"B" if a {sign} {zero} and a + b > 3\notherwise "A"')
    found = counterfactual(net, [-4, -5], "B")
    assert found.optimal and found.cost == pytest.approx(12, rel=2e-4)
    assert audit.always(net, "A").status == "refuted"
    assert distance(net, [-4, -5], exact=True).upper == pytest.approx(72**0.5)


def test_two_classes_with_equal_points_do_not_hide_a_change():
    net = random_net(24, **KINDS["tree-3"])  # rule 1 gives k0 -0.33 - 1.6 * c3, and the others 0
    row = decode(net.columns, [4.05, 1.02, -3.47, -0.5, 2, 0])
    assert counterfactual(net, row, "k1").cost == pytest.approx(0.5 - 0.33 / 1.6, rel=2e-4)


@pytest.mark.parametrize("knock_out", [1e3, 1e7])
def test_a_knock_out_rule_does_not_blur_the_other_points(knock_out):
    net = parse_rules(
        f"""Points for "ok":
          base   -1
          x      +1 each
          fraud  "yes" -{knock_out:.0f}
        "ok" if points > 0, otherwise "no"
        """
    )
    assert not audit.always(net, "no", bounds={"x": (0, 1.001)})
    assert counterfactual(net, {"x": 0.5, "fraud": "yes"}).cost == pytest.approx(1.5, rel=2e-4)
