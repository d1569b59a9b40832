"""Pictures of models, on Matplotlib. Each takes `ax=`, returns the axes, and sets no global."""

from polycarve.errors import require

require("matplotlib", "plot")

from polycarve.plot.arrangement import cells  # noqa: E402
from polycarve.plot.cards import shape, shapes  # noqa: E402
from polycarve.plot.curves import calibration, gains, path, roc  # noqa: E402
from polycarve.plot.diagram import network  # noqa: E402
from polycarve.plot.energy import recall  # noqa: E402
from polycarve.plot.maps import counterfactual, regions  # noqa: E402
from polycarve.plot.misses import predicted, residuals  # noqa: E402
from polycarve.plot.rules import rule  # noqa: E402

__all__ = [
    "calibration",
    "cells",
    "counterfactual",
    "gains",
    "network",
    "path",
    "predicted",
    "recall",
    "regions",
    "residuals",
    "roc",
    "rule",
    "shape",
    "shapes",
]
