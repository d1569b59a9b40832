"""Compares what an export said with what the model says, row by row."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level
from polycarve.tables.encode import encode

PROBABILITY_TOLERANCE = 1e-12  # engines differ in the last digits of exp
_SHOWN = 10


class Answers(NamedTuple):
    """What an engine said about each row. Whatever is None is not compared.

    Attributes
    ----------
    label : ndarray of shape (rows,)
        The position of the class; -1 for anything else.
    rule : ndarray of shape (rows,) or (rows, regions)
        As `apply` gives it.
    probabilities : ndarray of shape (rows, classes)
    engine : str
        Its name and version.
    points : ndarray of shape (rows, n_outputs)
        As `points` gives them.
    score : ndarray of shape (rows,) or (rows, classes)
        As `scores` derives it from the points.
    reasons : ndarray of shape (rows, count)
        Texts, or None where they run out.
    """

    label: np.ndarray | None
    rule: np.ndarray | None
    probabilities: np.ndarray | None
    engine: str
    points: np.ndarray | None = None
    score: np.ndarray | None = None
    reasons: np.ndarray | None = None


class Difference(NamedTuple):
    """A row, counted from 0, with what the model and the export say about it."""

    row: int
    model: str
    export: str


@dataclass(frozen=True)
class Check:
    """The outcome of a check. It is true if no row differs, and prints as a report."""

    engine: str
    rows: int
    differences: tuple[Difference, ...]
    remark: str = ""

    def __bool__(self) -> bool:
        return not self.differences

    def __str__(self) -> str:
        count = len(self.differences)
        lines = [f"{self.engine}: {count:,} of {self.rows:,} rows differ. {self.remark}".strip()]
        for row, model, export in self.differences[:_SHOWN]:
            lines.append(f"  row {row} (from 0): the model gives {model}, the export {export}")
        if count > _SHOWN:
            lines.append(f"  and {count - _SHOWN:,} more")
        return "\n".join(lines)


def rows_to_check(net: PolytopeNet, X: Any) -> np.ndarray:
    """Return a table as encoded rows, of shape (rows, columns). Refuse an empty one."""
    rows = encode(net.columns, X)
    if not len(rows):
        raise PolycarveError("The table has no rows to check. Give some.")
    return rows


def scores(net: PolytopeNet, points: np.ndarray) -> np.ndarray:
    """Return what exports call the score, from points of shape (rows, n_outputs).

    It is a regressor's value, or the positive class's points less the other's, of shape (rows,).
    With any other number of classes it is the points.
    """
    return net.lead(points) if len(net.classes) in (0, 2) else points


def fired_matrix(net: PolytopeNet, numbers: list[Any]) -> np.ndarray:
    """Turn each row's deciding rule, or its list of rules that fired, into what `apply` gives."""
    if net.is_ordered:
        return np.array(numbers)
    fired = np.zeros((len(numbers), len(net.regions)), bool)
    for flags, own in zip(fired, numbers, strict=True):
        flags[[int(number) - 1 for number in own]] = True
    return fired


def model_answers(net: PolytopeNet, rows: np.ndarray) -> Answers:
    """Return the model's own answers for encoded rows."""
    answers = Answers(None, net.apply(rows, encoded=True), None, "the model")
    if not net.is_regressor:
        label, shares = net.predict_index(rows, encoded=True), net.predict_proba(rows, encoded=True)
        answers = answers._replace(label=label, probabilities=shares)
    points = net.points(rows, encoded=True)
    return answers._replace(points=points if net.gives_scores else None, score=scores(net, points))


def compare(
    net: PolytopeNet,
    rows: np.ndarray,
    found: Answers,
    tolerance: float = PROBABILITY_TOLERANCE,
    wanted: Answers | None = None,
    score_tolerance: float = 0.0,
) -> Check:
    """Compare on encoded rows: probabilities within a tolerance, and all else exactly.

    `wanted` stands in for the model's own answers. `score_tolerance` is relative, or for a score
    below 1 absolute.
    """
    wanted, wrong = wanted or model_answers(net, rows), {}
    if found.score is not None and wanted.score is not None:
        found = found._replace(score=found.score.reshape(wanted.score.shape))
    for field in ("label", "rule", "score", "points", "probabilities", "reasons"):
        ours, theirs = getattr(wanted, field), getattr(found, field)
        if ours is not None and theirs is not None:
            if field == "score":
                same = np.isclose(theirs, ours, score_tolerance, score_tolerance)
            elif field == "probabilities":
                same = abs(ours - theirs) <= tolerance
            else:
                same = ours == theirs
            wrong[field] = ~same.reshape(len(rows), -1).all(axis=1)

    def told(answers: Answers, row: int) -> str:
        fields = (field for field in wrong if wrong[field][row])
        return ", ".join(_describe(net, field, getattr(answers, field)[row]) for field in fields)

    differing = np.flatnonzero(np.any(list(wrong.values()), axis=0)).tolist()
    differences = tuple(Difference(row, told(wanted, row), told(found, row)) for row in differing)
    return Check(found.engine, len(rows), differences)


def _describe(net: PolytopeNet, field: str, value: Any) -> str:
    if field == "label":
        return format_level(net.classes[value]) if 0 <= value < len(net.classes) else "no class"
    if field == "rule" and not net.is_ordered:
        return f"rules {(np.flatnonzero(value) + 1).tolist()}"
    if field == "score" and net.is_regressor:
        return repr(float(value))
    return f"{field} {np.asarray(value).tolist()}"
