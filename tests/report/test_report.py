import base64
import re
from dataclasses import replace
from html import unescape

import numpy as np
import polars as pl
import pytest
from nets import KINDS, boundary_rows, random_net, random_rows
from pages import incomes, texts
from sklearn import metrics

from polycarve import PolycarveError, evaluate, parse_rules, reason_codes
from polycarve.evaluation.results import Heading, ResultTable
from polycarve.evaluation.tally import WeightedRows
from polycarve.model.parts import PathPoint, Shares, Training
from polycarve.report import Page, counting, pictures, report
from polycarve.report.rule_table import RuleSums, rule_table
from polycarve.tables.encode import decode, encode
from polycarve.tables.fingerprint import fingerprint
from polycarve.tables.frames import Encoded
from polycarve.tables.schema import Column, Spelling

# Types each row into the form as a user's keystrokes would, and reads what the page shows.
TRY_ROWS = """rows => rows.map(row => {
  const form = document.querySelector("form");
  for (const field of form.elements) field.value = row[field.name];
  form.elements[0].dispatchEvent(new Event("input", {bubbles: true}));
  const lines = [...document.querySelectorAll("#reason div")];
  const rules = lines.map(line => parseInt(line.textContent) || 0);
  return [document.getElementById("label").textContent, rules];
})"""


def table(net, rows=300, seed=0):
    """Return rows and noisy targets, as a user has them and encoded."""
    cells, rng = random_rows(net, rows, seed), np.random.default_rng(seed)
    X = [decode(net.columns, row) for row in cells]
    if net.is_regressor:
        y = net.predict(X) + rng.normal(size=rows)
        return X, y, cells, y
    labels = net.predict_index(cells, encoded=True)
    labels = np.where(rng.random(rows) < 0.3, rng.integers(len(net.classes), size=rows), labels)
    return X, net.classes_[labels], cells, labels


def typed(net, row):
    cells = zip(net.columns, row.tolist(), strict=True)
    return ["NaN" if v != v else repr(v) if c.kind == "number" else str(int(v)) for c, v in cells]


def lines(tab, name):
    """Return a table's lines by their first cells."""
    script = (
        "id => [...document.getElementById(id).rows].map(r => [...r.cells].map(c => c.textContent))"
    )
    return {first: rest for first, *rest in tab.evaluate(script, name)}


def words(page):
    body = page.html[page.html.index("<body>") : page.html.index("<script")]
    return " ".join(unescape(re.sub("<[^>]*>", "", body)).split())


@pytest.mark.parametrize("kind", ["rules-3", "card-2", "card-3", "tree-number"])
def test_the_form_agrees_with_predict_on_boundary_rows(visit, undrawn, kind):
    net = random_net(len(kind), **KINDS[kind], regions=9, planes=10, hostile=True)
    tab = visit(report(net, *table(net, 60)[:2]))
    cells = boundary_rows(net, 4)
    labels, rules = zip(*tab.evaluate(TRY_ROWS, [typed(net, row) for row in cells]), strict=True)
    given = net.predict(cells, encoded=True).tolist()
    if net.is_regressor:
        assert [float(text.replace(",", "")) for text in labels] == pytest.approx(given, rel=1e-5)
    else:
        assert list(labels) == given
    applied = net.apply(cells, encoded=True)
    fired = applied[:, None] if net.is_ordered else [np.flatnonzero(r) + 1 for r in applied]
    assert list(rules) == [numbers.tolist() for numbers in fired]


@pytest.mark.parametrize("kind", ["card-2", "card-3", "tree-number"])
def test_the_card_and_shapes_come_first_and_every_picture_loads(visit, kind):
    net = random_net(2, **KINDS[kind], numbers=2, categories=1, regions=1)
    tab = visit(report(net, *table(net)[:2]))
    assert texts(tab, "h2")[:2] == ["The model", "What each column does"]
    assert texts(tab, "#card div") == net.rules().split("\n")
    assert set(texts(tab, "#shapes figcaption b")) == {
        net.columns[j].name for j in net.used_columns
    }
    curves = {
        "card-2": ["ROC curve", "Gains"],
        "tree-number": ["Predicted against actual", "Residuals"],
    }
    assert texts(tab, "#quality figcaption b") == curves.get(kind, [])
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.parametrize("weighted", [False, True])
def test_the_figures_match_scikit_learn(visit, undrawn, weighted):
    net = random_net(4, classes=2)
    X, y, _, labels = table(net)
    weights = np.random.default_rng(0).integers(0, 4, len(y)) if weighted else np.ones(len(y), int)
    tab = visit(report(net, X, y, weights if weighted else None))
    guess, chances, by = net.predict(X), net.predict_proba(X), {"sample_weight": weights}
    shown = lines(tab, "measures")
    assert shown["accuracy"][0] == f"{metrics.accuracy_score(y, guess, **by):.2%}"
    assert shown["log-loss"][0] == f"{metrics.log_loss(labels, chances, **by):.3f}"
    assert shown["AUC"][0] == f"{metrics.roc_auc_score(labels, chances[:, 1], **by):.3f}"
    matrix = metrics.confusion_matrix(y, guess, **by).ravel()
    assert texts(tab, "#confusion td.number") == [str(n) for n in matrix]
    for number in range(len(net.regions) + 1):
        own = weights * (net.apply(X) == number)
        _, rows, _, precision = lines(tab, "rules")[str(number or "")]
        assert rows == str(own.sum())
        assert precision == (f"{np.average(y == guess, weights=own):.1%}" if own.any() else "-")


def test_a_numbers_figures_match_scikit_learn(visit, undrawn):
    net = random_net(4, **KINDS["card-number"])
    X, y, *_ = table(net)
    shown = lines(visit(report(net, X, y)), "measures")
    assert shown["RMSE"][0] == f"{metrics.root_mean_squared_error(y, net.predict(X)):.4g}"
    assert shown["R²"][0] == f"{metrics.r2_score(y, net.predict(X)):.3f}"


@pytest.mark.parametrize("kind", ["card-2", "card-3", "tree-number"])
def test_each_rule_of_a_score_is_measured_on_its_own_rows(kind):
    net = random_net(4, **KINDS[kind])
    X, y, cells, targets = table(net)
    weights = np.random.default_rng(0).uniform(1, 4, len(y))
    if net.is_regressor:
        expected, actual = net.predict(X), y
    elif len(net.classes) == 2:
        expected, actual = net.predict_proba(X)[:, net.positive], y == net.classes[net.positive]
    else:
        expected, actual = net.predict_proba(X).max(axis=1), y == net.predict(X)
    measured = 0
    for row in rule_table(net, RuleSums.of(net, WeightedRows.of(cells, targets, weights))).rows:
        number = int(row["rule"] or 0)
        own = net.apply(X) == number if net.is_ordered else net.members(X)[:, number - 1]
        assert row["rows"] == pytest.approx(weights[own].sum())
        if own.sum() >= 5:
            means = np.average([expected[own], actual[own]], axis=1, weights=weights[own])
            assert [row["expected"], row["actual"]] == pytest.approx(means)
            measured += 1
        elif net.is_regressor:
            assert row["actual"] is None
    assert measured > 1


def test_the_form_gives_no_answer_where_predict_needs_a_cell(visit, undrawn):
    net = parse_rules('"late" if debt > 5\notherwise "paid"')
    tab = visit(report(net, [[7], [2]], ["late", "paid"]))
    assert tab.inner_text("#label") == "paid"
    tab.fill("form input", "")
    assert not tab.inner_text("#label") and "debt needs a value" in tab.inner_text("#remarks")


def test_a_cards_steps_get_no_number_and_the_form_says_what_a_change_adds(visit, undrawn):
    net = parse_rules(
        'Points for "bad": 0 is even odds, and 20 more double the odds.\n'
        "  base  -35\n  tenure  -4 each up to 8  (missing as 2)\n  age  +9 if > 70\n"
        '1. +18 if loan > 5 and age > 20\n"bad" if points > 0, otherwise "good"',
        {"age": 0, "loan": 0},
    )
    tab = visit(report(net, *table(net)[:2]))
    assert len(net.regions) == 2 and list(lines(tab, "rules")) == ["rule", "1"]
    assert "gives 2 for every unit" in tab.inner_text("#model")
    assert texts(tab, "#card .subject") == ["  base", "  tenure", "  age"]
    names = [column.name for column in net.columns]
    for name, value in (("tenure", "30"), ("age", "71"), ("loan", "6")):
        tab.fill(f"[name='{names.index(name)}']", value)
    assert tab.inner_text("#chances").endswith("-40 points for bad")
    assert tab.inner_text("#changes") == "What each change adds: age +27, tenure -24, loan +18."
    assert [line[:2] for line in texts(tab, "#reason div")] == ["1."]


def test_the_form_reads_each_spelling_as_predict_does(visit, undrawn):
    amounts = ["1,200", "1.200", "1,2", "1.200,5", "1,200.5", "1 200", "1,20,000", "−5", "5-", ".5"]
    amounts += ["(5)", "$1,200", "1200 €", "40%", "1e3", "１２", "NA", "n/a", "?", "", "abc", "inf"]
    times = ["14:30", "2:30 pm", "1:02:03", "45:12", "1:02.5", "1h 30m", "3 days", "7", "1:75"]
    dates = ["2024-01-31", "31/01/2024", "01/02/2024", "Jan 31, 2024", "2024-01-31T12:00:00"]
    cases = [
        ({}, amounts),
        ({"decimal": ","}, amounts),
        ({"percent": "fraction", "unit": "%"}, amounts),
        ({"unit": "kg", "missing": ("dk",), "missing_numbers": (-1.0,)}, ["12 kg", "dk", "-1"]),
        ({"time_unit": "hours"}, times),
        ({"time_unit": "seconds", "unit": "mm:ss"}, times),
        ({"date_order": "dmy"}, [*dates, "2024-02-30", "NA"]),
        ({"date_form": "yyyymmdd"}, ["20240131"]),
        ({"date_form": "serial"}, ["45000"]),
    ]
    columns = [
        Column(f"c{j}", date="date" in str(spelling), spelling=Spelling(**spelling))
        for j, (spelling, _) in enumerate(cases)
    ]
    net = parse_rules(f"1. 1 if {' + '.join(c.name for c in columns)} > 0\notherwise 0")
    html = report(replace(net, columns=tuple(columns)), Encoded(np.ones((1, 9))), [1]).html
    start, end = html.rsplit("</script>", 1)
    tab = visit(Page(f"{start}window.readField = readField;</script>{end}"))
    script = """([j, cells]) => cells.map(value => {
      const field = Object.assign(document.forms[0].elements[j], {value});
      return String(readField(field).cell);
    })"""

    def predicted(column, cell):
        try:
            return encode([column], [[cell]])[0, 0]
        except PolycarveError:
            return np.inf

    for j, (spelling, cells) in enumerate(cases):
        shown = [float(cell.replace("null", "inf")) for cell in tab.evaluate(script, [j, cells])]
        expected = [predicted(columns[j], cell) for cell in cells]
        np.testing.assert_allclose(shown, expected, rtol=1e-12, err_msg=str(spelling))


def test_every_table_of_evaluate_is_shown_whole(undrawn):
    net, X, y = incomes(300)
    shares = (Shares(None, (0.5,), (), (0.6, 0.4, 0)), Shares("age", (40.0,), (), (0.5, 0.5, 0)))
    net = replace(net, training=replace(net.training, shares=shares))
    options = {"by": "marital_status", "costs": (5, 1)}
    page, tables = report(net, X, y, **options), evaluate(net, X, y, **options).tables
    assert {"cutoffs", "fairness", "drift"} < set(tables)
    for name, found in tables.items():
        body = re.search(rf'<table id="{name}".*?<tbody>(.*?)</tbody>', page.html, re.S)[1]
        assert [*map(unescape, re.findall("<bdi>(.*?)</bdi>", body))] == sum(found.cells(), [])
        assert all(heading.about in words(page) for heading in found.headings)


def test_groups_steadiness_and_reasons(visit, undrawn):
    net, X, y = incomes(600)
    refits = ResultTable("Refits", "About.", (Heading("a", "<b>"),), ({"a": "age"},))
    steadiness = type("Steadiness", (), {"tables": {"columns": refits}})
    wording = {"gain": "Large <i>gains</i>"}
    tab = visit(report(net, X, y, by="occupation", steadiness=steadiness, wording=wording))
    counts = {name: int(row[0]) for name, row in list(lines(tab, "groups").items())[1:]}
    assert counts == dict(X["occupation"].value_counts().rows())
    assert list(lines(tab, "steadiness-1")) == ["<b>", "age"]
    flagged = X.filter(net.predict(X) == "high")
    first = reason_codes(net, flagged, 1, wording=wording)[:, 0]
    for reason in (wording["gain"], first[0]):
        assert lines(tab, "reasons")[reason][0] == f"{np.mean(first == reason):.1%}"


def test_each_term_has_a_plain_sentence(undrawn):
    text = words(report(*incomes(300)))
    for term in (
        "log-loss",
        "AUC",
        "Gini",
        "KS",
        "precision",
        "probability",
        "cut-off",
        "captured",
    ):
        assert re.search(rf"{term} [A-Z][^:]{{15,}}\.", text), term
    assert re.search(r"Its size is \d+: the count of", text)
    assert "so it differs a little from the share that is measured here" in text


def test_a_whole_report_with_hostile_names_fits_a_phone(visit):
    net = random_net(1, classes=26, hostile=True, regions=2)
    path = (PathPoint(1, 0.5, 0.7), PathPoint(30, 0.1, 0.3))
    wide = replace(net.columns[0], name="<script>alert(1)</script><!--'" + "w" * 150)
    net = replace(
        net, columns=(wide, *net.columns[1:]), training=Training(5, "0" * 16, path, "<i>")
    )
    title = "</title><img src=x onerror=alert(1)>"
    tab = visit(report(net, *table(net)[:2], title=title), viewport={"width": 360, "height": 700})
    assert tab.title() == tab.inner_text("h1") == title
    assert tab.locator("script").count() == 2 and texts(tab, "#maps .legend bdi") == list(
        net.classes
    )
    assert parse_rules("\n".join(texts(tab, "#card div"))).classes == net.classes
    assert tab.evaluate("document.documentElement.scrollWidth") == 360
    assert tab.evaluate("[...document.images].every(image => image.naturalWidth > 0)")


@pytest.mark.parametrize("classes", [0, 2])
def test_a_file_in_parts_gives_the_same_tables_and_draws_a_fair_sample(
    tmp_path, monkeypatch, undrawn, classes
):
    net = random_net(4, categories=0, classes=classes)
    _, y, cells, _ = table(net, 900)
    frame = pl.DataFrame(cells, [column.name for column in net.columns], orient="row")
    frame = frame.with_columns(y=y, shop=np.arange(900) % 3, c0=np.linspace(0, 1, 900))
    for k, part in enumerate(frame.iter_slices(200)):
        part.write_parquet(tmp_path / f"{k}.parquet")
    whole = words(report(net, frame, "y", by="shop"))
    assert words(report(net, tmp_path, "y", by="shop")) == whole

    drawn, draw_all = [], pictures.draw_all
    monkeypatch.setattr(counting, "_DRAWN_ROWS", 300)
    monkeypatch.setattr(
        pictures, "draw_all", lambda *a, **k: drawn.append(a[2]) or draw_all(*a, **k)
    )
    note = " The tables count every row, and the pictures of rows show a sample of 300."
    sampled = words(report(net, tmp_path, "y", by="shop"))
    assert note in sampled
    assert sampled.replace(note, "").split("●")[0] == whole.split("●")[0]  # up to the legend
    thirds = np.histogram(drawn[0].cells[:, 0], 3)[0]
    assert thirds.sum() == 300 and thirds.min() > 75


def test_it_says_where_the_rows_come_from(undrawn):
    net = random_net(0)
    X, y, cells, labels = table(net)
    assert "It is not known whether" in report(net, X, y).html
    net = replace(net, training=Training(len(y), fingerprint(cells, labels)))
    assert "come from the training rows" in report(net, X[::-1], y[::-1]).html
    assert "This is not the training table" in report(net, X[1:], y[1:]).html


@pytest.mark.parametrize("numeric", [False, True])
def test_no_individual_row_unless_asked(numeric):
    net = random_net(0, numbers=2, categories=0, classes=0 if numeric else 2, regions=1)
    X = np.random.default_rng(1).normal(size=(600, 2))
    y = net.predict(X + X[::-1])
    page = report(net, X, y).html

    def markers(html):
        svgs = map(base64.b64decode, re.findall(r"svg\+xml;base64,([^\"]+)", html))
        return max(svg.count(b"<use") + svg.count(b"<path") for svg in svgs)

    assert markers(page) < 250 and markers(report(net, X, y, show_rows=True).html) > 580
    assert not any(f"{abs(cell):.9f}"[:9] in page for cell in X.ravel())


def test_a_lone_row_is_not_the_row_that_a_slice_goes_through():
    net = parse_rules("columns: a, b, c\nclasses: 0, 1\n1. 1 if a + b + c > 0\notherwise 0")

    def drawn(row):
        return re.findall(r"base64,[^\"]+|<input [^>]*>", report(net, [row], [1]).html)

    assert drawn([71.25, 82.5, 93.75]) == drawn([10, 20, 3000])


def test_no_rules_one_class_and_stray_labels(visit):
    net = parse_rules('columns: a\nclasses: "only"\notherwise "only"')
    with pytest.warns(match="no class"):
        tab = visit(report(net, [[1], [2], [3], [4]], ["only", "only", "stray", None]))
    assert tab.inner_text("#label") == "only" and lines(tab, "measures")["accuracy"][0] == "66.67%"
    assert "want of a label: 1 row" in tab.inner_text("#source")


def test_too_many_classes_for_a_matrix(undrawn):
    net = random_net(0, classes=300)
    html = report(net, *table(net)[:2]).html
    assert "Commonest mistakes" in html and "k299" in html


@pytest.mark.parametrize(
    "X, y, weights, message",
    [
        ([[1]], None, None, "both X and y"),
        (np.empty((0, 1)), [], None, "no row"),
        ([[1]], [[1, 0]], None, "one label a row"),
        ([[1]], ["x"], None, "class of the model"),
        ([[1]], [1], [-1], "0 or more"),
    ],
)
def test_bad_tables(X, y, weights, message):
    with pytest.raises(PolycarveError, match=message):
        report(parse_rules("1. 1 if a > 0\notherwise 0"), X, y, weights)
