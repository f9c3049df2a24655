"""Task rows and their leases. Functions that take a `Locked` act on that campaign alone."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

import msgspec
import sqlalchemy as sql

from shared.campaigns.record import State
from shared.campaigns.work import CONTROL_QUEUE, LOCAL_QUEUE, TaskKind, TaskState
from shared.store.campaigns import Locked
from shared.store.schema import tasks

LEASE_SECONDS = 30.0

_AMONG = tasks.c.id.in_(sql.bindparam("ids", expanding=True))
_OF_CAMPAIGN = tasks.c.campaign_id == sql.bindparam("campaign")
_STATE = tasks.c.state.concat("")  # as an expression, which keeps the planner on the primary key
_QUEUE = tasks.update().where(_AMONG, _STATE.in_([TaskState.WAITING.value])).returning(tasks.c.id)
_CLAIM = (
    tasks.update()
    .where(_AMONG, _OF_CAMPAIGN, _STATE.in_([TaskState.QUEUED.value]))
    .returning(tasks.c.id, tasks.c.kind, tasks.c.crashes, tasks.c.payload)
)
_TOKENS = sql.select(tasks.c.id, tasks.c.token).where(_AMONG)
_CHANGE = tasks.update().where(_AMONG)
_DELETE = tasks.delete().where(_AMONG)


class Lease(NamedTuple):
    campaign_id: int
    task_id: int
    token: str


class Claim(NamedTuple):
    lease: Lease
    crashes: int
    payload: bytes


class LeaseLostError(Exception):
    """The task has been given to another worker, so this one's result is dropped."""


def task_row(kind: TaskKind, payload: object = None, position: int = 0, **columns: Any) -> dict[str, Any]:
    return {
        "kind": kind.value,
        "lane": CONTROL_QUEUE if kind in (TaskKind.ADVANCE, TaskKind.AGGREGATE) else LOCAL_QUEUE,
        "position": position,
        "state": TaskState.WAITING.value,
        "payload": msgspec.json.encode(payload),
        **dict.fromkeys(("due", "crashes", "calls", "most_tokens", "targets", "needs"), 0),
        **columns,
    }


def add_tasks(transaction: Locked, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        transaction.connection.execute(tasks.insert().values(campaign_id=transaction.campaign.id), rows)


def mark_queued(transaction: Locked, task_ids: Collection[int]) -> Sequence[int]:
    """Those that were still waiting."""
    changes = {"state": TaskState.QUEUED.value, "due": transaction.now}
    return transaction.connection.scalars(_QUEUE, {"ids": list(task_ids), **changes}).all()


def claim_tasks(transaction: Locked, task_ids: Collection[int], token: str) -> dict[int, Claim]:
    """Those that are still queued. A message that comes twice, or late, claims nothing."""
    connection, campaign, now = transaction
    if not campaign.state.is_active:
        return {}
    changes = {"state": TaskState.RUNNING.value, "token": token, "due": now + LEASE_SECONDS}
    rows = connection.execute(_CLAIM, {"ids": list(task_ids), "campaign": campaign.id, **changes}).all()
    if campaign.state is State.STOPPING:  # only what has been paid for is still aggregated
        move_tasks(transaction, [row.id for row in rows if row.kind != TaskKind.AGGREGATE], TaskState.WAITING)
        rows = [row for row in rows if row.kind == TaskKind.AGGREGATE]
    return {row.id: Claim(Lease(campaign.id, row.id, token), row.crashes, row.payload) for row in rows}


def held_leases(transaction: Locked, leases: Collection[Lease]) -> set[Lease]:
    ids = [lease.task_id for lease in leases]
    tokens: Mapping[int, str] = (
        dict(transaction.connection.execute(_TOKENS, {"ids": ids}).all()) if ids else {}
    )
    return {lease for lease in leases if tokens.get(lease.task_id) == lease.token}


def renew_leases(transaction: Locked, leases: Collection[Lease]) -> None:
    if ids := [lease.task_id for lease in held_leases(transaction, leases)]:
        transaction.connection.execute(_CHANGE, {"ids": ids, "due": transaction.now + LEASE_SECONDS})


def move_tasks(transaction: Locked, task_ids: Collection[int], state: TaskState, **columns: Any) -> None:
    """Any lease on them ends."""
    if task_ids:
        changes = {"state": state.value, "token": None, "due": transaction.now, **columns}
        transaction.connection.execute(_CHANGE, {"ids": list(task_ids), **changes})


def delete_tasks(transaction: Locked, task_ids: Collection[int]) -> None:
    if task_ids:
        transaction.connection.execute(_DELETE, {"ids": list(task_ids)})


def complete_task(transaction: Locked, lease: Lease) -> None:
    """Call this first in the transaction that stores a task's result, so that it is stored once."""
    if not held_leases(transaction, [lease]):
        raise LeaseLostError
    delete_tasks(transaction, [lease.task_id])
    if transaction.campaign.state is State.RUNNING:
        transaction.campaign.message = ""  # whatever it waited for is back


def tasks_in(transaction: Locked, *states: TaskState) -> sql.ColumnElement[bool]:
    values = [state.value for state in states]
    return sql.and_(tasks.c.state.in_(values), tasks.c.campaign_id == transaction.campaign.id)


def return_to_waiting(transaction: Locked, condition: sql.ColumnElement[bool]) -> Sequence[str]:
    """Returns each task's lane."""
    change = tasks.update().where(condition).values(state=TaskState.WAITING.value, token=None)
    return transaction.connection.scalars(change.returning(tasks.c.lane)).all()
