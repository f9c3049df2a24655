"""Prints the table of Socrates-Mol against its peers: python -m benchmarks.peers --data DIR

Needs Linux with `unshare` and `ip`, Redis, PostgreSQL, and a machine that is otherwise idle.
"""

import os
import platform
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import click
import msgspec

from benchmarks.peers import chemistry, limits, throughput
from benchmarks.peers.bench import FULL, QUICK, Bench
from benchmarks.peers.environments import CHEMPROP, CLIENTS, CURATOR, Peer, install
from benchmarks.peers.isolation import require_isolation, run_isolated
from benchmarks.peers.table import Line, markdown


class Row(msgspec.Struct, frozen=True):
    measure: Callable[[Bench], list[Line]]
    peers: tuple[Peer, ...]
    method: str


ROWS = {
    "calls": Row(throughput.calls, CLIENTS, throughput.CALLS_METHOD),
    "packing": Row(throughput.packing, (CURATOR,), throughput.PACKING_METHOD),
    "limit": Row(limits.one_limit, CLIENTS, limits.LIMIT_METHOD),
    "shared-key": Row(limits.shared_key, CLIENTS, limits.SHARED_METHOD),
    "local": Row(chemistry.local_prediction, (CHEMPROP,), chemistry.LOCAL_METHOD),
    "nearest": Row(chemistry.nearest_cases, (), chemistry.NEAREST_METHOD),
}


@click.command()
@click.option(
    "--data",
    required=True,
    type=click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path),
    help="The folder with library_100k.smi.gz and logp_train.csv.",
)
@click.option(
    "--envs",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    help="Keep the peers' virtual environments here.  [default: a temporary folder]",
)
@click.option("--only", multiple=True, type=click.Choice(list(ROWS)), help="Only this row. Repeatable.")
@click.option("--quick", is_flag=True, help="Tiny sizes, to see that every row runs.")
@click.option("--isolated", is_flag=True, hidden=True)
def main(data: Path, envs: Path | None, only: tuple[str, ...], quick: bool, isolated: bool) -> None:
    """Install the peers, then measure them and Socrates-Mol in a network namespace with only loopback."""
    rows = [row for name, row in ROWS.items() if name in only or not only]
    with tempfile.TemporaryDirectory(prefix="peers-") as scratch:
        envs = envs or Path(scratch)
        if isolated:
            require_isolation()
            report(Bench(data, envs, Path(scratch), QUICK if quick else FULL), rows)
            return
        for peer in dict.fromkeys(peer for row in rows for peer in row.peers):
            install(peer, envs)
        arguments = [*sys.argv[1:], "--data", str(data), "--envs", str(envs), "--isolated"]
        sys.exit(run_isolated([sys.executable, "-m", "benchmarks.peers", *arguments]))


def report(bench: Bench, rows: list[Row]) -> None:
    lines: list[Line] = []
    try:
        for row in rows:
            lines += row.measure(bench)
    finally:  # a late failure must not cost the rows before it
        print(markdown(lines))
    bench.say("Done")
    if bench.sizes == QUICK:
        print("\nA quick run: its figures and results mean nothing.")
    machine = f"{len(os.sched_getaffinity(0))} {platform.machine()} cores, Python {platform.python_version()}"
    print(f"\nOne run on {machine}. Simulated models show the machinery, never a model's accuracy.\n")
    print("\n".join(f"- {row.method}" for row in rows))


if __name__ == "__main__":
    main()
