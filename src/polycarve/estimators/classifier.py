"""The scikit-learn estimator."""

from collections.abc import Callable
from functools import partial
from numbers import Integral
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from polycarve.errors import PolycarveError
from polycarve.estimators.inputs import is_lazy, original_classes, training_table
from polycarve.learn.pool import ThreadPool
from polycarve.learn.fit import learn
from polycarve.learn.options import resolve
from polycarve.learn.data.source import InMemory, Source
from polycarve.model.net import PolytopeNet


def _labels(net: PolytopeNet, classes: np.ndarray, X: Any) -> np.ndarray:
    return classes.take(net.predict_index(X))


def _answer(method: Callable[[Any], np.ndarray], X: Any, names: Any) -> Any:
    if not is_lazy(X):
        return method(X)
    from polycarve.large.lazy import lazily

    return lazily(method, X, names)


class PolytopeClassifier(ClassifierMixin, BaseEstimator):
    """Learns a few readable rules that are the model.

    Parameters
    ----------
    max_size : int, optional
        The most numbers that the net may store. The most accurate net within it is kept. By
        default, the smallest whose held-out log-loss is within noise of the best.
    combine : {"first", "vote", "auto"}
        The first rule that holds a row decides; or rules add points; or whichever of the two
        does better on held-out rows.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows, and so shifts the probabilities too.
    n_jobs : int, optional
        Threads; by default one a core. The net does not depend on it.
    random_state : int, RandomState or None
        The same seed and rows give the same net, byte for byte.
    verbose : bool or "auto"
        Show progress. "auto" does so on a terminal, once a fit has taken two seconds.
    max_terms : int, optional
        The most terms in a plane. 1 gives ordinary rules on single columns.
    max_regions : int, optional
        The most rules, not counting the default.
    monotonic_cst : sequence or dict of {-1, 0, 1}, optional
        For two classes: raising a column marked 1 never lowers the probability of the second
        class, and one marked -1 never raises it. This holds exactly, for every row.
    init : PolytopeNet or str, optional
        A net, or rule text, to refine instead of starting from nothing. It sets `combine`.
    fixed : sequence of int, optional
        The numbers of the rules of `init` to keep as they are. They are placed first.
    threshold : float, optional
        For two classes: give the rarer one wherever its probability is at least this.

    Attributes
    ----------
    net_ : PolytopeNet
        The model. It needs nothing from the estimator.
    path_ : list of PathEntry
        The best net at each size tried, with its held-out `error` and `log_loss`.
    classes_ : ndarray of shape (classes,)
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (columns,)
        Only when the columns have names.

    Examples
    --------
    >>> X, y = [[1], [2], [8], [9]] * 5, ["low", "low", "high", "high"] * 5
    >>> model = PolytopeClassifier().fit(X, y)
    >>> model.predict([[3], [7]]).tolist()
    ['low', 'high']
    """

    def __init__(
        self,
        max_size: int | None = None,
        combine: str = "auto",
        class_weight: Any = None,
        n_jobs: int | None = None,
        random_state: Any = 0,
        verbose: bool | str = "auto",
        max_terms: int | None = None,
        max_regions: int | None = None,
        monotonic_cst: Any = None,
        init: Any = None,
        fixed: Any = None,
        threshold: float | None = None,
    ) -> None:
        self.max_size = max_size
        self.combine = combine
        self.class_weight = class_weight
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.max_terms = max_terms
        self.max_regions = max_regions
        self.monotonic_cst = monotonic_cst
        self.init = init
        self.fixed = fixed
        self.threshold = threshold

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn the rules.

        Parameters
        ----------
        X : array, sparse matrix, or pandas, Polars or Dask frame, of shape (rows, columns)
            Numbers, text, categories, booleans and missing values, as they come. A Dask frame
            or array is read in a few passes, by the current client if there is one.
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 counts a row twice, and 0 leaves it out.
        """
        if y is None:
            raise PolycarveError("Fitting requires y to be passed, but the target y is None.")
        with ThreadPool(self.n_jobs, self.verbose) as crew:
            if is_lazy(X):
                from polycarve.large.lazy import collection_parts
                from polycarve.large.source import Streamed

                parts = collection_parts(X, y, sample_weight)
                parts.say, named = crew.say, hasattr(X, "columns")
                self._fit_source(Streamed(parts), crew)
            else:
                table = training_table(X, y, sample_weight)
                self._fit_source(InMemory(table, crew), crew)
                self.classes_, named = original_classes(self.net_, y), table.frame.named
        self.__dict__.pop("feature_names_in_", None)
        if named and all(isinstance(name, str) for name in getattr(X, "columns", ())):
            self.feature_names_in_ = np.array([c.name for c in self.net_.columns], object)
        return self

    def _fit_source(self, source: Source, crew: ThreadPool) -> None:
        seed = self.random_state
        seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)
        params = self.get_params(deep=False) | {"outcomes": "sums"}
        if params["monotonic_cst"] is not None and not isinstance(params["monotonic_cst"], dict):
            params["monotonic_cst"] = dict(
                zip([c.name for c in source.columns], params["monotonic_cst"], strict=True)
            )
        options = resolve(params, source, int(seed) % 2**32)
        self.net_, self.path_ = learn(source.with_columns(options.columns), options, crew)
        self.classes_, self.n_features_in_ = self.net_.classes_, len(source.columns)

    def predict(self, X: Any) -> Any:
        """Return each row's label, shape (rows,). Named columns match by name.

        Here and in `predict_proba` and `apply`, a Dask array gives a lazy array, and a Dask frame
        a lazy series or frame with the same index.
        """
        check_is_fitted(self)
        return _answer(partial(_labels, self.net_, self.classes_), X, "prediction")

    def predict_proba(self, X: Any) -> Any:
        """Return each row's probabilities, shape (rows, classes)."""
        check_is_fitted(self)
        return _answer(self.net_.predict_proba, X, self.classes_)

    def apply(self, X: Any) -> Any:
        """Say which rule decided each row. See `PolytopeNet.apply`."""
        check_is_fitted(self)
        numbers = range(1, len(self.net_.regions) + 1)
        return _answer(self.net_.apply, X, numbers if self.net_.combine == "vote" else "rule")

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows, by weight, that are labelled rightly."""
        if not is_lazy(X):
            return super().score(X, y, sample_weight)
        from polycarve.large.lazy import collection_parts
        from polycarve.large.scoring import score_parts

        check_is_fitted(self)
        parts = collection_parts(X, y, sample_weight)
        return score_parts(self.net_, parts).tally.accuracy

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "net_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags
