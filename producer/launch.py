"""Starts what lives in `worker`. No other part of the producer imports that package.

Each function imports its own part, so that no command pays for another's libraries.
"""

import logging
import socket
from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

from producer.workspace import Workspace
from shared.chemistry import pool
from shared.settings.models import ModelSettings

if TYPE_CHECKING:
    from worker.embedded import EmbeddedWorker
    from worker.probe import Probe


def warm_up_local_stage() -> None:
    pool.warm_up("worker.local.in_pool")


def start_embedded_worker(
    workspace: Workspace, campaign_id: int, models: Sequence[ModelSettings]
) -> "EmbeddedWorker":
    from worker.embedded import EmbeddedWorker

    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    return EmbeddedWorker(workspace.environment, workspace.database, campaign_id, models)


def serve_as_worker(workspace: Workspace, slots: int, only_models: Collection[str] | None) -> int:
    from worker.cluster import ClusterWorker

    _log_as_service()
    return ClusterWorker(workspace.environment, workspace.database, slots, only_models).serve()


def serve_retrieval(workspace: Workspace, listener: socket.socket, token: str | None) -> None:
    from worker.retrieval.service import serve

    _log_as_service()
    serve(workspace.database, listener, token)


def serve_flower(workspace: Workspace, listener: socket.socket, login: str | None) -> None:
    from worker.monitoring.dashboard import serve

    _log_as_service()
    serve(workspace.environment, workspace.database, listener, login)


def most_that_probes_cost(models: Sequence[ModelSettings]) -> float:
    from worker.probe import worst_cost

    return sum(map(worst_cost, models))


def probe_models(models: Sequence[ModelSettings], broker_url: str | None) -> "Iterator[Probe]":
    from worker.probe import probe_all

    return probe_all(models, broker_url)


def _log_as_service() -> None:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("worker").setLevel(logging.INFO)
