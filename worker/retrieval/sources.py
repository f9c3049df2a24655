"""The two ways for a worker to get evidence. Both end in the same Retriever."""

from collections.abc import Sequence
from typing import Annotated, Protocol

import httpx
import msgspec

from shared.cases.evidence import Evidence
from shared.chemistry import pool
from shared.errors import ServiceError
from shared.store.database import Database
from shared.store.snapshots import read_snapshot_blob
from worker.retrieval.in_pool import retrieve_from

Queries = Sequence[tuple[str, ...]]


class EvidenceRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    snapshot: str
    hidden_families: tuple[str, ...]
    queries: Annotated[
        list[Annotated[tuple[str, ...], msgspec.Meta(min_length=1, max_length=2)]],
        msgspec.Meta(max_length=5000),
    ]


class EvidenceSource(Protocol):
    def retrieve(
        self, snapshot: str, hidden_families: tuple[str, ...], queries: Queries
    ) -> list[Evidence]: ...


class InProcessRetrieval:
    def __init__(self, database: Database) -> None:
        self._database = database

    def retrieve(self, snapshot: str, hidden_families: tuple[str, ...], queries: Queries) -> list[Evidence]:
        blob = read_snapshot_blob(self._database, snapshot)
        return pool.submit(retrieve_from, blob, hidden_families, queries).result()


class RetrievalClient:
    def __init__(self, url: str, token: str | None) -> None:
        self._url = url.rstrip("/")
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # No proxy: the service is the operator's own, and the queries are the user's structures.
        self._client = httpx.Client(headers=headers, timeout=httpx.Timeout(120, connect=5), trust_env=False)

    def retrieve(self, snapshot: str, hidden_families: tuple[str, ...], queries: Queries) -> list[Evidence]:
        """Raises ServiceError, on which the task waits. It never goes on without evidence."""
        request = msgspec.json.encode(EvidenceRequest(snapshot, hidden_families, list(queries)))
        try:
            response = self._client.post(f"{self._url}/evidence", content=request)
            if response.is_success:
                return msgspec.json.decode(response.content, type=list[Evidence])
            problem = (
                "it refuses SOCRATES_RETRIEVAL_TOKEN"
                if response.status_code == 401
                else f"HTTP {response.status_code}"
            )
        except (httpx.HTTPError, msgspec.DecodeError) as error:
            problem = type(error).__name__
        raise ServiceError(f"Waiting for the retrieval service ({problem}).")
