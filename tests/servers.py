"""Private Redis and PostgreSQL servers on free loopback ports.

Where the program is not installed, a test that enters one of these is skipped, or fails if CI=true.
"""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
import redis

_START_SECONDS = 60


def find_program(*names):
    """The first of these on the PATH or in Debian's PostgreSQL folders, or None."""
    folders = [os.environ.get("PATH", ""), *map(str, sorted(Path("/usr/lib/postgresql").glob("*/bin"))[::-1])]
    return next(filter(None, (shutil.which(name, path=os.pathsep.join(folders)) for name in names)), None)


def require_program(*names):
    if program := find_program(*names):
        return program
    give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
    give_up(f"{names[0]} is not installed")


def free_port(host="127.0.0.1"):
    with socket.create_server((host, 0)) as listener:
        return listener.getsockname()[1]


class Server:
    """`stop` and `start` restart it at the same address: PostgreSQL keeps its data, and Redis does not."""

    def __init__(self, url, port, command, folder, ping, stop_signal, **as_user):
        self.url, self.port = url, port
        self._command, self._folder, self._ping = command, folder, ping
        self._stop_signal, self._as_user = stop_signal, as_user
        self._process = None

    def start(self):
        if self._process:
            return
        log = self._folder / "server.log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command, cwd=self._folder, stdout=output, stderr=output, **self._as_user
            )
        deadline = time.monotonic() + _START_SECONDS
        while True:
            try:
                self._ping()
                return
            except (redis.RedisError, psycopg.OperationalError):
                if self._process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"{self._command[0]} did not start:\n{log.read_text()}") from None
                time.sleep(0.02)

    def stop(self):
        if self._process:
            self._process.send_signal(self._stop_signal)
            self._process.wait()
            self._process = None


@contextmanager
def _running(server):
    try:
        server.start()
        yield server
    finally:
        server.stop()


@contextmanager
def redis_server(host="127.0.0.1"):
    program = require_program("redis-server", "valkey-server")
    port = free_port(host)
    url = f"redis://{host}:{port}/0"
    command = [program, "--bind", host, "--port", str(port), "--save", "", "--protected-mode", "no"]

    def ping():
        with redis.Redis.from_url(url, socket_timeout=2) as client:
            client.ping()

    with (
        tempfile.TemporaryDirectory(prefix="redis-") as folder,
        _running(Server(url, port, command, Path(folder), ping, signal.SIGKILL)) as server,
    ):
        yield server


@contextmanager
def postgres_server(host="127.0.0.1"):
    """Its `url` is in SQLAlchemy's form."""
    initdb = Path(require_program("initdb")).resolve()
    port = free_port(host)
    address = f"socrates@{host}:{port}/postgres"

    def ping():
        psycopg.connect(f"postgresql://{address}", connect_timeout=2).close()

    with tempfile.TemporaryDirectory(prefix="postgres-") as name:
        folder, as_user = Path(name), {}
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
            as_user = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
        options = ["--username=socrates", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run(
            [initdb, "data", *options], cwd=folder, check=True, stdout=subprocess.DEVNULL, **as_user
        )
        (folder / "data" / "pg_hba.conf").write_text("host all all samenet trust\n")
        command = [initdb.with_name("postgres"), "-D", "data", "-h", host, "-p", str(port), "-k", "", "-F"]
        url = f"postgresql+psycopg://{address}"
        with _running(Server(url, port, command, folder, ping, signal.SIGINT, **as_user)) as server:
            yield server
