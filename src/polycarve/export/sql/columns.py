"""Reads a column in SQL as Python reads it, whatever type the engine gave it."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cache

from polycarve.errors import PolycarveError
from polycarve.export.cells import (
    DATE_UNITS,
    MISSING,
    SERIAL_OF_1970,
    is_formatted,
    level_numbers,
    level_texts,
    padded_twins,
    unit_spelling,
)
from polycarve.export.identifiers import words
from polycarve.export.lowering import Flag, Number, missing_numbers
from polycarve.export.sql.dialects import Dialect
from polycarve.export.sql.steps import Steps, joined
from polycarve.model.parts import Structure
from polycarve.tables.cells.durations import MINUTES_FIRST
from polycarve.tables.schema import SECONDS_IN, Column


class ColumnReader:
    """Writes a net's inputs. A test may be NULL where it is false, so never negate one."""

    def __init__(self, net: Structure, dialect: Dialect, steps: Steps) -> None:
        self.net, self.dialect, self.steps = net, dialect, steps
        used = (net.columns[j].name for j in net.used_columns)
        self.words = dict(zip(net.used_columns, words(list(used)), strict=True))
        self._spellings = cache(self._find_spellings)

    def cell(self, j: int) -> str:
        """Write what tests compare: a double or text, and NULL if the cell is missing."""
        return self.steps.name("inputs", f"{self.words[j]}_cell", self._cell(self.net.columns[j]))

    def amount(self, number: Number) -> str:
        """Write a number's value or a level's rank, as a double."""
        column = self.net.columns[number.column]
        text = self._rank(number) if column.kind == "category" else self._value(number)
        return self.steps.name("inputs", f"{self.words[number.column]}_value", text)

    def members(self, flag: Flag) -> list[str]:
        """Write the constants that `cell` equals where a flag is set, NULL aside."""
        column = self.net.columns[flag.column]
        if column.kind == "category":
            return self._spellings(flag.column)[MISSING if flag.value is None else int(flag.value)]
        values = flag.also_missing if flag.value is None else [flag.value]
        return [self.dialect.operand(value) for value in values]

    def is_any(self, flags: Sequence[Flag], inside: bool = True) -> str:
        """Test whether any of one column's flags is set, or with `inside` false, none is."""
        cell = self.cell(flags[0].column)
        members = [text for flag in flags for text in self.members(flag)]
        holds_null = any(flag.value is None for flag in flags) == inside
        if not members:
            return f"{cell} IS NULL" if holds_null else f"{cell} IS NOT NULL"
        test = _among(cell, members, inside)
        return f"({test} OR {cell} IS NULL)" if holds_null else test

    def has_required_cells(self) -> str:
        """Test that no column without a stand-in needs one. Empty if there is no such column."""
        tests = []
        for j in self.net.required_columns:
            column = self.net.columns[j]
            if column.ordered:
                tests.append(self.is_any([Flag(j, code) for code in range(len(column.levels))]))
            else:
                tests.append(self.is_any([Flag(j, None, missing_numbers(column))], inside=False))
        return joined(tests, "AND ")

    def _value(self, number: Number) -> str:
        dialect, cell = self.dialect, self._cell(self.net.columns[number.column])
        fill, codes = dialect.operand(number.fill), list(map(dialect.operand, number.codes))
        low, high = number.limits or (number.fill, number.fill)

        def held(text: str) -> str:
            if number.limits is None:
                return text
            above = f"{dialect.greatest}({text}, {dialect.operand(low)})"
            return f"{dialect.least}({above}, {dialect.operand(high)})"

        if not codes and self.net.columns[number.column].required:
            return held(cell)  # NULL only where the whole answer is
        if len(codes) <= 1 and low <= number.fill <= high:
            return held(f"COALESCE({f'NULLIF({cell}, {codes[0]})' if codes else cell}, {fill})")
        present = _among(cell, codes, False) if codes else f"{cell} IS NOT NULL"
        return f"CASE WHEN {present} THEN {held(cell)} ELSE {fill} END"

    def _rank(self, number: Number) -> str:
        column, dialect = self.net.columns[number.column], self.dialect
        arms = (
            f"WHEN {text} THEN {dialect.operand(code)}"
            for code in range(len(column.levels))
            for text in self.members(Flag(number.column, code))
        )
        return f"CASE {self._cell(column)} {' '.join(arms)} ELSE {dialect.double(number.fill)} END"

    def _cell(self, column: Column) -> str:
        dialect, name = self.dialect, self.dialect.name(column.name)
        if column.date:
            return self._days(column, name)
        if unit := column.spelling.time_unit:
            if column.spelling.unit == MINUTES_FIRST and dialect.reads_time_text:
                text = dialect.text.format(name)
                is_short = f"{text} LIKE '%:%' AND {text} NOT LIKE '%:%:%'"
                longer = dialect.concatenated(["'00:'", text])
                name = f"(CASE WHEN {is_short} THEN {longer} ELSE {text} END)"
            return dialect.time_in_unit.format(name, dialect.double(SECONDS_IN[unit] * 1e6))
        if column.kind == "number":
            return self._number(column, name)
        return self._level(column, name)

    def _level(self, column: Column, name: str) -> str:
        dialect, text = self.dialect, self.dialect.text.format(name)
        if _compares_numbers(column):
            if not set(column.levels) <= {0, 1}:
                return self._number(column, name)
            truths = "WHEN 'true' THEN 1 WHEN 'false' THEN 0"  # the table may have a Boolean
            return f"CASE lower({text}) {truths} ELSE {dialect.number.format(text)} END"
        if _is_boolean(column):
            text = f"lower({text})"
        elif dialect.is_text and any(str(level).isdecimal() for level in column.levels):
            # The double 2 is the level "2", although some engines write it as 2.0.
            is_whole = f"NOT ({dialect.is_text.format(name)}) AND {text} LIKE '%.0'"
            text = f"CASE WHEN {is_whole} THEN replace({text}, '.0', '') ELSE {text} END"
        cell = dialect.exact_text.format(dialect.trimmed.format(text))
        if twins := [dialect.literal(column.levels[code]) for code in padded_twins(column)]:
            whole = dialect.exact_text.format(text)
            return f"CASE WHEN {_among(whole, twins, True)} THEN {whole} ELSE {cell} END"
        return cell

    def _number(self, column: Column, name: str) -> str:
        """Read a number. If the training table had it as formatted text, so may this one."""
        dialect, spelling = self.dialect, column.spelling
        plain = dialect.number.format(name)
        if not (dialect.is_text and is_formatted(column)):
            quick = dialect.quick_number if "inputs" in self.steps else None
            return quick.format(name) if quick else plain
        unit, exponent = unit_spelling(column)
        changes = {unit: exponent, " ": ""} if unit else {" ": ""}
        changes |= {".": "", ",": "."} if spelling.decimal == "," else {",": ""}
        changes |= {"(": "-", ")": ""}  # as accountants write a debt
        text = dialect.text.format(name)
        for old, new in changes.items():
            text = f"replace({text}, {dialect.literal(old)}, '{new}')"
        cleaned = dialect.number.format(text)
        return f"CASE WHEN {dialect.is_text.format(name)} THEN {cleaned} ELSE {plain} END"

    def _days(self, column: Column, name: str) -> str:
        dialect, form = self.dialect, column.spelling.date_form
        if form and (absent := list(map(dialect.operand, column.spelling.missing_numbers))):
            name = f"CASE WHEN {_among(dialect.number.format(name), absent, False)} THEN {name} END"
        number = dialect.number.format(name)
        if form == "serial":
            return f"({number} - {SERIAL_OF_1970})"
        if form in DATE_UNITS:
            return f"({number} / {dialect.operand(DATE_UNITS[form])})"
        if form == "yyyymmdd":
            digits = f"replace({dialect.text.format(name)}, '-', '')"
            year, month, day = (
                f"{dialect.substring}({digits}, {span})" for span in ("1, 4", "5, 2", "7, 2")
            )
            name = dialect.date.format(dialect.concatenated([year, "'-'", month, "'-'", day]))
        days = f"({dialect.microseconds.format(name)} / 864e8)"
        if dialect.mixed_results and not form:  # SQLite has no type for dates
            return f"COALESCE({number}, {days})"
        return days

    def _find_spellings(self, j: int) -> dict[int, list[str]]:
        """Return the constants that `cell` gives for each level's position, and for `MISSING`."""
        column, found = self.net.columns[j], defaultdict(list)
        known: dict[str, int] = {}
        if _compares_numbers(column):
            known = {self.dialect.operand(x): code for x, code in level_numbers(column).items()}
        else:
            twins, is_boolean = padded_twins(column), _is_boolean(column)
            for text, code in level_texts(column).items():
                text = text if code in twins else text.strip(" ")
                known.setdefault(self.dialect.literal(text.lower() if is_boolean else text), code)
        for text, code in known.items():
            found[code].append(text)
        return found


def _among(cell: str, members: Sequence[str], inside: bool) -> str:
    if len(members) == 1:
        return f"{cell} {'=' if inside else '<>'} {members[0]}"
    return f"{cell} {'IN' if inside else 'NOT IN'} ({', '.join(members)})"


def _is_boolean(column: Column) -> bool:
    return all(isinstance(level, bool) for level in column.levels)


def _compares_numbers(column: Column) -> bool:
    """Say whether the levels are doubles."""
    exact = (isinstance(v, float) or (type(v) is int and abs(v) < 2**53) for v in column.levels)
    return all(exact) and not _is_boolean(column)


def check_names(net: Structure, dialect: Dialect) -> None:
    """Refuse a used column that the engine would confuse with another."""
    alike: dict[bytes, list[str]] = {}
    for column in net.columns:
        alike.setdefault(dialect.name_key(column.name), []).append(column.name)
    for j in net.used_columns:
        if len(group := alike[dialect.name_key(net.columns[j].name)]) > 1:
            raise PolycarveError(
                f"{dialect.title} takes {group[0]!r} and {group[1]!r} for the same column. "
                "Rename one of them."
            )
