"""The databases on which SQL is checked: how to connect, load rows, and let one read a file."""

import csv
import datetime
import gzip
import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, ClassVar
from urllib.parse import parse_qsl, unquote, urlsplit

import numpy as np

from polycarve.errors import PolycarveError, require
from polycarve.export.cells import NUMBER_GAPS
from polycarve.export.sql.dialects import find_dialect
from polycarve.export.sql.servers import private_mariadb, private_postgres

TABLE = "polycarve_rows"
SEPARATORS = {".csv": ",", ".tsv": "\t"}
Typed = Mapping[str, tuple[str, Sequence[Any]]]  # a column's SQL type and cells, by its name


class Database(ABC):
    """An open connection. `load` and `read_file` each make the temporary table `TABLE` anew."""

    types: ClassVar[dict[type, str]] = {
        bool: "BOOLEAN",
        int: "BIGINT",
        float: "DOUBLE PRECISION",
        str: "TEXT",
        datetime.datetime: "TIMESTAMP",
        datetime.timedelta: "INTERVAL",
    }
    temporary = "temp."  # keeps DROP away from a user's own table of the same name
    marker = "?"
    connection: Any
    error: type[Exception]
    engine: str

    def __init__(self, dialect: str) -> None:
        self.dialect = find_dialect(dialect)

    @abstractmethod
    def open(self, address: str | None, stack: ExitStack) -> None:
        """Set `connection`, `error` and `engine`. With no address, the database is private."""

    def run(self, statement: str) -> list[tuple[Any, ...]]:
        """Run a statement, and return its rows, if it has any."""
        cursor = self.connection.execute(statement)
        return cursor.fetchall() if cursor.description else []

    def drop(self) -> None:
        """Remove the temporary table."""
        self.run(f"DROP TABLE IF EXISTS {self.temporary}{TABLE}")

    def load(self, columns: Typed) -> None:
        """Hold these columns, in these types."""
        self.drop()
        layout = (f"{self.dialect.name(name)} {kind}" for name, (kind, _) in columns.items())
        self.run(f"CREATE TEMPORARY TABLE {TABLE} ({', '.join(layout)})")
        self.insert([cells for _, cells in columns.values()])

    def insert(self, columns: Sequence[Sequence[Any]]) -> None:
        """Add rows, given as a list of cells for each column."""
        insert = f"INSERT INTO {TABLE} VALUES ({', '.join([self.marker] * len(columns))})"
        self.connection.cursor().executemany(insert, zip(*columns, strict=True))

    def read_file(self, path: Path, key: str, names: Sequence[str]) -> None:
        """Hold these columns of a file as the engine's own import would, and `key`: 0, 1, ...

        Without a reader of its own, an engine imports every cell of a CSV file as text.
        """
        opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            rows = filter(None, csv.reader(file, delimiter=SEPARATORS[file_kind(path)]))
            header = next(rows, [])
            table = np.fromiter(rows, (object, len(header)))
        texts = {name: (self.types[str], table[:, header.index(name)].tolist()) for name in names}
        self.load({key: (self.types[int], range(len(table))), **texts})


class SQLite(Database):
    types = Database.types | {datetime.datetime: "TEXT", datetime.timedelta: "TEXT"}

    def open(self, address: str | None, stack: ExitStack) -> None:
        self.error, self.engine = sqlite3.Error, f"SQLite {sqlite3.sqlite_version}"
        place = f"{Path(address).resolve().as_uri()}?mode=ro" if address else ":memory:"
        self.connection = stack.enter_context(closing(sqlite3.connect(place, uri=True)))

    def insert(self, columns: Sequence[Sequence[Any]]) -> None:
        def stored(cells: Sequence[Any]) -> Sequence[Any]:
            spell = _AS_TEXT.get(type(next((cell for cell in cells if cell is not None), None)))
            return [None if cell is None else spell(cell) for cell in cells] if spell else cells

        super().insert(list(map(stored, columns)))


class DuckDB(Database):
    def open(self, address: str | None, stack: ExitStack) -> None:
        duckdb = require("duckdb", "sql")
        self.error, self.engine = duckdb.Error, f"DuckDB {duckdb.__version__}"
        place = str(Path(address).resolve()) if address else ":memory:"
        self.connection = stack.enter_context(duckdb.connect(place, read_only=bool(address)))

    def insert(self, columns: Sequence[Sequence[Any]]) -> None:
        """Pass arrays, since it takes single rows slowly."""
        arrays = {f"c{k}": np.array(cells, object) for k, cells in enumerate(columns)}
        self.run(f"SET pandas_analyze_sample = {len(columns[0]) + 1}")
        self.connection.register("polycarve_arrays", arrays)
        self.run(f"INSERT INTO {TABLE} SELECT * FROM polycarve_arrays")

    def read_file(self, path: Path, key: str, names: Sequence[str]) -> None:
        self.drop()
        reader = "read_parquet" if file_kind(path) == ".parquet" else "read_csv"
        numbered = f"SELECT row_number() OVER () - 1 AS {key}, * FROM {reader}(?)"
        self.connection.execute(f"CREATE TEMPORARY TABLE {TABLE} AS {numbered}", [str(path)])


class Postgres(Database):
    temporary = "pg_temp."

    def open(self, address: str | None, stack: ExitStack) -> None:
        psycopg = require("psycopg", "sql")
        self.error = psycopg.Error
        address = address or stack.enter_context(private_postgres())
        connection = psycopg.connect(address, autocommit=True, client_encoding="utf8")
        self.connection = stack.enter_context(connection)
        self.engine = f"PostgreSQL {connection.info.parameter_status('server_version').split()[0]}"

    def insert(self, columns: Sequence[Sequence[Any]]) -> None:
        with self.connection.cursor().copy(f"COPY {TABLE} FROM STDIN") as copy:
            for row in zip(*columns, strict=True):
                copy.write_row(row)

    def read_file(self, path: Path, key: str, names: Sequence[str]) -> None:
        """COPY needs types, so give each column the first that the server reads it as."""
        super().read_file(path, key, names)
        if changes := [self._retyped(self.dialect.name(name)) for name in names]:
            self.run(f"ALTER TABLE {TABLE} {', '.join(changes)}")

    def _retyped(self, name: str) -> str:
        gaps = ", ".join(map(self.dialect.literal, NUMBER_GAPS))
        is_code = self.run(f"SELECT bool_or({name} ~ '^0[0-9]+$') FROM {TABLE}")[0][0]
        for kind in () if is_code else ("bigint", "float8", "boolean", "time", "timestamp"):
            # A time would also take a timestamp, and drop the date.
            text = f"replace({name}, '-', 'x')" if kind == "time" else name
            cell = f"CASE WHEN {name} NOT IN ({gaps}) THEN {text}::{kind} END"
            with suppress(self.error):
                self.run(f"SELECT count({cell}) FROM {TABLE}")
                return f"ALTER {name} TYPE {kind} USING {cell}"
        return f"ALTER {name} TYPE text USING NULLIF({name}, '')"


class MySQL(Database):
    types = Database.types | {
        str: "TEXT CHARACTER SET utf8mb4",
        datetime.datetime: "DATETIME(6)",
        datetime.timedelta: "TIME(6)",
    }
    marker = "%s"

    def open(self, address: str | None, stack: ExitStack) -> None:
        pymysql = require("pymysql", "mysql")
        self.error = pymysql.Error
        parts = urlsplit(address or stack.enter_context(private_mariadb()))
        if parts.scheme not in ("mysql", "mariadb") or not parts.hostname:
            raise PolycarveError("Write the connection as mysql://user:password@host/database.")
        connection = pymysql.connect(
            host=parts.hostname,
            port=parts.port or 3306,
            user=unquote(parts.username or ""),
            password=unquote(parts.password or ""),
            database=unquote(parts.path[1:]) or None,
            unix_socket=dict(parse_qsl(parts.query)).get("unix_socket"),
        )
        self.connection = stack.enter_context(connection)
        version = self.run("SELECT version()")[0][0]
        self.engine = f"{'MariaDB' if 'MariaDB' in version else 'MySQL'} {version.split('-')[0]}"

    def run(self, statement: str) -> list[tuple[Any, ...]]:
        with self.connection.cursor() as cursor:
            cursor.execute(statement)
            return list(cursor.fetchall())

    def drop(self) -> None:
        self.run(f"DROP TEMPORARY TABLE IF EXISTS {TABLE}")


class Spark(Database):
    types = Database.types | {
        float: "DOUBLE",
        str: "STRING",
        datetime.datetime: "TIMESTAMP_NTZ",
        datetime.timedelta: "INTERVAL DAY TO SECOND",
    }

    def open(self, address: str | None, stack: ExitStack) -> None:
        """Use the program's own session if it has one, and otherwise start one in local mode."""
        if address:
            raise PolycarveError("Spark is checked in local mode. Leave the connection out.")
        sessions = require("pyspark.sql", "spark").SparkSession
        self.error = require("pyspark.errors", "spark").PySparkException
        self.connection = sessions.getActiveSession()
        if self.connection is None:
            settings = {
                "spark.ui.enabled": "false",
                "spark.ui.showConsoleProgress": "false",
                "spark.log.level": "OFF",
                "spark.driver.host": "127.0.0.1",
                "spark.driver.bindAddress": "127.0.0.1",
                "spark.sql.warehouse.dir": stack.enter_context(TemporaryDirectory()),
            }
            builder = sessions.builder.master("local[1]").config(map=settings)
            self.connection = stack.enter_context(builder.getOrCreate())
        self.engine = f"Spark {self.connection.version}"

    def run(self, statement: str) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in self.connection.sql(statement).collect()]

    def drop(self) -> None:
        self.connection.catalog.dropTempView(TABLE)

    def load(self, columns: Typed) -> None:
        layout = (f"{self.dialect.name(name)} {kind}" for name, (kind, _) in columns.items())
        rows = list(zip(*(cells for _, cells in columns.values()), strict=True))
        self.connection.createDataFrame(rows, ", ".join(layout)).createOrReplaceTempView(TABLE)

    def read_file(self, path: Path, key: str, names: Sequence[str]) -> None:
        reader, place = self.connection.read, str(path.resolve())
        if file_kind(path) == ".parquet":
            frame = reader.parquet(place)
        else:
            options = {"header": True, "inferSchema": True, "multiLine": True, "escape": '"'}
            frame = reader.csv(place, sep=SEPARATORS[file_kind(path)], **options)
        numbered = frame.coalesce(1).selectExpr(f"monotonically_increasing_id() AS {key}", "*")
        numbered.createOrReplaceTempView(TABLE)


def file_kind(path: Path) -> str:
    """Return a file's ending, before any `.gz`."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def clock(duration: datetime.timedelta) -> str:
    """Write a duration as hours, minutes and seconds."""
    hours, rest = divmod(duration, datetime.timedelta(hours=1))
    return f"{hours}{str(rest)[1:]}"


_AS_TEXT: dict[type, Any] = {datetime.datetime: str, datetime.timedelta: clock}  # for SQLite
DATABASES: dict[str, type[Database]] = {
    "sqlite": SQLite,
    "duckdb": DuckDB,
    "postgres": Postgres,
    "mysql": MySQL,
    "spark": Spark,
}
FILE_DIALECTS = ("sqlite", "duckdb")  # whose connection is a file


@contextmanager
def connect(dialect: str, address: str | None = None) -> Iterator[Database]:
    """Open a private database, or the one at `address`: a file, or a server's URI."""
    title = find_dialect(dialect).title
    if dialect not in DATABASES:
        raise PolycarveError(
            f"polycarve cannot run {title}. Export with self_test=True (--self-test), and run "
            "that query there."
        )
    if address is not None and not address.strip():
        raise PolycarveError("The connection is empty. Give a file or a URI, or leave it out.")
    if address and dialect in FILE_DIALECTS and not Path(address).is_file():
        raise PolycarveError(
            f"The connection is no {title} file. Give the path of one, or for a server name its "
            "dialect, such as --to postgres."
        )
    database = DATABASES[dialect](dialect)
    try:
        with ExitStack() as stack:
            database.open(address, stack)
            yield database
    except Exception as error:
        if not isinstance(error, getattr(database, "error", ())):
            raise
        raise PolycarveError(f"{title} says: {str(error)[:500]}") from error
