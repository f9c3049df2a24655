"""The plan of `learn` and `evaluate`: reflect on cases, then predict each with its own fold hidden."""

from collections.abc import Sequence

from shared.campaigns.forecast import Outlook
from shared.campaigns.plans.compare import ask_reviewers
from shared.campaigns.plans.stages import Ask, Facts, Finish, Request, Stage
from shared.campaigns.plans.study_forecast import StudyForecaster
from shared.campaigns.plans.study_results import lessons_of, reflections_of, score_study
from shared.campaigns.record import Progress
from shared.campaigns.spec import Kind, Spec
from shared.method.evaluation_sampling import sample_pairs
from shared.method.questions import Question


def plan_study(spec: Spec, facts: Facts, paid_stages: int, progress: Progress) -> Stage:
    pairs = sampled_pairs(spec, facts)
    if not spec.panel or paid_stages > 2:
        if spec.kind is Kind.LEARN:
            return Finish(lessons=lessons_of(spec, facts, pairs))
        return Finish(scores=score_study(spec, facts, pairs))
    if paid_stages == 2:
        return ask_reviewers(spec, facts)
    molecules = [] if spec.kind is Kind.EVALUATE_RANKING else list(zip(range(len(facts.molecules.smiles))))
    reflecting, predicting = study_requests(spec, molecules, pairs, facts.molecules.private)
    forecaster = StudyForecaster(spec, facts, reflecting)
    reviews = [
        forecaster.forecast(Question.REVIEW.steps, pairs, spec.review_seats(), size) for size in spec.packs
    ]
    if paid_stages == 1:
        return Ask("predicting out of fold", predicting, Outlook(reviews), reflections_of(facts))
    later = [*forecaster.predictions(predicting), *reviews]
    return Ask("reflecting", reflecting, Outlook(later, with_reflections=True))


def sampled_pairs(spec: Spec, facts: Facts) -> list[tuple[int, ...]]:
    if spec.kind is Kind.EVALUATE_REGRESSION:
        return []
    values = facts.molecules.measured[spec.prop.name].tolist()
    rounds = sample_pairs(facts.molecules.folds.tolist(), values, spec.rounds, spec.seed)
    pairs: list[tuple[int, ...]] = list(dict.fromkeys(pair for sampled in rounds for pair in sampled))
    return pairs[: len(values)] if spec.kind is Kind.LEARN else pairs


def study_requests(
    spec: Spec, molecules: Sequence[tuple[int, ...]], pairs: Sequence[tuple[int, ...]], private: set[int]
) -> tuple[list[Request], list[Request]]:
    """Those of the first stage and of the second. A reflection shows the value, so private cases get none."""
    first_run = tuple(seat for seat in spec.seats() if seat.run == 1)
    reflecting = [
        Request(question, [item for item in items if private.isdisjoint(item)], first_run, spec.packs[0])
        for question, items in ((Question.REFLECTION, molecules), (Question.PAIR_REFLECTION, pairs))
    ]
    pair_seats = spec.seats(both_orders=not spec.paper_protocol)
    predicting = [
        Request(question, items, seats, size)
        for size in spec.packs
        for question, items, seats in (
            (Question.VALUE, molecules, spec.seats()),
            (Question.ORDER, pairs, pair_seats),
        )
    ]
    if spec.kind is Kind.EVALUATE_RANKING and not spec.paper_protocol:
        # A vote cannot show that a model remembers a measurement. Its prior for the value does.
        paired = sorted({number for pair in pairs for number in pair})
        predicting.append(Request(Question.VALUE, list(zip(paired)), first_run, spec.packs[0]))
    return reflecting, predicting
