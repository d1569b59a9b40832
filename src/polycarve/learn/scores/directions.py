"""Sums of several covariates along which a new ramp is worth looking for."""

import numpy as np

from polycarve.learn import tuning


def promising_directions(
    x: np.ndarray,
    gradient: np.ndarray,
    known: np.ndarray,
    max_terms: int,
    random: np.random.Generator,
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
    places, identity = np.arange(len(x)), np.eye(len(x))
    of_pairs = np.where(places[:, None] < places, -np.abs(moments), 1).ravel()
    pairs = min(tuning.DIRECTION_PAIRS, len(x) * (len(x) - 1) // 2)
    first, second = np.divmod(of_pairs.argsort(kind="stable")[:pairs], len(x))
    a, b = identity[first], identity[second]

    extremes = np.linalg.eigh(moments)[1].T[[0, -1]]
    known = known[(known != 0).sum(axis=1) > 1]
    known = known[random.permutation(len(known))[: tuning.KNOWN_DIRECTIONS]]
    dense = np.concatenate([extremes, known, known * random.normal(1, 1, known.shape)])
    ranks = (-np.abs(dense)).argsort(axis=1, kind="stable").argsort(axis=1)
    short, long = (min(terms, max_terms) for terms in tuning.DIRECTION_TERMS)
    found = np.concatenate([a + b, a - b, dense * (ranks < long), extremes * (ranks[:2] < short)])
    return found / found[np.arange(len(found)), np.abs(found).argmax(axis=1), None]
