"""What the learner asks of a family of models, and what it gets back.

To add a family, write a subclass of `Family` and list it in `families/__init__.py`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.options import Options
from polycarve.learn.pool import ThreadPool
from polycarve.model.net import PolytopeNet


@dataclass(frozen=True, eq=False)
class Candidate:
    """A family's model of one size, with its results on held-out rows.

    `losses` and `errors` have shape (rows,), in the training matrix's order, so that candidates
    can be compared row for row. They are NaN for the rows that the family never held out.

    Attributes
    ----------
    size : int
        That of the net from `make_net`.
    losses : ndarray
        Each row's log-loss in nats, or its squared error in the target's units.
    errors : ndarray
        0 where a row's label is right, and otherwise `Options.error_costs` of its class.
        For a number, the squared error again.
    make_net : callable
        Builds the net that was fitted on one fold, without the fixed rules. The estimator keeps
        this, so it must not refer to the training rows.
    state : any
        Whatever the family needs to carry on from here in `refit`.
    predictions : ndarray or None
        For a number, what each fold's model predicts for every row, held out or not, shape
        (folds that were run, rows). The intervals are fitted to these.
    """

    family: "Family"
    size: int
    losses: np.ndarray
    errors: np.ndarray
    make_net: Callable[[], PolytopeNet]
    state: Any = None
    predictions: np.ndarray | None = None


class Family(ABC):
    """One kind of model, and the search for it. It keeps no state between calls."""

    @abstractmethod
    def suits(self, matrix: TrainingMatrix, options: Options) -> bool:
        """Say whether the options allow this kind of model, and it is worth trying on the rows."""

    @abstractmethod
    def search(
        self,
        matrix: TrainingMatrix,
        options: Options,
        pool: ThreadPool,
        rivals: Sequence[Candidate],
    ) -> list[Candidate]:
        """Return candidates of rising size, up to `options.max_size`, scored on `matrix.folds`.

        `rivals` are the candidates of the earlier families. A search may stop once it is too far
        behind them to be chosen.
        """

    @abstractmethod
    def refit(
        self, candidate: Candidate, matrix: TrainingMatrix, options: Options, pool: ThreadPool
    ) -> PolytopeNet:
        """Return the candidate fitted on all rows and rounded, without the fixed rules.

        The matrix has the features of the search, but for a long table it has other rows.
        """

    def recount(
        self, candidate: Candidate, net: PolytopeNet, counts: np.ndarray, options: Options
    ) -> PolytopeNet:
        """Return the net with any outcomes that are better counted on the whole table.

        `counts` has each rule's weight of each class, shape (regions + 1, classes).
        """
        return net
