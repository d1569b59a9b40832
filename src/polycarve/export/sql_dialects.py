"""How each database spells a name, a constant and a cell."""

import math
from collections.abc import Sequence
from fractions import Fraction

from polycarve.errors import PolycarveError, check_choice
from polycarve.model.text import format_number
from polycarve.tables.schema import Column, Level


class Dialect:
    """What DuckDB and PostgreSQL have in common."""

    title = ""
    double = "DOUBLE"
    greatest, least = "greatest", "least"
    max_terms = 800  # a sum is as deep as it is long, and the engines stop at a depth of 1,000
    max_nesting = 60
    mixed_results = False  # whether one CASE can give text on one row and a number on the next

    def name(self, name: str) -> str:
        """Quote a column's name."""
        if not name:
            raise PolycarveError(f"{self.title} has no empty column name. Rename the column.")
        return self._quoted(name, '"')

    def name_key(self, name: str) -> bytes:
        """Return what the engine compares when it looks up a column."""
        return name.encode().lower()

    def text(self, text: str) -> str:
        """Quote text."""
        return self._quoted(text, "'")

    def _quoted(self, text: str, mark: str) -> str:
        if "\0" in text:
            raise PolycarveError(f"SQL cannot hold the NUL character in {text!r}. Remove it.")
        return mark + text.replace(mark, mark * 2) + mark

    def number(self, number: float) -> str:
        """Write a constant that reads back unchanged beside a double."""
        return format_number(number)

    def typed(self, number: float) -> str:
        """Write a constant that is a double on its own."""
        return f"CAST({self.number(number)} AS {self.double})"

    def level(self, level: Level) -> str:
        """Write a level or a class in its own type."""
        if isinstance(level, str):
            return self.text(level)
        if isinstance(level, bool):
            return "TRUE" if level else "FALSE"
        return self.typed(level) if isinstance(level, float) else str(level)

    def cell(self, column: Column) -> str:
        """Read a column as what it is compared as: a double or text, and NULL if missing."""
        name = self.name(column.name)
        if column.date:
            return self._days(name)
        if column.kind == "number" or _all_doubles(column):
            return f"NULLIF({name}::{self.double}, 'NaN')"
        return f"{name}::text"

    def _days(self, name: str) -> str:
        return f"(epoch_us({name}) / 864e8)"

    def spellings(self, column: Column, code: int) -> list[str]:
        """Write the constants that `cell` equals when the cell has this level."""
        level = column.levels[code]
        if _all_doubles(column):
            return [self.number(float(level))]
        return [self.text(text) for text in _texts(column, code)]

    def check_names(self, names: Sequence[str], used: Sequence[int]) -> None:
        """Refuse a used column that the engine would confuse with another."""
        alike: dict[bytes, list[str]] = {}
        for name in names:
            alike.setdefault(self.name_key(name), []).append(name)
        for j in used:
            if len(group := alike[self.name_key(names[j])]) > 1:
                raise PolycarveError(
                    f"{self.title} takes {group[0]!r} and {group[1]!r} for the same column. "
                    "Rename one of them."
                )


def _all_doubles(column: Column) -> bool:
    return all(
        isinstance(level, float) or (type(level) is int and abs(level) < 2**53)
        for level in column.levels
    )


def _texts(column: Column, code: int) -> list[str]:
    """List the ways in which a level comes out when a column of any type is cast to text."""
    level = column.levels[code]
    if isinstance(level, str):
        return [level]
    texts = [str(level)]
    if isinstance(level, bool):
        texts += [str(level).lower(), str(level).upper()]
    if float(level).is_integer():
        texts += [str(int(level)), f"{int(level)}.0"]
    return [text for text in dict.fromkeys(texts) if column.code(text) == code] or texts[:1]


class DuckDB(Dialect):
    title = "DuckDB"

    def number(self, number: float) -> str:
        text = format_number(number)  # without an exponent, 0.1 would be a DECIMAL
        return text if "e" in text or text.lstrip("-").isdigit() else text + "e0"

    def typed(self, number: float) -> str:
        text = self.number(number)
        return text if "e" in text else text + "e0"


class Postgres(Dialect):
    title = "PostgreSQL"
    double = "float8"
    max_terms = 2_500  # its limit is 2 MB of stack

    def name_key(self, name: str) -> bytes:
        return name.encode()[:63].decode(errors="ignore").encode()

    def text(self, text: str) -> str:
        # Only the E form reads a backslash alike under every setting of the server.
        quoted = super().text(text)
        return "E" + quoted.replace("\\", "\\\\") if "\\" in text else quoted

    def _days(self, name: str) -> str:
        return f"((extract(epoch FROM {name}) * 1000000)::float8 / 86400000000)"


class SQLite(Dialect):
    title = "SQLite"
    greatest, least = "max", "min"
    max_nesting = 8  # its parser has a stack of 100, and each CASE takes six
    mixed_results = True

    def name(self, name: str) -> str:
        return self._quoted(name, "`")  # a misspelt name in double quotes would pass as text

    def number(self, number: float) -> str:
        if number and not 1e-100 < abs(number) < 1e100:  # its reader slips on such exponents
            return _as_exact_product(number)
        text = format_number(number)
        # SQLite rounds twice, so a decimal nearly halfway between two doubles can go astray.
        # A short one takes a single step to read, and so needs less room.
        room = 0.48 if len(text) < 15 and "e" not in text else 0.375
        gap = math.ulp(math.nextafter(number, 0))
        if abs(Fraction(text) - Fraction(number)) / Fraction(gap) > room:
            text = f"{number:.18g}"
        return f"{text}.0" if abs(number) > 2**53 and text.lstrip("-").isdigit() else text

    def typed(self, number: float) -> str:
        text = self.number(number)
        return f"{text}.0" if text.lstrip("-").isdigit() else text

    def cell(self, column: Column) -> str:
        name = self.name(column.name)
        if column.date:  # julianday is exact to the millisecond
            days = f"round((julianday({name}) - 2440587.5) * 86400000) / 86400000"
            return f"CASE typeof({name}) WHEN 'text' THEN {days} ELSE CAST({name} AS REAL) END"
        if column.kind == "number":  # the shell imports an empty cell as '', which would cast to 0
            return f"CAST(NULLIF({name}, '') AS REAL)"
        text = all(isinstance(level, str) for level in column.levels)
        return f"CAST({name} AS TEXT)" if text else name

    def spellings(self, column: Column, code: int) -> list[str]:
        level = column.levels[code]
        own = [] if isinstance(level, str) else [self.level(level)]
        return own + [self.text(text) for text in _texts(column, code)]


def _as_exact_product(number: float) -> str:
    """Write a double as a whole number times or over powers of two."""
    fraction, exponent = math.frexp(number)
    sign = " * " if exponent > 53 else " / "
    whole, rest = divmod(abs(exponent - 53), 62)
    factors = [f"CAST({int(fraction * 2**53)} AS REAL)", *["(1 << 62)"] * whole, f"(1 << {rest})"]
    return f"({sign.join(factors)})"


DIALECTS = {"sqlite": SQLite(), "duckdb": DuckDB(), "postgres": Postgres()}


def find_dialect(name: str) -> Dialect:
    """Return the dialect of this name."""
    check_choice("SQL dialect", name, DIALECTS)
    return DIALECTS[name]
