"""Scores a whole fit, with its choice of size, on rows that took no part in it."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from polycarve.cli.measures import summary
from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.tally import Tally
from polycarve.tables.encode import encode_column, encode_labels
from polycarve.tables.fingerprint import row_hashes
from polycarve.tables.frames import as_frame

if TYPE_CHECKING:
    from polycarve.tables.training import TrainingTable

PARTS = 5
LARGE = 5_000  # distinct rows, from which one part is enough for a steady score
_NO_WEIGHT = "No held-out score: the held-out rows have no weight."


def row_groups(net: PolytopeNet, features: Any, labels: np.ndarray) -> np.ndarray:
    """Number the rows so that equal ones get one number: a copy would give the answer away.

    Repeats that new rows will show too stand alone instead: all, where the columns allow only a
    few different rows, and those of a row so common that it would swamp one side.
    """
    frame = as_frame(features)
    hashes, possible = np.zeros(frame.rows, np.uint64), 1
    for column in net.columns:
        cells = encode_column(column, frame, frame.names.index(column.name))
        hashes = row_hashes([cells], hashes)
        if possible <= frame.rows:
            possible *= len(np.unique(cells))
    _, groups, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    common = counts >= max(frame.rows / 50, 10 * np.median(counts))
    alone = common[groups] | (possible * PARTS <= frame.rows)
    own = len(counts) + np.lexsort((labels, hashes)).argsort()
    return np.unique(np.where(alone, own, groups), return_inverse=True)[1]


def deal(groups: np.ndarray, labels: np.ndarray, parts: int, seed: int) -> np.ndarray:
    """Give each row a part. A group stays whole, and each class is spread evenly."""
    group_labels = np.zeros(groups.max() + 1, labels.dtype)
    np.maximum.at(group_labels, groups, labels)
    order = np.lexsort((np.random.default_rng(seed).random(len(group_labels)), group_labels))
    return order.argsort()[groups] % parts


def held_out_report(
    learner: Any, table: "TrainingTable", net: PolytopeNet, folds: int | None
) -> str:
    """Fit again without some rows and score on them. `net` is the fit on all rows."""
    from sklearn.base import clone

    weights = np.ones(len(table.labels)) if table.weights is None else np.asarray(table.weights)
    labels = encode_labels(net.classes, table.labels)
    groups = row_groups(net, table.features, labels)
    distinct = int(groups.max()) + 1
    if distinct < 2 * PARTS:
        return f"No held-out score: it needs at least {2 * PARTS} different rows."
    parts = min(folds if folds and folds > 1 else PARTS, distinct)
    runs = 1 if folds == 1 or (folds is None and distinct >= LARGE) else parts
    part = deal(groups, labels, parts, learner.random_state)

    found = []
    for run in range(runs):
        held = part == run
        kept = None if table.weights is None else weights[~held]
        try:
            fit = clone(learner).fit(table.features.filter(~held), table.labels.filter(~held), kept)
        except PolycarveError as error:
            return f"No held-out score, as a fit on part of the rows failed: {error}"
        unseen = table.features.filter(held)
        position = encode_labels(net.classes, list(fit.net_.classes))  # it may lack a class
        probabilities = np.zeros((len(unseen), len(net.classes)))
        probabilities[:, position] = fit.net_.predict_proba(unseen)
        predicted = position[fit.net_.predict_index(unseen)]
        found.append((labels[held], predicted, probabilities, weights[held]))
    tallies = [Tally.of(*answers) for answers in found]
    if not any(tally.weight for tally in tallies):
        return _NO_WEIGHT

    method = f"{runs}-fold cross-validation" if runs > 1 else "one split"
    right = np.concatenate([true == given for true, given, _, _ in found])
    order = np.concatenate([np.flatnonzero(part == run) for run in range(runs)])
    spread = _standard_error(right, weights[order], groups[order])
    return _report(learner, net, method, tallies, spread)


def streamed_report(learner: Any, net: PolytopeNet, tally: Tally) -> str:
    """Word the score of a streamed fit on the rows that were kept from it."""
    if not tally.weight:
        return _NO_WEIGHT
    return _report(learner, net, "one split", [tally], tally.standard_error)


def _report(
    learner: Any, net: PolytopeNet, method: str, tallies: list[Tally], spread: float
) -> str:
    lines = [
        f"Held-out score ({method}, {sum(tally.rows for tally in tallies):,} rows; "
        f"standard error of the accuracy {spread:.2%}):",
        summary(net.classes, tallies),
    ]
    if learner.init is not None:
        lines.append("This is too high if the rules of --init were made from the same rows.")
    return "\n".join(lines)


def _standard_error(right: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> float:
    """Copies of a row are right or wrong together, so they count as one observation."""
    shares = weights / weights.sum()
    return math.sqrt(np.square(np.bincount(groups, shares * (right - shares @ right))).sum())
