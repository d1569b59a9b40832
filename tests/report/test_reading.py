"""The report as a reviewer meets it: on a desk, on a phone and on paper."""

import io
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from nets import KINDS, random_net, random_rows
from pages import DESKTOP, PHONE, in_both_browsers, incomes, pasted, texts

from polycarve import parse_rules
from polycarve.model.text import format_rule
from polycarve.report import report
from polycarve.tables.frames import Encoded

pytestmark = in_both_browsers

# Elements whose content is cut off, or lies beyond the window, and that do not say so.
CUT = """() => [...document.body.querySelectorAll("*")].filter(node => {
  const table = node.closest(".scrolls");
  const silent = table?.previousElementSibling.hidden;
  if (table) return silent && table.scrollWidth > table.clientWidth + 1;
  const hides = getComputedStyle(node).overflow !== "visible" && !node.matches("input,select,img");
  const more = node.scrollHeight > node.clientHeight + 1 || node.scrollWidth > node.clientWidth + 1;
  return (hides && more) || node.getBoundingClientRect().right > innerWidth;
}).map(node => node.outerHTML.slice(0, 60))"""
SETTLED = "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done())))"
# Each picture's width on the screen, over that at which it was drawn.
SCALES = "[...document.images].map(image => image.clientWidth / image.naturalWidth)"


@pytest.fixture(scope="module")
def census():
    net, X, y = incomes()
    return net, report(net, X, y, by="marital_status", costs=(5, 1))


@pytest.fixture(scope="module")
def four_classes():
    names = ["Telecommunications", "Machine-op-inspct", "Handlers-cleaners", "Armed forces"]
    rules = [f'{k}. "{name}" if a + b > {2 - k}' for k, name in enumerate(names[:3], 1)]
    net = parse_rules("\n".join([*rules, f'otherwise "{names[3]}"']))
    X = np.random.default_rng(0).normal(size=(5000, 2))
    return report(net, X, net.predict(X + X[::-1] / 2))


@pytest.mark.parametrize("viewport", [DESKTOP, PHONE], ids=["desktop", "phone"])
def test_nothing_is_cut_or_shrunk_and_a_long_rule_shows_whole(visit, census, viewport):
    net, page = census
    tab = visit(page, viewport=viewport)
    for name, value in (("0", "60"), ("2", "20"), ("3", "16")):
        tab.fill(f"[name='{name}']", value)
    tab.evaluate(SETTLED)
    assert tab.inner_text("#decider") == "Decided by rule 3:"
    assert tab.inner_text("#reason") == f"3. {format_rule(net, 3)}"
    assert tab.inner_text("#reason").endswith("> 4.0625")
    assert tab.evaluate(CUT) == [] and min(tab.evaluate(SCALES)) > 0.99


def test_four_classes_on_a_phone_fit_or_plainly_scroll(visit, four_classes):
    tab = visit(four_classes, viewport=PHONE)
    tab.evaluate(SETTLED)
    assert tab.evaluate(CUT) == []
    assert texts(tab, "#classes th")[2:] == ["recall", "precision"]
    edge = "id => document.getElementById(id).getBoundingClientRect().right"
    assert tab.evaluate(edge, "classes") <= PHONE["width"] < tab.evaluate(edge, "confusion")
    assert "scroll it sideways" in tab.inner_text("#mistakes")


def test_on_paper_no_letter_is_tiny_or_off_the_page(visit, census, four_classes):
    pdf = pytest.importorskip("pdfminer.high_level")
    from pdfminer.layout import LTChar

    def letters(item):
        if isinstance(item, LTChar):
            yield item
        for child in item if hasattr(item, "__iter__") else ():
            yield from letters(child)

    printed = ""
    for page in (census[1], four_classes):
        for sheet in pdf.extract_pages(io.BytesIO(visit(page).pdf(format="A4"))):
            found = [letter for letter in letters(sheet) if letter.get_text().strip()]
            printed += "".join(letter.get_text() for letter in found)
            # A letter that is turned on its side has its size as its width.
            assert min(max(letter.height, letter.width) for letter in found) > 7.5
            assert max(letter.x1 for letter in found) < sheet.width - 36
    for words in (
        "4.0625",
        "Eachpiepools",
        "Married-spouse-absent",
        "shareofallrows",
        "falsealarms",
    ):
        assert words in printed.replace("ﬂ", "fl")
    assert "Copythemodel" not in printed and "Whatif" not in printed


def test_the_copied_and_the_selected_card_are_the_model(visit, census):
    net, page = census
    tab = visit(page)
    tab.click("#copy")
    assert tab.inner_text("#copy") == "Copied" and pasted(tab) == net.rules() + "\n"
    tab.fill("#pad", "")
    tab.click("#card")
    tab.evaluate("getSelection().selectAllChildren(document.getElementById('card'))")
    tab.keyboard.press("Control+c")
    X = incomes()[1]
    assert (parse_rules(pasted(tab)).apply(X) == net.apply(X)).all()


def test_the_form_reads_a_cell_and_marks_one_outside_the_data(visit, undrawn):
    net = parse_rules(
        '1. "yes" if income > 1199.5\n2. "gap" if income is missing\n'
        '3. "old" if age > 70\notherwise "no"'
    )
    income, age = net.columns
    net = replace(net, columns=(income, replace(age, fill=40, low=17, high=90, limits=(20, 80))))
    tab = visit(report(net, pl.DataFrame({"income": [0, 2000], "age": [30, 30]}), ["no", "yes"]))
    for typed, label in (
        ("1,200", "yes"),
        ("1,199", "no"),
        ("NA", "gap"),
        ("", "gap"),
        ("12x", ""),
    ):
        tab.fill("[name='0']", typed)
        assert tab.inner_text("#label") == label
    assert tab.inner_text("#remarks").strip() == "income must be a number."
    tab.fill("[name='0']", "0")
    assert tab.inner_text("#remarks") == "" and not texts(tab, ".unusual")
    tab.fill("[name='1']", "-500")
    remark = "age is outside the data, which ran from 17 to 90, and counts as 20."
    assert tab.inner_text("#remarks").strip() == remark and len(texts(tab, ".unusual")) == 1


def test_the_slider_moves_by_keyboard_and_shows_true_counts(visit, undrawn):
    net = random_net(3, **KINDS["card-2"])
    cells = random_rows(net, 400)
    chances = net.predict_proba(cells, encoded=True)[:, net.positive]
    truth = np.random.default_rng(0).random(400) < chances
    y = net.classes_[np.where(truth, net.positive, 1 - net.positive)]
    tab = visit(report(net, Encoded(cells), y, costs=(5, 1)))

    def shown():
        return dict(zip(texts(tab, "#at-cutoff dt"), texts(tab, "#at-cutoff dd"), strict=True))

    own = net.predict_index(cells, encoded=True) == net.positive
    assert shown()["accepted"] == f"{np.mean(~own):.1%}"
    tab.focus("#cutoff")
    for key in ("Home", *["ArrowRight"] * 9):
        tab.keyboard.press(key)
    flagged = chances >= float(shown()["cut-off"])
    assert 0 < flagged.mean() < 1 and shown()["missed"] == f"{np.mean(~flagged[truth]):.1%}"
    tab.click("[data-mark=best]")
    costs = [np.where(truth, 5 * (chances < cut), chances >= cut).mean() for cut in (*chances, 1)]
    assert shown()["cost a row"] == f"{min(costs):.4f}"
