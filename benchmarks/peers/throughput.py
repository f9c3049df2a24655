"""Calls and answers a second of one process, with no limit in the way."""

import subprocess
from contextlib import suppress
from functools import cache

import msgspec

from benchmarks.peers.bench import LATENCY, PACK, Bench
from benchmarks.peers.clients import Assignment, first_call_time, running
from benchmarks.peers.drivers.assignment import MODEL
from benchmarks.peers.environments import CLIENTS, CURATOR, LITELLM, LM_DELUGE, Peer
from benchmarks.peers.table import Line, ratio_line
from tests.harness import Socrates, five_models
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

CALLS_METHOD = f"""**Calls.** `socrates predict` asks five simulated models that answer in {LATENCY} s: \
embedded in a fresh home, then through one `socrates worker`, whose Redis and PostgreSQL share the cores. \
Every reply is checked to be in the database. Peers get the prompts of the embedded campaign, addressed to \
one model, with their limits lifted, at the best of several levels of concurrency. Rates are the \
simulator's count from the first call to the last, so nobody's start-up is in them. Curator writes replies \
to a file; LiteLLM and lm-deluge store nothing."""
PACKING_METHOD = """**Packing.** An answer is one molecule's prior or posterior from one model. The gain \
over `--pack 1` is packing's and not the engine's. The simulator takes no longer over a pack; what packing \
does to a real model's accuracy is for `socrates evaluate --pack` to measure."""

_LIFTED = {"rpm": 10**7, "tpm": 10**10, "concurrency": 1000}
_CALLS_TARGETS = {LITELLM: 2.0, CURATOR: 1.0, LM_DELUGE: None}


class Campaign(msgspec.Struct, frozen=True):
    answers_a_second: float
    prompts: list[list[dict[str, str]]]
    output_cap: int


def calls(bench: Bench) -> list[Line]:
    embedded = recorded_campaign(bench).answers_a_second
    bench.say("Socrates-Mol, one worker on Redis and PostgreSQL")
    with bench.cluster(workers=1) as socrates:
        worker = _campaign(socrates, bench.molecules(bench.sizes.asked), pack=1).answers_a_second
    lines = []
    for way, ours in (("embedded", embedded), ("one worker on Redis and PostgreSQL", worker)):
        for peer in CLIENTS:
            theirs, label = _best_rate(bench, peer)
            lines.append(ratio_line(f"calls/s, `--pack 1`, {way}", ours, label, theirs, _CALLS_TARGETS[peer]))
    return lines


def packing(bench: Bench) -> list[Line]:
    bench.say(f"Socrates-Mol, embedded, --pack {PACK}")
    with bench.embedded() as socrates:
        ours = _campaign(socrates, bench.molecules(bench.sizes.asked_in_packs), PACK).answers_a_second
    theirs, label = _best_rate(bench, CURATOR)
    return [ratio_line(f"answers/s, `--pack {PACK}` against one at a time", ours, label, theirs, 2.0)]


@cache
def recorded_campaign(bench: Bench) -> Campaign:
    """Ours at pack 1, whose prompts the peers are given."""
    bench.say("Socrates-Mol, embedded, in a fresh home")
    with bench.embedded(fresh=True) as socrates:
        return _campaign(socrates, bench.molecules(bench.sizes.asked), pack=1)


def _campaign(socrates: Socrates, molecules: list[str], pack: int) -> Campaign:
    with Simulator(five_models(latency=LATENCY), record=True) as simulator:
        socrates.configure(simulator, **_LIFTED)
        file = socrates.molecules(molecules)
        socrates("predict", file, "--pack", pack, "--yes", "-o", "out.csv", timeout=900)
        requests, answers = simulator.requests(), simulator.total("answers")
    stored = socrates.query("select count(*) from calls where outcome = 'ok' and reply <> ''")[0][0]
    if stored != len(requests):
        raise SystemExit(f"The simulator saw {len(requests)} calls, but {stored} replies are stored.")
    rate = (answers - len(requests[-1].targets)) / (requests[-1].at - requests[0].at)
    output_cap = min(each.body["max_tokens"] for each in requests if "max_tokens" in each.body)
    return Campaign(rate, [each.body["messages"] for each in requests], output_cap)


@cache
def _best_rate(bench: Bench, peer: Peer) -> tuple[float, str]:
    rate, level = max((_rate(bench, peer, level), level) for level in bench.sizes.in_flight)
    return rate, f"{peer}, {level:,} in flight"


def _rate(bench: Bench, peer: Peer, in_flight: int) -> float:
    ours = recorded_campaign(bench)
    with Simulator({MODEL: SimulatedModel(latency=LATENCY)}) as simulator:
        assignment = Assignment(
            base_url=simulator.base_url,
            prompts=ours.prompts,
            output_cap=ours.output_cap,
            concurrency=in_flight,
        )
        with running(bench, peer, assignment) as copy:
            copy.go()
            first_call_time(simulator, copy)
            with suppress(subprocess.TimeoutExpired):
                copy.wait(bench.sizes.peer_seconds)
        rate = simulator.stats()[MODEL].per_minute() / 60
    bench.say(f"{peer}, {in_flight:,} in flight: {rate:,.0f} calls/s")
    return rate
