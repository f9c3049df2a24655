"""Quota, budget, packing and scaling, with three worker processes and the simulator's own counts.

python -m benchmarks.quota [PART]...
"""

import re

import click

from benchmarks.rig import cluster, heading, row, verdict
from tests.harness import five_models, new_amines
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

PRICES = {"price_in": 1.0, "price_out": 4.0}


def run(socrates, simulator, molecules, *options, code=0):
    simulator.reset()
    return socrates(
        "predict", socrates.molecules(new_amines(molecules)), "--fresh", *options, code=code, timeout=900
    )


def limits(socrates):
    """All at once, in one campaign a line, so that each model also shows that it slows no other."""
    # name: the provider's limits, whether the user states them, and molecules for about 75 s
    settings = {
        "rpm, per minute": ({"rpm": 1200}, True, 750),
        "rpm, per second": ({"rpm": 1200, "window": 1.0}, True, 750),
        "tpm, per minute": ({"tpm": 400_000}, True, 600),
        "tpm, per second": ({"tpm": 1_200_000, "window": 1.0, "provider": "dashscope"}, True, 1800),
        "tpm, cap counted": ({"tpm": 6_000_000, "provider": "moonshot"}, True, 750),
        "concurrency": ({"concurrency": 10}, True, 750),
        "rpm, not stated": ({"rpm": 1200, "window": 1.0}, False, 700),
        "rpm per minute, not stated": ({"rpm": 1200}, False, 1800),
        "the same, 3 s calls": ({"rpm": 600, "latency": 3.0}, False, 1200),
        "concurrency, not stated": ({"concurrency": 10}, False, 700),
    }
    names = {label: f"m{place}" for place, label in enumerate(settings)}
    models = {
        names[label]: SimulatedModel(**{"latency": 0.5, "latency_spread": 0.3} | real)
        for label, (real, _, _) in settings.items()
    }
    stated = {
        names[label]: {key: real[key] for key in ("rpm", "tpm", "concurrency") if key in real and told}
        for label, (real, told, _) in settings.items()
    }
    with Simulator(models) as simulator:
        socrates.configure(simulator, **stated)
        for told in (True, False):
            running = [
                socrates.start(
                    "predict",
                    socrates.molecules(new_amines(count), f"{count}.csv"),
                    "--yes",
                    "--models",
                    names[label],
                )
                for label, (_, is_told, count) in settings.items()
                if is_told == told
            ]
            assert all(process.wait() == 0 for process in running)
        stats = simulator.stats()
    heading("limit", "used", "busiest window", "refused", "target")
    for label, (real, told, _) in settings.items():
        seen, window = stats[names[label]], real.get("window", 60.0)
        if "concurrency" in real:
            used, peak = (
                seen.mean_concurrency() / real["concurrency"],
                seen.peak_concurrency / real["concurrency"],
            )
        else:
            tokens = "tpm" in real
            limit = real["tpm" if tokens else "rpm"]
            used, peak = seen.per_minute(tokens) / limit, seen.busiest(window, tokens) / (limit * window / 60)
        refused = seen.refusals / seen.calls
        met = (used >= 0.95 and refused < 0.01) if told else (used >= 0.8 and refused < 0.05)
        row(label, f"{used:.1%}", f"{peak:.1%}", f"{refused:.2%}", verdict(met and peak <= 1))


def budget(socrates):
    heading("budget, USD", "bill", "exit", "half-done molecules", "after resume", "target")
    with Simulator(five_models(latency=0.2)) as simulator:
        socrates.configure(simulator, concurrency=20)
        for usd in (0.1, 0.25, 1.0):
            stopped = run(socrates, simulator, 300, "--budget", usd, code=None)
            share = simulator.total("bill") / usd
            stray = simulator.total("calls") - 10 * sum(each["status"] == "ok" for each in stopped.rows)
            statuses = {each["status"] for each in socrates("resume", "last", "--budget", 10).rows}
            met = 0.7 <= share <= 1 and stopped.code == 3 and statuses == {"ok"}
            row(
                usd,
                f"{share:.1%}",
                stopped.code,
                "some" if stray else "none",
                ", ".join(statuses),
                verdict(met),
            )


def faults(socrates):
    heading("passing faults", "calls", "rows ok", "same values as without")
    with Simulator(five_models(latency=0.05)) as simulator:
        socrates.configure(simulator, timeout=2)
        clean = run(socrates, simulator, 200, "--yes").rows
        for name in simulator.models:
            simulator.update(name, fault_rate=0.2)
        faulty = run(socrates, simulator, 200, "--yes").rows
        share = sum(sum(each.faults.values()) for each in simulator.stats().values()) / simulator.total(
            "calls"
        )
        row(
            f"{share:.1%}",
            simulator.total("calls"),
            f"{sum(each['status'] == 'ok' for each in faulty)}/200",
            faulty == clean,
        )


def reuse(socrates):
    heading("rows before", "rows added", "calls", "molecules asked about")
    with Simulator(five_models(), record=True) as simulator:
        socrates.configure(simulator)
        run(socrates, simulator, 1000, "--yes")
        simulator.reset()
        socrates("predict", socrates.molecules(new_amines(1001)[::-1]), "--yes")
        row(
            1000,
            1,
            simulator.total("calls"),
            len({each["smiles"] for call in simulator.requests() for each in call.targets}),
        )


def packing(socrates):
    heading("limit", "pack 1, molecules/h", "pack 8", "ratio", "first quote / bill", "target")
    for limit, target in (({"rpm": 600}, 6), ({"tpm": 300_000}, 2)):
        rates, quotes = [], []
        for pack, molecules in ((1, 160), (8, 160 * target)):
            with Simulator(
                {"m": SimulatedModel(latency=0.2, **PRICES, **limit)}
            ) as simulator:  # new to the quote
                socrates.configure(simulator, **limit)
                result = run(socrates, simulator, molecules, "--yes", "--pack", pack)
                seen = simulator.stats()["m"]
            rates.append(3600 * molecules / (seen.admitted[-1].end - seen.admitted[0].start))
            quotes.append(float(re.search(r"about ([\d.]+) USD", result.err)[1]) / seen.bill)
        met = rates[1] / rates[0] >= target and all(0.8 <= quote <= 1.2 for quote in quotes)
        name = ", ".join(f"{key} {value:,}" for key, value in limit.items())
        row(
            name,
            *(f"{rate:,.0f}" for rate in rates),
            f"{rates[1] / rates[0]:.2f}",
            " and ".join(f"{each:.2f}" for each in quotes),
            verdict(met),
        )


def scaling():
    heading("workers of 16 slots", "calls/s at 1 s latency", "ratio")
    rates = []
    with cluster() as socrates, Simulator(five_models(latency=1.0)) as simulator:
        socrates.configure(simulator)
        for workers, added in ((1, 1), (4, 3)):
            socrates.start_workers(added, "--slots", 16)
            run(socrates, simulator, 80 * workers, "--yes")
            calls = [call for each in simulator.stats().values() for call in each.admitted]
            rates.append(len(calls) / (max(call.end for call in calls) - min(call.start for call in calls)))
            row(workers, f"{rates[-1]:.1f}", f"{rates[-1] / rates[0]:.2f}")


WITH_THREE_WORKERS = {part.__name__: part for part in (limits, budget, faults, reuse, packing)}


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice([*WITH_THREE_WORKERS, "scaling"]))
def main(parts):
    if chosen := [part for name, part in WITH_THREE_WORKERS.items() if name in parts or not parts]:
        with cluster() as socrates:
            socrates.start_workers(3)
            socrates("predict", "-s", "CN(CCO)CCO")
            for part in chosen:
                part(socrates)
    if "scaling" in parts or not parts:
        scaling()


if __name__ == "__main__":
    main()
