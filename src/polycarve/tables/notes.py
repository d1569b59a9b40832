"""Telling the user what was decided about a table."""

import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice

CORRECT_IT = "Correct the cell, or pass it to --missing."
_MOST_NOTES = 20
_VALUES = (
    "(?<=--special ).+?=none",
    "(?<=Pass --missing ).+?(?= if )",
    "(?<=Pass --not-missing ).+?(?= if )",
    "[.,](?= )",
    r"(?:COLUMN|none|keep|merge|skip|points|fraction|dmy|mdy|classification|regression)\b",
)
_FLAG = re.compile(rf"(?<=[ (])--(?P<name>[a-z]+(?:-[a-z]+)?)(?: (?P<value>{'|'.join(_VALUES)}))?")
_UNLIKE_FLAGS = {
    "--dates": "dates=True",
    "--group": "groups",
    "--group COLUMN": "groups=COLUMN",
    "--group none": "groups=False",
}


class TableNote(UserWarning):
    """Something decided, left out or counted in a table. The shell prints it as a note.

    Its argument names the shell's flags. As text, it names Python's parameters in their place.
    """

    def __str__(self) -> str:
        return _FLAG.sub(_as_parameter, self.args[0])


def _as_parameter(flag: re.Match[str]) -> str:
    name = flag["name"].replace("-", "_")
    alike = f"{name}={flag['value']!r}" if flag["value"] else name
    return f"`{_UNLIKE_FLAGS.get(flag[0], alike)}`"


def note(message: str) -> None:
    """Issue a `TableNote`, at the line of the user's program that led to it."""
    caller, level = sys._getframe(), 1
    while caller.f_back and caller.f_globals.get("__name__", "").startswith("polycarve."):
        caller, level = caller.f_back, level + 1
    warnings.warn(message, TableNote, stacklevel=level)


def quoted(text: object) -> str:
    """Return a cell or name as a message shows it."""
    text = str(text)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(texts: Iterable[object], most: int = 5) -> str:
    """Return the first few cells or names as a message shows them."""
    first = list(islice(texts, most + 1))
    return ", ".join(map(quoted, first[:most])) + (", ..." if len(first) > most else "")


@dataclass
class Findings:
    """Counts that add up over the chunks of a table, and become notes at its end."""

    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
    examples: dict[tuple[str, str], list[str]] = field(default_factory=dict)

    def add(self, what: str, count: int, remedy: str = "", examples: Iterable[str] = ()) -> None:
        """Count `count` more of `what`."""
        if count:
            key = what, remedy
            self.counts[key] += count
            self.examples[key] = sorted({*self.examples.get(key, ()), *examples})[:4]

    def __add__(self, other: "Findings") -> "Findings":
        both = Findings(self.counts.copy(), self.examples.copy())
        for (what, remedy), count in other.counts.items():
            both.add(what, count, remedy, other.examples[what, remedy])
        return both

    def report(self) -> None:
        """Issue one note for each thing counted."""
        for (what, remedy), count in self.counts.items():
            examples = self.examples[what, remedy]
            shown = f" ({listed(examples, 3)})" if examples else ""
            note(f"{what}: {count:,}{shown}. {remedy}".rstrip())


def note_each(messages: Sequence[str]) -> None:
    """Issue the columns' notes, but not by the hundred."""
    for message in messages[:_MOST_NOTES]:
        note(message)
    if len(messages) > _MOST_NOTES:
        note(f"{len(messages) - _MOST_NOTES:,} more notes on columns are not shown.")
