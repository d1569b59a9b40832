"""The compiled evaluator, which gives the same bits as `plain.Reading`.

Rows go through in blocks, as the lanes of a vector, so that each row's sum keeps its order.
Nothing here is fused or reordered. A set of rows is an integer with a bit for each.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from polycarve import simd
from polycarve.jit import kernel
from polycarve.model.evaluate import packing, plain
from polycarve.model.evaluate.packing import MISSING, RANK, VALUE
from polycarve.model.evaluate.plain import Output
from polycarve.model.parts import Structure
from polycarve.simd import equals, lanes_above, maximum, minimum, only_in, where_above, where_equal

BLOCK = 32  # a vector then fills half of the registers of AVX2, and a sum stays in them
_ALL = 2**BLOCK - 1
_LINE = 8  # numbers in a cache line
_RULE, _LABEL, _POINTS, _MEMBERS, _SIDES = map(int, Output)

load, store, filled, gather = simd.accessors(simd.Vector(types.float64, BLOCK))
_part = register_jitable(_nrt=False, forceinline=True)  # counting references would be slow


class Compiled:
    """Runs one net through the kernel."""

    def __init__(self, net: Structure) -> None:
        self._tables = packing.pack(net)
        self._scores = net.n_outputs if net.gives_scores else 0
        self._settings = self._scores, net.is_ordered, net.positive, float(net.cutoff)
        self._slots = len(net.inputs) + len(net.planes) + self._scores + 1
        depth = max((len(region.conditions) for region in net.regions), default=0)
        self._sets = len(net.planes) + depth + 1 + len(net.regions).bit_length() + 10
        self._widths = 1, 1, net.n_outputs, len(net.regions), len(net.planes)

    def run(self, X: np.ndarray, places: np.ndarray, wanted: Output) -> np.ndarray | None:
        """Return an output for a contiguous float64 matrix, or None if a cell is infinite.

        `places` gives the matrix's column for each used column of the net.
        """
        rows, width = X.shape
        blocks, count = -(-rows // BLOCK), self._widths[wanted]
        as_sets = wanted >= _MEMBERS
        out = np.empty((count, blocks if as_sets else blocks * BLOCK))
        cells = X.ravel("K").view()
        cells.flags.writeable = False  # one compiled version serves both kinds of array
        steps = (width, 1) if X.flags.c_contiguous else (1, rows)
        room = np.empty(self._slots * BLOCK + _LINE), np.empty(self._sets, np.int64)
        arguments = cells, rows, *steps, places, int(wanted), *self._settings, *room, out
        if not _evaluate(*arguments, *self._tables):
            return None
        if as_sets:
            words = out.view(np.int64).astype("<u4").view(np.uint8)
            return np.unpackbits(words, axis=1, count=rows, bitorder="little").view(bool).T
        return out[:, :rows].T if wanted == _POINTS else out[0, :rows].view(np.int64)


@_part
def _all_finite(cells: np.ndarray, start: int, stop: int) -> bool:
    """Say whether no cell in a range is infinite. NaN is a missing cell, which is allowed."""
    infinite = False
    for i in range(np.uint64(start), np.uint64(stop)):
        infinite |= abs(cells[i]) == np.inf
    return not infinite


@_part
def _read(x: Any, source: Any, codes: np.ndarray, first_code: int) -> Any:
    """Return an input from its column's cells."""
    if source.kind == VALUE:
        number = where_equal(x, x, minimum(maximum(x, source.low), source.high), source.constant)
        for k in range(first_code, source.codes_end):
            number = where_equal(x, codes[k], source.constant, number)
        return number
    if source.kind == RANK:
        return where_above(x, -5e-324, x, source.constant)
    return where_equal(x, x, 0.0, 1.0) if source.kind == MISSING else equals(x, source.constant)


@_part
def _add_terms(total: Any, values: np.ndarray, terms: np.ndarray, start: int, end: int) -> Any:
    for t in range(np.uint64(start), np.uint64(end)):
        total = total + terms[t].weight * load(values, terms[t].slot)
    return total


@_part
def _sum(part: Any, values: np.ndarray, terms: np.ndarray, ramps: np.ndarray) -> Any:
    total = _add_terms(filled(part.constant), values, terms, part.terms_start, part.terms_end)
    for r in range(np.uint64(part.ramps_start), np.uint64(part.ramps_end)):
        ramp = ramps[r]
        if ramp.above:
            total = total + ramp.weight * maximum(load(values, ramp.slot) - ramp.threshold, 0.0)
        else:
            total = total + ramp.weight * maximum(ramp.threshold - load(values, ramp.slot), 0.0)
    return total


@_part
def _label(points: np.ndarray, classes: int, positive: int, cutoff: float, out: np.ndarray) -> None:
    if classes == 2:
        wins = lanes_above(load(points, positive) - load(points, 1 - positive), cutoff)
        for i in range(BLOCK):
            out[i] = (wins >> i & 1) ^ (1 - positive)
        return
    best, most = filled(0.0), load(points, 0)
    for k in range(1, classes):
        rival = load(points, k)
        best, most = where_above(rival, most, k, best), maximum(rival, most)
    store(points, 0, best)
    for i in range(BLOCK):
        out[i] = np.int32(points[i])


@kernel(uses=[simd, packing, plain], _nrt=False)
def _evaluate(
    cells: np.ndarray,
    rows: int,
    row_step: int,
    column_step: int,
    places: np.ndarray,
    wanted: int,
    n_scores: int,
    ordered: bool,
    positive: int,
    cutoff: float,
    values: np.ndarray,
    sets: np.ndarray,
    out: np.ndarray,
    inputs: np.ndarray,
    codes: np.ndarray,
    terms: np.ndarray,
    planes: np.ndarray,
    ramps: np.ndarray,
    sums: np.ndarray,
    conditions: np.ndarray,
    rules: np.ndarray,
) -> bool:
    """Run the tables of `Packed` over a flat matrix. Return False if a cell is infinite.

    `values` and `sets` are scratch arrays. `out` has a row for each output, and a column for each
    row of whole blocks; for members and sides, one for each block.
    """
    values = values[-np.int64(values.ctypes.data) // 8 % _LINE :]  # from the start of a cache line
    spare = len(inputs) + len(planes)
    points, wholes = values[(spare + 1) * BLOCK :], out.view(np.int64)
    # The answer of ordered rules is kept as a set of rows for each of its binary digits.
    digits, largest = 0, 0
    for r in range(len(rules)):
        largest |= rules[r].number if wanted == _RULE else rules[r].label
    while largest >> digits:
        digits += 1
    sides, answer, nested = sets, sets[len(planes) :], sets[len(planes) + digits :]
    nested[0] = _ALL
    scoring = n_scores > 0 and wanted in (_POINTS, _LABEL)
    width = len(cells) // max(rows, 1)
    # The next block is fetched a few lines at a time, so that memory works during the arithmetic.
    lines = min(width * BLOCK // _LINE // (len(inputs) + len(planes) + 1) + 1, 16)

    for block in range((rows + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        count, ahead = min(BLOCK, rows - start), (start + 2 * BLOCK) * width
        # As many cells as the block has; in row order, its own.
        if not _all_finite(cells, start * width, (start + count) * width):
            return False

        x, column, first_code = filled(0.0), -1, 0
        for slot in range(len(inputs)):
            source = inputs[slot]
            if source.column != column:
                column = source.column
                first = start * row_step + places[column] * column_step
                if count < BLOCK:
                    for i in range(BLOCK):
                        values[spare * BLOCK + i] = cells[first + min(i, count - 1) * row_step]
                    x = load(values, spare)
                elif row_step == 1:
                    x = load(cells[first:], 0)
                    for line in range(BLOCK // _LINE):
                        simd.prefetch(cells, first + 4 * BLOCK + line * _LINE)
                else:
                    x = gather(cells, first, row_step)
            store(values, slot, _read(x, source, codes, first_code))
            first_code = source.codes_end
            for _ in range(lines):
                simd.prefetch(cells, ahead)
                ahead += _LINE

        first_term = 0
        for p in range(len(planes)):
            plane = planes[p]
            if plane.slot >= len(inputs):
                total = _add_terms(filled(0.0), values, terms, first_term, plane.terms_end)
                store(values, plane.slot, total)
            if plane.tested or wanted == _SIDES:
                sides[p] = lanes_above(load(values, plane.slot), plane.threshold)
            if wanted == _SIDES:
                wholes[p, block] = sides[p]
            first_term = plane.terms_end
            for _ in range(lines):
                simd.prefetch(cells, ahead)
                ahead += _LINE

        for k in range(n_scores):
            store(points, k, 0.0)
        for digit in range(digits):
            answer[digit] = 0
        left, first_condition, first_sum = _ALL, 0, 0
        for r in range(len(rules)):
            rule = rules[r]
            depth = rule.shared
            for c in range(np.uint64(first_condition), np.uint64(rule.conditions_end)):
                side = sides[np.uint64(conditions[c].plane)] ^ conditions[c].flip
                nested[np.uint64(depth + 1)] = nested[np.uint64(depth)] & side
                depth += 1
            inside = nested[np.uint64(depth)]
            if wanted == _MEMBERS and rule.number:
                wholes[rule.number - 1, block] = inside
            if ordered:
                inside, left = inside & left, left & ~inside
                given = rule.number if wanted == _RULE else rule.label
                for digit in range(digits):
                    answer[digit] |= inside & -(given >> digit & 1)
            for s in range(first_sum, rule.sums_end if scoring and inside else 0):
                gained = only_in(inside, _sum(sums[s], values, terms, ramps))
                store(points, sums[s].output, load(points, sums[s].output) + gained)
            first_condition, first_sum = rule.conditions_end, rule.sums_end

        if wanted == _POINTS:
            for k in range(n_scores):
                store(out[k], block, load(points, k))
        elif scoring:
            _label(points, n_scores, positive, cutoff, wholes[0, start:])
        elif wanted <= _LABEL:
            given_rows = wholes[0, start:]
            store(out, block, 0.0)
            for digit in range(digits):
                with_digit = answer[digit]
                for i in range(BLOCK):
                    given_rows[i] |= (with_digit >> i & 1) << digit
    return True
