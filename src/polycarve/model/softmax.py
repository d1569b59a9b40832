"""The compiled step from a `vote` net's points to its probabilities."""

import numpy as np

from polycarve.jit import kernel

_KEPT_LAGS = 256


@kernel()
def softmax(points: np.ndarray, scale: float, offsets: np.ndarray) -> np.ndarray:
    """Return the probabilities, in the memory of `points`. `offsets` may be empty."""
    shares, classes = points.view(np.float64), points.shape[1]
    decay, known = np.empty(_KEPT_LAGS), 0  # points are whole, so few exponentials differ
    for i in range(len(points)):
        most = least = points[i, 0]
        for k in range(classes):
            most, least = max(most, points[i, k]), min(least, points[i, k])
        total = 0.0
        if most - least < _KEPT_LAGS and not len(offsets):
            while known <= most - least:
                decay[known], known = np.exp(scale * -known), known + 1
            for k in range(classes):
                shares[i, k] = odds = decay[np.uint64(most - points[i, k])]
                total += odds
        else:
            top = -np.inf
            for k in range(classes):
                shares[i, k] = scale * (points[i, k] - most) + (offsets[k] if len(offsets) else 0)
                top = max(top, shares[i, k])
            for k in range(classes):
                shares[i, k] = np.exp(shares[i, k] - top)
                total += shares[i, k]
        for k in range(classes):
            shares[i, k] /= total
    return shares
