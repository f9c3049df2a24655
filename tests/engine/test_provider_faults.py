"""What a campaign does when providers fail."""

import pytest

from tests.harness import five_models, new_amines
from tests.servers import free_port
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel

KEY = "sk-simulated-0123456789abcdef"


def healthy_and(**settings):
    prices = {"price_in": 1.0, "price_out": 4.0}
    return {"good": SimulatedModel(**prices), "bad": SimulatedModel(**prices, **settings)}


@pytest.mark.parametrize("pack", [1, 8])
def test_passing_faults_of_every_kind_change_no_value(socrates, pack):
    file = socrates.molecules(new_amines(24))
    with Simulator(five_models(fault_retry_after=0.1)) as simulator:
        socrates.configure(simulator, timeout=1.5)
        clean = socrates("predict", file, "--yes", "--pack", pack)
        for name in simulator.models:
            simulator.update(name, fault_rate=0.2)

        faulty = socrates("predict", file, "--yes", "--pack", pack, "--fresh")

        assert any(stats.faults for stats in simulator.stats().values())
    assert {row["status"] for row in faulty.rows} == {"ok"}
    assert faulty.rows == clean.rows


@pytest.mark.parametrize(
    ("provider", "fault", "told"),
    [("moonshot", "no_balance", "no balance"), ("dashscope", "unknown_model", "does not know this model")],
)
def test_a_lasting_error_suspends_one_model_within_a_few_calls(socrates, provider, fault, told):
    with Simulator(healthy_and(provider=provider, fault_rate=1.0, faults=(fault,))) as simulator:
        socrates.configure(simulator)

        stopped = socrates("predict", socrates.molecules(new_amines(30)), "--yes", code=3)

        assert simulator.stats()["bad"].calls <= 3
        assert told in stopped.err
        assert "bad: 0/30 jobs answered" in socrates("status").out and "bad: 30/30" not in stopped.err
        assert {(row["status"], row["models_answered"]) for row in stopped.rows} == {("partial", "1")}
        assert all("bad" in row["note"] and row["logp_mean"] == row["logp_good"] for row in stopped.rows)

        simulator.update("bad", fault_rate=0.0)
        finished = socrates("resume", "last")

        assert {(row["status"], row["models_answered"]) for row in finished.rows} == {("ok", "2")}
        assert simulator.stats()["good"].calls == 60


def test_a_new_key_mends_a_campaign_and_no_key_is_ever_stored(socrates):
    wrong = "sk-mistyped-9876543210fedcba"
    with Simulator(healthy_and(key=KEY)) as simulator:
        socrates.configure(simulator)
        [variable] = simulator.env
        file = socrates.molecules(new_amines(5))

        assert variable in socrates("predict", file, "--yes", code=2, **{variable: ""}).err
        stopped = socrates("predict", file, "--yes", code=3, **{variable: wrong})
        finished = socrates("resume", "last")

    assert "key was refused" in stopped.err
    assert {row["status"] for row in finished.rows} == {"ok"}
    stored = b"".join(path.read_bytes() for path in socrates.home.iterdir() if path.is_file())
    for text in (stopped.out, stopped.err, finished.err, stored.decode("latin-1")):
        assert KEY not in text and wrong not in text


def test_resume_can_go_on_without_a_dead_model(socrates):
    with Simulator(healthy_and(fault_rate=1.0, faults=("no_balance",))) as simulator:
        socrates.configure(simulator)
        socrates("predict", socrates.molecules(new_amines(5)), "--yes", code=3)

        finished = socrates("resume", "last", "--models", "good")

    assert {row["status"] for row in finished.rows} == {"partial"}


def test_a_model_that_talks_nonsense_is_suspended_early_and_never_read_as_a_value(socrates):
    with Simulator(
        healthy_and(fault_rate=1.0, faults=("out_of_range", "nan", "not_json", "blank"))
    ) as simulator:
        socrates.configure(simulator)

        stopped = socrates("predict", socrates.molecules(new_amines(40)), "--yes", code=3)

        stats = simulator.stats()
    assert stats["bad"].bill < stats["good"].bill
    assert all(row["logp_bad"] == "" and row["logp_mean"] == row["logp_good"] for row in stopped.rows)


@pytest.mark.parametrize(("troubling", "fault"), [(3, "not_json"), (3, "bad_request"), (30, "filtered")])
def test_unanswerable_molecules_at_the_top_of_a_file_do_not_block_the_rest(socrates, troubling, fault):
    molecules = new_amines(troubling + 12)
    model = SimulatedModel(fault_rate=1.0, faults=(fault,), troubling=frozenset(molecules[:troubling]))
    with Simulator({"m": model}) as simulator:
        socrates.configure(simulator, concurrency=1)

        # So many in a row may pass for a broken model, but `resume` then gets past them.
        socrates("predict", socrates.molecules(molecules), "--yes", code=0 if troubling == 3 else None)
        rows = socrates("resume", "last").rows

    assert [row["status"] for row in rows] == ["failed"] * troubling + ["ok"] * 12


def test_when_every_attempt_fails_the_row_fails(socrates):
    model = SimulatedModel(price_in=1.0, price_out=1.0, fault_rate=1.0, faults=("cut_off",))
    with Simulator({"m": model}) as simulator:
        socrates.configure(simulator, "attempts = 3")

        [row] = socrates("predict", "-s", "CN(CCO)CCO", code=1).rows

        assert simulator.total("calls") == 3
    assert (row["status"], row["logp_estimate"], row["logp_mean"]) == ("failed", "", "")


@pytest.mark.parametrize("absent", [True, False], ids=["unreachable", "always overloaded"])
def test_a_model_with_no_success_is_suspended_in_time(socrates, absent):
    with Simulator(
        healthy_and(fault_rate=1.0, faults=("overloaded",), fault_retry_after=3600.0)
    ) as simulator:
        address = {"base_url": f"http://127.0.0.1:{free_port()}/v1"} if absent else {}
        socrates.configure(simulator, bad={"give_up_after": 2, **address})

        stopped = socrates("predict", socrates.molecules(new_amines(5)), "--yes", code=3, timeout=60)

    assert "no success for 2 s" in stopped.err
    assert {row["status"] for row in stopped.rows} == {"partial"}
    assert socrates.query("SELECT max(attempts) FROM jobs") == [(0,)]
