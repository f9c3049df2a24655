"""Makes a batch ready to be asked: its evidence, once an item, then its jobs and packs."""

from functools import partial

import msgspec

from shared.campaigns.packing import pack_batch
from shared.campaigns.spec import Spec
from shared.campaigns.work import Batch
from shared.chemistry.descriptors import weight_and_polar_area
from shared.store.campaigns import locked, read_campaign
from shared.store.jobs import add_batch, find_stored_answers
from shared.store.tasks import complete_task
from worker.ledger import Claimed
from worker.runtime import Runtime


def prepare(runtime: Runtime, spec: Spec, claimed: Claimed) -> None:
    lease = claimed.claim.lease
    batch = msgspec.json.decode(claimed.claim.payload, type=Batch)
    subjects = batch.subjects
    if batch.question.molecules == 2:
        subjects = [
            msgspec.structs.replace(subject, descriptors=tuple(map(weight_and_polar_area, subject.smiles)))
            for subject in subjects
        ]
    if batch.question.needs_evidence:
        snapshot = read_campaign(runtime.database, lease.campaign_id).progress.snapshot or spec.snapshot
        queries = [subject.smiles for subject in subjects]
        found = runtime.retrieval.retrieve(snapshot, spec.hidden_families(batch.fold), queries)
        subjects = [
            msgspec.structs.replace(each, evidence=evidence)
            for each, evidence in zip(subjects, found, strict=True)
        ]
    batch = msgspec.structs.replace(batch, subjects=subjects)
    look_up = partial(
        find_stored_answers, runtime.database, only_campaign=lease.campaign_id if spec.fresh else None
    )
    packing = pack_batch(spec, batch, look_up)
    with locked(runtime.database, lease.campaign_id) as transaction:
        complete_task(transaction, lease)
        add_batch(transaction, batch, packing)
        campaign = transaction.campaign
        if campaign.workload and not campaign.quote_ready:
            campaign.workload.add(packing.workload)
