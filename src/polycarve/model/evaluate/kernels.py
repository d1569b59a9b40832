"""The compiled evaluator, which gives the same bits as `plain.Stages`.

Rows go through in blocks, as the lanes of a vector, so that each row's sum keeps its order.
Nothing here is fused or reordered.
"""

from typing import Any

import numpy as np
from numba import types
from numba.extending import register_jitable

from polycarve import simd
from polycarve.jit import kernel
from polycarve.model.evaluate import packing, plain
from polycarve.model.evaluate.packing import ALL_ROWS, BLOCK, MISSING, RANK, VALUE, PackedNet
from polycarve.model.evaluate.plain import RowOutput
from polycarve.model.parts import Structure
from polycarve.simd import LINE, lanes_above, maximum, minimum, only_in, where_above, where_equal

_LINES = BLOCK // LINE
_LARGEST = np.finfo(np.float64).max
_AHEAD = 2  # blocks from the one in work to the one that is being fetched
_RULE, _LABEL, _POINTS, _MEMBERS, _SIDES = map(int, RowOutput)

load, store, filled = simd.accessors(simd.Vector(types.float64, BLOCK))
load_line, store_line, filled_line = simd.accessors(simd.Vector(types.float64, LINE))
_part = register_jitable(_nrt=False, forceinline=True)  # counting references would be slow


class Compiled:
    """Runs one net through the kernel."""

    def __init__(self, net: Structure) -> None:
        self._net = net
        self._tables: dict[bool, PackedNet] = {}
        scores = net.n_outputs if net.gives_scores else 0
        self._settings = scores, net.is_ordered, net.positive, float(net.cutoff)
        self._slots = len(net.used_columns) + 1 + len(net.inputs) + len(net.planes) + scores
        self._sets = len(net.planes) + 2 + sum(len(r.conditions) + 1 for r in net.regions)
        self._widths = 1, 1, net.n_outputs, len(net.regions), len(net.planes)

    def run(self, X: np.ndarray, places: np.ndarray, wanted: RowOutput) -> np.ndarray | None:
        """Return an output for a contiguous float64 matrix, of shape (rows, any).

        `places` gives the matrix's column for each used column of the net. The result is None if a
        cell is infinite, or if a required one is missing.
        """
        rows, width = X.shape
        blocks, as_sets = -(-rows // BLOCK), wanted >= _MEMBERS
        if as_sets not in self._tables:
            self._tables[as_sets] = packing.pack(self._net, every_rule=as_sets)
        out = np.empty((self._widths[wanted], blocks if as_sets else blocks * BLOCK))
        cells = X.ravel("K").view()
        cells.flags.writeable = False  # one compiled version serves both kinds of array
        strides = (width, 1) if X.flags.c_contiguous else (1, rows)
        room = np.empty(self._slots * BLOCK + LINE), np.empty(self._sets, np.int64)
        arguments = cells, rows, *strides, places, int(wanted), len(self._net.planes)
        if not _evaluate(*arguments, *self._settings, *room, out, *self._tables[as_sets]):
            return None
        if as_sets:
            words = out.view(np.int64).astype("<u4").view(np.uint8)
            return np.unpackbits(words, axis=1, count=rows, bitorder="little").view(bool).T
        return out[:, :rows].T if wanted == _POINTS else out[0, :rows].view(np.int64)


@_part
def _all_finite(cells: np.ndarray, first: int, jump: int, count: int) -> bool:
    """Say whether some vectors, `jump` cells apart, have a finite sum and so no missing cell."""
    total = filled(0.0)
    for at in range(first, first + count * jump, jump):
        total = total + load(cells[np.uint64(at) :], 0)
        # In column order, there are more streams than the processor follows by itself.
        for line in range(_LINES if jump > BLOCK else 0):
            simd.prefetch(cells, at + _AHEAD * BLOCK + line * LINE)
    return lanes_above(total * 0.0, -1.0) == ALL_ROWS


@_part
def _any_infinite(cells: np.ndarray, first: int, jump: int, count: int) -> bool:
    """Say whether the same vectors hold infinity. NaN is a missing cell, which is allowed."""
    high = low = filled_line(0.0)
    for at in range(first, first + count * jump, jump):
        own_high = own_low = filled_line(0.0)  # so that no vector waits for the one before
        for line in range(_LINES):
            x = load_line(cells[np.uint64(at) :], line)
            own_high, own_low = maximum(x, own_high), minimum(x, own_low)
        high, low = maximum(own_high, high), minimum(own_low, low)
    return lanes_above(maximum(high, 0.0 - low), _LARGEST) != 0


@_part
def _fetch(cells: np.ndarray, ahead: int, stride: int) -> int:
    """Ask for two places of a later block, and return the place after them."""
    simd.prefetch(cells, ahead)
    simd.prefetch(cells, ahead + stride)
    return ahead + 2 * stride


@_part
def _held(x: Any, low: float, high: float) -> Any:
    """Hold numbers within limits. NaN stays NaN."""
    return minimum(high, maximum(low, x))


@_part
def _read(values: np.ndarray, source: Any, codes: np.ndarray, slot: int) -> None:
    """Store an input of a block. It goes a line at a time, or else AVX2 runs out of registers."""
    start, to, constant = source.column * _LINES, slot * _LINES, source.constant
    if source.kind == VALUE:
        low, high = source.low, source.high
        for k in range(_LINES):
            x = load_line(values, start + k)
            store_line(values, to + k, where_equal(x, x, _held(x, low, high), constant))
        for c in range(source.codes_start, source.codes_end):
            for k in range(_LINES):
                x, number = load_line(values, start + k), load_line(values, to + k)
                store_line(values, to + k, where_equal(x, codes[c], constant, number))
    elif source.kind == RANK:
        for k in range(_LINES):
            x = load_line(values, start + k)
            store_line(values, to + k, where_above(x, -5e-324, x, constant))
    elif source.kind == MISSING:
        for k in range(_LINES):
            x = load_line(values, start + k)
            store_line(values, to + k, where_equal(x, x, 0.0, 1.0))
    else:
        for k in range(_LINES):
            store_line(values, to + k, simd.equals(load_line(values, start + k), constant))


@_part
def _rows_above(values: np.ndarray, slot: int, threshold: float) -> int:
    """Return the set of the rows whose value is above a threshold. Line by line is quickest."""
    rows = 0
    for k in range(_LINES):
        rows |= lanes_above(load_line(values, slot * _LINES + k), threshold) << k * LINE
    return rows


@_part
def _fill_gaps(values: np.ndarray, columns: np.ndarray) -> bool:
    """Put each column's fill in its missing cells. Return False if a required cell is missing."""
    for k in range(len(columns) - 1):
        if columns[k].required and _rows_above(values, k, -np.inf) != ALL_ROWS:
            return False
        for line in range(k * _LINES, (k + 1) * _LINES):
            x = load_line(values, line)
            store_line(values, line, where_equal(x, x, x, columns[k].fill))
    return True


@_part
def _add_terms(total: Any, values: np.ndarray, terms: np.ndarray, start: int, end: int) -> Any:
    for t in range(np.uint64(start), np.uint64(end)):
        total = total + terms[t].weight * load(values, terms[t].slot)
    return total


@_part
def _winners(points: np.ndarray, classes: int, positive: int, cutoff: float) -> Any:
    if classes == 2:
        lead = load(points, positive) - load(points, 1 - positive)
        return where_above(lead, cutoff, positive, 1 - positive)
    for line in range(_LINES):
        best, most = filled_line(0.0), load_line(points, line)
        for k in range(1, classes):
            rival = load_line(points, k * _LINES + line)
            best, most = where_above(rival, most, k, best), maximum(rival, most)
        store_line(points, line, best)
    return load(points, 0)


@_part
def _numbers(given: np.ndarray, rules: np.ndarray, digits: int, labels: bool) -> Any:
    """Return each row's rule number or label, from the rows that each ordered rule was given."""
    numbers = filled(0.0)
    for digit in range(digits):  # a set of rows for each binary digit
        ones = 0
        for r in range(len(rules)):
            answer = np.int64(rules[r].label if labels else rules[r].number)
            ones |= given[r] & -(answer >> digit & 1)
        numbers = numbers + only_in(ones, filled(1 << digit))
    return numbers


@kernel(uses=[simd, packing, plain], _nrt=False)
def _evaluate(
    cells: np.ndarray,
    rows: int,
    row_step: int,
    column_step: int,
    places: np.ndarray,
    wanted: int,
    n_planes: int,
    n_scores: int,
    ordered: bool,
    positive: int,
    cutoff: float,
    room: np.ndarray,
    sets: np.ndarray,
    out: np.ndarray,
    columns: np.ndarray,
    inputs: np.ndarray,
    codes: np.ndarray,
    terms: np.ndarray,
    plane_sums: np.ndarray,
    tests: np.ndarray,
    ramps: np.ndarray,
    steps: np.ndarray,
    sums: np.ndarray,
    nodes: np.ndarray,
    rules: np.ndarray,
) -> bool:
    """Run the tables of `PackedNet` over a flat matrix. Return False if a cell is refused.

    `room` and `sets` are scratch arrays. `out` has a row for each output, and a column for each
    row of whole blocks; for members and sides, one for each block.
    """
    values = room[-np.int64(room.ctypes.data) // 8 % LINE :]  # from the start of a cache line
    first_plane = len(columns) + len(inputs)
    points, wholes = values[(first_plane + len(plane_sums)) * BLOCK :], out.view(np.int64)
    digits, largest = 0, 0
    for r in range(len(rules)):
        largest |= rules[r].number if wanted == _RULE else rules[r].label
    while largest >> digits:
        digits += 1
    sides, given, inside = sets, sets[n_planes:], sets[n_planes + len(rules) :]
    inside[0] = ALL_ROWS
    scoring = n_scores > 0 and wanted in (_POINTS, _LABEL)
    width, used = len(cells) // max(rows, 1), len(places)
    # In row order, a later block is fetched bit by bit, so that memory works during the arithmetic.
    fetches = 2 * used + len(inputs) + len(plane_sums) + len(tests) + 1
    fetches += scoring * (len(ramps) + len(steps))
    stride = min(width * BLOCK // (2 * fetches) + 1, LINE) if row_step > 1 else 0
    jump = BLOCK if row_step > 1 else column_step  # between the `width` vectors of a block

    for block in range((rows + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        count, ahead = min(BLOCK, rows - start), (start + _AHEAD * BLOCK) * row_step
        is_last, first = start + BLOCK >= rows, start * row_step
        has_gaps = is_last or not _all_finite(cells, first, jump, width)
        if is_last:
            for row in range(count):
                for j in range(width):
                    if np.isinf(cells[np.uint64(first + row * row_step + j * column_step)]):
                        return False
        elif has_gaps and _any_infinite(cells, first, jump, width):
            return False

        k = 0
        while k < used:
            at = first + places[np.uint64(k)] * column_step
            low, high = columns[np.uint64(k)].low, columns[np.uint64(k)].high
            if is_last:
                for row in range(BLOCK):
                    values[k * BLOCK + row] = cells[at + min(row, count - 1) * row_step]
                store(values, k, _held(load(values, k), low, high))
            elif row_step == 1:
                store(values, k, _held(load(cells[np.uint64(at) :], 0), low, high))
            else:  # the next cell of each row comes along, and serves if it is the next column
                next_low, next_high = columns[np.uint64(k + 1)].low, columns[np.uint64(k + 1)].high
                for line in range(_LINES):
                    x, y = simd.unzip(cells, at + line * LINE * row_step, row_step)
                    store_line(values, k * _LINES + line, _held(x, low, high))
                    store_line(values, (k + 1) * _LINES + line, _held(y, next_low, next_high))
                    ahead = _fetch(cells, ahead, stride)
                if k + 1 < used and places[np.uint64(k + 1)] == places[np.uint64(k)] + 1:
                    k += 1
            k += 1
        for k in range(len(inputs)):
            _read(values, inputs[k], codes, len(columns) + k)
            ahead = _fetch(cells, ahead, stride)
        if has_gaps and not _fill_gaps(values, columns):
            return False

        first_term = 0
        for k in range(len(plane_sums)):
            # Adding to -0.0 changes nothing, so the compiler can leave that step out.
            total = _add_terms(filled(-0.0), values, terms, first_term, plane_sums[k])
            store(values, first_plane + k, total)
            first_term = plane_sums[k]
            ahead = _fetch(cells, ahead, stride)
        for k in range(len(tests)):
            test = tests[k]
            sides[test.plane] = _rows_above(values, test.slot, test.threshold)
            ahead = _fetch(cells, ahead, stride)
        if wanted == _SIDES:
            for p in range(n_planes):
                wholes[p, block] = sides[p]
            continue

        for k in range(len(nodes)):
            node = nodes[k]
            inside[k + 1] = inside[node.parent] & (sides[node.plane] ^ node.flip)
        if wanted == _MEMBERS:
            for r in range(len(rules)):
                if rules[r].number:
                    wholes[rules[r].number - 1, block] = inside[rules[r].node]
            continue
        left = ALL_ROWS
        for r in range(len(rules)):
            given[r] = inside[rules[r].node] & left
            left &= ~given[r] if ordered else ALL_ROWS
        if not scoring:
            simd.store_whole(wholes, block, _numbers(given, rules, digits, wanted == _LABEL))
            continue

        for k in range(n_scores):
            store(points, k, 0.0)
        for s in range(len(sums)):
            part = sums[s]
            if not given[part.rule] and part.steps_start == part.steps_end:
                continue
            total = filled(part.constant)
            total = _add_terms(total, values, terms, part.terms_start, part.terms_end)
            for i in range(np.uint64(part.ramps_start), np.uint64(part.ramps_end)):
                ramp = ramps[i]
                # These equal `max(x - bend, 0)` and `max(bend - x, 0)`, in one instruction less.
                x, bend = load(values, ramp.slot), ramp.threshold
                if ramp.above:
                    total = total + ramp.weight * (maximum(x, bend) - bend)
                else:
                    total = total + ramp.weight * (bend - minimum(x, bend))
                ahead = _fetch(cells, ahead, stride)
            if given[part.rule] != ALL_ROWS:
                total = only_in(given[part.rule], total)
            total = load(points, part.output) + total
            for i in range(np.uint64(part.steps_start), np.uint64(part.steps_end)):
                step = steps[i]
                x = load(values, step.slot)
                total = total + where_above(x, step.threshold, step.above, step.below)
                ahead = _fetch(cells, ahead, stride)
            store(points, part.output, total)
        if wanted == _LABEL:
            simd.store_whole(wholes, block, _winners(points, n_scores, positive, cutoff))
        else:
            for k in range(n_scores):
                store(out[k], block, load(points, k))
    return True
