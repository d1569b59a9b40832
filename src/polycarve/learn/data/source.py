"""All the training rows, wherever they are. The learner sees only samples and sums of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property, reduce
from typing import Any, Protocol

import numpy as np

from polycarve.learn.data.table import Table
from polycarve.learn.pool import ThreadPool
from polycarve.tables.schema import Column, Level
from polycarve.tables.training import TrainingTable

Sums = tuple[Any, ...]  # arrays, which add up over parts
_PART_ROWS = 32_768  # a column of these stays in the processor's cache
_SALT = 0x5A17  # else the lots would repeat a column that a user drew with the same small seed


class Chance(Protocol):
    """Gives each row's probability of being sampled."""

    @property
    def ceiling(self) -> np.ndarray:
        """The highest that a row of each class can get, shape (classes,)."""

    def __call__(self, part: Table) -> np.ndarray: ...


class Source(ABC):
    """Rows in parts. What is sent to the parts, and what comes back, can be pickled.

    Where the target is a number, `classes` is empty and the rows count as one class.
    """

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    class_rows: np.ndarray  # the number of rows of each class
    class_weights: np.ndarray  # their total weight
    target_name: str | None

    @abstractmethod
    def for_fit(self, columns: tuple[Column, ...], pool: ThreadPool) -> "Source":
        """Return the same rows under a fit's own fills and levels, and with its threads."""

    @abstractmethod
    def total(self, work: Callable[[Table], Sums]) -> Sums:
        """Return the results of `work` on the parts, added up in a fixed order."""

    @abstractmethod
    def sample(self, chance: Chance, seed: int) -> Table:
        """Return the rows that `draw` keeps of each part, with its weights."""


def add_sums(a: Sums, b: Sums) -> Sums:
    """Add two results, array by array."""
    return tuple(map(np.add, a, b))


def draw(part: Table, chance: Chance, seed: Sequence[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows kept of one part, and weights that make them stand for it."""
    lots = np.random.default_rng([_SALT, *seed]).random(part.rows)
    rows = np.flatnonzero(lots < chance.ceiling[part.labels])  # most need no closer look
    if not len(rows):
        return rows, np.empty(0)
    chances = chance(part if len(rows) == part.rows else part.take(rows))
    kept = lots[rows] < chances
    return rows[kept], part.weights[rows[kept]] / chances[kept]


class InMemory(Source):
    """A table that is all at hand."""

    def __init__(self, table: Table, pool: ThreadPool, target_name: str | None = None) -> None:
        self._given, self._pool, self.target_name = table, pool, target_name
        self._starts = range(0, table.rows, _PART_ROWS)
        self.columns, self.classes = table.columns, table.classes
        self.class_rows = np.bincount(table.labels, minlength=len(table.classes))
        self.class_weights = np.bincount(table.labels, table.weights, len(table.classes))

    @classmethod
    def of(cls, given: TrainingTable, pool: ThreadPool) -> "InMemory":
        """Return the rows that an estimator has read."""
        weights = np.ones(given.rows) if given.weights is None else given.weights
        sides = given.target, weights, given.groups, given.time
        return cls(
            Table(given.columns, given.classes, given.frame, *sides), pool, given.target_name
        )

    @cached_property
    def _table(self) -> Table:
        return self._given.encoded()

    def _part(self, table: Table, start: int) -> Table:
        whole = table.rows <= _PART_ROWS
        return (table if whole else table.take(slice(start, start + _PART_ROWS))).encoded()

    def for_fit(self, columns: tuple[Column, ...], pool: ThreadPool) -> Source:
        return InMemory(replace(self._given, columns=columns), pool, self.target_name)

    def total(self, work: Callable[[Table], Sums]) -> Sums:
        table = self._table
        return reduce(
            add_sums, self._pool.map(lambda at: work(self._part(table, at)), self._starts)
        )

    def sample(self, chance: Chance, seed: int) -> Table:
        table = self._table

        def keep(start: int) -> tuple[np.ndarray, np.ndarray]:
            rows, weights = draw(self._part(table, start), chance, (seed, start))
            return rows + start, weights

        rows, weights = map(np.concatenate, zip(*self._pool.map(keep, self._starts), strict=True))
        return replace(
            table if len(rows) == table.rows else table.take(rows), weights=weights
        ).encoded()
