"""Classifiers that are trained through softened thresholds, and predict with hard ones."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np

from polycarve.circuits.classifier import CircuitClassifier
from polycarve.circuits.threshold import ThresholdNet, dense_planes, from_committee
from polycarve.circuits.training import Draft, gate_layer, layered, random_layer, train
from polycarve.errors import PolycarveError, check_choice
from polycarve.model.arguments import whole_number
from polycarve.model.net import PolytopeNet
from polycarve.model.outcomes import constants
from polycarve.model.parts import Region
from polycarve.model.terms import Condition
from polycarve.tables.schema import Column


class _Descending(CircuitClassifier):
    learning_rate: float
    sharpness: float
    harden: bool
    max_epochs: int
    net_: Any

    def _outputs(self) -> int:
        return len(self.classes_) if len(self.classes_) > 2 else 1

    def _descend(
        self, drafts: list[Draft], X: np.ndarray, labels: np.ndarray, rng: np.random.Generator
    ) -> ThresholdNet:
        for name in ("learning_rate", "sharpness"):
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) <= 1e6):
                raise PolycarveError(f"{name} must be above 0 and at most 1e6, got {value!r}.")
        epochs = whole_number("max_epochs", self.max_epochs, 1)
        settings = self.learning_rate, self.sharpness, self.harden, epochs
        trained = train(drafts, X, labels, *settings, rng)
        self.errors_, self.n_iter_ = trained.errors, len(trained.errors)
        self.loss_curve_, self.cpu_time_ = trained.losses.tolist(), trained.seconds
        return ThresholdNet(trained.layers, "sign", self._levels(), self._input_names())

    def predict(self, X: Any) -> np.ndarray:
        """Return the hard net's label for each row, shape (rows,)."""
        rows = self._rows(X)
        index = self.net_.predict_index(rows)
        return self.classes_.take(index, mode="clip")  # with one class, "fires" has no label


class BackpropClassifier(_Descending):
    """Layers of threshold units, trained by gradient descent through softened thresholds.

    Training stops when the hard net makes no training error. Otherwise the hard net with the
    fewest errors is kept.

    Parameters
    ----------
    layers : sequence of int
        The units in each hidden layer. The output layer follows: one unit for two classes,
        else one a class, and the greatest sum wins.
    gates : {"free", "partly", "fixed"}
        "fixed" trains only the first layer: the output is OR, the layer before it AND, and so on
        in turn, each gate over an equal share of the layer below. So `layers=(12, 3)` is three
        regions of four planes. "partly" fixes only the OR. "free" trains every weight.
    start : {"auto", "gates", "random"}
        Where the freed layers begin. "auto" is "gates" for "partly", and "random" for "free".
    learning_rate : float
        Adam's step, on standardised columns.
    sharpness : float
        The softened thresholds' slope at the start. It grows fourfold over `max_epochs`.
    harden : bool
        Blend the forward signals from soft to hard over the first half of `max_epochs`, and let
        the step fall to a tenth, so that free layers cannot rely on half-open units. If False,
        the descent follows the exact gradient of the softened net at a constant step.
    max_epochs : int
    random_state : int, RandomState or None

    Attributes
    ----------
    net_ : ThresholdNet
        In the -1/+1 convention and the user's own units.
    classes_ : ndarray
    errors_ : ndarray of shape (n_iter_,)
        The hard net's count of training errors after each epoch.
    loss_curve_ : list of float
        The softened net's mean loss over each epoch's batches, as in scikit-learn's
        `MLPClassifier`. It can rise while the signals harden.
    n_iter_ : int
    cpu_time_ : float
        The seconds spent in the descent. A process's first fit also loads or compiles it.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> BackpropClassifier(layers=(8, 4), gates="fixed").fit(X, y).net_.predict(X).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        layers: Sequence[int] = (32, 8),
        *,
        gates: str = "free",
        start: str = "auto",
        learning_rate: float = 0.03,
        sharpness: float = 1.0,
        harden: bool = True,
        max_epochs: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.layers = layers
        self.gates = gates
        self.start = start
        self.learning_rate = learning_rate
        self.sharpness = sharpness
        self.harden = harden
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a numeric table of shape (rows, columns) and its labels."""
        check_choice("gates setting", self.gates, ("free", "partly", "fixed"))
        check_choice("start", self.start, ("auto", "gates", "random"))
        if np.ndim(np.array(self.layers, object)) != 1:
            raise PolycarveError(f"layers must list widths, as (12, 3) does, got {self.layers!r}.")
        hidden = [whole_number(f"layers[{k}]", width) for k, width in enumerate(self.layers)]
        X, labels, rng = self._begin_fit(X, y)
        outputs = self._outputs()
        if outputs > (hidden[-1] if hidden else 1) and (self.gates != "free" or not hidden):
            raise PolycarveError(
                f"{outputs} classes need a last hidden layer, and under a fixed OR one with a "
                f"unit for each class. Give layers such as ({4 * outputs}, {outputs})."
            )
        start = self.start
        if start == "auto":
            start = "random" if self.gates == "free" else "gates"
        drafts = layered([X.shape[1], *hidden, outputs], self.gates, start, rng)
        self.net_ = self._descend(drafts, X, labels, rng)
        return self


class CommitteeClassifier(_Descending):
    """Two layers: planes, and a majority vote.

    With two classes, the second wins when more than half of the planes fire. With more, each
    class has a committee, and the one with the most votes wins; the earlier on a tie.

    Parameters
    ----------
    planes : int
        The planes in a committee.
    learning_rate, sharpness, harden, max_epochs, random_state
        As for `BackpropClassifier`.

    Attributes
    ----------
    net_ : PolytopeNet
        A `vote` net with one plane a region, which prints, plots and exports as any other.
    circuit_ : ThresholdNet
        The same as two layers of units.
    classes_, errors_, loss_curve_, n_iter_, cpu_time_
        As for `BackpropClassifier`.

    Examples
    --------
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    >>> CommitteeClassifier().fit(X, y).predict(X).tolist()
    [0, 1, 1, 0]
    """

    def __init__(
        self,
        planes: int = 7,
        *,
        learning_rate: float = 0.03,
        sharpness: float = 1.0,
        harden: bool = True,
        max_epochs: int = 500,
        random_state: Any = 0,
    ) -> None:
        self.planes = planes
        self.learning_rate = learning_rate
        self.sharpness = sharpness
        self.harden = harden
        self.max_epochs = max_epochs
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Train on a numeric table of shape (rows, columns) and its labels."""
        members = whole_number("planes", self.planes, 1)
        X, labels, rng = self._begin_fit(X, y)
        outputs, count = self._outputs(), len(self.classes_)
        drafts = [
            Draft(random_layer(members * outputs, X.shape[1], rng), True),
            Draft(gate_layer(outputs, members * outputs, "majority"), False),
        ]
        first = self._descend(drafts, X, labels, rng).layers[0]
        planes = dense_planes(first.weights, first.biases) if count > 1 else ()
        point = np.eye(count, dtype=int)
        regions = tuple(
            Region((Condition(p),), constants(point[p // members + (count == 2)]))
            for p in range(len(planes))
        )
        base = Region((), constants([members // 2] if count == 2 else []))
        columns = tuple(map(Column, self._input_names()))
        net = PolytopeNet(columns, self._levels(), planes, regions, base, "vote")
        self.net_ = net.recount(X, net.classes_.take(labels))
        self.circuit_ = from_committee(self.net_)
        return self
