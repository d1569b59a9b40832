"""`evaluate`, for a table in memory, in a file of any length, or on Dask."""

import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from operator import add
from typing import Any, NamedTuple

from polycarve.errors import PolycarveError
from polycarve.evaluation.costs import Costs, class_costs
from polycarve.evaluation.results import Evaluation
from polycarve.evaluation.rows import Counts, by_column, evaluate_rows
from polycarve.evaluation.tally import Additive
from polycarve.model.net import PolytopeNet, as_net
from polycarve.tables.notes import Findings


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
    if isinstance(X, str | os.PathLike):
        options = {"target": y, "weight": sample_weight, "by": by} | options
        counted, name = _count_file(net, X, scheduler, options), options["by"]
    elif options or scheduler:
        given = next(iter(options), "scheduler")
        raise PolycarveError(f"{given}= says how to read a file, and X is no path. Leave it out.")
    elif "dask" in sys.modules and sys.modules["dask"].is_dask_collection(X):
        counted = _count_collection(net, X, y, sample_weight, by)
        name = by if isinstance(by, str) else "group"
    else:
        return evaluate_rows(net, X, y, sample_weight, by=by, costs=costs)
    counted.findings.report()
    return counted.counts.evaluation(net, name, each)


class _Rows(NamedTuple):
    """Some rows of a stream, as `evaluate` takes them."""

    X: Any
    y: Any
    weights: Any
    by: Any
    findings: Findings


@dataclass(frozen=True)
class _Counted(Additive):
    counts: Counts
    findings: Findings


def _count(net: PolytopeNet, rows: _Rows, place: object) -> _Counted:
    _, groups = by_column(rows.X, rows.by)
    return _Counted(Counts.of(net, rows.X, rows.y, rows.weights, groups), rows.findings)


def _file_rows(part: Any) -> Iterator[_Rows]:
    for table in part.read():
        yield _Rows(table.features, table.labels, table.weights, table.by, table.findings)


def _count_file(
    net: PolytopeNet, path: str | os.PathLike[str], scheduler: str | None, options: dict[str, Any]
) -> _Counted:
    from polycarve.files.matching import ModelSource
    from polycarve.files.options import FileOptions
    from polycarve.large.cluster import file_parts
    from polycarve.learn.pool import ThreadPool

    if not all(isinstance(options[name], str | None) for name in ("target", "weight", "by")):
        raise PolycarveError("For a file, y, sample_weight and by must be names of its columns.")
    pieces = ModelSource(path, net, FileOptions(**options), "partial").stream().parts()
    with ThreadPool(1, "auto") as pool:
        parts = file_parts(pieces, scheduler, read=_file_rows)
        return parts.fold("scoring", partial(_count, net), add, pool.say)


def _partition_rows(name: str | None, piece: tuple[Any, ...]) -> Iterator[_Rows]:
    X, y, weights, by = piece
    yield _Rows(X, y, weights, by if name is None else name, Findings())


def _count_collection(net: PolytopeNet, X: Any, y: Any, sample_weight: Any, by: Any) -> _Counted:
    from polycarve.large.cluster import OnDask
    from polycarve.large.lazy import aligned_partitions

    name = by if isinstance(by, str) else None
    pieces = aligned_partitions(X, y=y, sample_weight=sample_weight, by=None if name else by)
    parts = OnDask(pieces, partial(_partition_rows, name))
    return parts.fold("scoring", partial(_count, net), add, lambda _: None)
