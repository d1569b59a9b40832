"""Read a table for a model, whose schema decides the columns and their types."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from polycarve.errors import PolycarveError, suggest
from polycarve.files.formats.opening import open_source
from polycarve.files.model_table import ModelPlan, ModelTable
from polycarve.files.options import FileOptions
from polycarve.files.source import Chunk
from polycarve.files.stream import TableStream
from polycarve.model.parts import Structure
from polycarve.tables.cells.words import gist
from polycarve.tables.frames import Frame
from polycarve.tables.names import is_unnamed
from polycarve.tables.notes import Findings, listed, note, note_each
from polycarve.tables.plan import Planned
from polycarve.tables.reading import Reading, as_number, as_trained, choose_reading
from polycarve.tables.schema import Column
from polycarve.tables.target import as_amount

Labels = Literal["no", "optional", "partial", "required"]
_POSITION = re.compile(r"x(\d+)")


class ModelSource:
    """An open table for a model. Call either `read()` or `stream()`.

    The labels come from `options.target`, or else from the column that the model was trained on.
    Rows with no label are left out, unless `labels` is "partial". With that or "optional", the
    table may have no such column.
    `carry` names columns to pass through as they are; True means all of them.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        net: Structure,
        options: FileOptions,
        labels: Labels = "no",
        carry: Sequence[str] | bool = (),
    ) -> None:
        self._net, self._options, self._labels = net, options, labels
        self._trained = net.training.target if net.training else None
        self._source = source = open_source(path, options, [c.name for c in net.columns])
        names = source.names
        self._position = {name: j for j, name in enumerate(names.all)}
        self._weight = names.find(options.weight, "--weight") if options.weight else None
        if labels != "no":
            self._weight = self._weight or source.weight
        self._by = names.find(options.by, "--by") if options.by else None
        carried = names.find_all(carry, "--keep") if isinstance(carry, Sequence) else []
        self._carried = tuple(names.all if carry is True else carried)
        self._target: str | None = None
        self._columns = self._by_name() if source.header else self._by_position()
        if labels != "no":
            self._target = self._find_target()
        used = [*filter(None, (*self._columns, self._target, self._weight, self._by))]
        names.check_single(used)
        # A number that a file leaves in doubt, such as 1.234, is read as it was in training.
        origin = source.origin
        marks = (None, origin.decimal) if origin.guessed_decimal else (None, ".", ",")
        numbers = {
            name
            for column, name in zip(net.columns, self._columns, strict=True)
            if column.kind == "number" and column.spelling.decimal in marks
        }
        numbers |= {self._weight, None if net.classes else self._target}
        numbers |= {self._by}.difference(self._columns)
        source.keep_text({*used, *self._carried} - numbers.difference(self._carried))

    def _by_name(self) -> list[str | None]:
        source, columns = self._source, self._net.columns
        exact = {column.name for column in columns if column.name in source.names}
        found: list[str | None] = []
        for column in columns:
            near = source.names.matches(column.name)
            if not near and (position := _POSITION.fullmatch(column.name)):
                near = source.names.matches(position[1])  # as pandas saves an array
            near = [name for name in near if name == column.name or name not in exact]
            if len(near) > 1:
                raise PolycarveError(
                    f"The model's column {column.name!r} matches several of {source.name}: "
                    f"{listed(near)}. Spell one of them as the model does."
                )
            found.append(near[0] if near else None)
        claims = Counter(found)
        found = [name if claims[name] == 1 else None for name in found]
        absent = [c.name for c, name in zip(columns, found, strict=True) if name is None]
        if source.sparse:
            absent = [name for name in absent if not _POSITION.fullmatch(name)]
        if not absent:
            return found
        named = [name for name in source.names.all if not is_unnamed(name)]
        from_array = all(column.name == f"x{j}" for j, column in enumerate(columns))
        if from_array and len(absent) == len(columns) == len(named):
            note(f"The model's columns have no names, so those of {source.name} count in order.")
            return list(named)
        hint = suggest(absent[0], set(named).difference(found))
        raise PolycarveError(
            f"{source.name} lacks the model's column{'s' * (len(absent) > 1)} {listed(absent)}. "
            + (f"{hint} " if hint.startswith("Did") else "")
            + "Add or rename it, or check --header-row and --separator."
        )

    def _by_position(self) -> list[str | None]:
        """Match a file without a header."""
        source, columns = self._source, self._net.columns
        names = [name for name in source.names.all if not is_unnamed(name)]
        trained_so = all(_POSITION.fullmatch(c.name) for c in columns) and _POSITION.fullmatch(
            self._trained or ""
        )
        if trained_so and len(names) > len(columns):
            return self._by_name()
        if len(names) == len(columns) + 1:
            self._target = self._find_unnamed_target(names)
            names = [name for name in names if name != self._target]
        if len(names) != len(columns):
            raise PolycarveError(
                f"{source.name} has no header and {len(names)} columns, but the model reads "
                f"{len(columns)}: {listed(c.name for c in columns)}. "
                "Add a header, or pass --header-row."
            )
        besides = f", apart from the labels in {self._target}" if self._target else ""
        note(f"The columns of {source.name} are taken to be the model's, in order{besides}.")
        self._trained, self._target = self._target, None
        return list(names)

    def _find_target(self) -> str | None:
        source, given = self._source, self._options.target
        if given and (source.names.matches(given) or not source.sparse):
            return source.names.find(given, "--target")
        if self._trained and source.names.matches(self._trained):
            return source.names.find(self._trained, "--target")
        if source.target and source.target not in self._columns:
            return source.target
        if self._labels != "required":
            return None
        lacks = f"{source.name} has no column {self._trained!r}. " if self._trained else ""
        raise PolycarveError(f"{lacks}Name the column of targets with --target.")

    def read(self) -> ModelTable:
        """Return the whole table."""
        chunk = self._source.read()
        table = self._plan(chunk).apply(chunk)
        table.findings.report()
        if self._target and self._labels != "partial" and not table.features.height:
            raise PolycarveError(f"{self._source.name} has no labelled rows. Give some.")
        return table

    def stream(self) -> TableStream[ModelTable]:
        """Return the table in pieces. Its first rows show how it spells numbers and dates."""
        return TableStream(self._source, self._plan(next(self._source.chunks())).apply)

    def _plan(self, chunk: Chunk) -> ModelPlan:
        source, options = self._source, self._options
        frame, position = chunk.frame(source.origin), self._position
        features = []
        for j, (column, name) in enumerate(zip(self._net.columns, self._columns, strict=True)):
            if column.required and j not in self._net.required_columns:  # no rule reads it
                column = replace(column, required=False)
            if name is None:
                features.append(Planned(column.name, None, None))
                continue
            what = f"Cells of {name!r} with a level that the model has not seen"
            reading = as_trained(column, frame, position[name], options, what)
            features.append(Planned(column.name, position[name], reading))
        renamed = [
            f"{name} for {column.name}"
            for column, name in zip(self._net.columns, self._columns, strict=True)
            if source.header and name and gist(name) != gist(column.name)
        ]
        if renamed:
            note(f"Columns are matched despite their spelling: {listed(renamed)}.")
        note_each([said for _, _, reading, _ in features if reading for said in reading.notes])

        def planned(name: str | None, choose: Callable[..., Reading]) -> Planned | None:
            if name is None:
                return None
            return Planned(name, position[name], choose(frame, position[name], options))

        carried = self._carried
        if carried == tuple(source.names.all):  # all but what a spreadsheet padded
            blank = {c.name for c in chunk.cells if c.null_count() == len(c) and is_unnamed(c.name)}
            carried = tuple(name for name in carried if name not in blank)
        return ModelPlan(
            source.origin,
            tuple(features),
            planned(self._target, self._as_classes if self._net.classes else as_amount),
            planned(self._weight, as_number),
            planned(self._by, choose_reading),
            carried,
            keep_unlabelled=self._labels == "partial",
        )

    def _as_classes(self, frame: Frame, j: int, options: FileOptions) -> Reading:
        classes = Column(frame.names[j], "category", levels=self._net.classes)
        options = replace(options, case=options.case or "merge")  # as `encode_labels` does
        return as_trained(classes, frame, j, options, "Labels that are no class of the model")

    def _find_unnamed_target(self, names: list[str]) -> str | None:
        """Return the last or the first column of a file without a header, if it holds targets."""
        source = self._source
        if not self._net.classes:
            return names[-1]
        source.keep_text([names[0], names[-1]])
        frame = next(source.chunks()).frame(source.origin)
        for name in (names[-1], names[0]):
            j, findings = self._position[name], Findings()
            reading = self._as_classes(frame, j, self._options)
            if len(reading.read(frame, j, findings)[1]) == len(self._net.classes):
                return name
        return None
