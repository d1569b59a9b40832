"""Fits a copy of an estimator again on some of its rows."""

import warnings
from numbers import Integral
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.model.net import PolytopeNet
from polycarve.tables.training import TrainingTable


def table_for(
    estimator: Any, X: Any, y: Any, sample_weight: Any, groups: Any, time: Any
) -> TrainingTable:
    """Return the arguments of the estimator's `fit` as the table that it would learn from."""
    if not hasattr(estimator, "training_table"):
        raise PolycarveError(
            "Fitting again needs a PolytopeClassifier or a PolytopeRegressor with its options, "
            f"not a {type(estimator).__name__}. To measure a finished model, use evaluate."
        )
    return estimator.training_table(X, y, sample_weight, groups, time)


def seed_of(estimator: Any) -> int:
    """Return the seed with which rows are held out or drawn."""
    seed = estimator.random_state
    return int(seed) % 2**32 if isinstance(seed, Integral) else 0


def refit(estimator: Any, table: TrainingTable, like: PolytopeNet | None) -> PolytopeNet:
    """Return the net that a copy of the estimator learns, with the positive class of `like`."""
    with warnings.catch_warnings(action="ignore"):  # they would repeat those of the first fit
        return estimator.unfitted_copy(like).fit(table).net_
