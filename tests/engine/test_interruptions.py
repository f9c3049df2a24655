"""An embedded campaign that is interrupted, killed, cancelled or deleted."""

import os
import signal
import time

import pytest

from shared.campaigns.record import State
from shared.store.campaigns import find_campaign, locked
from shared.store.schema import metadata
from tests.harness import five_models, new_amines, read_rows, wait_until
from tests.simulator.handle import Simulator

MOLECULES, CONCURRENCY = 60, 2
CALLS = 10 * MOLECULES


@pytest.fixture
def simulator(socrates):
    with Simulator(five_models(latency=0.06)) as simulator:
        socrates.configure(simulator, concurrency=CONCURRENCY)
        yield simulator


@pytest.fixture
def running(socrates, simulator):
    inherited = signal.signal(signal.SIGHUP, signal.SIG_DFL)  # the tests may run under nohup
    process = socrates.start("predict", socrates.molecules(new_amines(MOLECULES)), "--yes", "-o", "out.csv")
    signal.signal(signal.SIGHUP, inherited)
    wait_until(lambda: simulator.total("calls") > 60)
    return process


def assert_complete(socrates, simulator):
    rows = read_rows(socrates.folder / "out.csv")
    assert [row["id"] for row in rows] == [f"m{n}" for n in range(1, MOLECULES + 1)]
    for row in rows:
        assert row["status"] == "ok"
        assert float(row["logp_glm"]) == pytest.approx(
            simulator.value("glm", "posterior", row["smiles"]), abs=6e-4
        )


@pytest.mark.parametrize("cause", [signal.SIGINT, signal.SIGHUP], ids=["Ctrl-C", "a closed terminal"])
def test_an_interruption_stores_the_calls_in_flight_so_that_resume_repeats_none(
    socrates, simulator, running, cause
):
    os.killpg(running.pid, cause)

    assert running.wait(60) == 3
    assert "socrates resume" in running.log.read_text()
    assert {row["status"] for row in read_rows(socrates.folder / "out.csv")} == {"ok", "pending"}

    socrates("resume", "last")

    assert_complete(socrates, simulator)
    assert simulator.total("calls") == CALLS


def test_after_kill_9_resume_repeats_only_the_calls_in_flight(socrates, simulator, running):
    running.kill()
    running.wait()
    assert socrates.status()["campaigns"][0]["state"] == "interrupted"
    before = simulator.total("calls")
    [(stored,)] = socrates.query("SELECT count(*) FROM calls WHERE outcome = 'ok'")

    socrates("predict", "-s", "ethanolamine")
    assert simulator.total("calls") == before, "another command must not run the interrupted campaign"
    socrates("resume", socrates.status()["campaigns"][1]["id"])

    assert_complete(socrates, simulator)
    assert simulator.total("calls") - CALLS == before - stored <= 2 * 5 * CONCURRENCY


def test_a_stalled_database_stops_the_calls_so_that_kill_9_loses_few_replies(socrates, simulator, running):
    with socrates.database() as database, database.writing():
        time.sleep(2)  # long enough for every task that holds a reservation to spend it
        running.kill()
        running.wait()

    [(stored,)] = socrates.query("SELECT count(*) FROM calls WHERE outcome = 'ok'")
    assert simulator.total("calls") - stored <= 2 * 5 * CONCURRENCY


def test_cancel_from_another_terminal_then_delete(socrates, simulator, running):
    for name in simulator.models:
        simulator.update(name, latency=1.0)
    assert "cancel" in socrates("delete", "last", code=2).err
    second = socrates.start("predict", "-s", "ethanolamine")
    wait_until(lambda: "Waiting for another campaign" in second.log.read_text())
    campaign = socrates.status()["campaigns"][0]["id"]

    socrates("cancel", campaign)

    assert (running.wait(60), second.wait(60)) == (3, 0)
    assert simulator.total("calls") < CALLS
    assert socrates("status", campaign, "--json").json["campaigns"][0]["state"] == "cancelled"
    assert socrates("export", campaign).rows == read_rows(socrates.folder / "out.csv")

    socrates("delete", campaign)

    for table in metadata.tables.values():
        if "campaign_id" in table.c:
            assert socrates.query(f"SELECT count(*) FROM {table.name} WHERE campaign_id = {campaign}") == [
                (0,)
            ]
    assert "no campaign" in socrates("export", campaign, code=2).err


def test_a_campaign_stopped_before_consent_still_needs_it_when_resumed(socrates, simulator, running):
    running.kill()
    running.wait()
    with socrates.database() as database, locked(database, find_campaign(database, "last").id) as transaction:
        transaction.campaign.approved, transaction.campaign.state = False, State.QUOTED
    calls = simulator.total("calls")

    assert "--yes" in socrates("resume", "last", code=2).err
    assert simulator.total("calls") == calls

    socrates("resume", "last", "--yes")
    assert_complete(socrates, simulator)
