"""Parallel neurons give each row a code; a table gives each code a class."""

from typing import Any, Self, cast

import numpy as np

from polycarve.circuits.classifier import CircuitClassifier
from polycarve.circuits.purity import choose_planes, count_classes
from polycarve.circuits.threshold import ThresholdNet
from polycarve.errors import PolycarveError
from polycarve.model.arguments import whole_number

_CHUNK_CELLS = 2**22


class CellClassifier(CircuitClassifier):
    """Planes cut space into cells, and each cell takes the class of most of its training rows.

    A code that no training row had takes the rows of the seen codes that differ from it in the
    fewest planes. A tie between classes goes to the earlier one.

    Parameters
    ----------
    planes : int, (weights, biases) or ThresholdNet
        The most planes to choose, each in turn the one that leaves the cells purest; or the
        planes themselves, with weights of shape (planes, columns); or a net's first layer.
    random_state : int, RandomState or None

    Attributes
    ----------
    net_ : ThresholdNet
        The planes, as one layer of 0/1 units.
    codes_ : ndarray of shape (cells, planes)
        The codes seen in training.
    counts_ : ndarray of shape (cells, classes)
        The training rows of each class in each of those cells.
    table_ : dict
        The label of each seen code, by the code as a tuple.
    classes_ : ndarray

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> CellClassifier(([[1, 1], [1, 1]], [-0.5, -1.5])).fit(X, y).table_
    {(0, 0): 0, (1, 0): 1, (1, 1): 0}
    """

    def __init__(self, planes: Any = 8, *, random_state: Any = 0) -> None:
        self.planes = planes
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Fill the table from a numeric table of shape (rows, columns) and its labels."""
        X, labels, rng = self._begin_fit(X, y)
        if isinstance(self.planes, ThresholdNet):
            layer = self.planes.layers[0]
        elif isinstance(self.planes, tuple | list):
            layer = ThresholdNet(cast(Any, [self.planes])).layers[0]
        else:
            layer = choose_planes(X, labels, whole_number("planes", self.planes, 1), rng)
        if layer.inputs != X.shape[1]:
            raise PolycarveError(
                f"The planes have {layer.inputs} weights each, but X has {X.shape[1]} columns. "
                "Give one weight for each column."
            )
        self.net_ = ThresholdNet([layer], input_names=self._input_names())
        self.codes_, cell = _distinct(self.net_.outputs(X))
        self.counts_ = count_classes(cell, labels, len(self.classes_))
        winners = self.classes_[self.counts_.argmax(axis=1)].tolist()
        self.table_ = dict(zip(map(tuple, self.codes_.tolist()), winners, strict=True))
        return self

    def codes(self, X: Any) -> np.ndarray:
        """Return each row's code, shape (rows, planes)."""
        rows = self._rows(X)
        return self.net_.outputs(rows)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the classes' shares in each row's cell, shape (rows, classes)."""
        asked = self.codes(X)
        seen = len(self.codes_)
        codes, cell = _distinct(np.concatenate([self.codes_, asked]))
        counts = np.zeros((len(codes), len(self.classes_)))
        counts[cell[:seen]] = self.counts_
        unseen = np.flatnonzero(~counts.any(axis=1))
        signs = 2.0 * self.codes_.T - 1
        for rows in np.array_split(unseen, len(unseen) * seen // _CHUNK_CELLS + 1):
            agreement = (2.0 * codes[rows] - 1) @ signs
            nearest = agreement == agreement.max(axis=1, keepdims=True)
            counts[rows] = nearest @ self.counts_.astype(float)
        return (counts / counts.sum(axis=1, keepdims=True))[cell[seen:]]

    def predict(self, X: Any) -> np.ndarray:
        """Return each row's label, shape (rows,)."""
        index = self.predict_proba(X).argmax(axis=1)
        return self.classes_[index]


def _distinct(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct codes in order, and each row's position among them."""
    packed = np.packbits(np.pad(codes > 0, ((0, 0), (0, 1))), axis=1)  # padded for no planes
    keys = np.ascontiguousarray(packed).view(f"V{packed.shape[1]}").ravel()
    _, first, position = np.unique(keys, return_index=True, return_inverse=True)
    return codes[first], position
