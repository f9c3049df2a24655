"""Three worker hosts, each in a network namespace, through every fault: python -m benchmarks.faults

Needs root, `unshare` and `ip`. It moves itself into a private network first, so nothing can leave.
"""

import os
import random
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise

import click

from benchmarks.peers.isolation import require_isolation, run_isolated
from benchmarks.rig import cluster, heading, row, verdict
from shared.store.tasks import LEASE_SECONDS
from tests.faults import Faults, wait_for_calls
from tests.harness import five_models, new_amines, wait_until
from tests.simulator.handle import Simulator

HUB = "10.77.0.1"
HOSTS = [f"socrates-{os.getpid()}-{place}" for place in range(3)]
RPM, CONCURRENCY, BUDGET = 900, 4, 5.0
FAULTS = (
    *("kill_a_worker", "freeze_a_worker", "kill_the_producer", "flush_redis", "restart_redis"),
    *("restart_postgres", "stop_retrieval", "cut_a_host_off", "deliver_every_message_twice"),
)


def ip(command: str) -> None:
    subprocess.run(["ip", *command.split()], check=True)


@contextmanager
def three_hosts():
    for command in ("link add hub type bridge", f"addr add {HUB}/24 dev hub", "link set hub up"):
        ip(command)
    try:
        for place, host in enumerate(HOSTS):
            ip(f"netns add {host}")
            ip(f"link add wire{place} type veth peer name eth0 netns {host}")
            ip(f"link set wire{place} master hub up")
            for command in (
                f"addr add 10.77.0.{place + 2}/24 dev eth0",
                "link set eth0 up",
                "link set lo up",
            ):
                ip(f"-n {host} {command}")
        yield
    finally:
        for host in HOSTS:
            subprocess.run(["ip", "netns", "delete", host], check=False)


class NetworkFaults(Faults):
    def cut_a_host_off(self):
        wire = f"wire{self.dispatching_worker()}"
        ip(f"link set {wire} nomaster")  # its packets vanish, and its own link stays up
        time.sleep(LEASE_SECONDS + 8)
        ip(f"link set {wire} master hub")


def disturbed_screen(socrates, simulator, faults, causes):
    """A screen, because each of its rounds needs the planner and retrieval anew."""
    simulator.reset()
    file = socrates.molecules(new_amines(2000))
    faults.producer = socrates.start("screen", file, "--top", 30, "--pack", 1, "--budget", BUDGET, "--fresh")
    ends = []
    for cause in causes:
        wait_for_calls(simulator, 100)
        getattr(faults, cause)()
        ends.append(time.monotonic())
    wait_for_calls(simulator, 0 if causes else 1)
    wait_until(
        lambda: socrates.query("SELECT count(*) FROM campaigns WHERE state != 'finished'") == [(0,)], 900
    )
    faults.end_duplication()
    starts = sorted(call.start for each in simulator.stats().values() for call in each.admitted)
    # The longest that the provider heard nothing, from the first fault's end on.
    marks = sorted([*ends, *(start for start in starts if not ends or start > ends[0])])
    silence = max((later - earlier for earlier, later in pairwise(marks)), default=0.0)
    return socrates("export", "last").out, len(starts), silence


def measure(seed: int, only: tuple[str, ...]) -> None:
    limits = {"rpm": RPM, "concurrency": CONCURRENCY}
    with (
        three_hosts(),
        cluster(HUB) as socrates,
        Simulator(five_models(latency=0.25, **limits), host=HUB) as simulator,
    ):
        socrates.configure(simulator, **limits)

        def start_worker(place):
            home = str(socrates.folder / HOSTS[place])
            return socrates.start("worker", prefix=("ip", "netns", "exec", HOSTS[place]), SOCRATES_HOME=home)

        faults = NetworkFaults(socrates, start_worker)
        faults.start(len(HOSTS), HUB)
        drawn = random.Random(seed).sample(FAULTS, len(FAULTS))
        runs = {"none": [], **{name: [name] for name in FAULTS}, "all, at random": drawn}
        heading(
            "fault", "same rows", "calls paid twice", "refused", "longest silence", "bill / budget", "target"
        )
        for label, causes in runs.items():
            if only and causes and label.split(",")[0] not in only:
                continue
            if len(causes) > 1:  # slower answers, so that the campaign outlasts them all
                for name in simulator.models:
                    simulator.update(name, latency=1.2)
            rows, calls, silence = disturbed_screen(socrates, simulator, faults, causes)
            if not causes:
                expected_rows, expected_calls = rows, calls
            status = socrates.status()["campaigns"][0]
            [(consensuses,)] = socrates.query(
                f"SELECT count(consensus) FROM items WHERE campaign_id = {status['id']}"
            )
            one_each = consensuses == status["items"] == status["items_done"]
            twice, bill = calls - expected_calls, simulator.total("bill")
            in_flight = 5 * CONCURRENCY * len(causes)
            met = (
                rows == expected_rows
                and one_each
                and 0 <= twice <= in_flight
                and silence < 60
                and bill <= BUDGET
            )
            cells = (
                f"{twice} of {calls:,}",
                simulator.total("refusals"),
                f"{silence:.0f} s",
                f"{bill / BUDGET:.2f}",
            )
            row(label.replace("_", " "), rows == expected_rows, *cells, verdict(met))


@click.command()
@click.argument("only", nargs=-1, type=click.Choice([*FAULTS, "all"]))
@click.option("--seed", default=1, help="For the order of the faults in the last run.")
@click.option("--isolated", is_flag=True, hidden=True)
def main(only, seed, isolated):
    if not isolated:
        sys.exit(run_isolated([sys.executable, "-m", "benchmarks.faults", *sys.argv[1:], "--isolated"]))
    require_isolation()
    measure(seed, only)


if __name__ == "__main__":
    main()
