"""The model."""

import os
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model import contributions, cutoffs, edits, odds
from polycarve.model.arguments import check_labels
from polycarve.model.checks import check_structure
from polycarve.model.contributions import Contributions
from polycarve.model.counts import count_rules, with_support
from polycarve.model.evaluate.evaluator import Evaluator, looked_up
from polycarve.model.evaluate.plain import RowOutput, winners
from polycarve.model.file.saving import save
from polycarve.model.parts import Structure
from polycarve.model.planes import add_products, columns_of
from polycarve.model.simplify.rules import simplify
from polycarve.model.text.layout import format_net
from polycarve.model.text.notebook import to_html
from polycarve.tables.encode import encode, encode_labels
from polycarve.tables.frames import Encoded, as_frame
from polycarve.tables.schema import Level
from polycarve.tables.sides import row_weights

_HOLDERS = ("net_", "best_estimator_")  # where estimators and searches keep their model


@dataclass(frozen=True, repr=False)
class PolytopeNet(Structure):
    """Planes, regions, and `first` or `vote` on top. Immutable, in the user's own units.

    Methods that take `X` accept an array, a sparse matrix, a pandas or Polars frame, a list of
    rows, or dicts by column. Named columns match by name. With `encoded=True`, `X` is a float
    matrix with NaN for missing and each level's position (-1 if unseen) for a category.
    A row that lacks a cell of a required column is refused, unless it is encoded.
    """

    def __post_init__(self) -> None:
        check_structure(self)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return Evaluator(self)

    @cached_property
    def classes_(self) -> np.ndarray:
        """The classes, as an array."""
        kinds = {type(label) for label in self.classes}
        # Text goes in objects: a fixed-width array is slow to fill and drops trailing NULs.
        labels = np.array(self.classes, None if kinds in ({int}, {float}, {bool}) else object)
        labels.flags.writeable = False
        return labels

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the spread of the points, shape (columns,).

        The spread is the mean absolute deviation of the column's `contributions` on the training
        rows. A typed or edited net uses rows drawn evenly from each column's range or levels.
        """
        stored = self.training.importances if self.training else ()
        shares = np.zeros(len(self.columns))
        stored = stored or contributions.importances(self, contributions.imagined_rows(self))
        for j, share in stored:
            shares[j] = share
        return shares

    @cached_property
    def _rule_probabilities(self) -> np.ndarray:
        return odds.rule_probabilities(self)

    @cached_property
    def _scoring(self) -> Evaluator:
        return self._evaluator if self.gives_scores else Evaluator(odds.with_scores(self))

    def _need_classes(self, method: str) -> None:
        if self.is_regressor:
            raise PolycarveError(
                f"This model predicts a number, so it has no {method}. Use predict."
            )

    def _cells(self, X: Any, encoded: bool, columns: tuple[int, ...]) -> np.ndarray:
        return encode(self.columns, Encoded(np.asarray(X, float)) if encoded else X, columns)

    def predict(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return each row's label, or its number, shape (rows,)."""
        if self.is_regressor:
            return self.points(X, encoded)[:, 0]
        return looked_up(self.classes_, self._evaluator.run(X, RowOutput.LABEL, encoded))

    def predict_index(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return the position of each row's label in `classes`, shape (rows,)."""
        self._need_classes("labels")
        return self._evaluator.run(X, RowOutput.LABEL, encoded)

    def predict_proba(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return each row's probabilities, shape (rows, classes)."""
        self._need_classes("probabilities")
        if self.gives_scores:
            return odds.softmax(self, self.points(X, encoded))
        return self._rule_probabilities.take(self.apply(X, encoded), axis=0)

    def points(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return each class's points, or the predicted number, shape (rows, outputs).

        Of two classes, `net.lead(net.points(X))` is the one score that the cut-off applies to.
        Rules that give labels have the points of their probabilities, where 20 double the odds.
        """
        return self._scoring.run(X, RowOutput.POINTS, encoded)

    def decision_function(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Return scores in log-odds, by scikit-learn's convention.

        For two classes the shape is (rows,), and a score is above 0 exactly where the label is
        `classes[1]`. Otherwise the shape is (rows, classes), and the largest score is the label's.
        """
        self._need_classes("decision function")
        if not self.gives_scores:
            return odds.rule_decisions(self).take(self.apply(X, encoded), axis=0)
        points = self.points(X, encoded)
        return odds.score_decisions(self, points, winners(self, points))

    def predict_interval(self, X: Any, coverage: float = 0.9, encoded: bool = False) -> np.ndarray:
        """Return a lower and an upper bound on each row's number, shape (rows, 2).

        The bounds come from held-out residuals, and hold about the share `coverage` of new rows.
        """
        if (interval := self.interval) is None:
            raise PolycarveError(
                "This model has no intervals. They come with a fit on a numeric target, and are "
                "kept in its model file, but not in rule text or after an edit."
            )
        if not (isinstance(coverage, Real) and 0 < coverage < 1):
            raise PolycarveError(
                f"coverage must lie between 0 and 1, not {coverage!r}. For 90%, give 0.9."
            )
        values, read = self.predict(X, encoded), columns_of(interval.terms)
        cells = dict(zip(read, self._cells(X, encoded, read).T, strict=True))
        factors = (
            (weight, source.read(self.columns[source.column], cells[source.column]))
            for source, weight in interval.terms
        )
        spread = add_products(interval.constant + interval.per_value * values, factors)
        ends = interval.ends(coverage)
        return values[:, None] + np.maximum(spread, interval.floor)[:, None] * ends

    def contributions(self, X: Any, encoded: bool = False) -> Contributions:
        """Divide each row's `points` among the columns that the net reads.

        A term's points go to its column, and so do those of a bend or a step in one column.
        A rule's constant is shared equally by the columns that it tests; for ordered rules, that
        is its difference from the default's. Of a ramp on several columns, what it gives a row of
        fill values is shared equally, and the rest by how far each column moves the ramp's sum.
        """
        return contributions.contributions(self, self._cells(X, encoded, self.used_columns))

    def apply(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Say which rule decided each row.

        With `first`: the rule's printed number, or 0 for `otherwise`, shape (rows,).
        With `vote`: whether each rule fired, shape (rows, regions).
        """
        output = RowOutput.RULE if self.is_ordered else RowOutput.MEMBERS
        return self._evaluator.run(X, output, encoded)

    def members(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Say whether each region holds each row, whatever the order, shape (rows, regions)."""
        return self._evaluator.run(X, RowOutput.MEMBERS, encoded)

    def sides(self, X: Any, encoded: bool = False) -> np.ndarray:
        """Say whether each plane fires on each row, shape (rows, planes)."""
        return self._evaluator.run(X, RowOutput.SIDES, encoded)

    def rule_probabilities(self) -> np.ndarray:
        """Return ordered rules' probabilities by rule number, shape (regions + 1, classes).

        For a rule that gives scores, they are those of its constants alone.
        """
        self._need_classes("probabilities")
        return self._rule_probabilities.copy()

    def rules(self, full: bool = False, brief: bool = False) -> str:
        """Return the net as text, which `parse_rules` reads back with the same labels and scores.

        Parameters
        ----------
        full : bool
            Also give every rule's number, every digit of the probabilities, every level of every
            category, and the fill values of the columns that no rule reads.
        brief : bool
            Leave out the list of all columns, as the shell does. The parsed text then needs a
            table with named columns.
        """
        return format_net(self, full, brief)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the net as JSON, which `polycarve.load` reads back."""
        save(self, path)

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
        """Return the net without idle conditions, rules, terms and bends.

        Every possible row keeps its label, scores and probabilities, in floating point too, and the
        size never grows. What cannot be proved idle stays.
        """
        return simplify(self)

    def with_cutoff(self, probability: float, label: Level | None = None) -> "PolytopeNet":
        """Return the net that gives `label` wherever its probability is at least `probability`.

        Other rows get the likeliest other class. The probabilities and points stay as they are.
        A net that gives scores must have two classes.

        Parameters
        ----------
        probability : float
            Between 0 and 1.
        label : optional
            By default, the positive one of two classes.
        """
        return cutoffs.with_cutoff(self, probability, label)

    def with_positive(self, label: Level) -> "PolytopeNet":
        """Return the net whose points, risks and cut-off speak of this one of its two classes.

        The labels and probabilities stay as they are.
        """
        return cutoffs.with_positive(self, label)

    def with_scale(self, points_to_double: float = 20, base_score: float = 0) -> "PolytopeNet":
        """Return the net with its points on another scale. The probabilities stay as they are.

        Parameters
        ----------
        points_to_double : float
            So many more points double the odds.
        base_score : float
            Of two classes, the points at even odds.
        """
        return cutoffs.with_scale(self, points_to_double, base_score)

    def recount(self, X: Any, y: Any, sample_weight: Any = None) -> "PolytopeNet":
        """Return the net with each rule's support and precision measured on these rows.

        Labels and probabilities stay as they are.
        """
        frame = as_frame(X)
        labels = np.zeros(len(y), int) if self.is_regressor else encode_labels(self.classes, y)
        check_labels(len(labels), frame.rows)
        weights = row_weights(sample_weight, frame.rows)
        return with_support(self, count_rules(self, frame, labels, weights))

    def _repr_html_(self) -> str:
        return to_html(self)

    def __repr__(self) -> str:
        return self.rules()

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def as_net(model: Any) -> PolytopeNet:
    """Return the net itself, or that of a fitted estimator, also inside a search or a pipeline."""
    inner = model
    while not isinstance(inner, PolytopeNet):
        if hasattr(inner, "steps"):
            if any(step not in (None, "passthrough") for _, step in inner.steps[:-1]):
                raise PolycarveError(
                    "This pipeline changes the table before the model reads it. Pass its last "
                    "step, pipeline[-1], with rows from pipeline[:-1].transform(X)."
                )
            inner = inner.steps[-1][1]
        elif holder := next((name for name in _HOLDERS if hasattr(inner, name)), None):
            inner = getattr(inner, holder)
        else:
            raise PolycarveError(
                "Expected a PolytopeNet, or a fitted PolytopeClassifier or PolytopeRegressor, got "
                f"{type(model).__name__}. Call fit first, or read a model file with polycarve.load."
            )
    return inner
