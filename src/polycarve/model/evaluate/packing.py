"""A net as flat tables, which the kernel walks through.

The kernel keeps a vector for each used column and a spare one, then one for each input that is not
just a column's value, and then one for each sum that planes have. A slot is a position among those.
"""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import rule_labels
from polycarve.model.parts import Region, Structure
from polycarve.model.terms import Input, IsCode, IsLevel, IsMissing, Rank, Term, Value

VALUE, RANK, MISSING, EQUAL = range(4)  # the kinds of input
BLOCK = 32  # rows at a time: a vector then fills half of the registers of AVX2
ALL_ROWS = 2**BLOCK - 1  # a set of a block's rows is an integer with a bit for each
_NO_LIMITS = -math.inf, math.inf


def _record(wholes: str, reals: str = "") -> np.dtype:
    # Unsigned, since Numba checks every signed index for counting from the end.
    fields = [(name, np.uint32) for name in wholes.split()]
    return np.dtype(fields + [(name, np.float64) for name in reals.split()], align=True)


class PackedNet(NamedTuple):
    """The tables of a net. Each `end` is where a part's items end in their own table."""

    columns: Any = _record("required", "fill low high")  # held within the limits as they are copied
    inputs: Any = _record("column kind codes_start codes_end", "constant low high")
    codes: Any = np.dtype(np.float64)
    terms: Any = _record("slot", "weight")  # first those of the planes, then those of the sums
    plane_sums: Any = np.dtype(np.uint32)  # where the terms of each end
    tests: Any = _record("plane slot", "threshold")
    ramps: Any = _record("slot above", "threshold weight")
    steps: Any = _record("slot", "threshold above below")  # the points on each side
    sums: Any = _record(
        "rule output terms_start terms_end ramps_start ramps_end steps_start steps_end", "constant"
    )
    # A node is a set of rows: its parent's, on one side of a plane. Node 0 has all rows, and is not
    # listed. `flip` has every bit set for the side that does not fire.
    nodes: Any = _record("parent plane flip")
    rules: Any = _record("number label node")


def pack(net: Structure, every_rule: bool) -> PackedNet:
    """Return a net's tables. Ordered rules end with the default; in a `vote` net it comes first.

    Unless `every_rule` and plane is asked for, a step is added right after the sum before it,
    which is five times quicker than as a rule, and only the planes that rules need are tested.
    """
    tables = PackedNet._make([] for _ in PackedNet._fields)
    slots = _pack_inputs(net, tables)

    def add_terms(new: Iterable[Term]) -> int:
        tables.terms.extend((slots[source], weight) for source, weight in new)
        return len(tables.terms)

    known: dict[tuple[Term, ...], int] = {(Term(s, 1.0),): slot for s, slot in slots.items()}
    for plane in net.planes:
        if plane.terms not in known:
            known[plane.terms] = len(tables.columns) + len(tables.inputs) + len(tables.plane_sums)
            tables.plane_sums.append(add_terms(plane.terms))
    planes = [(known[plane.terms], plane.threshold) for plane in net.planes]

    labels = np.zeros(len(net.regions) + 1, int) if net.gives_scores else rule_labels(net)
    rules, steps = _rules_and_steps(net, every_rule)
    nodes: dict[tuple[int, int, int], int] = {}  # rules that begin alike share them
    for position, (number, region) in enumerate(rules):
        node = 0
        for p, fires in region.conditions:
            node = nodes.setdefault((node, p, 0 if fires else ALL_ROWS), len(nodes) + 1)
        tables.rules.append((number, labels[number], node))
        for part in region.sums:
            term_span = len(tables.terms), add_terms(part.terms)
            first_ramp, first_step = len(tables.ramps), len(tables.steps)
            tables.ramps.extend(
                (planes[p][0], above, planes[p][1], weight) for p, weight, above in part.ramps
            )
            for step in steps.get((number, part.output), ()):
                (p, fires), points = step.conditions[0], step.sums[0].constant
                tables.steps.append((*planes[p], *((points, 0.0) if fires else (0.0, points))))
            spans = *term_span, first_ramp, len(tables.ramps), first_step, len(tables.steps)
            tables.sums.append((position, part.output, *spans, part.constant + 0.0))
    tables.nodes.extend(nodes)
    tested = range(len(planes)) if every_rule else sorted({p for _, p, _ in nodes})
    tables.tests.extend((p, *planes[p]) for p in tested)
    return PackedNet._make(map(np.array, tables, PackedNet()))


def _rules_and_steps(
    net: Structure, every_rule: bool
) -> tuple[list[tuple[int, Region]], dict[tuple[int, int], list[Region]]]:
    """Return the rules with their numbers, and the steps that follow each rule's sum of an output.

    A step is a vote with one condition and one constant.
    """
    numbered = list(enumerate(net.numbered_regions))
    if net.is_ordered:
        return [*numbered[1:], numbered[0]], {}
    rules: list[tuple[int, Region]] = []
    steps: dict[tuple[int, int], list[Region]] = {}
    latest: dict[int, int] = {}  # for each output, the last rule that gives it a sum
    for number, region in numbered:
        is_step = region.is_constant and len(region.conditions) == len(region.sums) == 1
        if is_step and not every_rule and (output := region.sums[0].output) in latest:
            steps.setdefault((latest[output], output), []).append(region)
        else:
            rules.append((number, region))
            latest |= {part.output: number for part in region.sums}
    return rules, steps


def _pack_inputs(net: Structure, tables: PackedNet) -> dict[Input, int]:
    """Fill the tables of columns, inputs and codes, and return each input's slot."""
    slots: dict[Input, int] = {}
    place = {j: k for k, j in enumerate(net.used_columns)}
    for j in net.used_columns:
        column, limits = net.columns[j], _NO_LIMITS
        if column.kind == "number" and not column.special:  # no input needs the cell as it came
            slots[Value(j)], limits = place[j], column.limits or limits
        tables.columns.append((column.required, column.fill, *limits))
    tables.columns.append((False, 0.0, *_NO_LIMITS))
    for source in (source for source in net.inputs if source not in slots):
        column, first_code = net.columns[source.column], len(tables.codes)
        if isinstance(source, IsLevel | IsCode):
            kind, constant = EQUAL, source.cell
        elif isinstance(source, IsMissing | Rank):
            kind, constant = RANK if isinstance(source, Rank) else MISSING, column.fill
        else:
            kind, constant = VALUE, column.fill
            tables.codes.extend(column.special)
        slots[source] = len(tables.columns) + len(tables.inputs)
        codes, limits = (first_code, len(tables.codes)), column.limits or _NO_LIMITS
        tables.inputs.append((place[source.column], kind, *codes, constant, *limits))
    return slots
