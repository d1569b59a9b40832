"""How a sum, a condition, an outcome and a rule are written.

What these functions print is what the evaluator computes, and `parse_rules` reads it back.
A phrase is a list of pieces, between which a line may break.
"""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

from polycarve.model.outcomes import Label, Ramp, Sum
from polycarve.model.parts import Region, Structure
from polycarve.model.planes import is_level_set, negated
from polycarve.model.terms import Condition, Input, IsCode, IsLevel, Plane, Rank, Term, Value
from polycarve.model.text.spelling import (
    format_level,
    format_name,
    format_number,
    format_share,
    format_signed,
    format_value,
)
from polycarve.tables.schema import Column

Phrase = list[str]
Names = Mapping[tuple[Term, ...], str]  # of the long sums that are printed once
NO_NAMES: Names = MappingProxyType({})


def joined(phrases: Sequence[Phrase], mark: str = ",") -> list[Phrase]:
    """Put a mark after each phrase but the last."""
    return [*([*phrase[:-1], phrase[-1] + mark] for phrase in phrases[:-1]), *phrases[-1:]]


def format_member(net: Structure, source: Input) -> str:
    """Write the level or the code that an indicator looks for, or `missing`."""
    if isinstance(source, IsLevel):
        return format_level(net.columns[source.column].levels[source.level])
    return format_number(source.code) if isinstance(source, IsCode) else "missing"


def level_at(column: Column, rank: float) -> str | None:
    """Write the ordered level at a position, if there is one."""
    whole = rank % 1 == 0 and 0 <= rank < len(column.levels)
    return format_level(column.levels[int(rank)]) if whole else None


def format_input(net: Structure, term: Term) -> str:
    """Write what a weight multiplies: `age`, `rank(grade)`, `[job = "clerk"]`, `[x is missing]`."""
    name = format_name(net.columns[term.input.column].name)
    if not term.input.is_indicator:
        return f"rank({name})" if isinstance(term.input, Rank) else name
    member = format_member(net, term.input)
    return f"[{name} {'is' if member == 'missing' else '='} {member}]"


def _product(weight: float, factor: str, first: bool) -> str:
    sign = ("-" if weight < 0 else "") if first else ("- " if weight < 0 else "+ ")
    return sign + ("" if abs(weight) == 1 else f"{format_number(abs(weight))} * ") + factor


def sum_pieces(
    net: Structure, terms: tuple[Term, ...], names: Names = NO_NAMES, first: bool = True
) -> Phrase:
    """Write terms, or their name. Unless they come `first`, they begin with their sign."""
    if names and len(terms) > 1:
        for sign, key in (1, terms), (-1, negated(Plane(terms, 0)).terms):
            if key in names:
                return [_product(sign, names[key], first)]
    pieces = [
        _product(t.weight, format_input(net, t), first and not k) for k, t in enumerate(terms)
    ]
    return pieces or ["0"] * first


def as_printed(net: Structure, condition: Condition) -> tuple[Plane, str]:
    """Return a condition's terms and threshold as they are printed, and the comparison."""
    index, fires = condition
    plane = net.planes[index]
    if plane.terms and plane.terms[0].weight < 0:
        return negated(plane), "<" if fires else ">="
    return plane, ">" if fires else "<="


def lone_input(terms: Sequence[Term]) -> Input | None:
    """Return the input of a sum that is just one number or one rank."""
    lone = len(terms) == 1 and terms[0].weight == 1 and not terms[0].input.is_indicator
    return terms[0].input if lone else None


def condition_pieces(net: Structure, condition: Condition, names: Names = NO_NAMES) -> Phrase:
    """Write one side of a plane."""
    index, fires = condition
    plane = net.planes[index]
    if is_level_set(plane):
        return _membership(net, plane.terms, fires)
    if isinstance(source := lone_input(plane.terms), Rank):
        column = net.columns[source.column]
        level = level_at(column, plane.threshold + (0.5 if fires else -0.5))
        if level and plane.threshold % 1 == 0.5:
            return [f"{format_name(column.name)} {'>=' if fires else '<='} {level}"]
    (terms, threshold), comparison = as_printed(net, condition)
    *pieces, last = sum_pieces(net, terms, names)
    return [*pieces, f"{last} {comparison} {_format_threshold(net, terms, threshold)}"]


def _format_threshold(net: Structure, terms: Sequence[Term], threshold: float) -> str:
    if isinstance(source := lone_input(terms), Value):
        return format_value(net.columns[source.column], threshold)
    return format_number(threshold)


def _membership(net: Structure, terms: Sequence[Term], fires: bool) -> Phrase:
    name = format_name(net.columns[terms[0].input.column].name)
    members = [format_member(net, term.input) for term in terms]
    if members == ["missing"]:
        return [f"{name} is missing" if fires else f"{name} is not missing"]
    if len(members) == 1:
        return [f"{name} {'=' if fires else '!='} {members[0]}"]
    members[0] = f"{name} {'in' if fires else 'not in'} {{{members[0]}"
    return [*(f"{member}," for member in members[:-1]), members[-1] + "}"]


def format_condition(net: Structure, condition: Condition) -> str:
    """Write one side of a plane: `age <= 24.5`, `job in {"clerk", "nurse"}`, `grade >= "C"`."""
    return " ".join(condition_pieces(net, condition))


def format_conditions(net: Structure, conditions: Sequence[Condition]) -> str:
    """Write conditions joined by `and`."""
    return " and ".join(format_condition(net, condition) for condition in conditions)


def _excess_pieces(net: Structure, ramp: Ramp, names: Names) -> Phrase:
    """Write `max(0, sum - threshold)`, or `max(0, threshold - sum)`."""
    terms, threshold = plane = net.planes[ramp.plane]
    if ramp.above:
        pieces = sum_pieces(net, terms, names)
        if threshold or not terms:
            shown = _format_threshold(net, terms, abs(threshold))
            pieces[-1] += f" {'+' if threshold < 0 else '-'} {shown}"
    else:
        opposite = sum_pieces(net, negated(plane).terms, names, first=False)
        pieces = [_format_threshold(net, terms, threshold), *opposite]
    pieces[0] = f"max(0, {pieces[0]}"
    return [*pieces[:-1], pieces[-1] + ")"]


def formula_phrases(net: Structure, part: Sum, names: Names = NO_NAMES) -> list[Phrase]:
    """Write a sum as a formula that begins with a number: `+18 - 0.5 * age`."""
    factors = [(term.weight, [format_input(net, term)]) for term in part.terms]
    factors += ((ramp.weight, _excess_pieces(net, ramp, names)) for ramp in part.ramps)
    number = format_number if net.is_regressor and net.is_ordered else format_signed
    phrases = [[number(part.constant)]] if part.constant or not factors else []
    for weight, (factor, *rest) in factors:
        product = _product(weight, factor, False) if phrases else f"{number(weight)} * {factor}"
        phrases.append([product, *rest])
    return phrases


def outcome_phrases(
    net: Structure, region: Region, names: Names = NO_NAMES, implied: int | None = None
) -> list[Phrase]:
    """Write a region's class or points. The class at the position `implied` goes unnamed."""
    if isinstance(region.outcome, Label):
        return [[format_level(net.classes[region.outcome.index])]]
    phrases: list[Phrase] = []
    for part in region.sums:
        if phrases:
            phrases[-1][-1] += ","
            phrases += [] if region.is_constant else [[]]
        phrases += formula_phrases(net, part, names)
        if net.classes and part.output != implied:
            phrases[-1][-1] += f" for {format_level(net.classes[part.output])}"
    return phrases or [["0" if net.is_regressor else "no points" if implied is None else "+0"]]


def format_outcome(net: Structure, region: Region) -> str:
    """Write what a region gives: `"declined"`, `+2 for "declined"`, or `+40 + 3 * area`."""
    return " ".join(piece for phrase in outcome_phrases(net, region) for piece in phrase)


def format_rows(support: float) -> str:
    """Write `412 rows`."""
    rows = f"{support:,.0f}" if support >= 100 else f"{support:.3g}"
    return "1 row" if rows == "1" else f"{rows} rows"


def format_support(net: Structure, region: Region) -> str:
    """Write `412 rows, 93% right`, or `412 rows, 61% "bad"` for scores, as far as it is known."""
    facts = [] if region.support is None else [format_rows(region.support)]
    if region.precision is not None and region.support != 0 and net.classes:
        counted, share = net.favoured_class(region), region.precision
        if net.gives_scores and len(net.classes) == 2 and counted != net.positive:
            counted, share = net.positive, max(1 - share, 0)
        meaning = format_level(net.classes[counted]) if net.gives_scores else "right"
        facts.append(f"{format_share(share)} {meaning}")
    return ", ".join(facts)


def format_rule(net: Structure, number: int) -> str:
    """Write one whole rule on one line, without its number. Rule 0 is the default."""
    region = net.numbered_region(number)
    outcome = format_outcome(net, region)
    if number == 0:
        return f"{'otherwise' if net.is_ordered else 'base'} {outcome}"
    if not region.conditions:
        return f"{outcome} always"
    return f"{outcome} if {format_conditions(net, region.conditions)}"
