"""A whole net as text: the header, then the rules, nested and wrapped."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

from polycarve.model.parts import Condition, Region, Structure, shared_prefix
from polycarve.model.text.spelling import (
    condition_pieces,
    format_level,
    format_name,
    format_number,
    format_support,
    format_value,
    outcome_pieces,
)
from polycarve.tables.schema import Column, Level

WIDTH = 100
NUMBERED = re.compile(r"(.*\D)(0|[1-9]\d{0,8})", re.ASCII | re.DOTALL)
_STEP = "    "
_SHORTEST_RUN = 6  # of numbered columns, to be written as `x0 ... x5`

Phrase = list[str]  # pieces that stay on one line if they fit on one


def format_net(
    net: Structure, full: bool = False, brief: bool = False, levels: bool = False
) -> str:
    """Write the net; see `PolytopeNet.rules`.

    With `brief`, the columns are not listed. With `levels`, long lists of levels are kept.
    """
    lines = [*_columns(net, full, brief, levels), *_classes(net), ""]
    entries = list(_entries(net, full))
    room = WIDTH - 2 - max(len(note) for _, note in entries)
    ends = [len(body[-1]) for body, note in entries if note]
    margin = max((end for end in ends if end <= room), default=max(room, len(_STEP)))
    for body, note in entries:
        if note and len(body[-1]) + 2 + len(note) > WIDTH:
            body.append(" " * (len(body[0]) - len(body[0].lstrip()) + 1))
        if note:
            body[-1] = f"{body[-1]:{margin}}  {note}"
        lines += body
    return "\n".join(lines)


def _wrap(phrases: Sequence[Phrase], indent: str = "", hang: int = len(_STEP)) -> list[str]:
    """Fill lines. A phrase that must break hangs further, and the next starts a new line."""
    lines: list[str] = []
    margin, broken = indent + " " * hang, False
    for phrase in phrases:
        whole = " ".join(phrase)
        first, *rest = [whole] if len(margin) + len(whole) <= WIDTH else phrase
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


def _commas(phrases: Sequence[Phrase]) -> list[Phrase]:
    return [*([*phrase[:-1], phrase[-1] + ","] for phrase in phrases[:-1]), *phrases[-1:]]


def _columns(net: Structure, full: bool, brief: bool, levels: bool) -> list[str]:
    used = set(range(len(net.columns)) if full else net.used_columns)
    fills = any(net.columns[j].fill for j in used)
    if brief:
        summed = {source.column for source in net.inputs if not source.is_indicator}
        columns = [net.columns[j] for j in sorted(summed) if fills]
        phrases = [[f"{format_name(c.name)} = {format_value(c, c.fill)}"] for c in columns]
    else:
        used -= set() if full or levels else _unlisted(net)
        phrases = _runs([_describe(c, j in used, fills) for j, c in enumerate(net.columns)])
    return _wrap([["missing:" if brief else "columns:"], *_commas(phrases)]) if phrases else []


def _unlisted(net: Structure) -> set[int]:
    """Return the categories whose levels are left to the rules, so as not to crowd them out."""
    categories = {j: net.columns[j].levels for j in net.used_columns if net.columns[j].levels}
    if sum(len(str(level)) + 4 for levels in categories.values() for level in levels) <= WIDTH:
        return set()
    named: dict[int, set[int]] = {j: set() for j in categories}
    for term in (source for source in net.inputs if source.column in named):
        if hasattr(term, "level"):
            named[term.column].add(term.level)
        else:  # the list tells a file's reader whether a word such as NA is a level or a gap
            categories.pop(term.column, None)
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
    return {"true": "1", "false": "0"}.get(text, text)


def _classes(net: Structure) -> list[str]:
    lines = _wrap([["classes:"], *_commas([[format_level(label)] for label in net.classes])])
    if net.combine == "vote":
        formula = [["probabilities:"], [f"softmax({format_number(net.point_scale)} * points"]]
        if net.point_offsets:
            offsets = _commas([[format_number(offset)] for offset in net.point_offsets])
            offsets[0][0] = "+ [" + offsets[0][0]
            offsets[-1][0] += "]"
            formula += offsets
        formula[-1][0] += ")"
        lines += _wrap(formula)
        lines.append("# Add up the points. The most win; a tie goes to the earlier class.")
    return lines


def _describe(column: Column, used: bool, fills: bool) -> Phrase:
    name = format_name(column.name)
    if column.kind == "category":
        if not (used and column.levels):
            return [f"{name} (category)"]
        levels = [piece for (piece,) in _commas([[format_level(v)] for v in column.levels])]
        levels[0] = f"{name} (category: {levels[0]}"
        return [*levels[:-1], levels[-1] + ")"]
    facts = ["date"] if column.date else []
    if used and fills:
        facts.append(f"missing counts as {format_value(column, column.fill)}")
    return [f"{name} ({', '.join(facts)})" if facts else name]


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


def _clause(net: Structure, conditions: Sequence[Condition]) -> list[Phrase]:
    phrases = [condition_pieces(net, condition) for condition in conditions]
    return [[f"{'and' if k else 'if'} {p[0]}", *p[1:]] for k, p in enumerate(phrases)]


def _entries(net: Structure, full: bool) -> Iterator[tuple[list[str], str]]:
    """Yield the lines of each block head and each rule, with the note that ends them."""
    chains = [region.conditions for region in net.regions]
    shared = [0, *(shared_prefix(a, b) for a, b in pairwise(chains)), 0]
    # A block opens wherever one of the following rules stops sharing this rule's conditions.
    cuts: list[list[int]] = []
    later: list[int] = []
    for i in reversed(range(len(chains))):
        while later and later[-1] >= shared[i + 1]:
            later.pop()
        later.append(shared[i + 1])
        cuts.append([cut for cut in later if cut > shared[i]])

    blocks = [0]
    for i, region in enumerate(net.regions):
        while blocks[-1] > shared[i]:
            blocks.pop()
        for cut in cuts.pop():
            head = _clause(net, region.conditions[blocks[-1] : cut])
            head[-1][-1] += ":"
            yield _wrap(head, _STEP * (len(blocks) - 1), hang=2 * len(_STEP)), ""
            blocks.append(cut)
        outcome = outcome_pieces(net, region)
        rest = _clause(net, region.conditions[blocks[-1] :])
        if not rest and net.combine == "first" and len(blocks) > 1:
            outcome[0] = f"otherwise {outcome[0]}"
        elif not rest:
            outcome[-1] += " always"
        number = f"{i + 1}. "
        outcome[0] = number + outcome[0]
        body = _wrap([outcome, *rest], _STEP * (len(blocks) - 1), len(number) + 2)
        yield body, _note(net, region, full)
    outcome = outcome_pieces(net, net.default)
    outcome[0] = f"{'otherwise' if net.combine == 'first' else 'base'} {outcome[0]}"
    yield _wrap([outcome]), _note(net, net.default, full)


def _note(net: Structure, region: Region, full: bool) -> str:
    facts = [format_support(net, region)]
    if not net.gives_scores and region.outcome.probabilities and len(net.classes) > 1:
        (_, own), *others = _brief_probabilities(region, full).items()
        facts.append(f"p = {format_number(own)}")
        facts += (f"{format_level(net.classes[k])} {format_number(p)}" for k, p in others)
    return f"({', '.join(filter(None, facts))})" if any(facts) else ""


def spread(listed: dict[int, float], classes: int) -> list[float]:
    """Return every class's probability: those not listed share what is left equally."""
    left = max(1 - sum(listed.values()), 0.0) / max(classes - len(listed), 1)
    return [listed.get(k, left) for k in range(classes)]


def _brief_probabilities(region: Region, full: bool) -> dict[int, float]:
    """Return the probability of the region's class, then those of its nearest rivals."""
    p = list(region.outcome.probabilities)
    rivals = sorted((k for k in range(len(p)) if k != region.outcome.index), key=lambda k: -p[k])
    if not full:
        chosen = [k for k in rivals[:-1][:2] if p[k] >= 0.05 or p[k] > p[region.outcome.index]]
        for digits in range(2, 13):
            listed = {k: round(p[k], digits) for k in (region.outcome.index, *chosen)}
            read = spread(listed, len(p))
            # Rounding must not change the likeliest class, nor make a possible one impossible.
            if (
                read.index(max(read)) == p.index(max(p))
                and all(after > 1e-14 for before, after in zip(p, read, strict=True) if before)
                and sum(read) < 1 + 1e-9
            ):
                return listed
    return {k: p[k] for k in (region.outcome.index, *(rivals if len(p) > 2 else ()))}
