"""The columns and classes of a rule text: what its header declares and what its rules imply."""

from dataclasses import dataclass, field, fields
from typing import Any

import msgspec

from polycarve.model.text.parse.columns import (
    A_CLASS,
    A_LEVEL,
    DraftColumn,
    Values,
    spelling_hint,
)
from polycarve.model.text.parse.tokens import Statement, Token, fail
from polycarve.model.text.spelling import NUMBERED, format_name
from polycarve.tables.schema import (
    MAX_CLASSES,
    MAX_COLUMNS,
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
    fill: float | None = None  # of the columns that have none of their own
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
        elif token.key == "required":
            for _ in statement.items():
                self.column(statement.name()).required = True
        else:
            for _ in statement.items():
                self._read_column(statement)
        statement.finish("a comma (a name with spaces goes in `backticks`)")
        self.given[token.key] = token

    def _read_fills(self, statement: Statement) -> None:
        """Read `age = 40, debt = 0`, or one number for all columns."""
        for token in statement.items():
            if not statement.at_name():
                self.fill = statement.number()
                continue
            column = self.column(statement.name())
            if column.fill is not None:
                fail(token, f"{format_name(column.name)} already has a stand-in. Remove one.")
            statement.expect("=")
            _read_fill(statement, column, token)

    def _read_inputs(self, statement: Statement) -> None:
        for _ in statement.items():
            column = self.column(statement.name())
            statement.expect("(")
            self.read_facts(statement, column)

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
        for _ in statement.items():
            self.column(statement.name()).spelling[name] = value

    def _read_softmax(self, statement: Statement) -> None:
        statement.expect_words("softmax (")
        token, self.point_scale = statement.peek(), statement.number()
        if self.point_scale < 0:
            fail(token, "the scale of the points cannot be negative.")
        statement.expect_words("* points")
        if statement.accept("+"):
            statement.expect("[")
            self.point_offsets = [statement.number() for _ in statement.items()]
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
        for token in statement.items():
            if token.kind in ("number", "date") or token.key in ("+", "-"):
                column.use_as("number", token)
                low, _, high = statement.number(), statement.expect("to"), statement.number()
                if low > high:
                    fail(token, "a range goes from its lower end to its upper end.")
                column.limits = low, high
            elif (
                fact := statement.expect("category", "ordered", "number", "date", "missing")
            ) == "missing":
                while statement.accept("or"):
                    column.use_as("number", token)
                    column.special.append(statement.number())
                statement.accept("counts")
                statement.accept("as", "=", ":")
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
        statement.expect(")", ",")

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


def _read_fill(statement: Statement, column: DraftColumn, token: Token) -> None:
    if not column.ordered:
        column.use_as("number", token)
    column.fill = column.read_place(statement)


def _nested(statement: Statement, depth: int = 0) -> Any:
    """Read a value, or a list of values or of pairs."""
    if depth > 1 or not statement.accept("["):
        return statement.level("a word in quotes or a number")
    items = [_nested(statement, depth + 1) for _ in statement.items()]
    statement.expect(",", "]")
    return items


def _run(first: Token, last: Token) -> list[str]:
    start, stop = NUMBERED.fullmatch(first.text), NUMBERED.fullmatch(last.text)
    if not (start and stop and start[1] == stop[1] and int(start[2]) < int(stop[2])):
        fail(first, "'...' needs two names that differ by a rising number, such as x0 ... x9.")
    count = int(stop[2]) - int(start[2]) + 1
    if count > MAX_COLUMNS or len(first.text) > 100:
        fail(first, f"a run is limited to {MAX_COLUMNS:,} columns, with names of 100 characters.")
    return [f"{start[1]}{int(start[2]) + k}" for k in range(count)]
