"""Turns the content of a format 1 file into that of format 2, which is then checked as usual."""

import json
from typing import Any

from polycarve.model.file.saving import digest

_REAL_KEYS = {"fill", "scale", "low", "high", "weight", "threshold", "probabilities", "support"}
_REAL_KEYS |= {"precision", "point_scale", "point_offsets", "error", "log_loss"}


def checksum(content: dict[str, Any]) -> str:
    """Return format 1's checksum of the other entries, however their numbers are spelt."""
    canonical = json.dumps(_respelt(content), sort_keys=True, separators=(",", ":"))
    return digest(canonical.encode())


def _respelt(value: Any, real: bool = False) -> Any:
    if isinstance(value, dict):
        return {key: _respelt(item, key in _REAL_KEYS) for key, item in value.items()}
    if isinstance(value, list):
        return [_respelt(item, real) for item in value]
    return float(value) if real and type(value) is int else value


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Return the same net in format 2. Raises TypeError or KeyError where the layout is wrong."""
    voting = content["combine"] == "vote"
    changes: dict[str, Any] = {
        "planes": [
            plane | {"terms": [_term(**term) for term in plane["terms"]]}
            for plane in content["planes"]
        ],
        "regions": [_region(voting, **region) for region in content["regions"]],
        "default": _region(voting, **content["default"]),
    }
    if content["classes"] == ["+1", "-1"]:  # as text, the positive one sorts first
        changes |= {"positive": 0, "cutoff": -0.5 if voting else 0.0}  # it still wins a tie
    if "training" in content:
        training = dict(content["training"])
        path = [[p["size"], p["error"], p["log_loss"]] for p in training.get("path", ())]
        changes["training"] = training | {"path": path}
    return content | changes


def _term(column: Any, weight: Any, kind: Any = "value", level: Any = None) -> list[Any]:
    return [[kind, column] if level is None else [kind, column, level], weight]


def _region(voting: bool, conditions: Any, votes: Any = (), **rest: Any) -> dict[str, Any]:
    rest["conditions"] = [[side["plane"], side["fires"]] for side in conditions]
    if not voting:
        return rest | {"label": rest["label"]}
    sums = [{"output": k, "constant": vote} for k, vote in enumerate(votes) if vote != 0]
    return rest | {"label": None, "probabilities": [], "sums": sums}
