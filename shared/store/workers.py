"""Which workers are alive, and which of them dispatches."""

import msgspec
import sqlalchemy as sql

from shared.campaigns.windows import WorkerInfo
from shared.store.database import NOW, Database, insert_new, insert_or_replace
from shared.store.schema import leases, workers

_ALIVE_SECONDS = 20.0
_FORGOTTEN_SECONDS = 3600.0
_DISPATCHER_SECONDS = 10.0


def announce_worker(database: Database, info: WorkerInfo) -> None:
    with database.writing(exclusive="workers") as connection:
        now = connection.execute(sql.select(NOW)).scalar_one()
        row = {"name": info.name, "seen_at": now, "info": msgspec.json.encode(info).decode()}
        insert_or_replace(connection, workers, [row])
        connection.execute(workers.delete().where(workers.c.seen_at < now - _FORGOTTEN_SECONDS))


def retire_worker(database: Database, name: str) -> None:
    with database.writing() as connection:
        connection.execute(workers.delete().where(workers.c.name == name))
        connection.execute(leases.delete().where(leases.c.holder == name))


def live_workers(database: Database) -> list[WorkerInfo]:
    query = (
        sql.select(workers.c.info).where(workers.c.seen_at > NOW - _ALIVE_SECONDS).order_by(workers.c.name)
    )
    with database.reading() as connection:
        return [msgspec.json.decode(info, type=WorkerInfo) for info in connection.scalars(query)]


def hold_dispatcher_lease(database: Database, holder: str) -> bool:
    """Take it or renew it."""
    free_or_mine = sql.or_(leases.c.holder == holder, leases.c.due < NOW)
    take = leases.update().where(leases.c.name == "dispatcher", free_or_mine)
    with database.writing() as connection:
        insert_new(connection, leases, [{"name": "dispatcher", "holder": holder, "due": 0.0}])
        return bool(connection.execute(take.values(holder=holder, due=NOW + _DISPATCHER_SECONDS)).rowcount)
