"""Turns tallies into figures, each with a confidence interval or the reason it is missing."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np

from polycarve.evaluation.ranking import Estimate, Histogram
from polycarve.evaluation.results import Heading, Measure, ResultTable
from polycarve.evaluation.tally import COVERAGE, LEAST_PROBABILITY, ClassTally, Mean, NumberTally

_Z = NormalDist().inv_cdf(0.975)  # for 95% intervals
_Z_WIDEST = 3.15  # standard errors that hold the gaps at all cut-offs at once, 95 times in 100
NEEDS_TWO_CLASSES = "it needs two classes"
_ONE_CLASS = "the rows have only one class"

# In `title` and `about`, {positive} stands for the positive class.
_HEADINGS = (
    Heading("accuracy", "accuracy", ".2%", "The share of rows that are labelled rightly."),
    Heading(
        "auc",
        "AUC",
        ".3f",
        "The chance that a row of {positive} gets a higher probability of it than another row "
        "does. 0.5 is guessing and 1 is perfect.",
    ),
    Heading("gini", "Gini", ".3f", "Twice the AUC, less 1. 0 is guessing and 1 is perfect."),
    Heading(
        "ks",
        "KS",
        ".3f",
        "The widest gap, over all cut-offs, between the shares of the two classes that lie above "
        "the cut-off (Kolmogorov-Smirnov).",
    ),
    Heading(
        "log_loss",
        "log-loss",
        ".3f",
        "The mean of minus the logarithm of the probability given to the true class. Lower is "
        "better, and confident mistakes cost most.",
    ),
    Heading("brier", "Brier", ".3f", "The mean squared error of the probability. Lower is better."),
    Heading(
        "recall", "recall of {positive}", ".1%", "The share of the rows of {positive} that get it."
    ),
    Heading(
        "precision",
        "precision of {positive}",
        ".1%",
        "The share of the rows given {positive} that truly have it.",
    ),
    Heading("cost", "cost a row", "amount", "The cost of all the mistakes, divided by the rows."),
    Heading(
        "rmse",
        "RMSE",
        "amount",
        "The root of the mean squared error, in the target's units. Large misses count most.",
    ),
    Heading("mae", "MAE", "amount", "The mean size of a miss, in the target's units."),
    Heading(
        "r2",
        "R²",
        ".3f",
        "The share of the target's variance that the model explains. Its mean scores 0.",
    ),
    Heading("bias", "bias", "amount", "The mean prediction less the mean target."),
    Heading(
        "coverage",
        f"inside the {COVERAGE:.0%} interval",
        ".1%",
        f"The share of targets that lie inside the model's {COVERAGE:.0%} interval.",
    ),
    Heading(
        "psi",
        "PSI of the score",
        ".3f",
        "How far the scores have moved from those of the training rows. Under 0.1 is little.",
    ),
)


def headings(positive: str) -> dict[str, Heading]:
    """Return how each measure is named, printed and explained, given the positive class."""
    return {
        h.key: h._replace(
            title=h.title.format(positive=positive), about=h.about.format(positive=positive)
        )
        for h in _HEADINGS
    }


def names(classes: int, costs: bool) -> list[str]:
    """Return the measures that labelled rows give a net of so many classes; 0 is a number."""
    if not classes:
        return ["rmse", "mae", "r2", "bias", "coverage"]
    two = ["brier", "recall", "precision"] if classes == 2 else []
    return ["accuracy", "auc", "gini", "ks", "log_loss", *two, *(["cost"] if costs else [])]


def proportion(part: float, whole: float, squares: float, reason: str = "") -> Measure:
    """Return a share of some weight, with Wilson's interval. `squares` are those of the whole."""
    if not whole:
        return Measure(reason=reason)
    share, rows = min(part / whole, 1.0), whole**2 / squares  # Kish's effective count of rows
    centre = (share * rows + _Z**2 / 2) / (rows + _Z**2)
    half = _Z * math.sqrt(share * (1 - share) * rows + _Z**2 / 4) / (rows + _Z**2)
    return Measure(float(share), max(float(centre - half), 0.0), min(float(centre + half), 1.0))


def _normal(found: Estimate, least: float = -math.inf, most: float = math.inf) -> Measure:
    """Add the normal interval. Rows that show no variation give none: it would claim certainty."""
    if not found.variance > 0:
        return Measure(found.value)
    half = _Z * math.sqrt(found.variance)
    return Measure(found.value, max(found.value - half, least), min(found.value + half, most))


def _mean(mean: Mean, squares: float, least: float = 0.0) -> Measure:
    rows = mean.weight**2 / squares
    variance = mean.variance / (rows - 1) if rows > 1 else math.nan
    return _normal(Estimate(mean.value, float(variance)), least)


def _beside(measure: Measure, baseline: float) -> Measure:
    return measure if measure.value is None else replace(measure, baseline=float(baseline))


def _mapped(measure: Measure, change: Callable[[float], float]) -> Measure:
    """Return a measure under a monotonic change of scale."""
    if measure.value is None:
        return measure
    if measure.low is None or measure.high is None:
        return Measure(change(measure.value))
    low, high = sorted(map(change, (measure.low, measure.high)))
    return Measure(change(measure.value), low, high)


def auc(folds: Sequence[ClassTally]) -> Measure:
    """Return the AUC; of more than two classes, the mean of each against the rest.

    Rows are compared only within a fold, as different fits' probabilities differ in level.
    """
    classes = []
    for rankings in zip(*(fold.rankings for fold in folds), strict=True):
        pairs = np.array([ranking.pairs for ranking in rankings if ranking.pairs])
        if len(pairs):
            areas, variances = np.transpose([r.auc() for r in rankings if r.pairs])
            shares = pairs / pairs.sum()
            classes.append((shares @ areas, math.sqrt(shares**2 @ variances)))
    if not classes:
        return Measure(reason=_ONE_CLASS)
    # The areas move together, so the mean of their errors is a safe bound on its error.
    area, error = np.mean(classes, axis=0).tolist()
    return _normal(Estimate(area, error**2), 0.0, 1.0)


def ks(ranking: Histogram) -> Measure:
    """Return the Kolmogorov-Smirnov statistic of two classes.

    The widest of many gaps is too wide by chance, so its interval reaches further down.
    """
    if not ranking.pairs:
        return Measure(reason=_ONE_CLASS)
    gap = ranking.ks()
    found = _normal(gap, 0.0, 1.0)
    if found.low is None:
        return found
    return replace(found, low=max(gap.value - _Z_WIDEST * math.sqrt(gap.variance), 0.0))


def recall(tally: ClassTally, k: int) -> Measure:
    """Return the share of a class's rows that get it."""
    confusion, reason = tally.confusion, "no row has the class"
    return proportion(confusion[k, k], confusion[k].sum(), tally.squares[k].sum(), reason)


def precision(tally: ClassTally, k: int) -> Measure:
    """Return the share of the rows given a class that have it."""
    confusion, reason = tally.confusion, "no row is given the class"
    return proportion(confusion[k, k], confusion[:, k].sum(), tally.squares[:, k].sum(), reason)


def class_measures(
    tally: ClassTally, folds: Sequence[ClassTally], positive: int | None, costs: np.ndarray | None
) -> dict[str, Measure]:
    """Return a classifier's measures. `tally` is the sum of `folds`.

    `costs` holds the cost of mislabelling a row of each class, shape (classes,).
    """
    weight, squares = tally.confusion.sum(), tally.squares.sum()
    shares = tally.confusion.sum(axis=1) / weight
    known, strays = shares[:-1], shares[-1]
    entropy = -known @ np.log(known.clip(LEAST_PROBABILITY)) - strays * np.log(LEAST_PROBABILITY)
    area = auc(folds)
    gap = Measure(reason=NEEDS_TWO_CLASSES) if positive is None else ks(tally.rankings[0])
    measures = {
        "accuracy": _beside(proportion(tally.confusion.trace(), weight, squares), known.max()),
        "auc": _beside(area, 0.5),
        "gini": _beside(_mapped(area, lambda value: 2 * value - 1), 0),
        "ks": _beside(gap, 0),
        "log_loss": _beside(_mean(tally.log_loss, squares), abs(entropy)),
    }
    if positive is not None:
        measures |= {
            "brier": _beside(_mean(tally.brier, squares), known @ (1 - known) ** 2 + strays),
            "recall": recall(tally, positive),
            "precision": precision(tally, positive),
        }
    if costs is not None:
        each = np.append(costs, 1.0)[:, None] * (1 - np.eye(*tally.confusion.shape))
        cost = _mean(Mean.of(each.ravel(), tally.confusion.ravel()), squares)
        measures["cost"] = _beside(cost, (shares @ each).min())
    return measures


def number_measures(tally: NumberTally) -> dict[str, Measure]:
    """Return a regressor's measures."""
    target, squares = tally.target, tally.squares
    squared_error = _mean(tally.squared_error, squares)
    deviation = np.abs(tally.targets.actual - target.value * tally.targets.weight).sum()
    r2 = Measure(reason="the target is the same in every row")
    if target.variance:
        r2 = Measure(1 - tally.squared_error.value / target.variance, baseline=0.0)
    covered = tally.covered
    return {
        "rmse": _beside(_mapped(squared_error, math.sqrt), math.sqrt(target.variance)),
        "mae": _beside(_mean(tally.absolute_error, squares), deviation / target.weight),
        "r2": r2,
        "bias": _mean(tally.error, squares, least=-math.inf),
        "coverage": proportion(
            covered.value * covered.weight, covered.weight, squares, "the model holds no intervals"
        ),
    }


def measures_table(
    title: str, measures: Mapping[str, Measure], positive: str, baseline: str
) -> ResultTable:
    """Return the measures beside the baseline's. `baseline` names that, such as "the mean"."""
    rows, named = [], headings(positive)
    for key, measure in measures.items():
        if measure.value is None:
            continue  # a note says why
        heading = named[key]
        ends = f"{heading.show(measure.low)} to {heading.show(measure.high)}"
        shown = {
            "shown": heading.show(measure.value),
            "shown_baseline": "" if measure.baseline is None else heading.show(measure.baseline),
            "shown_interval": "" if measure.low is None else ends,
        }
        names = {"key": key, "measure": heading.title, "about": heading.about}
        rows.append({**names, **vars(measure), **shown})
    columns = (
        Heading("measure", ""),
        Heading("shown", "model", "s"),
        Heading("shown_baseline", baseline, "s"),
        Heading("shown_interval", "95% interval", "s"),
    )
    about = (
        f"Each measure stands beside that of a model which knows nothing ({baseline}). "
        "The interval shows how far the figure could move on other rows of the same kind."
    )
    filled = tuple(column for column in columns if any(row[column.key] for row in rows))
    return ResultTable(title, about, filled, tuple(rows), _missing_notes(measures, named))


def _missing_notes(
    measures: Mapping[str, Measure], named: Mapping[str, Heading]
) -> tuple[str, ...]:
    """Return a sentence for each reason that measures are missing."""
    titles: dict[str, list[str]] = {}
    for key, measure in measures.items():
        if measure.reason:
            titles.setdefault(measure.reason, []).append(named[key].title)
    return tuple(f"No {', '.join(names)}: {reason}." for reason, names in titles.items())
