"""The compiled evaluator, which gives the same bits as `plain.Reading`.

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
from polycarve.model.evaluate.packing import ALL_ROWS, BLOCK, MISSING, RANK, VALUE
from polycarve.model.evaluate.plain import Output
from polycarve.model.parts import Structure
from polycarve.simd import equals, lanes_above, maximum, minimum, only_in, where_above, where_equal

_LINE = 8  # numbers in a cache line
_LINES = BLOCK // _LINE
_LARGEST = np.finfo(np.float64).max
_RULE, _LABEL, _POINTS, _MEMBERS, _SIDES = map(int, Output)

load, store, filled = simd.accessors(simd.Vector(types.float64, BLOCK))
load_line, store_line, filled_line = simd.accessors(simd.Vector(types.float64, _LINE))
_part = register_jitable(_nrt=False, forceinline=True)  # counting references would be slow


class Compiled:
    """Runs one net through the kernel."""

    def __init__(self, net: Structure) -> None:
        self._tables = packing.pack(net)
        self._tested = len(net.tested_planes)
        scores = net.n_outputs if net.gives_scores else 0
        self._settings = scores, net.is_ordered, net.positive, float(net.cutoff)
        self._slots = len(net.used_columns) + 1 + len(net.inputs) + len(net.planes) + scores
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
        tests = count if wanted == _SIDES else self._tested
        arguments = cells, rows, *steps, places, int(wanted), tests, *self._settings, *room, out
        if not _evaluate(*arguments, *self._tables):
            return None
        if as_sets:
            words = out.view(np.int64).astype("<u4").view(np.uint8)
            return np.unpackbits(words, axis=1, count=rows, bitorder="little").view(bool).T
        return out[:, :rows].T if wanted == _POINTS else out[0, :rows].view(np.int64)


@_part
def _all_finite(cells: np.ndarray, start: int, stop: int) -> bool:
    """Say whether no cell in a range is infinite. NaN is a missing cell, which is allowed."""
    rest = stop // (2 * _LINE) * 2  # two lines at a time, so that neither waits for the other
    high = low = other_high = other_low = filled_line(0.0)
    for line in range(start // _LINE, rest, 2):
        x, y = load_line(cells, line), load_line(cells, line + 1)
        high, low = maximum(x, high), minimum(x, low)
        other_high, other_low = maximum(y, other_high), minimum(y, other_low)
    largest = maximum(maximum(high, other_high), 0.0 - minimum(low, other_low))
    infinite = lanes_above(largest, _LARGEST) != 0
    for i in range(rest * _LINE, stop):
        infinite |= abs(cells[i]) == np.inf
    return not infinite


@_part
def _fetch(cells: np.ndarray, ahead: int, stride: int) -> int:
    """Ask for two places of a later block, and return the place after them."""
    simd.prefetch(cells, ahead)
    simd.prefetch(cells, ahead + stride)
    return ahead + 2 * stride


@_part
def _copy_columns(
    cells: np.ndarray, first: int, row_step: int, column_step: int, places: np.ndarray, to: Any
) -> None:
    """Copy the used columns of the block that begins at the cell `first`.

    It must not be the last block, and `to` needs a spare vector: the next cell is copied too.
    """
    k = 0
    while k < len(places):
        place = places[np.uint64(k)]
        at = first + place * column_step
        if row_step == 1:
            store(to, k, load(cells[np.uint64(at) :], 0))
            for line in range(_LINES):
                simd.prefetch(cells, at + 4 * BLOCK + line * _LINE)
        else:
            for row in range(0, BLOCK, simd.UNZIPPED):
                simd.unzip(cells, at + row * row_step, row_step, to, k * BLOCK + row, BLOCK)
            if k + 1 < len(places) and places[np.uint64(k + 1)] == place + 1:
                k += 1  # the neighbour came along
        k += 1


@_part
def _read(columns: np.ndarray, source: Any, codes: np.ndarray, values: Any, slot: int) -> None:
    """Store an input of a block. It goes a line at a time, or else AVX2 runs out of registers."""
    start, to, constant = source.column * _LINES, slot * _LINES, source.constant
    if source.kind == VALUE:
        low, high = source.low, source.high
        for k in range(_LINES):
            x = load_line(columns, start + k)
            store_line(values, to + k, where_equal(x, x, minimum(maximum(x, low), high), constant))
        for c in range(source.codes_start, source.codes_end):
            for k in range(_LINES):
                x, number = load_line(columns, start + k), load_line(values, to + k)
                store_line(values, to + k, where_equal(x, codes[c], constant, number))
    elif source.kind == RANK:
        for k in range(_LINES):
            x = load_line(columns, start + k)
            store_line(values, to + k, where_above(x, -5e-324, x, constant))
    elif source.kind == MISSING:
        for k in range(_LINES):
            x = load_line(columns, start + k)
            store_line(values, to + k, where_equal(x, x, 0.0, 1.0))
    else:
        for k in range(_LINES):
            store_line(values, to + k, equals(load_line(columns, start + k), constant))


@_part
def _add_terms(total: Any, values: np.ndarray, terms: np.ndarray, start: int, end: int) -> Any:
    for t in range(np.uint64(start), np.uint64(end)):
        total = total + terms[t].weight * load(values, terms[t].slot)
    return total


@_part
def _sum(part: Any, values: np.ndarray, terms: np.ndarray, ramps: np.ndarray) -> Any:
    total = _add_terms(filled(part.constant), values, terms, part.terms_start, part.terms_end)
    for r in range(np.uint64(part.ramps_start), np.uint64(part.ramps_end)):
        weight, bend = ramps[r].weight, ramps[r].threshold
        # These equal `max(x - bend, 0)` and `max(bend - x, 0)`, in one instruction less.
        if ramps[r].above:
            total = total + weight * (maximum(load(values, ramps[r].slot), bend) - bend)
        else:
            total = total + weight * (bend - minimum(load(values, ramps[r].slot), bend))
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


@kernel(uses=[simd, packing, plain], _nrt=False)
def _evaluate(
    cells: np.ndarray,
    rows: int,
    row_step: int,
    column_step: int,
    places: np.ndarray,
    wanted: int,
    n_tests: int,
    n_scores: int,
    ordered: bool,
    positive: int,
    cutoff: float,
    room: np.ndarray,
    sets: np.ndarray,
    out: np.ndarray,
    inputs: np.ndarray,
    codes: np.ndarray,
    terms: np.ndarray,
    plane_sums: np.ndarray,
    tests: np.ndarray,
    ramps: np.ndarray,
    sums: np.ndarray,
    conditions: np.ndarray,
    rules: np.ndarray,
) -> bool:
    """Run the tables of `PackedNet` over a flat matrix. Return False if a cell is infinite.

    `room` and `sets` are scratch arrays. `out` has a row for each output, and a column for each
    row of whole blocks; for members and sides, one for each block.
    """
    columns = room[-np.int64(room.ctypes.data) // 8 % _LINE :]  # from the start of a cache line
    values = columns[(len(places) + 1) * BLOCK :]
    points, wholes = values[(len(inputs) + len(plane_sums)) * BLOCK :], out.view(np.int64)
    # The answer of ordered rules is kept as a set of rows for each of its binary digits.
    digits, largest = 0, 0
    for r in range(len(rules)):
        largest |= rules[r].number if wanted == _RULE else rules[r].label
    while largest >> digits:
        digits += 1
    sides, answer, nested = sets, sets[len(tests) :], sets[len(tests) + digits :]
    nested[0] = ALL_ROWS
    scoring = n_scores > 0 and wanted in (_POINTS, _LABEL)
    width = len(cells) // max(rows, 1)
    # A later block is fetched bit by bit, so that memory works during the arithmetic.
    fetches = len(inputs) + len(plane_sums) + n_tests + len(rules)
    stride = min(width * BLOCK // (2 * fetches + 1) + 1, _LINE)

    for block in range((rows + BLOCK - 1) // BLOCK):
        start = block * BLOCK
        count, ahead = min(BLOCK, rows - start), (start + 2 * BLOCK) * width
        # As many cells as the block has; in row order, its own.
        if not _all_finite(cells, start * width, (start + count) * width):
            return False
        if start + BLOCK < rows:
            _copy_columns(cells, start * row_step, row_step, column_step, places, columns)
        else:
            for i in range(len(places) * BLOCK):
                row = start + min(i % BLOCK, count - 1)
                columns[i] = cells[row * row_step + places[i // BLOCK] * column_step]

        for slot in range(len(inputs)):
            _read(columns, inputs[slot], codes, values, slot)
            ahead = _fetch(cells, ahead, stride)
        first_term = 0
        for k in range(len(plane_sums)):
            total = _add_terms(filled(0.0), values, terms, first_term, plane_sums[k])
            store(values, len(inputs) + k, total)
            first_term = plane_sums[k]
            ahead = _fetch(cells, ahead, stride)
        for k in range(n_tests):
            test = tests[k]
            sides[test.plane] = lanes_above(load(values, test.slot), test.threshold)
            ahead = _fetch(cells, ahead, stride)
        if wanted == _SIDES:
            for p in range(n_tests):
                wholes[p, block] = sides[p]
            continue

        for k in range(n_scores):
            store(points, k, 0.0)
        for digit in range(digits):
            answer[digit] = 0
        left, first_condition, first_sum = ALL_ROWS, 0, 0
        for r in range(len(rules)):
            rule = rules[r]
            depth = np.int64(rule.shared)
            inside = nested[depth]
            for c in range(np.uint64(first_condition), np.uint64(rule.conditions_end)):
                inside &= sides[conditions[c].plane] ^ conditions[c].flip
                depth += 1
                nested[np.uint64(depth)] = inside
            if wanted == _MEMBERS and rule.number:
                wholes[rule.number - 1, block] = inside
            if ordered:
                inside, left = inside & left, left & ~inside
                given, digit = np.int64(rule.number if wanted == _RULE else rule.label), 0
                while given:
                    answer[np.uint64(digit)] |= inside & -(given & 1)
                    given, digit = given >> 1, digit + 1
            if scoring and inside:
                for s in range(np.uint64(first_sum), np.uint64(rule.sums_end)):
                    gained = only_in(inside, _sum(sums[s], values, terms, ramps))
                    store(points, sums[s].output, load(points, sums[s].output) + gained)
            first_condition, first_sum = rule.conditions_end, rule.sums_end
            ahead = _fetch(cells, ahead, stride)

        if wanted == _POINTS:
            for k in range(n_scores):
                store(out[k], block, load(points, k))
        elif scoring:
            simd.store_whole(wholes, block, _winners(points, n_scores, positive, cutoff))
        elif wanted <= _LABEL:
            number = filled(0.0)
            for digit in range(digits):
                number = number + only_in(answer[digit], filled(1 << digit))
            simd.store_whole(wholes, block, number)
    return True
