"""Retrieval as it runs in a child of the process pool, which keeps its recent indexes."""

from collections.abc import Sequence
from functools import lru_cache

from shared.cases.evidence import Evidence
from shared.cases.retrieval import Retriever
from shared.cases.view import CaseView, Snapshot
from shared.codec import expand


def retrieve_from(
    snapshot_blob: bytes, hidden_families: tuple[str, ...], queries: Sequence[Sequence[str]]
) -> list[Evidence]:
    return _retriever(snapshot_blob, hidden_families).retrieve(queries)


@lru_cache(maxsize=6)
def _retriever(snapshot_blob: bytes, hidden_families: tuple[str, ...]) -> Retriever:
    return Retriever(CaseView(expand(snapshot_blob, Snapshot), hidden_families))
