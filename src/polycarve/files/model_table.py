"""A file's rows as a model's methods take them, and how each chunk is made so."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from polycarve.files.series import as_series, natural_series
from polycarve.files.source import Chunk
from polycarve.tables.encode import refuse_infinity, refuse_missing
from polycarve.tables.frames import Frame, Origin
from polycarve.tables.notes import Findings
from polycarve.tables.options import TableOptions
from polycarve.tables.plan import Planned, read_target, read_weights
from polycarve.tables.reading import as_category


@dataclass(frozen=True)
class ModelTable:
    """A table ready for a model's methods, such as `net.predict(features)`.

    Attributes
    ----------
    features : polars.DataFrame
        The model's columns, under its names and in its order. Levels are spelled as it does.
    labels : polars.Series or None
        If asked for: a regressor's numbers, or labels spelled as the classes
        are. A label that is no class is kept; `encode_labels` gives it the position -1.
    weights : ndarray of shape (rows,), or None
    target : str or None
        The target column's name as the file spells it.
    carried : polars.DataFrame or None
        Other columns that were asked for, as the file holds them.
    findings : Findings
        What was counted on the way, such as unseen levels.
    by : polars.Series or None
        The column that `Options.by` names, typed as `read_table` would.
    """

    features: pl.DataFrame
    labels: pl.Series | None = None
    weights: np.ndarray | None = None
    target: str | None = None
    carried: pl.DataFrame | None = None
    findings: Findings = field(default_factory=Findings)
    by: pl.Series | None = None


@dataclass(frozen=True)
class ModelPlan:
    """How to read any chunk of one file for a model. A feature with no position is all zeros."""

    origin: Origin
    features: tuple[Planned, ...]
    target: Planned | None
    weight: Planned | None
    by: Planned | None
    carried: tuple[str, ...]
    keep_unlabelled: bool = False

    def apply(self, chunk: Chunk) -> ModelTable:
        """Read the rows. An error names the first cell that does not fit."""
        findings, frame = Findings() + chunk.findings, chunk.frame(self.origin)
        labels = weights = by = None
        if self.target and self.keep_unlabelled:
            labels = _read(self.target, frame, findings, typed=True).alias(self.target.name)
        elif self.target:
            target, kept = read_target(self.target, frame, None, findings)
            labels = as_series(target.data[0], typed=True).alias(self.target.name)
            frame = frame.keep(kept)
        if self.weight:
            weights = read_weights(self.weight, frame)
        if self.by:
            by = _read_by(self.by, frame, findings)
        features = {column.name: _read(column, frame, findings) for column in self.features}
        return ModelTable(
            pl.DataFrame(features),
            labels,
            weights,
            self.target.name if self.target else None,
            pl.DataFrame([frame.data[name] for name in self.carried]) if self.carried else None,
            findings,
            by,
        )


def _read(column: Planned, frame: Frame, findings: Findings, typed: bool = False) -> pl.Series:
    if column.reading is None or column.position is None:
        return pl.zeros(frame.rows, eager=True)
    cells = column.reading.read(frame, column.position, findings)
    if not isinstance(cells, tuple):
        refuse_infinity(frame.names[column.position], cells, frame.place)
        refuse_missing(column.reading.column, cells, frame.place)
    elif (own := column.reading.column).required:  # new levels come after its own
        refuse_missing(own, np.where(cells[0] < len(own.levels), cells[0], -1), frame.place)
    return as_series(cells, typed)


def _read_by(column: Planned, frame: Frame, findings: Findings) -> pl.Series:
    reading, j = column.reading, column.position
    assert reading is not None and j is not None
    if reading.levels and not reading.levels.convert:  # later chunks may bring new levels
        reading = as_category(frame, j, TableOptions(missing=reading.column.spelling.missing))
    return natural_series(reading, frame, j, TableOptions(), findings)[0].alias(column.name)
