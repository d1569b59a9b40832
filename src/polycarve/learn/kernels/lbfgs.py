"""Descends the soft loss by L-BFGS, preconditioned with each plane's own Hessian.

The names follow Nocedal and Wright, Numerical Optimization, algorithm 7.4.
"""

import numpy as np
from numba.extending import register_jitable

from polycarve import simd
from polycarve.jit import kernel
from polycarve.learn import tuning
from polycarve.learn.kernels import lanes, loss
from polycarve.learn.kernels.loss import GRADIENT, Array, Blocks, Buffers, Packed, soft_loss

_MEMORY = tuning.LBFGS_MEMORY
_SHORTEST_BACKTRACK = 0.1  # of the step that failed
_SLOW_STEPS = 2  # in a row end the descent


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


@kernel(uses=(simd, lanes, loss, tuning.FAINT_FLOW, _MEMORY))
def descend(
    blocks: Blocks,
    net: Packed,
    theta: Array,
    buffers: Buffers,
    ridge: Array,
    inverses: Array,
    steps: int,
    tolerance: float,
) -> None:
    """Move `theta` downhill, in place, for `steps` passes or until steps gain under `tolerance`.

    The objective is the loss plus `sum(ridge * theta**2) / 2`. `inverses` holds the planes'
    inverse Hessians, end to end.
    """
    size, start = len(theta), net.start
    wanted = np.int64(GRADIENT)  # a literal would compile `soft_loss` a second time
    room = np.zeros((2 * _MEMORY + 5, size))
    s, y = room[:_MEMORY], room[_MEMORY:]  # the last changes in theta, and in the gradient
    gradient, trial, trial_gradient, direction, q = room[-1], room[-2], room[-3], room[-4], room[-5]
    curvature, alpha = np.zeros(_MEMORY), np.zeros(_MEMORY)
    best, length, gamma, known, slope, slow = np.inf, 1.0, 1.0, 0, 0.0, 0
    for step in range(steps + 1):
        _add(trial, theta, -length, direction)
        value = soft_loss(blocks, net, trial, trial_gradient, buffers, wanted)
        for t in range(size):
            trial_gradient[t] += ridge[t] * trial[t]
            value += ridge[t] * trial[t] ** 2 / 2
        if not value <= best:  # back off, to the lowest point of a parabola
            fitted = slope * length / (2 * (value - best + slope * length))
            length *= fitted if fitted > _SHORTEST_BACKTRACK else _SHORTEST_BACKTRACK
            if slope * length < _SHORTEST_BACKTRACK * tolerance:
                break
            continue
        if step:
            m = known % _MEMORY
            _add(q, trial_gradient, -1.0, gradient)
            along = -length * _dot(direction, q)
            if along > 1e-12:
                _add(s[m], trial, -1.0, theta)
                _add(y[m], trial_gradient, -1.0, gradient)
                _precondition(direction, start, inverses, q)
                curvature[m], gamma, known = along, along / _dot(direction, q), known + 1
            else:
                gamma *= 2
        slow = slow + 1 if best - value < tolerance else 0
        best, length = value, 1.0
        for t in range(size):
            theta[t], gradient[t], q[t] = trial[t], trial_gradient[t], trial_gradient[t]
        if slow == _SLOW_STEPS:
            break
        for age in range(known - 1, max(known - _MEMORY, 0) - 1, -1):
            m = age % _MEMORY
            alpha[m] = _dot(s[m], q) / curvature[m]
            _add(q, q, -alpha[m], y[m])
        _precondition(direction, start, inverses, q)
        _add(direction, direction, gamma - 1, direction)
        for age in range(max(known - _MEMORY, 0), known):
            m = age % _MEMORY
            _add(direction, direction, alpha[m] - _dot(y[m], direction) / curvature[m], s[m])
        slope = _dot(direction, gradient)
