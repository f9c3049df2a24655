"""The consensus through `learn`, `predict` and `compare`: simulated models around measured LogP values.

python -m benchmarks.consensus_commands --data DATA

The figures show that the machinery works, not how accurate any model is.
"""

import random
from statistics import fmean

import click
import msgspec

from benchmarks.local_accuracy import PROPERTIES, read_cases
from benchmarks.rig import data_option, embedded, heading, row, verdict
from shared.cases.defaults import default_cases
from tests.harness import five_models
from tests.simulator.handle import Simulator

HISTORY, UNSEEN, PAIRS = 200, 2000, 1000
FAST = ("--pack", 8, "--yes")


def new_measurements(data):
    """In random order, one for each family that the default library lacks."""
    known = {case.family for case in default_cases(PROPERTIES["logp"])}
    cases = {case.family: case for case in read_cases(data / "logp_train.csv", "logp")}
    new = [case for family, case in cases.items() if family not in known]
    return {case.smiles: case.value for case in random.Random(0).sample(new, HISTORY + UNSEEN)}


def panel(odd_one=None, **settings):
    models = five_models(**{"bias": 0.0} | settings)
    return models | {"glm": msgspec.structs.replace(models["glm"], **odd_one or {})}


def regression(truth):
    history, unseen = dict(list(truth.items())[:HISTORY]), list(truth)[HISTORY:]
    # The panel, and the most that `calibrated` may err, as a share of the mean's error.
    settings = {
        "plain": (panel(), 1.1),
        "shared bias 0.3": (panel(bias=0.3), 0.5),
        "one model with SD 1.5": (panel({"prior_noise": 1.5, "posterior_noise": 1.5}), 0.5),
        "one model recalls 60%": (panel({"recall": 0.6, "recallable": frozenset(history)}), 1.1),
    }
    heading("setting", "local", "mean", "calibrated", "coverage", "target")
    for name, (models, share) in settings.items():
        with embedded() as socrates, Simulator(models, truth) as simulator:
            socrates.configure(simulator)
            socrates("learn", socrates.measurements(history), *FAST)
            rows = socrates("predict", socrates.molecules(unseen), *FAST).rows
        local, mean, calibrated = (
            fmean(abs(float(each[f"logp_{column}"]) - truth[each["smiles"]]) for each in rows)
            for column in ("local", "mean", "estimate")
        )
        covered = fmean(
            float(each["logp_low"]) <= truth[each["smiles"]] <= float(each["logp_high"]) for each in rows
        )
        met = calibrated <= share * mean and calibrated < local and 0.86 <= covered <= 0.94
        row(name, *(f"{each:.3f}" for each in (local, mean, calibrated)), f"{covered:.1%}", verdict(met))


def ranking(truth):
    draw, molecules, pairs = random.Random(1), list(truth), []
    while len(pairs) < PAIRS:
        a, b = draw.sample(molecules, 2)
        if 0 < abs(truth[a] - truth[b]) < PROPERTIES["logp"].close:
            pairs.append((a, b))
    heading("errors on close pairs, with a lean of 0.3 to A", "calls", "wrong")
    with embedded() as socrates, Simulator(panel(lean_to_a=0.3, vary_by_seed=True), truth) as simulator:
        file = socrates.write("pairs.csv", "smiles_a,smiles_b\n" + "".join(f"{a},{b}\n" for a, b in pairs))

        def score(name, *options):
            simulator.reset()
            rows = socrates("compare", file, *options).rows
            said_a = [each["higher"] == "a" for each in rows]
            wrong = fmean(said != (truth[a] > truth[b]) for said, (a, b) in zip(said_a, pairs, strict=True))
            row(name, f"{simulator.total('calls'):,}", f"{wrong:.1%}")

        score("the local estimate")
        socrates.configure(simulator)
        score("majority, two runs", "--strategy", "majority", "--runs", 2, "--fresh", *FAST)
        score("calibrated", "--fresh", *FAST)


@click.command()
@data_option
def main(data):
    truth = new_measurements(data)
    regression(truth)
    ranking(truth)


if __name__ == "__main__":
    main()
