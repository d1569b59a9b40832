"""The model's own text, and how each of its rules fares on a table."""

import re
from typing import NamedTuple

from polycarve.evaluation.results import Evaluation, Heading, ResultTable
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level, text_lines

# Code, in which a "#" may stand inside a quoted level or name, and then a comment.
_CODE = re.compile(r"""(?:[^#"`]|"(?:[^"\\]|\\.)*"|`(?:[^`\\]|\\.)*`)*""")
# Spaces that only align, and that a phone has no room for.
_PADDING = re.compile(r"((?<=\S) {2,}|(?<=^ {12}) +)")


class StyledLine(NamedTuple):
    """A line of rule text, which starts with `indent` spaces."""

    pieces: list[tuple[str, str]]  # each a style's name and its text
    indent: int


def lines(net: PolytopeNet) -> list[StyledLine]:
    """Return the net's own text, letter for letter, in pieces that a page can style."""
    labels = {f"  {line.label}" for line in text_lines(net) if line.label}
    found = []
    for text in net.rules().split("\n"):
        code = _CODE.findall(text)[0]
        pieces = [
            ("padding" if k % 2 else "subject" if piece in labels else "", piece)
            for k, piece in enumerate(_PADDING.split(code))
        ]
        pieces.append(("muted", text[len(code) :]))
        found.append(StyledLine([p for p in pieces if p[1]], len(text) - len(text.lstrip())))
    return found


def numbered_rules(net: PolytopeNet) -> list[int]:
    """Return the rules that the text gives a number. A card's steps are part of its lines."""
    return [line.rule for line in text_lines(net) if line.rule]


def rule_table(net: PolytopeNet, result: Evaluation) -> ResultTable | None:
    """Return each rule's rows and precision, and beside them the probability that it gives."""
    numbers = numbered_rules(net)
    if not numbers or result.net is None:
        return None
    rows = []
    for number in [*numbers, *([0] if net.is_ordered else [])]:
        region = result.net.numbered_region(number)
        row: dict = {"rule": str(number or "otherwise"), "rows": region.support}
        if not net.is_regressor:
            k = net.favoured_class(region)
            row |= {"class": format_level(net.classes[k]), "precision": region.precision}
            if not net.gives_scores:
                row["probability"] = net.rule_probabilities()[number, k]
        rows.append(row)
    verb = "decides" if net.is_ordered else "holds for"
    headings = (
        Heading("rule", "rule"),
        Heading("class", "class"),
        Heading("rows", "rows", "amount", f"The rows of this table that the rule {verb}."),
        Heading("precision", "precision", ".1%", "The share of those rows that have the class."),
        Heading(
            "probability",
            "probability",
            ".1%",
            "What the model says for each of those rows. It is part of the model and was fixed "
            "before this table was seen, so it differs a little from the precision measured here.",
        ),
    )
    shown = tuple(heading for heading in headings if heading.key in rows[0])
    return ResultTable("The rules on this table", "", shown, tuple(rows))
