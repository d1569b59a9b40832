"""Private database servers, which live in a temporary folder and listen only on a socket there."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote

from polycarve.errors import PolycarveError, require

_PATIENCE = 60  # seconds


def find_program(name: str) -> Path | None:
    """Return one of a server's programs. Debian keeps some off the PATH."""
    folders = ["/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")))[::-1]]
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *folders]))
    return Path(found).resolve() if found and os.name == "posix" else None


def _need(name: str) -> Path:
    if found := find_program(name):
        return found
    raise PolycarveError(
        f"There is no server to start here. Put {name} on the PATH, or give a connection to a "
        "server of yours."
    )


@contextmanager
def _serving(
    folder: str,
    create: Sequence[Any],
    serve: Sequence[Any],
    is_ready: Callable[[], bool],
    stop: signal.Signals,
) -> Iterator[None]:
    options: dict[str, Any] = {"cwd": folder, "stderr": subprocess.STDOUT}
    options["env"] = {k: v for k, v in os.environ.items() if not k.startswith(("PG", "MYSQL"))}
    if os.geteuid() == 0:  # the servers refuse to run as root
        import pwd

        nobody = pwd.getpwnam("nobody")
        os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    log = Path(folder, "log")

    def failure(program: Path) -> PolycarveError:
        return PolycarveError(f"{program.name} failed:\n{log.read_text(errors='replace')[-2000:]}")

    with log.open("wb") as options["stdout"]:
        if subprocess.run(create, **options).returncode:
            raise failure(create[0])
        server = subprocess.Popen(serve, **options)
    try:
        deadline = time.monotonic() + _PATIENCE
        while not is_ready():
            if server.poll() is not None or time.monotonic() > deadline:
                raise failure(serve[0])
            time.sleep(0.02)
        yield
    finally:
        server.send_signal(stop)  # at once: nothing in it is worth saving
        server.wait()


@contextmanager
def private_postgres() -> Iterator[str]:
    """Start PostgreSQL, yield its connection string, then stop it and delete its files."""
    psycopg, initdb = require("psycopg", "sql"), _need("initdb")
    with tempfile.TemporaryDirectory(prefix="polycarve-") as folder:
        # Trust is safe: only the owner can enter the folder that holds the socket.
        create = "-D data -U polycarve -A trust -E UTF8 --locale=C --no-sync"
        serve = "-D data -p 5432 -c listen_addresses= -c fsync=off -c jit=off -k"
        address = psycopg.conninfo.make_conninfo(
            host=folder, hostaddr="", port=5432, user="polycarve", dbname="postgres"
        )
        with _serving(
            folder,
            [initdb, *create.split()],
            [initdb.with_name("postgres"), *serve.split(), folder],
            lambda: psycopg.pq.PGconn.ping(address.encode()) == psycopg.pq.Ping.OK,
            signal.SIGQUIT,
        ):
            yield address


@contextmanager
def private_mariadb() -> Iterator[str]:
    """Start MariaDB, yield its address, then stop it and delete its files."""
    install, server = _need("mariadb-install-db"), _need("mariadbd")
    with tempfile.TemporaryDirectory(prefix="polycarve-") as folder:
        socket = Path(folder, "socket")
        shared = ["--no-defaults", f"--datadir={folder}/data", f"--tmpdir={folder}"]
        shared.append("--innodb-log-file-size=4M")
        with _serving(
            folder,
            [install, *shared, "--auth-root-authentication-method=normal"],
            [server, *shared, "--skip-networking", f"--socket={socket}"],
            socket.exists,
            signal.SIGKILL,
        ):
            yield f"mysql://root@localhost/test?unix_socket={quote(str(socket))}"
