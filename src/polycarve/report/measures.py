"""The figures of a report: counts, scores, and whether the rows were trained on."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from polycarve.model.counts import count_answers
from polycarve.model.net import PolytopeNet
from polycarve.model.tally import auc
from polycarve.plot.rows import Rows
from polycarve.tables.fingerprint import fingerprint


@dataclass(frozen=True)
class Scores:
    """A net on a labelled table. `confusion[true, predicted]` adds up the rows' weights."""

    confusion: np.ndarray
    accuracy: float
    baseline: float
    log_loss: float
    auc: float | None


def score(net: PolytopeNet, data: Rows, weights: np.ndarray) -> Scores:
    """Measure the net as `polycarve score` does. A label that is no class counts as wrong."""
    classes, given = len(net.classes), net.predict_index(data.cells, encoded=True)
    confusion = np.bincount(data.labels * classes + given, weights, len(data.classes) * classes)
    tally = count_answers(net, data.cells, data.model_labels(net), weights)
    return Scores(
        confusion.reshape(-1, classes),
        tally.accuracy,
        float(tally.true.max() / tally.weight),
        abs(tally.surprise / tally.weight),
        auc([tally]),
    )


def origin(net: PolytopeNet, data: Rows) -> Literal["training", "other", "unknown"]:
    """Say whether these are the training rows, in any order."""
    if net.training is None:
        return "unknown"
    same = fingerprint(data.cells, data.labels) == net.training.fingerprint
    return "training" if same else "other"


def by_class(confusion: np.ndarray) -> list[dict[str, float | None]]:
    """Return each class's rows, recall and precision."""
    totals = zip(confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0), strict=False)
    return [
        {
            "rows": rows,
            "recall": right / rows if rows else None,
            "precision": right / given if given else None,
        }
        for right, rows, given in totals
    ]


def confusions(confusion: np.ndarray, most: int) -> list[tuple[int, int, float]]:
    """Return the commonest mistakes as (true class, predicted class, rows)."""
    wrong = confusion.copy()
    wrong[np.diag_indices(wrong.shape[1])] = 0
    order = np.argsort(-wrong, axis=None, kind="stable")[: min(most, np.count_nonzero(wrong))]
    return [(j, k, wrong[j, k]) for j, k in np.transpose(np.unravel_index(order, wrong.shape))]
