"""Takes back, from SQL alone, the tasks of dead workers and those whose messages were lost."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

import sqlalchemy as sql

from shared.campaigns.work import TaskState
from shared.store.campaigns import NoSuchCampaignError, locked
from shared.store.database import NOW, Database
from shared.store.schema import tasks
from shared.store.tasks import return_to_waiting, tasks_in
from worker.dispatch.broker import Broker

_UNCLAIMED_SECONDS = 8.0


def repair(database: Database, broker: Broker, queues: Mapping[int, Mapping[str, str]]) -> None:
    """`queues` gives each campaign's queue by lane."""
    query = sql.select(
        tasks.c.id, tasks.c.campaign_id, tasks.c.lane, tasks.c.state, (NOW - tasks.c.due).label("late")
    )
    out = tasks.c.state.in_([TaskState.QUEUED.value, TaskState.RUNNING.value])
    with database.reading() as connection:
        rows = connection.execute(
            query.where(out, tasks.c.campaign_id.in_(queues)).order_by(tasks.c.due)
        ).all()
    lost = [row for row in rows if row.state == TaskState.RUNNING and row.late > 0]
    queued = defaultdict(list)
    for row in rows:
        if row.state == TaskState.QUEUED:
            queued[queues[row.campaign_id][row.lane]].append(row)
    for queue, oldest_first in queued.items():
        # Queues are first in, first out, so the messages that the broker lacks are the oldest.
        if oldest_first[0].late > _UNCLAIMED_SECONDS:
            missing = oldest_first[: max(len(oldest_first) - broker.length(queue), 0)]
            lost += [row for row in missing if row.late > _UNCLAIMED_SECONDS]
    for campaign_id in {row.campaign_id for row in lost}:
        with suppress(NoSuchCampaignError), locked(database, campaign_id) as transaction:
            # Whatever was claimed or renewed meanwhile has a later `due`.
            still_lost = sql.and_(
                tasks_in(transaction, TaskState.QUEUED, TaskState.RUNNING), tasks.c.due < transaction.now
            )
            return_to_waiting(transaction, sql.and_(still_lost, tasks.c.id.in_([row.id for row in lost])))
