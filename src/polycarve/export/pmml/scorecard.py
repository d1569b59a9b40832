"""The `Scorecard` element: a characteristic for each column, whose points count against a row."""

import math
from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from polycarve.evaluation.reason_codes import LEAST_COST, ReasonCodes
from polycarve.export.cells import MISSING
from polycarve.export.formulas.flat import FlatFormulas
from polycarve.export.formulas.nodes import Formula, apply
from polycarve.export.formulas.shares import column_points
from polycarve.export.formulas.writing import Formulas
from polycarve.export.lowering import absent_flag, inclusive_form, lower
from polycarve.export.pmml.expressions import expression
from polycarve.export.pmml.fields import element, predicate, spellings
from polycarve.model.parts import Region, Structure
from polycarve.model.planes import columns_of, cut_point
from polycarve.model.terms import Value
from polycarve.tables.schema import UNSEEN, Column

_MOST_LEVELS = 1000  # that are listed as bins
_NEVER = 1e300  # a baseline that no points exceed

Bin = tuple[Element, float]  # a predicate, and an encoded cell that meets it and no earlier one


def scorecard(plan: ReasonCodes, flat: FlatFormulas, total: Formula) -> Element:
    """Return the element, and define the formulas that it reads. Its points add up to `total`."""
    net, formulas = plan.net, Formulas(lower(plan.net))
    costs = FlatFormulas(formulas.program, flat.cells, f"{flat.prefix}card ")
    parts = column_points(formulas).items()
    points = [costs.define(f"column {j + 1} points", apply("+", *own)) for j, own in parts]
    base = float(net.contributions(np.zeros((1, len(net.columns))), encoded=True).base[0])
    characteristics = []
    for k, (j, words) in enumerate(zip(plan.columns, plan.words, strict=True)):
        column = net.columns[j]
        if bins := _bins(net, j):
            attributes = list(_binned(plan, k, bins))
        else:
            absent = costs.define(f"column {j + 1} absent", absent_flag(net, j))
            score = element("ComplexPartialScore", expression(points[k]))
            attributes = [
                element(
                    "Attribute", predicate(absent.name, "equal", 1), score, reasonCode=words.absent
                ),
                element("Attribute", element("True"), score, reasonCode=words.present),
            ]
        # An engine also lists a column that costs exactly nothing, so the baseline is raised.
        facts = {"name": column.name, "baselineScore": plan.baselines[k] + LEAST_COST}
        characteristics.append(element("Characteristic", *attributes, **facts))
    if any(len(_tested(flat.program.net, region)) > 1 for region in flat.program.net.regions):
        # The reasons need not charge all of such a rule's points to its columns.
        rest = apply("-", total, costs.define("all columns", apply("+", base, *points)))
        attribute = element(
            "Attribute", element("True"), element("ComplexPartialScore", expression(rest))
        )
        facts = {"name": "(rest)", "reasonCode": "(rest)", "baselineScore": _NEVER}
        characteristics.append(element("Characteristic", attribute, **facts))
    flat.defined |= costs.defined
    return element(
        "Scorecard",
        element("Characteristics", *characteristics),
        functionName="regression",
        initialScore=base,
        useReasonCodes=True,
        reasonCodeAlgorithm="pointsAbove",
        baselineMethod="other",
    )


def _tested(net: Structure, region: Region) -> set[int]:
    return set(columns_of(term for p, _ in region.conditions for term in net.planes[p].terms))


def _has_only_steps(net: Structure, j: int) -> bool:
    """Say whether a column's points depend on it alone, and are constant between its cuts."""
    for region in net.numbered_regions:
        terms = [term for part in region.sums for term in part.terms]
        ramped = (net.planes[ramp.plane] for part in region.sums for ramp in part.ramps)
        if Value(j) in dict(terms) or any(j in columns_of(plane.terms) for plane in ramped):
            return False
        tested = _tested(net, region)
        if tested - {j} and j in {*tested, *columns_of(terms)}:
            return False
    return all(len(p.terms) == 1 for p in net.planes if Value(j) in dict(p.terms))


def _bins(net: Structure, j: int) -> list[Bin]:
    """Return a column's plain bins, which other scorecard tools can show, if it has any."""
    column = net.columns[j]
    if len(column.levels) > _MOST_LEVELS or not _has_only_steps(net, j):
        return []
    bins = [(element("SimplePredicate", field=column.name, operator="isMissing"), math.nan)]
    if column.kind == "category":
        return [*bins, *_level_bins(column), (element("True"), UNSEEN)]
    bins += ((predicate(column.name, "equal", code), code) for code in column.special)
    planes = (plane for plane in net.planes if dict(plane.terms).get(Value(j)))
    cuts = {cut_point(plane.terms[0].weight, plane.threshold) for plane in planes}
    for cut in sorted(filter(math.isfinite, cuts)):
        typed = inclusive_form(cut)
        test = ("lessOrEqual", cut) if typed is None else ("lessThan", typed)
        inside = math.nextafter(cut, -math.inf) if cut in column.special else cut
        bins.append((predicate(column.name, *test), inside))
    return [*bins, (element("True"), math.nextafter(math.inf, 0))]


def _level_bins(column: Column) -> Iterator[Bin]:
    tests: dict[int, list[Element]] = {}
    for cell, level in spellings(column).items():
        tests.setdefault(level, []).append(predicate(column.name, "equal", cell))
    tests.pop(MISSING, None)
    for level, own in tests.items():
        yield element("CompoundPredicate", *own, booleanOperator="or") if own[1:] else own[0], level


def _binned(plan: ReasonCodes, k: int, bins: list[Bin]) -> Iterator[Element]:
    """Give the bins of the `k`-th used column their points and reasons."""
    j, words = plan.columns[k], plan.words[k]
    rows = np.zeros((len(bins), len(plan.net.columns)))
    rows[:, j] = [cell for _, cell in bins]
    scores = plan.net.contributions(rows, encoded=True).points[:, k, 0].tolist()
    for (test, cell), score in zip(bins, scores, strict=True):
        is_absent = math.isnan(cell) or cell in plan.net.columns[j].special
        reason = words.absent if is_absent else words.present
        yield element("Attribute", test, partialScore=score, reasonCode=reason)
