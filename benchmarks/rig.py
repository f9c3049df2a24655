"""What the benchmarks share: scratch homes, private servers, timing and tables."""

import gzip
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from tests.harness import Socrates
from tests.servers import postgres_server, redis_server

data_option = click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder of public data sets; see docs/benchmarks.md.",
)


class Usage(NamedTuple):
    seconds: float
    peak_bytes: int  # resident, summed over the command and its children
    first_progress: float | None


@contextmanager
def embedded():
    with tempfile.TemporaryDirectory(prefix="benchmark-") as folder:
        socrates = Socrates(folder)
        try:
            yield socrates
        finally:
            socrates.close()


@contextmanager
def cluster(host="127.0.0.1"):
    """With no worker yet."""
    with redis_server(host) as redis, postgres_server(host) as postgres, embedded() as socrates:
        socrates.env |= {"SOCRATES_BROKER_URL": redis.url, "SOCRATES_DATABASE_URL": postgres.url}
        socrates.redis, socrates.postgres = redis, postgres
        yield socrates


def library(data: Path) -> list[str]:
    with gzip.open(data / "library_100k.smi.gz", "rt") as file:
        return [line.split()[0] for line in file]


def timed(socrates: Socrates, *arguments, **options) -> float:
    started = time.perf_counter()
    socrates(*arguments, timeout=3600, **options)
    return time.perf_counter() - started


def watched(socrates: Socrates, *arguments, meanwhile=lambda: None) -> Usage:
    started, peak, first_progress = time.perf_counter(), 0, None
    process = socrates.start(*arguments)
    while process.poll() is None:
        try:
            command = psutil.Process(process.pid)
            peak = max(
                peak, sum(each.memory_info().rss for each in (command, *command.children(recursive=True)))
            )
        except psutil.NoSuchProcess:
            continue
        if first_progress is None and "Campaign" in process.log.read_text():
            first_progress = time.perf_counter() - started
        meanwhile()
        time.sleep(0.1)
    assert process.returncode == 0, process.log.read_text()
    return Usage(time.perf_counter() - started, peak, first_progress)


def heading(*columns: str) -> None:
    print()
    row(*columns)
    print("|" + "---|" * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"
