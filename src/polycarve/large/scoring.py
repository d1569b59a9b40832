"""`evaluate`, for a table in memory, in a file of any length, or on Dask."""

from typing import Any

from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.rows import evaluate_rows


def evaluate(model: Any, X: Any, y: Any = None, sample_weight: Any = None, **o: Any) -> Evaluation:
    return evaluate_rows(model, X, y, sample_weight, **o)
