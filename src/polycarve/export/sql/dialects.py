"""How each database spells a name, a constant and a cell. A new one is an entry in `DIALECTS`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from polycarve.errors import PolycarveError, check_choice
from polycarve.export.sql import literals
from polycarve.export.sql.literals import BACKSLASHES, Quote, quoting
from polycarve.model.text import format_number
from polycarve.tables.schema import Level


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """A database's syntax and limits. In a template, `{0}` is a column or an expression."""

    title: str

    # Names and constants
    quote_name: Quote = quoting('"')
    quote_text: Quote = literals.plain_text
    forbidden_in_names: tuple[str, ...] = ()
    name_bytes: int | None = None  # the engine reads no more of a name
    names_keep_case: bool = False
    double: Callable[[float], str] = literals.with_exponent  # a constant that is a double by itself
    beside_double: Callable[[float], str] | None = None  # a shorter form, for an operand of one
    truths: tuple[str, str] = ("FALSE", "TRUE")
    timestamp: str = "TIMESTAMP '{0}'"
    duration: str = "INTERVAL '{0}' SECOND"

    # Cells. Each gives NULL for a missing one.
    number: str  # as the double that Python gets from the engine's driver
    quick_number: str | None = None  # the same, but longer: for where each column is read once
    text: str  # of a cell of any type
    exact_text: str = "{0}"  # so that comparisons tell upper case from lower
    trimmed: str = "trim({0})"
    is_text: str | None = None
    microseconds: str  # from 1970 to a date or timestamp, as a double
    date: str = "CAST({0} AS DATE)"  # from ISO text
    time_in_unit: str  # of a duration or a time of day, as a double, in units of {1} microseconds
    reads_time_text: bool = False  # whether that can be text such as 14:30

    # Functions and queries
    greatest: str = "greatest"
    least: str = "least"
    substring: str = "substr"
    joins_text_with: str | None = "||"  # None: with the function concat
    has_values: bool = True  # whether it takes FROM (VALUES ...) AS t(names)
    has_inner_steps: bool = False  # whether WITH in a subquery can read the outer row
    fence: str = ""  # ends a step that the planner must not copy into every use
    mixed_results: bool = False  # whether a CASE can give text on one row and a number on the next
    max_terms: int = 800  # a sum is as deep as it is long, and most engines stop at 1,000
    max_nesting: int = 60

    def name(self, name: str) -> str:
        """Quote a column's name."""
        if not name and self.title != "SQLite":
            raise PolycarveError(f"{self.title} has no empty column name. Rename the column.")
        for part in ("\0", *self.forbidden_in_names):
            if part in name:
                what = "the NUL character" if part == "\0" else repr(part)
                raise PolycarveError(f"{self.title} cannot hold {what} in {name!r}. Rename it.")
        return self.quote_name(name)

    def name_key(self, name: str) -> bytes:
        """Return what the engine compares when it looks up a column."""
        key = name.encode()[: self.name_bytes].decode(errors="ignore").encode()
        return key if self.names_keep_case else key.lower()

    def operand(self, number: float) -> str:
        """Write a constant that is used with a double, and reads back unchanged."""
        return (self.beside_double or self.double)(float(number))

    def literal(self, level: Level) -> str:
        """Write text, a level or a class in its own type."""
        if isinstance(level, str):
            if "\0" in level:
                raise PolycarveError(f"SQL cannot hold the NUL character in {level!r}. Remove it.")
            return self.quote_text(level)
        if isinstance(level, bool):
            return self.truths[level]
        return self.double(level) if isinstance(level, float) else str(level)

    def concatenated(self, texts: Sequence[str], space: str = " ") -> str:
        """Join two or more pieces of text."""
        if self.joins_text_with is None:
            return f"concat({f',{space}'.join(texts)})"
        return f"({f'{space}{self.joins_text_with} '.join(texts)})"


def _whole_or_exponent(number: float) -> str:
    is_small = number.is_integer() and abs(number) < 2**31
    return format_number(number) if is_small else literals.with_exponent(number)


DIALECTS = {
    "sqlite": Dialect(
        title="SQLite",
        quote_name=quoting("`"),  # a misspelt name in double quotes would pass as text
        double=literals.sqlite_number,
        timestamp="'{0}'",
        duration="time({0}, 'unixepoch')",
        # A cast alone would turn '' and 'NA' into 0.
        number="CASE {0} WHEN CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) END",
        text="CAST({0} AS TEXT)",
        is_text="typeof({0}) = 'text'",
        # julianday is exact to the millisecond. It gives NULL for a date in any other form than
        # ISO's, and a bad JSON path is the only way to raise an error instead.
        microseconds="CASE WHEN julianday({0}) NOT NULL "
        "THEN round((julianday({0}) - 2440587.5) * 864e5) * 1e3 "
        "WHEN {0} GLOB '*[0-9]*' THEN json_extract('0', 'not an ISO date: ' || {0}) END",
        date="{0}",
        time_in_unit="CASE WHEN {0} = CAST({0} AS NUMERIC) THEN CAST({0} AS REAL) "
        "WHEN {0} GLOB '*:*' AND {0} NOT GLOB '*[^0-9:.]*' THEN round(1e6 * ("
        "CAST({0} AS INTEGER) * 3600 + CAST(substr({0}, instr({0}, ':') + 1) AS INTEGER) * 60 "
        "+ ltrim(ltrim(substr({0}, instr({0}, ':') + 1), '0123456789'), ':'))) / {1} "
        "WHEN {0} GLOB '*[0-9]*' THEN json_extract('0', 'not a time like 14:30: ' || {0}) END",
        reads_time_text=True,
        greatest="max",
        least="min",
        has_values=False,
        has_inner_steps=True,
        fence="LIMIT -1 OFFSET 0",
        mixed_results=True,
        max_nesting=6,  # its parser has a stack of 100, and each CASE takes six
    ),
    "duckdb": Dialect(
        title="DuckDB",
        beside_double=_whole_or_exponent,
        number="NULLIF(TRY_CAST({0} AS DOUBLE), 'NaN')",
        text="{0}::text",
        trimmed="trim({0}, ' ')",
        is_text="typeof({0}) = 'VARCHAR'",
        # A cast of a zoned time to TIMESTAMP would depend on the session's zone.
        microseconds="CASE WHEN typeof({0}) LIKE '%ZONE' THEN epoch_us({0}::TIMESTAMPTZ) "
        "WHEN {0}::text GLOB '*[0-9]*' THEN epoch_us({0}::TIMESTAMP) END::DOUBLE",
        time_in_unit="CASE WHEN {0}::text GLOB '*[0-9]*' "
        "THEN COALESCE(TRY_CAST({0}::text AS DOUBLE), epoch_us({0}::text::INTERVAL) / {1}) END",
        reads_time_text=True,
        has_inner_steps=True,
    ),
    "postgres": Dialect(
        title="PostgreSQL",
        quote_text=literals.postgres_text,
        name_bytes=63,
        names_keep_case=True,
        double=lambda number: f"CAST({format_number(number)} AS float8)",
        beside_double=format_number,
        # Through text, a REAL 1.1 is the 1.1 that clients show, and not 1.10000002.
        number="NULLIF({0}::text::float8, 'NaN')",
        quick_number="NULLIF(CASE WHEN pg_typeof({0}) IN ('float8', 'int4', 'int8') "
        "THEN {0}::float8 ELSE {0}::text::float8 END, 'NaN')",
        text="{0}::text",
        is_text="pg_typeof({0})::text SIMILAR TO 'text|char%|money'",
        microseconds="(extract(epoch FROM {0}) * 1000000)::float8",
        time_in_unit="CASE WHEN {0}::text ~ '^[-0-9.e]+$' THEN {0}::text::float8 "
        "WHEN {0}::text ~ '[0-9]' "
        "THEN (extract(epoch FROM {0}::text::interval) * 1000000)::float8 / {1} END",
        reads_time_text=True,
        has_inner_steps=True,
        fence="OFFSET 0",
        max_terms=2_500,  # its limit is 2 MB of stack
    ),
    "mysql": Dialect(
        title="MySQL",
        quote_name=quoting("`"),
        quote_text=literals.mysql_text,
        name_bytes=64,
        beside_double=_whole_or_exponent,
        duration="sec_to_time({0})",
        # Through text, as for PostgreSQL. A cast alone would turn '' and 'NA' into 0.
        number="CASE WHEN {0} REGEXP '^[ +.-]*[0-9]' THEN CAST(concat({0}) AS DOUBLE) END",
        text="CONVERT({0} USING utf8mb4)",
        exact_text="CAST({0} AS BINARY)",
        is_text="collation({0}) <> 'binary'",
        # It would guess at a date or a time in any other form. An overflow raises an error instead.
        microseconds="CASE WHEN {0} REGEXP '^[0-9]{{4}}-' "
        "THEN CAST(timestampdiff(MICROSECOND, '1970-01-01', {0}) AS DOUBLE) "
        "WHEN {0} REGEXP '[0-9]' THEN exp(1e3 + length(concat('not an ISO date: ', {0}))) END",
        time_in_unit="CASE WHEN {0} REGEXP '^[-0-9.e]+$' THEN CAST(concat({0}) AS DOUBLE) "
        "WHEN {0} REGEXP '^[-0-9:.]+$' THEN round(time_to_sec({0}) * 1e6) / {1} "
        "WHEN {0} REGEXP '[0-9]' THEN exp(1e3 + length(concat('not a time like 14:30: ', {0}))) "
        "END",
        reads_time_text=True,
        joins_text_with=None,
        has_values=False,
        fence="LIMIT 18446744073709551615",
        max_terms=400,  # the server's default stack holds about 500
        max_nesting=30,
    ),
    "spark": Dialect(
        title="Spark",
        quote_name=quoting("`"),
        # Spark replaces ${name} anywhere in a query before it parses it.
        quote_text=quoting("'", {**BACKSLASHES, "'": "\\'", "$": "\\u0024"}),
        forbidden_in_names=("${",),
        beside_double=_whole_or_exponent,
        number="nanvl(try_cast({0} AS DOUBLE), NULL)",
        text="CAST({0} AS STRING)",
        is_text="typeof({0}) = 'string'",
        microseconds="double(timestampdiff(MICROSECOND, TIMESTAMP_NTZ '1970-01-01', "
        "CAST({0} AS TIMESTAMP_NTZ)))",
        time_in_unit="COALESCE(try_cast(string({0}) AS DOUBLE), "
        "double(CAST(CAST({0} AS INTERVAL SECOND) AS DECIMAL(18, 6)) * 1000000) / {1})",
        joins_text_with=None,
        max_terms=400,  # the analyser recurses on the JVM's default stack
        max_nesting=20,
    ),
    "sqlserver": Dialect(
        title="SQL Server",
        quote_name=quoting("[]"),
        quote_text=literals.sqlserver_text,
        name_bytes=128,
        beside_double=_whole_or_exponent,
        truths=("CAST(0 AS bit)", "CAST(1 AS bit)"),
        timestamp="CAST('{0}' AS datetime2)",
        duration="dateadd(second, {0}, CAST('00:00' AS time))",
        number="CAST({0} AS float)",
        text="CAST({0} AS nvarchar(4000))",
        exact_text="{0} COLLATE Latin1_General_100_BIN2",
        microseconds="CAST(datediff_big(microsecond, '19700101', {0}) AS float)",
        time_in_unit="(datediff_big(microsecond, CAST('00:00' AS time), {0}) / {1})",
        substring="substring",
        joins_text_with=None,
        max_nesting=4,  # CASE nests ten deep, and cells and sums take some of those
    ),
    "bigquery": Dialect(
        title="BigQuery",
        quote_name=quoting("`", {**BACKSLASHES, "`": "\\`"}),
        quote_text=quoting("'", {**BACKSLASHES, "'": "\\'"}),
        name_bytes=300,
        beside_double=_whole_or_exponent,
        duration="time_add(TIME '00:00:00', INTERVAL {0} SECOND)",
        number="IF(is_nan(CAST({0} AS FLOAT64)), NULL, CAST({0} AS FLOAT64))",
        text="CAST({0} AS STRING)",
        trimmed="trim({0}, ' ')",
        microseconds="CAST(unix_micros(CAST({0} AS TIMESTAMP)) AS FLOAT64)",
        time_in_unit="(time_diff({0}, TIME '00:00:00', MICROSECOND) / {1})",
        joins_text_with=None,
        has_values=False,
    ),
    "snowflake": Dialect(
        title="Snowflake",
        quote_text=quoting("'", BACKSLASHES),
        name_bytes=255,
        names_keep_case=True,
        double=lambda number: f"'{format_number(number)}'::float",  # a numeral is fixed-point
        timestamp="'{0}'::timestamp_ntz",
        duration="time_from_parts(0, 0, {0})",
        number="NULLIF({0}::float, 'NaN'::float)",
        text="{0}::text",
        microseconds="date_part(epoch_microsecond, {0}::timestamp_ntz)::float",
        time_in_unit="(timediff(microsecond, '00:00'::time, {0})::float / {1})",
    ),
}


def find_dialect(name: str) -> Dialect:
    """Return the dialect of this name."""
    check_choice("SQL dialect", name, DIALECTS)
    return DIALECTS[name]
