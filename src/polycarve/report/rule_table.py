"""How each rule fares on a table: what the model says of its rows, beside what is true."""

from textwrap import shorten

import numpy as np

from polycarve.evaluation.results import Heading, ResultTable
from polycarve.model.counts import count_rules
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level
from polycarve.plot.marks import SMALLEST_GROUP
from polycarve.plot.rows import Rows
from polycarve.report.card import numbered_rules
from polycarve.tables.frames import Encoded

_LONGEST_TEXT = 90  # letters; the card has the whole rule


def rule_table(net: PolytopeNet, data: Rows, weights: np.ndarray) -> ResultTable | None:
    """Measure the numbered rules on labelled rows, whose weights have shape (rows,)."""
    texts = numbered_rules(net)
    if not any(texts):
        return None

    def by_rule(values: np.ndarray) -> np.ndarray:
        sums = count_rules(net, Encoded(data.cells), np.zeros(len(values), int), values)
        return np.roll(sums.sum(axis=1), 1)  # the default's comes first, as its number is 0

    expected, actual, headings = _compared(net, data)
    rows = by_rule(weights)
    # The mean of a few numbers would give them away.
    enough = by_rule(np.ones(len(weights))) >= (SMALLEST_GROUP if net.is_regressor else 1)
    sums = {"expected": by_rule(weights * expected), "actual": by_rule(weights * actual)}
    found = (
        {
            "rule": str(n or ""),
            "text": shorten(text, _LONGEST_TEXT, placeholder=" …"),
            "rows": rows[n],
            **{key: own[n] / rows[n] if enough[n] else None for key, own in sums.items()},
        }
        for n, text in texts.items()
    )
    verb = "decides" if net.is_ordered else "holds for"
    counted = Heading("rows", "rows", "amount", f"The rows of this table that the rule {verb}.")
    first = Heading("rule", "rule"), Heading("text", ""), counted
    return ResultTable("The rules on this table", "", (*first, *headings), tuple(found))


def _compared(net: PolytopeNet, data: Rows) -> tuple[np.ndarray, np.ndarray, list[Heading]]:
    """Return what the model expects of each row and what is so, shape (rows,), and their names."""
    if data.actual is not None:
        headings = [
            Heading("expected", "predicted", "amount", "The mean prediction for those rows."),
            Heading("actual", "actual", "amount", "Their mean target, if they are 5 or more."),
        ]
        return net.predict(data.cells, encoded=True), data.actual, headings
    chances = net.predict_proba(data.cells, encoded=True)
    labels, subject = net.predict_index(data.cells, encoded=True), "the label that they are given"
    if len(net.classes) == 2 and net.gives_scores:
        labels, subject = (
            np.full_like(labels, net.positive),
            format_level(net.classes[net.positive]),
        )
    said = (
        f"The model's mean probability, for those rows, of {subject}. It was fixed when the model "
        "was made, so it differs a little from the share that is measured here."
    )
    seen = f"The share of those rows that truly have {subject}."
    headings = [
        Heading("expected", "probability", ".1%", said),
        Heading("actual", "actual" if net.gives_scores else "precision", ".1%", seen),
    ]
    return chances[np.arange(len(labels)), labels], data.labels == labels, headings
