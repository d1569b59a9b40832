"""Whether ordered rules are worth trying, once sums have been.

A rule with a label gives all its rows one probability, so it beats a sum only where the classes
have hard borders. The sums' held-out rows show the signs of that. On most tables there are none,
and the search for ordered rules is then neither run nor compiled.
"""

from collections.abc import Sequence

import numpy as np
from scipy.special import entr

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options
from polycarve.learn.selection.choose import demerit, demerit_of


def may_have_borders(matrix: TrainingMatrix, options: Options, sums: Sequence[Candidate]) -> bool:
    """Say whether the candidates with sums leave ordered rules a chance."""
    if matrix.is_tiny or matrix.observations.mean() >= tuning.REPEATED_ROWS:
        return True  # few different rows, as in a truth table, are also quick to search
    demerits = np.array([demerit_of(candidate, matrix, options) for candidate in sums])
    best = sums[int(demerits.argmin())]
    shares = matrix.class_shares
    loss = matrix.mean(best.losses)
    error = matrix.mean(best.errors) + matrix.standard_error(best.errors)  # allowing for luck
    entropy = float(entr(shares).sum())

    few_errors = max(tuning.SEPARABLE_ERROR, tuning.SEPARABLE_SHARE * (1 - shares.max()))
    nearly_separable = error < few_errors
    # The log-loss if only the labels were known, at most (Fano's inequality).
    wrong = min(error, 0.5)
    flat_loss = entr(wrong) + entr(1 - wrong) + wrong * np.log(max(matrix.n_classes - 1, 1))
    labels_say_all = flat_loss - loss < tuning.FLAT_RISK * min(loss, entropy - loss)
    # Where columns matter only together, as in XOR, the smallest sum gains next to nothing.
    constant = demerit(matrix.constant_cost, 1, matrix, options)
    early, total = constant - demerits[0], constant - demerits.min()
    only_together = early < tuning.FIRST_TERMS_SHARE * total + tuning.LEAST_PROGRESS
    # A long sum that gained much from its length may be imitating jumps.
    sizes_per_class = np.array([candidate.size for candidate in sums]) / (matrix.n_classes - 1)
    late = demerits[sizes_per_class <= tuning.SHORT_SUM].min(initial=np.inf) - demerits.min()
    is_long = sizes_per_class[demerits.argmin()] >= tuning.LONG_SUM and late > tuning.LATE_GAIN
    halves = demerits[[2 * candidate.size <= best.size for candidate in sums]]
    last_doubling = halves.min(initial=np.inf) - demerits.min()
    short_of_room = options.max_size <= tuning.SMALL_NET and last_doubling > tuning.STEEP_DOUBLING
    return any((nearly_separable, labels_say_all, only_together, is_long, short_of_room))
