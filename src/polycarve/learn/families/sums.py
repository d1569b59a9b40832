"""What the families whose rules give sums have in common: the climb through the sizes."""

from abc import abstractmethod
from collections.abc import Callable, Sequence

import numpy as np

from polycarve.learn import tuning
from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate, Family
from polycarve.learn.options import Options
from polycarve.learn.pool import ThreadPool
from polycarve.learn.scores.run import Run, pooled_candidate
from polycarve.learn.selection.choose import demerit, row_costs

# Returns a fold's run, taken to a size, given that size and the strength of the penalty.
Climber = Callable[[int, int, float], Run]


class Sums(Family):
    """The folds climb side by side, and their held-out rows set the penalty for the next size."""

    @abstractmethod
    def climber(self, matrix: TrainingMatrix, options: Options) -> Climber:
        """Return what takes a fold to the next size. It may keep each fold's last run."""

    def largest_size(self, matrix: TrainingMatrix, options: Options) -> int:
        """Return where the climb ends."""
        most = tuning.LARGEST_AUTOMATIC_SUM if options.automatic else tuning.LARGEST_SUM
        return min(options.max_size, most)

    def is_thorough(self, matrix: TrainingMatrix, options: Options) -> bool:
        """Say whether one more fold is worth its time. Many classes have many noisy weights."""
        return matrix.n_classes > 2

    def search(
        self,
        matrix: TrainingMatrix,
        options: Options,
        pool: ThreadPool,
        rivals: Sequence[Candidate],
    ) -> list[Candidate]:
        is_thorough = self.is_thorough(matrix, options)
        by_rows = tuning.THOROUGH_SUM_FOLDS_BY_ROWS if is_thorough else tuning.SUM_FOLDS_BY_ROWS
        count = next((n for most, n in by_rows if matrix.rows < most), tuning.FEWEST_SUM_FOLDS)
        folds, climb = range(min(count, matrix.folds.count)), self.climber(matrix, options)
        constants = max(matrix.n_classes - 1, 1)
        enough = max(tuning.LEAST_SUM_CLIMB, tuning.LEAST_SUM_CLIMB_PER_OUTPUT * constants)
        pending = _sizes(constants, self.largest_size(matrix, options), options)
        candidates, demerits, strength = [], {}, 1.0
        while pending:
            size, *pending = pending
            pool.say(f"trying sums of size {size}")
            is_light = size < min(tuning.THREADED_SUM_SIZE, tuning.THREADED_SUM_CELLS / matrix.rows)
            runs = pool.map(lambda fold: climb(fold, size, strength), folds, is_light)  # noqa: B023
            candidate, change = pooled_candidate(self, runs, size)
            candidates.append(candidate)
            strength = float(np.clip(strength * change, *tuning.STRENGTHS))

            cost = matrix.mean(row_costs(candidate, options))
            demerits[size] = demerit(cost, size, matrix, options)
            gain = _last_doubling_gain(demerits)
            has_levelled_off = gain < tuning.LEAST_DOUBLING_GAIN and size >= enough
            is_full = candidate.size >= tuning.UNUSED_ROOM * size
            if has_levelled_off and not (is_full and runs[0].has_spread_signal()):
                break
            if gain < tuning.STEEP_GAIN and size < tuning.SKIPPING_BELOW and len(pending) > 1:
                del pending[0]
        return candidates


def _last_doubling_gain(demerits: dict[int, float]) -> float:
    """Return by how much the best size beats the best of those up to half the largest."""
    half = max(demerits) / 2 + 1  # the sizes were rounded
    earlier = min((own for size, own in demerits.items() if size <= half), default=np.inf)
    return earlier - min(demerits.values())


def _sizes(constants: int, largest: int, options: Options) -> list[int]:
    """Return rising sizes that end on `largest`. Starting rules are not pruned on the way."""
    sizes, room = [largest], float(largest)
    least = max(options.init.size, 1) if options.init else constants + tuning.FIRST_ROOM
    while True:
        is_small = room < tuning.DOUBLING_SIZES_BELOW
        room /= 2 if is_small else 2 ** (1 / tuning.STEPS_PER_DOUBLING)
        if round(room) < least:
            break
        sizes.append(round(room))
    if options.init and least < sizes[-1]:
        sizes.append(max(least, constants))
    return sizes[::-1] + [largest] * (tuning.LEAST_SUM_CYCLES - len(sizes))
