"""What the tasks of one worker process share."""

import threading
from functools import lru_cache

from shared.campaigns.spec import Spec
from shared.codec import digest
from shared.settings.environment import Environment
from shared.settings.models import ModelSettings
from shared.store.calls import store_instructions
from shared.store.campaigns import read_spec
from shared.store.database import Database
from shared.store.tasks import Lease
from worker.ledger import Ledger
from worker.providers.client import ProviderClient
from worker.quota.book import QuotaBook
from worker.retrieval.sources import EvidenceSource, InProcessRetrieval, RetrievalClient


class Runtime:
    def __init__(self, environment: Environment, database: Database) -> None:
        self.database = database
        self.ledger = Ledger(database)
        self.quota = QuotaBook(environment.broker_url)
        self.retrieval: EvidenceSource = (
            RetrievalClient(environment.retrieval_url, environment.retrieval_token)
            if environment.retrieval_url
            else InProcessRetrieval(database)
        )
        self.held: set[Lease] = set()  # renewed by the heartbeat
        self.wake_dispatcher = threading.Event()
        self.spec = lru_cache(maxsize=64)(self._read_spec)
        self.instructions_digest = lru_cache(maxsize=256)(self._store_instructions)
        self._clients: dict[ModelSettings, ProviderClient] = {}
        self._clients_lock = threading.Lock()

    def client(self, model: ModelSettings) -> ProviderClient:
        with self._clients_lock:
            if model not in self._clients:
                self._clients[model] = ProviderClient(model)
            return self._clients[model]

    def _read_spec(self, campaign_id: int, revision: int) -> Spec:
        return read_spec(self.database, campaign_id)

    def _store_instructions(self, instructions: str) -> str:
        store_instructions(self.database, digest(instructions), instructions)
        return digest(instructions)
