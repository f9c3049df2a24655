"""A worker that serves every campaign of a shared database and broker."""

import logging
import threading
import time
from collections.abc import Collection

import msgspec
from celery import signals
from celery.worker.consumer import Consumer

from shared.campaigns.record import Campaign, State
from shared.campaigns.windows import WorkerInfo
from shared.campaigns.work import model_queue
from shared.errors import ServiceError
from shared.settings.environment import Environment
from shared.store.campaigns import list_campaigns
from shared.store.database import Database
from shared.store.workers import announce_worker, hold_dispatcher_lease, live_workers, retire_worker
from worker.loops import Loop
from worker.node import Node

log = logging.getLogger(__name__)

_ANNOUNCE_SECONDS = 4.0
_LEASE_CHECK_SECONDS = 0.5
_EVENT_SECONDS = 0.2


class _Consumer(Consumer):
    """Publishes Flower's events some at a time. One Redis round trip each would cost a tenth of a worker."""

    _flush_is_due = False

    def on_send_event_buffered(self) -> None:
        if not self._flush_is_due:
            self._flush_is_due = True
            threading.Timer(_EVENT_SECONDS, self._flush_soon).start()

    def _flush_soon(self) -> None:
        self._flush_is_due = False
        super().on_send_event_buffered()


class ClusterWorker:
    def __init__(
        self, environment: Environment, database: Database, slots: int, only_models: Collection[str] | None
    ) -> None:
        self._database, self._only_models = database, only_models
        self._node = Node(environment, database, slots, self._duty)
        self._membership = Loop("membership", self._keep_membership)
        self._without_key: set[str] = set()
        self._next_announcement = self._next_lease_check = 0.0
        self._workers: list[WorkerInfo] | None = None  # None while another worker dispatches
        self._draining = False

    def serve(self) -> int:
        """Until SIGTERM or Ctrl-C, after which calls in flight are finished and stored."""
        node = self._node
        self._check_version()
        self._worker = node.app.Worker(quiet=True, consumer_cls=_Consumer, **node.celery_options())
        signals.worker_ready.connect(self._on_ready)
        signals.worker_shutting_down.connect(self._on_shutdown)
        node.heartbeat.start()
        self._worker.start()
        if self._draining:
            self._membership.stop()
            node.dispatching.stop()
            retire_worker(self._database, node.info.name)
        return int(self._worker.exitcode or 0)

    def _check_version(self) -> None:
        mine = self._node.info.version
        if other := next((each for each in live_workers(self._database) if each.version != mine), None):
            raise ServiceError(
                f"This worker ({mine}) cannot join {other.name} ({other.version}): they would give different "
                "results. Install the same versions, or stop all the other workers first."
            )

    def _on_ready(self, **_: object) -> None:
        log.info("%s is ready, with %d slots.", self._node.info.name, self._node.info.slots)
        self._membership.start()
        self._node.dispatching.start()

    def _on_shutdown(self, **_: object) -> None:
        self._draining = True
        self._node.runtime.quota.interrupt()

    def _active_campaigns(self) -> list[Campaign]:
        return [
            each
            for each in list_campaigns(self._database, (State.RUNNING, State.STOPPING))
            if not each.embedded
        ]

    def _keep_membership(self) -> float:
        """Join the queue of each model in use that this worker has a key for."""
        node = self._node
        if self._draining:
            retire_worker(self._database, node.info.name)
            return 60.0
        for campaign in self._active_campaigns():
            for model in node.runtime.spec(campaign.id, campaign.revision).panel:
                queue = model_queue(model)
                if queue in node.info.queues or (
                    self._only_models is not None and model.name not in self._only_models
                ):
                    continue
                if model.has_key():
                    consumer = self._worker.consumer
                    node.app.amqp.queues.select_add(queue)  # so that a reconnection consumes it too
                    consumer.call_soon(consumer.add_task_queue, queue)
                    node.info = msgspec.structs.replace(node.info, queues=(*node.info.queues, queue))
                    self._next_announcement = 0.0
                    log.info("Serving %s.", model.name)
                elif queue not in self._without_key:
                    self._without_key.add(queue)
                    log.warning("Not serving %s: %s is not set.", model.name, model.key_variables[0])
        if time.monotonic() >= self._next_announcement:
            announce_worker(self._database, node.info)
            self._next_announcement = time.monotonic() + _ANNOUNCE_SECONDS
        return 0.25

    def _duty(self) -> tuple[list[Campaign], list[WorkerInfo]]:
        campaigns = [] if self._draining else self._active_campaigns()
        if campaigns and time.monotonic() >= self._next_lease_check:
            self._workers = None
            if hold_dispatcher_lease(self._database, self._node.info.name):
                self._workers = live_workers(self._database)
            self._next_lease_check = time.monotonic() + _LEASE_CHECK_SECONDS
        return ([], []) if self._workers is None else (campaigns, self._workers)
