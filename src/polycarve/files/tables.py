"""What the commands get from a file, and the plan that makes it from each chunk."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.files.dates import as_days
from polycarve.files.kinds import Kind, Number, Text
from polycarve.files.notes import Findings
from polycarve.files.source import Chunk
from polycarve.tables.schema import Level


@dataclass(frozen=True)
class TrainingTable:
    """A table ready for `PolytopeClassifier.fit(features, labels, sample_weight=weights)`.

    Attributes
    ----------
    features : polars.DataFrame
        Float64 for numbers; String or Boolean for categories. Null is missing.
    labels : polars.Series
        Int64, Float64, Boolean or String, with no nulls: rows with no label are left out.
    weights : ndarray or None
    target : str
        The label column's name as the file spells it.
    dates : tuple of str
        The features that are dates, as days since 1970-01-01. Set `Column.date` on them.
    findings : Findings
        What was counted on the way, such as rows with no label.
    """

    features: pl.DataFrame
    labels: pl.Series
    weights: np.ndarray | None
    target: str
    dates: tuple[str, ...] = ()
    findings: Findings = field(default_factory=Findings)


@dataclass(frozen=True)
class ModelTable:
    """A table ready for a model's methods, such as `net.predict(features)`.

    Attributes
    ----------
    features : polars.DataFrame
        The model's columns, under its names and in its order. Levels are spelled as it does.
    labels : polars.Series or None
        If asked for: spelled as the model's classes, with no nulls. A label that is no class is
        kept. `encode_labels(net.classes, labels)` gives positions, and -1 for those.
    weights : ndarray or None
    target : str or None
        The label column's name as the file spells it.
    carried : polars.DataFrame or None
        Other columns that were asked for, as the file holds them.
    findings : Findings
        What was counted on the way, such as unseen levels.
    """

    features: pl.DataFrame
    labels: pl.Series | None = None
    weights: np.ndarray | None = None
    target: str | None = None
    carried: pl.DataFrame | None = None
    findings: Findings = field(default_factory=Findings)


def take_labels(chunk: Chunk, kind: Kind, findings: Findings) -> tuple[Chunk, pl.Series]:
    """Return the rows that have a label, and their labels."""
    labels = kind.convert(chunk, findings)
    if isinstance(kind, Number):
        labels = labels.cast(pl.Float64)
    findings.add("Rows with no label, left out", labels.null_count())
    if labels.has_nulls():
        return chunk.filter(labels.is_not_null().to_numpy()), labels.drop_nulls()
    return chunk, labels


@dataclass(frozen=True)
class Plan:
    """How to type any chunk of one table. It can be pickled.

    `features` maps each output name to its column, or to None for a column of zeros.
    """

    features: dict[str, Kind | None]
    label: Kind | None = None
    weight: Number | None = None
    carried: tuple[str, ...] = ()
    classes: tuple[Level, ...] = ()

    def apply(self, chunk: Chunk) -> ModelTable:
        """Type the rows. An error names the first cell that does not fit."""
        findings = Findings() + chunk.findings
        labels = weights = None
        if self.label is not None:
            chunk, labels = take_labels(chunk, self.label, findings)
            labels = self._as_classes(labels)
        if self.weight is not None:
            weights = self.weight.convert(chunk, findings).cast(pl.Float64).to_numpy(writable=True)
            if not (weights >= 0).all():
                raise PolycarveError(
                    f"The weight in {chunk.place(int((weights >= 0).argmin()))} is missing or "
                    f"negative. Give every row of {self.weight.name!r} a number from 0 up."
                )
        features = {name: _feature(kind, chunk, findings) for name, kind in self.features.items()}
        carried = pl.DataFrame([chunk.cells[name] for name in self.carried])
        return ModelTable(
            pl.DataFrame(features),
            labels,
            weights,
            self.label.name if self.label else None,
            carried if self.carried else None,
            findings,
        )

    def _as_classes(self, labels: pl.Series) -> pl.Series:
        by_text = {str(label): label for label in self.classes}
        kinds = set(map(type, self.classes))
        if len(kinds) != 1 or str in kinds or not labels.is_in(by_text.keys()).all():
            return labels
        return labels.replace_strict(by_text)


def _feature(kind: Kind | None, chunk: Chunk, findings: Findings) -> pl.Series:
    if kind is None:
        return pl.zeros(len(chunk.rows), eager=True)
    cells = kind.convert(chunk, findings)
    if isinstance(kind, Text):
        return cells
    return as_days(cells) if cells.dtype.is_temporal() else cells.cast(pl.Float64)
