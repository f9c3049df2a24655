"""Connections and transactions, alike on SQLite and PostgreSQL."""

import fcntl
import threading
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

import sqlalchemy as sql
from sqlalchemy import Connection, Table, event
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError, InterfaceError, OperationalError
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.functions import FunctionElement

from shared.errors import ServiceError, SettingsError

Value = TypeVar("Value")

_POSTGRES_OPTIONS = {
    "connect_timeout": 5,
    "keepalives_idle": 5,
    "keepalives_interval": 2,
    "keepalives_count": 5,
    "tcp_user_timeout": 15_000,
    # A frozen or cut-off worker must not keep a campaign's row locked.
    "options": "-c idle_in_transaction_session_timeout=20s",
}


class _Now(FunctionElement[float]):
    type = sql.Double()
    inherit_cache = True


@compiles(_Now, "sqlite")
def _now_on_sqlite(*_: Any, **__: Any) -> str:
    return "((julianday('now') - 2440587.5) * 86400.0)"


@compiles(_Now, "postgresql")
def _now_on_postgres(*_: Any, **__: Any) -> str:
    return "CAST(extract(epoch FROM clock_timestamp()) AS double precision)"


NOW = _Now()


class Database:
    def __init__(self, url: str) -> None:
        try:
            address = sql.make_url(url)
        except (ArgumentError, ValueError):
            raise SettingsError("SOCRATES_DATABASE_URL is not a URL.") from None
        self.name = address.set(query={}).render_as_string(hide_password=True)
        self._lock_file: Path | None = None
        self._thread_lock = threading.Lock()
        options: dict[str, Any]
        if address.get_backend_name() == "sqlite" and address.database:
            self._lock_file = Path(f"{address.database}.lock")
            options = {"connect_args": {"timeout": 60, "isolation_level": None}}
        elif address.get_backend_name() in ("postgresql", "postgres"):
            address = address.set(drivername="postgresql+psycopg")
            defaults = {name: value for name, value in _POSTGRES_OPTIONS.items() if name not in address.query}
            options = {"connect_args": defaults}
        else:
            raise SettingsError("SOCRATES_DATABASE_URL must start with postgresql:// or sqlite:///PATH.")
        # Parameters hold structures and replies, which have no place in a log.
        self.engine = sql.create_engine(
            address, hide_parameters=True, pool_size=4, max_overflow=-1, **options
        )
        if self._lock_file:
            event.listen(self.engine, "connect", _prepare_sqlite)

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Each statement sees what was committed before it."""
        with self._translating_errors(), self.engine.connect() as connection:
            yield (
                connection.execution_options(isolation_level="AUTOCOMMIT")
                if not self._lock_file
                else connection
            )

    @contextmanager
    def writing(self, exclusive: str | None = None) -> Iterator[Connection]:
        """One transaction. Those that name the same `exclusive` lock run one at a time."""
        sole_writer = self._sole_writer(self._lock_file) if self._lock_file else nullcontext()
        with self._translating_errors(), sole_writer, self.engine.begin() as connection:
            if self._lock_file:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            elif exclusive:
                connection.execute(sql.select(sql.func.pg_advisory_xact_lock(zlib.crc32(exclusive.encode()))))
            yield connection

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _sole_writer(self, lock_file: Path) -> Iterator[None]:
        """SQLite before 3.51.3 can corrupt a WAL file when two connections write and checkpoint at once."""
        with self._thread_lock, lock_file.open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    @contextmanager
    def _translating_errors(self) -> Iterator[None]:
        try:
            yield
        except DBAPIError as error:
            if not (error.connection_invalidated or isinstance(error, OperationalError | InterfaceError)):
                raise
            cause = str(error.orig).strip().partition("\n")[0]
            raise ServiceError(f"The database {self.name} failed: {cause}") from None


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "secure_delete=ON", "wal_autocheckpoint=8000"):
        connection.execute(f"PRAGMA {pragma}")


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that takes an ON CONFLICT clause."""
    return sqlite.insert(table) if connection.dialect.name == "sqlite" else postgresql.insert(table)


def insert_new(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    """Where a key is already there, the stored row stays."""
    if rows:
        connection.execute(upsert(connection, table).on_conflict_do_nothing(), rows)


def insert_or_replace(connection: Connection, table: Table, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        statement = upsert(connection, table)
        changes = {
            column.name: statement.excluded[column.name] for column in table.c if not column.primary_key
        }
        connection.execute(
            statement.on_conflict_do_update(index_elements=table.primary_key, set_=changes), rows
        )


def in_chunks(values: Sequence[Value]) -> Iterator[Sequence[Value]]:
    """Pieces short enough for one IN clause."""
    for start in range(0, len(values), 5000):
        yield values[start : start + 5000]
