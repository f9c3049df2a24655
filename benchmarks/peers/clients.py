"""Runs copies of a peer against the simulator, and reads what the simulator counted."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

import msgspec

from benchmarks.peers.bench import Bench
from benchmarks.peers.drivers.assignment import MODEL
from benchmarks.peers.environments import Peer, peer_variables
from tests.harness import wait_until
from tests.simulator.handle import Simulator

_DRIVERS = Path(__file__).with_name("drivers")
_START_SECONDS = 600


class Assignment(msgspec.Struct, frozen=True, kw_only=True):
    base_url: str
    prompts: list[list[dict[str, str]]]
    output_cap: int
    concurrency: int
    rpm: int | None = None
    redis_url: str | None = None


class Logged(Protocol):
    log: Path

    def poll(self) -> int | None: ...


class Copy(subprocess.Popen[bytes]):
    """One process of a peer. It loads, then waits for `go`."""

    def __init__(self, bench: Bench, peer: Peer, assignment: Assignment) -> None:
        self.folder = bench.new_folder()
        self.log = self.folder / "log"
        (self.folder / "assignment.json").write_bytes(msgspec.json.encode(assignment))
        driver = _DRIVERS / f"ask_{peer.name.lower().replace('-', '_')}.py"
        with self.log.open("wb") as output:
            super().__init__(
                [peer.program(bench.envs, "python"), driver, "assignment.json"],
                cwd=self.folder,
                env=peer_variables(self.folder),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
            )

    def wait_until_loaded(self) -> None:
        wait_until(lambda: self.poll() is not None or (self.folder / "ready").exists(), _START_SECONDS)
        require_unbroken(self)

    def go(self) -> None:
        assert self.stdin
        self.stdin.close()


@contextmanager
def running(bench: Bench, peer: Peer, assignment: Assignment) -> Iterator[Copy]:
    with Copy(bench, peer, assignment) as copy:
        try:
            yield copy
            require_unbroken(copy)
        finally:
            copy.kill()


def require_unbroken(process: Logged) -> None:
    if process.poll():
        raise SystemExit(f"A contender failed:\n{process.log.read_text()[-3000:]}")


def first_call_time(simulator: Simulator, process: Logged) -> float:
    """Waits for that call."""
    while not (admitted := simulator.stats()[MODEL].admitted):
        require_unbroken(process)
        if process.poll() == 0:
            raise SystemExit(f"A contender ended without a call:\n{process.log.read_text()[-3000:]}")
        time.sleep(0.25)
    return admitted[0].start
