"""The sizes that ordered rules are tried at, on how many folds, and when to stop."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options
from polycarve.learn.selection.choose import demerit_of, row_costs


def sizes_up_to(largest: int) -> list[int]:
    """Return sizes that grow by a constant factor and end on `largest`."""
    sizes = [largest]
    while sizes[-1] > tuning.SMALLEST_RULE + 1:
        sizes.append(round(largest / 2 ** (len(sizes) / tuning.STEPS_PER_DOUBLING)))
    return [size for size in reversed(sizes) if size >= tuning.SMALLEST_RULE]


def count_folds(matrix: TrainingMatrix, ranking: bool, max_size: int) -> int:
    """Return how many folds to climb on."""
    rows = float(matrix.rows)
    if ranking or max_size <= tuning.SMALL_NET:
        features = min(len(matrix.features), tuning.SOFT_NET_FEATURES) + 1
        rows /= np.clip(tuning.CHEAP_FOLD_FEATURES / features, *tuning.CHEAP_FOLD_FACTORS)
    count = next((n for most, n in tuning.FOLDS_BY_ROWS if rows < most), tuning.FEWEST_FOLDS)
    return min(count, matrix.folds.count)


class Climb:
    """One family's candidates so far."""

    def __init__(
        self, matrix: TrainingMatrix, options: Options, linear: bool, rivals: Sequence[Candidate]
    ) -> None:
        self.candidates: list[Candidate] = []
        self._matrix, self._options, self._linear = matrix, options, linear
        self._demerit = partial(demerit_of, matrix=matrix, options=options)
        self._rival = min(rivals, key=self._demerit, default=None)
        self._best_error, self._best_loss, self._idle = np.inf, np.inf, 0

    def goes_on(self, candidate: Candidate, size: int) -> bool:
        """Take the candidate that was allowed this size, and say whether to try a larger one."""
        self.candidates.append(candidate)
        matrix, automatic, linear = self._matrix, self._options.automatic, self._linear
        loss, error = matrix.mean(candidate.losses), matrix.mean(candidate.errors)
        lead = tuning.LEAST_PROGRESS * error
        if automatic:  # the choice will use only gains beyond noise and the price of the size
            loss += matrix.price * size
            lead = max(lead, matrix.standard_error(candidate.errors))
        self._idle += 1
        if loss < (1 - tuning.LEAST_PROGRESS) * self._best_loss or error + lead < self._best_error:
            self._best_error = min(self._best_error, error)
            self._best_loss = min(self._best_loss, loss)
            self._idle = 0
        if linear and size >= tuning.ONE_CYCLE_BELOW and candidate.size < tuning.UNUSED_ROOM * size:
            return self._idle == 0
        least = tuning.LEAST_AUTOMATIC_CLIMB if automatic else tuning.SMALL_NET
        if size < max(least, tuning.CUT_SIZE * matrix.n_classes):  # room for a rule a class
            return True
        patience = tuning.AUTOMATIC_PATIENCE if automatic and not linear else tuning.PATIENCE
        return self._idle < patience and self._may_catch_up(size)

    def is_beaten(self) -> bool:
        """Say whether the best candidate is behind the best rival by more than noise."""
        if self._rival is None:
            return False
        best = min(self.candidates, key=self._demerit)
        behind = row_costs(best, self._options) - row_costs(self._rival, self._options)
        noise = tuning.FAMILY_MARGIN * self._matrix.standard_error(behind)
        if best.size < self._rival.size:  # it may win by that where both costs are next to nothing
            noise += tuning.NEGLIGIBLE_COST * self._matrix.constant_cost
        return self._matrix.mean(behind) > noise

    def _may_catch_up(self, size: int) -> bool:
        """Say whether further doublings, at the pace of the last ones, would pass the rival."""
        if self._rival is None:
            return True
        steps = tuning.STEPS_PER_DOUBLING
        demerits = [self._demerit(candidate) for candidate in self.candidates[-1 - 2 * steps :]]
        recent = demerits[-1 - steps :]
        best = min(recent)
        reached = best - tuning.CATCHING_UP * (recent[0] - best)
        # Rules stall until their planes close a region. Against a far larger rival they have
        # time for that, so their pace is taken over two doublings.
        doublings = np.log2(max(self._rival.size, 1) / size)
        if doublings > tuning.CATCHING_UP:
            reached = min(reached, best - doublings * (demerits[0] - best) / 2)
        return reached < self._demerit(self._rival)
