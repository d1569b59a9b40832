"""A net as flat tables, which the kernel walks through.

The kernel keeps one vector for each input, and then one for each sum that planes have. A slot is a
position among those.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from polycarve.model.evaluate.plain import rule_labels
from polycarve.model.parts import Structure, shared_prefix
from polycarve.model.terms import Input, IsCode, IsLevel, IsMissing, Rank, Term

VALUE, RANK, MISSING, EQUAL = range(4)  # the kinds of input
BLOCK = 32  # rows at a time: a vector then fills half of the registers of AVX2
ALL_ROWS = 2**BLOCK - 1  # a set of a block's rows is an integer with a bit for each


def _record(wholes: str, reals: str = "") -> np.dtype:
    # Unsigned, since Numba checks every signed index for counting from the end.
    fields = [(name, np.uint32) for name in wholes.split()]
    return np.dtype(fields + [(name, np.float64) for name in reals.split()], align=True)


# `constant` is a fill, a level or a code. Each `end` is where the part's items end in their table.
_INPUT = _record("column kind codes_start codes_end", "constant low high")
_TERM = _record("slot", "weight")
_TEST = _record("plane slot", "threshold")
_RAMP = _record("slot above", "threshold weight")
_SUM = _record("output terms_start terms_end ramps_start ramps_end", "constant")
_CONDITION = _record("plane flip")  # `flip` has every bit set for the side that does not fire
_RULE = _record("number label shared conditions_end sums_end")


class PackedNet(NamedTuple):
    """The tables of a net. Ordered rules end with the default; in a `vote` net it comes first."""

    inputs: np.ndarray  # by column, which is a position in `used_columns`
    codes: np.ndarray
    terms: np.ndarray  # first those of the planes, and then those of the sums
    plane_sums: np.ndarray  # where the terms of each end
    tests: np.ndarray  # every plane; those that rules test come first
    ramps: np.ndarray
    sums: np.ndarray
    conditions: np.ndarray  # without the leading ones that a rule shares with the one before
    rules: np.ndarray


def pack(net: Structure) -> PackedNet:
    """Return a net's tables."""
    slots = {source: k for k, source in enumerate(sorted(net.inputs, key=lambda s: s.column))}
    inputs, codes = _inputs(net, slots)
    terms: list[tuple[int, float]] = []

    def add_terms(new: Iterable[Term]) -> int:
        terms.extend((slots[source], weight) for source, weight in new)
        return len(terms)

    known: dict[tuple[Term, ...], int] = {(Term(s, 1.0),): slot for s, slot in slots.items()}
    plane_sums: list[int] = []
    for plane in net.planes:
        if plane.terms not in known:
            known[plane.terms] = len(slots) + len(plane_sums)
            plane_sums.append(add_terms(plane.terms))
    sum_slots = [known[plane.terms] for plane in net.planes]
    order = dict.fromkeys([*net.tested_planes, *range(len(net.planes))])
    tests = [(p, sum_slots[p], net.planes[p].threshold) for p in order]

    numbers = [*range(1, len(net.regions) + 1)]
    labels = np.zeros(len(numbers) + 1, int) if net.gives_scores else rule_labels(net)
    ramps, sums, conditions, rules = [], [], [], []  # type: ignore[var-annotated]
    before = net.default
    for number in [*numbers, 0] if net.is_ordered else [0, *numbers]:
        region = net.numbered_region(number)
        shared = shared_prefix(before.conditions, region.conditions)
        conditions += (
            (plane, 0 if fires else ALL_ROWS) for plane, fires in region.conditions[shared:]
        )
        for part in region.sums:
            term_span, first_ramp = (len(terms), add_terms(part.terms)), len(ramps)
            ramps += ((sum_slots[p], up, net.planes[p].threshold, w) for p, w, up in part.ramps)
            sums.append((part.output, *term_span, first_ramp, len(ramps), part.constant + 0.0))
        rules.append((number, labels[number], shared, len(conditions), len(sums)))
        before = region
    tables = inputs, codes, terms, plane_sums, tests, ramps, sums, conditions, rules
    kinds = _INPUT, np.float64, _TERM, np.uint32, _TEST, _RAMP, _SUM, _CONDITION, _RULE
    return PackedNet._make(map(np.array, tables, kinds))  # type: ignore[arg-type]


def _inputs(net: Structure, sources: Iterable[Input]) -> tuple[list[tuple], list[float]]:
    used = {j: k for k, j in enumerate(net.used_columns)}
    inputs, codes = [], []  # type: ignore[var-annotated]
    for source in sources:
        column, first_code = net.columns[source.column], len(codes)
        if isinstance(source, IsLevel | IsCode):
            kind, constant = EQUAL, source.level if isinstance(source, IsLevel) else source.code
        elif isinstance(source, IsMissing | Rank):
            kind, constant = RANK if isinstance(source, Rank) else MISSING, column.fill
        else:
            kind, constant = VALUE, column.fill
            codes += column.special
        limits = column.limits or (-math.inf, math.inf)
        inputs.append((used[source.column], kind, first_code, len(codes), constant, *limits))
    return inputs, codes
