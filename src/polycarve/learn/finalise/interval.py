"""Fits a regressor's prediction intervals to its held-out residuals.

Those residuals belong to the folds' models, and the refit is usually better than they are: it has
more rows, and learns from all of them. Burman's (1989) correction of cross-validation allows for
that. Here it gives the share of new rows whose residual is below any bound:

    the folds' share on held-out rows + the refit's on all rows - the folds' on all rows

Read another way, that is the refit's own share, less the optimism that the folds measured.
"""

import math

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Interval
from polycarve.model.terms import Term


def fit_interval(net: PolytopeNet, matrix: TrainingMatrix, by_fold: np.ndarray) -> Interval:
    """Model the residuals' size by the prediction and a few inputs, and rank them against it.

    `net` is the refit. `by_fold` has what each fold's model predicts for every row of the matrix,
    shape (folds that were run, rows).
    """
    folds, weights, numbers = matrix.folds, matrix.weights, range(len(by_fold))
    held = np.array([folds.held(fold) for fold in numbers])
    # The latest rows are missed partly because of drift, which the refit will meet again.
    trained = np.array([folds.train(fold) for fold in numbers]) if folds.by_time else held | True
    # From here the folds' predictions come first and the refit's last, shape (folds + 1, rows).
    predictions = np.vstack([by_fold, net.predict(matrix.table.frame)[matrix.table_rows]])
    residuals = matrix.target - predictions
    fold, rows = held.nonzero()
    misses = np.abs(residuals[fold, rows])
    typical = float(np.average(misses, weights=weights[rows]))
    if typical == 0:
        return Interval((0.0, 0.0), 0.0)

    inputs = set(net.inputs)
    used = [f for f, feature in enumerate(matrix.features) if feature.input in inputs]
    values, centre, scale = matrix.values[used], by_fold.mean(), np.ptp(by_fold) or 1.0
    levels = (predictions - centre) / scale
    regressors = np.vstack([levels[fold, rows], values[:, rows]])
    base, slopes = _forward_regression(regressors, misses / typical, weights[rows])
    spreads = base + slopes[0] * levels + slopes[1:] @ values
    spreads = typical * np.maximum(spreads, tuning.INTERVAL_FLOOR)

    shares = np.vstack([_shares(held * weights) - _shares(trained * weights), _shares(weights)])
    count = weights.sum() if matrix.is_tiny else weights[rows].sum()
    quantiles = _quantiles((residuals / spreads)[shares != 0], shares[shares != 0], count)
    if matrix.is_tiny:  # nothing was held out, so Akaike's final prediction error stands in
        quantiles *= math.sqrt((count + net.size) / max(count - net.size, 1))

    per_value = typical * slopes[0] / scale
    constant, terms = typical * base - per_value * centre, []
    for f, slope in zip(used, typical * slopes[1:], strict=True):
        if slope:
            feature = matrix.features[f]
            terms.append(Term(feature.input, float(slope / feature.scale)))
            constant -= slope / feature.scale * feature.centre
    return Interval(
        _rounded_outwards(quantiles),
        tuning.INTERVAL_FLOOR * typical,
        float(constant),
        float(per_value),
        tuple(terms),
    )


def _shares(weights: np.ndarray) -> np.ndarray:
    return weights / weights.sum()


def _quantiles(values: np.ndarray, shares: np.ndarray, count: float) -> np.ndarray:
    """Return evenly spaced quantiles of values whose shares add up to 1, though some are negative.

    `count` is the rows' worth of evidence behind them.
    """
    order = values.argsort()
    values, shares = values[order], shares[order]
    below = np.sort(shares.cumsum() - shares / 2)  # a distribution never falls
    # A new row lies below the k-th of n others with the chance k / (n + 1).
    chances = (count * below + 0.5) / (count + 1)
    # Few rows cannot show the tails, so the ends lie one spread beyond the extremes.
    known = np.r_[0, chances.clip(0, 1), 1], np.r_[values[0] - 1, values, values[-1] + 1]
    return np.interp(np.linspace(0, 1, tuning.INTERVAL_QUANTILES), *known)


def _rounded_outwards(quantiles: np.ndarray) -> tuple[float, ...]:
    """Keep four digits. Many rows may miss by the same amount, and must stay inside."""
    outwards = np.sign(np.linspace(-1, 1, len(quantiles)))
    return tuple(float(f"{q:.4g}") for q in quantiles + 1e-3 * outwards * np.abs(quantiles))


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
