"""How to read any rows of one training table. `planning` decides; this only converts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.tables.encode import label_frame, refuse_infinity
from polycarve.tables.frames import Frame, Typed, as_frame
from polycarve.tables.notes import Findings
from polycarve.tables.reading import Reading
from polycarve.tables.schema import Level
from polycarve.tables.sides import group_keys, row_weights


class Batch(NamedTuple):
    """Rows that have been read. Each has a target, and a weight above zero.

    Attributes
    ----------
    frame : Frame
        The features, as numbers and levels.
    target : Frame
        One column, of labels or of numbers.
    weights, time : float64 ndarray of shape (rows,), or None
    groups : uint64 ndarray of shape (rows,), or None
    findings : Findings
        What was counted on the way, such as rows with no target.
    """

    frame: Frame
    target: Frame
    weights: np.ndarray | None
    groups: np.ndarray | None
    time: np.ndarray | None
    findings: Findings


class Planned(NamedTuple):
    """A column, and how to read it.

    Attributes
    ----------
    position : int or None
        Its place in the table; None for one that is given beside the table, as `y` is.
    reading : Reading or None
        None for a column that is left out, but keeps its place in an array.
    order : tuple or None
        For a category that is said to be ordered, the levels that were listed, if any.
    """

    name: str
    position: int | None
    reading: Reading | None
    order: tuple[Level, ...] | None = None


def side_frame(given: Any, name: str, rows: int) -> Frame:
    """View a column that is given beside the table as a frame, called `name` if it has none."""
    frame = label_frame(given)
    if frame.rows != rows:
        raise PolycarveError(f"X has {rows} rows and {name} has {frame.rows}. Give one a row.")
    if not frame.named or frame.names[0] in ("", "x0"):
        frame.names, frame.named = [name], False
    return frame


@dataclass(frozen=True)
class Plan:
    """The role, type and spelling of each column of a table. It can be pickled.

    Attributes
    ----------
    names : list of str
        All the table's columns.
    task : {"classification", "regression"}
    features : tuple of Planned
    target, weight, group, time : Planned or None
    file : str or None
        The name of the file that holds the table, if one does.
    """

    names: list[str]
    task: str
    features: tuple[Planned, ...]
    target: Planned
    weight: Planned | None = None
    group: Planned | None = None
    time: Planned | None = None
    file: str | None = None

    @property
    def positions(self) -> list[int]:
        """Each feature's place among `names`."""
        return [feature.position or 0 for feature in self.features]

    @property
    def target_name(self) -> str | None:
        """The target's own name, if it has one."""
        return self.target.name or None

    @property
    def group_name(self) -> str | None:
        """The name of the column that groups the rows, if one does."""
        return self.group.name if self.group else None

    @property
    def time_name(self) -> str | None:
        """The name of the column that orders the rows in time, if one does."""
        return self.time.name if self.time else None

    def apply(
        self, X: Any, y: Any = None, weights: Any = None, groups: Any = None, time: Any = None
    ) -> Batch:
        """Read some rows. An error names the first cell that does not fit.

        The other arguments are the columns that were given beside the table when it was planned.
        """
        whole, findings = as_frame(X), Findings()
        if whole.names != self.names:
            odd = sorted(set(whole.names) ^ set(self.names)) or "their order"
            raise PolycarveError(f"The partitions' columns differ in {odd}. Give them the same.")
        target, kept = read_target(self.target, whole, y, findings)
        if self.weight:
            weights = read_weights(self.weight, whole.keep(kept))
        elif weights is not None:
            weights = row_weights(weights, whole.rows)[kept]
        if weights is not None and not weights.all():
            weighty = np.flatnonzero(weights)
            target, kept, weights = target.take(weighty), kept[weighty], weights[weighty]
        frame = whole.keep(kept)

        def find(column: Planned, given: Any, name: str) -> tuple[Frame, int]:
            if column.position is not None:
                return frame, column.position
            return side_frame(given, name, whole.rows).keep(kept), 0

        if self.group:
            groups = group_keys(*find(self.group, groups, "groups"))
        if self.time and self.time.reading:
            time = self.time.reading.numbers(*find(self.time, time, "time"))
            findings.add("Rows with no time, taken as the earliest", int(np.isnan(time).sum()))
            time = np.where(np.isnan(time), -np.inf, time)
        return Batch(self.read_features(frame, findings), target, weights, groups, time, findings)

    def read_features(self, frame: Frame, findings: Findings) -> Frame:
        """Return the features as numbers and levels."""
        plain = [
            reading and reading.column.verbatim and frame.content(j or 0) == "number"
            for _, j, reading, _ in self.features
        ]
        if not frame.named and len(plain) == frame.width and all(plain):
            return frame  # an array stays in one piece
        cells: list[Any] = []
        for (_, j, reading, _), is_plain in zip(self.features, plain, strict=True):
            if reading is None:
                cells.append((np.broadcast_to(-1, frame.rows), []))
            elif is_plain:
                cells.append(frame.stored_numbers(j or 0))
            else:
                cells.append(reading.read(frame, j or 0, findings))
        names = [feature.name for feature in self.features] if frame.named else None
        return frame.with_cells(Typed(cells, names, frame.rows))


def read_target(
    column: Planned, frame: Frame, y: Any, findings: Findings
) -> tuple[Frame, np.ndarray]:
    """Return the target of the rows that have one, as a frame, and those rows' positions."""
    _, j, reading, _ = column
    if j is None:
        frame, j = side_frame(y, "y", frame.rows), 0
    cells = reading.read(frame, j, findings) if reading else frame.factors(j)
    if isinstance(cells, tuple):
        known, what = cells[0] >= 0, "label"
    else:
        known, what = ~np.isnan(refuse_infinity(frame.names[j], cells, frame.place)), "target"
    kept = np.flatnonzero(known)
    findings.add(f"Rows with no {what}, left out", frame.rows - len(kept))
    return Typed([cells], None, frame.rows).keep(kept), kept


def read_weights(column: Planned, frame: Frame) -> np.ndarray:
    """Return the table's column of weights, float64 of shape (rows,)."""
    assert column.reading is not None and column.position is not None
    weights = np.array(column.reading.numbers(frame, column.position))
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        raise PolycarveError(
            f"The weight in {frame.place(int(valid.argmin()))} is missing, infinite or negative. "
            f"Give every row of {column.name!r} a number from 0 up."
        )
    return weights
