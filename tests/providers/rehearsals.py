"""Prints the table in docs/providers.md: five imaginary minutes of the quota rule against each limit."""

from tests.providers.crowd import share_used
from tests.simulator.model import SimulatedModel
from tests.simulator.virtual_time import Rehearsal
from worker.quota.state import Limits

SECONDS = 300
LIMITS = {
    "600 requests a minute": ({"rpm": 600}, 60),
    "the same, enforced per second": ({"rpm": 600}, 1),
    "600,000 tokens a minute": ({"tpm": 6e5}, 60),
    "3 calls in flight": ({"concurrency": 3}, 60),
}
QUICK = {"latency": 0.3, "transit": 0.002, "callers": 5}
SLOW = {"latency": 5, "transit": 0.08, "callers": 30}


def figures(limits, window, configured, latency, **conditions):
    model = SimulatedModel(latency=latency, latency_spread=0.5, window=window, **limits)
    stats = Rehearsal(model, Limits(**limits) if configured else None, **conditions).run(SECONDS)
    return f"{share_used(model, stats, SECONDS):.0%}, {stats.refusals / stats.calls:.1%}"


if __name__ == "__main__":
    for name, (limits, window) in LIMITS.items():
        cells = [
            figures(limits, window, known, **calls) for calls in (QUICK, SLOW) for known in (True, False)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
