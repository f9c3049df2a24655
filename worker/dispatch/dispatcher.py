"""Keeps a bounded window of tasks in each queue, taking campaigns in turn."""

import math
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from kombu.exceptions import OperationalError
from redis import RedisError

from shared.campaigns.health import probe_window
from shared.campaigns.record import Campaign
from shared.campaigns.spec import Spec
from shared.campaigns.windows import WorkerInfo, size_windows, take_turns
from shared.campaigns.work import CONTROL_QUEUE, LOCAL_QUEUE, TaskKind, model_lane, model_queue
from shared.settings.models import ModelSettings
from shared.store.campaigns import NoSuchCampaignError, locked
from shared.store.tasks import mark_queued
from worker.dispatch.broker import Broker, Message
from worker.dispatch.repair import repair
from worker.dispatch.supervision import Offer, Supervision
from worker.runtime import Runtime

_CHORES_SECONDS = 0.25
_REPAIR_SECONDS = 2.0


class _Served(NamedTuple):
    campaign: Campaign
    spec: Spec
    queues: dict[str, str]  # by lane


class Dispatcher:
    """Two at once would overfill the windows and do no other harm, so a short lease is enough."""

    def __init__(self, runtime: Runtime, broker: Broker) -> None:
        self._runtime, self._broker = runtime, broker
        self._next_chores = self._next_repair = 0.0
        self._last_served: dict[tuple[str, int], float] = {}

    def run_round(self, campaigns: Sequence[Campaign], workers: Sequence[WorkerInfo]) -> None:
        started = time.monotonic()
        served = [self._describe(campaign) for campaign in campaigns]
        if started >= self._next_repair:
            self._next_repair = started + _REPAIR_SECONDS
            repair(self._runtime.database, self._broker, {each.campaign.id: each.queues for each in served})
        windows = size_windows(self._callers(served), workers)
        thorough = started >= self._next_chores
        offers = {}
        for campaign, spec, queues in served:
            with suppress(NoSuchCampaignError), locked(self._runtime.database, campaign.id) as transaction:
                if transaction.campaign.revision == campaign.revision:
                    lane_windows = _lane_windows(transaction.campaign, queues, windows)
                    offers[campaign.id] = Supervision(transaction, spec, lane_windows, thorough).offer()
        if thorough:  # on a large campaign the chores take longer, and are done less often
            self._next_chores = time.monotonic() + max(_CHORES_SECONDS, 5 * (time.monotonic() - started))
        self._send(self._choose(served, offers, windows))

    def _describe(self, campaign: Campaign) -> _Served:
        spec = self._runtime.spec(campaign.id, campaign.revision)
        queues = {model_lane(model.name): model_queue(model) for model in spec.models}
        return _Served(campaign, spec, queues | {CONTROL_QUEUE: CONTROL_QUEUE, LOCAL_QUEUE: LOCAL_QUEUE})

    def _callers(self, served: Sequence[_Served]) -> dict[str, int | None]:
        """For each model queue with open jobs, how many callers at once fill its share of the quota."""
        models: dict[str, ModelSettings] = {
            queues[model_lane(name)]: spec.model(name)
            for campaign, spec, queues in served
            for name, tally in campaign.tallies.items()
            if tally.jobs_ended < tally.jobs and not tally.suspended
        }
        sharing = Counter(model.quota_name for model in models.values())
        callers: dict[str, int | None] = {}
        for queue, model in models.items():
            wanted = self._runtime.quota.limiter(model).reading().callers
            callers[queue] = None if wanted is None else max(1, math.ceil(wanted / sharing[model.quota_name]))
        return callers

    def _choose(
        self, served: Sequence[_Served], offers: Mapping[int, Offer], windows: Mapping[str, int]
    ) -> list[Message]:
        out: dict[str, Counter[int]] = defaultdict(Counter)
        waiting: dict[str, dict[int, list[Message]]] = defaultdict(dict)
        for campaign, _, queues in served:
            offer = offers.get(campaign.id, Offer({}, {}))
            for lane, count in offer.out.items():
                out[queues[lane]][campaign.id] += count
            for lane, next_tasks in offer.waiting.items():
                waiting[queues[lane]][campaign.id] = [
                    Message(queues[lane], lane, TaskKind(kind), campaign.id, task_id)
                    for task_id, kind in next_tasks
                ]
        chosen: list[Message] = []
        for queue, by_campaign in waiting.items():
            longest_unserved_first = dict(
                sorted(by_campaign.items(), key=lambda entry: self._last_served.get((queue, entry[0]), 0.0))
            )
            chosen += take_turns(
                windows.get(queue, 0) - out[queue].total(), out[queue], longest_unserved_first
            )
        self._last_served = {key: when for key, when in self._last_served.items() if key[1] in offers}
        self._last_served |= {(message.queue, message.campaign_id): time.monotonic() for message in chosen}
        return chosen

    def _send(self, messages: Sequence[Message]) -> None:
        """SQL first: a lost message is then sent again, and one that SQL does not expect is ignored."""
        by_campaign: dict[int, list[int]] = defaultdict(list)
        for message in messages:
            by_campaign[message.campaign_id].append(message.task_id)
        marked: set[int] = set()
        for campaign_id, task_ids in by_campaign.items():
            with suppress(NoSuchCampaignError), locked(self._runtime.database, campaign_id) as transaction:
                marked.update(mark_queued(transaction, task_ids))
        try:
            self._broker.send([message for message in messages if message.task_id in marked])
        except (OperationalError, RedisError):
            for campaign_id in by_campaign:
                with locked(self._runtime.database, campaign_id) as (_, campaign, _):
                    campaign.message = campaign.message or "Waiting for the broker, which does not answer."
            raise


def _lane_windows(
    campaign: Campaign, queues: Mapping[str, str], windows: Mapping[str, int]
) -> dict[str, int]:
    lanes = {lane: windows.get(queue, 0) for lane, queue in queues.items()}
    for name, tally in campaign.tallies.items():
        if not tally.health.successes:
            lanes[model_lane(name)] = min(lanes[model_lane(name)], probe_window(tally.health))
    return lanes
