"""The record of every call, and the money. A call is reserved before it is sent, and settled after."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import sqlalchemy as sql

from shared.campaigns.health import OVERRUN, CallResult, reason_to_suspend
from shared.campaigns.packing import StoredAnswer
from shared.campaigns.record import State, Tally, to_nano
from shared.campaigns.workload import Habits
from shared.method.instructions import PROMPT_VERSION
from shared.method.questions import Answer, Step
from shared.method.reply import Outcome, Reply, Usage
from shared.settings.models import ModelSettings
from shared.store.campaigns import Locked
from shared.store.database import Database, insert_new
from shared.store.jobs import answer_row, count_failed_attempt
from shared.store.schema import answers, calls, instructions
from shared.store.tasks import Lease, held_leases

_OF_CAMPAIGN = calls.c.campaign_id == sql.bindparam("campaign")
_AMONG = sql.and_(_OF_CAMPAIGN, calls.c.id.in_(sql.bindparam("ids", expanding=True)))
_OPEN = sql.select(calls.c.id).where(_AMONG, calls.c.outcome.is_(None))
_SETTLE = calls.update().where(_OF_CAMPAIGN, calls.c.id == sql.bindparam("call"))


class Call(NamedTuple):
    id: str
    lease: Lease
    model: ModelSettings
    run: int
    step: Step
    jobs: Sequence[int]
    instructions: str  # their digest
    message: bytes  # compressed
    characters: int
    worst: int


class Settlement(NamedTuple):
    call: Call
    reply: Reply
    result: CallResult
    answers: dict[int, tuple[str, Answer]]  # by job, with the key for reuse
    failed_attempts: Sequence[int]  # jobs


class Funding(NamedTuple):
    reserved: bool
    over_budget: bool = False  # otherwise a refusal means that the task should no longer run


def store_instructions(database: Database, digest: str, body: str) -> None:
    with database.writing() as connection:
        insert_new(connection, instructions, [{"digest": digest, "body": body}])


def reserve_calls(transaction: Locked, wanted: Sequence[Call]) -> list[Funding]:
    connection, campaign, now = transaction
    held = held_leases(transaction, [call.lease for call in wanted])
    already = _open_calls(transaction, wanted)  # if a commit succeeded but its answer was lost
    rows = []

    def fund(call: Call) -> Funding:
        if call.id in already:
            return Funding(True)
        may_run = campaign.state is State.RUNNING and campaign.approved and call.lease in held
        if not may_run or campaign.tallies[call.model.name].suspended:
            return Funding(False)
        if campaign.budget is not None and campaign.charged + call.worst > campaign.budget:
            return Funding(False, over_budget=True)
        campaign.charged += call.worst
        rows.append(
            {
                "campaign_id": campaign.id,
                "id": call.id,
                "model": call.model.name,
                "run": call.run,
                "step": call.step.value,
                "first_job": call.jobs[0],
                "targets": len(call.jobs),
                "started_at": now,
                "nano_usd": call.worst,
                "prompt_version": PROMPT_VERSION,
                "instructions": call.instructions,
                "message": call.message,
            }
        )
        return Funding(True)

    fundings = [fund(call) for call in wanted]
    if rows:
        connection.execute(calls.insert(), rows)
    return fundings


def withdraw_calls(transaction: Locked, unsent: Sequence[Call]) -> None:
    """Give back the reservations of calls that were never sent."""
    connection, campaign, _ = transaction
    still_open = _open_calls(transaction, unsent)
    campaign.charged -= sum(call.worst for call in unsent if call.id in still_open)
    connection.execute(calls.delete().where(_AMONG), {"campaign": campaign.id, "ids": list(still_open)})


def settle_calls(transaction: Locked, settlements: Sequence[Settlement]) -> None:
    """Store replies whether or not their leases still hold: they are paid for, and the first answer wins."""
    connection, campaign, now = transaction
    still_open = _open_calls(transaction, [each.call for each in settlements])
    call_rows: list[dict[str, Any]] = []
    answer_rows = []
    for settlement in settlements:
        call, reply, result, given, failed_attempts = settlement
        if call.id not in still_open:
            continue
        usage = reply.usage
        billed = (
            to_nano(call.model.cost(usage.tokens_in, usage.tokens_out, usage.tokens_cached)) if usage else 0
        )
        cost = call.worst if usage is None and reply.maybe_billed else billed
        campaign.charged += cost - call.worst
        tally = campaign.tallies[call.model.name]
        _count(tally, settlement, billed, now)
        if campaign.budget is not None and cost > call.worst:
            tally.suspended = tally.suspended or OVERRUN
        call_rows.append(
            {
                "campaign": campaign.id,
                "call": call.id,
                "nano_usd": cost,
                "outcome": reply.outcome.value,
                "problem": result.problem,
                "model_id": reply.model_id,
                "tokens_in": usage and usage.tokens_in,
                "tokens_out": usage and usage.tokens_out,
                "tokens_cached": usage and usage.tokens_cached,
                "seconds": reply.seconds,
                "reply": reply.text,
            }
        )
        for job, (key, answer) in given.items():
            answer_rows.append(
                answer_row(campaign.id, job, call.step, StoredAnswer(key, answer, now), call.id)
            )
        if failed_attempts:
            count_failed_attempt(transaction, failed_attempts)
    if call_rows:
        connection.execute(_SETTLE, call_rows)
    insert_new(connection, answers, answer_rows)


def _open_calls(transaction: Locked, among: Sequence[Call]) -> set[str]:
    ids = [call.id for call in among]
    return set(transaction.connection.scalars(_OPEN, {"campaign": transaction.campaign.id, "ids": ids}))


def _count(tally: Tally, settlement: Settlement, billed: int, now: float) -> None:
    call, reply, result = settlement.call, settlement.reply, settlement.result
    usage = reply.usage or Usage(0, 0)
    tally.calls += 1
    tally.refusals += reply.outcome in (Outcome.RATE_LIMITED, Outcome.OVERLOADED)
    tally.tokens_in += usage.tokens_in
    tally.tokens_out += usage.tokens_out
    tally.billed += billed
    tally.health = tally.health.after(result, now)
    tally.suspended = tally.suspended or reason_to_suspend(tally.health, result, tally.jobs)
    if reply.usage and not result.problem:
        if tally.fingerprint != call.model.answer_fingerprint:
            tally.fingerprint, tally.habits = call.model.answer_fingerprint, Habits()
        tokens = usage.tokens_in, usage.tokens_out, usage.tokens_cached
        tally.habits += Habits(1, len(call.jobs), call.characters, *tokens, reply.seconds)
