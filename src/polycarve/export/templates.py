"""Fills in the fixed text that a language puts round the rules."""

import re
from collections.abc import Collection, Sequence

from polycarve.export.lowering import Program

INDENT = "    "
_WIDTH = 96


def features_of(program: Program) -> set[str]:
    """Return the words that a template may ask about.

    They are the program's `answer`; "number", or "classes" with "two" or "many"; "ordered" or
    "vote"; "scores" if rules give points, and "odds" if those give probabilities; and "required"
    if some cell must not be missing.
    """
    net = program.net
    words = {
        "number": net.is_regressor,
        "classes": not net.is_regressor,
        "two": len(net.classes) == 2,
        "many": len(net.classes) not in (0, 2),
        "ordered": program.is_ordered,
        "vote": not program.is_ordered,
        "scores": net.gives_scores,
        "odds": net.gives_scores and not net.is_regressor,
        "required": bool(net.required_columns),
    }
    return {program.answer, *(word for word, holds in words.items() if holds)}


def fill(template: str, features: Collection[str], **parts: object) -> str:
    """Put each part in place of `$(part)`, and keep a line after `?word ` only for that feature."""
    text = re.sub(
        r"(?m)^\?(\w+) ?(.*\n)", lambda line: line[2] if line[1] in features else "", template
    )
    return re.sub(r"\$\((\w+)\)", lambda found: str(parts[found[1]]), text.strip("\n"))


def wrapped(items: Sequence[str]) -> str:
    """Lay out a table's items over indented lines, with commas between them."""
    lines = [INDENT]
    for item in items:
        if len(lines[-1]) + len(item) > _WIDTH and lines[-1] != INDENT:
            lines.append(INDENT)
        lines[-1] += f"{item}, "
    return "\n".join(line.rstrip() for line in lines).removesuffix(",")
