"""One round of the dispatcher for one campaign: moves its state on, and offers tasks to send."""

from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import sqlalchemy as sql

from shared.campaigns.health import reason_to_stop_waiting
from shared.campaigns.record import NANO, State
from shared.campaigns.spec import Spec
from shared.campaigns.work import CONTROL_QUEUE, LOCAL_QUEUE, Pack, TaskKind, TaskState, model_lane
from shared.store.campaigns import Locked
from shared.store.jobs import EndedPack, end_packs
from shared.store.schema import items, tasks
from shared.store.tasks import add_tasks, return_to_waiting, task_row, tasks_in
from worker.dispatch.budget import admit_more

_ITEMS_PER_AGGREGATE = 1000
_OUT = (TaskState.QUEUED, TaskState.RUNNING, TaskState.DEFERRED, TaskState.UNFUNDED)
_CAMPAIGN = sql.bindparam("campaign", type_=sql.Integer)
_COUNT_OUT = (
    sql.select(tasks.c.lane, tasks.c.state, sql.func.count())
    .where(tasks.c.state.in_([state.value for state in _OUT]), tasks.c.campaign_id == _CAMPAIGN)
    .group_by(tasks.c.state, tasks.c.lane)
)
_NEXT_WAITING = (
    sql.select(tasks.c.id, tasks.c.kind)
    .where(tasks.c.state == TaskState.WAITING.value, tasks.c.campaign_id == _CAMPAIGN)
    .where(tasks.c.lane == sql.bindparam("lane"), tasks.c.position <= sql.bindparam("through"))
    .order_by(tasks.c.position, tasks.c.id)
    .limit(sql.bindparam("most"))
)
_READY = (
    sql.select(items.c.number)
    .where(items.c.campaign_id == _CAMPAIGN, items.c.state == "ready")
    .order_by(items.c.number)
    .limit(_ITEMS_PER_AGGREGATE)
)
_ANYWHERE = 2**31 - 1


class Offer(NamedTuple):
    """By lane: how many tasks count against the window, and the ids and kinds of the next ones."""

    out: Mapping[str, int]
    waiting: Mapping[str, list[tuple[int, str]]]


class Supervision:
    """`windows` are by lane. The costlier chores are done if `thorough`, or when nothing runs."""

    def __init__(self, transaction: Locked, spec: Spec, windows: Mapping[str, int], thorough: bool) -> None:
        self._transaction, self._spec, self._windows = transaction, spec, windows
        self._connection, self._campaign, self._now = transaction
        counts = self._connection.execute(_COUNT_OUT, {"campaign": self._campaign.id}).all()
        self._in_state: Counter[str] = Counter()
        self._out: Counter[str] = Counter()
        self._unfunded: Counter[str] = Counter()  # they hold up their own lane, but take no place in a window
        for lane, state, count in counts:
            self._in_state[state] += count
            (self._unfunded if state == TaskState.UNFUNDED else self._out)[lane] += count
        self._thorough = thorough or not (
            self._in_state[TaskState.QUEUED] or self._in_state[TaskState.RUNNING]
        )
        self._waiting: dict[str, list[tuple[int, str]]] = {}

    def offer(self) -> Offer:
        if self._campaign.state is State.STOPPING:
            self._wind_down()
        elif self._campaign.state is State.RUNNING:
            self._keep_going()
        return Offer(self._out, self._waiting)

    def _keep_going(self) -> None:
        campaign = self._campaign
        self._recall(TaskState.DEFERRED, tasks.c.due <= self._now)
        room = sql.true() if campaign.budget is None else tasks.c.needs <= campaign.budget - campaign.charged
        self._recall(TaskState.UNFUNDED, room)
        # The quote and the budget's order both need every pack of the stage to be known.
        if self._look(LOCAL_QUEUE) or self._out[LOCAL_QUEUE]:
            self._look(CONTROL_QUEUE)
            return
        campaign.quote_ready = campaign.workload is not None
        if campaign.quote_ready and not campaign.approved:
            campaign.state = State.QUOTED
            return
        if self._thorough:
            self._suspend_models()
            admit_more(self._transaction, self._spec, alone=not self._busy() and not self._admitted_work())
            self._send_for_consensus()
        has_work = [self._look(lane) for lane in (CONTROL_QUEUE, *self._open_lanes())]
        if self._thorough and not any(has_work) and not self._busy():
            self._end_stage()

    def _wind_down(self) -> None:
        not_aggregate = tasks.c.kind != TaskKind.AGGREGATE.value
        self._recall(TaskState.QUEUED, not_aggregate)
        self._send_for_consensus()
        self._look(CONTROL_QUEUE)
        aggregates = [task for task in self._waiting[CONTROL_QUEUE] if task[1] == TaskKind.AGGREGATE]
        self._waiting[CONTROL_QUEUE] = aggregates
        if not (aggregates or self._in_state[TaskState.QUEUED] or self._in_state[TaskState.RUNNING]):
            self._campaign.state = State.CANCELLED if self._campaign.cancelled else State.STOPPED
            self._campaign.ended_at = self._now

    def _end_stage(self) -> None:
        """Nothing runs and nothing can be sent."""
        campaign = self._campaign
        if any(tally.jobs_ended < tally.jobs for tally in campaign.tallies.values() if tally.suspended):
            return  # their jobs are still being failed, some thousands a round
        reasons = [
            f"{model.name} was suspended: {tally.suspended}."
            for model in self._spec.panel
            if (tally := campaign.tallies.get(model.name)) and tally.suspended and tally.jobs_failed
        ]
        if self._open_lanes():
            assert campaign.budget is not None
            campaign.out_of_money = True
            reasons.insert(0, f"The budget of {campaign.budget / NANO:g} USD does not cover more.")
        if reasons:
            campaign.stop(" ".join(reasons))
        else:
            add_tasks(self._transaction, [task_row(TaskKind.ADVANCE)])
            self._look(CONTROL_QUEUE)

    def _busy(self) -> bool:
        return self._out.total() > 0

    def _admitted_work(self) -> bool:
        return any(self._look(lane) for lane in self._open_lanes())

    def _open_lanes(self) -> list[str]:
        tallies = self._campaign.tallies.items()
        return [
            model_lane(name)
            for name, tally in tallies
            if tally.jobs_ended < tally.jobs and not tally.suspended
        ]

    def _look(self, lane: str) -> bool:
        """Offer the lane's next tasks. Returns whether it has any that could be sent."""
        campaign = self._campaign
        room = self._windows.get(lane, 0) - self._out[lane]
        if self._unfunded[lane] or (room <= 0 and self._out[lane]):
            self._waiting[lane] = []
            return False
        budgeted = campaign.budget is not None and lane not in (CONTROL_QUEUE, LOCAL_QUEUE)
        wanted = {"lane": lane, "through": campaign.admitted if budgeted else _ANYWHERE, "most": max(room, 1)}
        found = [
            (row.id, row.kind)
            for row in self._connection.execute(_NEXT_WAITING, {"campaign": campaign.id, **wanted})
        ]
        self._waiting[lane] = found[: max(room, 0)]
        return bool(found)

    def _recall(self, state: TaskState, condition: sql.ColumnElement[bool]) -> None:
        if self._in_state[state]:
            for lane in return_to_waiting(
                self._transaction, sql.and_(tasks_in(self._transaction, state), condition)
            ):
                self._in_state[state] -= 1
                (self._unfunded if state is TaskState.UNFUNDED else self._out)[lane] -= 1

    def _suspend_models(self) -> None:
        """A suspended model's jobs fail, so that the other models' answers reach a partial consensus."""
        for name, tally in self._campaign.tallies.items():
            if tally.jobs_ended == tally.jobs:
                tally.health = msgspec.structs.replace(tally.health, stalled_since=None)
                continue
            give_up_after = self._spec.model(name).give_up_after
            tally.suspended = tally.suspended or reason_to_stop_waiting(
                tally.health, self._now, give_up_after
            )
            if tally.suspended:
                self._recall(TaskState.QUEUED, tasks.c.lane == model_lane(name))
                self._recall(TaskState.DEFERRED, tasks.c.lane == model_lane(name))
                self._recall(TaskState.UNFUNDED, tasks.c.lane == model_lane(name))
                self._fail_waiting(model_lane(name), tally.suspended)

    def _fail_waiting(self, lane: str, reason: str) -> None:
        waiting = sql.select(tasks.c.id, tasks.c.payload).where(
            tasks_in(self._transaction, TaskState.WAITING)
        )
        rows = self._connection.execute(waiting.where(tasks.c.lane == lane).limit(5000))
        packs = {task_id: msgspec.json.decode(payload, type=Pack) for task_id, payload in rows}
        ended = [
            EndedPack(task_id, pack, dict.fromkeys(pack.jobs, reason)) for task_id, pack in packs.items()
        ]
        end_packs(self._transaction, ended)

    def _send_for_consensus(self) -> None:
        for _ in range(max(self._windows.get(CONTROL_QUEUE, 0) - self._out[CONTROL_QUEUE], 1)):
            ready = self._connection.scalars(_READY, {"campaign": self._campaign.id}).all()
            if not ready:
                return
            these = items.update().where(items.c.campaign_id == self._campaign.id, items.c.number.in_(ready))
            self._connection.execute(these.values(state="aggregating"))
            add_tasks(self._transaction, [task_row(TaskKind.AGGREGATE, ready, position=-1)])
