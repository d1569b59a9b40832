"""Turn a table into a few readable rules that are the model."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from polycarve.circuits.cover import cover as cover
    from polycarve.errors import PolycarveError as PolycarveError
    from polycarve.estimators.classifier import PolytopeClassifier as PolytopeClassifier
    from polycarve.estimators.regressor import PolytopeRegressor as PolytopeRegressor
    from polycarve.evaluation.costs import cost_threshold as cost_threshold
    from polycarve.evaluation.held_out import held_out_score as held_out_score
    from polycarve.evaluation.predictions import Predictions as Predictions
    from polycarve.evaluation.reason_codes import reason_codes as reason_codes
    from polycarve.evaluation.steadiness import steadiness as steadiness
    from polycarve.export.c.targets import to_c as to_c
    from polycarve.export.excel.workbook import to_excel as to_excel
    from polycarve.export.integer import quantize as quantize
    from polycarve.export.languages.java import to_java as to_java
    from polycarve.export.languages.javascript import to_javascript as to_javascript
    from polycarve.export.languages.python import to_python as to_python
    from polycarve.export.onnx.writing import to_onnx as to_onnx
    from polycarve.export.optimisation.api import to_lp as to_lp
    from polycarve.export.optimisation.api import to_matrices as to_matrices
    from polycarve.export.optimisation.api import to_mps as to_mps
    from polycarve.export.optimisation.api import to_pyomo as to_pyomo
    from polycarve.export.optimisation.solving import optimise as optimise
    from polycarve.export.pmml.document import to_pmml as to_pmml
    from polycarve.export.sql.writing import to_sql as to_sql
    from polycarve.export.targets import export_model as export_model
    from polycarve.files.read import read_table as read_table
    from polycarve.files.training import open_table as open_table
    from polycarve.large.holding import HeldBack as HeldBack
    from polycarve.large.scoring import evaluate as evaluate
    from polycarve.large.source import scan_table as scan_table
    from polycarve.model.data_polytope import outside as outside
    from polycarve.model.loading import load as load
    from polycarve.model.loading import parse_rules as parse_rules
    from polycarve.model.net import PolytopeNet as PolytopeNet
    from polycarve.reasons.counterfactual import counterfactual as counterfactual
    from polycarve.reasons.distance import distance as distance
    from polycarve.reasons.explain import explain as explain
    from polycarve.reasons.overview import overview as overview

__version__ = "0.3.0"

# Imported on first use: loading a model must not pay for scikit-learn or a solver.
_HOMES = {
    "PolycarveError": "errors",
    "PolytopeClassifier": "estimators.classifier",
    "PolytopeNet": "model.net",
    "PolytopeRegressor": "estimators.regressor",
    "HeldBack": "large.holding",
    "open_table": "files.training",
    "scan_table": "large.source",
    "counterfactual": "reasons.counterfactual",
    "cover": "circuits.cover",
    "distance": "reasons.distance",
    "explain": "reasons.explain",
    "export_model": "export.targets",
    "Predictions": "evaluation.predictions",
    "cost_threshold": "evaluation.costs",
    "evaluate": "large.scoring",
    "reason_codes": "evaluation.reason_codes",
    "held_out_score": "evaluation.held_out",
    "steadiness": "evaluation.steadiness",
    "load": "model.loading",
    "optimise": "export.optimisation.solving",
    "outside": "model.data_polytope",
    "overview": "reasons.overview",
    "parse_rules": "model.loading",
    "quantize": "export.integer",
    "read_table": "files.read",
    "to_c": "export.c.targets",
    "to_excel": "export.excel.workbook",
    "to_java": "export.languages.java",
    "to_javascript": "export.languages.javascript",
    "to_lp": "export.optimisation.api",
    "to_matrices": "export.optimisation.api",
    "to_mps": "export.optimisation.api",
    "to_onnx": "export.onnx.writing",
    "to_pmml": "export.pmml.document",
    "to_pyomo": "export.optimisation.api",
    "to_python": "export.languages.python",
    "to_sql": "export.sql.writing",
}
_MODULES = {
    "audit": "reasons.audit",
    "circuits": "circuits",
    "memory": "memory",
    "plot": "plot",
    "report": "report",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"polycarve.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"polycarve.{_MODULES[name]}")
    raise AttributeError(f"module 'polycarve' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_MODULES, "__version__"])
