"""Sums of several covariates along which a new ramp is worth looking for."""

import numpy as np

from polycarve.learn import tuning


def promising_directions(
    x: np.ndarray, gradient: np.ndarray, known: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Return sparse directions, of shape (directions, covariates), whose largest weight is 1.

    A ramp adds curvature along its direction, so these are where the loss most wants curvature:
    the largest entries and eigenvectors of the covariates' second moments, weighted by the
    gradient (Li's principal Hessian directions, 1992). Some `known` directions join them.

    Parameters
    ----------
    x : ndarray of shape (covariates, rows)
        Standardised.
    gradient : ndarray of shape (rows,)
        Of one output.
    known : ndarray of shape (any, covariates)
        Directions that the network already uses.
    """
    moments = ((x * gradient) @ x.T).astype(float)
    first, second = np.triu_indices(len(x), 1)
    best = np.argsort(-np.abs(moments[first, second]), kind="stable")[: tuning.DIRECTION_PAIRS]
    identity = np.eye(len(x))
    a, b = identity[first[best]], identity[second[best]]
    extremes = np.linalg.eigh(moments)[1].T[[0, -1]]
    known = known[np.count_nonzero(known, axis=1) > 1]
    known = known[random.permutation(len(known))[: tuning.KNOWN_DIRECTIONS]]
    shaken = known * random.normal(1, 1, known.shape)
    dense = np.vstack([extremes, known, shaken])
    places = np.argsort(-np.abs(dense), axis=1, kind="stable").argsort(axis=1)
    short, long = tuning.DIRECTION_TERMS
    directions = np.vstack([a + b, a - b, dense * (places < long), extremes * (places[:2] < short)])
    largest = np.take_along_axis(directions, np.abs(directions).argmax(axis=1)[:, None], axis=1)
    return directions / largest
