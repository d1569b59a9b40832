"""Reason codes: the columns that cost a row the most points, in words for a letter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.evaluation.adverse_points import adverse_net, is_rule_list
from polycarve.evaluation.oblique_blame import has_median, with_oblique_blame
from polycarve.model.arguments import class_index, column_indices, whole_number
from polycarve.model.contributions import imagined_rows, typical_row
from polycarve.model.edits import with_regions
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Region
from polycarve.model.planes import columns_of
from polycarve.tables.encode import encode
from polycarve.tables.schema import UNSEEN, Column

LEAST_COST = 1e-9  # in points; anything smaller is rounding
MAX_REASONS = 100
_MOST_LEVELS = 10_000  # that are tried for the best one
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
    """

    net: PolytopeNet
    baselines: tuple[float, ...]
    words: tuple[Words, ...]

    @classmethod
    def of(cls, model: Any, wording: Wording | None = None, against: Any = None) -> "ReasonCodes":
        """See `reason_codes` for the arguments."""
        original = as_net(model)
        net = adverse_net(original, _adverse_class(original, against))
        given = _checked(net, wording or {})
        tried = imagined_rows(net)
        backgrounds = _backgrounds(tried)
        words = (
            given.get(j) or _words(net.columns[j], _direction(net, tried, backgrounds, k))
            for k, j in enumerate(net.used_columns)
        )
        hurdles = is_rule_list(original)  # whose points are costs already
        baselines = np.zeros(len(net.used_columns)) if hurdles else _baselines(net, tried)
        return cls(with_oblique_blame(net), tuple(baselines.tolist()), tuple(words))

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

    A number's points are compared with those at its training median, and a category's with those
    of its best level. In ordered rules, the reasons are the unfavourable rules that a row meets
    and the conditions that keep it out of favourable ones. A condition on several columns is
    charged to those in which the row is worse than the median.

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
        texts = list(given) if isinstance(given, list | tuple) else [given, given]
        if len(texts) != 2 or not all(isinstance(text, str) and text for text in texts):
            raise PolycarveError(
                f"The wording for {name!r} is {given!r}. Give one text, or a pair of which the "
                "second is for a missing cell."
            )
        found[j] = Words(*texts)
    return found


def _absent(column: Column, cells: np.ndarray) -> np.ndarray:
    return np.isnan(cells) | np.isin(cells, column.special)


def _whole_rows(net: PolytopeNet, used: np.ndarray) -> np.ndarray:
    """Widen rows of the used columns, shape (rows, used columns), to all the net's columns."""
    cells = np.zeros((len(used), len(net.columns)), order="F")
    cells[:, net.used_columns] = used
    return cells


def _baselines(net: PolytopeNet, tried: np.ndarray) -> np.ndarray:
    """Return each used column's points at its median, or else the fewest that it can give.

    Rules on several columns are left out: a row that misses one must not blame all its columns.
    """

    def tested(region: Region) -> int:
        return len(columns_of(t for p, _ in region.conditions for t in net.planes[p].terms))

    if net.is_ordered:  # every sum is measured from the fills already
        return np.zeros(len(net.used_columns))
    additive = with_regions(net, [region for region in net.regions if tested(region) == 1])
    typical, place = _whole_rows(net, typical_row(net)), net.used_columns.index
    baselines = np.zeros(len(net.used_columns))
    for k, j in enumerate(additive.used_columns):
        values = _reference_values(net.columns[j], tried[:, place(j)])
        rows = typical.repeat(len(values), axis=0)
        rows[:, j] = values
        baselines[place(j)] = additive.contributions(rows, encoded=True).points[:, k, 0].min()
    return baselines


def _reference_values(column: Column, tried: np.ndarray) -> np.ndarray:
    """Return the cells with the best of which a row's own is compared."""
    if column.kind == "category":
        levels = np.arange(UNSEEN, min(len(column.levels), _MOST_LEVELS), dtype=float)
        return np.array([round(column.fill)], float) if column.ordered and column.fill else levels
    return np.array([column.fill]) if has_median(column) else tried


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
    steps = np.diff(net.predict(_whole_rows(net, rows), encoded=True).reshape(-1, _STEPS))
    return int((steps > LEAST_COST).any()) - int((steps < -LEAST_COST).any())


def _words(column: Column, direction: int) -> Words:
    """Word a reason without a verb, so that a plural name such as "savings" reads well too."""
    name = column.name.replace("_", " ").strip() or column.name
    is_flag = column.integer and (column.low, column.high) == (0, 1)
    faults = ("too late", "too early") if column.date else ("too high", "too low")
    present = f"{name} {faults[direction < 0]}"
    if is_flag or not direction:
        present = f"unfavourable {name}"
    return Words(present, f"{name} not available")
