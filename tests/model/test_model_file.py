import json
import pickle
import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from nets import KINDS, boundary_rows, random_net

from polycarve import PolycarveError, load, parse_rules
from polycarve.model.file.saving import MAX_BYTES, to_json
from polycarve.model.loading import from_json
from polycarve.model.outcomes import Label, Ramp, Scores, Sum
from polycarve.model.parts import PathPoint, Region, Shares, Training
from polycarve.model.terms import Condition, IsCode, IsLevel, Plane, Rank, Term, Value
from polycarve.tables.schema import Column, Spelling

DATA = Path(__file__).parent.parent / "data"
COMBINE = pytest.mark.parametrize("combine", ["first", "vote"])
KIND = pytest.mark.parametrize("kind", ["rules-2", "card-2", "tree-number"])


def full_net(kind):
    """A net in which every field is set."""
    net = random_net(5, **KINDS[kind], hostile=True)
    extra = (
        Column("\ud800", integer=True, date=True, spelling=Spelling(("?",), date_order="dmy")),
        Column("z", "category", levels=(2, 2.5, True)),
    )
    return replace(
        net,
        columns=(*net.columns, *extra),
        default=replace(net.default, support=12.5, precision=0.0),
        training=Training(
            99,
            "00ff",
            (PathPoint(1, 0.5, 0.69), PathPoint(4, 0.0, 0.1)),
            "y",
            importances=((0, 1.0),),
            shares=(Shares(None, (0.0,), (), (0.5, 0.5, 0.0)),),
        ),
    )


@KIND
def test_every_field_survives_and_the_bytes_repeat(kind, tmp_path):
    net = full_net(kind)
    net.save(tmp_path / "a.json")
    read = load(tmp_path / "a.json")
    read.save(tmp_path / "b.json")
    assert read == net == pickle.loads(pickle.dumps(read))
    assert list(map(type, read.columns[-1].levels)) == [int, float, bool]
    assert (tmp_path / "a.json").read_bytes() == (tmp_path / "b.json").read_bytes()
    content = json.loads((tmp_path / "a.json").read_text())
    assert content["format"] == 2 and len(content["regions"]) == len(net.regions)
    assert [len(p["terms"]) for p in content["planes"]] == [len(p.terms) for p in net.planes]


def test_numpy_scalars_are_saved_as_plain_values():
    plain = parse_rules("7 if x > 0.5\notherwise 3")
    plane = Plane((Term(Value(np.int64(0)), np.float32(1)),), np.float64(0.5))
    region = Region((Condition(np.int32(0), np.True_),), Label(np.intp(1)))
    typed = replace(plain, classes=tuple(np.array([3, 7])), planes=(plane,), regions=(region,))
    assert (to_json(typed), typed.rules()) == (to_json(plain), plain.rules())


@COMBINE
def test_files_of_format_1_keep_their_labels(combine):
    expected = json.loads((DATA / "format1_expected.json").read_text())
    net = load(DATA / f"format1_{combine}.json")
    assert net.predict(expected["rows"]).tolist() == expected[combine]
    assert from_json(to_json(net).encode(), "m") == net


def test_format_1_is_held_to_its_checksum_but_not_to_the_spelling_of_its_numbers():
    text = (DATA / "format1_vote.json").read_text()
    assert from_json(text.replace(".0,", ",").encode(), "m") == from_json(text.encode(), "m")
    with pytest.raises(PolycarveError, match="checksum"):
        from_json(text.replace("-0.86", "-0.87").encode(), "m")
    for old, new in ('"votes"', '"vote"'), ('"weight"', '"w"'), ('"terms": [', '"terms": [3, '):
        with pytest.raises(PolycarveError, match="damaged"):
            from_json(text.replace(old, new).encode(), "m")


@pytest.mark.parametrize("kind", ["card", "tree"])
def test_files_of_format_2_keep_their_scores(kind):
    expected = json.loads((DATA / "format2_expected.json").read_text())[kind]
    net = load(DATA / f"format2_{kind}.json")
    assert net.points(expected["rows"]).tolist() == expected["points"]
    reformatted = json.dumps(json.loads((DATA / f"format2_{kind}.json").read_text()))
    assert from_json(reformatted.encode(), "m") == net


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_net_is_read_back(kind):
    net = random_net(1, **KINDS[kind], extreme=True)
    read, X = from_json(to_json(net).encode(), "m"), boundary_rows(net, 4)
    assert read == net and read.points(X, True).tobytes() == net.points(X, True).tobytes()


def test_a_figure_that_was_not_measured_stays_so():
    net = replace(full_net("rules-2"), training=Training(1, "", (PathPoint(1, np.nan, 0.5),)))
    assert np.isnan(from_json(to_json(net).encode(), "m").training.path[0].error)


def test_load_takes_rule_text(tmp_path):
    (tmp_path / "rules.txt").write_text("1 if x > 0\notherwise 0")
    assert load(tmp_path / "rules.txt").predict({"x": 1}) == 1
    for data, message in (b"a,b\n1,2", "line 1"), (b"\xff", "UTF-8"):
        (tmp_path / "rules.txt").write_bytes(data)
        with pytest.raises(PolycarveError, match=f"not a polycarve model.*{message}"):
            load(tmp_path / "rules.txt")


@KIND
def test_damaged_bytes_are_refused_or_give_the_same_model(kind):
    net, rng = full_net(kind), random.Random(0)
    data = to_json(net).encode()
    scraps = [b"", b"0", b"7", b"-", b"e9", b"null", b"NaN", b"[", b"}", b'"', b"\\", b"\xff", b" "]
    refused = 0
    for trial in range(500):
        at = rng.randrange(len(data))
        rest = data[at + rng.choice([0, 1, 1, 9, 80]) :] if trial % 10 else b""
        try:
            assert from_json(data[:at] + rng.choice(scraps) + rest, "m.json") == net
        except PolycarveError as error:
            assert str(error).startswith("m.json ")
            refused += 1
    assert refused > 400


def places(node):
    for key in range(len(node)) if isinstance(node, list) else list(node):
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


@KIND
def test_any_wrong_value_is_refused_or_gives_a_net_that_works(kind):
    content = json.loads(to_json(full_net(kind)))
    del content["checksum"]
    wrong = [None, True, -1, 99, 10**400, 0.5, float("inf"), "level", [], {}, [[]]]
    rng, accepted = random.Random(0), 0
    for node, key in list(places(content)):
        right = node[key]
        for node[key] in rng.sample(wrong, 2):
            try:
                net = from_json(json.dumps(content).encode(), "m.json")
            except PolycarveError:
                continue
            X = np.zeros((1, len(net.columns)))
            assert parse_rules(net.rules(True)).predict(X, True) == net.predict(X, True)
            accepted += 1
        node[key] = right
    assert accepted


def test_other_white_space_and_a_removed_checksum_are_accepted():
    net = full_net("rules-2")
    content = json.loads(to_json(net))
    text = json.dumps(content, indent=4, sort_keys=True).replace("\n", "\r\n")
    assert from_json(text.encode("utf-8-sig"), "m") == net
    content["planes"][0]["threshold"] = 3
    with pytest.raises(PolycarveError, match="checksum"):
        from_json(json.dumps(content).encode(), "m")
    del content["checksum"]
    assert from_json(json.dumps(content).encode(), "m").planes[0].threshold == 3


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda text: text.replace('"format": 2', '"format": 3, "new": 0'), "newer polycarve"),
        (
            lambda text: text.replace("0], 1.0]", '0], "1"]'),
            r"planes\[0\].terms\[0\]\[1\]",
        ),
        (lambda text: text.replace("[0, true]", "[5, true]"), "rule 1 uses plane 5"),
        (lambda text: text.replace('"name": "x"', '"name": "x", "fil": 2'), "unknown key 'fil'"),
        (lambda text: text.replace('"name": "x"', '"name": "x", "low": 1e999'), "damaged"),
        (lambda text: text.replace('"label": 1', '"label": 1, "label": 0'), "twice"),
        (lambda text: text[:50], "damaged"),
        (lambda _: "", "not a polycarve model"),
        (lambda _: "a,b\n1,2\n", "not a polycarve model"),
        (lambda _: '{"format": ' + "[" * 100_000, "not valid JSON"),
        (lambda _: "[" + "[]," * 8_000_001, "lists and objects"),
        (lambda _: "[" + "0," * 32_000_001, "values"),
    ],
)
def test_a_bad_file_says_what_is_wrong(make, message):
    text = to_json(parse_rules("1 if x > 0\notherwise 0"))
    with pytest.raises(PolycarveError, match=message):
        from_json(make(text).encode(), "m.json")


def test_brackets_in_names_are_not_nesting():
    net = parse_rules("1 if `" + '\\\\"[{' * 50 + "\\\\` > 0\notherwise 0")
    assert from_json(to_json(net).encode(), "m") == net


def test_an_absent_or_huge_file_is_refused(tmp_path):
    with pytest.raises(PolycarveError, match="Cannot read"):
        load(tmp_path / "m.json")
    with (tmp_path / "m.json").open("wb") as file:
        file.truncate(MAX_BYTES * 8)
    with pytest.raises(PolycarveError, match="larger than 128 MiB"):
        load(tmp_path / "m.json")


def test_a_net_that_cannot_be_read_back_is_not_written(tmp_path):
    net = parse_rules("1 if x > 0\notherwise 0")
    for classes in [(1, True), (0, float("nan")), (0, (1, 2))]:
        with pytest.raises(PolycarveError):
            replace(net, classes=classes).save(tmp_path / "m.json")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "change",
    [
        {"planes": ()},
        {"planes": (Plane((Term(Value(-1), 1.0),), 0.0),)},
        {"planes": (Plane((Term(Value(0.0), 1.0),), 0.0),)},
        {"planes": (Plane((Term(IsLevel(0, 0), 1.0),), 0.0),)},
        {"planes": (Plane((Term(IsCode(0, 9.0), 1.0),), 0.0),)},
        {"planes": (Plane((Term(Rank(0), 1.0),), 0.0),)},
        {"columns": (Column("x", limits=(2.0, 1.0)),)},
        {"planes": (Plane((Term(Value(0), np.nan),), 0.0),)},
        {"planes": (((0, 1.0), 0.0),)},
        {"regions": (Region((), Label(2)),)},
        {"regions": (Region((0, True)),)},
        {"regions": (Region((), Label(0, (0.5, 0.6))),)},
        {"regions": (Region((), Scores()),)},
        {"regions": (), "default": Region((), Scores((Sum(2),)))},
        {"regions": (), "default": Region((), Scores((Sum(1), Sum(1))))},
        {"regions": (), "default": Region((), Scores((Sum(ramps=(Ramp(1, 1.0),)),)))},
        {"combine": "vote"},
        {"positive": 2},
        {"default": Region((Condition(0),))},
        {"classes": ()},
        {"combine": "any"},
    ],
)
def test_a_hand_built_net_is_checked(change):
    with pytest.raises(PolycarveError, match="not a valid net"):
        replace(parse_rules("1 if x > 0\notherwise 0"), **change)
