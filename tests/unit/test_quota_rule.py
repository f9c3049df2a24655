"""The quota rule on an imaginary clock, judged by the simulated provider's meter."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shared.method.reply import Outcome
from tests.providers.crowd import share_used
from tests.simulator.model import REFUSAL_FAULTS, SimulatedModel
from tests.simulator.virtual_time import Rehearsal, after_a_slow_start
from worker.quota import rule
from worker.quota.reading import read
from worker.quota.search import Search, cut, with_slots
from worker.quota.state import Claim, Limits, Report, State, Visit


def provider(**settings):
    return SimulatedModel(**{"latency": 0.3, "latency_spread": 0.5} | settings)


def rehearsal(model, limits=None, **settings):
    return Rehearsal(model, limits, **{"callers": 10, "transit": 0.002} | settings)


@pytest.mark.parametrize(
    ("limits", "window", "seconds"),
    [({"rpm": 300}, 60, 130), ({"rpm": 600}, 1, 20), ({"tpm": 3e5}, 60, 130), ({"concurrency": 5}, 60, 20)],
)
def test_a_configured_limit_is_filled_and_never_exceeded(limits, window, seconds):
    model = provider(window=window, **limits)
    stats = rehearsal(model, Limits(**limits)).run(seconds)
    assert stats.refusals == 0
    assert share_used(model, stats, seconds) >= 0.95
    assert stats.busiest(60, tokens=True) <= limits.get("tpm", 1e9)


def test_large_calls_never_overfill_a_minute():
    stats = rehearsal(provider(), Limits(tpm=20_000), sizes=(500, 9000), callers=1).run(400)
    assert 15_000 < stats.busiest(60, tokens=True) <= 20_000


def test_a_call_larger_than_the_limit_goes_alone():
    stats = rehearsal(provider(), Limits(tpm=1000), sizes=(5000, 5000), callers=1).run(130)
    assert (len(stats.admitted), stats.busiest(60)) == (3, 1)


@pytest.mark.parametrize(
    ("real", "configured", "seconds"),
    [
        ({"rpm": 300}, None, 180),
        ({"rpm": 300, "tells_retry_after": True}, None, 180),
        ({"rpm": 600, "window": 1}, None, 90),
        ({"rpm": 600, "window": 1, "tells_retry_after": True}, None, 90),
        ({"rpm": 1020, "window": 1}, Limits(rpm=1200), 50),
        ({"tpm": 1e6, "window": 1}, None, 60),
        ({"concurrency": 2}, None, 100),
        ({"concurrency": 10}, Limits(concurrency=100), 30),
    ],
    ids=str,
)
def test_an_unset_or_too_high_limit_is_found(real, configured, seconds):
    model = provider(**real)
    stats = rehearsal(model, configured).run(seconds)
    assert share_used(model, stats, seconds) >= 0.8
    assert stats.refusals < 0.05 * stats.calls


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "real", [{"rpm": 300}, {"tpm": 6e5}, {"rpm": 300, "tells_retry_after": True}], ids=str
)
def test_the_echo_of_a_slow_start_a_minute_later_does_not_collapse_the_rate(real, seed):
    model = provider(latency=3, **real)
    stats = after_a_slow_start(model, callers=20, seed=seed).run(240)
    assert share_used(model, stats, 240) >= 0.8


def test_a_cut_far_below_the_limit_found_is_soon_probed_again():
    settled = Search(20.0, found_rate=20.0, patience=2400.0, wall=5.0)
    assert cut(settled, 0.0, 1.0, 0, told_to_wait=False).patience <= 20
    assert with_slots(Search(400.0, found_slots=100, patience=500.0), 0.0, 2, 500.0).patience < 20


def test_without_refusals_the_rate_climbs_at_once():
    run = rehearsal(provider(), callers=60)
    assert run.run(0.1).calls <= 4
    run.run(1.9)
    assert run.run(1).calls > 400


def test_a_limit_that_is_lifted_is_forgotten():
    run = rehearsal(provider(rpm=600, window=1))
    run.run(5)
    run.model = provider()
    run.run(25)
    assert run.run(2).calls > 150  # the 30 callers allow 200


@pytest.mark.parametrize("limits", [Limits(), Limits(rpm=1800), Limits(concurrency=10)], ids=str)
def test_passing_refusals_do_not_collapse_the_rate(limits):
    clean, noisy = (
        len(rehearsal(provider(fault_rate=rate, faults=REFUSAL_FAULTS), limits).run(10).admitted)
        for rate in (0, 0.1)
    )
    assert noisy > 0.6 * clean


def test_an_outage_costs_few_calls_and_ends_soon_after_it_is_over():
    run = rehearsal(provider())
    run.run(3)
    run.model = provider(fault_rate=1, faults=("overloaded",))
    assert run.run(120).calls < 50
    run.model = provider()
    run.run(22)
    assert run.run(2).calls > 150


@pytest.mark.parametrize("limits", [Limits(rpm=600), Limits(tpm=6e5), Limits(concurrency=3)], ids=str)
def test_the_callers_of_a_reading_fill_the_quota_without_long_waits(limits):
    run = rehearsal(provider(latency=2), limits)
    run.run(20)
    busy = 3 if limits.concurrency else 20
    assert busy < read(run.state, run.now, limits).callers <= 1.5 * busy + 2


def test_a_clock_set_back_does_not_stall_the_quota():
    visit = Visit("a", Limits(rpm=60), claims=(Claim(1, 1),))
    state, _ = rule.decide(None, 5000.0, visit)
    _, verdict = rule.decide(state, 1000.0, msgspec.structs.replace(visit, knows_born=state.born))
    assert 0 < verdict.opens_in < 2


STEPS = st.tuples(
    st.floats(0, 3), st.integers(0, 6), st.none() | st.sampled_from(Outcome), st.none() | st.floats(0, 2)
)


@settings(max_examples=25)
@given(st.lists(STEPS, max_size=25), st.sampled_from([30, 6000]), st.integers(1, 5))
def test_whatever_the_replies_the_limits_and_pauses_hold(steps, rpm, slots):
    limits, state, now, quiet_until = Limits(rpm, None, slots), None, 1000.0, 0.0
    in_flight, starts = [], []
    for gap, callers, outcome, retry_after in steps:
        now += gap
        reports = tuple(Report(grant, outcome, 1, gap, retry_after) for grant in in_flight[:2])
        del in_flight[:2]
        if reports and outcome is Outcome.RATE_LIMITED:
            quiet_until = max(quiet_until, now + (retry_after or 0))
        visit = Visit("a", limits, len(in_flight), reports, (Claim(1, 1),) * callers)
        state, verdict = rule.decide(state, now, visit)
        state = msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=State)
        in_flight += verdict.grants
        assert len(in_flight) <= slots
        for grant in verdict.grants:
            assert grant.start >= max(now, quiet_until, starts[-1] + 60 / rpm if starts else 0)
            starts.append(grant.start)
        assert read(state, now, limits).callers >= 1
