"""Turns the ended jobs of one item into its consensus."""

from collections.abc import Sequence
from statistics import fmean, mode
from typing import NamedTuple

import msgspec

from shared.cases.case import Reflection
from shared.cases.view import CaseView
from shared.method.consensus import Combiner
from shared.method.opinions import Estimate, Opinion, Vote
from shared.method.questions import Answer, Argument, Question, Seat, Step, Subject, other_side
from shared.method.voting import PairJudge, Verdict
from shared.settings.properties import Property


class EndedJob(NamedTuple):
    seat: Seat
    answers: dict[Step, Answer]
    problem: str


class Consensus(msgspec.Struct, frozen=True, omit_defaults=True):
    """Only the fields of the item's question are set, and none of them if no model answered."""

    estimate: Estimate | None = None
    opinions: tuple[Opinion, ...] = ()
    verdict: Verdict | None = None
    arguments: tuple[Argument, ...] = ()  # a pair's votes; for a review, the reviewers'
    reflections: tuple[Reflection, ...] = ()
    missing: dict[str, str] = {}  # the models that gave no answer, and why
    lost_runs: int = 0  # failed jobs of models that did answer

    @property
    def votes(self) -> tuple[Vote, ...]:
        return tuple(argument.vote for argument in self.arguments)


class Item(NamedTuple):
    number: int
    question: Question
    molecules: tuple[int, ...]
    pack_size: int
    consensus: Consensus | None


def judges_for(prop: Property, strategy: str, view: CaseView) -> tuple[Combiner, PairJudge]:
    """One name gives the strategy for values and for pairs: the paper's mean goes with its votes."""
    combiner = Combiner(prop, view.trials, "calibrated" if strategy == "calibrated" else "mean")
    return combiner, PairJudge(
        prop, view.pair_trials, "majority" if strategy == "mean" else strategy, view.trials
    )


def reach_consensus(
    question: Question, subject: Subject, jobs: Sequence[EndedJob], combiner: Combiner, judge: PairJudge
) -> Consensus:
    answered = [job for job in jobs if all(step in job.answers for step in question.steps)]
    models = {job.seat.model for job in answered}
    missing = {job.seat.model: job.problem for job in jobs if job.seat.model not in models}
    gaps = Consensus(missing=missing, lost_runs=sum(job.seat.model in models for job in jobs) - len(answered))
    if not answered:
        return gaps
    if question.reflects:
        reflections = tuple(_reflection(question, subject, job) for job in answered)
        return msgspec.structs.replace(gaps, reflections=reflections)
    if question is Question.VALUE:
        opinions = tuple(
            _opinion([job for job in answered if job.seat.model == name]) for name in sorted(models)
        )
        return msgspec.structs.replace(
            gaps, opinions=opinions, estimate=combiner.combine(subject.local[0], opinions)
        )
    arguments = tuple(_argument(question, job) for job in answered)
    votes = [argument.vote for argument in arguments]
    if question is Question.REVIEW:
        verdict = decide_pair(judge, subject, [argument.vote for argument in subject.arguments], votes)
    else:
        verdict = decide_pair(judge, subject, votes)
    return msgspec.structs.replace(gaps, arguments=arguments, verdict=verdict)


def decide_pair(
    judge: PairJudge, subject: Subject, votes: Sequence[Vote] = (), reviews: Sequence[Vote] = ()
) -> Verdict:
    a, b = (
        local if value is None else Estimate(value, 0.0, value, value)
        for local, value in zip(subject.local, subject.measured, strict=True)
    )
    return judge.decide((subject.smiles[0], subject.smiles[1]), (a, b), votes, reviews)


def _opinion(runs: Sequence[EndedJob]) -> Opinion:
    prior, posterior = (fmean(_value(job.answers[step]) for job in runs) for step in Question.VALUE.steps)
    model_id = mode(job.answers[Step.POSTERIOR].model_id for job in runs)
    return Opinion(runs[0].seat.model, model_id, prior, posterior)


def _value(answer: Answer) -> float:
    assert answer.value is not None
    return answer.value


def _argument(question: Question, job: EndedJob) -> Argument:
    first, last = job.answers[question.steps[0]], job.answers[question.steps[-1]]
    assert first.higher and last.higher and first.confidence and last.confidence
    model, run, swapped = job.seat.model, job.seat.run, job.seat.swapped
    prior, posterior = (other_side(side) if swapped else side for side in (first.higher, last.higher))
    vote = Vote(model, last.model_id, run, swapped, prior, first.confidence, posterior, last.confidence)
    return Argument(vote, last.reasoning)


def _reflection(question: Question, subject: Subject, job: EndedJob) -> Reflection:
    prior, account = (job.answers[step] for step in question.steps)
    values = [value for value in subject.measured if value is not None]
    return Reflection(
        subject=subject.smiles,
        model=job.seat.model,
        prior=prior.higher or _value(prior),
        measured=values[0] - sum(values[1:]),
        cause=account.cause,
        rule=account.rule,
        made_from=account.made_from,
    )
