"""Work under a provider's request limit: one process to a key, then three.

These rows wait on the limit and not on the CPU, so the contenders run side by side, each against a
simulator of its own.
"""

import time
from contextlib import ExitStack

import msgspec

from benchmarks.peers.bench import LATENCY, PACK, Bench
from benchmarks.peers.clients import Assignment, Copy, Logged, first_call_time, require_unbroken, running
from benchmarks.peers.drivers.assignment import MODEL
from benchmarks.peers.environments import CLIENTS, LITELLM, Peer
from benchmarks.peers.table import Line, ratio_line
from benchmarks.peers.throughput import recorded_campaign
from tests.harness import Socrates
from tests.servers import redis_server
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

RPM = 600
PARITY = 0.95
COPIES = 3
MOST_REFUSED, LEAST_USED = 0.01, 0.95
_PEER_IN_FLIGHT = 8  # four times what the limit needs; more would only earn a peer more refusals
_ANSWERS_A_MOLECULE = 2

LIMIT_METHOD = f"""**One limit.** One model allows {RPM} requests a minute over a sliding window, and \
refuses with `Retry-After`. Everyone is told that limit. Answers are counted for one window from each \
contender's first call, two to a molecule. Parity is taken as {PARITY}x, since a peer that spends the whole \
window's quota in an opening burst counts as using all of it."""
SHARED_METHOD = f"""**Shared key.** The same limit, for two windows, with {COPIES} processes that are each \
told the key's real limit. Refused is the share of requests that got a 429; used is the share of the quota \
that was answered, and the ratio is of that. Each copy of a peer keeps up to {_PEER_IN_FLIGHT} calls in \
flight, and LiteLLM is asked again a second after it raises. Dividing the limit among the copies by hand is \
not measured."""


class Use(msgspec.Struct, frozen=True):
    molecules_an_hour: float
    refused: float
    used: float

    def __str__(self) -> str:
        return f"{self.refused:.1%} refused, {self.used:.1%} used"


class Race(ExitStack):
    """Contenders by name, each measured for some windows from its own first call."""

    def __init__(self, bench: Bench, windows: int) -> None:
        super().__init__()
        self._bench, self._seconds = bench, windows * bench.sizes.window
        self._quota = RPM * self._seconds // 60
        self._ours = recorded_campaign(bench)
        self._entries: dict[str, tuple[Simulator, Logged]] = {}
        self._copies: list[Copy] = []

    def add_peer(self, name: str, peer: Peer, copies: int, redis_url: str | None = None) -> None:
        simulator = self._new_simulator()
        for place in range(copies):
            assignment = Assignment(
                base_url=simulator.base_url,
                prompts=self._ours.prompts[place::copies][: 2 * self._quota],
                output_cap=self._ours.output_cap,
                concurrency=_PEER_IN_FLIGHT,
                rpm=RPM,
                redis_url=redis_url,
            )
            self._copies.append(self.enter_context(running(self._bench, peer, assignment)))
        self._entries[name] = simulator, self._copies[-1]
        for copy in self._copies:
            copy.wait_until_loaded()

    def add_ours(self, name: str, socrates: Socrates, pack: int) -> None:
        """Starts at once."""
        simulator = self._new_simulator()
        socrates.configure(simulator, rpm=RPM)
        # A call for each pack is twice what the quota can finish.
        file = socrates.molecules(self._bench.molecules(self._quota * pack))
        process = socrates.start("predict", file, "--pack", str(pack), "--yes", "-o", "out.csv")
        self._entries[name] = simulator, process
        first_call_time(simulator, process)

    def run(self) -> dict[str, Use]:
        for copy in self._copies:
            copy.go()
        ends = {name: first_call_time(*entry) + self._seconds for name, entry in self._entries.items()}
        time.sleep(max(0.0, max(ends.values()) - time.monotonic()))
        return {name: self._use(*entry, ends[name]) for name, entry in self._entries.items()}

    def _new_simulator(self) -> Simulator:
        model = SimulatedModel(
            latency=LATENCY, rpm=RPM, window=self._bench.sizes.window, tells_retry_after=True
        )
        return self.enter_context(Simulator({MODEL: model}, record=True))

    def _use(self, simulator: Simulator, process: Logged, end: float) -> Use:
        require_unbroken(process)
        requests = [each for each in simulator.requests() if each.at < end and each.targets]
        let_in = {call.start for call in simulator.stats()[MODEL].admitted}
        answered = [each for each in requests if each.at in let_in]
        molecules = sum(len(each.targets) for each in answered) / _ANSWERS_A_MOLECULE
        return Use(
            molecules_an_hour=3600 * molecules / self._seconds,
            refused=1 - len(answered) / len(requests),
            used=len(answered) / self._quota,
        )


def one_limit(bench: Bench) -> list[Line]:
    with Race(bench, windows=1) as race:
        bench.say("Everyone under one request limit")
        for peer in CLIENTS:
            race.add_peer(str(peer), peer, copies=1)
        for name, pack in (("packed", PACK), ("single", 1)):
            race.add_ours(name, race.enter_context(bench.embedded()), pack)
        rates = {name: use.molecules_an_hour for name, use in race.run().items()}
    single, packed = rates.pop("single"), rates.pop("packed")
    work, best = f"molecules an hour at {RPM} requests a minute", max(rates, key=rates.__getitem__)
    return [
        *(ratio_line(f"{work}, same prompts", single, name, rate, PARITY) for name, rate in rates.items()),
        ratio_line(f"{work}, `--pack {PACK}`", packed, f"{best}, the best of them", rates[best], 6.0),
    ]


def shared_key(bench: Bench) -> list[Line]:
    with Race(bench, windows=2) as race:
        bench.say(f"{COPIES} processes on one key")
        for peer in CLIENTS:
            race.add_peer(str(peer), peer, COPIES)
        redis = race.enter_context(redis_server())
        race.add_peer(f"{LITELLM}, limits shared in Redis", LITELLM, COPIES, redis.url)
        race.add_ours("ours", race.enter_context(bench.cluster(COPIES)), pack=1)
        uses = race.run()
    ours = uses.pop("ours")
    work, target = f"{COPIES} processes on one key", f"under {MOST_REFUSED:.0%}, over {LEAST_USED:.0%}"
    met = ours.refused < MOST_REFUSED and ours.used > LEAST_USED
    return [
        Line(work, str(ours), name, str(theirs), f"{ours.used / theirs.used:.2f}x", target, met)
        for name, theirs in uses.items()
    ]
