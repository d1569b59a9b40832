"""The layout of a model file, which follows the fields of `Structure`.

A dataclass is a JSON object without the fields that have their defaults, and a tuple is a list.
So a new field is saved and checked with no change here. Only the parts below differ from that.
"""

import math
import types
from collections.abc import Callable, Iterator
from dataclasses import MISSING, astuple, dataclass, fields, is_dataclass
from functools import cache, lru_cache
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
import numpy as np

from polycarve.model.outcomes import Label, Scores, Sum
from polycarve.model.parts import PathPoint, Region, Structure, Training
from polycarve.model.terms import (
    Condition,
    Input,
    IsCode,
    IsLevel,
    IsMissing,
    Plane,
    Rank,
    Term,
    Value,
)

# An input is a list of its name and its fields, such as ["level", 2, 0].
_INPUTS: dict[str, Any] = {
    "value": Value,
    "rank": Rank,
    "missing": IsMissing,
    "level": IsLevel,
    "code": IsCode,
}
_INPUT_NAMES = {kind: name for name, kind in _INPUTS.items()}


@dataclass(frozen=True)
class StoredPlane:
    terms: tuple[Term, ...]
    threshold: float


@dataclass(frozen=True)
class StoredRegion:
    """A region with its outcome written out: a label, or else sums."""

    conditions: tuple[Condition, ...] = ()
    label: int | None = None
    probabilities: tuple[float, ...] = ()
    sums: tuple[Sum, ...] = ()
    support: float | None = None
    precision: float | None = None


@dataclass(frozen=True)
class StoredTraining(Training):
    """JSON has no NaN, so a figure that was not measured is null."""

    path: tuple[tuple[int, float | None, float | None], ...] = ()  # type: ignore[assignment]


@dataclass(frozen=True, repr=False)
class StoredNet(Structure):
    planes: tuple[StoredPlane, ...] = ()  # type: ignore[assignment]
    regions: tuple[StoredRegion, ...] = ()  # type: ignore[assignment]
    default: StoredRegion = StoredRegion()  # type: ignore[assignment]
    training: StoredTraining | None = None


def _fields_of(part: Any, **changes: Any) -> dict[str, Any]:
    return {field.name: getattr(part, field.name) for field in fields(part)} | changes


def _stored_region(region: Region) -> StoredRegion:
    given, counts = region.outcome, (region.support, region.precision)
    if isinstance(given, Label):
        return StoredRegion(region.conditions, given.index, given.probabilities, (), *counts)
    return StoredRegion(region.conditions, None, (), given.sums, *counts)


def _region(stored: StoredRegion) -> Region:
    if stored.probabilities if stored.label is None else stored.sums:
        raise ValueError("a region needs either a label with its probabilities, or sums")
    given = (
        Scores(stored.sums) if stored.label is None else Label(stored.label, stored.probabilities)
    )
    return Region(stored.conditions, given, stored.support, stored.precision)


def to_content(net: Structure) -> dict[str, Any]:
    """Return a net as plain data for JSON."""
    training = None
    if net.training:
        path = [[x if math.isfinite(x) else None for x in point] for point in net.training.path]
        training = StoredTraining(**_fields_of(net.training, path=path))
    regions, default = [*map(_stored_region, net.regions)], _stored_region(net.default)
    stored = StoredNet(**_fields_of(net, regions=regions, default=default, training=training))
    return {"combine": net.combine} | _writer(StoredNet)(stored)


def net_fields(stored: StoredNet) -> dict[str, Any]:
    """Return the fields of the net in a decoded file."""
    training = None
    if stored.training:
        points = ([math.nan if x is None else x for x in point] for point in stored.training.path)
        training = Training(**_fields_of(stored.training, path=tuple(map(PathPoint._make, points))))
    return _fields_of(
        stored,
        planes=tuple(Plane(plane.terms, plane.threshold) for plane in stored.planes),
        regions=tuple(map(_region, stored.regions)),
        default=_region(stored.default),
        training=training,
    )


def input_reader() -> Callable[[type, Any], Input]:
    """Return msgspec's hook for the inputs of one file, which builds each only once."""

    @cache
    def build(name: str, *values: Any) -> Input:
        if name not in _INPUTS:
            raise ValueError(f"an input must begin with one of {', '.join(_INPUTS)}")
        wanted = types.GenericAlias(tuple, tuple(field.type for field in fields(_INPUTS[name])))
        return _INPUTS[name](*msgspec.convert(values, wanted))

    return lambda _, entry: build(*entry)


def unknown_keys(content: Any, decoded: Any) -> Iterator[str]:
    """Yield the keys that decoding has passed over."""
    if isinstance(content, dict):
        known = {field.name for field in fields(decoded)}
        for key, value in content.items():
            yield from unknown_keys(value, getattr(decoded, key)) if key in known else [key]
    elif isinstance(content, list) and isinstance(decoded, tuple):
        for pair in zip(content, decoded, strict=True):
            yield from unknown_keys(*pair)


@cache
def _writer(kind: Any) -> Callable[[Any], Any]:
    """Return the function that turns a value of an annotated type into plain data.

    msgspec cannot do this: it writes a dataclass's defaults, and refuses NumPy's scalars.
    """
    parts = get_args(kind)
    if kind in (int, bool):
        return kind
    if kind is float:
        return lambda number: float(number) + 0.0  # never -0.0
    if kind is Input:
        return lru_cache(maxsize=4096)(_input_entry)
    if is_dataclass(kind):
        return _object_writer(kind)
    if get_origin(kind) is tuple and parts[-1] is ...:
        write = _writer(parts[0])
        return lambda items: list(map(write, items))
    if get_origin(kind) is tuple or hasattr(kind, "_fields"):
        writers = [_writer(part) for part in parts or get_type_hints(kind).values()]
        return lambda items: [write(item) for write, item in zip(writers, items, strict=True)]
    if parts[1:] == (types.NoneType,):
        write = _writer(parts[0])
        return lambda value: None if value is None else write(value)
    return lambda value: value.item() if isinstance(value, np.generic) else value


def _input_entry(source: Any) -> list[Any]:
    kinds: list[Any] = [field.type for field in fields(source)]
    pairs = zip(kinds, astuple(source), strict=True)
    return [_INPUT_NAMES[type(source)], *(_writer(kind)(value) for kind, value in pairs)]


def _object_writer(kind: Any) -> Callable[[Any], dict[str, Any]]:
    hints = get_type_hints(kind)
    entries = []
    for field in fields(kind):
        write = _writer(hints[field.name])
        omitted = MISSING if field.default is MISSING else write(field.default)
        entries.append((field.name, field.default, omitted, write))

    def write_object(part: Any) -> dict[str, Any]:
        content = {}
        for name, default, omitted, write in entries:
            if (value := getattr(part, name)) is not default and (plain := write(value)) != omitted:
                content[name] = plain
        return content

    return write_object
