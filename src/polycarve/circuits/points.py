"""A training table as distinct labelled points, and planes that are checked on them."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import check_labels
from polycarve.model.counts import count_rules, with_support
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Training
from polycarve.model.planes import add_products, term_values
from polycarve.model.terms import IsLevel, IsMissing, Plane, Term, Value
from polycarve.tables.encode import encode
from polycarve.tables.fingerprint import fingerprint
from polycarve.tables.frames import Encoded, as_frame
from polycarve.tables.target import infer_classes
from polycarve.tables.training import infer_columns

MAX_ROWS = 100_000  # distinct ones
_SEARCHED = 200  # terms that an oblique plane may use; one-column tests may use any
_FAR = 1e100  # standard scores are cut off here, so that their squares are finite


class LabelledPoints:
    """The distinct rows of a table, in an order that does not depend on the table's.

    Attributes
    ----------
    cells, labels : ndarray
        The encoded rows, and their positions in `classes`.
    terms : list of Term
        What the search for oblique planes may use, each weighted to unit spread.
    space : ndarray of shape (terms + 1, rows)
        Each row's standard scores and a constant, scaled to unit length, which tames outliers.
    """

    def __init__(self, X: Any, y: Any) -> None:
        frame = as_frame(X)
        # A special code is an ordinary number here: rows that differ must stay apart.
        self.columns = tuple(replace(column, special=()) for column in infer_columns(frame))
        self.classes, self._all_labels = infer_classes(y, sparse_classes=True)
        check_labels(len(self._all_labels), frame.rows)
        self._all_cells = encode(self.columns, frame)
        keys = np.where(np.isnan(self._all_cells), np.inf, self._all_cells + 0.0)
        _, self.rows, group = np.unique(keys, axis=0, return_index=True, return_inverse=True)
        self.cells = np.asfortranarray(self._all_cells[self.rows])
        self.labels = self._all_labels[self.rows]
        self._refuse_conflicts(group.ravel())
        if len(self.rows) > MAX_ROWS:
            raise PolycarveError(
                f"The table has {len(self.rows):,} distinct rows, and an exact fit takes up to "
                f"{MAX_ROWS:,}. Take a sample, or use PolytopeClassifier."
            )
        self._embed()

    def _refuse_conflicts(self, group: np.ndarray) -> None:
        clashing = np.flatnonzero(self._all_labels != self.labels[group])
        if len(clashing):
            pairs = [
                f"rows {self.rows[group[row]]} and {row} ({self.classes[self.labels[group[row]]]!r}"
                f" and {self.classes[self._all_labels[row]]!r})"
                for row in clashing[:5]
            ]
            more = f"; and {len(clashing) - 5} more" if len(clashing) > 5 else ""
            raise PolycarveError(
                f"Equal rows have different labels: {'; '.join(pairs)}{more}. Rows count from 0, "
                "and numbers are compared as float64. Drop or relabel them, add a column that "
                "tells them apart, or use PolytopeClassifier, which accepts errors."
            )

    def _embed(self) -> None:
        terms = []
        for j, (column, cells) in enumerate(zip(self.columns, self.cells.T, strict=True)):
            known = cells[~np.isnan(cells)]
            if column.kind == "category":
                counts = np.bincount(known[known >= 0].astype(int), minlength=1)
                common = np.argsort(-counts, kind="stable")[:_SEARCHED]
                terms += [Term(IsLevel(j, int(k)), 1.0) for k in common if counts[k]]
            elif len(known) and known.min() < known.max():
                terms.append(Term(Value(j), 1 / max(column.scale or 1.0, 1e-300)))
            if 0 < len(known) < len(cells):
                terms.append(Term(IsMissing(j), 1.0))
        if len(terms) > _SEARCHED:
            ranking = np.argsort([-self._relevance(term) for term in terms], kind="stable")
            terms = [terms[t] for t in sorted(ranking[:_SEARCHED])]
        self.terms = terms
        self._inputs = {t.input: term_values(self.columns, t, self.cells) for t in terms}
        constant = 2 * np.sqrt(max(len(terms), 1))  # outweighs a typical row's scores
        self.space = np.array([*map(self._scores, terms), np.full(len(self.rows), constant)])
        self.space /= np.linalg.norm(self.space, axis=0)

    def _middle(self, term: Term) -> float:
        return 0.0 if term.input.is_indicator else self.columns[term.input.column].fill

    def _scores(self, term: Term) -> np.ndarray:
        values = term_values(self.columns, term, self.cells)
        with np.errstate(over="ignore", under="ignore"):
            return ((values - self._middle(term)) * term.weight).clip(-_FAR, _FAR)

    def _relevance(self, term: Term) -> float:
        """Return the share of a term's variance that the classes account for."""
        scores = self._scores(term).clip(-5, 5)
        scores = scores - scores.mean()
        between = np.bincount(self.labels, scores) ** 2 / np.bincount(self.labels)
        return float(between.sum() / (scores @ scores + 1e-12))

    def sums(self, terms: Sequence[Term], rows: np.ndarray | None = None) -> np.ndarray:
        """Return a plane's sums on some rows, or on all."""
        rows = np.arange(len(self.rows)) if rows is None else rows
        return add_products(np.zeros(len(rows)), ((t.weight, self._read(t, rows)) for t in terms))

    def _read(self, term: Term, rows: np.ndarray) -> np.ndarray:
        if term.input in self._inputs:
            return self._inputs[term.input].take(rows)
        return term_values(self.columns, term, self.cells, rows)

    def in_user_units(self, direction: np.ndarray, digits: int = 17) -> tuple[Term, ...]:
        """Return the terms of a direction in `space`, scaled so that the leading weight is ±1."""
        scores = direction[: len(self.terms)].tolist()
        sizes = list(map(abs, scores))
        if not (greatest := max(sizes, default=0)):
            return ()
        lead = self.terms[sizes.index(greatest)].weight
        unit = lead if 1e-100 < lead < 1e100 else 1.0
        weights = [s / greatest * t.weight / unit for s, t in zip(scores, self.terms, strict=True)]
        if digits < 17:
            weights = [float(f"{weight:.{digits}g}") for weight in weights]
        pairs = zip(self.terms, weights, strict=True)
        return tuple(Term(term.input, weight) for term, weight in pairs if weight)

    def split(self, terms: Sequence[Term], above: np.ndarray, below: np.ndarray) -> Plane | None:
        """Return the plane with these terms that fires on `above` and not on `below`, if any."""
        low, high = self.sums(terms, below).max(), self.sums(terms, above).min()
        if -np.inf < low < high < np.inf:
            return Plane(tuple(terms), cut_between(float(low), float(high)))
        return None

    def finish(self, net: PolytopeNet) -> PolytopeNet:
        """Add the training counts, after the evaluator has confirmed every label."""
        cells, labels = self._all_cells, self._all_labels
        if not np.array_equal(net.predict_index(cells, encoded=True), labels):
            raise AssertionError("A construction mislabelled a training row. Please report this.")
        net = with_support(net, count_rules(net, Encoded(cells), labels, np.ones(len(labels))))
        return replace(net, training=Training(len(labels), fingerprint(cells, labels)))


def cut_between(low: float, high: float) -> float:
    """Return a short number near the middle of a gap, with `low <= number < high`."""
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    for cut in chain([0.0], (float(f"{middle:.{digits}g}") for digits in range(1, 18))):
        if low <= cut < high and abs(cut - middle) <= reach:
            return cut
    return low
