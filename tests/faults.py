"""The faults that a cluster must survive, for the quick test and for the full benchmark."""

import json
import os
import re
import signal
import threading
import time
import uuid

import redis

from shared.store.tasks import LEASE_SECONDS
from tests.harness import wait_until
from tests.servers import free_port


def wait_for_calls(simulator, more):
    enough = simulator.total("calls") + more
    wait_until(lambda: simulator.total("calls") >= enough, 180)


class Faults:
    """Each method causes one fault, and returns when the fault is over."""

    def __init__(self, cluster, start_worker, outage=3.0):
        """`start_worker(place)` starts a worker and returns its process."""
        self._cluster, self._start_worker, self._outage = cluster, start_worker, outage
        self.workers = []
        self.producer = self._retrieval = None
        self.duplicates = 0
        self._duplicating = threading.Event()

    def start(self, workers, host="127.0.0.1"):
        port = free_port(host)
        self._cluster.env |= {
            "SOCRATES_RETRIEVAL_URL": f"http://{host}:{port}",
            "SOCRATES_RETRIEVAL_TOKEN": uuid.uuid4().hex,
        }
        self._retrieval_command = ("retrieval", "--host", host, "--port", port)
        self._retrieval = self._cluster.start(*self._retrieval_command)
        self.workers = [self._start_worker(place) for place in range(workers)]
        wait_until(lambda: len(self._cluster.status()["workers"]) == workers)

    def dispatching_worker(self):
        """Its place. Faults are aimed at it, since it has the most to lose."""
        holders = [holder for (holder,) in self._cluster.query("SELECT holder FROM leases")]
        return next((n for n, worker in enumerate(self.workers) if f"-{worker.pid}@" in "".join(holders)), 0)

    def kill_a_worker(self):
        place = self.dispatching_worker()
        self.workers[place].kill()
        self.workers[place].wait()
        self.workers[place] = self._start_worker(place)

    def freeze_a_worker(self):
        worker = self.workers[self.dispatching_worker()]
        os.killpg(worker.pid, signal.SIGSTOP)
        time.sleep(LEASE_SECONDS + 8)
        os.killpg(worker.pid, signal.SIGCONT)

    def kill_the_producer(self):
        self.producer.kill()

    def flush_redis(self):
        with redis.Redis.from_url(self._cluster.redis.url) as client:
            client.flushall()

    def restart_redis(self):
        self._restart(self._cluster.redis)

    def restart_postgres(self):
        self._restart(self._cluster.postgres)

    def stop_retrieval(self):
        self._retrieval.kill()
        self._retrieval.wait()
        time.sleep(4 * self._outage)  # long enough for a round of a screen to end and the next to need it
        self._retrieval = self._cluster.start(*self._retrieval_command)

    def deliver_every_message_twice(self):
        """From now until `end_duplication`."""
        if not self._duplicating.is_set():
            self._duplicating.set()
            threading.Thread(target=self._duplicate, daemon=True).start()

    def end_duplication(self):
        self._duplicating.clear()

    def _restart(self, server):
        server.stop()
        time.sleep(self._outage)
        server.start()

    def _duplicate(self):
        while self._duplicating.is_set():
            try:
                with redis.Redis.from_url(self._cluster.redis.url) as client, client.monitor() as monitor:
                    for seen in monitor.listen():
                        if not self._duplicating.is_set():
                            return
                        pushed = re.fullmatch(r"LPUSH (control|local|model\.\S+) (\{.*)", seen["command"])
                        if pushed and "copy-" not in pushed[2]:
                            message = json.loads(pushed[2])
                            message["properties"]["delivery_tag"] = f"copy-{uuid.uuid4()}"
                            client.lpush(pushed[1], json.dumps(message))
                            self.duplicates += 1
            except redis.RedisError:
                time.sleep(0.1)
