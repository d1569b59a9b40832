"""Compares what an export said with what the model says, row by row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Structure
from polycarve.model.text import format_level
from polycarve.tables.encode import encode
from polycarve.tables.schema import LevelIndex

PROBABILITY_TOLERANCE = 1e-12  # engines differ in the last digits of exp
_SHOWN = 10


class Answers(NamedTuple):
    """What an engine said about each row. Whatever is None is not compared.

    Attributes
    ----------
    engine : str
        Its name and version.
    label : ndarray of shape (rows,)
        The position of the class; -1 for anything else.
    rule : ndarray of shape (rows,) or (rows, regions)
        As `apply` gives it.
    probabilities : ndarray of shape (rows, classes)
    points : ndarray of shape (rows, n_outputs)
        As `points` gives them.
    score : ndarray of shape (rows,) or (rows, classes)
        A regressor's value, the positive class's points less the other's, or else the points.
    reasons : ndarray of shape (rows, count)
        Texts, or None where they run out.
    """

    engine: str
    label: np.ndarray | None = None
    rule: np.ndarray | None = None
    probabilities: np.ndarray | None = None
    points: np.ndarray | None = None
    score: np.ndarray | None = None
    reasons: np.ndarray | None = None


class Output(NamedTuple):
    """One column of an export's result: a field of `Answers`, and its position in that if any."""

    field: Literal["label", "rule", "probabilities", "score", "reasons"]
    position: int | None = None

    @property
    def numbered(self) -> str:
        """A name that holds none of the user's text."""
        return f"{self.field} {(self.position or 0) + 1}"

    def name(self, net: Structure, share: str = "probability({})", score: str = "score({})") -> str:
        """Return its heading. `share` and `score` are the formats of those that name a class."""
        if self.position is None:
            return "value" if net.is_regressor and self.field == "score" else self.field
        if self.field == "reasons":
            return f"reason_{self.position + 1}"
        return (score if self.field == "score" else share).format(net.classes[self.position])


def outputs_of(net: Structure) -> list[Output]:
    """Return every column that an export of this net can give, except the reasons."""
    if net.is_regressor:
        return [Output("score"), Output("rule")]
    classes = range(len(net.classes))
    scores = [Output("score")] if len(classes) == 2 else [Output("score", k) for k in classes]
    return [
        Output("label"),
        Output("rule"),
        *(Output("probabilities", k) for k in classes),
        *scores,
    ]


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


def fired_matrix(net: PolytopeNet, cells: Sequence[Any]) -> np.ndarray:
    """Turn each row's deciding rule, or its rules that hold as text, into what `apply` gives."""
    if net.is_ordered:
        return np.array(cells, float)
    texts = {text: k for k, text in enumerate(set(cells))}
    fired = np.zeros((len(texts), len(net.regions)), bool)
    for flags, text in zip(fired, texts, strict=True):
        flags[[int(number) - 1 for number in (text or "").split()]] = True
    return fired[[texts[text] for text in cells]]


def model_answers(net: PolytopeNet, rows: np.ndarray) -> Answers:
    """Return the model's own answers for encoded rows."""
    points = net.points(rows, encoded=True)
    return Answers(
        "the model",
        label=net.predict_index(rows, encoded=True) if net.classes else None,
        rule=net.apply(rows, encoded=True),
        probabilities=net.predict_proba(rows, encoded=True) if net.classes else None,
        points=points if net.gives_scores else None,
        score=net.lead(points) if len(net.classes) in (0, 2) else points,
    )


def gather(
    net: PolytopeNet, wanted: Answers, engine: str, columns: Mapping[Output, Sequence[Any]]
) -> Answers:
    """Return an engine's columns as answers. A class that they lack keeps the `wanted` numbers."""
    given: dict[str, Any] = {}
    for (field, k), cells in columns.items():
        if field == "label":
            given[field] = np.array(list(map(cache(LevelIndex(net.classes).find), cells)))
        elif field == "rule":
            given[field] = fired_matrix(net, cells)
        elif k is None:
            given[field] = np.array(cells, float)
        else:
            if field not in given:
                given[field] = getattr(wanted, field).copy()
            given[field][:, k] = cells
    return Answers(engine, **given)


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
    if field == "rule" and net.is_ordered:
        return f"rule {value:g}"
    if field == "rule":
        return f"rules {(np.flatnonzero(value) + 1).tolist()}"
    if field == "score" and net.is_regressor:
        return repr(float(value))
    return f"{field} {np.asarray(value).tolist()}"
