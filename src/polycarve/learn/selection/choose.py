"""The one rule for choosing a candidate.

A held-out row costs its loss, and more if its label is wrong. A candidate's demerit is the
logarithm of its mean cost, plus a small price for each doubling of its size. Each family puts
forward its candidate of least demerit. Where two of those differ by no more than noise, the earlier
family wins, since sums rank risk better. The cleaner the classes' borders, the less risk there is
to rank, and the more that benefit of the doubt passes to the smaller model. Ordered rules of a
given size are judged almost wholly by their labels, each size together with its two neighbours.
"""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options


def row_costs(candidate: Candidate, options: Options) -> np.ndarray:
    """Return what each held-out row costs under a candidate, shape (rows,); NaN for the others."""
    if options.wants_labels:
        return candidate.errors - tuning.DOUBT_WORTH * np.expm1(-candidate.losses)
    return candidate.losses + tuning.ERROR_WORTH * candidate.errors


def _share_left(cost: float, matrix: TrainingMatrix) -> float:
    """Return a mean cost as a share of a constant model's. For a number, compare their roots."""
    if not matrix.n_classes:
        return float(np.sqrt(cost / (matrix.constant_cost + 1e-300)))
    return cost / (matrix.constant_cost + 1e-12)


def doubling_price(options: Options) -> float:
    """Return the share of the cost that a model of twice the size must save."""
    return tuning.AUTOMATIC_DOUBLING_PRICE if options.automatic else tuning.DOUBLING_PRICE


def demerit(cost: float, size: int, matrix: TrainingMatrix, options: Options) -> float:
    """Return how bad a mean cost is at a size. A difference of 0.01 is about 1% of the cost."""
    left = _share_left(max(cost, 0.0), matrix)
    reading = doubling_price(options) * np.log2(max(size, 1))
    return float(np.log(left + tuning.NEGLIGIBLE_COST) + reading)


def demerit_of(candidate: Candidate, matrix: TrainingMatrix, options: Options) -> float:
    """Return a candidate's `demerit` on all the rows that it held out."""
    return demerit(matrix.mean(row_costs(candidate, options)), candidate.size, matrix, options)


def _put_forward(sizes: Sequence[Candidate], matrix: TrainingMatrix, options: Options) -> Candidate:
    """Return the best of one family's candidates, which come in order of size."""
    demerits = np.array([demerit_of(candidate, matrix, options) for candidate in sizes])
    if options.wants_labels:  # a count of errors is noisy, so a size shares its neighbours' luck
        demerits = np.convolve(np.pad(demerits, 1, "edge"), np.ones(3), "valid")
    return sizes[int(demerits.argmin())]


def choose(candidates: Sequence[Candidate], matrix: TrainingMatrix, options: Options) -> Candidate:
    """Return the candidate to refit. The candidates come in the order of their families."""
    families = groupby(candidates, key=lambda candidate: candidate.family)
    best, *others = (_put_forward(list(sizes), matrix, options) for _, sizes in families)
    margin = 0 if options.combine == "first" else tuning.FAMILY_MARGIN  # they all read alike
    for other in others:
        leads = row_costs(best, options) - row_costs(other, options)  # NaN unless both held it out
        cost = matrix.mean(row_costs(other, options) + 0 * leads)
        best_cost, noise = cost + matrix.mean(leads), margin * matrix.standard_error(leads)
        if options.automatic and other.size <= best.size:
            noise *= np.interp(_share_left(best_cost, matrix), tuning.BORDER_COSTS, (-1, 0, 0, 1))
        cost += noise
        to_beat = demerit(best_cost, best.size, matrix, options)
        if demerit(cost, other.size, matrix, options) < to_beat:
            best = other
    return best
