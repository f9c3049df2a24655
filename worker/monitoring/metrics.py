"""Prometheus metrics for what Flower cannot know: progress, money, backlog and quota."""

import logging
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from shared.campaigns.record import NANO, Campaign, State
from shared.campaigns.work import CONTROL_QUEUE, LOCAL_QUEUE, model_queue
from shared.errors import ServiceError
from shared.settings.models import ModelSettings
from shared.store.campaigns import NoSuchCampaignError, list_campaigns, read_spec
from shared.store.database import Database
from shared.store.workers import live_workers
from worker.monitoring.totals import Totals
from worker.quota.book import QuotaBook

log = logging.getLogger(__name__)

Labels = TypeVar("Labels", bound=tuple[str, ...])

_NEWEST_SHOWN = 10
_COUNTERS = {
    "items_finished": "Molecules and pairs that have their consensus",
    "molecules_estimated": "Local estimates made, one a molecule and property",
    "jobs_finished": "Jobs answered; a job is one molecule or pair, one model and one run",
    "jobs_failed": "Jobs that failed for good",
    "calls": "Calls made",
    "refusals": "Calls that the provider refused for its rate limit or load",
    "tokens_in": "Prompt tokens",
    "tokens_out": "Completion tokens",
    "spend_usd": "Money spent, at the configured prices",
}
# By field of QuotaReading.
_QUOTA_GAUGES = {
    "share_used": ("used_ratio", "Use of the limit that is nearest to full"),
    "rpm": ("rpm_limit", "Requests a minute allowed, as configured or found"),
    "tpm": ("tpm_limit", "Tokens a minute allowed"),
    "concurrency": ("concurrency_limit", "Calls at once allowed, as configured or found"),
    "calls_last_minute": ("calls_last_minute", "Calls in the last minute"),
    "tokens_last_minute": ("tokens_last_minute", "Tokens in the last minute"),
    "in_flight": ("calls_in_flight", "Calls under way"),
    "paused_for": ("paused_seconds", "How much longer all workers hold back"),
    "latency": ("latency_seconds", "How long a call takes"),
}


class CampaignCollector:
    def __init__(self, database: Database, quotas: QuotaBook) -> None:
        self._database, self._quotas = database, quotas
        self._totals = Totals(list_campaigns(database))
        self._lock = threading.Lock()  # an older look must not follow a newer one into the totals

    def collect(self) -> list[Metric]:
        with self._lock:
            try:
                campaigns = list_campaigns(self._database)
                self._totals.update(campaigns)
                gauges = list(self._gauges(campaigns))
            except ServiceError as error:
                log.warning("%s", error)
                gauges = []
            up = _gauge("database_up", "Whether the database answers", (), {(): bool(gauges)})
            return [up, *self._counters(), *gauges]

    def queue_names(self) -> list[str]:
        """Also those that no worker reads, which Flower would leave out."""
        queues = {CONTROL_QUEUE, LOCAL_QUEUE}
        with suppress(ServiceError):
            queues.update(queue for worker in live_workers(self._database) for queue in worker.queues)
            queues.update(map(model_queue, self._models(list_campaigns(self._database, (State.RUNNING,)))))
        return sorted(queues)

    def _counters(self) -> Iterator[Metric]:
        for name, meaning in _COUNTERS.items():
            family = CounterMetricFamily(f"socrates_{name}", meaning)
            for (counted, model), value in self._totals.values.items():
                if counted == name:
                    labels = {"model": model} if model else {}
                    family.add_sample(
                        f"{family.name}_total", labels, value / NANO if "usd" in name else value
                    )
            yield family

    def _gauges(self, campaigns: Sequence[Campaign]) -> Iterator[Metric]:
        active = [campaign for campaign in campaigns if campaign.state.is_active]
        shown = list({campaign.id: campaign for campaign in (*active, *campaigns[:_NEWEST_SHOWN])}.values())
        yield from _campaign_gauges(shown)

        backlog: Counter[tuple[str]] = Counter()
        suspended: Counter[tuple[str]] = Counter()
        for campaign in shown:
            for name, tally in campaign.tallies.items():
                backlog[name,] += (tally.jobs - tally.jobs_ended) * campaign.state.is_active
                suspended[name,] += bool(tally.suspended)
        yield _gauge("backlog_jobs", "Open jobs of running campaigns", ("model",), backlog)
        yield _gauge("suspended", "Recent campaigns in which the model is suspended", ("model",), suspended)

        models = self._models(campaign for campaign in reversed(shown) if not campaign.embedded)
        workers = live_workers(self._database)
        serving = {
            (model.name,): sum(model_queue(model) in worker.queues for worker in workers) for model in models
        }
        yield _gauge("workers", "Live workers", (), {(): len(workers)})
        yield _gauge("model_workers", "Live workers that read the model's queue", ("model",), serving)

        readings = {(model.name,): self._quotas.limiter(model).reading() for model in models}
        for field, (name, meaning) in _QUOTA_GAUGES.items():
            values = {labels: getattr(reading, field) for labels, reading in readings.items()}
            yield _gauge(f"quota_{name}", meaning, ("model",), values)

    def _models(self, campaigns: Iterable[Campaign]) -> list[ModelSettings]:
        models: list[ModelSettings] = []
        for campaign in campaigns:
            with suppress(NoSuchCampaignError):  # not yet sealed, or just deleted
                models += read_spec(self._database, campaign.id).panel
        return models


def _campaign_gauges(campaigns: Sequence[Campaign]) -> Iterator[Metric]:
    by_id = {(str(campaign.id),): campaign for campaign in campaigns}
    for field, name, meaning, unit in (
        ("items", "items", "Molecules and pairs put to the panel so far", 1),
        ("items_done", "items_finished", "Of those, the ones that have their consensus", 1),
        ("billed", "spend_usd", "Money spent", NANO),
    ):
        values = {labels: getattr(campaign, field) / unit for labels, campaign in by_id.items()}
        yield _gauge(f"campaign_{name}", meaning, ("campaign",), values)


def _gauge(name: str, meaning: str, labels: Sequence[str], values: Mapping[Labels, float | None]) -> Metric:
    family = GaugeMetricFamily(f"socrates_{name}", meaning, labels=labels)
    for label_values, value in values.items():
        if value is not None:
            family.add_metric(label_values, value)
    return family
