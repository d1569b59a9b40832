import itertools
import math
import random
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from nets import HOSTILE, KINDS, boundary_rows, random_net, random_rows

from polycarve import PolycarveError, PolytopeNet, parse_rules
from polycarve.model.outcomes import Label
from polycarve.model.parts import Region
from polycarve.model.terms import Condition, IsLevel, IsMissing, Plane, Term, Value
from polycarve.model.text import format_net, format_number, format_rule
from polycarve.tables.encode import decode
from polycarve.tables.schema import Column

COMBINE = pytest.mark.parametrize("combine", ["first", "vote"])
LOANS = """\
columns: age (missing as 33), income (missing as 41000), debt (missing as 0),
    job (category: "clerk", "nurse", "pilot"), opened (date, missing as 2020-05-01), town
classes: "approved", "declined"

if age <= 24.5:
    1. "declined" if income - 2.1 * debt < 8000  (p = 0.93)
    if job in {"clerk", "nurse"}:
        2. "approved" if debt is missing         (p = 0.88)
        3. otherwise "declined"                  (p = 0.6)
4. "declined" if opened > 2021-03-04T12:00 and job != "pilot" and age is not missing
5. "approved" if debt + 800 * [job = "clerk"] - [age is missing] >= 1e-7
otherwise "approved"                             (p = 0.999)"""


def assert_same_model(read, net):
    X = boundary_rows(net, 5)
    assert (read.predict_index(X, encoded=True) == net.predict_index(X, encoded=True)).all()
    assert (read.apply(X, encoded=True) == net.apply(X, encoded=True)).all()
    assert read.size == net.size
    assert [(type(c), c) for c in read.classes] == [(type(c), c) for c in net.classes]
    assert [(c.name, c.kind) for c in read.columns] == [(c.name, c.kind) for c in net.columns]


def test_text_in_printed_form_prints_as_it_was_read():
    assert parse_rules(LOANS).rules() == LOANS == str(parse_rules(LOANS.replace("\n", "\r\n")))


@COMBINE
@pytest.mark.parametrize("seed", range(0, 25, 3))
def test_printed_rules_are_the_model(seed, combine):
    net = random_net(seed, combine, numbers=1 + seed, regions=seed, hostile=seed % 2)
    X = random_rows(net, 100)
    rows = [decode(net.columns, row) for row in X]
    net = net.recount(rows, net.predict(rows)[::-1], np.linspace(0, 99, 100))
    p = net.predict_proba(X, encoded=True)
    brief, full = parse_rules(net.rules()), parse_rules(net.rules(full=True))
    assert_same_model(brief, net)
    assert (brief.predict(rows) == net.predict(rows)).all()
    assert (parse_rules(format_net(net, brief=True)).predict(rows) == net.predict(rows)).all()
    assert (brief.predict_proba(rows).argmax(axis=1) == p.argmax(axis=1)).all()
    assert brief.predict_proba(rows).max(axis=1) == pytest.approx(p.max(axis=1), abs=0.0051)
    assert (full.predict_proba(rows) == p).all()
    assert [(c.fill, c.levels) for c in full.columns] == [(c.fill, c.levels) for c in net.columns]
    assert {region.support for region in (full.default, *full.regions)} == {None}


@pytest.mark.parametrize("seed", range(20))
def test_nesting_keeps_every_chain_of_conditions(seed):
    rng = random.Random(seed)
    net = random_net(seed, rng.choice(["first", "vote"]), regions=30, planes=12)
    chain, regions = (), []
    for region in net.regions:
        chain = chain[: rng.randint(0, 6)] + region.conditions[: rng.randint(0, 2)]
        regions.append(replace(region, conditions=chain))
    net = replace(net, regions=tuple(regions))
    assert_same_model(parse_rules(net.rules()), net)


def test_every_float_reads_back():
    bits = np.random.default_rng(0).integers(0, 2**64, 3000, np.uint64).view(float)
    for number in (*bits[np.isfinite(bits)], 5e-324, sys.float_info.max, 1e16, 1e22, 5e-7):
        assert float(format_number(number)) == number
        if abs(number) < 1e-290 or abs(number) > 1e290:
            plane = parse_rules(f"1 if x > {format_number(number)}\notherwise 0").planes[0]
            assert plane.threshold == number


@pytest.mark.parametrize(
    "classes",
    [(10, -3, 7), ("z", "10", "true"), (True, False), (1.0, -2.5e-9), ("", 2**70, "base")],
)
@COMBINE
def test_classes_keep_their_type_and_order(classes, combine):
    net = replace(random_net(0, combine, classes=len(classes)), classes=classes)
    assert_same_model(parse_rules(net.rules()), net)


def test_any_name_stays_intact_and_no_control_character_is_printed():
    words = [*HOSTILE, "", " ", "\x1b[2J", "\u202eabc", "\u2028", "\x85", "\ud800", "\U000e0001"]
    words += ["#", "1.", "IF", "classes", "base", "p", "no", "a.b", "x²", "x1 ... x9", "2020-01-01"]
    for word, kind in itertools.product(words, ("number", "category")):
        column = Column(word, kind, levels=(word, 1, False) if kind == "category" else ())
        term = Term(IsLevel(0, 0) if kind == "category" else Value(0), 1.0)
        region = Region((Condition(0),), Label(0, (0.6, 0.3, 0.1)))
        net = PolytopeNet((column,), (word, "b", "c"), (Plane((term,), 0.5),), (region,) * 2)
        assert net.rules().replace("\n", "").isprintable()
        read = parse_rules(net.rules())
        assert (read.columns, read.classes, read.planes) == (net.columns, net.classes, net.planes)


def test_wide_models_stay_readable():
    net = random_net(0, numbers=3, categories=0, classes=26, regions=20)
    columns = (*net.columns, *(Column(f"pixel{j}") for j in range(2000)))
    long = Plane(tuple(Term(Value(j), 0.25 - j) for j in range(60)), 1.0)
    net = replace(net, columns=columns, planes=(long, *net.planes[1:]))
    assert "pixel57 ... pixel1999" in net.rules()
    assert max(map(len, net.rules().splitlines())) <= 100
    assert_same_model(parse_rules(net.rules()), net)


def test_rounded_probabilities_keep_the_winner_and_stay_off_zero():
    for p in [
        (0.4999, 0.5001),
        (1e-9, 1 - 1e-9),
        (0.333, 0.334, 0.333),
        (0.26, 0.261, 0.25, 0.229),
    ]:
        net = PolytopeNet((Column("x"),), tuple(range(len(p))), default=Region((), Label(1, p)))
        read = parse_rules(net.rules()).predict_proba([[0]])[0]
        assert read.argmax() == 1 and read.min() > 0


def test_supports_are_printed_without_rounding_to_perfect():
    net = parse_rules('"a" if x > 0\notherwise "b"')
    text = net.recount([[1]] * 1200 + [[0]], ["a"] * 1199 + ["b"] * 2).rules()
    assert "(1,200 rows, 99.9% right)" in text and "(1 row, 100% right)" in text


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("IF a > 1 AND b <= 2E3 THEN yes # why\nELSE no", ["a > 1 and b <= 2000"]),
        ("if a > 1:\n\t'yes'\nelse:\n\t'no'", ["a > 1"]),
        ("7) yes if a>1 or b<-.5\notherwise: no", ["a > 1", "b < -0.5"]),
        ("yes if 1 < a <= 5\n\notherwise no", ["a > 1 and a <= 5"]),
        ("yes if a > 1\nand not (b > 2 or b < 0)\nelse no", ["a > 1 and b <= 2 and b >= 0"]),
        ("yes if a * 2 + 0.1 > b + 0.3\nelse no", ["2 * a - b > 0.2"]),
        ("yes if -a + -2 * b > -5\nelse no", ["a + 2 * b < 5"]),
        ("yes if a == 3\nelse no", ["a >= 3 and a <= 3"]),
        ("yes if job == 'x' and \"my b\" ≥ 1\nelse no", ['job = "x" and `my b` >= 1']),
        ("yes if job not in ('x', missing)\nelse no", ['job not in {"x", missing}']),
        ("\ufeffcolumns: job (category: x, 2)\nyes if job in [x, 2]\nelse no", ['job in {"x", 2}']),
        ("\n    “yes” if owner = TRUE (9 rows, 80% right)\n    else no\n", ["owner = true"]),
    ],
)
def test_hand_typed_text(typed, printed):
    net = parse_rules(typed)
    assert net.classes == ("no", "yes") and format_rule(net, 0) == 'otherwise "no"'
    found = [format_rule(net, k + 1) for k in range(len(net.regions))]
    assert found == [f'"yes" if {conditions}' for conditions in printed]


@pytest.mark.parametrize("seed", range(30))
def test_and_or_not_mean_what_they_mean_in_python(seed):
    rng = random.Random(seed)

    def formula(depth):
        if depth == 0:
            return f"{rng.choice('abc')} {rng.choice(['>', '>=', '<', '<=', '==', '!='])} 1"
        joined = f"{formula(depth - 1)} {rng.choice(['and', 'or'])} {formula(rng.randrange(depth))}"
        return rng.choice(["{}", "({})", "not ({})"]).format(joined)

    outer, inner = formula(1), formula(3)
    X = list(itertools.product(range(3), repeat=3))
    truth = [eval(f"({outer}) and ({inner})", dict(zip("abc", row, strict=True))) for row in X]
    text = f"columns: a, b, c\nclasses: 0, 1\nif {outer}:\n  {{}} if {inner}\n{{}}"
    assert parse_rules(text.format("1", "otherwise 0")).predict(X).tolist() == truth
    assert parse_rules(text.format("+1 for 1", "base no points")).points(X)[:, 1].tolist() == truth


def test_undeclared_numbered_columns_keep_their_order():
    assert parse_rules("1 if x1 > 5 and x0 < 1\notherwise 0").predict([[0, 9]]).tolist() == [1]


def test_a_column_whose_fill_was_not_printed_must_have_a_value():
    net = parse_rules(LOANS.replace("age <= 24.5", "town <= 24.5"))
    assert [net.columns[j].name for j in net.required_columns] == ["town"]


@pytest.mark.parametrize(
    ("right", "typo", "line", "message"),
    [
        ("income - 2.1", "incme - 2.1", 6, "Did you mean 'income'"),
        ('{"clerk"', '{"clrek"', 7, "Did you mean 'clerk'"),
        ('2. "approved"', '2. "aproved"', 8, "Did you mean 'approved'"),
        ("classes:", "clases:", 3, "Did you mean 'classes'"),
        ('otherwise "approved"', 'otherwse "approved"', 12, "Did you mean 'otherwise'"),
        ("8000", "8,000", 6, "found ','"),
        ("8000", "8OOO", 6, "found 'OOO'"),
        ("8000", "1e999", 6, "too large"),
        ("< 8000", "=< 8000", 6, "expected '>'"),
        ("and job", "adn job", 10, "found 'adn'"),
        ("and age is not missing", "and", 10, "end of the line"),
        ("and age is not missing", "(age > 3)", 10, "'and' before the bracket"),
        ('"pilot" and', '"pilot and', 10, "never closed"),
        ("debt is missing", "job > 3", 8, "job is a category"),
        ("debt is missing", 'debt = "x"', 8, "debt is a number"),
        ("debt is missing", "debt is null", 8, "expected 'missing'"),
        ("2.1 * debt", "debt / 2", 6, "do not divide"),
        ("2021-03-04", "2021-13-04", 10, "not a date"),
        ("p = 0.88", "p = 88", 8, "probabilities"),
        ("town", "age", 2, "listed twice"),
        ("        3.", "3.", 10, "must come last"),
        ('5. "approved"', '5. +1 for "approved"', 11, "one form"),
    ],
)
def test_a_typo_gives_its_line(right, typo, line, message):
    with pytest.raises(PolycarveError, match=f"line {line}: .*{message}"):
        parse_rules(LOANS.replace(right, typo, 1))


def test_rules_cut_short_are_refused():
    text = random_net(0, hostile=True, regions=3).rules()
    for end in range(text.rindex("\n") + 5):
        with pytest.raises(PolycarveError, match=r"line \d+"):
            parse_rules(text[:end])


@pytest.mark.filterwarnings("ignore:A missing value")
@pytest.mark.parametrize("seed", range(9))
def test_damaged_text_is_refused_or_is_a_model_that_prints_as_itself(seed):
    rng = random.Random(seed)
    text = [LOANS, random_net(seed, **KINDS[list(KINDS)[seed]], hostile=True).rules()][seed > 0]
    scraps = [*text.split(), *"\n\t\0\\()[]{}\"'`:,.-+*#٣²", "9" * 5000, "1e308", "...", " or "]
    refused = 0
    for _ in range(200):
        damaged = text
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(damaged))
            after = at + rng.choice([0, 1, 1, 4, 30])
            damaged = damaged[:at] + rng.choice(["", rng.choice(scraps)]) + damaged[after:]
        try:
            net = parse_rules(damaged)
        except PolycarveError as error:
            assert str(error).startswith("Rule text, line ") and len(str(error)) < 12_000
            refused += 1
        else:
            again = parse_rules(net.rules(full=True))
            assert (set(again.planes), again.columns) == (set(net.planes), net.columns)
    assert 100 < refused < 200


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lambda: "1 if " + "(" * 10_000, "nested more than 32"),
        (lambda: "1 if " + " and ".join(["(a > 1 or b > 1)"] * 60) + "\nelse 0", "expand past"),
        (lambda: "columns: x0 ... x99999999\notherwise 0", "1,000,000 columns"),
        (lambda: "classes: " + ", ".join(map(str, range(1001))), "1,000"),
        (lambda: " " * (2**24 + 1), "longer than"),
        (lambda: f"1 if x = 1{'0' * 400}\nelse 0", "too large"),
        (lambda: math.pi, "Expected rule text"),
    ],
)
def test_text_past_a_limit_is_refused(text, message):
    with pytest.raises(PolycarveError, match=message):
        parse_rules(text())


def test_reading_editing_and_printing_import_nothing_heavy():
    code = (
        "import sys, polycarve; str(polycarve.parse_rules('1 if x > 1\\nelse 0').simplify()); "
        "polycarve.load; assert not {'numba', 'scipy', 'sklearn', 'polars'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(
    ("extra", "missing", "listed"),
    [
        ((), False, False),
        ((), True, True),
        (("OK.",), False, True),
        (("1.0",), False, True),
        (("true",), False, True),
        ((7,), False, True),
    ],
)
def test_long_lists_of_levels_are_left_out_only_if_no_label_can_change(extra, missing, listed):
    levels = (*(f"town {k}" for k in range(30)), "1", "ok", *extra)
    terms = (
        Term(IsLevel(0, 31), 1.0),
        Term(IsLevel(0, 30), 1.0),
        *[Term(IsMissing(0), 1.0)] * missing,
    )
    column = Column("c", "category", levels=levels)
    net = PolytopeNet((column,), (0, 1), (Plane(terms, 0.5),), (Region((Condition(0),), Label(1)),))
    assert ("town 7" in net.rules()) == listed
    assert "town 7" in net.rules(full=True)
    for cell in (*levels, 1, 1.0, True, None, "new"):
        assert parse_rules(net.rules()).predict([[cell]]) == net.predict([[cell]])


@pytest.mark.filterwarnings("error")
def test_given_fills_serve_only_where_the_text_has_none():
    text = 'missing: debt = 5\n"bad" if age < 21 and debt > 1 and job = "x"\notherwise "good"'
    net = parse_rules(text, {"age": 40, "debt": 0, "job": 3, "other": 1})
    assert {c.name: c.fill for c in net.columns} == {"debt": 5, "age": 40, "job": 0}
    assert net.predict({"age": None, "debt": None, "job": "x"}).tolist() == ["good"]
