"""The columns and classes of a rule text: what its header declares and what its rules imply."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any

import msgspec

from polycarve.model.text.parse.columns import (
    A_CLASS,
    A_LEVEL,
    DraftColumn,
    Kind,
    Values,
    spelling_hint,
)
from polycarve.model.text.parse.tokens import Statement, Token, fail
from polycarve.model.text.spelling import NUMBERED, format_name
from polycarve.tables.schema import (
    MAX_CLASSES,
    MAX_COLUMNS,
    Column,
    Level,
    Spelling,
    sorted_levels,
)


@dataclass
class Declarations:
    """Grows as the text is read."""

    columns: dict[str, DraftColumn] = field(default_factory=dict)
    classes: Values = field(default_factory=lambda: Values("classes", MAX_CLASSES))
    positive: Level | None = None
    point_scale: float = 1.0
    point_offsets: list[float] = field(default_factory=list)
    given: dict[str, Token] = field(default_factory=dict)

    def read(self, statement: Statement) -> None:
        """Read one header line."""
        token = statement.take()
        if token.key in self.given and token.key != "spelling":
            fail(token, f"'{token.key}:' stands twice. Join the two, or remove one.")
        if token.key == "missing" and statement.accept("counts"):
            statement.expect("as")
        statement.expect(":")
        if token.key == "classes":
            self.positive = self.classes.declare(statement, A_CLASS)
        elif token.key == "spelling":
            self._read_spelling(statement)
        elif token.key == "inputs":
            self._read_inputs(statement)
        elif token.key == "probabilities":
            self._read_softmax(statement)
        elif token.key == "missing":
            self._read_fills(statement)
        else:
            while not self.columns or statement.accept(","):
                self._read_column(statement)
        statement.finish("a comma (a name with spaces goes in `backticks`)")
        self.given[token.key] = token

    def _read_fills(self, statement: Statement) -> None:
        while True:
            token = statement.name()
            column = self.column(token)
            column.use_as("number", token)
            if column.fill is not None:
                fail(token, f"{format_name(column.name)} already has a fill value. Remove one.")
            statement.expect("=")
            column.fill = statement.number()
            if not statement.accept(","):
                return

    def _read_inputs(self, statement: Statement) -> None:
        while True:
            column = self.column(statement.name())
            statement.expect("(")
            self.read_facts(statement, column)
            if not statement.accept(","):
                return

    def _read_spelling(self, statement: Statement) -> None:
        """Read `date_order = "dmy" in opened, closed`."""
        token = statement.peek()
        name = statement.expect(*(known.name for known in fields(Spelling)))
        statement.expect("=")
        try:
            value = getattr(msgspec.convert({name: _nested(statement)}, Spelling), name)
        except msgspec.ValidationError as error:
            fail(token, f"this is no valid spelling ({str(error)[:200]}).")
        statement.expect("in")
        while True:
            self.column(statement.name()).spelling[name] = value
            if not statement.accept(","):
                return

    def _read_softmax(self, statement: Statement) -> None:
        statement.expect("softmax")
        statement.expect("(")
        token, self.point_scale = statement.peek(), statement.number()
        if self.point_scale < 0:
            fail(token, "the scale of the points cannot be negative.")
        statement.expect("*")
        statement.expect("points")
        if statement.accept("+"):
            statement.expect("[")
            while not self.point_offsets or statement.accept(","):
                self.point_offsets.append(statement.number())
            statement.expect("]")
        statement.expect(")")

    def _read_column(self, statement: Statement) -> None:
        token = statement.name()
        names = _run(token, statement.name()) if statement.accept("...") else [token.text]
        for name in names:
            if name in self.columns:
                fail(token, f"the column {format_name(name)} is listed twice. Remove one.")
            column = self._add(name, token)
        if len(names) == 1 and statement.accept("("):
            self.read_facts(statement, column)

    def read_facts(self, statement: Statement, column: DraftColumn) -> None:
        """Read what follows the opening bracket of `(0 to 72, missing or -9 as 12)`."""
        while True:
            token = statement.peek()
            if token.kind in ("number", "date") or token.key in ("+", "-"):
                column.use_as("number", token)
                low, _, high = statement.number(), statement.expect("to"), statement.number()
                if low > high:
                    fail(token, "a range goes from its lower end to its upper end.")
                column.limits = low, high
            elif (
                fact := statement.expect("category", "ordered", "number", "date", "missing")
            ) == "missing":
                _read_fill(statement, column, token)
            elif fact in ("number", "date"):
                column.use_as("number", token)
                column.date |= fact == "date"
            else:
                levels = column.open_levels(token)
                column.ordered |= fact == "ordered"
                statement.accept(":")
                if statement.peek().key not in (")", ","):
                    levels.declare(statement, A_LEVEL, "<" if fact == "ordered" else ",")
            if statement.expect(")", ",") == ")":
                return

    def _add(self, name: str, token: Token) -> DraftColumn:
        if len(self.columns) == MAX_COLUMNS:
            fail(token, f"there are too many columns. The limit is {MAX_COLUMNS:,}.")
        column = self.columns[name] = DraftColumn(name, len(self.columns), token.place)
        return column

    def column(self, token: Token) -> DraftColumn:
        """Return the column that a rule names."""
        if column := self.columns.get(token.text):
            column.first_use = min(column.first_use, token.place)
            return column
        if "columns" in self.given:
            hint = spelling_hint(token.text, self.columns)
            fail(token, f"{format_name(token.text)} is not among the columns. {hint}")
        return self._add(token.text, token)

    def column_order(self) -> list[DraftColumn]:
        """Return the columns as declared; else as they appeared, but `x0` before `x1`."""
        drafts = list(self.columns.values())
        if "columns" in self.given:
            return drafts
        drafts.sort(key=lambda draft: draft.first_use)
        matches = [NUMBERED.fullmatch(draft.name) for draft in drafts]
        if all(matches) and len({match[1] for match in matches if match}) == 1:
            drafts.sort(key=lambda draft: (len(draft.name), draft.name))
        return drafts

    def class_order(self) -> list[Level]:
        """Return the classes as declared; else sorted, as a fit would sort them."""
        if self.classes.declared:
            return list(self.classes.codes)
        return list(sorted_levels(self.classes.codes))

    def finished_columns(self, fills: Mapping[str, float]) -> tuple[Column, ...]:
        drafts = self.column_order()
        stated = any(draft.fill is not None for draft in drafts)
        for draft in drafts:
            if draft.fill is None and draft.kind != "category" and draft.name in fills:
                draft.kind, draft.fill = "number", float(fills[draft.name])
        unfilled = [
            format_name(d.name) for d in drafts if d.summed and d.fill is None and not d.ordered
        ]
        if unfilled and stated:
            warnings.warn(
                f"A missing value counts as 0 in {', '.join(unfilled[:10])}. To choose another "
                f"value, add a line like: missing: {unfilled[0]} = 12.5",
                stacklevel=5,
            )
        # An undeclared column that is only tested for being missing may hold anything.
        unknown: Kind = "number" if "columns" in self.given else "category"
        return tuple(
            Column(
                draft.name,
                draft.kind or unknown,
                draft.fill or 0.0,
                tuple(draft.levels.codes) if draft.levels else (),
                integer=draft.integer,
                date=draft.date,
                special=tuple(draft.special),
                limits=draft.limits,
                ordered=draft.ordered,
                spelling=Spelling(**draft.spelling),
            )
            for draft in drafts
        )


def _read_fill(statement: Statement, column: DraftColumn, token: Token) -> None:
    """Read what follows the first word of `missing or -9 as 12`."""
    while statement.accept("or"):
        column.use_as("number", token)
        column.special.append(statement.number())
    statement.accept("counts")
    statement.accept("as", "=", ":")
    if not column.ordered:
        column.use_as("number", token)
    if column.ordered and not statement.accept("rank"):
        place, level = statement.peek(), statement.level(A_LEVEL, bare=True)
        column.fill = float(column.open_levels(place).code(place, level))
    else:
        column.fill = statement.number()


def _nested(statement: Statement, depth: int = 0) -> Any:
    """Read a value, or a list of values or of pairs."""
    if depth > 1 or not statement.accept("["):
        return statement.level("a word in quotes or a number")
    items = [_nested(statement, depth + 1)]
    while statement.expect(",", "]") == ",":
        items.append(_nested(statement, depth + 1))
    return items


def _run(first: Token, last: Token) -> list[str]:
    start, stop = NUMBERED.fullmatch(first.text), NUMBERED.fullmatch(last.text)
    if not (start and stop and start[1] == stop[1] and int(start[2]) < int(stop[2])):
        fail(first, "'...' needs two names that differ by a rising number, such as x0 ... x9.")
    count = int(stop[2]) - int(start[2]) + 1
    if count > MAX_COLUMNS or len(first.text) > 100:
        fail(first, f"a run is limited to {MAX_COLUMNS:,} columns, with names of 100 characters.")
    return [f"{start[1]}{int(start[2]) + k}" for k in range(count)]
