"""Opens a model file or rule text. Nothing in either is run, and nothing is guessed."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from polycarve.errors import PolycarveError
from polycarve.model.checks import check_schema
from polycarve.model.file import format1
from polycarve.model.file.saving import (
    FORMAT,
    MAX_BYTES,
    OPENING,
    body_of,
    digest,
    ending,
    past_limits,
)
from polycarve.model.file.schema import StoredNet, input_reader, net_fields, unknown_keys
from polycarve.model.net import PolytopeNet
from polycarve.model.text.parse.document import read_text

_ENDING_BYTES = len(ending(b""))


def load(path: str | os.PathLike[str]) -> PolytopeNet:
    """Read a model file that `PolytopeNet.save` or `polycarve fit` wrote, or a file of rule text.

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
    return from_bytes(read_bytes(path), str(path))


def parse_rules(text: str, fills: Mapping[str, float] | None = None) -> PolytopeNet:
    """Read a printed, edited or hand-typed card or rules as a net.

    The text of `net.rules()` gives a net with the same labels and scores, to the last bit.
    Supports and precisions are dropped, as the text may have been edited; `recount` measures
    them again.

    Parameters
    ----------
    text : str
    fills : dict by column, optional
        What a missing number counts as where the text does not say. Without either, the net
        refuses a row that lacks a number that its rules read.

    Returns
    -------
    PolytopeNet

    Raises
    ------
    PolycarveError
        With the line at fault.

    Examples
    --------
    >>> net = parse_rules('"declined" if debt > 5000 and age <= 24.5\\notherwise "approved"')
    >>> net.predict({"debt": 9000, "age": 22}).tolist()
    ['declined']
    """
    return PolytopeNet(**read_text(text, fills or {}))


def read_bytes(path: str | os.PathLike[str]) -> bytes:
    """Return a model file's bytes, but only enough of an oversized one to refuse it."""
    if not isinstance(path, str | os.PathLike):
        raise PolycarveError(f"Expected the path of a model file, got {type(path).__name__}.")
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise PolycarveError(f"Cannot read the model {path}: {error.strerror}.") from error


def is_model_file(data: bytes, name: str) -> bool:
    """Say whether a file is meant as a model file, and not as rule text."""
    begins = data.removeprefix(b"\xef\xbb\xbf").lstrip()[:1]
    return begins == b"{" or name.lower().endswith(".json")


def from_bytes(data: bytes, name: str) -> PolytopeNet:
    """Return the net in a model file or in rule text. `name` is for messages."""
    if is_model_file(data, name):
        return from_json(data, name)
    try:
        return parse_rules(data.decode())
    except UnicodeDecodeError:
        fault = "Rule text must be saved as UTF-8."
    except PolycarveError as error:
        fault = str(error)
    raise PolycarveError(f"{name} is not a polycarve model file, nor valid rule text. {fault}")


def from_json(data: bytes, name: str) -> PolytopeNet:
    """Return the net in a model file's bytes. `name` is for messages."""
    if excess := past_limits(data):
        raise PolycarveError(f"{name} is past the limits of a model file: {excess}.")
    body, end = data[:-_ENDING_BYTES], data[-_ENDING_BYTES:]
    if body.startswith(OPENING.encode()) and end == ending(body).encode():
        # The file is as it was written, so the search for slips of an editor can be spared.
        with suppress(ValueError, RecursionError):
            return _net(msgspec.json.decode(data, type=StoredNet, dec_hook=input_reader()))
    content = _content(data, name)
    try:
        return _checked_net(content)
    except PolycarveError as error:
        raise _damaged(name, str(error).partition(": ")[2].removesuffix(".")) from None
    except KeyError as error:
        raise _damaged(name, f"the key {error} is missing") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise _damaged(name, str(error)[:200]) from None


def _net(stored: StoredNet) -> PolytopeNet:
    net = PolytopeNet(**net_fields(stored))
    check_schema(net)
    return net


def _content(data: bytes, name: str) -> dict[str, Any]:
    """Return a file's entries, if it has a format that this version reads."""
    try:
        content = json.loads(data.decode("utf-8-sig"), object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError) as error:
        if is_model_file(data, ""):
            raise _damaged(name, f"it is not valid JSON ({error})") from None
        content = None
    if type(content) is not dict or type(version := content.get("format")) is not int:
        raise PolycarveError(
            f"{name} is not a polycarve model. Give the JSON file that `polycarve fit -o` or "
            "`net.save` wrote, or rule text in a file that does not end in .json."
        )
    if version > FORMAT:
        raise PolycarveError(
            f"{name} has format {version}, from a newer polycarve; this version reads up to "
            f"format {FORMAT}. Upgrade polycarve."
        )
    if version < 1:
        raise _damaged(name, f"there is no format {version}")
    return content


def _checked_net(content: dict[str, Any]) -> PolytopeNet:
    """Return the net of a file that is old, or that may have been edited or reformatted."""
    stated = content.pop("checksum", ...)
    old_checksum = format1.checksum(content) if content["format"] == 1 else None
    if content.pop("format") == 1:
        content = format1.migrated(content)
    stored = msgspec.convert(content, StoredNet, dec_hook=input_reader())
    for key in unknown_keys(content, stored):
        raise ValueError(f"it has the unknown key {key[:40]!r}")
    net = _net(stored)
    rewritten = body_of(net)  # this also refuses a number that is not finite
    if stated not in (..., old_checksum or digest(rewritten.encode())):
        raise ValueError("it does not match its checksum (after an edit, delete that entry)")
    return net


def _damaged(name: str, fault: str) -> PolycarveError:
    return PolycarveError(f"{name} is damaged: {fault}. Restore it, or fit the model again.")


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("a key stands twice in one object")
    return entries
