"""Keeps some rows of a streamed table from the learner, so that one fit has an honest score."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polycarve.large.source import Key, Streamed, add_sums, row_lots
from polycarve.learn.data.source import Chance, Source, Sums
from polycarve.learn.data.table import Table
from polycarve.model.counts import count_answers, count_rules, with_support
from polycarve.model.net import PolytopeNet
from polycarve.model.tally import Tally
from polycarve.tables.encode import encode
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.frames import Encoded

SHARE = 0.1
_REPEATS = 10


def _hashes(table: Table, seed: int) -> np.ndarray:
    return row_hashes(map(table.read, range(len(table.columns))), np.full(table.rows, seed))


@dataclass(frozen=True)
class _Split:
    """Says which rows are held out.

    Equal rows stay on one side, as a copy would give the answer away. Repeats that new rows will
    show too go by their own lots: the `common` ones, or all if the columns allow few rows.
    """

    seed: int
    common: np.ndarray | None

    @classmethod
    def judging_by(cls, sample: Table, seed: int) -> "_Split":
        possible = math.prod(len(np.unique(sample.read(j))) for j in range(len(sample.columns)))
        if possible <= sample.weights.size:
            return cls(seed, None)
        hashes, counts = np.unique(_hashes(sample, seed), return_counts=True)
        often = max(min(sample.rows / 200, _REPEATS * np.median(counts)), _REPEATS)
        return cls(seed, hashes[counts >= often])

    def held(self, table: Table, lots: np.ndarray) -> np.ndarray:
        if self.common is None:
            return lots < SHARE
        hashes = _hashes(table, self.seed)
        return np.where(np.isin(hashes, self.common), lots < SHARE, hashes < int(SHARE * 2**64))


def _without_held(split: _Split, work: Callable[[Table], Sums], part: Table, key: Key) -> Sums:
    # The rows stay, without weight: the fingerprint is that of the whole table.
    part = part.encoded()
    held = split.held(part, row_lots(key, part.rows))
    return work(replace(part, weights=np.where(held, 0, part.weights)))


def _judge(split: _Split, net: PolytopeNet, part: Table, key: Key) -> tuple[Tally, np.ndarray]:
    cells, labels, weights = encode(net.columns, part.frame), part.labels, part.weights
    held = split.held(replace(part, frame=Encoded(cells)), row_lots(key, part.rows))
    score = count_answers(net, cells[held], labels[held], weights[held])
    return score, count_rules(net, Encoded(cells), labels, weights)


def _merge(a: tuple[Tally, np.ndarray], b: tuple[Tally, np.ndarray]) -> tuple[Tally, np.ndarray]:
    return a[0].merge(b[0]), a[1] + b[1]


class Holding(Source):
    """A streamed table less a tenth of its rows."""

    def __init__(self, whole: Streamed, seed: int) -> None:
        self._whole, self._seed = whole, seed
        self._split = _Split(seed, None)
        self._judged = False
        self.columns, self.classes = whole.columns, whole.classes
        self.class_rows, self.class_weights = whole.class_rows, whole.class_weights

    def sample(self, chance: Chance, seed: int) -> Table:
        self._whole.columns = self.columns  # starting rules may have added to them
        table, lots = self._whole.sample_with_lots(chance, seed)
        if not self._judged:
            self._split, self._judged = _Split.judging_by(table, self._seed), True
        held = self._split.held(table, lots)
        return table if held.all() else table.take(np.flatnonzero(~held))

    def map(self, work: Callable[[Table], Sums]) -> Iterable[Sums]:
        unseeing = partial(_without_held, self._split, work)
        return [self._whole.fold("counting the rules' rows", unseeing, add_sums)]

    def judge(self, net: PolytopeNet) -> tuple[PolytopeNet, Tally]:
        """Return the net with its supports counted on all rows, and its held-out score."""
        score, counts = self._whole.fold("scoring", partial(_judge, self._split, net), _merge)
        return with_support(net, counts), score
