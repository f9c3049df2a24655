"""Campaign records and their documents."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import NamedTuple, TypeVar

import msgspec
import sqlalchemy as sql
from sqlalchemy import Connection

from shared.campaigns.record import Campaign, State
from shared.campaigns.spec import Kind, Spec
from shared.codec import compress, expand
from shared.errors import InputError
from shared.store.database import NOW, Database, insert_or_replace
from shared.store.schema import campaigns, documents

Value = TypeVar("Value")

_decode = msgspec.json.Decoder(Campaign).decode
_BY_ID = campaigns.c.id == sql.bindparam("campaign")
_LOCK = sql.select(campaigns.c.record, NOW).where(_BY_ID).with_for_update()
_SAVE = campaigns.update().where(_BY_ID)


class NoSuchCampaignError(InputError):
    pass


class Locked(NamedTuple):
    """A transaction that holds one campaign's row. Changes to `campaign` are saved with it."""

    connection: Connection
    campaign: Campaign
    now: float


@contextmanager
def locked(database: Database, campaign_id: int) -> Iterator[Locked]:
    """Every write to a campaign goes through here, so that its money and its joins see no races."""
    with database.writing() as connection:
        row = connection.execute(_LOCK, {"campaign": campaign_id}).first()
        if row is None:
            raise NoSuchCampaignError(f"Campaign {campaign_id} has been deleted.")
        campaign = _decode(row[0])
        yield Locked(connection, campaign, row[1])
        if (record := msgspec.json.encode(campaign).decode()) != row[0]:
            connection.execute(
                _SAVE, {"campaign": campaign_id, "state": campaign.state.value, "record": record}
            )


def create_campaign(database: Database, kind: Kind, source: str, *, embedded: bool) -> int:
    with database.writing() as connection:
        insert = campaigns.insert().values(state=State.SUBMITTING.value, record="")
        campaign_id, now = connection.execute(insert.returning(campaigns.c.id, NOW)).one()
        campaign = Campaign(id=campaign_id, kind=kind, source=source, embedded=embedded, created_at=now)
        connection.execute(_SAVE, {"campaign": campaign_id, "record": msgspec.json.encode(campaign).decode()})
    return campaign.id


def read_campaign(database: Database, campaign_id: int) -> Campaign:
    with database.reading() as connection:
        record = connection.scalar(sql.select(campaigns.c.record).where(campaigns.c.id == campaign_id))
    if record is None:
        raise NoSuchCampaignError(f"There is no campaign {campaign_id}. `socrates status` lists them.")
    return _decode(record)


def list_campaigns(
    database: Database, states: Collection[State] = (), limit: int | None = None
) -> list[Campaign]:
    """Newest first."""
    query = sql.select(campaigns.c.record).order_by(campaigns.c.id.desc()).limit(limit)
    if states:
        query = query.where(campaigns.c.state.in_([state.value for state in states]))
    with database.reading() as connection:
        return [_decode(record) for record in connection.scalars(query)]


def find_campaign(database: Database, name: str) -> Campaign:
    """By the id that the user typed."""
    if name.lower() == "last":
        if newest := list_campaigns(database, limit=1):
            return newest[0]
        raise NoSuchCampaignError("There is no campaign yet.")
    if not (name.isascii() and name.isdigit() and len(name) < 10):
        raise NoSuchCampaignError(f"{name!r} is not a campaign: give its number, or `last`.")
    return read_campaign(database, int(name))


def write_document(transaction: Locked, name: str, value: object) -> None:
    row = {"campaign_id": transaction.campaign.id, "name": name, "body": compress(value)}
    insert_or_replace(transaction.connection, documents, [row])


def read_document(database: Database, campaign_id: int, name: str, kind: type[Value]) -> Value | None:
    query = sql.select(documents.c.body).where(
        documents.c.campaign_id == campaign_id, documents.c.name == name
    )
    with database.reading() as connection:
        body = connection.scalar(query)
    return None if body is None else expand(body, kind)


def write_spec(transaction: Locked, spec: Spec) -> None:
    write_document(transaction, "spec", spec)
    transaction.campaign.revision += 1


def read_spec(database: Database, campaign_id: int) -> Spec:
    if spec := read_document(database, campaign_id, "spec", Spec):
        return spec
    raise NoSuchCampaignError(f"Campaign {campaign_id} was never submitted in full. Submit its file again.")
