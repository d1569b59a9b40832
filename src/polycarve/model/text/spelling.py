"""How a name, a level, a number, a sum, a condition and a rule are written.

What these functions print is what the evaluator computes, and `parse_rules` reads it back.
"""

import datetime
import re
from collections.abc import Sequence

import numpy as np

from polycarve.model.parts import Region, Structure
from polycarve.model.planes import is_level_set, negated
from polycarve.model.terms import Condition, IsCode, IsLevel, IsMissing, Plane, Term, Value
from polycarve.tables.schema import Column, Level

KEYWORDS = frozenset(
    {"always", "and", "else", "false", "if", "in", "is", "missing", "not", "or", "otherwise"}
    | {"then", "true"}
)
WORD = r"[^\W\d]\w*(?:\.\w+)*"
ESCAPES = {"\\": "\\", "\n": "n", "\r": "r", "\t": "t"}
EPOCH = datetime.datetime(1970, 1, 1)


def _quote(text: str, mark: str) -> str:
    def spell(char: str) -> str:
        if char == mark or char in ESCAPES:
            return "\\" + ESCAPES.get(char, char)
        if char.isprintable():
            return char
        return f"\\u{ord(char):04x}" if ord(char) < 0x10000 else f"\\U{ord(char):08x}"

    return mark + "".join(map(spell, text)) + mark


def format_name(name: str) -> str:
    """Write a column's name: bare if it is one plain word, else between backticks."""
    plain = re.fullmatch(WORD, name) and name.lower() not in KEYWORDS
    return name if plain else _quote(name, "`")


def format_level(level: Level) -> str:
    """Write a level or a class so that its type shows: `"10"`, `10`, `10.0`, `true`."""
    if isinstance(level, str):
        return _quote(level, '"')
    if isinstance(level, bool | np.bool_):
        return "true" if level else "false"
    return repr(float(level)) if isinstance(level, float | np.floating) else str(level)


def format_number(number: float) -> str:
    """Write the fewest digits that read back as the same float64."""
    digits, _, exponent = repr(float(number) + 0.0).partition("e")
    return digits.removesuffix(".0") + (f"e{int(exponent)}" if exponent else "")


def format_value(column: Column, number: float) -> str:
    """Write a value of a number column: as a date, if it is one and no digit is lost."""
    if column.date and -719_162 <= number < 2_932_896:  # the years 1 to 9999
        seconds = round(number * 86400)
        if seconds / 86400 == number:
            moment = (EPOCH + datetime.timedelta(seconds=seconds)).isoformat()
            return moment.removesuffix(":00").removesuffix("T00:00")
    return format_number(number)


def format_share(share: float) -> str:
    """Write a share as a percentage, which is 0% or 100% only if it is exactly that."""
    for digits in range(9):
        text = f"{100 * share:.{digits}f}"
        if float(text) not in (0, 100) or share in (0, 1):
            break
    return f"{text}%"


def format_input(net: Structure, term: Term) -> str:
    """Write what a term's weight multiplies: `age`, `[job = "clerk"]`, `[debt is missing]`."""
    name = format_name(net.columns[term.input.column].name)
    if isinstance(term.input, IsMissing):
        return f"[{name} is missing]"
    return f"[{name} = {_member(net, term)}]" if term.input.is_indicator else name


def _member(net: Structure, term: Term) -> str:
    if isinstance(term.input, IsLevel):
        return format_level(net.columns[term.input.column].levels[term.input.level])
    return format_number(term.input.code) if isinstance(term.input, IsCode) else "missing"


def _sum_pieces(net: Structure, terms: Sequence[Term]) -> list[str]:
    pieces: list[str] = []
    for term in terms:
        signs = ("+ ", "- ") if pieces else ("", "-")
        factor = "" if abs(term.weight) == 1 else f"{format_number(abs(term.weight))} * "
        pieces.append(signs[bool(term.weight < 0)] + factor + format_input(net, term))
    return pieces or ["0"]


def as_printed(net: Structure, condition: Condition) -> tuple[Plane, str]:
    """Return a condition's terms and threshold as they are printed, and the comparison."""
    index, fires = condition
    plane = net.planes[index]
    if plane.terms and plane.terms[0].weight < 0:
        return negated(plane), "<" if fires else ">="
    return plane, ">" if fires else "<="


def condition_pieces(net: Structure, condition: Condition) -> list[str]:
    """Write a condition as pieces between which a line may break."""
    index, fires = condition
    if not is_level_set(net.planes[index]):
        (terms, threshold), comparison = as_printed(net, condition)
        limit = format_number(threshold)
        if len(terms) == 1 and isinstance(terms[0].input, Value) and terms[0].weight == 1:
            limit = format_value(net.columns[terms[0].input.column], threshold)
        *pieces, last = _sum_pieces(net, terms)
        return [*pieces, f"{last} {comparison} {limit}"]
    terms = net.planes[index].terms
    column = net.columns[terms[0].input.column]
    name = format_name(column.name)
    members = [_member(net, term) for term in terms]
    if members == ["missing"]:
        return [f"{name} is missing" if fires else f"{name} is not missing"]
    if len(members) == 1:
        return [f"{name} {'=' if fires else '!='} {members[0]}"]
    members[0] = f"{name} {'in' if fires else 'not in'} {{{members[0]}"
    return [*(f"{member}," for member in members[:-1]), members[-1] + "}"]


def format_condition(net: Structure, condition: Condition) -> str:
    """Write one side of a plane: `age <= 24.5`, `job in {"clerk", "nurse"}`."""
    return " ".join(condition_pieces(net, condition))


def format_conditions(net: Structure, conditions: Sequence[Condition]) -> str:
    """Write conditions joined by `and`."""
    return " and ".join(format_condition(net, condition) for condition in conditions)


def outcome_pieces(net: Structure, region: Region) -> list[str]:
    """Write a region's class or points as pieces between which a line may break."""
    if not net.gives_scores:
        return [format_level(net.classes[region.outcome.index])]
    votes = [
        f"{part.constant:+g}"
        + (f" for {format_level(net.classes[part.output])}" if net.classes else "")
        for part in region.outcome.sums
    ]
    return [*(f"{vote}," for vote in votes[:-1]), *votes[-1:]] or ["no points"]


def format_outcome(net: Structure, region: Region) -> str:
    """Write what a region says: `"declined"`, or `+2 for "declined"` in a `vote` net."""
    return " ".join(outcome_pieces(net, region))


def format_support(net: Structure, region: Region) -> str:
    """Write `412 rows, 93% right`, as far as it is known."""
    facts = []
    if region.support is not None:
        rows = f"{region.support:,.0f}" if region.support >= 100 else f"{region.support:.3g}"
        facts.append("1 row" if rows == "1" else f"{rows} rows")
    if region.precision is not None and region.support != 0:
        label = format_level(net.classes[net.favoured_class(region)])
        meaning = "right" if net.combine == "first" else label
        facts.append(f"{format_share(region.precision)} {meaning}")
    return ", ".join(facts)


def format_rule(net: Structure, number: int) -> str:
    """Write one whole rule on one line, without its number. Rule 0 is the default."""
    region = net.numbered_region(number)
    outcome = format_outcome(net, region)
    if number == 0:
        return f"{'otherwise' if net.combine == 'first' else 'base'} {outcome}"
    if not region.conditions:
        return f"{outcome} always"
    return f"{outcome} if {format_conditions(net, region.conditions)}"
