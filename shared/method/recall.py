"""Detect models that give measured values from memory.

A prior is asked for with no evidence in the prompt. One that equals the measurement to its last
digit is luck or memory, and a model has memory when it has more such matches than luck explains.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import median

import msgspec
from scipy.special import gammainc

from shared.method.opinions import Opinion, Trial
from shared.settings.properties import Property

ModelKey = tuple[str, str]  # the configured name and the id that the provider returned

_SIGNIFICANCE = 0.01


class Recall(msgspec.Struct, frozen=True):
    trials: int
    matches: int  # priors equal to the measurement
    by_chance: float  # the matches to expect of a model that is as accurate but remembers nothing
    detected: bool
    share: float  # of the trials, beyond chance; 0 unless detected


def is_match(prop: Property, prior: float, measured: float) -> bool:
    return abs(prior - measured) <= 0.5001 * 10.0**-prop.decimals


def measure_recall(prop: Property, priors_and_measured: Iterable[tuple[float, float]]) -> Recall:
    answers = list(priors_and_measured)
    misses = [abs(prior - measured) for prior, measured in answers if not is_match(prop, prior, measured)]
    matches = len(answers) - len(misses)
    # The peak of a Laplace law with the misses' median. A normal's is lower, and would underrate luck.
    density = math.log(2) / (2 * median([*misses, prop.close]))
    by_chance = math.fsum(min(1.0, density * _common_step(prop, answer)) for answer in answers)
    detected = matches > 0 and bool(gammainc(matches, by_chance) < _SIGNIFICANCE)  # Poisson's upper tail
    share = (matches - by_chance) / (len(answers) - by_chance) if detected else 0.0
    return Recall(len(answers), matches, by_chance, detected, share)


def _common_step(prop: Property, values: tuple[float, float]) -> float:
    """Round numbers coincide more easily: the coarsest decimal step, up to 1, that both values lie on."""
    for decimals in range(prop.decimals):
        if all(round(value, decimals) == round(value, prop.decimals + 3) for value in values):
            return 10.0**-decimals
    return 10.0**-prop.decimals


class Memory:
    """Which of a set of trials each model answered from memory."""

    def __init__(self, prop: Property, trials: Iterable[Trial]) -> None:
        self._prop = prop
        answers: dict[ModelKey, list[tuple[float, float]]] = defaultdict(list)
        for trial in trials:
            for opinion in trial.opinions:
                answers[opinion.model, opinion.model_id].append((opinion.prior, trial.measured))
        self.by_model = {key: measure_recall(prop, answers[key]) for key in sorted(answers)}

    def recalled(self, trial: Trial, opinion: Opinion) -> bool:
        recall = self.by_model[opinion.model, opinion.model_id]
        return recall.detected and is_match(self._prop, opinion.prior, trial.measured)

    def recalled_by_any(self, trial: Trial) -> bool:
        return any(self.recalled(trial, opinion) for opinion in trial.opinions)
