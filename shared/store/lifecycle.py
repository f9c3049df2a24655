"""What a user does to a campaign: seal, approve, stop, resume and delete it."""

import sqlalchemy as sql

from shared.campaigns.health import Health
from shared.campaigns.record import State
from shared.campaigns.spec import Spec
from shared.campaigns.work import TaskKind, TaskState, model_lane
from shared.errors import InputError
from shared.store import schema
from shared.store.campaigns import locked, write_spec
from shared.store.database import Database
from shared.store.jobs import reopen_failed_jobs
from shared.store.schema import tasks
from shared.store.snapshots import LIBRARY_LOCK, drop_unused_snapshots
from shared.store.tasks import return_to_waiting, tasks_in


def seal_campaign(
    database: Database, campaign_id: int, spec: Spec, *, approved: bool, budget: int | None
) -> None:
    with locked(database, campaign_id) as transaction:
        campaign = transaction.campaign
        if campaign.state is not State.SUBMITTING:
            raise InputError(f"Campaign {campaign_id} was cancelled while its file was being read.")
        write_spec(transaction, spec)
        campaign.state, campaign.stage = State.RUNNING, "starting"
        campaign.approved, campaign.budget = approved, budget


def approve_campaign(database: Database, campaign_id: int, budget: int | None) -> None:
    with locked(database, campaign_id) as (_, campaign, _):
        if campaign.state is State.QUOTED:
            campaign.state, campaign.approved, campaign.budget = State.RUNNING, True, budget


def stop_campaign(database: Database, campaign_id: int, message: str, *, cancel: bool, served: bool) -> None:
    """If a worker serves the campaign, its calls in flight are stored before it counts as stopped."""
    with locked(database, campaign_id) as (_, campaign, now):
        if campaign.state is State.FINISHED:
            return
        campaign.cancelled, campaign.message = campaign.cancelled or cancel, message
        if served and campaign.state.is_active:
            campaign.state = State.STOPPING
        else:
            campaign.state, campaign.ended_at = State.CANCELLED if campaign.cancelled else State.STOPPED, now


def resume_campaign(
    database: Database, campaign_id: int, spec: Spec, *, embedded: bool, approved: bool, budget: int | None
) -> None:
    """An embedded caller holds the home's lock, which proves that the old leases' holder is dead."""
    with locked(database, campaign_id) as transaction:
        connection, campaign, _ = transaction
        write_spec(transaction, spec)
        if embedded or campaign.embedded:
            return_to_waiting(transaction, tasks_in(transaction, TaskState.QUEUED, TaskState.RUNNING))
        return_to_waiting(transaction, tasks_in(transaction, TaskState.DEFERRED, TaskState.UNFUNDED))
        names = [model.name for model in spec.panel]
        failed = sql.and_(tasks_in(transaction, TaskState.FAILED), tasks.c.lane.in_(map(model_lane, names)))
        return_to_waiting(transaction, failed)
        reopen_failed_jobs(transaction, names)
        waiting = tasks_in(transaction, TaskState.WAITING)
        connection.execute(tasks.update().where(waiting, tasks.c.crashes > 0).values(crashes=0))
        # A plan that was under way did not know of the reopened jobs.
        planning = sql.and_(tasks_in(transaction, *TaskState), tasks.c.kind == TaskKind.ADVANCE.value)
        connection.execute(tasks.delete().where(planning))
        for name, tally in campaign.tallies.items():
            tally.health = Health()
            tally.suspended = None if name in names else tally.suspended or "it was left out"
        campaign.state, campaign.embedded, campaign.message = State.RUNNING, embedded, ""
        campaign.cancelled, campaign.ended_at = False, None
        campaign.approved = campaign.approved or approved
        campaign.budget, campaign.admitted, campaign.out_of_money = budget, -1, False


def delete_campaign(database: Database, campaign_id: int) -> None:
    """With its prompts, replies and answers. What `learn` put into the library stays."""
    with locked(database, campaign_id) as transaction:
        connection = transaction.connection
        connection.execute(tasks.delete().where(tasks_in(transaction, *TaskState)))
        for table in schema.metadata.tables.values():
            if "campaign_id" in table.c and table is not tasks:
                connection.execute(table.delete().where(table.c.campaign_id == campaign_id))
        connection.execute(schema.campaigns.delete().where(schema.campaigns.c.id == campaign_id))
    with database.writing(exclusive=LIBRARY_LOCK) as connection:
        drop_unused_snapshots(connection)
