"""Opens the database, bringing its tables up to date."""

from contextlib import suppress
from pathlib import Path

import sqlalchemy as sql
from sqlalchemy import Connection

from shared.errors import ServiceError
from shared.store.database import Database
from shared.store.schema import REVISION


def open_database(url: str) -> Database:
    database = Database(url)
    # A look that fails is taken again under the lock: another process may be creating the file.
    with suppress(ServiceError), database.reading() as connection:
        if _revision(connection) == REVISION:
            return database
    with database.writing(exclusive="migrations") as connection:
        if (found := _revision(connection)) != REVISION:
            _upgrade(connection, found, database.name)
    return database


def _revision(connection: Connection) -> str | None:
    if not sql.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _upgrade(connection: Connection, found: str | None, name: str) -> None:
    if found and found > REVISION:
        raise ServiceError(f"The database {name} was written by a newer Socrates-Mol. Upgrade this one.")
    # Imported here because it takes longer than `socrates status` may.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    command.upgrade(config, "head")
