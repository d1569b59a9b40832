"""Reason codes: the columns that cost a row the most points, in words for a letter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.blame.adverse_points import adverse_net, with_missed_rules
from polycarve.evaluation.blame.baselines import baseline_points, whole_rows
from polycarve.evaluation.blame.oblique import with_oblique_blame
from polycarve.model.arguments import class_index, column_indices, whole_number
from polycarve.model.contributions import imagined_rows
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.encode import encode
from polycarve.tables.schema import Column

LEAST_COST = 1e-9  # in points; anything smaller is rounding
MAX_REASONS = 100
_STEPS, _BACKGROUNDS = 64, 16  # values of a column, and rows, on which its direction is tried
_CELLS = 2**21  # at a time
Wording = Mapping[str, str | Sequence[str]]


class Words(NamedTuple):
    """A column's reason where its cell has a value, and where it is missing or a special code."""

    present: str
    absent: str


@dataclass(frozen=True)
class ReasonCodes:
    """All that is needed to give reasons, here or in an export.

    Attributes
    ----------
    net : PolytopeNet
        Of one output, whose points count against a row.
    baselines : tuple of float
        For each of `columns`. Its cost is its contribution in `net` less this.
    words : tuple of Words
        For each of `columns`.
    against : int
        The position of the unfavourable class.
    """

    net: PolytopeNet
    baselines: tuple[float, ...]
    words: tuple[Words, ...]
    against: int

    @classmethod
    def of(cls, model: Any, wording: Wording | None = None, against: Any = None) -> "ReasonCodes":
        """See `reason_codes` for the arguments."""
        original = as_net(model)
        adverse = _adverse_class(original, against)
        net = adverse_net(original, adverse)
        given = _checked(net, wording or {})
        tried = imagined_rows(net)
        backgrounds = _backgrounds(tried)
        words = (
            given.get(j) or _words(net.columns[j], _direction(net, tried, backgrounds, k))
            for k, j in enumerate(net.used_columns)
        )
        baselines = np.zeros(len(net.used_columns))
        if not original.is_ordered:  # whose points are costs already, or count from the fills
            baselines = baseline_points(original, net, adverse, tried)
            net = with_missed_rules(net)
        return cls(with_oblique_blame(net), tuple(baselines.tolist()), tuple(words), adverse)

    @property
    def columns(self) -> tuple[int, ...]:
        """The positions of the columns that can be reasons."""
        return self.net.used_columns

    def costs(self, cells: np.ndarray) -> np.ndarray:
        """Return the points that each of `columns` costs encoded rows, shape (rows, columns)."""
        return self.net.contributions(cells, encoded=True).points[:, :, 0] - self.baselines

    def choose(self, X: Any, count: int) -> np.ndarray:
        """Return each row's first reasons, shape (rows, count), with None where they run out."""
        if whole_number("The count of reasons", count) > MAX_REASONS:
            raise PolycarveError(f"Ask for at most {MAX_REASONS} reasons, not {count:,}.")
        table = encode(self.net.columns, X)
        words = np.array(self.words, object).reshape(-1, 2)
        found = np.full((len(table), count), None, object)
        step = _CELLS // (len(self.columns) + 1) + 1
        for start in range(0, len(table) if self.columns else 0, step):
            cells = table[start : start + step]
            costs = self.costs(cells)
            order = np.argsort(-costs, axis=1, kind="stable")[:, :count]
            absent = np.transpose([_absent(self.net.columns[j], cells[:, j]) for j in self.columns])
            texts = words[order, np.take_along_axis(absent, order, axis=1).astype(int)]
            texts[~(np.take_along_axis(costs, order, axis=1) > LEAST_COST)] = None
            found[start : start + step, : order.shape[1]] = texts
        return found


def reason_codes(
    model: Any, X: Any, count: int = 4, *, wording: Wording | None = None, against: Any = None
) -> np.ndarray:
    """Name the columns that cost each row the most points.

    On a card, a number's points are compared with those at its training median, and a category's
    with those of the best levels that a quarter of the training rows had. A row is also charged
    for the unfavourable rules that it meets, and for the conditions that keep it out of common,
    favourable ones. A condition on several columns is charged to those that push the row across.

    Parameters
    ----------
    model : PolytopeNet or fitted classifier
    X : table of shape (rows, columns)
    count : int
        The most reasons for a row.
    wording : dict, optional
        Your own text by column name; or a pair of texts, the second for a missing cell.
    against : label, optional
        The unfavourable class. By default the positive one of two.

    Returns
    -------
    ndarray of shape (rows, count)
        Texts, the costliest first. None where no more columns count against the row.

    Examples
    --------
    >>> from polycarve import parse_rules
    >>> net = parse_rules('"good" if income > 50 and debt <= 3\\notherwise "bad"')
    >>> reason_codes(net, [{"income": 80, "debt": 5}], 2, against="bad").tolist()
    [['debt too high', None]]
    """
    return ReasonCodes.of(model, wording, against).choose(X, count)


def _adverse_class(net: PolytopeNet, against: Any) -> int:
    if len(net.classes) < 2:
        what = (
            "one class" if net.classes else "a number, for which explain gives each column's part"
        )
        raise PolycarveError(f"Reasons (--reasons) need classes, and this model predicts {what}.")
    if against is None and len(net.classes) > 2:
        raise PolycarveError(
            f"The model has {len(net.classes)} classes. Name the unfavourable one, which the "
            "reasons explain, with against= (--against)."
        )
    return net.positive if against is None else class_index(net, against)


def _checked(net: PolytopeNet, wording: Wording) -> dict[int, Words]:
    """Return the user's words by the column's position."""
    found = {}
    for j, (name, given) in zip(column_indices(net, wording), wording.items(), strict=True):
        texts: list[Any] = list(given) if isinstance(given, list | tuple) else [given, given]
        if len(texts) != 2 or not all(isinstance(text, str) and text for text in texts):
            raise PolycarveError(
                f"The wording for {name!r} is {given!r}. Give one text, or a pair of which the "
                "second is for a missing cell."
            )
        found[j] = Words(*texts)
    return found


def _absent(column: Column, cells: np.ndarray) -> np.ndarray:
    return np.isnan(cells) | np.isin(cells, column.special)


def _backgrounds(tried: np.ndarray) -> np.ndarray:
    """Return a few of the rows, and corners of the ranges, which may be all that a rule holds."""
    inner = tried[:_BACKGROUNDS]
    corners = np.where(inner > tried.mean(axis=0), tried.max(axis=0), tried.min(axis=0))
    return np.vstack([inner, corners])


def _direction(net: PolytopeNet, tried: np.ndarray, backgrounds: np.ndarray, k: int) -> int:
    """Return 1 if raising the `k`-th used column only adds points, -1 if it only takes some."""
    if net.columns[net.used_columns[k]].kind == "category":
        return 0
    rows = backgrounds.repeat(_STEPS, axis=0)
    rows[:, k] = np.tile(np.quantile(tried[:, k], np.linspace(0, 1, _STEPS)), len(backgrounds))
    steps = np.diff(net.predict(whole_rows(net, rows), encoded=True).reshape(-1, _STEPS))
    return int((steps > LEAST_COST).any()) - int((steps < -LEAST_COST).any())


def _words(column: Column, direction: int) -> Words:
    """Word a reason without a verb, so that a plural name such as "savings" reads well too."""
    name = column.name.replace("_", " ").strip() or column.name
    faults = ("too late", "too early") if column.date else ("too high", "too low")
    present = f"{name} {faults[direction < 0]}"
    if column.is_flag or not direction:
        present = f"unfavourable {name}"
    return Words(present, f"{name} not available")
