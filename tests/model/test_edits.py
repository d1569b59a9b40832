import datetime
import itertools
import math
import sys
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from nets import KINDS, boundary_rows, random_net, random_rows
from scipy.special import softmax

from polycarve import PolycarveError, parse_rules
from polycarve.model.outcomes import Label, Scores, Sum, constants
from polycarve.model.parts import PathPoint, Region, Training
from polycarve.model.terms import Condition, IsCode, IsLevel, IsMissing, Plane, Rank, Term, Value
from polycarve.model.text import format_rule
from polycarve.tables.encode import decode

COMBINE = pytest.mark.parametrize("combine", ["first", "vote"])


def rules(net):
    return [format_rule(net, number) for number in range(1, len(net.regions) + 1)]


def labelled_rows(net, rows=600):
    X = [decode(net.columns, row) for row in random_rows(net, rows)]
    return X, np.random.default_rng(0).choice(net.classes_, rows)


def assert_no_stale_counts(net, X, y):
    fresh = net.recount(X, y)
    for kept, true in zip(
        (net.default, *net.regions), (fresh.default, *fresh.regions), strict=True
    ):
        assert kept.support in (None, true.support)
        assert kept.precision is None or kept.precision == pytest.approx(true.precision)


@pytest.mark.parametrize(
    ("idle", "plain"),
    [
        ("(x < 5 and x < 10 and 2 * x < 10) or x < 3 or (x < 0 and x > 1)", "x < 5"),
        ("x < 3 or (2 * x < 10 and x < 5)", "x < 5"),
        ("(a > 1 and b > 2) or (a > 1 and b <= 2)", "a > 1"),
        ("a + 2 * b > 3 and a + 2 * b > 1 and -a - 2 * b < 0", "a + 2 * b > 3"),
        ("a > 1 and b > 1 and a + b > 1.5", "a > 1 and b > 1"),
        ('job = "a" and job != "b" and job is not missing', 'job = "a"'),
        ('0.7 * [job = "a"] + 0.1 * [job = "b"] > 0.2', 'job = "a"'),
        ('[job = "a"] < 0.3', 'job != "a"'),
        ("x is missing and x < 1", "x is missing"),
        ("a + 0 * b > 1", "a > 1"),
    ],
)
def test_idle_conditions_go(idle, plain):
    assert rules(parse_rules(f"1 if {idle}\notherwise 0").simplify()) == [f"1 if {plain}"]


def test_what_differs_on_one_float_or_only_in_probability_stays():
    x = math.nextafter(3, 4)  # 0.1 * 3 > 0.3 in float64, so rule 2 holds at 3 alone
    edge = parse_rules("2 if x > 3\n1 if 0.1 * x > 0.3\notherwise 0")
    assert edge.simplify().predict([[3], [x], [2.9]]).tolist() == [1, 2, 0]
    surer = parse_rules("classes: 0, 1\n0 if x > 1 (p = 0.9)\notherwise 0 (p = 0.6)")
    assert surer.simplify() == surer


def test_points_of_equal_regions_are_added():
    net = parse_rules(
        '+1 for "a" if x > 1 and x > 0\n+2 for "b" if 2 * x > 2\n+5 for "a" if x > 1 and x < 0\n'
        '+3 for "b" if x > 1 or x <= 1 and x > 2\n+4 for "a" always\nbase +1 for "b"'
    ).simplify()
    assert rules(net) == ['+1 for "a", +5 for "b" if x > 1']
    assert net.default.outcome == constants([4, 1])


def redundant_net(seed, combine):
    """Few columns, thresholds and outcomes, so that much is idle."""
    rng = np.random.default_rng(seed)
    net = random_net(seed, combine, numbers=3, categories=1, classes=2, regions=0, rich=seed % 2)
    inputs = [
        Value(0),
        Value(1),
        Value(2),
        IsMissing(0),
        IsLevel(3, 0),
        IsLevel(3, 1),
        IsMissing(3),
    ]
    inputs += [IsCode(1, -9.0), Rank(3)] * (seed % 2)
    sums = [rng.choice(len(inputs), rng.choice([1, 1, 2, 3]), replace=False) for _ in range(5)]
    weights = [rng.choice([1, 1, -1, 2, -3, 0.1], 3) for _ in sums]
    planes = []
    for k in rng.integers(5, size=8):
        scaled = (weights[k] * rng.choice([1, 1, -1, 2])).tolist()
        terms = (Term(inputs[i], w) for i, w in zip(sums[k], scaled, strict=False))
        planes.append(Plane(tuple(terms), float(rng.choice([-1, 0, 0.3, 1]))))
    regions, chain = [], ()
    for label in rng.integers(2, size=7).tolist():
        fresh = [Condition(int(p), bool(rng.integers(2))) for p in rng.integers(8, size=3)]
        chain = (*chain[: rng.integers(3)], *fresh[: rng.integers(1, 4)])
        regions.append(
            Region(chain, Label(label) if combine == "first" else constants([label, -1]))
        )
    default = Region() if combine == "first" else net.default
    return replace(net, planes=tuple(planes), regions=tuple(regions), default=default)


@COMBINE
def test_simplifying_changes_no_answer_even_where_sums_overflow(combine):
    largest = sys.float_info.max
    cells = [
        np.nan,
        -largest,
        largest,
        -10,
        -9,
        -1.5,
        -1,
        -0.5,
        -0.1,
        0,
        5e-324,
        0.15,
        0.3,
        1 / 3,
        1,
        2,
        10,
    ]
    grid = np.array(list(itertools.product(cells, cells, cells, [np.nan, -1, 0, 1, 2])))
    saved = 0
    for seed in range(40):
        net = redundant_net(seed, combine)
        simple = net.simplify()
        X = np.concatenate([grid, boundary_rows(net, 3)])
        assert (simple.predict_proba(X, encoded=True) == net.predict_proba(X, encoded=True)).all()
        assert simple.size <= net.size
        assert simple.simplify().size == simple.size
        saved += net.size - simple.size
    assert saved > 150


@COMBINE
@pytest.mark.parametrize("seed", range(8))
def test_no_edit_leaves_a_stale_count(seed, combine):
    net = redundant_net(seed, combine)
    X, y = labelled_rows(net, 200)
    net = net.recount(X, y)
    edited = [net.simplify(), net.drop_rule(3), net.with_cutoff(0.9)]
    for result in (*edited, net.move_threshold(4, 0.77, condition=1)):
        assert_no_stale_counts(result, X, y)


def test_recount_counts_the_rows_that_each_rule_decides():
    net = parse_rules('"a" if x > 2\n"b" if x > 0\notherwise "a"')
    counted = net.recount([[3], [1], [1], [2]], ["a", "b", "a", "new"], [2, 3, 1, 1])
    found = [(r.support, r.precision) for r in (*counted.regions, counted.default)]
    assert found == [(2, 1), (5, 0.6), (0, None)]
    with pytest.raises(PolycarveError, match="2 rows and y has 1"):
        net.recount([[1], [2]], ["a"])


def test_dropping_a_rule_keeps_earlier_counts_and_frees_its_plane():
    net = parse_rules("1 if a > 1\n2 if b > 1\n3 if c > 1\notherwise 0").recount([[2, 0, 0]], [1])
    net = replace(net, training=Training(1, "0", (PathPoint(10, 0.1, 0.2),)))
    dropped = net.drop_rule(2)
    assert rules(dropped) == ["1 if a > 1", "3 if c > 1"]
    assert (len(dropped.planes), dropped.training.path) == (2, ())
    assert [region.support for region in dropped.regions] == [1, None]
    for number in (0, 4, -1, "1"):
        with pytest.raises(PolycarveError, match="[Rr]ule"):
            net.drop_rule(number)


def test_a_threshold_moves_as_it_is_printed():
    net = parse_rules('1 if job = "a" and x < 5 and x + y > 2\n2 if d > 2020-01-01\notherwise 0')
    assert "x < 7.5 and" in net.move_threshold(1, 7.5, condition=2).rules()
    assert "x + y > -1" in net.move_threshold(1, -1, condition="y").rules()
    assert "d > 2021-03-04" in net.move_threshold(2, datetime.date(2021, 3, 4)).rules()
    for condition in (None, "x", 1, "z"):
        with pytest.raises(PolycarveError, match="condition=2 for x < 5; condition=3 for x"):
            net.move_threshold(1, 3, condition)
    for threshold in (np.inf, None, "high"):
        with pytest.raises(PolycarveError, match="finite number"):
            net.move_threshold(2, threshold)


@pytest.mark.parametrize("sums", [False, True])
@COMBINE
@pytest.mark.parametrize("seed", range(4))
def test_a_cutoff_relabels_and_keeps_the_probabilities(seed, combine, sums):
    net = random_net(seed, combine, classes=2, regions=8, sums=sums)
    X = random_rows(net, 500)
    p = net.predict_proba(X, encoded=True)
    for k, cutoff in itertools.product((0, 1), (1e-9, 0.2, 0.5, 0.83, None)):
        cutoff = cutoff or p[0, k]
        for start in (net, net.with_cutoff(0.05)):
            moved = start.with_cutoff(cutoff, None if k == net.positive else f"k{k}")
            assert ((moved.predict_index(X, encoded=True) == k) == (p[:, k] >= cutoff)).all()
            np.testing.assert_allclose(moved.predict_proba(X, encoded=True), p, atol=1e-12)
            assert (
                parse_rules(str(moved)).predict_index(X, True) == moved.predict_index(X, True)
            ).all()


def test_a_cutoff_among_many_classes_needs_a_label():
    net = random_net(1)
    X = random_rows(net, 300)
    p = net.predict_proba(X, encoded=True)
    expected = np.where(p[:, 0] >= 0.2, 0, 1 + p[:, 1:].argmax(axis=1))
    assert (net.with_cutoff(0.2, "k0").predict_index(X, encoded=True) == expected).all()
    for arguments, message in [((0.2,), "label="), ((1.5, "k0"), "between"), ((0.2, "k"), "mean")]:
        with pytest.raises(PolycarveError, match=message):
            net.with_cutoff(*arguments)
    with pytest.raises(PolycarveError, match="two classes"):
        random_net(1, "vote").with_cutoff(0.2, "k0")


@COMBINE
def test_the_notebook_table_keeps_names_as_text(combine):
    net = random_net(3, combine, numbers=14, regions=12, planes=20, hostile=True)
    tags, words = [], []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, _: tags.append(tag)
    parser.handle_data = words.append
    parser.feed(replace(net, classes=("<b>", "</table>", "&amp;"))._repr_html_())
    assert set(tags) == {"table", "caption", "tbody", "tr", "td"}
    assert tags.count("tr") >= 14
    assert '"&amp;"' in "".join(words)


@pytest.mark.parametrize("offsets", [(), (0.3, -2.0, 900.0)])
@pytest.mark.parametrize("factor", [1, 200])
def test_probabilities_of_points_are_their_softmax(offsets, factor):
    net = random_net(3, "vote")
    regions = tuple(
        replace(r, outcome=constants(factor * row))
        for r, row in zip(net.regions, net.rule_constants()[1:], strict=True)
    )
    net = replace(net, regions=regions, point_offsets=offsets)
    X = random_rows(net, 300)
    wanted = softmax(0.5 * net.points(X, encoded=True) + (offsets or 0), axis=1)
    np.testing.assert_allclose(net.predict_proba(X, encoded=True), wanted, 1e-12, 1e-300)


@pytest.mark.parametrize("kind", KINDS)
def test_simplifying_keeps_every_score_to_the_last_bit(kind):
    for seed in range(12):
        net = random_net(seed, **KINDS[kind], regions=9, planes=4, extreme=seed % 3 == 0)
        simple, X = net.simplify(), boundary_rows(net, 3)
        np.testing.assert_array_equal(simple.points(X, True), net.points(X, True))
        assert simple.size <= net.size


def test_bends_that_no_row_reaches_go():
    net = parse_rules(
        "Formula:\n x +2 each up to 9, then +5 each (0 to 8)\n y +0 each\n +1 if x > 8"
    )
    assert net.simplify().default.outcome == Scores((Sum(terms=(Term(Value(0), 2),)),))
    assert net.simplify().size == 1


def test_a_threshold_on_ordered_levels_moves_to_a_level():
    net = parse_rules('inputs: grade (ordered "A" < "B" < "C")\n1 if grade >= "C"\notherwise 0')
    assert rules(net.move_threshold(1, "B")) == ['1 if grade >= "B"']


@pytest.mark.parametrize("kind", ["card-2", "tree-2", "card-3"])
def test_another_scale_keeps_the_labels_and_the_probabilities(kind):
    net = random_net(2, **KINDS[kind])
    X, base = random_rows(net, 300), 600 * (len(net.classes) == 2)
    scaled = net.with_scale(40, base)
    assert (scaled.predict(X, True) == net.predict(X, True)).all()
    p = scaled.predict_proba(X, True)
    np.testing.assert_allclose(p, net.predict_proba(X, True), 1e-9)
    if base:
        log_odds = np.log2(p[:, net.positive] / p[:, 1 - net.positive])
        np.testing.assert_allclose(scaled.lead(scaled.points(X, True)), 600 + 40 * log_odds)
        assert "600 is even odds, and 40 more double the odds." in scaled.rules()
    assert (parse_rules(scaled.rules(full=True)).predict_proba(X, True) == p).all()
    with pytest.raises(PolycarveError, match="above 0"):
        net.with_scale(0)


def test_what_needs_classes_is_refused_for_a_number():
    net = random_net(0, **KINDS["card-number"])
    for call in (lambda: net.with_cutoff(0.2), net.with_scale, lambda: net.predict_proba([])):
        with pytest.raises(PolycarveError, match="class|number"):
            call()


@pytest.mark.parametrize("kind", ["rules-2", "card-2", "tree-2", "votes-3"])
@pytest.mark.parametrize("seed", range(3))
def test_the_other_class_can_be_made_positive(kind, seed):
    net = random_net(seed, **KINDS[kind] | {"classes": 2})
    net = net.with_scale(20, 600) if seed == 1 and net.gives_scores else net
    (table, y), X = labelled_rows(net, 100), boundary_rows(net, 8)
    net, other = net.recount(table, y), net.classes[1 - net.positive]
    turned = net.with_positive(other)
    assert turned.classes[turned.positive] == other and turned.with_positive(other) is turned
    for same in (turned, parse_rules(turned.rules(full=True))):
        assert (same.predict(X, True) == net.predict(X, True)).all()
        np.testing.assert_allclose(same.predict_proba(X, True), net.predict_proba(X, True), 1e-9)
    assert_no_stale_counts(turned, table, y)
    assert kind != "card-2" or turned.rules().startswith(f'Points for "{other}"')


@pytest.mark.parametrize("kind", KINDS)
def test_dropping_a_rule_keeps_the_ramps_and_forgets_the_interval(kind):
    net = random_net(5, **KINDS[kind], regions=1)
    dropped, X = net.drop_rule(1), random_rows(net, 100)
    rest = replace(net, regions=())
    np.testing.assert_array_equal(dropped.points(X, True), rest.points(X, True))
    assert dropped.interval is None and dropped.size == rest.size
    assert len(dropped.planes) == len(dropped.ramp_planes)
