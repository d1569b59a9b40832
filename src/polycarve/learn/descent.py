"""Descend the softened loss by L-BFGS, preconditioned with each plane's own curvature."""

import numpy as np
from numba.extending import register_jitable

from polycarve.jit import kernel
from polycarve.learn import lanes, sweep
from polycarve.learn.lanes import FOLD, aligned, collect
from polycarve.learn.sweep import Array, Net, Notes, Rows, sweep_first, sweep_vote

_MEMORY = 6
_MOST = 20.0  # points, so that no odds overflow


@kernel(uses=(lanes, sweep))
def measure(
    rows: Rows, net: Net, theta: Array, gradient: Array, notes: Notes, detail: int, temper: float
) -> float:
    """Return the loss, and fill either `gradient` or the notes that `detail` asks for.

    With `vote`, the planes' weights are followed by each class's points from the items. Points
    past the limit are put back on it: out there the loss is flat, and they would never return.
    """
    _, start, inputs, outcomes = net
    n, classes = outcomes.shape
    voting, weights = len(start) > n + 1, np.int64(start[n])
    narrow = np.empty(weights, np.float32)
    for t in range(weights):
        narrow[t] = theta[t]
    sums = aligned(weights + (n * classes if voting else 0), FOLD)
    if voting:
        for k in range(classes):
            for t in range(start[n + k], start[n + k + 1]):
                theta[t] = min(max(theta[t], -_MOST), _MOST)
                # Never exactly 1, which marks "no vote", nor equal to another class's.
                factor = np.exp(temper * theta[t])
                outcomes[inputs[t], k] = factor if abs(factor - 1) > 1e-4 else 1.0001 + 1e-6 * k
        loss = sweep_vote(rows, net, narrow, sums, notes, detail, temper)
        for k in range(classes):
            for t in range(start[n + k], start[n + k + 1]):
                slope = collect(sums, weights + inputs[t] * classes + k)
                gradient[t] = slope if abs(theta[t]) < _MOST or slope * theta[t] > 0 else 0.0
    else:
        loss = sweep_first(rows, net, narrow, sums, notes, detail)
    for t in range(weights):
        gradient[t] = collect(sums, t)
    return loss


@register_jitable(fastmath=True, _nrt=False)
def _dot(a: Array, b: Array) -> float:
    result = 0.0
    for t in range(len(a)):
        result += a[t] * b[t]
    return result


@register_jitable(_nrt=False)
def _add(out: Array, a: Array, factor: float, b: Array) -> None:
    for t in range(len(out)):
        out[t] = a[t] + factor * b[t]


@register_jitable(_nrt=False)
def _precondition(out: Array, start: Array, inverses: Array, vector: Array) -> None:
    at = 0
    for u in range(len(start) - 1):
        part = vector[start[u] : start[u + 1]]
        for t in range(start[u], start[u + 1]):
            out[t] = _dot(inverses[at : at + len(part)], part)
            at += len(part)


@kernel(uses=(lanes, sweep))
def descend(
    rows: Rows,
    net: Net,
    theta: Array,
    notes: Notes,
    temper: float,
    ridge: Array,
    inverses: Array,
    steps: int,
    enough: float,
) -> float:
    """Move `theta` downhill for at most `steps` passes, or until a step gains under `enough`.

    Return the loss with its penalty, sum(ridge * theta**2) / 2.
    """
    size, start = len(theta), net[1]
    detail = steps * 0  # a literal 0 would compile `measure` a second time
    room = np.zeros((2 * _MEMORY + 5, size))
    moves, turns = room[:_MEMORY], room[_MEMORY:]
    gradient, trial, fresh, way, spare = room[-1], room[-2], room[-3], room[-4], room[-5]
    bend, share = np.zeros(_MEMORY), np.zeros(_MEMORY)
    best, stride, scale, known, slope, slow = np.inf, 1.0, 1.0, 0, 0.0, 0
    for step in range(steps + 1):
        _add(trial, theta, -stride, way)
        loss = measure(rows, net, trial, fresh, notes, detail, temper)
        for t in range(size):
            fresh[t] += ridge[t] * trial[t]
            loss += ridge[t] * trial[t] ** 2 / 2
        if not loss <= best:  # back off, to the lowest point of a parabola
            fitted = slope * stride / (2 * (loss - best + slope * stride))
            stride *= fitted if fitted > 0.1 else 0.1
            if slope * stride < enough / 10:
                break
            continue
        if step:
            m = known % _MEMORY
            _add(spare, fresh, -1.0, gradient)
            curve = -stride * _dot(way, spare)
            if curve > 1e-12:
                _add(moves[m], trial, -1.0, theta)
                _add(turns[m], fresh, -1.0, gradient)
                _precondition(way, start, inverses, spare)
                bend[m], scale, known = curve, curve / _dot(way, spare), known + 1
            else:
                scale *= 2
        slow = slow + 1 if best - loss < enough else 0
        best, stride = loss, 1.0
        for t in range(size):
            theta[t], gradient[t], spare[t] = trial[t], fresh[t], fresh[t]
        if slow == 2:
            break
        for age in range(known - 1, max(known - _MEMORY, 0) - 1, -1):
            m = age % _MEMORY
            share[m] = _dot(moves[m], spare) / bend[m]
            _add(spare, spare, -share[m], turns[m])
        _precondition(way, start, inverses, spare)
        _add(way, way, scale - 1, way)
        for age in range(max(known - _MEMORY, 0), known):
            m = age % _MEMORY
            _add(way, way, share[m] - _dot(turns[m], way) / bend[m], moves[m])
        slope = _dot(way, gradient)
    return best
