import math
import random

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from shared.method.consensus import Calibration, Combiner, panel_mean
from shared.method.opinions import Opinion, Trial
from shared.method.recall import measure_recall
from shared.settings.properties import built_in_properties
from tests.unit.simulated_panels import LOGP, MODELS, SETTINGS, estimate, regression_outcome, trials


def opinions(*values):
    return [Opinion(name, f"{name}-1", 0.0, value) for name, value in zip(MODELS, values, strict=False)]


def history(size=200, **setting):
    return trials(np.random.default_rng(0), size, **setting)


def test_equation_5():
    assert panel_mean(opinions(1.0, 1.2, 0.8, 1.5, 2.0)) == pytest.approx(1.3)


@pytest.mark.parametrize("local_sd", [0.25, 0.5])
@pytest.mark.parametrize("name", SETTINGS)
def test_calibrated_in_the_four_settings(name, local_sd):
    outcome = regression_outcome(0, local_sd, **SETTINGS[name])
    allowed = 0.5 if name in ("shared bias 0.3", "one model with SD 1.5") else 1.1
    assert outcome["calibrated"] <= allowed * outcome["mean"]
    assert outcome["calibrated"] < outcome["local"]
    assert 0.86 <= outcome["coverage"] <= 0.94


def test_a_panel_that_errs_together_leaves_the_answer_to_the_local_estimate():
    outcome = regression_outcome(0, 0.25, common=0.6, anchoring=0.5)
    assert outcome["calibrated"] <= 1.05 * outcome["local"]
    assert 0.86 <= outcome["coverage"] <= 0.94


@pytest.mark.parametrize("strategy", ["mean", "calibrated"])
def test_without_history_agreement_never_narrows_the_local_interval(strategy):
    combiner, local = Combiner(LOGP, [], strategy), estimate(1.0, 0.3)
    found = combiner.combine(local, opinions(*[1.5] * 5))
    assert found.value == 1.5
    assert found.low == pytest.approx(local.low) and found.high > local.high
    assert combiner.expected_sd(np.array([0.0, 0.3]), MODELS).tolist() == [0.0, 0.3]
    assert combiner.describe().models == ()


def test_mean_keeps_the_plain_mean_whatever_history_says():
    found = Combiner(LOGP, history(bias=0.3), "mean").combine(estimate(1.0, 0.3), opinions(1.2, 1.4))
    assert found.value == pytest.approx(1.3)
    assert found.low < 1.0


def test_history_under_another_model_id_does_not_count():
    renewed = [replace(opinion, model_id="newer") for opinion in opinions(1.2, 1.4)]
    fitted, fresh = (Combiner(LOGP, past, "calibrated") for past in (history(bias=0.3), []))
    assert fitted.combine(estimate(1.0, 0.3), renewed) == fresh.combine(estimate(1.0, 0.3), renewed)


def test_values_from_memory_are_not_fitted():
    summary = Combiner(LOGP, history(first_recalls=0.6), "calibrated").describe()
    recalling, *others = summary.models
    assert recalling.recall_share == pytest.approx(0.6, abs=0.08)
    assert recalling.weight < 0.27 and recalling.trials_used < 100
    assert all(model.recall_share == 0 and model.trials_used == 200 for model in others)
    assert msgspec.json.decode(msgspec.json.encode(summary), type=Calibration) == summary


def test_a_model_that_remembers_everything_has_no_history():
    remembered = [replace(trial, opinions=trial.opinions[:1]) for trial in history(first_recalls=1.0)]
    combiner = Combiner(LOGP, remembered, "calibrated")
    assert combiner.combine(estimate(1.0, 0.3), opinions(1.0)).sd == pytest.approx(0.3)
    assert combiner.describe().models[0].recall_share == 1


def test_round_numbers_that_meet_by_luck_are_not_recall():
    rng = np.random.default_rng(0)
    measured = rng.normal(150, 40, 300).round()
    priors = (measured + rng.normal(0, 4, 300)).round()
    recall = measure_recall(built_in_properties()["bp"], zip(priors.tolist(), measured.tolist(), strict=True))
    assert recall.matches > 20 and not recall.detected


def test_repeats_of_one_case_are_not_a_long_history():
    combiner = Combiner(LOGP, history(1) * 200, "calibrated")
    assert combiner.combine(estimate(1.0, 0.3), opinions(1.0, 1.0)).sd > 0.27


def test_a_wild_answer_or_a_strange_molecule_widens_the_interval():
    combiner = Combiner(LOGP, history(), "calibrated")
    usual = combiner.combine(estimate(1.0, 0.25), opinions(*[1.0] * 5)).sd
    assert combiner.combine(estimate(1.0, 0.25), opinions(1.0, 1.0, 1.0, 1.0, 6.0)).sd > 5 * usual
    assert combiner.combine(estimate(1.0, 2.0), opinions(*[1.0] * 5)).sd > 3 * usual
    assert combiner.combine(estimate(1.0, 0.25), opinions(1.0)).sd > 1.5 * usual
    assert combiner.expected_sd(np.array([0.25]), MODELS)[0] == pytest.approx(usual, rel=0.01)


def test_ragged_history_in_any_order_gives_one_answer():
    rng = random.Random(0)
    ragged = [replace(trial, opinions=tuple(rng.sample(trial.opinions, 2))) for trial in history(bias=0.3)]
    said = opinions(1.2, 1.3, 1.4, 1.3)
    found = Combiner(LOGP, ragged, "calibrated").combine(estimate(1.0, 0.3), said)
    assert found.value == pytest.approx(1.0, abs=0.04)
    assert found == Combiner(LOGP, ragged[::-1], "calibrated").combine(estimate(1.0, 0.3), said[::-1])


values = st.integers(-300, 300).map(lambda hundredths: hundredths / 100)
estimates = st.builds(estimate, values, st.sampled_from([0.0, 0.01, 0.3, 5.0]))
panels = st.lists(values, min_size=1, max_size=5).map(lambda said: tuple(opinions(*said)))
any_trials = st.builds(
    Trial, st.just("C"), st.sampled_from("abcdef"), values, estimates, panels | st.just(())
)


@pytest.mark.filterwarnings("error")
@given(st.lists(any_trials, max_size=8), estimates, panels, st.sampled_from(["mean", "calibrated"]))
def test_any_history_gives_a_plain_finite_interval(past, local, said, strategy):
    combiner = Combiner(LOGP, past, strategy)
    found = combiner.combine(local, said)
    assert all(type(number) is float and math.isfinite(number) for number in msgspec.structs.astuple(found))
    assert found.low <= found.value <= found.high
    assert b"null" not in msgspec.json.encode(combiner.describe())


def test_history_recorded_model_by_model_is_the_same_history():
    whole = history(common=0.3)
    split = [replace(trial, opinions=(opinion,)) for trial in whole for opinion in trial.opinions]
    first, second = (Combiner(LOGP, past, "calibrated") for past in (whole, split + whole))
    assert first.combine(estimate(1.0, 0.3), opinions(1.2, 1.4)) == second.combine(
        estimate(1.0, 0.3), opinions(1.2, 1.4)
    )
