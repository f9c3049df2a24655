"""One campaign through a run of faults. `benchmarks/faults.py` has them all, each on its own."""

from tests.faults import Faults, wait_for_calls
from tests.harness import five_models, new_amines, wait_until
from tests.simulator.handle import Simulator

CONCURRENCY = 2


def test_a_campaign_ends_by_itself_with_the_undisturbed_rows(socrates, cluster):
    campaign = ("predict", socrates.molecules(new_amines(100)), "--budget", 2)
    with Simulator(five_models()) as simulator:
        socrates.configure(simulator)
        undisturbed = socrates(*campaign)
        calls = simulator.total("calls")
        simulator.reset()
        for name in simulator.models:
            simulator.update(name, latency=0.15)
        cluster.configure(simulator, concurrency=CONCURRENCY)
        faults = Faults(cluster, lambda place: cluster.start("worker"), outage=1.0)
        faults.start(workers=2)
        faults.deliver_every_message_twice()
        faults.producer = cluster.start(*campaign)

        causes = (
            faults.kill_the_producer,
            faults.kill_a_worker,
            faults.restart_redis,
            faults.restart_postgres,
            faults.flush_redis,
        )
        for cause in causes:
            wait_for_calls(simulator, 30)
            cause()
        assert simulator.total("calls") < calls, "every fault came in mid-campaign"
        wait_until(lambda: cluster.query("SELECT state FROM campaigns") == [("finished",)], 180)
        faults.end_duplication()

        assert cluster("export", "last").out == undisturbed.out
        assert [worker.poll() for worker in faults.workers] == [None, None]
        assert faults.duplicates > 100
        assert 0 <= simulator.total("calls") - calls <= 2 * 5 * CONCURRENCY
        status = cluster.status()["campaigns"][0]
        assert status["items_done"] == status["items"] == 100
        assert simulator.total("bill") <= status["charged_usd"] + 1e-9 <= 2
