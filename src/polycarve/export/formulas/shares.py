"""Each column's points as a formula, divided as `model.contributions` divides them."""

from collections.abc import Iterator

import numpy as np

from polycarve.export.formulas.writing import Formula, Formulas, Named, apply
from polycarve.export.lowering import Hinge, Product
from polycarve.model.contributions import deciding_columns, typical_row
from polycarve.model.evaluate.plain import Reading
from polycarve.model.outcomes import Ramp

Share = tuple[int, Formula]  # a column's position, and points that it gets


def column_points(formulas: Formulas, output: int) -> list[Named]:
    """Return the points that each used column gives one output of a voting net."""
    net = formulas.net
    parts: dict[int, list[Formula]] = {j: [] for j in net.used_columns}
    typical = Reading(net, typical_row(net), np.arange(len(parts)))
    for rule, total in formulas.program.totals(output):
        shares: list[Share] = []
        if rule and total.constant:
            owners = deciding_columns(net, net.regions[rule - 1])
            shares += [(j, total.constant / len(owners)) for j in owners]
        for k, product in enumerate(total.products):
            if isinstance(product.operand, Hinge):
                shares += _ramp_shares(formulas, f"rule {rule} ramp {k}", product, typical)
            else:
                shares.append((product.operand.column, formulas.product(product)))
        for j, share in shares:
            parts[j].append(formulas.where_applied(rule, share))
    return [formulas.fold(f"column {j + 1} points", "+", own or [0.0]) for j, own in parts.items()]


def _ramp_shares(
    formulas: Formulas, name: str, product: Product, typical: Reading
) -> Iterator[Share]:
    """Divide a ramp's points among its columns, by how far each has moved from its fill."""
    weight, hinge = product
    assert isinstance(hinge, Hinge)
    terms, points = formulas.net.planes[hinge.plane].terms, formulas.product(product)
    owners = sorted({term.input.column for term in terms}) or formulas.net.used_columns
    if len(owners) == 1 or not terms:
        yield from ((j, apply("/", points, float(len(owners)))) for j in owners)
        return
    products = formulas.program.planes[hinge.plane].products
    moves = [
        apply("*", w, apply("-", formulas.operand(operand), float(typical.inputs[term.input][0])))
        for term, (w, operand) in zip(terms, products, strict=True)
    ]
    moved = formulas.fold(f"plane {hinge.plane + 1} moved", "+", moves)
    usual = weight * float(typical.excess(Ramp(hinge.plane, weight, hinge.above))[0])
    ratio = apply("/", apply("-", points, usual), moved)
    held = apply("min", apply("max", ratio, -abs(weight)), abs(weight))
    slope = formulas.define(f"{name} slope", apply("if", apply("=", moved, 0.0), 0.0, held))
    rest = apply("/", apply("-", points, apply("*", slope, moved)), float(len(owners)))
    yield from ((j, formulas.define(f"{name} rest", rest)) for j in owners)
    for term, move in zip(terms, moves, strict=True):
        yield term.input.column, apply("*", slope, move)
