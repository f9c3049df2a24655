"""Workers on Redis and PostgreSQL."""

import signal

from shared.campaigns.windows import WorkerInfo
from shared.store.workers import announce_worker
from tests.harness import five_models, new_amines, wait_until
from tests.simulator.handle import Simulator
from tests.simulator.model import SimulatedModel


def test_two_workers_give_the_embedded_rows_within_one_quota(socrates, cluster):
    file = socrates.molecules([*new_amines(40), "NCCO", "not a molecule", "OCCN"])
    with Simulator(five_models(latency=0.05, concurrency=3)) as simulator:
        socrates.configure(simulator, concurrency=3)
        cluster.configure(simulator, concurrency=3)
        embedded = socrates("predict", file, "--yes", "--runs", 2)
        cluster.start_workers(2)
        simulator.reset()

        shared = cluster("predict", file, "--yes", "--runs", 2)

        assert shared.out == embedded.out
        assert simulator.total("calls") == 40 * 5 * 2 * 2
        assert simulator.total("refusals") == 0
    screen = ("screen", file, "--top", 5, "--models", "qwen,glm", "--yes")
    with Simulator(five_models()) as simulator:
        socrates.configure(simulator)
        cluster.configure(simulator)

        assert cluster(*screen).out == socrates(*screen).out


def test_workers_share_out_the_work_by_key_and_by_turn(cluster):
    models = {"open": SimulatedModel(latency=0.05), "locked": SimulatedModel(key="sk-simulated-0123456789")}
    with Simulator(models) as simulator:
        cluster.write("socrates.toml", simulator.toml(open={"concurrency": 2}))
        large = cluster("predict", cluster.molecules(new_amines(400)), "--yes", "--detach").out.strip()

        def state(campaign):
            return cluster("status", campaign, "--json").json["campaigns"][0]

        assert "No worker is running" in state(large)["problems"][0]
        [keyless] = cluster.start_workers(1)
        wait_until(lambda: simulator.stats()["open"].calls)
        assert state(large)["problems"] == [
            "The queue of locked has no worker. Start one with SIMULATED_LOCKED_KEY set."
        ]
        assert simulator.stats()["locked"].calls == 0

        small = cluster("predict", "-s", "CN(CCO)CCO", "--yes", "--models", "open")
        cluster.start_workers(1, "--models", "locked", **simulator.env)
        wait_until(lambda: simulator.stats()["locked"].calls == 800)

        assert small.rows[0]["status"] == "ok"
        assert state(large)["models"]["open"]["jobs_ended"] < 400, "neither had to wait for the slow model"

        keyless.send_signal(signal.SIGTERM)

        assert keyless.wait(60) == 0
        assert cluster.query("SELECT count(*) FROM calls WHERE outcome IS NULL") == [(0,)]
        assert cluster.query("SELECT count(*) FROM calls") == [(simulator.total("calls"),)]
        assert len(cluster.status()["workers"]) == 1
        cluster("cancel", large)
        wait_until(lambda: state(large)["state"] == "cancelled")


def test_a_worker_of_another_version_refuses_to_join(cluster):
    with cluster.database() as database:
        announce_worker(database, WorkerInfo("elder", "socrates-mol 0.0.1", 1, 1, ()))

    assert "cannot join elder" in cluster("worker", code=2, timeout=60).err


def test_status_says_when_the_broker_is_away(cluster):
    cluster.start_workers(1)
    cluster.redis.stop()

    cluster("predict", "-s", "CN(CCO)CCO", "--yes", "--detach")

    wait_until(lambda: "Waiting for the broker" in cluster("status").out)
    cluster.redis.start()
    wait_until(lambda: cluster.status()["campaigns"][0]["state"] == "finished")
