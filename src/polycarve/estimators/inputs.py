"""Checks what `fit` is given, and makes a table of it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from polycarve.errors import PolycarveError
from polycarve.large.scoring import is_lazy
from polycarve.model.net import PolytopeNet
from polycarve.tables.encode import encode_labels, label_frame
from polycarve.tables.frames import Frame, as_frame
from polycarve.tables.options import ESTIMATOR_OPTIONS, TableOptions
from polycarve.tables.training import TrainingTable, prepare_table


def table_options(
    params: Mapping[str, Any], task: str | None, groups: Any = None, time: Any = None
) -> tuple[TableOptions, Any, Any]:
    """Return an estimator's options for its table, and the groups and times that are arrays.

    Either may instead name a column, and so become an option. `groups=False` is "none".
    """
    groups = "none" if groups is False else groups
    options = TableOptions(
        **{name: params[name] for name in ESTIMATOR_OPTIONS if params.get(name) is not None},
        task=task,
        group=groups if isinstance(groups, str) else None,
        time=time if isinstance(time, str) else None,
    )
    return options, None if options.group else groups, None if options.time else time


def training_table(
    X: Any,
    y: Any,
    sample_weight: Any = None,
    groups: Any = None,
    time: Any = None,
    task: str | None = "classification",
    params: Mapping[str, Any] | None = None,
) -> TrainingTable:
    """Return the arguments of `fit` as a table. `params` are the estimator's."""
    if isinstance(X, TrainingTable):
        if any(given is not None for given in (y, sample_weight, groups, time)):
            raise PolycarveError("A TrainingTable holds its own target and weights. Pass it alone.")
        if task not in (None, X.task):
            raise PolycarveError(f"The table was read for {X.task}. Use an estimator for that.")
        return X
    options, groups, time = table_options(params or {}, task, groups, time)
    y, groups, time = (given.compute() if is_lazy(given) else given for given in (y, groups, time))
    if y is not None and not (hasattr(y, "to_frame") or isinstance(y, Frame)):
        y = y if np.asarray(y).ndim == 1 else column_or_1d(y, warn=True)
    return prepare_table(as_frame(X), options, y, sample_weight, groups, time)


def original_classes(net: PolytopeNet, y: Any) -> np.ndarray:
    """Return the net's classes in the type that `y` has them, such as dates or bytes."""
    if y is None or not isinstance(net.classes[0], str):
        return net.classes_
    y = y.compute() if is_lazy(y) else y
    if isinstance(np.asarray(label_frame(y).head.data).flat[0], str):
        return net.classes_
    labels = np.asarray(y).ravel()
    places, rows = np.unique(encode_labels(net.classes, y), return_index=True)
    found = labels[rows[places >= 0]]
    return net.classes_ if isinstance(found[0], str) else found
