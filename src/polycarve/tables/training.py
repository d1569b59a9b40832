"""A whole table in memory, ready to learn from."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.tables.cells.levels import LevelReader
from polycarve.tables.encode import encode_labels, label_frame
from polycarve.tables.frames import Frame, Typed
from polycarve.tables.leaks import note_leaks
from polycarve.tables.names import ColumnNames
from polycarve.tables.notes import Findings
from polycarve.tables.options import TableOptions
from polycarve.tables.plan import Batch, Plan, Planned
from polycarve.tables.planning import check_shape, plan_table
from polycarve.tables.reading import Reading, as_number
from polycarve.tables.schema import Column, Level
from polycarve.tables.summary import TableSummary
from polycarve.tables.target import encode_target, note_wild_value


@dataclass(frozen=True)
class TrainingTable:
    """Rows that have been read, with their schema. An estimator's `fit` takes it in place of X.

    Attributes
    ----------
    columns : tuple of Column
    classes : tuple
        Empty if the target is a number.
    frame : Frame
        The cells of `columns`. A model's methods take it as X.
    target : ndarray of shape (rows,)
        Positions in `classes`, or float64 numbers.
    weights, time : float64 ndarray of shape (rows,), or None
        Weights are above zero.
    groups : uint64 ndarray of shape (rows,), or None
        Rows with the same key belong together.
    names : list of str
        All the columns of the table that was given, of which `columns` are at `positions`.
    """

    columns: tuple[Column, ...]
    classes: tuple[Level, ...]
    frame: Frame
    target: np.ndarray
    weights: np.ndarray | None
    groups: np.ndarray | None
    time: np.ndarray | None
    names: list[str]
    positions: list[int]
    target_name: str | None = None
    group_name: str | None = None
    time_name: str | None = None

    @classmethod
    def of(cls, plan: Plan, batch: Batch) -> "TrainingTable":
        """Summarise a batch as a whole table."""
        summary = TableSummary.of(plan, batch)
        classes = summary.classes(plan)
        return cls(
            summary.columns(plan),
            classes,
            batch.frame.take(slice(None)),  # a new frame lets go of the text that was read
            encode_labels(classes, batch.target) if classes else batch.target.numbers(0),
            batch.weights,
            batch.groups,
            batch.time,
            plan.names,
            plan.positions,
            plan.target_name,
            plan.group_name,
            plan.time_name,
        )

    @property
    def rows(self) -> int:
        """The number of rows."""
        return self.frame.rows

    @property
    def task(self) -> str:
        """Either "classification" or "regression"."""
        return "classification" if self.classes else "regression"

    @property
    def labels(self) -> np.ndarray:
        """Each row's class, or its number; shape (rows,)."""
        if not self.classes:
            return self.target
        one_type = len(set(map(type, self.classes))) == 1 and not isinstance(self.classes[0], str)
        return np.array(self.classes, None if one_type else object)[self.target]

    def take(self, rows: np.ndarray | slice) -> "TrainingTable":
        """Return some of the rows, with the same columns and classes."""
        beside = {name: getattr(self, name) for name in ("target", "weights", "groups", "time")}
        taken: Any = {name: cells[rows] for name, cells in beside.items() if cells is not None}
        return replace(self, frame=self.frame.take(rows), **taken)


def prepare_table(
    frame: Frame,
    options: TableOptions,
    y: Any = None,
    weights: Any = None,
    groups: Any = None,
    time: Any = None,
    names: ColumnNames | None = None,
) -> TrainingTable:
    """Type, drop and describe a table's columns, and issue notes. See `plan_table`."""
    y = y if y is None else label_frame(y)
    plan = plan_table(frame, options, y=y, groups=groups, time=time, names=names)
    batch = plan.apply(frame, y, weights, groups, time)
    table = TrainingTable.of(plan, batch)
    batch.findings.report()
    note_leaks(table.columns, table.frame, table.target)
    note_wild_value(table.target)
    return table


def note_leaks_in(plan: Plan, sample: Batch) -> None:
    """Name any column that gives the target away, or a wild target, in a long table's sample."""
    if sample.frame.rows:
        summary = TableSummary.of(plan, sample)
        classes = () if plan.task == "regression" else list(summary.class_rows)
        target = encode_target(classes, sample.target)
        note_leaks(summary.columns(plan), sample.frame, target)
        note_wild_value(target)


def infer_columns(frame: Frame) -> tuple[Column, ...]:
    """Describe every column as its type says, leaving none out and parsing no text."""
    check_shape(frame)
    features = []
    for j, name in enumerate(frame.names):
        if frame.content(j) in ("text", "category", "nested"):
            column = Column(name, "category")
            features.append(Planned(name, j, Reading(column, LevelReader(column))))
        else:
            features.append(Planned(name, j, as_number(frame, j, TableOptions())))
    plan = Plan(frame.names, "regression", tuple(features), Planned("", None, None))
    target = Typed([np.zeros(frame.rows)], None, frame.rows)
    batch = Batch(plan.read_features(frame, Findings()), target, None, None, None, Findings())
    return TableSummary.of(plan, batch).columns(plan)
