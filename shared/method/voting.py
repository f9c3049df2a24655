"""Decide which of two molecules is higher: equations 6 to 9 of the paper, and the calibrated strategy."""

import math
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import msgspec

from shared.errors import InputError
from shared.method.opinions import Estimate, PairTrial, Side, Trial, Vote
from shared.method.pair_calibration import PairOdds, local_log_odds, without_recalled
from shared.method.recall import ModelKey
from shared.settings.properties import Property

STRATEGIES = ("calibrated", "majority", "weighted", "reviewer", "panel")

# The paper's reviewer is Doubao, and its expert panel Doubao, Qwen and GLM.
_REVIEWING_PROVIDERS = {"reviewer": ("ark",), "panel": ("ark", "dashscope", "zhipu")}


class Verdict(msgspec.Struct, frozen=True):
    higher: Side
    p_a_higher: float  # a probability under `calibrated`; otherwise A's share of the vote
    tied: bool  # the tie rule chose `higher`


def default_reviewers(strategy: str, models: Sequence[tuple[str, str]]) -> list[str]:
    """Name the reviewers among (name, provider) pairs. Seats left empty go to the others in order of name."""
    providers = _REVIEWING_PROVIDERS.get(strategy, ())
    first_of = {provider: name for name, provider in sorted(models, reverse=True)}
    chosen = [first_of[provider] for provider in providers if provider in first_of]
    others = sorted(name for name, _ in models if name not in chosen)
    return [*chosen, *others][: len(providers)]


def model_votes(votes: Sequence[Vote]) -> dict[str, Side | None]:
    """One vote a model: its more frequent answer, else its more confident one, else None."""
    runs: dict[str, list[float]] = defaultdict(list)
    for vote in votes:
        runs[vote.model].append(vote.confidence if vote.posterior == "a" else -vote.confidence)
    return {
        model: _side(sum(math.copysign(1, run) for run in runs[model]) or math.fsum(runs[model]))
        for model in sorted(runs)
    }


def accuracy_weight(accuracy: float) -> float:
    """The weight of a model's vote in equation 9."""
    return 1.2 if accuracy >= 0.85 else 0.6 if accuracy < 0.70 else 1.0


class PairJudge:
    def __init__(
        self, prop: Property, history: Sequence[PairTrial], strategy: str, molecules: Sequence[Trial] = ()
    ) -> None:
        """`molecules` are trials of single cases. They show `calibrated` which pairs a model remembered."""
        if strategy not in STRATEGIES:
            raise InputError(f"There is no strategy {strategy!r}. Choose one of: {', '.join(STRATEGIES)}.")
        self._strategy = strategy
        self._odds = PairOdds(without_recalled(prop, history, molecules) if strategy == "calibrated" else ())
        self._weights = _accuracy_weights(history) if strategy == "weighted" else {}

    def decide(
        self,
        smiles: tuple[str, str],
        local: tuple[Estimate, Estimate],
        votes: Sequence[Vote],
        reviews: Sequence[Vote] = (),
    ) -> Verdict:
        difference = local[0].value - local[1].value
        if local[0].sd == local[1].sd == 0:
            lead = math.copysign(1.0, difference) if difference else 0.0
        elif not votes:
            lead = math.tanh(local_log_odds(local) / 2)
        elif self._strategy == "calibrated":
            lead = math.tanh(self._odds.log_odds(local, votes) / 2)
        else:
            # When no reviewer answered, the models' own majority stands.
            lead = self._count(reviews if reviews and self._strategy in _REVIEWING_PROVIDERS else votes)
        # The tie rule looks at the molecules, never at their places.
        higher = _side(lead) or _side(difference) or ("a" if smiles[0] <= smiles[1] else "b")
        chance = (1 + abs(lead)) / 2
        return Verdict(higher, chance if lead > 0 else 1 - chance, tied=lead == 0)

    def _count(self, votes: Sequence[Vote]) -> float:
        """A's lead, from -1 to 1. Whole tenths keep a tie exact."""
        ids = dict(sorted((vote.model, vote.model_id) for vote in votes))
        tenths = {model: round(10 * self._weights.get((model, ids[model]), 1.0)) for model in ids}
        signs = {"a": 1, "b": -1, None: 0}
        return sum(signs[side] * tenths[model] for model, side in model_votes(votes).items()) / sum(
            tenths.values()
        )


def _side(lead: float) -> Side | None:
    return "a" if lead > 0 else "b" if lead < 0 else None


def _accuracy_weights(history: Sequence[PairTrial]) -> dict[ModelKey, float]:
    marks: dict[ModelKey, list[float]] = defaultdict(list)
    for trial in history:
        if truth := _side(trial.measured[0] - trial.measured[1]):
            votes = [vote for vote in trial.votes if not vote.swapped]
            sides = model_votes(votes)
            for model, model_id in {(vote.model, vote.model_id) for vote in votes}:
                marks[model, model_id].append(0.5 if sides[model] is None else sides[model] == truth)
    return {model: accuracy_weight(fmean(marks[model])) for model in marks}
