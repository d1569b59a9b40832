import pytest

from polycarve.export.sql.databases import connect
from polycarve.export.sql.servers import find_program, private_mariadb, private_postgres

MYSQL = pytest.param("mysql", marks=pytest.mark.slow)  # Spark has a file of its own


@pytest.fixture(scope="session")
def postgres_address():
    if find_program("initdb") is None:
        pytest.skip("PostgreSQL is not installed")
    with private_postgres() as address:
        yield address


@pytest.fixture(scope="session")
def mysql_address():
    pytest.importorskip("pymysql")
    if find_program("mariadbd") is None:
        pytest.skip("MariaDB is not installed")
    with private_mariadb() as address:
        yield address


@pytest.fixture(scope="session", params=["sqlite", "duckdb", "postgres", MYSQL])
def dialect(request):
    return request.param


@pytest.fixture(scope="session")
def database(request, dialect):
    has_server = dialect in ("postgres", "mysql")
    address = request.getfixturevalue(f"{dialect}_address") if has_server else None
    with connect(dialect, address) as opened:
        yield opened
