"""A sum as a card: a line for each column, with its slopes, bends, levels and steps.

The order of a sum is part of the model, and the card keeps it. A column whose parts do not follow
each other gets several lines; `in_reading_order` gives a net in which that never happens.
"""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from polycarve.model.outcomes import Ramp, Sum
from polycarve.model.parts import Region, Structure
from polycarve.model.planes import columns_of
from polycarve.model.terms import Input, IsCode, Rank, Term, Value
from polycarve.model.text.phrases import (
    Names,
    Phrase,
    condition_pieces,
    format_member,
    joined,
    level_at,
    lone_input,
    sum_pieces,
)
from polycarve.model.text.spelling import (
    CARD_WORDS,
    decimal_product,
    decimal_sum,
    format_name,
    format_number,
    format_signed,
    format_value,
)

FLAG_LIMITS = (0.0, 1.0)
_FAINT_SLOPE = 0.2  # a fainter one is given for a long step, if the range has room for that
_LONG_UNIT = 100.0  # the shortest step above 1 that is worth naming
_LEAST_UNIT = 1e-12

Subject = int | tuple[Term, ...]  # what a line is about: a column's position, or a sum


class Entries(NamedTuple):
    """The parts of a net that stand on one line."""

    subject: Subject
    terms: list[Term]
    ramps: list[Ramp]
    steps: list[Region]


def ramp_subject(net: Structure, ramp: Ramp) -> Subject:
    """Return the column that a ramp bends, or else its plane's terms."""
    terms, threshold = net.planes[ramp.plane]
    source = lone_input(terms)
    if isinstance(source, Rank) and not level_at(net.columns[source.column], threshold):
        return terms
    return source.column if source else terms


def step_column(net: Structure, region: Region) -> int | None:
    """Return the column of a rule that tests only that one, and gives one constant."""
    read = columns_of(term for plane, _ in region.conditions for term in net.planes[plane].terms)
    constant = len(region.sums) == 1 and region.is_constant
    return read[0] if constant and len(read) == 1 else None


def by_line(net: Structure, part: Sum, steps: Sequence[Region] = ()) -> Iterator[Entries]:
    """Deal terms, ramps and steps to as few lines as keep the order of each."""
    queues: list[deque[tuple[Any, Any]]] = [
        deque((term.input.column, term) for term in part.terms),
        deque((ramp_subject(net, ramp), ramp) for ramp in part.ramps),
        deque((step_column(net, step), step) for step in steps),
    ]
    waiting = [Counter(subject for subject, _ in queue) for queue in queues]

    def turn(subject: Subject) -> tuple[bool, float]:
        pairs = zip(queues, waiting, strict=True)
        early = any(counts[subject] and queue[0][0] != subject for queue, counts in pairs)
        return early, subject if isinstance(subject, int) else math.inf

    while any(queues):
        subject = min((queue[0][0] for queue in queues if queue), key=turn)
        line: list[list[Any]] = [[], [], []]
        for queue, counts, taken in zip(queues, waiting, line, strict=True):
            while queue and queue[0][0] == subject:
                taken.append(queue.popleft()[1])
                counts[subject] -= 1
        yield Entries(subject, *line)


def format_subject(net: Structure, subject: Subject, names: Names) -> str:
    """Write the label of a line."""
    if isinstance(subject, int):
        return format_name(net.columns[subject].name, CARD_WORDS)
    return names.get(subject) or f"({' '.join(sum_pieces(net, subject, names))})"


def is_flag(net: Structure, entries: Entries) -> bool:
    """Say whether a line begins with the slope of a column of 0s and 1s, and has no bends."""
    if entries.ramps or not entries.terms or not entries.terms[0].input.is_number:
        return False
    column = net.columns[entries.terms[0].input.column]
    return column.integer and column.limits == FLAG_LIMITS and not column.date


def lone_slope(net: Structure, region: Region, names: Names) -> Phrase | None:
    """Write an outcome that is only one slope or ramp as a card would: `age +2 each above 60`."""
    if len(region.sums) != 1 or (part := region.sums[0]).size != 1 or part.constant:
        return None
    [(subject, terms, ramps, _)] = by_line(net, part)
    ranked = not isinstance(subject, int) and any(isinstance(t.input, Rank) for t in subject)
    if ranked or subject == () or any(term.input.is_indicator for term in terms):
        return None
    [phrase] = _slopes(net, subject, terms[0].weight if terms else None, ramps)
    return [format_subject(net, subject, names), *phrase]


def entry_phrases(net: Structure, entries: Entries) -> list[Phrase]:
    """Write a line's points: `-4 each up to 8, then -1 each; missing +30`."""
    subject, terms, ramps, steps = entries
    slope = terms[0].weight if terms and not terms[0].input.is_indicator else None
    groups = [[phrase] for phrase in _slopes(net, subject, slope, ramps)]
    if is_flag(net, entries):
        groups = [[[f"{format_signed(terms[0].weight)} if 1"]]]
    groups += ([_step(net, step)] for step in steps)
    rest = terms if slope is None else terms[1:]
    for indicators, run in groupby(rest, key=lambda term: term.input.is_indicator):
        if indicators:
            groups.append(joined(list(_levels(net, list(run)))))
        else:
            groups += ([phrase] for t in run for phrase in _slopes(net, subject, t.weight, []))
    for group in groups[:-1]:
        group[-1][-1] += ";"
    return [phrase for group in groups for phrase in group]


def _slopes(
    net: Structure, subject: Subject, slope: float | None, ramps: Sequence[Ramp]
) -> list[Phrase]:
    """Write a slope and its ramps. Rising bends make one phrase, with each stretch's slope."""
    column = net.columns[subject] if isinstance(subject, int) else None
    word = " level" if column and column.ordered else " day" if column and column.date else ""
    weights = [slope or 0.0, *(ramp.weight for ramp in ramps)]
    unit = _unit(net, subject, max(map(abs, weights)))

    def each(weight: float) -> str:
        points = decimal_product(weight, unit)
        if unit == 1 or math.isinf(points) or decimal_product(points, unit, divide=True) != weight:
            return f"{format_signed(weight)} each{word}"
        return f"{format_signed(points)} per {format_number(unit)}{word and ' days'}"

    phrases = [] if slope is None else [[each(slope)]]
    start = -math.inf
    for plane, weight, above in ramps:
        bend = net.planes[plane].threshold
        place = format_number(bend)
        if column:
            place = level_at(column, bend) or format_value(column, bend)
        after = math.inf if slope is None else decimal_sum(slope, weight)
        follows = above and bend > start and math.isfinite(after)
        if slope is not None and follows and decimal_sum(after, -slope) == weight:
            phrases[-1][-1] += f" up to {place},"
            phrases[-1].append(f"then {each(after) if after else 'flat'}")
            slope = after
        else:
            phrases.append([f"{each(weight)} {'above' if above else 'below'} {place}"])
            slope = weight if above else None
        start = bend
    for phrase in phrases:
        if phrase[-1] == "then flat":  # that goes without saying
            phrase[-2:] = [phrase[-2].removesuffix(",")]
    return phrases


def _unit(net: Structure, subject: Subject, slope: float) -> float:
    """Return the power of ten to give a slope's points for: 1, unless that ill suits the range.

    A share between 0.05 and 0.16 never moves by 1, and 0.003 points for a dollar are hard to read.
    """
    terms = [Term(Value(subject), 1.0)] if isinstance(subject, int) else subject
    ranges = ((weight, net.columns[source.column].limits or (0, 1)) for source, weight in terms)
    span = sum(abs(weight) * (high - low) for weight, (low, high) in ranges)
    if not (_LEAST_UNIT < span < 1 / _LEAST_UNIT and slope):
        return 1.0
    longest = float(f"1e{math.floor(math.log10(span / 2))}")  # two such steps fit in the range
    if span < 1:
        return longest
    if longest < _LONG_UNIT or slope >= _FAINT_SLOPE:
        return 1.0
    unit = _LONG_UNIT
    while unit < longest and slope * unit < 1:
        unit *= 10
    return unit


def _levels(net: Structure, terms: Sequence[Term]) -> Iterator[Phrase]:
    """Write indicators. Neighbours with the same points share an entry."""

    def member(source: Input) -> str:
        return ("code " if isinstance(source, IsCode) else "") + format_member(net, source)

    for weight, run in groupby(terms, key=lambda term: term.weight):
        *pieces, last = (member(term.input) for term in run)
        colon = ":" if last[-1].isdigit() else ""  # or else `3 -4` would look like a sum
        yield [*(f"{piece}," for piece in pieces), f"{last}{colon} {format_signed(weight)}"]


def _step(net: Structure, step: Region) -> Phrase:
    """Write a rule on its column's line, where a comparison needs no name: `+12 if > 60`."""
    name = format_name(net.columns[step_column(net, step) or 0].name)
    pieces: Phrase = []
    for k, condition in enumerate(step.conditions):
        first, *rest = condition_pieces(net, condition)
        if first.startswith((f"{name} <", f"{name} >")):
            first = first.removeprefix(f"{name} ")
        joint = "and" if k else f"{format_signed(step.sums[0].constant)} if"
        pieces += f"{joint} {first}", *rest
    return pieces
