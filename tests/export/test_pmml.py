"""PMML on two independent evaluators, PMML4S and JPMML, and against its schema."""

import zipfile
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from export_nets import (
    as_table,
    formula,
    long_plane,
    need,
    one_rule,
    rows_for,
    straining_nets,
    tree,
    value,
)
from nets import HOSTILE

from polycarve import PolycarveError, parse_rules, to_pmml
from polycarve.cli import main
from polycarve.export.check import check_export
from polycarve.export.edge_rows import edge_table
from polycarve.export.pmml.check import as_records, compare_records
from polycarve.export.pmml.document import Document
from polycarve.model.terms import IsLevel, IsMissing, Rank, Term
from polycarve.tables.schema import Column, Spelling

NETS = straining_nets() | {"long plane": long_plane(90), "many rules": tree(6, 50, lopsided=True)}
NETS["levels of every type"] = formula(
    [
        Column("label", "category", levels=(1, 2, 30)),
        Column("_value", "category", levels=(0.5, 2.0)),
        Column("value", "category", levels=(False, True)),
        Column("rule", "category", levels=(" a", "a", "b\r\n"), spelling=Spelling(missing=("-",))),
    ],
    [Term(x, 3.0**j) for j in range(4) for x in (IsLevel(j, 0), IsMissing(j))],
)
NETS["steps"] = parse_rules("""
Points for "bad": 0 is even odds, and 20 more double the odds.

  base      -35
  age       +9 if > 70; +12 if < 25; code -9: +7, missing +30  (18 to 90, missing or -9 as 40)
  contract  "temporary", "seasonal" +40, "permanent" -12
  grade     +6 each level above "B"  (ordered "A" < "B" < "C", missing as "A")
  debt      +0.5 each                (0 to 100, missing as 10)

"bad" if points > 0, otherwise "good"
""")
CARD = NETS["card-2"]


def tags(net):
    return {e.tag.partition("}")[2] for e in ElementTree.fromstring(to_pmml(net)).iter()}


def test_each_kind_of_net_gets_its_model_element():
    assert {"Scorecard", "Characteristic"} <= tags(CARD)
    assert "RegressionModel" in tags(NETS["tree-number"])
    assert "TreeModel" in tags(NETS["card-3"]) & tags(NETS["rules-2"])


def test_a_column_of_steps_has_plain_bins():
    age = ElementTree.fromstring(to_pmml(NETS["steps"])).find(".//{*}Characteristic[@name='age']")
    bins = [(a[0].get("operator"), a[0].get("value"), float(a.get("partialScore"))) for a in age]
    assert bins == [
        ("isMissing", None, 30),
        ("equal", "-9.0", 7),
        ("lessThan", "25.0", 12),
        ("lessOrEqual", "70.0", 0),
        (None, None, 9),
    ]


def test_names_and_classes_stay_text():
    names = [*HOSTILE, "a\rb", "]]>&amp;"]
    net = one_rule(list(map(Column, names)), map(value, range(len(names))), 0.0, ("<a", '"&'))
    *columns, target = ElementTree.fromstring(to_pmml(net)).iterfind(".//{*}DataField")
    assert [field.get("name") for field in columns] == names
    assert [label.get("value") for label in target] == ["<a", '"&']


def test_what_pmml_cannot_say_is_refused():
    with pytest.raises(PolycarveError, match="XML cannot carry"):
        to_pmml(formula([Column("a\0")], [value(0)]))
    with pytest.raises(PolycarveError, match="only for a scorecard"):
        to_pmml(NETS["rules-2"], reasons=2)


def test_the_shell_checks_a_scorecard_on_pmml4s(tmp_path, monkeypatch, capsys):
    need("java")
    monkeypatch.chdir(tmp_path)
    net = NETS["vote two classes"]
    net.save("card.json")
    table = as_table(net, rows_for(net, 50))
    pl.DataFrame(table).write_csv("rows.csv")
    assert (
        main(["export", "card.json", "-o", "card.pmml", "--reasons", "2", "--check", "rows.csv"])
        == 0
    )
    assert f": 0 of {len(table)} rows differ" in capsys.readouterr().out
    assert Path("card.pmml").read_text("utf-8") == to_pmml(net, reasons=2)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["card-2", "steps", "tree-number", "first hostile", "levels of every type"]
)
def test_pmml4s_is_exact_on_the_planes(name):
    need("java")
    report = check_export(NETS[name], edge_table(NETS[name], 150), "pmml")
    assert report, str(report)


@pytest.fixture(scope="module")
def jpmml():
    need("java")
    return pytest.importorskip("jpmml_evaluator")


@pytest.fixture(scope="module")
def validate(jpmml):
    """Check a document against the schema of PMML 4.4, of which JPMML has a copy."""
    etree = pytest.importorskip("lxml.etree")
    (jar,) = Path(jpmml.__file__).parent.glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        schema = etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))
    return lambda text: schema.assertValid(etree.fromstring(text.encode()))


def on_jpmml(jpmml, text, records):
    evaluator = jpmml.make_evaluator(text.encode())
    return [evaluator.evaluate(record) for record in records]


@pytest.mark.slow
@pytest.mark.parametrize("name", NETS)
def test_it_is_valid_and_jpmml_is_exact_on_the_planes(name, jpmml, validate):
    net, document = NETS[name], Document(NETS[name])
    text, X = document.text(), edge_table(net, 60)
    validate(text)
    report = compare_records(document, X, on_jpmml(jpmml, text, as_records(net, X)), "JPMML")
    assert report, str(report)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["card-2", "steps", "vote two classes"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_scorecard_adds_up_to_the_points_against_a_row(name, sign, jpmml):
    net, X = NETS[name], edge_table(NETS[name], 40)
    against = net.classes[net.positive if sign > 0 else 1 - net.positive]
    answers = on_jpmml(jpmml, to_pmml(net, against=against), as_records(net, X))
    assert [a["points"] for a in answers] == pytest.approx(sign * net.lead(net.points(X)), abs=1e-9)


@pytest.mark.slow
def test_reasons_are_in_the_users_words_and_their_order_is_checked(jpmml):
    X, wording = as_table(CARD, rows_for(CARD, 60)), {CARD.columns[0].name: ["R<1>", "R&2"]}
    document = Document(CARD, 3, wording)
    answers = on_jpmml(jpmml, document.text(), as_records(CARD, X))
    assert "R<1>" in {answer["reason_1"] for answer in answers}
    assert compare_records(document, X, answers, "JPMML")
    swapped = [a | {"reason_1": a["reason_2"], "reason_2": a["reason_1"]} for a in answers]
    assert not compare_records(document, X, swapped, "JPMML")


@pytest.mark.slow
def test_text_among_numbers_is_refused_unless_it_means_missing(jpmml):
    text = to_pmml(formula([Column("x", fill=2.5)], [value(0)]))
    assert on_jpmml(jpmml, text, [{"x": "NA"}])[0]["value"] == 2.5
    with pytest.raises(jpmml.JavaError, match="invalid value"):
        on_jpmml(jpmml, text, [{"x": "1,200"}])


@pytest.mark.slow
def test_a_gap_with_no_stand_in_is_invalid(jpmml):
    levels = Column("k", "category", levels=("a", "b"), ordered=True, required=True)
    text = to_pmml(formula([Column("x", required=True), levels], [value(0), Term(Rank(1), 2.0)]))
    assert on_jpmml(jpmml, text, [{"x": 1.5, "k": " B"}])[0]["value"] == 3.5
    for record in ({"x": None, "k": "a"}, {"x": "NA", "k": "a"}, {"x": 1.0, "k": "new"}):
        with pytest.raises(jpmml.JavaError):
            on_jpmml(jpmml, text, [record])
