"""What nearly every command starts from: the environment, the database, and the embedded worker's lock."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from producer.console import say
from shared.campaigns.record import Campaign
from shared.settings.environment import read_environment
from shared.store.migrate import open_database
from shared.store.workers import live_workers


class Workspace:
    def __init__(self) -> None:
        self.environment = read_environment()
        self.database = open_database(self.environment.database_url)
        self._lock_path = self.environment.home / "embedded.lock"
        self._lock: IO[str] | None = None

    @contextmanager
    def turn_to_run(self) -> Iterator[None]:
        """Embedded campaigns of one home run one at a time, because their quota lives in their process."""
        if not self.environment.embedded:
            yield
            return
        with self._lock_path.open("a") as self._lock:
            try:
                fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                say(
                    "Waiting for another campaign in this home to end. After `socrates up`, "
                    "several run at once."
                )
                fcntl.flock(self._lock, fcntl.LOCK_EX)
            self._lock.truncate(0)
            yield

    def announce_running(self, campaign_id: int) -> None:
        if self._lock:
            print(campaign_id, file=self._lock, flush=True)

    def is_served(self, campaign: Campaign) -> bool:
        """Whether a live worker looks after the campaign."""
        if not campaign.embedded:
            return bool(live_workers(self.database))
        with self._lock_path.open("a+") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                lock.seek(0)
                return lock.read().strip() == str(campaign.id)
        return False
