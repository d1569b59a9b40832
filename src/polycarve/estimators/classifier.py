"""The scikit-learn classifier."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from polycarve.estimators.base import PolytopeEstimator
from polycarve.estimators.inputs import original_classes
from polycarve.large.scoring import is_lazy
from polycarve.model.net import PolytopeNet


def _labels(net: PolytopeNet, classes: np.ndarray, X: Any) -> np.ndarray:
    return classes.take(net.predict_index(X))


@dataclass(eq=False, repr=False)
class PolytopeClassifier(ClassifierMixin, PolytopeEstimator):
    """Learns a scorecard, or a few ordered rules, that give a class and its probability.

    It has the parameters and attributes of `PolytopeEstimator`, and these as well.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows, and so shifts the probabilities too.
    positive : label, optional
        Of two classes, the one that points, risks and `threshold` speak of. By default the rarer.
    threshold : float, optional
        Give the positive class wherever its probability is at least this.
    points_to_double : float
        So many more points double the odds.
    base_score : float
        Of two classes, the points at even odds.
    whole_points : bool
        Learn a card of yes-or-no tests with small whole points, to be added up on paper.

    Attributes
    ----------
    classes_ : ndarray of shape (classes,)

    Examples
    --------
    >>> X, y = [[1], [2], [8], [9]] * 5, ["low", "low", "high", "high"] * 5
    >>> model = PolytopeClassifier().fit(X, y)
    >>> model.predict([[3], [7]]).tolist()
    ['low', 'high']
    """

    _task: ClassVar[str] = "classification"

    class_weight: Any = None
    _: KW_ONLY
    positive: Any = None
    threshold: float | None = None
    points_to_double: float = 20
    base_score: float = 0
    whole_points: bool = False

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn the rules. See `PolytopeEstimator.fit`."""
        super().fit(X, y, sample_weight, groups, time)
        in_memory = not (is_lazy(X) or isinstance(y, str))
        self.classes_ = original_classes(self.net_, y if in_memory else None)
        return self

    def unfitted_copy(self, like: PolytopeNet | None = None) -> Self:
        """Return a copy whose nets, on other rows, speak of the same positive class as `like`."""
        copy, signs = super().unfitted_copy(), self.monotonic_cst
        if like is None or len(like.classes) != 2 or self.positive is not None:
            return copy
        if signs is not None and like.positive == 0:  # they were given for the second class
            named = isinstance(signs, Mapping)
            signs = {name: -sign for name, sign in signs.items()} if named else np.negative(signs)
        return copy.set_params(positive=like.classes[like.positive], monotonic_cst=signs)

    def predict(self, X: Any) -> Any:
        """Return each row's label, shape (rows,). Named columns match by name.

        Here and in the other methods, a Dask array gives a lazy array, and a Dask frame a lazy
        series or frame with the same index.
        """
        check_is_fitted(self)
        return self._answer(partial(_labels, self.net_, self.classes_), X, "prediction")

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probabilities, shape (rows, classes)."""
        check_is_fitted(self)
        return self._answer(self.net_.predict_proba, X, self.classes_)

    def decision_function(self, X: Any) -> Any:
        """Return scores in log-odds: shape (rows,) for two classes, and else (rows, classes).

        For two classes a score is above 0 exactly where the label is `classes_[1]`.
        """
        check_is_fitted(self)
        names = "score" if len(self.classes_) == 2 else self.classes_
        return self._answer(self.net_.decision_function, X, names)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows, by weight, that are labelled rightly."""
        if is_lazy(X):
            return self._measure("accuracy", X, y, sample_weight)
        return super().score(X, y, sample_weight)
