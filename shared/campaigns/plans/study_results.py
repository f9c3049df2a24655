"""What a study's items add up to: trials, an evaluation's scores, and the lessons of `learn`."""

from collections.abc import Sequence

import msgspec

from shared.campaigns.aggregation import Consensus
from shared.campaigns.plans.stages import Facts, local_estimate
from shared.campaigns.spec import Kind, Spec
from shared.cases.case import Case, Reflection
from shared.cases.learned import Lessons
from shared.method.evaluation_ranking import score_ranking
from shared.method.evaluation_regression import score_regression
from shared.method.evaluation_scores import RankingScores, RegressionScores
from shared.method.opinions import PairTrial, Trial
from shared.method.questions import Question

Pairs = Sequence[tuple[int, ...]]


def reflections_of(facts: Facts) -> list[Reflection]:
    return [
        reflection for item in facts.items() if item.consensus for reflection in item.consensus.reflections
    ]


def score_study(spec: Spec, facts: Facts, pairs: Pairs) -> dict[int, RegressionScores | RankingScores]:
    """By pack size."""
    study = _Study(spec, facts)
    folds = facts.molecules.folds.tolist()
    crippen = facts.estimates(spec.prop.name)["crippen"].tolist() if spec.prop.baseline else None

    def score(size: int) -> RegressionScores | RankingScores:
        if spec.kind is Kind.EVALUATE_REGRESSION:
            return score_regression(
                spec.prop, study.trials(size), folds, crippen, lambda fold: facts.view(fold).trials, spec.seed
            )
        votes = [study.consensus(Question.REVIEW, size, pair).votes for pair in pairs]
        return score_ranking(
            spec.prop,
            study.pair_trials(size, pairs),
            [folds[a] for a, _ in pairs],
            {
                strategy: [[vote for vote in reviews if vote.model in reviewers] for reviews in votes]
                for strategy, reviewers in spec.reviewers.items()
            },
            crippen and [(crippen[a], crippen[b]) for a, b in pairs],
            lambda fold: facts.view(fold).pair_trials,
            study.trials(spec.packs[0]),
            crippen,
            spec.seed,
        )

    return {size: score(size) for size in spec.packs}


def lessons_of(spec: Spec, facts: Facts, pairs: Pairs) -> Lessons:
    study, size = _Study(spec, facts), spec.packs[0]
    return Lessons(
        new_set=spec.new_set,
        cases=[case for case in study.cases if spec.joins_library(case)],
        reflections=reflections_of(facts),
        trials=[
            msgspec.structs.replace(trial, opinions=(opinion,))
            for trial in study.trials(size)
            for opinion in trial.opinions
        ],
        pair_trials=[
            msgspec.structs.replace(trial, votes=tuple(vote for vote in trial.votes if vote.model == model))
            for trial in study.pair_trials(size, pairs)
            for model in sorted({vote.model for vote in trial.votes})
        ],
    )


class _Study:
    def __init__(self, spec: Spec, facts: Facts) -> None:
        by_smiles = {case.smiles: case for case in facts.view().cases}
        self.cases: list[Case] = [by_smiles[smiles] for smiles in facts.molecules.smiles]
        self._local = [local_estimate(record) for record in facts.estimates(spec.prop.name)]
        self._results = {
            (item.question, item.pack_size, item.molecules): item.consensus for item in facts.items()
        }

    def consensus(self, question: Question, pack_size: int, molecules: tuple[int, ...]) -> Consensus:
        return self._results.get((question, pack_size, molecules)) or Consensus()

    def trials(self, pack_size: int) -> list[Trial]:
        return [
            Trial(
                case.smiles,
                case.family,
                case.value,
                local,
                self.consensus(Question.VALUE, pack_size, (number,)).opinions,
            )
            for number, (case, local) in enumerate(zip(self.cases, self._local, strict=True))
        ]

    def pair_trials(self, pack_size: int, pairs: Pairs) -> list[PairTrial]:
        cases = self.cases
        return [
            PairTrial(
                smiles=(cases[a].smiles, cases[b].smiles),
                families=(cases[a].family, cases[b].family),
                measured=(cases[a].value, cases[b].value),
                local=(self._local[a], self._local[b]),
                votes=self.consensus(Question.ORDER, pack_size, (a, b)).votes,
            )
            for a, b in pairs
        ]
