"""Kernels that pass rows through a network, a block at a time.

An array of shape (items, rows) is read as `load(array, item * blocks + block)`.
"""

import threading
from typing import NamedTuple

import numpy as np

from polycarve import simd
from polycarve.jit import kernel
from polycarve.learn.kernels import lanes
from polycarve.learn.kernels.lanes import (
    FOLD,
    WIDTH,
    accumulate,
    aligned,
    collect,
    exceeds,
    exp2,
    load,
    log,
    maximum,
    minimum,
    store,
    total,
)
from polycarve.learn.objectives import LOGISTIC, SQUARED
from polycarve.learn.scores.network import Wiring
from polycarve.learn.scores.rows import Rows
from polycarve.simd import where_above

_LOG2_E = 1 / np.log(2)
_LOWEST_LOG_ODDS = -30.0  # squares of smaller probabilities are subnormal, and those are slow


class Work(NamedTuple):
    """Scratch space for one block. Each array is float32, with at least a row for each item."""

    values: np.ndarray  # (units, WIDTH)
    scores: np.ndarray  # (outputs, WIDTH), and later the loss's gradient along each
    weights: np.ndarray  # (links,)
    sums: np.ndarray  # (links, FOLD)


_spare = threading.local()


def work_for(wiring: Wiring, outputs: int) -> Work:
    """Return this thread's scratch space, grown if the network needs more."""
    units, links = len(wiring.units), len(wiring.endpoint)
    work: Work | None = getattr(_spare, "work", None)
    if not work or len(work.weights) < max(units, links) or len(work.scores) < outputs:
        most = 2 * max(units, links)
        weights = np.empty(most, np.float32)
        work = Work(aligned(most, WIDTH), aligned(outputs, WIDTH), weights, aligned(most, FOLD))
        _spare.work = work
    return work


class Trace(NamedTuple):
    """What a pass found for each row. The results are float32."""

    units: np.ndarray  # (some units,): positions, given beforehand
    values: np.ndarray  # (some units, rows)
    fitted: np.ndarray  # (outputs, rows)
    losses: np.ndarray  # (rows,)


@kernel(uses=(simd, lanes), _nrt=False, forceinline=True)
def _forward(
    x: np.ndarray, is_blank: np.ndarray, blocks: int, block: int, wiring: Wiring, work: Work
) -> None:
    """Work out the units, and add them to `work.scores`.

    A rare level is missing from most blocks. Its term is then skipped, and has no value in `work`.
    """
    starts, endpoint, weights, t = wiring.starts, wiring.endpoint, work.weights, 0
    first_score = load(work.scores, 0)  # often the only one, so it stays in registers
    for u in range(len(wiring.units)):
        unit = wiring.units[u]
        if not unit.is_ramp and is_blank[np.uint64(unit.lead * blocks + block)]:
            t += unit.depth
            continue
        value = load(x, unit.lead * blocks + block) * unit.sign
        if unit.is_ramp:
            for p in range(starts[2 * u], starts[2 * u + 1]):
                value = value + load(x, endpoint[p] * blocks + block) * weights[p]
            value = maximum(value, 0.0)
        for _ in range(unit.depth):
            test, t = wiring.tests[t], t + 1
            signed = load(x, test.covariate * blocks + block) * test.side
            value = where_above(signed, test.cut * test.side, value, 0.0)
        store(work.values, u, value)
        for p in range(starts[2 * u + 1], starts[2 * u + 2]):
            k = endpoint[p]
            if k == 0:
                first_score = first_score + value * weights[p]
            else:
                store(work.scores, k, load(work.scores, k) + value * weights[p])
    store(work.scores, 0, first_score)


@kernel(uses=(simd, lanes), _nrt=False)
def sweep(
    rows: Rows, wiring: Wiring, weights: np.ndarray, work: Work, gradient: np.ndarray, trace: Trace
) -> float:
    """Return the summed loss. Fill in its `gradient` and the `trace`, unless they are empty."""
    blocks, outputs, scores = len(rows.weights) // WIDTH, len(rows.target), work.scores
    starts, endpoint, is_traced = wiring.starts, wiring.endpoint, len(trace.losses) > 0
    for p in range(len(weights)):
        work.weights[p] = weights[p]
    summed = 0.0
    for b in range(blocks):
        for k in range(outputs):
            store(scores, k, load(rows.offsets, k * blocks + b))
        _forward(rows.values, rows.is_blank, blocks, b, wiring, work)

        score, target = load(scores, 0), load(rows.target, b)
        if rows.objective == SQUARED:
            loss = (score - target) * (score - target) * 0.5
        elif rows.objective == LOGISTIC:
            odds = exp2(maximum(minimum(score, 0.0 - score), _LOWEST_LOG_ODDS) * _LOG2_E)
            loss = maximum(score, 0.0) - target * score + log(1.0 + odds)
            store(scores, 0, maximum(exceeds(score, 0.0), odds) / (1.0 + odds))
        else:
            for k in range(1, outputs):
                score = maximum(score, load(scores, k))
            loss = all_odds = score * 0.0
            for k in range(outputs):
                behind = load(scores, k) - score
                odds = exp2(maximum(behind, _LOWEST_LOG_ODDS) * _LOG2_E)
                loss, all_odds = loss - behind * load(rows.target, k * blocks + b), all_odds + odds
                store(scores, k, odds)
            loss, share = loss + log(all_odds), 1.0 / all_odds
            for k in range(outputs):
                store(scores, k, load(scores, k) * share)

        weight = load(rows.weights, b)
        summed += total(loss * weight)
        if is_traced:
            store(trace.losses, b, loss)
            for i in range(len(trace.units)):
                store(trace.values, i * blocks + b, load(work.values, trace.units[i]))
            for k in range(outputs):
                store(trace.fitted, k * blocks + b, load(scores, k))
        if not len(gradient):
            continue
        for k in range(outputs):
            store(scores, k, (load(scores, k) - load(rows.target, k * blocks + b)) * weight)
        for u in range(len(wiring.units)):
            unit = wiring.units[u]
            if not unit.is_ramp and rows.is_blank[np.uint64(unit.lead * blocks + b)]:
                continue
            value, pull = load(work.values, u), weight * 0.0
            for p in range(starts[2 * u + 1], starts[2 * u + 2]):
                residual = load(scores, endpoint[p])
                accumulate(work.sums, p, value, residual)
                pull = pull + residual * work.weights[p]
            if unit.is_ramp:
                pull = where_above(value, 0.0, pull, 0.0)
                for p in range(starts[2 * u], starts[2 * u + 1]):
                    accumulate(work.sums, p, load(rows.values, endpoint[p] * blocks + b), pull)
    for p in range(len(gradient)):
        gradient[p] = collect(work.sums, p)
    return summed


class Sample(NamedTuple):
    """Rows whose factors, multiplied out and summed, stand for the Hessian of the scores."""

    rows: np.ndarray  # (sample,): positions
    factors: np.ndarray  # float32 (outputs, sample)
    resolution: float  # the curvature that one sampled row stands for


@kernel(uses=(simd, lanes), _nrt=False)
def jacobian(
    values: np.ndarray,
    used: np.ndarray,
    sample: Sample,
    wiring: Wiring,
    work: Work,
    x: np.ndarray,
    never_blank: np.ndarray,
    places: np.ndarray,
    result: np.ndarray,
) -> None:
    """Write each link's effect on the scores, times the factors, to the row `places[link]`.

    A place of -1 skips the link. `used` lists the covariates that the network reads, and `x` is
    scratch space of shape (covariates, WIDTH). `never_blank` is False for each covariate.
    The weights are those of `work`.
    """
    blocks, starts, endpoint = len(sample.rows) // WIDTH, wiring.starts, wiring.endpoint
    for b in range(blocks):
        for c in used:
            for lane in range(WIDTH):
                x[c, lane] = values[c, np.uint64(sample.rows[b * WIDTH + lane])]
        # Literals for the one block would make Numba compile the function again.
        _forward(x, never_blank, blocks // blocks, b - b, wiring, work)
        for u in range(len(wiring.units)):
            value = load(work.values, u)
            pull = value * 0.0
            for p in range(starts[2 * u + 1], starts[2 * u + 2]):
                factor = load(sample.factors, endpoint[p] * blocks + b)
                store(result, places[p] * blocks + b, value * factor)
                pull = pull + factor * work.weights[p]
            pull = where_above(value, 0.0, pull, 0.0)
            for p in range(starts[2 * u], starts[2 * u + 1]):
                if places[p] >= 0:
                    store(result, places[p] * blocks + b, load(x, endpoint[p]) * pull)
