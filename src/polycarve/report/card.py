"""The model's own text, as the report shows it."""

import re
from typing import NamedTuple

from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_rule, text_lines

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


def numbered_rules(net: PolytopeNet) -> dict[int, str]:
    """Return the whole text of each rule that is printed with a number, and of `otherwise` (0).

    A card's steps have no number: they are part of its lines.
    """
    found = {
        line.rule: line.text if net.gives_scores and not line.depth else format_rule(net, line.rule)
        for line in text_lines(net)
        if line.rule
    }
    return found | {0: format_rule(net, 0)} if net.is_ordered else found
