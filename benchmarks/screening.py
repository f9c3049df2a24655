"""What a screen finds, what it pays, and how it scales.

python -m benchmarks.screening --data DIR [PART]...
"""

import csv
import math
import random
import time

import click
import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import Crippen

from benchmarks.rig import data_option, embedded, heading, library, row, timed, verdict, watched
from tests.harness import five_models, read_rows
from tests.simulator.handle import Simulator

TOP = 200


def selected(rows):
    return {each["standard_smiles"] for each in rows if each["selected"] == "true"}


def made_up_truth(local, draw):
    """The local estimate, plus a heavy-tailed error of the size that its interval states."""
    value, low, high = (float(local[f"logp_{part}"]) for part in ("estimate", "low", "high"))
    reach = max(value - low, high - value) * (local["logp_basis"] == "predicted")
    return float(np.clip(value + reach * draw.standard_t(8) / 1.86, -7.0, 14.0))  # so answers stay plausible


def funnel(data, seed=7):
    """The truth is fixed before any model is asked."""
    file = data / "library_100k.smi.gz"
    with embedded() as socrates:
        local = socrates("screen", file, "--top", TOP, timeout=3600).rows
        draw = np.random.default_rng(seed)
        truth = {
            each["standard_smiles"]: made_up_truth(each, draw) for each in local if each["status"] == "ok"
        }
        with Simulator(five_models(), truth) as simulator:
            socrates.configure(simulator, concurrency=16)
            results = {}
            for name, options in (("funnel", ()), ("exhaustive", ("--exhaustive",))):
                simulator.reset()
                seconds = timed(
                    socrates, "screen", file, "--top", TOP, "--yes", "--fresh", "-o", "out.csv", *options
                )
                results[name] = (
                    selected(read_rows(socrates.folder / "out.csv")),
                    simulator.total("answers"),
                    seconds,
                )
    best, all_answers, _ = results["exhaustive"]
    true_top = set(sorted(truth, key=truth.get)[-TOP:])
    heading("screen", "of the exhaustive selection", "of the true top", "answers", "seconds")
    for name, (chosen, answers, seconds) in {
        "local alone": (selected(local), 0, math.nan),
        **results,
    }.items():
        shares = (f"{len(chosen & other) / TOP:.1%}" for other in (best, true_top))
        row(
            name,
            *shares,
            f"{answers:,} ({answers / all_answers:.2%})",
            "" if math.isnan(seconds) else f"{seconds:.0f}",
        )


def labels(data):
    """Real measurements, no language model, and no scored structure in the library."""
    test = data / "logp_test.csv"
    with embedded() as socrates:
        socrates("cases", "import", data / "logp_train.csv")
        socrates("cases", "remove", test, "--with-stereoisomers")
        rows = [
            each
            for each in socrates("screen", test, "--top", "30%", timeout=3600).rows
            if each["status"] == "ok"
        ]
    assert all(each["logp_basis"] == "predicted" for each in rows)
    measured, chance, estimate, low, high = (
        np.array([float(each[name]) for each in rows])
        for name in ("logp", "p_selected", "logp_estimate", "logp_low", "logp_high")
    )
    chosen = np.array([each["selected"] == "true" for each in rows])
    on_top = np.zeros(len(rows), dtype=bool)
    on_top[np.argsort(-measured, kind="stable")[: chosen.sum()]] = True
    heading("molecules", "MAE", "inside 90%", "true top 30% found", "target")
    found, inside = (chosen & on_top).sum() / on_top.sum(), ((low <= measured) & (measured <= high)).mean()
    row(
        len(rows),
        f"{np.abs(estimate - measured).mean():.3f}",
        f"{inside:.1%}",
        f"{found:.1%}",
        verdict(found >= 0.93),
    )
    heading("p_selected", "molecules", "stated", "true", "standard errors apart")
    for start, end in ((0.1, 0.3), (0.3, 0.5), (0.5, 0.7), (0.7, 0.9), (0.1, 0.9)):
        band = (start <= chance) & (chance < end)
        stated, true = chance[band].mean(), on_top[band].mean()
        error = math.sqrt((chance[band] * (1 - chance[band])).sum()) / band.sum()
        row(
            f"{start} to {end}", band.sum(), f"{stated:.2f}", f"{true:.2f}", f"{(true - stated) / error:+.1f}"
        )


def million(data):
    """Each single-fragment molecule of the library with each of several groups on its first atom."""
    groups = [
        "",
        "C",
        "CC",
        "CO",
        "N",
        "F",
        "Cl",
        "OC",
        "NCC",
        "OCC",
        "CN(C)",
        "N#C",
        "CS",
        "CCC",
        "C1CC1",
        "FC(F)",
    ]
    cores = [each for each in library(data) if "." not in each and each.startswith("C") and each[1] in "CNOc"]
    enumerated = [group + core for group in (*groups, *(each + "C" for each in groups[3:])) for core in cores]
    random.Random(0).shuffle(enumerated)
    assert len(enumerated) >= 1_000_000
    heading(
        "rows",
        "structures",
        "seconds",
        "ratio",
        "peak memory",
        "first progress",
        "slowest status",
        "most tasks out",
    )
    with embedded() as socrates:
        socrates("predict", "-s", "CN(CCO)CCO")
        first = None
        for count in (100_000, 1_000_000):
            with (socrates.folder / "library.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("id", "smiles"), *enumerate(enumerated[:count])])
            watch = _StatusWatch(socrates)
            usage = watched(socrates, "screen", "library.csv", "--top", TOP, "-o", "out.csv", meanwhile=watch)
            first = first or usage.seconds
            cells = (
                f"{usage.seconds:.0f}",
                f"{usage.seconds / first:.1f}",
                f"{usage.peak_bytes / 1e9:.2f} GB",
            )
            waits = (f"{usage.first_progress:.1f} s", f"{watch.slowest:.2f} s")
            row(
                f"{count:,}",
                f"{socrates.status()['campaigns'][0]['molecules']:,}",
                *cells,
                *waits,
                watch.most_out,
            )


def cases(data):
    """A library of about 100,000 cases. The values are made up: Crippen's molar refractivity, with noise."""
    draw = random.Random(0)
    with rdBase.BlockLogs():
        molecules = ((each, Chem.MolFromSmiles(each)) for each in library(data))
        values = {
            each: Crippen.MolMR(molecule) + draw.gauss(0, 1) for each, molecule in molecules if molecule
        }
    held_out = {
        each: values.pop(each) for each in draw.sample([each for each in values if "." not in each], 1000)
    }
    heading(
        "cases",
        "import",
        "first prediction of 1,000",
        "peak memory",
        "the next",
        "MAE (noise: 0.80)",
        "inside 90%",
    )
    with embedded() as socrates:
        socrates.write(
            "socrates.toml", '[properties.mr]\nplausible = [0, 1000]\ndescription = "molar refractivity"'
        )
        importing = timed(
            socrates,
            "cases",
            "import",
            socrates.measurements(values, column="mr"),
            "--property",
            "mr",
            "--salts-as-parent",
        )
        predict = (
            "predict",
            socrates.measurements(held_out, "new.csv", "mr"),
            "--property",
            "mr",
            "-o",
            "out.csv",
        )
        first, second = watched(socrates, *predict), timed(socrates, *predict)
        rows = [each for each in read_rows(socrates.folder / "out.csv") if each["mr_basis"] == "predicted"]
        count = socrates("cases", "list", "--property", "mr").rows[0]["cases"]
    true, estimate, low, high = np.array(
        [[float(each[f"mr{end}"]) for end in ("", "_estimate", "_low", "_high")] for each in rows]
    ).T
    times = (
        f"{importing:.0f} s",
        f"{first.seconds:.0f} s",
        f"{first.peak_bytes / 1e9:.1f} GB",
        f"{second:.1f} s",
    )
    row(
        count,
        *times,
        f"{np.abs(estimate - true).mean():.2f}",
        f"{((low <= true) & (true <= high)).mean():.1%}",
    )


class _StatusWatch:
    def __init__(self, socrates):
        self._socrates, self._next = socrates, time.monotonic() + 3
        self.slowest, self.most_out = 0.0, 0

    def __call__(self):
        if time.monotonic() > self._next:
            self.slowest = max(self.slowest, timed(self._socrates, "status"))
            [(out,)] = self._socrates.query("SELECT count(*) FROM tasks WHERE state IN ('queued', 'running')")
            self.most_out, self._next = max(self.most_out, out), time.monotonic() + 5


PARTS = {part.__name__: part for part in (labels, funnel, million, cases)}


@click.command()
@data_option
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
def main(data, parts):
    for name in parts or PARTS:
        PARTS[name](data)


if __name__ == "__main__":
    main()
