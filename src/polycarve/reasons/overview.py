"""How a model's rules and columns fare on a table."""

import math
import textwrap
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.results import align, format_amount
from polycarve.model.arguments import check_labels
from polycarve.model.counts import count_rules
from polycarve.model.edits import with_sums
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.outcomes import Sum
from polycarve.model.terms import Term
from polycarve.model.text import format_conditions, format_level, format_name
from polycarve.reasons.milp.outline import View
from polycarve.tables.encode import encode
from polycarve.tables.frames import Encoded, is_missing
from polycarve.tables.schema import Level
from polycarve.tables.target import encode_target

_SHUFFLED_ROWS = 50_000  # a share measured on so many has a standard error below 0.003
_LONGEST_TEXT = 60  # characters


@dataclass(frozen=True)
class RuleScore:
    """One rule on one table.

    Attributes
    ----------
    number : int
        The rule's number; 0 for `otherwise`.
    label : str, int, float, bool or None
        Its class, or the class to which it gives the most points. None for a regressor.
    support : int
        The rows that it decides (`first`) or holds (`vote`).
    precision : float or None
        The share of those rows that have its class. None if there are none, or no labels.
    text : str
        Its conditions.
    rmse : float or None
        For a regressor, the model's root mean squared error on those rows.
    """

    number: int
    label: Level | None
    support: int
    precision: float | None
    text: str = ""
    rmse: float | None = None


@dataclass(frozen=True)
class Overview:
    """A model on one table.

    Attributes
    ----------
    rows : int
    accuracy : float or None
        The share of labelled rows that the model gets right.
    rules : tuple of RuleScore
        In order. With `first`, `otherwise` comes last.
    importance : dict
        For every column, most important first, the share of rows whose predicted label changes
        when the column is shuffled; for a regressor, the mean absolute change of the prediction.
        It is exactly 0 for a column that the model does not read.
    rmse : float or None
        For a regressor, the root mean squared error on the rows that have a target.
    """

    rows: int
    accuracy: float | None
    rules: tuple[RuleScore, ...]
    importance: dict[str, float]
    rmse: float | None
    _net: PolytopeNet = field(repr=False, compare=False)

    def __str__(self) -> str:
        heading = f"{self.rows:,} row{'s' * (self.rows != 1)}"
        if self.accuracy is not None:
            heading += f", {self.accuracy:.1%} right"
        if self.rmse is not None:
            heading += f", RMSE {format_amount(self.rmse)}"
        rules = [self._rule_table()] if self.rules else []
        return "\n\n".join([heading, *rules, self._importance_table()])

    def _rule_table(self) -> str:
        table = [["rule", "rows", *self._measures(None), "if"]]
        for rule in self.rules:
            text = textwrap.shorten(rule.text, _LONGEST_TEXT, placeholder=" ...")
            number = str(rule.number or "otherwise")
            table.append([number, f"{rule.support:,}", *self._measures(rule), text])
        return align(table, [name not in ("class", "if") for name in table[0]])

    def _measures(self, rule: RuleScore | None) -> list[str]:
        """Return a rule's figures, or without one their headings."""
        net = self._net
        if net.is_regressor:
            return ["RMSE" if not rule else "-" if rule.rmse is None else format_amount(rule.rmse)]
        # A rule that only adds points is neither right nor wrong: what matters is its rows' risk.
        risk = net.classes[net.positive] if net.gives_scores and len(net.classes) == 2 else None
        if rule is None:
            return ["right", "class"] if risk is None else [format_level(risk)]
        share = rule.precision
        if share is not None and risk not in (None, rule.label):
            share = 1 - share
        shown = "-" if share is None else f"{share:.1%}"
        return (
            [shown] if risk is not None or rule.label is None else [shown, format_level(rule.label)]
        )

    def _importance_table(self) -> str:
        what, write = "Share of labels that change", "{:.2%}".format
        if self._net.is_regressor:
            what, write = "Mean change of the prediction", format_amount  # type: ignore[assignment]
        shown = [(write(size), format_name(name)) for name, size in self.importance.items() if size]
        if idle := len(self.importance) - len(shown):
            shown.append(("0", f"{idle} {'other ' * bool(shown)}column{'s' * (idle > 1)}"))
        lines = (f"{size:>9}  {name}" for size, name in shown)
        return "\n".join([f"{what} when a column is shuffled:", *lines])

    def to_dict(self) -> dict[str, Any]:
        """Return plain values that JSON can hold."""
        record = {name: value for name, value in vars(self).items() if name != "_net"}
        return record | {"rules": [asdict(rule) for rule in self.rules]}


def overview(model: Any, X: Any, y: Any = None) -> Overview:
    """Measure each rule's support and precision, and each column's importance, on a table.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table of shape (rows, columns)
    y : array-like of shape (rows,), optional
        The true labels or numbers. A label that is not a class counts as wrong. Rows where it is
        missing count towards support and importance only.

    Returns
    -------
    Overview

    Notes
    -----
    Importance is Breiman's (2001) permutation measure, applied to the prediction, with a fixed
    seed.
    """
    whole = as_net(model)
    net, cells = _on_used_columns(whole), encode(whole.columns, X, whole.used_columns)
    if not len(cells):
        raise PolycarveError("The table has no rows. Pass at least one.")
    truth, known = _truth(net, y, len(cells))
    predicted = View.of(net).predict(cells)
    # A row's score is its squared error, or whether its label is right.
    scores = np.where(
        known, (predicted - truth) ** 2 if net.is_regressor else predicted == truth, 0
    )
    mean = float(scores[known].mean()) if known.any() else None
    sizes = dict.fromkeys((column.name for column in whole.columns), 0.0) | _importance(net, cells)
    return Overview(
        len(cells),
        None if net.is_regressor else mean,
        _rule_scores(net, Encoded(cells), truth, known, scores),
        dict(sorted(sizes.items(), key=lambda item: -item[1])),
        math.sqrt(mean) if net.is_regressor and mean is not None else None,
        net,
    )


def _on_used_columns(net: PolytopeNet) -> PolytopeNet:
    """Return the same rules over `net.used_columns` alone, so that wide tables cost nothing."""
    at = {j: k for k, j in enumerate(net.used_columns)}

    def moved(terms: tuple[Term, ...]) -> tuple[Term, ...]:
        return tuple(Term(source.on_column(at[source.column]), weight) for source, weight in terms)

    def moved_sum(part: Sum) -> Sum:
        return replace(part, terms=moved(part.terms))

    return replace(
        net,
        columns=tuple(net.columns[j] for j in at),
        planes=tuple(plane._replace(terms=moved(plane.terms)) for plane in net.planes),
        regions=tuple(with_sums(region, moved_sum) for region in net.regions),
        default=with_sums(net.default, moved_sum),
        training=None,
        interval=None,
    )


def _truth(net: PolytopeNet, y: Any, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's number or class (-1 if it is none of the model's), and if it has one."""
    if y is None:
        return np.full(rows, -1), np.zeros(rows, bool)
    truth = encode_target(net.classes, y)
    check_labels(len(truth), rows)
    if net.is_regressor:
        return truth, ~np.isnan(truth)
    known = truth >= 0
    if not known.all():
        known[~known] = [not is_missing(label) for label in np.asarray(y, object).ravel()[~known]]
    return truth, known


def _rule_scores(
    net: PolytopeNet, rows: Encoded, truth: np.ndarray, known: np.ndarray, scores: np.ndarray
) -> tuple[RuleScore, ...]:
    supports, labelled, scored = (
        count_rules(net, rows, truth, weights) for weights in (np.ones(len(truth)), known, scores)
    )
    found = []
    for r, number in enumerate([*range(1, len(net.regions) + 1), *([0] if net.is_ordered else [])]):
        region, count = net.numbered_region(number), float(labelled[r].sum())
        label, precision, rmse = None, None, None
        if net.is_regressor:
            rmse = math.sqrt(scored[r].sum() / count) if count else None
        else:
            k = net.favoured_class(region)
            label, precision = net.classes[k], float(labelled[r, k] / count) if count else None
        text = format_conditions(net, region.conditions)
        found.append(RuleScore(number, label, int(supports[r].sum()), precision, text, rmse))
    return tuple(found)


def _importance(net: PolytopeNet, cells: np.ndarray) -> dict[str, float]:
    rng = np.random.default_rng(0)
    # Whole copies of a small table give every row the same weight.
    copies = np.tile(np.arange(len(cells)), max(1, _SHUFFLED_ROWS // len(cells)))
    sample = np.asfortranarray(cells[rng.permutation(copies)[:_SHUFFLED_ROWS]])
    predict = View.of(net).predict
    before, shuffle = predict(sample), rng.permutation(len(sample))
    sizes = {}
    for j, column in enumerate(net.columns):
        kept = sample[:, j].copy()
        sample[:, j] = kept[shuffle]
        change = predict(sample) - before
        sizes[column.name] = float(np.mean(np.abs(change) if net.is_regressor else change != 0))
        sample[:, j] = kept
    return sizes
