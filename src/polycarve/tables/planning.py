"""Decide what each column of a training table is, and tell the user.

Every way of fitting goes through `plan_table`: arrays and frames, files, streams and Dask.
"""

from dataclasses import replace
from typing import Any

from polycarve.errors import PolycarveError
from polycarve.tables.cells.order import gaps_among_ranges
from polycarve.tables.encode import holds_words
from polycarve.tables.frames import Frame, as_frame, is_sparse, sample_rows
from polycarve.tables.identifiers import Grouping, grouping, why_not_number, why_not_text
from polycarve.tables.names import ColumnNames, is_unnamed
from polycarve.tables.notes import Findings, listed, note, note_each
from polycarve.tables.options import TableOptions
from polycarve.tables.plan import Plan, Planned, read_target, side_frame
from polycarve.tables.reading import Reading, as_category, as_number, choose_reading
from polycarve.tables.roles import Roles
from polycarve.tables.schema import MAX_COLUMNS, as_level
from polycarve.tables.special import find_codes
from polycarve.tables.target import as_amount, as_labels, find_task

_REMEDIES = {
    "identifiers": "--categorical or --numeric",
    "row numbers": "--numeric",
    "free text": "--categorical",
    "dates": "--numeric, or pass --dates",
    "no name": "--columns",
}
_EMPTY, _CONSTANT, _LONE = "no values", "one word throughout", "a value in one row only"
_LONE_ROWS = 50  # in fewer, one value may be a fair share


def plan_table(
    X: Any,
    options: TableOptions,
    *,
    y: Any = None,
    groups: Any = None,
    time: Any = None,
    whole: bool = True,
    names: ColumnNames | None = None,
) -> Plan:
    """Return how to read a table, and issue a `TableNote` for each choice.

    Parameters
    ----------
    X : table
        All the rows if `whole`, or else a sample of them.
    y, groups, time : array-like of shape (rows,), optional
        Columns that are given beside the table, and not named in `options`.
    names : ColumnNames, optional
        A file's header, which knows the names that it repeats.
    """
    frame = as_frame(X)
    check_shape(frame)
    roles = Roles(frame.names, options, names)
    plan = _plan_sides(frame, options, roles, y, groups, time)
    kept = read_target(plan.target, frame, y, Findings())[1]
    if not len(kept):
        raise PolycarveError(
            f"{frame.origin.name} has no labels or targets in {plan.target.name or 'y'!r}: it "
            "contains NaN or nothing in every row. Give a table with labelled rows."
        )
    chooser = _Chooser(frame.keep(kept), options, roles, whole)
    features, group = chooser.choose(find_group=plan.group is None and options.group is None)
    if not any(feature.reading for feature in features):
        raise PolycarveError(
            f"{frame.origin.name} has no column to learn from besides the target. "
            "Add some, or name those to use with --columns."
        )
    plan = replace(plan, features=tuple(features), group=plan.group or group)
    used = [column for column in (plan.target, plan.weight, plan.time, *features) if column]
    if names is not None:
        names.check_single(column.name for column in used)
    note_each([said for column in used if column.reading for said in column.reading.notes])
    return plan


def check_shape(frame: Frame) -> None:
    """Refuse a table with no rows, no columns or too many."""
    if frame.origin.is_file and not frame.rows:
        raise PolycarveError(f"{frame.origin.name} is empty below its header. Give it some rows.")
    if not frame.rows or not frame.width:
        what = "sample" if frame.width else "feature"
        raise PolycarveError(
            f"{frame.origin.name} is empty: 0 {what}(s) (shape=({frame.rows}, {frame.width})) "
            "while a minimum of 1 is required. Pass a table with rows, and columns besides the "
            "target."
        )
    if frame.width > MAX_COLUMNS:
        raise PolycarveError(f"The table has over {MAX_COLUMNS:,} columns. Drop some.")


def _plan_sides(
    frame: Frame, options: TableOptions, roles: Roles, y: Any, groups: Any, time: Any
) -> Plan:
    """Return a plan for the target, the weights, the group and the time, with no features."""

    def find(j: int | None, given: Any, name: str) -> tuple[Frame, int]:
        return (frame, j) if j is not None else (side_frame(given, name, frame.rows), 0)

    def planned(j: int | None, given: Any, name: str, read: Any) -> Planned | None:
        if j is None and given is None:
            return None
        table, k = find(j, given, name)
        return Planned(table.names[k], j, read and read(table, k, options))

    if roles.target is None and y is None:
        raise PolycarveError("Fitting requires y to be passed, but the target y is None.")
    table, j = find(roles.target, y, "y")
    as_text = roles.target in roles.categorical
    task = options.task or ("classification" if as_text else find_task(table, j, options))
    reading = None  # labels that are given beside the table stay as they are
    if task == "regression":
        reading = as_amount(table, j, options)
    elif roles.target is not None:
        reading = as_labels(table, j, options, as_text)
    named = roles.target is not None or table.named
    return Plan(
        frame.names,
        task,
        features=(),
        target=Planned(table.names[j] if named else "", roles.target, reading),
        weight=planned(roles.weight, None, "sample_weight", as_number),
        group=planned(roles.group, groups, "groups", None),
        time=planned(roles.time, time, "time", as_number),
        file=frame.origin.name if frame.origin.is_file else None,
    )


class _Chooser:
    """Chooses the features among a table's columns."""

    def __init__(self, frame: Frame, options: TableOptions, roles: Roles, whole: bool) -> None:
        self._frame, self._options, self._roles, self._whole = frame, options, roles, whole
        rows = sample_rows(frame.rows)
        self._sample = None if is_sparse(frame.data) else frame.keep(rows)
        # Without names of their own, columns count by position, so each must keep its place.
        self._by_position = not frame.origin.is_file and all(
            name == f"x{j}" for j, name in enumerate(frame.names)
        )

    def choose(self, find_group: bool) -> tuple[list[Planned], Planned | None]:
        """Return the features, and the repeated identifier if one is sought and found."""
        frame, roles = self._frame, self._roles
        readings = {j: self._reading(j) for j in roles.wanted}
        repeated = {} if self._by_position else self._repeated_identifiers(readings)
        reasons = {
            j: reason
            for j, reading in readings.items()
            if (reason := "identifiers" if j in repeated else self._why_not(j, reading))
        }
        if len(reasons) == len(readings):  # a model with no rules is better than none
            reasons = {j: why for j, why in reasons.items() if why not in (_EMPTY, _CONSTANT)}
        group = None
        if find_group and repeated:
            j = max(repeated, key=lambda j: (repeated[j], -len(frame.counts(j))))
            group = Planned(frame.names[j], j, None)
            note(
                f"Column {group.name!r} is taken for an identifier that repeats. It is no feature, "
                "and rows that share it are held out together. To learn from it, pass it to "
                "--categorical; for another choice, pass --group COLUMN or --group none."
            )
        self._tell({j: why for j, why in reasons.items() if not group or j != group.position})
        used = {j: reading for j, reading in readings.items() if j not in reasons}
        places = range(frame.width) if self._by_position else used
        return [self._feature(j, used.get(j)) for j in places], group

    def _reading(self, j: int) -> Reading:
        frame, options, roles = self._frame, self._options, self._roles
        if j in roles.categorical:
            return as_category(frame, j, options)
        if j in roles.numeric or roles.special.get(j):
            return as_number(frame, j, options)
        if self._by_position and frame.content(j) == "number":
            return as_number(frame, j, options)
        reading = choose_reading(frame, j, options)
        gaps = [w for w in gaps_among_ranges(reading.column.levels) if w not in options.not_missing]
        if not gaps or frame.order(j):
            return reading
        reading = as_category(frame, j, replace(options, missing=(*options.missing, *gaps)))
        said = (
            f"{listed(gaps)} in column {frame.names[j]!r} counts as missing, so that its ranges "
            "keep their order. Pass it to --not-missing if it is a level."
        )
        return replace(reading, notes=(*reading.notes, said))

    def _repeated_identifiers(self, readings: dict[int, Reading]) -> dict[int, Grouping]:
        """Look among the dropped columns too: the user may have dropped one for what it is."""
        frame, roles = self._frame, self._roles
        taken = {roles.target, roles.weight, roles.group, roles.time}
        taken |= roles.chosen | roles.categorical | roles.numeric
        found = {}
        for j in range(frame.width):
            if j not in taken and frame.content(j) in ("number", "text", "category"):
                text = readings[j].levels is not None if j in readings else holds_words(frame, j)
                found[j] = grouping(frame, j, text)
        return {j: sureness for j, sureness in found.items() if sureness}

    def _why_not(self, j: int, reading: Reading) -> str | None:
        """Return why a column is no feature, if it is none."""
        frame, roles, column = self._frame, self._roles, reading.column
        content = frame.content(j)
        if j in roles.categorical | roles.numeric or (self._by_position and content == "number"):
            return None
        if content == "nested":
            return "lists, objects or bytes"
        known = frame.count_known(j)
        if not known or (
            reading.levels and reading.levels.missing >= frame.sample_counts(j).keys()
        ):
            return _EMPTY
        if j in roles.chosen:
            return None
        if is_unnamed(column.name):
            return "no name"
        if self._whole and known == 1 and frame.rows > _LONE_ROWS:
            return _LONE
        if column.date:
            return None if self._options.dates else "dates"
        if reading.levels is None:
            if column.spelling.time_unit:
                return None
            first = j == 0 and len(roles.wanted) > 1 and self._whole
            return why_not_number(frame, j, first)
        one_word = len(column.levels) == 1 and isinstance(column.levels[0], str)
        if self._whole and one_word and known == frame.rows and len(frame.counts(j)) == 1:
            return _CONSTANT
        return why_not_text(frame, j, reading.levels.missing) if frame.order(j) is None else None

    def _tell(self, reasons: dict[int, str]) -> None:
        for reason in dict.fromkeys(reasons.values()):
            names = [self._frame.names[j] for j in reasons if reasons[j] == reason]
            remedy = f" To use one, pass it to {_REMEDIES[reason]}." if reason in _REMEDIES else ""
            if reason == _EMPTY:
                names = [name for name in names if not is_unnamed(name)]
                reason += "" if self._whole else " in the rows sampled"
            if names:
                note(f"Columns left out ({reason}): {listed(names, 12)}.{remedy}")

    def _feature(self, j: int, reading: Reading | None) -> Planned:
        """Return a feature with its order, if it is a category, or its special codes."""
        name, roles = self._frame.names[j], self._roles
        if reading is None:
            return Planned(name, j, None)
        column, notes = reading.column, reading.notes
        if reading.levels is not None:
            if roles.special.get(j):
                raise PolycarveError(f"Column {name!r} is a category, so --special cannot name it.")
            given = roles.ordered.get(j)  # empty if the column is named without its levels
            order = given or self._frame.order(j) or given
            return Planned(name, j, reading, order and _as_listed(order, reading))
        plain = not (column.date or column.spelling.time_unit)
        codes = roles.special.get(j, roles.special.get(None) if plain else ())
        if codes is None and self._sample is not None:
            codes = find_codes(reading.numbers(self._sample, j))
            shown = ", ".join(f"{code:.15g}" for code in codes)
            notes += (
                f"Special codes in column {name!r}, which get their own effect and are no amounts: "
                f"{shown}. Pass --special {name}=none if they are amounts.",
            )
        if codes:
            reading = replace(reading, column=replace(column, special=codes), notes=notes)
        return Planned(name, j, reading)


def _as_listed(order: Any, reading: Reading) -> tuple[Any, ...]:
    """Return levels in order as the column is read: under their usual spelling, and not missing."""
    assert reading.levels is not None
    aliases: dict[Any, str] = dict(reading.column.spelling.aliases)
    levels = (aliases.get(level, level) for level in map(as_level, order))
    return tuple(dict.fromkeys(v for v in levels if v not in reading.levels.missing))
