"""Reason codes in SQL.

Each column's points are added in the order of `model.contributions`, so that costs which tie in
Python tie here too, and go to the same column.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from polycarve.evaluation.reason_codes import LEAST_COST, ReasonCodes
from polycarve.export.lowering import Flag, Hinge, Number, Product, Result, lower, missing_flag
from polycarve.export.sql.answers import greatest
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.expressions import Expressions
from polycarve.export.sql.steps import BREAK, Steps, indented
from polycarve.model.contributions import deciding_columns

Share = tuple[int, str]  # a column's position, and points that it gets


def reason_steps(count: int) -> list[str]:
    """Name the steps that `write_reasons` needs after the ramps, in order."""
    return ["slopes", "rule", "costs", *(f"choice_{n}" for n in range(1, count + 1))]


def write_reasons(plan: ReasonCodes, count: int, dialect: Dialect, steps: Steps) -> list[str]:
    """Write the first `count` reasons, each of which is text or NULL."""
    if not plan.columns:
        return ["NULLIF('', '')"] * count  # a NULL whose type is text
    writer = Expressions(lower(plan.net), dialect, steps)
    costs, least = _costs(writer, plan), dialect.operand(LEAST_COST)
    texts = [_words(writer, j, *own) for j, own in zip(plan.columns, plan.words, strict=True)]
    worded = (f"WHEN {k} THEN {text}" for k, text in enumerate(texts, 1))
    wording = indented(BREAK + BREAK.join(worded))
    chosen: list[str] = []
    for n in range(1, count + 1):
        left = [
            f"CASE WHEN {k} IN ({', '.join(chosen)}) THEN 0 ELSE {cost} END" if chosen else cost
            for k, cost in enumerate(costs, 1)
        ]
        arms = [f"WHEN {cost} THEN {k}" for k, cost in enumerate([least, *left])]
        choice = indented(BREAK.join([f"CASE {greatest(writer, [least, *left])}", *arms]))
        chosen.append(steps.name(f"choice_{n}", f"choice_{n}", f"{choice}{BREAK}END"))
    return [f"CASE {choice}{wording}{BREAK}END" for choice in chosen]


def _words(writer: Expressions, j: int, present: str, absent: str) -> str:
    column, literal = writer.program.net.columns[j], writer.dialect.literal
    if present == absent:
        return literal(present)
    test = writer.columns.is_any([missing_flag(column, j), *(Flag(j, c) for c in column.special)])
    return f"CASE WHEN {test} THEN {literal(absent)} ELSE {literal(present)} END"


def _costs(writer: Expressions, plan: ReasonCodes) -> list[str]:
    program, zero = writer.program, writer.dialect.double(0)
    parts = defaultdict(list)
    for rule in range(len(program.results)):
        for j, share in _rule_shares(writer, rule):
            if program.is_ordered:
                numbers = writer.by_rule([str(number) for number in range(len(program.results))])
                deciding = writer.steps.name("rule", "deciding_rule", numbers)
                share = f"CASE {deciding} WHEN {rule} THEN {share} ELSE {zero} END"
            elif rule:
                holds = writer.steps.name("rule", f"rule_{rule}", writer.if_holds(rule, "1", "0"))
                share = f"CASE {holds} WHEN 1 THEN {share} ELSE {zero} END"
            parts[j].append(share)
    costs = []
    for j, baseline in zip(plan.columns, plan.baselines, strict=True):
        less = [writer.dialect.double(-baseline)] if baseline else []
        total = writer.sum(0, (), [*parts[j], *less])
        costs.append(writer.steps.name("costs", f"{writer.columns.words[j]}_cost", total))
    return costs


def _constant(result: Result) -> float:
    return result.totals[0].constant if result.totals else 0.0


def _rule_shares(writer: Expressions, rule: int) -> Iterator[Share]:
    """Yield what a rule gives each column where it applies."""
    program, net = writer.program, writer.program.net
    result = program.results[rule]
    constant = _constant(result) - (_constant(program.results[0]) if program.is_ordered else 0)
    if rule and constant:
        owners = deciding_columns(net, net.regions[rule - 1])
        yield from ((j, writer.dialect.double(constant / len(owners))) for j in owners)
    for product in (product for total in result.totals for product in total.products):
        if isinstance(product.operand, Hinge):
            yield from _ramp_shares(writer, product.weight, product.operand)
        else:
            yield product.operand.column, f"({writer.sum(0, [product])})"


def _ramp_shares(writer: Expressions, weight: float, hinge: Hinge) -> Iterator[Share]:
    """Divide a ramp's points among its columns, by how far each has moved from its fill."""
    dialect, number = writer.dialect, writer.dialect.operand
    plane = writer.program.planes[hinge.plane]
    inputs = [(w, x) for w, x in plane.products if not isinstance(x, Hinge)]
    owners = sorted({x.column for _, x in inputs}) or writer.program.net.used_columns
    points = f"({writer.sum(0, [Product(weight, hinge)])})"
    if len(owners) == 1 or not inputs:
        yield from (
            (j, points if len(owners) == 1 else f"{points} / {len(owners)}") for j in owners
        )
        return
    typical = [_typical(writer, x) for _, x in inputs]
    past = np.cumsum([w * usual for (w, _), usual in zip(inputs, typical, strict=True)])[-1]
    past = past - plane.threshold if hinge.above else plane.threshold - past
    moves = [
        f"{number(w)} * ({writer.operand(x)} - ({number(usual)}))"
        for (w, x), usual in zip(inputs, typical, strict=True)
    ]
    moved = writer.steps.name("ramps", f"moved_{hinge.plane + 1}", writer.sum(0, (), moves))
    gain, steepest = f"({points} - ({number(weight * max(past, 0))}))", abs(weight)
    ratio = f"{dialect.greatest}({gain} / {moved}, {number(-steepest)})"
    slope = (
        f"CASE WHEN {moved} = 0 THEN sign({gain}) * {dialect.double(steepest)}"
        f"{BREAK}  ELSE {dialect.least}({ratio}, {number(steepest)}) END"
    )
    slope = writer.steps.name("slopes", f"slope_{hinge.plane + 1}", slope)
    yield from ((j, f"({points} - {slope} * {moved}) / {len(owners)}") for j in owners)
    yield from ((x.column, f"{slope} * ({m})") for (_, x), m in zip(inputs, moves, strict=True))


def _typical(writer: Expressions, operand: Number | Flag) -> float:
    """Return an input where every number is at its fill, and no category has a level."""
    column = writer.program.net.columns[operand.column]
    if isinstance(operand, Flag):
        return float(column.kind == "number" and operand.value == column.fill)
    if operand.limits is None or operand.fill in operand.codes:
        return operand.fill
    return float(np.clip(operand.fill, *operand.limits))
