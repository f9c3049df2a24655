"""Times every command at a usual size and at ten times it: python -m benchmarks.commands --data DIR"""

import random
from collections import defaultdict

import click

from benchmarks.rig import cluster, data_option, embedded, heading, library, row, timed
from tests.harness import five_models, read_rows
from tests.simulator.handle import Simulator


def first_use(data):
    amines = ("predict", data / "library_amines.csv", "-o", "out.csv")
    heading("no configuration", "seconds")
    with embedded() as socrates:
        runs = {
            "1,074 amines, new home": amines,
            "the same, fit cached": amines,
            "one molecule": ("predict", "-s", "MDEA"),
        }
        for label, arguments in (runs | {"--help": ("--help",), "status": ("status",)}).items():
            row(label, f"{timed(socrates, *arguments):.2f}")


def each_command(socrates, data, scale):
    """Yields a label and the seconds. The panel is five simulated models that answer at once."""
    draw = random.Random(scale)
    smiles = draw.sample(library(data), 10_000 * scale - 1000)
    measured = {
        each["smiles"]: each["logp"] for each in draw.sample(read_rows(data / "logp_train.csv"), 1000 * scale)
    }
    many, few = socrates.molecules(smiles, "many.csv"), socrates.molecules(smiles[: 100 * scale], "few.csv")
    pairs = "".join(f"{a},{b}\n" for a, b in zip(smiles[: 50 * scale], smiles[::-1], strict=False))
    socrates.write("pairs.csv", f"smiles_a,smiles_b\n{pairs}")
    socrates.measurements(measured, "cases.csv")
    socrates.measurements(dict(list(measured.items())[: 30 * scale]), "lab.csv")
    socrates.write("socrates.toml", "")
    socrates("predict", "-s", "CN(CCO)CCO")
    yield "predict, no panel: 9,000 / 99,000", timed(socrates, "predict", many, "-o", "out.csv")
    with Simulator(five_models()) as simulator:
        socrates.configure(simulator)
        yield (
            "screen --top 50: 9,000 / 99,000",
            timed(socrates, "screen", many, "--top", 50, "-y", "-o", "out.csv"),
        )
        for ending in ("csv", "jsonl", "xlsx", "sdf"):
            yield (
                f"export that screen as .{ending}",
                timed(socrates, "export", "last", "-o", f"export.{ending}"),
            )
        yield "report that screen", timed(socrates, "report", "last", "-o", "report.html")
        yield "explain one of its rows", timed(socrates, "explain", "last", 500)
        yield "predict, panel: 100 / 1,000", timed(socrates, "predict", few, "-y", "--fresh", "-o", "out.csv")
        yield "the same, all replies reused", timed(socrates, "predict", few, "-y", "-o", "out.csv")
        socrates("predict", few, "--budget", 0.4 * scale, "--fresh", "-o", "out.csv", code=3)
        yield "resume its second half", timed(socrates, "resume", "last", "--budget", 100)
        yield "compare: 50 / 500", timed(socrates, "compare", "pairs.csv", "-y", "-o", "out.csv")
        for task in ("regression", "ranking"):
            yield f"evaluate {task}: 30 / 300", timed(socrates, "evaluate", task, "lab.csv", "-y")
        yield "learn: 30 / 300", timed(socrates, "learn", "lab.csv", "-y", "--fresh")
    yield "cases import: 1,000 / 10,000", timed(socrates, "cases", "import", "cases.csv")
    yield "status", timed(socrates, "status")


@click.command()
@data_option
def main(data):
    first_use(data)
    seconds = defaultdict(list)
    for place in (embedded, cluster):
        for scale in (1, 10):
            with place() as socrates:
                if place is cluster:
                    socrates.start_workers(1)
                for label, taken in each_command(socrates, data, scale):
                    seconds[label].append(f"{taken:.1f}")
                    click.echo(f"{place.__name__} x{scale}, {label}: {taken:.1f} s", err=True)
    heading("command: usual / large size", "embedded, usual", "large", "one cluster worker, usual", "large")
    for label, figures in seconds.items():
        row(label, *figures)


if __name__ == "__main__":
    main()
