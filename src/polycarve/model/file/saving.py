"""A net as versioned JSON. The same net always gives the same bytes."""

import hashlib
import json
import os

from polycarve.atomic import write_text
from polycarve.errors import PolycarveError
from polycarve.model.checks import check_schema
from polycarve.model.file.schema import to_content
from polycarve.model.parts import Structure

FORMAT = 2
MAX_BYTES = 128 * 2**20
MAX_CONTAINERS = 8_000_000  # lists and objects
MAX_VALUES = 32_000_000
OPENING = f'{{\n  "format": {FORMAT},\n'
_ONE_A_LINE = ("columns", "planes", "regions")


def digest(data: bytes) -> str:
    """Return the checksum of some bytes."""
    return hashlib.sha256(data).hexdigest()[:16]


def ending(body: bytes) -> str:
    """Return the last lines of a file, which hold the checksum of all before them."""
    return f'  "checksum": "{digest(body)}"\n}}\n'


def past_limits(data: bytes) -> str | None:
    """Say which limit a JSON text exceeds, without building any of it."""
    if len(data) > MAX_BYTES:
        return f"it is larger than {MAX_BYTES // 2**20} MiB"
    if len(data) > MAX_VALUES and data.count(b",") > MAX_VALUES:
        return f"it holds more than {MAX_VALUES:,} values"
    if len(data) > MAX_CONTAINERS and data.count(b"[") + data.count(b"{") > MAX_CONTAINERS:
        return f"it holds more than {MAX_CONTAINERS:,} lists and objects"
    return None


def body_of(net: Structure) -> str:
    """Return the file's text up to its checksum, with one column, plane or region a line.

    Raises ValueError or TypeError for a value that JSON cannot hold.
    """
    dump = json.JSONEncoder(allow_nan=False).encode
    lines = [OPENING]
    for key, value in to_content(net).items():
        if key in _ONE_A_LINE and value:
            lines.append(f'  "{key}": [\n    ' + ",\n    ".join(map(dump, value)) + "\n  ],\n")
        else:
            lines.append(f'  "{key}": {dump(value)},\n')
    return "".join(lines)


def to_json(net: Structure) -> str:
    """Return the text of the model file."""
    check_schema(net)
    try:
        body = body_of(net).encode()
    except (TypeError, ValueError) as error:
        raise PolycarveError(
            f"Cannot save this net: {error}. Its classes, levels and statistics must be text, "
            "finite numbers or booleans."
        ) from None
    if fault := past_limits(body):
        raise PolycarveError(f"Cannot save this net: {fault}. Fit it on fewer columns or levels.")
    return body.decode() + ending(body)


def save(net: Structure, path: str | os.PathLike[str]) -> None:
    """Write the model file, whole or not at all."""
    write_text(path, to_json(net))
