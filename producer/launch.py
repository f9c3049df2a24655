"""Starts what lives in `worker`. No other part of the producer imports that package."""

import logging
from collections.abc import Collection, Sequence

from producer.workspace import Workspace
from shared.settings.models import ModelSettings
from worker.cluster import ClusterWorker
from worker.embedded import EmbeddedWorker

__all__ = ["EmbeddedWorker", "serve_as_worker", "start_embedded_worker"]


def start_embedded_worker(
    workspace: Workspace, campaign_id: int, models: Sequence[ModelSettings]
) -> EmbeddedWorker:
    logging.basicConfig(level=logging.WARNING, format="%(message)s")
    return EmbeddedWorker(workspace.environment, workspace.database, campaign_id, models)


def serve_as_worker(workspace: Workspace, slots: int, only_models: Collection[str] | None) -> int:
    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("worker").setLevel(logging.INFO)
    return ClusterWorker(workspace.environment, workspace.database, slots, only_models).serve()
