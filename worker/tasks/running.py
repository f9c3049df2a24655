"""Runs any task under its lease, and hands it back if it cannot finish."""

import logging
from collections.abc import Callable
from contextlib import suppress

from shared.campaigns.spec import Spec
from shared.campaigns.work import TaskKind, TaskState
from shared.errors import ServiceError
from shared.store.campaigns import NoSuchCampaignError
from shared.store.tasks import LeaseLostError
from worker.ledger import Claimed, Release
from worker.runtime import Runtime
from worker.tasks.advance import advance
from worker.tasks.aggregate import aggregate
from worker.tasks.ask import ask
from worker.tasks.local import estimate, fit
from worker.tasks.prepare import prepare

log = logging.getLogger(__name__)

_BODIES: dict[TaskKind, Callable[[Runtime, Spec, Claimed], Release | None]] = {
    TaskKind.ADVANCE: advance,
    TaskKind.FIT: fit,
    TaskKind.ESTIMATE: estimate,
    TaskKind.PREPARE: prepare,
    TaskKind.ASK: ask,
    TaskKind.AGGREGATE: aggregate,
}


def run_task(runtime: Runtime, kind: TaskKind, campaign_id: int, task_id: int) -> str:
    """The result is for Flower alone."""
    with suppress(NoSuchCampaignError, LeaseLostError):
        if claimed := runtime.ledger.claim(campaign_id, task_id, kind):
            runtime.held.add(claimed.claim.lease)
            try:
                if release := _attempt(runtime, kind, claimed):
                    runtime.ledger.release(claimed.claim, release)
                return release.state.value if release else "done"
            finally:
                runtime.held.discard(claimed.claim.lease)
                if kind is not TaskKind.ASK:
                    runtime.wake_dispatcher.set()
    return "no longer needed"


def _attempt(runtime: Runtime, kind: TaskKind, claimed: Claimed) -> Release | None:
    try:
        return _BODIES[kind](
            runtime, runtime.spec(claimed.claim.lease.campaign_id, claimed.revision), claimed
        )
    except (NoSuchCampaignError, LeaseLostError):
        raise
    except ServiceError as error:
        return Release(TaskState.DEFERRED, seconds=2.0, waiting_for=str(error))
    except Exception as error:
        log.exception("A %s task failed", kind)
        return Release(TaskState.DEFERRED, seconds=1.0, crash=f"{type(error).__name__}: {error}"[:300])
