from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from shared.campaigns.admission import PackCost, fits_alone
from shared.campaigns.health import CallResult, Health, reason_to_stop_waiting, reason_to_suspend
from shared.campaigns.windows import WorkerInfo, size_windows, take_turns
from shared.method.reply import Outcome

SUCCESS = CallResult(Outcome.OK, "", 1)
FAILURE = CallResult(Outcome.BLANK, "blank", 1)
REFUSAL = CallResult(Outcome.RATE_LIMITED, "too fast", 1)


def worker(slots, *queues):
    return WorkerInfo("w", "v", slots, 2, queues)


def calls_until_suspended(results):
    health = Health()
    for count, result in enumerate(results, 1):
        health = health.after(result, now=float(count))
        if reason_to_suspend(health, result, jobs=1000):
            return count
    return None


def test_slots_that_a_throttled_model_cannot_use_go_to_the_others():
    windows = size_windows({"slow": 2, "x": None, "y": None}, [worker(102, "slow", "x", "y")])

    assert (windows["slow"], windows["x"], windows["y"]) == (3, 75, 75)


@given(
    st.dictionaries(st.sampled_from("abcd"), st.none() | st.integers(1, 500)),
    st.lists(
        st.builds(lambda n, queues: worker(n, *queues), st.integers(1, 300), st.sets(st.sampled_from("abcd")))
    ),
)
def test_windows_are_bounded_by_quota_and_slots_and_never_starve_a_served_queue(callers, workers):
    windows = size_windows(callers, workers)

    for queue, wanted in callers.items():
        assert (windows[queue] > 0) == any(queue in each.queues for each in workers)
        assert wanted is None or windows[queue] <= 1.5 * wanted + 1
    assert sum(windows[queue] for queue in callers) <= 1.5 * sum(each.slots for each in workers) + len(
        callers
    )


@given(
    st.integers(-3, 40), st.dictionaries(st.integers(1, 5), st.tuples(st.integers(0, 20), st.integers(0, 20)))
)
def test_turns_go_to_whoever_has_least_out_and_keep_each_campaigns_order(free, campaigns):
    out = {campaign: count for campaign, (count, _) in campaigns.items()}
    waiting = {campaign: [(campaign, n) for n in range(count)] for campaign, (_, count) in campaigns.items()}

    chosen = take_turns(free, out, waiting)

    taken = Counter(campaign for campaign, _ in chosen)
    assert len(chosen) == min(max(free, 0), sum(map(len, waiting.values())))
    for campaign, tasks in waiting.items():
        assert [task for task in chosen if task[0] == campaign] == tasks[: taken[campaign]]
        if taken[campaign] < len(tasks):
            assert all(out[other] + taken[other] <= out[campaign] + taken[campaign] + 1 for other in taken)


def test_the_last_molecule_needs_room_for_its_likely_cost_and_one_worst_call():
    packs = [PackCost(worst=1000, worst_call=500, expected=80)] * 5

    assert fits_alone(packs, room=1000)
    assert not fits_alone(packs, room=999)


@given(st.randoms(use_true_random=True))
def test_a_fifth_of_replies_failing_suspends_no_model(random):
    assert calls_until_suspended(FAILURE if random.random() < 0.2 else SUCCESS for _ in range(2000)) is None


def test_a_model_that_turns_bad_is_suspended_soon_whatever_its_past():
    assert calls_until_suspended([SUCCESS] * 10_000 + [FAILURE] * 100) <= 10_025
    assert calls_until_suspended(([FAILURE] * 9 + [SUCCESS]) * 10) <= 25


def test_one_molecule_that_always_fails_suspends_no_model():
    again = FAILURE._replace(untried_jobs=0)
    assert calls_until_suspended([SUCCESS] * 100 + [again] * 50) is None
    assert calls_until_suspended([FAILURE] * 3 + [again] * 27) is None


def test_refusals_suspend_a_model_by_time_alone():
    assert calls_until_suspended([REFUSAL] * 1000) is None
    stalled = Health().after(REFUSAL, now=100.0).after(REFUSAL, now=500.0)

    assert reason_to_stop_waiting(stalled, 699.0, 600.0) is None
    assert "600 s" in reason_to_stop_waiting(stalled, 700.0, 600.0)
    assert reason_to_stop_waiting(stalled.after(SUCCESS, 650.0), 5000.0, 600.0) is None
