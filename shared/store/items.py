"""Reads items with their jobs, and stores their consensus."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql

from shared.campaigns.aggregation import Consensus, EndedJob, Item
from shared.codec import expand
from shared.method.questions import Question, Seat, Subject
from shared.store.campaigns import Locked
from shared.store.database import Database, in_chunks
from shared.store.jobs import read_answers_of
from shared.store.schema import items, jobs

_decode_consensus = msgspec.json.Decoder(Consensus).decode
_ITEM = sql.select(
    items.c.number,
    items.c.question,
    items.c.molecule_a,
    items.c.molecule_b,
    items.c.pack_size,
    items.c.consensus,
)
_PAGE = 5000


class ItemDetail(NamedTuple):
    number: int
    question: Question
    fold: int
    subject: Subject
    jobs: list[EndedJob]


def read_items(database: Database, campaign_id: int) -> Iterator[Item]:
    """In order of number."""
    query = _ITEM.where(items.c.campaign_id == campaign_id).order_by(items.c.number).limit(_PAGE)
    last = -1
    while True:
        with database.reading() as connection:
            page = connection.execute(query.where(items.c.number > last)).all()
        if not page:
            return
        last = page[-1].number
        yield from map(_item, page)


def read_items_about(database: Database, campaign_id: int, first_molecules: Collection[int]) -> list[Item]:
    """The items whose molecule, or whose pair's first molecule, is among these."""
    query = _ITEM.where(items.c.campaign_id == campaign_id)
    with database.reading() as connection:
        return [
            _item(row)
            for chunk in in_chunks(list(first_molecules))
            for row in connection.execute(query.where(items.c.molecule_a.in_(chunk)))
        ]


def read_item_details(database: Database, campaign_id: int, numbers: Sequence[int]) -> list[ItemDetail]:
    """Each item's subject and evidence, and every answer of its jobs."""
    details = []
    with database.reading() as connection:
        for chunk in in_chunks(numbers):
            job_query = sql.select(jobs).where(jobs.c.campaign_id == campaign_id, jobs.c.item.in_(chunk))
            job_rows = sorted(connection.execute(job_query), key=lambda job: job.number)
            answers = read_answers_of(connection, campaign_id, [job.number for job in job_rows])
            by_item: dict[int, list[EndedJob]] = defaultdict(list)
            for job in job_rows:
                by_item[job.item].append(
                    EndedJob(Seat(job.model, job.run, job.swapped), answers[job.number], job.problem)
                )
            query = sql.select(items.c.number, items.c.question, items.c.fold, items.c.subject)
            details += [
                ItemDetail(number, Question(question), fold, expand(subject, Subject), by_item[number])
                for number, question, fold, subject in connection.execute(
                    query.where(items.c.campaign_id == campaign_id, items.c.number.in_(chunk))
                )
            ]
    return details


def store_consensus(transaction: Locked, by_item: Mapping[int, Consensus]) -> None:
    """Only for items that still wait for it: `resume` may have reopened some meanwhile."""
    connection, campaign, _ = transaction
    mine = items.c.campaign_id == campaign.id
    waiting = sql.select(items.c.number).where(
        mine, items.c.number.in_(by_item), items.c.state == "aggregating"
    )
    rows = [
        {"item": number, "state": "done", "consensus": msgspec.json.encode(by_item[number]).decode()}
        for number in connection.scalars(waiting)
    ]
    if rows:
        connection.execute(items.update().where(mine, items.c.number == sql.bindparam("item")), rows)
    campaign.items_done += len(rows)


def _item(row: Sequence[Any]) -> Item:
    number, question, a, b, pack_size, consensus = row
    molecules = (a,) if b is None else (a, b)
    return Item(number, Question(question), molecules, pack_size, consensus and _decode_consensus(consensus))
