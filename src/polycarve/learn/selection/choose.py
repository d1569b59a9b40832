"""The one rule for choosing a candidate.

A held-out row costs its loss, and more if its label is wrong. The best candidate has the lowest
mean cost. If no size was asked for, each of a candidate's numbers has a price as well, and the
choice is the smallest candidate within one standard error of the best.
"""

from collections.abc import Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options


def row_costs(candidate: Candidate, options: Options) -> np.ndarray:
    """Return what each held-out row costs under a candidate, shape (rows,); NaN for the others."""
    return candidate.losses + tuning.ERROR_WORTH * candidate.errors


def choose(candidates: Sequence[Candidate], matrix: TrainingMatrix, options: Options) -> Candidate:
    """Return the candidate to refit. All are compared on the rows that all have held out."""
    candidates = sorted(candidates, key=lambda candidate: candidate.size)
    costs = np.array([row_costs(candidate, options) for candidate in candidates])
    costs[:, np.isnan(costs).any(axis=0)] = np.nan
    means = np.array([matrix.mean(own) for own in costs])
    if not options.automatic:
        return candidates[means.argmin()]
    nat = 1 if matrix.n_classes else 2 * means.min()  # as under a normal likelihood
    means += nat * matrix.price * np.array([candidate.size for candidate in candidates])
    best = means.argmin()
    noise = np.array([matrix.standard_error(own - costs[best]) for own in costs])
    near = means - means[best] <= np.maximum(noise, tuning.AUTOMATIC_SLACK * means[best])
    return candidates[near.argmax()]
