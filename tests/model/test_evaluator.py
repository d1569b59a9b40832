import pickle
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import scipy.special
from nets import KINDS, boundary_rows, random_net, random_rows, reference_index, reference_points

from polycarve import PolycarveError, parse_rules
from polycarve.model.evaluate import evaluator
from polycarve.model.planes import plane_sums
from polycarve.tables.encode import decode
from polycarve.tables.frames import as_frame


@pytest.fixture(autouse=True, params=["numpy", "compiled"])
def engine(request, monkeypatch):
    monkeypatch.setattr(
        evaluator.Evaluator, "numpy_seconds", -np.inf if request.param == "numpy" else np.inf
    )


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(6))
def test_every_kind_of_net_matches_the_definition_to_the_last_bit(seed, kind):
    net = random_net(seed, **KINDS[kind], regions=2 * seed, extreme=seed % 2)
    X = boundary_rows(net, 4)
    X[::7, :4] *= 1e308 / np.fmax(np.abs(X[::7, :4]), 1)  # some sums overflow
    complete = np.nan_to_num(random_rows(net, 100, seed))  # such blocks take a shorter way
    X = np.concatenate([complete, X])
    for cells in (X, np.asfortranarray(X)):
        if net.gives_scores:
            expected = [reference_points(net, row) for row in X]
            np.testing.assert_array_equal(net.points(cells, encoded=True), expected)
        if net.classes:
            expected = [reference_index(net, row) for row in X]
            assert net.predict_index(cells, encoded=True).tolist() == expected
        if net.is_ordered:
            members = np.column_stack([net.members(cells, encoded=True), np.ones(len(X))])
            first = (members.argmax(axis=1) + 1) % (len(net.regions) + 1)
            assert (net.apply(cells, encoded=True) == first).all()


@pytest.mark.parametrize("combine", ["first", "vote"])
@pytest.mark.parametrize("seed", range(4))
def test_every_container_matches_the_definition_on_the_planes(seed, combine):
    net = random_net(seed, combine, hostile=True)
    X = boundary_rows(net)
    expected = np.array([reference_index(net, row) for row in X])
    rows = [decode(net.columns, row) for row in X]
    assert (net.predict_index(X, encoded=True) == expected).all()
    assert (net.predict_index(np.asfortranarray(X), encoded=True) == expected).all()
    assert (net.predict_proba(X, encoded=True).argmax(axis=1) == expected).all()
    frame = pd.DataFrame(rows)
    for table in (rows, frame, frame.iloc[:, ::-1], pl.DataFrame(rows), frame.to_numpy()):
        assert (net.predict(table) == net.classes_[expected]).all()
    assert [net.predict_index(row)[0] for row in rows[::9]] == expected[::9].tolist()


def test_sparse_narrow_and_strided_arrays_match_dense():
    net = random_net(0, categories=0)
    X = random_rows(net, 70_000).astype(np.float32)
    expected = net.predict_index(X.astype(float))
    assert (net.predict_index(X) == expected).all()
    assert (net.predict_index(X.astype(float)[::2]) == expected[::2]).all()
    assert (net.predict_index(scipy.sparse.csr_array(X)) == expected).all()
    assert (pickle.loads(pickle.dumps(net)).predict_index(X) == expected).all()
    assert net.predict(X[:0]).shape == (0,)


@pytest.mark.parametrize("wrap", [np.array, np.asfortranarray, scipy.sparse.csr_array, np.float32])
@pytest.mark.parametrize("row", [0, 300, 575, 599])
def test_infinity_is_refused_with_its_place(wrap, row):
    X = np.zeros((600, 4))
    X[::5, 1], X[row, 2] = np.nan, np.inf if row % 2 else -np.inf
    with pytest.raises(PolycarveError, match=f"'c2' has an infinite value in row {row}"):
        random_net(0, categories=0).predict(wrap(X))


@pytest.mark.parametrize(
    "wrap", [np.array, np.asfortranarray, scipy.sparse.csr_array, np.ndarray.tolist, pd.DataFrame]
)
@pytest.mark.parametrize("row", [0, 300, 599])
def test_a_missing_cell_without_a_stand_in_is_refused_with_its_place(wrap, row):
    net = parse_rules("columns: x0, x1 (missing as 9), x2, x3\n1 if x1 + x2 < 5\notherwise 0")
    X = np.ones((600, 4))
    X[::2, 0] = X[1::3, 1] = np.nan
    assert (net.predict(wrap(X)) == ~np.isnan(X[:, 1])).all()
    X[row, 2] = np.nan
    with pytest.raises(PolycarveError, match=f"'x2' has no value in row {row} .*counts as: x2 = "):
        net.predict(wrap(X))


@pytest.mark.parametrize("seed", range(4))
def test_steps_among_other_votes_keep_the_order_of_the_sum(seed):
    rng = np.random.default_rng(seed)
    lines = ["columns: x0 ... x2", "classes: 0, 1, 2", "missing counts as: 0.5"]
    lines += ["Points for each class:", "base +0.1 * x0 for 0"]
    for _ in range(30):
        tests = [f"x{rng.integers(3)} {rng.choice(['>', '<=', '>='])} 0.5" for _ in range(2)]
        points = f"{rng.normal():+} {rng.choice(['', '* x1'], p=[0.8, 0.2])} for {rng.integers(3)}"
        lines.append(f"{points} if {' and '.join(tests[: rng.choice([1, 1, 2])])}")
    net = parse_rules("\n".join(lines))
    X = np.concatenate([rng.normal(size=(64, 3)).round(1), random_rows(net, 70)])
    np.testing.assert_array_equal(net.points(X), [reference_points(net, row) for row in X])
    sides = net.sides(X)
    for member, region in zip(net.members(X).T, net.regions, strict=True):
        assert (member == np.all([sides[:, p] == up for p, up in region.conditions], 0)).all()


def test_a_missing_column_is_named():
    with pytest.raises(PolycarveError, match="lacks the model's column 'c1'"):
        random_net(0, categories=0).predict(pd.DataFrame({"c0": [1], "c2": [1], "c3": [1]}))


NUMBER_TYPES = ["float64", "float32", "int64", "int8", "uint32", "uint64", "bool"]


@pytest.mark.parametrize("library", [pd, pl])
@pytest.mark.parametrize("types", list(combinations(NUMBER_TYPES, 2)))
def test_columns_read_together_are_rounded_as_each_alone(library, types):
    large = np.array([2**53 + 1, 2**24 + 1, 127, 0])
    cells = {name: large.astype(kind) for name, kind in zip("ab", types, strict=True)}
    frame = as_frame(library.DataFrame(cells))
    plain = [j for j in (0, 1) if j not in frame.irregular()]
    for k, j in enumerate(plain):
        assert (frame.matrix(plain)[:, k].astype(float) == cells["ab"[j]].astype(float)).all()


@pytest.mark.parametrize("chunk", [2**24, 100])
@pytest.mark.parametrize("categories", [0, 2])
def test_one_net_reads_frames_of_changing_order_and_type(categories, chunk, monkeypatch):
    monkeypatch.setattr(evaluator, "_FRAME_CELLS", chunk)
    net = random_net(3, categories=categories)
    X = random_rows(net, 200)
    expected = [reference_index(net, row) for row in X]
    rows = [decode(net.columns, row) for row in X]
    first = next(column.name for column in net.columns if column.kind == "number")
    frame, other = pd.DataFrame(rows), pl.DataFrame(rows)
    for table in (
        frame,
        frame.astype({first: "Float64"}),
        frame.astype({first: object}),
        frame.assign(spare=np.inf).iloc[:, ::-1],
        other.with_columns(pl.col(first).cast(pl.String)),
        other.select(pl.lit(np.inf).alias("spare"), pl.all()),
        other,
    ):
        assert net.predict_index(table).tolist() == expected
        assert net.predict_index(table[:0]).tolist() == []


@pytest.mark.parametrize("chunk", [2**24, 100])
@pytest.mark.parametrize("rule", ["a > 0", 'a > 0 and k = "x"'])
@pytest.mark.parametrize("name", ["a", "b"])
def test_infinity_in_a_frame_is_refused_even_if_unused(name, rule, chunk, monkeypatch):
    monkeypatch.setattr(evaluator, "_FRAME_CELLS", chunk)
    net = parse_rules(f"columns: a, b, k (category)\n1 if {rule}\notherwise 0")
    cells = {"k": ["x"] * 300, "b": np.zeros(300), "a": np.zeros(300)}
    cells[name][250] = np.inf
    for table in (cells, pd.DataFrame(cells), pl.DataFrame(cells)):
        with pytest.raises(PolycarveError, match=f"'{name}' has an infinite value in row 250"):
            net.predict(table)


def test_repeated_sparse_entries_add_up():
    net = parse_rules("columns: x0, x1\n1 if x1 > 2.5\notherwise 0")
    X = scipy.sparse.csr_array(([1, 2, 9, 2], [1, 1, 0, 1], [0, 2, 2, 4]), shape=(3, 2))
    assert net.predict(X).tolist() == net.predict(X.toarray()).tolist() == [1, 0, 0]


@pytest.mark.parametrize("rows", [1, 31, 32, 33, 200])
@pytest.mark.parametrize("combine", ["first", "vote"])
def test_sides_members_and_sums_match_numpy(combine, rows):
    net = random_net(rows, combine, hostile=True)
    X = np.resize(boundary_rows(net), (rows, len(net.columns)))
    sums = [plane_sums(net.columns, plane.terms, X) for plane in net.planes]
    sides = np.transpose(sums) > [plane.threshold for plane in net.planes]
    assert np.array_equal(net.sides(X, encoded=True), sides)
    inside = [[all(row[p] == s for p, s in r.conditions) for r in net.regions] for row in sides]
    assert net.members(X, encoded=True).tolist() == inside


@pytest.mark.parametrize("offsets", ["", " + [0.5, 0, -1]"])
@pytest.mark.parametrize("points", [3, 255, 256, 10**9])
def test_vote_probabilities_are_a_softmax(points, offsets):
    net = parse_rules(
        f"classes: 0, 1, 2\nprobabilities: softmax(0.01 * points{offsets})\n"
        f"+{points} for 1 if x0 > 0\nbase +1 for 2"
    )
    X = np.array([[-1.0], [1.0], [-1.0]])
    logits = 0.01 * net.points(X) + (net.point_offsets or 0)
    assert np.allclose(net.predict_proba(X), scipy.special.softmax(logits, axis=1))


@pytest.mark.parametrize("classes", [(7, -3), (0.5, 2.0), (True, False), ("a", "b")])
def test_a_long_table_gets_its_labels_in_their_own_type(classes):
    net = replace(parse_rules("1 if x > 0\notherwise 0"), classes=classes)
    X = np.random.default_rng(0).normal(size=(300_000, 1))
    assert net.predict(X).tolist() == np.where(X[:, 0] > 0, *classes[::-1]).tolist()
