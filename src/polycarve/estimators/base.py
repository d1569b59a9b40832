"""What the classifier and the regressor share: their options, and the ways to give them rows."""

import os
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, asdict, dataclass
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from polycarve.errors import PolycarveError
from polycarve.estimators.inputs import table_options, training_table
from polycarve.large.scoring import evaluate, is_lazy
from polycarve.learn.data.source import InMemory, Source
from polycarve.learn.fit import Fit, learn
from polycarve.learn.options import resolve
from polycarve.learn.pool import ThreadPool
from polycarve.model.net import PolytopeNet
from polycarve.model.text import format_level
from polycarve.tables.notes import note_each
from polycarve.tables.schema import Level
from polycarve.tables.training import TrainingTable


@dataclass(eq=False, repr=False)
class PolytopeEstimator(BaseEstimator):
    """The options and methods of both `PolytopeClassifier` and `PolytopeRegressor`.

    Parameters
    ----------
    max_size : int, optional
        The most numbers that the net may store. The best net within it is kept. By default, the
        smallest whose held-out loss is close to the best.
    combine : {"auto", "first", "vote"}
        With "first", the first rule that holds a row decides. With "vote", the points of all the
        rules that hold add up. "auto" keeps whichever does better on held-out rows.
    outcomes : {"sums", "constant"}
        With "constant", a rule gives all its rows the same answer, and never a formula.
    max_terms : int, optional
        The most terms in a condition. 1 gives ordinary tests of single columns.
    max_regions : int, optional
        The most rules, not counting the default.
    max_bytes : int, optional
        The most flash that the net may take as integer C on a microcontroller.
    monotonic_cst : dict or sequence of {-1, 0, 1}, optional
        Raising a column marked 1 never lowers the prediction, and raising one marked -1 never
        raises it. This holds exactly, for every row. For two classes the prediction is the
        probability of `positive` if that is given, and otherwise that of the second class.
    init : PolytopeNet or str, optional
        A net, or rule text, to refine instead of starting from nothing. It sets `combine`.
    fixed : sequence of int, optional
        The numbers of the rules of `init` to keep as they are. They are placed first.
    drop, columns : list of columns, optional
        The columns to leave out, or the only ones to use, by name or position.
    categorical, numeric : list of columns, optional
        The columns to read as levels, or as numbers.
    special : dict of column to list of float, or "none", optional
        Codes such as -999, which get their own effect. By default, plain ones are found.
    ordered : dict of column to list of levels, or list of columns, optional
        Categories whose levels have an order, from the lowest up.
    dates, missing, not_missing, decimal, percent, date_order, case : optional
        How cells are read. See `read_table`.
    n_jobs : int, optional
        Threads; by default one a core. The net does not depend on it.
    random_state : int, RandomState or None
        The same seed and rows give the same net, byte for byte.
    verbose : bool or "auto"
        Show progress. "auto" does so on a terminal, once a fit has taken two seconds.

    Attributes
    ----------
    net_ : PolytopeNet
        The model. It needs nothing from the estimator.
    path_ : list of PathEntry
        The best net at each size tried, with its held-out `error` and `loss`.
    feature_importances_ : ndarray of shape (n_features_in_,)
        Each column's share of the spread of the points.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only when the columns have names.
    """

    _task: ClassVar[str]

    max_size: int | None = None
    combine: str = "auto"
    _: KW_ONLY
    outcomes: str = "sums"
    max_terms: int | None = None
    max_regions: int | None = None
    max_bytes: int | None = None
    monotonic_cst: Any = None
    init: Any = None
    fixed: Any = None
    drop: Any = None
    columns: Any = None
    categorical: Any = None
    numeric: Any = None
    special: Any = None
    ordered: Any = None
    dates: bool | None = None
    missing: Any = None
    not_missing: Any = None
    decimal: str | None = None
    percent: str | None = None
    date_order: str | None = None
    case: str | None = None
    n_jobs: int | None = None
    random_state: Any = 0
    verbose: bool | str = "auto"

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> Self:
        """Learn the rules.

        Parameters
        ----------
        X : table of shape (rows, columns), or path
            An array, a sparse matrix, or a pandas, Polars or Dask frame, with numbers, text,
            categories and missing values as they come. Or the path of a file or of a folder of
            Parquet files; the other arguments then name its columns. Or, alone, a table from
            `open_table(...).read()` or `scan_table`. Dask collections and long files are read
            in a few passes.
        y : array-like of shape (rows,)
        sample_weight : array-like of shape (rows,), optional
            A weight of 2 counts a row twice, and 0 leaves it out.
        groups : array-like of shape (rows,), or column name, optional
            Rows of one group, such as one person's, are held out together when the size is
            chosen. By default a repeated identifier is taken; False takes none.
        time : array-like of shape (rows,), or column name, optional
            Choose the size on the latest rows, and not on random ones.
        """
        table = self._read(X, y, sample_weight, groups, time)
        # A table that was read from a file also counts the target among its names.
        from_file = X is table or isinstance(X, str | os.PathLike)
        names = [column.name for column in table.columns] if from_file else table.names
        params = self.get_params(deep=False)
        params["monotonic_cst"] = _signs_by_name(self.monotonic_cst, names, table)
        with ThreadPool(self.n_jobs, self.verbose) as pool:
            source = table if isinstance(table, Source) else InMemory.of(table, pool)
            self.net_, self.path_ = _learn(source, params, pool)
        if X is not table and params.get("positive") is None:  # the shell says it before it fits
            _note_opposite_signs(self.net_, params["monotonic_cst"])
        self.n_features_in_ = len(names)
        self._positions = list(range(len(names))) if from_file else table.positions
        self.__dict__.pop("feature_names_in_", None)
        if from_file or _has_text_names(X):
            self.feature_names_in_ = np.array(names, object)
        return self

    def training_table(
        self, X: Any, y: Any = None, sample_weight: Any = None, groups: Any = None, time: Any = None
    ) -> TrainingTable:
        """Return the arguments of `fit` as the table that it would learn from, all in memory."""
        if isinstance(X, str | os.PathLike):
            return self._open(X, y, sample_weight, groups, time).read()
        if is_lazy(X) or isinstance(X, Source):
            raise PolycarveError(
                "This needs the rows in memory, and X is read a part at a time. Pass a sample."
            )
        params = self.get_params(deep=False)
        return training_table(X, y, sample_weight, groups, time, self._task, params)

    def unfitted_copy(self, like: PolytopeNet | None = None) -> Self:
        """Return a copy whose nets, on other rows, speak of the same positive class as `like`."""
        return clone(self)

    def _read(self, X: Any, y: Any, weights: Any, groups: Any, time: Any) -> Any:
        """Return a `TrainingTable`, or a `LongTable` for rows that are read a part at a time."""
        if isinstance(X, Source):
            if any(given is not None for given in (y, weights, groups, time)):
                raise PolycarveError("A scanned table holds its own target. Pass it alone.")
            if bool(X.classes) != (self._task == "classification"):
                raise PolycarveError(f"The table was not read for {self._task}. Set its task.")
            return X
        if is_lazy(X):
            from polycarve.large.lazy import scan_collection

            sides = table_options(self.get_params(deep=False), self._task, groups, time)
            return scan_collection(X, y, weights, *sides, self.verbose)
        if isinstance(X, str | os.PathLike):
            from polycarve.large.source import LONG, scan_table

            source = self._open(X, y, weights, groups, time)
            if source.estimate_rows() < LONG:
                return source.read()
            return scan_table(source, n_jobs=self.n_jobs, verbose=self.verbose)
        return self.training_table(X, y, weights, groups, time)

    def _open(self, path: Any, y: Any, weights: Any, groups: Any, time: Any) -> Any:
        from polycarve.files.training import open_table

        options, *arrays = table_options(self.get_params(deep=False), self._task, groups, time)
        if not all(isinstance(name, str | None) for name in (y, weights, *arrays)):
            raise PolycarveError(
                "For a file, y, sample_weight, groups and time must be names of its columns."
            )
        return open_table(path, **{**asdict(options), "target": y, "weight": weights})

    def _answer(self, method: Callable[[Any], np.ndarray], X: Any, names: Any) -> Any:
        """Call a method of the net. `names` are those of a lazy series or of a frame's columns."""
        if len(self._positions) < self.n_features_in_:
            method = partial(_on_features, method, self._positions, self.n_features_in_)
        if not is_lazy(X):
            return method(X)
        from polycarve.large.lazy import lazily

        return lazily(method, X, names)

    def apply(self, X: Any) -> Any:
        """Say which rule decided each row. See `PolytopeNet.apply`."""
        check_is_fitted(self)
        numbers = range(1, len(self.net_.regions) + 1)
        return self._answer(self.net_.apply, X, "rule" if self.net_.is_ordered else numbers)

    def _measure(self, name: str, X: Any, y: Any, sample_weight: Any) -> float:
        """Return a measure of a Dask collection, in one pass."""
        check_is_fitted(self)
        return float(getattr(evaluate(self.net_, X, y, sample_weight), name))

    @property
    def feature_importances_(self) -> np.ndarray:
        """Each column's share of the spread of the points. A column that was left out has 0."""
        check_is_fitted(self)
        shares = np.zeros(self.n_features_in_)
        shares[self._positions] = self.net_.feature_importances_
        return shares

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "net_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.sparse = inputs.string = True
        return tags


def _learn(source: Source, params: Mapping[str, Any], pool: ThreadPool) -> Fit:
    seed = params["random_state"]
    seed = seed if isinstance(seed, Integral) else check_random_state(seed).randint(2**31)

    def within(max_size: int | None) -> Fit:
        options = resolve({**params, "max_size": max_size}, source, int(seed) % 2**32)
        return learn(source.for_fit(options.columns, pool), options, pool)

    if params["max_bytes"] is None:
        return within(params["max_size"])
    from polycarve.export.c.budget import fit_within_bytes

    resolve(params, source, 0)  # the search below would pass over a bad max_size
    return fit_within_bytes(within, params["max_bytes"], params["max_size"])


def _signs_by_name(given: Any, names: list[str], table: Any) -> dict[str, Any]:
    """Return `monotonic_cst` as a dict. A column that was left out already obeys it."""
    if given is not None and not isinstance(given, Mapping):
        if np.shape(given) != (len(names),):
            raise PolycarveError(
                f"monotonic_cst needs one entry for each of the {len(names)} columns, or a dict."
            )
        given = dict(zip(names, given, strict=True))
    left_out = set(names).difference(column.name for column in table.columns) if given else ()
    return {name: sign for name, sign in (given or {}).items() if name not in left_out}


def _note_opposite_signs(net: PolytopeNet, signs: Mapping[str, Any]) -> None:
    """Say which class the signs speak of, where the net's points speak of the other one."""
    if len(net.classes) == 2 and net.positive == 0:
        note_each(directions_in_words(signs, net.classes[1]))


def directions_in_words(signs: Mapping[Any, Any], label: Level | None) -> list[str]:
    """Return a sentence for each monotonic sign. `label` is None for a number."""
    what = "the prediction" if label is None else f"the probability of {format_level(label)}"
    return [
        f"A higher {name} never {'lowers' if sign > 0 else 'raises'} {what}."
        for name, sign in signs.items()
        if sign
    ]


def _has_text_names(X: Any) -> bool:
    names = list(getattr(X, "column_names", getattr(X, "columns", ())))  # the first is Arrow's
    return bool(names) and all(isinstance(name, str) for name in names)


def _on_features(
    method: Callable[[Any], np.ndarray], positions: list[int], width: int, X: Any
) -> np.ndarray:
    """Call a method, without any columns of an array that the fit left out."""
    is_whole_array = isinstance(X, np.ndarray) and X.shape[1:] == (width,)
    return method(X[:, positions] if is_whole_array else X)
