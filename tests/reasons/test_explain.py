import json
import pickle

import pytest
from nets import KINDS, boundary_rows, random_net, random_rows, reference_index, reference_points

from polycarve import explain, load, parse_rules
from polycarve.cli import main
from polycarve.tables.encode import decode

RULES = """
columns: age (missing counts as 40), debt (missing counts as 0), job (category)
classes: "yes", "no"
"no" if debt - 100 * age > 1000
"no" if job in {"pirate", "poet"} and age <= 24.5
otherwise "yes"
"""


@pytest.mark.parametrize("combine", ["first", "vote"])
def test_label_probability_and_reason_name_one_class(combine):
    for seed in range(4):
        net = random_net(seed, combine, hostile=True)
        for x in boundary_rows(net, 2, seed):
            why = explain(net, decode(net.columns, x))
            assert why.label == net.classes[reference_index(net, x)]
            assert why.probabilities[why.label] == max(why.probabilities.values())
            numbers = [rule.number for rule in why.applied]
            if combine == "first":
                assert numbers == [why.rule] and len(why.passed_over) == (why.rule or 6) - 1
            else:
                votes = net.rule_constants()[numbers].sum(axis=0)
                assert votes.tolist() == list(why.points.values())
            for check in (c for rule in why.applied + why.passed_over for c in rule.conditions):
                assert not check.slack or (check.slack > 0) == check.holds
            assert str(why) and json.dumps(why.to_dict(), allow_nan=False)


def test_an_explanation_is_a_value():
    net = parse_rules(RULES)
    why = explain(net, [50, None, "clerk"])
    copy = pickle.loads(pickle.dumps(why))
    assert copy == why != explain(net, [51, None, "clerk"])
    assert copy.passed_over == why.passed_over and str(copy) == str(why)


def test_the_words():
    net = parse_rules(RULES)
    assert str(explain(net, {"age": 22, "debt": None, "job": "poet"})).splitlines() == [
        '"no" (probability 100%), by rule 2:',
        '  job in {"pirate", "poet"}: job is "poet"',
        "  age <= 24.5: age is 22, 2.5 to spare",
        "Rules that do not apply:",
        '  rule 1 ("no") needs debt - 100 * age > 1000, but the sum is -2200, 3200 too low '
        "(debt is missing and counts as 0, age is 22)",
    ]
    assert 'job is "nurse" (a level that' in str(explain(net, [30, 0, "nurse"]))
    assert "no rule applies" in str(explain(parse_rules('columns: x\notherwise "a"'), [1]))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    parse_rules(RULES).save("m.json")
    (tmp_path / "d.csv").write_text("age,debt,job,y\n22,,poet,no\n30,9000,nurse,yes\n")

    def run(*words, status=0):
        assert main(["explain", "m.json", *words]) == status
        return "".join(capsys.readouterr()[: 1 + (status == 1)])

    return run


def test_the_command_explains_a_row_and_changes_it(run):
    flags = ["d.csv", "--row", "1", "--to", "yes", "--frozen", "age", "--distance"]
    assert "debt: 9000 -> 4000" in run(*flags)
    record = json.loads(run(*flags, "--json"))
    assert (record["row"], record["label"], record["rule"]) == (1, "no", 1)
    assert record["distance"]["upper"] == pytest.approx(5000)
    assert load("m.json").predict(record["counterfactual"]["row"])[0] == "yes"
    assert "debt is at least 5000" in run(*flags, "--bounds", "debt=5000..")


def test_the_command_covers_a_table(run):
    assert "2 rows, 50.0% right" in run("d.csv", "--target", "y")
    assert json.loads(run("d.csv", "--json"))["accuracy"] is None
    for flags in ["--all"], ["--distance", "--exact"], ["--to-any", "--scale", "debt=1000"]:
        lines = run("d.csv", "--json", *flags).splitlines()
        assert [json.loads(line)["row"] for line in lines] == [0, 1]


def test_the_command_audits(run):
    assert "Proved" in run("--always", "no", "--when", "debt > 9000", "--bounds", "age=0..70")
    assert "Proved" in run("--agrees-with", "m.json")
    assert len(json.loads(run("--ignores", "job", "--json", status=3))["rows"]) == 2
    assert "Refuted" in run("--never-fires", "2", status=3)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("d.csv --row 2", "numbered 0 to 1"),
        ("d.csv --row 0 --to maybe", "no class 'maybe'"),
        ("d.csv --row 0 --to yes --frozen agee", "Did you mean 'age'"),
        ("d.csv --row 0 --to yes --bounds age=9..1", "contradict"),
        ("d.csv --row 0 --to yes --bounds age=x..", "Give a number"),
        ("d.csv --row 0 --frozen age", "no effect"),
        ("d.csv --ignores age", "Leave out the table"),
        ("--row 0", "Name the table"),
    ],
)
def test_the_command_refuses_mistakes(run, words, message):
    assert message in run(*words.split(), status=1)


def test_a_long_sum_gets_a_line_for_each_column_with_the_strongest_push_first():
    net = parse_rules(
        "missing: a = 100, b = 0, c = 0, d = 5\n"
        '"no" if a + 2 * b - c + d + 7 * [job = "x"] > 110\notherwise "yes"'
    )
    why = explain(net, {"a": 101, "b": 6, "c": 2, "d": None, "job": "x"})
    assert str(why).splitlines()[1:] == [
        '  a + 2 * b - c + d + 7 * [job = "x"] > 110: the sum is 123, 13 to spare:',
        "      +12  b is 6",
        '       +7  job is "x"',
        "       +1  a is 101, against a usual 100",
        "        0  d is missing and counts as 5",
        "       -2  c is 2",
    ]
    low = explain(net, {"a": 90, "b": 1, "c": 2, "d": 5, "job": "y"})
    pushes = low.to_dict()["passed_over"][0]["conditions"][0]["pushes"]
    assert [(p["column"], p["amount"]) for p in pushes[:2]] == [("a", -10), ("c", -2)]
    assert str(low).endswith("and 2 more")


@pytest.mark.parametrize("kind", [kind for kind in KINDS if not kind.startswith("rules")])
def test_each_columns_points_add_up_and_are_ranked_by_their_effect(kind):
    net = random_net(2, **KINDS[kind], hostile=True)
    for x in random_rows(net, 6):
        why = explain(net, decode(net.columns, x))

        def score(row, why=why):
            points = reference_points(net, row)
            if len(points) == 3:
                return points[net.classes.index(why.label)] - points[net.classes.index(why.rival)]
            return points[net.positive] - points[1 - net.positive] if net.classes else points[0]

        assert why.score == score(x)
        assert why.base + sum(c.points for c in why.contributions) == pytest.approx(why.score)
        effects = {c.column: c.effect for c in why.contributions}
        for j, column in enumerate(net.columns):
            usual = x.copy()
            usual[j] = column.fill if column.kind == "number" else -1
            assert effects.get(column.name, 0) == pytest.approx(why.score - score(usual))
        ranked = [abs(effect) if net.is_regressor else effect for effect in effects.values()]
        wants_low_score = len(net.classes) == 2 and why.label != net.classes[net.positive]
        assert ranked == sorted(ranked, reverse=not wants_low_score)
        assert str(why) and json.dumps(why.to_dict(), allow_nan=False)


def test_the_words_for_a_scorecard():
    net = parse_rules("""
    Points for "bad": 0 is even odds, and 20 more double the odds.
      base     -30
      loan     +2 each  (missing as 10)
      arrears  "yes" +50
      age      -10 if > 40  (missing as 30)
    "bad" if points > 0, otherwise "good"
    """)
    assert str(explain(net, {"loan": 5.000000047683716, "arrears": "yes", "age": 50})).split(
        "\n"
    ) == [
        '"bad" (probability 67%), with 20 points for "bad", which needs over 0:',
        "  points  vs usual",
        '     +50       +50  arrears is "yes"',
        "     +10       -10  loan is 5, against a usual 10",
        "     -10       -10  age is 50, against a usual 30",
        "     -30            base",
    ]
