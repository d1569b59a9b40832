"""What the text says about the columns and classes: their order, ranges, fills and levels."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import fields
from typing import Any

from polycarve.model.parts import Structure
from polycarve.model.terms import IsCode, IsLevel, IsMissing, Rank
from polycarve.model.text.lines import WIDTH, Line
from polycarve.model.text.phrases import Phrase, joined, level_at
from polycarve.model.text.spelling import (
    NUMBERED,
    format_level,
    format_name,
    format_number,
    format_value,
)
from polycarve.tables.schema import Column, Level, Spelling

_SHORTEST_RUN = 6  # of numbered columns, to be written as `x0 ... x5`
_TRUTHS = dict.fromkeys(("true", "t", "yes", "y"), "1") | dict.fromkeys(
    ("false", "f", "no", "n"), "0"
)


def summed_columns(net: Structure) -> set[int]:
    """Return the columns whose range, fill, codes or order can change a sum."""
    return {s.column for s in net.inputs if not s.is_indicator or isinstance(s, IsCode)}


def facts(column: Column, fills: bool) -> Phrase:
    """Write how sums read a column: `0 to 72, missing or -9 as 12`. Without `fills`, all are 0."""
    found: list[Phrase] = [["date"]] if column.date else []
    fill = format_value(column, column.fill)
    if column.kind == "category":
        levels = [f"< {format_level(level)}" for level in column.levels] or [""]
        found = [[f"ordered{levels[0][1:]}", *levels[1:]]]
        fill = level_at(column, column.fill) or f"rank {fill}"
    elif column.limits:
        found.append([" to ".join(format_value(column, limit) for limit in column.limits)])
    if (fills or column.special) and not column.required:
        found.append(
            [" or ".join(["missing", *map(format_number, column.special)]) + f" as {fill}"]
        )
    return [piece for phrase in joined(found) for piece in phrase]


def has_fills(net: Structure, full: bool) -> bool:
    """Say whether the text must state each column's fill, since not all are 0."""
    return any(
        net.columns[j].fill for j in (range(len(net.columns)) if full else summed_columns(net))
    )


def plain_fills(net: Structure, full: bool) -> list[int]:
    """Return the numbers whose fills must be stated, and need no other fact beside them.

    A card lists these below it. Other fills stay beside the codes or the points that they go with.
    """
    stated = range(len(net.columns)) if full else sorted(summed_columns(net))
    marked = {t.input.column for p in net.sums for t in p.terms if isinstance(t.input, IsMissing)}
    marked.update(net.required_columns)
    numbers = (j for j in stated if net.columns[j].kind == "number" and j not in marked)
    return [j for j in numbers if not net.columns[j].special] if has_fills(net, full) else []


def _list(head: str, phrases: Sequence[Phrase]) -> Line:
    return Line([[head], *joined(phrases)])


def column_lines(
    net: Structure,
    on_card: Collection[int],
    full: bool,
    brief: bool,
    levels: bool,
    fills_apart: Collection[int] = (),
) -> Iterator[Line]:
    """Yield the list of columns, with the facts of those not `on_card`; see `format_net`.

    The fills of the columns in `fills_apart` get a line of their own.
    """
    used = set(range(len(net.columns)) if full else net.used_columns)
    summed, fills = summed_columns(net), has_fills(net, full)
    listed = set() if brief else used if full or levels else used - _unlisted(net)
    plain = {source.column for source in net.inputs if isinstance(source, IsLevel | Rank)}

    def described(j: int) -> Phrase:
        column, details = net.columns[j], []
        if j in on_card:
            pass
        elif j in summed or (j in used and full and (column.kind == "number" or column.ordered)):
            details = facts(column, fills and j not in fills_apart)
        elif column.kind == "number":
            details = ["date"] * column.date
        elif j in listed and column.levels:
            details = [piece for (piece,) in joined([[format_level(v)] for v in column.levels])]
            details[0] = f"category: {details[0]}"
        elif j not in plain and not brief or _has_numbers(column):
            details = ["category"]
        if not details:
            return [format_name(column.name)]
        details[0] = f"{format_name(column.name)} ({details[0]}"
        return [*details[:-1], details[-1] + ")"]

    if brief:
        phrases = [p for j in sorted(used) if (p := described(j))[-1].endswith(")")]
    else:
        phrases = _runs([described(j) for j in range(len(net.columns))])
    if phrases:
        yield _list("inputs:" if brief else "columns:", phrases)
    if fills_apart:
        filled = (net.columns[j] for j in sorted(fills_apart))
        pairs = [[f"{format_name(c.name)} = {format_value(c, c.fill)}"] for c in filled]
        yield _list("missing counts as:", pairs)
    amounts = {source.column for source in net.inputs if not source.is_indicator}
    required = [[format_name(net.columns[j].name)] for j in net.required_columns]
    if not fills and not all(net.columns[j].required or net.columns[j].special for j in amounts):
        yield _list("missing counts as:", [["0"]])
    if required:
        yield _list("required:", required)
    yield from _spelling_lines([net.columns[j] for j in sorted(used)])


def _has_numbers(column: Column) -> bool:
    """Say whether a test of a level, such as `rooms = 3`, could pass for one of a number."""
    return any(not isinstance(level, str | bool) for level in column.levels)


def _spelling_lines(columns: Sequence[Column]) -> Iterator[Line]:
    """Yield a line for each way in which the training table wrote some of the columns."""
    users: dict[tuple[str, Any], list[Phrase]] = {}
    for column in (column for column in columns if column.spelling != Spelling()):
        for field in fields(Spelling):
            if (value := getattr(column.spelling, field.name)) != field.default:
                users.setdefault((field.name, value), []).append([format_name(column.name)])
    for (name, value), names in users.items():
        yield Line([[f"spelling: {name} ="], _nested(value), ["in"], *joined(names)])


def _nested(value: Any) -> Phrase:
    if not isinstance(value, tuple):
        return [format_level(value)]
    pieces = [piece for item in joined(list(map(_nested, value))) for piece in item]
    pieces[0] = "[" + pieces[0]
    return [*pieces[:-1], pieces[-1] + "]"]


def class_line(net: Structure) -> Line:
    """Return the list of classes. The positive one is marked where nothing else would name it."""
    classes = [[format_level(label)] for label in net.classes]
    if len(classes) == 2 and net.positive == 0 and not net.gives_scores:
        classes[0][0] += " (positive)"
    return _list("classes:", classes)


def _unlisted(net: Structure) -> set[int]:
    """Return the categories whose levels are left to the rules, so as not to crowd them out."""
    categories = {j: net.columns[j].levels for j in net.used_columns if net.columns[j].levels}
    if sum(len(str(level)) + 4 for levels in categories.values() for level in levels) <= WIDTH:
        return set()
    named: dict[int, set[int]] = {j: set() for j in categories}
    for source in net.inputs:
        if isinstance(source, IsLevel):
            named[source.column].add(source.level)
        elif isinstance(source, IsMissing):
            # The list tells a file's reader whether a word such as NA is a level or a gap.
            categories.pop(source.column, None)
    return {j for j, levels in categories.items() if _stand_alone(levels, named[j])}


def _stand_alone(levels: Sequence[Level], named: set[int]) -> bool:
    """Say whether no other level could pass for a named one once the list is gone."""
    if not all(isinstance(level, str) for level in levels):
        return False
    keys = [_bare(str(level)) for level in levels]
    counts = Counter(keys)
    # Whether the cell Na is a gap or a spelling of NA also depends on the other levels.
    return all(counts[keys[code]] == 1 and keys[code] != "na" for code in named)


def _bare(level: str) -> str:
    """Strip a level of all that a cell may differ by and still find it."""
    text = unicodedata.normalize("NFKC", level).casefold()
    text = re.sub(r"(?<=\d)[.,]0+\W*$|[\W_]", "", text)
    return _TRUTHS.get(text, text)


def _runs(described: Sequence[Phrase]) -> list[Phrase]:
    """Shorten `x0, x1, x2` and so on, which only bare names without details can match."""
    runs: list[list[Phrase]] = []
    expected = None
    for phrase in described:
        if phrase[0] != expected:
            runs.append([])
        runs[-1].append(phrase)
        match = NUMBERED.fullmatch(phrase[0]) if len(phrase) == 1 and len(phrase[0]) < 90 else None
        expected = match and int(match[2]) < 10**8 and f"{match[1]}{int(match[2]) + 1}"
    return [
        phrase
        for run in runs
        for phrase in (run if len(run) < _SHORTEST_RUN else [[f"{run[0][0]} ... {run[-1][0]}"]])
    ]
