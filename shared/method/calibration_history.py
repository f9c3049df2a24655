"""Gather history into one trial a case or pair, whether it was recorded by model, by panel or repeatedly.

What models share shows only when their answers stand side by side, and a repeat is no new evidence.
Among repeats, and among local estimates of different dates, the choice is arbitrary but fixed.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.json import encode
from msgspec.structs import replace

from shared.method.opinions import PairTrial, Trial


def gather_trials(history: Iterable[Trial]) -> list[Trial]:
    by_case = defaultdict(list)
    for trial in sorted(history, key=encode):
        by_case[trial.smiles, trial.measured].append(trial)
    gathered = []
    for trials in by_case.values():
        opinions = {(each.model, each.model_id): each for trial in trials for each in trial.opinions}
        gathered.append(replace(trials[-1], opinions=tuple(opinions.values())))
    return gathered


def gather_pair_trials(history: Iterable[PairTrial]) -> list[PairTrial]:
    by_pair = defaultdict(list)
    for trial in sorted(history, key=encode):
        by_pair[trial.smiles, trial.measured].append(trial)
    gathered = []
    for trials in by_pair.values():
        votes = {
            (each.model, each.model_id, each.run, each.swapped): each
            for trial in trials
            for each in trial.votes
        }
        gathered.append(replace(trials[-1], votes=tuple(votes.values())))
    return gathered
