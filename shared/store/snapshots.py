"""Snapshots of the library, named by their content, and the fits made from them."""

import hashlib
from functools import lru_cache

import sqlalchemy as sql
from sqlalchemy import Connection

from shared.cases.view import CaseView, Snapshot
from shared.codec import compress, expand
from shared.errors import InputError
from shared.store.database import NOW, Database, insert_new
from shared.store.schema import campaign_snapshots, fits, libraries, snapshots

# Held while the library changes, and while snapshots gain their first user or are dropped.
LIBRARY_LOCK = "library"
_FITS_KEPT = 48


def write_snapshot(connection: Connection, snapshot: Snapshot) -> str:
    body = compress(snapshot)
    digest = hashlib.blake2b(body, digest_size=16).hexdigest()
    insert_new(connection, snapshots, [{"digest": digest, "body": body}])
    return digest


def keep_snapshot(connection: Connection, campaign_id: int, digest: str) -> None:
    insert_new(connection, campaign_snapshots, [{"campaign_id": campaign_id, "digest": digest}])


def drop_unused_snapshots(connection: Connection) -> None:
    current = sql.select(libraries.c.snapshot).where(libraries.c.snapshot.is_not(None))
    kept = sql.select(campaign_snapshots.c.digest)
    connection.execute(
        snapshots.delete().where(snapshots.c.digest.not_in(current), snapshots.c.digest.not_in(kept))
    )


@lru_cache(maxsize=8)
def read_snapshot_blob(database: Database, digest: str) -> bytes:
    with database.reading() as connection:
        body: bytes | None = connection.scalar(
            sql.select(snapshots.c.body).where(snapshots.c.digest == digest)
        )
    if body is None:
        raise InputError("That snapshot of the case library has been deleted.")
    return body


@lru_cache(maxsize=8)
def read_snapshot(database: Database, digest: str) -> Snapshot:
    return expand(read_snapshot_blob(database, digest), Snapshot)


@lru_cache(maxsize=16)
def read_view(database: Database, digest: str, hidden_families: tuple[str, ...] = ()) -> CaseView:
    return CaseView(read_snapshot(database, digest), hidden_families)


def touch_fit(database: Database, key: str) -> bool:
    """Whether the fit is stored. If so, it counts as just used."""
    with database.writing() as connection:
        return bool(connection.execute(fits.update().where(fits.c.key == key).values(used_at=NOW)).rowcount)


def read_fit(database: Database, key: str) -> bytes | None:
    with database.reading() as connection:
        body: bytes | None = connection.scalar(sql.select(fits.c.body).where(fits.c.key == key))
    return body


def write_fit(database: Database, key: str, property_name: str, body: bytes) -> None:
    with database.writing(exclusive=LIBRARY_LOCK) as connection:
        now = connection.scalar(sql.select(NOW))
        insert_new(connection, fits, [{"key": key, "property": property_name, "used_at": now, "body": body}])
        recent = sql.select(fits.c.key).order_by(fits.c.used_at.desc()).limit(_FITS_KEPT)
        connection.execute(fits.delete().where(fits.c.key.not_in(recent)))
