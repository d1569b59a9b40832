"""Fits a regressor's prediction intervals to its held-out residuals."""

from collections.abc import Collection

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.model.parts import Interval
from polycarve.model.terms import Input, Term


def fit_interval(
    matrix: TrainingMatrix, predictions: np.ndarray, inputs: Collection[Input]
) -> Interval:
    """Model the residuals' size by the prediction and a few `inputs`, and rank them against it.

    `predictions` has shape (rows,), with NaN for the rows that were not held out.
    """
    rows = np.flatnonzero(~np.isnan(predictions))
    weights, predictions = matrix.weights[rows], predictions[rows]
    residuals = matrix.target[rows] - predictions
    typical = float(np.average(np.abs(residuals), weights=weights))
    if typical == 0:
        return Interval((0.0, 0.0), 0.0)
    used = [f for f, feature in enumerate(matrix.features) if feature.input in inputs]
    centre, scale = predictions.mean(), np.ptp(predictions) or 1.0
    regressors = np.vstack([(predictions - centre) / scale, matrix.values[used][:, rows]])
    base, slopes = _forward_regression(regressors, np.abs(residuals) / typical, weights)
    spreads = np.maximum(base + slopes @ regressors, tuning.INTERVAL_FLOOR)
    levels = np.linspace(0, 1, tuning.INTERVAL_QUANTILES)
    quantiles = np.quantile(
        residuals / (typical * spreads), levels, weights=weights, method="inverted_cdf"
    )

    per_value = typical * slopes[0] / scale
    constant, terms = typical * base - per_value * centre, []
    for f, slope in zip(used, typical * slopes[1:], strict=True):
        if slope:
            feature = matrix.features[f]
            terms.append(Term(feature.input, float(slope / feature.scale)))
            constant -= slope / feature.scale * feature.centre
    return Interval(
        tuple(float(f"{quantile:.4g}") for quantile in quantiles),
        tuning.INTERVAL_FLOOR * typical,
        float(constant),
        float(per_value),
        tuple(terms),
    )


def _forward_regression(
    regressors: np.ndarray, target: np.ndarray, weights: np.ndarray
) -> tuple[float, np.ndarray]:
    """Return a sparse least-squares fit's constant and slopes. `regressors` is (count, rows)."""
    root = np.sqrt(weights / weights.mean())
    means, level = np.average(regressors, 1, weights), np.average(target, weights=weights)
    centred, wanted = (regressors - means[:, None]) * root, (target - level) * root
    slopes, chosen, left = np.zeros(len(regressors)), [], wanted
    for _ in range(tuning.INTERVAL_TERMS):
        # White's variance, since the target is noisier where it is larger.
        products = centred * left
        evidence = products.sum(axis=1) ** 2 / (np.square(products).sum(axis=1) + 1e-12)
        if evidence.max() < tuning.INTERVAL_TERM_EVIDENCE:
            break
        chosen.append(int(evidence.argmax()))
        slopes[chosen] = np.linalg.lstsq(centred[chosen].T, wanted)[0]
        left = wanted - slopes @ centred
    return float(level - slopes @ means), slopes
