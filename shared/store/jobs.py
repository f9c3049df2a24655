"""Items, their jobs and answers, and the join between them."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql

from shared.campaigns.packing import Packing, StoredAnswer
from shared.campaigns.record import Tally
from shared.campaigns.work import Batch, Pack, TaskKind, TaskState, model_lane
from shared.codec import compress
from shared.method.questions import Answer, Step
from shared.store.campaigns import Locked
from shared.store.database import Database, in_chunks, insert_new
from shared.store.schema import answers, items, jobs
from shared.store.tasks import add_tasks, delete_tasks, move_tasks, task_row

decode_answer = msgspec.json.Decoder(Answer).decode

_CAMPAIGN = sql.bindparam("campaign", type_=sql.Integer)
_NUMBERS: sql.BindParameter[int] = sql.bindparam("numbers", expanding=True)
_THESE_ITEMS = sql.and_(items.c.campaign_id == _CAMPAIGN, items.c.number.in_(_NUMBERS))
_THESE_JOBS = sql.and_(jobs.c.campaign_id == _CAMPAIGN, jobs.c.number.in_(_NUMBERS))
_SUBJECTS = sql.select(items.c.number, items.c.subject).where(_THESE_ITEMS)
_OPEN_JOBS = sql.select(jobs.c.number, jobs.c.attempts).where(_THESE_JOBS, jobs.c.state == "open")
_ANSWERS = sql.select(answers.c.job, answers.c.step, answers.c.body).where(
    answers.c.campaign_id == _CAMPAIGN, answers.c.job.in_(_NUMBERS)
)
_END_JOBS = jobs.update().where(_THESE_JOBS, jobs.c.state == "open").returning(jobs.c.model)
_COUNT_ATTEMPT = jobs.update().where(_THESE_JOBS).values(attempts=jobs.c.attempts + 1)
_JOIN = (
    items.update()
    .where(
        _THESE_ITEMS,
        items.c.state == "open",
        ~sql.exists().where(
            jobs.c.campaign_id == items.c.campaign_id, jobs.c.item == items.c.number, jobs.c.state == "open"
        ),
    )
    .values(state="ready")
)


class OpenJob(NamedTuple):
    number: int
    subject: bytes  # compressed
    attempts: int
    answers: dict[Step, Answer]


class EndedPack(NamedTuple):
    task_id: int
    pack: Pack
    problems: Mapping[int, str]  # of the jobs that failed


def answer_row(
    campaign_id: int, job: int, step: Step, stored: StoredAnswer, call_id: str | None
) -> dict[str, Any]:
    return {
        "campaign_id": campaign_id,
        "job": job,
        "step": step.value,
        "reuse_key": stored.key,
        "call_id": call_id,
        "answered_at": stored.answered_at,
        "body": msgspec.json.encode(stored.answer).decode(),
    }


def find_stored_answers(
    database: Database, keys: Collection[str], only_campaign: int | None
) -> dict[str, StoredAnswer]:
    """The newest for each key."""
    query = sql.select(answers.c.campaign_id, answers.c.reuse_key, answers.c.body, answers.c.answered_at)
    found = {}
    with database.reading() as connection:
        for chunk in in_chunks(list(keys)):
            rows = connection.execute(query.where(answers.c.reuse_key.in_(chunk)))
            for campaign_id, key, body, answered_at in sorted(rows, key=lambda row: row.answered_at):
                if only_campaign in (None, campaign_id):
                    found[key] = StoredAnswer(key, decode_answer(body), answered_at)
    return found


def add_batch(transaction: Locked, batch: Batch, packing: Packing) -> None:
    """Write the items, their jobs, the answers that are reused, and a task for each pack."""
    connection, campaign, _ = transaction
    asked = {job for planned in packing.packs for job in planned.pack.jobs}
    asked_items = {item for planned in packing.packs for item in planned.pack.items}
    item_rows, job_rows = [], []
    for index, (molecules, subject) in enumerate(zip(batch.molecules, batch.subjects, strict=True)):
        item = batch.first_item + index
        item_rows.append(
            {
                "number": item,
                "molecule_a": molecules[0],
                "molecule_b": molecules[1] if len(molecules) == 2 else None,
                "state": "open" if item in asked_items else "ready",
                "subject": compress(subject),
            }
        )
        for seat_index, seat in enumerate(batch.seats):
            job = batch.job_number(index, seat_index)
            state = "open" if job in asked else "done"
            job_rows.append({"number": job, "item": item, "state": state, **msgspec.structs.asdict(seat)})
            tally = campaign.tallies.setdefault(seat.model, Tally())
            tally.jobs += 1
            tally.jobs_ended += job not in asked
    alike = {"question": batch.question.value, "fold": batch.fold, "pack_size": batch.pack_size}
    connection.execute(items.insert().values(campaign_id=campaign.id, **alike), item_rows)
    connection.execute(jobs.insert().values(campaign_id=campaign.id, attempts=0, problem=""), job_rows)
    reused = [
        answer_row(campaign.id, job, step, stored, None) for (job, step), stored in packing.reused.items()
    ]
    insert_new(connection, answers, reused)
    task_rows = [
        task_row(
            TaskKind.ASK,
            pack,
            position,
            lane=model_lane(pack.seat.model),
            calls=load.calls,
            most_tokens=most_tokens,
            targets=len(pack.jobs),
        )
        for pack, position, load, most_tokens in packing.packs
    ]
    add_tasks(transaction, task_rows)


def read_answers_of(
    connection: sql.Connection, campaign_id: int, numbers: Sequence[int]
) -> dict[int, dict[Step, Answer]]:
    """By job; a job that has none gives an empty dictionary."""
    by_job: dict[int, dict[Step, Answer]] = defaultdict(dict)
    for chunk in in_chunks(numbers):
        for job, step, body in connection.execute(_ANSWERS, {"campaign": campaign_id, "numbers": chunk}):
            by_job[job][Step(step)] = decode_answer(body)
    return by_job


def read_open_jobs(transaction: Locked, packs: Sequence[Pack]) -> list[list[OpenJob]]:
    """For each pack, its open jobs with whatever answers are already stored."""
    connection, campaign, _ = transaction
    item_numbers = list({item for pack in packs for item in pack.items})
    job_numbers = [job for pack in packs for job in pack.jobs]
    subjects: dict[int, bytes] = {}
    attempts: dict[int, int] = {}
    for chunk in in_chunks(item_numbers):
        subjects.update(connection.execute(_SUBJECTS, {"campaign": campaign.id, "numbers": chunk}).all())
    for chunk in in_chunks(job_numbers):
        attempts.update(connection.execute(_OPEN_JOBS, {"campaign": campaign.id, "numbers": chunk}).all())
    stored = read_answers_of(connection, campaign.id, job_numbers)
    return [
        [
            OpenJob(job, subjects[item], attempts[job], stored[job])
            for item, job in zip(pack.items, pack.jobs, strict=True)
            if job in attempts
        ]
        for pack in packs
    ]


def count_failed_attempt(transaction: Locked, numbers: Sequence[int]) -> None:
    transaction.connection.execute(_COUNT_ATTEMPT, {"campaign": transaction.campaign.id, "numbers": numbers})


def end_packs(transaction: Locked, ended: Sequence[EndedPack]) -> None:
    """End their jobs, and mark as ready each item that has no open job left."""
    connection, campaign, _ = transaction
    by_problem: dict[str, list[int]] = defaultdict(list)
    for _, pack, problems in ended:
        for job in pack.jobs:
            by_problem[problems.get(job, "")].append(job)
    for problem, numbers in by_problem.items():
        changes = {"state": "failed" if problem else "done", "problem": problem}
        for chunk in in_chunks(numbers):
            for model in connection.scalars(
                _END_JOBS, {"campaign": campaign.id, "numbers": chunk, **changes}
            ):
                campaign.tallies[model].jobs_ended += 1
                campaign.tallies[model].jobs_failed += bool(problem)
    for chunk in in_chunks(list({item for each in ended for item in each.pack.items})):
        connection.execute(_JOIN, {"campaign": campaign.id, "numbers": chunk})
    delete_tasks(transaction, [each.task_id for each in ended if not each.problems])
    move_tasks(transaction, [each.task_id for each in ended if each.problems], TaskState.FAILED)


def reopen_failed_jobs(transaction: Locked, models: Collection[str]) -> None:
    connection, campaign, _ = transaction
    failed = sql.and_(jobs.c.campaign_id == campaign.id, jobs.c.state == "failed", jobs.c.model.in_(models))
    affected = sql.and_(
        items.c.campaign_id == campaign.id, items.c.number.in_(sql.select(jobs.c.item).where(failed))
    )
    counted = sql.select(sql.func.count()).select_from(items).where(affected, items.c.state == "done")
    campaign.items_done -= connection.execute(counted).scalar_one()
    connection.execute(items.update().where(affected).values(state="open", consensus=None))
    # A job that has failed stays marked, so that failing again does not count against its model.
    attempts = sql.case((jobs.c.attempts > 0, 1), else_=0)
    connection.execute(jobs.update().where(failed).values(state="open", attempts=attempts, problem=""))
    for name in set(models) & campaign.tallies.keys():
        tally = campaign.tallies[name]
        tally.jobs_ended -= tally.jobs_failed
        tally.jobs_failed = 0
