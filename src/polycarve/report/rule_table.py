"""How each rule fares on a table: what the model says of its rows, beside what is true."""

from dataclasses import dataclass
from textwrap import shorten

import numpy as np

from polycarve.evaluation.results import Heading, ResultTable
from polycarve.evaluation.tally import Additive, WeightedRows
from polycarve.model.counts import count_rules
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level
from polycarve.plot.marks import SMALLEST_GROUP
from polycarve.report.card import numbered_rules
from polycarve.tables.frames import Encoded

_LONGEST_TEXT = 90  # letters; the card has the whole rule


@dataclass(frozen=True)
class RuleSums(Additive):
    """Sums over each rule's rows, of shape (rules + 1,) and by its number. The default's is 0."""

    rows: np.ndarray
    weight: np.ndarray
    expected: np.ndarray
    actual: np.ndarray

    @classmethod
    def of(cls, net: PolytopeNet, rows: WeightedRows) -> "RuleSums":
        """Add up labelled rows."""
        table, weights = Encoded(rows.cells), rows.weights
        if net.is_regressor:
            expected, actual = net.predict(table), rows.targets
        else:
            labels = net.predict_index(table)
            labels = np.full_like(labels, net.positive) if _is_about_risk(net) else labels
            expected = net.predict_proba(table)[np.arange(len(labels)), labels]
            actual = rows.targets == labels

        def by_rule(values: np.ndarray) -> np.ndarray:
            return np.roll(count_rules(net, table, np.zeros(len(values), int), values).sum(1), 1)

        each = np.ones(len(weights)), weights, weights * expected, weights * actual
        return cls(*map(by_rule, each))


def _is_about_risk(net: PolytopeNet) -> bool:
    """Say whether the table speaks of the positive class, and not of each row's own label."""
    return len(net.classes) == 2 and net.gives_scores


def rule_table(net: PolytopeNet, sums: RuleSums) -> ResultTable | None:
    """Return a line for each numbered rule, if there are any."""
    texts = numbered_rules(net)
    if not any(texts):
        return None
    # The mean of a few numbers would give them away.
    enough = sums.rows >= (SMALLEST_GROUP if net.is_regressor else 1)
    found = tuple(
        {
            "rule": str(n or ""),
            "text": shorten(text, _LONGEST_TEXT, placeholder=" …"),
            "rows": sums.weight[n],
            "expected": sums.expected[n] / sums.weight[n] if enough[n] else None,
            "actual": sums.actual[n] / sums.weight[n] if enough[n] else None,
        }
        for n, text in texts.items()
    )
    verb = "decides" if net.is_ordered else "holds for"
    counted = Heading("rows", "rows", "amount", f"The rows of this table that the rule {verb}.")
    headings = Heading("rule", "rule"), Heading("text", ""), counted, *_compared(net)
    return ResultTable("The rules on this table", "", headings, found)


def _compared(net: PolytopeNet) -> tuple[Heading, Heading]:
    """Return the headings of what the model expects, and of what is so."""
    if net.is_regressor:
        return (
            Heading("expected", "predicted", "amount", "The mean prediction for those rows."),
            Heading("actual", "actual", "amount", "Their mean target, if they are 5 or more."),
        )
    subject = "the label that they are given"
    if _is_about_risk(net):
        subject = format_level(net.classes[net.positive])
    said = (
        f"The model's mean probability, for those rows, of {subject}. It was fixed when the model "
        "was made, so it differs a little from the share that is measured here."
    )
    seen = f"The share of those rows that truly have {subject}."
    return (
        Heading("expected", "probability", ".1%", said),
        Heading("actual", "actual" if net.gives_scores else "precision", ".1%", seen),
    )
