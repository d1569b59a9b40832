"""Tables that break the answers down: by class, by mistake, and by band of the score."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from polycarve.evaluation import measures
from polycarve.evaluation.ranking import Histogram
from polycarve.evaluation.results import Heading, ResultTable
from polycarve.evaluation.tally import ClassTally

ROWS = Heading("rows", "rows", "amount", "The count of rows, or their total weight.")
_BANDS = 10
_WIDEST_MATRIX = 10  # classes; of more, the commonest mistakes are listed instead
_MOST_MISTAKES = 10


def class_table(tally: ClassTally, names: Sequence[str]) -> ResultTable:
    """Return each class's rows, recall and precision. `names` are the classes as printed."""
    headings = (
        Heading("class", "class"),
        ROWS,
        Heading("recall", "recall", ".1%", "The share of the class's rows that get it."),
        Heading("precision", "precision", ".1%", "Of the rows given the class, those truly so."),
    )
    rows, reasons = [], set()
    for k, name in enumerate(names):
        found = {"recall": measures.recall(tally, k), "precision": measures.precision(tally, k)}
        values = {key: measure.value for key, measure in found.items()}
        rows.append({"class": name, "rows": float(tally.confusion[k].sum()), **values})
        reasons |= {f"No {key} where {m.reason}." for key, m in found.items() if m.reason}
    about = "Recall is the share of a class that is found. Precision is how often a label is right."
    return ResultTable("Classes", about, headings, tuple(rows), tuple(sorted(reasons)))


def confusion_table(tally: ClassTally, names: Sequence[str]) -> ResultTable:
    """Return the rows by true and given class, or of many classes the commonest mistakes."""
    confusion, true = tally.confusion, [*names, "(no class)"]
    if len(names) <= _WIDEST_MATRIX:
        given = [Heading(f"given {name}", name, "amount") for name in names]
        rows = (
            {"true": name, **{h.key: n for h, n in zip(given, counts.tolist(), strict=True)}}
            for k, (name, counts) in enumerate(zip(true, confusion, strict=True))
            if k < len(names) or counts.any()
        )
        about = "Each line counts the rows of one true class by the label that they were given."
        corner = Heading("true", "true \\ given")
        return ResultTable("Confusion matrix", about, (corner, *given), (*rows,))
    wrong = confusion * (1 - np.eye(*confusion.shape))
    order = np.argsort(-wrong, axis=None)[: min(_MOST_MISTAKES, np.count_nonzero(wrong))]
    mistakes = (
        {"true": true[j], "given": names[k], "rows": float(wrong[j, k])}
        for j, k in zip(*np.unravel_index(order, wrong.shape), strict=True)
    )
    headings = Heading("true", "true"), Heading("given", "given"), ROWS
    about = "The pairs of classes that the model confuses most often."
    notes = () if len(order) else ("There are none.",)
    return ResultTable("Commonest mistakes", about, headings, (*mistakes,), notes)


def _bands(histogram: Histogram) -> list[dict[str, Any]]:
    """Cut the rows into bands of about equal weight, the highest scores first."""
    starts = histogram.quantile_positions(_BANDS)
    ends = np.append(starts[1:], len(histogram.scores)) - 1
    sums = histogram.weight, histogram.expected, histogram.actual, histogram.squares
    weight, expected, actual, squares = np.add.reduceat(sums, starts, axis=1)
    columns = {
        "from": histogram.scores[starts],
        "to": histogram.scores[ends],
        "rows": weight,
        "expected": expected / weight,
        "actual": actual / weight,
        "squares": squares,
    }
    return [{key: float(v[b]) for key, v in columns.items()} for b in reversed(range(len(starts)))]


def probability_bands(tally: ClassTally, positive: str | None) -> ResultTable:
    """Return expected and actual rates: of the positive class, or of many classes being right."""
    bands, seen, total = _bands(tally.calibration), 0.0, float(tally.calibration.actual.sum())
    for band in bands:
        hits = band["actual"] * band["rows"]
        rate, seen = measures.proportion(hits, band["rows"], band.pop("squares")), seen + hits
        band |= {
            "low": rate.low,
            "high": rate.high,
            "interval": f"{rate.low:.1%} to {rate.high:.1%}",
            "captured": min(seen / total, 1.0) if total else None,
        }
    what = positive or "the label given"
    captured = f"The share of all rows of {positive} that lie in this band or a higher one."
    headings = (
        Heading("from", "from", ".1%"),
        Heading("to", "to", ".1%"),
        ROWS,
        Heading("expected", "expected", ".1%", f"The band's mean probability of {what}."),
        Heading("actual", "actual", ".1%", f"The share of its rows that truly have {what}."),
        Heading("interval", "95% interval", "s", "Where the band's true rate probably lies."),
        *([Heading("captured", "captured", ".1%", captured)] if positive else []),
    )
    about = (
        f"The rows are sorted by the probability of {what} and cut into bands of about equal size. "
        "If the probabilities can be trusted, nearly every expected rate lies inside its interval."
    )
    return ResultTable(f"Bands by the probability of {what}", about, headings, tuple(bands))


def prediction_bands(histogram: Histogram) -> ResultTable:
    """Return the mean prediction and the mean target in bands of the prediction."""
    bands = [{k: v for k, v in band.items() if k != "squares"} for band in _bands(histogram)]
    headings = (
        Heading("from", "from", "amount"),
        Heading("to", "to", "amount"),
        ROWS,
        Heading("expected", "predicted", "amount", "The band's mean prediction."),
        Heading("actual", "actual", "amount", "The band's mean target."),
    )
    about = (
        "The rows are sorted by their prediction and cut into bands of about equal size. "
        "The two means should be close in every band."
    )
    return ResultTable("Bands by the prediction", about, headings, tuple(bands))
