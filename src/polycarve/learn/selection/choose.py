"""The one rule for choosing a candidate.

A held-out row costs its loss, and more if its label is wrong. The best candidate has the lowest
mean cost, to which a price for each of its numbers is added if no size was asked for. The choice
is the smallest candidate whose mean cost is within noise of the best one's.
"""

from collections.abc import Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options


def row_costs(candidate: Candidate, options: Options) -> np.ndarray:
    """Return what each held-out row costs under a candidate, shape (rows,); NaN for the others."""
    worth = tuning.AUTOMATIC_ERROR_WORTH if options.automatic else tuning.ERROR_WORTH
    return candidate.losses + worth * candidate.errors


def choose(candidates: Sequence[Candidate], matrix: TrainingMatrix, options: Options) -> Candidate:
    """Return the candidate to refit. All are compared on the rows that all have held out."""
    candidates = sorted(candidates, key=lambda candidate: candidate.size)
    costs = np.array([row_costs(candidate, options) for candidate in candidates])
    costs[:, np.isnan(costs).any(axis=0)] = np.nan
    means = np.array([matrix.mean(own) for own in costs])
    if options.automatic:
        nat = 1 if matrix.n_classes else 2 * means.min()  # as under a normal likelihood
        means += nat * matrix.price * np.array([candidate.size for candidate in candidates])
    best = int(means.argmin())
    errors = tuning.AUTOMATIC_STANDARD_ERRORS if options.automatic else tuning.STANDARD_ERRORS
    least_slack = tuning.AUTOMATIC_SLACK * means[best] if options.automatic else 0
    for candidate, own, mean in zip(candidates, costs, means, strict=True):
        if mean - means[best] <= max(
            errors * matrix.standard_error(own - costs[best]), least_slack
        ):
            return candidate
    return candidates[best]
