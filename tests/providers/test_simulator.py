"""Other tests trust the simulator's answers and counts, so these are checked here."""

import json
import statistics
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest

from shared.method.reply import Outcome
from shared.settings.models import parse_model
from tests.providers.crowd import INSTRUCTIONS, question
from tests.simulator.answers import PLAIN_REPLY, TASKS, Mind
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel
from worker.providers.client import ProviderClient

MODELS = {
    "plain": SimulatedModel(),
    "slow": SimulatedModel(rpm=3, tells_retry_after=True),
    "wordy": SimulatedModel(provider="moonshot", tpm=6000),
    "narrow": SimulatedModel(concurrency=2, latency=0.5),
    "poor": SimulatedModel(price_in=1000, price_out=1000, balance=0.6),
}


@pytest.fixture(scope="module")
def sim():
    with Simulator(MODELS, {"NCCO": -1.31, "CCCCCCN": 2.06}) as sim:
        yield sim


def ask(sim, name, message=None):
    client = ProviderClient(parse_model(name, tomllib.loads(sim.toml(timeout=30))["models"][name]))
    return client.complete(INSTRUCTIONS, message or question(), run=1, attempt=1, output_cap=2000)


@pytest.mark.parametrize("task", TASKS)
def test_an_answer_does_not_depend_on_its_pack(sim, task):
    def target(smiles):
        truths = {"measured": 7.77, "predicted": 1, "measured_difference": 7.77, "predicted_higher": "a"}
        return {"smiles": smiles, "a": smiles, "b": "CCCCCCN", **truths}

    (alone,) = json.loads(ask(sim, "plain", question(task, target("NCCO"))).text)["answers"]
    packed = json.loads(ask(sim, "plain", question(task, *map(target, ["NCCO", "CN", "CCN"]))).text)[
        "answers"
    ]
    assert alone in packed
    if "reflect" in task:
        assert "7.77" in alone["cause"]
    elif "pair" in task:
        assert (alone["higher"], 0.5 <= alone["confidence"] <= 1) == ("b", True)
    else:
        assert abs(alone["value"] + 1.31) < 1
    counts = sim.stats()["plain"].tasks[task]
    assert (counts.calls, counts.answers, counts.repeated_answers) == (2, 4, 1)


def test_another_programs_prompt_gets_a_plain_reply(sim):
    assert ask(sim, "plain", "What is the LogP of NCCO?").text == PLAIN_REPLY


def test_limits_and_balance_are_enforced(sim):
    *_, refusal = replies = [ask(sim, "slow") for _ in range(4)]
    assert [reply.outcome for reply in replies] == [Outcome.OK] * 3 + [Outcome.RATE_LIMITED]
    assert 0 < refusal.retry_after <= 60
    assert [ask(sim, "wordy").outcome for _ in range(3)] == [Outcome.OK] * 2 + [Outcome.RATE_LIMITED]
    assert [ask(sim, "poor").outcome for _ in range(3)] == [Outcome.OK] * 2 + [Outcome.NO_BALANCE]
    with ThreadPoolExecutor(5) as pool:
        pool.map(ask, [sim] * 5, ["narrow"] * 5)
    stats = sim.stats()
    assert (stats["narrow"].peak_concurrency, stats["narrow"].calls) == (2, 5)
    assert (stats["slow"].busiest(60), stats["slow"].refusals, stats["slow"].repeated_prompts) == (3, 1, 2)


def test_errors_have_the_stated_bias_spread_sharing_and_recall():
    truth = {"C" * length: 0.0 for length in range(1, 2001)}

    def errors(name, **settings):
        mind = Mind(name, SimulatedModel(**settings), truth)
        return [mind.value("posterior", smiles) for smiles in truth]

    first, second = (errors(name, bias=0.3, posterior_noise=0.2, shared_noise=0.2) for name in "ab")
    assert statistics.mean(first) == pytest.approx(0.3, abs=0.03)
    assert statistics.stdev(first) == pytest.approx(0.283, abs=0.03)
    assert statistics.correlation(first, second) == pytest.approx(0.5, abs=0.07)
    assert errors("a", recall=0.6).count(0.0) / len(truth) == pytest.approx(0.6, abs=0.04)
