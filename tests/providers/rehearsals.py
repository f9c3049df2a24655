"""Prints the table in docs/providers.md: five imaginary minutes of the quota rule against each limit."""

from tests.providers.crowd import share_used
from tests.simulator.model import SimulatedModel
from tests.simulator.virtual_time import after_a_slow_start
from worker.quota.state import Limits

SECONDS, SEEDS = 300, range(100, 110)
LIMITS = {
    "600 requests a minute": ({"rpm": 600}, 60),
    "the same, enforced per second": ({"rpm": 600}, 1),
    "the same, enforced per 10 s": ({"rpm": 600}, 10),
    "600,000 tokens a minute": ({"tpm": 6e5}, 60),
    "3 calls in flight": ({"concurrency": 3}, 60),
}
QUICK = {"latency": 0.3, "transit": 0.002, "callers": 5}
SLOW = {"latency": 5, "transit": 0.08, "callers": 30}


def figures(limits, window, configured, latency, **conditions):
    """The worst of each over the seeds."""
    model = SimulatedModel(latency=latency, latency_spread=0.5, window=window, **limits)
    stated = Limits(**limits) if configured else None
    runs = [after_a_slow_start(model, stated, seed=seed, **conditions).run(SECONDS) for seed in SEEDS]
    used = min(share_used(model, stats, SECONDS) for stats in runs)
    return f"{used:.0%}, {max(stats.refusals / stats.calls for stats in runs):.1%}"


if __name__ == "__main__":
    for name, (limits, window) in LIMITS.items():
        cells = [
            figures(limits, window, known, **calls) for calls in (QUICK, SLOW) for known in (True, False)
        ]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
