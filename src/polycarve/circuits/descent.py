"""Kernels for backpropagation through softened thresholds.

A net is a list of arcs, sorted by the unit that they enter; `starts[u]` is unit u's first arc.
Node 0 is the constant 1, the inputs follow, then the units. Only the arcs that exist cost time,
and only the free ones get a gradient. A unit outputs z / sqrt(1 + z²) of its sum times its gain:
unlike tanh, this keeps a usable slope far from the threshold. Arrays hold a row of the batch in
each column, so that the loops run over the batch.
"""

import numpy as np

from polycarve.jit import kernel


@kernel(fastmath=True)
def forward(
    starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    gains: np.ndarray,
    outputs: int,
    hardness: float,
    signals: np.ndarray,
    rows: int,
    soft: np.ndarray,
) -> None:
    """Fill in the units' signals, blended from soft (0) to hard (1). Outputs keep their sums.

    The unblended values go to `soft`; if that is empty, the pass is purely hard.
    """
    units = len(gains)
    for u in range(units):
        total = signals[len(signals) - units + u]
        for i in range(rows):
            total[i] = 0.0
        gain = gains[u] if len(soft) else 1.0  # a hard pass needs its ties unrounded
        for arc in range(starts[u], starts[u + 1]):
            weight, signal = weights[arc] * gain, signals[sources[arc]]
            for i in range(rows):
                total[i] += weight * signal[i]
        if u < units - outputs and not len(soft):
            for i in range(rows):
                total[i] = 1.0 if total[i] > 0 else -1.0
        elif u < units - outputs:
            own = soft[u]
            for i in range(rows):
                own[i] = total[i] / np.sqrt(1 + total[i] * total[i])
            for i in range(rows):
                total[i] = (1 - hardness) * own[i] + (hardness if own[i] > 0 else -hardness)


@kernel(fastmath=True)
def backward(
    starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    free: np.ndarray,
    gains: np.ndarray,
    targets: np.ndarray,
    signals: np.ndarray,
    rows: int,
    soft: np.ndarray,
    deltas: np.ndarray,
    gradient: np.ndarray,
) -> None:
    """Write the gradient of the mean loss, after `forward`.

    An output with sum z and target t = ±1 loses sqrt(1 + z²) - t·z. This is convex, and its
    slope is the softened output minus the target, as the logistic loss has for the sigmoid.
    A hardened unit still passes back its soft slope: the straight-through estimate.
    """
    units = len(gains)
    first, hidden = len(signals) - units, units - len(targets)
    for u in range(hidden):
        for i in range(rows):
            deltas[u, i] = 0.0
    for u in range(units - 1, -1, -1):
        own, slope, gain = signals[first + u], deltas[u], gains[u]
        if u >= hidden:
            target = targets[u - hidden]
            for i in range(rows):
                slope[i] = (own[i] / np.sqrt(1 + own[i] * own[i]) - target[i]) * (gain / rows)
        else:
            own = soft[u]
            for i in range(rows):
                rest = max(1 - own[i] * own[i], 0.0)
                slope[i] *= gain * rest * np.sqrt(rest)
        for arc in range(starts[u], starts[u + 1]):
            if free[arc]:
                signal, total = signals[sources[arc]], 0.0
                for i in range(rows):
                    total += slope[i] * signal[i]
                gradient[arc] = total
            if sources[arc] >= first:
                earlier, weight = deltas[sources[arc] - first], weights[arc]
                for i in range(rows):
                    earlier[i] += weight * slope[i]


@kernel()
def _load(source: np.ndarray, order: np.ndarray, into: np.ndarray, offset: int) -> None:
    for j in range(len(source)):
        for i in range(len(order)):
            into[offset + j, i] = source[j, order[i]]


@kernel()
def _count_errors(sums: np.ndarray, targets: np.ndarray, rows: int) -> int:
    errors = 0
    for i in range(rows):
        if len(sums) == 1:
            errors += (sums[0, i] > 0) != (targets[0, i] > 0)
        else:
            best = 0
            for k in range(1, len(sums)):
                best = k if sums[k, i] > sums[best, i] else best
            errors += targets[best, i] < 0
    return errors


@kernel(fastmath=True)
def _summed_loss(sums: np.ndarray, targets: np.ndarray, rows: int) -> float:
    """Return the loss that `backward` differentiates, added over the rows and the outputs."""
    total = 0.0
    for k in range(len(sums)):
        for i in range(rows):
            total += np.sqrt(1 + sums[k, i] * sums[k, i]) - targets[k, i] * sums[k, i]
    return total


@kernel(fastmath=True)
def descend(
    starts: np.ndarray,
    sources: np.ndarray,
    weights: np.ndarray,
    free: np.ndarray,
    gains: np.ndarray,
    inputs: np.ndarray,
    targets: np.ndarray,
    rate: float,
    growth: float,
    harden: bool,
    batch: int,
    seed: int,
    best: np.ndarray,
    errors: np.ndarray,
    losses: np.ndarray,
) -> int:
    """Run Adam (Kingma and Ba 2015) until the hard net makes no error. Return the epochs run.

    After each epoch the gains are multiplied by `growth`, and the hard net's errors are written
    to `errors`, one place for each epoch. `losses` gets the mean loss of the epoch's batches, and
    `best` the free weights that made fewest errors.
    With `harden`, the signals turn hard by half time, and the rate falls to a tenth by the end.
    """
    rows, outputs, units = inputs.shape[1], len(targets), len(gains)
    signals = np.ones((1 + len(inputs) + units, batch))
    wanted, deltas = np.empty((outputs, batch)), np.empty((units, batch))
    soft = np.empty((units, batch))
    gradient, mean, square = np.zeros((3, len(weights)))
    moving = np.flatnonzero(free)
    order, state = np.arange(rows), np.uint64(seed)
    fewest, fade_mean, fade_square = rows + 1, 1.0, 1.0
    for epoch in range(len(errors)):
        for i in range(rows - 1, 0, -1):  # a shuffle, on Knuth's 64-bit congruential generator
            state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
            other = np.int64(((state >> np.uint64(32)) * np.uint64(i + 1)) >> np.uint64(32))
            order[i], order[other] = order[other], order[i]
        errors[epoch], losses[epoch] = 0, 0.0
        progress = epoch / len(errors) if harden else 0.0
        hardness, pace = min(2 * progress, 1.0), rate * 0.1**progress
        for hard in (False, True):
            kept = soft[: 0 if hard else units]
            for start in range(0, rows, batch):
                chosen = order[start : start + batch]
                m = len(chosen)
                _load(inputs, chosen, signals, 1)
                _load(targets, chosen, wanted, 0)
                forward(starts, sources, weights, gains, outputs, hardness, signals, m, kept)
                if hard:
                    errors[epoch] += _count_errors(signals[len(signals) - outputs :], wanted, m)
                    continue
                losses[epoch] += _summed_loss(signals[len(signals) - outputs :], wanted, m) / rows
                arcs = starts, sources, weights, free
                backward(*arcs, gains, wanted, signals, m, soft, deltas, gradient)
                # The floors keep these from turning denormal, which is slow.
                fade_mean, fade_square = max(0.9 * fade_mean, 1e-30), max(0.99 * fade_square, 1e-30)
                step = pace * np.sqrt(1 - fade_square) / (1 - fade_mean)
                for arc in moving:
                    slope = gradient[arc] + 1e-30
                    mean[arc] += 0.1 * (slope - mean[arc])
                    square[arc] += 0.01 * (slope * slope - square[arc])
                    weights[arc] -= step * mean[arc] / (np.sqrt(square[arc]) + 1e-9)
        if errors[epoch] < fewest:
            fewest = errors[epoch]
            for arc in moving:
                best[arc] = weights[arc]
        if fewest == 0:
            return epoch + 1
        for u in range(units):
            gains[u] *= growth
    return len(errors)
