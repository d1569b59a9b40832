"""Climbs a ladder of sizes on several splits of the rows, and marks each rung."""

from collections.abc import Iterator, Sequence
from dataclasses import InitVar, dataclass, field
from functools import partial

import numpy as np

from polycarve.learn.crew import Crew
from polycarve.learn.design import PARTS, Design
from polycarve.learn.hard import CAUTIONS, Marks, mark
from polycarve.learn.lanes import WIDTH
from polycarve.learn.limits import Limits
from polycarve.learn.runs import Run, begin, ladder
from polycarve.learn.sketch import Sketch
from polycarve.learn.trainer import Trainer
from polycarve.model.tally import Ranking

_SMALL = 45
_ONE_SCORE = ("linear", "bands", "voting bands")


def _light(design: Design) -> bool:
    """Say whether the interpreter, which threads cannot share, takes most of the time."""
    return len(design.label) < 2000


def count_runs(rows: int, features: int, size: int, ranking: bool) -> int:
    """Return how many runs to make: more where noise must be small, and where they are cheap."""
    cost = rows / (np.clip(384 / (features + 1), 1.5, 6) if ranking or size <= _SMALL else 1)
    return PARTS if cost < 1000 else 3 if cost < 3000 else 2


def _splits(design: Design, limits: Limits) -> list[tuple[Design, np.ndarray]]:
    """Return each run's design, and the weight that it holds out of each row."""
    assert design.part is not None
    if design.few or design.part.max() < PARTS - 1:
        return [(design, design.weight / PARTS)]
    runs = count_runs(len(design.label), len(design.features), limits.size, limits.ranking)
    designs = list(map(design.narrowed, design.screened)) or [design] * runs
    return [(own, design.weight * (design.part == k)) for k, own in enumerate(designs)]


@dataclass
class Rung:
    """What the runs of one family found at one size, with their held-out rows end to end."""

    size: int
    limits: Limits
    soft: Sequence[Sketch]
    hard: Sketch  # the first run's
    weight: np.ndarray
    label: np.ndarray
    wrong: np.ndarray
    risk: np.ndarray
    soft_risk: np.ndarray
    caution: float  # the best of `hard.CAUTIONS`
    surprise: np.ndarray
    error: float = field(init=False)
    log_loss: float = field(init=False)
    cost: float = field(init=False)  # the log-loss and the price of the size
    price: InitVar[float]

    def __post_init__(self, price: float) -> None:
        self.error = float(np.average(self.wrong, weights=self.weight))
        self.log_loss = float(np.average(self.surprise, weights=self.weight))
        self.cost = self.log_loss + price * self.size

    def auc(self, soft: bool = False) -> float:
        """Return the chance that a row of the second class ranks above one of the first."""
        hits, others = (self.weight * (self.label == k) for k in (1, 0))
        won, pairs = Ranking.of(self.soft_risk if soft else self.risk, hits, others).pairs()
        return won / (pairs or 1)


class _Progress:
    """Says when a climb has stopped gaining."""

    def __init__(self, design: Design) -> None:
        self._design, self._error, self._loss, self._idle = design, np.inf, np.inf, 0

    def stalls(self, rung: Rung) -> bool:
        """Take the next rung, and say whether it should be the last."""
        limits, design = rung.limits, self._design
        loss, lead, patience, least = rung.log_loss, 0.01 * rung.error, 3, _SMALL
        # An automatic choice uses only gains beyond noise and the price of size. But it asks a rare
        # class's linear plane and bands for their AUC, at any price.
        if limits.automatic and not (design.rare and limits.family in _ONE_SCORE):
            loss, patience, least = rung.cost, 3 if limits.family == "linear" else 2, 32
            lead = max(lead, design.noise(rung.wrong, rung.weight))
        self._idle += 1
        if loss < 0.99 * self._loss or rung.error + lead < self._error:
            self._error, self._loss = min(self._error, rung.error), min(self._loss, loss)
            self._idle = 0
        if limits.family == "tree":  # with many classes it gains slowly at first, and costs little
            least = max(least, 3 * design.classes)
        roomy = rung.size >= 16 and max(sketch.size for sketch in rung.soft) < 0.7 * rung.size
        if roomy and limits.family == "linear":
            return self._idle > 0
        return self._idle >= patience and rung.size >= least


class Search:
    """The splits of one design. Every family is marked on the same held-out rows."""

    def __init__(self, design: Design, limits: Limits, seed: int) -> None:
        self._design, splits = design, _splits(design, limits)
        self._trainers = [Trainer(own, own.weight - held, limits, seed) for own, held in splits]
        self._judges = [Trainer(own, held, limits, seed) for own, held in splits]
        blocks = [judge.blocks for judge in self._judges]
        self._weight = np.concatenate([part.weight.ravel() for part in blocks]).astype(float)
        self._label = np.concatenate([np.repeat(part.label, WIDTH) for part in blocks])

    def climb(self, limits: Limits, crew: Crew, start: Sketch | None = None) -> Iterator[Rung]:
        """Yield one family's rungs until more size stops helping."""
        features = self._design.features
        runs = [
            begin(trainer.under(limits), start and start.over(features, trainer.design.features))
            for trainer in self._trainers
        ]
        pairs = [(run, judge.under(limits)) for run, judge in zip(runs, self._judges, strict=True)]
        least = min(runs[0].soft.size, limits.size)
        progress = _Progress(self._design)
        for size in [least, *(size for size in ladder(limits.size) if size > least)]:
            quick = limits.family == "linear" or size < min(16, limits.size)
            cycles = 0 if size == least == runs[0].soft.size else 1 if quick else 2
            rung = self._rung(pairs, limits, size, cycles, crew)
            crew.say(f"size {size}, held-out error {rung.error:.1%}")
            yield rung
            if progress.stalls(rung):
                return

    def _rung(
        self, pairs: list[tuple[Run, Trainer]], limits: Limits, size: int, cycles: int, crew: Crew
    ) -> Rung:
        steps = crew.map(partial(_step, size, cycles), pairs, _light(self._design))
        hard, marks = zip(*steps, strict=True)
        wrong, surprise, risk, soft_risk = (np.hstack(part) for part in zip(*marks, strict=True))
        best = int((surprise * self._weight).sum(axis=1).argmin())
        features = self._design.features
        soft = [run.soft.over(run.trainer.design.features, features) for run, _ in pairs]
        first = hard[0].over(self._trainers[0].design.features, features)
        rows = self._weight, self._label, wrong, risk, soft_risk
        caution = CAUTIONS[first.voting][best]
        return Rung(size, limits, soft, first, *rows, caution, surprise[best], self._design.price)


def _step(size: int, cycles: int, pair: tuple[Run, Trainer]) -> tuple[Sketch, Marks]:
    run, judge = pair
    hard = run.step(size, cycles)
    return hard, mark(judge, hard)


def refit(design: Design, rung: Rung, seed: int, crew: Crew) -> tuple[Trainer, Sketch]:
    """Carry the runs on with all the rows, and keep the one that fits them best."""

    def finish(soft: Sketch) -> tuple[float, Trainer, Sketch]:
        trainer = Trainer(design, design.weight, rung.limits, seed)
        hard = begin(trainer, soft).finish(rung.size)
        marks = mark(trainer, hard)
        faults = marks.wrong + rung.limits.surprise_worth * marks.surprise[2]
        return float((faults * trainer.blocks.weight.ravel()).sum()), trainer, hard

    steady = rung.limits.family not in ("regions", "votes")
    starts = rung.soft[: 1 if steady else PARTS if rung.limits.size <= _SMALL else 2]
    return min(crew.map(finish, starts, _light(design)), key=lambda result: result[0])[1:]
