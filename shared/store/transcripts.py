"""Looks up what was asked and answered, for people to read."""

import json
import zlib
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import NamedTuple

import sqlalchemy as sql

from shared.campaigns.aggregation import Item
from shared.store.database import Database, in_chunks
from shared.store.items import read_items_about
from shared.store.jobs import decode_answer
from shared.store.schema import answers, calls, instructions, items, jobs

_PAGE = 5000  # jobs
_CALLS = sql.select(calls, instructions.c.body).join(
    instructions, instructions.c.digest == calls.c.instructions
)
_ANSWERED_JOBS = answers.join(
    jobs, sql.and_(jobs.c.campaign_id == answers.c.campaign_id, jobs.c.number == answers.c.job)
)


class Transcript(NamedTuple):
    started_at: float
    campaign_id: int  # an earlier one, where the answer was reused
    model: str
    run: int
    step: str
    instructions: str
    message: str
    reply: str
    problem: str


def read_items_with(database: Database, campaign_id: int, molecules: Collection[int]) -> list[Item]:
    """The items that hold one of these molecules, on either side of a pair, in order of number."""
    wanted, firsts = set(molecules), set(molecules)
    query = sql.select(items.c.molecule_a).where(items.c.campaign_id == campaign_id)
    with database.reading() as connection:
        for chunk in in_chunks(list(wanted)):
            firsts.update(connection.scalars(query.where(items.c.molecule_b.in_(chunk))))
    found = read_items_about(database, campaign_id, firsts)
    return sorted(
        (item for item in found if wanted.intersection(item.molecules)), key=lambda item: item.number
    )


def read_returned_ids(database: Database, campaign_id: int, job_numbers: int) -> dict[str, set[str]]:
    """By model, the ids that its provider gave with replies, reused ones included."""
    called = sql.select(calls.c.model, calls.c.model_id).where(
        calls.c.campaign_id == campaign_id, calls.c.model_id != ""
    )
    reused = (
        sql.select(jobs.c.model, answers.c.body)
        .select_from(_ANSWERED_JOBS)
        .where(answers.c.campaign_id == campaign_id, answers.c.call_id.is_(None))
    )
    by_model: dict[str, set[str]] = defaultdict(set)
    with database.reading() as connection:
        for model, model_id in connection.execute(called.distinct()):
            by_model[model].add(model_id)
        for first in range(0, job_numbers, _PAGE):
            for model, body in connection.execute(
                reused.where(answers.c.job.between(first, first + _PAGE - 1))
            ):
                if model_id := decode_answer(body).model_id:
                    by_model[model].add(model_id)
    return by_model


def read_transcripts(
    database: Database, campaign_id: int, item: int, smiles: Sequence[str]
) -> list[Transcript]:
    """The calls that answered an item or failed to, oldest first. `smiles` are the item's molecules."""
    of_item = sql.and_(jobs.c.campaign_id == campaign_id, jobs.c.item == item)
    here = _CALLS.where(calls.c.campaign_id == campaign_id)
    with database.reading() as connection:
        found = list(
            connection.execute(here.where(calls.c.first_job.in_(sql.select(jobs.c.number).where(of_item))))
        )
        given = sql.select(answers.c.call_id, answers.c.reuse_key, answers.c.answered_at)
        for call_id, key, answered_at in connection.execute(
            given.select_from(_ANSWERED_JOBS).where(of_item)
        ).all():
            origin = sql.select(answers.c.campaign_id, answers.c.call_id).where(
                answers.c.reuse_key == key,
                answers.c.answered_at == answered_at,
                answers.c.call_id.is_not(None),
            )
            # A reused answer has no call of its own, and its original may have been deleted.
            if call := (campaign_id, call_id) if call_id else connection.execute(origin).first():
                found += connection.execute(
                    _CALLS.where(calls.c.campaign_id == call[0], calls.c.id == call[1])
                )
        # A call names only its first job, so a pack that failed is known by the targets in its last line.
        for row in connection.execute(here.where(calls.c.targets > 1, calls.c.problem != "")):
            targets = json.loads(_message(row.message).rstrip().rpartition("\n")[2])["targets"]
            if any(
                {each.get(side) for side in ("smiles", "a", "b")} - {None} == {*smiles} for each in targets
            ):
                found.append(row)
    return sorted(
        Transcript(
            *(row.started_at, row.campaign_id, row.model, row.run, row.step),
            *(row.body, _message(row.message), row.reply or ""),
            (row.problem or "") if row.outcome else "no reply was stored",
        )
        for row in {(row.campaign_id, row.id): row for row in found}.values()
    )


def _message(blob: bytes) -> str:
    return zlib.decompress(blob).decode()
