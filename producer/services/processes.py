"""Background processes that outlive their terminal, known by a pid file that each keeps locked."""

import fcntl
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from shared.errors import ServiceError
from shared.settings.environment import is_running, pid_file, services_folder

_POLL_SECONDS = 0.05


def logs_folder(home: Path) -> Path:
    return home / "logs"


def known_services(home: Path) -> list[str]:
    """Those that were started and not stopped, whether or not they still live."""
    return sorted(path.stem for path in services_folder(home).glob("*.pid"))


def is_worker(service: str) -> bool:
    return service.startswith("worker-")


class Service:
    def __init__(self, home: Path, name: str) -> None:
        self.name = name
        self.log = logs_folder(home) / f"{name}.log"
        self._home, self._pid_file = home, pid_file(home, name)
        self._log_start = 0

    @property
    def running(self) -> bool:
        return is_running(self._home, self.name)

    @property
    def pid(self) -> int:
        return int(self._pid_file.read_text())

    def start(self, command: Sequence[str], environment: Mapping[str, str], stdin: str = "") -> None:
        self.log.parent.mkdir(mode=0o700, exist_ok=True)
        with self._pid_file.open("w") as lock, self.log.open("ab") as log:
            fcntl.flock(lock, fcntl.LOCK_EX)  # the process inherits it, and holds it until it ends
            self._log_start = log.tell()
            try:
                process = subprocess.Popen(
                    command,
                    cwd=self._home,
                    env=environment,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[lock.fileno()],
                    start_new_session=True,
                )
            except OSError as error:
                raise ServiceError(f"Cannot run {command[0]}: {error.strerror}.") from None
            lock.write(str(process.pid))
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin.encode())

    def last_words(self) -> str:
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return "\n".join(log.read().decode(errors="replace").strip().splitlines()[-5:])

    def signal(self, *, kill: bool) -> None:
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ValueError):
            # In this order: the lock shows that the pid is still ours, and psutil that it stays so.
            process = psutil.Process(self.pid)
            if self.running:
                (process.kill if kill else process.terminate)()

    def forget(self) -> None:
        self._pid_file.unlink(missing_ok=True)


def stop(services: Collection[Service], patience: float) -> None:
    """SIGTERM, and SIGKILL for those that are still there after `patience` seconds."""
    for kill, seconds in ((False, patience), (True, 10.0)):
        for service in services:
            service.signal(kill=kill)
        deadline = time.monotonic() + seconds
        while any(service.running for service in services) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    for service in services:
        if service.running:
            raise ServiceError(f"The {service.name} service does not end. See {service.log}.")
        service.forget()
