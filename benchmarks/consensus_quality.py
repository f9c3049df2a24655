"""How the consensus strategies and the funnel do on simulated panels.

    python -m benchmarks.consensus_quality [--seeds N]

No language model is asked. The figures show that the statistics work, not how accurate any model is.
"""

import argparse
from statistics import fmean

from shared.method.selection import Goal
from tests.unit.simulated_panels import SETTINGS, ranking_outcome, regression_outcome, screen_outcome

LOCAL_SDS = (0.25, 0.5)
# The local estimate's real sd, how many times it is understated, and the cases of history.
SCREENS = ((0.3, 1, 200), (0.35, 1, 200), (0.35, 1, 0), (0.35, 2.5, 200), (0.35, 2.5, 0), (0.5, 1, 200))
SEEDS_PER_SCREEN = 5


def line(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n{title} (simulated)\n")
    line(*columns)
    line(*["---"] * len(columns))


def mean(outcomes, key, style):
    return format(fmean(outcome[key] for outcome in outcomes), style)


def spread(outcomes, key):
    values = [outcome[key] for outcome in outcomes]
    return f"{fmean(values):.1%} ({min(values):.1%} to {max(values):.1%})"


def regression(seeds):
    columns = ("setting", "local SD", "local", "mean", "calibrated", "coverage (range)", "seeds in 86-94%")
    heading("MAE on 2,000 unseen molecules after 200 cases", *columns)
    for name, setting in SETTINGS.items():
        for local_sd in LOCAL_SDS:
            outcomes = [regression_outcome(seed, local_sd, **setting) for seed in seeds]
            errors = (mean(outcomes, key, ".3f") for key in ("local", "mean", "calibrated"))
            covering = sum(0.86 <= outcome["coverage"] <= 0.94 for outcome in outcomes)
            line(name, local_sd, *errors, spread(outcomes, "coverage"), f"{covering} of {len(seeds)}")


def ranking(seeds):
    columns = ("local SD", "past pairs", "confidence", "local", "majority", "calibrated", "it expected")
    heading("Errors on 2,000 close pairs, with a shared lean of 0.3 to the first shown", *columns)
    for local_sd in LOCAL_SDS:
        for history in (0, 200):
            for graded in (True, False):
                outcomes = [
                    ranking_outcome(seed, local_sd, history, lean=0.3, graded=graded) for seed in seeds
                ]
                errors = (mean(outcomes, key, ".1%") for key in ("local", "majority", "calibrated", "stated"))
                line(local_sd, history, "graded" if graded else "constant", *errors)


def screens(seeds):
    columns = ("local SD", "understated", "past cases", "local finds", "funnel finds (range)", "answers")
    heading("Top 200 of 100,000 against the exhaustive screen", *columns, "mean p_selected", "truly top")
    for local_sd, understated, history in SCREENS:
        outcomes = [
            screen_outcome(seed, Goal(count=200), 100_000, local_sd, history, understated) for seed in seeds
        ]
        shares = (mean(outcomes, "local", ".0%"), spread(outcomes, "found"), mean(outcomes, "answers", ".2%"))
        honesty = (mean(outcomes, key, ".2f") for key in ("stated", "right"))
        line(local_sd, f"{understated}x", history, *shares, *honesty)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = range(100, 100 + parser.parse_args().seeds)
    regression(seeds)
    ranking(seeds)
    screens(seeds[:SEEDS_PER_SCREEN])
