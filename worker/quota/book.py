"""The limiters of one process."""

import threading

from shared.settings.models import ModelSettings
from worker.quota.limiter import Limiter
from worker.quota.stores import MemoryStore, RedisStore, Store


class QuotaBook:
    """With a Redis URL, its quotas are shared with every other book on that server."""

    def __init__(self, redis_url: str | None) -> None:
        self._store: Store = RedisStore(redis_url) if redis_url else MemoryStore()
        self._limiters: dict[ModelSettings, Limiter] = {}
        self._interrupted = False
        self._lock = threading.Lock()

    def limiter(self, model: ModelSettings) -> Limiter:
        """Changed settings get a new limiter on the same quota; the old limits lapse once unused."""
        with self._lock:
            limiter = self._limiters.get(model)
            if limiter is None:
                limiter = self._limiters[model] = Limiter(self._store, model)
                if self._interrupted:
                    limiter.interrupt()
            return limiter

    def interrupt(self) -> None:
        """From now on every `acquire`, also one that is waiting, gives a wait at once."""
        with self._lock:
            self._interrupted = True
            for limiter in self._limiters.values():
                limiter.interrupt()

    def close(self) -> None:
        self.interrupt()
        for limiter in list(self._limiters.values()):
            limiter.close()
        self._store.close()
