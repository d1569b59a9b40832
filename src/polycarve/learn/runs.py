"""One climb of each family of models, a size at a time."""

from dataclasses import replace

import numpy as np

from polycarve.learn.boosting import SHRINK, boost, joint_size
from polycarve.learn.cycles import improve, polish
from polycarve.learn.hard import hard_counts, refit_points
from polycarve.learn.lanes import WIDTH
from polycarve.learn.sketch import Sketch
from polycarve.learn.trainer import Trainer
from polycarve.learn.trees import Tree

_BANDS = 5


def ladder(top: int) -> list[int]:
    """Return the sizes to try. They end on `top` and about double in two steps."""
    rungs = [top]
    while rungs[-1] > 5:
        rungs.append(round(top / 2 ** (len(rungs) / 2)))
    return [size for size in reversed(rungs) if size >= 4]


class Run:
    """Ordered regions, many or few. `soft` is where the next step starts."""

    def __init__(self, trainer: Trainer, soft: Sketch) -> None:
        self.trainer, self.soft = trainer, soft

    def step(self, size: int, cycles: int) -> Sketch:
        """Climb to a size, and return the sketch as it should be with hard planes."""
        self.soft = improve(self.trainer, self.soft, size, cycles)
        hard = polish(self.trainer, self.soft)
        hard.table = hard_counts(self.trainer, hard)
        return hard

    def finish(self, size: int) -> Sketch:
        """Return the best hard sketch of a size that another run has reached."""
        single = self.trainer.limits.family == "linear"
        # Small nets have the most local minima, and their cycles cost least.
        cycles = 2 if single else min(max(400 // size, 4), 12)
        return self.step(size, cycles * (len(self.soft.depth) > 1))


class TreeRun(Run):
    """An ordinary tree."""

    _tree: Tree | None = None

    def step(self, size: int, cycles: int) -> Sketch:
        if self._tree is None or self._tree.size < size:  # most climbs end low, so grow in stages
            self._tree = Tree(self.trainer, min(max(6 * size, 128), self.trainer.limits.size))
        return self._tree.cut_to(size)

    def finish(self, size: int) -> Sketch:
        return Tree(self.trainer, size).cut_to(size)


class VoteRun(Run):
    """Voting regions: trained together while they are few, and then boosted."""

    _boosted: Sketch | None = None

    def step(self, size: int, cycles: int) -> Sketch:
        trainer, soft = self.trainer, self.soft
        if size <= joint_size(trainer.design) or len(soft.depth) == 1 or soft.size >= size:
            self.soft = improve(trainer, soft, size, cycles)
            return refit_points(trainer, polish(trainer, self.soft))
        if self._boosted is None:
            self._boosted = refit_points(trainer, polish(trainer, soft))
            self._boosted.table *= SHRINK
        self._boosted = boost(trainer, self._boosted, size)
        return refit_points(trainer, self._boosted)

    def finish(self, size: int) -> Sketch:
        joint = min(size, max(joint_size(self.trainer.design), self.soft.size))
        hard = self.step(joint, 3 * (len(self.soft.depth) > 1))
        for rung in ladder(size):
            if rung > joint:
                hard = self.step(rung, 2)
        return hard


class BandsRun(Run):
    """One score, cut into bands of risk: the most that a few rules can say of a faint signal."""

    def step(self, size: int, cycles: int) -> Sketch:
        trainer, limits = self.trainer, self.trainer.limits
        cuts = min(_BANDS - 1, limits.regions)
        if size < 3 * cuts + 1:
            return trainer.empty()
        linear = trainer.under(replace(limits, family="linear"))
        start = self.soft if len(self.soft.depth) > 1 else linear.empty()
        self.soft = improve(linear, start, (size - 1) // cuts + 1, max(cycles, 1))
        if len(self.soft.depth) == 1:
            return trainer.empty()
        weights = self.soft.weights[0]
        risks = trainer.sums(weights)
        # Equal parts of the two classes taken together put the cuts where they rank best.
        label, order = np.repeat(trainer.blocks.label, WIDTH), np.argsort(-risks, kind="stable")
        above = (trainer.blocks.weight.ravel() / trainer.counts[label])[order].cumsum()
        marks = np.unique(risks[order[above.searchsorted(2 * np.arange(1, cuts + 1) / (cuts + 1))]])
        planes = np.tile(weights, (len(marks), 1))
        planes[:, 0] -= marks[::-1] + 1e-4
        planes[planes[:, 0] == 0, 0] = 1e-9
        if limits.voting:
            table = np.vstack([np.tile([0, 0.3], (len(planes), 1)), trainer.empty().table])
            planes = np.vstack([planes, 0 * weights])
            return refit_points(trainer, Sketch(np.zeros(len(planes), int), planes, table, True))
        n = 2 * len(planes) + 1
        hard = Sketch(np.arange(n) % 2, np.zeros((n, len(weights))), np.ones((n, 2)))
        hard.weights[:-1:2] = planes
        hard.table = hard_counts(trainer, hard)
        return hard

    def finish(self, size: int) -> Sketch:
        return self.step(size, 2)


def begin(trainer: Trainer, start: Sketch | None) -> Run:
    """Return a run of the trainer's family, from nothing or from a given sketch."""
    kind = {"tree": TreeRun, "votes": VoteRun, "bands": BandsRun, "voting bands": BandsRun}.get(
        trainer.limits.family, Run
    )
    return kind(trainer, start or trainer.empty())
