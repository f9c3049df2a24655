import pytest

from shared.campaigns.aggregation import EndedJob, judges_for, reach_consensus
from shared.cases.view import CaseView, Snapshot
from shared.method.opinions import Estimate
from shared.method.questions import Answer, Question, Seat, Step, Subject
from shared.settings.properties import built_in_properties

JUDGES = judges_for(built_in_properties()["logp"], "mean", CaseView(Snapshot()))
LOCAL = Estimate(1.0, 0.3, 0.5, 1.5)
MOLECULE = Subject(("CCN",), (LOCAL,), (None,))


def job(model, run, *values, problem=""):
    answers = {
        step: Answer("id", value=value) for step, value in zip(Question.VALUE.steps, values, strict=False)
    }
    return EndedJob(Seat(model, run), answers, problem)


def test_the_mean_is_over_runs_then_models_and_a_failure_never_counts_as_zero():
    jobs = [
        job("a", 1, 0.0, 1.0),
        job("a", 2, 1.0, 2.0),
        job("b", 1, 3.0, 3.0),
        job("b", 2, 9.0, problem="x"),
    ]
    consensus = reach_consensus(Question.VALUE, MOLECULE, [*jobs, job("c", 1, problem="blank")], *JUDGES)
    assert [(each.model, each.prior, each.posterior) for each in consensus.opinions] == [
        ("a", 0.5, 1.5),
        ("b", 3, 3),
    ]
    assert consensus.estimate.value == pytest.approx(2.25)
    assert (consensus.missing, consensus.lost_runs) == ({"c": "blank"}, 1)


def test_priors_alone_give_no_estimate():
    consensus = reach_consensus(Question.VALUE, MOLECULE, [job("a", 1, 2.0, problem="cut off")], *JUDGES)
    assert consensus.estimate is None and consensus.missing == {"a": "cut off"}


def test_a_swapped_vote_is_turned_back():
    answers = dict.fromkeys(Question.ORDER.steps, Answer("id", higher="a", confidence=0.9))
    pair = Subject(("CCN", "CCCN"), (LOCAL, LOCAL), (None, None))
    consensus = reach_consensus(Question.ORDER, pair, [EndedJob(Seat("m", 1, True), answers, "")], *JUDGES)
    assert (consensus.votes[0].prior, consensus.votes[0].posterior, consensus.verdict.higher) == (
        "b",
        "b",
        "b",
    )


def test_a_reflection_on_a_pair_records_the_difference_and_what_it_was_made_from():
    account = Answer(cause="c", rule="r", made_from=("CCN", "CCCN", "CN"))
    answers = {Step.PAIR_PRIOR: Answer(higher="a", confidence=0.9), Step.PAIR_REFLECT: account}
    pair = Subject(("CCN", "CCCN"), (LOCAL, LOCAL), (0.25, 1.0))
    jobs = [EndedJob(Seat("m", 1), answers, "")]
    [reflection] = reach_consensus(Question.PAIR_REFLECTION, pair, jobs, *JUDGES).reflections
    assert (reflection.prior, reflection.measured, reflection.made_from) == ("a", -0.75, account.made_from)
