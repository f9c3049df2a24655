"""The Celery application. SQL holds all state, so there are no results, countdowns, retries or chords."""

from collections.abc import Callable

from celery import Celery
from kombu.transport.virtual import QoS

from shared.campaigns.work import CONTROL_QUEUE, TaskKind

TaskRunner = Callable[[TaskKind, int, int], str]

_REDIS_OPTIONS = {
    "socket_timeout": 10,
    "socket_connect_timeout": 5,
    "socket_keepalive": True,
    # The dispatcher sends again whatever is lost, so Redis need keep no copy of unacknowledged messages.
    "ack_emulation": False,
}
# Nor need they be put back when a connection closes. Kombu 5.7 tries that even on a dead one, and crashes.
QoS.restore_at_shutdown = False


def build_app(broker_url: str | None, run: TaskRunner | None = None) -> Celery:
    """With no URL, messages stay in this process. With no `run`, the app can only watch and send."""
    app = Celery("socrates", fixups=[], set_as_current=False)
    app.conf.update(
        # Unlike `broker_url`, these two are not overridden by another program's CELERY_BROKER_URL.
        broker_read_url=broker_url or "memory://localhost/",
        broker_write_url=broker_url or "memory://localhost/",
        broker_transport_options=_REDIS_OPTIONS if broker_url else {"polling_interval": 0.005},
        broker_connection_max_retries=None,
        broker_connection_retry_on_startup=True,
        accept_content=["json"],
        task_serializer="json",
        task_default_queue=CONTROL_QUEUE,
        task_ignore_result=True,
        task_acks_late=True,
        worker_prefetch_multiplier=1,
        worker_disable_rate_limits=True,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        worker_enable_prefetch_count_reduction=False,
        worker_enable_remote_control=bool(broker_url),
        worker_send_task_events=bool(broker_url),
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
    )
    if run:
        app.set_default()  # where the pool's threads look their tasks up
        for kind in TaskKind:
            _register(app, kind, run)
    return app


def _register(app: Celery, kind: TaskKind, run: TaskRunner) -> None:
    @app.task(name=kind.celery_name, shared=False, lazy=False)
    def task(campaign: int, task: int, model: str | None = None) -> str:
        return run(kind, campaign, task)  # `model` is there for Flower to show
