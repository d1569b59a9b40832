"""What the estimators of this package share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from polycarve.errors import PolycarveError
from polycarve.tables.schema import Level, as_level


@contextmanager
def _as_our_error() -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise PolycarveError(str(error)) from error


class CircuitClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of complete, numeric tables."""

    random_state: Any

    def _begin_fit(self, X: Any, y: Any) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
        """Return the table, each row's position in `classes_`, and the random generator."""
        with _as_our_error():
            X, y = validate_data(self, X, y, dtype=np.float64)
            check_classification_targets(y)
            seed = check_random_state(self.random_state).randint(2**31 - 1)
        self.classes_, labels = np.unique(y, return_inverse=True)
        return X, labels, np.random.default_rng(seed)

    def _rows(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "net_")
        with _as_our_error():
            return validate_data(self, X, dtype=np.float64, reset=False)

    def _input_names(self) -> list[str]:
        unnamed = (f"x{j}" for j in range(self.n_features_in_))
        return list(getattr(self, "feature_names_in_", unnamed))

    def _levels(self) -> tuple[Level, ...]:
        return tuple(map(as_level, self.classes_))
