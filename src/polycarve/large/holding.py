"""Keeps some rows of a long table from the learner, so that one fit has an honest score."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import Costs
from polycarve.evaluation.held_out import HeldOutScore, describe_split, score_of
from polycarve.evaluation.linear import linear_net
from polycarve.evaluation.splits import StreamSplit
from polycarve.evaluation.tally import Additive, Tally, WeightedRows
from polycarve.large.source import Key, LongTable, row_lots
from polycarve.learn.data.source import Chance, Sums, add_sums
from polycarve.learn.data.table import Table
from polycarve.learn.pool import ThreadPool
from polycarve.model.counts import count_rules, with_support
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.encode import encode
from polycarve.tables.frames import Encoded


@dataclass
class _Settled:
    """What the first sample decides. The copies of a table that a fit makes share it."""

    split: StreamSplit | None = None
    linear: tuple[PolytopeNet, ...] = ()  # for a number, the model that is scored beside ours


@dataclass(frozen=True)
class _HeldOutSums(Additive):
    tallies: tuple[Tally, ...]  # of the held-out rows, one for each net
    rules: np.ndarray  # `count_rules` of the first net, on all rows


def _held(split: StreamSplit, part: Table, lots: np.ndarray) -> np.ndarray:
    return split.held(map(part.read, range(len(part.columns))), lots, part.groups, part.time)


def _without_held(split: StreamSplit, work: Callable[[Table], Sums], part: Table, key: Key) -> Sums:
    # The rows stay, without weight: the fingerprint is that of the whole table.
    part = part.encoded()
    held = _held(split, part, row_lots(key, part.rows))
    return work(replace(part, weights=np.where(held, 0, part.weights)))


def _score(split: StreamSplit, nets: list[PolytopeNet], part: Table, key: Key) -> _HeldOutSums:
    cells = encode(part.columns, part.frame)
    part = replace(part, frame=Encoded(cells))
    held = _held(split, part, row_lots(key, part.rows))
    groups = None if part.groups is None else np.unique(part.groups[held], return_inverse=True)[1]
    rows = WeightedRows.of(cells[held], part.target[held], part.weights[held], groups)
    rules = count_rules(nets[0], part.frame, part.target, part.weights)
    return _HeldOutSums(tuple(Tally.of(net, rows) for net in nets), rules)


class HeldBack(LongTable):
    """A long table, of which `fit` sees nine tenths. `score` measures the model on the rest.

    A group's rows stay on one side, and so do accidental copies of a row. If the table has a
    time, the latest rows are held back.

    Parameters
    ----------
    table : LongTable
        From `scan_table`.
    seed : int
    """

    def __init__(self, table: LongTable, seed: int = 0) -> None:
        vars(self).update(vars(table))
        self._seed, self._settled = seed % 2**32, _Settled()

    @property
    def _split(self) -> StreamSplit:
        if self._settled.split is None:
            raise PolycarveError("No row is held back before a fit. Fit on this table first.")
        return self._settled.split

    def sample(self, chance: Chance, seed: int) -> Table:
        table, lots = self.sample_with_lots(chance, seed)
        settled, is_first = self._settled, self._settled.split is None
        if is_first:
            cells = list(table.frame.data.T)
            settled.split = StreamSplit.from_sample(
                table.columns, cells, table.weights, table.time, self._seed
            )
        held = _held(self._split, table, lots)
        if held.all():
            raise PolycarveError("No row is left once some are held out. Skip the held-out score.")
        table = table.take(np.flatnonzero(~held))
        if is_first and not self.classes:
            line = linear_net(table.columns, table.frame.data, table.target, table.weights)
            settled.linear = (line,)
        return table

    def total(self, work: Callable[[Table], Sums]) -> Sums:
        unseeing = partial(_without_held, self._split, work)
        return self.fold("counting the rules' rows", unseeing, add_sums)

    def score(
        self, model: Any, costs: Costs | None = None, verbose: bool | str = "auto"
    ) -> HeldOutScore:
        """Measure a model that was fitted on this table, in one pass.

        The result's `net` is the model with each rule's support counted on all the rows.
        """
        net = as_net(model)
        nets = [replace(net, training=None), *self._settled.linear]
        with ThreadPool(1, verbose) as pool:
            table = self.for_fit(net.columns, pool)
            scored = table.fold("scoring", partial(_score, self._split, nets), add)
        own, linear, weighted = scored.tallies[:1], scored.tallies[1:], self.plan.weight is not None
        score = score_of(net, own, linear, describe_split(self.plan), costs, weighted)
        return replace(score, net=with_support(net, scored.rules))
