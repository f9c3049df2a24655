"""The budget, against the simulator's own bill."""

from tests.harness import five_models, new_amines
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel


def test_a_small_budget_holds_leaves_whole_molecules_and_resumes(socrates):
    file = socrates.molecules(new_amines(60))
    with Simulator(five_models(latency=0.02)) as simulator:
        socrates.configure(simulator, concurrency=20)

        stopped = socrates("predict", file, "--budget", "0.15", code=3)

        assert 0.7 * 0.15 <= simulator.total("bill") <= 0.15
        statuses = [row["status"] for row in stopped.rows]
        done = statuses.count("ok")
        assert statuses == ["ok"] * done + ["pending"] * (60 - done)
        assert simulator.total("calls") == 10 * done
        assert "socrates resume" in stopped.err and "--budget" in stopped.err

        socrates("resume", "last", code=3)
        socrates("resume", "last", "--yes", code=3)
        assert simulator.total("bill") <= 0.15

        finished = socrates("resume", "last", "--budget", "5")

        assert {row["status"] for row in finished.rows} == {"ok"}
        assert simulator.total("calls") == 600
        assert abs(socrates.status()["campaigns"][0]["spent_usd"] - simulator.total("bill")) < 1e-6


def test_calls_of_unknown_outcome_stay_charged(socrates):
    model = SimulatedModel(price_in=1.0, price_out=4.0, fault_rate=0.3, faults=("dropped",))
    with Simulator({"m": model}) as simulator:
        socrates.configure(simulator)

        result = socrates("predict", socrates.molecules(new_amines(100)), "--budget", "0.1", code=3)

        campaign = socrates.status()["campaigns"][0]
        assert campaign["spent_usd"] < simulator.total("bill") <= campaign["charged_usd"] <= 0.1
        assert "no reply or no token counts" in result.err


def test_a_budget_of_nothing_sends_nothing(socrates):
    with Simulator(five_models()) as simulator:
        socrates.configure(simulator)

        result = socrates("predict", "-s", "CN(CCO)CCO", "--budget", "0", code=3)

        assert simulator.total("calls") == 0
        assert result.rows[0]["status"] == "pending" and result.rows[0]["logp_estimate"] == ""


def test_a_model_without_a_price_cannot_run_under_a_budget(socrates):
    with Simulator({"m": SimulatedModel()}) as simulator:
        socrates.configure(simulator)

        assert "no price" in socrates("predict", "-s", "CN(CCO)CCO", "--budget", "1", code=2).err
        assert simulator.total("calls") == 0


def test_a_budget_that_failures_use_up_stops_the_campaign(socrates):
    """More packs are admitted than the window holds, and those in it then find no money."""
    model = SimulatedModel(price_in=1.0, price_out=4.0, fault_rate=1.0, faults=("server_error",))
    with Simulator({"m": model}) as simulator:
        socrates.configure(simulator)

        stopped = socrates(
            "predict", socrates.molecules(new_amines(20)), "--budget", "0.04", code=3, timeout=60
        )

    assert "does not cover more" in stopped.err
    assert float(stopped.err.split("--budget ")[-1]) < 0.2
    assert "held for calls without a reply" in socrates("status").out


def test_a_model_that_bills_beyond_its_cap_is_suspended_at_once(socrates):
    with Simulator({"m": SimulatedModel(price_in=1.0, price_out=4.0, hidden_tokens=5000)}) as simulator:
        socrates.configure(simulator)

        stopped = socrates(
            "predict", socrates.molecules(new_amines(20)), "--budget", "0.11", code=3, timeout=60
        )

        assert simulator.total("calls") <= 3 and simulator.total("bill") <= 0.11
    assert "beyond its worst case" in stopped.err
