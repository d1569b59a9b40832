"""The compiled evaluator. It defines what a net predicts; every export must match it.

Rows go through in blocks, so that the processor works on several rows at once while each
row's sum keeps its order. No fast-math: it would fuse and reorder the arithmetic.
"""

import numpy as np
from numba import types
from numba.extending import register_jitable

from polycarve.jit import kernel
from polycarve.model import blocks, modes
from polycarve.model.blocks import BLOCK, above, add_where, gather, prefetch
from polycarve.model.modes import LABEL, MEMBERS, POINTS, RULE, SIDES

VALUE, MISSING, LEVEL = 0, 1, 2
_LINE = 8  # numbers in a cache line

_CELLS = types.Array(types.float64, 1, "C", readonly=True)
_INT, _INTS, _REALS = types.int64, types.int64[::1], types.float64[::1]
_part = register_jitable(_nrt=False)


@_part
def _input(cell: float, kind: float, constant: float) -> float:
    """Return what a term's weight multiplies. The constant is a fill or a level."""
    if kind == VALUE:
        return cell if cell == cell else constant
    return 1.0 if (cell != cell if kind == MISSING else cell == constant) else 0.0


@_part
def _any_infinite(cells: np.ndarray) -> bool:
    infinite = False
    for i in range(len(cells)):
        infinite |= abs(cells[i]) == np.inf
    return infinite


@_part
def _fetch(cells: np.ndarray, start: int, lines: int) -> int:
    for line in range(lines):
        prefetch(cells, start + line * _LINE)
    return start + lines * _LINE


@_part
def _write_bits(sets: np.ndarray, start: int, rows: int, out: np.ndarray) -> None:
    for i in range(rows):
        row = out[(start + i) * len(sets) :]
        for k in range(len(sets)):
            row[k] = sets[k] >> i & 1


def room_for(code: np.ndarray) -> int:
    """Return the length of the scratch array that `evaluate` needs."""
    n_inputs, n_planes, n_regions, n_classes, depth, voting = code[:6].tolist()
    n_rows = n_inputs + (n_classes if voting else 1)
    return n_rows * BLOCK + n_planes + n_regions + depth + 2 + _LINE


@kernel(
    _INT(_CELLS, _INT, _INT, _INTS, _INTS, _REALS, _INT, _INTS, _INTS),
    uses=[blocks, modes],
    _nrt=False,  # counting references to each slice would take a third of the time
)
def evaluate(
    cells: np.ndarray,
    rows: int,
    row_step: int,
    places: np.ndarray,
    code: np.ndarray,
    reals: np.ndarray,
    mode: int,
    room: np.ndarray,
    out: np.ndarray,
) -> int:
    """Run a packed net over a flat matrix. Return 1 if a cell is infinite, else 0.

    `places` gives the matrix's column for each used column of the net. Where the output is true or
    false, it takes one byte of `out`.
    """
    n_inputs, n_planes, n_regions, n_classes = code[0], code[1], code[2], code[3]
    voting, weights = code[5] != 0, reals[n_inputs:]
    column_step = 1 if row_step != 1 else rows
    width = len(cells) // max(rows, 1)
    n_rows = n_inputs + (n_classes if voting else 1)
    room = room[-np.int64(room.ctypes.data) // 8 % _LINE :]  # from the start of a cache line
    inputs, tally = room.view(np.float64), room[n_inputs * BLOCK : n_rows * BLOCK]
    sides = room[n_rows * BLOCK :][:n_planes]
    members = room[n_rows * BLOCK + n_planes :]
    nested, flags = members[n_regions + 1 :], out.view(np.uint8)
    nested[0] = -1
    # The next block is fetched a few lines at a time, so that memory works during the arithmetic.
    lines = min(width * BLOCK // _LINE // (n_inputs + n_planes + 1) + 1, 16)
    infinite = False

    for start in range(0, rows, BLOCK):
        m = min(BLOCK, rows - start)
        # As many cells as the block has; in row order, its own.
        infinite |= _any_infinite(cells[start * width : (start + m) * width])
        ahead = (start + BLOCK) * width

        at = 6
        for f in range(n_inputs):
            run = cells[start * row_step + places[code[at]] * column_step :]
            kind, constant, x = code[at + 1], reals[f], inputs[f * BLOCK :]
            at += 2
            ahead = _fetch(cells, ahead, lines)
            if row_step == 1:
                _fetch(run, 2 * BLOCK, BLOCK // _LINE)
                for i in range(m):
                    x[i] = run[i]
            elif m == BLOCK:
                gather(inputs, f, run, row_step)
            else:
                for i in range(m):
                    x[i] = run[i * row_step]
            for i in range(BLOCK):
                x[i] = _input(x[i], kind, constant)

        slots, term = code[at:], 0
        for p in range(n_planes):
            end = term + 1 + slots[term]
            sides[p] = above(inputs, slots, weights, term + 1, end, weights[term])
            term, ahead = end, _fetch(cells, ahead, lines)
        at += term
        if mode == SIDES:
            _write_bits(sides, start, m, flags)
            continue

        for i in range(len(tally)):
            tally[i] = 0
        left = -1
        for r in range(n_regions + 1):  # the last is the default, which holds every row
            shared, length = code[at], code[at + 1]
            at += 2
            for c in range(shared, length):
                nested[c + 1] = nested[c] & (sides[code[at]] ^ code[at + 1])
                at += 2
            inside = members[r] = nested[length]
            if voting:
                for _ in range(code[at]):
                    add_where(tally, code[at + 1], inside, code[at + 2])
                    at += 2
            else:
                number = r + 1 if r < n_regions else 0
                add_where(tally, 0, inside & left, number if mode == RULE else code[at])
                left &= ~inside
            at += 1

        answer = out[start:]
        if mode == MEMBERS:
            _write_bits(members[:n_regions], start, m, flags)
        elif mode == POINTS:
            for i in range(m):
                for k in range(n_classes):
                    out[np.uint64((start + i) * n_classes + k)] = tally[np.uint64(k * BLOCK + i)]
        elif mode == LABEL and voting:
            for i in range(m):
                answer[i] = 0
            for k in range(1, n_classes):  # the first row of the tally keeps the most points
                for i in range(m):
                    points, most = tally[np.uint64(k * BLOCK + i)], tally[i]
                    answer[i], tally[i] = k if points > most else answer[i], max(points, most)
        else:
            for i in range(m):
                answer[i] = tally[i]
    return 1 if infinite else 0


@kernel()
def add_terms(columns: np.ndarray, terms: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return one plane's sums on some rows. A term is its column, kind, constant and weight."""
    sums = np.zeros(len(rows))
    for t in range(0, len(terms), 4):
        cells, kind, constant = columns[int(terms[t])], terms[t + 1], terms[t + 2]
        for i in range(len(rows)):
            sums[i] += terms[t + 3] * _input(cells[np.uint64(rows[i])], kind, constant)
    return sums


@kernel(boundscheck=True)
def scatter(
    starts: np.ndarray, columns: np.ndarray, cells: np.ndarray, places: np.ndarray, out: np.ndarray
) -> None:
    """Add compressed sparse rows to a matrix. A column whose place is negative is left out."""
    for i in range(len(out)):
        for at in range(starts[i], starts[i + 1]):
            place = places[columns[at]]
            if place >= 0:
                out[i, place] += cells[at]
