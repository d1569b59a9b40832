"""A line of rule text, and how lines are wrapped and aligned."""

from collections.abc import Sequence
from typing import NamedTuple

from polycarve.model.text.phrases import Phrase

WIDTH = 100
LONGEST_LABEL = 30  # a longer one does not push the others' points aside
_STEP = "    "


class Line(NamedTuple):
    """One statement of the text, before it is wrapped.

    Attributes
    ----------
    phrases : sequence of list of str
        Each phrase stays on one line if it fits on one. An empty one ends a line.
    label : str
        On a card, what stands to the left of the points: `base`, a column or a sum.
    depth : int
        How many `if ...:` blocks enclose it.
    rule : int or None
        The rule's number; 0 for the default.
    note : Phrase
        What stands to the right in brackets: counts, probabilities, or a column's range and fill.
    """

    phrases: Sequence[Phrase] = ()
    label: str = ""
    depth: int = 0
    rule: int | None = None
    note: Sequence[str] = ()

    @property
    def text(self) -> str:
        """Its phrases as one string."""
        return " ".join(piece for phrase in self.phrases for piece in phrase)


def sentence(text: str) -> Line:
    """Return a line that never breaks."""
    return Line([[text]])


def render(lines: Sequence[Line]) -> str:
    """Return the lines wrapped, with the points and the notes each in a column."""
    labels = [len(line.label) for line in lines if len(line.label) <= LONGEST_LABEL]
    bodies = [_body(line, max(labels, default=0)) for line in lines]
    notes = [f"({' '.join(line.note)})" if line.note else "" for line in lines]
    margin = _note_margin([(len(b[-1]), len(n)) for b, n in zip(bodies, notes, strict=True) if n])
    for line, body, note in zip(lines, bodies, notes, strict=True):
        start = min(margin, WIDTH - 2 - len(note))
        if note and len(body[-1]) + 2 + len(note) <= WIDTH:
            body[-1] = f"{body[-1]:{start}}  {note}"
        elif note:
            least = len(body[0]) - len(body[0].lstrip()) + len(_STEP)
            pieces = [f"({line.note[0]}", *line.note[1:]]
            pieces[-1] += ")"
            body += _wrap([[piece] for piece in pieces], " " * max(start + 2, least), 0)
    return "\n".join(text for body in bodies for text in body)


def _note_margin(widths: list[tuple[int, int]]) -> int:
    """Return where the notes begin: the leftmost place at which most of them line up."""

    def aligned(margin: int) -> int:
        return sum(end <= margin <= WIDTH - 2 - note for end, note in widths)

    return max(sorted({end for end, _ in widths if end < WIDTH}), key=aligned, default=WIDTH)


def _body(line: Line, label_width: int) -> list[str]:
    if not line.phrases:
        return [""]
    indent = _STEP * line.depth
    if line.label:
        (first, *pieces), *others = line.phrases
        phrases = [[f"{line.label:{label_width}}  {first}", *pieces], *others]
        return _wrap(phrases, "  ", label_width + 2)
    if line.rule:
        (first, *pieces), *others = line.phrases
        number = f"{line.rule}. "
        return _wrap([[number + first, *pieces], *others], indent, len(number) + 2)
    opens_block = line.phrases[0][0].startswith("if ")
    return _wrap(line.phrases, indent, len(_STEP) * (2 if opens_block else 1))


def _wrap(phrases: Sequence[Phrase], indent: str, hang: int) -> list[str]:
    """Fill lines. A phrase that must break hangs further, and the next starts a new line."""
    lines: list[str] = []
    margin, broken = indent + " " * hang, False
    for phrase in phrases:
        if not phrase:
            broken = True
            continue
        whole = " ".join(phrase)
        first, *rest = [whole] if len(margin if lines else indent) + len(whole) <= WIDTH else phrase
        apart = broken or (rest and first.startswith("and "))
        if lines and not apart and len(lines[-1]) + 1 + len(first) <= WIDTH:
            lines[-1] += " " + first
        else:
            lines.append((margin if lines else indent) + first)
        for piece in rest:
            if len(lines[-1]) + 1 + len(piece) <= WIDTH:
                lines[-1] += " " + piece
            else:
                lines.append(margin + _STEP + piece)
        broken = bool(rest)
    return lines
