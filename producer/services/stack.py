"""`socrates up` and `socrates down`."""

import fcntl
import os
import secrets
import shutil
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from producer.console import counted, say
from producer.files.atomic import whole_file
from producer.services.health import Finding, check_broker, check_flower, check_retrieval
from producer.services.listening import LOOPBACK, free_ports, read_flower_login
from producer.services.processes import Service, is_worker, known_services, logs_folder, stop
from producer.workspace import Workspace
from shared.campaigns.record import State
from shared.errors import ServiceError, SettingsError
from shared.settings.config import read_config
from shared.settings.environment import Addresses, addresses_file, read_addresses, services_folder
from shared.store.campaigns import list_campaigns
from shared.store.workers import live_workers

_START_SECONDS = 90.0
_DRAIN_SECONDS = 300.0  # longer than a call may take by default
_STOP_SECONDS = 10.0
_SOCRATES = (sys.executable, "-P", "-m", "producer")


def bring_up(workspace: Workspace, workers: int | None, slots: int | None) -> None:
    """Starts whatever is not running. If that fails, it stops what it started."""
    home = workspace.environment.home
    _check_may_start(workspace)
    without_key = [model for model in read_config().models.values() if not model.has_key()]
    for number in (signal.SIGTERM, signal.SIGHUP):  # so that they too undo a half start
        signal.signal(number, signal.default_int_handler)
    with _sole_control(home):
        wanted = {f"worker-{number}" for number in range(1, (workers or 1) + 1)}
        worker_names = sorted(wanted.union(filter(is_worker, known_services(home))))
        if not (addresses := read_addresses(home)):
            _stop_all(home)  # what a crash has left knows only the old broker
            addresses = _new_addresses()
        start = _Start(workspace, addresses)
        try:
            start.run(worker_names, slots)
            with whole_file(addresses_file(home)) as file:
                os.fchmod(file.fileno(), 0o600)
                file.write(msgspec.json.encode(addresses))
        except BaseException:
            _stop_in_order(start.started)
            raise

    say(f"Flower     {addresses.flower_url}", stderr=False)
    say(f"Metrics    {addresses.flower_url}/metrics", stderr=False)
    say(f"Retrieval  {addresses.retrieval_url}", stderr=False)
    say(f"Broker     redis://{LOOPBACK}:{urlsplit(addresses.broker_url).port}", stderr=False)
    say(f"Workers    {len(worker_names)}", stderr=False)
    say(f"Logs       {logs_folder(home)}", stderr=False)
    new_workers = sum(is_worker(service.name) for service in start.started)
    if kept := len(worker_names) - new_workers:
        say(
            f"Already up: {counted(kept, 'worker')}. To change keys or slots, or to have fewer workers, "
            "run `socrates down` first."
        )
    if new_workers:
        say("Workers take their keys from the environment of `socrates up`. `socrates down` stops it all.")
        for model in without_key:
            say(
                f"Warning: {model.key_variables[0]} is not set, so jobs for {model.name} will wait. "
                "Set it, then run `socrates down` and `socrates up`."
            )
        for campaign in list_campaigns(workspace.database, (State.RUNNING,)):
            if not campaign.embedded:
                say(f"Campaign {campaign.id} goes on. `socrates cancel {campaign.id}` stops it.")


def bring_down(home: Path) -> None:
    with _sole_control(home):
        stopped = _stop_all(home)
    say(
        "Stopped. Unfinished campaigns go on at the next `socrates up`, or with `socrates resume`."
        if stopped
        else "Nothing was running."
    )


def _check_may_start(workspace: Workspace) -> None:
    if os.environ.get("SOCRATES_BROKER_URL", "").strip():
        raise SettingsError(
            "SOCRATES_BROKER_URL names a cluster, and `up` starts a private broker. Unset it and "
            "SOCRATES_DATABASE_URL, or join that cluster with `socrates worker`."
        )
    read_flower_login()
    unended = (State.SUBMITTING, State.QUOTED, State.RUNNING, State.STOPPING)
    for campaign in list_campaigns(workspace.database, unended) if workspace.environment.embedded else ():
        if campaign.embedded and workspace.is_served(campaign):
            raise ServiceError(
                f"Campaign {campaign.id} is running in another terminal, with a quota that workers cannot "
                "share. Let it end; or stop it with Ctrl-C, then run `socrates up` and "
                f"`socrates resume {campaign.id}`."
            )


@contextmanager
def _sole_control(home: Path) -> Iterator[None]:
    services_folder(home).mkdir(mode=0o700, exist_ok=True)
    with (services_folder(home) / "control.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _new_addresses() -> Addresses:
    broker, retrieval, flower = free_ports(3)
    return Addresses(
        broker_url=f"redis://:{secrets.token_hex(24)}@{LOOPBACK}:{broker}/0",
        retrieval_url=f"http://{LOOPBACK}:{retrieval}",
        retrieval_token=secrets.token_hex(24),
        flower_url=f"http://{LOOPBACK}:{flower}",
    )


def _stop_all(home: Path) -> bool:
    """Whether anything was running."""
    addresses_file(home).unlink(missing_ok=True)
    services = [Service(home, name) for name in known_services(home)]
    running = [service.name for service in services if service.running]
    if workers := sum(map(is_worker, running)):
        say(f"Draining {counted(workers, 'worker')}: the calls in flight are finished and stored.")
    _stop_in_order(services)
    return bool(running)


def _stop_in_order(services: list[Service]) -> None:
    """A draining worker still needs the others."""
    stop([service for service in services if is_worker(service.name)], _DRAIN_SECONDS)
    stop([service for service in services if service.name in ("flower", "retrieval")], _STOP_SECONDS)
    stop([service for service in services if service.name == "broker"], _STOP_SECONDS)


class _Start:
    def __init__(self, workspace: Workspace, addresses: Addresses) -> None:
        self.started: list[Service] = []
        self._workspace, self._addresses = workspace, addresses
        self._home = workspace.environment.home
        self._password = urlsplit(addresses.broker_url).password or ""
        self._environment = os.environ | {
            "SOCRATES_HOME": str(self._home),
            "SOCRATES_DATABASE_URL": workspace.environment.database_url,
            "SOCRATES_BROKER_URL": addresses.broker_url,
            "SOCRATES_RETRIEVAL_URL": addresses.retrieval_url,
            "SOCRATES_RETRIEVAL_TOKEN": addresses.retrieval_token,
        }

    def run(self, worker_names: list[str], slots: int | None) -> None:
        addresses = self._addresses
        self._await(self._broker(), lambda _: check_broker(addresses.broker_url))
        retrieval = self._command(
            "retrieval", "retrieval", f"--port={urlsplit(addresses.retrieval_url).port}"
        )
        flower = self._command("flower", "flower", f"--port={urlsplit(addresses.flower_url).port}")
        options = [f"--slots={slots}"] if slots else []
        workers = [self._command(name, "worker", *options) for name in worker_names]
        self._await(retrieval, lambda _: check_retrieval(addresses.retrieval_url, addresses.retrieval_token))
        self._await(flower, lambda _: check_flower(addresses.flower_url))
        for worker in workers:
            self._await(worker, self._check_joined)

    def _broker(self) -> Service:
        service = Service(self._home, "broker")
        if service.running:
            return service
        if not (program := shutil.which("redis-server") or shutil.which("valkey-server")):
            raise ServiceError(
                "`socrates up` needs redis-server or valkey-server on the PATH. Install one: "
                "`sudo apt install redis-server`, `sudo dnf install valkey`, `brew install valkey` or "
                "`conda install -c conda-forge valkey-server`."
            )
        # On standard input, where no other user can read the password. SQL is the truth, so nothing is saved.
        settings = (
            f"bind {LOOPBACK}\nport {urlsplit(self._addresses.broker_url).port}\n"
            f'requirepass {self._password}\nmaxmemory-policy noeviction\nsave ""\nappendonly no\n'
        )
        self.started.append(service)
        service.start([str(Path(program).absolute()), "-"], os.environ, settings)
        return service

    def _command(self, name: str, *arguments: str) -> Service:
        service = Service(self._home, name)
        if not service.running:
            self.started.append(service)
            service.start([*_SOCRATES, *arguments], self._environment)
        return service

    def _check_joined(self, worker: Service) -> Finding:
        joined = any(f"-{worker.pid}@" in each.name for each in live_workers(self._workspace.database))
        return Finding(worker.name, joined, "It has not joined the workers.")

    def _await(self, service: Service, check: Callable[[Service], Finding]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not (finding := check(service)).ok:
            if not service.running:
                words = service.last_words().replace(self._password, "[password]")
                raise ServiceError(f"The {service.name} service did not start. {service.log} ends:\n{words}")
            if time.monotonic() > deadline:
                raise ServiceError(
                    f"The {service.name} service is not healthy. {finding.text} See {service.log}."
                )
            time.sleep(0.1)
