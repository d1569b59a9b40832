"""Each column's points as a formula.

They are divided and added in the order of `model.contributions`, so that reasons whose costs tie
in Python tie here too, and go to the same column.
"""

from collections.abc import Iterator

import numpy as np

from polycarve.export.formulas.nodes import Case, Formula, Step, apply, choose
from polycarve.export.formulas.writing import Formulas
from polycarve.export.lowering import Flag, Hinge, Number, Product, Program
from polycarve.model.contributions import deciding_columns

STAGES = ("moves", "slopes", "rule")  # of the steps here, in order
Share = tuple[int, Formula]  # a column's position, and points that it gets


def column_points(formulas: Formulas, output: int = 0) -> dict[int, list[Formula]]:
    """Return the parts that add up to each used column's points for one output."""
    program, net = formulas.program, formulas.net
    parts: dict[int, list[Formula]] = {j: [] for j in net.used_columns}
    constants, totals = net.rule_constants()[:, output].tolist(), dict(program.totals(output))
    for rule, constant in enumerate(constants):
        constant -= constants[0] if program.is_ordered else 0
        shares: list[Share] = []
        if rule and constant:
            owners = deciding_columns(net, net.regions[rule - 1])
            shares += [(j, constant / len(owners)) for j in owners]
        for k, product in enumerate(totals[rule].products if rule in totals else ()):
            if isinstance(product.operand, Hinge):
                name = f"rule {rule} ramp {k}"
                shares += _ramp_shares(program, name, product.weight, product.operand)
            else:
                shares.append((product.operand.column, product))
        applies = _applies(formulas, rule)
        for j, share in shares:
            parts[j].append(choose(applies, share) if applies else share)
    return parts


def _applies(formulas: Formulas, rule: int) -> Formula | None:
    """Test whether a row gets a rule's outcome. None if every row does."""
    if formulas.program.is_ordered:
        return apply("=", formulas.rule, rule)
    if not rule:
        return None
    return apply("=", Step("rule", f"rule {rule} applies", choose(formulas.holds(rule), 1, 0)), 1)


def _ramp_shares(program: Program, name: str, weight: float, hinge: Hinge) -> Iterator[Share]:
    """Divide a ramp's points among its columns, by how far each has moved from its fill."""
    plane, points = program.planes[hinge.plane], Product(weight, hinge)
    inputs = [(w, x, _typical(program, x)) for w, x in plane.products if not isinstance(x, Hinge)]
    owners = sorted({x.column for _, x, _ in inputs}) or program.net.used_columns
    if len(owners) == 1 or not inputs:
        share = points if len(owners) == 1 else apply("/", points, float(len(owners)))
        yield from ((j, share) for j in owners)
        return
    past = float(np.cumsum([w * usual for w, _, usual in inputs])[-1]) - plane.threshold
    gain = apply("-", points, weight * max(past if hinge.above else -past, 0.0))
    moves = [(x.column, apply("*", w, apply("-", x, usual))) for w, x, usual in inputs]
    moved = Step("moves", f"plane {hinge.plane + 1} moved", apply("+", *(m for _, m in moves)))
    steepest = abs(weight)
    ratio = apply("min", apply("max", apply("/", gain, moved), -steepest), steepest)
    unmoved = Case([(apply(">", gain, 0.0), steepest), (apply("<", gain, 0.0), -steepest)], 0.0)
    slope = Step("slopes", f"{name} slope", choose(apply("=", moved, 0.0), unmoved, ratio))
    rest = apply("/", apply("-", points, apply("*", slope, moved)), float(len(owners)))
    yield from ((j, rest) for j in owners)
    yield from ((j, apply("*", slope, move)) for j, move in moves)


def _typical(program: Program, operand: Number | Flag) -> float:
    """Return an input where every number is at its fill, and no category has a level."""
    column = program.net.columns[operand.column]
    if isinstance(operand, Flag):
        return float(column.kind == "number" and operand.value == column.fill)
    if operand.limits is None or operand.fill in operand.codes:
        return operand.fill
    return float(np.clip(operand.fill, *operand.limits))
