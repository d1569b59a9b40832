"""What the user asks of a fit, checked against the table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.learn import tuning
from polycarve.learn.data.features import Feature
from polycarve.learn.data.source import Source
from polycarve.learn.starting_rules import starting_rules
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet
from polycarve.model.odds import POINTS_TO_DOUBLE
from polycarve.model.terms import Input
from polycarve.tables.encode import encode_labels
from polycarve.tables.schema import UNSEEN, Column, Level

UNLIMITED = 10**9


@dataclass(frozen=True, eq=False)
class Options:
    """The estimator's parameters, resolved.

    Attributes
    ----------
    columns : tuple of Column
        The table's, with the fills and levels of any starting rules.
    max_size, max_regions : int
        Without the fixed rules.
    automatic : bool
        No size was asked for, so `max_size` is only a ceiling.
    combine, outcomes : str
        `init` and `whole_points` have been allowed for.
    signs : mapping
        By column: 1 if raising it must never lower the positive class's probability or the
        predicted number, and -1 if it must never raise it.
    class_weights : ndarray of shape (classes,)
        They keep the total weight. For a number, this and `error_costs` are a single 1.
    error_costs : ndarray of shape (classes,)
        What a wrong label costs on a row of each class. All 1, unless there is a `threshold`.
    positive : int
        Of two classes, the position of the one that `threshold`, `signs` and points speak of.
    init, fixed : PolytopeNet or None
        The rules to refine, and those to keep, on the table's columns and classes.
    hint : PolytopeNet or None
        A rough net from an earlier search, which a family of its kind may start from.
    """

    columns: tuple[Column, ...]
    max_size: int
    automatic: bool
    combine: Literal["first", "vote", "auto"]
    outcomes: Literal["sums", "constant"]
    max_terms: int
    max_regions: int
    signs: Mapping[int, int]
    class_weights: np.ndarray
    error_costs: np.ndarray
    positive: int
    threshold: float | None
    points_to_double: float
    base_score: float
    whole_points: bool
    init: PolytopeNet | None
    fixed: PolytopeNet | None
    seed: int
    hint: PolytopeNet | None = None

    @property
    def likely_size(self) -> int:
        """The size to draw samples for."""
        return min(self.max_size, tuning.LIKELY_AUTOMATIC_SIZE) if self.automatic else self.max_size

    @property
    def wants_labels(self) -> bool:
        """Whether ordered rules of a given size were asked for. Their labels count most."""
        return self.combine == "first" and not self.automatic and len(self.class_weights) > 1

    @property
    def given_inputs(self) -> list[Input]:
        """The inputs that the starting rules read."""
        nets = filter(None, (self.init, self.fixed, self.hint))
        return list(dict.fromkeys(input for net in nets for input in net.inputs))

    def sign_of(self, feature: Feature) -> int:
        """Return the way in which a feature may move the score, or 0 for either."""
        return 0 if feature.input.is_indicator else self.signs.get(feature.input.column, 0)


def resolve(params: Mapping[str, Any], source: Source, seed: int) -> Options:
    """Check an estimator's parameters. Those that only a classifier has may be absent."""
    size, terms, regions = (
        None if params[name] is None else whole_number(name, params[name])
        for name in ("max_size", "max_terms", "max_regions")
    )
    threshold: Any = params.get("threshold")
    if threshold is not None and not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise PolycarveError(f"threshold must lie between 0 and 1, not {threshold!r}.")
    threshold = None if threshold is None else float(threshold)
    columns, init, fixed = starting_rules(params["init"], params["fixed"], source)
    signs = _signs(params["monotonic_cst"], columns)
    _check_two_classes(params, signs, source.classes)
    positive = _positive(params.get("positive"), source)
    if source.classes and params.get("positive") is None and positive == 0:
        signs = {j: -sign for j, sign in signs.items()}  # they were given for the second class
    room = min(size or tuning.LARGEST_AUTOMATIC_SIZE, tuning.LARGEST_SIZE)
    rules = regions or UNLIMITED
    if fixed:
        room, rules = room - fixed_size(fixed), rules - len(fixed.regions)
        if room < 1 or rules < 0:
            raise PolycarveError(
                f"The {len(fixed.regions)} fixed rules alone have size {fixed.size}. Raise "
                "max_size or max_regions, or fix fewer rules."
            )
        if signs or (threshold is not None and not fixed.gives_scores):
            raise PolycarveError(
                "Fixed rules keep their labels and points, which monotonic_cst and threshold may "
                "have to change. Leave out one or the other."
            )
    weights = _class_weights(params.get("class_weight"), source)
    return Options(
        columns=columns,
        max_size=room,
        automatic=size is None,
        max_terms=terms or UNLIMITED,
        max_regions=rules,
        signs={} if len(source.classes) == 1 else signs,
        class_weights=weights,
        error_costs=_error_costs(threshold, positive, weights * source.class_weights),
        positive=positive,
        threshold=threshold,
        init=init,
        fixed=fixed,
        seed=seed,
        **_kind(params, init),
        **_scale(params),
    )


def fixed_size(fixed: PolytopeNet | None) -> int:
    """Return what fixed rules add to a net's size. The default is the net's own."""
    return 0 if fixed is None else fixed.size - int(fixed.is_ordered)


def _one_of(params: Mapping[str, Any], name: str, *choices: Any) -> Any:
    if not any(params[name] is choice or params[name] == choice for choice in choices):
        listed = ", ".join(map(repr, choices[:-1]))
        raise PolycarveError(f"{name} must be {listed} or {choices[-1]!r}, not {params[name]!r}.")
    return params[name]


def _kind(params: Mapping[str, Any], init: PolytopeNet | None) -> dict[str, Any]:
    combine = _one_of(params, "combine", "first", "vote", "auto")
    outcomes = _one_of(params, "outcomes", "sums", "constant")
    whole = "whole_points" in params and bool(_one_of(params, "whole_points", True, False))
    if init:
        combine, outcomes = init.combine, outcomes if init.gives_scores else "constant"
    if whole and combine == "first":
        raise PolycarveError(
            "whole_points gives a card whose points add up, and with combine='first' or ordered "
            "starting rules nothing is added. Leave out one or the other."
        )
    if whole and (params["fixed"] is not None or params.get("base_score", 0) != 0):
        raise PolycarveError(
            "whole_points fits its own scale of points, which fixed and base_score would set. "
            "Leave out one or the other."
        )
    return {"combine": "vote" if whole else combine, "outcomes": outcomes, "whole_points": whole}


def _scale(params: Mapping[str, Any]) -> dict[str, Any]:
    double, base = params.get("points_to_double", POINTS_TO_DOUBLE), params.get("base_score", 0)
    if not (isinstance(double, Real) and 0 < float(double) < math.inf):
        raise PolycarveError(f"points_to_double must be a number above 0, not {double!r}.")
    if not (isinstance(base, Real) and math.isfinite(base)):
        raise PolycarveError(f"base_score must be a finite number, not {base!r}.")
    return {"points_to_double": float(double), "base_score": float(base)}


def _check_two_classes(
    params: Mapping[str, Any], signs: Mapping[int, int], classes: Sequence[Level]
) -> None:
    given = {
        "monotonic_cst": bool(signs),
        "threshold": params.get("threshold") is not None,
        "positive": params.get("positive") is not None,
        "base_score": params.get("base_score", 0) != 0,
        "whole_points": bool(params.get("whole_points")),
    }
    for name, is_given in given.items():
        if is_given and len(classes) > 2:
            raise PolycarveError(
                f"{name} needs a target with two classes, and this one has {len(classes)}. "
                "Leave it out, or merge classes."
            )


def _positive(given: Any, source: Source) -> int:
    if len(source.classes) != 2:
        return 1
    if given is None:
        return 0 if source.class_weights[0] < source.class_weights[1] else 1
    (position,) = encode_labels(source.classes, [given])
    if position == UNSEEN:
        raise PolycarveError(
            f"positive: there is no class {given!r}. {suggest(given, source.classes)}"
        )
    return int(position)


def _error_costs(threshold: float | None, positive: int, totals: np.ndarray) -> np.ndarray:
    """Return the costs for which the threshold is the best one. The average row's is 1."""
    if threshold is None or len(totals) != 2:
        return np.ones(len(totals))
    costs = np.where(np.arange(2) == positive, 1 - threshold, threshold)
    return costs / np.average(costs, weights=totals)


def _signs(given: Mapping[str, Any] | None, columns: Sequence[Column]) -> dict[int, int]:
    position, signs = {column.name: j for j, column in enumerate(columns)}, {}
    for name, sign in (given or {}).items():
        if name not in position:
            raise PolycarveError(
                f"monotonic_cst: there is no column {name!r}. {suggest(name, position)}"
            )
        if sign not in (-1, 0, 1):
            raise PolycarveError(f"monotonic_cst takes -1, 0 or 1, but {name!r} has {sign!r}.")
        column = columns[position[name]]
        if sign and column.kind != "number" and not column.ordered:
            raise PolycarveError(
                f"monotonic_cst: {name!r} is a category, so it has no order. "
                "Give its levels one, with ordered= or --ordered."
            )
        if sign:
            signs[position[name]] = int(sign)
    return signs


def _class_weights(given: Any, source: Source) -> np.ndarray:
    totals = source.class_weights
    weights = np.ones(len(totals))
    if isinstance(given, Mapping):
        for label, k in zip(given, encode_labels(source.classes, list(given)), strict=True):
            if k >= 0:
                weights[k] = given[label]
            elif len(given) <= len(weights):  # else the class is only absent from these rows
                raise PolycarveError(
                    f"class_weight: there is no class {label!r}. {suggest(label, source.classes)}"
                )
    elif isinstance(given, str) and given == "balanced":
        weights = totals.mean() / totals
    elif given is not None:
        raise PolycarveError(f"class_weight must be a dict, 'balanced' or None, not {given!r}.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise PolycarveError("Class weights must be finite, 0 or more, and not all 0.")
    return weights * (totals.sum() / (weights * totals).sum())
