"""The one rule for choosing a candidate.

A held-out row costs its loss, and more if its label is wrong. A candidate's demerit is the
logarithm of its mean cost, plus a small price for each doubling of its size. Each family puts
forward its candidate of least demerit. The first family's is chosen, unless a later one beats it
by more than the noise in their held-out costs.
"""

from collections.abc import Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options


def row_costs(candidate: Candidate, options: Options) -> np.ndarray:
    """Return what each held-out row costs under a candidate, shape (rows,); NaN for the others."""
    return candidate.losses + options.error_worth * candidate.errors


def demerit(cost: float, size: int, matrix: TrainingMatrix, options: Options) -> float:
    """Return how bad a mean cost is at a size. A difference of 0.01 is about 1% of the cost."""
    if matrix.n_classes:
        shares = np.bincount(matrix.target, matrix.weights) / matrix.weights.sum()
        entropy = -shares @ np.log(np.maximum(shares, 1e-300))
        left = cost / (entropy + options.error_worth * (1 - shares.max()) + 1e-12)
    else:
        variance = matrix.mean(np.square(matrix.target - matrix.mean(matrix.target)))
        left = np.sqrt(cost / ((1 + options.error_worth) * variance + 1e-300))
    price = tuning.AUTOMATIC_DOUBLING_PRICE if options.automatic else tuning.DOUBLING_PRICE
    return float(np.log(left + tuning.NEGLIGIBLE_COST) + price * np.log2(max(size, 1)))


def choose(candidates: Sequence[Candidate], matrix: TrainingMatrix, options: Options) -> Candidate:
    """Return the candidate to refit. The candidates come in the order of their families."""

    def alone(candidate: Candidate) -> float:
        return demerit(matrix.mean(row_costs(candidate, options)), candidate.size, matrix, options)

    families = dict.fromkeys(candidate.family for candidate in candidates)
    best, *others = (min((c for c in candidates if c.family is f), key=alone) for f in families)
    margin = 0 if options.combine == "first" else tuning.FAMILY_MARGIN  # they all read alike
    for other in others:
        leads = row_costs(best, options) - row_costs(other, options)  # NaN unless both held it out
        cost = matrix.mean(row_costs(other, options) + 0 * leads)
        to_beat = demerit(cost + matrix.mean(leads), best.size, matrix, options)
        doubt = margin * matrix.standard_error(leads)
        if demerit(cost + doubt, other.size, matrix, options) < to_beat:
            best = other
    return best
