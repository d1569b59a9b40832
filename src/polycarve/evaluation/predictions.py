"""A model's answers as columns of a table."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from polycarve.errors import PolycarveError
from polycarve.evaluation.reason_codes import ReasonCodes, Wording
from polycarve.model import data_polytope
from polycarve.model.arguments import class_index
from polycarve.model.net import as_net
from polycarve.tables.encode import encode
from polycarve.tables.frames import Encoded

_PLAIN_WIDTH = 3  # cells: the prediction, and the two ends of its interval


class Predictions:
    """Makes the table that `polycarve predict` writes. Call it with rows.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    threshold : float, optional
        Give the class `positive` from this probability up, and otherwise the likeliest other one.
    positive : label, optional
        By default the model's own, of two.
    probabilities : bool
        Add `probability_CLASS` for each class.
    points : bool
        Add `points`, for the positive one of two classes; of more, `points_CLASS` for each.
    interval : float, optional
        For a number, add `lower` and `upper`, which hold about this share of new rows.
    rule : bool
        Add `rule`, the deciding rule's number; for a vote, `rules`, those that hold.
    outside : bool
        Add `outside`, and `outside_columns` with the names at fault. See `polycarve.outside`.
    reasons : int, optional
        Add `reason_1` and so on. See `reason_codes`, also for `wording` and `against`.
    typed : bool
        Labels keep their type. Otherwise they are text.

    Examples
    --------
    >>> from polycarve import parse_rules
    >>> net = parse_rules('"late" if debt > 5\\notherwise "paid"')
    >>> Predictions(net, rule=True)([{"debt": 7}, {"debt": 1}]).rows()
    [('late', 1), ('paid', 0)]
    """

    def __init__(
        self,
        model: Any,
        *,
        threshold: float | None = None,
        positive: Any = None,
        probabilities: bool = False,
        points: bool = False,
        interval: float | None = None,
        rule: bool = False,
        outside: bool = False,
        reasons: int | None = None,
        wording: Wording | None = None,
        against: Any = None,
        typed: bool = True,
    ) -> None:
        net, self._favoured = as_net(model), None
        if threshold is not None and positive is not None and len(net.classes) > 2:
            # The points of many classes cannot hold a cut-off, so the probabilities decide.
            self._favoured = class_index(net, positive), threshold
        elif threshold is not None:
            net = net.with_cutoff(threshold, positive)
        self._net = net
        for name, wanted in (("probabilities", probabilities), ("points", points)):
            if wanted and net.is_regressor:
                raise PolycarveError(
                    f"This model predicts a number, so it has no {name}. Leave out --{name}."
                )
        if interval is not None and not net.is_regressor:
            raise PolycarveError(
                "An interval (--interval) needs a model that predicts a number. "
                "For classes, ask for --probabilities."
            )
        if reasons is None and (wording is not None or against is not None):
            raise PolycarveError("--wording and --against only apply to --reasons N. Add that.")
        self._probabilities, self._points, self._interval = probabilities, points, interval
        self._rule, self._outside, self._reasons = rule, outside, reasons or 0
        self._codes = None if reasons is None else ReasonCodes.of(net, wording, against)
        one_type = typed and len(set(map(type, net.classes))) == 1
        self._labels = pl.Series(net.classes if one_type else [*map(str, net.classes)])
        self(Encoded(np.zeros((0, len(net.columns)))))  # refuses bad options before any reading

    @property
    def width(self) -> int:
        """At most how many cells it makes for a row."""
        by_class = (self._probabilities + self._points + bool(self._favoured)) * self._net.n_outputs
        explaining = self._rule * len(self._net.regions) + 2 * self._outside + self._reasons
        return _PLAIN_WIDTH + by_class + explaining

    def __call__(self, X: Any, carried: pl.DataFrame | None = None) -> pl.DataFrame:
        """Return the answers for the rows of `X`, after any `carried` columns."""
        answers = _renamed(list(self._columns(X)), set())
        before = [] if carried is None else _renamed([*carried], {c.name for c in answers})
        return pl.DataFrame(before + answers)

    def _positions(self, X: Any) -> np.ndarray:
        if self._favoured is None:
            return self._net.predict_index(X)
        (k, threshold), shares = self._favoured, self._net.predict_proba(X)
        rivals = np.where(np.arange(shares.shape[1]) == k, -1, shares).argmax(axis=1)
        return np.where(shares[:, k] >= threshold, k, rivals)

    def _columns(self, X: Any) -> Iterator[pl.Series]:
        net = self._net
        if self.width > _PLAIN_WIDTH:  # several methods will read the rows
            X = Encoded(encode(net.columns, X))
        answers = net.predict(X) if net.is_regressor else self._labels.gather(self._positions(X))
        yield pl.Series("prediction", answers)
        if self._interval is not None:
            yield from map(pl.Series, ("lower", "upper"), net.predict_interval(X, self._interval).T)
        if self._probabilities:
            names = (f"probability_{label}" for label in net.classes)
            yield from map(pl.Series, names, net.predict_proba(X).T)
        if self._points and len(net.classes) == 2:
            yield pl.Series("points", net.lead(net.points(X)))
        elif self._points:
            names = (f"points_{label}" for label in net.classes)
            yield from map(pl.Series, names, net.points(X).T)
        if self._rule:
            yield pl.Series("rule", net.apply(X)) if net.is_ordered else _fired(net.members(X))
        if self._outside:
            mask, blamed = data_polytope.outside(net, X)
            yield pl.Series("outside", mask)
            yield pl.Series(
                "outside_columns", [", ".join(own) or None for own in blamed], pl.String
            )
        if self._codes:
            for k, texts in enumerate(self._codes.choose(X, self._reasons).T, 1):
                yield pl.Series(f"reason_{k}", texts.tolist(), pl.String)


def _fired(members: np.ndarray) -> pl.Series:
    """Return each row's rule numbers between spaces."""
    if not members.size:
        return pl.repeat("", len(members), eager=True).alias("rules")
    fired = pl.DataFrame(members, orient="row")
    numbers = (pl.when(name).then(pl.lit(str(k))) for k, name in enumerate(fired.columns, 1))
    return fired.select(rules=pl.concat_str(numbers, separator=" ", ignore_nulls=True)).to_series()


def _renamed(columns: list[pl.Series], taken: set[str]) -> list[pl.Series]:
    """Lengthen the names that are taken: an input's `prediction` becomes `prediction_input`."""
    renamed = []
    for column in columns:
        name = column.name
        while name in taken:
            name += "_input"
        taken.add(name)
        renamed.append(column.alias(name))
    return renamed
