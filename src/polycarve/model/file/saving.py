"""A net as versioned JSON. The same net always gives the same bytes."""

import hashlib
import json
import os
from typing import Any

import numpy as np

from polycarve.atomic import write_text
from polycarve.errors import PolycarveError
from polycarve.model.checks import check_schema
from polycarve.model.parts import Region, Structure, Term, Training
from polycarve.tables.schema import Column

FORMAT = 1
MAX_BYTES = 128 * 2**20
MAX_CONTAINERS = 4_000_000  # lists and objects
MAX_VALUES = 16_000_000
MAX_DEPTH = 16
_EMPTY_MEANS_ABSENT = {type(None), bool, list}
_ONE_A_LINE = ("columns", "planes", "regions")


def _real(number: float | None) -> float | None:
    return None if number is None else float(number) + 0.0


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _given(**fields: Any) -> dict[str, Any]:
    """Leave out None, False and empty lists. Zeros and empty text stay."""
    return {k: v for k, v in fields.items() if v or type(v) not in _EMPTY_MEANS_ABSENT}


def _column(column: Column) -> dict[str, Any]:
    return _given(
        name=column.name,
        kind=column.kind,
        fill=_real(column.fill) or None,
        levels=list(map(_plain, column.levels)),
        scale=_real(column.scale),
        low=_real(column.low),
        high=_real(column.high),
        integer=bool(column.integer),
        date=bool(column.date),
    )


def _term(term: Term) -> dict[str, Any]:
    return _given(
        column=int(term.column),
        weight=_real(term.weight),
        kind=None if term.kind == "value" else term.kind,
        level=int(term.level) if term.kind == "level" else None,
    )


def _region(region: Region, combine: str) -> dict[str, Any]:
    conditions = [{"plane": int(plane), "fires": bool(fires)} for plane, fires in region.conditions]
    return {"conditions": conditions} | _given(
        label=int(region.label) if combine == "first" or region.label else None,
        probabilities=list(map(_real, region.probabilities)),
        votes=list(map(int, region.votes)),
        support=_real(region.support),
        precision=_real(region.precision),
    )


def _training(training: Training) -> dict[str, Any]:
    path = [
        {"size": int(size), "error": _measured(error), "log_loss": _measured(log_loss)}
        for size, error, log_loss in training.path
    ]
    return _given(
        rows=int(training.rows), fingerprint=training.fingerprint, target=training.target, path=path
    )


def _measured(score: float) -> float | None:
    return _real(score) if np.isfinite(score) else None  # JSON has no NaN


def document(net: Structure) -> dict[str, Any]:
    """Return the file's content as plain data, without the checksum."""
    content = {
        "format": FORMAT,
        "combine": net.combine,
        "classes": list(map(_plain, net.classes)),
        "columns": list(map(_column, net.columns)),
        "planes": [
            {"terms": list(map(_term, plane.terms)), "threshold": _real(plane.threshold)}
            for plane in net.planes
        ],
        "regions": [_region(region, net.combine) for region in net.regions],
        "default": _region(net.default, net.combine),
    }
    return content | _given(
        point_scale=_real(net.point_scale)
        if net.combine == "vote" or net.point_scale != 1
        else None,
        point_offsets=list(map(_real, net.point_offsets)),
        training=net.training and _training(net.training),
    )


def checksum(content: dict[str, Any]) -> str:
    """Return a digest of the content, which the file's white space does not change."""
    canonical = json.dumps(content, sort_keys=True, separators=(",", ":"), allow_nan=False)
    return hashlib.sha256(canonical.encode()).hexdigest()[:16]


def past_limits(data: bytes) -> str | None:
    """Say which limit a JSON text exceeds, without building any of it."""
    if len(data) > MAX_BYTES:
        return f"it is larger than {MAX_BYTES // 2**20} MiB"
    unescaped = data.replace(b"\\\\", b"").replace(b'\\"', b"")
    others = bytes(set(range(256)).difference(b'"[]{},'))
    marks = np.frombuffer(unescaped.translate(None, others), np.uint8)
    marks = marks[~np.logical_xor.accumulate(marks == ord('"'))]
    if np.count_nonzero(marks == ord(",")) > MAX_VALUES:
        return f"it holds more than {MAX_VALUES:,} values"
    brackets = marks[marks >= ord("[")]
    opening = (brackets == ord("[")) | (brackets == ord("{"))
    if np.count_nonzero(opening) > MAX_CONTAINERS:
        return f"it holds more than {MAX_CONTAINERS:,} lists and objects"
    if np.cumsum(np.where(opening[: 2 * MAX_CONTAINERS], 1, -1)).max(initial=0) > MAX_DEPTH:
        return f"it is nested more than {MAX_DEPTH} deep"
    return None


def to_json(net: Structure) -> str:
    """Return the text of the model file, with one column, plane or region a line."""
    check_schema(net)
    content = document(net)
    try:
        content["checksum"] = checksum(content)
    except (TypeError, ValueError) as error:
        raise PolycarveError(
            f"Cannot save this net: {error}. Its classes, levels and statistics must be text, "
            "finite numbers or booleans."
        ) from None
    entries = []
    for key, value in content.items():
        if key in _ONE_A_LINE and value:
            entries.append(f'"{key}": [\n    ' + ",\n    ".join(map(json.dumps, value)) + "\n  ]")
        else:
            entries.append(f'"{key}": {json.dumps(value)}')
    text = "{\n  " + ",\n  ".join(entries) + "\n}\n"
    if fault := past_limits(text.encode()):
        raise PolycarveError(f"Cannot save this net: {fault}. Fit it on fewer columns or levels.")
    return text


def save(net: Structure, path: str | os.PathLike[str]) -> None:
    """Write the model file, whole or not at all."""
    write_text(path, to_json(net))
