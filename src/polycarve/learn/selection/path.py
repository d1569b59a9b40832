"""The best candidate at each size, as the estimator shows it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

from polycarve.learn.data.matrix import TrainingMatrix
from polycarve.learn.family import Candidate
from polycarve.learn.options import Options, fixed_size
from polycarve.learn.selection.choose import row_costs
from polycarve.learn.starting_rules import after_fixed
from polycarve.model.net import PolytopeNet


@dataclass(frozen=True)
class PathEntry:
    """The held-out scores at one size.

    Attributes
    ----------
    size : int
    error : float
        The share of wrong labels, weighted by their costs if there is a `threshold`. For a
        number, the root mean squared error.
    loss : float
        The log-loss, or for a number the mean squared error.
    """

    size: int
    error: float
    loss: float
    _make_net: Callable[[], PolytopeNet] = field(repr=False, compare=False)

    @property
    def log_loss(self) -> float:
        """A classifier's `loss`."""
        return self.loss

    @cached_property
    def net(self) -> PolytopeNet:
        """The net of this size, fitted without one fold of the rows."""
        return self._make_net()


def _whole_net(make_net: Callable[[], PolytopeNet], fixed: PolytopeNet | None) -> PolytopeNet:
    return after_fixed(fixed, make_net())


def size_path(
    candidates: Sequence[Candidate], matrix: TrainingMatrix, options: Options
) -> list[PathEntry]:
    """Return an entry for each size that some candidate has, the smallest first."""
    best: dict[int, Candidate] = {}
    for candidate in sorted(candidates, key=lambda c: (c.size, matrix.mean(row_costs(c, options)))):
        best.setdefault(candidate.size, candidate)
    path = []
    for size, candidate in best.items():
        loss = matrix.mean(candidate.losses)
        error = matrix.mean(candidate.errors) if matrix.n_classes else loss**0.5
        make_net = partial(_whole_net, candidate.make_net, options.fixed)
        path.append(PathEntry(size + fixed_size(options.fixed), error, loss, make_net))
    return path
