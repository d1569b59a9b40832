"""`evaluate`, for a table in memory, in a file of any length, or on Dask."""

import os
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, Generic, NamedTuple, TypeVar

from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import Costs, class_costs
from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.rows import Counts, ScoredRows
from polycarve.evaluation.tally import Additive
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.notes import Findings

T = TypeVar("T")
Count = Callable[[PolytopeNet, ScoredRows, tuple[int, int]], T]  # the last is the rows' place


def evaluate(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    by: Any = None,
    costs: Costs | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> Evaluation:
    """Measure a model on a table: its ranking, calibration, cut-offs, groups and drift.

    Parameters
    ----------
    model : PolytopeNet or fitted estimator
    X : table of shape (rows, columns), or path
        A file, a folder of Parquet files or a Dask collection is read in one pass, a part at a
        time. For a file, `y`, `sample_weight` and `by` name its columns.
    y : array-like of shape (rows,), optional
        The true labels or numbers. Rows without one count only toward drift and acceptance.
        For a file, by default the column that the model was fitted on.
    sample_weight : array-like of shape (rows,), optional
        Weighs every figure.
    by : str or array-like of shape (rows,), optional
        A column of `X`, or each row's group. Every measure is also given for each group. Many
        different dates become months, quarters or years, and many numbers become bands.
    costs : dict or pair, optional
        The cost of mislabelling a row of each class, such as `{"bad": 5}`; others cost 1.
        For two classes, `(5, 1)` prices a missed positive row and a false alarm.
    scheduler : str, optional
        For a file, the address of a Dask scheduler whose workers read it.
    **options
        For a file, how to read it. See `read_table`.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from polycarve import parse_rules
    >>> net = parse_rules('"late" if debt > 5\\notherwise "paid"')
    >>> evaluate(net, [[7], [6], [2], [1]], ["late", "paid", "paid", "paid"]).accuracy
    0.75
    """
    net = as_net(model)
    each = class_costs(net, costs)
    counts = count_table(net, _counts, X, y, sample_weight, by, scheduler, options)
    return counts.evaluation(net, by, each)


def _counts(net: PolytopeNet, part: ScoredRows, place: object) -> Counts:
    return Counts.of(net, part)


def count_table(
    net: PolytopeNet,
    count: Count[T],
    X: Any,
    y: Any,
    sample_weight: Any,
    by: Any,
    scheduler: str | None,
    options: dict[str, Any],
) -> T:
    """Add up what `count` makes of each part of a table. The rest is as for `evaluate`."""
    work = partial(_count_part, net, count)
    if isinstance(X, str | os.PathLike):
        options = {"target": y, "weight": sample_weight, "by": by} | options
        total = _count_file(net, work, X, scheduler, options)
    elif options or scheduler:
        given = next(iter(options), "scheduler")
        raise PolycarveError(f"{given}= says how to read a file, and X is no path. Leave it out.")
    elif is_lazy(X):
        total = _count_collection(work, X, y, sample_weight, by)
    else:
        total = work(_Given(X, y, sample_weight, by, Findings()), (0, 0))
    total.findings.report()
    return total.counts


def is_lazy(X: object) -> bool:
    """Say whether `X` is a Dask collection, without importing Dask."""
    return "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X)


class _Given(NamedTuple):
    """Some rows of a stream, as `evaluate` takes them."""

    X: Any
    y: Any
    weights: Any
    by: Any
    findings: Findings


@dataclass(frozen=True)
class _Total(Additive, Generic[T]):
    counts: T
    findings: Findings


def _count_part(
    net: PolytopeNet, count: Count[T], given: _Given, place: tuple[int, int]
) -> _Total[T]:
    part = ScoredRows.of(net, given.X, given.y, given.weights, given.by)
    return _Total(count(net, part, place), given.findings)


def _file_rows(part: Any) -> Iterator[_Given]:
    for table in part.read():
        yield _Given(table.features, table.labels, table.weights, table.by, table.findings)


def _count_file(
    net: PolytopeNet,
    work: Callable[..., T],
    path: str | os.PathLike[str],
    scheduler: str | None,
    options: dict[str, Any],
) -> T:
    from polycarve.files.matching import ModelSource
    from polycarve.files.options import FileOptions
    from polycarve.large.cluster import file_parts
    from polycarve.learn.pool import ThreadPool

    if not all(isinstance(options[name], str | None) for name in ("target", "weight", "by")):
        raise PolycarveError("For a file, y, sample_weight and by must be names of its columns.")
    pieces = ModelSource(path, net, FileOptions(**options), "partial").stream().parts()
    with ThreadPool(1, "auto") as pool:
        return file_parts(pieces, scheduler, read=_file_rows).fold("scoring", work, add, pool.say)


def _partition_rows(name: str | None, piece: tuple[Any, ...]) -> Iterator[_Given]:
    X, y, weights, by = piece
    yield _Given(X, y, weights, by if name is None else name, Findings())


def _count_collection(work: Callable[..., T], X: Any, y: Any, sample_weight: Any, by: Any) -> T:
    from polycarve.large.cluster import OnDask
    from polycarve.large.lazy import aligned_partitions

    name = by if isinstance(by, str) else None
    pieces = aligned_partitions(X, y=y, sample_weight=sample_weight, by=None if name else by)
    return OnDask(pieces, partial(_partition_rows, name)).fold("scoring", work, add, lambda _: None)
