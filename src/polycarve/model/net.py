"""The model."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model import edits, modes, notebook, saving, simplifying
from polycarve.model.arguments import check_labels, row_weights
from polycarve.model.checks import check_structure
from polycarve.model.counts import count_rules, with_support
from polycarve.model.layout import format_net
from polycarve.model.parts import Structure
from polycarve.tables.encode import encode_labels
from polycarve.tables.frames import as_frame
from polycarve.tables.schema import Level

if TYPE_CHECKING:
    from polycarve.model.evaluator import Evaluator


@dataclass(frozen=True, repr=False)
class PolytopeNet(Structure):
    """Planes, regions, and `first` or `vote` on top. Immutable, in the user's own units.

    Methods that take `X` accept an array, a sparse matrix, a pandas or Polars frame, a list of
    rows, or dicts by column. Named columns match by name. With `encoded=True`, `X` is a float
    matrix with NaN for missing and each level's position (-1 if unseen) for a category.
    """

    def __post_init__(self) -> None:
        check_structure(self)

    @cached_property
    def _evaluator(self) -> "Evaluator":
        from polycarve.model.evaluator import Evaluator  # printing rules needs no Numba

        return Evaluator(self)

    @cached_property
    def classes_(self) -> np.ndarray:
        """The classes, as an array."""
        kinds = {type(label) for label in self.classes}
        # Text goes in objects: a fixed-width array is slow to fill and drops trailing NULs.
        labels = np.array(self.classes, None if kinds in ({int}, {float}, {bool}) else object)
        labels.flags.writeable = False
        return labels

    @cached_property
    def _shares(self) -> np.ndarray:
        return self.rule_probabilities()

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's label, shape (rows,)."""
        return self.classes_.take(self._evaluator.run(X, modes.LABEL))

    def predict_index(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return the position of each row's label in `classes`, shape (rows,)."""
        return self._evaluator.run(X, modes.LABEL, encoded)

    def predict_proba(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return each row's probabilities, shape (rows, classes)."""
        if self.combine == "first":
            return self._shares.take(self._evaluator.run(X, modes.RULE, encoded), axis=0)
        from polycarve.model.softmax import softmax

        offsets = np.array(self.point_offsets, float)
        return softmax(self.points(X, encoded), float(self.point_scale), offsets)

    def apply(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Say which rule decided each row.

        With `first`: the rule's printed number, or 0 for `otherwise`, shape (rows,).
        With `vote`: whether each rule fired, shape (rows, regions).
        """
        if self.combine == "vote":
            return self.members(X, encoded)
        return self._evaluator.run(X, modes.RULE, encoded)

    def members(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Say whether each region holds each row, whatever the order, shape (rows, regions)."""
        return self._evaluator.run(X, modes.MEMBERS, encoded)

    def sides(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Say whether each plane fires on each row, shape (rows, planes)."""
        return self._evaluator.run(X, modes.SIDES, encoded)

    def points(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return each class's points in a `vote` net, shape (rows, classes)."""
        if self.combine != "vote":
            raise PolycarveError("Only a net with combine='vote' has points. Use predict_proba.")
        return self._evaluator.run(X, modes.POINTS, encoded)

    def rule_probabilities(self) -> np.ndarray:
        """Return a `first` net's probabilities by rule number, shape (regions + 1, classes)."""
        table = np.zeros((len(self.regions) + 1, len(self.classes)))
        for row, region in zip(table, (self.default, *self.regions), strict=True):
            if region.probabilities:
                row[:] = region.probabilities
            else:
                row[region.label] = 1
        return table

    def rules(self, full: bool = False) -> str:
        """Return the net as text, which `parse_rules` reads back with the same labels.

        Parameters
        ----------
        full : bool
            Also give every digit of the probabilities, every level of every category, and the
            fill values of the columns that no rule reads.
        """
        return format_net(self, full)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the net as JSON, which `polycarve.load` reads back."""
        saving.save(self, path)

    def drop_rule(self, number: int) -> "PolytopeNet":
        """Return the net without one rule. Later rules move up by one.

        Parameters
        ----------
        number : int
            The rule's printed number, from 1.
        """
        return edits.drop_rule(self, number)

    def move_threshold(
        self, number: int, threshold: Any, condition: int | str | None = None
    ) -> "PolytopeNet":
        """Return the net with another number on the right of one condition.

        Every rule that uses the same plane moves with it.

        Parameters
        ----------
        number : int
            The rule's printed number, from 1.
        threshold : float or date
            As it would be printed.
        condition : int or str, optional
            Which condition, if the rule has several: a column that only it reads, or its
            position from 1, counting those of the enclosing `if` lines.
        """
        return edits.move_threshold(self, number, threshold, condition)

    def simplify(self) -> "PolytopeNet":
        """Return the net without idle conditions and rules.

        Every possible row keeps its label and its probabilities, in floating point too, and the
        size never grows. What cannot be proved idle stays.
        """
        return simplifying.simplify(self)

    def with_cutoff(self, probability: float, label: Level | None = None) -> "PolytopeNet":
        """Return the net that gives `label` wherever its probability is at least `probability`.

        Other rows get the likeliest other class. The probabilities stay as they are. A `vote` net
        must have two classes, and its size grows by 1 if it had no base points.

        Parameters
        ----------
        probability : float
            Between 0 and 1.
        label : optional
            By default, the second of two classes.
        """
        return edits.with_cutoff(self, probability, label)

    def recount(self, X: Any, y: Any, sample_weight: Any = None) -> "PolytopeNet":
        """Return the net with each rule's support and precision measured on these rows.

        Labels and probabilities stay as they are.
        """
        frame, labels = as_frame(X), encode_labels(self.classes, y)
        check_labels(len(labels), frame.rows)
        weights = row_weights(sample_weight, frame.rows)
        return with_support(self, count_rules(self, frame, labels, weights))

    def _repr_html_(self) -> str:
        return notebook.to_html(self)

    def __str__(self) -> str:
        return self.rules()

    def __repr__(self) -> str:
        return self.rules()

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def as_net(model: Any) -> PolytopeNet:
    """Return the net of a fitted estimator, or the net itself."""
    net = getattr(model, "net_", model)
    if isinstance(net, PolytopeNet):
        return net
    raise PolycarveError(
        f"Expected a PolytopeNet or a fitted PolytopeClassifier, got {type(model).__name__}. "
        "Call fit first, or read a model file with polycarve.load."
    )
