import math

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import t as student

from shared.method.error_law import Z90, chance_positive
from shared.method.funnel import ask_limit, merge_comparisons, next_round, pair_limit, pairs_at_cut
from shared.method.selection import Beliefs, Goal, chance_within, select
from tests.unit.simulated_panels import local_arrays, screen_outcome, votes_on


def beliefs(value, sd=0.0, eligible=1.0):
    return Beliefs(*(np.array(each, dtype=float) for each in np.broadcast_arrays(value, sd, eligible)))


def chosen(goal, *arrays):
    return np.flatnonzero(select(goal, beliefs(*arrays)).selected).tolist()


def test_the_error_law_is_students_with_the_stated_interval():
    distances = np.linspace(-8, 8, 33)
    assert chance_positive(distances, 1.0) == pytest.approx(
        student.cdf(distances * student.ppf(0.95, 4) / Z90, 4)
    )
    assert chance_within(2.0, 0.5, 2 - Z90 / 2, 2 + Z90 / 2) == pytest.approx(0.9)
    assert chance_within([0.9, 1.0, 2.0, 2.1], 0.0, 1.0, 2.0).tolist() == [0, 1, 1, 0]


def test_each_kind_of_goal():
    value = [3.0, 1.0, 4.0, 2.0, 0.0]
    assert select(Goal(count=2), beliefs(value, 0.1)).rank.tolist() == [2, 4, 1, 3, 5]
    assert chosen(Goal(share=0.3), value) == [0, 2]
    assert chosen(Goal(count=1, bottom=True), value) == [4]
    assert chosen(Goal(window=(0.5, 3.2)), value, 0.3) == [0, 1, 3]
    assert chosen(Goal(count=1, window=(0.5, 3.2)), value, 0.3) == [3]
    assert chosen(Goal(count=4, window=(0.5, 2.0)), value) == [1, 3]


def test_an_infinite_end_survives_json():
    goal = msgspec.json.decode(msgspec.json.encode(Goal(window=(1.5, math.inf))), type=Goal)
    assert chosen(goal, [1.0, 2.0], 0.1) == chosen(Goal(window=(1.5, math.inf)), [1.0, 2.0], 0.1) == [1]


def test_a_molecule_likely_to_fail_a_requirement_is_never_selected():
    found = select(Goal(count=3), beliefs([4, 3, 2, 1], 0.1, [0.1, 0.9, 0.8, 0.0]))
    assert found.selected.tolist() == [False, True, True, False]
    assert found.p_selected == pytest.approx([0.1, 0.9, 0.8, 0.0])


def test_measurements_tied_at_the_cut_share_the_place():
    assert select(Goal(count=2), beliefs([3, 2, 2, 1])).p_selected == pytest.approx([1, 0.5, 0.5, 0])


@pytest.mark.parametrize("goal", [Goal(share=0.3), Goal(count=500, bottom=True), Goal(window=(1.2, 2.5))])
def test_p_selected_is_calibrated(goal):
    rng = np.random.default_rng(0)
    truth, value, sd = local_arrays(rng, 30_000, 0.35)
    eligible = rng.choice([0.3, 0.8, 1.0], len(truth))
    stated = select(goal, Beliefs(value, sd, eligible)).p_selected
    right = select(goal, beliefs(truth, 0.0, rng.random(len(truth)) < eligible)).selected
    for low in (0.1, 0.3, 0.5, 0.7):
        band = (low <= stated) & (stated < low + 0.2)
        assert right[band].mean() == pytest.approx(stated[band].mean(), abs=3 * 0.5 / band.sum() ** 0.5)


@pytest.mark.parametrize(("history", "understated"), [(200, 1.0), (0, 2.5)])
def test_the_funnel_finds_the_exhaustive_selection_with_few_answers(history, understated):
    outcome = screen_outcome(0, Goal(count=200), 100_000, 0.3, history, understated)
    assert outcome["local"] < 0.8
    assert outcome["found"] >= 0.95
    assert outcome["answers"] <= 0.02


def test_the_funnel_settles_a_window_before_its_limit():
    outcome = screen_outcome(0, Goal(window=(1.2, 2.5)), 3000, 0.2, 0)
    assert outcome["found"] >= 0.97
    assert outcome["asked"] < outcome["limit"] and outcome["rounds"] < 10


def test_the_most_doubtful_come_first_and_a_clear_case_costs_nothing():
    unasked, after = np.zeros(4, dtype=bool), np.full(4, 0.01)
    close = beliefs([9, 2.1, 2.0, -5], 0.2)
    assert sorted(next_round(Goal(count=2), close, unasked, after, 1, 4)) == [1, 2]
    assert ask_limit(Goal(count=1), close, after) == (0, 0)


molecules = st.tuples(
    st.integers(-3, 3), st.sampled_from([0.0, 0.1, 2.0]), st.sampled_from([0.0, 0.6, 1.0, 1.0])
)
windows = st.sampled_from([(-1.0, 1.0), (None, 0.0), (2.0, math.inf)])
goals = st.builds(Goal, st.integers(1, 12), st.none(), st.booleans(), st.none() | windows) | st.builds(
    Goal, window=windows
)


@pytest.mark.filterwarnings("error")
@given(goals, st.lists(molecules, max_size=30))
def test_any_screen_stays_within_its_quote(goal, rows):
    now = beliefs(*np.reshape(rows, (-1, 3)).T)
    asked, after = np.zeros(len(rows), dtype=bool), now.sd / 2
    expected, limit = ask_limit(goal, now, after)
    for round_number in range(1, 12):
        positions = next_round(goal, now, asked, after, round_number, limit)
        assert not asked[positions].any() and now.sd[positions].all()
        asked[positions] = True
    assert not len(positions) and max(expected, asked.sum()) <= limit
    pairs = pairs_at_cut(goal, now, asked)
    assert len(pairs) <= pair_limit(goal, len(rows))
    rng = np.random.default_rng(0)
    merged = merge_comparisons(now, [(a, b, votes_on(rng, [-1] * 5, (False, True))) for a, b in pairs])
    found = select(goal, merged)
    assert sorted(found.rank) == list(range(1, len(rows) + 1))
    assert ((found.rank <= found.selected.sum()) == found.selected).all()
    assert ((found.p_selected >= 0) & (found.p_selected <= 1)).all()


def test_comparisons_reorder_neighbours_but_move_no_measurement_and_narrow_nothing():
    rng = np.random.default_rng(0)
    before = beliefs([1.02, 1.0, 1.01, 5.0], [0.2, 0.2, 0.0, 0.2])
    said = [(0, 1, votes_on(rng, [-1] * 5, (False, True))), (2, 1, votes_on(rng, [-1] * 5, (False, True)))]
    after = merge_comparisons(before, said)
    assert after.value[1] > after.value[0]
    assert after.value[2:].tolist() == [1.01, 5.0] and (after.sd == before.sd).all()
    assert (merge_comparisons(before, said[::-1]).value == after.value).all()


def test_a_lean_to_the_first_shown_moves_nothing():
    said = votes_on(np.random.default_rng(0), [0] * 5, (False, True), lean=5, graded=False)
    assert merge_comparisons(beliefs([1.0, 1.0], 0.2), [(0, 1, said)]).value == pytest.approx([1.0, 1.0])


@pytest.mark.parametrize(("independent", "least_gain"), [(True, 1.0), (False, -0.5)])
def test_comparisons_help_when_they_know_more_and_do_no_harm_otherwise(independent, least_gain):
    goal, gains = Goal(count=200), []
    for seed in range(30):
        rng = np.random.default_rng(seed)
        before = beliefs(rng.normal(0, 1, 1500), 0.2)
        truth = before.value + rng.normal(0, 0.2, 1500)
        seen = truth if independent else before.value
        pairs = pairs_at_cut(goal, before, np.ones(1500, dtype=bool))
        said = [(a, b, votes_on(rng, [seen[a] - seen[b]] * 5, (False, True))) for a, b in pairs]
        best = np.argsort(-truth)[:200]
        after = merge_comparisons(before, said)
        gains.append(select(goal, after).selected[best].sum() - select(goal, before).selected[best].sum())
    assert np.mean(gains) > least_gain
