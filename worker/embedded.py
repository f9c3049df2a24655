"""A real Celery worker on a thread of the command's own process, serving that command's campaign alone."""

import threading
from collections.abc import Sequence

import msgspec

from shared.campaigns.record import Campaign
from shared.campaigns.windows import DEFAULT_SLOTS, WorkerInfo
from shared.campaigns.work import model_queue
from shared.settings.environment import Environment
from shared.settings.models import ModelSettings
from shared.store.campaigns import read_campaign
from shared.store.database import Database
from worker.node import Node


class EmbeddedWorker:
    """Its threads end with the process."""

    def __init__(
        self, environment: Environment, database: Database, campaign_id: int, models: Sequence[ModelSettings]
    ) -> None:
        self._database, self._campaign_id = database, campaign_id
        self._node = node = Node(environment, database, DEFAULT_SLOTS, self._duty)
        node.info = msgspec.structs.replace(node.info, queues=(*node.info.queues, *map(model_queue, models)))
        controller = node.app.WorkController(without_heartbeat=True, **node.celery_options())
        threading.Thread(target=controller.start, name="celery", daemon=True).start()
        node.heartbeat.start()
        node.dispatching.start()

    def wake(self) -> None:
        self._node.runtime.wake_dispatcher.set()

    def stop_waiting_for_quota(self) -> None:
        self._node.runtime.quota.interrupt()

    def close(self) -> None:
        self._node.dispatching.stop()
        self._node.heartbeat.stop()

    def _duty(self) -> tuple[list[Campaign], list[WorkerInfo]]:
        campaign = read_campaign(self._database, self._campaign_id)
        return [campaign] if campaign.state.is_active else [], [self._node.info]
