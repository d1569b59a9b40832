"""Threshold units in series, in parallel and in layers, and constructions that fit any table."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from polycarve.circuits.arrangement import Cell, count_cells, general_position_bound, list_cells
from polycarve.circuits.examples import quadrant_xor, three_lines, two_layer_xor
from polycarve.circuits.gates import and_gate, k_of_n_gate, not_gate, or_gate
from polycarve.circuits.layer import Layer
from polycarve.circuits.series import CollapsedChain, chain, collapse_linear, collapse_thresholded
from polycarve.circuits.threshold import ThresholdNet

if TYPE_CHECKING:
    from polycarve.circuits.backprop import BackpropClassifier, CommitteeClassifier
    from polycarve.circuits.banding import banded_net, bands, three_layer_net
    from polycarve.circuits.lookup import CellClassifier

# Imported on first use: these bring scikit-learn or Numba.
_HOMES = {
    "BackpropClassifier": "backprop",
    "CellClassifier": "lookup",
    "CommitteeClassifier": "backprop",
    "banded_net": "banding",
    "bands": "banding",
    "three_layer_net": "banding",
}

__all__ = [
    "BackpropClassifier",
    "Cell",
    "CellClassifier",
    "CollapsedChain",
    "CommitteeClassifier",
    "Layer",
    "ThresholdNet",
    "and_gate",
    "banded_net",
    "bands",
    "chain",
    "collapse_linear",
    "collapse_thresholded",
    "count_cells",
    "general_position_bound",
    "k_of_n_gate",
    "list_cells",
    "not_gate",
    "or_gate",
    "quadrant_xor",
    "three_layer_net",
    "three_lines",
    "two_layer_xor",
]


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
