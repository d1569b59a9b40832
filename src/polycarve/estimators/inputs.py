"""Checks what `fit` is given, and makes a table of it."""

import sys
from typing import Any

import numpy as np
from sklearn.utils.validation import column_or_1d

from polycarve.errors import PolycarveError
from polycarve.learn.data.table import Table
from polycarve.model.arguments import check_labels, row_weights
from polycarve.model.net import PolytopeNet
from polycarve.tables.encode import encode_labels, label_frame
from polycarve.tables.frames import as_frame
from polycarve.tables.infer import infer_classes, infer_columns


def is_lazy(X: object) -> bool:
    """Say whether `X` is a Dask collection, without importing Dask."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)


def training_table(X: Any, y: Any, sample_weight: Any) -> Table:
    """Return the rows that have weight, with their schema."""
    frame, y = as_frame(X), y.compute() if is_lazy(y) else y
    if not hasattr(y, "to_frame") and np.asarray(y).ndim != 1:
        y = column_or_1d(y, warn=True)
    target = label_frame(y)
    check_labels(target.rows, frame.rows)
    weights = row_weights(sample_weight, frame.rows)
    if not weights.all():
        kept = np.flatnonzero(weights)
        if not len(kept):
            raise PolycarveError("Every weight is zero, so no row is left. Give some rows weight.")
        frame, target, weights = frame.take(kept), target.take(kept), weights[kept]
    columns = infer_columns(frame, None if sample_weight is None else weights)
    classes, labels = infer_classes(target)
    return Table(columns, classes, frame, labels, weights)


def original_classes(net: PolytopeNet, y: Any) -> np.ndarray:
    """Return the net's classes in the type that `y` has them, such as dates or bytes."""
    if not isinstance(net.classes[0], str):
        return net.classes_
    y = y.compute() if is_lazy(y) else y
    head = label_frame(y).take(slice(1)).data
    if isinstance(np.asarray(head).flat[0], str):
        return net.classes_
    labels = np.asarray(y).ravel()
    places, rows = np.unique(encode_labels(net.classes, y), return_index=True)
    return labels[rows[places >= 0]]
