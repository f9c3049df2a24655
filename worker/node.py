"""What embedded and cluster workers have in common: the app, the heartbeat and the dispatcher."""

import gc
import os
import resource
import socket
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial

from shared.campaigns.record import Campaign
from shared.campaigns.windows import WorkerInfo
from shared.campaigns.work import CONTROL_QUEUE, LOCAL_QUEUE
from shared.chemistry.pool import core_count
from shared.settings.environment import Environment
from shared.store.database import Database
from shared.versions import compatibility
from worker.app import build_app
from worker.dispatch.broker import Broker
from worker.dispatch.dispatcher import Dispatcher
from worker.loops import Loop
from worker.runtime import Runtime
from worker.tasks.running import run_task

_HEARTBEAT_SECONDS = 2.0
_BUSY_ROUND_SECONDS, _IDLE_ROUND_SECONDS = 0.05, 0.25

# What to dispatch now, and for which workers.
Duty = Callable[[], tuple[Sequence[Campaign], Sequence[WorkerInfo]]]


class Node:
    def __init__(self, environment: Environment, database: Database, slots: int, duty: Duty) -> None:
        _allow_open_files(slots)
        _suit_many_threads()
        self.runtime = Runtime(environment, database)
        self.app = build_app(environment.broker_url, partial(run_task, self.runtime))
        name = f"socrates-{os.getpid()}@{socket.gethostname()}"
        self.info = WorkerInfo(name, compatibility(), slots, core_count(), (CONTROL_QUEUE, LOCAL_QUEUE))
        self._duty = duty
        self._dispatcher = Dispatcher(self.runtime, Broker(self.app))
        self.heartbeat = Loop("heartbeat", self._renew_leases)
        self.dispatching = Loop("dispatcher", self._dispatch, self.runtime.wake_dispatcher)

    def celery_options(self) -> dict[str, object]:
        return {
            "hostname": self.info.name,
            "pool_cls": "threads",
            "concurrency": self.info.slots,
            "queues": list(self.info.queues),
            "without_gossip": True,
            "without_mingle": True,
        }

    def _renew_leases(self) -> float:
        self.runtime.ledger.renew(list(self.runtime.held))
        return _HEARTBEAT_SECONDS

    def _dispatch(self) -> float:
        campaigns, workers = self._duty()
        if not campaigns:
            return _IDLE_ROUND_SECONDS
        self._dispatcher.run_round(campaigns, workers)
        return _BUSY_ROUND_SECONDS


def _allow_open_files(slots: int) -> None:
    """Each slot holds a connection, and the usual soft limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = 6 * slots + 256
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted if hard < 0 else min(wanted, hard), hard))


def _suit_many_threads() -> None:
    # Each thread that waits for the GIL wakes once a switch interval, and hundreds of them wait.
    sys.setswitchinterval(0.02)
    # A thread that wakes only to wait for the GIL should not push its holder off the core.
    if hasattr(os, "SCHED_BATCH"):
        with suppress(OSError):  # a sandbox may refuse
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
    # Calls leave few cycles, yet by default a collection would stop every thread many times a second.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
