"""The join's callback: the consensus of items whose jobs have all ended."""

from functools import lru_cache

import msgspec

from shared.campaigns.aggregation import judges_for, reach_consensus
from shared.campaigns.spec import Spec
from shared.store.campaigns import locked
from shared.store.items import read_item_details, store_consensus
from shared.store.snapshots import read_view
from shared.store.tasks import complete_task
from worker.ledger import Claimed
from worker.runtime import Runtime

_judges_for = lru_cache(maxsize=32)(judges_for)


def aggregate(runtime: Runtime, spec: Spec, claimed: Claimed) -> None:
    lease = claimed.claim.lease
    numbers = msgspec.json.decode(claimed.claim.payload, type=list[int])
    by_item = {}
    for number, question, fold, subject, jobs in read_item_details(
        runtime.database, lease.campaign_id, numbers
    ):
        view = read_view(runtime.database, spec.snapshot, spec.hidden_families(fold))
        by_item[number] = reach_consensus(
            question, subject, jobs, *_judges_for(spec.prop, spec.strategy, view)
        )
    with locked(runtime.database, lease.campaign_id) as transaction:
        complete_task(transaction, lease)
        store_consensus(transaction, by_item)
