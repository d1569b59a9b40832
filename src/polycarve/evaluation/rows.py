"""Evaluates a net on rows that are at hand, whole or as one part of a stream."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.evaluation.grouping import GroupTallies
from polycarve.evaluation.outside import OutsideCounts
from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.summary import summarise, with_groups
from polycarve.evaluation.tally import Additive, Tally, WeightedRows
from polycarve.model.arguments import check_labels
from polycarve.model.counts import count_rules, with_support
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.encode import encode, label_frame
from polycarve.tables.fingerprint import digest, row_hashes
from polycarve.tables.frames import Encoded, Frame, as_frame
from polycarve.tables.notes import listed, note
from polycarve.tables.options import TableOptions
from polycarve.tables.reading import choose_reading
from polycarve.tables.sides import row_weights
from polycarve.tables.target import encode_target

_MOST_STRAYS = 5  # that are remembered, for a message
_MOST_WEIGHT = 1e100  # the intervals multiply sums of weights, which must not overflow


@dataclass(frozen=True)
class ScoredRows:
    """The arguments of `evaluate`, checked and encoded. Rows without weight are left out."""

    rows: WeightedRows
    groups: Frame | None  # of one column
    stray_labels: Counter[str]  # examples of the labels that are no class
    weighted: bool

    @classmethod
    def of(cls, net: PolytopeNet, X: Any, y: Any, sample_weight: Any, by: Any) -> "ScoredRows":
        """Each of the last three is None, the name of a column of `X`, or a value for each row."""
        y, sample_weight = _named(X, y, "of targets"), _named(X, sample_weight, "of weights")
        cells = encode(net.columns, X)
        weights, targets = _weights(sample_weight, len(cells)), _targets(net, y, len(cells))
        groups = None if by is None else _groups(X, by, len(cells)).take(np.flatnonzero(weights))
        strays = np.flatnonzero((targets < 0) & (weights > 0) & (not net.is_regressor))
        examples = label_frame(y).take(strays).factors(0)[1] if len(strays) else []
        return cls(
            WeightedRows.of(cells, targets, weights),
            groups,
            Counter(map(str, examples[:_MOST_STRAYS])),
            sample_weight is not None,
        )


@dataclass(frozen=True)
class Counts(Additive):
    """All that `evaluate` keeps of some rows. Counts of the same net add up with `+`."""

    tally: Tally
    groups: tuple[GroupTallies, ...]  # one, if the rows are split by a column
    rules: np.ndarray  # see `count_rules`
    hashes: np.ndarray  # the sum of the labelled rows' hashes, shape (1,)
    strays: int  # rows whose label is no class
    stray_labels: Counter[str]
    weighted: int  # parts that came with weights
    outside: OutsideCounts

    @classmethod
    def of(cls, net: PolytopeNet, part: ScoredRows) -> "Counts":
        """Count a table, or one part of it."""
        rows, known = part.rows, part.rows.labelled
        labels = known.targets if net.is_regressor else known.targets.astype(np.intp)
        return cls(
            Tally.of(net, rows),
            () if part.groups is None else (GroupTallies.of(net, rows, part.groups),),
            count_rules(net, Encoded(known.cells), labels, known.weights),
            row_hashes(known.cells.T, labels).sum(dtype=np.uint64, keepdims=True),
            0 if net.is_regressor else int((labels < 0).sum()),
            part.stray_labels,
            int(part.weighted),
            OutsideCounts.of(net, rows.cells),
        )

    def evaluation(self, net: PolytopeNet, by: Any, costs: np.ndarray | None) -> Evaluation:
        """Return what the counts say. `by` is as it was given, and `costs` is by class."""
        if not self.tally.rows:
            raise PolycarveError("The table has no row with any weight. Give some.")
        examples = listed(sorted(self.stray_labels), 3)
        if self.strays and self.strays == self.tally.labelled:
            raise PolycarveError(
                f"No label ({examples}) is a class of the model ({listed(net.classes, 12)}). "
                "Pass the right labels, or name their column with --target."
            )
        if self.strays:
            note(f"Labels that are no class count as wrong: {self.strays:,} ({examples}).")
        result = summarise(net, [self.tally], costs, bool(self.weighted))
        result = self.outside.added_to(net, result)
        for groups in self.groups:
            result = with_groups(net, result, _group_name(by), groups, costs)
        if not self.tally.labelled:
            return result
        result = replace(result, net=with_support(net, self.rules))
        if net.training is None:
            return result
        same = net.training.fingerprint == digest(self.hashes)
        return replace(result, origin="training" if same else "other")


def _weights(sample_weight: Any, rows: int) -> np.ndarray:
    """Return the weights. One too small to be squared counts as 0."""
    weights = row_weights(sample_weight, rows)
    if weights.max(initial=0) > _MOST_WEIGHT:
        raise PolycarveError(f"A weight is over {_MOST_WEIGHT:g}. Divide them all by the largest.")
    return np.where(weights < 1 / _MOST_WEIGHT, 0.0, weights)


def _targets(net: PolytopeNet, y: Any, rows: int) -> np.ndarray:
    """Return the targets as `WeightedRows` holds them."""
    if y is None:
        return np.full(rows, np.nan)
    if np.ndim(y) == 2 and np.shape(y)[1] != 1:
        raise PolycarveError("y has several columns. Give one label a row.")
    frame = label_frame(y)
    check_labels(frame.rows, rows)
    targets = encode_target(net.classes, frame)
    return targets if net.is_regressor else np.where(frame.factors(0)[0] < 0, np.nan, targets)


def _named(X: Any, given: Any, use: str) -> Any:
    """Return the column of `X` that a text names. Anything else is returned as it is."""
    if not isinstance(given, str):
        return given
    frame = as_frame(X)
    if given not in frame.names:
        raise PolycarveError(f"X has no column {given!r} {use}. {suggest(given, frame.names)}")
    j = frame.names.index(given)
    return frame.data[given] if hasattr(frame.data, "columns") else frame.data[:, j]


def _groups(X: Any, by: Any, rows: int) -> Frame:
    """Return each row's group. Dates that are written as text become dates."""
    groups = label_frame(_named(X, by, "to split by"))
    if groups.rows != rows:
        raise PolycarveError(f"X has {rows} rows and by has {groups.rows}. Match them.")
    if groups.content(0) == "text":
        reading = choose_reading(groups, 0, TableOptions())
        if reading.column.date:
            return label_frame(np.floor(reading.numbers(groups, 0)).astype("datetime64[D]"))
    return groups


def _group_name(by: Any) -> str:
    is_series = hasattr(by, "to_frame")  # a Dask array's name is only a key
    if isinstance(by, str):
        return by
    return str(by.name) if is_series and by.name else "group"


def evaluate_rows(model: Any, X: Any, y: Any = None, sample_weight: Any = None) -> Evaluation:
    """Do what `polycarve.evaluate` does, for a table in memory."""
    net = as_net(model)
    return Counts.of(net, ScoredRows.of(net, X, y, sample_weight, None)).evaluation(net, None, None)
