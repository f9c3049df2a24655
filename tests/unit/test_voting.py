import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from shared.errors import InputError
from shared.method.opinions import Opinion, PairTrial, Trial
from shared.method.voting import (
    STRATEGIES,
    PairJudge,
    Verdict,
    accuracy_weight,
    default_reviewers,
    model_votes,
)
from tests.unit.simulated_panels import LOGP, MODELS, close_pairs, estimate, ranking_outcome, vote

PAIR = ("CCN", "CCO")
LEVEL = (estimate(1.0, 0.3), estimate(1.0, 0.3))
HISTORY = close_pairs(np.random.default_rng(0), 100, lean=0.3)
JUDGES = [PairJudge(LOGP, past, strategy) for strategy in STRATEGIES for past in ((), HISTORY)]


def votes(sides):
    return [vote(model, side) for model, side in zip(MODELS, sides, strict=False)]


def decide(strategy, sides, reviews="", history=(), local=LEVEL):
    return PairJudge(LOGP, history, strategy).decide(PAIR, local, votes(sides), votes(reviews))


def test_equations_6_and_7_follow_the_reviewers():
    assert decide("reviewer", "aaaaa", reviews="b").higher == "b"
    assert decide("panel", "aaaaa", reviews="bab") == Verdict("b", pytest.approx(1 / 3), False)
    assert decide("reviewer", "bba").higher == "b"


def test_equation_8_counts_one_vote_a_model():
    assert decide("majority", "aabab") == Verdict("a", pytest.approx(0.6), False)
    runs = [vote("glm", "a", run=run) for run in range(5)] + [vote("kimi", "b"), vote("qwen", "b")]
    assert PairJudge(LOGP, (), "majority").decide(PAIR, LEVEL, runs).higher == "b"


def test_equation_9_weighs_by_past_accuracy():
    assert [accuracy_weight(share) for share in (0.69, 0.7, 0.84, 0.85)] == [0.6, 1.0, 1.0, 1.2]
    past = [PairTrial(PAIR, PAIR, (2.0, 1.0), LEVEL, tuple(votes("aabbb")))] * 10
    assert decide("weighted", "aabbb", history=past) == Verdict("a", pytest.approx(2.4 / 4.2), False)
    assert decide("weighted", "a", history=past).higher == "a"
    assert decide("weighted", "aabbb").higher == "b"


def test_runs_reduce_by_count_then_confidence():
    runs = [vote("x", "a", 0.6), vote("x", "a", 0.6), vote("x", "b", 1.0)]
    runs += [vote("y", "a", 0.6), vote("y", "b", 0.9), vote("z", "a"), vote("z", "b")]
    assert model_votes(runs) == {"x": "a", "y": "b", "z": None}


def test_a_tie_goes_to_the_higher_estimate():
    assert decide("majority", "ab", local=(estimate(1, 0.3), estimate(2, 0.3))) == Verdict("b", 0.5, True)


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_measurements_and_estimates_decide_alone(strategy):
    assert decide(strategy, "aaaaa", local=(estimate(1, 0), estimate(1.01, 0))) == Verdict("b", 0.0, False)
    at_the_interval_end = (estimate(estimate(0, 0.3).high, 0), estimate(0, 0.3))
    assert decide(strategy, "", local=at_the_interval_end).p_a_higher == pytest.approx(0.95)


def test_default_reviewers():
    panel = [("kimi", "moonshot"), ("qwen", "dashscope"), ("glm", "zhipu"), ("doubao", "ark")]
    assert default_reviewers("reviewer", panel) == ["doubao"]
    assert default_reviewers("panel", panel) == ["doubao", "qwen", "glm"]
    assert default_reviewers("reviewer", panel[:3]) == ["glm"]
    assert default_reviewers("panel", panel[:2]) == ["qwen", "kimi"]
    assert default_reviewers("majority", panel) == []


def test_an_unknown_strategy_is_refused():
    with pytest.raises(InputError, match="majority"):
        PairJudge(LOGP, (), "dice")


any_votes = st.lists(
    st.builds(vote, st.sampled_from(MODELS), st.sampled_from("ab"), st.floats(0.5, 1), st.booleans()),
    max_size=10,
)
estimates = st.builds(estimate, st.sampled_from([-1.0, 0.0, 0.1, 9.0]), st.sampled_from([0.0, 0.2, 0.7]))


def mirrored(these):
    other = {"a": "b", "b": "a"}
    return [
        replace(each, posterior=other[each.posterior], swapped=not each.swapped) for each in reversed(these)
    ]


@given(st.tuples(estimates, estimates), any_votes, any_votes)
def test_swapping_a_and_b_mirrors_the_answer_exactly(local, said, reviews):
    for judge in JUDGES:
        there = judge.decide(PAIR, local, said, reviews)
        back = judge.decide(PAIR[::-1], local[::-1], mirrored(said), mirrored(reviews))
        assert there.higher != back.higher
        assert (there.p_a_higher, there.tied) == (1 - back.p_a_higher, back.tied)


@pytest.mark.parametrize("graded", [True, False])
@pytest.mark.parametrize("history", [0, 200])
def test_calibrated_cancels_a_shared_lean(history, graded):
    errors = ranking_outcome(0, 0.25, history, unseen=1000, lean=0.3, graded=graded)
    assert errors["calibrated"] <= errors["majority"] / 2
    assert errors["calibrated"] < errors["local"]
    assert errors["stated"] == pytest.approx(errors["calibrated"], abs=0.04)


def test_history_teaches_calibrated_to_ignore_a_guessing_panel():
    errors = ranking_outcome(0, 0.25, unseen=1000, noise=5.0, graded=False)
    assert errors["calibrated"] < errors["local"] + 0.03


def test_pairs_answered_from_memory_earn_no_trust():
    past = [
        replace(pair, votes=(vote("glm", "a" if pair.measured[0] > pair.measured[1] else "b"),))
        for pair in HISTORY
    ]
    remembered = [
        Trial(smiles, smiles, value, LEVEL[0], (Opinion("glm", "glm-1", value, value),))
        for pair in past
        for smiles, value in zip(pair.smiles, pair.measured, strict=True)
    ]
    wary, naive, fresh = (
        PairJudge(LOGP, history, "calibrated", molecules).decide(PAIR, LEVEL, [vote("glm", "a")]).p_a_higher
        for history, molecules in ((past, remembered), (past, ()), ((), ()))
    )
    assert wary == fresh < naive


def test_history_recorded_model_by_model_is_the_same_history():
    split = [replace(pair, votes=(each,)) for pair in HISTORY for each in pair.votes]
    first, second = (PairJudge(LOGP, past, "calibrated") for past in (HISTORY, split + HISTORY))
    assert first.decide(PAIR, LEVEL, votes("aab")) == second.decide(PAIR, LEVEL, votes("aab"))
