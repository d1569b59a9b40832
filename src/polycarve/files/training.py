"""Read a file to learn from, whole or as a stream."""

import os
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.files.formats.opening import open_source
from polycarve.files.options import FileOptions
from polycarve.files.source import Chunk
from polycarve.files.stream import TableStream
from polycarve.tables.frames import Origin
from polycarve.tables.names import is_unnamed
from polycarve.tables.notes import listed, note
from polycarve.tables.plan import Batch, Plan
from polycarve.tables.planning import plan_table
from polycarve.tables.roles import Roles
from polycarve.tables.training import TrainingTable, note_leaks_in, prepare_table


@dataclass(frozen=True)
class TrainingStream(TableStream[Batch]):
    """A table to learn from, in batches that its `plan` reads."""

    plan: Plan


def _read_batch(plan: Plan, origin: Origin, chunk: Chunk) -> Batch:
    batch = plan.apply(chunk.frame(origin))
    return batch._replace(findings=chunk.findings + batch.findings)


class TrainingSource:
    """An open table to learn from. Opening it reads only its first rows.

    Look at `estimate_rows()`, and then call either `read()` or `stream()`.
    `path` is a file, a folder of Parquet files, or `-` for standard input.
    """

    def __init__(self, path: str | os.PathLike[str], options: FileOptions) -> None:
        expected = [options.target] if options.target else []
        self._source = source = open_source(path, options, expected)
        target = self._find_target(options.target)
        self._options = replace(options, target=target, weight=options.weight or source.weight)
        names = source.names.all
        roles = Roles(names, self._options, source.names)
        source.keep_text([target, *(names[j] for j in roles.categorical)])

    def _find_target(self, given: str | None) -> str:
        source = self._source
        if given and (source.names.matches(given) or not source.sparse):  # libsvm has one label
            return source.names.find(given, "--target")
        if source.target is None and source.header:
            raise PolycarveError(
                f"Name the column to predict with --target ({listed(source.names.all[::-1], 12)})."
            )
        target = source.target or [n for n in source.names.all if not is_unnamed(n)][-1]
        if not source.sparse:
            note(f"The labels are taken from column {target!r}. Pass --target for another.")
        return target

    def estimate_rows(self) -> int:
        """Return roughly the count of rows at once; for Parquet, exactly."""
        return self._source.estimate_rows()

    def read(self) -> TrainingTable:
        """Return the whole table, typed by all of its rows."""
        source = self._source
        chunk = source.read()
        chunk.findings.report()
        return prepare_table(chunk.frame(source.origin), self._options, names=source.names)

    def stream(self) -> TrainingStream:
        """Return the table in pieces, typed by a sample from all over it."""
        source = self._source
        chunk = source.sample()
        frame = chunk.frame(source.origin)
        plan = plan_table(frame, self._options, whole=False, names=source.names)
        levels = (f.name for f in plan.features if f.reading and f.reading.levels)
        source.keep_text(levels)
        read = partial(_read_batch, plan, source.origin)
        note_leaks_in(plan, read(chunk))
        return TrainingStream(source, read, plan)


def open_table(path: str | os.PathLike[str], **options: Any) -> TrainingSource:
    """Open a file to learn from, as `polycarve fit` does.

    It takes the options of `read_table`, and also `weight`, `group`, `time`, `task`, `special`
    and `ordered`. Pass its `read()` to an estimator's `fit`, or the table itself to `scan_table`.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "loans.csv")
    ...     _ = path.write_text("debt,outcome\\n1.5,paid\\n2.25,late\\n")
    ...     open_table(path, target="outcome").read().classes
    ('late', 'paid')
    """
    return TrainingSource(path, FileOptions(**options))
