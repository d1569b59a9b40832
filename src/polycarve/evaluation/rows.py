"""Evaluates a net on rows that are at hand, whole or as one part of a stream."""

from collections import Counter
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.evaluation.costs import Costs, class_costs
from polycarve.evaluation.grouping import GroupTallies
from polycarve.evaluation.outside import OutsideCounts
from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.summary import summarise, with_groups
from polycarve.evaluation.tally import Additive, Sample, Tally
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
    def of(cls, net: PolytopeNet, X: Any, y: Any, sample_weight: Any, by: Frame | None) -> "Counts":
        """Count a table. `y` and `sample_weight` may be None, and `by` has one column."""
        cells = encode(net.columns, X)
        weights = _weights(sample_weight, len(cells))
        targets = _targets(net, y, len(cells))
        rows, groups = Sample.of(cells, targets, weights), tuple[GroupTallies, ...]()
        if by is not None:
            if by.rows != len(cells):
                raise PolycarveError(f"X has {len(cells)} rows and by has {by.rows}. Match them.")
            groups = (GroupTallies.of(net, rows, by.take(np.flatnonzero(weights))),)
        known = rows.where(~np.isnan(rows.targets))
        labels = known.targets if net.is_regressor else known.targets.astype(np.intp)
        strays = np.flatnonzero((targets < 0) & (weights > 0) & (not net.is_regressor))
        examples = label_frame(y).take(strays).factors(0)[1] if len(strays) else []
        return cls(
            Tally.of(net, rows),
            groups,
            count_rules(net, Encoded(known.cells), labels, known.weights),
            row_hashes(known.cells.T, labels).sum(dtype=np.uint64, keepdims=True),
            len(strays),
            Counter(map(str, examples[:_MOST_STRAYS])),
            int(sample_weight is not None),
            OutsideCounts.of(net, rows.cells),
        )

    def evaluation(self, net: PolytopeNet, by: str, costs: np.ndarray | None) -> Evaluation:
        """Return what the counts say. `by` names the column of groups, and `costs` is by class."""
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
            result = with_groups(net, result, by, groups, costs)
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
    """Return the targets as `Sample` holds them."""
    if y is None:
        return np.full(rows, np.nan)
    if np.ndim(y) == 2 and np.shape(y)[1] != 1:
        raise PolycarveError("y has several columns. Give one target a row.")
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


def by_column(X: Any, by: Any) -> tuple[str, Frame | None]:
    """Return the name and the cells of the groups: a column of `X` by name, or their values."""
    if by is None:
        return "", None
    name = by if isinstance(by, str) else str(getattr(by, "name", None) or "group")
    groups = label_frame(_named(X, by, "to split by"))
    if groups.content(0) == "text":
        reading = choose_reading(groups, 0, TableOptions())
        if reading.column.date:
            groups = label_frame(np.floor(reading.numbers(groups, 0)).astype("datetime64[D]"))
    return name, groups


def evaluate_rows(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    by: Any = None,
    costs: Costs | None = None,
) -> Evaluation:
    """Do what `polycarve.evaluate` does, for a table in memory."""
    net, (name, groups) = as_net(model), by_column(X, by)
    each = class_costs(net, costs)
    y, sample_weight = _named(X, y, "of targets"), _named(X, sample_weight, "of weights")
    return Counts.of(net, X, y, sample_weight, groups).evaluation(net, name, each)
