"""The scikit-learn regressor."""

from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from polycarve.estimators.base import PolytopeEstimator
from polycarve.large.scoring import is_lazy


@dataclass(eq=False, repr=False)
class PolytopeRegressor(RegressorMixin, PolytopeEstimator):
    """Learns a short formula that predicts a number, in the target's own units.

    It has the parameters and attributes of `PolytopeEstimator`.

    Examples
    --------
    >>> X, y = [[x] for x in range(50)], [3 * x + 10 for x in range(50)]
    >>> PolytopeRegressor().fit(X, y).predict([[20]]).round().tolist()
    [70.0]
    """

    _task: ClassVar[str] = "regression"

    def predict(self, X: Any) -> Any:
        """Return each row's number, shape (rows,). Named columns match by name.

        Here and in the other methods, a Dask array gives a lazy array, and a Dask frame a lazy
        series or frame with the same index.
        """
        check_is_fitted(self)
        return self._answer(self.net_.predict, X, "prediction")

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Return a lower and an upper bound on each row's number, shape (rows, 2).

        The bounds come from held-out residuals, and hold about the share `coverage` of new rows.
        They are wider where the model is worse.
        """
        check_is_fitted(self)
        bounds = partial(self.net_.predict_interval, coverage=coverage)
        return self._answer(bounds, X, ["lower", "upper"])

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return R², the share of the target's variance that the model explains."""
        if is_lazy(X):
            return self._measure("r2", X, y, sample_weight)
        return super().score(X, y, sample_weight)
