"""What the user asks of a fit, checked against the table."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from polycarve.errors import PolycarveError, suggest
from polycarve.learn.limits import UNLIMITED
from polycarve.learn.source import Source
from polycarve.learn.thawing import adapt
from polycarve.model.arguments import whole_number
from polycarve.model.edits import with_regions
from polycarve.model.loading import parse_rules
from polycarve.model.net import PolytopeNet, as_net
from polycarve.model.parts import Region, Term
from polycarve.tables.encode import encode_labels

LARGEST_SIZE = 16_384
_LARGEST_AUTOMATIC = 2_048


@dataclass(frozen=True)
class Options:
    """The estimator's parameters, resolved. Sizes leave out the fixed rules."""

    size: int
    automatic: bool
    combine: str
    terms: int
    regions: int
    signs: dict[int, int]  # by column
    class_weights: np.ndarray
    init: PolytopeNet | None  # the rules to refine, on the table's columns and classes
    fixed: PolytopeNet | None
    threshold: float | None
    seed: int

    @property
    def ranking(self) -> bool:
        """Whether good probabilities matter more than few errors."""
        return self.automatic or self.threshold is not None

    @property
    def likely_size(self) -> int:
        """The size to draw samples for. An automatic one is seldom near its ceiling."""
        return min(self.size, 300) if self.automatic else self.size

    @property
    def given_terms(self) -> list[Term]:
        """The terms of the starting rules."""
        nets = filter(None, (self.init, self.fixed))
        return [term for net in nets for plane in net.planes for term in plane.terms]


def _count(params: Mapping[str, Any], name: str) -> int | None:
    return None if params[name] is None else whole_number(name, params[name])


def resolve(params: Mapping[str, Any], source: Source, seed: int) -> Options:
    """Check the estimator's parameters. Starting rules may add fills and levels to the source."""
    size, terms, regions = (_count(params, n) for n in ("max_size", "max_terms", "max_regions"))
    combine, threshold = params["combine"], params["threshold"]
    if combine not in ("first", "vote", "auto"):
        raise PolycarveError(f"combine must be 'first', 'vote' or 'auto', not {combine!r}.")
    if threshold is not None and not (isinstance(threshold, Real) and 0 < float(threshold) < 1):
        raise PolycarveError(f"threshold must lie between 0 and 1, not {threshold!r}.")
    signs = _signs(params["monotonic_cst"], source)
    if len(source.classes) > 2 and (signs or threshold is not None):
        raise PolycarveError(
            f"{'monotonic_cst' if signs else 'threshold'} needs a target with two classes, and "
            f"this one has {len(source.classes)}. Leave it out, or merge classes."
        )
    init, fixed = _starting_rules(params["init"], params["fixed"], source)
    room, rules = min(size or _LARGEST_AUTOMATIC, LARGEST_SIZE), regions or UNLIMITED
    if fixed:
        room, rules = room - (fixed.size - (fixed.combine == "first")), rules - len(fixed.regions)
        if room < 1 or rules < 0:
            raise PolycarveError(
                f"The {len(fixed.regions)} fixed rules alone have size {fixed.size}. Raise "
                "max_size or max_regions, or fix fewer rules."
            )
        if signs or threshold is not None:
            raise PolycarveError(
                "Fixed rules keep their labels and points, which monotonic_cst and threshold may "
                "have to change. Leave out one or the other."
            )
    weights = _class_weights(params["class_weight"], source)
    return Options(
        room,
        size is None,
        init.combine if init else combine,
        terms or UNLIMITED,
        rules,
        signs if len(source.classes) == 2 else {},
        weights,
        init,
        fixed,
        threshold,
        seed,
    )


def _signs(given: Any, source: Source) -> dict[int, int]:
    names = [column.name for column in source.columns]
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise PolycarveError(
                f"monotonic_cst needs one entry for each of the {len(names)} columns, or a dict."
            )
        given = dict(zip(names, given, strict=True))
    position, signs = {name: j for j, name in enumerate(names)}, {}
    for name, sign in given.items():
        if name not in position:
            raise PolycarveError(
                f"monotonic_cst: there is no column {name!r}. {suggest(name, names)}"
            )
        if sign not in (-1, 0, 1):
            raise PolycarveError(f"monotonic_cst takes -1, 0 or 1, but {name!r} has {sign!r}.")
        if sign and source.columns[position[name]].kind != "number":
            raise PolycarveError(f"monotonic_cst: {name!r} is a category, so it has no order.")
        if sign:
            signs[position[name]] = int(sign)
    return signs


def _class_weights(given: Any, source: Source) -> np.ndarray:
    weights, totals = np.ones(len(source.classes)), source.class_weights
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


def _starting_rules(
    init: Any, fixed: Any, source: Source
) -> tuple[PolytopeNet | None, PolytopeNet | None]:
    numbers = [] if fixed is None else np.ravel(fixed).tolist()
    if init is None:
        if numbers:
            raise PolycarveError("`fixed` keeps rules of `init`. Give `init` as well.")
        return None, None
    medians = {column.name: column.fill for column in source.columns}
    net = parse_rules(init, medians) if isinstance(init, str) else as_net(init)
    net = adapt(net, source.columns, source.classes)
    source.columns = net.columns
    for number in numbers:
        if number not in range(1, len(net.regions) + 1):
            raise PolycarveError(
                f"There is no rule {number!r} to keep fixed: `init` has {len(net.regions)}, "
                "numbered from 1."
            )
    if not numbers:
        return net, None
    kept = [region for r, region in enumerate(net.regions, 1) if r in numbers]
    free = [region for r, region in enumerate(net.regions, 1) if r not in numbers]
    return with_regions(net, free), with_regions(replace(net, default=Region()), kept)
