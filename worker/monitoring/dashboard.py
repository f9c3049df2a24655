"""Flower, read-only, with one login in front of every page and our metrics beside its own."""

import asyncio
import base64
import hmac
import logging
import signal
import socket
from contextlib import suppress
from importlib import resources
from typing import Any

import prometheus_client
from flower.app import Flower
from flower.options import options
from flower.urls import settings
from flower.views.broker import BrokerView
from flower.views.monitor import Metrics
from flower.views.workers import WorkersView
from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPServerRequest
from tornado.web import RequestHandler

from shared.settings.environment import Environment
from shared.store.database import Database
from worker.app import build_app
from worker.monitoring.metrics import CampaignCollector
from worker.quota.book import QuotaBook

log = logging.getLogger(__name__)

_LARGEST_REQUEST = 2**16
_OPTIONS = {
    "read_only": True,
    "enable_events": False,  # the workers send them unasked
    "max_tasks": 10_000,
    "max_workers": 1_000,
    "purge_offline_workers": 600,
    "tasks_columns": "name,kwargs,state,result,received,runtime,worker,uuid",
    # A task is a few milliseconds of SQL, or two calls that may each think for minutes.
    "task_runtime_metric_buckets": [0.05, 0.25, 1.0, 2.5, 5.0, 10.0, 20.0, 40.0, 80.0, 160.0, 320.0, 640.0],
}


def serve(environment: Environment, database: Database, listener: socket.socket, login: str | None) -> None:
    # Flower reads some of its options from this global, whatever it is given.
    for name, value in _OPTIONS.items():
        setattr(options, name, value)
    options.basic_auth = [login] if login else []
    logging.getLogger("tornado.access").setLevel(logging.ERROR)
    logging.getLogger("flower.inspector").setLevel(logging.ERROR)  # it warns while there is no worker
    asyncio.set_event_loop(asyncio.new_event_loop())

    collector = CampaignCollector(database, QuotaBook(environment.broker_url))
    dashboard = _Dashboard(
        capp=build_app(environment.broker_url), options=options, collector=collector, **settings
    )
    dashboard.add_handlers(
        ".*", [("/", _Overview), ("/workers", _Overview), ("/broker", _Queues), ("/metrics", _Metrics)]
    )
    listener.setblocking(False)
    HTTPServer(dashboard, max_body_size=_LARGEST_REQUEST).add_socket(listener)
    log.info("Flower is listening on %s, port %d.", *listener.getsockname()[:2])
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        dashboard.start()
    dashboard.stop()


class _Dashboard(Flower):
    def find_handler(self, request: HTTPServerRequest, **more: Any) -> Any:
        """Flower's own login leaves out /metrics, its health check and its static files."""
        given = request.headers.get("Authorization", "").encode()
        for login in self.options.basic_auth or ():
            if not hmac.compare_digest(given, b"Basic " + base64.b64encode(login.encode())):
                return self.get_handler_delegate(request, _AskForLogin)
        return super().find_handler(request, **more)


class _AskForLogin(RequestHandler):
    def check_xsrf_cookie(self) -> None:
        """It changes nothing, so there is nothing to forge."""

    def prepare(self) -> None:
        self.set_status(401)
        self.set_header("WWW-Authenticate", 'Basic realm="flower"')
        self.finish("Log in with SOCRATES_FLOWER_AUTH.")


class _Overview(WorkersView):
    def render_string(self, template_name: str, **values: Any) -> bytes:
        page: bytes = super().render_string(template_name, **values)
        if template_name != "workers.html":
            return page
        script = resources.files(__package__).joinpath("task_rate.js").read_bytes()
        return page.replace(b"</body>", b"<script>%s</script></body>" % script)


class _Queues(BrokerView):
    async def prepare(self) -> None:
        self._names: list[str] = await asyncio.to_thread(self.settings["collector"].queue_names)

    def get_active_queue_names(self) -> list[str]:
        return self._names


class _Metrics(Metrics):
    async def get(self) -> None:
        await super().get()
        self.write(await asyncio.to_thread(prometheus_client.generate_latest, self.settings["collector"]))
