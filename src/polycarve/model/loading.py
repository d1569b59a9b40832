"""Reads a model file. Nothing in it is run, and nothing is guessed."""

import json
import math
import os
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from polycarve.errors import PolycarveError
from polycarve.model.checks import check_schema
from polycarve.model.file.saving import FORMAT, MAX_BYTES, checksum, document, past_limits
from polycarve.model.net import PolytopeNet
from polycarve.model.parts import Condition, PathPoint, Plane, Region, Term, Training
from polycarve.model.text.parsing import parse_rules as parse_rules
from polycarve.tables.schema import Column

Reader = Callable[[Any], Any]


class _Fault(Exception):
    """What is wrong, and the path to it, which grows as the error passes outwards."""

    place = ""


def _wrong(wanted: str, value: Any) -> NoReturn:
    containers: dict[type, str] = {list: "a list", dict: "an object"}
    found = containers.get(type(value)) or json.dumps(value)[:40]
    raise _Fault(f"must be {wanted}, not {found}")


def _text(value: Any) -> str:
    return value if type(value) is str else _wrong("text", value)


def _whole(value: Any) -> int:
    return value if type(value) is int else _wrong("a whole number", value)


def _flag(value: Any) -> bool:
    return value if type(value) is bool else _wrong("true or false", value)


def _real(value: Any) -> float:
    if type(value) is float and math.isfinite(value):
        return value
    if type(value) is not int or abs(value) > sys.float_info.max:
        _wrong("a finite number", value)
    return float(value)


def _score(value: Any) -> float:
    return math.nan if value is None else _real(value)


def _level(value: Any) -> Any:
    if type(value) is float:
        return _real(value)
    return (
        value if type(value) in (str, int, bool) else _wrong("text, a number or a boolean", value)
    )


def _list(read: Reader) -> Reader:
    def read_list(values: Any) -> tuple[Any, ...]:
        if type(values) is not list:
            _wrong("a list", values)
        items: list[Any] = []
        try:
            items.extend(map(read, values))
        except _Fault as fault:
            fault.place = f"[{len(items)}]{fault.place}"
            raise
        return tuple(items)

    return read_list


def _object(build: Callable[..., Any], required: str, **readers: Reader) -> Reader:
    needed = set(required.split())

    def read_object(entries: Any) -> Any:
        if type(entries) is not dict:
            _wrong("an object", entries)
        if not needed <= entries.keys():
            raise _Fault(f"lacks {min(needed - entries.keys())!r}")
        values = {}
        for key, value in entries.items():
            if key not in readers:
                raise _Fault(f"has the unknown key {key[:40]!r}")
            try:
                values[key] = readers[key](value)
            except _Fault as fault:
                fault.place = f".{key}{fault.place}"
                raise
        return build(**values)

    return read_object


def _build_term(**values: Any) -> Term:
    if ("level" in values) != (values.get("kind") == "level"):
        raise _Fault("must have a 'level' exactly when its kind is 'level'")
    return Term(**values)


_column = _object(
    Column,
    "name kind",
    name=_text,
    kind=_text,
    fill=_real,
    levels=_list(_level),
    scale=_real,
    low=_real,
    high=_real,
    integer=_flag,
    date=_flag,
)
_term = _object(_build_term, "column weight", column=_whole, weight=_real, kind=_text, level=_whole)
_plane = _object(Plane, "terms threshold", terms=_list(_term), threshold=_real)
_region = _object(
    Region,
    "conditions",
    conditions=_list(_object(Condition, "plane fires", plane=_whole, fires=_flag)),
    label=_whole,
    probabilities=_list(_real),
    votes=_list(_whole),
    support=_real,
    precision=_real,
)
_point = _object(PathPoint, "size error log_loss", size=_whole, error=_score, log_loss=_score)
_training = _object(
    Training, "rows fingerprint", rows=_whole, fingerprint=_text, target=_text, path=_list(_point)
)
_net = _object(
    PolytopeNet,
    "combine classes columns planes regions default",
    combine=_text,
    classes=_list(_level),
    columns=_list(_column),
    planes=_list(_plane),
    regions=_list(_region),
    default=_region,
    point_scale=_real,
    point_offsets=_list(_real),
    training=_training,
)


def load(path: str | os.PathLike[str]) -> PolytopeNet:
    """Read a model that `PolytopeNet.save` or `polycarve fit` wrote.

    Parameters
    ----------
    path : str or path

    Returns
    -------
    PolytopeNet

    Raises
    ------
    PolycarveError
        If the file cannot be read, is damaged, or comes from a newer version.
    """
    return from_json(read_bytes(path), str(path))


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return a model file's bytes, but only enough of an oversized one to refuse it."""
    if not isinstance(path, str | os.PathLike):
        raise PolycarveError(f"Expected the path of a model file, got {type(path).__name__}.")
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PolycarveError(f"Cannot read the model {path}: {error.strerror}.") from error


def from_json(data: bytes, name: str) -> PolytopeNet:
    """Return the net in a model file's bytes. `name` is for messages."""
    if excess := past_limits(data):
        raise PolycarveError(f"{name} is past the limits of a model file: {excess}.")
    try:
        content = json.loads(data.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except ValueError as error:
        if looks_like_json(data):
            raise _damaged(name, f"it is not valid JSON ({error})") from None
        content = None
    if type(content) is not dict or type(version := content.pop("format", None)) is not int:
        raise PolycarveError(
            f"{name} is not a polycarve model. Give the JSON file that `polycarve fit -o` or "
            "`net.save` wrote; `polycarve rules RULES -o model.json` makes one from rule text."
        )
    if version > FORMAT:
        raise PolycarveError(
            f"{name} has format {version}, from a newer polycarve; this version reads up to "
            f"format {FORMAT}. Upgrade polycarve."
        )
    if version < 1:
        raise _damaged(name, f"there is no format {version}")
    stated = content.pop("checksum", ...)
    try:
        net = _net(content)
        check_schema(net)
    except _Fault as fault:
        raise _damaged(name, f"{fault.place.lstrip('.') or 'it'} {fault}") from None
    except PolycarveError as error:
        raise _damaged(name, str(error).partition(": ")[2].removesuffix(".")) from None
    regions = (*content["regions"], content["default"])
    if net.combine == "first" and not all("label" in region for region in regions):
        raise _damaged(name, "a region lacks its 'label'")
    # Another tool may have respelt a number, as 1 for 1.0; only then is the slow form needed.
    if stated not in (..., checksum(content | {"format": version})) and stated != checksum(
        document(net)
    ):
        raise _damaged(name, "it does not match its checksum (after an edit, delete that entry)")
    return net


def looks_like_json(data: bytes) -> bool:
    """Say whether a file begins as a model file does, and not as rule text."""
    return data.removeprefix(b"\xef\xbb\xbf").lstrip().startswith(b"{")


def _damaged(name: str, fault: str) -> PolycarveError:
    return PolycarveError(f"{name} is damaged: {fault}. Restore it, or fit the model again.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("a key stands twice in one object")
    return entries
