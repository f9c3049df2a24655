"""Turn votes in both orders and two estimates into the log odds that A is higher.

Every input changes sign when A and B change places and the model has no intercept, so the answer
is mirrored exactly, and a lean towards the molecule shown first cancels.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import msgspec
import numpy as np
from scipy.special import expit

from shared.method.calibration_history import gather_pair_trials
from shared.method.error_law import Floats, chance_positive
from shared.method.opinions import Estimate, PairTrial, Trial, Vote
from shared.method.recall import Memory, ModelKey
from shared.settings.properties import Property

# Weights before any history, and how far history is expected to move them. The local odds count
# for less than in full because the models have seen the estimates.
_LOCAL_PRIOR, _PANEL_PRIOR, _MODEL_PRIOR = (0.7, 0.4), (3.0, 2.0), (0.0, 1.0)
_LEAST_MARGIN = 0.1  # a vote with confidence 0.5 is still a vote
_HESITATION = 0.5  # the panel's signal reaches half its range at this total margin
_NEWTON_STEPS = 50


def local_log_odds(local: tuple[Estimate, Estimate]) -> float:
    difference = local[0].value - local[1].value
    chance = min(float(chance_positive(abs(difference), math.hypot(local[0].sd, local[1].sd))), 1 - 1e-9)
    return math.copysign(math.log(chance / (1 - chance)), difference)


def vote_margins(votes: Sequence[Vote]) -> dict[ModelKey, float]:
    """Each model's lead for A, from -1 to 1. The two orders count equally, and a missing one as nothing."""
    runs: dict[tuple[ModelKey, bool], list[float]] = defaultdict(list)
    for vote in votes:
        margin = max(2 * vote.confidence - 1, _LEAST_MARGIN)
        runs[(vote.model, vote.model_id), vote.swapped].append(margin if vote.posterior == "a" else -margin)
    margins: dict[ModelKey, float] = defaultdict(float)
    for (model, _), leads in runs.items():
        margins[model] += fmean(leads) / 2
    return margins


class PairOdds:
    """A logistic regression on past pairs, held near sensible weights while they are few."""

    def __init__(self, history: Sequence[PairTrial]) -> None:
        history = gather_pair_trials(history)
        trials = [trial for trial in history if trial.votes and trial.measured[0] != trial.measured[1]]
        self._models = sorted({(vote.model, vote.model_id) for trial in trials for vote in trial.votes})
        # Each pair is turned so that A is the higher.
        rows = sorted(
            [math.copysign(1, trial.measured[0] - trial.measured[1]) * signal for signal in signals]
            for trial in trials
            for signals in [self._signals(trial.local, trial.votes)]
        )
        prior, prior_sd = np.array([_LOCAL_PRIOR, _PANEL_PRIOR, *[_MODEL_PRIOR] * len(self._models)]).T
        self._unfitted: list[float] = prior.tolist()
        self._weights: list[float] = _fit_logistic(
            np.reshape(rows, (-1, len(prior))), prior, prior_sd
        ).tolist()

    def log_odds(self, local: tuple[Estimate, Estimate], votes: Sequence[Vote]) -> float:
        # History speaks only for the models that made it.
        models = {(vote.model, vote.model_id) for vote in votes}
        known = len(models.intersection(self._models)) / len(models)
        terms = zip(self._weights, self._unfitted, self._signals(local, votes), strict=True)
        return math.fsum((known * weight + (1 - known) * prior) * signal for weight, prior, signal in terms)

    def _signals(self, local: tuple[Estimate, Estimate], votes: Sequence[Vote]) -> list[float]:
        margins = vote_margins(votes)
        # Models that share errors add little by agreeing, so the panel's signal levels off.
        panel = math.fsum(margins.values()) / (math.fsum(map(abs, margins.values())) + _HESITATION)
        return [local_log_odds(local), panel, *(margins.get(model, 0.0) for model in self._models)]


def _fit_logistic(rows: Floats, prior: Floats, prior_sd: Floats) -> Floats:
    """The likeliest weights under a normal prior, by Newton steps cut short enough not to overshoot."""
    weights = prior
    for _ in range(_NEWTON_STEPS):
        wrong = expit(-rows @ weights)
        slope = rows.T @ wrong - (weights - prior) / prior_sd**2
        step = np.linalg.solve((rows.T * wrong * (1 - wrong)) @ rows + np.diag(prior_sd**-2), slope)
        reach = max(float(np.abs(rows @ step).max(initial=0.0)), 1e-9)
        weights = weights + step * math.log1p(reach) / reach
    return weights


def without_recalled(
    prop: Property, history: Sequence[PairTrial], molecules: Sequence[Trial]
) -> list[PairTrial]:
    """Drop each model's votes on pairs of which it remembered a molecule's value."""
    compared = {smiles for trial in history for smiles in trial.smiles}
    molecules = [trial for trial in molecules if trial.smiles in compared]
    memory = Memory(prop, molecules)
    remembered = {
        (opinion.model, opinion.model_id, trial.smiles)
        for trial in molecules
        for opinion in trial.opinions
        if memory.recalled(trial, opinion)
    }

    def honest_votes(trial: PairTrial) -> tuple[Vote, ...]:
        return tuple(
            vote
            for vote in trial.votes
            if not any((vote.model, vote.model_id, smiles) in remembered for smiles in trial.smiles)
        )

    return [msgspec.structs.replace(trial, votes=honest_votes(trial)) for trial in history]
