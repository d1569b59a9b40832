"""What makes a net valid. The compiled evaluator trusts every index that passes here."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import isfinite
from operator import le
from typing import NoReturn

import numpy as np

from polycarve.errors import PolycarveError
from polycarve.model.outcomes import Label, Scores
from polycarve.model.parts import Region, Structure
from polycarve.model.terms import IsMissing, Term, Value
from polycarve.tables.schema import MAX_CLASSES, MAX_COLUMNS, MAX_LEVELS, Column, Level

_WHOLE = (int, np.integer)


def _refuse(fault: str) -> NoReturn:
    raise PolycarveError(f"This is not a valid net: {fault}.")


def _within(index: object, count: int) -> bool:
    return isinstance(index, _WHOLE) and bool(0 <= index < count)


def check_structure(net: Structure) -> None:
    """Refuse a net that cannot be evaluated. The cost does not grow with unused columns."""
    if net.combine not in ("first", "vote"):
        _refuse(f"combine is {net.combine!r}, and must be 'first' or 'vote'")
    if len(net.columns) > MAX_COLUMNS:
        _refuse(f"it has {len(net.columns):,} columns, and the limit is {MAX_COLUMNS:,}")
    if len(net.classes) > MAX_CLASSES:
        _refuse(f"it has {len(net.classes):,} classes, and the limit is {MAX_CLASSES:,}")
    try:
        if not net.gives_scores and (net.is_regressor or not net.is_ordered):
            _refuse("only ordered rules with classes can give labels; others give scores")
        if net.default.conditions:
            _refuse("the default has conditions")
        for p, plane in enumerate(net.planes):
            _check_finite([plane.threshold], f"the threshold of plane {p}")
            _check_terms(net.columns, plane.terms, f"plane {p}")
        for number, region in enumerate(net.numbered_regions):
            _check_region(net, region, f"rule {number}" if number else "the default")
        for j in net.used_columns:
            _check_column(net.columns[j])
        _check_scale(net)
        _check_interval(net)
        _check_data_polytope(net)
    except (TypeError, AttributeError, OverflowError) as error:
        _refuse(f"one of its parts has the wrong type ({error})")


def _check_finite(numbers: Iterable[float], what: str) -> None:
    if not all(map(isfinite, numbers)):
        _refuse(f"{what} is not finite")


def _check_column(column: Column) -> None:
    numbers = (column.fill, *column.special, *(column.limits or ()))
    _check_finite(numbers, f"the fill, a limit or a special code of {column.name!r}")
    if column.limits is not None and (len(column.limits) != 2 or not le(*column.limits)):
        _refuse(f"the limits of {column.name!r} must be a lower and then an upper one")


def _check_terms(columns: Sequence[Column], terms: Sequence[Term], place: str) -> None:
    for source, weight in terms:
        if not _within(source.column, len(columns)):
            _refuse(f"{place} reads column {source.column}, but there are {len(columns)} (from 0)")
        column = columns[source.column]
        if not isfinite(weight):
            _refuse(f"{place} has a weight for {column.name!r} that is not finite")
        if not source.suits(column):
            _refuse(f"{place} reads {source}, which the {column.kind} {column.name!r} lacks")


def _check_side(net: Structure, plane: int, side: bool, place: str) -> None:
    if not _within(plane, len(net.planes)):
        _refuse(f"{place} uses plane {plane}, but there are {len(net.planes)} (from 0)")
    if side not in (True, False):
        _refuse(f"{place} has {side!r} as the side of a plane, which must be true or false")


def _check_region(net: Structure, region: Region, place: str) -> None:
    for plane, fires in region.conditions:
        _check_side(net, plane, fires, place)
    if type(region.outcome) is not type(net.default.outcome):
        _refuse(f"{place} and the default must both give labels, or both give scores")
    if isinstance(region.outcome, Label):
        _check_label(len(net.classes), region.outcome, place)
    else:
        _check_scores(net, region.outcome, place)
    if region.support is not None and not (isfinite(region.support) and region.support >= 0):
        _refuse(f"{place} has the support {region.support}, which must be 0 or more")
    if region.precision is not None and not 0 <= region.precision <= 1 + 1e-9:
        _refuse(f"{place} has the precision {region.precision}, which must lie between 0 and 1")


def _check_label(classes: int, label: Label, place: str) -> None:
    if not _within(label.index, classes):
        _refuse(f"{place} gives class {label.index}, but there are {classes} (from 0)")
    p = label.probabilities
    if len(p) and not (len(p) == classes and min(p) >= 0 and abs(sum(p) - 1) <= 1e-6):
        _refuse(f"{place} needs {classes} probabilities that add up to 1")


def _check_scores(net: Structure, scores: Scores, place: str) -> None:
    before = -1
    for part in scores.sums:
        if not (_within(part.output, net.n_outputs) and part.output > before):
            _refuse(f"{place} needs its sums in the order of its {net.n_outputs} outputs (from 0)")
        before = part.output
        _check_finite([part.constant, *(ramp.weight for ramp in part.ramps)], f"a score of {place}")
        _check_terms(net.columns, part.terms, place)
        for ramp in part.ramps:
            _check_side(net, ramp.plane, ramp.above, place)


def _check_scale(net: Structure) -> None:
    if not (isfinite(net.point_scale) and net.point_scale >= 0):
        _refuse(f"the scale of the points is {net.point_scale}, and must be 0 or more")
    if len(net.point_offsets) not in (0, len(net.classes)):
        _refuse("the points need one offset for each class, or none")
    _check_finite([net.cutoff, *net.point_offsets], "the cut-off or an offset of the points")
    if not _within(net.positive, 2):
        _refuse(f"the positive class is at {net.positive}, and must be at 0 or 1")


def _check_interval(net: Structure) -> None:
    if (interval := net.interval) is None:
        return
    numbers = (*interval.quantiles, interval.floor, interval.constant, interval.per_value)
    _check_finite(numbers, "a number of the interval")
    _check_terms(net.columns, interval.terms, "the interval")
    if len(interval.quantiles) < 2 or interval.floor < 0 or min(np.diff(interval.quantiles)) < 0:
        _refuse("the interval needs at least two rising quantiles, and a floor of 0 or more")


def _check_data_polytope(net: Structure) -> None:
    if (polytope := net.data_polytope) is None:
        return
    for columns, weights, low, high in polytope.slabs:
        _check_finite([low, high], "an end of the data polytope")
        if not (0 < len(columns) == len(weights) and low <= high):
            _refuse("a slab of the data polytope needs a weight for each column, and rising ends")
        terms = [*map(Term, map(Value, columns), weights)]
        _check_terms(net.columns, terms, "the data polytope")
    _check_terms(net.columns, [Term(IsMissing(j), 1) for j in polytope.complete], "the polytope")


def check_schema(net: Structure) -> None:
    """Refuse columns, levels and classes that a file could not tell apart."""
    _check_distinct([column.name for column in net.columns], "the columns")
    _check_distinct(net.classes, "the classes")
    for column in net.columns:
        if column.kind not in ("number", "category"):
            _refuse(f"the kind of {column.name!r} must be 'number' or 'category'")
        if column.levels and (column.kind == "number" or len(column.levels) > MAX_LEVELS):
            _refuse(f"{column.name!r} may have levels only as a category, up to {MAX_LEVELS:,}")
        if len(column.levels) > 1:
            _check_distinct(column.levels, f"the levels of {column.name!r}")


def _check_distinct(values: Sequence[Level], place: str) -> None:
    for kind in set(map(type, values)):
        if not issubclass(kind, str | int | float | np.number | np.bool_):
            _refuse(f"{place} must be text, numbers or booleans, not {kind.__name__}")
    if len(set(values)) < len(values):
        _refuse(f"{Counter(values).most_common(1)[0][0]!r} stands twice among {place}")
