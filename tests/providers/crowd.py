"""Three processes of plain threads on one quota, judged by the simulator's own counts.

`python -m tests.providers.crowd [SECONDS] [SCENARIO...]` prints the share used and refused in each scenario.
"""

import json
import multiprocessing
import random
import sys
import threading
import time

from shared.settings.models import parse_model
from tests.servers import redis_server
from tests.simulator.handle import Simulator
from tests.simulator.model import REFUSAL_FAULTS, SimulatedModel
from worker.providers.client import ProviderClient
from worker.quota.book import QuotaBook

INSTRUCTIONS = "Answer in JSON. " * 100


def question(task="prior", *targets):
    targets = targets or ({"smiles": "NCCO"},)
    numbered = [{"id": str(number), **target} for number, target in enumerate(targets, 1)]
    return json.dumps({"task": task, "targets": numbered})


def keep_calling(redis_url, model, threads, seconds, ready=None):
    book, client = QuotaBook(redis_url), ProviderClient(model)
    limiter, cap = book.limiter(model), model.output_cap(1)
    done = threading.Event()

    def call():
        while not done.is_set():
            message = "evidence " * random.randrange(200) + "\n" + question()
            # As in a campaign, the caller's count of tokens is only a guess.
            permit = limiter.acquire((len(INSTRUCTIONS) + len(message)) // 3, cap, max_wait=10)
            if isinstance(permit, float):
                done.wait(permit)
            else:
                limiter.settle(
                    permit, client.complete(INSTRUCTIONS, message, run=1, attempt=1, output_cap=cap)
                )

    callers = [threading.Thread(target=call) for _ in range(threads)]
    if ready:
        ready.wait()
    for caller in callers:
        caller.start()
    time.sleep(seconds)
    done.set()
    book.interrupt()
    for caller in callers:
        caller.join()
    book.close()


def run_crowd(redis_url, simulated, settings, seconds, threads=40):
    """The simulator's counts."""
    context = multiprocessing.get_context("spawn")
    ready = context.Barrier(3)
    with Simulator({"model": simulated}) as sim:
        model = parse_model("model", sim.table("model", **settings))
        arguments = (redis_url, model, threads, seconds, ready)
        processes = [context.Process(target=keep_calling, args=arguments) for _ in range(3)]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        assert [process.exitcode for process in processes] == [0, 0, 0]
        return sim.stats()["model"]


def share_used(simulated, stats, seconds):
    """Of the limit that binds, over the whole run."""
    tokens = sum(call.quota_tokens for call in stats.admitted)
    return max(
        len(stats.admitted) * 60 / seconds / simulated.rpm if simulated.rpm else 0,
        tokens * 60 / seconds / simulated.tpm if simulated.tpm else 0,
        stats.mean_concurrency() / simulated.concurrency if simulated.concurrency else 0,
    )


def _scenarios():
    limits = {
        "rpm": {"rpm": 3000},
        "rpm-second": {"rpm": 3000, "window": 1},
        "tpm": {"tpm": 2e6},
        "tpm-second": {"tpm": 2e6, "window": 1, "provider": "dashscope"},
        "tpm-kimi": {"tpm": 5e6, "provider": "moonshot"},
        "tpm-doubao": {"tpm": 2e6, "provider": "ark"},
        "concurrency": {"concurrency": 15},
    }
    for name, real in limits.items():
        yield name, real, {limit: real[limit] for limit in ("rpm", "tpm", "concurrency") if limit in real}
    for name in ("rpm", "rpm-second", "tpm", "tpm-second", "concurrency"):
        yield f"unset-{name}", limits[name], {}
    yield "no-limit", {}, {}
    yield "no-limit-noisy", {"fault_rate": 0.1, "faults": REFUSAL_FAULTS}, {}


def main(seconds="120", *names):
    print(f"{'scenario':20}{'calls/s':>9}{'used':>8}{'refused':>9}")
    with redis_server() as server:
        for name, real, settings in _scenarios():
            if name in names or not names:
                simulated = SimulatedModel(latency=0.3, latency_spread=0.3, **real)
                stats = run_crowd(server.url, simulated, settings, float(seconds))
                used, rate = (
                    share_used(simulated, stats, float(seconds)),
                    len(stats.admitted) / float(seconds),
                )
                print(f"{name:20}{rate:9.1f}{used:8.1%}{stats.refusals / stats.calls:9.2%}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
