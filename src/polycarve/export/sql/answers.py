"""The label, score, probabilities and rule of a lowered net, as SQL expressions."""

from collections.abc import Sequence

from polycarve.errors import PolycarveError
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.expressions import Expressions
from polycarve.export.sql.steps import BREAK, in_groups, indented

_LARGEST_POWER = 700  # PostgreSQL stops with an error where exp overflows or underflows


def greatest(writer: Expressions, parts: Sequence[str]) -> str:
    """Write the largest of any number of doubles."""

    def call(group: Sequence[str]) -> str:
        is_short = sum(map(len, group)) < 80
        listed = ", ".join(group) if is_short else indented(BREAK + f",{BREAK}".join(group))
        return f"{writer.dialect.greatest}({listed})"

    return in_groups(parts, call)


def label(writer: Expressions) -> str:
    """Write the class in its own type, or a regressor's value."""
    program, net, dialect = writer.program, writer.program.net, writer.dialect
    if program.answer == "value":
        return score(writer)
    kinds = {float if type(name) is int else type(name) for name in net.classes}
    if len(kinds) > 1 and not dialect.mixed_results:
        raise PolycarveError(
            f"The classes are of mixed types, but a column of {dialect.title} has one. "
            "Turn the labels into text and fit again."
        )
    names = [dialect.literal(name) for name in net.classes]
    if program.answer == "label":
        return writer.by_rule([names[result.label] for result in program.results])
    if program.answer == "margin":
        lead = score(writer)
        test = f"{lead}{BREAK if BREAK in lead else ' '}> {dialect.operand(net.cutoff)}"
        choice = f"THEN {names[net.positive]} ELSE {names[1 - net.positive]}"
        return f"CASE WHEN {indented(test)} {choice} END"
    points = [score(writer, k) for k in range(len(names))]
    arms = [f"WHEN {indented(own)} THEN {name}" for own, name in zip(points, names, strict=True)]
    return indented(BREAK.join([f"CASE {greatest(writer, points)}", *arms])) + f"{BREAK}END"


def score(writer: Expressions, k: int | None = None) -> str:
    """Write class `k`'s points; with no class, the value or the lead of the positive class."""
    program, net = writer.program, writer.program.net
    if program.answer == "label":
        table = program.rule_points if k is not None else net.lead(program.rule_points)[:, None]
        return writer.by_rule([writer.dialect.double(own) for own in table[:, k or 0].tolist()])
    if k is not None or program.answer == "value":
        wanted = "points" if k is None else f"points_{k + 1}"
        return writer.steps.name("points", wanted, writer.points(k or 0))
    lead = writer.points(net.positive)
    if any(program.totals(1 - net.positive)):
        lead += f"{BREAK}- ({indented(writer.points(1 - net.positive), 4)})"
    return writer.steps.name("points", "points", lead)


def probability(writer: Expressions, k: int) -> str:
    """Write the probability of class `k`."""
    program, net, dialect = writer.program, writer.program.net, writer.dialect
    if program.answer == "label":
        return writer.by_rule([dialect.double(r.probabilities[k]) for r in program.results])
    if program.answer == "highest" and "odds" in writer.steps:
        return _share(writer, k)
    odds = [dialect.double(1)]
    for other, offset in enumerate(program.offsets):
        if other == k:
            continue
        if program.answer == "margin":
            scale, lead = net.point_scale * (-1 if k == net.positive else 1), score(writer)
        else:
            scale, lead = net.point_scale, f"{score(writer, other)} - ({score(writer, k)})"
        odds.append(_odds(dialect, scale, lead, offset - program.offsets[k]))
    return f"1 / {_added(odds)}"


def _share(writer: Expressions, k: int) -> str:
    """Write a probability from named odds, so that all the classes take one `exp` each."""
    program, name = writer.program, writer.steps.name
    points = [score(writer, own) for own in range(len(program.offsets))]
    top, odds = name("top", "top_points", greatest(writer, points)), []
    for n, (own, offset) in enumerate(zip(points, program.offsets, strict=True), 1):
        text = _odds(writer.dialect, program.net.point_scale, f"{own} - {top}", offset)
        odds.append(name("odds", f"odds_{n}", text))
    return f"{odds[k]} / {name('total', 'total_odds', _added(odds))}"


def _odds(dialect: Dialect, scale: float, lead: str, offset: float) -> str:
    power = f"{dialect.operand(scale)} * ({indented(lead, 4)})"
    if offset:
        power += f" + {dialect.operand(offset)}"
    low, high = map(dialect.operand, (-_LARGEST_POWER, _LARGEST_POWER))
    return f"exp({dialect.greatest}({low}, {dialect.least}({high}, {power})))"


def _added(odds: Sequence[str]) -> str:
    joint = " + " if len(odds) == 2 else f"{BREAK}  + "
    return in_groups(odds, lambda group: f"({joint.join(group)})")


def rule(writer: Expressions) -> str:
    """Write the deciding rule's number, or the numbers of the rules that hold as text."""
    numbers = range(len(writer.program.results))
    if writer.program.is_ordered:
        return writer.by_rule([str(number) for number in numbers])
    parts = [writer.if_holds(number, f"'{number} '", "''") for number in numbers[1:]] or ["''"]
    joined = in_groups(parts, lambda group: writer.dialect.concatenated(group, BREAK))
    return f"rtrim({indented(joined)})"
