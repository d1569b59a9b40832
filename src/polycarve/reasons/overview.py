"""How a model's rules and columns fare on a table."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.arguments import check_labels
from polycarve.model.counts import count_rules, with_support
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.text import favoured_class
from polycarve.tables.encode import encode, encode_labels
from polycarve.tables.frames import Encoded, is_missing
from polycarve.tables.schema import Level

_SHUFFLED_ROWS = 50_000  # a share measured on so many has a standard error below 0.003


@dataclass(frozen=True)
class RuleScore:
    """One rule on one table.

    Attributes
    ----------
    number : int
        The rule's printed number; 0 for `otherwise`.
    label : str, int, float or bool
        Its class. With `vote`, the class to which it gives the most points.
    support : int
        The rows that it decides (`first`) or holds (`vote`).
    precision : float or None
        The share of those rows that have its class. None if there are none, or no labels.
    """

    number: int
    label: Level
    support: int
    precision: float | None


@dataclass(frozen=True)
class Overview:
    """A model on one table.

    Attributes
    ----------
    rows : int
    accuracy : float or None
        The share of labelled rows that the model gets right.
    rules : tuple of RuleScore
        In printed order. With `first`, `otherwise` comes last.
    importance : dict
        For every column, most important first, the share of rows whose predicted label changes
        when the column is shuffled. It is exactly 0 for a column that no rule reads.
    """

    rows: int
    accuracy: float | None
    rules: tuple[RuleScore, ...]
    importance: dict[str, float]

    def __str__(self) -> str:
        right = "" if self.accuracy is None else f", {self.accuracy:.1%} right"
        lines = [
            f"{self.rows:,} row{'s' * (self.rows != 1)}{right}",
            "",
            f"{'rule':>9} {'rows':>9} {'right':>7}  class",
        ]
        for rule in self.rules:
            share = "-" if rule.precision is None else f"{rule.precision:.1%}"
            lines.append(
                f"{rule.number or 'otherwise':>9} {rule.support:>9,} {share:>7}  {rule.label!r}"
            )
        lines += ["", "Share of labels that change when a column is shuffled:"]
        shares = [f"{share:>9.2%}  {name!r}" for name, share in self.importance.items() if share]
        if idle := len(self.importance) - len(shares):
            shares.append(f"{0:>9.0%}  {idle} {'other ' * bool(shares)}column{'s' * (idle > 1)}")
        return "\n".join(lines + shares)


def overview(model: Any, X: Any, y: Any = None) -> Overview:
    """Measure each rule's support and precision, and each column's importance, on a table.

    Parameters
    ----------
    model : PolytopeNet or fitted PolytopeClassifier
    X : table of shape (rows, columns)
    y : array-like of shape (rows,), optional
        The true labels. One that is not a class counts as wrong. Rows whose label is missing
        count towards support and importance only.

    Returns
    -------
    Overview

    Notes
    -----
    Importance is Breiman's (2001) permutation measure, applied to the predicted label, with a
    fixed seed.
    """
    whole = as_net(model)
    net, cells = without_unused_columns(whole), encode(whole.columns, X, whole.used_columns)
    if not len(cells):
        raise PolycarveError("The table has no rows. Pass at least one.")
    truth, known = _truth(net, y, len(cells))
    right = net.predict_index(cells, encoded=True) == truth
    shares = dict.fromkeys((column.name for column in whole.columns), 0.0) | _importance(net, cells)
    return Overview(
        len(cells),
        float(right[known].mean()) if known.any() else None,
        _rule_scores(net, cells, truth, known),
        dict(sorted(shares.items(), key=lambda item: -item[1])),
    )


def without_unused_columns(net: PolytopeNet) -> PolytopeNet:
    """Return the same rules over `net.used_columns` alone, so that wide tables cost nothing."""
    at = {j: k for k, j in enumerate(net.used_columns)}
    planes = tuple(
        plane._replace(terms=tuple(term._replace(column=at[term.column]) for term in plane.terms))
        for plane in net.planes
    )
    return replace(net, columns=tuple(net.columns[j] for j in at), planes=planes)


def _truth(net: PolytopeNet, y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's class (-1 if it is none of the model's), and whether it has a label."""
    if y is None:
        return np.full(rows, -1), np.zeros(rows, bool)
    truth = encode_labels(net.classes, y)
    check_labels(len(truth), rows)
    known = truth >= 0
    if not known.all():
        known[~known] = [not is_missing(label) for label in np.asarray(y, object).ravel()[~known]]
    return truth, known


def _rule_scores(
    net: PolytopeNet, cells: np.ndarray, truth: np.ndarray, known: np.ndarray
) -> tuple[RuleScore, ...]:
    supports = count_rules(net, Encoded(cells), truth, np.ones(len(cells))).sum(axis=1)
    labelled = with_support(net, count_rules(net, Encoded(cells), truth, known))
    regions = list(enumerate(labelled.regions, 1))
    regions += [(0, labelled.default)] * (net.combine == "first")
    scores = (
        RuleScore(number, net.classes[favoured_class(net, region)], int(rows), region.precision)
        for (number, region), rows in zip(regions, supports, strict=False)
    )
    return tuple(scores)


def _importance(net: PolytopeNet, cells: np.ndarray) -> dict[str, float]:
    rng = np.random.default_rng(0)
    # Whole copies of a small table give every row the same weight.
    copies = np.tile(np.arange(len(cells)), max(1, _SHUFFLED_ROWS // len(cells)))
    sample = np.asfortranarray(cells[rng.permutation(copies)[:_SHUFFLED_ROWS]])
    before, shuffle = net.predict_index(sample, encoded=True), rng.permutation(len(sample))
    shares = {}
    for j, column in enumerate(net.columns):
        kept = sample[:, j].copy()
        sample[:, j] = kept[shuffle]
        shares[column.name] = float(np.mean(net.predict_index(sample, encoded=True) != before))
        sample[:, j] = kept
    return shares
